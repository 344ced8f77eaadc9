"""Words of plain text that are products of their letters, as XY is in E(XY) - E(X) E(Y)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from exact_bayes.exact.formula.spelling import MOMENT_NAMES, SUMMARY_NAMES
from exact_bayes.exact.formula.tree import Node

_PRODUCT = re.compile(r"[a-z]{0,2}([A-Z]+)")
_OF_VARIABLES = MOMENT_NAMES.keys() | SUMMARY_NAMES.keys()


def _names(
    node: Node, is_averaged: bool = False, in_chance: bool = False
) -> Iterator[tuple[str, bool]]:
    """Yield each name, and whether it stands in a moment or in a comparison in a probability."""
    children = node.children
    if node.kind == "apply":
        is_averaged |= children[0].value in _OF_VARIABLES
        children = children[1:]
    elif node.kind == "name" and node.text.strip("()[] ") == node.value:  # and is not in quotes
        yield node.value, is_averaged
    is_averaged |= node.kind == "average" or (in_chance and node.kind == "chain")
    for child in children:
        yield from _names(child, is_averaged, in_chance or node.kind == "probability")


@dataclass
class Words:
    """The names of some formulas that belong together, by where they stand."""

    averaged: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)
    #: Those that have a law, or are independent of others.
    random: set[str] = field(default_factory=set)

    def take(self, trees: Iterable[Node]) -> None:
        """Learn from formulas."""
        for tree in trees:
            for name, is_averaged in _names(tree):
                (self.averaged if is_averaged else self.others).add(name)
            for node in (n for n in tree.walk() if n.kind in ("follows", "independent")):
                subjects = node.children[:1] if node.kind == "follows" else node.children
                self.random.update(name for subject in subjects for name, _ in _names(subject))

    def products(self) -> set[str]:
        """Return the words such as XY and aX that are only averaged, and end in variables."""
        words = (word for word in self.averaged - self.others if 1 < len(word) == len(set(word)))
        matches = filter(None, map(_PRODUCT.fullmatch, words))
        return {match[0] for match in matches if self.averaged | self.random >= set(match[1])}

    def doubtful(self) -> set[str]:
        """Return the words, such as ab, each of whose letters is a name too."""
        names = self.averaged | self.others
        return {word for word in names if word[1:] and names >= set(word)}
