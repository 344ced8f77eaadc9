"""The notations that only events have."""

from __future__ import annotations

from dataclasses import replace

from exact_bayes.exact.formula.spelling import is_letter
from exact_bayes.exact.formula.tree import CONNECTIVES, Node


def _negated(node: Node, event: Node) -> Node:
    return replace(node, kind="not", value="", children=(as_event(event),), name=None)


def as_event(node: Node) -> Node:
    """Read `A'`, `A^c` and `Ā` as `not A`, `A B` as `A and B`, and `A - B` as `A and not B`."""
    name, children = node.name, node.children
    if name and (name.labels.endswith("'") or name.accents[-1:] == ("bar",)):
        primed = name.labels.endswith("'")
        bare = replace(name, labels=name.labels[:-1]) if primed else name
        bare = bare if primed else replace(name, accents=name.accents[:-1])
        if primed or is_letter(name.base):
            below = "_" * bool(bare.below) + "".join(piece.value for piece in bare.below)
            return _negated(node, replace(node, name=bare, value=bare.stem + below))
    if node.kind == "prime" or (node.kind, node.value) == ("accent", "bar"):
        return _negated(node, children[0])
    if node.kind == "pow" and children[1].kind == "name" and children[1].value in ("c", "C"):
        return _negated(node, children[0])
    if node.kind == "apply" and children[1].kind in CONNECTIVES and children[1].value != ",":
        return replace(node, kind="and", value="", children=tuple(map(as_event, children)))
    if node.kind == "mul" and all(factor.juxtaposed for factor in children[1:]):
        if any(f.name and not is_letter(f.name.base) for f in children):
            raise node.error("write 'and' between two events, or put one name in backticks.")
        events = tuple(replace(as_event(factor), juxtaposed=False) for factor in children)
        return replace(node, kind="and", children=events)
    if node.kind == "add" and [child.kind == "neg" for child in children] == [False, True]:
        leaves = [part.value for part in node.walk() if not part.children]
        if all(is_letter(leaf) and leaf[0].isupper() for leaf in leaves):
            events = as_event(children[0]), _negated(children[1], *children[1].children)
            return replace(node, kind="and", value="", children=events)
    if node.kind in CONNECTIVES:
        return replace(node, value="", children=tuple(map(as_event, children)))
    return node


def events_in(inner: Node) -> tuple[Node, ...]:
    """Return the event that the bracket of a probability holds, and its condition if any."""
    return tuple(map(as_event, inner.children if inner.kind == "given" else (inner,)))
