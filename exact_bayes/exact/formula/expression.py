"""From text, a SymPy expression or a number to an exact SymPy expression, by way of its term."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import sympy as sp
from sympy import Expr, Symbol

from exact_bayes.exact.errors import InputError, UnknownNameError
from exact_bayes.exact.formula import operator
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.reading.formulas import Scope
from exact_bayes.exact.formula.reading.names import CONSTANTS
from exact_bayes.exact.formula.reading.survey import head_of, is_bare, key_of
from exact_bayes.exact.formula.spelling import INFINITY, is_letter, name_key
from exact_bayes.exact.formula.symbolic import Converter, NoExpression
from exact_bayes.exact.formula.terms import Term, var, whole
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.literals import exact_floats, exact_number

ProbabilityHook = Callable[[Node, Node | None], Expr]
CallHooks = Mapping[str, Callable[..., Expr]]
_Basic = TypeVar("_Basic", bound=sp.Basic)

_MAX_TERMS = 10_000
_NAMES_LISTED = 12


class SymbolScope(Scope):
    """A scope whose names are SymPy symbols, and whose terms all have a SymPy expression."""

    def __init__(
        self,
        symbols: Iterable[Symbol],
        closed: bool,
        probability: ProbabilityHook | None,
        calls: CallHooks | None,
    ) -> None:
        super().__init__()
        self.known = {symbol.name: symbol for symbol in symbols}
        self.closed, self.chance, self.calls = closed, probability, calls or {}
        self.symbols: dict[str, Symbol] = {}
        self.in_sympy = Converter(self.symbols.__getitem__)
        self.terms_written = 0

    def tree_of(self, source: str | Node) -> Node:
        """Return the tree of a formula, and take note of its names."""
        tree = parse(source, self.calls, self.known) if isinstance(source, str) else source
        self.survey.take([tree])
        self.survey.alone |= set(map(name_key, self.known))
        self.shadowed |= CONSTANTS.keys() & self.survey.alone & set(map(name_key, self.known))
        return tree

    def find(self, name: str) -> Symbol | None:
        """Return the given symbol that `name` spells, if there is just one."""
        if name in self.known:
            return self.known[name]
        keys: list[Callable[[str], str]] = [name_key]
        if self.closed and name not in CONSTANTS:
            keys.append(lambda text: name_key(text).casefold().replace("_", "").replace(" ", ""))
        for key in keys:
            matches = [symbol for known, symbol in self.known.items() if key(known) == key(name)]
            if len(matches) == 1:
                return matches[0]
        return None

    def unknown(self, name: str) -> UnknownNameError:
        """Return the error for a name that is not among the given symbols."""
        names = list(self.known)
        near = difflib.get_close_matches(name, names, 1)
        listed = ", ".join(names[:_NAMES_LISTED]) + (", ..." if names[_NAMES_LISTED:] else "")
        message = f"Unknown name {name!r} in the formula."
        if len(name) > 1 and all(letter in self.known for letter in name):
            message += f" For the product, write {'*'.join(name)}."
        elif near:
            message += f" Did you mean {near[0]!r}?"
        if any(not known.isidentifier() and not known.endswith("]") for known in names):
            message += " A name with spaces or signs goes in backticks."
        return UnknownNameError(
            f"{message} The names are {listed}." if names else f"{message} It takes no names."
        )

    def _spelling(self, node: Node) -> str:
        """Return a name as a symbol spells it, with the value of each bound index put in."""
        assert node.name
        found, pieces = self.member(node), node.name.below
        if node.kind == "index" and not node.name.above:
            return f"{node.value}[{', '.join(map(self._index, pieces))}]"
        if found and any(piece.value in self.bound for piece in found[1]):
            indices = [self._index(piece) for piece in found[1]]
            return (
                f"{found[0]}[{', '.join(indices)}]" if indices[1:] else f"{found[0]}_{indices[0]}"
            )
        is_bold = node.name.style == "bold" and self.find(node.value) is None and self.closed
        return node.value.replace(node.name.stem, node.name.base) if is_bold else node.value

    def _index(self, node: Node) -> str:
        if node.kind in ("name", "mark") and node.value not in self.bound:
            return node.value
        if (value := whole(self.term(node))) is None:
            raise node.error(
                "an index is a label or a whole number, such as that of a sum with whole bounds. "
                "For a product, use '*'."
            )
        return str(value)

    def variable(self, node: Node) -> Term:
        """Return a name as a variable that has a symbol."""
        name = self._spelling(node)
        symbol = self.find(name)
        is_own = key_of(node) in self.survey.indices | self.survey.continuous
        if symbol is None and self.closed and not is_own:
            raise self.unknown(name)
        key = name_key(name) if symbol is None else symbol.name
        key = key.replace("[", "(").replace("]", ")")  # no symbol is a member of a family
        self.symbols.setdefault(key, Symbol(name, real=True) if symbol is None else symbol)
        return var(key)

    def name(self, node: Node) -> Term:
        """Return what a name stands for."""
        key = key_of(node)
        if key in self.bound or key in CONSTANTS or (key in INFINITY and key not in self.known):
            return super().name(node)
        if self.closed and self.find(self._spelling(node)) is None:
            raise self.unknown(self._spelling(node))
        term = self.variable(node)
        own = {self.find(name): value for name, value in self.bound.items()}
        return own.get(self.symbols[term.value], term)

    def number(self, node: Node) -> Term:
        """Return a term, which may be infinite."""
        return self.term(node)

    def term(self, node: Node) -> Term:
        """Return the term of a tree, and refuse it there if it has no real value."""
        term = super().term(node)
        if operator.OPERATORS[term.op].is_rare:
            raise node.error(f"{term.op} is known only to check and derive.")
        if term.args and term.op not in ("add", "mul") and term.free <= self.symbols.keys():
            try:
                value = self.in_sympy(term)
            except NoExpression:
                raise node.error(f"{node.text} has no meaning here.") from None
            if value is sp.zoo and term.op == "inv":
                raise node.error("this divides by zero.")
            if value is sp.nan or value.has(sp.zoo, sp.nan):
                raise node.error(f"{node.text} is not defined.")
            is_root = term.op == "pow" and term.args[0].op == "num" and value.is_number
            if value.has(sp.I) or (is_root and term.args[0].value < 0 and not value.is_Rational):
                raise node.error(f"{node.text} is not a real number.")
        return term

    def expression(self, node: Node) -> Expr:
        """Return the value of a tree."""
        try:
            value = self.in_sympy(self.term(node))
        except NoExpression:
            raise node.error(f"{node.text} has no meaning here.") from None
        if value is sp.nan:
            raise node.error(f"{node.text} is not defined.")
        return value

    def adopt(self, value: _Basic) -> _Basic:
        """Return a SymPy expression with exact numbers, and with the given symbols for its own."""
        value = exact_floats(value)
        renamed = {}
        for symbol in value.free_symbols:
            if (known := self.find(str(getattr(symbol, "name", symbol)))) is not None:
                renamed[symbol] = known
            elif self.closed:
                raise self.unknown(str(symbol))
        return value.xreplace(renamed)

    def transposes(self, base: Node) -> bool:
        """There are only numbers here."""
        return False

    def seems_function(self, node: Node, key: str) -> bool:
        """A name before a bracket is a factor, if anything shows that it is a number."""
        head, inner = head_of(node), node.children[1]
        is_number = key in self.survey.alone or self.find(head.value) is not None
        return not (is_number or key == "pi" or (is_letter(head.value) and not is_bare(inner)))

    def about_chance(self, node: Node) -> Term | None:
        """Return P(...) by its hook. There are no other functions of chance here."""
        if node.kind == "apply" and node.children[0].value == "p":
            events = self.small_p_events(node.children[1], capital=True)
            return self.probability(events) if events and self.chance else None
        if node.kind != "probability":
            return None
        if not self.chance:
            raise node.error("P(...) has no meaning here. For a product, write P*(...).")
        return self.probability(node.children)

    def are_events(self, events: tuple[Node, ...], capital: bool, variables: bool = False) -> bool:
        """What is an event is for the hook to say."""
        return True

    def probability(self, events: tuple[Node, ...], function: str = "P") -> Term:
        """Return what the hook gives."""
        assert self.chance
        return Term("const", (), self.chance(events[0], events[1] if events[1:] else None))

    def result(self, node: Node) -> Term | None:
        """Return a further function by its hook."""
        is_hooked = node.kind == "call" and node.value in self.calls
        return Term("const", (), self.calls[node.value](*node.children)) if is_hooked else None

    def application(self, node: Node) -> Term:
        """Refuse a function that is not known."""
        if node.kind != "apply":
            raise node.error(f"{node.text} has no meaning here.")
        head, inner = head_of(node), node.children[1]
        near = difflib.get_close_matches(head.value, operator.spellings(), 1, 0.6)
        guess = f"Did you mean {near[0]}{inner.text}? " if near else ""
        raise head.error(
            f"{head.value} is not a known function. {guess}For a product, write "
            f"{head.value}*{inner.text}."
        )

    def chooses_other(self, notation: str, advice: str) -> bool:
        """Take the usual reading if it is a convention, since there is no verdict to share."""
        if advice and not advice.startswith("Write ("):
            raise InputError(f"{notation} has two readings. {advice}")
        return False

    def range_of(self, variable: Node, within: Node | None, kind: str) -> tuple[Term, ...]:
        """Refuse a sum or an integral without bounds."""
        raise variable.error("give both bounds, as in \\sum_{k=0}^{n}.")

    def writes_out(self, count: int, body: Node) -> bool:
        """Every sum with whole bounds is written out."""
        self.terms_written += count
        require_at_most(
            self.terms_written, _MAX_TERMS, "terms in the sums and products of a formula"
        )
        return True


def read_expression(
    source: Any,
    symbols: Iterable[Symbol] = (),
    *,
    closed: bool = False,
    probability: ProbabilityHook | None = None,
    calls: CallHooks | None = None,
) -> Expr:
    """Read text, a `Node`, a SymPy expression or a number as an exact SymPy expression.

    Names stand for the `symbols` of that name. Others become new real symbols, or with
    `closed=True` are errors. `probability(event, given)` gives the value of `P(...)`, and
    `calls[name](*arguments)` that of a further function; both receive trees.

    >>> read_expression("0.2 θ₁(1 − θ₁)²")
    theta1*(1 - theta1)**2/5
    """
    scope = SymbolScope(symbols, closed, probability, calls)
    if isinstance(source, str | Node):
        return scope.expression(scope.tree_of(source))
    if isinstance(source, Expr):
        return scope.adopt(source)
    if isinstance(source, sp.Basic):
        raise InputError(f"An expression is needed, not {source}.")
    return exact_number(source, read_formula=read_expression)
