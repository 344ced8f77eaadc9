"""Count and recode the labels of columns a block at a time, as integers where they are arrays."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from exact_bayes.data.columns import Coded, Column
from exact_bayes.data.reading import SizeLimit
from exact_bayes.exact.limits import require_at_most

_BLOCK = 2**16  # entries that are held at once
_SHORT = 2000  # entries that are quicker as Python objects


def _blocks(columns: Sequence[Column]) -> Iterator[tuple[slice, list[Coded]]]:
    """Yield the rows of each block, and its codes if every column has them."""
    for start in range(0, len(columns[0]), _BLOCK):
        rows, parts = slice(start, start + _BLOCK), []
        if len(columns[0]) > _SHORT and all(hasattr(c.values, "__array__") for c in columns):
            from exact_bayes.data.codes import coded

            parts = [part for column in columns if (part := coded(column, rows)) is not None]
        yield rows, parts if len(parts) == len(columns) else []


def count_rows(columns: Sequence[Column], limit: SizeLimit | None = None) -> Counter[Any]:
    """Count the tuples of labels in one or two columns. `limit` bounds the distinct ones.

    >>> count_rows([Column("uvv"), Column([0, 1, 1])])
    Counter({('v', 1): 2, ('u', 0): 1})
    """
    counted: Counter[Any] = Counter()
    for rows, parts in _blocks(columns):
        if parts:
            from exact_bayes.data.codes import tally

            counted.update(tally(parts))
        else:
            counted.update(zip(*(column.entries(rows) for column in columns), strict=True))
        if limit:
            require_at_most(len(counted), *limit)
    return counted


def with_multiplicities(column: Column) -> Iterable[tuple[Any, int]]:
    """Return each entry with how often it occurs, so that a plain number is read only once.

    >>> list(with_multiplicities(Column([2, 0.5, 2])))
    [(2, 2), (0.5, 1)]
    """
    entries = column.entries()
    is_plain = set(map(type, entries)) <= {int, float}
    return Counter(entries).items() if is_plain else zip(entries, repeat(1))


def as_characters(column: Column, places_of: Callable[[Iterable[Any]], Mapping[Any, int]]) -> str:
    """Return chr(place) for each entry. `places_of` finds the place of each of some labels.

    >>> as_characters(Column([1, 0, 1]), lambda labels: {label: 97 + label for label in labels})
    'bab'
    """
    pieces = []
    for rows, parts in _blocks([column]):
        if parts:
            from exact_bayes.data.codes import spelt

            pieces.append(spelt(parts[0], places_of))
        else:
            entries = column.entries(rows)
            marks = {label: chr(place) for label, place in places_of(entries).items()}
            pieces.append("".join(map(marks.__getitem__, entries)))
    return "".join(pieces)


def count_characters(text: str, size: int) -> dict[int, int]:
    """Return place -> positive count, for a text of the characters chr(0) to chr(size - 1)."""
    if size > 16:
        return {ord(mark): count for mark, count in Counter(text).items()}
    if len(text) > _SHORT and "numpy" in sys.modules:  # `str.count` stalls on a random sequence
        import numpy as np

        points = np.frombuffer(text.encode("ascii"), np.uint8)
        counts = [int(np.count_nonzero(points == place)) for place in range(size)]
    else:
        counts = [text.count(chr(place)) for place in range(size)]
    return {place: count for place, count in enumerate(counts) if count}
