"""A minimum that is proved in balls, and whose exact equations are worked out only on demand."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp
from flint import arb
from sympy import Expr

from exact_bayes.entropy.constraints import LinearConstraint
from exact_bayes.entropy.flat import System
from exact_bayes.entropy.rows import FloatRows
from exact_bayes.entropy.solution import Quantity, Solution
from exact_bayes.exact.balls import ball
from exact_bayes.exact.implicit import ImplicitNumber, dependable, plain, unfolded
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import Row, Scalar, is_rational, to_expr
from exact_bayes.exact.precision import working

if TYPE_CHECKING:
    from exact_bayes.entropy.stationary import LinearMinimum

# Smaller problems are solved exactly in less time than NumPy takes to load.
_LEAST_ENTRIES = 50
_LEAST_CELLS = 20
_MOST_BITS = 1024  # past this, Newton's method on the exact equations is quicker


class Deferred(System):
    """The unknowns of one `Solution`, which is not made while `point` can enclose them."""

    def __init__(
        self,
        rows: Sequence[Row] | None,
        target: Row,
        constraints: Sequence[LinearConstraint],
        point: LinearMinimum | None = None,
    ) -> None:
        self._problem, self._point = (rows, target, constraints), point
        self.floats = point and point.float_shares()

    @cached_property
    def _key(self) -> tuple[object, ...]:
        rows, target, constraints = self._problem
        rules = tuple((c.op, c.bound, c.weights) for c in constraints)
        return tuple(target), tuple(map(tuple, rows or ())), rules

    @cached_property
    def _hash(self) -> int:
        rows, target, constraints = self._problem
        return hash((*target[:4], *(rows[0][:4] if rows else ()), *(c.bound for c in constraints)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        rows, target, constraints = self._problem
        return Deferred, (rows and list(rows), target, constraints)

    @cached_property
    def _cells(self) -> list[int]:
        rows, target, _ = self._problem
        return list(range(len(rows))) if rows else [j for j, p in enumerate(target) if p]

    @cached_property
    def solution(self) -> Solution:
        rows, target, constraints = self._problem
        names = range(len(rows or target))
        return Solution(names, list(rows) if rows else None, target, constraints, self._cells, "")

    def _among_all(self, quantity: Quantity) -> Quantity:
        """Count a share's place among all the cells, and not only those with a positive prior."""
        kind, place = quantity
        return kind, self._cells[place] if kind == "share" else place

    def _exactly(self, quantity: Quantity) -> Expr:
        return plain(self.solution.exactly(self._among_all(quantity)))

    def _in_balls(self, quantity: Quantity, bits: int) -> arb | None:
        from exact_bayes.entropy.stationary import NotRegular

        if (point := self._point) is None or bits > _MOST_BITS:
            return None
        try:
            if point.bits < bits:
                point.refine(bits)
        except NotRegular:
            self._point = None
            return None
        kind, place = quantity
        if kind == "distance":
            return point.distance()
        return point.cell(place) if kind == "cell" else point.share(place)

    def enclose(self, quantity: Quantity, bits: int) -> arb:
        with working(bits):
            found = self._in_balls(quantity, bits)
            return ball(self._exactly(quantity)) if found is None else found

    def unfold(self, quantity: Quantity) -> Expr:
        return unfolded(self._exactly(quantity))

    def describe(self, quantity: Quantity) -> tuple[Expr, tuple[sp.Eq, ...]]:
        return self.solution.describe(self._among_all(quantity))

    @property
    def values(self) -> list[Expr]:
        """The fractions of a split, or the positive cells of a projection."""
        return [_Share(self, ("share", place)) for place in range(len(self.floats or ()))]

    @property
    def aggregate(self) -> list[Expr]:
        return [
            ImplicitNumber(self, ("cell", place)) if len({*column}) > 1 else to_expr(column[0])
            for place, column in enumerate(zip(*self._problem[0] or (), strict=True))
        ]

    @property
    def distance(self) -> Expr:
        return ImplicitNumber(self, ("distance", 0))


class _Share(ImplicitNumber):
    """An implicit number that has its float at hand, as there may be thousands to read."""

    __slots__ = ()

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[object, ...]]:
        return _Share, self._hashable_content()

    def __float__(self) -> float:
        floats = self._system.floats
        return floats[self._quantity[1]] if floats else super().__float__()


class Shortcut:
    """The answer of a `Solution`. That is made when its certificate or its family is wanted.

    `source` has the aggregate and the distance. With none, the aggregate is the `target`.
    """

    conditions = sp.true

    def __init__(
        self,
        solve: Callable[[], Solution],
        values: list[Expr],
        source: Deferred | Solution | None = None,
        target: Sequence[Scalar] = (),
        unique: bool = True,
    ) -> None:
        self._solve, self._source, self._target = solve, source, target
        self.values, self.unique = values, unique

    @cached_property
    def solution(self) -> Solution:
        return self._solve()

    @property
    def aggregate(self) -> list[Expr]:
        return self._source.aggregate if self._source else list(map(to_expr, self._target))

    @property
    def distance(self) -> Expr:
        return self._source.distance if self._source else sp.S.Zero

    def probability(self, cells: Set[int], within: Set[int] | None) -> Expr | None:
        return self.solution.probability(cells, within)


