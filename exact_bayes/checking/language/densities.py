"""The formulas of named laws: supports, logarithms, and products over a sample."""

from __future__ import annotations

from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import coefficients, expand, product
from exact_bayes.checking.language.notation import DIVERGENCE
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.law import powers_of
from exact_bayes.exact.formula.laws.table import LAWS, law_named
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    E,
    Term,
    add,
    bind,
    call,
    fresh,
    is_whole_range,
    mul,
    rebuilt,
    var,
    where,
)

_OVER = {"sum_over": "sum", "integral_over": "integral", "sum": "sum", "integral": "integral"}


def with_supports(term: Term) -> Term:
    """Give a sum or an integral of a law's density that law's support as its range."""
    if "pdf" not in term.ops:
        return term
    term = rebuilt(term, tuple(map(with_supports, term.args)))
    if term.op not in _OVER:
        return term
    body, over = term.args[0], term.args[1:]
    factors = body.args if body.op == "mul" else (body,)
    own = [
        f
        for f in factors
        if f.op == "pdf" and f.args[0] == var(term.value) and term.value not in f.args[1].free
    ]
    if not own:
        return term
    law, parameters = LAWS[own[0].args[1].value], own[0].args[1].args
    support = law.support(*parameters)
    is_whole = over == support or is_whole_range(over)
    if not is_whole and term.op == "integral":  # an infinite end is that of the support
        ends = (
            own if "infinity" in end.ops else end for end, own in zip(over, support, strict=True)
        )
        is_rising = over[0] != INFINITY and over[1] != -INFINITY
        return rebuilt(term, (body, *ends)) if is_rising else term
    if not is_whole or law.discrete != (_OVER[term.op] == "sum"):
        return term
    rest = [factor for factor in factors if factor is not own[0]]
    if any(term.value in factor.free for factor in rest):
        return Term(_OVER[term.op], (body, *support), term.value)
    return where(mul(*rest), *([] if law.name == "N" else law.needs(*parameters)))


def formula_of(part: Term) -> Term | None:
    """Return the formula that a law's density has on its support."""
    if part.op != "pdf":
        return None
    return LAWS[part.args[1].value].density(part.args[0], *part.args[1].args)


def log_density(x: Term, law: Term) -> Term:
    """Return the logarithm of a law's density, as a sum."""
    pairs = powers_of(LAWS[law.value].density(x, *law.args))
    # The base of a square, such as a standard deviation, is positive by the law's needs.
    return add(*(times if base == E else times * call("log", base) for base, times in pairs))


def mean_under(law: Term, body: Term, x: Term) -> Term:
    """Return the mean of a term in `x`, as a sum or an integral."""
    named = LAWS[law.value]
    if named.mean:
        return named.mean(body, x, *law.args)
    with suppress(TooHard):
        # Under a heavy law, the integral shows whether parts that have no mean cancel.
        if named.moment and not named.is_heavy and (found := coefficients(body, x.value)):
            moments = [moment for k in found if (moment := named.moment(k, *law.args))]
            if len(moments) == len(found):
                value = add(*map(mul, found.values(), moments))
                fixed = conditions(body) if "where" in body.ops else ()
                return where(value, *(need for need in fixed if x.value not in need.free))
    weighed = body * named.density(x, *law.args)
    return bind("sum" if named.discrete else "integral", weighed, x, *named.support(*law.args))


def _law_of(term: Term) -> Term | None:
    """Return the law that a term such as N(m, v) names."""
    name = "beta" if term.op == "beta" else term.value if term.op == "apply" else ""
    law = law_named(name.removeprefix("cal(").removesuffix(")"), len(term.args))
    return Term("law", term.args, law.name) if law and not law.twin else None


def at_point(side: Term, point: Term) -> Term:
    """Return a side that only names a law, such as Beta(a, b), as its density at a point."""
    law = _law_of(side) if side.op == "apply" and side.free.isdisjoint(point.free) else None
    return call("pdf", point, law) if law else side


def information_of_laws(part: Term) -> Term | None:
    """Write out the divergence between two named laws on one support, or the entropy of one."""
    is_entropy = part.op == "apply" and part.value in ("h", "H") and len(part.args) == 1
    if not (is_entropy or (part.op == "apply" and DIVERGENCE.fullmatch(part.value))):
        return None
    laws = [law for arg in part.args if (law := _law_of(arg))]
    kinds = {(LAWS[each.value].discrete, LAWS[each.value].support(*each.args)) for each in laws}
    if len(laws) < len(part.args) or len(kinds) > 1:
        return None
    x = fresh("x", part)
    body = log_density(x, laws[0]) - log_density(x, laws[1]) if laws[1:] else -log_density(x, *laws)
    needs = (need for law in laws for need in LAWS[law.value].needs(*law.args))
    return where(mean_under(laws[0], body, x), *needs)


def of_sample(density: Term, index: Term, count: Term) -> Term:
    """Multiply a density over an index from 1, with what is free of the index taken out."""

    def total(term: Term) -> Term:
        pieces = expand(term, lambda part: index.value in part.free).items()
        return add(
            *(c * (bind("sum", product(m), index, ONE, count) if m else count) for m, c in pieces)
        )

    factors = []
    for base, times in powers_of(density):
        if index.value in base.free and times.free:
            factors.append(call("exp", total(times * call("log", base))))
        elif index.value in base.free:
            factors.append(bind("product", base**times, index, ONE, count))
        else:
            factors.append(call("exp", total(times)) if base == E else base ** total(times))
    return mul(*factors)
