"""The grammar, and the building of a tree from it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.scanner import MAX_DEPTH, Token
from exact_bayes.exact.formula.spelling import ARITIES, is_letter
from exact_bayes.exact.formula.tokens import tokenize
from exact_bayes.exact.formula.tree import Node, error_at
from exact_bayes.exact.limits import require_at_most

if TYPE_CHECKING:
    from lark import Lark

_GRAMMAR = """
?start: list | list GIVEN list -> given
list: iff (COMMA iff)*
?iff: implies | implies IFF implies -> connective
?implies: or | or IMPLIES implies -> connective
?or: and | and (OR and)+ -> connective
?and: not | not (AND not)+ -> connective
?not: relation | NOT not -> negation
?relation: sum | sum (RELATION sum)+ -> chain | sum NOT? IN sum -> member | sum TYPE+ -> typed
    | sum INDEPENDENT event (WHEN event)? -> independent
?event: sum | NOT event -> negation
?sum: product | product ((PLUS | MINUS) product)+ -> add
?product: signed | signed (TIMES signed | OVER signed | power)+ -> mul
?signed: power | (PLUS | MINUS) signed -> sign
?power: atom | atom POWER signed -> pow | PREFIX signed -> prefix
?atom: NUMBER -> leaf | NAME -> leaf | atom POSTFIX -> postfix | OPEN start CLOSE -> group
    | (FUNCTION | INDEXED) OPEN start CLOSE -> call | ABS_OPEN sum ABS_CLOSE -> abs
