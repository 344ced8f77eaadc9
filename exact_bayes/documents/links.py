"""The verdict on one link of a chain, under each way to read it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.context.claims import Claim, Finding
from exact_bayes.checking.context.facts import NAMES, Fact, Facts, Rule, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.context.proving import prove, prove_by_methods
from exact_bayes.checking.context.refuting import refute
from exact_bayes.checking.context.slips import find_slip
from exact_bayes.documents.scope import DocumentScope
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.operator import RELATIONS, stem_of
from exact_bayes.exact.formula.printed import Printed
from exact_bayes.exact.formula.terms import (
    TRUE,
    Term,
    add,
    body_at,
    call,
    family_of,
    parts,
    rebuilt,
    substitute,
    var,
)
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.precision import LOCK

_DISPLAYS_IN_AN_EXAMPLE = 3
_MOST_DOUBTS = 4
_MEMBER = re.compile(r"[A-Za-z]+(?=[_\d\[])")
_IDENTITY = re.compile(r"I(?:_?\w)?")


def _is_model(value: Term, scope: DocumentScope) -> bool:
    """Say whether a value has a random error: such an equation says nothing of the data seen."""
    return any(
        "random" in scope.declared.get(name, ()) or "epsilon" in name or name == "E"
        for name in names_in(value)
    )


def _with_dependence(term: Term, scope: DocumentScope, facts: Facts) -> Term:
    """Under a derivative or an integral, a name that was defined by its variable is no constant."""
    if term.ops.isdisjoint(("diff", "integral", "integral_over", "extreme")):
        return term
    if term.op == "extreme" and any(
        stem_of(term.value) in n[1:] for n in term.args[0].free - {term.value}
    ):
        term = Term("apply", term.args, "`lim") if term.value not in term.args[0].free else term
    if term.op == "extreme" and stem_of(term.value) in "nN" and "sum_over" in term.ops:
        term = Term("apply", (body_at(term, var("n")), term.args[1]), "`lim")  # a sum to n
    term = rebuilt(term, tuple(_with_dependence(arg, scope, facts) for arg in term.args))
    if term.op not in ("diff", "integral", "integral_over"):
        return term
    (body, *rest), name = term.args, stem_of(term.value)
    member = _MEMBER.match(str(rest[0])) if term.op == "diff" else None
    if member and f"{member[0]}bar" in body.free:  # the mean moves with each member
        return Term("apply", (body_at(term, rest[0]), *rest), "`d")
    if term.op == "diff" and (family := family_of(rest[0])):
        defined = (rules[0].right for part, rules in facts.rules_in(body) if part.op in NAMES)
        if any(
            {family, f"{family}[]"} & names_in(value) and not _is_model(value, scope)
            for value in defined
        ):
            return Term("apply", (body_at(term, rest[0]), *rest), "`d")
    for _ in range(3):
        for part, rules in facts.rules_in(body):
            if (
                part.op in ("var", "index")
                and name in rules[0].right.free
                and name not in part.free
            ):
                if _is_model(rules[0].right, scope) or scope.chooses_other(f"{part} varies", ""):
                    continue
                right = substitute(rules[0].right, {name: var(term.value)})
                body = replace(rules[0], right=right).applied(body)
    if term.op == "diff" and body.free and term.value not in body.free and "var" in body.ops:
        return Term("apply", (body, *rest), "`d")  # as in dy/dx
    return Term(term.op, (body, *rest), term.value)


def _is_remainder(term: Term) -> bool:
    """Say whether a term is such as o(h) or O(1/n). O(H) is odds."""
    is_called = term.op == "apply" and term.value in ("o", "O", "cal(O)", "o_p", "O_p")
    return is_called and all(name.islower() for name in term.free)


def _with_remainders_apart(side: Term) -> Term:
    """Give each o(h) of a side a name of its own, since two of them need not be equal."""
    seen = Counter[Term]()

    def walk(term: Term) -> Term:
        if _is_remainder(term):
            seen[term] += 1
            return Term("apply", term.args, term.value + "'" * (seen[term] - 1))
        return rebuilt(term, tuple(map(walk, term.args))) if "apply" in term.ops else term

    return walk(side) if "apply" in side.ops and any(map(_is_remainder, parts(side))) else side


def _cancels_remainders(claim: Claim, proof: Finding) -> bool:
    """Say whether the o(h) of earlier lines leave no trace in a step."""
    used, own = ([fact.formula for fact in proof.facts], [claim.left, claim.right])
    had, has = (any(map(_is_remainder, parts(call("tuple", *terms)))) for terms in (used, own))
    return had and not has


def read_side(scope: DocumentScope, tree: Node, facts: Facts) -> Term:
    """Return the term of one side."""
    return _with_dependence(_with_remainders_apart(scope.term(tree)), scope, facts)


def _slack(*trees: Node) -> float:
    """Return how far, relatively, typed decimals may be from the numbers that they round."""
    numbers = (node.value for tree in trees for node in tree.walk() if node.kind == "number")
    decimals = (
        re.sub(r"\D|e.*", "", number).lstrip("0") for number in numbers if re.search("[.%]", number)
    )
    return min(0.1, sum(1 / int(digits[:15]) for digits in decimals if digits))


def _ties(claim: Claim) -> Iterator[Rule]:
    """Yield what may go without saying: that q is 1 - p, or that n is n_1 + n_2."""
    names = claim.left.free | claim.right.free
    values = {"q": 1 - var("p")} if {"p", "q"} <= names else {}
    for name in names & {"n", "N"}:
        shares = [var(other) for other in sorted(names) if re.fullmatch(rf"{name}(\d|_\w)", other)]
        values |= {name: add(*shares)} if shares[1:] else {}
    return (Rule(var(n), value, frozenset(), Fact(TRUE, ())) for n, value in values.items())


def _is_complex(claim: Claim, context: Context) -> bool:
    """Say whether a free `i` may be the imaginary unit: by the subject, or as in e^{it}."""
    sides = call("tuple", claim.left, claim.right)
    found = list(parts(sides))
    if "i" not in sides.free or any(p.op == "index" and "i" in p.free for p in found):
        return False
    return "complex" in context.subjects or any(
        p.op in ("sin", "cos") or (p.op == "exp" and "i" in p.free) for p in found
    )


def _is_far_value(fact: Fact, context: Context) -> bool:
    """Say whether a fact gave a name a number so long ago that it may be another example's."""
    sides = fact.formula.args
    is_value = fact.formula.op == "=" and sides[0].op in NAMES and not names_in(sides[1])
    return (
        is_value
        and fact.time < context.time - _DISPLAYS_IN_AN_EXAMPLE
        and not context.is_near(fact)
    )


