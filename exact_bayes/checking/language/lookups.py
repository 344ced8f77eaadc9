"""The closed forms that a law has for one variable, with no integral to work out."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import coefficients, expand
from exact_bayes.checking.language.notation import everywhere, letter_of
from exact_bayes.checking.language.order import NO_ORDER, Order, has_case
from exact_bayes.checking.language.quantiles import least_reaching, point_reaching
from exact_bayes.checking.language.regions import Restriction, plainer, range_of
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.operator import OPERATORS, RELATIONS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    bind,
    bits,
    call,
    conjuncts,
    fresh,
    num,
    parts,
    provided,
    rebuilt,
    relation,
    rewrite,
    substitute,
    where,
    whole,
)

_MOST_FORMULAS, _MOST_NUMBERS = 30, 500  # terms of a sum that is written out
#: Bits in all of them, in one if they add up to one rational, and in one if they do not.
_MOST_BITS, _LONGEST_NUMBER, _LONGEST_TERM = 30_000_000, 200_000, 4000
_HIGHEST_MOMENT = 60
KINKED, _MOST_KINKS = frozenset({"abs", "max", "min"}), 3
_EVENTS = frozenset({*RELATIONS, "or"})
ASKED = frozenset({"expect", "variance", "density", "entropy", "quantile"})


def _in_absolute_values(part: Term) -> Term | None:
    definition = OPERATORS[part.op].definition if part.op in KINKED else None
    return definition(*part.args) if definition else None


def _need(form: Term | None) -> Term:
    if form is None:
        raise TooHard
    return form


class Lookup(NamedTuple):
    """A variable `x` whose law has parameters that are not random. Any other name is a constant.

    Each method raises `TooHard` if the law has no such form. A result is defined where the law's
    own conditions hold, and those of the `where`s in it.
    """

    x: Term
    law: Law
    parameters: tuple[Term, ...]
    #: What the premises say of the constants.
    order: Order = NO_ORDER

    def _range(self, events: Sequence[Term]) -> tuple[Term, Term, list[Term]] | None:
        return range_of(self.x, self.law, self.parameters, Restriction(events, order=self.order))

    def _values(self, low: Term, high: Term) -> list[Term] | None:
        """Return the whole numbers of a range, if they are few."""
        first, last = whole(low), whole(high)
        if not self.law.discrete or first is None or last is None:
            return None
        return list(map(num, range(first, last + 1))) if self._is_short(first, last) else None

    def _is_short(self, first: int, last: int) -> bool:
        """Say whether a sum is worth writing out. It is less so if a special function gives it."""
        law, own, count = self.law, self.parameters, last - first
        if any(p.op != "num" for p in own):
            return count < _MOST_FORMULAS
        size = max(last, *(abs(p.value) for p in own)) * max(bits(p.value) for p in own)
        if not law.far_below:
            return count * size <= _MOST_BITS
        if size > _LONGEST_NUMBER or count * size > _MOST_BITS // 6:
            return False
        is_rational = law.density(num(first), *own).ops.isdisjoint(("exp", "pow"))
        return is_rational or (size <= _LONGEST_TERM and count < _MOST_NUMBERS)

    def _added(self, body: Term, values: Sequence[Term]) -> Term:
        def at(value: Term) -> Term:
            own = substitute(body, {self.x.value: value}) if body.free else body
            return own * self.law.density(value, *self.parameters)

        return add(*map(at, values))

    def _moment(self, order: int) -> Term:
        form = self.law.moment if order <= _HIGHEST_MOMENT else None
        return _need(form and form(order, *self.parameters)) if order else ONE

    def _generating(self, t: Term) -> Term:
        form = self.law.generating
        return ONE if t == ZERO else _need(form and form(t, *self.parameters))

    def _of_product(self, factor: Term, count: int) -> Term:
        """Return the mean of a power of x or of exp(c + t x)."""
        if factor == self.x and count > 0:
            return self._moment(count)
        line = coefficients(factor.args[0] * count, self.x.value) if factor.op == "exp" else None
        if not line or max(line) != 1:
            raise TooHard
        value = self._generating(line[1])
        return call("exp", line[0]) * value if 0 in line else value

    def _factor_of(self, term: Term) -> Term | None:
        """Return t, if a term is t x for a name or a number t."""
        is_pair = term.op == "mul" and term.size == 3 and term.args[1] == self.x != term.args[0]
        return term.args[0] if is_pair else None

    def _overall(self, body: Term) -> Term:
        name = self.x.value
        if name not in body.free:
            return body
        if body.op == "var":
            return self._moment(1)
        if body.op == "exp" and (rate := self._factor_of(body.args[0])):
            return self._generating(rate)
        needs = conditions(body)
        pieces = expand(body, lambda part: name in part.free)
        if any(name in need.free for need in needs) or any(len(each) > 1 for each in pieces):
            raise TooHard
        means = [c * self._of_product(*min(key)) if key else c for key, c in pieces.items()]
        # Where a part has no mean the whole has none, unless its factor is 0 or another cancels it.
        if any("where" in mean.ops for mean in means):
            top = pieces[max(pieces, key=lambda key: sum(count for _, count in key))]
            if top.op != "num" or top == ZERO or ("exp" in body.ops and len(pieces) > 1):
                raise TooHard
        return where(add(*means), *needs)

    def _part(self, order: int, low: Term, high: Term) -> Term:
        """Return the part of a moment that lies between two points of the support."""
        law, own, moment = self.law, self.parameters, self._moment(order)
        first, last = law.support(*own)
        if order and law.weighted:
            form, own, scale, whole_of = law.below, law.weighted(order, *own), moment, ONE
        else:
            form = law.mean_below if order else law.below or law.far_below
            scale, whole_of = ONE, moment
        if not form or (order > 1 and not law.weighted):
            raise TooHard
        above = whole_of if high == last else form(high, *own)
        return scale * (above if low == first else above - form(low - int(law.discrete), *own))

    def _within(self, body: Term, low: Term, high: Term) -> Term:
        law, (first, last) = self.law, self.law.support(*self.parameters)
        is_constant = self.x.value not in body.free
        is_numeric = is_constant and law.far_below and all(p.op == "num" for p in self.parameters)
        if low == high and not (is_numeric and low.op == "num"):
            return self._added(body, [low]) if law.discrete else ZERO
        if (low, high) == (first, last):
            return self.mean(body)
        if is_constant and law.below:
            return body * self._part(0, low, high)
        values, rest = self._values(low, high), high == last and self._values(first, low - 1)
        if rest and (not values or (is_constant and len(rest) < len(values))):
            return self.mean(body) - self._added(body, rest)
        if values:
            return self._added(body, values)
        if is_numeric and not low.free | high.free:
            return body * self._part(0, low, high)
        if is_constant and law.discrete and high != INFINITY:
            k = fresh("k", low, high, *self.parameters)
            return body * bind("sum", law.density(k, *self.parameters), k, low, high)
        powers = None if conditions(body) else coefficients(body, self.x.value)
        is_tail = "infinity" in low.ops | high.ops
        if not powers or (law.is_heavy and not (is_tail and len(powers) == 1)):
            raise TooHard
        return add(*(c * self._part(k, low, high) for k, c in powers.items()))

    def _by_sides(self, body: Term, events: Sequence[Term]) -> Term | None:
        """Add the means on each side of a point where an absolute value or a maximum turns."""
        body = everywhere(body, _in_absolute_values)
        turning = (p for p in parts(body) if p.op == "abs" and self.x.value in p.free)
        if (kink := next(turning, None)) is None:
            return None
        if sum(part.op == "abs" for part in parts(body)) > _MOST_KINKS:
            raise TooHard
        inner = kink.args[0]
        above, below = (
            self.mean(rewrite(body, {kink: value}.get), [*events, relation(inner, op)])
            for value, op in ((inner, ">"), (-inner, "<="))
        )
        return above + below

    def density(self, point: Term) -> Term:
        """Return the density, which is 0 at a point that is seen to be outside the support."""
        law, (low, high) = self.law, self.law.support(*self.parameters)
        is_between = law.discrete and point.op == "num" and whole(point) is None
        if is_between or self.order.is_below(point, low) or self.order.is_below(high, point):
            return ZERO
        return where(law.density(point, *self.parameters), *law.inside(point, *self.parameters))

    def point_of(self, term: Term) -> Term | None:
        """Return the point at which a term is the variable's density, if it is that."""
        if term.op != "density" or term.value != "p" or term.args[1].args:
            return None
        slot, *others = term.args[0].args
        is_own = not others and letter_of(slot.value) == letter_of(self.x.value)
        return slot.args[0] if is_own else None

    def mean(self, body: Term, events: Sequence[Term] = ()) -> Term:
        """Return the mean of a body that is taken as 0 unless some events occur."""
        for place, event in enumerate(events):
            if other := plainer(event):
                rest = [*events[:place], *events[place + 1 :]]
                if other[0] and self.x.value in body.free:  # the whole may have no mean
                    raise TooHard
                part = self.mean(body, [*rest, *conjuncts(other[1])])
                return self.mean(body, rest) - part if other[0] else part
        if not body.ops.isdisjoint(KINKED) and (split := self._by_sides(body, events)):
            return split
        if not events:
            try:
                return self._overall(body)
            except TooHard:
                if not (values := self._values(*self.law.support(*self.parameters))):
                    raise
                return self._added(body, values)
        if not (found := self._range(events)):
            return ZERO
        return provided(self._within(body, *found[:2]), *found[2])

    def entropy(self) -> Term:
        """Return the entropy, in nats."""
        if self.law.entropy:
            return self.law.entropy(*self.parameters)
        if not (values := self._values(*self.law.support(*self.parameters))):
            raise TooHard
        chances = (self.law.density(value, *self.parameters) for value in values)
        return add(*(-chance * call("log", chance) for chance in chances))

    def _by_steps(self, level: Term) -> Term:
        """Count the values that a quantile is above: a gap within 1 of 0 rounds up to 0 or 1."""
        values = self._values(*self.law.support(*self.parameters))
        if not values or len(values) > _MOST_FORMULAS:
            raise TooHard
        chances = accumulate(self.law.density(value, *self.parameters) for value in values[:-1])
        return add(values[0], *(call("ceiling", level - below) for below in chances))

    def _up_to(self, value: Term) -> Term:
        if form := self.law.far_below or self.law.below:
            return form(value, *self.parameters)
        return self._within(ONE, self.law.support(*self.parameters)[0], value)

    def quantile(self, level: Term, is_median: bool = False) -> Term:
        """Return the least point with at least some chance at or below it."""
        if level.op == "num" and not 0 < level.value < 1:
            raise TooHard
        value = self.law.quantile and self.law.quantile(level, *self.parameters)
        is_numeric = all(term.op == "num" for term in (level, *self.parameters))
        if not (value or is_numeric or is_median):
            value = self._by_steps(level)
        if value:
            inside = [relation(ZERO, "<", level), relation(level, "<", ONE)] * (level.op != "num")
            return where(value, *inside)
        if not is_numeric or not has_case(self.law.needs(*self.parameters), Budget(1)):
            raise TooHard
        low, high = self.law.support(*self.parameters)
        if not self.law.discrete:
            return point_reaching(self._up_to, (low, high), level.value)
        return least_reaching(self._up_to, int(low.value), whole(high), level.value, is_median)

    def _events(self, formulas: Sequence[Term]) -> list[Term]:
        events = [event for formula in formulas for event in conjuncts(formula)]
        if not all(event.op in _EVENTS and self.x.value in event.free for event in events):
            raise TooHard
        return events

    def _given(self, body: Term, events: Sequence[Term], given: Sequence[Term]) -> Term:
        if not given:
            return self.mean(body, events)
        known = self._events(given)
        found = self._range(known)
        if not found or (chance := self.mean(ONE, known)) == ZERO:
            raise TooHard
        ends = call("tuple", *found[:2])
        has_width = [] if self.law.discrete or "infinity" in ends.ops else [call("<", *ends.args)]
        return where(self.mean(body, [*known, *events]) / chance, *has_width)

    def value_of(self, part: Term) -> Term:
        """Return a mean, a variance, a probability, an entropy or a quantile with none inside."""
        op, args = part.op, part.args
        if op == "expect" and args[0].op == "indicator":
            return self._given(ONE, self._events(args[0].args), args[1].args)
        if op == "expect":
            return self._given(args[0], (), args[1].args)
        if op == "variance":
            square, mean = (self._given(body, (), args[1].args) for body in (args[0] ** 2, args[0]))
            return square - mean**2
        if (point := self.point_of(part)) and self.density(point) == ZERO:
            return ZERO
        if op == "density" and part.value == "P":
            if any(slot.value for side in args for slot in side.args):
                raise TooHard
            events, given = ([slot.args[0] for slot in side.args] for side in args)
            return self._given(ONE, self._events(events), given)
        if op == "entropy" and args == (self.x,):
            return self.entropy()
        if (
            op == "quantile"
            and args[0] == self.x
            and not (args[2].args or args[1].free & self.x.free)
        ):
            return self.quantile(args[1], bool(part.value))
        raise TooHard

    def applied(self, term: Term) -> Term:
        """Return a term with all that it asks about the variable looked up."""
        if term.ops.isdisjoint(ASKED):
            return term
        if any(not arg.ops.isdisjoint(ASKED) for arg in term.args):
            term = rebuilt(term, tuple(map(self.applied, term.args)))
        return self.value_of(term) if term.op in ASKED else term
