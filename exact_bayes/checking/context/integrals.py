"""Integrals in the other forms that authors give them: with a new variable, or another range."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.facts import Facts
from exact_bayes.checking.context.forms import Sides, on_both_sides
from exact_bayes.checking.context.points import is_opaque
from exact_bayes.checking.context.sums import exchanged
from exact_bayes.checking.context.unspoken import remark
from exact_bayes.checking.language.calculus import coefficients, collected, derivative, linear_root
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    body_at,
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
    whole,
)


def _changes(old: Term, new: Term, facts: Facts) -> Iterator[Term]:
    """Yield what the variable of one integral may be, in that of another."""
    t = var(new.value)
    for part in parts(new.args[0]):
        if part.op == "diff" and part.args[1] == t:  # as in f(2t) d(2t)
            yield body_at(part, t)
    x, name = var(stem_of(old.value)), stem_of(new.value)
    for rule in facts.rules_for(x)[:1]:
        if name in rule.right.free and name != x.value:
            yield substitute(rule.right, {name: t})
    for rule in facts.rules_for(var(name))[:1]:
        with suppress(TooHard):
            line = coefficients(rule.right, x.value) if name != x.value else None
            if line and max(line) == 1:
                yield (t - line.get(0, ZERO)) / line[1]


def _substituted(old: Term, new: Term, change: Term) -> tuple[Term, list[Term]] | None:
    """Return an integral over the range of another, and the terms that must be 0 for that."""
    gaps, slope = [], derivative(change, new.value)
    for before, after in zip(old.args[1:], new.args[1:], strict=True):
        if "infinity" not in before.ops | after.ops:
            gaps.append(substitute(change, {new.value: after}) - before)
        elif before != after or new.value in slope.free:
            return None
        else:
            gaps.append(call("sqrt", slope**2) - slope)
    return Term("integral", (body_at(old, change) * slope, *new.args[1:]), new.value), gaps


def _by_substitution(sides: Sides, facts: Facts) -> Iterator[Sides]:
    olds, news = ([p for p in parts(side, closed=True) if p.op == "integral"] for side in sides)
    if len(olds) != 1 or len(news) != 1 or news[0].value in olds[0].free:
        return
    for change in _changes(olds[0], news[0], facts):
        with suppress(TooHard):
            if found := _substituted(olds[0], news[0], change):
                # A general multiple of each gap cancels only if the gap is 0.
                gaps = (var(f"`end{place}") * gap for place, gap in enumerate(found[1]))
                yield add(rewrite(sides[0], {olds[0]: found[0]}.get), *gaps), sides[1]


def _from_one_end(sides: Sides) -> Sides:
    """Write each integral as a difference of two that begin at one point, so that ranges join."""
    integrals = [p for side in sides for p in parts(side, closed=True) if p.op == "integral"]
    ends = dict.fromkeys(end for integral in integrals for end in integral.args[1:])
    start = next((end for end in ends if "infinity" not in end.ops), None)
    if start is None or len(ends) < 3:
        return sides

    def up_to(integral: Term, end: Term) -> Term:
        return ZERO if end == start else rebuilt(integral, (integral.args[0], start, end))

    parted = {each: up_to(each, each.args[2]) - up_to(each, each.args[1]) for each in integrals}
    return rewrite(sides[0], parted.get), rewrite(sides[1], parted.get)


def _on_natural_range(part: Term) -> Term | None:
    """The kernel of a normal, gamma or beta law, with no range written, has that of its law."""
    if part.op != "integral_over" or not is_whole_range(part.args[1:]) or is_opaque(part.args[0]):
        return None
    own, body = var(part.value), part.args[0]
    moving = [p for p in parts(body) if part.value in p.free]
    lines = [coefficients(p.args[0], part.value) for p in moving if p.op == "exp"]
    is_rooted = any(
        p.op in ("pow", "log") and p.args[0] == own and whole(p.args[-1]) is None for p in moving
    )
    if lines:
        is_normal = any(line and max(line) == 2 for line in lines) and not is_rooted
        ends = -INFINITY if is_normal else ZERO, INFINITY
    elif any(p.op == "pow" and p.args[0] == 1 - own for p in moving):
        ends = ZERO, ONE
    else:
        return None
    said = remark(f"{stem_of(part.value)} runs from {ends[0]} to {ends[1]}")
    return where(Term("integral", (body, *ends), part.value), said)


def _root(term: Term, name: str) -> tuple[int, Term] | None:
    """Return the sign of the slope of a linear term, and where it is 0."""
    with suppress(TooHard):
        if root := linear_root(term, name):
            return root[0], collected(root[1])
    return None


def _ordered(*ends: Term) -> list[Term]:
    pairs = itertools.pairwise(ends)
    return [relation(a, "<=", b) for a, b in pairs if "infinity" not in a.ops | b.ops]


def _in_pieces(part: Term) -> Term | None:
    """Take an indicator into an integral's range, or cut that where an absolute value turns."""
    is_bare = part.op == "integral_over" and is_whole_range(part.args[1:])
    if not (part.op == "integral" or is_bare) or part.ops.isdisjoint(("abs", "indicator")):
        return None
    name, body = part.value, part.args[0]
    low, high = (-INFINITY, INFINITY) if is_bare else part.args[1:]
    factors, needs, kept = body.args if body.op == "mul" else (body,), [], []
    for factor in factors:
        events = conjuncts(factor.args[0]) if factor.op == "indicator" else ()
        roots = [_root(e.args[0] - e.args[1], name) if e.op[0] in "<>" else None for e in events]
        if not events or None in roots:
            kept.append(factor)
            continue
        for event, (side, end) in zip(events, filter(None, roots), strict=True):
            needs += _ordered(low, end, high)
            low, high = (low, end) if ("<" in event.op) == (side > 0) else (end, high)
    body = mul(*kept)
    kinks = (p for p in parts(body, closed=True) if p.op == "abs" and name in p.free)
    if (kink := next(kinks, None)) and (root := _root(kink.args[0], name)):
        pieces = (
            Term(
                "integral", (rewrite(body, {kink: kink.args[0] * root[0] * side}.get), *ends), name
            )
            for side, ends in ((-1, (low, root[1])), (1, (root[1], high)))
        )
        return where(add(*pieces), *needs, *_ordered(low, root[1], high))
    return (
        where(Term("integral", (body, low, high), name), *needs)
        if len(kept) < len(factors)
        else None
    )


