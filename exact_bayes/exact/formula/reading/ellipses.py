"""An ellipsis whose pattern is plain, as a sum or a product.

The terms on either side of it must differ only in numbers that go up or down in even steps.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from flint import fmpq

from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    bind,
    family_of,
    fresh,
    indexed,
    indices_of,
    num,
    rebuilt,
    rewrite,
    substitute,
    var,
    whole,
)

_STEPS, _MOST_PLACES = (1, -1, 2, -2), 3
_MOST_WORKED_OUT = 10
#: The values that a place of a pattern has in two terms, and the variable that stands there.
_Places = dict[tuple[Term, Term], Term]
#: A general term, its index at two terms, and whether those show the run, as x_1 and x_n do.
_Run = tuple[Term, Term, Term, bool]


def _pattern(first: Term, last: Term, places: _Places) -> Term:
    """Return the term that is `first` and `last` but for some places, and note those."""
    if first == last:
        return first
    family = family_of(first)
    if family and family == family_of(last) and len(indices_of(first)) == len(indices_of(last)):
        pairs = zip(indices_of(first), indices_of(last), strict=True)
        return indexed(family, tuple(_pattern(a, b, places) for a, b in pairs))
    if last.op == "pow" and last.args[0] == first:
        first = Term("pow", (first, ONE))
    is_alike = (first.op, first.value, len(first.args)) == (last.op, last.value, len(last.args))
    if not is_alike or not first.args:
        return places.setdefault((first, last), var(f"`place{len(places)}"))
    pairs = zip(first.args, last.args, strict=True)
    return rebuilt(first, tuple(_pattern(a, b, places) for a, b in pairs))


def _steps_between(first: Term, last: Term, step: int) -> Term | None:
    """Return (last - first)/step, if that is linear in some names, with whole coefficients."""
    found: dict[Term, fmpq] = {}
    for side, term in ((1, last), (-1, first)):
        for part in term.args if term.op == "add" else (term,):
            is_scaled = part.op == "mul" and len(part.args) == 2 and part.args[0].op == "num"
            number, name = part.args if is_scaled else (ONE, part)
            number, name = (name, ONE) if name.op == "num" else (number, name)
            found[name] = found.get(name, fmpq(0)) + number.value * side / step
    kept = {name: count for name, count in found.items() if count}
    if any(count.q != 1 or (name != ONE and name.op != "var") for name, count in kept.items()):
        return None
    return add(*(name * num(kept[name]) for name in sorted(kept, key=repr)))


def _runs(first: Term, last: Term, index: Term) -> Iterator[_Run]:
    """Yield each run in even steps that leads from one term to another."""
    places: _Places = {}
    pattern = _pattern(first, last, places)
    for steps in itertools.product(_STEPS, repeat=len(places) * (len(places) <= _MOST_PLACES)):
        counts = {_steps_between(*ends, step) for ends, step in zip(places, steps, strict=False)}
        if len(counts) != 1 or not (count := counts.pop()):
            continue
        if count.op == "num" and count.value < 1:
            continue
        starts = [a for (a, _), step in zip(places, steps, strict=True) if step == 1]
        start = next((a for a in starts if a.op == "num" and a.value.q == 1), ZERO)
        values = {
            place.value: index * step + (ends[0] - start * step)
            for (ends, place), step in zip(places.items(), steps, strict=True)
        }
        is_index = not pattern.ops.isdisjoint(("index", "apply")) and set(steps) == {1}
        is_plain = is_index and all(a.op in ("num", "add") for a, _ in places)
        yield substitute(pattern, values), start, start + count, is_plain


def _worked_out(part: Term) -> Term | None:
    """The first terms of a run are written 1 and x, and not x^0/0! and x^1/1!."""
    if part.op == "pow" and part.args[1] == ZERO:
        return ONE
    count = whole(part.args[0]) if part.op == "factorial" else None
    return (
        num(math.factorial(count)) if count is not None and 0 <= count < _MOST_WORKED_OUT else None
    )


def _are_alike(first: Term, second: Term) -> bool:
    return rewrite(first, _worked_out) == rewrite(second, _worked_out)


def _fitting(body: Term, index: Term, start: Term, step: int, terms: list[Term]) -> int:
    """Return how many of some terms, in turn, go on with a run."""
    expected = (substitute(body, {index.value: start + step * k}) for k in itertools.count(1))
    pairs = zip(terms, expected, strict=False)
    return len(list(itertools.takewhile(lambda pair: _are_alike(*pair), pairs)))


def _from_general_term(first: Term, last: Term, index: Term) -> Iterator[_Run]:
    """Yield the runs in which the last term is the general one, as x^n/n! is."""
    for name, at in itertools.product(sorted(last.free - first.free), map(num, range(6))):
        if _are_alike(substitute(last, {name: at}), first):
            yield substitute(last, {name: index}), at, var(name), False


def written_as_series(
    op: str, before: list[Term], after: list[Term], goes_on: bool = False
) -> list[Term] | None:
    """Return the terms around an ellipsis with its run as one series, if the pattern is plain.

    If it `goes_on`, a second ellipsis ends it.
    """
    index, is_open = fresh("k", *before, *after), not after
    if is_open:  # the last two terms give the pattern, and one more must bear it out
        before, after = before[:-1], before[-1:]
    runs = (find(before[-1], after[0], index) for find in (_runs, _from_general_term) if before)
    for body, low, high, is_plain in itertools.chain.from_iterable(runs):
        earlier = _fitting(body, index, low, -1, before[-2::-1])
        later = _fitting(body, index, high, 1, after[1:])
        is_bare = not before[-1].free and not after[0].free and body != index  # as 2, 4, ..., 64
        fits = (not is_open or high == low + 1) and not (goes_on and after[1 + later :])
        if fits and earlier + later + is_plain > is_bare:
            last = INFINITY if is_open or goes_on else high + later
            return [
                *before[: -1 - earlier],
                bind(op, body, index, low - earlier, last),
                *after[1 + later :],
            ]
    return None
