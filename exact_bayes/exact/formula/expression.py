"""From a tree, a SymPy expression or a number to an exact SymPy expression."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import sympy as sp
from sympy import Expr, Symbol

from exact_bayes.exact.errors import InputError, UnknownNameError
from exact_bayes.exact.formula import functions
from exact_bayes.exact.formula.grammar import parse
from exact_bayes.exact.formula.spelling import ARITIES, INFINITY, is_letter, name_key
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.numbers import exact_floats, read_number
from exact_bayes.exact.precision import LOCK

ProbabilityHook = Callable[[Node, Node | None], Expr]
CallHooks = Mapping[str, Callable[..., Expr]]
_Basic = TypeVar("_Basic", bound=sp.Basic)

CONSTANTS = {"pi": sp.pi, "e": sp.E}
BINDERS = ("sum", "product", "integral", "diff")
_MAX_TERMS = 10_000
_NAMES_LISTED = 12


def require_clear_calls(tree: Node, is_known: Callable[[str], bool]) -> None:
    """Refuse `lgo(x)` and `gamma(1 - gamma)`, which may be calls or products."""
    nodes = list(tree.walk())
    seeming_calls = []
    for node in nodes:
        for left, right in zip(node.children, node.children[1:], strict=False):
            while left.kind == "neg" and not left.bracketed:
                left = left.children[0]
            opens = right.juxtaposed and right.text.startswith("(")
            if opens and left.kind == "name" and not left.bracketed:
                seeming_calls.append((left, right))
    called = {id(left) for left, _ in seeming_calls}
    symbols = {node.value for node in nodes if node.kind == "name" and id(node) not in called}
    for left, right in seeming_calls:
        name = left.value
        needs_brackets = right.kind not in ("name", "number")  # unlike those of f(x)
        may_be_factor = (is_letter(name) and needs_brackets) or name in symbols or is_known(name)
        if right.kind == "interval" or not (may_be_factor or left.text.startswith("`")):
            near = difflib.get_close_matches(name, ARITIES, 1, 0.6)
            guess = f"Did you mean {near[0]}{right.text}? " if near else ""
            raise left.error(
                f"{name} is not a known function. {guess}For a product, write {name}*{right.text}."
            )
    for node in nodes:
        typed = node.text.lstrip("([{ ").split("(")[0].strip()
        if node.kind == "call" and len(node.children) == 1 and typed.isidentifier():
            name = name_key(typed)
            if name.lower() == node.value and (name in symbols or is_known(name)):
                argument = node.children[0].text
                raise node.error(
                    f"{name} is both a symbol and a function here. Write {name}*({argument}) for "
                    f"the product, or {name.swapcase() if name[0].isupper() else name.title()}"
                    f"({argument}) for the function."
                )


class Reader:
    """Reads the parts of one formula, so that a name means the same throughout."""

    def __init__(
        self,
        symbols: Iterable[Symbol],
        closed: bool,
        probability: ProbabilityHook | None,
        calls: CallHooks | None,
    ) -> None:
        self.known = {symbol.name: symbol for symbol in symbols}
        self.closed, self.probability, self.calls = closed, probability, calls or {}
        self.fresh: dict[str, Symbol] = {}
        self.bound: dict[str, Expr] = {}
        self.terms = 0

    def parse(self, text: str) -> Node:
        """Return the tree of `text`, free of ambiguous calls."""
        tree = parse(text, self.calls, self.known)
        require_clear_calls(tree, lambda name: self.find(name) is not None)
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

    def symbol(self, name: str) -> Expr:
        """Return what a name stands for."""
        if name in self.bound:
            return self.bound[name]
        stem, _, index = name.rpartition("_")
        if stem and index in self.bound:
            if not self.bound[index].is_Integer:
                raise InputError(f"{name} needs a sum whose bounds are whole numbers.")
            name = f"{stem}_{self.bound[index]}"
        if (known := self.find(name)) is not None:
            return known
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name in INFINITY:
            return sp.oo
        if self.closed:
            raise self.unknown(name)
        return self.fresh.setdefault(name_key(name), Symbol(name, real=True))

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

    def expression(self, node: Node) -> Expr:
        """Return the value of a tree."""
        with LOCK:
            value = self._build(node)
        if value is sp.nan or value.has(sp.zoo, sp.nan):
            raise node.error(f"{node.text} is not defined.")
        if value.has(sp.I):
            raise node.error(f"{node.text} is not a real number.")
        return value

    def _build(self, node: Node) -> Expr:
        match node.kind:
            case "number":
                return read_number(node.value)
            case "name":
                return self.symbol(node.value)
            case "index":
                return self.symbol(f"{node.value}[{', '.join(map(self._index, node.children))}]")
            case "probability" if self.probability:
                event, *given = node.children
                return self.probability(event, given[0] if given else None)
            case "probability":
                raise node.error("P(...) has no meaning here. For a product, write P*(...).")
            case "call" if node.value in self.calls:
                return self.calls[node.value](*node.children)
            case "call" if node.value in BINDERS:
                return self._binder(node)
            case "add" | "mul" | "neg" | "reciprocal" | "pow" | "call":
                return self._operate(node, [self.expression(child) for child in node.children])
        raise node.error(f"a number or an expression is needed here, not {node.text!r}.")

    def _operate(self, node: Node, parts: list[Expr]) -> Expr:
        match node.kind:
            case "add":
                return sp.Add(*parts)
            case "mul":
                functions.require_digits(sum(map(functions.digits_in, parts)) / 2)
                return sp.Mul(*parts)
            case "neg":
                return -parts[0]
            case "reciprocal":
                if (value := functions.power(parts[0], sp.S.NegativeOne)) is sp.zoo:
                    raise node.error("this divides by zero.")
                return value
            case "pow":
                value = functions.power(*parts)
                if value.is_number and parts[0].is_Rational and parts[0] < 0:
                    return value if parts[1].is_Rational and parts[1].q % 2 else sp.I
                return value
        return functions.apply(node.value, *parts)

    def _index(self, node: Node) -> str:
        if node.kind == "name" and node.value not in self.bound:
            return node.value
        value = self.expression(node)
        if not value.is_Integer:
            raise node.error("an index is a whole number or a label. For a product, use '*'.")
        return str(value)

    def _with(self, name: str, value: Expr, body: Node) -> Expr:
        outer, self.bound = self.bound, {**self.bound, name: value}
        try:
            return self.expression(body)
        finally:
            self.bound = outer

    def _binder(self, node: Node) -> Expr:
        body, variable, *rest = node.children
        if variable.kind != "name":
            raise variable.error(f"the second argument of {node.value} is the variable's name.")
        limits = [self.expression(child) for child in rest]
        if node.value == "diff":
            order = limits[0] if limits else sp.S.One
            by = self.symbol(variable.value)
            if not (order.is_Integer and order >= 0 and by.is_Symbol):
                raise node.error("write diff(f, x) or diff(f, x, n), for a whole number n.")
            require_at_most(int(order), functions.MAX_DERIVATIVE_ORDER, "derivatives in a row")
            return sp.diff(self.expression(body), by, order)
        if node.value != "integral" and all(limit.is_Integer for limit in limits):
            indices = range(int(limits[0]), int(limits[1]) + 1)
            self.terms += max(0, indices.stop - indices.start)
            require_at_most(self.terms, _MAX_TERMS, "terms in the sums and products of a formula")
            terms = [self._with(variable.value, sp.Integer(k), body) for k in indices]
            return self._operate(Node("add" if node.value == "sum" else "mul"), terms)
        kind = {"real": True} if node.value == "integral" else {"integer": True}
        index = sp.Dummy(variable.value, **kind)
        operator = {"sum": sp.Sum, "product": sp.Product, "integral": sp.Integral}[node.value]
        return operator(self._with(variable.value, index, body), (index, *limits))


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
    reader = Reader(symbols, closed, probability, calls)
    if isinstance(source, str):
        source = reader.parse(source)
    if isinstance(source, Node):
        return reader.expression(source)
    if isinstance(source, Expr):
        return reader.adopt(source)
    if isinstance(source, sp.Basic):
        raise InputError(f"An expression is needed, not {source}.")
    return read_number(source)
