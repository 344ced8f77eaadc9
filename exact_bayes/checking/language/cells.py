"""Probabilities and means of variables, as sums over the cells of their joint table.

The formulas of a problem cut each variable's range into pieces, and a cell is one piece of each.
Any distribution over the cells is that of some variables, so the cells' chances stand for the
variables exactly: in proofs, in counterexamples and in bounds.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.checking.language.events import name_of
from exact_bayes.checking.language.listings import OF_CHANCE
from exact_bayes.checking.language.notation import in_means, slots_of
from exact_bayes.checking.language.recoding import as_chance
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import (
    ZERO,
    Term,
    add,
    all_of,
    mul,
    negation,
    parts,
    relation,
    rewrite,
    substitute,
    var,
)
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working


class Portion(NamedTuple):
    """Values of a variable that no formula tells apart: one of them, and all of them as text."""

    point: Term
    text: str


Cell = tuple[Portion, ...]


def holds_at(formula: Term, values: Mapping[str, Term]) -> bool:
    """Say whether a formula holds at some numbers. Raises `TooHard` if they do not settle it."""
    at = Evaluator(Point({name: value.value for name, value in values.items()}), Budget(1))
    if formula.free <= values.keys() and formula.ops.isdisjoint(OF_CHANCE):
        with working(64), suppress(Undefined):
            if at.truth(all_of(*conditions(formula))) and (holds := at.truth(formula)) is not None:
                return holds
    raise TooHard


@dataclass(frozen=True)
class Numbering:
    """Numbers for the values that are none: an event is 1 or 0, and each label has its own."""

    events: Set[str]
    #: For each variable whose values are names, as in `Box = red`, the number of each.
    labels: Mapping[str, Mapping[Term, Term]]

    def __call__(self, formula: Term) -> Term:
        """Return a formula about numbers alone."""

        def rule(part: Term) -> Term | None:
            if part.op == "not":
                return negation(rewrite(part.args[0], rule))
            if part.op in RELATIONS and (own := self.labels.get(part.args[0].value)):
                if part.args[1] not in own:
                    raise TooHard
                return relation(part.args[0], part.op, own[part.args[1]])
            name = name_of(part) if part.op == "event" else part.value if part.op == "var" else ""
            return relation(var(name), "=", 1) if name in self.events else None

        def plain(part: Term) -> Term | None:
            is_denial = part.op == "!=" and part.args[0].value in self.events
            return relation(part.args[0], "=", 0) if is_denial else None

        return rewrite(rewrite(formula, rule), plain) if self.events or self.labels else formula


@dataclass(frozen=True)
class JointTable:
    """Each variable's pieces, and the chance of each cell that is possible."""

    pieces: Mapping[str, Sequence[Portion]]
    chances: Mapping[Cell, Term]
    numbered: Numbering
    #: The variables whose every piece is one value, and the comparisons that cut the others.
    finite: Set[str]
    cuts: Set[Term]
    #: Every name that is random.
    random: Set[str]

    def _values(self, cell: Cell) -> dict[str, Term]:
        return {name: piece.point for name, piece in zip(self.pieces, cell, strict=True)}

    def _within(self, formulas: Iterable[Term]) -> list[Cell]:
        formula = self.numbered(all_of(*formulas))
        for part in (p for p in parts(formula) if p.op in RELATIONS and p.free - self.finite):
            if part not in self.cuts and negation(part) not in self.cuts:
                raise TooHard
        return [cell for cell in self.chances if holds_at(formula, self._values(cell))]

    def _total(self, cells: Iterable[Cell]) -> Term:
        return as_chance(add(*map(self.chances.__getitem__, cells)))

    def _chance(self, events: Sequence[Term], given: Sequence[Term] = ()) -> Term:
        joint = self._total(self._within([*events, *given]))
        return joint / self._total(self._within(given)) if given else joint

    def _mean(self, body: Term, given: Sequence[Term]) -> Term:
        numbers = self.finite - self.numbered.labels.keys() - self.numbered.events
        if body.free & self.random - numbers:
            raise TooHard
        cells = self._within(given)
        for cell, need in itertools.product(cells, conditions(body)):
            # A cell in which the body is undefined may have no chance.
            if need.free & numbers and not holds_at(need, self._values(cell)):
                raise TooHard
        values = [substitute(body, self._values(cell)) for cell in cells]
        total = add(*(v * self.chances[c] for v, c in zip(values, cells, strict=True) if v != ZERO))
        return total / self._total(cells) if given else total

    def independence(self, premise: Term) -> Iterator[Term]:
        """Yield the equations that say that some groups of variables are independent."""
        *groups, given = ([x.value for x in group.args] for group in premise.args)
        is_plain = all(x.op == "var" for group in premise.args for x in group.args)
        is_apart = sum(map(len, (*groups, given))) == len(premise.free)
        if not (is_plain and is_apart and self.finite >= set(given)):
            raise TooHard
        places = {name: place for place, name in enumerate(self.pieces) if name in premise.free}

        def total(case: Mapping[str, Portion], names: Iterable[str]) -> Term:
            fixed = [(places[name], case[name]) for name in names if name in case]
            cells = (cell for cell in self.chances if all(cell[k] == p for k, p in fixed))
            return add(*map(self.chances.__getitem__, cells))

        for pieces in itertools.product(*map(self.pieces.__getitem__, places)):
            case = dict(zip(places, pieces, strict=True))
            below = [total(case, given)] * (len(groups) - 1) if given else []
            apart = (total(case, [*group, *given]) for group in groups)
            yield relation(mul(total(case, places), *below), "=", mul(*apart))

    def __call__(self, term: Term) -> Term:
        """Return a term in the cells' chances. Raises `TooHard` if they do not fix it."""

        def rule(part: Term) -> Term | None:
            if part.op == "P" and self.numbered.events:
                return self._chance(part.args)
            if slots_of(part):
                return self._chance(*([slot.args[0] for slot in side.args] for side in part.args))
            if part.op == "independent" and part.free <= self.finite:
                return all_of(*self.independence(part))
            if part.op == "expect":
                return self._mean(rewrite(part.args[0], rule), part.args[1].args)
            return (means := in_means(part)) and rewrite(means, rule)

        found = rewrite(term, rule)
        if found.free & self.random or found.ops & OF_CHANCE - {"event"}:
            raise TooHard
        return found
