"""Absolute values, roots, logarithms and exponentials, over the irreducible factors of a ratio.

log|u| and |u|^c split over factors whatever their signs are, so few rules need a premise.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq, fmpq_mat, fmpz

from exact_bayes.checking.algebra.facts import Constraints
from exact_bayes.checking.algebra.ring import Poly, Ratio, atoms_of
from exact_bayes.checking.algebra.solver import Constraint, both, compared, either, same_sign
from exact_bayes.exact.formula.terms import PI, Term, call, num

_HIGHEST_POWER = 1000  # beyond it, exp(c u) is not tied to exp(u)
_MOST_PAIRED, _MOST_JOINED = 8, 4


@dataclass
class _Exponential:
    exponent: Ratio
    atom: int


def _prime_powers(value: fmpq) -> list[tuple[fmpz, int]]:
    """Split a rational into powers; a large cofactor is left whole."""

    def split(number: fmpz) -> list[tuple[fmpz, int]]:
        size = number.bit_length()
        if size > 4000:
            number, found = abs(number), []
            for prime in (2, 3, 5, 7):
                count = 0
                while number % prime ** (step := 1) == 0:
                    while number % fmpz(prime) ** (2 * step) == 0:
                        step *= 2
                    number, count = number // fmpz(prime) ** step, count + step
                found += [(fmpz(prime), count)] * (count > 0)
            return found + [(number, 1)] * (number > 1)
        return list(number.factor() if size <= 80 else number.factor_smooth(16, proved=0))

    return split(value.p) + [(prime, -count) for prime, count in split(value.q)]


def _signed_sums(numbers: Sequence[fmpq], total: fmpq) -> Iterator[list[tuple[fmpq, int]]]:
    """Yield the ways to add and subtract a few of some numbers to make a total, fewest first."""
    for count in range(1, _MOST_JOINED + 1):
        for chosen in itertools.combinations(numbers, count):
            for sides in itertools.product((1, -1), repeat=count):
                if sum(map(operator.mul, chosen, sides)) == total:
                    yield list(zip(chosen, sides, strict=True))


class Powers:
    """Makes and remembers the atoms for these functions."""

    def __init__(self, facts: Constraints, splits_exponents: bool = False) -> None:
        """If it `splits_exponents`, exp((a + b)/c) is exp(a/c) exp(b/c)."""
        self.facts, self.ring, self.splits_exponents = facts, facts.ring, splits_exponents
        self._atoms: dict[tuple[str, str], int] = {}
        self._root_degrees: dict[str, int] = {}
        self._exponentials: list[_Exponential] = []
        self._met: dict[tuple[int, ...], dict[fmpq, Ratio]] = {}
        self._log_of_atom: dict[int, Ratio] = {}
        self._radicands: dict[int, tuple[Poly, int]] = {}
        self._under_log: dict[int, Poly] = {}
        #: Pairs (u, log u), from which `lemmas` draws inequalities.
        self.logarithms: dict[str, tuple[Ratio, Ratio]] = {}

    def _factors(self, ratio: Ratio) -> list[tuple[Poly, int]]:
        content, factors = self.ring.split(self.ring.reduce(ratio))
        return [(self.ring.one * p, int(e)) for p, e in _prime_powers(content)] + factors

    def _new(self, kind: str, key: object, term: Term) -> int:
        atom = self._atoms[kind, str(key)] = self.ring.new_atom(term)
        return atom

    def _new_unit(self, kind: str, key: object, term: Term) -> Ratio:
        atom = self._new(kind, key, term)
        self.ring.add_rule(atom, 2, self.ring.constant(1))
        self._log_of_atom[atom] = self.ring.constant(0)
        unit = self.ring.atom(atom)
        self.facts.add(
            both(compared(unit, "!="), either(*(compared(unit + s, "=") for s in (1, -1))))
        )
        return unit

    def pi(self) -> Ratio:
        """Return pi."""
        key = ("pi", "")
        return self.ring.atom(self._atoms[key] if key in self._atoms else self._new(*key, PI))

    def _unit(self, factor: Poly) -> Ratio:
        """Return 1 where a factor is positive and -1 where it is negative."""
        if ("unit", str(factor)) in self._atoms:
            return self.ring.atom(self._atoms["unit", str(factor)])
        value = Ratio(self.ring, factor)
        if len(factor) == 1 and self._log_of_atom.get(min(value.atoms, default=-1)) is not None:
            (atom,) = value.atoms
            if self._log_of_atom[atom].is_zero:  # the factor is itself 1 or -1
                return value
        if len(known := self.facts.signs(value) - {0}) == 1 and not self.facts.is_generic(factor):
            return self.ring.constant(min(known))
        for op, side in () if self.facts.is_generic(factor) else ((">=", 1), ("<=", -1)):
            if self.facts.show(value, op):
                return self.ring.constant(side)
        unit = self._new_unit("unit", factor, call("unit", self.ring.term(factor)))
        cases = ((">=", ">"), ("<", "<"))
        self.facts.add(either(*(both(compared(value, a), compared(unit, b)) for a, b in cases)))
        return unit

    def unit(self, ratio: Ratio) -> Ratio:
        """Return the sign of a ratio, where that is not 0."""
        content, factors = self.ring.split(self.ring.reduce(ratio))
        units = (self._unit(factor) for factor, count in factors if count % 2)
        return self.ring.product(units) * (-1 if content < 0 else 1)

    def absolute(self, ratio: Ratio) -> Ratio:
        """Return |ratio|."""
        return ratio * self.unit(ratio)

    def _root(self, factor: Poly, exponent: fmpq) -> Ratio:
        """Return |factor|^exponent."""
        value, key, ring = Ratio(self.ring, factor), str(factor), self.ring
        if len(factor) == 1 and (atom := min(value.atoms, default=-1)) in self._log_of_atom:
            return self.exp(self._log_of_atom[atom] * exponent)
        count = int(exponent.floor())
        whole = value**count * self._unit(factor) if count % 2 else value**count
        if exponent.q == 1:
            return whole
        old = self._root_degrees.get(key, 1)
        degree = int(exponent.q.lcm(old))
        if degree != old:
            size, coarse = self.absolute(value), self._atoms.get(("root", key))
            atom = self._new("root", key, call("abs", ring.term(factor)) ** num(1, degree))
            self._root_degrees[key], self._radicands[atom] = degree, (factor, degree)
            ring.add_rule(atom, degree, size)
            self.facts.add(same_sign(ring.atom(atom), size))
            self.facts.add(compared(ring.atom(atom), ">" if self.facts.show(value, "!=") else ">="))
            if coarse is not None:
                ring.add_rule(coarse, 1, ring.atom(atom) ** (degree // old))
        return whole * ring.atom(self._atoms["root", key]) ** int((exponent - count) * degree)

    def root(self, ratio: Ratio, exponent: fmpq) -> Ratio:
        """Return |ratio|^exponent."""
        if self.ring.reduce(ratio).is_zero:
            return self.ring.constant(0) ** (1 if exponent > 0 else -1)
        return self.ring.product(self._root(f, exponent * e) for f, e in self._factors(ratio))

    def _log(self, factor: Poly) -> Ratio:
        atom = min(atoms_of(factor), default=-1) if len(factor) == 1 else -1
        if atom in self._log_of_atom:
            return self._log_of_atom[atom]
        if atom in self._radicands:
            radicand, degree = self._radicands[atom]
            return self.log(Ratio(self.ring, radicand)) / degree
        if ("log", str(factor)) not in self._atoms:
            term = call("log", call("abs", self.ring.term(factor)))
            self._under_log[self._new("log", factor, term)] = factor
        return self.ring.atom(self._atoms["log", str(factor)])

    def log(self, ratio: Ratio) -> Ratio:
        """Return log|ratio|, for a ratio that is not 0."""
        self.ring.reduce(ratio) ** -1  # refuses 0
        return self.ring.total(self._log(factor) * count for factor, count in self._factors(ratio))

    def _new_exponential(self, exponent: Ratio) -> int:
        atom = self.ring.new_atom(call("exp", self.ring.term(exponent)))
        self._log_of_atom[atom] = exponent
        self.facts.add(compared(self.ring.atom(atom), ">"))
        return atom

    def _add_exponential(self, exponent: Ratio) -> Ratio:
        side = -1 if exponent.top.leading_coefficient() < 0 else 1
        self._exponentials.append(
            _Exponential(exponent * side, self._new_exponential(exponent * side))
        )
        return self.ring.atom(self._exponentials[-1].atom) ** side

    def _raised(self, base: _Exponential, exponent: fmpq) -> Ratio:
        if exponent.q != 1:
            base.exponent /= int(exponent.q)
            coarse, base.atom = base.atom, self._new_exponential(base.exponent)
            self.ring.add_rule(coarse, 1, self.ring.atom(base.atom) ** int(exponent.q))
        return self.ring.atom(base.atom) ** int(exponent.p)

    def _exp_of_monomial(self, monomial: Poly) -> Ratio:
        piece, coefficient = Ratio(self.ring, monomial), monomial.leading_coefficient()
        atom = atoms_of(monomial)[0] if monomial.total_degree() == 1 else -1
        if atom in self._under_log and max(abs(coefficient), coefficient.q) <= _HIGHEST_POWER:
            return self._root(self._under_log[atom], coefficient)
        met = self._met.setdefault(monomial.monoms()[0], {})
        if coefficient not in met:
            met[coefficient] = self._exp_of_multiple(piece, met)
        return met[coefficient]

    def _exp_of_multiple(self, piece: Ratio, met: Mapping[fmpq, Ratio]) -> Ratio:
        """Return exp(c u), given the exponentials of the multiples of u that were met before."""
        pairs = ((base, (piece / base.exponent).rational) for base in self._exponentials)
        along = [(base, multiple) for base, multiple in pairs if multiple is not None]
        near = [(base, m) for base, m in along if max(abs(m.p), m.q) <= _HIGHEST_POWER]
        if along[1:] or not near:  # exp(6361/72) is exp(200/9) exp(529/8), but no low power of one
            for used in _signed_sums(list(met)[-_MOST_PAIRED:], piece.top.leading_coefficient()):
                return self.ring.product(met[c] ** side for c, side in used)
        return self._raised(*near[0]) if near else self._add_exponential(piece)

    def _combination(self, ratio: Ratio) -> list[tuple[_Exponential, fmpq]] | None:
        """Write a ratio as a polynomial plus rational multiples of earlier exponents."""
        bases = [base for base in self._exponentials if not base.exponent.bottom.is_one()]
        ratios = [base.exponent for base in bases] + [ratio]
        common = self.ring.one
        for each in ratios:
            common = self.ring.times(common, each.bottom / common.gcd(each.bottom))
        rests = [(self.ring.times(r.top, common / r.bottom) % common).to_dict() for r in ratios]
        rows = [[rest.get(key, 0) for rest in rests] for key in sorted(set().union(*rests))]
        reduced, rank = fmpq_mat(rows).rref()
        found = []
        for row in reduced.tolist()[:rank]:
            pivot = next(column for column, entry in enumerate(row) if entry)
            if pivot == len(bases) or max(abs(row[-1].p), row[-1].q) > _HIGHEST_POWER:
                return None
            found.append((bases[pivot], row[-1]))
        return found

    def exp(self, ratio: Ratio) -> Ratio:
        """Return exp(ratio)."""
        ratio, factors = self.ring.reduce(ratio), []
        if len(ratio.top) > 1 and self.splits_exponents and not ratio.bottom.is_one():
            terms = (self.ring.context.term(c, powers) for powers, c in ratio.top.terms())
            return self.ring.product(self.exp(Ratio(self.ring, t, ratio.bottom)) for t in terms)
        if not ratio.bottom.is_one():
            combination = self._combination(ratio)
            if combination is None:
                return self._add_exponential(ratio)
            ratio -= self.ring.total(base.exponent * c for base, c in combination)
            factors = [self._raised(base, c) for base, c in combination]
        pieces = (self.ring.context.term(c, powers) for powers, c in ratio.top.terms())
        return self.ring.product([*factors, *map(self._exp_of_monomial, pieces)])

    def _parity(self, unit: Ratio, exponent: Ratio) -> Ratio:
        key = ("parity", f"{unit} {exponent}")
        if key in self._atoms:
            return self.ring.atom(self._atoms[key])
        value = self._new_unit(*key, self.ring.term(unit) ** self.ring.term(exponent))
        even = either(compared(unit, ">"), Constraint("integer", (), exponent / 2))
        odd = both(compared(unit, "<"), Constraint("integer", (), (exponent + 1) / 2))
        self.facts.add(either(both(even, compared(value, ">")), both(odd, compared(value, "<"))))
        return value

    def parity(self, base: Ratio, exponent: Ratio) -> Ratio:
        """Return sign(base)^exponent, for a base that is not 0 and a whole exponent."""
        ring, exponent = self.ring, self.ring.reduce(exponent)
        content, factors = ring.split(ring.reduce(self.unit(base)))
        units = [ring.constant(-1)] * (content < 0) + [Ratio(ring, f) for f, _ in factors]
        pieces = [(exponent, 1)]
        if self.facts.is_whole(exponent) and all(c.q == 1 for c in exponent.top.coeffs()):
            terms = exponent.top.terms()
            pieces = [(Ratio(ring, ring.context.term(1, powers)), c.p) for powers, c in terms]
        return ring.product(
            unit if piece.whole == 1 else self._parity(unit, piece)
            for unit in units
            for piece, count in pieces
            if count % 2
        )

    def note(self, positive: Ratio, logarithm: Ratio) -> None:
        """Remember that log(positive) = logarithm."""
        self.logarithms[str(positive)] = positive, logarithm

    def lemmas(self) -> list[Constraint]:
        """Return the tangent bounds on each logarithm, and that the logarithm is increasing."""
        pairs, found = list(self.logarithms.values()), []
        for u, log in pairs:
            strict = both(compared(u - 1 - log, ">"), compared(log - 1 + u**-1, ">"))
            found += [same_sign(u - 1, log), either(compared(u - 1, "="), strict)]
        for place, (u, log) in enumerate(pairs[:_MOST_PAIRED]):
            found += [same_sign(u - v, log - other) for v, other in pairs[:place]]
        return found
