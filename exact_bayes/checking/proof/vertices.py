"""A relation that is linear in the probabilities holds everywhere if it holds at each atom."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from flint import fmpq

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.proof.goal import Proof, every_one
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import ZERO, Term, conjuncts, rewrite
from exact_bayes.exact.sign import compare


def _proof_of(formula: Term, cells: Sequence[int], budget: Budget) -> Proof | None:
    if formula.op not in RELATIONS or formula.op == "!=" or formula.free:
        return None
    left, right = formula.args
    by_atoms = rewrite(left - right, lambda p: Term("P", (), p.value) if p.op == "P" else None)
    pieces = {m: w for m, w in expand(by_atoms, lambda p: "P" in p.ops).items() if w != ZERO}
    values = [fmpq(0)] * len(cells)
    for monomial, weight in pieces.items():
        budget.tick()
        masks = [factor.value for factor, count in monomial if (factor.op, count) == ("P", 1)]
        if weight.op != "num" or len(masks) != len(monomial) or len(masks) > 1:
            return None
        for place, atom in enumerate(cells):
            if not masks or masks[0] >> atom & 1:
                values[place] += weight.value
    if all(compare(value) in RELATIONS[formula.op] for value in values):
        return ("linearity in the atoms" if pieces else "normal form",)
    return None


def by_vertices(goal: Term, cells: Sequence[int], budget: Budget) -> Proof | None:
    """Prove a goal for the distributions that are sure of one cell, and so for their mixtures."""
    try:
        return every_one(*(partial(_proof_of, part, cells, budget) for part in conjuncts(goal)))
    except TooHard:
        return None
