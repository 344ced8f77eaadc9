"""Proving a step of a document: by its normal form, after putting in what earlier lines state."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from exact_bayes.checking.algebra.ring import Ratio
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.context.claims import (
    CONSTANTS,
    OF_CHANCE,
    Claim,
    Failure,
    Finding,
    Obstacles,
    about,
)
from exact_bayes.checking.context.extremes import objectives, rising
from exact_bayes.checking.context.facts import Fact, Rule, names_in
from exact_bayes.checking.context.forms import Context, Forms, Prepared, forms_of, prepared
from exact_bayes.checking.context.moments import moments_about
from exact_bayes.checking.context.points import (
    BITS,
    can_hold,
    is_opaque,
    ordinary_points,
    truth_at,
    with_unknowns,
)
from exact_bayes.checking.context.pointwise import pointwise
from exact_bayes.checking.context.rewriting import in_plain_means
from exact_bayes.checking.context.unfolding import Unfoldings, unfolded
from exact_bayes.checking.context.unspoken import in_words, inner_conditions
from exact_bayes.checking.language.blocks import ShapeError
from exact_bayes.checking.proof.prover import Prover
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import (
    RATIONAL,
    ZERO,
    Term,
    depends_on,
    parts,
    relation,
    var,
)
from exact_bayes.exact.precision import working

_MOST_ATTEMPTS = 24
_MOST_EQUATIONS = 4
_SOLVER_SECONDS, _METHOD_SECONDS = 0.05, 1.0
CLOSABLE = frozenset({"integral", "infinity", "extreme", "pdf"})
#: Those whose value may turn on the size of a matrix.
SIZED = frozenset({"det", "trace", "size"})
_PLAIN = RATIONAL | {"pow", "abs", "const"}
SIZE_LETTERS = frozenset("npkmdvDNKM")


def is_free_of(forms: Forms, ratio: Ratio, names: frozenset[str]) -> bool:
    """Say whether a ratio holds none of some variables; or, if none is named, none at all."""
    return not any(depends_on(atom, names) if names else atom.free for atom in forms.atoms(ratio))


def _varying(claim: Claim, forms: Forms) -> frozenset[str]:
    """Return what a claim is about. Sides that hold none of it would be alike whatever they are."""
    if all(is_free_of(forms, side, claim.varies) for side in (forms.left, forms.right)):
        return (claim.left.free | claim.right.free | names_in(claim.left, claim.right)) - CONSTANTS
    return claim.varies


def _holds(claim: Claim, forms: Forms) -> bool:
    if claim.op == "∝":
        right = forms.algebra.ring.reduce(forms.right)
        return not (right.is_zero or forms.left.is_zero) and is_free_of(
            forms, forms.left / right, _varying(claim, forms)
        )
    if claim.is_up_to_constant:
        return bool(claim.varies) and is_free_of(forms, forms.gap, _varying(claim, forms))
    return claim.op in ("=", "<=", ">=", "≈") and forms.are_equal


class _Search:
    def __init__(self, claim: Claim, context: Context, budget: Budget) -> None:
        self.claim, self.context, self.budget = claim, context, budget
        self.attempts = 0.0
        self.obstacles = Obstacles()
        self.unfoldings = Unfoldings(claim, context)

    def finding(
        self, claim: Claim, step: Prepared, facts: list[Fact], method: str
    ) -> Finding | None:
        """Return a proof, if some point meets its conditions and what the document states."""
        stated, needs = about(claim, self.context, equations=False), list(dict.fromkeys(step.needs))
        known = [
            f
            for f in stated
            if f.formula.op in (*RELATIONS, "and", "integer") and f.formula.ops <= _PLAIN
        ]
        unknowns: dict[Term, Term] = {}
        checked = [*needs, *inner_conditions(step.left, step.right), *(f.formula for f in known)]
        checked = [with_unknowns(need, unknowns) for need in checked if need.op != "exists"]
        # The premises must be able to hold as well, and the conditions once facts are put in.
        algebra = forms_of(step, self.budget).algebra if step.premises or facts else None
        if algebra and any(algebra.facts.at_sight(c) is False for c in algebra.facts.constraints):
            return None
        if not can_hold(checked, self.budget):
            return None
        # Nor may premises about unknown terms pin the plain names of an equation.
        goal, plain = (
            relation(step.left, "=", step.right),
            list(itertools.filterfalse(is_opaque, step.premises)),
        )
        is_plain = claim.op == "=" and not (
            is_opaque(goal) or goal.ops & SIZED or claim.is_up_to_constant
        )
        if (
            is_plain
            and plain != step.premises
            and not _survives([*needs, *plain], goal, self.budget)
        ):
            return None
        said = {part: fact for fact in known for part in parts(fact.formula)}
        conditions = in_words(need for need in needs if need not in said)
        conditions += [f"{name.rstrip('[]')} is constant" for name in step.constants]
        conditions += [f"{size} is {letter}" for size, letter in step.sizes.items()]
        used = [said[need] for need in needs if need in said]
        return Finding("proved", method, list(dict.fromkeys(conditions)), [*facts, *used])

    def holding(self, claim: Claim, step: Prepared, facts: list[Fact]) -> Prepared | None:
        """Return a step, perhaps with sizes for its matrices, if its normal forms bear it out."""
        goal, forms = relation(step.left, "=", step.right), None
        is_equation = claim.op != "∝" and not claim.is_up_to_constant
        is_computable = not (step.premises or step.ranges or goal.ops & SIZED or is_opaque(goal))
        if is_equation and is_computable and not _survives(step.needs, goal, self.budget, 1):
            self.attempts -= 0.75  # it cost little
        else:
            forms = forms_of(step, self.budget)
            if found := step if _holds(claim, forms) else self.with_sizes(claim, step, forms):
                return found
        if is_equation and claim.op == "=":
            self.obstacles.failures.append(Failure(claim, step, facts, forms))
            if forms and not (step.premises or claim.after or step.events.names):
                self.unfoldings.differing = names_in(*forms.atoms(forms.gap))
        return None

    def attempt(self, claim: Claim, rules: list[Rule], premises: Sequence[Fact]) -> Finding | None:
        facts = [rule.fact for rule in rules] + list(premises)
        stated = claim.left, claim.right, [fact.formula for fact in premises]
        closable = not CLOSABLE.isdisjoint(claim.left.ops | claim.right.ops)
        for closes in (False, True)[: 1 + closable]:
            if closes and not premises:
                self.unfoldings.differing = None
            for is_usual in (True, False):
                self.attempts += 1
                try:
                    step = prepared(*stated, self.context, self.budget, closes, is_usual)
                    held = self.holding(claim, step, facts)
                except ShapeError as error:
                    self.obstacles.trouble = self.obstacles.trouble if facts else str(error)
                    return None
                except (TooHard, InputError):
                    break
                if not held:
                    break
                method = "closed forms" if closes else "normal form"
                if found := self.finding(claim, held, facts, method):
                    return found
        return None

    def with_sizes(self, claim: Claim, step: Prepared, forms: Forms) -> Prepared | None:
        """Infer the sizes of matrices that the document does not name, from the step itself."""
        atoms = forms.atoms(forms.gap)
        sizes = list(dict.fromkeys(p for atom in atoms for p in parts(atom) if p.op == "size"))
        letters = sorted(name for atom in atoms for name in atom.free if name in SIZE_LETTERS)
        for chosen in (
            itertools.product(dict.fromkeys(letters), repeat=len(sizes))
            if 0 < len(sizes) < 3
            else ()
        ):
            sized = replace(step, sizes=dict(zip(sizes, map(var, chosen), strict=True)))
            if _holds(claim, forms_of(sized, self.budget)):
                return sized
        return None

    def by_rewriting(self) -> Finding | None:
        tried = set()
        for place, (claim, rules) in enumerate(self.unfoldings):
            tried.add((claim.left, claim.right))
            stated = about(claim, self.context, equations=False)
            independent = [fact for fact in stated if fact.formula.op in OF_CHANCE]
            equations = about(claim, self.context, equations=True)[:_MOST_EQUATIONS]
            options = [[], independent] if independent else [[]]
            if place < 4 and (moments := moments_about((claim.left, claim.right), self.context)):
                options.append([*independent, *moments])
            if place < 2:
                # Two values for one side would say more of their names than any line does.
                apart = list({e.formula.args[0]: e for e in reversed(equations)}.values())
                options += [[equation] for equation in equations] + [apart] * (len(apart) > 1)
            for premises in options:
                if found := self.attempt(claim, rules, premises):
                    return found
            if place < 3 and (found := self.by_scaling(claim, rules)):
                return found
            if place < 3 and (found := self.by_objectives(claim, rules)):
                return found
            if self.attempts > _MOST_ATTEMPTS:
                break
        for reach in (0, 1):
            claim, rules, _ = unfolded(self.claim, self.context, reach)
            if (claim.left, claim.right) not in tried and (found := self.attempt(claim, rules, [])):
                return found
            tried.add((claim.left, claim.right))
        return None

    def by_scaling(self, claim: Claim, rules: list[Rule]) -> Finding | None:
        """An equation follows from another whose two sides differ by a multiple of what its do."""
        if claim.after is None or claim.op != "=":
            return None
        before = Claim(claim.after.formula.args[0], "=", claim.after.formula.args[1])
        for rule in rules:
            before = before.rewritten(rule)
        if (
            before.left == claim.left
            or len(names_in(claim.left, claim.right) ^ names_in(before.left, before.right)) > 1
        ):
            return None
        with suppress(TooHard, InputError):
            step = prepared(
                claim.left - claim.right, before.left - before.right, [], self.context, self.budget
            )
            forms = forms_of(step, self.budget)
            ring = forms.algebra.ring
            new, old = ring.reduce(forms.left), ring.reduce(forms.right)
            if old.is_zero or new.is_zero:
                return None
            cancelled = [factor for factor, _ in ring.factors(old.top / old.top.gcd(new.top))[1]]
            if len(cancelled) < len(ring.factors(old.top)[1]) and all(
                len(f) == 1 for f in cancelled
            ):
                step.needs += [relation(ring.term(factor), "!=") for factor in cancelled]
                facts = [claim.after, *(rule.fact for rule in rules)]
                return self.finding(claim, step, facts, "the equation before")
        return None

    def by_objectives(self, claim: Claim, rules: list[Rule]) -> Finding | None:
        """Two optima are at one place if their objectives rise together."""
        for left, right, name in objectives(claim.left, claim.right) if claim.op == "=" else ():
            with suppress(TooHard, InputError):
                step = prepared(left, right, [], self.context, self.budget)
                if (needs := rising(forms_of(step, self.budget), name)) is not None:
                    step.needs += needs
                    facts = [rule.fact for rule in rules]
                    return self.finding(replace(claim, op="∝"), step, facts, "monotonicity")
        return None

    def by_methods(self) -> Finding | None:
        """Use the methods of claims, under the stated conditions, and then with names positive."""
        for claim, rules in itertools.islice(self.unfoldings, 2):
            if claim.op not in RELATIONS or claim.is_up_to_constant:
                return None
            stated = about(claim, self.context, equations=False)[:8]
            stated += [claim.after] if claim.after else []
            plain = sorted(name for name in claim.left.free | claim.right.free if name[0] != "`")
            signs = [relation(var(name), ">") for name in plain]
            for extra in ([], signs)[: 1 if claim.op == "=" else 2]:
                with suppress(TooHard, InputError):
                    formulas = [*(fact.formula for fact in stated), *extra]
                    step = prepared(
                        claim.left, claim.right, formulas, self.context, self.budget, True
                    )
                    goal = relation(step.left, claim.op, step.right)
                    if claim.op == "=" and not (
                        stated or goal.ops & {"sum", "product", "abs", "ite", "binomial"}
                    ):
                        continue
                    if claim.op == "=" and is_opaque(goal):
                        continue
                    premises = [*step.needs, *step.premises]
                    if not _survives(premises, goal, self.budget):
                        continue
                    if proof := Prover(self.budget, _SOLVER_SECONDS, 2).prove(premises, goal):
                        step.needs += [p for p in step.premises if p.op != "="]
                        methods = (
                            ", ".join(m for m in proof if m != "the premises") or "the premises"
                        )
                        return self.finding(
                            claim, step, [*(r.fact for r in rules), *stated], methods
                        )
        return None

    def by_bodies(self) -> Finding | None:
        """Prove an inequality at each point of its sums, its integrals or its means."""
        claim, sides = self.claim, (self.claim.left, self.claim.right)
        if claim.op not in ("<=", ">=") or "matrix" in sides[0].ops | sides[1].ops:
            return None
        sides, facts = in_plain_means(sides, self.context)
        needs = [*conditions(sides[0])] if sides[0].op == "where" else []
        with suppress(TooHard, InputError):
            if not (found := pointwise(sides)):
                return None
            gap, known, ordered = found
            names = sorted(name for name in gap.free if "`" not in name)
            fixed = [relation(var(name), ">") for name in names if not name[0].isupper()]
            for signs in ([], fixed, [relation(var(name), ">") for name in names]):
                step = prepared(gap, ZERO, [*known, *signs], self.context, self.budget)
                goal, premises = relation(step.left, claim.op), [*step.needs, *step.premises]
                if not _survives(premises, goal, self.budget) or not can_hold(
                    premises, self.budget
                ):
                    continue
                if Prover(self.budget, _SOLVER_SECONDS, 2).prove(premises, goal):
                    own = [n for n in step.needs if not any("`" in name for name in n.free)]
                    step.needs, step.premises = [*needs, *ordered, *own, *signs], []
                    return self.finding(claim, step, facts, "its terms, one by one")
        return None


def _survives(premises: list[Term], goal: Term, budget: Budget, count: int = 3) -> bool:
    """Say whether a goal holds at the first few ordinary points, or cannot be evaluated there."""
    equations = [premise for premise in premises if premise.op == "="]
    others = [premise for premise in premises if premise.op != "="]
    with working(BITS):
        for point in itertools.islice(ordinary_points(others, equations, goal, budget), count):
            if truth_at(point, goal, budget) is False and not point.guessed:
                return False
    return True


def prove(claim: Claim, context: Context, budget: Budget) -> tuple[Finding | None, Obstacles]:
    """Look for a proof by normal forms. Also say what stood in the way."""
    search = _Search(claim, context, budget)
    return search.by_rewriting(), search.obstacles


def prove_by_methods(claim: Claim, context: Context, budget: Budget) -> Finding | None:
    """Look for a proof by the slower methods."""
    with suppress(OutOfTime):
        search = _Search(claim, context, Budget(min(budget.left, _METHOD_SECONDS)))
        return search.by_bodies() or search.by_methods()
    return None