def _reflected(part: Term) -> Term | None:
    if part.op != "integral" or part.args[1:] != (-INFINITY, ZERO):
        return None
    return rebuilt(part, (body_at(part, -var(part.value)), ZERO, INFINITY))


def _antiderivatives(sides: Sides) -> Iterator[Sides]:
    """An integral without a range that equals F + C is the derivative of that side."""
    integral, other = sides
    if integral.op == "integral_over" and is_whole_range(integral.args[1:]):
        name = stem_of(integral.value)
        if (
            {name, "C"} <= other.free - integral.free
            and other.op == "add"
            and var("C") in other.args
        ):
            with suppress(TooHard):
                yield body_at(integral, var(name)), derivative(other, name)


def forms_of_integrals(sides: Sides, facts: Facts) -> Iterator[Sides]:
    """Yield the sides with their integrals rearranged in each of these ways."""
    if {"integral", "integral_over"}.isdisjoint(sides[0].ops | sides[1].ops):
        return
    yield from _by_substitution(sides, facts)
    yield from _antiderivatives(sides)
    yield _from_one_end(sides)
    for rule in (_on_natural_range, exchanged):
        yield on_both_sides(sides, rule)
    left, right = (everywhere(everywhere(side, _in_pieces), _reflected) for side in sides)
    yield left, right
