"""Sums, integrals and expectations as linear maps, and products as exponentials of sums.

The body is put in normal form at a variable of which only the range is known. Each monomial in the
atoms that move then has one atom for its sum. Only linearity is used, so the parts need not
converge by themselves: a linear map extends from the integrable functions to all.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from flint import fmpq

from exact_bayes.checking.algebra.ring import Poly, Ratio, atoms_of
from exact_bayes.checking.budget import TooHard
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import Regularity, regularity_of
from exact_bayes.exact.formula.terms import (
    INFINITY,
    Term,
    between,
    body_at,
    call,
    fresh,
    relation,
    substitute,
    var,
)

if TYPE_CHECKING:
    from exact_bayes.checking.algebra.normal import Algebra

LINEAR = ("sum", "sum_over", "integral", "integral_over")
_REVERSED = (INFINITY, -INFINITY)
_DEEPEST_RULE = 12  # a premise that is solved for a mean may undo the tower rule without end


@dataclass(eq=False)
class Functional:
    """One linear map: a sum or an integral over one range, or an expectation."""

    op: str
    #: The bounds, the label of the set, or what the expectation is given.
    over: tuple[Term, ...]
    name: str | None
    moves: Callable[[Term], bool]
    atoms: list[tuple[Ratio, Ratio]] = field(default_factory=list)

    def of(self, body: Term) -> Term:
        """Return the term that is this map of a body."""
        return Term(self.op, (body, *self.over), self.name)


class Functionals:
    """Makes and remembers the atoms for linear maps."""

    def __init__(self, algebra: Algebra) -> None:
        self.algebra, self.ring = algebra, algebra.ring
        self._ranges: list[list[Functional]] = []  # for each range, a map for each depth
        self._is_exchanging, self._depth = False, 0
        #: For each atom that was made, its map and what that is of.
        self.made: dict[int, tuple[Functional, Ratio]] = {}

    def takes(self, term: Term) -> bool:
        """Say whether a sum or a product between bounds is for this class."""
        is_plain = regularity_of(term.ops) > Regularity.OPAQUE and "matrix" not in term.ops
        return self.algebra.opens_sums or "infinity" in term.ops or not is_plain

    def binds(self, term: Term) -> bool:
        """Say whether a term depends on the variable of some map."""
        return any(each.name in term.free for maps in self._ranges for each in maps)

    def _same_ends(self, first: Term, second: Term) -> bool:
        is_infinite = "infinity" in first.ops | second.ops
        return first == second if is_infinite else self.algebra.same(first, second)

    def _new(self, op: str, over: tuple[Term, ...], name: str) -> Functional:
        algebra, index = self.algebra, var(name)
        facts = []
        if op == "sum":
            facts = between(over[0], index, over[1])
        elif op == "integral" and ("infinity" in over[0].ops | over[1].ops or self._rises(*over)):
            facts = [relation(over[0], "<", index), relation(index, "<", over[1])]
            if any(end == sign for end, sign in zip(over, _REVERSED, strict=True)):
                facts = []
        for fact in facts:
            if "infinity" not in fact.ops:
                algebra.assume(fact)
        return Functional(op, over, name, lambda term: name in term.free)

    def _rises(self, low: Term, high: Term) -> bool:
        return self.algebra.follows(relation(low, "<", high))

    def map_of(self, term: Term) -> Functional:
        """Return the map of a term, at the first variable of its range that is not free in it."""
        if term.op == "expect":
            return self.algebra.chances.expectation(term.args[1])
        op, over = term.op.replace("product", "sum"), term.args[1:]
        for maps in self._ranges:
            if maps[0].op == op and all(map(self._same_ends, maps[0].over, over)):
                break
        else:
            self._ranges.append(maps := [])
            maps.append(self._new(op, over, f"{_stem(term)}`{len(self._ranges)}.0"))
        for depth in itertools.count():
            if depth == len(maps):
                maps.append(self._new(op, maps[0].over, f"{maps[0].name}{depth}"))
            if maps[depth].name not in term.free:
                break
        return maps[depth]

    def is_empty(self, term: Term) -> bool:
        """Say whether a term runs over no integer."""
        is_finite = (
            term.op in ("sum", "product") and "infinity" not in call("tuple", *term.args[1:]).ops
        )
        return is_finite and not self.algebra.decide(relation(term.args[1], "<=", term.args[2]))

    def body(self, term: Term, functional: Functional) -> Term:
        """Return a term's body at the variable of its map, and take note that it is defined."""
        body = body_at(term, var(functional.name)) if functional.name else term.args[0]
        for condition in conditions(body):
            self.algebra.assume(condition)
        return body

    def moving(self, functional: Functional, poly: Poly) -> list[int]:
        """Return the atoms of a polynomial that vary under a map."""
        return [atom for atom in atoms_of(poly) if functional.moves(self.ring.terms[atom])]

    def parted(self, functional: Functional, ratio: Ratio) -> Iterator[tuple[Ratio, Ratio]]:
        """Yield pairs of a constant and a monomial that moves, whose products add up to `ratio`."""
        ring, ratio = self.ring, self.ring.reduce(ratio)
        below = ring.one
        if self.moving(functional, ratio.bottom):
            for factor, count in ring.factors(ratio.bottom)[1]:
                below *= factor**count if self.moving(functional, factor) else 1
        fixed, moving = ratio.bottom / below, self.moving(functional, ratio.top)
        ring.budget.allow(len(ratio.top), 2000, 50_000)
        if not moving and not ratio.is_zero:
            yield Ratio(ring, ratio.top, fixed), Ratio(ring, ring.one, below)
            return
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
        for powers, coefficient in ratio.top.terms():
            rest = list(powers)
            for atom in moving:
                rest[atom] = 0
            groups.setdefault(tuple(powers[a] for a in moving), {})[tuple(rest)] = coefficient
        for key, terms in groups.items():
            constant = Ratio(ring, ring.context.from_dict(terms), fixed)
            factors = (ring.context.gen(a) ** count for a, count in zip(moving, key, strict=True))
            yield constant, Ratio(ring, math.prod(factors, start=ring.one), below)

    def value(self, term: Term) -> Ratio:
        """Return the normal form of a sum, an integral or an expectation."""
        if self.is_empty(term):
            return self.ring.constant(0)
        functional = self.map_of(term)
        return self.applied(functional, self.algebra.value(self.body(term, functional)))

    def applied(self, functional: Functional, body: Ratio) -> Ratio:
        """Return a map of a body that is in normal form."""
        pieces = list(self.parted(functional, body))
        return self.ring.total(c * self._of_monomial(functional, m) for c, m in pieces)

    def _of_monomial(self, functional: Functional, monomial: Ratio) -> Ratio:
        ring = self.ring
        for other, known in functional.atoms:
            if ring.reduce(other - monomial).is_zero:
                return known
        term = functional.of(ring.term(monomial))
        if functional.name and self.map_of(term) is not functional:
            return self.value(term)
        self._depth += 1
        try:
            value = self._by_rule(functional, monomial) if self._depth <= _DEEPEST_RULE else None
        finally:
            self._depth -= 1
        if value is None:
            atom = ring.new_atom(term)
            value, self.made[atom] = ring.atom(atom), (functional, monomial)
        functional.atoms.append((monomial, value))
        return value

    def _by_rule(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        algebra = self.algebra
        rules = algebra.indicators.rule, algebra.chances.rule, algebra.matrices.rule
        for rule in (self._of_power, *rules, self._exchanged):
            if (value := rule(functional, monomial)) is not None:
                return value
        return None

    def _of_power(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """Add or integrate a power of the variable between finite bounds."""
        is_own = all(self.ring.terms[a] == var(functional.name or "") for a in monomial.atoms)
        if functional.op not in ("sum", "integral") or not (is_own and monomial.bottom.is_one()):
            return None
        if any("infinity" in end.ops for end in functional.over):
            return None
        low, high = map(self.algebra.value, functional.over)
        degree = int(monomial.top.total_degree())
        if functional.op == "sum":
            return self.algebra.sums.powers(degree, low, high)
        return (high ** (degree + 1) - low ** (degree + 1)) / (degree + 1)

    def _exchanged(self, functional: Functional, monomial: Ratio) -> Ratio | None:
        """Take an inner sum or integral outside. Expectations end up innermost."""
        ring, is_expectation = self.ring, functional.op == "expect"
        for atom in atoms_of(monomial.top) if is_expectation or not self._is_exchanging else ():
            inner = ring.terms[atom]
            if inner.op not in LINEAR or any(map(functional.moves, inner.args[1:])):
                continue
            if not is_expectation and monomial.top.degrees()[atom] > 1:
                continue
            rest = ring.term(monomial / ring.atom(atom))
            index = fresh(
                _stem(inner), inner, rest, functional.of(rest), var(functional.name or "")
            )
            outside = functional.of(rest * body_at(inner, index))
            was, self._is_exchanging = (
                self._is_exchanging,
                self._is_exchanging or not is_expectation,
            )
            try:
                return self.value(Term(inner.op, (outside, *inner.args[1:]), index.value))
            finally:
                self._is_exchanging = was
        return None

    def product(self, term: Term) -> Ratio:
        """Return the normal form of a product, factor by factor."""
        algebra, ring = self.algebra, self.ring
        if self.is_empty(term):
            return ring.constant(1)
        functional = self.map_of(term)
        body = ring.reduce(algebra.value(self.body(term, functional)))
        if body.is_zero or "infinity" in call("tuple", *functional.over).ops:
            return algebra.unknown(term)
        content, factors = ring.split(body)
        pieces = [(ring.constant(content), 1), *((Ratio(ring, f), count) for f, count in factors)]
        logarithm, rest = ring.constant(0), ring.constant(1)
        for factor, count in pieces:
            side = next((s for s in (1, -1) if algebra.facts.show(factor * s, ">")), 0)
            if side:
                logarithm += algebra.powers.log(factor) * count
            rest *= (factor if not side else ring.constant(side)) ** count
        value = algebra.powers.exp(self.applied(functional, logarithm))
        if rest.whole == 1:
            return value
        assert functional.name
        own = substitute(ring.term(rest), {functional.name: var(term.value)})
        if term.value in ring.term(rest).free - {functional.name}:
            raise TooHard
        return value * algebra.unknown(Term(term.op, (own, *term.args[1:]), term.value))

    def merged(self, ratio: Ratio) -> Ratio:
        """Join the sums over one range in a ratio that is linear in them, to let them cancel."""
        ring = self.ring
        found = {atom: self.made[atom] for atom in atoms_of(ratio.top) if atom in self.made}
        for functional in {id(f): f for f, _ in found.values()}.values():
            own = [atom for atom, (other, _) in found.items() if other is functional]
            slopes = [ratio.top.derivative(atom) for atom in own]
            if not own[1:] or any(
                set(own) & set(atoms_of(s)) or self.moving(functional, s) for s in slopes
            ):
                continue
            body = ring.total(
                Ratio(ring, s) * found[a][1] for a, s in zip(own, slopes, strict=True)
            )
            rest = Ratio(ring, ratio.top.subs(dict.fromkeys(own, 0)))
            ratio = ring.reduce((rest + self.applied(functional, body)) / Ratio(ring, ratio.bottom))
        return ratio


def _stem(binder: Term) -> str:
    return str(binder.value).partition("`")[0]