%declare NUMBER NAME INDEXED FUNCTION PREFIX POSTFIX OPEN CLOSE ABS_OPEN ABS_CLOSE COMMA GIVEN WHEN
%declare PLUS MINUS TIMES OVER POWER RELATION IN TYPE INDEPENDENT NOT AND OR IMPLIES IFF
"""
_NUMBER_SETS = {"Z": "integer", "N": "natural", "R": "real", "integers": "integer", "reals": "real"}
_MAX_TREE_DEPTH = 2 * MAX_DEPTH


@cache
def _parser() -> Lark:
    from lark import Lark
    from lark import Token as LarkToken
    from lark.lexer import Lexer

    class Replay(Lexer):
        """Hands on the tokens that `tokenize` has made."""

        def __init__(self, _: object) -> None: ...

        def lex(self, tokens: Any) -> Any:  # type: ignore[override]
            return (LarkToken(token.type, token) for token in tokens)

    return Lark(_GRAMMAR, parser="lalr", lexer=Replay, maybe_placeholders=False)


def parse(text: str, functions: Collection[str] = (), names: Collection[str] = ()) -> Node:
    """Return the tree of a formula, in plain text or LaTeX.

    `functions` are further names that may be called. LaTeX reads `ab` as a product, unless it is
    one of `names`.

    >>> parse("0 < p <= 1").value
    '< <='
    """
    from lark import UnexpectedToken

    if not isinstance(text, str):
        raise InputError(f"A formula is text, not {type(text).__name__}.")
    tokens = tokenize(text, functions, names)
    if not tokens:
        raise error_at(text, 0, "the formula is empty.")
    try:
        tree = _parser().parse(tokens)  # type: ignore[arg-type]
    except UnexpectedToken as error:
        if error.token.type == "$END":
            bars = "ABS_CLOSE" in error.expected and any(t.type == "ABS_OPEN" for t in tokens)
            hint = " Outside P(), bars come in pairs, as in |x|." if bars else ""
            raise error_at(text, tokens[-1].end, f"the formula ends too soon.{hint}") from None
        token = error.token.value
        problem = f"{text[token.start : token.end]!r} cannot stand here."
        raise error_at(text, token.start, problem) from None
    builder = _Builder(text, functions)
    return builder.joined(builder.build(tree, 0))


def _is_complement(exponent: Node) -> bool:
    return exponent.kind == "name" and exponent.value in ("c", "C")


def _as_event(node: Node) -> Node:
    """Read the notations that only events have: `A^c` for `not A`, `A B` for `A and B`."""
    if node.kind == "mul" and all(factor.juxtaposed for factor in node.children[1:]):
        if any(f.kind == "name" and not is_letter(f.value) for f in node.children):
            raise node.error("write 'and' between two events, or put one name in backticks.")
        events = tuple(replace(_as_event(factor), juxtaposed=False) for factor in node.children)
        return replace(node, kind="and", children=events)
    if node.kind == "pow" and _is_complement(node.children[1]):
        return replace(node, kind="not", children=(_as_event(node.children[0]),))
    if node.kind in ("and", "or", "not", "implies", "iff"):
        return replace(node, children=tuple(map(_as_event, node.children)))
    return node


class _Builder:
    """One method for each rule of the grammar; each takes the rule's tokens and nodes."""

    def __init__(self, source: str, functions: Collection[str]) -> None:
        self.source, self.functions = source, functions

    def build(self, tree: Any, depth: int) -> Any:
        if not hasattr(tree, "children"):
            return tree.value
        depth += tree.data not in ("list", "group")
        require_at_most(depth, _MAX_TREE_DEPTH, "levels of nesting in a formula")
        parts = []
        for child in tree.children:
            parts.append(self.build(child, depth))
        return getattr(self, f"on_{tree.data}")(*parts)

    def node(self, kind: str, parts: Sequence[Token | Node], value: str = "") -> Node:
        """Make a node that spans `parts` and has the nodes among them as children."""
        children = tuple(part for part in parts if isinstance(part, Node))
        start, end = min(part.start for part in parts), max(part.end for part in parts)
        return Node(kind, value, children, start, end, self.source)

    def joined(self, node: Node) -> Node:
        """Read commas as `and`; in `n, k integer` the type holds for both names."""
        if node.kind != "list":
            return node
        items: list[Node] = []
        for item in reversed(node.children):
            if item.kind == "name" and items and items[-1].kind in ("type", "in"):
                item = replace(items[-1], children=(item, *items[-1].children[1:]))
            items.append(item)
        return items[0] if len(items) == 1 else self.node("and", items[::-1])

    def on_list(self, *parts: Token | Node) -> Node:
        return self.node("list", parts)

    def on_given(self, left: Node, _: Token, right: Node) -> Node:
        subject = self.joined(left)
        if len(left.children) > 1:
            subject = replace(subject, value=",")
        return self.node("given", (subject, self.joined(right)))

    def on_connective(self, *parts: Any) -> Node:
        return self.node(parts[1].value, parts)

    def on_negation(self, sign: Token, operand: Node) -> Node:
        target = operand.children[0] if operand.kind == "given" else operand
        if target.value != "infix" or target.kind != "independent" or operand.bracketed:
            return self.node("not", (sign, operand))
        raise error_at(
            self.source, sign.start, "this has two readings. Write (not A) ⊥ B or not (A ⊥ B)."
        )

    def on_chain(self, *parts: Any) -> Node:
        return self.node("chain", parts, " ".join(sign.value for sign in parts[1::2]))

    def on_member(self, *parts: Any) -> Node:
        element, within = parts[0], parts[-1]
        if within.kind == "name" and within.value in _NUMBER_SETS:
            node = self.node("type", (element, parts[-2]), _NUMBER_SETS[within.value])
            node = replace(node, end=within.end)
        elif within.kind in ("set", "interval"):
            node = self.node("in", parts)
        elif within.bracketed and self.source[within.end - 1] == "}":
            node = self.node("in", (element, self.node("set", (within,))))
        else:
            raise within.error(
                "after 'in' comes a set such as {1, 2} or an interval such as (0, 1]."
            )
        return self.node("not", (node,)) if len(parts) == 4 else node

    def on_typed(self, *parts: Any) -> Node:
        return self.node("type", parts, " ".join(word.value for word in parts[1:]))

    def on_independent(self, *parts: Any) -> Node:
        events = [_as_event(event) for event in parts[::2]]
        node = self.node("independent", events[:2], "infix")
        return self.node("given", (node, events[2])) if events[2:] else node

    def on_add(self, first: Node, *rest: Any) -> Node:
        terms = [self.on_sign(sign, term) for sign, term in zip(rest[::2], rest[1::2], strict=True)]
        return self.node("add", (first, *terms))

    def on_sign(self, sign: Token, operand: Node) -> Node:
        return self.node("neg", (sign, operand)) if sign.type == "MINUS" else operand

    def on_mul(self, first: Node, *rest: Any) -> Node:
        factors = [first]
        for before, part in zip((first, *rest), rest, strict=False):
            if isinstance(part, Token):
                continue
            if isinstance(before, Node):
                self.require_one_reading(factors[-1], part)
                part = replace(part, juxtaposed=True)
            elif before.type == "OVER":
                self.require_whole_argument(factors[-1], part, "/")
                part = self.node("reciprocal", (before, part))
            factors.append(part)
        return self.node("mul", factors)

    def require_one_reading(self, left: Node, right: Node) -> None:
        """Refuse factors with no sign between them that people read in different ways."""
        if left.kind == "reciprocal":
            divisor = left.children[0].text
            raise right.error(
                f"this has two readings. Write .../({divisor}*{right.text}) to divide by "
                f"{right.text}, or .../{divisor} * {right.text} to multiply by it."
            )
        while left.kind == "neg" and not left.bracketed:
            left = left.children[0]
        starts_with_digit = self.source[right.start] in "0123456789.½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
        touching = left.end == right.start
        if starts_with_digit and not left.bracketed and left.kind == "number":
            raise right.error("a sign is missing between two numbers.")
        if left.kind == "pow" and not left.bracketed and touching and right.text[:1].isalpha():
            base, exponent = left.children
            if (base.kind == "number" or base.value == "e") and not exponent.bracketed:
                raise right.error(
                    f"this has two readings. Write {base.text}^({exponent.text}*{right.text}) "
                    f"or {left.text} * {right.text}."
                )
        self.require_whole_argument(left, right, "*")

    def require_whole_argument(self, left: Node, right: Node, sign: str) -> None:
        """Refuse `log 2x` and `log p/q`, where the argument's end is not marked."""
        if left.kind != "call" or left.bracketed or left.children[0].end != left.end:
            return
        argument = left.children[0]
        if argument.bracketed or argument.start == left.start or right.kind == "call":
            return
        if sign == "*" or left.value != "sqrt":
            raise right.error(
                f"this has two readings. Write {left.value}({argument.text}{sign}{right.text}) "
                f"or {left.value}({argument.text}){sign}{right.text}."
            )

    def on_pow(self, *parts: Token | Node) -> Node:
        return self.node("pow", parts)

    def on_prefix(self, function: Token, argument: Node) -> Node:
        return self.node("call", (function, argument), function.value)

    def on_leaf(self, token: Token) -> Node:
        return self.node(token.type.lower(), (token,), token.value)

    def on_postfix(self, operand: Node, sign: Token) -> Node:
        if sign.value == "'":
            return self.node("not", (operand, sign))
        if sign.value == "%":
            if operand.kind != "number" or operand.bracketed or operand.value.endswith("%"):
                raise error_at(self.source, sign.start, "'%' only follows a number, as in 20%.")
            return replace(operand, value=operand.value + "%", end=sign.end)
        if operand.text.endswith("!"):
            raise error_at(self.source, sign.start, "write (n!)! if that is meant by '!!'.")
        return self.node("call", (operand, sign), "factorial")

    def on_abs(self, *parts: Token | Node) -> Node:
        return self.node("call", parts, "abs")

    def on_group(self, opener: Token, inner: Node, closer: Token) -> Node:
        items = inner.children if inner.kind == "list" else (inner,)
        brackets = opener.value + closer.value
        statements = any(item.kind in ("chain", "type", "in", "independent") for item in items)
        if len(items) > 1 and not statements:
            if brackets == "{}":
                return self.node("set", (opener, *items, closer))
            if len(items) == 2:
                return self.node("interval", (opener, *items, closer), brackets)
            if brackets == "[]":
                return self.node("array", (opener, *items, closer))
        self.require_pair(opener, closer)
        return replace(self.joined(inner), start=opener.start, end=closer.end, bracketed=True)

    def require_pair(self, opener: Token, closer: Token) -> None:
        if opener.value + closer.value not in ("()", "[]", "{}"):
            problem = f"{closer.value!r} does not close {opener.value!r}."
            raise error_at(self.source, closer.start, problem)

    def on_call(self, name: Token, opener: Token, inner: Node, closer: Token) -> Node:
        self.require_pair(opener, closer)
        items = inner.children if inner.kind == "list" else (inner,)
        if name.type == "INDEXED":
            return self.node("index", (name, *items, closer), name.value)
        if name.value == "P":
            events = inner.children if inner.kind == "given" else (self.joined(inner),)
            events = tuple(replace(e, value="") if e.kind == "and" else e for e in events)
            return self.node("probability", (name, *map(_as_event, events), closer))
        if name.value == "independent":
            return self.independence(name, inner, closer)
        if name.value not in self.functions:
            counts = ARITIES[name.value]
            if len(items) not in counts and (counts or len(items) < 2):
                wanted = " or ".join(map(str, counts)) or "two or more"
                problem = f"{name.value} takes {wanted} argument(s), not {len(items)}."
                if len(items) == 1:
                    problem += f" For a product, write {name.value}*({items[0].text})."
                raise error_at(self.source, name.start, problem)
        return self.node("call", (name, *items, closer), name.value)

    def independence(self, name: Token, inner: Node, closer: Token) -> Node:
        listed = inner.children[0] if inner.kind == "given" else inner
        if len(listed.children) < 2 or (listed.kind != "list" and listed.value != ","):
            raise inner.error("independent(A, B) needs two or more events, with commas between.")
        node = self.node("independent", (name, *map(_as_event, listed.children), closer))
        if inner.kind == "given":
            return self.node("given", (node, _as_event(inner.children[1])))
        return node
