"""Premises that list the values of variables, each with its chance."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from exact_bayes.checking.language.calculus import collected
from exact_bayes.checking.language.notation import slots_of
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import ONE, Term, add, all_of, conjuncts

#: The operators of all that has a value only under a distribution.
OF_CHANCE = frozenset({"density", "independent", "event", *MOMENTS})
#: Some variables, in order of their names, each with a number.
Case = tuple[tuple[str, Term], ...]


class Row(NamedTuple):
    """The premises that give chances of cases of the same variables, given the same case."""

    names: tuple[str, ...]
    given: Case
    premises: dict[Case, Term]

    @property
    def chances(self) -> dict[Case, Term]:
        """The chance of each case."""
        return {case: premise.args[1] for case, premise in self.premises.items()}

    @property
    def total(self) -> Term:
        """All its chances together. If that is 1, no other case occurs."""
        return collected(add(*self.chances.values()))


def _case(formulas: Iterable[Term]) -> Case | None:
    found = conjuncts(all_of(*formulas))
    if not all(f.op == "=" and [side.op for side in f.args] == ["var", "num"] for f in found):
        return None
    values = {f.args[0].value: f.args[1] for f in found}
    return tuple(sorted(values.items())) if len(values) == len(found) else None


def rows_of(stated: Iterable[Term]) -> list[Row]:
    """Return the rows that premises such as P(Y = 2 | X = 0) = 0.3 make up."""
    rows: dict[tuple[tuple[str, ...], Case], Row] = {}
    for premise in (p for p in stated if p.op == "=" and slots_of(p.args[0])):
        case, given = (_case(s.args[0] for s in side.args) for side in premise.args[0].args)
        if case and given is not None and premise.args[1].ops.isdisjoint(OF_CHANCE):
            key = tuple(name for name, _ in case), given
            rows.setdefault(key, Row(*key, {})).premises[case] = premise
    return list(rows.values())


def _values_in(cases: Iterable[Case]) -> dict[str, list[Term]]:
    found: dict[str, set[Term]] = {}
    for name, value in itertools.chain(*cases):
        found.setdefault(name, set()).add(value)
    return {name: sorted(values, key=lambda v: v.value) for name, values in found.items()}


def listed_values(stated: Sequence[Term], known: Mapping[str, list[Term]]) -> dict[str, list[Term]]:
    """Return all the values of each variable that is seen to have finitely many.

    They are `known`, or a premise lists them as a set, or their chances add up to 1 in every case
    of what they are given.
    """
    listed = dict(known)
    for premise in (p for p in stated if p.op == "or" and len(p.free) == 1):
        if all(options := [_case([option]) or () for option in premise.args]):
            listed = _values_in(options) | listed
    tables: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[Case, Row]] = {}
    for row in (row for row in rows_of(stated) if row.total == ONE):
        tables.setdefault((row.names, tuple(dict(row.given))), {})[row.given] = row
    for _, ((_, above), rows) in itertools.product(tables, tables.items()):
        cases = itertools.product(*([(n, v) for v in listed.get(n, ())] for n in above))
        if listed.keys() >= set(above) and all(case in rows for case in cases):
            listed = _values_in(case for row in rows.values() for case in row.premises) | listed
    return listed
