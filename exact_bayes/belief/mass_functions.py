"""Mass functions, with belief, plausibility and Dempster's rule."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from typing import Any

import sympy as sp

from exact_bayes.belief.dempster import FocalWeights, intersected
from exact_bayes.belief.worlds import Proposition, set_text, worlds_of
from exact_bayes.data.inputs import Data
from exact_bayes.data.probabilities import read_probabilities
from exact_bayes.data.reading import has_labels, is_collection, labelled, sequence
from exact_bayes.exact.display import Table
from exact_bayes.exact.errors import ExactBayesError, InputError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import ONE, scalar, to_expr
from exact_bayes.exact.mapping import FrozenMapping


def weights_of(masses: Iterable[tuple[int, sp.Expr]]) -> FocalWeights:
    """Add up the masses of each set. Rational ones become integers over one denominator."""
    pairs = list(masses)
    rational = all(mass.is_Rational for _, mass in pairs)
    scale = math.lcm(*{mass.q for _, mass in pairs}) if rational else 1
    weights: FocalWeights = {}
    for bits, mass in pairs:
        if weight := mass.p * (scale // mass.q) if rational else scalar(mass):
            weights[bits] = weights.get(bits, 0) + weight
    return weights


def _frame_of(keys: Iterable[Any]) -> tuple[Hashable, ...]:
    """Return the worlds that some sets mention. Text that seems to list worlds is refused."""
    found = {world for key in keys for world in (key if is_collection(key) else [key])}
    for key in keys:
        if isinstance(key, str) and len(key) > 1:
            words = re.findall(r"[^\s,|{}]+", key)
            parts = words if re.search(r"[,|{]", key) else list(key)
            if len(set(parts)) == len(parts) and any(part in found for part in parts):
                raise InputError(
                    f"{key!r} could be one world or several. Write a set as {tuple(parts)!r}, or "
                    "list the worlds in frame=."
                )
    return tuple(sorted(found, key=lambda world: (type(world).__name__, _sort_key(world))))


def _sort_key(world: Hashable) -> Any:
    return world if isinstance(world, int | float) else str(world)


class MassFunction(FrozenMapping):
    """Masses that sum to 1, on sets of worlds. A key is one world, or a tuple or frozenset of them.

    `a & b` is Dempster's rule.

    Parameters
    ----------
    masses
        Masses by set, or (set, mass) pairs.
    frame
        All the worlds. The default is those that the sets mention.

    Examples
    --------
    >>> first = MassFunction({"ann": 0.6, ("ann", "bob"): 0.4})
    >>> both = first & MassFunction({"bob": 0.5, ("ann", "bob"): 0.5})
    >>> both.belief("ann"), both.plausibility("ann")
    (3/7, 5/7)
    """

    frame: tuple[Hashable, ...]
    _weights: FocalWeights
    _declared: bool

    def __init__(self, masses: Data, frame: Iterable[Hashable] | None = None) -> None:
        try:
            given: Any = (
                labelled(masses, "the masses").items() if has_labels(masses, [0]) else masses
            )
            pairs = [(k, m) for k, m in given]
        except ExactBayesError:
            raise
        except (TypeError, ValueError):
            raise InputError(
                f"Give the masses by set, as in {{'a': 0.6, ('a', 'b'): 0.4}}, not {masses!r:.60}."
            ) from None
        if frame is None and isinstance(masses, MassFunction):
            frame = masses.frame
        if frame is not None and not is_collection(frame):
            raise InputError(f"The frame must be a collection of worlds, not {frame!r:.60}.")
        keys = [key for key, _ in pairs]
        worlds = (
            _frame_of(keys)
            if frame is None
            else tuple(
                dict.fromkeys(
                    frame if isinstance(frame, Set | Mapping) else sequence(frame, "the frame")
                )
            )
        )
        if isinstance(frame, set | frozenset):
            worlds = _frame_of([frame])
        self._set(frame=worlds, _declared=frame is not None)
        names = [_SetName(key) for key in keys]
        given = (mass for _, mass in pairs)
        values = read_probabilities(dict(zip(names, given, strict=True)), "the masses").values()
        weights = weights_of(zip(map(self._bits, keys), values, strict=True))
        if 0 in weights:
            raise InputError("The empty set has mass, and only sets that can be true may have any.")
        self._set(_weights=weights)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {world: place for place, world in enumerate(self.frame)}

    @cached_property
    def _total(self) -> Any:
        return sum(self._weights.values())

    def _bits(self, statement: object) -> int:
        return sum(1 << self._places[world] for world in worlds_of(statement, self._places))

    def _worlds(self, bits: int) -> list[Hashable]:
        return [self.frame[i] for i, bit in enumerate(bin(bits)[:1:-1]) if bit == "1"]

    def _share(self, weight: Any, total: Any = None) -> sp.Expr:
        return to_expr(ONE * weight / (self._total if total is None else total))

    def __getitem__(self, statement: object) -> sp.Expr:
        return self._share(self._weights.get(self._bits(statement), 0))

    def __contains__(self, statement: object) -> bool:
        """Say whether a set is focal."""
        try:
            return self._bits(statement) in self._weights
        except KeyError:
            return False

    def __iter__(self) -> Iterator[frozenset[Hashable]]:
        return (frozenset(self._worlds(bits)) for bits in self._ordered)

    def __len__(self) -> int:
        return len(self._weights)

    @cached_property
    def _ordered(self) -> list[int]:
        return sorted(self._weights, key=lambda bits: (bits.bit_count(), bits))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, MassFunction) and set(self.frame) != set(other.frame):
            return False
        return Mapping.__eq__(self, other)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def belief(self, statement: Proposition) -> sp.Expr:
        """Return the mass of the sets that imply a statement.

        Parameters
        ----------
        statement
            A world, a set of worlds, or a function that says whether a world meets it.
        """
        outside = ~self._bits(statement)
        return self._share(sum(w for bits, w in self._weights.items() if not bits & outside))

    def plausibility(self, statement: Proposition) -> sp.Expr:
        """Return the mass of the sets that allow a statement: 1 less the belief in its negation.

        Parameters
        ----------
        statement
            A world, a set of worlds, or a function that says whether a world meets it.
        """
        inside = self._bits(statement)
        return self._share(sum(w for bits, w in self._weights.items() if bits & inside))

    def _joint(self, other: "MassFunction") -> tuple[tuple[Hashable, ...], FocalWeights]:
        """Return a frame for both, and the weights of the intersections, the empty one too."""
        if not isinstance(other, MassFunction):
            raise InputError(f"Only mass functions can be combined, not {other!r:.60}.")
        frame, theirs = self.frame, other._weights
        if frame != other.frame:
            frame = tuple(dict.fromkeys(frame + other.frame))
            for side in (self, other):
                if side._declared and len(side.frame) < len(frame):
                    extra = [world for world in frame if world not in side._places]
                    raise InputError(
                        f"The frames differ: {set_text(side.frame)} lacks {set_text(extra)}. "
                        "Give both mass functions the same frame=."
                    )
            bit = {world: 1 << place for place, world in enumerate(frame)}
            theirs = {sum(bit[w] for w in other._worlds(bits)): x for bits, x in theirs.items()}
        return frame, intersected(self._weights, theirs, len(frame))

    def __and__(self, other: "MassFunction") -> "MassFunction":
        frame, weights = self._joint(other)
        weights.pop(0, None)
        if not weights:
            raise InputError(
                "The mass functions are in total conflict: every set of one is disjoint from every "
                "set of the other, so Dempster's rule is undefined. Leave some mass on the whole "
                "frame."
            )
        return self._of(frame=frame, _weights=weights, _declared=self._declared or other._declared)

    def combine(self, *others: "MassFunction") -> "MassFunction":
        """Return the combination with independent evidence, by Dempster's rule.

        Parameters
        ----------
        *others
            The mass functions of further sources.
        """
        joint = self
        for other in others:
            joint &= other
        return joint

    def conflict(self, other: "MassFunction") -> sp.Expr:
        """Return the mass on contradictions, which Dempster's rule discards.

        Parameters
        ----------
        other
            The mass function of a second source.
        """
        weights = self._joint(other)[1]
        return self._share(weights.get(0, 0), self._total * other._total)

    def given(self, statement: Proposition) -> "MassFunction":
        """Return the combination with the certainty that a statement is true.

        Parameters
        ----------
        statement
            A world, a set of worlds, or a function that says whether a world meets it.
        """
        bits = self._bits(statement)
        if not any(bits & focal for focal in self._weights):
            raise InputError(
                f"Cannot condition on {set_text(self._worlds(bits))}, which is rejected: its "
                "plausibility is 0."
            )
        return self & self._of(frame=self.frame, _weights={bits: 1}, _declared=self._declared)

    def _table(self) -> Table:
        rows = ((set_text(self._worlds(b)), self._share(self._weights[b])) for b in self._ordered)
        return Table(["focal set", "mass"], rows)


class _SetName:
    """Names a mass in an error. A set may be a list, which cannot be a key, or be given twice."""

    def __init__(self, key: object) -> None:
        self._key = key

    def __repr__(self) -> str:
        return repr(self._key)
