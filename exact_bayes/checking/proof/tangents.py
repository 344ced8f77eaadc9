"""Inequalities with logarithms, from 1 - 1/u <= log(u) <= u - 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_bayes.checking.algebra.normal import Algebra
from exact_bayes.checking.algebra.ring import Ratio
from exact_bayes.checking.algebra.solver import both, compared, either
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.terms import Term, call, gap, mul, parts, relation
from exact_bayes.checking.proof.goal import Goal, Proof, every_one

if TYPE_CHECKING:
    from exact_bayes.checking.proof.prover import Prover

_INEQUALITIES = ("<", "<=", ">", ">=")


def _with_tangents(prover: Prover, algebra: Algebra, formula: Term, at: Ratio) -> bool:
    """Bound each logarithm by its tangent, in u or in 1/u, at the point `at`."""
    ring, facts = algebra.ring, algebra.facts
    bound = ring.constant(0)
    losses: list[tuple[Ratio, Ratio]] = []  # each bound is strict unless c = 0 or u = 1

    def has_log(part: Term) -> bool:
        return "log" in part.ops and bool(part.free)

    for monomial, coefficient in expand(gap(formula), has_log).items():
        factors, c = list(monomial), algebra.value(coefficient)
        if len(factors) != 1 or factors[0][0].op != "log" or factors[0][1] != 1:
            bound += c * algebra.value(mul(*(factor**count for factor, count in factors)))
            continue
        u = algebra.value(factors[0][0].args[0]) / at
        if facts.show(c, ">="):
            bound += c * (algebra.powers.log(at) + 1 - u**-1)
        elif facts.show(c, "<="):
            bound += c * (algebra.powers.log(at) + u - 1)
        else:
            return False
        losses.append((c, u))
    wanted = compared(ring.reduce(bound), formula.op.replace("<", ">"))
    if formula.op in "<>":
        strict = either(*(both(compared(c, "!="), compared(u - 1, "!=")) for c, u in losses))
        wanted = either(wanted, both(compared(bound, ">="), strict))
    return bool(
        losses
        and (facts.at_sight(wanted) or prover.plain().unsatisfiable(algebra, wanted.negated()))
    )


def by_tangents(prover: Prover, algebra: Algebra, formula: Term) -> Proof | None:
    """Bound each logarithm on the side that its coefficient calls for. Gibbs's inequality is so."""
    if formula.op not in _INEQUALITIES or "log" not in formula.ops or "ite" in formula.ops:
        return None
    logs = [part.args[0] for part in parts(formula, closed=True) if part.op == "log"]
    constants = [u.value**side for u in logs if u.op == "num" and u.value > 0 for side in (-1, 1)]
    for point in dict.fromkeys([1, *constants[:4]]):
        if _with_tangents(prover, algebra, formula, algebra.ring.constant(point)):
            return ("tangent bounds",)
    return None


def by_logarithms(goal: Goal) -> Proof | None:
    """Compare positive sides, of which one is a power, by their logarithms."""
    sides = goal.formula.args

    def is_power(term: Term) -> bool:
        varying = term.op in ("pow", "exp") and bool(term.args[-1].free)
        return varying or (term.op in ("mul", "inv") and any(map(is_power, term.args)))

    if goal.formula.op not in _INEQUALITIES or not any(map(is_power, sides)) or goal.integers:
        return None
    algebra = goal.algebra()
    if not all(algebra.follows(relation(side, ">")) for side in sides):
        return None
    left, right = (_logarithm(side, algebra) for side in sides)
    formula = relation(left, goal.formula.op, right)
    return every_one(
        lambda: goal.prover.deeper().establish(goal.premises, formula), name="taking logarithms"
    )


def _logarithm(term: Term, algebra: Algebra) -> Term:
    if term.op == "exp":
        return term.args[0]
    if term.op in ("pow", "inv") and algebra.follows(relation(term.args[0], ">")):
        inner = _logarithm(term.args[0], algebra)
        return inner * term.args[1] if term.op == "pow" else -inner
    if term.op == "mul" and algebra.follows(relation(term.args[0], ">")):
        return _logarithm(term.args[0], algebra) + _logarithm(mul(*term.args[1:]), algebra)
    return call("log", term)
