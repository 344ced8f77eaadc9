"""The tree of a formula, as typed, and errors that point into its text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from exact_bayes.exact.errors import FormulaError

_CONTEXT = 40  # characters shown on each side of a fault
CONNECTIVES = ("and", "or", "not", "implies", "iff")


def error_at(source: str, position: int, problem: str) -> FormulaError:
    """Return an error that states `problem` and puts a caret under `source[position]`."""
    start = max(0, position - _CONTEXT)
    lead = "..." if start else ""
    excerpt = "".join(c if c.isprintable() else " " for c in source[start : position + _CONTEXT])
    caret = " " * (len(lead) + position - start)
    error = FormulaError(f"At column {position + 1}: {problem}\n    {lead}{excerpt}\n    {caret}^")
    error.problem, error.position = problem, position
    return error


@dataclass(frozen=True)
class Name:
    r"""A name with all its marks: `\hat{\mathbf{x}}^{*(t)}_{ij}`.

    Each piece of `below` and `above` is a number, a name, an expression or a "mark" such as a
    bullet. Whether a name among them is an index or a label is for the reader to say.
    """

    base: str
    style: str = ""
    accents: tuple[str, ...] = ()
    labels: str = ""
    below: tuple[Node, ...] = ()
    above: tuple[Node, ...] = ()

    @property
    def stem(self) -> str:
        """The name without its indices. Upright and italic letters are one."""
        letter = self.base if self.style in ("", "rm", "var") else f"{self.style}({self.base})"
        return letter + "".join(self.accents) + self.labels


@dataclass(frozen=True)
class Node:
    """One part of a formula. Nodes are equal when they say the same, wherever they stand.

    ============================  ===========================  ==============================
    kind                          value                        children
    ============================  ===========================  ==============================
    number, mark, dots            the characters
    name, index                   the name, spelt out          (its parts are in `name`)
    add, mul                                                   terms, factors
    neg, reciprocal                                            the operand
    pow                                                        base, exponent
    transpose, prime                                           the operand
    accent                        the accent                   what it covers
    entry                                                      a term, then its subscripts
    call                          a known function             the arguments
    apply                         the bracket                  a name, then the bracket
    big                           sum, product, integral, ...  body, variable, range
    derivative                                                 body, then each variable
    between                                                    body, low, high, perhaps variable
    average                                                    body, perhaps the measure
    inner                                                      the two sides of ⟨x, y⟩
    indicator                                                  a statement
    cases                                                      value, condition, value, ...
    matrix                        the number of columns        the entries, row by row
    probability                                                event, and perhaps a condition
    chain                         the operators, space apart   the sides
    in                                                         element, set or interval
    set, array                                                 the members
    interval                      the brackets, as "(]"        the ends
    type                          words, as "positive real"    what is declared
    follows                       "iid" or nothing             variable, law
    and, or, not, implies, iff                                 the operands
    entails                                                    two events
    independent                                                the events
    given                         the sign between             a statement or term, a condition
    unclear                       what to write instead        the usual reading, the other
    ============================  ===========================  ==============================

    >>> from exact_bayes.exact.formula.grammar.parser import parse
    >>> [child.kind for child in parse("2p + 1").children]
    ['mul', 'number']
    """

    kind: str
    value: str = ""
    children: tuple[Node, ...] = ()
    start: int = field(default=0, compare=False, repr=False)
    end: int = field(default=0, compare=False, repr=False)
    source: str = field(default="", compare=False, repr=False)
    bracketed: bool = field(default=False, compare=False, repr=False)
    #: For a factor, that it follows its neighbour with no sign between, as in `2p`.
    juxtaposed: bool = field(default=False, compare=False, repr=False)
    name: Name | None = field(default=None, compare=False, repr=False)
    #: For `P(...)`, the same text read as a function of its arguments.
    applied: Node | None = field(default=None, compare=False, repr=False)

    @property
    def text(self) -> str:
        """The characters that this node was read from."""
        return self.source[self.start : self.end]

    @property
    def items(self) -> tuple[Node, ...]:
        """What commas part in this node, or else the node itself."""
        listed = self.kind in ("interval", "array", "set") or self.value == ","
        return self.children if listed and self.kind != "mark" else (self,)

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it, from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children[:1] if node.kind == "unclear" else node.children))

    def named(self) -> Iterator[Node]:
        """Yield the nodes of `walk` that bear a name."""
        return (part for part in self.walk() if part.name)

    def error(self, problem: str) -> FormulaError:
        """Return an error that points at this node."""
        return error_at(self.source, self.start, problem)


def holds(event: Node, truth: Callable[[Node], bool]) -> bool:
    """Say whether an event occurs, where `truth` says it of each leaf.

    A leaf is any node but a connective: usually a name, but also `x > 2` or `p[1, 2]`.

    >>> from exact_bayes.exact.formula.grammar.parser import parse
    >>> holds(parse("A and not B"), lambda leaf: leaf.value == "A")
    True
    """
    if event.kind not in CONNECTIVES:
        return truth(event)
    # No short cut: every leaf is visited, so a misspelt one is always noticed.
    parts = [holds(child, truth) for child in event.children]
    match event.kind:
        case "and":
            return all(parts)
        case "or":
            return any(parts)
        case "not":
            return not parts[0]
        case "implies":
            return not parts[0] or parts[1]
    return parts[0] == parts[1]
