"""Deciding one problem: searches for a counterexample and for a proof take turns, ever deeper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flint import fmpq

from exact_bayes.checking import worker
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.language.evaluate import Point
from exact_bayes.checking.language.events import Encoding, Events
from exact_bayes.checking.language.models import drawn_at_once
from exact_bayes.checking.outcome import Outcome, Problem, refutation
from exact_bayes.checking.proof.goal import Proof
from exact_bayes.checking.proof.prover import Prover
from exact_bayes.checking.proof.vertices import by_vertices
from exact_bayes.checking.search.counterexamples import CounterexampleSearch, Found
from exact_bayes.checking.search.existence import has_a_root
from exact_bayes.checking.search.points import PointEvaluator
from exact_bayes.checking.search.simplest import simplify
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import OPERATORS, Regularity
from exact_bayes.exact.formula.terms import FALSE, RATIONAL, ZERO, Term, call, conjuncts, parts, var
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import LOCK

_IN_PROCESS_SECONDS = 1.5
_FIRST_SLICE = 0.05  # the nonlinear solver's first allowance, which then grows
_DEPTH = 4
_TIMED_OUT = "the time ran out"
_PIECEWISE_RATIONAL = {"P", "event", "abs", *RATIONAL}
_NO_EVENTS = Encoding("", var, [], {})  # type: ignore[arg-type]


def _possible_atoms(formula: Term) -> int:
    """Return the atoms of A, as bits, if a formula is P(A) > 0. Otherwise return 0."""
    is_such = formula.op == ">" and formula.args[0].op == "P" and formula.args[1] == ZERO
    return formula.args[0].value if is_such else 0


def _is_of_numbers(formula: Term) -> bool:
    """Say whether a formula has one truth value in all cases."""
    is_known = all(OPERATORS[op].regularity > Regularity.OPAQUE for op in formula.ops)
    return is_known and not formula.free and formula.ops.isdisjoint(("P", "ball", "index"))


class _Decision:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        events = Events.of([*problem.premises, *problem.assumed, problem.goal])
        self.events = events = events.given(problem.premises)
        self.given = [part for p in problem.premises for part in conjuncts(events.resolve(p))]
        self.goal = events.resolve(problem.goal)
        assumed = (self.goal if t == problem.goal else events.resolve(t) for t in problem.assumed)
        self.conditions = conditions(*self.given, *assumed)
        ordered = [part for p in self.given for part in (*conditions(p), p)] + self.conditions
        self.premises = list(dict.fromkeys(ordered))
        self.cells = events.cells if events.names else []
        self.proof: Proof | None = None
        self.tried: dict[str, None] = {}

    def encodings(self, orders: int) -> Iterator[Encoding]:
        if not self.cells:
            return iter([_NO_EVENTS])
        return self.events.encodings(orders, self.given)

    def prove(
        self, hunt: CounterexampleSearch, goal: Term, prover: Prover, orders: int
    ) -> Proof | None:
        names = sorted(drawn_at_once(call("tuple", self.goal, *self.premises)))

        def offer(model: dict[Any, Any]) -> None:
            atoms = {key: value for key, value in model.items() if isinstance(key, int)}
            hunt.offer({name: model[name] for name in names}, atoms)

        for encoding in self.encodings(orders):
            watch: dict[Any, Term] = {name: var(name) for name in names} | encoding.atoms  # type: ignore[operator]
            premises = [*encoding.premises, *map(encoding.of, self.premises)]
            own = replace(prover, rank=encoding.rank, watch=watch, offer=offer)
            with suppress(TooHard, LimitError):
                if proof := own.prove(premises, encoding.of(goal)):
                    return proof
            if goal == FALSE and self.problem.needs_case and hunt.judge.witness:
                break
        return None

    def settle(self, hunt: CounterexampleSearch, prover: Prover, orders: int) -> Outcome | None:
        """Try for a proof, and then for the case that makes it more than vacuous."""
        self.proof = self.proof or self.prove(hunt, self.goal, prover, orders)
        if not self.problem.needs_case:
            return Outcome("proved", self.proof) if self.proof else None
        if self.proof and not hunt.judge.witness:
            hunt.sample(40, 20)
        if not hunt.judge.witness and self.prove(hunt, FALSE, prover, orders):
            return Outcome("vacuous")
        return self.conclusion(hunt)

    def conclusion(self, hunt: CounterexampleSearch) -> Outcome | None:
        if self.proof and (hunt.judge.witness or has_a_root(self.premises, self.budget)):
            return Outcome("proved", self.proof, self.added_conditions())
        return None

    def search(self, hunt: CounterexampleSearch) -> Outcome | None:
        budget = self.budget
        self.tried["exact sample points"] = self.tried["normal form"] = None
        if self.cells:
            self.proof = by_vertices(self.goal, self.cells, budget)
        hunt.sample(*(0, 1) if self.proof else (12, 4))
        if outcome := self.settle(hunt, Prover(budget), 0):
            return outcome
        hunt.sample(150, 50)
        self.tried["z3"] = None
        if any(t.kernels for t in (self.goal, *self.premises)) and not self.cells:
            self.tried["monotonicity, induction and interval arithmetic"] = None
        # Calculus on the many variables of a distribution is slow, and z3 can take abs apart.
        ops = self.goal.ops.union(*(premise.ops for premise in self.premises))
        depth = 0 if self.cells and ops <= _PIECEWISE_RATIONAL else _DEPTH
        for turn in range(12 if budget.roomy else 1):
            budget.timed_out = False
            prover = Prover(budget, _FIRST_SLICE * 3**turn, depth, seed=turn)
            if outcome := self.settle(hunt, prover, 2 + 2 * turn):
                return outcome
            if not self.proof and turn < 2:
                hunt.close_in()
            hunt.sample((5000 if self.cells else 1000) * 2**turn, 300 * 2**turn)
            if outcome := self.conclusion(hunt):
                return outcome
            if not budget.timed_out and turn:
                break
        return None

    def added_conditions(self) -> tuple[Term, ...]:
        """Return the conditions of definedness that the premises do not already ensure."""
        added: list[Term] = []
        settled: list[Term] = []
        for condition in sorted(
            self.conditions, key=lambda c: bool(c.kernels or c.op == "defined")
        ):
            usable = [p for p in self.given if set(conditions(p)) <= set(settled)]
            implied = condition in usable or _is_of_numbers(condition)  # as there is a case
            with suppress(OutOfTime, TooHard):
                implied = implied or self.is_implied(condition, [*settled, *usable])
            added += [condition] * (not implied)
            settled.append(condition)
        return tuple(dict.fromkeys(added))

    def is_implied(self, condition: Term, premises: list[Term]) -> bool:
        if self.cells:
            own, *possible = map(_possible_atoms, [condition, *premises])
            if own and all(possible):
                # A distribution can avoid A unless one of the possible events lies within it.
                return own == self.events.everything or any(a | own == own for a in possible)
            judge = PointEvaluator(premises, condition, self.budget)
            if any(judge(Point({}, {atom: fmpq(1)})) == "fails" for atom in self.cells[:32]):
                return False
        # Equations between probabilities are costly, and seldom bear on what is defined.
        cheap = [p for p in premises if p.op != "=" or not all("P" in a.ops for a in p.args)]
        encoding = self.events.within([condition, *cheap]).by_cells() if self.cells else _NO_EVENTS
        known = [*encoding.premises, *map(encoding.of, cheap)]
        prover = Prover(self.budget, 0 if self.cells else _FIRST_SLICE)
        return bool(prover.prove(known, encoding.of(condition)))

    def evaluate(self) -> Outcome | None:
        """Decide a problem that has no variables."""
        finding = PointEvaluator(self.premises, self.goal, self.budget).exactly(Point())
        if finding == "fails":
            return refutation(self.goal, Point(), self.events, self.budget.roomy)
        if finding == "outside" and self.problem.needs_case:
            return Outcome("vacuous")
        self.tried["exact evaluation"] = None
        return Outcome("proved", ("exact evaluation",)) if finding != "unknown" else None

    def run(self) -> Outcome:
        terms = [self.goal, *self.premises]
        try:
            constant = not self.cells and not any(
                term.free or "density" in term.ops for term in terms
            )
            if constant and (outcome := self.evaluate()):
                return outcome
            hunt = CounterexampleSearch(self.premises, self.goal, self.cells, self.budget)
            outcome = self.search(hunt)
        except Found as found:
            point = found.point
            with suppress(OutOfTime, TooHard, Undefined):
                for simpler in simplify(hunt, point):
                    point = simpler
            return refutation(self.goal, self.pared(point), self.events, self.budget.roomy)
        except OutOfTime:
            return Outcome("undecided", self.reasons(terms), stopped_by=_TIMED_OUT)
        except (TooHard, LimitError):
            outcome = None
        return outcome or Outcome("undecided", self.reasons(terms))

    def pared(self, point: Point) -> Point:
        """Drop the values that only an earlier, larger model had."""
        everything, point.used = call("tuple", self.goal, *self.premises), set()
        with suppress(OutOfTime):
            if not everything.ops.isdisjoint(("random", "matrix")):
                PointEvaluator(self.premises, self.goal, Budget(1)).exactly(point)
                kept = point.used | drawn_at_once(everything)
                point.values = {name: v for name, v in point.values.items() if name in kept}
        return point

    def reasons(self, terms: Sequence[Term]) -> tuple[str, ...]:
        if self.proof:
            return ("it follows from the premises, but no case was found that meets them",)
        for part in (part for term in terms for part in parts(term)):
            if part.op == "integral" or (part.op == "sum" and "infinity" in part.ops):
                return (*self.tried, f"no closed form is known for {part}")
        return tuple(self.tried)


def _decide_apart(problem: Problem, seconds: float) -> Outcome:
    return _Decision(problem, Budget(seconds, roomy=True)).run()


def decide(problem: Problem, seconds: float) -> Outcome:
    """Decide a problem within about `seconds`.

    Bounded steps run here. If they do not settle it, a child process, which can be killed, goes on.
    """
    whole = Budget(seconds)
    outcome = Outcome("undecided", stopped_by=_TIMED_OUT)
    if LOCK.acquire(timeout=min(seconds / 4, _IN_PROCESS_SECONDS)):  # another thread may keep it
        try:
            outcome = _Decision(problem, Budget(min(whole.left, _IN_PROCESS_SECONDS))).run()
        finally:
            LOCK.release()
    if outcome.status != "undecided" or whole.left <= 0:
        return outcome
    try:
        decided = worker.run(_decide_apart, (problem,), whole.left)
    except worker.ChildFailed as failure:
        return replace(outcome, stopped_by=str(failure))
    return decided or replace(outcome, stopped_by=_TIMED_OUT)
