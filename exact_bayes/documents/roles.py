"""What a relation may be there for, as far as its terms and its setting show."""

from __future__ import annotations

import re
from dataclasses import dataclass

from exact_bayes.checking.context.facts import NAMES
from exact_bayes.documents.chains import Side
from exact_bayes.documents.parts import Formula
from exact_bayes.documents.prose import (
    Stance,
)
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.survey import Survey, key_of
from exact_bayes.exact.formula.terms import Term, parts
from exact_bayes.exact.formula.tree import Node


def is_name(term: Term) -> bool:
    """Say whether a term is a name, the square of one, or a function at names."""
    if term.op in ("pow", "inv"):
        return term.args[0].op in NAMES and not term.args[-1].free - term.args[0].free
    return term.op in (*NAMES, "apply")


def may_be_given(term: Term) -> bool:
    """Say whether a term is a quantity that a text may simply specify, as a density is."""
    if term.op in MOMENTS:
        return all(arg.op in NAMES for arg in term.args[:-1])
    is_chance = term.op == "P" or (
        term.op == "mul"
        and term.args[0].op == "P"
        and len(term.args) == 2
        and term.args[1].op == "inv"
    )
    return (
        is_chance
        or term.op in ("density", "pdf")
        or (term.op == "log" and may_be_given(term.args[0]))
    )


def varying(head: Term) -> frozenset[str]:
    """Return the variables that `∝` and "+ const" are about, in a chain that begins so."""
    kinds = head.ops & {"density", "apply", "pdf"}
    inner = next(part for part in parts(head) if part.op in kinds) if kinds else None
    if inner is None or not inner.args:
        return frozenset()
    if inner.op == "density":
        return inner.args[0].free - {
            n for slot in inner.args[0].args for i in slot.args[1:] for n in i.free
        }
    return inner.args[0].free if "`" in str(inner.value) or inner.op == "pdf" else inner.free


def is_recurrence(left: Term, right: Term) -> bool:
    """Say whether an equation ties a family's members together, as in f_n = f_{n-1} + f_{n-2}."""
    members = {p for side in (left, right) for p in parts(side, closed=True) if p.op == "index"}
    return len({member.value for member in members}) < len(members)


def parameters(head: Term) -> frozenset[str]:
    """Return what a density at the head of a chain is given."""
    return head.args[1].free if head.op == "density" else frozenset()


def adds_zero(side: Node) -> bool:
    """Say whether a side has "+ 0", by which an author says that a term vanishes."""
    return side.kind == "add" and any((t.kind, t.value) == ("number", "0") for t in side.children)


def guesses_variable(sides: list[Side], survey: Survey) -> bool:
    """Say whether a side leaves the variable of [F]_a^b or ∇, or the length of a run, unsaid."""
    nodes = [node for side in sides if side.tree for node in side.tree.walk()]
    for node in nodes:
        is_repeated = len(set(node.children)) == 2 and node.children[-2].kind == "dots"
        if (is_repeated and node.children[0] == node.children[-1]) or (
            node.kind == "derivative" and node.children[-1].kind == "mark"
        ):
            return True
    bodies = (n.children[0] for n in nodes if n.kind == "between" and not n.children[1].name)
    for body in bodies:
        names = {key_of(leaf): leaf.name.base for leaf in body.walk() if leaf.name}
        if sum(not survey.continuous.isdisjoint(spellings) for spellings in names.items()) > 1:
            return True
    return False


@dataclass
class Setting:
    """How the text puts a formula forward."""

    formula: Formula
    stance: Stance = ""
    #: Whether its relations are steps, and not only context.
    is_reported: bool = True
    may_redefine: bool = False
    is_hypothesis: bool = False
    is_case: bool = False
    #: Whether it is a case that the prose has left before the next display.
    is_past: bool = False
    #: Whether the text says where it holds, and whether it calls it a likelihood.
    is_partial: bool = False
    is_likelihood: bool = False
    #: Whether the text gives a reason for it that is not read.
    has_reason: bool = False
    #: Whether the text gives independence as its reason.
    is_independent: bool = False
    display: int | None = None

    @property
    def labels(self) -> frozenset[str]:
        """The names by which the text may cite it."""
        return frozenset(re.findall(r"\\(?:label|tag)\*?\{([^{}]*)\}", self.formula.passage.text))
