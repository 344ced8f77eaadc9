"""One relation of a document: if it needs a proof, what it claims, and if it may be refuted."""

from __future__ import annotations

import re
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property

from exact_bayes.checking.context.claims import Claim, Finding
from exact_bayes.checking.context.facts import NAMES, Fact, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.language.densities import at_point
from exact_bayes.documents.chains import Chain, defines
from exact_bayes.documents.links import Link
from exact_bayes.documents.prose import appeals, appeals_to_independence, citations
from exact_bayes.documents.roles import (
    Setting,
    adds_zero,
    guesses_variable,
    is_name,
    is_recurrence,
    may_be_given,
    parameters,
    varying,
)
from exact_bayes.documents.scope import DocumentScope
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import Term, rebuilt, substitute, var
from exact_bayes.exact.formula.tree import Node

_CONSTANT = re.compile(r"[CcK](?:\d|'+)?")


def subject_of(tree: Node) -> Node:
    """Return a side without the law that it is said to have."""
    return tree.children[0] if tree.kind == "follows" else tree


def _apart(side: Term, op: str) -> set[str]:
    """Return the names such as C that are a whole term, or a whole factor, and nothing else."""
    found = set()
    for place, arg in enumerate(side.args if side.op == op else ()):
        rest = rebuilt(side, side.args[:place] + side.args[place + 1 :])
        if arg.op == "var" and _CONSTANT.fullmatch(arg.value) and arg.value not in rest.free:
            found.add(arg.value)
    return found


