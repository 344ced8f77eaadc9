"""Integrals of what is defined by cases, and short sums, cut into their pieces."""

from __future__ import annotations

import itertools

from flint import fmpq

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import coefficients
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    Term,
    add,
    body_at,
    mul,
    num,
    parts,
    rebuilt,
    rewrite,
    whole,
)

_MOST_TERMS = 30


def written_out(series: Term) -> Term | None:
    """Return a sum or a product between two near whole numbers, term by term."""
    low, high = map(whole, series.args[1:])
    if low is None or high is None or high - low >= _MOST_TERMS:
        return None
    terms = (body_at(series, num(index)) for index in range(low, high + 1))
    return add(*terms) if series.op == "sum" else mul(*terms)


def _line(bound: Term, name: str) -> tuple[fmpq, fmpq]:
    """Return the slope and the root of a relation that is linear in a variable."""
    line = coefficients(bound.args[0] - bound.args[1], name) if bound.op in RELATIONS else None
    if not line or max(line) != 1 or any(c.op != "num" for c in line.values()) or not line[1].value:
        raise TooHard
    return line[1].value, -line[0].value / line[1].value if 0 in line else fmpq(0)


def _bounds(condition: Term) -> list[Term]:
    if condition.op in ("and", "or"):
        return [bound for arg in condition.args for bound in _bounds(arg)]
    return [condition]


def _holds(condition: Term, name: str, point: fmpq) -> bool:
    if condition.op in ("and", "or"):
        truths = (_holds(arg, name, point) for arg in condition.args)
        return all(truths) if condition.op == "and" else any(truths)
    slope, root = _line(condition, name)
    return (1 if slope * (point - root) > 0 else -1) in RELATIONS[condition.op]


def by_cases(integral: Term) -> Term:
    """Cut an integral at the numbers where the cases in its body change."""
    name, (body, low, high) = integral.value, integral.args
    cases = [p for p in parts(body) if p.op in ("ite", "indicator") and name in p.args[0].free]
    is_known = (low.op == "num" or low == -INFINITY) and (high.op == "num" or high == INFINITY)
    if not (cases and is_known):
        raise TooHard
    roots = {_line(bound, name)[1] for case in cases for bound in _bounds(case.args[0])}
    first = low.value if low.op == "num" else min(roots | {high.value or 0}) - 1
    last = high.value if high.op == "num" else max(roots | {first}) + 1
    if first >= last:
        raise TooHard
    cuts = [first, *sorted(root for root in roots if first < root < last), last]
    ends = [low, *map(num, cuts[1:-1]), high]

    def piece(point: fmpq) -> Term:
        def rule(part: Term) -> Term | None:
            if part not in cases:
                return None
            is_met = _holds(part.args[0], name, point)
            return rewrite(part.args[2 - is_met], rule) if part.op == "ite" else num(int(is_met))

        return rewrite(body, rule)

    bodies = (piece(fmpq(a + b) / 2) for a, b in itertools.pairwise(cuts))
    pieces = zip(bodies, itertools.pairwise(ends), strict=True)
    return add(*(rebuilt(integral, (b, *span)) for b, span in pieces if not _vanishes(b)))


def _vanishes(body: Term) -> bool:
    """A factor of 0 makes a body 0, even where the rest of it has no value."""
    return num(0) in (body, *(body.args if body.op == "mul" else ()))
