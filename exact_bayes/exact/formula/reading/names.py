"""What a name means: a variable, a member of a family, a constant, or what `let` made it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from exact_bayes.exact.formula.reading.survey import (
    Survey,
    family_key,
    is_expression,
    key_of,
    pieces_of,
)
from exact_bayes.exact.formula.spelling import GREEK_NAMES
from exact_bayes.exact.formula.spelling import INFINITY as INFINITY_NAMES
from exact_bayes.exact.formula.terms import (
    INFINITY,
    PI,
    E,
    Term,
    family_of,
    indexed,
    num,
    var,
)
from exact_bayes.exact.formula.tree import Name, Node

CONSTANTS = {"pi": PI, "e": E}
Read = TypeVar("Read")


@dataclass(eq=False)
class Meaning:
    """What `let` binds, or an argument: a tree, and what the names in it meant where it stood.

    It is read anew where it is used, as a number, an event or the name of a family. An argument
    also keeps the variables that were `bound` there, so that no other binder can capture them.
    """

    tree: Node
    defined: Mapping[str, Meaning | Mapping[str, Term]]
    parameters: tuple[str, ...] = ()
    bound: Mapping[str, Term] | None = None
    terms: dict[tuple[tuple[str, Term], ...], Term] = field(default_factory=dict)


def role_key(term: Term) -> str:
    """Return the name under which a variable is declared. The members of a family share one."""
    family = family_of(term)
    return f"{family}[]" if family else term.value.partition("`")[0] or term.value


@dataclass
class Names(ABC):
    """The meanings of names, for formulas that belong together."""

    survey: Survey = field(default_factory=Survey)
    defined: Mapping[str, Meaning | Mapping[str, Term]] = field(default_factory=dict)
    #: What each variable of an enclosing sum or integral stands for, and which of them count.
    bound: Mapping[str, Term] = field(default_factory=dict)
    counting: frozenset[str] = frozenset()
    #: Those that are no whole numbers, but that a subscript follows, as that of X_t does.
    flowing: frozenset[str] = frozenset()
    #: The words that declarations have said of each name, by `role_key`.
    declared: dict[str, set[str]] = field(default_factory=dict)
    #: How many members each family has, where a run such as x_1, ..., x_n says so.
    sizes: dict[str, Term] = field(default_factory=dict)
    #: Which of `e` and `pi` are variables, and which have been read as constants.
    shadowed: set[str] = field(default_factory=set)
    constants_read: set[str] = field(default_factory=set)
    #: The notations met that have two readings, with advice; and those to read the second way.
    doubts: dict[str, str] = field(default_factory=dict)
    flipped: frozenset[str] = frozenset()

    @abstractmethod
    def term(self, node: Node) -> Term:
        """Return the term that a tree stands for."""

    def chooses_other(self, notation: str, advice: str) -> bool:
        """Note that a notation has two readings, and say whether to take the second."""
        self.doubts[notation] = advice
        return notation in self.flipped

    def is_declared(self, node: Node, *words: str) -> bool:
        """Say whether a name has been declared to be any of these."""
        assert node.name
        keys = key_of(node), f"{node.name.stem}[]" * bool(node.name.below)
        return any(word in self.declared.get(key, ()) for key in keys for word in words)

    @contextmanager
    def within(
        self, defined: Mapping[str, Meaning | Mapping[str, Term]], bound: Mapping[str, Term]
    ) -> Iterator[None]:
        """Read with other meanings of names for a while."""
        outer = self.defined, self.bound
        self.defined, self.bound = defined, bound
        try:
            yield
        finally:
            self.defined, self.bound = outer

    def meaning_of(self, node: Node) -> Meaning | Mapping[str, Term] | None:
        """Return what `let`, or a call, has made a name."""
        key = key_of(node)
        return None if key in self.bound else self.defined.get(key)

    def read(self, meaning: Meaning, reader: Callable[[Node], Read]) -> Read:
        """Read what a name was made to mean."""
        with self.within(meaning.defined, self.bound if meaning.bound is None else meaning.bound):
            return reader(meaning.tree)

    def term_of(self, meaning: Meaning) -> Term:
        """Return what a name was made to mean, as a term."""
        key = () if meaning.bound is not None else tuple(self.bound.items())
        plain = meaning.terms.get(())
        if plain is not None and plain.free.isdisjoint(name for name, _ in key):
            return plain
        if key not in meaning.terms:
            meaning.terms[key] = self.read(meaning, self.term)
        return meaning.terms[key]

    def _index_names(self) -> set[str]:
        arguments = (k for k, m in self.defined.items() if getattr(m, "bound", None) is not None)
        return {*self.survey.indices, *self.counting, *arguments}

    def _renamed(self, name: Name) -> Name:
        """Return a name whose stem is a parameter, with the stem of its argument."""
        meaning = self.defined.get(name.stem) if name.stem not in self.bound else None
        if not (isinstance(meaning, Meaning) and meaning.bound is not None and meaning.tree.name):
            return name
        given = self.read(meaning, lambda tree: self._renamed(tree.name or name))
        return replace(given, below=given.below + name.below, above=given.above + name.above)

    def member(self, node: Node) -> tuple[str, list[Node]] | None:
        """Return the family and the indices of a name, if it has any."""
        assert node.name
        if not (node.name.below or node.name.above):
            return None
        name, indices, survey = self._renamed(node.name), self._index_names(), self.survey
        indices |= survey.free_indices(name) | self.flowing
        below, above = (list(pieces_of(part, indices)) for part in (name.below, name.above))
        bracketed = node.kind == "index" and node.text.endswith("]")
        lower, upper = (
            [None if bracketed or survey.may_index(p, indices) else p.value for p in part]
            for part in (below, above)
        )
        family = family_key(name, lower, upper)
        found = [p for p, label in zip(below + above, lower + upper, strict=True) if label is None]
        kinds = [piece.kind for piece in found]
        if kinds == ["number", "name"] and (family, 1) in survey.families and found[0].value > "1":
            return family, [replace(found[0], kind="mul", children=tuple(found))]  # a_{2k}
        if kinds == ["number"] and (family, 1) not in survey.families and len(found[0].value) > 1:
            found = [replace(found[0], value=digit) for digit in found[0].value]  # a_{12}
        elif kinds[:1] == ["number"] and len(found[0].value) == 2 and len(below) == 1 and above:
            longer = family_key(name, [None, None], upper)  # a_{12}^{(i)}
            if (longer, len(found) + 1) in survey.families:
                family, found[:1] = longer, (replace(found[0], value=d) for d in found[0].value)
        is_indexed = any(piece.value in indices or is_expression(piece) for piece in found)
        is_listed = node.kind == "index" and set(kinds) == {"number"}
        is_family = (family, len(found)) in survey.families or name is not node.name
        return (
            (family, found)
            if found and (bracketed or is_indexed or is_listed or is_family)
            else None
        )

    def variable(self, node: Node) -> Term:
        """Return the variable, or the member of a family, that a name is by itself."""
        assert node.name
        if found := self.member(node):
            family, pieces = found
            indices = tuple(map(self.term, pieces))
            letters = (leaf.value for piece in pieces for leaf in piece.walk())
            is_real = any(p.kind == "mul" and "/" in p.text for p in pieces) or any(
                (letter in GREEK_NAMES or letter in self.flowing)
                and letter not in self._index_names()
                for letter in letters
            )
            if is_real and not node.text.endswith("]"):  # as in z_{1 - alpha/2}
                return Term("apply", indices, family if "#" in family else f"{family}_#")
            return indexed(family, indices)
        is_second_form = node.name.style == "var" and "" in self.survey.forms.get(
            node.name.base, ()
        )
        return var("var" * is_second_form + key_of(node))

    def name(self, node: Node) -> Term:
        """Return what a name stands for."""
        key = key_of(node)
        if key in self.bound:
            return self.bound[key]
        if key in INFINITY_NAMES:
            return INFINITY
        meaning = self.defined.get(key)
        if meaning is None and key in CONSTANTS and key not in self.shadowed:
            self.constants_read.add(key)
            return CONSTANTS[key]
        if meaning is None:
            term = self.variable(node)
            meaning = self.defined.get(term.value) if term.op == "var" else None
            if meaning is None and (family := family_of(term)) and f"{family}[]" in self.defined:
                return self._by_rule(node, term, self.defined[f"{family}[]"])
            if meaning is None:
                return self.bound.get(term.value, term) if term.op == "var" else term
        if isinstance(meaning, Meaning) and not meaning.parameters:
            return self.term_of(meaning)
        example = f"{node.value}(x)" if isinstance(meaning, Meaning) else f"{node.value}[0]"
        raise node.error(f"{node.value} is not a number by itself. Write {example}, for instance.")

    def _by_rule(self, node: Node, member: Term, rule: Meaning | Mapping[str, Term]) -> Term:
        """Return a member of a family that `let x_i = ...` has defined for every index."""
        assert isinstance(rule, Meaning)
        literal = member.value.partition("[")[2].removesuffix("]")
        indices = member.args or tuple(num(int(index)) for index in literal.split(", "))
        if len(indices) != len(rule.parameters):
            raise node.error(f"this family has {len(rule.parameters)} index(es).")
        with self.within(
            rule.defined, {**self.bound, **dict(zip(rule.parameters, indices, strict=True))}
        ):
            return self.term(rule.tree)
