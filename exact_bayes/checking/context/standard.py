"""What standard notation means, where a document does not define it."""

from __future__ import annotations

import re
from collections.abc import Callable

from exact_bayes.checking.context.events import (
    as_distribution_function,
    under_one_measure,
    with_standard_normal,
)
from exact_bayes.checking.context.facts import names_in
from exact_bayes.checking.context.forms import Context, Sides, on_both_sides
from exact_bayes.checking.language.densities import formula_of
from exact_bayes.checking.language.notation import (
    TOTALS,
    density,
    joint_density,
    joint_total,
    of_variables,
    probability,
    variables_named,
)
from exact_bayes.checking.language.randomness import with_entropies
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operators.probability import NOTHING, expect
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    Term,
    bind,
    call,
    family_of,
    fresh,
    indexed,
    mul,
    rebuilt,
    relation,
    substitute,
    var,
    whole,
)


def _normal_distribution(x: Term) -> Term:
    return (call("erf", x / call("sqrt", ONE + 1)) + 1) / 2


def _logistic(x: Term) -> Term:
    return (call("exp", -x) + 1) ** -1


#: The functions that need no definition, each with what the text must be about, if anything.
_FUNCTIONS: dict[str, tuple[str, Callable[[Term], Term]]] = {
    "Phi": ("normal", _normal_distribution),
    "phi": ("standard normal", lambda x: LAWS["N"].density(x, ZERO, ONE)),
    "logit": ("", lambda p: call("log", p / (1 - p))),
    "sigma": ("sigmoid", _logistic),
    **dict.fromkeys(["expit", "sigmoid", "logit^-1"], ("", _logistic)),
    **dict.fromkeys(["SD", "sd"], ("", lambda x: call("sqrt", call("variance", x, NOTHING)))),
}


def _likelihood(part: Term, context: Context) -> Term | None:
    """L(θ) and L(θ | y) are the density of the data, which is the one variable with a law in θ."""
    count = int(part.value[-1]) if "`" in part.value else len(part.args)
    given = {arg.value: arg for arg in part.args[:count] if arg.op == "var"}
    laws = (f.formula for f in context.facts.statements if f.formula.op == "follows")
    data = {law.args[0] for law in laws if given.keys() <= law.args[1].free}
    if len(given) < count or len(data) != 1 or context.facts.rules_for(part):
        return None
    subject = data.pop()
    name = family_of(subject) or subject.value
    if subject.op not in ("var", "index") or "likelihood" not in context.subjects:
        return None
    return density({name.lower(): var(name.lower())}, given)


def _named_function(part: Term, context: Context) -> Term | None:
    """F_X is a distribution function; the others are what the text says that it is about."""
    if part.op != "apply":
        return None
    at, subjects = part.args[0] if len(part.args) == 1 else None, context.subjects
    random = {name for name in names_in(part) if name[0].isupper() or name in context.random}
    if at and part.value == "psi" and "digamma" in subjects:
        return call("digamma", at)
    if (
        at
        and part.value == "V"
        and "variance" in subjects
        and any(n[0].isupper() for n in names_in(at))
    ):
        return call("variance", at, NOTHING)
    if at and part.value in _FUNCTIONS and not context.facts.rules_for(part):
        subject, meaning = _FUNCTIONS[part.value]
        return meaning(at) if not subject or subject in subjects else None
    if re.fullmatch(r"(?:cal\()?L\)?(?:_n)?(?:`[|;]\d)?", part.value) and (
        found := _likelihood(part, context)
    ):
        return found
    if part.value in ("Bias", "bias") and at and at.op == "var" and at.value.endswith("hat"):
        return expect(at) - var(at.value.removesuffix("hat"))
    if part.value in ("M_#", "G_#") and len(part.args) == 2 and "generating function" in subjects:
        variable, at = part.args  # as in M_{X + Y}(t)
        is_plain = random.isdisjoint(at.free) and not random.isdisjoint(names_in(variable))
        body = call("exp", at * variable) if part.value[0] == "M" else at**variable
        return expect(body) if is_plain else None
    if (
        at
        and "mass function" in subjects
        and (name := variables_named(part, "fp"))
        and at.free.isdisjoint(random)
    ):
        return probability(relation(var(name), "=", at))
    return of_variables(part, "FMG" if "generating function" in subjects else "F", random)


