"""Exact linear programs over the set {x >= 0 : A x = b}."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.linear import ONE, ZERO, Row, Scalar, eliminate, row_reduce

# The steepest pivot is the quickest but may cycle. Bland's least-index rule cannot, and takes over
# after this many pivots per row.
_GREEDY_PIVOTS = 8
MAX_BASES = 2000  # visited when listing vertices


class Polytope:
    """A non-empty bounded set {x >= 0 : A x = b}, held as the simplex tableau at one vertex.

    >>> from flint import fmpq
    >>> triangle = Polytope.of([[fmpq(1), fmpq(2), fmpq(4), fmpq(1)]])
    >>> triangle.maximum({1: fmpq(1), 2: fmpq(1)})
    1/2
    """

    def __init__(self, rows: list[Row], basis: list[int]) -> None:
        self.rows, self.basis = rows, basis
        self.width = len(rows[0]) - 1

    @classmethod
    def of(cls, equations: Sequence[Row], first: Sequence[int] = ()) -> Polytope | None:
        """Return the set for the rows [A | b], or None if it is empty.

        The search starts from the columns `first`, which saves time if they hold a solution.
        """
        width = len(equations[0]) - 1
        if first:
            order = list(dict.fromkeys([*first, *range(width + 1)]))
            rows, basis = row_reduce([[row[j] for j in order] for row in equations])
            back = sorted(range(width + 1), key=order.__getitem__)
            rows, basis = [[row[j] for j in back] for row in rows], [order[j] for j in basis]
        else:
            rows, basis = row_reduce(equations)
        if width in basis:
            return None
        for step in count():  # the dual simplex method, with no objective
            short = [i for i, row in enumerate(rows) if row[-1] < 0]
            if not short:
                break
            greedy = step < _GREEDY_PIVOTS * len(rows)
            index = min(short, key=(lambda i: rows[i][-1]) if greedy else basis.__getitem__)
            columns = [j for j in range(width) if rows[index][j] < 0]
            if not columns:
                return None
            basis[index] = min(columns, key=rows[index].__getitem__) if greedy else columns[0]
            eliminate(rows, index, basis[index])
        return cls(rows, basis)

    def vertex(self) -> Row:
        """Return the point that the tableau stands at."""
        point = [ZERO] * self.width
        for row, column in zip(self.rows, self.basis, strict=True):
            point[column] = row[-1]
        return point

    def maximum(self, gains: dict[int, Scalar], *, or_positive: bool = False) -> Scalar:
        """Move to a vertex with the greatest sum of gains[j] * x[j], and return that sum.

        With `or_positive`, stop as soon as the sum is positive.
        """
        rows, basis = self.rows, self.basis
        rows.append([gains.get(j, ZERO) for j in range(self.width + 1)])
        for index, column in enumerate(basis):
            if rows[-1][column]:
                eliminate(rows, index, column)
        for step in count():
            columns = [j for j in range(self.width) if rows[-1][j] > 0]
            if not columns or (or_positive and rows[-1][-1] < 0):
                break
            greedy = step < _GREEDY_PIVOTS * len(basis)
            column = max(columns, key=rows[-1].__getitem__) if greedy else columns[0]
            _, _, index = min(
                (rows[i][-1] / rows[i][column], basis[i], i)
                for i in range(len(basis))
                if rows[i][column] > 0
            )
            basis[index] = column
            eliminate(rows, index, column)
        return -rows.pop()[-1]

    def support(self) -> list[int]:
        """Return the coordinates that are positive somewhere in the set."""
        unknown = set(range(self.width))
        while True:
            stuck = [row for row in self.rows if not row[-1]]
            unknown -= {j for j, row in zip(self.basis, self.rows, strict=True) if row[-1]}
            # A coordinate can also rise if that would push no vanishing one below zero.
            unknown = {j for j in unknown if any(row[j] > 0 for row in stuck)}
            if not unknown or not self.maximum(dict.fromkeys(unknown, ONE), or_positive=True):
                return [j for j in range(self.width) if j not in unknown]

    def span(self, column: int) -> tuple[Scalar, Scalar]:
        """Return the least and the greatest value of one coordinate."""
        return -self.maximum({column: -ONE}), self.maximum({column: ONE})

    def vertices(self) -> list[Row]:
        """Return every vertex, by walking along the edges."""
        found: dict[tuple[Scalar, ...], None] = {}
        seen, waiting = {frozenset(self.basis)}, [(self, -1, -1)]
        while waiting:
            before, index, column = waiting.pop()
            here = Polytope(list(before.rows), list(before.basis))
            rows, basis = here.rows, here.basis
            if index >= 0:
                basis[index] = column
                eliminate(rows, index, column)
            found[tuple(here.vertex())] = None
            for column in sorted(set(range(self.width)).difference(basis)):
                steps = {i: row[-1] / row[column] for i, row in enumerate(rows) if row[column] > 0}
                shortest = min(steps.values())
                for index, step in steps.items():
                    neighbour = frozenset(basis) - {basis[index]} | {column}
                    if step <= shortest and neighbour not in seen:
                        seen.add(neighbour)
                        waiting.append((here, index, column))
            require_at_most(len(seen), MAX_BASES, "corners to visit")
        return list(map(list, found))
