"""The value of a target that stated laws give outright, with nothing to solve or to search for.

The laws have been put in, so the target is already a closed form. It is returned as it stands, or
in the checker's normal form, once a case of the premises is at hand and all that it needs is seen
to follow from them. Anything less plain is left to the checker. A test holds the two to one answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from exact_bayes.checking.algebra.normal import Algebra, room_for
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.deriving.forms import in_factors
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.language.order import has_case
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.symbolic import NoExpression
from exact_bayes.exact.formula.terms import RATIONAL, Term, all_of, conjuncts

_BOUNDS = (RATIONAL | {"pow"}) - {"=", "or", "not"}
_CLOSED = RATIONAL | {
    "pow",
    "exp",
    "log",
    "gamma",
    "rgamma",
    "binomial",
    "const",
    "ite",
    "erf",
    "abs",
}
_LARGEST = 2000  # parts
#: A value, its law if it has one, and the conditions of its proof.
Found = tuple[sp.Expr, Term | None, tuple[str, ...]]


def simplified(
    lowered: Term, needs: Sequence[Term], known: Sequence[Term], budget: Budget
) -> sp.Expr | None:
    """Return a closed form in factors, or None if it has no such form that is sure to be plainer.

    Raises `TooHard` unless its `needs` are seen to follow from what is `known`.
    """
    needs = [need for need in needs if need not in known]
    if lowered.size > _LARGEST or not has_case([need for need in needs if not need.free], budget):
        raise TooHard
    if not lowered.free and not any(need.free for need in needs):
        return None
    needs = [need for need in needs if need.free]
    premises = known if needs or lowered.kernels else []
    algebra = Algebra(premises, budget, room_for([lowered, *known]), asks_solver=False)
    if not all(algebra.facts.at_sight(algebra.constraint(need)) for need in needs):
        raise TooHard
    return in_factors(algebra, algebra.ring.reduce(algebra.value(lowered)))


def outright(question: Question, budget: Budget) -> sp.Expr | None:
    """Return a value that needs no added condition."""
    lowered, whole = question.lowered, all_of(*question.known)
    known = list(dict.fromkeys(conjuncts(whole)))
    is_plain = whole.ops <= _BOUNDS and not any(premise.kernels for premise in known)
    if not (is_plain and lowered.ops <= _CLOSED) or lowered == question.target or conditions(whole):
        return None
    if question.target.op == "density" and question.target.args[0].args[0].value:
        return None  # its law is to be named
    with suppress(TooHard, OutOfTime, NoExpression):
        if has_case(known, budget):
            return simplified(lowered, conditions(lowered), known, budget)
    return None
