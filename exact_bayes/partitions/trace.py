"""A table of probabilities and predictions over time, across changes of partition."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from flint import arb

from exact_bayes.exact.display import Displayed, Rounded, Table
from exact_bayes.exact.frozen import Frozen
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import DEFAULT_DIGITS, require_at_most
from exact_bayes.exact.linear import Scalar, to_ball, total
from exact_bayes.exact.mapping import FrozenDict
from exact_bayes.exact.precision import to_float, working
from exact_bayes.partitions.changes import Change
from exact_bayes.partitions.state import HistoryStep, State
from exact_bayes.partitions.weights import MAX_TOTAL_BITS, ROUGH_BITS, rough_weights

if TYPE_CHECKING:
    from exact_bayes.partitions.partition import Partition

MAX_ROWS = 100_000
MAX_CELLS = 5_000_000
MAX_COUNTS = 20_000_000
_MOST_COLUMNS_SHOWN, _COLUMNS_OF_MANY = 60, 10
_MOST_ROWS_SHOWN = 40
_MOST_ROWS_KEPT = 1000
_MOST_BITS_SHOWN_EXACTLY = 4000


class Trace(Frozen, Displayed, Sequence["Partition"]):
    """The partition after each observation and each change. Made by `Partition.trace`.

    A change adds a second row at the same time. Observations given as counts make one row.

    >>> from exact_bayes import Partition
    >>> trace = Partition({"untreated": 0.4, "treated": 0.2}).trace("11")
    >>> trace.times, trace.predictions[1], trace[-1]["treated"]
    ((0, 1, 2), (3/10, 1/3, 9/25), 1/5)
    """

    _rows: tuple[Partition, ...]
    _labels: tuple[object, ...]
    _steps: Sequence[HistoryStep]
    #: The changes of partition within the table.
    changes: tuple[Change, ...]

    def __init__(self, start: Partition, steps: Sequence[HistoryStep]) -> None:
        count = sum(len(step) if isinstance(step, str) else 1 for step in steps)
        require_at_most(count, MAX_ROWS, "rows in a trace")
        rows: list[Partition] = [start]
        labels: list[object] = [""]
        held = 0
        for step in steps:
            if isinstance(step, str):  # each row keeps its own count of every outcome and run seen
                last = rows[-1]._state.tally.then(step)
                held += len(step) * (len(last.counts) + sum(map(len, last.runs.values())))
                require_at_most(held, MAX_COUNTS, "counts held by the rows of a trace")
            for part in step if isinstance(step, str) else [step]:
                state = rows[-1]._state
                label: object = "counts"
                if isinstance(part, str):
                    state = replace(state, tally=state.tally.then(part))
                    label = state.outcomes[ord(part)]
                elif isinstance(part, dict):
                    state = replace(state, tally=state.tally.plus(part))
                elif isinstance(part, tuple):
                    state, label = part[2], "change"
                rows.append(rows[-1]._next(state, part))
                labels.append(label)
        changes = tuple(step[1] for step in steps if isinstance(step, tuple))
        self._set(_rows=tuple(rows), _labels=tuple(labels), changes=changes, _steps=steps)

    def __reduce__(self) -> tuple[object, ...]:
        return Trace, (self._rows[0], self._steps)

    def _content(self) -> Hashable:
        return self._labels, self._rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: Any) -> Any:
        return self._rows[row]

    @property
    def times(self) -> tuple[int, ...]:
        """How many observations each row has seen."""
        return tuple(row.time for row in self._rows)

    @cached_property
    def _names(self) -> list[Hashable]:
        starts = (
            r for r, label in zip(self._rows, self._labels, strict=True) if label in ("", "change")
        )
        return list(dict.fromkeys(name for row in starts for name in row))

    def _numbers(self, names: Sequence[Hashable], outcomes: Sequence[int]) -> Iterator[list[Any]]:
        """Yield each row's probabilities and predictions.

        Exact values grow with time, so a table of them grows with its square. If that would not
        fit in memory, the long ones are given to 15 digits.
        """
        width = len(self._names) + len(self._rows[-1].outcomes)
        step = 1 + len(self) // 100  # each row that is measured stands for those just before it
        bits = step * sum(row._state.bits for row in self._rows[::-step])
        fits = 2 * bits * width <= MAX_TOTAL_BITS
        longest = math.inf if fits else _MOST_BITS_SHOWN_EXACTLY
        rounded = partial(to_float, digits=DEFAULT_DIGITS)
        return self._cells(range(len(self)), names, outcomes, longest, rounded)

    @cached_property
    def probabilities(self) -> FrozenDict:
        """Each hypothesis's probability in each row, or None where it does not exist."""
        columns = zip(*self._numbers(self._names, ()), strict=True)
        return FrozenDict(zip(self._names, columns, strict=True), "hypothesis")

    @cached_property
    def predictions(self) -> FrozenDict:
        """Each outcome's probability of coming next, in each row, or None before it is added."""
        outcomes = self._rows[-1].outcomes
        columns = zip(*self._numbers((), range(len(outcomes))), strict=True)
        return FrozenDict(zip(outcomes, columns, strict=True), "outcome")

    def _cells(
        self,
        places: Sequence[int],
        names: Sequence[Hashable],
        outcomes: Sequence[int],
        longest: float,
        rounded: Callable[[arb], object],
    ) -> Iterator[list[Any]]:
        """Yield the probabilities and predictions of some rows: past `longest` bits, from balls."""
        require_at_most(len(places) * (len(names) + len(outcomes)), MAX_CELLS, "cells in a trace")
        running: _Running | None = None
        for place in places:
            state = self._rows[place]._state
            if len(places) > _MOST_ROWS_KEPT:
                state = replace(state)  # a copy, so that the weights it works out are not kept
            known = [q for q in outcomes if q < len(state.outcomes)]
            later = [None] * (len(outcomes) - len(known))
            if longest < math.inf and state.bits > longest and state.is_rational:
                follows = running is not None and running.state.time + 1 == state.time
                running = _Running(state, running if follows else None)
                yield running.cells(names, known, rounded) + later
            else:
                running = None
                shares = [_probability(state, name) for name in names]
                yield shares + list(map(state.prediction, known)) + later

    @property
    def _shown_outcomes(self) -> Sequence[int]:
        outcomes = self._rows[-1].outcomes
        return [1] if outcomes == (0, 1) else range(len(outcomes))

    def _laid_out(
        self, places: Sequence[int], names: Sequence[Hashable], cells: Iterable[list[Any]]
    ) -> Table:
        outcomes = [self._rows[-1].outcomes[q] for q in self._shown_outcomes]
        headers = ["t", "seen", *names, *(f"P(next is {outcome})" for outcome in outcomes)]
        rows = (
            [self._rows[place].time, self._labels[place], *("" if c is None else c for c in own)]
            for place, own in zip(places, cells, strict=True)
        )
        notes = [line for change in self.changes for line in change._lines()]
        if left_out := len(self._names) - len(names):
            notes.append(f"{left_out:,} more hypotheses are not shown; see .probabilities.")
        return Table(headers, rows, notes=notes)

    def _table(self, places: Sequence[int] | None = None, is_narrow: bool = False) -> Table:
        places = range(len(self)) if places is None else places
        names = self._names[:_COLUMNS_OF_MANY] if is_narrow else self._names
        longest = 0 if is_narrow else _MOST_BITS_SHOWN_EXACTLY
        cells = self._cells(places, names, self._shown_outcomes, longest, Rounded.of)
        return self._laid_out(places, names, cells)

    def to_pandas(self) -> Any:
        """Return the table as a DataFrame of the values in `probabilities` and `predictions`."""
        cells = self._numbers(self._names, self._shown_outcomes)
        return self._laid_out(range(len(self)), self._names, cells).to_pandas()

    def _abridged(self) -> Table:
        is_narrow = len(self._names) > _MOST_COLUMNS_SHOWN
        if len(self) <= _MOST_ROWS_SHOWN:
            return self._table(None, is_narrow)
        ends = self._table([*range(10), *range(len(self) - 10, len(self))], is_narrow)
        rows = [*ends.rows[:10], ["..."] * len(ends.headers), *ends.rows[10:]]
        return Table(ends.headers, rows, notes=ends.notes)

    def __repr__(self) -> str:
        return repr(self._abridged())

    def _repr_html_(self) -> str:
        return self._abridged()._repr_html_()


