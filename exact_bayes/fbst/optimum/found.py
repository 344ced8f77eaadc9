"""An optimum, and how optima combine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy as sp

from exact_bayes.exact.balls import ball
from exact_bayes.exact.precision import working
from exact_bayes.exact.sums import plain_sum
from exact_bayes.models.space import Values

_TIE_BITS = (128, 4096)  # levels that agree this far give the same digits, up to the digit limit


@dataclass(frozen=True)
class Optimum:
    """The highest level over a set, and a point of its closure that reaches it.

    `codim` is the number of dimensions that the set lacks, if known. `proved` is False if the
    optimum was searched for. `slack` bounds the error of a level known only as a float.
    """

    level: sp.Expr
    point: Values | None
    codim: int | None = 0
    proved: bool = True
    slack: float = 0.0
    empty: bool = False


EMPTY = Optimum(-sp.oo, None, empty=True)


def higher(left: sp.Expr, right: sp.Expr) -> bool:
    """Is one level above another? A tie needs no proof, as either then serves."""
    if left == right or right is sp.oo or left is sp.S.NegativeInfinity:
        return False
    if left is sp.oo or right is sp.S.NegativeInfinity:
        return True
    for bits in _TIE_BITS:
        with working(bits):
            lead = ball(left) - ball(right)
            if lead > 0 or lead < 0:
                return bool(lead > 0)
    return False


def of_union(optima: Iterable[Optimum]) -> Optimum:
    """Return the optimum over a union of sets in one space."""
    every = list(optima)
    proved, found = all(one.proved for one in every), [one for one in every if not one.empty]
    if not found:
        return replace(EMPTY, proved=proved)
    best = found[0]
    for other in found[1:]:
        best = other if higher(other.level, best.level) else best
    codims = [one.codim for one in found if one.codim is not None]
    codim = min(codims) if len(codims) == len(found) or 0 in codims else None
    return replace(best, codim=codim, proved=proved, slack=max(one.slack for one in found))


def of_product(optima: Iterable[Optimum]) -> Optimum:
    """Return the optimum over a product of sets, each in a space of its own."""
    every = list(optima)
    if empties := [one for one in every if one.empty]:
        return replace(EMPTY, proved=any(one.proved for one in empties))
    points = [one.point for one in every if one.point is not None]
    codims = [one.codim for one in every if one.codim is not None]
    return Optimum(
        plain_sum(one.level for one in every),
        {s: v for point in points for s, v in point.items()} if len(points) == len(every) else None,
        sum(codims) if len(codims) == len(every) else None,
        all(one.proved for one in every),
        sum(one.slack for one in every),
    )
