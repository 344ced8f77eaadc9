"""Variable elimination over events, in any numbers or polynomials that add and multiply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from operator import add, mul
from typing import Any

from exact_bayes.exact.limits import require_at_most

MAX_WIDTH, MAX_TERMS, _WIDE = 14, 20_000, 6
#: Some events, and a value for each case of them, in the order of a truth table.
Factor = tuple[Sequence[str], Sequence[Any]]
#: The same, with each event as its place in the order of elimination, and in that order.
_Ranked = tuple[list[int], list[Any]]


def _order(groups: Iterable[set[str]], kept: Sequence[str]) -> list[str]:
    """Return the events to add over. The one with the fewest neighbours goes first.

    Where tables grow wide, it is the one among those with few that joins the fewest strangers.
    """
    near: dict[str, set[str]] = {}
    for names in groups:
        for name in sorted(names):
            near.setdefault(name, set()).update(names)
    degrees, order = {name: len(near[name]) for name in near if name not in kept}, list[str]()
    while degrees:
        node = min(degrees, key=degrees.__getitem__)
        if _WIDE <= degrees[node] < len(degrees):
            rivals = (name for name in degrees if degrees[name] <= degrees[node] + 1)
            node = min(rivals, key=lambda own: sum([len(near[own] - near[n]) for n in near[own]]))
        order.append(node)
        require_at_most(
            degrees.pop(node) - 1, MAX_WIDTH, "nodes that must be held together in a network"
        )
        (rest := near[node]).remove(node)
        for name in rest:
            near[name] |= rest
            near[name].remove(node)
            if name in degrees:
                degrees[name] = len(near[name])
    return order


def _arranged(factor: Factor, fixed: Mapping[str, bool], ranks: Mapping[str, int]) -> _Ranked:
    """Keep the cases that agree with the events that are fixed, and put the others in order."""
    names, table = factor
    steps, places = list[tuple[int, int]](), [0]
    for depth, name in enumerate(reversed(names)):
        if name not in fixed:
            steps.append((ranks[name], 1 << depth))
        elif not fixed[name]:
            places[0] += 1 << depth
    steps.sort()
    for _, step in reversed(steps):
        places += [place + step for place in places]
    return [rank for rank, _ in steps], [table[place] for place in places]


def _repeated(table: list[Any], size: int, count: int) -> list[Any]:
    """Repeat each block of a table, by whichever are fewer: its blocks or the places in one."""
    if size * size * count < len(table):
        columns = [table[place::size] for place in range(size)]
        longer = table * count
        for place, column in enumerate(columns * count):
            longer[place :: size * count] = column
        return longer
    longer = []
    for start in range(0, len(table), size):
        longer += table[start : start + size] * count
    return longer


def _spread(factor: _Ranked, over: list[int]) -> list[Any]:
    """Return a factor's value in each case of some events, among which are its own."""
    (ranks, table), size, count = factor, 1, 1
    for rank in reversed(over):
        if rank not in ranks:
            count *= 2
        elif count == 1:
            size *= 2
        else:
            table, size, count = _repeated(table, size, count), size * count * 2, 1
    return table * count if count > 1 else table


def _product(factors: list[_Ranked]) -> _Ranked:
    """Multiply some factors, the small ones first."""
    factors.sort(key=lambda factor: len(factor[0]))
    found = factors[0]
    for factor in factors[1:]:
        over = sorted({*found[0], *factor[0]})
        found = over, list(map(mul, _spread(found, over), _spread(factor, over)))
    return found


def marginal(
    factors: Iterable[Factor], fixed: Mapping[str, bool], kept: Sequence[str] = ()
) -> list[Any]:
    """Multiply one or more factors where `fixed` holds, and add over all events but those `kept`.

    >>> marginal([(["A"], [1, 3]), (["A", "B"], [9, 1, 2, 8])], {"B": True}, ["A"])
    [9, 6]
    """
    factors = list(factors)
    order = _order(({*names}.difference(fixed) for names, _ in factors), kept)
    ranks, last = {name: rank for rank, name in enumerate([*order, *kept])}, len(order)
    buckets: list[list[_Ranked]] = [[] for _ in range(last + 1)]  # each by its first event

    def put(factor: _Ranked) -> None:
        buckets[min(factor[0][0], last) if factor[0] else last].append(factor)

    for factor in factors:
        put(_arranged(factor, fixed, ranks))
    for bucket in buckets[:last]:
        over, table = _product(bucket)
        table = list(map(add, table, table[len(table) // 2 :]))
        if not isinstance(table[0], int):
            sizes = (len(value) for value in table if hasattr(value, "terms"))
            require_at_most(max(sizes, default=0), MAX_TERMS, "terms in a probability of a network")
        put((over[1:], table))
        bucket.clear()
    return _spread(_product(buckets[last]), list(range(last, len(ranks))))
