"""Read a two-way table of counts, or tabulate raw observations into one."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import is_collection, labelled, listed
from exact_bayes.fbst.named.counts import read_cell
from exact_bayes.models.dirichlet import MAX_CELLS

_TOTAL_LABELS = {"all", "total", "totals", "sum"}


@dataclass(frozen=True)
class Contingency:
    """Counts by rows, with the rows' and columns' labels. Unlabelled ones are numbered from 1."""

    counts: list[list[int]]
    rows: list[Hashable]
    columns: list[Hashable]

    def locate(self, label: Any) -> int:
        """Return the cell, counted by rows, of a (row, column) pair of labels."""
        if not isinstance(label, tuple) or len(label) != 2:
            raise InputError(f"A cell is labelled (row, column), not {label!r}.")
        i = self.rows.index(find_name(label[0], self.rows, "row"))
        return i * len(self.columns) + self.columns.index(
            find_name(label[1], self.columns, "column")
        )


def _numbered(count: int) -> list[Hashable]:
    return list(range(1, count + 1))


def _is_missing(value: object) -> bool:
    return value is None or (
        not isinstance(value, str) and str(value).casefold() in ("nan", "<na>", "nat")
    )


def _from_pairs(
    counted: Mapping[Any, Any],
) -> tuple[list[list[Any]], list[Hashable], list[Hashable]]:
    rows, columns = (sorted(dict.fromkeys(pair[k] for pair in counted), key=str) for k in (0, 1))
    require_at_most(len(rows) * len(columns), MAX_CELLS, "cells")
    for labels in (rows, columns):
        if any(map(_is_missing, labels)):
            raise InputError("Some observations are missing. Leave them out, or give them a label.")
        if len({str(label).strip().casefold() for label in labels}) < len(labels):
            raise InputError(
                f"Some of the labels {listing(labels)} differ only in letter case, spaces or type. "
                "Spell each one way, or pass the table of counts."
            )
    return [[counted.get((row, column), 0) for column in columns] for row in rows], rows, columns


def _entries(data: Any, other: object) -> tuple[list[list[Any]], list[Hashable], list[Hashable]]:
    if other is not None:
        first, second = listed(data, "the first variable"), listed(other, "the second variable")
        if len(first) != len(second) or any(map(is_collection, first[:1] + second[:1])):
            raise InputError(
                "Raw data are two sequences of labels of the same length. Pass a table as one "
                "argument."
            )
        return _from_pairs(Counter(zip(first, second, strict=True)))
    if hasattr(data, "columns"):
        labels = [
            list(axis) if list(axis) != list(range(len(axis))) else _numbered(len(axis))
            for axis in (data.index, data.columns)
        ]
        return [list(row) for row in data.astype(object).to_numpy()], labels[0], labels[1]
    given = labelled(data, "the table")
    if given and all(
        isinstance(key, tuple) and len(key) == 2 and not is_collection(n)
        for key, n in given.items()
    ):
        return _from_pairs(given)
    if not all(map(is_collection, given.values())):
        raise InputError("A table is a sequence of rows of counts, such as [[8, 2], [1, 5]].")
    rows = list(given) if hasattr(data, "items") else _numbered(len(given))
    if given and all(hasattr(row, "items") for row in given.values()):
        by_label = [labelled(row, "a row") for row in given.values()]
        columns = list(dict.fromkeys(label for row in by_label for label in row))
        return [[row.get(label, 0) for label in columns] for row in by_label], rows, columns
    entries = [listed(row, "a row") for row in given.values()]
    if len(lengths := [len(row) for row in entries]) and len(set(lengths)) > 1:
        raise InputError(f"The table is ragged: its rows have lengths {listing(lengths)}.")
    return entries, rows, _numbered(lengths[0] if lengths else 0)


def _ends_in_sums(lines: list[list[int]]) -> bool:
    return len(lines[0]) >= 3 and all(sum(line[:-1]) == line[-1] for line in lines)


def read_table(data: object, other: object, totals: bool | None) -> Contingency:
    """Read a table. `totals` says whether its last row and column are the sums of the others."""
    if getattr(data, "ndim", 2) == 2 and isinstance(getattr(data, "size", None), int):
        require_at_most(getattr(data, "size", 0), MAX_CELLS, "cells")
    entries, rows, columns = _entries(data, other)
    require_at_most(len(rows) * len(columns), MAX_CELLS, "cells")
    if len(rows) < 2 or len(columns) < 2:
        raise InputError(
            f"The table is {len(rows)} by {len(columns)}, and it must be at least 2 by 2."
        )
    if is_collection(entries[0][0]):
        raise InputError(
            "The table has three dimensions. Use conditional_independence for a three-way table, "
            "or exact_bayes.batch for many tables."
        )
    counts = [
        [
            n
            if type(n) is int and 0 <= n < 10**9
            else read_cell(n, f"the count in row {row!r}, column {column!r}")
            for column, n in zip(columns, line, strict=True)
        ]
        for row, line in zip(rows, entries, strict=True)
    ]
    summed = _ends_in_sums(list(map(list, zip(*counts, strict=True)))), _ends_in_sums(counts)
    named = [str(labels[-1]).strip().casefold() in _TOTAL_LABELS for labels in (rows, columns)]
    suspect = all(summed) or any(a and b for a, b in zip(summed, named, strict=True))
    if totals is None and suspect and other is None and any(map(any, counts)):
        raise InputError(
            "The last row or column of this table holds the sums of the others, so it looks like "
            "the totals. Pass totals=True to leave the totals out, or totals=False if they are "
            "data."
        )
    if not totals:
        return Contingency(counts, rows, columns)
    if not any(summed):
        raise InputError(
            "totals=True, but neither the last row nor the last column holds the sums of the "
            "others."
        )
    height, width = len(rows) - summed[0], len(columns) - summed[1]
    return Contingency([line[:width] for line in counts[:height]], rows[:height], columns[:width])
