"""The part of a law's support that some events leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import linear_root
from exact_bayes.checking.language.order import NO_ORDER, Order
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.terms import (
    HALF,
    Term,
    add,
    all_of,
    call,
    negation,
    num,
    relation,
    whole,
)
from exact_bayes.exact.formula.values import root
from exact_bayes.exact.precision import working


@dataclass(frozen=True)
class Restriction:
    """What bounds the variables that are added over.

    An end from `events` must be in a variable's support. One from `supports` need not be.
    """

    events: Sequence[Term]
    supports: Sequence[Term] = ()
    #: The variables that are still to be added over, and the pairs (low, high) that are in order.
    outer: frozenset[str] = frozenset()
    assured: frozenset[tuple[Term, ...]] = frozenset()
    #: The variables that need not be whole, and so can be no end of a sum.
    real: frozenset[str] = frozenset()
    #: What is known of the constants.
    order: Order = NO_ORDER


def _limits(event: Term, own: Term, discrete: bool) -> list[tuple[Term, bool]] | None:
    """Return each end that an event gives a variable, with whether it is the upper one.

    They are None if no value meets it.
    """
    if event.op not in ("<", "<=", ">", ">=", "="):
        raise TooHard
    left, right = event.args
    is_solved = left == own and own.value not in right.free
    if not (root := (1, right) if is_solved else linear_root(left - right, own.value)):
        raise TooHard
    end, is_upper = root[1], ("<" in event.op) == (root[0] > 0)
    is_between = discrete and end.op == "num" and whole(end) is None
    if event.op == "=":
        return [(end, True), (end, False)] if discrete and not is_between else None
    if is_between:
        end = num(end.value.floor() + (not is_upper))
    elif discrete and "=" not in event.op:
        end += -1 if is_upper else 1
    return [(end, is_upper)]


def _unshifted(end: Term) -> Term:
    is_shifted = end.op == "add" and whole(end.args[-1]) is not None
    return add(*end.args[:-1]) if is_shifted else end


def range_of(
    own: Term, law: Law, parameters: Sequence[Term], region: Restriction
) -> tuple[Term, Term, list[Term]] | None:
    """Return the ends of a variable in a region, and what they must meet; or None for no value."""
    low, high = law.support(*parameters)
    needs = []
    for event in (*region.events, *region.supports):
        if (limits := _limits(event, own, law.discrete)) is None:
            return None
        for end, is_upper in limits:
            # The end next to a strict bound is right only if that bound is whole.
            is_guessed = law.discrete and "=" not in event.op and end.op != "num"
            is_guessed = is_guessed and not region.order.entail(call("integer", end))
            is_below = (lambda *_: False) if is_guessed else region.order.is_below
            if is_below(end, low) if is_upper else is_below(high, end):
                return None
            if is_below(high, end) if is_upper else is_below(end, low):
                continue
            if law.discrete and end.free & region.real:
                raise TooHard
            needs += [call("integer", _unshifted(end))] * law.discrete
            old = high if is_upper else low
            pair = (end, old) if is_upper else (old, end)
            is_inside = pair in region.assured or "infinity" in old.ops or old.op == end.op == "num"
            if event in region.supports and not is_inside:
                end = call("min" if is_upper else "max", old, end)
            pairs = (
                p for p in ((low, end), (end, high)) if p[0] != p[1] and p not in region.assured
            )
            needs += [relation(a, "<=", b) for a, b in pairs if "infinity" not in a.ops | b.ops]
            low, high = (low, end) if is_upper else (end, high)
    return low, high, needs


def plainer(event: Term) -> tuple[bool, Term] | None:
    """Return an event that is nearer to plain bounds, after whether it is this one's complement.

    One that has no such form gives None.
    """
    if event.op in ("or", "!="):
        return True, negation(event)
    if event.op not in ("<", "<=", ">", ">="):
        return None
    size, end = event.args
    if size.op == "pow" and whole(size.args[1]) == 2 and end.op == "num" and end.value >= 0:
        with working(64):
            exact = root(end.value, 2)
        end = num(exact) if isinstance(exact, fmpq) else end**HALF
    elif size.op != "abs":
        return None
    if event.op[0] == ">":
        return True, negation(event)
    inner = size.args[0]
    return False, all_of(relation(-end, event.op, inner), relation(inner, event.op, end))
