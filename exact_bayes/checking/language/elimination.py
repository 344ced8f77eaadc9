"""Variable elimination over events, in any numbers or polynomials that add and multiply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, cycle
from operator import add, itemgetter, mul
from typing import Any

from exact_bayes.exact.limits import require_at_most

MAX_WIDTH, MAX_TERMS = 14, 20_000
#: Some events, and a value for each case of them, in the order of a truth table.
Factor = tuple[Sequence[str], Sequence[Any]]


def _spread(factor: Factor, over: Sequence[str]) -> Sequence[Any]:
    """Return a factor's value in each case of some events, among which are its own."""
    names, table = factor
    if names == over:
        return table
    if over[len(over) - len(names) :] == names:
        return list(table) * (1 << len(over) - len(names))
    places, last = [0], len(names) - 1
    for name in reversed(over):
        if name in names:
            step = 1 << (last - names.index(name))
            places += [place + step for place in places]
        else:
            places *= 2
    return itemgetter(*places)(table) if over else table


def _given(factor: Factor, fixed: Mapping[str, bool]) -> Factor:
    """Keep the cases that agree with the events that are fixed."""
    names = factor[0]
    if fixed.keys().isdisjoint(names):
        return factor
    settled = [name for name in names if name in fixed]
    free = [name for name in names if name not in fixed]
    start = sum((not fixed[name]) << place for place, name in enumerate(reversed(settled)))
    size = 1 << len(free)
    return free, _spread(factor, settled + free)[start * size : (start + 1) * size]


def _product(factors: Sequence[Factor], over: Sequence[str]) -> list[Any]:
    values: Iterable[Any] = _spread(factors[0], over)
    for factor in factors[1:]:
        values = map(mul, values, _spread(factor, over))
    return list(values)


def _summed(factors: list[Factor], node: str) -> Factor:
    """Multiply some factors and add over one event. The small ones are multiplied first."""
    factors.sort(key=lambda factor: len(factor[0]))
    names, table = factors[0]
    for factor in factors[1:]:
        over = [name for name in names if name not in factor[0]] + list(factor[0])
        names, table = over, _product([(names, table), factor], over)
    place = names.index(node)
    step = 1 << (len(names) - 1 - place)
    occurs = [True] * step + [False] * step
    halves = (compress(table, cycle(side)) for side in (occurs, occurs[::-1]))
    return [*names[:place], *names[place + 1 :]], list(map(add, *halves))


def marginal(
    factors: Iterable[Factor], fixed: Mapping[str, bool], kept: Sequence[str] = ()
) -> list[Any]:
    """Multiply one or more factors where `fixed` holds, and add over all events but those `kept`.

    The event with the fewest neighbours goes first.

    >>> marginal([(["A"], [1, 3]), (["A", "B"], [9, 1, 2, 8])], {"B": True}, ["A"])
    [9, 6]
    """
    pending = [_given(factor, fixed) for factor in factors]
    near: dict[str, set[str]] = {}
    for names, _ in pending:
        for name in names:
            near.setdefault(name, set()).update(names)
    degrees = {name: len(others) for name, others in near.items() if name not in kept}
    while degrees:
        node = min(degrees, key=degrees.__getitem__)
        require_at_most(
            degrees.pop(node) - 1, MAX_WIDTH, "nodes that must be held together in a network"
        )
        own = [factor for factor in pending if node in factor[0]]
        pending = [factor for factor in pending if node not in factor[0]]
        rest, table = _summed(own, node)
        if not isinstance(table[0], int):
            sizes = (len(value) for value in table if hasattr(value, "terms"))
            require_at_most(max(sizes, default=0), MAX_TERMS, "terms in a probability of a network")
        pending.append((rest, table))
        for name in rest:
            near[name].update(rest)
            near[name].remove(node)
            if name in degrees:
                degrees[name] = len(near[name])
    return _product(pending, kept)
