"""The forms that a step takes as earlier lines and standard definitions are put into it."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import replace

from exact_bayes.checking.context.claims import Claim
from exact_bayes.checking.context.facts import NAMES, Rule, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.context.rewriting import other_forms
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    BINDERS,
)

_MOST_UNFOLDINGS = 80
_LARGEST_UNFOLDED, _DEEPEST_UNFOLDING = 3000, 20


def one_sided(claim: Claim, rule: Rule) -> bool:
    """Say whether a rule changes only one side of a claim."""
    return (rule.applied(claim.left) == claim.left) != (rule.applied(claim.right) == claim.right)


def _may_narrow(rule: Rule, stated: Claim, context: Context) -> bool:
    """A special case of what both sides have could hide a slip, so it must stand by the step."""
    if not rule.narrows or context.is_near(rule.fact):
        return True
    return any(rule.applied(side) == side for side in (stated.left, stated.right))


def unfolded(claim: Claim, context: Context, reach: int) -> tuple[Claim, list[Rule], bool]:
    """Put in definitions: those that one side alone needs; with `reach` 1, all names; with 2, all.

    Also say whether that came to an end, which it does not if they are long or refuted.
    """
    stated = claim
    used: list[Rule] = []
    gone: set[str] = set()  # a rule that brings back one of these names is an inverse
    for _ in range(_DEEPEST_UNFOLDING):
        for part, rules in context.facts.rules_in(claim.left, claim.right):
            rules = [r for r in rules if r.fact.is_tainted or context.may_use(r.fact)]
            rules = [r for r in rules if gone.isdisjoint(names_in(r.right))]
            rules = [r for r in rules if _may_narrow(r, stated, context)]
            rule = next(
                (r for r in rules if r.fact.labels & context.cited), rules[0] if rules else None
            )
            if rule is None or (part.op in BINDERS and not rule.fact.labels & context.cited):
                continue
            is_name = (part.args[0] if part.op == "pow" else part).op in NAMES
            is_wanted = (reach > 1 or (reach and is_name)) and (
                not rule.narrows or context.is_near(rule.fact)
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


class Unfoldings:
    """The claim under ever more rules: those that it cites or needs on one side come first."""

    def __init__(self, claim: Claim, context: Context) -> None:
        self.claim, self.context, self.order = claim, context, itertools.count(1)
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
                if is_large or (rule.narrows and not (is_needed or context.is_near(rule.fact))):
                    continue
                if (new.left, new.right) not in self.seen and _may_narrow(
                    rule, self.claim, context
                ):
                    self.seen.add((new.left, new.right))
                    step = 0.5 if rule.fact.labels & context.cited else 1 if is_needed else 2.5
                    entry = new, [*used, rule], stuck - (names_in(rule.right) & own)
                    heapq.heappush(self.queue, (cost + step + rank * 0.7, next(self.order), *entry))
