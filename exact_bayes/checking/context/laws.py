"""What a document's laws say of densities and of samples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from exact_bayes.checking.context.facts import NAMES, Fact, Rule, names_in
from exact_bayes.checking.language.distributions import samples_of
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.terms import (
    ZERO,
    Term,
    call,
    family_of,
    parts,
    rebuilt,
    substitute,
    where,
    whole,
)


def _root(term: Term) -> Term:
    """A variance such as σ² is a variable under the name σ."""
    is_square = term.op == "pow" and whole(term.args[1]) == 2 and term.args[0].op == "var"
    return term.args[0] if is_square else term


def _is_lone(slot: Term) -> bool:
    return not slot.args[1:] and slot.args[0].op != "pow"


@dataclass(eq=False)
class _DensityRule(Rule):
    """Its `right` is the statement. A density is given all `needed`, and only the `allowed`."""

    needed: frozenset[str]
    allowed: frozenset[str]

    def at(self, term: Term) -> Term | None:
        if (term.op, term.value) != ("density", self.left.value) or len(term.args[0].args) != 1:
            return None
        (subject, law, _), (slot,), given = self.right.args, term.args[0].args, term.args[1].args
        is_square, subject = subject.op == "pow", _root(subject)
        name = f"{subject.value}[]" if subject.op == "index" else subject.value
        names = frozenset(each.value for each in given)
        is_plain = all(_root(each.args[0]).op in NAMES for each in given)
        if slot.value not in (name, name.lower()) or not is_plain:
            return None
        if is_square != (slot.args[0].op == "pow"):
            return None
        indices = [index.value for index in subject.args if index.op == "var"]
        if not self.needed <= names <= self.allowed or len(indices) != len(slot.args) - 1:
            return None
        values = {each.value: each.args[0] for each in given if _is_lone(each)}
        values |= dict(zip(indices, slot.args[1:], strict=True))
        members = {each.args[0] for each in given if each.args[1:]}
        law = substitute(law, values)
        is_own = members <= set(parts(call("tuple", law, substitute(self.right.args[2], values))))
        return call("pdf", slot.args[0], law) if is_own else None


def sample_in(formula: Term) -> Term | None:
    """Return what a statement says of a family: that its members are independent, or alike."""
    if formula.op == "follows":
        return next(samples_of(formula, 0), None)
    if formula.op != "independent" or formula.args[-1].args:
        return None
    members = [member for group in formula.args[:-1] for member in group.args]
    is_run = members[-1].op == "index" and family_of(members[0]) == members[-1].value
    return (
        Term("sample", (members[0],), (True, False)) if is_run and members[0].op == "var" else None
    )


def givens_of(statement: Term, variables: Set[str]) -> tuple[frozenset[str], frozenset[str]]:
    """Return the names that a law's density must be given, and those that it may be."""
    _, law, given = statement.args
    needed = names_in(given) | (names_in(law) & variables)
    return needed, needed | names_in(law)


def rules_of(fact: Fact, variables: Set[str]) -> Iterator[Rule]:
    """Yield the rules of a law. `variables` are those of the document's densities."""
    if fact.formula.op != "follows":
        return
    subject, law, _ = fact.formula.args
    if _root(subject).op not in NAMES or law.value not in LAWS:
        return
    needed, allowed = givens_of(fact.formula, variables)
    for letter in ("p", "f", "pi"):
        left = Term("density", (call("tuple", subject), call("tuple")), letter)
        yield _DensityRule(left, fact.formula, frozenset(), fact, needed, allowed)


def _zero_elsewhere(cases: Term) -> Term:
    if cases.op == "where":
        return call("ite", cases.args[1], cases.args[0], ZERO)
    return (
        rebuilt(cases, (*cases.args[:2], _zero_elsewhere(cases.args[2])))
        if cases.op == "ite"
        else cases
    )


def on_its_support(rule: Rule, conditions: Sequence[Term]) -> Rule | None:
    """Return the rule for a density that is 0 where none of its cases or conditions holds."""
    bounds = [condition for condition in conditions if condition.free & rule.variables]
    right = _zero_elsewhere(where(rule.right, *bounds))
    if right == rule.right:
        return None
    return replace(rule, right=right, fact=replace(rule.fact, is_partial=True))
