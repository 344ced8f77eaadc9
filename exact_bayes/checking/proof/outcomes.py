"""Proof of a relation that is linear in expectations, from its truth at each outcome."""

from __future__ import annotations

from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.checking.proof.goal import Goal, Proof, accepts
from exact_bayes.exact.formula.operator import Regularity
from exact_bayes.exact.formula.operators.probability import NOTHING, is_random
from exact_bayes.exact.formula.terms import Term, add, relation


def _at_an_outcome(term: Term) -> Term:
    return everywhere(term, lambda part: part.args[0] if part.op in ("random", "surely") else None)


@accepts(Regularity.OPAQUE)
def by_outcomes(goal: Goal) -> Proof | None:
    """The mean of what is never negative is not negative. It is tried where indicators are.

    What is never 0 may have the mean 0, so `!=` is not taken.
    """
    is_of_means = {"indicator", "expect"} <= goal.formula.ops and not is_random(goal.formula)
    if goal.op == "!=" or not is_of_means:
        return None
    terms = []
    for monomial, coefficient in expand(goal.slack, lambda part: "random" in part.ops).items():
        means = [f.args[0] for f, k in monomial if (f.op, k, f.args[-1]) == ("expect", 1, NOTHING)]
        if len(means) != len(monomial) or means[1:] or any("expect" in m.ops for m in means):
            return None
        terms.append(coefficient * means[0] if means else coefficient)
    plain = (p for p in goal.premises if "expect" not in p.ops)
    premises = [_at_an_outcome(p) for p in plain if p.op == "surely" or "random" not in p.ops]
    proof = goal.prover.plain().prove(premises, relation(_at_an_outcome(add(*terms)), goal.op))
    return proof and ("each outcome", *proof)