def _shares_under(state: State, name: Hashable) -> list[Scalar] | None:
    """Return the share of each hypothesis that a former one holds, or None if it holds none."""
    shares = [[s for s, held in h.origins if ("key", name) in held] for h in state.hypotheses]
    return list(map(total, shares)) if any(shares) else None


def _probability(state: State, name: Hashable) -> object:
    if name in state.places:
        return state.probability(state.places[name])
    shares = _shares_under(state, name)
    return None if shares is None else state.mean(shares)


class _Running:
    """A state's weights as balls. From the row before, each takes one multiplication."""

    def __init__(self, state: State, before: _Running | None) -> None:
        self.state = state
        self.weights: list[arb]
        with working(ROUGH_BITS):
            self.probabilities = [
                list(map(to_ball, model.probabilities())) for model in state.models
            ]
            if before is None or before.state.hypotheses is not state.hypotheses:
                self.weights = rough_weights(state.products())
                return
            (seen,) = state.tally.counts - before.state.tally.counts
            self.weights = [
                w * c[seen] for w, c in zip(before.weights, before.probabilities, strict=True)
            ]

    def cells(
        self, names: Iterable[Hashable], outcomes: Iterable[int], rounded: Callable[[arb], object]
    ) -> list[Any]:
        """Return the probability of each name, and then of each outcome next."""
        state, found = self.state, []
        with working(ROUGH_BITS):
            whole = sum(self.weights)

            def mean(values: Iterable[arb]) -> object:
                return rounded(sum(map(operator.mul, self.weights, values), arb(0)) / whole)

            for name in names:
                if name in state.places:
                    found.append(rounded(self.weights[state.places[name]] / whole))
                else:
                    shares = _shares_under(state, name)
                    found.append(shares and mean(map(to_ball, shares)))
            return [*found, *(mean(row[q] for row in self.probabilities) for q in outcomes)]