def _spread(values: Sequence[Expr], places: Sequence[int], size: int) -> list[Expr]:
    spread = [sp.S.Zero] * size
    for place, value in zip(places, values, strict=True):
        spread[place] = value
    return spread


def _attempted(route: Callable[[], Shortcut], solve: Callable[[], Solution]) -> Shortcut | Solution:
    import numpy as np

    from exact_bayes.entropy.stationary import NotRegular

    failures = NotRegular, np.linalg.LinAlgError, RuntimeError, ValueError, ZeroDivisionError
    with np.errstate(all="ignore"), suppress(*failures):
        return route()
    return solve()


def _split(rows: Sequence[Row], target: Row, solve: Callable[[], Solution]) -> Shortcut:
    from exact_bayes.entropy import regular

    floats, (wanted,) = regular.as_floats(rows), regular.as_floats([target])
    amounts, matches = regular.find_face(floats, wanted)
    if matches:
        face = amounts.nonzero()[0].tolist()
        may_be_alone = len(face) < len(target) or len(face) == len(rows)
        if may_be_alone and (exact := regular.only_match(rows, floats, target, face)):
            fractions = [dependable(to_expr(fraction)) for fraction in exact]
            return Shortcut(solve, _spread(fractions, face, len(rows)), target=target)
        tie = Deferred(rows, target, (), regular.most_even(rows, floats, target, wanted))
        return Shortcut(solve, tie.values, target=target, unique=False)
    face, kept, point = regular.on_face(rows, floats, target, amounts)
    system = Deferred(kept, target, (), point)
    source = system if point else system.solution
    shares = source.values
    if point and len(face) == 2:  # one unknown serves for both, so they visibly sum to 1
        least = int(float(shares[1]) < 0.5)
        shares[1 - least] = 1 - shares[least]
    return Shortcut(solve, _spread(shares, face, len(rows)), source)


def _constrained_split(
    rows: Sequence[Row],
    target: Row,
    constraints: Sequence[LinearConstraint],
    solve: Callable[[], Solution],
) -> Shortcut:
    from exact_bayes.entropy.constrained import minimum

    point, shares = minimum(rows, target, constraints)
    system = Deferred(rows, target, constraints, point)
    values = [
        _Share(system, ("share", share)) if isinstance(share, int) else to_expr(share)
        for share in shares.values()
    ]
    return Shortcut(solve, _spread(values, list(shares), len(rows)), system)


def quick_split(
    rows: Sequence[Row],
    target: Row,
    constraints: Sequence[LinearConstraint],
    solve: Callable[[], Solution],
) -> Shortcut | Solution:
    """Return a split with no symbol, by the short route if that applies."""
    is_large = len(rows) * len(target) >= _LEAST_ENTRIES and len(rows) > 1
    numbers = [target, *((*c.weights, c.bound) for c in constraints)]
    numbers += [] if isinstance(rows, FloatRows) else rows
    if not (is_large and all(map(is_rational, numbers))) or any(c.divisors for c in constraints):
        return solve()
    if constraints:
        return _attempted(partial(_constrained_split, rows, target, constraints, solve), solve)
    return _attempted(partial(_split, rows, target, solve), solve)


def _has_many_kinds(constraints: Sequence[LinearConstraint]) -> bool:
    """Do the constraints tell enough cells apart for the minimum to have no closed form?"""
    rows = [constraint.weights for constraint in constraints]
    # Fractions are slow to hash, and their zeros alone tell the cells of a table apart.
    for table in ([map(bool, row) for row in rows], rows) if rows[2:] else (rows,):
        kinds: set[Hashable] = set()
        for column in zip(*table, strict=True):
            kinds.add(column)
            if len(kinds) > len(constraints) + 2:
                return True
    return False


def quick_projection(
    prior: Row,
    constraints: Sequence[LinearConstraint],
    cells: list[int],
    solve: Callable[[], Solution],
) -> Shortcut | Solution:
    """Return a projection with no symbol, by the short route if that applies."""

    def route() -> Shortcut:
        from exact_bayes.entropy.regular import projected

        system = Deferred(None, prior, constraints, projected(prior, constraints, cells))
        return Shortcut(solve, _spread(system.values, cells, len(prior)), system)

    numbers: list[Any] = [prior, *((*c.weights, c.bound) for c in constraints)]
    if (
        len(cells) >= _LEAST_CELLS
        and all(map(is_rational, numbers))
        and _has_many_kinds(constraints)
    ):
        divisors = (row for constraint in constraints for row in constraint.divisors)
        if all(any(row[j] for j in cells) for row in divisors):
            return _attempted(route, solve)
    return solve()
