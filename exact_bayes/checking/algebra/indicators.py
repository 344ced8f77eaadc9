"""The normal forms of indicators whose formulas vary with chance, or with the index of a sum."""

from __future__ import annotations

import itertools
from contextlib import suppress
from typing import TYPE_CHECKING

from exact_bayes.checking.algebra.functionals import Functional
from exact_bayes.checking.algebra.ring import Ratio, atoms_of
from exact_bayes.checking.budget import TooHard
from exact_bayes.exact.formula.operators.probability import is_random
from exact_bayes.exact.formula.terms import (
    Term,
    all_of,
    between,
    call,
    gap,
    is_whole_range,
    negation,
    substitute,
    var,
)

if TYPE_CHECKING:
    from exact_bayes.checking.algebra.normal import Algebra

_ORDERS = ("<", "<=", ">", ">=")


class Indicators:
    """Makes and remembers their atoms, each of which is its own square."""

    def __init__(self, algebra: Algebra) -> None:
        self.algebra, self.ring = algebra, algebra.ring
        self._atoms: list[tuple[Term, Ratio]] = []

    def value(self, formula: Term) -> Ratio:
        """Return the indicator of a formula."""
        algebra, ring = self.algebra, self.ring
        with suppress(TooHard):
            if (seen := algebra.facts.at_sight(algebra.constraint(formula))) is not None:
                return ring.constant(int(seen))
        if not (algebra.opens_sums or is_random(formula) or algebra.functionals.binds(formula)):
            return ring.constant(int(algebra.decide(formula)))
        if formula.op == "and":
            return self._together(formula.args)
        if formula.op in ("or", "not", "!="):
            return -self.value(negation(formula)) + 1
        for other, value in self._atoms:
            if algebra.alike(other, formula):
                return value
            if formula.op in _ORDERS and algebra.alike(other, negation(formula)):
                return -value + 1
        atom = ring.new_atom(call("indicator", formula))
        ring.add_rule(atom, 2, ring.atom(atom))
        self._atoms.append((formula, ring.atom(atom)))
        return ring.atom(atom)

    def _together(self, formulas: tuple[Term, ...]) -> Ratio:
        """Of two bounds, one may imply the other, or exclude it, or hold wherever that fails."""
        algebra = self.algebra
        for a, b in itertools.permutations((f for f in formulas if f.op in _ORDERS), 2):
            first, second = algebra.value(gap(a)), algebra.value(gap(b))
            rest = [formula for formula in formulas if formula not in (a, b)]
            if algebra.facts.signs(self.ring.reduce(first - second)) == {1}:
                return self.value(all_of(b, *rest))
            if (signs := algebra.facts.signs(self.ring.reduce(first + second))) == {-1}:
                return self.ring.constant(0)
            if signs == {1}:
                either = self.value(all_of(a, *rest)) + self.value(all_of(b, *rest))
                return either - self.value(all_of(*rest))
        return self.ring.product(map(self.value, formulas))

    def rule(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """A sum over k of f(k) times the indicator of k = j is f(j), if j is in its range."""
        algebra, ring = self.algebra, self.ring
        for atom in atoms_of(monomial.top) if functional.op in ("sum", "sum_over") else ():
            term, name = ring.terms[atom], functional.name or ""
            if term.op != "indicator" or term.args[0].op != "=":
                continue
            sides = [side for side in term.args[0].args if side != var(name)]
            if len(sides) != 1 or name in sides[0].free or is_random(sides[0]):
                continue
            if functional.op == "sum":
                inside = between(functional.over[0], sides[0], functional.over[1])
            elif is_whole_range(functional.over) and sides[0].op == "var":
                inside = []
            else:
                continue
            if all(algebra.follows(need) for need in inside if "infinity" not in need.ops):
                rest = ring.term(monomial / ring.atom(atom))
                return algebra.value(substitute(rest, {name: sides[0]}))
        return None
