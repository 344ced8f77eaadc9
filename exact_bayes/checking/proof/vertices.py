"""A relation that is linear in the probabilities holds everywhere if it holds at each atom."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.terms import RELATIONS, Term, conjuncts
from exact_bayes.checking.proof.goal import Proof


def _holds_at_each(formula: Term, cells: Sequence[int], budget: Budget) -> bool:
    if formula.op not in RELATIONS or formula.op == "!=" or formula.free:
        return False
    values = [fmpq(0)] * len(cells)
    left, right = formula.args
    for monomial, weight in expand(left - right, lambda part: "P" in part.ops).items():
        budget.tick()
        masks = [factor.value for factor, count in monomial if (factor.op, count) == ("P", 1)]
        if weight.op != "num" or len(masks) != len(monomial) or len(masks) > 1:
            return False
        for place, atom in enumerate(cells):
            if not masks or masks[0] >> atom & 1:
                values[place] += weight.value
    return all((value > 0) - (value < 0) in RELATIONS[formula.op] for value in values)


def by_vertices(goal: Term, cells: Sequence[int], budget: Budget) -> Proof | None:
    """Prove a goal for the distributions that are sure of one cell, and so for their mixtures."""
    try:
        holds = all(_holds_at_each(part, cells, budget) for part in conjuncts(goal))
    except TooHard:
        return None
    return ("linearity in the atoms",) if holds else None