def _has_bounds(claim: Claim) -> bool:
    """Say whether a claim has what may vanish only under a method: a sum, a product or cases."""
    return not (claim.left.ops | claim.right.ops).isdisjoint(
        ("sum", "product", "abs", "ite", "min", "max")
    )


@dataclass
class Link:
    """Two sides and their relation, with what may be concluded."""

    left: Node
    right: Node
    #: Makes the claim from the terms of the sides.
    claim: Callable[[Term, Term], Claim]
    may_refute: bool
    seconds: float
    #: Whether it continues a chain, and so is no definition or condition.
    continues: bool = False

    def changed(self, change: Callable[[Claim], Claim]) -> Link:
        """Return the link with its claim changed."""
        return replace(self, claim=lambda left, right: change(self.claim(left, right)))

    def _read(self, scope: DocumentScope, context: Context, flipped: frozenset[str]) -> Claim:
        scope.flipped, scope.doubts = flipped, {}
        try:
            return self.claim(
                *(read_side(scope, side, context.facts) for side in (self.left, self.right))
            )
        finally:
            scope.flipped = frozenset()

    def _others(self, scope: DocumentScope, context: Context, doubts: list[str]) -> list[Claim]:
        claims = []
        for flipped in dict.fromkeys(
            [frozenset(doubts), *(frozenset([d]) for d in doubts[:_MOST_DOUBTS])]
        ):
            with suppress(ExactBayesError):
                claims += [self._read(scope, context, flipped)] if flipped else []
        return claims

    def _rounded(self, claim: Claim, context: Context, budget: Budget) -> Finding | None:
        """Prove that one side rounds to the other, which is a printed decimal."""
        printed = Printed.from_text(self.right.text.rstrip(" .,;"))
        if not printed or claim.op not in ("=", "≈"):
            return None
        if not (printed.decimals or claim.op == "≈" or re.match(r"\d{3}", self.right.text)):
            return None
        for bound in printed.covers(claim.left).args:
            if not (
                found := prove_by_methods(
                    Claim(bound.args[0], bound.op, bound.args[1]), context, budget
                )
            ):
                return None
        if claim.op == "=":
            return Finding("undecided", "it holds to the digits printed, but is no equality")
        return found and replace(found, reason="rounding")

    def _judged(self, scope: DocumentScope, context: Context, budget: Budget) -> Finding:
        claim = self._read(scope, context, frozenset())
        doubts, slack = dict(scope.doubts), _slack(self.left, self.right)
        found, obstacles = prove(claim, context, budget)
        found = found or self._rounded(claim, context, budget)
        if found and found.status == "proved":
            if _cancels_remainders(claim, found):
                return Finding("undecided", "it holds only if two remainders are equal")
            unsettled = [doubt for doubt, advice in doubts.items() if advice]
            for other in self._others(scope, context, unsettled)[:1]:
                if not prove(other, context, budget)[0]:
                    return Finding(
                        "undecided", f"it holds under one of two readings. {doubts[unsettled[0]]}"
                    )
        if found or obstacles.trouble:
            return found or Finding("undecided", obstacles.trouble)
        if claim.op == "≈":
            if claim.left.free or claim.right.free or not slack:
                return Finding("undecided", "an approximation has no exact meaning")
            claim = replace(claim, op="=")
        if claim.op not in (*RELATIONS, "∝"):
            return Finding("undecided", "this relation has no method")
        found = refute(claim, context, budget, slack)
        if found.status != "refuted":
            is_hopeless = claim.op == "=" and found.is_missing and not claim.after
            if not is_hopeless or _has_bounds(claim):
                found = prove_by_methods(claim, context, budget) or found
        elif not self.may_refute:
            found = Finding(
                "undecided", "it is no identity, and does not follow from what was read"
            )
        if found.status == "undecided" and (self.may_refute or self.continues):
            found = find_slip(obstacles.failures, budget, slack) or found
        if found.status != "refuted":
            return found
        if far := [fact for fact in found.facts if _is_far_value(fact, context)]:
            return Finding("undecided", f"it fails if `{far[0].formula}` still holds")
        if _is_complex(claim, context):
            return Finding("undecided", "`i` may be imaginary, and only real numbers are known")
        if "block" in claim.left.ops and any(map(_IDENTITY.fullmatch, found.counterexample)):
            return Finding("undecided", "the shapes of its blocks are not known")
        others = [(other, context) for other in self._others(scope, context, list(doubts))]
        others += [(claim.rewritten(tie), context) for tie in _ties(claim)]
        if any(fact.is_old for fact in found.facts):  # a name may have been taken up afresh
            others.append((claim, fresh := replace(context, is_fresh=True)))
            if (again := refute(claim, fresh, budget, slack)).is_missing:
                return again
        for other, known in others:
            if prove(other, known, budget)[0] or refute(other, known, budget, slack).is_close:
                return Finding(
                    "undecided", "it fails as it reads by convention, but not if read another way"
                )
        return found

    def judged(self, scope: DocumentScope, context: Context) -> Finding:
        """Return the verdict that all readings share."""
        with LOCK:
            try:
                return self._judged(scope, context, Budget(self.seconds))
            except OutOfTime:
                return Finding("undecided", "the time ran out")
            except (TooHard, ExactBayesError, RecursionError):
                return Finding("undecided", "it is too large for the methods")
