"""What is known about the atoms of a ring, and what follows from it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

from flint import arb, fmpq

from exact_bayes.checking.algebra.ring import Poly, Ratio, Ring, atoms_of
from exact_bayes.checking.algebra.solver import ANY_SIGN, Constraint, compared, solve
from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.exact.formula.terms import Term
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import compare

_SIDE_QUESTION_SECONDS = 0.1
_Signs = frozenset[int]


def _known_signs(value: fmpq) -> _Signs:
    side = compare(value)
    return ANY_SIGN if side is None else frozenset({side})


def _product_signs(factors: Iterable[tuple[_Signs, int]]) -> _Signs:
    result = frozenset({1})
    for signs, count in factors:
        powers = {sign ** abs(count) for sign in signs if sign or count > 0}
        result = frozenset(a * b for a in result for b in powers)
    return result


def _signs_of_terms(poly: Poly, own: dict[int, _Signs]) -> _Signs:
    """Return the signs that a polynomial may have, judging by those of its terms."""
    terms = [
        _product_signs(
            [(_known_signs(c), 1)]
            + [(signs, int(powers[atom])) for atom, signs in own.items() if powers[atom]]
        )
        for powers, c in poly.terms()
    ]
    signs = ANY_SIGN
    for side in (1, -1):
        if all(-side not in term for term in terms):
            signs &= {side, 0} if all(0 in term for term in terms) else {side}
    return signs


def _is_short_product(poly: Poly) -> bool:
    return len(poly) <= 4 and 2 < poly.total_degree() <= 8


class Constraints:
    """Constraints that hold at every point under discussion.

    `generic` names variables that may be taken to avoid any one hypersurface; see `proof.generic`.
    """

    def __init__(
        self, ring: Ring, generic: frozenset[str] = frozenset(), asks_solver: bool = True
    ) -> None:
        self.ring, self.generic, self.asks_solver = ring, generic, asks_solver
        self.constraints: list[Constraint] = []
        self.integers: set[int] = set()
        self._signs: dict[str, _Signs] = {}
        self._differences: dict[str, list[int]] = {}  # the factors x - y in `_signs`, with x and y
        self._learnt = (0, 0)  # the ring's revision, and how many constraints were read since
        self._reduced: dict[int, Ratio] = {}  # each constraint's ratio, as it was last learnt from
        self._answers: dict[str, bool] = {}

    def add(self, constraint: Constraint) -> None:
        """Record a constraint as true."""
        if constraint.kind == "and":
            for part in constraint.parts:
                self.add(part)
        elif constraint.kind == "integer" and (atom := self._lone_atom(constraint.ratio)) >= 0:
            self.integers.add(atom)
        else:
            self.constraints.append(constraint)

    def _lone_atom(self, ratio: Ratio) -> int:
        """Return the atom, if the ratio is that atom or its negative, plus an integer."""
        for atom in ratio.atoms if len(ratio.top) <= 2 else ():
            if any((ratio + self.ring.atom(atom) * s).whole is not None for s in (-1, 1)):
                return -1 if atom in self.ring.rules else atom
        return -1

    def enclosure(self, term: Term) -> arb:
        """Return a ball around a constant term."""
        with working(256):
            try:
                return arb(Evaluator(Point(), self.ring.budget).value(term))
            except (TooHard, Undefined):
                return arb.nan()

    def _learn(self) -> None:
        """Note the sign of each factor that a constraint fixes."""
        revision, count = self._learnt
        self._learnt = self.ring.revision, len(self.constraints)
        for number in range(count if revision == self.ring.revision else 0, len(self.constraints)):
            constraint = self.constraints[number]
            if constraint.kind != "sign":
                continue
            before = self._reduced.get(number)
            ratio = self._reduced[number] = self.ring.reduce(before or constraint.ratio)
            if ratio is before:
                continue
            content, factors = self.ring.split(ratio)
            known = [(self._factor_signs(factor), count) for factor, count in factors]
            known.append((_known_signs(content), 1))
            for place, (factor, count) in enumerate(factors):
                others = known[:place] + known[place + 1 :]
                self._signs[str(factor)] = frozenset(
                    sign
                    for sign in known[place][0]
                    if _product_signs([*others, (frozenset({sign}), count)]) & constraint.signs
                )
                if len(factor) == 2 and len(pair := atoms_of(factor)) == 2:
                    first, second = map(self.ring.context.gen, pair)
                    if factor == first - second:
                        self._differences[str(factor)] = pair

    def _factor_signs(self, factor: Poly) -> _Signs:
        key = str(factor)
        signs = self._signs.get(key, ANY_SIGN)
        if len(signs) == 1:
            return signs
        used = atoms_of(factor)
        if self.is_generic(factor):
            signs -= {0}
        if not any(self.ring.terms[atom].free for atom in used):
            if side := compare(self.enclosure(self.ring.term(factor))):
                signs = self._signs[key] = frozenset({side})
            return signs
        if len(factor) == 1:
            return signs
        own = {atom: self._factor_signs(self.ring.context.gen(atom)) for atom in used}
        signs &= _signs_of_terms(factor, own)
        if len(signs) > 1 and self._differences and _is_short_product(factor):
            signs &= self._signs_by_differences(factor, own)
        return signs

    def _signs_by_differences(self, poly: Poly, own: dict[int, _Signs]) -> _Signs:
        """Write x as y + d where x - y has a known sign, so that x1 x2 > y1 y2 shows at sight."""
        generators = list(self.ring.context.gens())
        moved: dict[int, _Signs] = {}
        for key, (first, second) in self._differences.items():
            gap = self._signs[key]
            if gap <= {-1, 0}:
                first, second, gap = second, first, frozenset(-sign for sign in gap)
            if -1 not in gap and {first, second} <= own.keys() - moved.keys():
                images = list(generators)
                images[first] += generators[second]
                poly, moved[first] = poly.compose(*images), gap
        return _signs_of_terms(poly, own | moved) if moved else ANY_SIGN

    def _generic_coefficients(self, poly: Poly) -> list[Poly]:
        """Return the coefficients of the monomials in the generic variables, other than 1."""
        terms = {atom: self.ring.terms[atom] for atom in atoms_of(poly)} if self.generic else {}
        moving = [atom for atom, term in terms.items() if term.free & self.generic]
        if not moving or any(terms[atom].op != "var" for atom in moving):
            return []
        coefficients = [poly - poly.subs(dict.fromkeys(moving, 0))]
        for atom in moving:
            coefficients = [c for part in coefficients for c in self.ring.by_degree(part, atom)]
        return [c for c in coefficients if not c.is_zero()]

    def is_generic(self, poly: Poly) -> bool:
        """Say whether a polynomial varies with the generic variables, whatever the others are."""
        return any(c.is_constant() for c in self._generic_coefficients(poly))

    def _is_generically_nonzero(self, ratio: Ratio) -> bool:
        ring = self.ring
        factors = [factor for factor, _ in ring.factors(ring.reduce(ratio).top)[1]]
        options = [self._generic_coefficients(factor) for factor in factors]
        return any(options) and all(
            any(self.show(Ratio(ring, poly), "!=") for poly in coefficients or [factor])
            for factor, coefficients in zip(factors, options, strict=True)
        )

    def signs(self, ratio: Ratio) -> _Signs:
        """Return the signs that a ratio may have, judging by its factors alone."""
        ratio = self.ring.reduce(ratio)
        if (value := ratio.rational) is not None:
            return _known_signs(value)
        self._learn()
        content, factors = self.ring.split(ratio)
        known = [(self._factor_signs(factor), count) for factor, count in factors]
        return _product_signs([*known, (_known_signs(content), 1)])

    def is_whole(self, ratio: Ratio) -> bool:
        """Say whether a polynomial in integer atoms takes whole values only, as n(n + 1)/2 does."""
        used = atoms_of(ratio.top)
        if not ratio.bottom.is_one() or not self.integers.issuperset(used):
            return False
        if all(c.q == 1 for c in ratio.top.coeffs()):
            return True
        # By Newton's interpolation formula, the values on this grid settle it.
        grid = [range(int(ratio.top.degrees()[atom]) + 1) for atom in used]
        return math.prod(map(len, grid)) <= 500 and all(
            Ratio(self.ring, ratio.top.subs(dict(zip(used, point, strict=True)))).whole is not None
            for point in itertools.product(*grid)
        )

    def _is_multiple_of_whole(self, ratio: Ratio) -> bool:
        """Say whether a ratio is a whole multiple of one known to be whole, plus a whole part."""
        wholes = (self.ring.reduce(c.ratio) for c in self.constraints if c.kind == "integer")
        for known in (whole for whole in wholes if not (whole.is_zero or ratio.is_zero)):
            times = ratio.top.leading_coefficient() / known.top.leading_coefficient()
            if times.q == 1 and self.is_whole(ratio - known * times):
                return True
        return False

    def at_sight(self, constraint: Constraint) -> bool | None:
        """Decide a constraint without the solver, where that can be done."""
        kind = constraint.kind
        if kind in ("and", "or"):
            truths = [self.at_sight(part) for part in constraint.parts]
            deciding = kind == "or"
            return deciding if deciding in truths else None if None in truths else not deciding
        if kind == "sign":
            signs = self.signs(constraint.ratio)
            return (
                True if signs <= constraint.signs else None if signs & constraint.signs else False
            )
        ratio = self.ring.reduce(constraint.ratio)
        if self.is_whole(ratio) or self._is_multiple_of_whole(ratio):
            return kind == "integer"
        if ratio.bottom.is_one() and (ratio.rational is not None or self.is_generic(ratio.top)):
            return kind == "fractional"
        return None

    def entail(self, constraint: Constraint) -> bool:
        """Say whether a constraint follows, with little effort. False means "not shown"."""
        seen = self.at_sight(constraint)
        if seen is not None or not self.constraints:
            return bool(seen)
        if constraint.signs == {-1, 1} and self._is_generically_nonzero(constraint.ratio):
            return True
        if not self.asks_solver:
            return False
        key = f"{constraint} {len(self.constraints)} {len(self.integers)}"
        if key not in self._answers:
            question = [*self.constraints, constraint.negated()]
            status = solve(self.ring, question, self.integers, "linear", _SIDE_QUESTION_SECONDS)
            if status.status != "unsat" and self._is_small_and_curved(question):
                status = solve(self.ring, question, self.integers, "real", _SIDE_QUESTION_SECONDS)
            self._answers[key] = status.status == "unsat"
        return self._answers[key]

    def _is_small_and_curved(self, question: list[Constraint]) -> bool:
        ratios = [c.ratio for c in question if c.kind == "sign"]
        return len(self.ring.terms) <= 8 and any(
            factor.total_degree() > 1 for r in ratios for factor, _ in self.ring.split(r)[1]
        )

    def show(self, ratio: Ratio, op: str) -> bool:
        """Say whether `ratio op 0` follows."""
        return self.entail(compared(ratio, op))

    def bounds(self) -> list[Constraint]:
        """Return rational bounds for the atoms that are irrational constants."""
        found = []
        for atom, term in enumerate(self.ring.terms):
            if term.free or atom in self.ring.rules:
                continue
            value = self.enclosure(term)
            if value.is_finite() and 2.0**-200 < abs(value) < 2**200:
                with working(64):
                    ends = (value * 1).lower(), (value * 1).upper()
                for end, op in zip(ends, (">=", "<="), strict=True):
                    mantissa, exponent = end.man_exp()
                    bound = mantissa * fmpq(2) ** int(exponent)
                    found.append(compared(self.ring.atom(atom) - bound, op))
        return found