def named_moment(part: Term, context: Context) -> Term | None:
    """mu_X is the mean of X, and sigma_X its standard deviation."""
    is_square = part.op == "pow" and whole(part.args[1]) == 2
    name = part.args[0] if is_square else part
    pattern = r"(?:bold\()?(mu|sigma|Sigma)\)?_([A-Z])([A-Z]?)"
    if name.op != "var" or not (found := re.fullmatch(pattern, name.value)):
        return None
    if any(not rule.fact.is_old for rule in context.facts.rules_for(name)):
        return None
    x, y = var(found[2]), var(found[3] or found[2])
    if found[1] == "mu":
        return None if is_square or found[3] else expect(x)
    spread = call("covariance", x, y, NOTHING)
    if found[1] == "Sigma" or found[3]:
        return None if is_square else spread
    return spread if is_square else call("sqrt", spread)


def of_samples(part: Term, context: Context) -> Term | None:
    """s_x^2 and s_xy are the sample variance and covariance."""
    is_square = part.op == "pow" and whole(part.args[1]) == 2
    name = part.args[0] if is_square else part
    pattern = r"[sS](?:_([A-Za-z]))?()" if is_square else r"s_([a-z])([a-z])"
    if name.op != "var" or not (found := re.fullmatch(pattern, name.value)):
        return None
    means = [f for f in context.ranges if context.facts.rules_for(var(f"{f}bar"))]
    first = found[1] if found[1] not in (None, "n") else "".join(means)
    families, index = (first, found[2] or first), var("i")
    if context.facts.rules_for(part) or not all(f in context.ranges for f in families):
        return None
    low, high = context.ranges[first]
    body = mul(*(indexed(family, (index,)) - var(f"{family}bar") for family in families))
    return bind("sum", body, index, low, high) / (high - low)


def is_kronecker(part: Term) -> bool:
    """Say whether a term is δ_ij, or an entry of the identity matrix."""
    return part.op == "index" and part.value in ("delta", "I", "bold(I)") and len(part.args) == 2


def by_definition(part: Term) -> Term | None:
    """A function undoes its inverse, a law adds up to 1, and each tail has one form."""
    if part.op == "apply" and len(part.args) == 1 and (inner := part.args[0]).op == "apply":
        is_undone = f"{part.value}^-1" == inner.value or part.value == f"{inner.value}^-1"
        return inner.args[0] if is_undone and len(inner.args) == 1 else None
    if (part.op, part.value) == ("apply", "`inner"):
        return call("transpose", part.args[0]) * part.args[1]
    if is_kronecker(part):
        return call("indicator", relation(part.args[0], "=", part.args[1]))
    if part.op in TOTALS:
        return joint_total(part)
    if part.op != "density" or len(part.args[0].args) != 1:
        return None
    event = part.args[0].args[0].args[0]
    if event.op not in ("<", ">", ">="):
        return None

    def chance(op: str) -> Term:
        slot = Term("slot", (call(op, *event.args),), "")
        return rebuilt(part, (call("tuple", slot), part.args[1]))

    below = chance("<=") - (ZERO if event.op == ">" else chance("="))
    return below if event.op == "<" else 1 - below


def as_formula(part: Term, context: Context) -> Term | None:
    """Under a sum or an integral whose range is not written, a law is its formula."""
    is_whole = part.op == "pdf" and part.args[1].value in ("N", "Uniform")
    return None if is_whole else formula_of(part) or joint_density(part, context.ranges)


def with_named_functions(sides: Sides, context: Context) -> Sides:
    sides = with_standard_normal(under_one_measure(sides), context)
    named = on_both_sides(sides, lambda part: _named_function(part, context))
    if not context.facts.rules.get(("apply", "F")) or "distribution function" in context.subjects:
        named = on_both_sides(named, lambda part: as_distribution_function(part, sides, context))
    return named


def with_named_entropies(sides: Sides, context: Context) -> Sides:
    """Where the text speaks of entropy, H[x|y] is that of the variables X and Y."""

    def rule(part: Term) -> Term | None:
        is_own = part.op == "apply" and re.match(r"[HI](?:`|$)", part.value)
        if not is_own or any(a.op != "var" or a.value not in context.variables for a in part.args):
            return None
        marks = "`;1" if part.value == "I" and len(part.args) == 2 else ""
        capitals = (var(arg.value[0].upper() + arg.value[1:]) for arg in part.args)
        return with_entropies(Term("apply", tuple(capitals), part.value + marks), ())

    return on_both_sides(sides, rule) if "entropy" in context.subjects else sides


def of_defined(part: Term, context: Context) -> Term | None:
    """The derivative f' of a function that has been defined, or that is standard, is known."""
    if part.op != "apply" or "'" not in part.value or len(part.args) != 1:
        return None
    own = fresh("t", part)
    value = Term("apply", (own,), part.value.replace("'", ""))
    is_known = context.facts.rules_for(value) or _named_function(value, context)
    if not is_known or part.value[0] == "F":
        return None
    for _ in range(part.value.count("'")):
        value = bind("diff", value, own, own)
    return substitute(value, {own.value: part.args[0]})
