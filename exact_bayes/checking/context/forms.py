"""The two sides of a step, given their sorts and put in normal form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace

from exact_bayes.checking.algebra.normal import Algebra
from exact_bayes.checking.algebra.ring import Ratio, TooManyAtoms
from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.context.facts import Fact, Facts, names_in
from exact_bayes.checking.context.unspoken import Unspoken
from exact_bayes.checking.language.blocks import ShapeError
from exact_bayes.checking.language.densities import with_supports
from exact_bayes.checking.language.events import Events
from exact_bayes.checking.language.evidence import Evidence
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.checking.language.randomness import (
    averaged_arguments,
    places_of,
    random_names,
    with_entropies,
    with_processes,
    with_randomness,
)
from exact_bayes.checking.language.shapes import with_shapes
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    RATIONAL,
    Term,
    add,
    between,
    conjuncts,
    parts,
    relation,
    substitute,
)

Sides = tuple[Term, Term]
_ROOMS = (24, 64, 256)
_MOST_EVENTS = 6
_DISPLAYS_IN_A_CASE = 2
_OF_MATRICES = frozenset({"transpose", "trace", "det", "norm", "block"})


@dataclass
class Context:
    """What a part of a document has established."""

    facts: Facts
    declared: Mapping[str, Set[str]]
    evidence: Evidence
    #: The names that are seen to be random, such as those whose variance is taken.
    random: Set[str] = frozenset()
    #: Whether the prose says more of its events and random variables than was read.
    is_constrained: bool = False
    #: The names that stand outside all expectations somewhere, and the range of each family.
    outside: Set[str] = frozenset()
    ranges: Mapping[str, tuple[Term, ...]] = field(default_factory=dict)
    #: What the prose is about, as far as that fixes the meaning of a standard notation.
    subjects: Set[str] = frozenset()
    #: The variables of its densities.
    variables: Set[str] = frozenset()
    #: The letters of those that have a density or a law of their own, and are no mere parameters.
    modelled: Set[str] = frozenset()
    #: The labels that the step cites, and the time of its display.
    cited: frozenset[str] = frozenset()
    time: int = 0
    #: Whether the definitions of earlier topics are set aside, unless they are cited.
    is_fresh: bool = False

    def may_use(self, fact: Fact) -> bool:
        """Say whether a step may rest on a fact. A hypothesis must be cited; a case ends."""
        if fact.is_value_of_case and self.time > fact.time + _DISPLAYS_IN_A_CASE:
            return False
        is_aside = fact.is_hypothesis or (fact.is_old and self.is_fresh)
        return not fact.is_tainted and (not is_aside or bool(fact.labels & self.cited))

    def is_near(self, fact: Fact) -> bool:
        """Say whether a step cites a fact, or stands right by it."""
        return bool(fact.labels & self.cited) or fact.time >= self.time - 1 or not fact.places


@dataclass
class Prepared:
    """Two sides and some premises, lowered; and what they need in order to be defined."""

    left: Term
    right: Term
    premises: list[Term]
    needs: list[Term]
    #: The names that were taken to be constant inside an expectation.
    constants: list[str] = field(default_factory=list)
    events: Events = field(default_factory=lambda: Events(()))
    #: The names that were inferred for the sizes of matrices.
    sizes: Mapping[Term, Term] = field(default_factory=dict)
    #: The range of each vector whose entries are in the step too.
    ranges: Mapping[str, tuple[Term, ...]] = field(default_factory=dict)


def on_both_sides(sides: Sides, rule: Callable[[Term], Term | None]) -> Sides:
    """Apply a rule to each part of both sides, from the inside out."""
    return everywhere(sides[0], rule), everywhere(sides[1], rule)


def _ends_in_means(terms: list[Term]) -> set[str]:
    """Return the names in the bounds of the sums and integrals whose moments are taken."""
    means = (p for term in terms if term.ops & MOMENTS for p in parts(term) if p.op in MOMENTS)
    totals = (p for mean in means for p in parts(mean) if p.op in ("sum", "product", "integral"))
    return {name for total in totals for end in total.args[1:] for name in end.free}


def random_in(
    terms: list[Term], context: Context, is_ordinary: bool = False
) -> tuple[set[str], set[str]]:
    """Return the names that are random, and those inside an expectation that are constant.

    At an ordinary point a small letter is constant unless the document shows otherwise: a constant
    is a random variable too, so a step that fails there fails either way.
    """
    if all(term.ops <= RATIONAL | {"pow"} for term in terms):
        return set(), set()
    inside, _ = places_of(terms)
    stated = {name for name, words in context.declared.items() if "random" in words}
    stated |= {name for name in context.random if name[0].isupper()}
    averaged = averaged_arguments(terms) | (_ends_in_means(terms) & stated)
    if not (inside or averaged):
        return set(), set()
    random = random_names(terms, context.declared)
    integrals = (p for term in terms for p in parts(term) if p.op in ("integral", "integral_over"))
    varying = {stem_of(integral.value) + end for integral in integrals for end in ("", "[]")}
    varying |= names_in(*(term for term in terms if term.op == "independent"))
    doubtful = {name for name in random - context.random - varying if name[0].islower()}
    fixed = {name for name in doubtful if is_ordinary or name in context.outside}
    random = (random - fixed) | (inside & context.random) | averaged
    return random, inside - random


def _with_sorts(
    terms: list[Term], context: Context, is_ordinary: bool
) -> tuple[list[Term], list[str]]:
    terms = [with_supports(with_entropies(term, ())) for term in terms]
    random, constants = random_in(terms, context, is_ordinary)
    terms = [with_randomness(term, random) for term in terms]
    terms = terms if is_ordinary else with_processes(terms, context.declared)
    failure = None
    for version in (Evidence.copy, Evidence.narrowed, Evidence.loosened):
        evidence = version(context.evidence)
        evidence.is_ordinary = is_ordinary
        evidence.take(terms)
        try:
            return with_shapes(terms, len(terms) - 1, evidence), sorted(constants)
        except ShapeError as error:
            failure = failure or error
    names = [name for name in names_in(terms[-1]) if evidence.has(name)]
    is_shared = any(name in evidence.numbers or name[0].islower() for name in names)
    if (
        any(term.ops & _OF_MATRICES for term in terms)
        or any("bold(" in name for name in names)
        or not is_shared
    ):
        raise failure or ShapeError
    return terms, sorted(constants)  # the letters of a vector serve for numbers too


def prepared(
    left: Term,
    right: Term,
    premises: Sequence[Term],
    context: Context,
    budget: Budget,
    closes: bool = False,
    is_usual: bool = True,
    is_ordinary: bool = False,
) -> Prepared:
    """Lower a step. If it `is_usual`, the unspoken signs are among its needs.

    If it `is_ordinary`, it is made for a counterexample, which may be of a special kind.
    """
    terms, constants = _with_sorts([*premises, relation(left, "=", right)], context, is_ordinary)
    terms = list(map((Unspoken if is_usual else Lowering)(budget, closes), terms))
    events = Events.of(terms)
    cells: list[Term] = []
    if events.names:
        budget.allow(len(events.names), _MOST_EVENTS, _MOST_EVENTS)
        encoding = replace(
            events, used=tuple(1 << a for a in range(1 << len(events.names)))
        ).by_cells()
        *others, last = encoding.atoms.values()
        rest = {last.value: 1 - add(*others)}
        terms = [substitute(encoding.of(events.resolve(term)), rest) for term in terms]
        cells = [relation(cell, ">=") for cell in (*others, rest[last.value])]
    *known, goal = terms
    stated = [part for premise in known for part in conjuncts(premise)]
    names = names_in(goal) if "matrix" in goal.ops else frozenset()
    ranges = {name: ends for name, ends in context.ranges.items() if {name, f"{name}[]"} <= names}
    if ranges:
        ranges = {name: ends for name, ends in context.ranges.items() if name in names}
        cells += [
            need for low, high in set(ranges.values()) for need in between(low, high, high)[:2]
        ]
    needs = [*cells, *conditions(*stated, goal)]
    return Prepared(goal.args[0], goal.args[1], stated, needs, constants, events, ranges=ranges)


@dataclass
class Forms:
    """The normal forms of two sides, in one algebra."""

    algebra: Algebra
    left: Ratio
    right: Ratio
    #: The equations among the premises.
    equations: Sequence[Term] = ()

    @property
    def are_equal(self) -> bool:
        """Whether the gap is 0, or a multiple of that of a premise which solves for no atom."""
        gap, algebra = self.gap, self.algebra
        for equation in () if gap.is_zero else self.equations:
            with suppress(TooHard):
                zero = algebra.constraint(equation).ratio
                if not zero.top.is_constant() and (gap.top % zero.top).is_zero():
                    return True
        return gap.is_zero

    @property
    def gap(self) -> Ratio:
        """The left side minus the right."""
        gap = self.algebra.ring.reduce(self.left - self.right)
        return gap if gap.is_zero else self.algebra.functionals.merged(gap)

    def atoms(self, ratio: Ratio) -> list[Term]:
        """Return the terms of the atoms in a ratio."""
        ring = self.algebra.ring
        return [ring.terms[atom] for atom in sorted(ring.reduce(ratio).atoms)]


def forms_of(step: Prepared, budget: Budget, asks_solver: bool = False) -> Forms:
    """Put both sides in normal form. The solver, which is slow, only settles signs on request."""
    for room in _ROOMS:
        try:
            algebra = Algebra([], budget, room, opens_sums=True, asks_solver=asks_solver)
            algebra.known.update({size: algebra.value(name) for size, name in step.sizes.items()})
            algebra.matrices.ranges = step.ranges
            algebra.take([*step.needs, *step.premises])
            algebra.matrices.foresee(step.left, step.right)
            equations = [premise for premise in step.premises if premise.op == "="]
            return Forms(algebra, algebra.value(step.left), algebra.value(step.right), equations)
        except TooManyAtoms:
            continue
        except TooHard:
            if asks_solver:
                raise
            return forms_of(step, budget, asks_solver=True)
    raise TooHard
