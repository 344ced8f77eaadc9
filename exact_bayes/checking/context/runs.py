"""Runs in a density, such as x_{1:t} and x_1, ..., x_t, parted where a step parts them."""

from __future__ import annotations

import re

from exact_bayes.checking.context.forms import Context, Sides, on_both_sides
from exact_bayes.checking.language.calculus import collected, expand
from exact_bayes.exact.formula.terms import (
    ZERO,
    Term,
    call,
    family_of,
    indexed,
    indices_of,
    num,
    parts,
    var,
    whole,
)

_RANGE = re.compile(
    r"(?P<family>.+?)(?P<mark>_|\^\(|_\^\()(?P<low>\w+(?:[+-]\d)?):\(?(?P<high>\w+(?:[+-]\d)?)\)*"
)
_MEMBER = re.compile(r"(?P<family>.+?)_?(?P<index>(?<=_)[A-Za-z]|\d)")
_MOST_PARTED = 3
#: A family, and its first and last index.
_Run = tuple[str, Term, Term]


def _index(text: str) -> Term:
    name, step = re.split(r"(?=[+-])|$", text)[:2]
    return (num(int(name)) if name.isdecimal() else var(name)) + int(step or 0)


def _member(slot: Term) -> _Run | None:
    value = slot.args[0]
    if (family := family_of(value)) and len(indices_of(value)) == 1:
        return family, *indices_of(value) * 2  # type: ignore[return-value]
    if value.op == "var" and (found := _RANGE.fullmatch(value.value)):
        return found["family"], _index(found["low"]), _index(found["high"])
    if value.op == "var" and (found := _MEMBER.fullmatch(value.value)):
        return found["family"], _index(found["index"]), _index(found["index"])
    return None


def _runs(side: Term) -> tuple[list[_Run], list[Term]]:
    """Return the runs and the members among some slots, and the other slots."""
    runs, others, ends = [], [], set[Term]()
    for slot in (slot for slot in side.args if slot.value == "..."):
        around = [_member(call("slot", end)) for end in slot.args[0].args]
        if len(around) == 2 and around[0] and around[1] and around[0][0] == around[1][0]:
            first, last = around[0][1], around[1][1]
            is_falling = first.free and not last.free
            runs.append((around[0][0], *((last, first) if is_falling else (first, last))))
            ends |= {slot, *slot.args[0].args}
    for slot in (slot for slot in side.args if slot not in ends and slot.args[0] not in ends):
        run = _member(slot) if slot.value else None
        runs += [run] if run else []
        others += [] if run else [slot]
    return runs, others


def with_runs_parted(sides: Sides) -> Sides:
    """Cut each run down to the shortest that has its family and about its ends."""
    tuples = [side for p in parts(call("tuple", *sides)) if p.op == "density" for side in p.args]
    found = {side: _runs(side) for side in tuples}
    known = [run for runs, _ in found.values() for run in runs if run[1] != run[2]]
    if not known:
        return sides

    def slots(run: _Run) -> list[Term]:
        family, low, high = run
        ends = []
        if low != high:
            near = [other for other in known if other[0] == family]
            before, after = (
                max(
                    n
                    for gap in gaps
                    if (n := whole(collected(gap))) is not None and n <= _MOST_PARTED
                )
                for gaps in ((o[1] - low for o in near), (high - o[2] for o in near))
            )
            ends = [low + step for step in range(before)] + [high - step for step in range(after)]
            inner = Term("label", (collected(low + before), collected(high - after)), f"{family}:")
        members = (collected(index) for index in (ends if low != high else [low]))
        own = [Term("slot", (indexed(family, (index,)), index), f"{family}[]") for index in members]
        return own + ([Term("slot", (inner,), f"{family}[]")] if low != high else [])

    new = {
        side: call("tuple", *(s for run in runs for s in slots(run)), *others)
        for side, (runs, others) in found.items()
    }

    def rule(part: Term) -> Term | None:
        return (
            Term(part.op, tuple(new[side] for side in part.args), part.value)
            if part.op == "density" and all(side in new for side in part.args)
            else None
        )

    return on_both_sides(sides, rule)


def with_markov_property(sides: Sides, context: Context) -> Sides:
    """In a text about Markov chains, only the latest state that a later one is given counts.

    The names in an index are taken to be positive.
    """

    def time(slot: Term) -> tuple[str, Term] | None:
        event = slot.args[0]
        found = _member(call("slot", event.args[0])) if event.op == "=" else None
        return (found[0], found[1]) if found and found[1] == found[2] else None

    def is_before(first: Term, second: Term) -> bool:
        pieces = expand(second - first, lambda part: bool(part.free)).values()
        return (
            all(c.op == "num" and c.value >= 0 for c in pieces)
            and collected(second - first) != ZERO
        )

    def rule(part: Term) -> Term | None:
        if part.op != "density" or not part.args[1].args[1:]:
            return None
        later, given = ([time(s) for s in side.args if s.value != "..."] for side in part.args)
        times = [each for each in (*later, *given) if each]
        if len(times) < len(later) + len(given) or len({family for family, _ in times}) > 1:
            return None
        for slot in part.args[1].args:
            now = time(slot) if slot.value != "..." else None
            others = (each[1] for each in given if each and each != now)
            if (
                now
                and all(is_before(t, now[1]) for t in others)
                and all(is_before(now[1], t) for _, t in times[: len(later)])
            ):
                return Term(part.op, (part.args[0], call("tuple", slot)), part.value)
        return None

    is_markov = "markov" in context.subjects and "density" in sides[0].ops | sides[1].ops
    return on_both_sides(sides, rule) if is_markov else sides
