"""Matrices that are written out, entry by entry or block by block, worked out in their entries."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.terms import ZERO, Term, add, all_of, call, inv, mul, rebuilt

Grid = list[list[Term]]
_LARGEST_INVERTED = 4
_ENTRYWISE = ("sum", "sum_over", "integral", "integral_over", "expect", "diff")


class ShapeError(InputError):
    """The vectors and matrices of a formula do not fit together."""


def _times(first: Term, second: Term) -> Term:
    return ZERO if ZERO in (first, second) else mul(first, second)


def _is_zero(term: Term) -> bool:
    return term == ZERO or (term.op in ("var", "index") and term.value.startswith("0"))


def _minor(grid: Grid, row: int, column: int) -> Grid:
    return [line[:column] + line[column + 1 :] for line in grid[:row] + grid[row + 1 :]]


def _determinant(grid: Grid) -> Term:
    if not grid:
        return mul()
    cofactors = (_determinant(_minor(grid, 0, j)) * (-1) ** j for j in range(len(grid)))
    return add(*map(_times, grid[0], cofactors))


class Blocks:
    """`is_number` says whether a term that holds no grid is a number."""

    def __init__(self, is_number: Callable[[Term], bool]) -> None:
        self.is_number = is_number

    def _square(self, grid: Grid, term: Term) -> Grid:
        is_small = len(grid) == len(grid[0]) <= _LARGEST_INVERTED
        if not (is_small and all(self.is_number(entry) for line in grid for entry in line)):
            raise ShapeError(f"{term!s:.120} needs a small square matrix of numbers.")
        return grid

    def _product(self, left: Grid | Term, right: Grid | Term, term: Term) -> Grid | Term:
        if isinstance(left, Term) and isinstance(right, Term):
            return _times(left, right)
        if isinstance(left, Term) and isinstance(right, list):
            if len(right) == 1 or self.is_number(left):
                return [[_times(left, entry) for entry in line] for line in right]
        elif isinstance(right, Term) and isinstance(left, list):
            if len(left[0]) == 1 or self.is_number(right):
                return [[_times(entry, right) for entry in line] for line in left]
        elif isinstance(left, list) and isinstance(right, list) and len(left[0]) == len(right):
            columns = list(zip(*right, strict=True))
            grid = [[add(*map(_times, line, column)) for column in columns] for line in left]
            return grid[0][0] if len(grid) == len(columns) == 1 else grid
        raise ShapeError(f"The blocks in {term!s:.120} do not fit.")

    def _alike(self, values: list[Grid | Term], term: Term) -> list[Grid]:
        """Return grids of one size, with a zero or an identity written out to fit."""
        first = next(value for value in values if isinstance(value, list))
        rows, columns = range(len(first)), range(len(first[0]))
        grids = []
        for value in values:
            if isinstance(value, Term) and _is_zero(value):
                value = [[ZERO for _ in columns] for _ in rows]
            elif isinstance(value, Term) and value.op == "var" and value.value[0] == "I":
                value = [[mul() if i == j else ZERO for j in columns] for i in rows]
            if isinstance(value, Term) or (len(value), len(value[0])) != (len(rows), len(columns)):
                raise ShapeError(f"The blocks in {term!s:.120} do not fit.")
            grids.append(value)
        return grids

    def _power(self, grid: Grid, term: Term) -> Grid | Term:
        if term.op == "inv":
            size, scale = range(len(grid)), inv(_determinant(self._square(grid, term)))
            return [
                [_determinant(_minor(grid, j, i)) * scale * (-1) ** (i + j) for j in size]
                for i in size
            ]
        if term.args[1] != mul() + 1:
            raise ShapeError(f"There is no method for {term!s:.120}.")
        return self._product(grid, grid, term)

    def value(self, term: Term) -> Grid | Term:
        """Return a term as a grid of entries, or else as a term that holds no grid."""
        if "block" not in term.ops:
            return term
        values = list(map(self.value, term.args))
        terms = [value for value in values if isinstance(value, Term)]
        if term.op == "block" and len(terms) == len(values):
            entries = [ZERO if _is_zero(entry) else entry for entry in terms]
            grid = [entries[at : at + term.value] for at in range(0, len(entries), term.value)]
            return grid if entries[1:] else entries[0]
        if len(terms) == len(values):
            return rebuilt(term, tuple(terms))
        first = values[0]
        if term.op == "mul":
            # Factors that hold no grid stay together, since only together may they be a number.
            runs = itertools.groupby(values, lambda value: isinstance(value, Term))
            product, *rest = (v for plain, run in runs for v in ([mul(*run)] if plain else run))  # type: ignore[arg-type]
            for factor in rest:
                product = self._product(product, factor, term)
            return product
        if term.op == "add":
            lines = zip(*self._alike(values, term), strict=True)
            return [[add(*cell) for cell in zip(*line, strict=True)] for line in lines]
        if isinstance(first, Term) or len(terms) < len(values) - 1:
            raise ShapeError(f"There is no method for {term!s:.120}.")
        if term.op == "transpose":
            return [
                [e if self.is_number(e) else call("transpose", e) for e in c]
                for c in zip(*first, strict=True)
            ]
        if term.op in ("inv", "pow"):
            return self._power(first, term)
        if term.op in ("det", "abs"):
            return _determinant(self._square(first, term))
        if term.op == "trace":
            return add(*(line[place] for place, line in enumerate(self._square(first, term))))
        if term.op not in _ENTRYWISE:
            raise ShapeError(f"There is no method for {term!s:.120}.")
        return [[Term(term.op, (e, *terms), term.value) for e in line] for line in first]

    def formula(self, formula: Term, is_premise: bool) -> Term:
        """Return a formula without grids. A claim about all entries is one about a general sum."""
        if formula.op == "and":
            return all_of(*(self.formula(part, is_premise) for part in formula.args))
        values = list(map(self.value, formula.args)) if formula.op == "=" else []
        if not any(isinstance(value, list) for value in values):
            plain = self.value(formula)
            if not isinstance(plain, Term):
                raise ShapeError(f"There is no method for {formula!s:.120}. Ask for each entry.")
            return plain
        sides = [
            [entry for line in grid for entry in line] for grid in self._alike(values, formula)
        ]
        if is_premise:
            return all_of(*(call("=", a, b) for a, b in zip(*sides, strict=True)))
        probed = (
            (Term("probe", (e,), place) for place, e in enumerate(side) if e != ZERO)
            for side in sides
        )
        return call("=", *(add(*side) for side in probed))
