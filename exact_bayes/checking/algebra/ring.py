"""Rational functions of atoms, and the rewriting rules that tie atoms together.

An atom is a variable or a term such as log|x|. The invariant behind every proof: at each point
that meets the premises, each `Ratio` has a denominator other than 0 and the value of its term.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.exact.formula.terms import Term, add, bits, mul, num

Poly = Any  # an fmpq_mpoly


class TooManyAtoms(TooHard):
    """The ring has no room for another atom."""


def atoms_of(poly: Poly) -> list[int]:
    """Return the atoms that a polynomial uses."""
    if poly.is_constant():
        return []
    degrees = poly.degrees()
    return list(itertools.compress(range(len(degrees)), degrees))


class Ratio:
    """A quotient of polynomials in lowest terms, whose denominator is monic."""

    __slots__ = ("_atoms", "bottom", "factored", "revision", "ring", "top")

    def __init__(self, ring: Ring, top: Poly, bottom: Poly | None = None) -> None:
        if bottom is None:
            bottom = ring.one
        elif not bottom.is_one():
            if bottom.is_zero():
                raise TooHard
            ring.require_simple(top, bottom)
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
            lead = bottom.leading_coefficient()
            top, bottom = top / lead, bottom / lead
        self.ring, self.top, self.bottom = ring, top, bottom
        self._atoms: frozenset[int] | None = None
        self.factored: tuple[fmpq, list[tuple[Poly, int]]] | None = None
        #: The revision of the ring at which no rule applied to it.
        self.revision = 0

    def _lift(self, other: Ratio | fmpq | int) -> Ratio:
        return other if isinstance(other, Ratio) else self.ring.constant(other)

    def __add__(self, other: Ratio | fmpq | int) -> Ratio:
        other, times = self._lift(other), self.ring.times
        if self.bottom == other.bottom:
            return Ratio(self.ring, self.top + other.top, self.bottom)
        common = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom / common, other.bottom / common
        top = times(self.top, theirs) + times(other.top, mine)
        return Ratio(self.ring, top, times(mine, other.bottom))

    def __neg__(self) -> Ratio:
        return self * -1

    def __sub__(self, other: Ratio | fmpq | int) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio | fmpq | int) -> Ratio:
        if not isinstance(other, Ratio):
            return self._scaled(other)
        times = self.ring.times
        return Ratio(self.ring, times(self.top, other.top), times(self.bottom, other.bottom))

    def _scaled(self, number: fmpq | int) -> Ratio:
        ratio = Ratio(self.ring, self.top * number)
        ratio.bottom = self.bottom if number else self.ring.one
        return ratio

    def __truediv__(self, other: Ratio | fmpq | int) -> Ratio:
        return self * self._lift(other) ** -1

    def __pow__(self, count: int) -> Ratio:
        if count == 1:
            return self
        top, bottom = (self.ring.raised(poly, abs(count)) for poly in (self.top, self.bottom))
        return Ratio(self.ring, top, bottom) if count >= 0 else Ratio(self.ring, bottom, top)

    def __repr__(self) -> str:
        return f"({self.top})/({self.bottom})"

    @property
    def is_zero(self) -> bool:
        """Whether this is 0 as it stands."""
        return bool(self.top.is_zero())

    @property
    def rational(self) -> fmpq | None:
        """The value, if no atom is in it."""
        if self.top.is_constant() and self.bottom.is_one():
            return fmpq(0) if self.is_zero else self.top.leading_coefficient()
        return None

    @property
    def whole(self) -> int | None:
        """The value, if it is a literal integer."""
        value = self.rational
        return int(value.p) if value is not None and value.q == 1 else None

    @property
    def atoms(self) -> frozenset[int]:
        """The atoms that it uses."""
        if self._atoms is None:
            self._atoms = frozenset((*atoms_of(self.top), *atoms_of(self.bottom)))
        return self._atoms


class Ring:
    """The atoms of one problem, with rules of the form atom^degree = value."""

    def __init__(self, room: int, budget: Budget) -> None:
        self.budget = budget
        self.context = fmpq_mpoly_ctx.get(("x", room), "lex")
        self.one = self.context.constant(1)
        self.terms: list[Term] = []
        self.rules: dict[int, tuple[int, Ratio]] = {}
        self.revision = 0
        self._factored: dict[str, tuple[fmpq, list[tuple[Poly, int]]]] = {}

    def constant(self, value: fmpq | int) -> Ratio:
        """Return a rational number."""
        return Ratio(self, self.context.constant(value))

    def atom(self, index: int) -> Ratio:
        """Return an atom."""
        return Ratio(self, self.context.gen(index))

    def new_atom(self, term: Term) -> int:
        """Add an atom that stands for `term`."""
        if len(self.terms) == self.context.nvars():
            raise TooManyAtoms
        self.terms.append(term)
        return len(self.terms) - 1

    def add_rule(self, atom: int, degree: int, value: Ratio) -> None:
        """Record that atom^degree = value."""
        self.rules[atom] = degree, value
        self.revision += 1

    def times(self, left: Poly, right: Poly) -> Poly:
        """Multiply, within the budget."""
        if (work := len(left) * len(right)) > 100:
            self.budget.tick()
            self.budget.allow(work, 10**5, 10**8)
        return left * right

    def raised(self, poly: Poly, count: int) -> Poly:
        """Raise to a power, within the budget."""
        if count > 1 and not (poly.is_zero() or poly.is_one()):
            self.budget.allow(count, 1000, 10**6)
            dense = math.prod(int(degree) * count + 1 for degree in poly.degrees() if degree)
            terms = min(dense, math.comb(len(poly) + count - 1, count))
            self.budget.allow(terms, 10**4, 10**6)
            self.budget.allow(terms * count * max(map(bits, poly.coeffs())), 10**7, 10**9)
        return poly**count

    def require_simple(self, *polys: Poly) -> None:
        """Refuse polynomials whose greatest common divisor may take long."""
        for poly in polys:
            self.budget.allow(len(poly), 2000, 10**6)
            if (degree := int(poly.total_degree())) > 200 and min(map(len, polys)) > 1:
                self.budget.allow(degree, 200, 10**6)

    def factors(self, poly: Poly) -> tuple[fmpq, list[tuple[Poly, int]]]:
        """Return the content, and the irreducible factors with their exponents."""
        if poly.is_constant():
            return (fmpq(0) if poly.is_zero() else poly.leading_coefficient()), []
        self.budget.allow(len(poly), 1000, 50_000)
        if len(poly) == 1:
            degrees = poly.degrees()
            used = itertools.compress(enumerate(degrees), degrees)
            return poly.leading_coefficient(), [(self.context.gen(a), int(d)) for a, d in used]
        if poly.total_degree() == 1:  # FLINT is slow to find that it is irreducible
            content = reduce(fmpq.gcd, poly.coeffs()) * (
                1 if poly.leading_coefficient() > 0 else -1
            )
            return content, [(poly / content, 1)]
        key = str(poly)
        if key not in self._factored:
            self.budget.tick()
            self.budget.allow(int(poly.total_degree()) if len(poly) > 1 else 0, 40, 5000)
            self.budget.allow(len(key), 50_000, 10**7)
            content, found = poly.factor()
            self._factored[key] = content, [(factor, int(count)) for factor, count in found]
        return self._factored[key]

    def split(self, ratio: Ratio) -> tuple[fmpq, list[tuple[Poly, int]]]:
        """Factor a ratio; the factors of its denominator have negative exponents."""
        if ratio.factored is None:
            (above, top), (below, bottom) = self.factors(ratio.top), self.factors(ratio.bottom)
            ratio.factored = above / below, top + [(factor, -count) for factor, count in bottom]
        return ratio.factored

    def by_degree(self, poly: Poly, atom: int) -> list[Poly]:
        """Return the coefficients of a polynomial in one atom, from degree 0 up."""
        self.budget.allow(int(poly.degrees()[atom]), 1000, 10**5)
        found, generator = [], self.context.gen(atom)
        while not poly.is_zero():
            poly, rest = divmod(poly, generator)
            found.append(rest)
        return found

    def _rewritten(self, poly: Poly, atom: int, degree: int, value: Ratio) -> Ratio:
        result, generator = self.constant(0), self.context.gen(atom)
        found = self.by_degree(poly, atom)
        for start in reversed(range(0, len(found), degree)):
            block = sum(c * generator**j for j, c in enumerate(found[start : start + degree]))
            result = result * value + Ratio(self, block)
        return result

    def put(self, ratio: Ratio, atom: int, value: Ratio, degree: int = 1) -> Ratio:
        """Put `value` for atom^degree."""
        top, bottom = (self._rewritten(p, atom, degree, value) for p in (ratio.top, ratio.bottom))
        return top / bottom

    def reduce(self, ratio: Ratio) -> Ratio:
        """Apply the rules until none applies."""
        for _ in range(20 * len(self.rules)):
            if ratio.revision == self.revision or ratio.atoms.isdisjoint(self.rules):
                ratio.revision = self.revision
                break
            top, bottom = ratio.top.degrees(), ratio.bottom.degrees()
            for atom, (degree, value) in self.rules.items():
                if top[atom] >= degree or bottom[atom] >= degree:
                    self.budget.tick()
                    ratio = self.put(ratio, atom, value, degree)
                    break
            else:
                ratio.revision = self.revision
        return ratio

    def total(self, ratios: Iterable[Ratio]) -> Ratio:
        """Return a sum."""
        first, *rest = list(ratios) or [self.constant(0)]
        return sum(rest, first)

    def product(self, ratios: Iterable[Ratio]) -> Ratio:
        """Return a product."""
        first, *rest = list(ratios) or [self.constant(1)]
        return math.prod(rest, start=first)  # type: ignore[call-overload]

    def term(self, value: Ratio | Poly) -> Term:
        """Return a ratio or a polynomial as a term."""
        if isinstance(value, Ratio):
            return self.term(value.top) / self.term(value.bottom)
        self.budget.allow(len(value), 500, 10_000)
        used = atoms_of(value)
        return add(
            *(
                mul(num(c), *(self.terms[a] ** int(powers[a]) for a in used if powers[a]))
                for powers, c in value.terms()
            )
        )
