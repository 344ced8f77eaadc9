"""A target and its premises as polynomials, with the equations solved for the unknowns.

What is solved for generic parameters is only a proposal, which the checker must then prove.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from contextlib import suppress

from exact_bayes.checking.algebra.normal import Algebra, room_for
from exact_bayes.checking.algebra.ring import Ratio, TooManyAtoms, atoms_of
from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.events import Events
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import Term, conjuncts, gap, parts, relation

_MOST_EVENTS_BY_CONJUNCTIONS, _MOST_ATOMS = 6, 8192
_UNKNOWN = frozenset(
    {"random", "expect", "density", "entropy", "integral", "integral_over", "sum_over", "extreme"}
    | {"apply", "infinity", "matrix"}
)


class Unknowns:
    """`names` are those that the user typed. Any other variable is an unknown probability."""

    def __init__(
        self, target: Term, premises: Sequence[Term], names: Set[str], budget: Budget, cells: bool
    ) -> None:
        self.names, self.rank = names, dict[str, int]()
        events = Events.of([target, *premises]).given(premises)
        stated = [part for premise in premises for part in conjuncts(events.resolve(premise))]
        target = events.resolve(target)
        stated = [*conditions(*stated), *stated, *conditions(target)]
        if events.names:
            is_small = len(events.names) <= _MOST_EVENTS_BY_CONJUNCTIONS
            by_cells = cells or events.is_sparse or not is_small
            encoding = events.by_cells() if by_cells else events.by_conjunctions()
            stated = [*encoding.premises, *map(encoding.of, stated)]
            target, self.rank = encoding.of(target), encoding.rank
        self.premises = list(dict.fromkeys(stated))
        sums = (part for part in parts(target, closed=True) if part.op in ("sum", "product"))
        self._ranges = [
            relation(s.args[1], "<=", s.args[2]) for s in sums if "infinity" not in s.ops
        ]
        room = 2 * room_for([target, *stated])
        while True:
            try:
                self._solve(target, budget, room)
                return
            except TooManyAtoms:
                if (room := room * 4) > _MOST_ATOMS:
                    raise

    def _solve(self, target: Term, budget: Budget, room: int) -> None:
        others = [premise for premise in self.premises if premise.op != "="]
        self.algebra = algebra = Algebra([*others, *self._ranges], budget, room, opens_sums=True)
        self.ring = algebra.ring
        #: Whether the solving lost no case, and left no equation over.
        self.is_exact = True
        pending = [algebra.value(gap(p)) for p in self.premises if p.op == "="]
        pending.sort(key=lambda ratio: ratio.top.total_degree())
        while pending := [r for ratio in pending if not (r := self.ring.reduce(ratio)).is_zero]:
            ways = (
                way
                for sure in (True, False)
                for ratio in pending
                for way in self._ways(ratio, sure)
            )
            if not (way := next(ways, None)):
                break
            self.ring.add_rule(way[0], 1, way[1])
            self.is_exact &= way[2]
        self.is_exact &= not pending
        self.target = self.ring.reduce(algebra.value(target))

    def _ways(self, ratio: Ratio, sure: bool) -> list[tuple[int, Ratio, bool]]:
        """Return the atoms that an equation can be solved for, with their values. Best first."""
        ring, show = self.ring, self.algebra.facts.show
        factors = [factor for factor, _ in ring.factors(ratio.top)[1]]
        factors = [f for f in factors if not factors[1:] or not show(Ratio(ring, f), "!=")]
        if not sure:
            factors = [f for f in factors if self.unknowns(Ratio(ring, f))] or factors
        if len(factors) != 1:
            return []
        (equation,) = factors
        atoms = self.unknowns(Ratio(ring, equation)) or [
            atom for atom in atoms_of(equation) if ring.terms[atom].op == "var"
        ]
        found = []
        for atom in sorted(atoms, key=self._preference):
            if equation.degrees()[atom] == 1 and atom not in ring.rules:
                rest, slope = (Ratio(ring, poly) for poly in ring.by_degree(equation, atom))
                if not sure or slope.rational is not None or show(slope, "!="):
                    found.append((atom, -rest / slope, sure))
                    break
        return found

    def _preference(self, atom: int) -> tuple[int, int]:
        """Solve for the largest conjunction or moment; among parameters, for the first named."""
        term = self.ring.terms[atom]
        return -self.rank.get(term.value, term.size) if term.op == "var" else -term.size, atom

    def unknowns(self, ratio: Ratio) -> list[int]:
        """Return the atoms of a ratio that are no closed forms in the user's names."""
        terms = ((atom, self.ring.terms[atom]) for atom in sorted(ratio.atoms))
        return [atom for atom, term in terms if term.ops & _UNKNOWN or not term.free <= self.names]

    def slacks(self) -> list[tuple[Ratio, bool]] | None:
        """Return polynomials that are not negative, each with whether it is positive.

        They are None unless they say all that the premises do, but for what is not 0.
        """
        found, facts = [], self.algebra.facts
        for premise in self.premises:
            formula = premise.args[0] if premise.op == "defined" else premise
            if formula.op not in RELATIONS:
                return None
            with suppress(TooHard):
                if formula.op not in ("=", "!="):
                    slack = self.ring.reduce(self.algebra.value(gap(formula)))
                    side = (
                        {1}
                        if slack.bottom.is_one()
                        else facts.signs(Ratio(self.ring, slack.bottom)) - {0}
                    )
                    if len(side) != 1:
                        return None
                    found.append((Ratio(self.ring, slack.top) * min(side), "=" not in formula.op))
                continue
            return None
        return found if self.is_exact else None
