"""The range of a target that its premises do not fix."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.deriving.linear import by_program, by_projection
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.language.notation import events_of
from exact_bayes.checking.outcome import Outcome
from exact_bayes.exact.formula.symbolic import from_sympy
from exact_bayes.exact.formula.terms import INFINITY, ONE, ZERO, Term, relation

_MOST_ROUNDS = 10


@dataclass(frozen=True)
class End:
    """One end. It `is_sharp` if nothing nearer is a bound, and has a `model` if it is reached."""

    value: Term
    is_sharp: bool
    is_open: bool = False
    model: Outcome | None = None


def _reached(question: Question, value: Term, is_sharp: bool, seconds: float) -> End:
    """Look for a model at a bound."""
    if "infinity" in value.ops:
        return End(value, is_sharp, is_open=True)
    outcome = question.decide(relation(question.target, "!=", value), seconds)
    if outcome.status == "refuted":
        return End(value, True, model=outcome)
    return End(value, is_sharp and outcome.status == "proved", outcome.status == "proved")


def _by_search(question: Question, op: str, budget: Budget) -> End:
    """Move a bound to each counterexample to it, until it is proved. Failing that, give 0 or 1."""
    target, seconds = question.target, budget.left / 6
    outer = End(INFINITY if op == "<=" else -INFINITY, False, is_open=True)
    for value in (ZERO, ONE, -ONE) if op == ">=" else (ZERO, ONE):
        is_nearer = outer.is_open or (op == ">=" and value == ONE)
        if (
            is_nearer
            and question.decide(relation(target, op, value), seconds / 2).status == "proved"
        ):
            outer = _reached(question, value, False, seconds)
            if outer.model or op == "<=":
                break
    model = None if outer.model else question.decide(relation(target, "!=", target), seconds)
    for _ in range(_MOST_ROUNDS):
        if not (model and model.sides and budget.left > 0):
            break
        best = from_sympy(model.sides[0])
        found = question.decide(relation(target, op, best), min(seconds * 2, budget.left))
        if found.status == "proved":
            return End(best, True, model=model)
        model = found
    return outer


def ends_of(question: Question, budget: Budget) -> tuple[End, End]:
    """Return the lower and the upper end of the range of a target."""
    if question.target.op == "density" and not question.is_in_chances:
        is_chance = bool(events_of(question.target)) or question.target.value == "P"
        return End(ZERO, False), End(ONE if is_chance else INFINITY, False, not is_chance)
    with suppress(TooHard, OutOfTime):
        system = question.system(Budget(budget.left / 3), cells=True)
        if (pairs := system.slacks()) is not None:
            slacks = [slack for slack, _ in pairs]
            if ends := by_program(system, slacks):
                return tuple(_reached(question, end, True, budget.left / 2) for end in ends)  # type: ignore[return-value]
            unknown = [
                atom for ratio in (system.target, *slacks) for atom in system.unknowns(ratio)
            ]
            is_free = all(system.ring.terms[atom].op == "var" for atom in unknown)
            if (
                system.unknowns(system.target)
                and is_free
                and (ends := by_projection(system, slacks))
            ):
                is_sharp = not any(is_strict and system.unknowns(s) for s, is_strict in pairs)
                return End(ends[0], is_sharp), End(ends[1], is_sharp)
    return _by_search(question, ">=", Budget(budget.left / 2)), _by_search(question, "<=", budget)
