"""What a document has stated so far, and the rewriting of terms by its equations."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from exact_bayes.checking.budget import Budget
from exact_bayes.checking.context.points import can_hold
from exact_bayes.exact.formula.operator import RELATIONS, stem_of
from exact_bayes.exact.formula.operators.arithmetic import raised
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.terms import (
    BINDERS,
    HALF,
    RATIONAL,
    Term,
    body_at,
    call,
    family_of,
    indices_of,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
    whole,
)

_MOST_FOR_A_HEAD = 6
_MOST_STATEMENTS = 60
NAMES = ("var", "index")


@dataclass(eq=False)
class Fact:
    """A formula that a document states, as it was read."""

    formula: Term
    #: The lines that it rests on, and those of them that are undecided.
    places: tuple[Any, ...]
    doubts: tuple[Any, ...] = ()
    labels: frozenset[str] = frozenset()
    #: When it was stated, in displays from the start.
    time: int = 0
    #: Whether it adds nothing, having been proved; or must not be used, resting on a refuted step.
    is_derived: bool = False
    is_tainted: bool = False
    #: Whether it is only a hypothesis, as after "H_0:", or is from a case that has ended.
    is_hypothesis: bool = False
    #: Whether it is one case of several, as after "if".
    is_case: bool = False
    #: Whether it was given to the checker, and so holds past the end of a topic.
    is_given: bool = False
    #: Whether it is from an earlier topic; and whether it holds only under a condition beside it.
    is_old: bool = False
    is_partial: bool = False
    #: The number of the part of the document in which it was stated.
    order: int = 0

    @property
    def is_value_of_case(self) -> bool:
        """Whether it gives something a number, in one case of several."""
        is_equation = self.is_case and self.formula.op == "="
        return is_equation and all(name[0] in "I01" for name in self.formula.args[1].free)


@lru_cache(maxsize=4096)
def names_in(*terms: Term) -> frozenset[str]:
    """Return the free names and the families in terms."""
    free = frozenset().union(*(term.free for term in terms))
    found = (part for term in terms for part in parts(term))
    return frozenset(
        role_key(p) for p in found if p.op == "index" or (p.op == "var" and p.value in free)
    )


def unknown_names(*terms: Term) -> frozenset[str]:
    """Return the names in terms, less those of an identity matrix and of zeros and ones."""
    return frozenset(n for n in names_in(*terms) if not re.fullmatch(r"[I01](_\w+)?(\[\])?", n))


def head_of(term: Term) -> Hashable | None:
    """Return what all the terms share that a rule for this one could match; None for arithmetic."""
    if term.op in NAMES:
        return role_key(term)
    if term.op == "pow" and term.args[0].op in NAMES and whole(term.args[1]) == 2:
        return role_key(term.args[0])
    if term.op in ("add", "mul", "num", "pow", "const", "infinity", "exp", "ite", "where", "tuple"):
        return None
    return term.op, term.value if term.op in ("apply", "density") else None


def _families(term: Term) -> set[str]:
    return {name for name in names_in(term) if name.endswith("[]")}


def _match(pattern: Term, term: Term, variables: frozenset[str], found: dict[str, Term]) -> bool:
    if pattern.op == "var" and pattern.value in variables:
        return found.setdefault(pattern.value, term) == term
    if pattern.free.isdisjoint(variables) and BINDERS.isdisjoint(pattern.ops):
        return pattern == term
    pairs = zip(pattern.args, term.args, strict=False)
    if pattern.op == "index" and family_of(term) == pattern.value:
        pairs, fits = (
            zip(pattern.args, indices_of(term), strict=False),
            len(pattern.args) == len(indices_of(term)),
        )
    elif pattern.op in BINDERS and pattern.op == term.op:
        if not pattern.ops - {*NAMES} <= term.ops or not _families(pattern) <= _families(term):
            return False
        bodies = body_at(pattern, var(term.value)), term.args[0]
        pairs, fits = zip((bodies[0], *pattern.args[1:]), term.args, strict=False), True
    else:
        fits = (pattern.op, pattern.value, len(pattern.args)) == (
            term.op,
            term.value,
            len(term.args),
        )
    is_matched = fits and all(_match(a, b, variables, found) for a, b in pairs)
    return is_matched and not (
        term.op in BINDERS and any(term.value in t.free for t in found.values())
    )


def _at_values(right: Term, values: dict[str, Term]) -> Term | None:
    """Put values in a formula. m(x) = E(Y | X = x) gives m(X) = E(Y | X); no mean may capture X."""
    random = {
        x: v
        for x, v in values.items()
        if v != var(x) and any(name[0].isupper() for name in names_in(v))
    }
    if not random or (right.ops.isdisjoint(MOMENTS) and "density" not in right.ops):
        return substitute(right, values)
    given = {relation(v, "=", var(x)): v for x, v in random.items()}
    given |= {
        Term("slot", (e,), ""): Term("slot", (v,), role_key(v))
        for e, v in given.items()
        if v.op in NAMES
    }

    def rule(part: Term) -> Term | None:
        if part.op not in MOMENTS and part.op != "density":
            return None
        items = (given.get(item, item) for item in part.args[-1].args)
        return rebuilt(part, (*part.args[:-1], call("tuple", *items)))

    right = rewrite(right, rule)
    inside = (p for p in parts(right) if p.op in MOMENTS or (p.op == "slot" and not p.value))
    return None if any(p.free & random.keys() for p in inside) else substitute(right, values)


@dataclass(eq=False)
class Rule:
    """An equation, used from left to right. It holds for all values of its `variables`."""

    left: Term
    right: Term
    variables: frozenset[str]
    fact: Fact

    @property
    def pins(self) -> bool:
        """Whether it gives a name a number."""
        return self.left.op in (*NAMES, "pow") and not names_in(self.right)

    @property
    def narrows(self) -> bool:
        """Whether it makes a special case, in which a false step may hold, and defines nothing."""
        return self.pins or (self.left.op in NAMES and self.right.op in NAMES)

    def at(self, term: Term) -> Term | None:
        """Return what a term equals, if the left side matches it."""
        left, found = self.left, dict[str, Term]()
        if left.op == "pow":  # a rule for a square, such as a variance
            is_even = term.op == "pow" and (whole(term.args[1]) or 1) % 2 == 0
            if not _match(left.args[0], term.args[0] if is_even else term, self.variables, found):
                return None
            return raised(substitute(self.right, found), term.args[1] / 2 if is_even else HALF)
        if not _match(left, term, self.variables, found):
            return None
        # A variable that the right side lacks stands for itself only, or for a bound copy.
        fixed = (n for n in found if n not in self.right.free and left.op == "apply")
        if any(found[name].op != "var" or stem_of(found[name].value) != name for name in fixed):
            return None
        return _at_values(self.right, found)

    def applied(self, term: Term) -> Term:
        """Return a term with the right side put for each part that matches the left."""
        known: dict[Term, Term] = {}

        def visit(part: Term) -> Term:
            if part not in known:
                if self.left.op not in part.ops and self.left.op not in ("index", "pow"):
                    return part
                if part.op == "label" or (part.op == "slot" and part.value):  # it names a variable
                    return part
                known[part] = _at(self, part) or rebuilt(part, tuple(map(visit, part.args)))
            return known[part]

        return visit(term)


@lru_cache(maxsize=4096)
def _at(rule: Rule, term: Term) -> Term | None:
    return rule.at(term)


def rule_of(left: Term, right: Term, fact: Fact, indices: Iterable[str]) -> Rule | None:
    """Return an equation as a rule, if its left side is no arithmetic and is not in its right."""
    subject = left.args[0] if left.op == "pow" else left
    if head_of(left) is None or subject in parts(right):
        return None
    members = (part for part in parts(left) if part.op in ("index", "slot"))
    variables = {a.value for m in members for a in m.args if a.op == "var" and a.value in indices}
    if left.op == "density":
        slots = (slot for side in left.args for slot in side.args)
        for value in (slot.args[0] for slot in slots):
            if value.op == "var" or (value.op == "=" and value.args[1].op == "var"):
                # In P(X = a) = 1/2, a is one value and not just any.
                variables |= value.args[1].free & right.free if value.args else {value.value}
    for called in (part for part in parts(left, closed=True) if part.op == "apply"):
        named = [arg.args[0] if arg.op == "pow" else arg for arg in called.args]
        variables |= {a.value for a in named if a.op == "var" and not a.value.endswith("hat")}
    if left.op in MOMENTS:
        variables &= set(indices)
    # In a_k = w_k, with w_k read as one name, no other index can be put for k.
    fused = (p.value.partition("_")[2] for p in parts(right) if p.op in ("var", "apply"))
    variables -= {a.value for a in left.args if left.op == "index" and a.op == "var"} & {*fused}
    return Rule(left, right, frozenset(variables) & left.free, fact)


def _is_bound(formula: Term) -> bool:
    return formula.op in RELATIONS and formula.ops <= RATIONAL | {*RELATIONS}


def _replaces(new: Fact, old: Fact) -> bool:
    if old.is_given or not (_is_bound(old.formula) and old.formula.free == new.formula.free):
        return False
    return old.formula != new.formula and not can_hold([old.formula, new.formula], Budget(1))


@dataclass
class Facts:
    """The rules and the other statements that are in force."""

    rules: dict[Hashable, list[Rule]] = field(default_factory=dict)
    statements: list[Fact] = field(default_factory=list)

    def add_rule(self, rule: Rule) -> None:
        """Add a rule. Of many for one left side, the first and the latest are kept."""
        known = self.rules.setdefault(head_of(rule.left), [])
        known.append(rule)
        alike = [other for other in known if other.left == rule.left]
        if len(alike) > _MOST_FOR_A_HEAD:
            known.remove(alike[2])
        del known[:-_MOST_STATEMENTS]

    def add_statement(self, fact: Fact) -> None:
        """Add a fact that is no rule. One that contradicts an earlier one begins a new case."""
        if _is_bound(fact.formula) and not fact.is_given:
            self.statements = [old for old in self.statements if not _replaces(fact, old)]
            for name in fact.formula.free if fact.formula.op != "=" else ():
                known = self.rules.get(name, [])
                known[:] = [rule for rule in known if rule.fact.is_given or not rule.pins]
        self.statements = [*self.statements[-_MOST_STATEMENTS:], fact]

    def rules_for(self, left: Term) -> list[Rule]:
        """Return the rules whose left side matches a term, the latest first."""
        return [rule for rule in reversed(self.rules.get(head_of(left), ())) if _at(rule, left)]

    def rules_in(self, *terms: Term) -> Iterator[tuple[Term, list[Rule]]]:
        """Yield each part of terms that some rules match, with those rules."""
        for part in dict.fromkeys(part for term in terms for part in parts(term)):
            if head_of(part) in self.rules and (found := self.rules_for(part)):
                yield part, found

    def cited(self, labels: frozenset[str]) -> list[Fact]:
        """Return the statements that bear one of some labels."""
        return [fact for fact in self.statements if fact.labels & labels]

    def forget(self, left: Term, right: Term) -> None:
        """Drop all that was said of a name that gets a new meaning, and all that rested on that.

        A value, as in x̄ = 168, leaves the name its standard meaning.
        """
        old = [rule for rule in self.rules_for(left) if rule.fact.places or names_in(right)]
        places, names = (
            {p for rule in old for p in rule.fact.places[:1]},
            names_in(left) if left.op in NAMES else set(),
        )
        if not old:
            return
        for head, rules in self.rules.items():
            if any(rule in old or places.intersection(rule.fact.places) for rule in rules):
                self.rules[head] = [
                    r for r in rules if r not in old and places.isdisjoint(r.fact.places)
                ]
        self.statements = [
            f for f in self.statements if f.formula.op != "=" or not names & names_in(f.formula)
        ]

    def in_force(self) -> list[Fact]:
        """Return the facts behind all the rules and statements."""
        return [*(rule.fact for rules in self.rules.values() for rule in rules), *self.statements]

    def end_case(self, start: int | None) -> None:
        """Set aside the values that came after an "if", and what a listed case stated from `start`.

        The names that it defined keep their meanings.
        """
        rules = (rule for rules in self.rules.values() for rule in rules)
        kept = {rule.fact for rule in rules if rule.left.op in NAMES and not rule.narrows}
        for fact in self.in_force():
            is_inside = start is not None and fact.order >= start and fact not in kept
            if fact.places and not fact.is_given and (is_inside or fact.is_value_of_case):
                fact.is_hypothesis = True

    def end_topic(self) -> None:
        """Drop the values and the conditions that held for one section or example."""
        self.statements = [fact for fact in self.statements if fact.is_given]
        for head, rules in list(self.rules.items()):
            self.rules[head] = [rule for rule in rules if rule.fact.is_given or not rule.pins]
        self.age()

    def age(self) -> None:
        """Note that all that the text has stated may have been about something else."""
        for fact in self.in_force():
            fact.is_old = bool(fact.places) and not fact.is_given
