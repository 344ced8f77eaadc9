"""Refuting a step of a document.

A step may lean on a fact that was not read. So it is only refuted if both sides are about the same
names and the same opaque terms, and it fails at every ordinary point tried that meets all that was
read, whatever positive values the opaque terms have.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from flint import arb, fmpq

from exact_bayes.checking.algebra.functionals import Functional
from exact_bayes.checking.algebra.ring import Ratio
from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.context.claims import Claim, Failure, Finding, about
from exact_bayes.checking.context.facts import NAMES, Fact, Rule, names_in, unknown_names
from exact_bayes.checking.context.forms import Context, Forms, Prepared, forms_of, prepared
from exact_bayes.checking.context.points import (
    BITS,
    is_opaque,
    is_special,
    ordinary_points,
    value_at,
    with_unknowns,
)
from exact_bayes.checking.context.proving import CLOSABLE, SIZE_LETTERS, SIZED
from exact_bayes.checking.context.standard import is_kronecker
from exact_bayes.checking.context.unfolding import unfolded
from exact_bayes.checking.language.evaluate import Point
from exact_bayes.exact.display import ball_decimal
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.printing import member
from exact_bayes.exact.formula.terms import Term, call, parts, relation, var
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import compare

_POINTS = 4
#: The usual names of projections, and of orthogonal matrices.
_PROJECTION = re.compile(r"H|[HP]_?(?:bold\()?[1A-Zx]\)?")
_ORTHOGONAL = re.compile(r"[UVQ](?:tilde|hat)?(?:_?\w)?")
_LONGEST_FRACTION, _LONGEST_NAME = 14, 80


def _events(term: Term) -> set[Term]:
    return {part for part in parts(term) if part.op == "event"}


def _lone_names(left: Iterable[Term], right: Iterable[Term]) -> list[str]:
    """Return the names that only one side has. A vector is one with its entries."""
    first, second = ({n.removesuffix("[]") for n in unknown_names(*side)} for side in (left, right))
    return sorted(first ^ second)


def _unmatched(claim: Claim) -> list[str]:
    """Return the names that only one side has."""
    left, right = claim.left, claim.right
    if claim.after and claim.op == "=":
        left, right = relation(left, "=", right), claim.after.formula
    return _lone_names([left], [right]) + sorted(map(str, _events(left) ^ _events(right)))


def shown(value: fmpq | arb) -> str:
    """Return a value as a short fraction, or else as a decimal."""
    is_short = (
        isinstance(value, fmpq)
        and value.height_bits() < 64
        and len(str(value)) <= _LONGEST_FRACTION
    )
    return str(value) if is_short else f"{ball_decimal(arb(value))}..."


def _abridged(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[:50]} ... {text[-25:]}"


def _sign(value: fmpq | arb) -> int:
    """Return the sign of a value, or 0 where a ball cannot tell."""
    return compare(value) or 0


@dataclass
class _Trial:
    """A prepared step, with a variable for each opaque term."""

    claim: Claim
    step: Prepared
    budget: Budget
    left: Term
    right: Term
    unknowns: dict[Term, Term]
    #: For each factor of the sides' difference that holds unknowns, the coefficients of those.
    factors: list[list[Term]]
    #: How far the decimals that were typed may be from the numbers that they round.
    slack: float = 0.0

    def sides_at(self, point: Point) -> tuple[fmpq | arb, fmpq | arb] | None:
        left, right = (value_at(point, side, self.budget) for side in (self.left, self.right))
        return None if left is None or right is None or point.guessed else (left, right)

    def fails_at(self, point: Point) -> bool | None:
        claim = self.claim
        if (sides := self.sides_at(point)) is None:
            return None
        for coefficients in self.factors:
            values = [value_at(point, c, self.budget) for c in coefficients]
            if None in values or len({_sign(v) for v in values if v is not None} - {0}) != 1:
                return False
        left, right = sides
        if claim.op == "∝" or claim.is_up_to_constant:
            return self.varies_from(point, left, right)
        if abs(arb(left - right)) <= (abs(arb(left)) + abs(arb(right))) * self.slack:
            return claim.op in ("<", ">", "!=") and left == right
        side = _sign(left - right)
        return bool(side) and side not in RELATIONS[claim.op]

    def varies_from(self, point: Point, left: fmpq | arb, right: fmpq | arb) -> bool:
        """Say whether what the sides differ by moves with the variable that it must be free of."""
        names = [
            name for name in sorted(self.claim.varies) if isinstance(point.values.get(name), fmpq)
        ]
        for name, factor in itertools.product(names, (fmpq(1, 2), fmpq(2))):
            old = point.values[name]
            assert isinstance(old, fmpq)
            point.values[name] = old * factor
            there = self.sides_at(point)
            point.values[name] = old
            if there and self.claim.op == "∝" and _sign(left * there[1] - right * there[0]):
                return True
            if there and self.claim.op != "∝" and _sign(left - right - there[0] + there[1]):
                return True
        return False

    def described(self, point: Point) -> dict[str, str]:
        point.used = set()
        self.sides_at(point)
        spelt = {unknown.value: _abridged(str(term)) for term, unknown in self.unknowns.items()}
        events = self.step.events
        spelt |= {
            f"`cell{atom}": f"P({events.describe(atom)})" for atom in range(1 << len(events.names))
        }
        names = (
            name
            for name in sorted(point.used)
            if name in point.values and (name in spelt or "`" not in name)
        )
        values = {spelt.get(name) or member(name, []): point.values[name] for name in names}
        return {name: shown(value) for name, value in values.items() if isinstance(value, fmpq)}


def _opaque_factors(forms: Forms, unknowns: dict[Term, Term]) -> list[list[Term]]:
    ring, functionals = forms.algebra.ring, forms.algebra.functionals
    splitter = Functional("", (), None, is_opaque)
    found = []
    for factor, _ in ring.factors(forms.gap.top)[1]:
        pieces = list(functionals.parted(splitter, Ratio(ring, factor)))
        if len(pieces) > 1:
            found.append([with_unknowns(ring.term(constant), unknowns) for constant, _ in pieces])
    return found


def _in_unknowns(forms: Forms, atoms: Iterable[Term]) -> tuple[Term, Term, dict[Term, Term]]:
    """Return both normal forms with a variable for each opaque atom, and those variables."""
    unknowns = {atom: var(f"`unknown{place}") for place, atom in enumerate(dict.fromkeys(atoms))}
    ring = forms.algebra.ring
    left, right = (
        with_unknowns(ring.term(ring.reduce(side)), unknowns) for side in (forms.left, forms.right)
    )
    return left, right, unknowns


def _trial(
    claim: Claim, step: Prepared, context: Context, budget: Budget, is_matched: bool
) -> _Trial | str:
    """Return a step as it can be tried at points, or else what it needs a fact about."""
    is_plain = not is_opaque(relation(step.left, "=", step.right), not context.is_constrained)
    if is_plain and is_matched:
        return _Trial(claim, step, budget, step.left, step.right, {}, [])
    forms = forms_of(step, budget)
    left, right = (forms.atoms(side) for side in (forms.left, forms.right))
    lone = [
        atom for atom in (*left, *right) if is_opaque(atom) and (atom in left) != (atom in right)
    ]
    if claim.op == "∝" or claim.is_up_to_constant:
        lone = [atom for atom in (*left, *right) if is_opaque(atom) and atom.free & claim.varies]
    if lone and not is_plain:
        return f"{min(lone, key=lambda atom: atom.size)!s:.80}"
    if not is_matched and (names := _lone_names(left, right)):
        return member(names[0].removesuffix("[]"), [])
    if is_plain:
        return _Trial(claim, step, budget, step.left, step.right, {}, [])
    opaque = list(filter(is_opaque, (*left, *right)))
    if claim.op not in ("=", "∝"):
        return f"{next(iter(opaque), '')!s:.80}"
    first, second, unknowns = _in_unknowns(forms, opaque)
    is_equation = claim.op == "=" and not claim.is_up_to_constant
    factors = _opaque_factors(forms, unknowns) if is_equation else []
    return _Trial(claim, step, budget, first, second, unknowns, factors)


def _stated(claim: Claim, rules: list[Rule], context: Context) -> Iterator[tuple[Fact, Term]]:
    """Yield each statement that bears on a claim, with the same definitions put in."""
    facts = about(claim, context, equations=False) + about(claim, context, equations=True)
    inverses = (
        found[0] for p, found in context.facts.rules_in(claim.left, claim.right) if p.op == "var"
    )
    gone = {rule.left.value for rule in rules}
    facts += [rule.fact for rule in inverses if gone & names_in(rule.right)]
    names = names_in(claim.left, claim.right, *(rule.right for rule in rules))
    for fact in dict.fromkeys([*facts, *([claim.after] if claim.after else [])]):
        formula = fact.formula
        for rule in rules:
            formula = rule.applied(formula)
        is_idle = formula.op == "=" and not unknown_names(formula) <= names  # another can meet it
        if fact is claim.after or not (fact.is_derived or is_idle):
            yield fact, formula


def _obstacle(claim: Claim, used: list[Fact], context: Context, is_matched: bool) -> str:
    """Return what a step may rest on that a point cannot be made to meet, if anything."""
    names = names_in(claim.left, claim.right)
    ops = claim.left.ops | claim.right.ops
    if "P" in ops and context.is_constrained:
        return "its events"
    for fact in () if is_matched else context.facts.cited(context.cited):
        if not fact.is_derived and fact not in used and names_in(fact.formula) & names:
            return f"the equation that it cites, {min(fact.labels & context.cited)}"
    for fact in context.facts.statements:
        formula = fact.formula
        families = {name for name in names_in(formula) if name.endswith("[]")}
        is_general = formula.op == "=" and "index" in formula.ops and not fact.is_derived
        if is_general and fact not in used and context.is_near(fact) and names <= families:
            return f"`{formula!s:.80}`"
    for part in parts(call("tuple", claim.left, claim.right)):
        if part.op == "transpose" and _ORTHOGONAL.fullmatch(name := str(part.args[0])):
            return f"`{name}`, which may be orthogonal"
        if part.op == "var" and "transpose" in ops and _PROJECTION.fullmatch(name := str(part)):
            return f"`{name}`, which may be a projection"
        if part.op == "apply" and part.value.endswith(" elided"):
            return "what its ellipsis leaves out"
        if is_kronecker(part):
            return f"`{part}`, which may be Kronecker's delta"
        if (part.op, part.value) == ("law", "N") and part.args[1:] == (var("sigma"),):
            return "the convention of its laws"
    if "multinomial" in context.subjects and ("sum" in claim.left.ops) != (
        "sum" in claim.right.ops
    ):
        return "what the categories add up to"
    is_number = bool(names) and not (names_in(claim.left) and names_in(claim.right))
    valued = (f.formula for f in used if f.formula.op == "=" and not names_in(f.formula.args[1]))
    if is_number and any(formula.args[0].op not in NAMES for formula in valued):
        return "the values that it puts in"
    if any(fact.formula.op == "sample" for fact in used):
        return "its sample"
    if any(fact.formula.op == "follows" for fact in used):
        return "the convention of its laws"
    for name in sorted(names):
        if name.endswith("[]") and f"{name[:-2]}bar" in names:
            return f"`{name[:-2]}bar`"
        is_tied = context.evidence.has(name) and name in context.ranges and name.islower()
        if f"{name}[]" in names and not is_tied:  # a vector, or a total as in n = n_1 + ... + n_k
            return f"the entries of `{name}`"
        stem = re.match(r".*hat", name)
        if (
            stem and not is_matched and stem[0] != name and stem[0] in context.facts.rules
        ):  # it may be defined alike
            return f"`{member(name.removesuffix('[]'), [])}`"
    return ""


def _misapplied(claim: Claim, rules: list[Rule], context: Context) -> str:
    """Return a name whose definition may not be the one that a step needs, if any."""
    sides = claim.left, claim.right
    for rule in (rule for rule in rules if rule.left.op == "apply"):
        times = {other.fact.time for other in context.facts.rules_for(rule.left)}
        if rule.fact.is_partial or (
            "ite" in rule.right.ops and "integral" in call("tuple", *sides).ops
        ):
            return f"the cases of `{rule.left}`"
        lone = names_in(rule.right) - rule.variables - names_in(*sides)
        if lone and _unmatched(unfolded(claim, context, 2)[0]):  # a parameter may have been set
            return f"`{min(lone)}`"
        if (len(times) > 1 or context.time in times) and rule.left not in parts(
            call("tuple", *sides)
        ):
            return f"the cases of `{rule.left}`"
    for rule in (rule for rule in rules if rule.left.op == "index"):
        if names_in(rule.left) & names_in(rule.right) - rule.variables - rule.left.free:
            return f"the recurrence of `{rule.left}`"
    names = names_in(*sides)
    if tied := [r.left for r in rules if r.left.op == "var" and f"{r.left.value}[]" in names]:
        return f"the entries of `{tied[0]}`"
    if any("•" in name for name in names_in(claim.left) ^ names_in(claim.right)):
        return "its totals"
    return ""


def refute(claim: Claim, context: Context, budget: Budget, slack: float) -> Finding:
    """Look for an ordinary point at which a step fails. Without one, say what is missing."""
    missing = _unmatched(claim)
    if claim.op == "∝" or claim.is_up_to_constant:
        missing = (
            [name for name in missing if name in claim.varies] if claim.varies else ["the variable"]
        )
    is_alike, fails = not missing, False
    is_matched = is_alike or not _unmatched(unfolded(claim, context, 0)[0])
    missing = [f"`{member(name.removesuffix('[]'), [])}`" for name in missing]
    tried = set()
    for reach, closes in itertools.product((1, 2, 0), (True, False)):
        if not (reach or (fails and is_alike)):
            break
        plain, rules, is_complete = unfolded(claim, context, reach)
        key = plain, closes or CLOSABLE.isdisjoint(plain.left.ops | plain.right.ops)
        if key in tried or not is_complete:
            continue
        tried.add(key)
        stated = dict(_stated(claim, rules, context)) | dict(_stated(plain, rules, context))
        used = [*(rule.fact for rule in rules), *stated]
        if obstacle := _obstacle(plain, used, context, is_alike) or _misapplied(
            claim, rules, context
        ):
            missing.append(obstacle)
            continue
        fails |= len(tried) == 1
        with suppress(TooHard, InputError):
            premises = list(stated.values())
            step = prepared(
                plain.left, plain.right, premises, context, budget, closes, is_ordinary=True
            )
            fails = False  # so definitions are only left out if their shapes stand in the way
            trial = _trial(plain, step, context, budget, is_matched or not _unmatched(plain))
            if isinstance(trial, str):
                missing.append(f"`{trial}`")
                continue
            trial.slack = slack
            if found := _at_points(trial):
                return replace(found, facts=used if found.status == "refuted" else [])
    if missing:
        return Finding("undecided", f"needs a fact about {missing[0]}", is_missing=True)
    return Finding("undecided", "no proof was found, and no counterexample")


def refute_mended(failure: Failure, mended: Term, budget: Budget, slack: float) -> Finding | None:
    """Try an equation whose left side is known to equal another form of its right, at points."""
    step = replace(failure.step, left=mended)
    trial = _Trial(failure.claim, step, budget, mended, step.right, {}, [], slack)
    if is_opaque(relation(mended, "=", step.right)):
        forms = forms_of(step, budget)
        left, right = (
            {*filter(is_opaque, forms.atoms(side))} for side in (forms.left, forms.right)
        )
        if left - right and right - left:  # two integrals, say, may be equal though they differ
            return None
        trial.left, trial.right, trial.unknowns = _in_unknowns(
            forms, sorted(left | right, key=repr)
        )
    found = _at_points(trial)
    return found and replace(found, facts=failure.facts)


def _at_points(trial: _Trial) -> Finding | None:
    step, unknowns, is_modelled = trial.step, trial.unknowns, not trial.unknowns
    needs = [
        with_unknowns(need, dict(unknowns), is_modelled)
        for need in step.needs
        if need.op != "exists"
    ]
    stated = []
    for premise in (
        premise for premise in step.premises if premise.op not in ("independent", "sample")
    ):
        own = dict(unknowns)
        formula = with_unknowns(premise, own, is_modelled)
        if len(own) == len(unknowns):  # else an opaque term that the step lacks can make it hold
            stated.append(formula)
    sides = call("tuple", trial.left, trial.right)
    with working(BITS):
        # Where sizes matter, all that may name one are equal, so that any of them may be meant.
        sizes = (
            SIZE_LETTERS
            if step.ranges or sides.ops & SIZED or "size" in step.left.ops | step.right.ops
            else frozenset()
        )
        points = ordinary_points(needs, stated, sides, trial.budget, sizes)
        failing = []
        for point in itertools.islice(points, 4 * _POINTS):
            fails = trial.fails_at(point)
            if fails is False and not is_special(point):
                is_close = trial.claim.op == "=" and not trial.factors
                return (
                    Finding(
                        "undecided",
                        "it holds at a point tried, but no proof was found",
                        is_close=True,
                    )
                    if is_close
                    else None
                )
            failing += [point] if fails else []
            if len(failing) == _POINTS or (failing and not failing[0].values):
                break
        if not failing:
            return None
        point = min(
            failing, key=lambda each: sum(len(str(value)) for value in each.values.values())
        )
        there = trial.sides_at(point)
        assert there
        return Finding(
            "refuted", counterexample=trial.described(point), sides=tuple(map(shown, there))
        )