@dataclass
class DocumentStep:
    """A relation of a chain, with all that its verdict turns on."""

    setting: Setting
    chain: Chain
    link: int
    #: The terms of the chain's sides up to this relation's right side, where they were read.
    terms: list[Term]
    head: Term
    scope: DocumentScope
    context: Context
    seconds: float
    #: The names used so far, the labels of displays not read, and the equation before, if any.
    seen: Set[str]
    unread: Set[str]
    last_equation: Fact | None

    @cached_property
    def row(self) -> str:
        """The text from its sign to the next."""
        sign, *later = self.chain.signs[self.link :]
        return self.setting.formula.passage.text[sign.start : later[0].start if later else None]

    @property
    def cites_independence(self) -> bool:
        """Whether independence is given as its reason, beside it or for its display."""
        return self.setting.is_independent or appeals_to_independence(self.row)

    def _is_new(self, name: Term) -> bool:
        return not names_in(name) & self.seen and not self.context.facts.rules_for(name)

    def _opening(self) -> tuple[str, bool]:
        """Say why a chain's first relation needs no proof, if so, and whether it may be refuted."""
        setting, chain, (left, right) = self.setting, self.chain, self.terms[-2:]
        sign, earlier = chain.signs[0], self.context.facts.rules_for(left)
        is_supposed = setting.stance == "supposes" or chain.is_condition or not setting.is_reported
        if chain.continues:
            return "", not chain.is_interrupted
        if chain.arrow and self.last_equation:
            return "", sign.value == "=" or (setting.stance != "solves" and sign.value != "!=")
        if defines(sign) or (is_supposed and setting.stance != "claims"):
            return "a definition" if is_name(left) and sign.value == "=" else "a premise", False
        if chain.leads_on:
            return "a premise", False
        if sign.value not in ("=", "∝"):
            is_closed = not (left.free or right.free or names_in(left, right))
            is_bound = is_name(left) or is_name(right) or bool(left.free) != bool(right.free)
            return "a condition" if is_bound and setting.stance != "claims" else "", is_closed
        if not (is_name(left) or may_be_given(left)):
            is_new = is_name(right) and right.op != "apply" and self._is_new(right)
            may_refute = setting.stance != "solves" and not chain.has_condition
            return "a definition" if is_new else "", may_refute
        if not earlier:
            return "a definition" if setting.stance != "claims" or is_name(left) else "", False
        goes_on = names_in(right) and not (
            setting.may_redefine or chain.has_condition or earlier[0].pins or right.op == "ite"
        )
        is_recent = self.context.time - earlier[0].fact.time <= 2 and earlier[0].fact.places
        is_new = is_name(left) and (
            left.op != "apply" or setting.may_redefine or not names_in(right)
        )
        return "a new definition" if is_new else "", bool(goes_on and is_recent)

    def _may_be_no_identity(self, trees: list[Node]) -> bool:
        """Say whether the text suggests that the step rests on something which was not read."""
        setting, link, row, (left, right) = self.setting, self.link, self.row, self.terms[-2:]
        sides = self.chain.sides[link : link + 2]
        is_given_a_value = not (link or names_in(right)) and (is_name(left) or left.op in MOMENTS)
        return bool(
            (self.context.cited | citations(row)) & self.unread
            or any(side.may_go_on for side in sides)
            or setting.has_reason
            or appeals(row)
            or (left.op in NAMES and right.op in NAMES)
            or (is_given_a_value and setting.may_redefine)
            or ("d" in left.free | right.free and "{d}" in row)  # a lone differential
            or (is_recurrence(left, right) and not (link and "index" in right.ops))
            or trees[0] is not sides[0].tree  # it follows a `~`
            or (adds_zero(trees[1]) and not adds_zero(trees[0]))
        )

    def _claim(self, first: Term, second: Term) -> Claim:
        op, head = self.chain.signs[self.link].value, self.head
        earlier = self.context.facts.rules_for(first)[:1] if not self.link else []
        if earlier and earlier[0].fact.is_tainted:  # the chain goes on from its last side
            first = earlier[0].applied(first)
        slots = head.args[0].args if head.op == "density" else ()
        if len(slots) == 1 and slots[0].value:
            first, second = (at_point(side, slots[0].args[0]) for side in (first, second))
        after = self.last_equation if not self.link and op == "=" else None
        return Claim(first, op, second, varying(head), after)

    def _with_constant(self, pair: Link, context: Context) -> Finding | None:
        """Prove it with a C that the chain brings in as any constant, added or as a factor."""
        *earlier, left, right = self.terms
        known = names_in(*earlier[:2], self.head, *([] if earlier else [left]))
        for op in ("add", "mul") if varying(self.head) else ():
            names = (_apart(left, op) if earlier[1:] else set()) | _apart(right, op)
            names = {n for n in names if n not in known and not context.facts.rules_for(var(n))}
            is_inside = any(names & side.free - _apart(side, op) for side in (left, right))
            if not names or is_inside or (not earlier[1:] and names & left.free):
                continue
            loose = dict.fromkeys(names, var("const"))

            def change(claim: Claim, op: str = op, loose: dict[str, Term] = loose) -> Claim:
                first, second = (substitute(side, loose) for side in (claim.left, claim.right))
                return replace(claim, left=first, op="=" if op == "add" else "∝", right=second)

            found = replace(pair.changed(change), may_refute=False).judged(self.scope, context)
            if found.status == "proved":
                free = ", ".join(sorted(varying(self.head)))
                found.conditions.append(f"{min(names)} stands for what is free of {free}")
                return found
        return None

    def _verdict(self, pair: Link, context: Context) -> Finding:
        """Judge it as it stands, and then in the looser senses that authors give their signs."""
        chain, link, op = self.chain, self.link, self.chain.signs[self.link].value

        def judged(**changes: object) -> Finding:
            return pair.changed(lambda c: replace(c, **changes)).judged(self.scope, context)  # type: ignore[arg-type]

        found = judged()
        if found.status == "refuted" and self.last_equation and not (link or chain.arrow):
            found = judged(after=None)
        if found.status != "proved" and op == "=":
            found = self._with_constant(pair, context) or found
        given = parameters(self.head) if found.status != "proved" and op == "∝" else None
        if given and (other := judged(varies=given)).status == "proved":
            doubt = Finding("undecided", "it holds if this is a likelihood")
            found = other if self.setting.is_likelihood else doubt
        is_loose = op == "=" and any(each.value in ("∝", "≈") for each in chain.signs[:link])
        if found.status == "refuted" and is_loose and judged(op="∝").status == "proved":
            return Finding("undecided", "it holds up to a constant factor")
        if found.status != "refuted":
            return found
        reason = _failure(op, link, bool(chain.arrow))
        return replace(found, reason="; ".join(filter(None, [reason, found.reason])))

    def judged(self) -> tuple[str, Finding | None]:
        """Return why it needs no proof, if so, and its verdict, unless none is worth seeking."""
        chain, link, (left, right) = self.chain, self.link, self.terms[-2:]
        sign, facts = chain.signs[link], self.context.facts
        excuse, may_refute = ("", True) if link else self._opening()
        is_naming = right.op in NAMES and sign.value == "=" and self._is_new(right)
        if link and (defines(sign) or is_naming or chain.is_condition):
            excuse = "a definition" if is_name(right) else "a premise"
        is_plain = not link and is_name(left) and not facts.rules_for(left) and not chain.arrow
        is_plain &= left.size <= 2 * len(left.args) + 1
        is_idle = not self.setting.is_reported or (is_plain and not self.last_equation)
        is_bound = sign.value[0] in "<>" and (chain.is_condition or is_name(left) or is_name(right))
        if excuse and (is_idle or defines(sign) or (is_bound and chain.is_condition)):
            return excuse, None
        sides = chain.sides[link : link + 2]
        trees = [subject_of(side.tree) for side in sides if side.tree]
        is_guess = guesses_variable(sides, self.scope.survey) or self.cites_independence
        may_refute &= not (is_guess or self._may_be_no_identity(trees))
        may_refute &= self._claim(left, right).right == right  # a law has several conventions
        pair = Link(
            trees[0], trees[1], self._claim, may_refute, self.seconds, bool(link) and not is_guess
        )
        cited = self.context.cited | citations(self.row)
        found = self._verdict(pair, replace(self.context, cited=frozenset(cited)))
        # A bound on a name is not proved by supposing it.
        return excuse, None if excuse and is_bound and found.conditions else found


def _failure(op: str, link: int, follows_arrow: bool) -> str:
    if follows_arrow and not link:
        return "this does not follow from the line before"
    words = {"=": "does not equal", "≈": "does not round", "∝": "is not in proportion to"}
    if op in words:
        return f"this {words[op]} {'the line before' if link else 'the left side'}"
    return "this inequality fails"
