"""The parameters of a law that are given by name, as in Gamma(shape=2, scale=3)."""

from __future__ import annotations

from collections.abc import Sequence

from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.terms import Term, all_of, var
from exact_bayes.exact.formula.tree import Node


def keyword_of(item: Node) -> tuple[Node, str] | None:
    """Return the name left of an item's `=`, and the keyword that it or its square spells."""
    if (item.kind, item.value) != ("chain", "="):
        return None
    left = item.children[0]
    is_square = left.kind == "pow" and left.children[1].value == "2"
    name = left.children[0] if is_square else left
    return (name, name.value + "^2" * is_square) if name.name else None


def usage(law: Law) -> str:
    """Return how a law is written with keywords."""
    return f"{law.name}({', '.join(f'{next(iter(words))}=...' for words in law.keywords)})"


def needs_of(law: Law) -> str:
    """Return a sentence with the conditions on a law's parameters."""
    names = [var(next(iter(words))) for words in law.keywords]
    return f"{Term('law', tuple(names), law.name)} needs {all_of(*law.needs(*names))}."


def in_order(law: Law, words: Sequence[str], values: Sequence[Term]) -> tuple[Term, ...] | None:
    """Return a law's parameters from values and their keywords, or None if they do not fit.

    Those whose keyword is empty come first.
    """
    if len(values) != len(law.keywords) or not (law.is_ordered or all(words)):
        return None
    if not any(words):
        return tuple(values)
    first = words.count("")
    named = dict(zip(words[first:], values[first:], strict=True))
    found = [own[word](named[word]) for own in law.keywords[first:] for word in own.keys() & named]
    is_each_once = all(len(own.keys() & named) == 1 for own in law.keywords[first:])
    return (*values[:first], *found) if is_each_once else None
