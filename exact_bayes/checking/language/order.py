"""What follows from premises that compare names and numbers, and whether they can all hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from flint import fmpq

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import collected
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import ZERO, Term, relation
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.precision import working

_TRIED = (fmpq(1, 2), fmpq(1), fmpq(2), fmpq(0), fmpq(-1), fmpq(3, 4))
_BOUNDS = {frozenset((op, "var", "num")) for op in ("<", "<=", ">", ">=")}
_WHOLE = frozenset({"integer", "var"})
_LEAVES = ("var", "num")
#: A smaller term, a larger one, and whether they differ.
_Step = tuple[Term, Term, bool]


def _signed(term: Term) -> Term:
    """Return a term of the same sign, without a positive factor or a reciprocal."""
    if term.op == "mul" and len(term.args) == 2 and term.args[0].op == "num":
        return _signed(term.args[1]) if term.args[0].value > 0 else term
    return _signed(term.args[0]) if term.op == "inv" else term


def _step(formula: Term) -> _Step | None:
    op = formula.op
    if op not in ("<", "<=", ">", ">="):
        return None
    low, high = formula.args if op[0] == "<" else formula.args[::-1]
    return low, _signed(high) if low == ZERO else high, len(op) == 1


def is_simple(formula: Term) -> bool:
    """Say whether a formula only compares names and numbers, or says that a name is whole."""
    sides = step[:2] if (step := _step(formula)) else formula.args * (formula.op == "integer")
    return bool(sides) and all(side.op in _LEAVES for side in sides)


def at_sight(formula: Term) -> bool | None:
    """Say whether a formula holds if it is about plain numbers, and else return None."""
    args = formula.args
    if formula.op in RELATIONS and args[0].op == args[1].op == "num":
        left, right = args[0].value, args[1].value
        return (1 if left > right else -(left < right)) in RELATIONS[formula.op]
    return args[0].value.q == 1 if formula.op == "integer" and args[0].op == "num" else None


class Order:
    """Premises, of which those that put two terms in order are chained together."""

    def __init__(self, premises: Sequence[Term]) -> None:
        self.premises = premises

    @cached_property
    def steps(self) -> list[_Step]:
        """The premises that put two terms in order."""
        return list(filter(None, map(_step, self.premises)))

    def _above(self, start: Term) -> Iterator[tuple[Term, bool]]:
        """Yield each term that is no less than one, with whether it is known to be more."""
        seen, pending = set(), [(start, False)]
        while pending:
            if (item := pending.pop()) not in seen:
                seen.add(item)
                yield item
                term, is_strict = item
                for low, high, differs in self.steps:
                    is_less = term.op == low.op == "num" and term.value < low.value
                    if is_less or term == low:
                        pending.append((high, is_strict or differs or is_less))

    def entail(self, formula: Term) -> bool:
        """Say whether a formula is seen to follow."""
        if formula in self.premises or at_sight(formula):
            return True
        if not formula.free:
            return has_case([formula], Budget(1))
        if formula.op == "!=":
            return any(self.entail(Term(op, formula.args)) for op in "><")
        if formula.op == "integer" and (term := formula.args[0]).op == "add":
            return all(self.entail(Term("integer", (part,))) for part in term.args)
        if not (step := _step(formula)):
            return False
        low, high, differs = step
        if low.free & high.free and (low.args or high.args):
            return self.entail(relation(ZERO, "<" if differs else "<=", collected(high - low)))
        return any(
            (term == high and is_strict >= differs)
            or (term.op == high.op == "num" and term.value < high.value)
            for term, is_strict in self._above(low)
        )

    def is_below(self, a: Term, b: Term) -> bool:
        """Say whether one term is seen to be less than another."""
        if a.op == b.op == "num":
            return bool(a.value < b.value)
        if "infinity" in a.ops or "infinity" in b.ops:
            return False
        return bool(self.premises or not (a.free or b.free)) and self.entail(Term("<", (a, b)))

    def side_of(self, term: Term) -> int:
        """Return the sign of a term, or 0 if it is not seen to have one."""
        if term.op == "add" and len(term.args) == 2:
            left, right = term.args[0], -term.args[1]
        else:
            left, right = term, ZERO
        return self.is_below(right, left) - self.is_below(left, right)


NO_ORDER = Order(())


def _candidates(bounds: Iterable[Term], chosen: Iterable[Any]) -> Iterator[fmpq]:
    yield from _TRIED
    typed = (arg.value for bound in bounds for arg in bound.args if arg.op == "num")
    numbers = sorted({*typed, *chosen})
    yield from ((a + b) / 2 for a, b in pairwise(numbers))
    yield from (number + step for number in numbers for step in (1, -1))


def has_case(premises: Sequence[Term], budget: Budget) -> bool:
    """Say whether simple numbers, chosen one name at a time, meet some premises."""
    bounded = [p.free for p in premises if p.size == 3 and p.ops in _BOUNDS]
    if len({*bounded}) + sum(p.ops == _WHOLE for p in premises) == len(premises):
        return True  # each name has at most one bound
    names = sorted({name for premise in premises for name in premise.free})
    values: dict[str, fmpq | Term] = {}

    def hold(formulas: Sequence[Term], more: dict[str, fmpq]) -> bool:
        evaluator = Evaluator(Point({**values, **more}), budget)
        with suppress(Undefined, TooHard):
            return all(map(evaluator.truth, formulas))
        return False

    with working(64):
        for name in names:
            own = [p for p in premises if name in p.free and p.free - {name} <= values.keys()]
            tried = _candidates(own, values.values())
            if (value := next((v for v in tried if hold(own, {name: v})), None)) is None:
                return False
            values[name] = value
        return hold([premise for premise in premises if not premise.free], {})
