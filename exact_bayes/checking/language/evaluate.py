"""The value of a term at a point: a rational where possible, and otherwise a rigorous ball."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import NoReturn

from flint import arb, fmpq, fmpq_mat

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.models import MODELS, independent_in_densities, outcomes, plus
from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS, Sort
from exact_bayes.exact.formula.operators.probability import random_leaves
from exact_bayes.exact.formula.operators.table import OPERATORS
from exact_bayes.exact.formula.terms import (
    BINDERS,
    Term,
    add,
    all_of,
    call,
    family_of,
    member_indices,
    member_name,
    num,
    parts,
    rewrite,
    substitute,
    var,
)
from exact_bayes.exact.formula.values import (
    Undefined,
    Value,
    bounded,
    is_whole,
    product,
    reciprocal,
    root,
)
from exact_bayes.exact.sign import compare

#: Gives the sign of a constant term whose ball holds 0, or None if that stays unknown.
TieBreak = Callable[[Term], int | None]

_ZERO = fmpq(0)
_CELLS = 16
_ELSEWHERE = (fmpq(0), fmpq(1), fmpq(1, 2), fmpq(1, 3))


@dataclass
class Point:
    """Values of variables, and the probabilities of the atoms that have any.

    A value is a rational or a constant term. `draw` supplies the members of a family as they are
    asked for.
    """

    values: dict[str, fmpq | Term] = field(default_factory=dict)
    atoms: dict[int, fmpq | Term] = field(default_factory=dict)
    draw: Callable[[], fmpq] | None = None
    #: Whether a value was made up for an unknown function. No counterexample may rest on that.
    guessed: bool = False
    #: Whether unknown functions are constant here, as they are once an argument is irrational.
    is_flat: bool | None = None

    #: The size of every matrix, if they are to have the same.
    size: int | None = None
    #: The names that have been asked for.
    used: set[str] = field(default_factory=set)
    #: The variables of the densities that go by each letter.
    variables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def drawn(self) -> fmpq:
        """Return a new number."""
        if self.draw is None:
            raise TooHard
        return self.draw()

    def choice(self, count: int) -> int:
        """Return one of the first `count` whole numbers."""
        value = self.drawn()
        return int(value.p + value.q) % count

    def value(self, name: str) -> fmpq | Term:
        """Return the value of a variable."""
        self.used.add(name)
        if name not in self.values:
            self.values[name] = self.drawn()
        return self.values[name]

    def put_into(self, term: Term) -> Term:
        """Return the constant that `term` is at this point."""

        def chance(part: Term) -> Term | None:
            if part.op == "P":
                return add(
                    *(as_term(p) for atom, p in self.atoms.items() if part.value >> atom & 1)
                )
            return None if "P" in part.ops else part

        term = rewrite(term, chance)
        return substitute(term, {name: as_term(self.value(name)) for name in sorted(term.free)})


def _undefined() -> NoReturn:
    raise Undefined


def as_term(value: fmpq | Term) -> Term:
    """Return a value of a point as a term."""
    return value if isinstance(value, Term) else num(value)


class Evaluator:
    """Evaluates terms at one point. It must run inside `precision.working`."""

    def __init__(self, point: Point, budget: Budget, tie_break: TieBreak | None = None) -> None:
        self.point, self.budget, self.tie_break = point, budget, tie_break
        self.known: dict[Term, Value] = {}
        #: Which outcome each source of chance has.
        self.outcome: Mapping[int, int] = {}

    def at_outcome(self, outcome: Mapping[int, int]) -> Evaluator:
        """Return an evaluator at the same point, and another outcome."""
        self.budget.tick()
        inner = Evaluator(self.point, self.budget, self.tie_break)
        inner.outcome = outcome
        return inner

    def value(self, term: Term) -> Value:
        """Return the value of a term; a ball that is not finite where it cannot be told."""
        if term.op == "num":
            return term.value
        value = self.known.get(term)
        if value is None:
            value = self.known[term] = self._compute(term)
        return value

    def _given(self, value: fmpq | Term) -> Value:
        return self.value(value) if isinstance(value, Term) else value

    def _compute(self, term: Term) -> Value:
        op, args = term.op, term.args
        match op:
            case "var":
                return self._given(self.point.value(term.value))
            case "P":
                mask, atoms = term.value, self.point.atoms
                return sum([self._given(atoms[a]) for a in atoms if mask >> a & 1], _ZERO)
            case "add":
                return bounded(sum(map(self.value, args), _ZERO))
            case "mul":
                return product(map(self.value, args))
            case "inv":
                return reciprocal(self.value(args[0]))
            case "where":
                return self.value(args[0])
            case "ite":
                holds = self.truth(args[0])
                return arb.nan() if holds is None else self.value(args[1 if holds else 2])
            case "sum" | "product":
                terms = (inner.value(args[0]) for inner in self._over(term))
                if term.sort is Sort.MATRIX:
                    return reduce(plus, list(terms) or _undefined())
                return sum(terms, _ZERO) if op == "sum" else product(terms)
            case "const":
                try:
                    return ball(term.value)
                except ExactBayesError:
                    raise TooHard from None
            case "indicator":
                holds = self.truth(args[0])
                return arb(0.5, 0.5) if holds is None else fmpq(int(holds))
            case "apply":
                return self._guessed(term)
        if op in MODELS:
            return MODELS[op](self, term)
        if not args or term.op in BINDERS:
            raise TooHard
        self.budget.tick()
        return self._function(term, *map(self.value, args))

    def _function(self, term: Term, x: Value, *rest: Value) -> Value:
        match term.op:
            case "index":
                if not all(map(is_whole, (x, *rest))):
                    raise Undefined
                return self._given(self.point.value(member_name(term.value, (x, *rest))))
            case "oddroot":
                return root(abs(x), term.value) * (1 if x >= 0 else -1 if x < 0 else arb(0, 1))
            case "floor":
                return self._floor(term.args[0], x)
        if on_balls := OPERATORS[term.op].on_balls:
            return on_balls(x, *rest)
        raise TooHard

    def _guessed(self, term: Term) -> Value:
        """Make up a value of an unknown function, the same one at equal arguments."""
        arguments = [self.value(arg) for arg in term.args if arg.sort is Sort.NUMBER]
        self.point.guessed = True
        if self.point.is_flat is None:
            self.point.is_flat = not all(isinstance(value, fmpq) for value in arguments)
        if not (self.point.is_flat or all(isinstance(value, fmpq) for value in arguments)):
            raise TooHard
        place = "" if self.point.is_flat else ", ".join(map(str, arguments))
        return self._given(self.point.value(f"{term.value}({place})"))

    def _floor(self, term: Term, value: Value) -> Value:
        if isinstance(value, fmpq):
            return fmpq(value.floor())
        if not abs(value) < 2**1000:
            return value.floor()
        if (below := value.floor().unique_fmpz()) is not None:
            return fmpq(below)
        near = value.unique_fmpz()
        side = None if near is None else self.sign(term - num(near))
        return value.floor() if side is None else fmpq(near - (side < 0))

    def _at(self, name: str, index: int) -> Evaluator:
        self.point.values[name] = fmpq(index)
        return self.at_outcome(self.outcome)

    def _over(self, binder: Term) -> Iterable[Evaluator]:
        low, high = map(self.value, binder.args[1:])
        if not (is_whole(low) and is_whole(high)):
            raise TooHard
        self.budget.allow(int(high.p - low.p), 5000, 10**6)
        return self._binding(binder.value, range(int(low.p), int(high.p) + 1))

    def _binding(self, name: str, indices: Iterable[int]) -> Iterable[Evaluator]:
        values = self.point.values
        outer = {name: values[name]} if name in values else {}
        try:
            yield from (self._at(name, index) for index in indices)
        finally:
            values.pop(name, None)
            values.update(outer)

    def _side(self, value: Value, term: Callable[[], Term]) -> int | None:
        side = compare(value)
        return self.tie_break(term()) if side is None and self.tie_break else side

    def sign(self, term: Term) -> int | None:
        """Return the sign of a term, or None if it cannot be told."""
        return self._side(self.value(term), lambda: term)

    def truth(self, formula: Term) -> bool | None:
        """Say whether a formula holds, or return None if that cannot be told."""
        op, args = formula.op, formula.args
        if op in RELATIONS:
            side = self._side(self.value(args[0]) - self.value(args[1]), lambda: args[0] - args[1])
            return None if side is None else side in RELATIONS[op]
        match op:
            case "and" | "or":
                return _combined(map(self.truth, args), op == "or")
            case "not":
                holds = self.truth(args[0])
                return None if holds is None else not holds
            case "defined":
                return self.truth(args[0])
            case "ite":
                holds = self.truth(args[0])
                return None if holds is None else self.truth(args[1 if holds else 2])
            case "integer":
                return self._is_integer(args[0])
            case "forall":
                return _combined([inner.truth(args[0]) for inner in self._over(formula)], False)
            case "every":
                return self._at_every_index(formula)
            case "exists":
                return self._exists(args[0]) or None
            case "surely":
                return _combined([at.truth(args[0]) for at in outcomes(self, formula)], False)
            case "independent" if any(self.point.variables.values()):
                return independent_in_densities(self, formula)
            case "independent":
                axes = [{leaf.value for leaf in random_leaves(group)} for group in args]
                return sum(map(len, axes)) == len(set().union(*axes)) or None
            case "invertible":
                side = compare(self.value(call("det", args[0])))
                return None if side is None else side != 0
            case "equal":
                left, right = map(self.value, args)
                return (
                    left == right
                    if isinstance(left, fmpq_mat) and isinstance(right, fmpq_mat)
                    else None
                )
            case "proportional":
                return self._in_proportion(*args)
        raise TooHard

    def _at_every_index(self, formula: Term) -> bool | None:
        """Say whether the members in use extend to families that meet a premise throughout."""
        body, own, values = formula.args[0], var(formula.value), self.point.values
        used = sorted({i for name in values for i in member_indices(name)})
        holds = _combined([at.truth(body) for at in self._binding(own.value, used or [1])], False)
        members = [part for part in parts(body) if part.op == "index" and own.value in part.free]
        if not holds or all(own.value not in i.free or i == own for m in members for i in m.args):
            return holds
        # The premise links several indices. It is known to hold on if nothing varies with them.
        families = {member.value for member in members}
        drawn = ({str(v) for n, v in values.items() if family_of(var(n)) == f} for f in families)
        fixed = rewrite(body, lambda part: num(0) if part in members else None)
        return (all(len(each) == 1 for each in drawn) and own.value not in fixed.free) or None

    def _in_proportion(self, left: Term, right: Term, *varying: Term) -> bool | None:
        """Say that two terms are not in proportion, if their ratio moves with a variable."""
        here = self.value(left), self.value(right)
        for name, value in itertools.product(sorted(call("tuple", *varying).free), _ELSEWHERE):
            moved = [substitute(side, {name: num(value)}) for side in (left, right)]
            with suppress(Undefined):
                if self.truth(all_of(*conditions(*moved))):
                    gap = here[0] * self.value(moved[1]) - here[1] * self.value(moved[0])
                    if gap > 0 or gap < 0:
                        return False
        return True

    def _exists(self, term: Term) -> bool:
        """Say whether a term has a value in the model, or is the integral of a bounded function."""
        if term.op in MODELS:
            return self.value(term) is not None
        if term.op != "integral" or "infinity" in term.ops:
            return False
        low, high = (arb(self.value(end)) for end in term.args[1:])
        needs, step = all_of(*conditions(term.args[0])), (high - low) / _CELLS
        for cell in range(_CELLS):
            span = (low + step * cell).union(low + step * (cell + 1))
            inner = Evaluator(self.point, self.budget)
            inner.known[var(term.value)] = span
            if not (inner.truth(needs) and arb(inner.value(term.args[0])).is_finite()):
                return False
        return True

    def _is_integer(self, term: Term) -> bool | None:
        value = self.value(term)
        if isinstance(value, fmpq):
            return bool(value.q == 1)
        if not value.contains_integer():
            return False
        near = value.unique_fmpz() if abs(value) < 2**1000 else None
        side = None if near is None else self.sign(term - num(near))
        return None if side is None else side == 0


def _combined(truths: Iterable[bool | None], deciding: bool) -> bool | None:
    """Join truths by `or` if `deciding` is True, and by `and` if it is False."""
    result: bool | None = not deciding
    for truth in truths:
        if truth is deciding:
            return deciding
        if truth is None:
            result = None
    return result
