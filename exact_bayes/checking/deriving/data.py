"""Observed data as symbols, since a formula in n is easier to prove than one of degree 980."""

from __future__ import annotations

from collections.abc import Mapping

from exact_bayes.checking.budget import Budget
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.language.distributions import data_in
from exact_bayes.checking.language.notation import everywhere, sizes_of
from exact_bayes.checking.totals import case_of
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    all_of,
    conjuncts,
    rebuilt,
    relation,
    var,
    where,
    whole,
)

_LARGEST_KEPT = 20


def has_bulky_data(question: Question) -> bool:
    """Say whether premises give a large number, or a sample's total."""
    data = data_in(question.session.premises).items()
    return any(side.op == "sum" or abs(value.value) > _LARGEST_KEPT for side, value in data)


def generalise(question: Question) -> dict[Term, Term]:
    """Put symbols for the data of a question about laws, and return what each stood for.

    The data are premises such as `y = 437` and `sum(y_i, i, 1, n) = 217`, which are dropped, and
    large whole numbers in laws and conditions.
    """
    session = question.session
    data = data_in(session.premises)
    dropped = {relation(side, "=", value) for side, value in data.items()}

    def named(number: Term) -> Term:
        if (whole(number) or 0) <= _LARGEST_KEPT:
            return number
        name = var(f"count {number}")  # no name that is typed without backticks has a space
        data[name] = number
        session.declared[name.value] = {"constant"}
        return name

    def rule(part: Term) -> Term | None:
        holds_data = part.op in ("law", "tuple", "=")
        return rebuilt(part, tuple(map(named, part.args))) if holds_data else None

    session.sizes = sizes_of([*session.premises, question.target], session.sizes)
    session.premises = [
        everywhere(premise, rule) if premise.op == "follows" else premise
        for premise in conjuncts(all_of(*session.premises))
        if premise not in dropped
    ]
    question.aim_at(everywhere(question.target, rule))
    return data


def conditions_at(
    question: Question, general: Question, data: Mapping[Term, Term], budget: Budget
) -> tuple[str, ...] | None:
    """Return the conditions of a general value at the data, or None if it may not hold there.

    The data must be possible, and must meet all that the proof relied on.
    """
    case = case_of([*question.known, *general.known], [where(ONE, *general.needs)], data, budget)
    return case.conditions if case else None
