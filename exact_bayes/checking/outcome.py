"""A problem for the checker, and what came of it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy as sp
from flint import fmpq

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.language.evaluate import Point, as_term
from exact_bayes.checking.language.events import Events
from exact_bayes.checking.language.recoding import SMALL, Recoding
from exact_bayes.checking.search.points import exact_evaluator
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.symbolic import to_sympy
from exact_bayes.exact.formula.terms import FALSE, Term
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import from_fmpq, working

_DESCRIBING_SECONDS = 1


@dataclass(frozen=True)
class Problem:
    """A goal, to be decided wherever the premises hold and they and `assumed` are defined.

    With `needs_case`, a proof only counts once such a case has been found.
    """

    premises: tuple[Term, ...]
    assumed: tuple[Term, ...]
    goal: Term
    needs_case: bool = True


@dataclass(frozen=True)
class Outcome:
    """What was found. A "vacuous" problem has no case at all."""

    status: Literal["proved", "refuted", "vacuous", "undecided"]
    methods: tuple[str, ...] = ()
    #: What had to be added so that every term is defined.
    needs: tuple[Term, ...] = ()
    point: Point | None = None
    events: Events = field(default_factory=lambda: Events(()))
    values: dict[str, sp.Expr] = field(default_factory=dict)
    failing: Term | None = None
    sides: tuple[sp.Expr, ...] = ()
    recoding: Recoding = field(default_factory=Recoding)
    #: What cut the search short, such as the time limit.
    stopped_by: str | None = None

    @property
    def conditions(self) -> tuple[str, ...]:
        """The `needs`, as text."""
        return tuple(dict.fromkeys(map(str, self.needs)))

    def under(self, recoding: Recoding) -> Outcome:
        """Complete the tables of a network. The model of a small one lists its atoms instead."""
        network, point = recoding.network, self.point
        if not (network and point):
            return replace(self, recoding=recoding)
        free = (place for place in network.places(network.parents) if place not in network.entries)
        names = [network.entry(*place).value for place in free]
        point = replace(point, values=dict.fromkeys(names, fmpq(1, 2)) | point.values)
        if len(network.parents) > SMALL:
            values = self.values | {name: to_sympy(as_term(point.values[name])) for name in names}
            return replace(self, point=point, values=values, recoding=recoding)
        known = {p: point.put_into(network.entry(*p)) for p in network.places(network.parents)}
        events, network = Events(tuple(sorted(network.parents))), replace(network, entries=known)
        chances = {atom: network.chance(events.event_of(atom)) for atom in events.in_table_order()}
        point.atoms = {atom: c.value if c.op == "num" else c for atom, c in chances.items()}
        values = {name: value for name, value in self.values.items() if name not in names}
        recoding = replace(recoding, network=None)
        return replace(self, point=point, events=events, values=values, recoding=recoding)


def exact_value(term: Term, point: Point, budget: Budget) -> sp.Expr:
    """Return the value of a term at a point at which it is defined."""
    with working(256):
        value = exact_evaluator(point, budget).value(term)
    return from_fmpq(value) if isinstance(value, fmpq) else to_sympy(point.put_into(term))


def _failing_part(goal: Term, point: Point, budget: Budget) -> Term:
    with working(256):
        truth = exact_evaluator(point, budget).truth
        while goal.op == "and":
            goal = next((part for part in goal.args if truth(part) is False), FALSE)
    return goal.args[-1] if goal.op == "or" and goal.args else goal  # an implication's conclusion


def refutation(goal: Term, point: Point, events: Events, roomy: bool) -> Outcome:
    """Describe a verified counterexample: its values, the part that fails and that part's sides."""
    budget = Budget(_DESCRIBING_SECONDS, roomy)
    # Bound variables have a backtick in their names; so have SymPy's dummies, which are kept.
    named = {k: v for k, v in sorted(point.values.items()) if "`" not in k or "`d" in k}
    point, failing = replace(point, values=dict(point.values), draw=None), goal
    sides: tuple[sp.Expr, ...] = ()
    with suppress(TooHard, Undefined, OutOfTime, ExactBayesError):
        failing = _failing_part(goal, point, budget)
        if failing.op in RELATIONS:
            sides = tuple(exact_value(side, point, budget) for side in failing.args)
    values = {name: to_sympy(as_term(value)) for name, value in named.items()}
    return Outcome("refuted", (), (), point, events, values, failing, sides)
