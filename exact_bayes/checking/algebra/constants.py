"""The sign of a constant term."""

from __future__ import annotations

from contextlib import suppress

from exact_bayes.checking.algebra.normal import Algebra, room_for
from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.symbolic import to_sympy
from exact_bayes.exact.formula.terms import Term
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import compare


def _by_balls(term: Term, bits: int, budget: Budget) -> int | None:
    with working(bits), suppress(TooHard, Undefined):
        return Evaluator(Point(), budget).sign(term)
    return None


def constant_sign(term: Term, budget: Budget) -> int | None:
    """Return -1, 0 or 1 with proof, or None. The term must be defined."""
    simplest = term
    with suppress(TooHard):
        algebra = Algebra([], budget, 2 * room_for([term]))
        value = algebra.ring.reduce(algebra.value(term))
        if value.is_zero:
            return 0
        simplest = algebra.ring.term(value)
    if (side := _by_balls(simplest, 2048, budget)) is not None:
        return side
    if "ball" in term.ops:
        return None
    with suppress(TooHard, ExactBayesError):
        budget.require_room()
        return compare(to_sympy(term))
    return None
