"""What a step of a document claims, the facts that bear on it, and what was found of it."""

from __future__ import annotations

from dataclasses import dataclass, field

from exact_bayes.checking.context.facts import Fact, Rule, names_in, unknown_names
from exact_bayes.checking.context.forms import Context, Forms, Prepared
from exact_bayes.checking.language.notation import letter_of
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    Term,
    parts,
)

OF_CHANCE = ("independent", "sample")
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
        if op in OF_CHANCE:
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
