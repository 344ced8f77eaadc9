"""Events of the observation algebra."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from exact_bayes.data.inputs import Data
from exact_bayes.data.reading import is_collection, sequence
from exact_bayes.exact.display import escape_html
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.logic import Not, Tree, connect, text_of
from exact_bayes.exact.numbers import read_count


def _time(value: object) -> int:
    time = read_count(value, "a time")
    if time == 0:
        raise InputError("A time is 0, and the first observation is at time 1.")
    return time


@dataclass(frozen=True)
class Observed:
    """Observation number `time` is `outcome`."""

    time: int
    outcome: Hashable

    def __str__(self) -> str:
        return f"Q[{self.time}] = {self.outcome}"


@dataclass(frozen=True)
class ObservedFrom:
    """The observations from time `start` on begin with `data`."""

    start: int
    data: object

    def __str__(self) -> str:
        return f"Q[{self.start}, ...] = {self.data}"


@dataclass(frozen=True)
class IsTrue:
    """The hypothesis `name` is true."""

    name: Hashable

    def __str__(self) -> str:
        return str(self.name)


@dataclass(frozen=True, repr=False)
class Event:
    """An outcome at a time, a sequence or a hypothesis, combined with `&`, `|` and `~`.

    Times count from 1, the first observation that a partition or its ancestors saw.

    >>> from exact_bayes import Partition
    >>> herd = Partition({"untreated": 0.4, "treated": 0.2})
    >>> either = Event.outcome(1, 1) | Event.outcome(2, 1)
    >>> herd.probability(Event.hypothesis("treated"), given=either)
    9/25
    """

    _tree: Tree

    @staticmethod
    def outcome(time: int, outcome: Hashable) -> Event:
        """Return the event that observation number `time` is `outcome`.

        Parameters
        ----------
        time
            The observation's number, from 1.
        outcome
            One of the partition's outcomes.
        """
        return Event(Observed(_time(time), outcome))

    @staticmethod
    def sequence(data: Hashable | Data, start: int = 1) -> Event:
        """Return the event that the observations from time `start` on begin with `data`.

        Parameters
        ----------
        data
            Outcomes, in order.
        start
            The time of the first, from 1.
        """
        kept = tuple(sequence(data, "the sequence")) if is_collection(data) else data
        return Event(ObservedFrom(_time(start), kept))

    @staticmethod
    def hypothesis(name: Hashable) -> Event:
        """Return the event that a present or former hypothesis is true.

        Parameters
        ----------
        name
            Its name in the partition.
        """
        return Event(IsTrue(name))

    def _join(self, kind: str, other: object) -> Event:
        if not isinstance(other, Event):
            raise InputError(f"{other!r} is not an Event. For a name, use Event.hypothesis.")
        return Event(connect(kind, (self._tree, other._tree)))

    def __and__(self, other: Event) -> Event:
        return self._join("and", other)

    def __or__(self, other: Event) -> Event:
        return self._join("or", other)

    def __invert__(self) -> Event:
        return Event(Not.of(self._tree))

    def __bool__(self) -> bool:
        raise InputError("An event is neither true nor false. Combine events with &, | and ~.")

    def __repr__(self) -> str:
        return text_of(self._tree, lambda leaf: isinstance(leaf, IsTrue))

    def _repr_html_(self) -> str:
        return f"<code>{escape_html(self)}</code>"
