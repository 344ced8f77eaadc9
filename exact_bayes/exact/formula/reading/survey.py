"""What the formulas that belong together show of their names, before any of them is read."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace

from exact_bayes.exact.formula.laws.table import law_spelt
from exact_bayes.exact.formula.reading.keywords import keyword_of
from exact_bayes.exact.formula.spelling import GREEK_NAMES, MOMENT_NAMES, name_key
from exact_bayes.exact.formula.tree import Name, Node

_WORDS = frozenset(["min", "max", "lik", "inf", "ind", "lin", "new", "null"])
_USUAL_INDICES = frozenset("ijk")
#: The words of a declaration that give a sort, and state nothing about a value.
SORT_WORDS = frozenset(
    ["random", "constant", "function", "matrix", "vector", "scalar", "symmetric", "definite"]
)


def key_of(node: Node) -> str:
    """Return what the spellings of a name share, if none of its subscripts is an index."""
    name = node.name
    assert name
    if node.kind == "name" and node.value.isascii():
        return name_key(node.value)
    below = "".join(p.value if p.kind in ("name", "number", "mark") else p.text for p in name.below)
    above = f"^({','.join(piece.text for piece in name.above)})" * bool(name.above)
    return name_key(name.stem + "_" * bool(below) + below + above)


def pieces_of(pieces: Iterable[Node], indices: Container[str]) -> Iterator[Node]:
    """Yield pieces, with a run such as `ij` taken apart if its letters are indices."""
    for piece in pieces:
        if piece.kind == "name" and not piece.value.isascii():
            piece = replace(piece, value=name_key(piece.value))
        run = piece.value
        is_run = piece.kind == "name" and 1 < len(run) < 5 and run not in indices
        if not is_run or "'" in run or run in _WORDS or run in GREEK_NAMES:
            yield piece
            continue
        likely = sum(letter in indices or letter in _USUAL_INDICES for letter in run)
        if any(letter in indices for letter in run) and likely >= len(run) - 1:
            yield from (Node("name", c, (), piece.start, piece.end, name=Name(c)) for c in run)
        else:
            yield piece


def is_expression(piece: Node) -> bool:
    """Say whether a piece of a subscript is worked out, as i + 1 is."""
    return piece.kind not in ("name", "number", "mark") or bool(piece.name and piece.name.below)


def family_key(name: Name, below: list[str | None], above: list[str | None]) -> str:
    """Return the name of a family, from the labels among its pieces and None for each index."""
    lower, upper = ("".join("#" if p is None else p for p in part) for part in (below, above))
    if not upper and not lower.strip("#"):
        return name.stem
    return name.stem + "_" * bool(lower) + lower + f"^({upper})" * bool(upper)


def head_of(node: Node) -> Node:
    """Return the name of an "apply" node, which may bear a power."""
    head = node.children[0]
    return head.children[0] if head.kind == "pow" else head


def is_bare(inner: Node) -> bool:
    """Say whether brackets hold what would need none in a product."""
    return inner.kind not in (
        "add",
        "neg",
        "mul",
        "big",
        "unclear",
        "call",
        "apply",
        "pow",
        "between",
        "derivative",
        "cases",
        "matrix",
    )


def _keywords(call: Node) -> Iterator[Node]:
    """Yield the names that are keywords, if a call is that of a law."""
    if (head := call.children[0].name) and (law := law_spelt(head.base)):
        inner = call.children[1]
        items = (inner.children[1] if inner.kind == "given" else inner).items
        named = filter(None, map(keyword_of, items))
        yield from (name for name, word in named if any(word in own for own in law.keywords))


def _is_about_events(node: Node) -> bool:
    word = node.children[0].value if node.kind == "apply" else node.kind
    return word in ("probability", "entails", "partition", "network")


def _may_be_credence(call: Node) -> bool:
    name = call.children[0].name
    if not name or name.base not in ("P", "Pr", "Q", "Cr"):
        return False
    is_marked = bool(name.below or name.labels or name.accents) or name.base in ("Q", "Cr")
    return is_marked and all(leaf.name or leaf.children for leaf in call.children[1].walk())


def _plain_numbers(node: Node) -> list[str]:
    """Return the names of arithmetic that holds no transpose, and so no product of vectors."""
    found, pending = [], [node]
    while pending:
        part = pending.pop()
        if part.kind in ("transpose", "prime") or (part.name and part.value.endswith(("T", "'"))):
            return []
        if part.name:
            found.append(key_of(part))
        elif part.kind in ("add", "mul", "neg", "pow", "reciprocal"):
            pending += part.children
    return found


@dataclass
class Survey:
    """The roles that names are seen to play."""

    #: The variables of sums and products; and those, with the names in their bounds.
    indices: set[str] = field(default_factory=set)
    counters: set[str] = field(default_factory=set)
    #: The names that take indices, each with a number of them.
    families: set[tuple[str, int]] = field(default_factory=set)
    #: The names that stand by themselves, and those that are seen to be called.
    alone: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    #: The names that stand where only a number can, as in a denominator or an exponent.
    numbers: set[str] = field(default_factory=set)
    #: The functions that are seen with a bar among their arguments.
    conditioned: set[str] = field(default_factory=set)
    #: The variables of integrals and derivatives, and the names inside expectations.
    continuous: set[str] = field(default_factory=set)
    in_moments: set[str] = field(default_factory=set)
    #: The variables of densities and of the relations in probabilities, in both letter cases.
    in_densities: set[str] = field(default_factory=set)
    #: The further probability functions, such as Q and P_new.
    credences: set[str] = field(default_factory=set)
    #: The Greek letters that are seen in each of their two forms.
    forms: dict[str, set[str]] = field(default_factory=dict)
    #: Whether some p(...) holds `not` or `or`, so that its names are events.
    has_connectives: bool = False

    def take(self, trees: Iterable[Node]) -> None:
        """Learn from formulas."""
        nodes = [node for tree in trees for node in tree.walk()]
        for node in nodes:
            self._note_roles(node)
        self._note_credences(nodes)
        heads = {id(head_of(node)) for node in nodes if node.kind == "apply"}
        heads |= {
            id(n.children[1]) for n in nodes if n.kind == "pow" and n.children[1].value == "T"
        }
        heads |= {id(n.children[0]) for n in nodes if n.kind == "type" and "function" in n.value}
        heads |= {id(leaf) for n in nodes if n.kind == "probability" for leaf in n.named()}
        heads |= {id(name) for node in nodes if node.kind == "apply" for name in _keywords(node)}
        for node in (node for node in nodes if node.name):
            self.note_family(node, self.indices)
            if id(node) not in heads:
                self.alone.add(key_of(node))

    def _note_credences(self, nodes: list[Node]) -> None:
        """Q(...) is a probability if it is seen with a bar or a connective, or with P's events."""
        calls = [node for node in nodes if node.kind == "apply" and _may_be_credence(node)]
        chances = filter(_is_about_events, nodes if calls else ())
        events = {key_of(leaf) for node in chances for leaf in node.named()}
        for head, inner in (node.children for node in calls):
            kinds, names = {part.kind for part in inner.walk()}, set(map(key_of, inner.named()))
            is_logic = kinds & {"given", "not", "or"} or (inner.kind, inner.value) == ("and", "")
            if is_logic or (names and names <= events) or head.value[0] == "P":
                self.credences.add(key_of(head))

    def _note_roles(self, node: Node) -> None:
        children = node.children
        if node.name and node.name.base in GREEK_NAMES and node.text.startswith("\\"):
            self.forms.setdefault(node.name.base, set()).add(node.name.style)
        elif node.kind == "big" and children[1].name:
            is_series = node.value in ("sum", "product")
            (self.indices if is_series else self.continuous).add(key_of(children[1]))
            if is_series:
                self.counters |= {key_of(leaf) for end in children[1:] for leaf in end.named()}
        elif node.kind == "derivative":
            self.continuous |= {key_of(leaf) for by in children[1:] for leaf in by.named()}
        elif node.kind == "apply":
            self._note_call(node)
        elif node.kind == "average":
            self.in_moments |= set(map(key_of, children[0].named()))
        elif node.kind == "probability":
            self._note_connectives(node.applied or node)
            relations = (part for part in node.walk() if part.kind == "chain")
            self.in_densities |= {key_of(leaf) for part in relations for leaf in part.named()}
        elif node.kind in ("reciprocal", "pow") or node.value in ("sqrt", "log", "gamma"):
            self.numbers.update(_plain_numbers(children[-1]) if children else ())
        elif node.kind in ("follows", "type") and (node.kind == "follows" or node.value == "iid"):
            for leaf in children[0].named():
                self.note_family(leaf, _USUAL_INDICES)
            own = {p.value for leaf in children[0].named() if leaf.name for p in leaf.name.below}
            for leaf in node.named():  # in y_i ~ N(b x_i, v), x is a family too
                self.note_family(leaf, own & _USUAL_INDICES)
        if any(child.kind == "dots" for child in children):
            self._note_pattern(node)

    def _note_connectives(self, node: Node) -> None:
        is_logic = (n.kind in ("not", "or", "implies", "iff") for n in node.children[1].walk())
        self.has_connectives |= any(is_logic)

    def _note_call(self, node: Node) -> None:
        head, inner = head_of(node), node.children[1]
        assert head.name
        if head is not node.children[0] and not is_bare(inner):
            self.alone.add(key_of(head))
        elif is_bare(inner) and inner.kind != "number" and head is node.children[0]:
            self.called.add(key_of(head))
        if inner.kind == "given":
            self.conditioned.add(key_of(head))
        if head.name.base in MOMENT_NAMES or head.name.base in ("H", "I"):
            self.in_moments |= set(map(key_of, inner.named()))
        if head.value == "p":
            self._note_connectives(node)
        if head.name.base in ("p", "q", "f", "F", "M", "G"):
            small = {key for key in map(key_of, inner.named()) if key.islower()}
            below = {letter for piece in head.name.below for letter in piece.value}
            self.in_densities |= small | {key.upper() for key in small} | below

    def _note_pattern(self, node: Node) -> None:
        """In x_1 + ... + x_n, x is a family."""
        names = [leaf.name for leaf in node.named() if leaf.name and leaf.name.below]
        numbered = {name.stem for name in names if name.below[-1].kind == "number"}
        for leaf in node.named():
            assert leaf.name
            if leaf.name.below and (last := leaf.name.below[-1]).kind == "name":
                self.counters |= {last.value} if leaf.name.stem in numbered else set()
                self.note_family(leaf, {last.value})

    def note_family(self, node: Node, indices: Container[str]) -> None:
        """Note a name as a family, if a piece of its subscript is one of `indices`, or a sum."""
        name = node.name
        assert name
        below, above = (list(pieces_of(part, indices)) for part in (name.below, name.above))
        bracketed = node.kind == "index" and node.text.endswith("]")
        if bracketed or any(p.value in indices or is_expression(p) for p in below + above):
            labels = (
                [None if bracketed or self.may_index(p, indices) else p.value for p in part]
                for part in (below, above)
            )
            lower, upper = labels
            self.families.add((family_key(name, lower, upper), (lower + upper).count(None)))

    def free_indices(self, name: Name) -> set[str]:
        """Return the letters of a run as in a_{ii}, if the name takes that many indices."""
        run = name.below[0].value if len(name.below) == 1 and name.below[0].kind == "name" else ""
        is_family = len(run) > 1 and run not in _WORDS and (name.stem, len(run)) in self.families
        return set(run) if is_family and set(run) <= _USUAL_INDICES | self.counters else set()

    def may_index(self, piece: Node, indices: Container[str]) -> bool:
        """Say whether a piece of a family's subscript is an index, and no label."""
        if piece.kind != "name" or is_expression(piece):
            return piece.kind == "number" or is_expression(piece)
        return piece.value in indices or self.counts(piece.value)

    def counts(self, letter: str) -> bool:
        """Say whether a name that no sum runs over may still be an index."""
        return letter in self.counters or bool(re.fullmatch("[a-z]'*", letter))
