"""Words of plain text that are products of their letters, as XY is in E(XY) - E(X) E(Y)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.spelling import MOMENT_NAMES, SUMMARY_NAMES, factors_of, name_key
from exact_bayes.exact.formula.tree import Node

_PRODUCT = re.compile(r"[a-z]{0,2}((?:[A-Z](?:_?\d+)?)+)")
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
    #: For each name that is set equal to something, the names in that.
    defining: dict[str, set[str]] = field(default_factory=dict)

    def take(self, trees: Iterable[Node]) -> None:
        """Learn from formulas."""
        for tree in trees:
            is_setting = (tree.kind, tree.value) == ("chain", "=") and tree.children[0].name
            others = self.others
            if is_setting:
                others = self.defining.setdefault(tree.children[0].value, set())
            for name, is_averaged in _names(tree):
                (self.averaged if is_averaged else others).add(name)
            for node in (n for n in tree.walk() if n.kind in ("follows", "independent")):
                subjects = node.children[:1] if node.kind == "follows" else node.children
                self.random.update(name for subject in subjects for name, _ in _names(subject))

    @property
    def names(self) -> set[str]:
        """All of them."""
        return self.averaged.union(self.others, *self.defining.values())

    def products(self) -> set[str]:
        """Return the words, such as XY and aX, that end in variables and only stand where they do.

        That is in a mean or a probability, or in the definition of a variable that stands there.
        """
        variables = set(map(name_key, self.averaged | self.random))
        for word in sorted(self.names - self.averaged - self.defining.keys()):
            if word[0] == "E" and word[1:2].isupper() and name_key(word[1:]) in variables:
                raise InputError(f"{word} is read as one name. For a mean, write E({word[1:]}).")
        inside, outside = set(self.averaged), self.others.union(self.defining)
        for name, used in self.defining.items():
            is_variable = name in self.averaged or (name.isupper() and used & self.averaged)
            (inside if is_variable else outside).update(used)
        return {
            match[0]
            for match in filter(None, map(_PRODUCT.fullmatch, inside - outside))
            if 1 < len(factors := factors_of(match[0])) == len(set(factors))
            and variables.issuperset(map(name_key, factors_of(match[1])))
        }

    def doubtful(self) -> set[str]:
        """Return the words, such as ab, each of whose letters is a name too."""
        names = self.names
        return {word for word in names if word[1:] and names >= set(word)}
