"""Probabilities, densities and conditional means, as ratios of plain means.

A sum or an integral against the chance that X is x can then be taken inside, where it puts X for x.
That gives total probability, the tower rule, convolutions and the mean of a function, all at once.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.bounds import Bounds, is_closed, put, solution
from exact_bayes.checking.context.facts import Fact
from exact_bayes.checking.context.forms import Context, Sides
from exact_bayes.checking.context.supports import Supports
from exact_bayes.checking.context.unspoken import remark
from exact_bayes.checking.context.variables import StepVariables, is_point
from exact_bayes.checking.language.notation import TOTALS, everywhere
from exact_bayes.checking.language.randomness import has_process
from exact_bayes.exact.formula.operator import OPERATORS
from exact_bayes.exact.formula.operators.probability import expect
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    Term,
    add,
    all_of,
    call,
    conjuncts,
    is_whole_range,
    mul,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
    where,
)

#: The usual names of all the values that a variable takes.
_ALL_VALUES = re.compile(
    r"(?:\\math[a-z]+)?[{ ]*"
    r"(?:S|\\Omega|\\Theta|R_\{?[A-Z]|(?:Im|[Rr]ange|[Ss]upp)\}?\([A-Z]\))[} ]*"
)


def _mean(body: Term, events: list[Term]) -> Term:
    listed = sorted(set(events), key=repr)
    return expect(body * Term("indicator", (all_of(*listed),), "P") if listed else body)


def _opened(mean: Term) -> tuple[Term, list[Term]]:
    """Return the body of a mean, and the events that it is taken on."""
    body = mean.args[0]
    factors = body.args if body.op == "mul" else (body,)
    events = [e for f in factors if f.op == "indicator" for e in conjuncts(f.args[0])]
    return mul(*(factor for factor in factors if factor.op != "indicator")), events


def _factors(term: Term, times: int = 1) -> Counter[Term]:
    if term.op == "inv":
        return _factors(term.args[0], -times)
    found = Counter({term: times} if term.op != "mul" else ())
    for arg in term.args if term.op == "mul" else ():
        found.update(_factors(arg, times))
    return found


def _is_mean(term: Term) -> bool:
    return term.op == "expect" and not term.args[1].args


class _Masses:
    def __init__(self, whole: Term, context: Context) -> None:
        self.context, self.variables = context, StepVariables(whole, context)
        self.bounds = Bounds(self.variables.random, context.subjects)
        self.supports = Supports(context, self.variables, self.bounds)

    def ratio(self, body: Term, events: list[Term], given: list[Term]) -> Term:
        return _mean(body, [*events, *given]) / (_mean(ONE, given) if given else ONE)

    def of_density(self, part: Term) -> Term | None:
        with suppress(TooHard):
            return (
                self.ratio(ONE, *self.variables.of_density(part)) if part.op == "density" else None
            )
        return None

    def converted(self, part: Term) -> Term | None:
        """Return a probability, a mean or a total as means. Densities wait for their totals."""
        if part.op == "P":
            return _mean(ONE, list(conjuncts(self.variables.of_event(part.args[0]))))
        if part.op == "density" and (found := self.variables.given_variables(part)):
            return expect(_mean(ONE, found[0]).args[0], found[1])
        if part.op == "density":
            return (self.of_density(part) if self.variables.is_of_events(part) else None) or part
        if part.op in ("variance", "covariance") and part.args[-1].args:
            return rewrite(OPERATORS[part.op].definition(*part.args), self.converted)  # type: ignore[misc]
        if part.op in ("variance", "covariance", "expect"):
            part = self.variables.in_mean(part)
            inner = [rewrite(arg, self.converted) for arg in part.args[:-1]]
            with suppress(TooHard):
                if part.op == "expect":
                    return self.ratio(inner[0], [], self.variables.given(part))
            return rebuilt(part, (*inner, part.args[-1]))
        if part.op not in TOTALS:
            return None
        body, *ends = (rewrite(arg, self.converted) for arg in part.args)
        pieces = body.args if body.op == "add" else (body,)
        totals = [rebuilt(part, (piece, *ends)) for piece in pieces]
        return add(*(self.taken_inside(total) or total for total in totals))

    def taken_inside(self, total: Term) -> Term | None:
        """Return a total as one mean, if what moves in it is a mass times a plain function."""
        factors = {factor: count for factor, count in _factors(total.args[0]).items() if count}
        masses = {f: mass for f in factors if (mass := self.of_density(f))}
        options = [masses, *({f: masses[f]} for f in masses if len(masses) > 1)]
        for chosen in options:
            powers = _factors(mul(*(chosen.get(f, f) ** count for f, count in factors.items())))
            moving = {f: count for f, count in powers.items() if count and total.value in f.free}
            means = [f for f in moving if _is_mean(f)]
            if not means or any(moving[mean] != 1 for mean in means):
                continue
            weight = mul(*(f**count for f, count in moving.items() if f not in means))
            if (joint := self.joined(means)) and (found := self.at_variable(total, joint, weight)):
                return mul(*(f**n for f, n in powers.items() if n and f not in moving), found)
        return None

    def joined(self, means: list[Term]) -> Term | None:
        """The product of the means of two independent variables is one mean."""
        if len(means) != 2:
            return None if means[1:] else means[0]
        first, second = ({*self.bounds.variables(mean.args[0])} for mean in means)
        for fact in filter(self.context.may_use, self.context.facts.statements):
            groups = (
                [{*g.args} for g in fact.formula.args] if fact.formula.op == "independent" else []
            )
            homes = [
                [place for place, g in enumerate(groups) if own <= g] for own in (first, second)
            ]
            if groups and not groups[-1] and all(homes) and homes[0] != homes[1]:
                self.supports.used.append(fact)
                return expect(means[0].args[0] * means[1].args[0])
        return None

    def at_variable(self, total: Term, mean: Term, weight: Term) -> Term | None:
        own, (body, events) = var(total.value), _opened(mean)
        inner = parts(call("tuple", body, weight, *events))
        if any(is_closed(part) and own.value in part.free for part in inner):
            return None
        if not self.variables.is_constant(weight):
            return None
        moving = [each for each in (body, weight, *events) if own.value in each.free]
        if moving[1:] == [] and total.op.startswith("sum") and self._is_part(moving[0], own):
            self.supports.needs.append(remark("the events that are added over are a partition"))
            return _mean(body * weight, [event for event in events if event != moving[0]])
        for event in events:
            is_dense = is_point(event)
            equation = (
                relation(event.args[0].args[0], "=", event.args[0].args[1]) if is_dense else event
            )
            if equation.op != "=" or (not is_dense and total.op.startswith("integral")):
                continue
            value = solution(equation, own)
            if value and self.bounds.moves(value) and (not is_dense or equation.args[1] == own):
                limits = self.limits(total, [equation, *events], value)
                if limits is None:
                    return None
                rest = [each for each in (*events, *limits) if each != event]
                return substitute(_mean(body * weight, rest), {own.value: value})
        return None

    def _is_part(self, event: Term, index: Term) -> bool:
        """Say whether an event is B_i, in a text that speaks of a partition."""
        name = (
            event.args[0].args[0] if is_point(event) else event.args[0] if event.op == ">" else ONE
        )
        is_named = name.op == "index" and name.args == (index,)
        is_event = is_named and (name.value.startswith("R_") or event.args[0].args[1:] == (name,))
        return is_event and "partition" in self.context.subjects

    def limits(self, total: Term, events: list[Term], value: Term) -> list[Term] | None:
        """Return the ends of a range as events, less those that the variables never pass."""
        own, ends = var(total.value), total.args[1:]
        if len(ends) == 1:
            if is_whole_range(ends):
                return []
            if not _ALL_VALUES.fullmatch(ends[0].value):
                return None
            self.supports.needs.append(remark("the set that is added over holds all the values"))
            return []
        if ends[0] == INFINITY or ends[1] == -INFINITY:
            return None
        is_sum = total.op == "sum"
        if is_sum and not self.supports.counts(value):
            return None
        if not is_sum and "infinity" not in ends[0].ops | ends[1].ops:
            if any("`" in name for end in ends for name in end.free):
                return None
            self.supports.needs.append(relation(ends[0], "<", ends[1]))
        found = [relation(ends[0], "<=" if is_sum else "<", own), relation(own, "<=", ends[1])]
        equations = [e for e in events if e.op == "=" and own.value in e.free and not is_point(e)]
        finite = (limit for limit in found if "infinity" not in limit.ops)
        return [limit for limit in finite if not self.supports.ensure(limit, equations, total)]

    def solved(self, part: Term) -> Term | None:
        """Return a mean with its events in one form."""
        if part.op == "product" and "indicator" in part.ops:
            return rebuilt(part, (self.with_events(*_opened(part)), *part.args[1:]))
        if not _is_mean(part) or "indicator" not in part.ops:
            return None
        body, events = _opened(part)
        for event in filter(is_point, events):
            name, value = event.args[0].args
            body = put(body, name, value)
            events = [each if each == event else put(each, name, value) for each in events]
        return expect(self.with_events(body, events))

    def with_events(self, body: Term, events: list[Term]) -> Term:
        bounds = Bounds(self.bounds.random, self.bounds.ways)
        points = sorted(filter(is_point, events), key=repr)
        events, body = bounds.reduced([e for e in events if not is_point(e)], body)
        plain: list[Term] = []
        for event in events:
            if run := self.variables.as_product(event, bounds):
                body *= run
            else:
                plain += conjuncts(self.supports.rounded(event, bounds.needs))
        self.supports.needs += [need for need in bounds.needs if not _is_local(need)]
        body = _mean(body, [*points, *plain]).args[0]
        return where(body, *filter(_is_local, bounds.needs))


def _is_local(need: Term) -> bool:
    return any("`" in name for name in need.free)


def in_means(
    sides: Sides, context: Context, is_equation: bool
) -> Iterator[tuple[Sides, list[Fact]]]:
    """Yield a step in plain means. Only an equation may have densities in them."""
    whole = call("tuple", *sides)
    found = list(parts(whole))
    is_given = any(p.op in ("expect", "variance", "covariance") and p.args[-1].args for p in found)
    has_events = any(p.op == "density" and (is_closed(p) or p.value == "P") for p in found)
    has_totals = (
        "density" in whole.ops and "expect" in whole.ops and not whole.ops.isdisjoint(TOTALS)
    )
    is_done = any((p.op, p.value) == ("indicator", "P") for p in found)
    if is_done or not (is_given or has_events or has_totals or {"P", "expect"} <= whole.ops):
        return
    if has_process(whole):
        return
    with suppress(TooHard):
        masses = _Masses(whole, context)
        new = rewrite(whole, masses.converted)
        if any(map(is_point, parts(new))) or masses.variables.summed:
            new = rewrite(new, lambda p: p if p.op == "expect" else masses.of_density(p))
        masses.supports.foresee(new)
        new = everywhere(new, masses.solved)
        if new != whole and (is_equation or not any(map(is_point, parts(new)))):
            needs = dict.fromkeys(masses.supports.needs)
            yield (where(new.args[0], *needs), new.args[1]), masses.supports.used
