"""The random variables of a step, under one name each, and what its probabilities say of them.

The variable of a density p(x) is X. One that has no capital, as θ has none, gets the name R_θ.
"""

from __future__ import annotations

import re

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.bounds import Bounds, is_closed
from exact_bayes.checking.context.facts import NAMES, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.language.notation import TOTALS, everywhere, letter_of
from exact_bayes.exact.formula.operator import RELATIONS, Sort, stem_of
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.ellipses import written_as_series
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.spelling import GREEK_NAMES
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    call,
    conjuncts,
    family_of,
    indexed,
    negation,
    parts,
    rebuilt,
    relation,
    rewrite,
    var,
)

_POINT = "`at the point"
_LETTER = re.compile(r"(?:[pfP]|pi|Pr|bb\(P\))(?:_([A-Z]*)(?:\|([A-Z]+))?|_(\w+))?")
_INDICATOR = re.compile(r"(?:bold\(|bb\()?[1I]\)?_([A-Z]\d?)")


def point(variable: Term, value: Term) -> Term:
    """Return what stands for X = x in a density, where that has no probability of its own."""
    return relation(Term("apply", (variable, value), _POINT), "=", 1)


def is_point(event: Term) -> bool:
    """Say whether an event is one that `point` made."""
    return event.op == "=" and (event.args[0].op, event.args[0].value) == ("apply", _POINT)


def _holds(name: Term) -> Term:
    """A named event is that a variable of the same name is positive."""
    return relation(Term(name.op, name.args, f"R_{name.value}"), ">")


def _event_in(term: Term) -> Term:
    """Return the A of A^c, and of a union or an intersection of such."""
    is_negated = term.op == "pow" and term.args[1] in (var("c"), var("C"))
    is_joined = term.op == "extreme" and term.args[1].value in ("union", "intersection")
    return _event_in(term.args[0]) if is_negated or is_joined else term


def _is_capital(name: str) -> bool:
    return name[0].isupper() and name not in GREEK_NAMES


def _parameter(label: Term) -> Term | None:
    """Return the θ of E_θ."""
    found = re.fullmatch(r"\\([a-z]+)(?:_\{?(\d)\}?)?", label.value)
    if not found or found[1] not in GREEK_NAMES:
        return None
    return label.args[0] if label.args else var(found[1] + (found[2] or ""))


