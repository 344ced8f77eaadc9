"""Events, random variables, their moments, and densities."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import Regularity, Sort, define, everywhere
from exact_bayes.exact.formula.terms import HALF, Term, all_of, call, mul, num, parts

NOTHING = Term("tuple")
ANY_LAW = Term("law", (), "?")
MOMENTS = frozenset({"expect", "variance", "covariance", "correlation"})
_CERTAIN = ("surely", "sample", "entropy", "independent", "follows")
_opaque = partial(define, regularity=Regularity.OPAQUE)


def expect(body: Term, given: Term = NOTHING) -> Term:
    """Return an expectation, given the terms and formulas of a tuple."""
    return call("expect", body, given)


def covariance(x: Term, y: Term, given: Term = NOTHING) -> Term:
    """Return the mean product of the deviations. Of vectors it is a matrix."""
    return expect(call("outer", x - expect(x, given), y - expect(y, given)), given)


def _standardised(order: int, x: Term, given: Term) -> Term:
    central = expect((x - expect(x, given)) ** order, given)
    return central / call("variance", x, given) ** num(order, 2)


#: Each takes a random term, any level, and the tuple that it is given.
SUMMARIES: dict[str, Callable[..., Term]] = {
    "sd": lambda x, given: call("variance", x, given) ** HALF,
    "skewness": partial(_standardised, 3),
    "kurtosis": partial(_standardised, 4),
    "median": lambda x, given: Term("quantile", (x, HALF, given), "median"),
    "quantile": partial(call, "quantile"),
}


def _occurs(event: Term) -> bool:
    """Say whether an event that is made of Ω and ∅ alone is certain."""
    found = map(_occurs, event.args)
    return all(found) if event.op == "and" else any(found) if event.op == "or" else not next(found)


def chance(event: Term, given: Term | None = None, function: str = "P") -> Term:
    """Return P(event), or P(event | given) as the quotient that defines it."""
    if given is not None:
        return chance(all_of(event, given), None, function) / chance(given, None, function)
    if "event" not in event.ops:
        return num(int(_occurs(event)))
    return call("P", event) if function == "P" else Term("credence", (event,), function)


def random_leaves(term: Term) -> frozenset[Term]:
    """Return the random variables on which the value of a term depends."""
    if "random" not in term.ops or term.op in _CERTAIN:
        return frozenset()
    if term.op == "random":
        return frozenset((term,))
    inner = term.args
    if term.op in MOMENTS:
        inner = tuple(item for item in term.args[-1].args if item.sort is not Sort.FORMULA)
    return frozenset().union(*map(random_leaves, inner))


def is_random(term: Term) -> bool:
    """Say whether the value of a term depends on chance."""
    return bool(random_leaves(term))


def _of_expectation(term: Term) -> list[Term]:
    needs = [call("surely", c) if is_random(c) else c for c in conditions(*term.args)]
    events = [item for item in term.args[1].args if item.sort is Sort.FORMULA]
    possible = call(">", expect(call("indicator", all_of(*events))), num(0))
    has_chance = any(part.op == "random" for event in events for part in parts(event))
    return [*needs, *([possible] if has_chance else [])]


def _conditioned(name: str, args: list[str]) -> str:
    return f"{name}({', '.join(args[:-1])}{' | ' * bool(args[-1])}{args[-1]})"


#: A named event. Its arguments are indices.
define("event", sort=Sort.EVENT, regularity=Regularity.ANALYTIC, domain=everywhere)
#: The probability of named events under connectives. Its `value` is their atoms, as bits.
define("P", sort=Sort.NUMBER, regularity=Regularity.ANALYTIC, domain=everywhere)
#: The probability of an event under a further function, which its `value` names.
_opaque(
    "credence",
    sort=Sort.NUMBER,
    domain=everywhere,
    written=lambda term, args, _: f"{term.value}({args[0]})",
)
#: That an event cannot occur, whatever the probability function.
_opaque("never", sort=Sort.FORMULA, domain=everywhere)
#: The nodes of a Bayesian network. Its `value` has the arrows, as pairs of their places.
_opaque("network", sort=Sort.FORMULA, domain=everywhere)
#: Marks the variable, member of a family or matrix that is its argument as random.
_opaque("random", sort=Sort.RANDOM, domain=everywhere, written=lambda _, args, __: args[0])
#: A body, and the tuple that it is given.
_opaque(
    "expect",
    sort=Sort.INHERITED,
    domain=_of_expectation,
    written=lambda _, args, __: _conditioned("E", args),
)
#: x times y, or for vectors x times the transpose of y.
_opaque(
    "outer",
    sort=Sort.NUMBER,
    domain=everywhere,
    definition=mul,
    written=lambda _, __, args: " ".join(args),
)
for _name, _short, _definition in (
    ("variance", "Var", lambda x, given: covariance(x, x, given)),
    ("covariance", "Cov", covariance),
    (
        "correlation",
        "Corr",
        lambda x, y, given: (
            covariance(x, y, given)
            / covariance(x, x, given) ** HALF
            / covariance(y, y, given) ** HALF
        ),
    ),
):
    _opaque(
        _name,
        sort=Sort.NUMBER,
        domain=everywhere,  # its moments are taken to exist, and its definition says the rest
        definition=_definition,
        written=partial(lambda short, _, args, __: _conditioned(short, args), _short),
    )
#: A variable, a chance, and the tuple that it is given. A median must be the only one.
_opaque(
    "quantile",
    sort=Sort.NUMBER,
    domain=everywhere,
    written=lambda term, args, _: _conditioned(
        term.value or "quantile", args[::2] if term.value else args
    ),
)
#: That a formula about random variables holds with probability 1.
_opaque(
    "surely",
    sort=Sort.FORMULA,
    domain=lambda term: [call("surely", c) for c in conditions(*term.args)],
    written=lambda _, args, __: args[0],
)
#: Tuples of random variables that are mutually independent, given those of the last tuple.
_opaque(
    "independent",
    sort=Sort.FORMULA,
    domain=everywhere,
    written=lambda _, args, __: _conditioned("independent", args),
)
#: The first member of a family. Its `value` says whether they are independent, and whether alike.
_opaque(
    "sample",
    sort=Sort.FORMULA,
    domain=everywhere,
    written=lambda _, args, __: f"{args[0]}, ... are a sample",
)
#: The joint entropy of random variables. Its `value` says whether it is Shannon's.
_opaque(
    "entropy",
    sort=Sort.NUMBER,
    domain=everywhere,
    written=lambda _, args, __: f"H({', '.join(args)})",
)
#: Two tuples of slots: those that it is a density of, and those that it is given.
_opaque(
    "density",
    sort=Sort.NUMBER,
    domain=everywhere,
    written=lambda term, args, _: _conditioned(term.value, args),
)
#: A variable of a density. Its `value` is the name, and its arguments the value and any indices.
_opaque("slot", sort=Sort.PART, domain=everywhere, written=lambda _, args, __: args[0])
#: A named law, at its parameters.
_opaque(
    "law",
    sort=Sort.PART,
    domain=everywhere,
    written=lambda term, args, _: f"{term.value}({', '.join(args)})",
)
#: The density of a law at a point.
_opaque(
    "pdf",
    sort=Sort.NUMBER,
    domain=everywhere,
    written=lambda term, args, _: args[1].replace("(", f"({args[0]}; ", 1),
)
#: A variable, its law, and the tuple that it is given. Its `value` says whether a family is iid.
_opaque(
    "follows",
    sort=Sort.FORMULA,
    domain=everywhere,
    written=lambda _, args, __: f"{args[0]}{' | ' * bool(args[2])}{args[2]} ~ {args[1]}",
)
