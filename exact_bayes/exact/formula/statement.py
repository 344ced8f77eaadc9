"""Statements about real numbers: relations joined by `and` and `or`, never evaluated."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.expression import CallHooks, ProbabilityHook, Reader
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.limits import require_at_most

Operator = Literal["=", "!=", "<", "<=", ">", ">="]

OPPOSITE: dict[str, Operator] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
#: What each word of a declaration such as `x positive` says of `x` and 0.
SIGN_WORDS: dict[str, Operator] = {
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}
_MAX_IFFS = 8  # each one may double the size of the normal form


@dataclass(frozen=True)
class Relation:
    """A comparison of two expressions.

    >>> print(read_statement("p ≤ 0.5"))
    p <= 1/2
    """

    left: Expr
    op: Operator
    right: Expr

    def __str__(self) -> str:
        return f"{self.left} {self.op} {self.right}".replace("**", "^")


@dataclass(frozen=True)
class AllOf:
    """A conjunction.

    >>> print(read_statement("0 < p < 1"))
    0 < p and p < 1
    """

    parts: tuple[Statement, ...]

    def __str__(self) -> str:
        return _join(" and ", self.parts) or "true"


@dataclass(frozen=True)
class AnyOf:
    """A disjunction.

    >>> print(read_statement("x in {1, 2}"))
    x = 1 or x = 2
    """

    parts: tuple[Statement, ...]

    def __str__(self) -> str:
        return _join(" or ", self.parts) or "false"


Statement = Relation | AllOf | AnyOf


def _join(word: str, parts: tuple[Statement, ...]) -> str:
    return word.join(str(part) if isinstance(part, Relation) else f"({part})" for part in parts)


def _gather(kind: type[AllOf] | type[AnyOf], parts: Iterable[Statement]) -> Statement:
    flat: list[Statement] = []
    for part in parts:
        flat.extend(part.parts if isinstance(part, kind) else (part,))
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def negate(statement: Statement) -> Statement:
    """Return the statement that holds just where this one fails.

    >>> print(negate(read_statement("0 < p < 1")))
    0 >= p or p >= 1
    """
    if isinstance(statement, Relation):
        return Relation(statement.left, OPPOSITE[statement.op], statement.right)
    return _gather(AnyOf if isinstance(statement, AllOf) else AllOf, map(negate, statement.parts))


def _connect(kind: str, parts: list[Statement]) -> Statement:
    match kind:
        case "and":
            return _gather(AllOf, parts)
        case "or":
            return _gather(AnyOf, parts)
        case "not":
            return negate(parts[0])
        case "implies":
            return _gather(AnyOf, (negate(parts[0]), parts[1]))
    return _gather(AnyOf, (_gather(AllOf, parts), _gather(AllOf, map(negate, parts))))


def _membership(node: Node, reader: Reader) -> Statement:
    element, within = reader.expression(node.children[0]), node.children[1]
    members = [reader.expression(child) for child in within.children]
    if within.kind == "set":
        return _gather(AnyOf, (Relation(element, "=", member) for member in members))
    low, high = members
    bounds = [
        Relation(low, "<" if within.value[0] == "(" else "<=", element),
        Relation(element, "<" if within.value[1] == ")" else "<=", high),
    ]
    finite = [bound for bound in bounds if bound.left != -sp.oo and bound.right != sp.oo]
    return _gather(AllOf, finite or bounds)


def _from_tree(node: Node, reader: Reader) -> Statement:
    match node.kind:
        case "and" | "or" | "not" | "implies" | "iff":
            return _connect(node.kind, [_from_tree(child, reader) for child in node.children])
        case "chain" if "≈" in node.value:
            raise node.error("'≈' has no exact meaning here. Use '=' or a pair of inequalities.")
        case "chain" if ":" not in node.value:
            sides = [reader.expression(child) for child in node.children]
            signs = cast(list[Operator], node.value.split())
            return _gather(AllOf, map(Relation, sides, signs, sides[1:]))
        case "in":
            return _membership(node, reader)
        case "type" if node.value in SIGN_WORDS:
            return Relation(reader.expression(node.children[0]), SIGN_WORDS[node.value], sp.S.Zero)
    raise node.error(f"a relation such as 'x = 1' or 'x < y' is needed here, not {node.text!r}.")


def refuse_judged(source: object) -> None:
    """Refuse a bare truth value, which is what is left of a relation that was evaluated."""
    if isinstance(source, bool | BooleanAtom) or type(source).__name__ in ("bool", "bool_"):
        raise InputError(
            f"Got a bare {source}: Python or SymPy has already judged this relation, perhaps "
            "wrongly. Pass it as text, or unevaluated, as in Eq(a, b, evaluate=False)."
        )


CONNECTIVES = {sp.And: "and", sp.Or: "or", sp.Not: "not", sp.Implies: "implies"}


def _from_sympy(source: Any, reader: Reader) -> Statement:
    refuse_judged(source)
    if isinstance(source, Relation):
        return Relation(reader.adopt(source.left), source.op, reader.adopt(source.right))
    if isinstance(source, AllOf | AnyOf):
        return _gather(type(source), (_from_sympy(part, reader) for part in source.parts))
    if isinstance(source, Relational):
        sign = cast(Operator, source.rel_op.replace("==", "="))
        return _from_sympy(Relation(source.lhs, sign, source.rhs), reader)
    if type(source) in CONNECTIVES or isinstance(source, sp.Equivalent):
        parts = [_from_sympy(part, reader) for part in source.args]
        return _connect(CONNECTIVES.get(type(source), "iff"), parts)
    raise InputError(
        f"A relation such as 'x = 1', as text or from SymPy, is needed, not {source!r}."
    )


def read_statement(
    source: Any,
    symbols: Iterable[Symbol] = (),
    *,
    closed: bool = False,
    probability: ProbabilityHook | None = None,
    calls: CallHooks | None = None,
) -> Statement:
    """Read text, a `Node` or unevaluated SymPy relations, with every `not` pushed inside.

    The other arguments are those of `read_expression`.

    >>> print(read_statement("not |x| > 1, y in (0, 1]"))
    Abs(x) <= 1 and 0 < y and y <= 1
    """
    reader = Reader(symbols, closed, probability, calls)
    if isinstance(source, str):
        source = reader.parse(source)
    if isinstance(source, Node):
        iffs = sum(node.kind == "iff" for node in source.walk())
        require_at_most(iffs, _MAX_IFFS, "uses of 'iff' in a statement")
        return _from_tree(source, reader)
    return _from_sympy(source, reader)
