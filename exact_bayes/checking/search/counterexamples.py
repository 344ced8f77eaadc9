"""The search for a counterexample: broadly, then where the claim comes closest to failing."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import cast

from flint import arb, fmpq

from exact_bayes.checking.algebra.solving import solutions
from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import derivative
from exact_bayes.checking.language.evaluate import Evaluator, Point, as_term
from exact_bayes.checking.search.points import PointEvaluator
from exact_bayes.checking.search.sampling import Sampler
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import Term, gap, parts, substitute
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working

_STEPS = [fmpq(1, 2), fmpq(1, 5)] + [fmpq(1, 10**j) for j in (1, 2, 3, 4, 5, 6, 8, 12, 20, 40)]


class Found(Exception):
    """A verified counterexample, which ends the check."""

    def __init__(self, point: Point) -> None:
        self.point = point


class CounterexampleSearch:
    """Tries points against one goal. Each method raises `Found` when it succeeds."""

    def __init__(
        self, premises: Sequence[Term], goal: Term, cells: Sequence[int], budget: Budget
    ) -> None:
        self.premises, self.goal, self.budget = premises, goal, budget
        self.judge = PointEvaluator(premises, goal, budget)
        self.sampler = Sampler(premises, goal, cells, budget)
        self._simple, self._scattered = self.sampler.simple(), self.sampler.scattered()
        self.inside: list[Point] = []
        self.tried = 0

    def test(self, points: Iterable[Point]) -> None:
        """Try each point."""
        for point in points:
            self.tried += 1
            finding = self.judge(point)
            if finding == "fails":
                raise Found(point)
            if finding == "holds" and len(self.inside) < 400:
                self.inside.append(point)

    def sample(self, simple: int, scattered: int) -> None:
        """Try the next simple points, then some random ones."""
        self.test(itertools.islice(self._simple, simple))
        if self.sampler.names or self.sampler.cells or self.sampler.is_open:
            self.test(itertools.islice(self._scattered, scattered))

    def offer(self, values: dict[str, fmpq | Term], atoms: dict[int, fmpq | Term]) -> None:
        """Try a point that the solver proposed."""
        shares = {atom: p for atom, p in atoms.items() if p != 0}
        point = Point(values, shares, lambda: fmpq(1), variables=self.sampler.variables)
        if atoms and not self.judge.is_distribution(point):
            return
        self.test([point])
        if self.sampler.solved:  # the solver knows little of functions such as exp
            self.test([self.sampler.complete(dict(values), point.atoms)])

    def moved(self, point: Point, name: str, value: fmpq | Term) -> Point:
        """Return a point with one value changed."""
        return self.sampler.complete({**point.values, name: value}, point.atoms)

    def _margin(self, point: Point, slack: Term) -> arb | None:
        with working(self.judge.bits), suppress(Undefined, TooHard):
            value = arb(Evaluator(point, self.budget).value(slack))
            return abs(value).mid() if value.is_finite() else None
        return None

    def _descend(self, point: Point, slack: Term, margin: arb) -> None:
        """Walk downhill on the slack, one variable at a time, in ever smaller steps."""
        names = [name for name in self.sampler.names if isinstance(point.values[name], fmpq)][:6]
        for step in _STEPS:
            for _ in range(12):
                before = point
                for name, side in itertools.product(names, (1, -1)):
                    shift = side if name in self.sampler.integers else side * step
                    near = self.moved(point, name, cast(fmpq, point.values[name]) + shift)
                    finding = self.judge(near)
                    if finding == "fails":
                        raise Found(near)
                    new = self._margin(near, slack) if finding == "holds" else None
                    if new is not None and new < margin:
                        point, margin = near, new
                if point is before:
                    break

    def _special_points(self, slack: Term) -> Iterator[Point]:
        """Yield points at which the slack, or its slope, is 0."""
        for point, name in itertools.product(self.inside[:2], self.sampler.names[:4]):
            others = {n: as_term(v) for n, v in point.values.items() if n != name}
            own = [p for p in self.premises if p.free == {name} and "P" not in p.ops]
            with suppress(TooHard):
                curve = substitute(slack, others)
                for term in (curve, derivative(curve, name)):
                    for root in solutions(term, name, self.budget, own):
                        if not root.free and "density" not in root.ops and name in point.values:
                            yield self.moved(point, name, root.value if root.op == "num" else root)

    def close_in(self) -> None:
        """Look for a near miss: a narrow region or a single point at which the goal fails."""
        for point in self.inside[-3:]:
            if self.judge.exactly(point) == "fails":
                raise Found(point)
        relations = [part for part in parts(self.goal, closed=True) if part.op in RELATIONS]
        for slack in (gap(formula) for formula in relations[:3] if formula.free):
            self.test(self._special_points(slack))
            margins = [(self._margin(point, slack), point) for point in self.inside]
            scored = [(margin, point) for margin, point in margins if margin is not None]
            ties = [pair for pair in scored if pair[0] < 2.0**-250][:3]
            others = sorted((pair for pair in scored if pair[0] >= 2.0**-250), key=lambda p: p[0])
            for margin, point in ties + others[:3] if others else ():
                self._descend(point, slack, margin)

    def more_simple_points(self, count: int) -> Iterator[Point]:
        """Return the next simple points that have not been tried."""
        return itertools.islice(self._simple, count)


def is_plausible(premises: Sequence[Term], goal: Term, budget: Budget) -> bool:
    """Say whether a goal survives a few points, so that a proof is worth looking for."""
    try:
        CounterexampleSearch(premises, goal, [], budget).sample(10, 15)
    except Found:
        return False
    return True
