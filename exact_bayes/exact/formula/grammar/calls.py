"""Calls of functions, with or without brackets, and probabilities."""

from __future__ import annotations

import itertools
import re
from abc import abstractmethod
from dataclasses import replace

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula.grammar.constructs import Constructs
from exact_bayes.exact.formula.grammar.cursor import split
from exact_bayes.exact.formula.grammar.events import as_event, events_in
from exact_bayes.exact.formula.grammar.words import is_prose
from exact_bayes.exact.formula.operators.table import OPERATORS, function_named
from exact_bayes.exact.formula.scanner import Token
from exact_bayes.exact.formula.tree import Node

_ORDERS = ("name", "add")  # of sin^n x, in print
_IN_BRACKETS = re.compile(r"(?:\\left|\\[Bb]igg?l?)?\s*(?:[(\[]|\\\{)")
_BINDERS = {"sum": "sum", "product": "product", "prod": "product"} | dict.fromkeys(
    ("integral", "integrate"), "integral"
)


def _is_weight(factor: Node, argument: Node) -> bool:
    """Say whether a density after a logarithm weighs it, as in log p(x) p(x) and log p(x) q(x)."""
    if (
        factor.kind not in ("apply", "probability")
        or not (call := factor.applied or factor).children
    ):
        return False
    letter = call.children[0].value
    return letter[:1] in "pPqf" and (
        factor.text in argument.text or (letter == "q" and argument.text[0] == "p")
    )


