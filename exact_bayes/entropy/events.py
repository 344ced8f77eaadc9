"""The events and the random variables over some cells."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

from sympy import Expr, Symbol

from exact_bayes.data.atoms import truth_table
from exact_bayes.data.reading import has_labels, is_collection, labelled
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.statement import Relation, read_statement
from exact_bayes.exact.formula.tree import CONNECTIVES, Node, holds
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import ONE, ZERO, Row, Scalar, is_rational, scalar, to_expr
from exact_bayes.exact.logic import leaves, simplified
from exact_bayes.exact.names import find_key, is_among
from exact_bayes.exact.numbers import read_number
from exact_bayes.exact.ratios import as_ratio
from exact_bayes.exact.sign import sign


def _value(entry: object, what: str) -> Scalar:
    return ONE * entry if type(entry) is int else scalar(read_number(entry, what))


def parse_event(text: str) -> tuple[Node, ...]:
    """Return the tree of an event, and of its condition if it has one after `|`."""
    node = parse(text if re.match(r"\s*P\s*\(", text) else f"P({text})")
    if node.kind != "probability":
        raise InputError(f"{text!r} is not one event.")
    return node.children


class CellEvents:
    """What can be said of cells.

    A cell is an event. So is each part of a tuple, and each event of a whole table of atoms such as
    `A and not B`. Where the cells are numbers, X is the number.
    """

    def __init__(
        self, names: Sequence[Hashable], events: object = None, variables: object = None
    ) -> None:
        self.names = names
        self.named = {
            event: set(map(self._place, members if is_collection(members) else [members]))
            for event, members in labelled({} if events is None else events, "the events").items()
        }
        given = labelled({} if variables is None else variables, "the variables")
        self.given = {Symbol(str(name)): self._variable(name, v) for name, v in given.items()}

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def parts(self) -> dict[Hashable, set[int] | None]:
        """The cells that share a part. None marks one that stands in several positions."""
        found: dict[Hashable, set[int] | None] = {}
        positions: dict[Hashable, int] = {}
        for place, name in enumerate(self.names):
            for position, part in enumerate(name) if isinstance(name, tuple) else ():
                if positions.setdefault(part, position) != position:
                    found[part] = None
                elif (members := found.setdefault(part, set())) is not None:
                    members.add(place)
        if len(atoms := truth_table(self.names)) == len(self.names):
            for atom, events in atoms.items():
                for event in events:
                    found.setdefault(event, set()).add(self.places[atom])  # type: ignore[union-attr]
        return {part: members for part, members in found.items() if part not in self.places}

    @cached_property
    def variables(self) -> dict[Symbol, Row]:
        """The value of each variable in each cell."""
        if self.given or not all(issubclass(t, Real | Expr) for t in set(map(type, self.names))):
            return self.given
        return {Symbol("X"): [_value(name, "a cell") for name in self.names]}

    @cached_property
    def _known(self) -> dict[Hashable, set[int] | int | None]:
        """Each name of an event: a cell's place, or the places of several."""
        return {**self.parts, **self.places, **self.named}

    def named_by(self, name: Hashable) -> set[int]:
        """Return the cells of the event that has just this name, or none if no one event has."""
        members = self._known.get(name)
        return {members} if isinstance(members, int) else members or set()

    def _place(self, name: object) -> int:
        return self.places[find_key(name, self.places, "cell")]

    def _variable(self, name: Hashable, values: object) -> Row:
        given = labelled(values, f"the values of {name}")
        places = map(self._place, given) if has_labels(values, self.names) else iter(given)
        by_place = dict(zip(places, given.values(), strict=True))
        if by_place.keys() != set(range(len(self.names))):
            raise InputError(f"The variable {name} needs one value for each cell.")
        what = f"a value of {name}"
        return [_value(by_place[place], what) for place in range(len(self.names))]

    def values(self, formula: Expr, text: str, places: Sequence[int]) -> Row:
        """Return the value of a formula in the variables, in some cells."""
        if (row := self._at_once(formula)) is not None:
            return [row[place] for place in places]
        return [_value(formula.xreplace(self._point(place)), text) for place in places]

    def _at_once(self, formula: Expr) -> Row | None:
        """Return every value of a variable, or of a rational polynomial in one."""
        for name, row in self.variables.items():
            if formula == name:
                return row
            if is_rational(row) and (ratio := as_ratio(formula, name)) and ratio[1].degree() == 0:
                return list(map(ratio[0] / ratio[1][0], row))
        return None

    def _point(self, place: int) -> dict[Symbol, Expr]:
        return {name: to_expr(row[place]) for name, row in self.variables.items()}

    def _members(self, leaf: Node) -> set[int]:
        if leaf.kind in ("name", "number"):
            members = self._known[event := find_key(leaf.value, self._known, "cell or event")]
            if members is None:
                raise leaf.error(f"{event!r} stands in several positions. Name it with events=.")
            return {members} if isinstance(members, int) else members
        statement = read_statement(leaf, self.variables, closed=True)
        gaps = {relation: relation.left - relation.right for relation in leaves(statement)}
        rows = {relation: (gap, self._at_once(gap)) for relation, gap in gaps.items()}
        if isinstance(statement, Relation) and (row := rows[statement][1]) is not None:
            signs = RELATIONS[statement.op]
            return {place for place, gap in enumerate(row) if (gap > 0) - (gap < 0) in signs}

        def inside(place: int) -> bool:
            def is_met(relation: Relation) -> bool:
                gap, row = rows[relation]
                value = gap.xreplace(self._point(place)) if row is None else to_expr(row[place])
                return sign(value) in RELATIONS[relation.op]

            return simplified(statement, is_met)

        return set(filter(inside, range(len(self.names))))

    def _cells(self, event: Node) -> set[int]:
        if event.kind not in CONNECTIVES:
            return self._members(event)
        members: dict[Node, set[int]] = {}
        holds(event, lambda leaf: bool(members.setdefault(leaf, self._members(leaf))))
        kinds = [set(range(len(self.names)))]  # of cells that no leaf tells apart
        for own in members.values():
            kinds = [part for kind in kinds for part in (kind & own, kind - own) if part]

        def occurs(kind: set[int]) -> bool:
            place = next(iter(kind))
            return holds(event, lambda leaf: place in members[leaf])

        return set().union(*filter(occurs, kinds))

    def indicator(self, event: Node) -> Row:
        """Return 1 for each cell in which an event occurs, and 0 for the others."""
        cells = self._cells(event)
        return [ONE if place in cells else ZERO for place in range(len(self.names))]

    def read(self, event: Any) -> list[set[int]]:
        """Return the cells of a name, a list of cells or a formula, and then of its condition."""
        if is_among(event, self.places):
            return [{self.places[event]}]
        if is_among(event, self.named):
            return [self.named[event]]
        if is_among(event, self.parts) and (members := self.parts[event]) is not None:
            return [members]
        if isinstance(event, str):
            return list(map(self._cells, parse_event(event)))
        several = is_collection(event) and not isinstance(event, tuple)
        return [set(map(self._place, event if several else [event]))]
