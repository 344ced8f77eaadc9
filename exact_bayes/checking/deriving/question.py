"""A target with its premises, and the checker's answers about it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flint import fmpq

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.deriving.system import Unknowns
from exact_bayes.checking.language.blocks import ShapeError
from exact_bayes.checking.language.evaluate import Point
from exact_bayes.checking.outcome import Outcome
from exact_bayes.checking.search.points import exact_evaluator
from exact_bayes.checking.session import Session
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.terms import Term, all_of, call, parts
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working

_OPEN = ("P", "density")  # these have values only in a model


class Question:
    """Reads a target and its premises once."""

    def __init__(self, target: Any, premises: Sequence[Any], seconds: float) -> None:
        self.session = session = Session(seconds=seconds)
        (term,) = session.statements([*premises, target], len(premises), is_number=True)
        session.require_one_reading()
        self.aim_at(term)

    def aim_at(self, target: Term) -> None:
        """Take another target, under the session's premises."""
        self.target, session = target, self.session
        try:
            (lowered,) = session.prepared(target)
        except ShapeError as error:
            if "density" not in self.target.ops:
                raise
            raise InputError(
                "The density of a vector is derived only from two laws, x ~ N(m, S) and "
                "y | x ~ N(A x + c, V), where S and V are names, or numbers times names."
            ) from error
        self.lowered, self.known = lowered, session.known
        self.recoding = session.recoding

    def evaluated(self, budget: Budget) -> fmpq | None:
        """Return the target if it is a rational number, and the premises are seen to be met."""
        whole = all_of(*self.known, *conditions(self.lowered))
        if self.lowered.free or whole.free or not (whole.ops | self.lowered.ops).isdisjoint(_OPEN):
            return None
        with working(64), suppress(TooHard, Undefined):
            evaluator = exact_evaluator(Point(), budget)
            value = evaluator.value(self.lowered) if evaluator.truth(whole) else None
            return value if isinstance(value, fmpq) else None
        return None

    def system(self, budget: Budget, cells: bool = False) -> Unknowns:
        """Return the premises, solved. With `cells`, the unknowns are the atoms' probabilities."""
        typed = call("tuple", self.target, *self.session.premises)
        names = typed.free.union(*(p.args[0].free for p in parts(typed) if p.op == "slot"))
        names |= {name for name in self.lowered.free if "(" not in name}
        return Unknowns(self.lowered, self.known, names, budget, cells)

    def decide(self, claim: Term, seconds: float) -> Outcome:
        """Decide a claim about the target."""
        self.session.seconds = max(seconds, 0.05)
        (prepared,) = self.session.prepared(claim)
        return self.session.decide(prepared, [prepared])
