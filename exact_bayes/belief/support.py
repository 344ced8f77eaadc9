"""Support functions over finitely many worlds."""

from collections.abc import Hashable, Mapping
from typing import Any

from exact_bayes.belief.calculi import CLASSICAL_LOGIC, DISBELIEF, POSSIBILITY, PROBABILITY
from exact_bayes.belief.structures import SupportStructure, same
from exact_bayes.belief.worlds import Proposition, set_text, worlds_of
from exact_bayes.data.inputs import Data
from exact_bayes.data.probabilities import read_probabilities
from exact_bayes.data.reading import labelled
from exact_bayes.exact.display import Table
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.mapping import FrozenMapping
from exact_bayes.exact.names import find_key, find_name

_STANDARD = {c.name: c for c in (PROBABILITY, POSSIBILITY, CLASSICAL_LOGIC, DISBELIEF)}


def _read_supports(structure: SupportStructure, supports: object) -> dict[Hashable, Any]:
    if structure == PROBABILITY:
        return read_probabilities(supports)
    values = {}
    for world, value in labelled(supports, "the supports").items():
        try:
            values[world] = structure._read(value)
        except InputError as error:
            raise InputError(f"In the world {world!r}: {error}") from None
    total = structure._total(values.values())
    if not same(total, structure.full):
        raise InputError(
            f"Under {structure.name}, the supports of all the worlds sum to {total}, and they "
            f"must sum to the full support, {structure.full}."
        )
    return values


class SupportFunction(FrozenMapping):
    """The support of each world under one calculus. Call it for the support of a statement.

    A statement is a world, a collection of worlds, or a function that says in which it holds.

    Parameters
    ----------
    structure
        A `SupportStructure`, or the name of one of the four standard ones.
    supports
        The support of each world.

    Examples
    --------
    >>> ranks = SupportFunction("disbelief", {"sun": 0, "rain": 1, "snow": 3})
    >>> ranks({"rain", "snow"}), ranks.given({"rain", "snow"})["snow"]
    (1, 2)
    """

    _noun = "world"
    structure: SupportStructure
    _values: dict[Hashable, Any]

    def __init__(self, structure: SupportStructure | str, supports: Data) -> None:
        if not isinstance(structure, SupportStructure):
            if not isinstance(structure, str):
                raise InputError(f"Give the calculus first, and not {structure!r:.60}.")
            structure = _STANDARD[find_name(structure, _STANDARD, "calculus")]
        self._set(structure=structure, _values=_read_supports(structure, supports))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, SupportFunction) and other.structure != self.structure:
            return False
        return self._values == dict(other) if isinstance(other, Mapping) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.structure, frozenset(self._values.items())))

    def __call__(self, statement: Proposition, given: Proposition = None) -> Any:
        """Return the support of a statement, or its support `given` another."""
        values = (self if given is None else self.given(given))._values
        return self.structure._total(values[world] for world in worlds_of(statement, values))

    def rejects(self, statement: Proposition) -> bool:
        """Say whether a statement has the null support.

        Parameters
        ----------
        statement
            A world, a set of worlds, or a function that says whether a world meets it.
        """
        return same(self(statement), self.structure.null)

    def accepts(self, statement: Proposition) -> bool:
        """Say whether a statement's negation is rejected, which is more than full support.

        Parameters
        ----------
        statement
            A world, a set of worlds, or a function that says whether a world meets it.
        """
        holds = set(worlds_of(statement, self._values))
        return self.rejects([world for world in self if world not in holds])

    def given(self, statement: Proposition) -> "SupportFunction":
        """Return the support function conditioned on a statement that it does not reject.

        Parameters
        ----------
        statement
            A world, a set of worlds, or a function that says whether a world meets it.
        """
        structure, worlds = self.structure, worlds_of(statement, self._values)
        total = self(worlds)
        if same(total, structure.null):
            raise InputError(
                f"Cannot condition on {set_text(worlds)}, which is rejected: under "
                f"{structure.name} its support is {total}, the null support."
            )
        scaled = {world: structure._scale(self._values[world], total) for world in worlds}
        return self._of(structure=structure, _values=dict.fromkeys(self, structure.null) | scaled)

    def unscale(self, conditionals: Data) -> "SupportFunction":
        """Return the joint support of pairs (world, case), from the cases' supports in each world.

        Parameters
        ----------
        conditionals
            For each world, the support of each case.

        Examples
        --------
        >>> sky = SupportFunction("possibility", {"clear": 1, "grey": 0.5})
        >>> joint = sky.unscale({"clear": {"dry": 1, "wet": 0.1}, "grey": {"dry": 0.4, "wet": 1}})
        >>> joint["grey", "dry"], joint(lambda pair: pair[1] == "wet")
        (1/5, 1/2)
        """
        structure = self.structure
        joint: dict[Hashable, Any] = {}
        given = labelled(conditionals, "the conditional supports")
        rows = {find_key(world, self._values, "world"): row for world, row in given.items()}
        for world, support in self._values.items():
            if world not in rows:
                if same(support, structure.null):
                    continue
                raise InputError(f"The supports given {world!r} are missing.")
            row = rows[world]
            if isinstance(row, SupportFunction) and row.structure != structure:
                raise InputError(
                    f"The supports given {world!r} are under {row.structure.name}, and "
                    f"{structure.name} is needed."
                )
            for case, value in _read_supports(structure, row).items():
                joint[world, case] = structure._unscale(value, support)
        return self._of(structure=structure, _values=joint)

    def _table(self) -> Table:
        return Table(["world", self.structure.name], self._values.items())
