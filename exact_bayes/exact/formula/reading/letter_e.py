"""Whether `e` is an error, as in Y = a + b X + e, and not the base of logarithms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.spelling import MOMENT_NAMES
from exact_bayes.exact.formula.tree import Node


def _names(node: Node) -> set[str]:
    return {part.value for part in node.named()}


def _is_e(node: Node) -> bool:
    return node.kind == "name" and node.value == "e"


def _has_factor_e(node: Node) -> bool:
    return any(map(_has_factor_e, node.children)) if node.kind in ("neg", "mul") else _is_e(node)


def _adds_e(node: Node) -> bool:
    """Say whether a sum with some other name in it has a multiple of e as a term."""
    sums = (part for part in node.walk() if part.kind == "add" and _names(part) - {"e", "pi"})
    return any(_has_factor_e(term) for each in sums for term in each.children)


def _variables(node: Node) -> Iterator[Node]:
    """Yield what a moment is taken of, or what is said to be independent or to have a law."""
    if node.kind == "apply" and (head := node.children[0].name) and head.base in MOMENT_NAMES:
        inner = node.children[1]
        yield from (inner.children[0] if inner.kind == "given" else inner).items
    elif node.kind in ("average", "follows"):
        yield node.children[0]
    elif node.kind == "independent":
        yield from node.children


@dataclass
class LetterE:
    """The uses of `e` in some formulas that belong together."""

    is_averaged: bool = False
    is_raised: bool = False
    #: The names that are set equal to a sum with e, and those that stand where variables do.
    sums: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)

    def take(self, trees: Iterable[Node]) -> None:
        """Learn from formulas."""
        for node in (node for tree in trees for node in tree.walk()):
            for each in _variables(node):
                self.is_averaged |= _is_e(each) or _adds_e(each)
                self.variables |= _names(each)
            if node.kind == "pow" and node.children[0].value == "e":
                self.is_raised |= bool(_names(node.children[1]))
            elif (node.kind, node.value) == ("chain", "=") and node.children[0].name:
                self.sums |= {node.children[0].value} if _adds_e(node.children[1]) else set()

    def is_error(self) -> bool:
        """Say whether e is a variable. It cannot be an exponential's base as well."""
        is_error = self.is_averaged or not self.sums.isdisjoint(self.variables)
        if is_error and self.is_raised:
            raise InputError(
                "e stands for an error and for the base of an exponential. Write exp(...) for the "
                "exponential, and exp(1) for the constant."
            )
        return is_error
