"""Exact linear algebra over the rationals, and over whatever else a user's numbers generate.

A scalar is FLINT's `fmpq` where it is rational, and a `Surd` otherwise. The two mix under the usual
operators, so one algorithm serves both, and the rational case runs at FLINT's speed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from operator import mul
from typing import Any, TypeAlias

import sympy
from flint import arb, fmpq, fmpq_mat
from sympy import Expr

from exact_bayes.exact.balls import ball
from exact_bayes.exact.implicit import unfolded
from exact_bayes.exact.precision import from_fmpq, to_fmpq
from exact_bayes.exact.sign import as_float, sign

#: An `fmpq` or a `Surd`. FLINT's operators are not declared to defer to another class.
Scalar: TypeAlias = Any
Row: TypeAlias = list[Scalar]

ZERO, ONE = fmpq(0), fmpq(1)

_MOST_OPERATIONS_CANCELLED = 60
_LARGEST_UNSCALED = 150  # entries in a matrix


class Surd:
    """A SymPy expression that is not plainly rational, with field arithmetic and a sound order.

    One with symbols counts as zero only if it is so identically, and has no order.
    """

    __slots__ = ("expr",)

    def __init__(self, expr: Expr) -> None:
        self.expr = expr

    def __add__(self, other: Scalar) -> Scalar:
        return _tidy(self.expr + to_expr(other)) if other else self

    def __sub__(self, other: Scalar) -> Scalar:
        return _tidy(self.expr - to_expr(other)) if other else self

    def __rsub__(self, other: Scalar) -> Scalar:
        return _tidy(to_expr(other) - self.expr)

    def __mul__(self, other: Scalar) -> Scalar:
        return self if other == 1 else _tidy(self.expr * to_expr(other))

    def __truediv__(self, other: Scalar) -> Scalar:
        return self if other == 1 else _tidy(self.expr / to_expr(other))

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return _tidy(to_expr(other) / self.expr)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Scalar:
        return Surd(sympy.expand_mul(-self.expr))

    def __abs__(self) -> Scalar:
        return -self if self < 0 else self

    def __bool__(self) -> bool:
        return True  # `scalar` gives an fmpq for zero

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Surd) and self.expr == other.expr

    def __hash__(self) -> int:
        return hash(self.expr)

    def _compare(self, other: Scalar) -> int:
        return sign(to_expr(self - other))

    def __lt__(self, other: Scalar) -> bool:
        return self._compare(other) < 0

    def __le__(self, other: Scalar) -> bool:
        return self._compare(other) <= 0

    def __gt__(self, other: Scalar) -> bool:
        return self._compare(other) > 0

    def __ge__(self, other: Scalar) -> bool:
        return self._compare(other) >= 0

    def __float__(self) -> float:
        return as_float(self.expr)

    def __reduce__(self) -> tuple[type[Surd], tuple[Expr]]:
        return Surd, (self.expr,)

    def __repr__(self) -> str:
        return str(self.expr)


def _tidy(expr: Expr) -> Scalar:
    """Bring the result of one operation to a normal form, so that it cannot swell."""
    expr = sympy.expand_mul(expr)
    below = [p.base for p in expr.atoms(sympy.Pow) if p.exp.is_Integer and p.exp.p < 0]
    if below:
        expr = sympy.cancel(expr)
        roots = sympy.denom(expr).atoms(sympy.Pow)
        if roots and all(p.base.is_Rational and p.exp == sympy.S.Half for p in roots):
            expr = sympy.expand_mul(sympy.radsimp(expr))
    return scalar(expr)


def scalar(value: Expr) -> Scalar:
    """Return a SymPy number as a scalar.

    >>> scalar(sympy.sqrt(2)) * scalar(sympy.sqrt(8)) / 3
    4/3
    """
    if value.is_Rational:
        return to_fmpq(value)
    if value.is_Atom or value.free_symbols:
        return Surd(value)
    opened = unfolded(value)
    if opened.is_Rational:
        return to_fmpq(opened)
    return Surd(value) if sign(opened) else ZERO


def rational_if_so(value: Expr) -> Expr:
    """Return a constant as a `Rational` if its irrational parts visibly cancel, else unchanged."""
    if value.is_Atom or value.free_symbols:
        return value
    opened = unfolded(value)
    if not opened.is_Rational and sympy.count_ops(opened) <= _MOST_OPERATIONS_CANCELLED:
        opened = sympy.cancel(opened)
    return opened if opened.is_Rational else value


def to_expr(value: Scalar) -> Expr:
    """Return a scalar as a SymPy number."""
    if isinstance(value, fmpq):
        return from_fmpq(value)
    return value.expr if isinstance(value, Surd) else sympy.Integer(value)


def to_ball(value: Scalar) -> arb:
    """Enclose a scalar, at the precision set by `working`."""
    return ball(value.expr) if isinstance(value, Surd) else arb(value)


def is_rational(values: Iterable[Scalar]) -> bool:
    """Say whether no value is a `Surd`."""
    return Surd not in map(type, values)


def has_symbols(values: Iterable[Scalar]) -> bool:
    """Say whether any value has symbols in it."""
    values = list(values)
    return not is_rational(values) and any(
        isinstance(value, Surd) and value.expr.free_symbols for value in values
    )


def total(values: Iterable[Scalar]) -> Scalar:
    """Return the sum."""
    return sum(values, ZERO)


def dot(left: Iterable[Scalar], right: Iterable[Scalar]) -> Scalar:
    """Return the sum of the products."""
    return sum((a * b for a, b in zip(left, right, strict=True) if a and b), ZERO)


def product(left: Sequence[Row], right: Sequence[Row]) -> list[Row]:
    """Return the product of two matrices, neither of them empty."""
    if all(map(is_rational, (*left, *right))):
        return list((fmpq_mat(list(left)) * fmpq_mat(list(right))).tolist())
    columns = list(zip(*right, strict=True))
    return [[dot(row, column) for column in columns] for row in left]


def eliminate(rows: list[Row], index: int, column: int) -> None:
    """Pivot in place, so that `column` holds 1 in row `index` and 0 in the others."""
    lead = rows[index][column]
    chosen = rows[index] = [value / lead if value else value for value in rows[index]]
    for i, row in enumerate(rows):
        factor = row[column]
        if i != index and factor:
            rows[i] = [a - factor * b if b else a for a, b in zip(row, chosen, strict=True)]


def _column_scales(rows: Sequence[Row]) -> list[int] | None:
    """FLINT clears denominators by rows. Return those of the columns, if they are far shorter."""
    if len(rows) * len(rows[0]) <= _LARGEST_UNSCALED:
        return None
    across = max(math.lcm(*{int(value.denominator) for value in row}).bit_length() for row in rows)
    if across <= 128:
        return None
    scales = [math.lcm(*{int(v.denominator) for v in column}) for column in zip(*rows, strict=True)]
    return scales if 2 * sum(map(int.bit_length, scales)) < across * len(scales) else None


def row_reduce(rows: Sequence[Row]) -> tuple[list[Row], list[int]]:
    """Return the non-zero rows of the reduced row echelon form, and the column of each pivot.

    >>> row_reduce([[fmpq(2), fmpq(4), fmpq(1)], [fmpq(1), fmpq(2), fmpq(1)]])
    ([[1, 2, 0], [0, 0, 1]], [0, 2])
    """
    if not rows or not rows[0]:
        return [], []
    pivots: list[int] = []
    if all(map(is_rational, rows)):
        scales = _column_scales(rows)
        if scales:
            rows = [list(map(mul, row, scales)) for row in rows]
        matrix, rank = fmpq_mat(list(rows)).rref()
        reduced = matrix.tolist()[:rank]
        column = 0
        for row in reduced:
            while not row[column]:
                column += 1
            pivots.append(column)
        if scales:
            reduced = [
                [value * scales[pivot] / scale for value, scale in zip(row, scales, strict=True)]
                for row, pivot in zip(reduced, pivots, strict=True)
            ]
        return reduced, pivots
    reduced = list(rows)
    for column in range(len(rows[0])):
        rank = len(pivots)
        found = next((i for i in range(rank, len(rows)) if reduced[i][column]), None)
        if found is not None:
            reduced[rank], reduced[found] = reduced[found], reduced[rank]
            eliminate(reduced, rank, column)
            pivots.append(column)
    return reduced[: len(pivots)], pivots


def null_space(reduced: Sequence[Row], pivots: Sequence[int], width: int) -> dict[int, Row]:
    """Return a basis of the solutions of `reduced` x = 0 in `width` unknowns, by free column."""
    basis = {}
    for free in sorted(set(range(width)).difference(pivots)):
        vector = [ZERO] * width
        vector[free] = ONE
        for row, pivot in zip(reduced, pivots, strict=True):
            vector[pivot] = -row[free]
        basis[free] = vector
    return basis
