"""Text to tokens. Whatever depends on context, such as the meaning of a bar, is settled here."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from exact_bayes.exact.formula.latex import is_latex, scan_latex
from exact_bayes.exact.formula.scanner import MAX_DEPTH, MAX_LENGTH, Token, scan
from exact_bayes.exact.formula.spelling import PREFIX_FUNCTIONS, function_named
from exact_bayes.exact.formula.tree import error_at
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most

_INFIX_WORDS = {
    "and": "AND",
    "or": "OR",
    "implies": "IMPLIES",
    "iff": "IFF",
    "in": "IN",
    "given": "BAR",
    "indep": "INDEPENDENT",
    "independent": "INDEPENDENT",
}
_TYPES = frozenset(
    [
        "integer",
        "natural",
        "whole",
        "real",
        "positive",
        "negative",
        "nonnegative",
        "nonpositive",
        "nonzero",
    ]
)
_FILLERS = frozenset(["is", "are", "a", "an", "of", "number", "numbers"])
#: Words that would otherwise be read as factors, as in `x > 0 where y > 0`.
_PROSE = frozenset(
    re.findall(
        r"\w+",
        """
    if then else where when whenever for forall exists provided assuming assume suppose let since
    because so thus hence therefore unless is are by mod
""",
    )
)
_OPERAND_ENDS = frozenset({"NUMBER", "NAME", "CLOSE", "POSTFIX", "ABS_CLOSE", "TYPE"})
_CLOSERS = {"(": ")]", "[": "])", "{": "}"}  # mixed brackets are half-open intervals


@dataclass
class _Bracket:
    """An open bracket, and what a bar means inside it."""

    token: Token | None
    events: bool = False  # inside P(): a bar always conditions
    hooked: bool = False  # inside E() and the like: a bar conditions unless it closes |x|
    open_bars: int = 0
    after_independent: bool = False


class _Classifier:
    """Gives each raw token its place in the grammar, from the tokens around it."""

    def __init__(self, source: str, raw: list[Token], functions: Collection[str]) -> None:
        self.source, self.raw, self.functions = source, raw, functions
        self.tokens: list[Token] = []
        self.brackets = [_Bracket(None)]

    def run(self) -> list[Token]:
        for position, token in enumerate(self.raw):
            if token.type == "WORD":
                token = self.word(token, position)
            if token.type == "BAR":
                token = token._replace(type=self.bar(token))
            elif token.value == "!" and token.type == "POSTFIX" and not self.after_operand:
                token = token._replace(type="NOT")
            self.track(token)
            if token.type != "FILLER":
                self.tokens.append(token)
        if unclosed := self.brackets[-1].token:
            raise error_at(self.source, unclosed.start, f"this {unclosed.value!r} is never closed.")
        return self.tokens

    @property
    def last(self) -> str:
        return self.tokens[-1].type if self.tokens else ""

    @property
    def after_operand(self) -> bool:
        return self.last in _OPERAND_ENDS

    def may_declare(self, word: str) -> bool:
        """Say whether a word here may be a type; in `a = 3 positive` it is a name."""
        after_number = self.last == "NUMBER" and word in ("integer", "is")
        return (after_number or self.last in ("NAME", "CLOSE", "TYPE")) and not self.brackets[
            -1
        ].events

    def count_inside(self, position: int, wanted: str) -> int:
        """Count the tokens of one type directly inside the bracket that opens at `position`."""
        depth = count = 0
        for index in range(position, len(self.raw)):
            kind = self.raw[index].type
            depth += (kind == "OPEN") - (kind == "CLOSE")
            count += depth == 1 and kind == wanted
            if not 0 < depth <= MAX_DEPTH:
                break
        return count

    @cached_property
    def has_small_p(self) -> bool:
        """Whether some `p(A|B)` shows that `p` stands for a probability."""
        places = (place for place, token in enumerate(self.raw) if token.value == "p")
        return any(self.count_inside(place + 1, "BAR") % 2 for place in places)

    def is_probability(self, name: str, following: list[Token]) -> bool:
        bracket = following[0].value if following and following[0].type == "OPEN" else ""
        if name == "P" and bracket == "[":  # P[A] is a probability, and P[i] a subscript
            return any(t.type == "NOT" or t.value[:1].isupper() for t in following[1:])
        if name == "p":
            return bracket == "(" and self.has_small_p
        return (name in ("P", "Prob") and bracket == "(") or (name == "Pr" and bool(bracket))

    def word(self, token: Token, position: int) -> Token:
        following = self.raw[position + 1 : position + 4]
        name, lower = token.value, token.value.lower()
        after = following[0] if following else Token("", "", 0, 0)
        bracket = after.value if after.type == "OPEN" else ""
        if lower == "not":
            return token._replace(type="NOT", value=lower)
        if lower in _INFIX_WORDS and (self.after_operand or (self.last, lower) == ("NOT", "in")):
            return token._replace(type=_INFIX_WORDS[lower], value=lower)
        is_between = self.after_operand and after.type in ("WORD", "NAME", "OPEN", "NOT")
        if (
            name == "v"
            and self.brackets[-1].events
            and is_between
            and after.value not in _INFIX_WORDS
        ):
            return token._replace(type="OR", value="or")  # the logician's vel, in ASCII
        if self.last == "INDEPENDENT" and name == "of":
            return token._replace(type="FILLER")
        if self.may_declare(name):
            words = [t.value if t.type == "WORD" else "" for t in (token, *following)]
            first = next((word for word in words if word not in _FILLERS), "")
            if name.removesuffix("s") in _TYPES:
                return token._replace(type="TYPE", value=name.removesuffix("s"))
            declares = first.removesuffix("s") in _TYPES
            if name in _FILLERS and (declares or self.last == "TYPE"):
                return token._replace(type="FILLER")
        if bracket and name in self.functions and name != "P":
            return token._replace(type="FUNCTION")
        if self.is_probability(name, following):
            return token._replace(type="FUNCTION", value="P")
        if bracket == "(" and lower in ("indep", "independent"):
            return token._replace(type="FUNCTION", value="independent")
        function = function_named(name)
        if name in ("B", "beta", "gamma") and not self.source.startswith(
            function or " ", token.start
        ):
            # As letters, γ(1 - p) and β(1 - p) are products, and B(a, b) is the beta function.
            function = (
                "beta" if name != "gamma" and self.count_inside(position + 1, "COMMA") else None
            )
        if function in PREFIX_FUNCTIONS and after.type == "POWER":
            raise error_at(self.source, token.start, f"write a power of {name} as {name}(x)^2.")
        if function and (bracket == "(" or (bracket and function in PREFIX_FUNCTIONS)):
            return token._replace(type="FUNCTION", value=function)
        operand_next = after.type in ("NUMBER", "NAME", "WORD", "PREFIX", "BAR")
        if function in PREFIX_FUNCTIONS and operand_next and after.value not in _INFIX_WORDS:
            return token._replace(type="PREFIX", value=function)
        if bracket == "[" and after.start == token.end:
            return token._replace(type="INDEXED")
        is_prose = lower in _PROSE or (len(name) > 2 and lower in _INFIX_WORDS)
        if is_prose and (self.after_operand or after.type in ("WORD", "NUMBER", "OPEN")):
            problem = (
                f"the word {name!r} has no meaning here. If it is a name, put it in backticks."
            )
            raise error_at(self.source, token.start, problem)
        return token._replace(type="NAME")

    def bar(self, token: Token) -> str:
        bracket = self.brackets[-1]
        if self.after_operand and bracket.open_bars:
            bracket.open_bars -= 1
            return "ABS_CLOSE"
        if self.after_operand and bracket.after_independent:
            return "WHEN"
        if bracket.events or token.value == "given" or (bracket.hooked and self.after_operand):
            return "GIVEN"
        bracket.open_bars += 1
        return "ABS_OPEN"

    def track(self, token: Token) -> None:
        bracket = self.brackets[-1]
        if token.type == "OPEN":
            called = self.tokens[-1].value if self.last == "FUNCTION" else ""
            events = bracket.events or called in ("P", "independent")
            self.brackets.append(_Bracket(token, events, hooked=called in self.functions))
            require_at_most(len(self.brackets) - 1, MAX_DEPTH, "levels of brackets in a formula")
        elif token.type == "CLOSE":
            if bracket.token is None or token.value not in _CLOSERS[bracket.token.value]:
                raise error_at(self.source, token.start, f"this {token.value!r} closes nothing.")
            self.brackets.pop()
        elif token.type in ("INDEPENDENT", "WHEN", "RELATION", "AND", "OR", "IMPLIES", "IFF"):
            bracket.after_independent = token.type == "INDEPENDENT"


def raw_tokens(source: str, names: Collection[str]) -> list[Token]:
    """Return the words, numbers and signs of a formula, in plain text or LaTeX."""
    require_at_most(len(source), MAX_LENGTH, "characters in a formula")
    return scan_latex(source, names) if is_latex(source) else list(scan(source))


def tokenize(source: str, functions: Collection[str], names: Collection[str]) -> list[Token]:
    """Return the tokens of a formula, in plain text or LaTeX."""
    return _Classifier(source, raw_tokens(source, {*functions, *names}), functions).run()
