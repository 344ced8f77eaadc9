"""Proving a step of a document: by its normal form, after putting in what earlier lines state."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from exact_bayes.checking.algebra.ring import Ratio
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.context.extremes import objectives, rising
from exact_bayes.checking.context.facts import NAMES, Fact, Rule, names_in, unknown_names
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
from exact_bayes.checking.context.standard import in_plain_means, other_forms
from exact_bayes.checking.context.unspoken import in_words, inner_conditions
from exact_bayes.checking.language.blocks import ShapeError
from exact_bayes.checking.language.notation import letter_of
from exact_bayes.checking.proof.prover import Prover
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    BINDERS,
    RATIONAL,
    ZERO,
    Term,
    depends_on,
    parts,
    relation,
    var,
)
from exact_bayes.exact.precision import working

_MOST_ATTEMPTS, _MOST_UNFOLDINGS = 24, 80
_MOST_EQUATIONS = 4
_LARGEST_UNFOLDED, _DEEPEST_UNFOLDING = 3000, 20
_SOLVER_SECONDS, _METHOD_SECONDS = 0.05, 1.0
CLOSABLE = frozenset({"integral", "infinity", "extreme", "pdf"})
#: Those whose value may turn on the size of a matrix.
SIZED = frozenset({"det", "trace", "size"})
_OF_CHANCE = ("independent", "sample")
_PLAIN = RATIONAL | {"pow", "abs", "const"}
SIZE_LETTERS = frozenset("npkmdvDNKM")
#: The names of a term that is added and does not matter.
CONSTANTS = frozenset({"const", "constant", "cst", "Const"})


@dataclass(frozen=True)
class Claim:
    """A relation between two terms as they were read. For `∝` and "+ const", what `varies`."""

    left: Term
    op: str
    right: Term
    varies: frozenset[str] = frozenset()
    #: The equation that it is said to follow from.
    after: Fact | None = None

    @property
    def is_up_to_constant(self) -> bool:
        """Whether a side has "+ const"."""
        return not CONSTANTS.isdisjoint(self.left.free | self.right.free)

    def rewritten(self, rule: Rule) -> Claim:
        """Return the claim with a rule applied to both sides."""
        return Claim(
            rule.applied(self.left), self.op, rule.applied(self.right), self.varies, self.after
        )


@dataclass
class Finding:
    """What was found of a step, and the facts that this rests on."""

    status: str
    reason: str = ""
    conditions: list[str] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    counterexample: dict[str, str] = field(default_factory=dict)
    sides: tuple[str, ...] = ()
    #: If undecided: whether it needs a fact that is missing, or holds at a point that was tried.
    is_missing: bool = False
    is_close: bool = False


@dataclass
class Failure:
    """A form of an equation in which its sides were not equal."""

    claim: Claim
    step: Prepared
    facts: list[Fact]
    forms: Forms | None

    @property
    def distance(self) -> int:
        """How many names keep the sides apart."""
        left, right = names_in(self.step.left), names_in(self.step.right)
        if self.forms:
            left = names_in(*self.forms.atoms(self.forms.gap)) | right
        return len(left - right) * 2 + len(right - left)


@dataclass
class Obstacles:
    """What stood in the way of a proof: shapes that do not fit, or sides that differ."""

    trouble: str = ""
    failures: list[Failure] = field(default_factory=list)


def about(claim: Claim, context: Context, equations: bool) -> list[Fact]:
    """Return the statements, equations or else the rest, that bear on a claim. Nearest first."""
    names, found = names_in(claim.left, claim.right), []
    ops = claim.left.ops | claim.right.ops
    has_chance = not MOMENTS.isdisjoint(ops) or "density" in ops
    slots = (p for side in (claim.left, claim.right) for p in parts(side) if p.op == "slot")
    letters = {letter_of(name) for name in names.union(slot.value for slot in slots)}
    for fact in reversed(context.facts.statements):
        op, own = fact.formula.op, unknown_names(fact.formula)
        if not context.may_use(fact) or (op == "=") != equations or op == "follows":
            continue
        if op in _OF_CHANCE:
            shared = letters.intersection(map(letter_of, own))
            found += [fact] if has_chance and len(shared) > (op == "independent") else []
        elif "P" in fact.formula.ops:
            found += [fact] if "P" in claim.left.ops | claim.right.ops else []
        elif own and (
            own <= names
            or (equations and len(own - names) < 2 < len(own) and context.is_near(fact))
        ):
            found.append(fact)
    return sorted(found, key=lambda fact: not fact.labels & context.cited)


def one_sided(claim: Claim, rule: Rule) -> bool:
    """Say whether a rule changes only one side of a claim."""
    return (rule.applied(claim.left) == claim.left) != (rule.applied(claim.right) == claim.right)


def unfolded(claim: Claim, context: Context, reach: int) -> tuple[Claim, list[Rule], bool]:
    """Put in definitions: those that one side alone needs; with `reach` 1, all names; with 2, all.

    Also say whether that came to an end, which it does not if they are long or refuted.
    """
    used: list[Rule] = []
    gone: set[str] = set()  # a rule that brings back one of these names is an inverse
    for _ in range(_DEEPEST_UNFOLDING):
        for part, rules in context.facts.rules_in(claim.left, claim.right):
            rules = [r for r in rules if r.fact.is_tainted or context.may_use(r.fact)]
            rules = [r for r in rules if gone.isdisjoint(names_in(r.right))]
            rule = next(
                (r for r in rules if r.fact.labels & context.cited), rules[0] if rules else None
            )
            if rule is None or (part.op in BINDERS and not rule.fact.labels & context.cited):
                continue
            is_name = (part.args[0] if part.op == "pow" else part).op in NAMES
            is_wanted = (reach > 1 or (reach and is_name)) and (
                not rule.pins or context.is_near(rule.fact)
            )
            if (is_wanted or one_sided(claim, rule)) and (new := claim.rewritten(rule)) != claim:
                if (
                    rule.fact.is_tainted
                    or used.count(rule) > 2
                    or new.left.size + new.right.size > _LARGEST_UNFOLDED
                ):
                    return claim, used, False
                claim, used = new, [*used, rule]
                gone |= {part.value} if part.op == "var" else set()
                break
        else:
            return claim, used, True
    return claim, used, False


class _Unfoldings:
    """The claim under ever more rules: those that it cites or needs on one side come first."""

    def __init__(self, claim: Claim, context: Context) -> None:
        self.context, self.order = context, itertools.count(1)
        self.queue: list[tuple[float, int, Claim, list[Rule], frozenset[str]]] = [
            (0, 0, claim, [], frozenset())
        ]
        self.seen = {(claim.left, claim.right)}
        #: The names that the last claim's sides were found to differ in, if that is known.
        self.differing: frozenset[str] | None = None
        #: The names that a premise about moments may bring in.
        stated = (fact.formula for fact in context.facts.statements)
        has_means = not MOMENTS.isdisjoint(claim.left.ops | claim.right.ops)
        self.parameters = names_in(
            *(
                f.args[1]
                for f in stated
                if has_means and (f.op == "follows" or (f.op == "=" and f.args[0].op in MOMENTS))
            )
        )

    def __iter__(self) -> Iterator[tuple[Claim, list[Rule]]]:
        for _ in range(_MOST_UNFOLDINGS):
            if not self.queue:
                return
            cost, _, claim, used, stuck = heapq.heappop(self.queue)
            lone = (names_in(claim.left) ^ names_in(claim.right)) - self.parameters
            self.differing = None
            # A name that did not cancel on one side cannot, until a rule brings it in or out.
            if not (stuck := stuck & lone):
                yield claim, used
                stuck = (self.differing or frozenset()) & lone
            self._extend(cost, claim, used, stuck)

    def _extend(self, cost: float, claim: Claim, used: list[Rule], stuck: frozenset[str]) -> None:
        context = self.context
        for sides, facts in other_forms((claim.left, claim.right), context, claim.op in ("=", "∝")):
            if sides not in self.seen:
                self.seen.add(sides)
                new = replace(claim, left=sides[0], right=sides[1])
                rules = [*used, *(Rule(f.formula, f.formula, frozenset(), f) for f in facts)]
                heapq.heappush(self.queue, (cost + 0.9, next(self.order), new, rules, frozenset()))
        for part, rules in context.facts.rules_in(claim.left, claim.right):
            own = names_in(part)
            brought = names_in(rules[0].right) if part.op == "apply" else frozenset()
            if self.differing is not None and own and self.differing.isdisjoint(own | brought):
                continue
            for rank, rule in enumerate(
                r for r in rules if context.may_use(r.fact) and r not in used
            ):
                new = claim.rewritten(rule)
                is_needed = (new.left == claim.left) != (new.right == claim.right)
                is_large = new.left.size + new.right.size > _LARGEST_UNFOLDED
                if is_large or (rule.pins and not (is_needed or context.is_near(rule.fact))):
                    continue
                if (new.left, new.right) not in self.seen:
                    self.seen.add((new.left, new.right))
                    step = 0.5 if rule.fact.labels & context.cited else 1 if is_needed else 2.5
                    entry = new, [*used, rule], stuck - (names_in(rule.right) & own)
                    heapq.heappush(self.queue, (cost + step + rank * 0.7, next(self.order), *entry))


def is_free_of(forms: Forms, ratio: Ratio, names: frozenset[str]) -> bool:
    """Say whether a ratio holds none of some variables; or, if none is named, none at all."""
    return not any(depends_on(atom, names) if names else atom.free for atom in forms.atoms(ratio))


def _holds(claim: Claim, forms: Forms) -> bool:
    if claim.op == "∝":
        right = forms.algebra.ring.reduce(forms.right)
        return not (right.is_zero or forms.left.is_zero) and is_free_of(
            forms, forms.left / right, claim.varies
        )
    if claim.is_up_to_constant:
        return bool(claim.varies) and is_free_of(forms, forms.gap, claim.varies)
    return claim.op in ("=", "<=", ">=", "≈") and forms.are_equal


class _Search:
    def __init__(self, claim: Claim, context: Context, budget: Budget) -> None:
        self.claim, self.context, self.budget = claim, context, budget
        self.attempts = 0.0
        self.obstacles = Obstacles()
        self.unfoldings = _Unfoldings(claim, context)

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
        # The equations among the premises must be able to hold as well.
        algebra = forms_of(step, self.budget).algebra if step.premises else None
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
            independent = [fact for fact in stated if fact.formula.op in _OF_CHANCE]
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
