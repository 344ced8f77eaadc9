"""The rank of constraints' gradients at a point."""

from collections.abc import Sequence

import sympy as sp
from flint import arb

from exact_bayes.exact.balls import ball
from exact_bayes.exact.precision import working
from exact_bayes.models.space import Values

_BITS = 512


def rank_at(rows: Sequence[Sequence[sp.Expr]], point: Values) -> int:
    """Return the rank that elimination in balls can vouch for."""
    with working(_BITS):
        near = {symbol: ball(value) for symbol, value in point.items()}
        left, rank = [[ball(entry, near) for entry in row] for row in rows], 0
        while left:
            row = left.pop()
            column = max(range(len(row)), key=lambda j: row[j].abs_lower())
            if row[column].abs_lower() > 0:
                rank += 1
                left = [_less(other, row, other[column] / row[column]) for other in left]
        return rank


def _less(row: list[arb], pivot: list[arb], times: arb) -> list[arb]:
    return [a - times * b for a, b in zip(row, pivot, strict=True)]
