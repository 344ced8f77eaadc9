"""The value of a term at a point: a rational where possible, and otherwise a rigorous ball."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from flint import arb, fmpq, fmpz

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.terms import (
    MAX_BITS,
    RELATIONS,
    Term,
    add,
    bits,
    member_indices,
    member_name,
    num,
    rewrite,
    substitute,
)
from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import ExactBayesError

Value = Any  # an fmpq, or an arb at the working precision
#: Gives the sign of a constant term whose ball holds 0, or None if that stays unknown.
TieBreak = Callable[[Term], int | None]

_ZERO, _ONE = fmpq(0), fmpq(1)
_EXACT_VALUES = {"exp": (0, 1), "log": (1, 0), "cos": (0, 1)} | dict.fromkeys(
    ("sin", "atan", "asin", "erf"), (0, 0)
)
_LARGEST_FACTORIAL = 20_000


class Undefined(Exception):
    """The term has no value at this point."""


@dataclass
class Point:
    """Values of variables, and the probabilities of the atoms that have any.

    A value is a rational or a constant term. `draw` supplies the members of a family as they are
    asked for.
    """

    values: dict[str, fmpq | Term] = field(default_factory=dict)
    atoms: dict[int, fmpq | Term] = field(default_factory=dict)
    draw: Callable[[], fmpq] | None = None

    def value(self, name: str) -> fmpq | Term:
        """Return the value of a variable."""
        if name not in self.values:
            if self.draw is None:
                raise TooHard
            self.values[name] = self.draw()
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


def as_term(value: fmpq | Term) -> Term:
    """Return a value of a point as a term."""
    return value if isinstance(value, Term) else num(value)


def _is_whole(value: Value) -> bool:
    return isinstance(value, fmpq) and value.q == 1


def _root(value: Value, degree: int) -> Value:
    if isinstance(value, fmpq) and degree < 2**20:
        if value < 0:
            raise Undefined
        root = fmpq(value.p.root(degree), value.q.root(degree))
        if root**degree == value:
            return root
    return arb(value).root(degree) if degree < 2**20 else (arb(value).log() / degree).exp()


def _power(base: Value, exponent: Value) -> Value:
    exact = isinstance(base, fmpq)
    if exact and base == 0:
        if exponent < 0:
            raise Undefined
        return _ZERO if exponent > 0 else _ONE if exponent == 0 else arb.nan()
    if exact and base == 1:
        return _ONE
    if not isinstance(exponent, fmpq):
        return (arb(base).log() * exponent).exp()
    if exponent.q != 1:
        return _power(_root(base, int(exponent.q)), fmpq(exponent.p))
    if exact and bits(base) * abs(exponent.p) <= 2 * MAX_BITS:
        return base ** int(exponent.p)
    if exponent == 2:
        return (base * base).nonnegative_part()
    return arb(base) ** exponent.p if exponent else _ONE


def _reciprocal_gamma(value: Value) -> Value:
    if _is_whole(value) and value <= _LARGEST_FACTORIAL:
        return fmpq(1, fmpz.fac_ui(int(value.p) - 1)) if value > 0 else _ZERO
    return arb(value).rgamma()


def _reciprocal(value: Value) -> Value:
    if isinstance(value, fmpq) and value == 0:
        raise Undefined
    return 1 / value


def _binomial(top: Value, bottom: Value) -> Value:
    if _is_whole(bottom) and bottom < 0:
        return _ZERO
    if _is_whole(top) and _is_whole(bottom) and 0 <= top <= _LARGEST_FACTORIAL * 10:
        return fmpq(fmpz.bin_uiui(int(top.p), int(bottom.p))) if bottom <= top else _ZERO
    size = bits(top) if isinstance(top, fmpq) else 1
    if _is_whole(bottom) and bottom <= 2000 and size * bottom <= MAX_BITS:
        return _product((top - j) / (j + 1) for j in range(int(bottom.p)))
    below = _product(map(_reciprocal_gamma, (bottom + 1, top - bottom + 1)))
    return _product((arb(top + 1).gamma(), below))


def _bounded(value: Value) -> Value:
    return arb(value) if isinstance(value, fmpq) and value.height_bits() > 4 * MAX_BITS else value


def _product(factors: Iterable[Value]) -> Value:
    result = _ONE
    for factor in factors:
        result = _bounded(result * factor)
    return _ZERO if isinstance(result, arb) and result.is_zero() else result


class Evaluator:
    """Evaluates terms at one point. It must run inside `precision.working`."""

    def __init__(self, point: Point, budget: Budget, tie_break: TieBreak | None = None) -> None:
        self.point, self.budget, self.tie_break = point, budget, tie_break
        self.known: dict[Term, Value] = {}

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
                return _bounded(sum(map(self.value, args), _ZERO))
            case "mul":
                return _product(map(self.value, args))
            case "inv":
                return _reciprocal(self.value(args[0]))
            case "where":
                return self.value(args[0])
            case "ite":
                holds = self.truth(args[0])
                return arb.nan() if holds is None else self.value(args[1 if holds else 2])
            case "sum" | "product":
                terms = (inner.value(args[0]) for inner in self._over(term))
                return sum(terms, _ZERO) if op == "sum" else _product(terms)
            case "const":
                try:
                    return ball(term.value)
                except ExactBayesError:
                    raise TooHard from None
            case "integral" | "infinity":
                raise TooHard
        self.budget.tick()
        return self._function(term, *map(self.value, args))

    def _function(self, term: Term, x: Value, *rest: Value) -> Value:
        match term.op:
            case "pow":
                return _power(x, *rest)
            case "index":
                if not all(map(_is_whole, (x, *rest))):
                    raise Undefined
                return self._given(self.point.value(member_name(term.value, (x, *rest))))
            case "ball":
                return x + arb(0, 1) * rest[0]
            case "abs":
                return abs(x)
            case "unit":
                return _ONE if x >= 0 else -_ONE if x < 0 else arb(0, 1)
            case "oddroot":
                return _root(abs(x), term.value) * (1 if x >= 0 else -1 if x < 0 else arb(0, 1))
            case "floor":
                return self._floor(term.args[0], x)
            case "rgamma":
                return _reciprocal_gamma(x)
            case "gamma":
                return _reciprocal(_reciprocal_gamma(x))
            case "binomial":
                return _binomial(x, *rest)
        if isinstance(x, fmpq) and term.op in _EXACT_VALUES and x == _EXACT_VALUES[term.op][0]:
            return fmpq(_EXACT_VALUES[term.op][1])
        return getattr(arb(x), term.op)()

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
        self.budget.tick()
        self.point.values[name] = fmpq(index)
        return Evaluator(self.point, self.budget, self.tie_break)

    def _over(self, binder: Term) -> Iterable[Evaluator]:
        low, high = map(self.value, binder.args[1:])
        if not (_is_whole(low) and _is_whole(high)):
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
        if value > 0:
            return 1
        if value < 0:
            return -1
        if isinstance(value, fmpq) or value.is_zero():
            return 0
        return self.tie_break(term()) if self.tie_break else None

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
                used = sorted({i for name in self.point.values for i in member_indices(name)})
                inners = self._binding(formula.value, used)
                return _combined([inner.truth(args[0]) for inner in inners], False)
        raise TooHard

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
