"""LaTeX, rewritten as the tokens of the same formula in plain text."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula.scanner import MAX_DEPTH, SIGNS, Token, scan
from exact_bayes.exact.formula.spelling import GREEK_NAMES, INFINITY, function_named
from exact_bayes.exact.formula.tree import error_at
from exact_bayes.exact.limits import require_at_most

_COMMANDS = {
    "*": "cdot times ast",
    "/": "div",
    "<=": "le leq leqslant",
    ">=": "ge geq geqslant",
    "<": "lt",
    ">": "gt",
    "!=": "ne neq",
    "≈": "approx",
    "|": "mid vert lvert rvert given",
    "¬": "neg lnot sim",
    "∧": "land wedge cap &",
    "∨": "lor vee cup",
    "=>": "to rightarrow Rightarrow implies Longrightarrow longrightarrow supset",
    "<=>": "iff leftrightarrow Leftrightarrow Longleftrightarrow",
    "⊥": "perp bot indep Perp",
    "∈": "in",
    "∞": "infty",
    "∅": "emptyset varnothing",
    "%": "%",
    "'": "prime",
    "{": "{ lbrace",
    "}": "} rbrace",
}
_SIGN_OF = {name: SIGNS[sign] for sign, names in _COMMANDS.items() for name in names.split()}
_LEXEME = re.compile(
    r"(?P<layout>\\(?:begin|end|label|tag)\*?\{[^{}]*\}|\\\\(?:\[\d+\w\w\])?|[$~]|\\[][(),;:! ]"
    r"|\\(?:left|right)\.|\\(?:left|right|middle|[bB]igg?[lrm]?|q?quad|displaystyle|textstyle"
    r"|nonumber|notag|limits)(?![A-Za-z]))"
    r"|\\(?:text|textrm|textit|mbox|operatorname|math(?:rm|bb|bf|it|cal|sf))\s*\{(?P<text>[^{}\\]*)\}"
    r"|(?P<perp>\\perp(?:\s*\\!)*\s*\\perp)|\\(?P<command>[A-Za-z]+|.)"
    r"|(?P<digits>[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?)"
    r"|(?P<letters>[A-Za-z]+[0-9]*)|(?P<sub>_)|(?P<quoted>`[^`]+`)"
    r"|(?P<other>\.[0-9]+|[^][\\$~_`A-Za-z0-9{}()]+|.)",
    re.DOTALL,
)
_SHORT_WORDS = (
    frozenset(["and", "or", "not", "iff", "in", "is", "an", "are", "of", "Pr"])
    | INFINITY
    | GREEK_NAMES
)
_ENDS_TERM = frozenset(["RELATION", "COMMA", "CLOSE", "AND", "OR", "IMPLIES", "IFF", "IN"])
_ACCENTS = {"bar": "bar", "overline": "bar", "hat": "hat", "widehat": "hat", "tilde": "tilde"}
_ROUNDINGS = {"lfloor": "floor", "lceil": "ceiling"}


def is_latex(source: str) -> bool:
    """Say whether text bears a mark of LaTeX."""
    return bool(re.search(r"\\|[_^]\{|\$|&\s*[=<>]", re.sub("`[^`]*`", "", source)))


def _lexemes(source: str, names: Collection[str]) -> Iterator[Token]:
    alone = set(re.findall(r"(?<![A-Za-z\\])[A-Za-z](?![A-Za-z])", source))
    depth = 0
    for match in _LEXEME.finditer(source.rstrip(" \t\r\n.,;")):
        text, (start, end) = match[0], match.span()
        match match.lastgroup:
            case "text":
                yield from scan(source, *match.span("text"))
            case "perp":
                yield Token(*_SIGN_OF["perp"], start, end)
            case "command" if match["command"] in _SIGN_OF:
                yield Token(*_SIGN_OF[match["command"]], start, end)
            case "command":
                yield Token("COMMAND", match["command"], start, end)
            case "sub":
                yield Token("SUB", text, start, end)
            case "letters":
                word = text in names or text in _SHORT_WORDS or function_named(text)
                if word or not text.isalpha() or (len(text) > 3 and not alone.issuperset(text)):
                    yield Token("WORD", text, start, end)
                else:  # as in print, `ab` is a product
                    yield from (Token("WORD", c, i, i + 1) for i, c in enumerate(text, start))
            case "digits" | "quoted" | "other":
                depth += (text == "(") - (text == ")")
                for token in scan(source, start, end):
                    if depth or source[token.start] != "&":  # outside brackets, & only aligns
                        yield token


def _spell(at: Token, *parts: str | list[Token]) -> list[Token]:
    """Join plain text and lists of tokens; the text takes its position from its neighbour."""
    tokens: list[Token] = []
    for part in parts:
        if isinstance(part, str):
            span = (max(t.end for t in (at, *tokens[-1:])),) * 2 if tokens else (at.start, at.end)
            part = [Token(token.type, token.value, *span) for token in scan(part)]
        tokens += part
    return tokens


class _Rewriter:
    """Reads lexemes from left to right, and turns each construct into a call or a quotient."""

    def __init__(self, source: str, names: Collection[str]) -> None:
        self.source = source
        self.pending = list(_lexemes(source, names))[::-1]
        self.depth = 0
        self.in_event = False

    def peek(self, ahead: int = 0) -> Token:
        end = len(self.source)
        return self.pending[-1 - ahead] if ahead < len(self.pending) else Token("", "", end, end)

    def error(self, token: Token, problem: str) -> FormulaError:
        return error_at(self.source, token.start, problem)

    def until(self, stop: Callable[[list[Token]], bool]) -> list[Token]:
        tokens: list[Token] = []
        while self.pending and self.peek().type != "CLOSE" and not stop(tokens):
            tokens += self.item(tokens[-1].value if tokens else "")
        return tokens

    def inside(self, opener: Token) -> tuple[list[Token], Token]:
        """Read up to the bracket that closes `opener`; return the contents and that bracket."""
        tokens = self.until(lambda _: self.peek().value == "choose")
        if self.peek().value == "choose":
            self.pending.pop()
            tokens = _spell(opener, "binomial(", tokens, ",", self.until(lambda _: False), ")")
        if not self.pending:
            raise self.error(opener, f"this {opener.value!r} is never closed.")
        return tokens, self.pending.pop()

    def argument(self, whole_number: bool = False) -> list[Token]:
        """Read a group in braces, or else one character or command."""
        token = self.peek()
        if token.type in ("", "CLOSE", "SUB"):
            raise self.error(token, "an argument is missing here.")
        if token.value == "{":
            return self.item("")[1:-1]
        if token.type == "NUMBER" and len(token.value) > 1 and not whole_number:
            self.pending[-1] = token._replace(value=token.value[1:], start=token.start + 1)
            return [token._replace(value=token.value[0], end=token.start + 1)]
        if token.type == "MINUS":
            return [self.pending.pop(), *self.argument(whole_number)]
        if token.type == "WORD" or token.value in GREEK_NAMES:
            return [self.pending.pop()._replace(type="WORD")]
        return self.item("")

    def term(self) -> list[Token]:
        """Read what a sum or a derivative applies to: all up to the next + or -."""

        def ends(tokens: list[Token]) -> bool:
            token = self.peek()
            bars = sum(t.type == "BAR" for t in _outermost(tokens))
            if bars % 2 or not tokens or tokens[-1].type in ("TIMES", "OVER"):
                return False
            words = ("and", "or", "implies", "iff")
            return token.type in (*_ENDS_TERM, "PLUS", "MINUS") or token.value in words

        return self.until(ends)

    def item(self, before: str) -> list[Token]:
        self.depth += 1
        require_at_most(self.depth, MAX_DEPTH, "levels of nesting in a formula")
        token = self.pending.pop()
        if token.type == "OPEN":
            outer, self.in_event = self.in_event, self.in_event or before in ("P", "Pr")
            contents, closer = self.inside(token)
            tokens, self.in_event = [token, *contents, closer], outer
        elif token.type == "POWER" and self.peek().value != "(":
            tokens = [token, *_spell(self.peek(), "(", self.argument(whole_number=True), ")")]
        elif token.type == "COMMAND":
            tokens = self.command(token, before)
        elif token.type == "SUB":
            raise self.error(token, "a subscript only follows a name.")
        else:
            tokens = self.subscripted(token) if token.type == "WORD" else [token]
        self.depth -= 1
        if tokens[-1].type == "CLOSE" and token.type in ("COMMAND", "POWER"):
            end = tokens[-1].end  # take in the braces that were dropped
            while end < self.peek().start and self.source[end] == "}":
                end += 1
            tokens[-1] = tokens[-1]._replace(end=end)
        return tokens

    def subscripted(self, name: Token) -> list[Token]:
        if self.peek().type != "SUB":
            return [name]
        self.pending.pop()
        index = self.argument(whole_number=True)
        if name.value == "log":
            return _spell(name, "log(", self.item(""), ",", index, ")")
        if not index:
            raise self.error(name, "the subscript is empty.")
        if all(token.type in ("WORD", "NUMBER") for token in index):
            spelt = f"{name.value}_{''.join(token.value for token in index)}"
            return [Token("NAME", spelt, name.start, index[-1].end)]
        return _spell(name, [name._replace(type="INDEXED")], "[", index, "]")

    def command(self, token: Token, before: str) -> list[Token]:
        name = token.value
        if name.removeprefix("var") in GREEK_NAMES:
            return self.subscripted(token._replace(type="WORD", value=name.removeprefix("var")))
        if name in ("sum", "prod", "int"):
            return self.big_operator(token)
        if name in ("frac", "dfrac", "tfrac", "cfrac"):
            return self.fraction(token, before)
        if name in ("binom", "dbinom", "tbinom"):
            return _spell(token, "binomial(", self.argument(), ",", self.argument(), ")")
        if name == "sqrt" and self.peek().value == "[":
            degree = self.item("")
            return _spell(token, "root(", self.argument(), ",", degree, ")")
        if name == "sqrt":
            return _spell(token, "sqrt(", self.argument(), ")")
        if name in _ROUNDINGS:
            contents = self.until(lambda _: self.peek().value == "r" + name[1:])
            self.pending = self.pending[:-1]
            return _spell(token, _ROUNDINGS[name] + "(", contents, ")")
        if name in _ACCENTS:
            return self.accent(token)
        if name == "notin":
            return _spell(token, "not ∈")
        if name == "not" and self.peek().value == "=":
            return [self.pending.pop()._replace(value="!=")]
        if name in ("complement", "partial"):
            return [token._replace(type="WORD", value="c" if name == "complement" else "d")]
        if name == "Pr" or function_named(name):
            return self.subscripted(token._replace(type="WORD"))
        raise self.error(token, f"the command \\{name} is not one that formulas can use.")

    def accent(self, token: Token) -> list[Token]:
        marked = self.argument()
        if self.in_event and _ACCENTS[token.value] == "bar":
            if self.peek().type == "SUB" and len(marked) == 1:
                marked = self.subscripted(marked[0])
            return _spell(token, "(¬(", marked, "))")
        if len(marked) != 1:
            raise self.error(token, f"outside P(), \\{token.value} marks a single letter.")
        name = marked[0].value + _ACCENTS[token.value]
        return self.subscripted(Token("WORD", name, token.start, marked[0].end))

    def fraction(self, token: Token, before: str) -> list[Token]:
        top, bottom = self.argument(), self.argument()
        above, below = [t.value for t in top], [t.value for t in bottom]
        typed = (before, *above, *below)
        if len(typed) == 3 and all(map(str.isdecimal, typed)) and self.is_after_digit(token):
            raise self.error(
                token,
                "this may be a mixed number or a product. Put + or \\cdot before the fraction.",
            )
        derivative = above[:1] == below[:1] == ["d"] and len(below) > 1
        if derivative and bottom[1].type in ("WORD", "NAME") and above[1:] == below[2:]:
            return _spell(token, "diff(", self.term(), ",", bottom[1:2], ",", top[2:] or "1", ")")
        if derivative and len(below) == 2 and bottom[1].type in ("WORD", "NAME"):
            raise self.error(token, "write a derivative as \\frac{d}{dx} (...).")
        return _spell(token, "((", top, ")/(", bottom, "))")

    def is_after_digit(self, token: Token) -> bool:
        """Say whether a whole number stands before a token, and not as an exponent."""
        return bool(
            re.search(r"(?<![\w^.])\d+\s*$", self.source[max(0, token.start - 40) : token.start])
        )

    def big_operator(self, token: Token) -> list[Token]:
        bounds = {}
        while self.peek().type in ("SUB", "POWER"):
            place = self.pending.pop().type
            bounds[place] = self.argument()
        low, high = bounds.get("SUB", []), bounds.get("POWER", [])
        if token.value == "int":
            body = self.until(lambda _: self.peek().value == "d")
            if not (low and high and self.peek().value == "d" and self.peek(1).type):
                raise self.error(token, "write an integral as \\int_{a}^{b} ... dx.")
            self.pending.pop()
            variable = self.item("")
            return _spell(token, "integral(", body or "1", ",", variable, ",", low, ",", high, ")")
        if not high or len(low) < 3 or low[1].value != "=":
            raise self.error(token, f"give both bounds, as in \\{token.value}_{{k=0}}^{{n}}.")
        call = f"{token.value}("
        return _spell(token, call, self.term(), ",", low[:1], ",", low[2:], ",", high, ")")


def _outermost(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += (token.type == "OPEN") - (token.type == "CLOSE")
        if not depth:
            yield token


def scan_latex(source: str, names: Collection[str] = ()) -> list[Token]:
    """Return what `scan` would for the same formula in plain text; `names` are not products."""
    rewriter = _Rewriter(source, names)
    tokens = rewriter.until(lambda _: False)
    if rewriter.pending:
        raise rewriter.error(rewriter.peek(), f"this {rewriter.peek().value!r} closes nothing.")
    return tokens
