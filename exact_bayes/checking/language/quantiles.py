"""Quantiles that are found by search, from a distribution function whose parameters are numbers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp
from flint import arb, fmpq

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.exact.errors import UndecidedError
from exact_bayes.exact.formula.symbolic import from_sympy, to_sympy
from exact_bayes.exact.formula.terms import INFINITY, ONE, ZERO, Term, num, var
from exact_bayes.exact.implicit import ImplicitNumber
from exact_bayes.exact.precision import midpoint, working
from exact_bayes.exact.roots import RootBetween, bracket, narrow

_BITS, _SECONDS, _SECONDS_A_VALUE = 96, 3, 600
_X = var("x")
#: Each maps the whole line, increasingly, onto a support.
_ONTO: dict[tuple[Term, Term], Callable[[arb], arb]] = {
    (-INFINITY, INFINITY): arb.sinh,
    (ZERO, INFINITY): arb.exp,
    (ZERO, ONE): lambda u: 1 / (1 + (-u).exp()),
}


def least_reaching(
    below: Callable[[Term], Term], first: int, last: int | None, level: fmpq, is_median: bool
) -> Term:
    """Return the least whole number whose distribution function reaches a level."""
    evaluator = Evaluator(Point(), Budget(_SECONDS))

    def reaches(value: int) -> bool:
        evaluator.budget.tick()
        if last is not None and value >= last:
            return True
        gap = evaluator.value(below(num(value))) - level
        if not (gap > 0 or gap < 0 or (gap == 0 and not is_median)):
            raise TooHard
        return not gap < 0

    with working(_BITS), suppress(OutOfTime):
        step = 1
        while not reaches(first + step - 1):
            step *= 2
        values = range(first + step // 2, first + step)
        return num(values[bisect_left(values, True, key=reaches)])
    raise TooHard


def _value(gap: Term, x: arb, budget: Budget) -> arb:
    budget.tick()
    evaluator = Evaluator(Point(), budget)
    evaluator.known[_X] = x
    return arb(evaluator.value(gap))


@dataclass(frozen=True)
class _Quantile(RootBetween):
    gap: Term

    def at(self, x: arb) -> arb:
        return _value(self.gap, x, Budget(_SECONDS_A_VALUE))

    def describe(self, quantity: object) -> tuple[sp.Expr, tuple[sp.Eq, ...]]:
        x = sp.Symbol(_X.value)
        return x, (sp.Eq(to_sympy(self.gap, {_X.value: x}), 0, evaluate=False),)


def point_reaching(below: Callable[[Term], Term], support: tuple[Term, Term], level: fmpq) -> Term:
    """Return the exact point at which a continuous distribution function is a level."""
    gap, onto, budget = below(_X) - num(level), _ONTO[support], Budget(_SECONDS)

    def excess(u: arb) -> arb:
        return _value(gap, onto(u), budget)

    with working(_BITS), suppress(OutOfTime, UndecidedError):
        rough = narrow(excess, *bracket(excess, arb(0)), arb((1, -30)))
        low, high = (onto(rough.mid() + side * 4 * rough.rad()).mid() for side in (-1, 1))
        if _value(gap, low, budget) < 0 < _value(gap, high, budget):
            return from_sympy(ImplicitNumber(_Quantile(midpoint(low), midpoint(high), gap), 0))
    raise TooHard
