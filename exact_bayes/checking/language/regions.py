"""The part of a law's support that some events leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import linear_root
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.terms import Term, call, num, relation, whole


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


def _is_below(a: Term, b: Term) -> bool:
    return a.op == b.op == "num" and a.value < b.value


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
            if _is_below(end, low) if is_upper else _is_below(high, end):
                return None
            if _is_below(high, end) if is_upper else _is_below(end, low):
                continue
            if law.discrete and end.free & region.real:
                raise TooHard
            needs += [call("integer", end)] * law.discrete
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