class StepVariables:
    """Reads the slots of a step's densities, and what its means are given, as events."""

    def __init__(self, whole: Term, context: Context) -> None:
        self.context, found = context, list(parts(whole))
        self.densities = [p for p in found if p.op == "density" and _LETTER.fullmatch(p.value)]
        self.means = [p for p in found if p.op in MOMENTS]
        slots = [s for d in self.densities for side in d.args for s in side.args]
        given = [item for mean in self.means for item in mean.args[-1].args]
        valued = names_in(
            *(slot for slot in slots if not slot.value and slot.ops & RELATIONS.keys())
        )
        valued |= names_in(*(arg for mean in self.means for arg in mean.args[:-1]))
        valued |= {
            name.upper() + end for name in context.modelled for end in ("", "[]") if name in "xyz"
        }
        self.events = {p.value for p in found if p.op == "event"}
        self.events |= {
            role_key(name).removesuffix("[]")
            for d in self.densities
            for slot in (*d.args[0].args, *d.args[1].args)
            if d.value == "P" and (name := _event_in(slot.args[0])).op in NAMES
            if _is_capital(name.value) and role_key(name) not in context.random | valued
        }
        #: The small letters that stand for random variables, with the names of those.
        self.renamed: dict[str, str] = {}
        self.random = {name for name in names_in(whole) if _is_capital(name)}
        formulas = (*(slot.args[0] for slot in slots if not slot.value), *given)
        for each in (p for formula in formulas for p in parts(formula) if p.op in RELATIONS):
            self._choose_random(each, whole)
        self.is_bounded = any(p.op[0] in "<>" for formula in formulas for p in parts(formula))
        self.subjects = {v for f in formulas for v in Bounds(self.random).variables(f)}
        #: The variables of its densities; and those of them that a sum runs over.
        self.dense, self.summed = set[Term](), set[Term]()
        totals = {p.value: p.op for p in found if p.op in TOTALS}
        for density in self.densities:
            for variable, value in filter(None, self._points(density)):
                kinds = {totals[name] for name in value.free if name in totals}
                (self.summed if kinds and kinds <= {"sum", "sum_over"} else self.dense).add(
                    variable
                )
        marks = (match[3] for d in self.densities if (match := _LETTER.fullmatch(d.value)))
        self.dense = (self.dense | {var(f"R_{mark}") for mark in marks if mark}) - self.summed
        self.bound = set(map(stem_of, totals))
        self.random |= {role_key(variable) for variable in self.dense | self.summed}
        self.random |= {f"R_{name}{end}" for name in self.events for end in ("", "[]")}
        self.random |= {role_key(_holds(var(name)).args[0]) for name in self.events}
        self.unsaid = self._unsaid(whole, given)

    def _choose_random(self, event: Term, whole: Term) -> None:
        """Any name may be taken as random, if it is so throughout. One in each relation must be."""
        names = [
            p for side in event.args for p in parts(side) if p.op in NAMES and "`" not in p.value
        ]
        keys = list(map(role_key, names))
        known = [key for key in keys if key in self.context.random or re.search("hat|bar", key)]
        if self.random.isdisjoint(keys) and not keys:
            raise TooHard
        is_seen = any(key in self.random or key in self.renamed for key in keys)
        for key in [key for key in known if key not in self.random] or keys[: not is_seen]:
            name = self.name_for(key.removesuffix("[]"))
            if name in whole.free:
                name = f"R_{name}"
            self.renamed[key] = name
            self.random.add(name + "[]" * key.endswith("[]"))

    def name_for(self, stem: str) -> str:
        """Return the name of the random variable whose values a name has."""
        return stem if _is_capital(stem) else stem.upper() if len(stem) == 1 else f"R_{stem}"

    def _renamed(self, term: Term, names: dict[str, str]) -> Term:
        def rule(part: Term) -> Term | None:
            if is_closed(part):
                return part
            if part.op not in NAMES or "`" in part.value or role_key(part) not in names:
                return None
            own = family_of(part) or part.value
            return Term(part.op, part.args, names[role_key(part)] + part.value[len(own) :])

        return rewrite(term, rule)

    def _points(self, density: Term) -> list[tuple[Term, Term] | None]:
        """Return the variable and the value of each slot, or None for one that is an event."""
        match = _LETTER.fullmatch(density.value)
        assert match
        found: list[tuple[Term, Term] | None] = []
        for side, letters in zip(density.args, (match[1], match[2]), strict=True):
            named = [slot for slot in side.args if slot.value and slot.value[0] != "#"]
            for slot in side.args:
                value, stem = slot.args[0], slot.value.removesuffix("[]")
                if slot.value.startswith("#"):
                    stem = stem_of(value.value).rstrip("0123456789") if value.op == "var" else stem
                elif letters and len(letters) == len(named) == 1:
                    stem = letters
                elif stem.rstrip("0123456789") in GREEK_NAMES and side is density.args[1]:
                    stem = stem.rstrip("0123456789")
                is_event = not slot.value or slot.value == "..." or self._named_event(value)
                name = "" if is_event else self.name_for(stem)
                variable = indexed(name, slot.args[1:]) if slot.args[1:] else var(name)
                found.append(None if is_event else (variable, value))
        return found

    def _unsaid(self, whole: Term, given: list[Term]) -> set[tuple[Term, Term]]:
        """Return the parameters that all the densities have, and that the means leave unsaid."""
        each = [{p for p in self._points(d)[len(d.args[0].args) :] if p} for d in self.densities]
        shared = set.intersection(*each) if each and self.means and not given else set()
        return {
            (variable, value)
            for variable, value in shared
            if variable.value[2:] in GREEK_NAMES and value.free <= whole.free
        }

    def _named_event(self, term: Term) -> Term | None:
        is_negated = term.op == "pow" and _event_in(term) != term
        name = term.args[0] if is_negated else term
        if name.op not in NAMES or (family_of(name) or name.value) not in self.events:
            return None
        return negation(_holds(name)) if is_negated else _holds(name)

    def given_variables(self, density: Term) -> tuple[list[Term], Term] | None:
        """Return the events of a probability that is given only random variables, and those."""
        subjects, given = (side.args for side in density.args)
        names = [slot.args[0] for slot in given]
        is_own = all(
            n.op in NAMES and _is_capital(n.value) and not self._named_event(n) for n in names
        )
        if not (names and is_own) or any(slot.value for slot in subjects):
            return None
        return [self.of_event(slot.args[0]) for slot in subjects], call("tuple", *names)

    def is_of_events(self, density: Term) -> bool:
        """Say whether a density is the probability of events."""
        return is_closed(density) or all(self._named_event(s.args[0]) for s in density.args[0].args)

    def of_event(self, event: Term) -> Term:
        """Return an event, of names or of relations, as a formula about random variables."""
        if event.op == "event":
            return _holds(indexed(event.value, event.args) if event.args else var(event.value))
        if event.op in ("and", "or"):
            return rebuilt(event, tuple(map(self.of_event, event.args)))
        if event.op == "not":
            return negation(self.of_event(event.args[0]))
        if event.op == "extreme" and event.args[1].value in ("union", "intersection"):
            inner = event.args[0]
            inner = self.of_event(inner.args[0] if inner.op == "indicator" else inner)
            return self._run(event, inner)
        if named := self._named_event(event):
            return named
        if event.op not in RELATIONS:
            raise TooHard
        event = self._renamed(event, self.renamed)
        name, value = event.args
        is_dense = event.op == "=" and name in self.dense and not Bounds(self.random).moves(value)
        return point(name, value) if is_dense else event

    def _run(self, over: Term, event: Term) -> Term:
        """Return the union or the intersection of events, as a bound on a product."""
        is_union, ends = over.args[1].value in ("union", "max"), over.args[1].args
        if len(ends) != 2:
            raise TooHard
        each = Term("indicator", (negation(event) if is_union else event,), "P")
        return relation(Term("product", (each, *ends), over.value), "<" if is_union else ">=", 1)

    def as_product(self, event: Term, bounds: Bounds) -> Term | None:
        """Return the indicator of an event about all the members of a family, or about some."""
        side = event.args[0] if event.op[0] in "<>" else ONE
        if side.op == "extreme" and side.args[1].value in ("max", "min") and side.args[1].args[1:]:
            is_all = ("<" in event.op) == (side.args[1].value == "max")
            inner = bounds.solved(relation(side.args[0], event.op, event.args[1]))
            each = Term("indicator", (inner if is_all else negation(inner),), "P")
            run = Term("product", (each, *side.args[1].args), side.value)
            return run if is_all else 1 - run
        if side.op == "product" and event.args[1] == ONE and "indicator" in side.ops:
            return {">=": side, "<": 1 - side}.get(event.op)
        return None

    def of_density(self, density: Term) -> tuple[list[Term], list[Term]]:
        """Return the events that a density or a probability is of, and those that it is given."""
        match = _LETTER.fullmatch(density.value)
        if not match or (match[3] and match[3] not in GREEK_NAMES):
            raise TooHard
        points, sides = iter(self._points(density)), []
        for side in density.args:
            events, ends = [], set[Term]()
            for slot, pair in zip(side.args, points, strict=False):
                if slot.value == "...":
                    ends |= set(around := list(map(self.of_event, slot.args[0].args)))
                    events.append(self._between(around))
                elif pair is None:
                    events += conjuncts(self.of_event(slot.args[0]))
                elif Bounds(self.random).moves(pair[1]):
                    raise TooHard
                elif pair not in self.unsaid:
                    variable, value = pair
                    events.append(
                        relation(variable, "=", value) if variable in self.summed else point(*pair)
                    )
            sides.append([event for event in events if event not in ends])
        parameter = (var(f"R_{match[3]}"), var(match[3])) if match[3] else None
        return sides[0], sides[1] + ([point(*parameter)] if parameter else [])

    def _between(self, ends: list[Term]) -> Term:
        """Return the events from one to another, as in X_1 <= t, ..., X_n <= t."""
        first, *last = ([Term("indicator", (end,), "P")] for end in ends)
        found = written_as_series("product", first, last[0]) if last else None
        if not found:
            raise TooHard
        return relation(found[0], ">=", 1)

    def in_mean(self, mean: Term) -> Term:
        """Return a moment with the names that are random in it renamed."""
        given = {item.value for item in mean.args[-1].args if item.op == "var"}
        own = names_in(*mean.args[:-1])
        names = {
            name: capital
            for name in own & self.bound - given
            if var(capital := self.name_for(name)) in self.dense | self.summed
            and capital not in own
        }

        def rule(part: Term) -> Term | None:
            if part.op == "slot" and len(part.value) == 1:
                return Term("slot", part.args, letter_of(part.value))
            found = _INDICATOR.fullmatch(part.value) if part.op == "var" else None
            event = self._named_event(var(found[1])) if found else None
            return event and Term("indicator", (event,), "P")

        bodies = (self._renamed(arg, self.renamed | names) for arg in mean.args[:-1])
        return rebuilt(mean, (*(everywhere(body, rule) for body in bodies), mean.args[-1]))

    def given(self, mean: Term) -> list[Term]:
        """Return what a mean is given, if that is only events and values."""
        events: list[Term] = []
        for item in mean.args[-1].args:
            value = _parameter(item) if item.op == "label" else item
            if item.sort is Sort.FORMULA or self._named_event(item):
                events += conjuncts(self.of_event(item))
                continue
            if value is None or value.op != "var" or _is_capital(value.value):
                raise TooHard
            stem = stem_of(value.value)
            variable = var(
                self.name_for(stem.rstrip("0123456789") if stem[:-1] in GREEK_NAMES else stem)
            )
            if variable not in self.dense | self.summed:
                raise TooHard
            is_summed = variable in self.summed
            events.append(relation(variable, "=", value) if is_summed else point(variable, value))
        return events

    def is_constant(self, term: Term) -> bool:
        """Say whether a term may go inside a mean, and none of its names be averaged over there."""
        random = {*map(role_key, self.subjects | self.dense | self.summed)}
        random |= names_in(*(arg for mean in self.means for arg in mean.args[:-1])) & self.random
        return names_in(term).isdisjoint(
            random | {n for n in self.context.random if _is_capital(n)}
        )
