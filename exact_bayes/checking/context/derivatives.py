"""Derivatives that pass under an integral, and those of distribution functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.forms import Context, Sides
from exact_bayes.checking.context.unspoken import remark
from exact_bayes.checking.language.calculus import derivative
from exact_bayes.checking.language.notation import events_of, everywhere
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.terms import (
    Term,
    add,
    bind,
    body_at,
    call,
    fresh,
    parts,
    rebuilt,
    rewrite,
    substitute,
    var,
    where,
)

_PASSES = remark("derivatives pass under the integrals and sums")


def _as_function(part: Term) -> Term | None:
    """Write P(X <= b) as F_X(b). Where that has a derivative, P(X < b) has the same."""
    events = events_of(part)
    if len(events) != 1 or events[0].op[0] not in "<>" or part.value != "P":
        return None
    name, bound = events[0].args
    if name.op != "var" or not re.fullmatch("[A-Z]", name.value):
        return None
    if any(other[0].isupper() for other in bound.free):
        return None
    below = Term("apply", (bound,), f"F_{name.value}")
    return below if "<" in events[0].op else 1 - below


def _under(total: Term, name: str) -> Term:
    """Return the derivative of an integral or a series, by Leibniz's rule."""
    body, *ends = total.args
    inner = _slope(body, name) if name in body.free else None
    needs = [_PASSES] + [remark(f"the law is free of {stem_of(name)}")] * (total.op == "expect")
    terms = [where(rebuilt(total, (inner, *ends)), *needs)] if inner else []
    for end, side in zip(ends, (-1, 1), strict=False):
        if name in end.free:
            if total.op != "integral":
                raise TooHard
            terms.append(body_at(total, end) * _slope(end, name) * side)
    return add(*terms)


def _slope(body: Term, name: str) -> Term:
    """Differentiate, with each total as a variable of its own for the chain rule."""
    totals: dict[Term, Term] = {}

    def rule(part: Term) -> Term | None:
        if name not in part.free or part.op in ("diff", "density"):
            return part
        if part.op == "expect":  # a density in it, or a label on it, shows that its law may vary
            is_fixed = "density" not in part.ops and "label" not in part.ops
            if not is_fixed or name in part.args[1].free:
                return part
        is_endless = (part.op == "sum" and "infinity" in part.ops) or part.op == "expect"
        if is_endless or part.op in ("integral", "integral_over"):
            return totals.setdefault(part, fresh(f"total{len(totals)}", body))
        return part if part.op in ("sum", "sum_over", "product", "extreme") else None

    plain = rewrite(body, rule)
    outer = (derivative(plain, own.value) * _under(total, name) for total, own in totals.items())
    slope = add(bind("diff", plain, var(name), var(name)) if name in plain.free else add(), *outer)
    return substitute(slope, {own.value: total for total, own in totals.items()})


def _taken(part: Term) -> Term | None:
    if part.op != "diff":
        return None
    with suppress(TooHard):
        slope = _slope(rewrite(part.args[0], _as_function), part.value)
        return substitute(everywhere(slope, _of_functions), {part.value: part.args[1]})
    return None


def _of_functions(part: Term) -> Term | None:
    """Take the derivative of distribution functions now, so that their densities show."""
    named = (p.value for p in parts(part) if p.op == "apply") if part.op == "diff" else ()
    if not any(re.fullmatch(r"F(?:_[A-Z])?|Phi", name) for name in named):
        return None
    return substitute(derivative(part.args[0], part.value, True), {part.value: part.args[1]})


def differentiated(
    sides: Sides, context: Context, then: Callable[[Sides], Sides]
) -> Iterator[Sides]:
    """Yield a step with its derivatives taken as far as these rules go, and `then` applied."""
    whole = call("tuple", *sides)
    names = {part.value for part in parts(whole) if part.op == "apply"}
    if "diff" not in whole.ops and not names & {"F'", "Phi'"}:
        return
    densities = {"Phi'": "phi"}
    if context.subjects & {"density", "distribution function"}:
        densities["F'"] = "f"

    def as_density(part: Term) -> Term | None:
        is_named = part.op == "apply" and densities.get(part.value) in names
        return Term("apply", part.args, densities[part.value]) if is_named else None

    left, right = everywhere(everywhere(whole, _taken), as_density).args
    if (left, right) != sides:
        yield then((left, right))
