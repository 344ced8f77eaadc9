"""The normal form of terms under premises."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping

from flint import fmpq

from exact_bayes.checking.algebra.chances import Distributions
from exact_bayes.checking.algebra.facts import Constraints
from exact_bayes.checking.algebra.functionals import Functionals
from exact_bayes.checking.algebra.indicators import Indicators
from exact_bayes.checking.algebra.matrices import Matrices
from exact_bayes.checking.algebra.powers import Powers
from exact_bayes.checking.algebra.ring import Poly, Ratio, Ring, TooManyAtoms, atoms_of
from exact_bayes.checking.algebra.solver import Constraint, both, compared, either
from exact_bayes.checking.algebra.special import Special
from exact_bayes.checking.algebra.sums import Sums, canonical
from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.incomplete import beta_below, gamma_below
from exact_bayes.exact.formula.operator import OPERATORS, RELATIONS, Regularity, Sort
from exact_bayes.exact.formula.operators.functions import EULER
from exact_bayes.exact.formula.operators.probability import is_random
from exact_bayes.exact.formula.terms import (
    BINDERS,
    PI,
    Term,
    body_at,
    call,
    conjuncts,
    depends_on,
    fresh,
    gap,
    member_indices,
    member_name,
    num,
    relation,
    var,
    whole,
)

_HIGHEST_ROOT = 100
_DEEPEST_INSTANCE = 6  # a premise that links indices leads from each to the next without end
_UNUSED = frozenset({"forall", "every", "generic", "exists", "invertible", "follows"})


class CaseSplit(TooHard):
    """A term has one normal form where `formula` holds, and another where it fails."""

    def __init__(self, formula: Term) -> None:
        self.formula = formula


def room_for(terms: Iterable[Term]) -> int:
    """Return a number of atoms that is likely to be enough for `terms`."""
    terms = list(terms)
    names = frozenset().union(*(term.free for term in terms))
    needed = len(names) + min(60, 4 * max((term.kernels for term in terms), default=0))
    return 1 << max(3, needed.bit_length())


def _order(premise: Term) -> tuple[int, ...]:
    """What shapes the atoms comes first, and then the simple before the complex."""
    shapes = premise.op in ("independent", "sample", "equal")
    return not shapes, premise.kernels, premise.op != "integer", premise.op == "="


def _digamma_of_half(value: fmpq) -> Term:
    """By reflection it is the same at 1/2 + k and 1/2 - k."""
    steps = sum((fmpq(2, 2 * j + 1) for j in range(abs(int(value.floor())))), fmpq(0))
    return num(steps) - EULER - call("log", num(2)) * 2


class Algebra:
    """Turns terms into ratios of atoms. Each term given to it must be defined under the premises.

    Of the variables that an equation could be solved for, one of the highest `rank` is taken.
    If it `opens_sums`, each summand is put in normal form, which needs the signs in it to be known.
    """

    def __init__(
        self,
        premises: Iterable[Term],
        budget: Budget,
        room: int,
        rank: Mapping[str, int] | None = None,
        may_split: bool = False,
        opens_sums: bool = False,
        asks_solver: bool = True,
    ) -> None:
        listed = [part for premise in premises for part in conjuncts(premise)]
        generic = frozenset(name for p in listed if p.op == "generic" for name in p.value)
        self.ring = Ring(room, budget)
        self.facts = Constraints(self.ring, generic, asks_solver)
        self.powers = Powers(self.facts, opens_sums)
        self.special = Special(self.powers)
        self.sums = Sums(self)
        self.functionals = Functionals(self)
        self.matrices = Matrices(self)
        self.chances = Distributions(self)
        self.indicators = Indicators(self)
        self.rank, self.opens_sums = rank or {}, opens_sums
        self.known: dict[Term, Ratio] = {}
        self._opaque: dict[tuple[str, object], list[tuple[list[Ratio], Ratio]]] = {}
        self._everywhere = [premise for premise in listed if premise.op == "every"]
        self._assumed: set[Term] = set()
        self._unknown: dict[tuple[str, object], list[tuple[Term, Ratio]]] = {}
        self._instances = 0
        self.take(listed, may_split)

    def take(self, premises: Iterable[Term], may_split: bool = False) -> None:
        """Assume what can be used of some premises."""
        for premise in sorted(premises, key=_order):
            try:
                self.assume(premise)
            except TooHard as trouble:  # doing without a premise is sound
                if isinstance(trouble, TooManyAtoms) or (
                    isinstance(trouble, CaseSplit) and may_split
                ):
                    raise

    def assume(self, formula: Term) -> None:
        """Take a formula as true from now on."""
        if formula in self._assumed or formula.ops & _UNUSED:
            return
        self._assumed.add(formula)
        for part in conjuncts(formula):
            if part.op == "surely":
                self.assume(part.args[0])
                continue
            if part.op == "independent":
                self.chances.independent.append(part)
                continue
            if part.op == "sample":
                self.chances.take_sample(part)
                continue
            if part.op == "equal":
                self.matrices.assume_equal(*part.args)
                continue
            constraint = self.constraint(part)
            if constraint.kind == "or":
                open_cases = [c for c in constraint.parts if self.facts.at_sight(c) is not False]
                constraint = open_cases[0] if len(open_cases) == 1 else either(*open_cases)
            self.facts.add(constraint)
            if part.op == "=" or (part.op in ("<=", ">=") and self._is_pinned(constraint.ratio)):
                self._eliminate(constraint.ratio)

    def _is_pinned(self, ratio: Ratio) -> bool:
        """Say whether two bounds meet, as in n >= 0 and n <= 0."""
        return len(ratio.top) <= 3 and self.facts.signs(ratio) == {0}

    def _depends(self, atoms: Iterable[int], target: int) -> bool:
        rules = self.ring.rules
        seen, pending = set(), list(atoms)
        while pending:
            atom = pending.pop()
            if atom not in seen:
                seen.add(atom)
                pending += rules[atom][1].atoms if atom in rules else ()
        return target in seen

    def _eliminate(self, ratio: Ratio) -> None:
        """Use `ratio = 0` to be rid of one atom."""
        ring, facts = self.ring, self.facts
        factors = [factor for factor, _ in ring.factors(ring.reduce(ratio).top)[1]]
        if len(factors) > 1:
            factors = [f for f in factors if not facts.show(Ratio(ring, f), "!=")]
        if len(factors) != 1:
            return
        (equation,) = factors
        degrees = equation.degrees()

        def preference(atom: int) -> tuple[int, ...]:
            term = ring.terms[atom]
            rank = self.rank.get(term.value, 0) if term.op == "var" else 0
            plain = equation.derivative(atom).is_constant()
            kind = (term.op in ("sum", "product")) + 2 * (term.op == "expect")
            return kind, rank, atom not in facts.integers, plain, atom

        linear = [a for a in atoms_of(equation) if degrees[a] == 1 and a not in ring.rules]
        for atom in sorted(linear, key=preference, reverse=True)[:4]:
            rest, slope = (Ratio(ring, poly) for poly in ring.by_degree(equation, atom))
            circular = self._depends(rest.atoms | slope.atoms, atom)
            if ring.terms[atom].free and not circular and facts.show(slope, "!="):
                ring.add_rule(atom, 1, -rest / slope)
                if atom in facts.integers:
                    facts.add(Constraint("integer", (), -rest / slope))
                return

    def constraint(self, formula: Term) -> Constraint:
        """Return a formula as a constraint on the atoms."""
        op, args = formula.op, formula.args
        if op in RELATIONS:
            return compared(self.ring.reduce(self.value(args[0]) - self.value(args[1])), op)
        if op in ("and", "or"):
            return Constraint(op, tuple(map(self.constraint, args)))
        if op == "integer":
            return Constraint("integer", (), self.ring.reduce(self.value(args[0])))
        if op == "not":
            return self.constraint(args[0]).negated()
        if op == "ite":
            return self.constraint(args[1 if self.decide(args[0]) else 2])
        if op in ("defined", "surely"):
            return self.constraint(args[0])
        if op == "proportional" and self.in_proportion(*args):
            return Constraint("and")
        raise TooHard

    def in_proportion(self, left: Term, right: Term, *varying: Term) -> bool:
        """Say whether the ratio of two terms is seen to be free of the variables in some others."""
        if (below := self.ring.reduce(self.value(right))).is_zero:
            return False
        ratio = self.ring.reduce(self.value(left) / below)
        names = frozenset().union(*(term.free for term in varying))
        atoms = (self.ring.terms[atom] for atom in ratio.atoms)
        return not ratio.is_zero and not any(depends_on(atom, names) for atom in atoms)

    def same(self, first: Term, second: Term) -> bool:
        """Say whether two terms of any sort are seen to be equal."""
        if first == second:
            return True
        sorts = {first.sort, second.sort}
        if sorts <= {Sort.NUMBER, Sort.RANDOM}:
            return self.ring.reduce(self.value(first) - self.value(second)).is_zero
        if sorts == {Sort.MATRIX}:
            return self.matrices.same(first, second)
        return self.alike(first, second)

    def alike(self, first: Term, second: Term) -> bool:
        """Say whether two terms are one operation on equal arguments."""
        if first.op in RELATIONS and second.op in RELATIONS:
            return self._same_relations(first, second)
        if first.op != second.op or len(first.args) != len(second.args):
            return False
        if first.op in BINDERS:
            index = fresh("bound", first, second)
            pairs = zip(first.args[1:], second.args[1:], strict=True)
            bodies = canonical(body_at(first, index)), canonical(body_at(second, index))
            return all(self.same(a, b) for a, b in pairs) and self._same_bodies(*bodies)
        return first.value == second.value and all(map(self.same, first.args, second.args))

    def _same_relations(self, first: Term, second: Term) -> bool:
        """Two relations say the same if one's slack is a multiple of the other's, of a fit sign."""
        kinds = {formula.op.replace("<", ">") for formula in (first, second)}
        if len(kinds) > 1 or any(a.sort is Sort.MATRIX for a in (*first.args, *second.args)):
            return False
        above, below = (self.ring.reduce(self.value(gap(f))) for f in (first, second))
        if above.is_zero or below.is_zero:
            return above.is_zero and below.is_zero
        signs = self.facts.signs(above / below)
        return signs == {1} or (kinds <= {"=", "!="} and 0 not in signs)

    def _same_bodies(self, first: Term, second: Term) -> bool:
        if first == second or not self.opens_sums:
            return first == second
        for condition in conditions(first, second):  # at a variable that nothing else uses
            self.assume(condition)
        return self.same(first, second)

    def unknown(self, term: Term) -> Ratio:
        """Return an atom for a term of which nothing is known but that it equals its like."""
        known = self._unknown.setdefault((term.op, term.op in BINDERS or term.value), [])
        for other, value in known:
            if other == term or self.alike(other, term):
                return value
        known.append((term, self.ring.atom(self.ring.new_atom(term))))
        return known[-1][1]

    def follows(self, formula: Term) -> bool:
        """Say whether a formula is seen to follow with little effort."""
        return self.facts.entail(self.constraint(formula))

    def decide(self, formula: Term) -> bool:
        """Return the truth of a formula that the premises settle, or ask for a split on it."""
        constraint = self.constraint(formula)
        if (seen := self.facts.at_sight(constraint)) is not None:
            return seen
        if self.facts.entail(constraint):
            return True
        if self.facts.entail(constraint.negated()):
            return False
        if is_random(formula) or self.functionals.binds(formula):
            raise TooHard  # it may hold in a part of the range only
        raise CaseSplit(formula)

    def defined_value(self, term: Term) -> Ratio:
        """Return the value of a term known to be defined, and take note of what that implies."""
        for condition in conditions(term):
            self.assume(condition)
        return self.value(term)

    def value(self, term: Term) -> Ratio:
        """Return the normal form of a term; `ring.reduce` brings it up to date."""
        if term not in self.known:
            self.ring.budget.tick()
            self.known[term] = self._compute(term)
            if term.op == "var":
                self._at_indices(map(num, member_indices(term.value)))
            elif term.op == "index":
                self._at_indices(term.args)
        return self.known[term]

    def _at_indices(self, indices: Iterable[Term]) -> None:
        if len(self._assumed) >= 500 or self._instances >= _DEEPEST_INSTANCE:
            return
        self._instances += 1
        try:
            for index, premise in itertools.product(list(indices), self._everywhere):
                self.assume(body_at(premise, index))
        finally:
            self._instances -= 1

    def _compute(self, term: Term) -> Ratio:
        op, args, ring, powers = term.op, term.args, self.ring, self.powers
        match op:
            case "num":
                return ring.constant(term.value)
            case "var":
                return ring.atom(ring.new_atom(term))
            case "add":
                return ring.total(map(self.value, args))
            case "mul":
                return ring.product(map(self.value, args))
            case "inv":
                return ring.reduce(self.value(args[0])) ** -1
            case "where":
                return self.value(args[0])
            case "ite":
                return self.value(args[1 if self.decide(args[0]) else 2])
            case "pow":
                return self._power(*args)
            case "binomial":
                return self._binomial(*args)
            case "sum" | "product" if not self.functionals.takes(term):
                return self.sums.value(term)
            case "sum" | "integral" | "sum_over" | "integral_over" | "expect":
                return self.functionals.value(term)
            case "product" | "product_over":
                return self.functionals.product(term)
            case "scalar" | "trace" | "det":
                return self.matrices.number(term)
            case "density":
                return self.chances.density(term)
            case "entropy":
                return self.chances.entropy(term)
            case "const" if term == PI:
                return powers.pi()
            case "const" | "ball":
                return self._opaque_atom(term, [])
            case "indicator":
                return self.indicators.value(args[0])
            case "infinity" | "P":
                raise TooHard
            case _ if OPERATORS[op].regularity is Regularity.OPAQUE or not args:
                return self.unknown(term)
        return self._function(term, [ring.reduce(self.value(arg)) for arg in args])

    def _function(self, term: Term, values: list[Ratio]) -> Ratio:
        u, powers = values[0], self.powers
        match term.op:
            case "abs":
                return powers.absolute(u)
            case "unit" if self.facts.show(u, "!="):
                return powers.unit(u)
            case "unit":
                return self.ring.constant(1 if self.decide(relation(term.args[0], ">=")) else -1)
            case "oddroot":
                return powers.unit(u) * powers.root(u, fmpq(1, term.value))
            case "log":
                powers.note(u, logarithm := powers.log(u))
                return logarithm
            case "exp":
                powers.note(exponential := powers.exp(u), u)
                return exponential
            case "rgamma" | "gamma":
                return self.special.rgamma(u) ** (1 if term.op == "rgamma" else -1)
            case "sin" | "cos":
                return self.special.sine_and_cosine(u)[term.op == "cos"]
            case "floor" if u.rational is not None:
                return self.ring.constant(fmpq(u.rational.floor()))
            case "floor" if self.facts.is_whole(u):
                return u
            case "index" if all(value.whole is not None for value in values):
                return self.value(var(member_name(term.value, (value.whole for value in values))))
            case "uppergamma" if (u.whole or 0) > 0:
                shape = num(u.whole or 0)
                if (below := gamma_below(term.args[1], shape)).ops.isdisjoint(["lowergamma"]):
                    return self.value(call("gamma", shape) * (1 - below))
            case "betainc_regularized" if (u.whole or 0) > 0 and (values[1].whole or 0) > 0:
                a, b, low, high = map(self.ring.term, values)
                if term.op not in (part := beta_below(high, a, b) - beta_below(low, a, b)).ops:
                    return self.value(part)
            case "polygamma" if u.is_zero:
                return self.value(call("digamma", term.args[1]))
            case "digamma" if u.rational is not None and u.rational.q == 2 and abs(u.rational) < 99:
                return self.value(_digamma_of_half(u.rational))
            case "atan" | "asin" | "erf" | "erfinv" if u.is_zero:
                return u
            case "atan" | "asin" | "erf" | "erfinv" if u.top.leading_coefficient() < 0:
                return -self.value(call(term.op, -term.args[0]))
        return self._opaque_atom(term, values)

    def _opaque_atom(self, term: Term, values: list[Ratio]) -> Ratio:
        """Return an atom for a function, the same one for equal arguments."""
        ring = self.ring
        known = self._opaque.setdefault((term.op, term.value if values else term), [])
        for others, value in known:
            if len(others) == len(values):
                shifts = [ring.reduce(a - b).whole for a, b in zip(values, others, strict=True)]
                if all(shift == 0 for shift in shifts):
                    return value
                if term.op == "floor" and shifts[0] is not None:
                    return value + shifts[0]
                if term.op == "digamma" and shifts[0] is not None and abs(shifts[0]) <= 20:
                    lower = others[0] if shifts[0] > 0 else values[0]
                    steps = ring.total((lower + j) ** -1 for j in range(abs(shifts[0])))
                    return value + steps if shifts[0] > 0 else value - steps
        value = ring.atom(ring.new_atom(term))
        known.append((values, value))
        if term.op == "floor":
            rest = values[0] - value
            is_whole = Constraint("integer", (), value)
            self.facts.add(both(is_whole, compared(rest, ">="), compared(rest - 1, "<")))
        return value

    def _power(self, base: Term, exponent: Term) -> Ratio:
        ring, powers = self.ring, self.powers
        if (count := whole(exponent)) is not None:
            return self.value(base) ** count
        u, v = ring.reduce(self.value(base)), ring.reduce(self.value(exponent))
        if v.whole is not None:
            return u**v.whole
        if v.rational is not None and v.rational.q <= _HIGHEST_ROOT:
            return powers.root(u, v.rational)
        if not self.decide(relation(base, "!=")):
            return ring.constant(int(self.decide(relation(exponent, "="))))
        size = powers.exp(v * powers.log(u))
        powers.note(size, v * powers.log(u))
        powers.note(powers.absolute(u), powers.log(u))
        # A negative base has a whole exponent, or the power would not be defined.
        if self.facts.is_whole(v) or not self.decide(relation(base, ">")):
            self.facts.add(Constraint("integer", (), v))
            return size * powers.parity(u, v)
        return size

    def _binomial(self, top: Term, bottom: Term) -> Ratio:
        ring, rgamma = self.ring, self.special.rgamma
        n, k = ring.reduce(self.value(top)), ring.reduce(self.value(bottom))
        if k.whole is not None and n.whole is None:
            return self.special.rising(n - k + 1, k.whole) * rgamma(k + 1)
        regular = self.facts.at_sight(Constraint("fractional", (), n))
        if regular or self.decide(relation(top, ">", -1)) or not self.decide(call("integer", top)):
            return rgamma(k + 1) * rgamma(n - k + 1) / rgamma(n + 1)
        # The top is a negative integer, so the bottom is whole.
        self.facts.add(Constraint("integer", (), k))
        if self.decide(relation(bottom, "<")):
            return ring.constant(0)
        alternating = self.value(num(-1) ** bottom)
        return alternating * rgamma(k + 1) * rgamma(-n) / rgamma(k - n)

    def moving_atoms(self, poly: Poly, name: str) -> list[int]:
        """Return the atoms of a polynomial that depend on a variable."""
        return [atom for atom in atoms_of(poly) if name in self.ring.terms[atom].free]
