"""The value of a target that stated laws give outright, with nothing to solve or to search for.

The laws have been put in, so the target is already a closed form. It is returned as it stands, or
in the checker's normal form, once a case of the premises is at hand and all that it needs is seen
to follow from them. Anything less plain is left to the checker. A test holds the two to one answer.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from contextlib import suppress

import sympy as sp
from flint import fmpq

from exact_bayes.checking.algebra.normal import Algebra, room_for
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.deriving.forms import expression, in_factors
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.language.distributions import stated_in
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws import LAWS
from exact_bayes.exact.formula.symbolic import NoExpression
from exact_bayes.exact.formula.terms import RATIONAL, Term, all_of, call, conjuncts, where
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working

_TRIED = (fmpq(1, 2), fmpq(1), fmpq(2), fmpq(0), fmpq(-1), fmpq(3, 4))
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
_LARGEST = 400  # parts


def _has_case(premises: Sequence[Term], budget: Budget) -> bool:
    """Say whether simple numbers, chosen one name at a time, meet some premises."""
    values: dict[str, fmpq | Term] = {}

    def hold(formulas: Sequence[Term], more: dict[str, fmpq]) -> bool:
        evaluator = Evaluator(Point({**values, **more}), budget)
        with suppress(Undefined):
            return all(map(evaluator.truth, formulas))
        return False

    with working(64):
        for name in sorted(all_of(*premises).free):
            own = [p for p in premises if name in p.free and p.free - {name} <= values.keys()]
            if (value := next((v for v in _TRIED if hold(own, {name: v})), None)) is None:
                return False
            values[name] = value
        return hold([premise for premise in premises if not premise.free], {})


def _stated_law(question: Question, known: Set[Term]) -> Term | None:
    """Return the law whose own density the target is, at a point known to be in its support."""
    (point, *others) = (slot.args[0] for slot in question.target.args[0].args)
    for law in (premise.args[1] for premise in stated_in(question.session.premises, "follows")):
        if others or point.op != "var" or law.value not in LAWS or conditions(law):
            continue
        named, density = LAWS[law.value], question.session.lowering(call("pdf", point, law))
        inside = named.inside(point, *law.args)
        if question.lowered == where(density, *inside) and point.value not in law.free:
            return law if {*named.needs(*law.args), *inside} <= known else None
    return None


def _seen_to_hold(needs: Sequence[Term], algebra: Algebra) -> bool:
    return all(algebra.facts.at_sight(algebra.constraint(need)) for need in needs)


def outright(question: Question, budget: Budget) -> tuple[sp.Expr, Term | None] | None:
    """Return a value that needs no added condition, with its law if it is a stated density."""
    lowered, whole = question.lowered, all_of(*question.known)
    known = list(dict.fromkeys(conjuncts(whole)))
    is_plain = whole.ops <= _BOUNDS and not any(premise.kernels for premise in known)
    if not (is_plain and lowered.ops <= _CLOSED and lowered.size <= _LARGEST):
        return None
    if lowered == question.target or conditions(whole):
        return None
    with suppress(TooHard, OutOfTime, NoExpression):
        if not _has_case(known, budget):
            return None
        if question.target.op == "density" and question.target.args[0].args[0].value:
            law = _stated_law(question, {*known})
            return (expression(lowered), law) if law else None
        needs = [need for need in conditions(lowered) if need not in known]
        premises = known if needs or lowered.kernels else []
        algebra = Algebra(premises, budget, room_for([lowered, *known]), asks_solver=False)
        if _seen_to_hold(needs, algebra):
            value = in_factors(algebra.ring, algebra.ring.reduce(algebra.value(lowered)))
            return None if value is None else (value, None)
    return None
