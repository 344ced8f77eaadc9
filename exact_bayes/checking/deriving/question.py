"""A target with its premises, and the checker's answers about it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from flint import fmpq

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.deriving.system import Unknowns
from exact_bayes.checking.language.abbreviations import written_out
from exact_bayes.checking.language.blocks import ShapeError
from exact_bayes.checking.language.distributions import stated_in
from exact_bayes.checking.language.evaluate import Point
from exact_bayes.checking.language.notation import letter_of
from exact_bayes.checking.language.randomness import errors_in, places_of
from exact_bayes.checking.language.recoding import Recoding
from exact_bayes.checking.outcome import Outcome
from exact_bayes.checking.search.points import exact_evaluator
from exact_bayes.checking.session import Session
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import Term, all_of, call, parts, var
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.precision import working

_OPEN = ("P", "density")  # these have values only in a model


def unspoken_constants(
    target: Term, premises: Sequence[Term], declared: Mapping[str, Set[str]]
) -> list[str]:
    """Return the small letters that only stand in moments, if all that is random is a capital.

    Such is t in E(exp(t X)). It stands outside in the answer, and is then a constant by the rule.
    """
    if target.ops.isdisjoint(MOMENTS) or not any(map(str.islower, target.free)):
        return []
    subjects = [premise.args[0] for premise in stated_in(premises, "follows")]
    subjects = subjects or list(map(var, places_of(premises)[0]))
    if not subjects or not all(x.op == "var" and x.value.isupper() for x in subjects):
        return []
    inside, outside = places_of([*premises, target])
    errors = errors_in(target, set(filter(str.isupper, inside)))
    loose = (inside & target.free) - outside - declared.keys() - errors
    taken = {letter_of(x.value) for x in subjects}.union(*(premise.free for premise in premises))
    return sorted(name for name in loose - taken if name.islower())


class Question:
    """Reads a target and its premises once."""

    def __init__(self, target: Any, premises: Sequence[Any], seconds: float) -> None:
        self.session = session = Session(seconds=seconds)
        (term,) = session.statements([*premises, target], len(premises), is_number=True)
        session.require_one_reading()
        terms, session.definitions = written_out(
            [*session.premises, term], len(session.premises), session
        )
        *session.premises, term = terms
        #: The names in its moments that are taken as constants, though nothing says so.
        self.constants = unspoken_constants(term, session.premises, session.declared)
        session.declared |= {name: {"constant"} for name in self.constants}
        #: What the last proof relied on, beside the premises.
        self.needs: tuple[Term, ...] = ()
        self.aim_at(term)

    def aim_at(self, target: Term) -> None:
        """Take another target, under the session's premises."""
        self.target = target
        vars(self).pop("_prepared", None)

    @cached_property
    def _prepared(self) -> tuple[Term, list[Term], Recoding]:
        try:
            (lowered,) = self.session.prepared(self.target)
        except ShapeError as error:
            if "density" not in self.target.ops:
                raise
            raise InputError(
                "The density of a vector is derived only from two laws, x ~ N(m, S) and "
                "y | x ~ N(A x + c, V), where S and V are names, or numbers times names."
            ) from error
        return lowered, self.session.known, self.session.recoding

    @property
    def lowered(self) -> Term:
        """The target, as proofs and searches take it."""
        return self._prepared[0]

    @property
    def known(self) -> list[Term]:
        """The premises, as they were prepared with the target."""
        return self._prepared[1]

    @property
    def recoding(self) -> Recoding:
        """How the events of a model are to be read."""
        return self._prepared[2]

    @property
    def is_in_chances(self) -> bool:
        """Whether the target has become one about events, or about the cells of a table."""
        return "P" in self.lowered.ops or self.recoding != Recoding()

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
        outcome = self.session.decide(prepared, [prepared])
        self.needs = outcome.needs
        return outcome