class Calls(Constructs):
    """The rules for what begins with a word."""

    @abstractmethod
    def starts_factor(self) -> bool:
        """Say whether a factor comes next."""

    @abstractmethod
    def bracket(self, events: bool = False) -> Node:
        """Read a bracket, and what it holds."""

    def _unbrace(self) -> None:
        """Drop the braces, which do not print, around a bracket that comes next."""
        before = self.mark()
        tokens = self.argument()
        depths = itertools.accumulate((t.type == "OPEN") - (t.type == "CLOSE") for t in tokens)
        if all(list(depths)[:-1]) and tokens[-1].type == "CLOSE":
            self.frame.pending += reversed(tokens)
            self.frame.last = before[1]
        else:
            self.rewind(before)

    def word(self, token: Token) -> Node:
        """Read what begins with a word: a call, a probability, a binder or a name."""
        function = self._function_spelt(token)
        is_braced = self.peek().type == "GROUP" and self.peek(1).value == "("
        if is_braced and not (function and OPERATORS[function].bracketless):
            self._unbrace()
            function = self._function_spelt(token)
        name, after = token.value, self.peek()
        bracket = after.value if after.type == "OPEN" and after.value in "([{" else ""
        if bracket and name in self.functions and name != "P":
            return self._call(token, name)
        if self._is_probability(token, bracket):
            return self._probability(token)
        if bracket == "(" and name.lower() in ("indep", "independent"):
            return self._independence(token)
        if bracket == "(" and name.lower() in (*_BINDERS, "diff", "derivative"):
            return self._binder(token)
        if function and OPERATORS[function].bracketless:
            return self._after_function(token, function)
        if function and (token.style == "rm" or name == "Gamma") and after.type == "GROUP":
            items = self.inside(self.argument(), self.statement).items
            if len(items) not in (OPERATORS[function].counts or [len(items)]):
                raise self._miscounted(token, OPERATORS[function].counts, items)
            return self.node("call", (token, *items, self.frame.last), function)
        if function and bracket and (bracket == "(" or function in ("max", "min")):
            return self._call(token, function)
        if not self.printed and is_prose(token, after):
            problem = (
                f"the word {name!r} has no meaning here. If it is a name, put it in backticks."
            )
            raise self.error(token, problem)
        return self.name_of(token)

    def _function_spelt(self, token: Token) -> str | None:
        name, function = token.value, function_named(token.value)
        if token.style in ("bold", "cal", "bb") and len(name) < 6 and name != "B":
            return None
        if name not in ("B", "beta", "gamma") or self.source.startswith(
            function or " ", token.start
        ):
            return None if self.printed and name == "Beta" else function
        # As letters, γ(1 - p) and β(1 - p) are products, and B(a, b) is the beta function.
        if name == "gamma" or self.peek().type != "OPEN":
            return None
        before = self.mark()
        parts = split(self.enclosed()[1], "COMMA")
        self.rewind(before)
        return "beta" if len(parts) == 2 else None

    def _is_probability(self, token: Token, bracket: str) -> bool:
        name = token.value
        if name == "P" and bracket == "[" and not token.style:  # P[A], but not the subscript P[i]
            following = (self.peek(ahead) for ahead in (1, 2))
            return any(t.type in ("NOT", "TILDE") or t.value[:1].isupper() for t in following)
        if name == "P":
            return bool(bracket) and (bracket != "{" or self.latex) and token.style != "cal"
        return bool(bracket) and (name == "Pr" or (name == "Prob" and bracket != "["))

    def _probability(self, token: Token) -> Node:
        opener = self.peek()
        inner = self.bracket(events=True)
        applied = self.node("apply", (self.name_of(token), inner), opener.value)
        if inner.kind in ("interval", "array", "set"):
            inner = replace(inner, kind="and")
        try:
            events = events_in(inner)
        except FormulaError:
            if not self.printed:
                raise
            return applied
        return replace(applied, kind="probability", value="", children=events, applied=applied)

    def _independence(self, token: Token) -> Node:
        inner = self.bracket(events=True)
        listed, *given = inner.children if inner.kind == "given" else (inner,)
        if len(listed.items) < 2:
            raise inner.error("independent(A, B) needs two or more events, with commas between.")
        node = self.node("independent", (token, *map(as_event, listed.items), self.frame.last))
        return self.node("given", (node, as_event(given[0])), "|") if given else node

    def _arguments(self) -> tuple[Node, ...]:
        opener, contents, closer = self.enclosed()
        if opener.value + closer.value not in ("()", "[]", "{}"):
            raise self.mismatch(opener, closer)
        inner = self.inside(contents, self.statement)
        return inner.children if inner.value == "," and not inner.bracketed else (inner,)

    def _binder(self, token: Token) -> Node:
        """Read sum(f, k, a, b), product(...), integral(...) or diff(f, x, n) of plain text."""
        items, kind = self._arguments(), _BINDERS.get(token.value.lower())
        if kind and len(items) == 2 and items[1].kind == "in":  # sum(f, x in {a, b})
            items = (items[0], *items[1].children)
        counts = (3 if items[2:] and items[2].kind == "set" else 4,) if kind else (2, 3)
        if len(items) not in counts:
            raise self._miscounted(token, counts, items)
        if not items[1].name:
            raise items[1].error(f"the second argument of {token.value} is the variable's name.")
        if kind:
            return self.closed(self.node("big", items, kind), token)
        return self.closed(self.node("derivative", items, "counted" * (len(items) == 3)), token)

    def _miscounted(
        self, token: Token, counts: tuple[int, ...], items: tuple[Node, ...]
    ) -> FormulaError:
        name = function_named(token.value) or token.value
        wanted = " or ".join(map(str, counts)) or "two or more"
        problem = f"{name} takes {wanted} argument(s), not {len(items)}."
        if len(items) == 1:
            problem += f" For a product, write {name}*({items[0].text})."
        return self.error(token, problem)

    def _call(self, token: Token, function: str) -> Node:
        before = self.mark()
        items = self._arguments()
        if function not in self.functions:
            counts = OPERATORS[function].counts
            fits = len(items) in counts if counts else len(items) > 1
            is_law = token.value in ("Gamma", "Beta", "Binomial") and items[0].kind == "given"
            if is_law or (self.printed and not fits):
                self.rewind(before)
                return self.name_of(token)
            if not fits:
                raise self._miscounted(token, counts, items)
        node = self.node("call", (token, *items, self.frame.last), function)
        return replace(node, applied=self.name_of(token))

    def _after_function(self, token: Token, function: str) -> Node:
        """Read a function that needs no brackets, with any base or power that it has."""
        base, exponent = [], None
        while self.latex and (sign := self.takes("SUB", "POWER")):
            if sign.type == "POWER":
                exponent = self.operand()
                continue
            if function != "log" or (
                self.peek().value[1:].isdecimal() and self.peek().value != "10"
            ):
                raise self.error(sign, "write this subscript in braces, on a logarithm.")
            base = [self.inside(self.argument(whole_number=True), self.sum)]
        if self.peek().type == "POWER" or (
            exponent and exponent.kind not in ("number", *_ORDERS[: 2 * self.printed])
        ):
            raise self.error(token, f"write a power of {token.value} as {token.value}(x)^2.")
        signs = self.latex and self.peek().type == "MINUS"
        if not (self.peek().type in ("BAR", "NORM") or self.starts_factor() or signs):
            if base or exponent or token.style == "rm":
                raise self.error(token, f"{token.value} needs an argument.")
            return self.name_of(token)
        is_bracket = self.peek().type == "OPEN" and self.peek().value in "([{"
        if not is_bracket:
            node = self._bracketless(token, function, base)
        elif not self.latex:
            node = self._call(token, function)
        else:
            node = self._bracketed(token, function, base)
        return self.node("pow", (node, exponent)) if exponent else node

    def _bracketed(self, token: Token, function: str, base: list[Node]) -> Node:
        r"""Read \log(x). In print, \log (x + 1)^2 is as often the logarithm of the square."""
        inner = self.bracket()
        if inner.kind == "given":  # a law, as in Exp(x; rate)
            return self.node("apply", (self.name_of(token), inner), "(")
        node = self.node("call", (token, *inner.items, *base), function)
        if len(node.children) not in OPERATORS[function].counts:
            raise self._miscounted(token, OPERATORS[function].counts, node.children)
        if self.peek().type != "POWER" or function == "exp" or len(inner.items) > 1:
            return node
        raised = self.scripted(inner)
        within = self.node("call", (token, raised, *base), function)
        if raised.kind != "pow":
            return within
        without = self.node("pow", (node, raised.children[1]))
        advice = f"Write ({node.text})^... or {function}({raised.text})."
        if self.printed and function == "log":
            return self.either(within, without)
        return self.either(without, within, advice if function == "log" else "")

    def _continues_argument(self) -> bool:
        token = self.peek()
        function = function_named(token.value) if token.type == "WORD" else None
        is_function = function and (OPERATORS[function].bracketless or self.peek(1).value == "(")
        if self.printed and function in ("exp", "gamma", "beta"):
            is_function = False
        is_operator = token.type == "PREFIX" or token.value in ("sum", "prod", "int")
        return self.starts_factor() and not is_function and not is_operator

    def _bracketless(self, token: Token, function: str, base: list[Node]) -> Node:
        """Read `log x`. Where more follows, as in `log 2x`, the argument's end is not marked."""

        def of(*factors: Node) -> Node:
            return self.node("call", (token, self.times(factors), *base), function)

        is_group = self.peek().type == "GROUP"
        first, run = self.signed(), []
        first = replace(first, value="") if first.value == "unseen" else first
        if first.bracketed and (is_group or not self.printed):
            return of(first)
        if function == "det" and first.kind == "pow" and "/" in first.children[1].text:
            return self.node("pow", (of(first.children[0]), first.children[1]))  # det S^{-1/2}
        while self._continues_argument():
            run.append(replace(self.signed(), juxtaposed=True))
        after = self.peek(1)
        is_ratio = function_named(after.value) and after.type == "WORD"
        sign = "*"
        if not run and function != "sqrt" and self.peek().type == "OVER" and not is_ratio:
            sign, run = "/", [self.node("reciprocal", (self.pop(), self.signed()))]
        if not run:
            return of(first)
        right = run[0].text.lstrip("/ ")
        advice = (
            f"Write {function}({first.text}{sign}{right}) or {function}({first.text}){sign}{right}."
        )
        whole, parted = of(first, *run), self.times([of(first), *run])
        if self.printed and function == "log" and not run[1:] and _is_weight(run[0], first):
            return self.either(parted, whole)
        firm = sign == "*" and not _IN_BRACKETS.match(first.text)
        return self.refuse_or_keep(run[0], whole, parted, advice, firm)
