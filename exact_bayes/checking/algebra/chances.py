"""The normal forms of expectations, densities and entropies.

An expectation takes out what it is given, obeys the tower rule, and splits over independent
factors. A conditional density is a ratio of joint ones, and summing a variable out of one drops it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from exact_bayes.checking.algebra.functionals import Functional
from exact_bayes.checking.algebra.ring import Ratio, atoms_of
from exact_bayes.checking.algebra.solver import compared
from exact_bayes.checking.language.notation import letter_of
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.operators.probability import NOTHING, expect, random_leaves
from exact_bayes.exact.formula.terms import (
    BINDERS,
    ONE,
    Term,
    call,
    family_of,
    indices_of,
    is_whole_range,
    mul,
    rewrite,
    var,
)

if TYPE_CHECKING:
    from exact_bayes.checking.algebra.normal import Algebra


def _variables(given: Term) -> frozenset[Term]:
    """Return the random variables that are themselves among what an expectation is given."""
    named = (item.args[0] if item.op == "matrix" else item for item in given.args)
    return frozenset(item for item in named if item.op == "random")


def _others(given: Term) -> list[Term]:
    return [item for item in given.args if not _variables(call("tuple", item))]


def _letters(slot: Term) -> set[str]:
    """Return the variables that a slot is about. In an event they are the capitals."""
    names = [slot.value] if slot.value else [name for name in slot.free if name[0].isupper()]
    return set(map(letter_of, names)) or {""}


def _is_value(slot: Term) -> bool:
    return bool(slot.value) or (slot.args[0].op == "=" and slot.args[0].args[0].op == "var")


class Distributions:
    """Makes and remembers the atoms for these."""

    def __init__(self, algebra: Algebra) -> None:
        self.algebra, self.ring = algebra, algebra.ring
        self.independent: list[Term] = []
        #: For each family that is a sample: its first member, if independent, and if alike.
        self._samples: dict[str | None, tuple[Term, bool, bool]] = {}
        self._expectations: list[Functional] = []
        self._joint: list[tuple[Term, Ratio]] = []

    def take_sample(self, premise: Term) -> None:
        """Note that the members of a family are independent, or alike in law, or both."""
        first = premise.args[0]
        if first.op == "random":
            known = self._samples.get(family := family_of(first.args[0]), (first, False, False))
            self._samples[family] = (
                first,
                known[1] or premise.value[0],
                known[2] or premise.value[1],
            )

    def _same_sets(self, first: Sequence[Term], second: Sequence[Term]) -> bool:
        same = self.algebra.same
        return len(first) == len(second) and all(any(same(a, b) for b in second) for a in first)

    def _distinct(self, items: Iterable[Term]) -> list[Term]:
        kept: list[Term] = []
        for item in items:
            if not any(self.algebra.same(item, other) for other in kept):
                kept.append(item)
        return kept

    def expectation(self, given: Term) -> Functional:
        """Return the expectation that is given the terms and formulas of a tuple."""
        for functional in self._expectations:
            if self._same_sets(functional.over[0].args, given.args):
                return functional
        known = _variables(given)
        self._expectations.append(
            Functional("expect", (given,), None, lambda term: not random_leaves(term) <= known)
        )
        return self._expectations[-1]

    def _joint_of(self, op: str, letter: object, items: Iterable[Term]) -> Ratio:
        listed = self._distinct(items)
        if not listed:
            return self.ring.constant(int(op == "density"))
        for term, value in self._joint:
            others = term.args[0].args if term.op == "density" else term.args
            if (term.op, term.value) == (op, letter) and self._same_sets(others, listed):
                return value
        if op == "density" and letter in ("p", "P", "f") and (parted := self._parted(listed)):
            given, groups = parted
            below = self._joint_of(op, letter, given)
            self.algebra.facts.add(compared(below, ">"))
            return below * self.ring.product(
                self._joint_of(op, letter, g + given) / below for g in groups
            )
        args = (call("tuple", *listed), NOTHING) if op == "density" else tuple(listed)
        term = Term(op, args, letter)
        self._joint.append((term, self.ring.atom(self.ring.new_atom(term))))
        if op == "density":
            self.algebra.facts.add(compared(self._joint[-1][1], ">="))
        return self._joint[-1][1]

    def _parted(self, slots: list[Term]) -> tuple[list[Term], list[list[Term]]] | None:
        """Return some slots, and groups of the others that are independent given those."""
        for premise in self.independent:
            *groups, given = (set(map(letter_of, group.free)) for group in premise.args)
            if not all(item.op == "random" for group in premise.args for item in group.args):
                continue
            if "index" in premise.ops or any(slot.args[1:] for slot in slots):
                continue
            below = [slot for slot in slots if _is_value(slot) and _letters(slot) <= given]
            found = [[slot for slot in slots if _letters(slot) <= group] for group in groups]
            is_covered = sorted(map(id, itertools.chain(below, *found))) == sorted(map(id, slots))
            if (
                is_covered
                and set().union(*map(_letters, below)) == given
                and sum(map(bool, found)) > 1
            ):
                return below, list(filter(None, found))
        return None

    def density(self, term: Term) -> Ratio:
        """Return a density, as the joint one over that of what it is given."""
        subjects, given = (side.args for side in term.args)
        below = self._joint_of("density", term.value, given)
        if given:
            self.algebra.facts.add(compared(below, ">"))
        return self._joint_of("density", term.value, (*subjects, *given)) / below

    def entropy(self, term: Term) -> Ratio:
        """Return a joint entropy, which is that of a set."""
        return self._joint_of("entropy", term.value, term.args)

    def rule(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """Return a map of a monomial, where a rule of probability gives it."""
        if functional.op != "expect":
            return self._summed_out(functional, monomial)
        if monomial.rational is not None:
            return monomial
        for rule in (self._tower, self._factored, self._of_sample):
            if (value := rule(functional, monomial)) is not None:
                return value
        return None

    def _of_sample(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """Members that are alike have the first one's moments. Two others may be independent."""
        ring, algebra, term = self.ring, self.algebra, self.ring.term(monomial)
        leaves = sorted(random_leaves(term), key=repr)
        families = {family_of(leaf.args[0]) for leaf in leaves}
        if functional.over[0].args or len(families) != 1 or families.isdisjoint(self._samples):
            return None
        first, is_independent, is_alike = self._samples[families.pop()]
        is_plain = term.ops.isdisjoint(("expect", *BINDERS))
        if not is_plain or any(len(indices_of(leaf.args[0])) != 1 for leaf in leaves):
            return None
        if not leaves[1:]:
            is_new = is_alike and not algebra.same(leaves[0], first)
            return algebra.value(expect(rewrite(term, {leaves[0]: first}.get))) if is_new else None
        own = dict.fromkeys(leaves, ONE)
        for factor, count in ring.split(monomial)[1]:
            if len(used := random_leaves(power := ring.term(factor) ** count)) != 1:
                return None
            own[min(used, key=repr)] *= power
        if not is_independent:
            return None
        scale = monomial / algebra.value(mul(*own.values()))
        if len(leaves) > 2:
            places = [algebra.value(*indices_of(leaf.args[0])) for leaf in leaves]
            is_apart = all(
                ring.reduce(a - b).rational for a, b in itertools.combinations(places, 2)
            )
            return scale * algebra.value(mul(*map(expect, own.values()))) if is_apart else None
        (a, f), (b, g) = own.items()
        apart, together = expect(f) * expect(g), expect(f * rewrite(g, {b: a}.get))
        same = call("indicator", call("=", *indices_of(a.args[0]), *indices_of(b.args[0])))
        return scale * algebra.value(apart + same * (together - apart))

    def _summed_out(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        over, own = functional.over, var(functional.name or "")
        if (
            not is_whole_range(over)
            or not monomial.bottom.is_one()
            or monomial.top.total_degree() != 1
        ):
            return None
        joint = self.ring.terms[atoms_of(monomial.top)[0]]
        slots = joint.args[0].args if joint.op == "density" else ()
        moving = [slot for slot in slots if functional.moves(slot)]
        if len(moving) != 1 or any(map(functional.moves, moving[0].args[1:])):
            return None
        value = moving[0].args[0]
        is_set = value.op == "=" and value.args[1] == own and not functional.moves(value.args[0])
        if value != own and not is_set:
            return None
        return self._joint_of("density", joint.value, (s for s in slots if s is not moving[0]))

    def _tower(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """E(f(Y) E(X|Y)) is E(f(Y) X)."""
        ring, given = self.ring, functional.over[0]
        for atom in atoms_of(monomial.top):
            inner = ring.terms[atom]
            if inner.op != "expect":
                continue
            rest, known = ring.term(monomial / ring.atom(atom)), _variables(inner.args[1])
            events = ([i for i in _others(g) if i.op != "label"] for g in (given, inner.args[1]))
            if _variables(given) | random_leaves(rest) <= known and self._same_sets(*events):
                return self.algebra.value(expect(rest * inner.args[0], given))
        return None

    def _factored(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """Split over independent groups, and forget a condition that is independent of all."""
        ring, given = self.ring, functional.over[0]
        if any(item.sort is Sort.FORMULA or random_leaves(item) for item in _others(given)):
            return None
        factors = [
            (Ratio(ring, f) ** count, random_leaves(ring.term(f)))
            for f, count in ring.split(monomial)[1]
        ]
        known, leaves = _variables(given), frozenset().union(*(used for _, used in factors))
        for premise in self.independent:
            *groups, condition = map(_variables, premise.args)
            if _others(premise.args[-1]) and random_leaves(premise.args[-1]) != condition:
                continue
            if known > condition and any(
                leaves <= group | condition
                and known - condition <= frozenset().union(*(g for g in groups if g is not group))
                for group in groups
            ):
                kept = call("tuple", *_others(given), *sorted(condition, key=repr))
                return self.algebra.value(expect(ring.term(monomial), kept))
            homes = [
                next((g for g in groups if used <= g | condition), None) for _, used in factors
            ]
            if known == condition and None not in homes and len(set(homes)) > 1:
                apply = self.algebra.functionals.applied
                scale = monomial / ring.product(factor for factor, _ in factors)
                return scale * ring.product(
                    apply(
                        functional,
                        ring.product(
                            f for (f, _), h in zip(factors, homes, strict=True) if h == home
                        ),
                    )
                    for home in dict.fromkeys(homes)
                )
        return None
