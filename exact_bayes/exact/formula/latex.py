"""LaTeX to tokens. What only sets type is left out; what is unknown is kept, to be refused."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula import commands
from exact_bayes.exact.formula.idle import without_idle
from exact_bayes.exact.formula.macros import DEFINES, Macros, pieces_of
from exact_bayes.exact.formula.operators.table import function_named
from exact_bayes.exact.formula.scanner import MAX_DEPTH, Token, scan
from exact_bayes.exact.formula.spelling import GREEK_NAMES, INFINITY, MOMENT_NAMES
from exact_bayes.exact.limits import require_at_most

_LEXEME = re.compile(
    r"(?P<gap>\s*(?:(?:~|\\[ ;])\s*){3,})"
    r"|(?P<space>[\s~$\ufeff]+|\\\s|\\$|\\(?:m?kern|[hm]skip)\s*-?[\d.]+[a-z]{2})"
    r"|(?P<row>\\\\\*?(?:\[\s*-?[\d.]*\s*(?:[a-z]{2}|\\[a-z]+)\s*\])?)"
    r"|\\(?P<edge>begin|end)\s*\{(?P<environment>[A-Za-z]+)\*?\}"
    r"|(?P<perp>\\perp(?:\s*\\!)*\s*\\perp(?![A-Za-z]))|\\(?P<command>[A-Za-z]+|.)"
    r"|(?P<digits>(?:[0-9]{1,3}(?:(?:\{,\}|\\,)[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)"
    r"|(?P<letters>[A-Za-z]+)|(?P<quoted>`[^`]+`)|(?P<own>[{}_&%^']|\.(?!\.\.))"
    r"|(?P<other>\.\.\.|[^][\\$~_`A-Za-z0-9{}()&%^'.\s|]+|.)",
    re.DOTALL,
)
_OWN = {"{": "GROUP", "}": "UNGROUP", "_": "SUB", "&": "TAB", "^": "POWER", "'": "POSTFIX"}
_CONNECTING = frozenset(["and", "or", "not", "iff", "in", "is", "an", "are", "of"])
_WORDS = frozenset(["Pr", "Prob", "KL", *MOMENT_NAMES])
#: Commands that a preamble elsewhere defines, and whose names leave no doubt what they print.
_SPELT_OUT = frozenset(["Var", "var", "Cov", "cov", "Corr", "corr", "Cor", "Prob"])
_ENDS_IN_MOMENT = re.compile(r"([a-z]{1,2})(Var|Cov|Corr)")
_COMMANDS = frozenset(["max", "min", "sup", "inf", "lim", "arg", "argmax", "argmin"])
_BOUNDS = re.compile(r"\s*_\{\s*[a-z]\s*=[^{}]*\}\s*\^")
_OPTIMUM = re.compile(r"(?:\\(?:rm|mathrm\{|text\{))?\\?arg\\?(max|min)\}?")
_BARE_OPERATOR = re.compile(r"\s*\\(?:sum|prod|int)(?:[_^](?:\{[^{}]*\}|\w))*\s*")
#: Over an equals sign these make another relation of it, such as equality in distribution.
_OTHER_EQUALITIES = re.compile(r"(?:\\[a-z]+)?[{\s]*(?:[dDLpPc]|\+\s*[cC]|dist\w*|law)[\s}]*")
#: A condition or a reason that is set as text, with its formula between dollars.
_STATED = re.compile(
    r"\s*\(?(?P<words>(?i:for|if|when|where|let|since|because|as|with|using)\b[a-z ]*)"
    r"\$(?P<formula>[^$]*(?:[=<>]|\\(?:[lg]eq?|in)\b)[^$]*)\$[\s.,;)]*"
)
#: Words in the margin that give a reason, and state no condition.
_REMARK = re.compile(r"(?!.*\b(?:if|for|when|where)\b)(?:\(|by |using |from )[^$=<>\\]*")


def is_latex(source: str) -> bool:
    """Say whether text bears a mark of LaTeX."""
    return bool(re.search(r"\\|[_^]\{|\$|&\s*[=<>]", re.sub("`[^`]*`", "", source)))


class _Lexer:
    """Reads LaTeX from left to right.

    In a document, which is `printed`, letters and digits mean what they show. In a claim they may
    also be typed as in plain text: `p1`, `theta`, `x > 0 and y > 0`, `20%`.
    """

    def __init__(self, text: str, names: Container[str], printed: bool) -> None:
        self.text, self.names, self.printed = text, names, printed
        self.alone = set(re.findall(r"(?<![A-Za-z\\])[A-Za-z](?![A-Za-z])", text))
        self.tokens: list[Token] = []
        self.position, self.limit, self.depth = 0, len(text), 0
        #: For each open `\left`, its place among the tokens and its delimiter.
        self.lefts: list[tuple[int, str]] = []

    def add(self, kind: str, value: str, start: int, style: str = "", note: str = "") -> None:
        self.tokens.append(Token(kind, value, start, self.position, style, note))

    def takes(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern, re.DOTALL).match(self.text, self.position, self.limit)
        self.position = match.end() if match else self.position
        return match

    def argument(self) -> tuple[int, int]:
        """Pass a group in braces, or one command or character, and return its inside."""
        first = self.takes(r"\s*(\\[A-Za-z]+|\\.|[^}])")
        if not first or first[1] != "{":
            return first.span(1) if first else (self.position,) * 2
        depth = 1
        while depth and (brace := self.takes(r"(?:\\.|[^\\{}])*+([{}])")):
            depth += 1 if brace[1] == "{" else -1
        if depth:
            self.add("UNKNOWN", "{", first.start(1))
        return first.end(), max(first.end(), self.position - (not depth))

    def read(self, start: int, end: int, style: str) -> None:
        """Read a span, and then go on from where the reading stood."""
        outer = self.position, self.limit
        self.position, self.limit, self.depth = start, end, self.depth + 1
        require_at_most(self.depth, MAX_DEPTH, "levels of nesting in a formula")
        styles = [style]  # of each open group
        while match := _LEXEME.match(self.text, self.position, self.limit):
            self.position = match.end()
            if match["command"] in commands.SWITCHES:
                styles[-1] = commands.STYLES[match["command"]]
                continue
            if match[0] == "{":
                styles.append(styles[-1])
            elif match[0] == "}" and styles[1:]:
                styles.pop()
            self.lexeme(match, styles[-1])
        (self.position, self.limit), self.depth = outer, self.depth - 1

    def lexeme(self, match: re.Match[str], style: str) -> None:
        text, start = match[0], match.start()
        match match.lastgroup:
            case "gap" if self.printed:
                self.add("GAP", "", start)
            case "gap" | "space" if not self.printed and "~" in text and self.may_negate(text):
                advice = r"in LaTeX, '~' is a space. For 'not', write \neg."
                self.add("UNKNOWN", "", start, note=advice)
            case "row":
                self.add("ROW", "", start)
            case "environment":
                self.environment(match["edge"], match["environment"], start)
            case "perp":
                self.add(*commands.TOKENS["perp"], start)
            case "command":
                self.command(match["command"], start, style)
            case "digits":
                self.number(re.sub(r"\{,\}|\\,", "", text), start, style)
            case "letters":
                self.letters(text, start, style)
            case "own" if text == "%":
                after_number = self.tokens and self.tokens[-1].type == "NUMBER"
                if self.printed or not after_number or re.match(r" *[A-Za-z(]", self.rest):
                    self.takes(r"[^\n]*")
                else:
                    self.add("POSTFIX", "%", start)
            case "own":
                self.add(_OWN.get(text, "STOP"), text, start)
            case "quoted" if self.printed:
                self.add("UNKNOWN", text, start)
            case "quoted" | "other":
                self.plain(start, self.position, style)

    def may_negate(self, space: str) -> bool:
        """Say whether a tie stands where plain text would negate an event with it."""
        last = self.tokens[-1].type if self.tokens else ""
        is_event = any(token.value in ("P", "Pr", "Prob", "p") for token in self.tokens)
        return is_event and space.endswith("~") and last in ("OPEN", "BAR", "COMMA", "AND", "OR")

    @property
    def rest(self) -> str:
        return self.text[self.position : min(self.limit, self.position + 20)]

    def plain(self, start: int, end: int, style: str = "") -> None:
        try:
            self.tokens += [t._replace(style=style) for t in scan(self.text, start, end)]
        except FormulaError:
            self.tokens.append(Token("UNKNOWN", self.text[start:end], start, end))

    def number(self, digits: str, start: int, style: str) -> None:
        if style in ("bold", "bb") and digits in ("0", "1"):
            return self.add("WORD", digits, start, style)
        exponent = re.match(r"e(-?)[0-9]+", self.rest)
        is_script = re.search(r"(?:[_^]|frac)\s*$", self.text[max(0, start - 8) : start])
        if exponent and not is_script:  # 1e-3 is a thousandth, but 2e-1 prints as 2e - 1
            if not exponent[1] or digits == "1" or "." in digits:
                self.position += len(exponent[0])
                digits += exponent[0]
            elif not self.printed:
                advice = (
                    f"{digits}e - {exponent[0][2:]} or {digits} \\cdot 10^{{{exponent[0][1:]}}}"
                )
                return self.add(
                    "UNKNOWN", "", start, note=f"this has two readings. Write {advice}."
                )
        return self.add("NUMBER", digits, start)

    def is_word(self, text: str, style: str) -> bool:
        if text in self.names or (style in ("rm", "it", "cal", "bb") and text[0] != "d"):
            return True
        if style == "rm" and text not in ("dx", "dy", "dz", "dt", "du", "dv", "ds", "dw"):
            return True
        if text in _WORDS or (function_named(text) and not self.printed):
            return True
        if self.printed:
            return (len(text) > 2 or text == "ln") and bool(function_named(text)) and text.islower()
        if text in _CONNECTING:
            return text != "an" or bool(re.match(r"\s+[a-z]{4}", self.rest))
        return (
            text in INFINITY or text in GREEK_NAMES or (len(text) > 3 and not self.alone >= {*text})
        )

    def letters(self, text: str, start: int, style: str) -> None:
        digits = "" if self.printed else re.match("[0-9]*", self.rest)[0]  # type: ignore[index]
        if digits:
            self.position += len(digits)
            if text + digits in self.names or not self.rest.lstrip().startswith("^"):
                return self.add("WORD", text + digits, start, style)
            advice = f"Write {text}_{digits}, or {text} \\cdot {digits}."
            return self.add("UNKNOWN", "", start, note=f"this has two readings. {advice}")
        if self.is_word(text, style):
            return self.add(
                "COMMAND" if self.is_command(text, style) else "WORD", text, start, style
            )
        if self.printed and (ending := _ENDS_IN_MOMENT.fullmatch(text)) and self.rest[:1] in "([":
            self.letters(ending[1], start, style)  # as in 2aCov(X, Y)
            return self.add("WORD", ending[2], start + ending.start(2), style)
        # As in print, `ab` is a product.
        self.tokens += [Token("WORD", c, i, i + 1, style) for i, c in enumerate(text, start)]
        return None

    def is_command(self, word: str, style: str) -> bool:
        return word in _COMMANDS and style == "rm" and self.rest.lstrip("} ").startswith("_")

    def environment(self, edge: str, name: str, start: int) -> None:
        if edge == "begin" and (name in commands.ALIGNMENTS or name == "array"):
            self.takes(r"\[[tbc]\]")
            for _ in range(commands.ALIGNMENTS.get(name, 1)):
                self.argument()
        if name not in commands.ALIGNMENTS:
            self.add(edge.upper(), name, start)
        elif self.printed:
            self.add("ROW", "", start)

    def command(self, name: str, start: int, style: str) -> None:
        if name in commands.OVERLAID:
            self.takes(r"<[\d+.,\s-]*>")
        if name in commands.LAYOUT:
            self.takes(r"\*" * commands.LAYOUT[name] + "?" * commands.LAYOUT[name])
            for _ in range(commands.LAYOUT[name]):
                self.argument()
            if self.printed and name in ("hspace", "hfill"):
                self.add("GAP", "", start)
        elif name in commands.TOKENS:
            kind, value = commands.TOKENS[name]
            note = "def" if kind == "DEFINES" else name if kind in ("TIMES", "IMPLIES") else ""
            self.add("RELATION" if kind == "DEFINES" else kind, value, start, style, note)
        elif name in ("Sigma", "Pi") and _BOUNDS.match(self.rest):
            self.add("COMMAND", "sum" if name == "Sigma" else "prod", start, style)
        elif name.removeprefix("var") in GREEK_NAMES:
            self.add("WORD", name.removeprefix("var"), start, style or "var" * ("var" in name))
        elif name in ("R", "Reals", "reals"):  # as KaTeX has them
            self.add("WORD", "R", start, "bb")
        elif name in commands.STYLES:
            self.styled(commands.STYLES[name] if style != "bold" else style, name == "mathop")
        elif name in commands.TEXTS or name.endswith("intertext"):
            self.prose(name, start)
        elif name in commands.WRAPPERS:
            for _ in range(commands.WRAPPERS[name]):
                self.argument()
            self.wrapped(self.argument(), start, style)
        elif name in ("left", "right"):
            self.delimiter(name, start)
        elif name in commands.SIZES:
            self.takes(r"\s*\.")
        else:
            self.construct(name, start, style)

    def construct(self, name: str, start: int, style: str) -> None:
        if name in ("overset", "stackrel", "underset"):
            self.annotated(name, start, style)
        elif name in ("underbrace", "overbrace", "underbracket", "overbracket"):
            inside = self.argument()
            if self.takes(r"\s*(?:\\limits)?\s*[_^](?:\s*\\(?:text|math)[a-z]*)?"):
                self.argument()
            self.wrapped(inside, start, style)
        elif name in ("pm", "mp") and self.printed:  # the sign of one name, throughout a step
            kinds = ("PLUS" if name == "pm" else "MINUS", "WORD", "OPEN", "NAME", "CLOSE", "TIMES")
            for kind, value in zip(kinds, ("+", "sign", "(", "±", ")", "*"), strict=True):
                self.add(kind, value, start)
        elif name == "not" and self.takes(r"\s*="):
            self.add("RELATION", "!=", start)
        elif name == "notin" or (name == "not" and self.takes(r"\s*\\in(?![A-Za-z])")):
            self.add("NOT", "not", start)
            self.add("IN", "in", start)
        elif name in ("xrightarrow", "xRightarrow") and self.printed:
            self.takes(r"\[[^]]*\]")
            self.argument()
            self.add(*commands.TOKENS["to"], start, note="to")
        elif name in _SPELT_OUT and self.printed:
            self.add("WORD", name, start, "rm")
        elif name in ("eqref", "ref", "cref", "Cref", "autoref"):
            self.argument()
            self.add("TEXT", self.text[start : self.position], start)
        elif name in ("sqrt", "binom", "choose", *_COMMANDS) or not function_named(name):
            self.add("COMMAND", name, start, style)
        else:
            self.add("WORD", name, start, "rm")

    def styled(self, style: str, is_operator: bool) -> None:
        self.takes(r"\*")
        first, last = self.argument()
        word = re.sub(r"\\[,;! ]|\s", "", self.text[first:last])
        if optimum := _OPTIMUM.fullmatch(word):
            self.add("COMMAND", f"arg{optimum[1]}", first)
        elif self.printed and style == "rm" and re.fullmatch(r"[A-Za-z]+[-.][A-Za-z.]*", word):
            self.add("WORD", word.rstrip("."), first, style)
        else:
            count = len(self.tokens)
            self.read(first, last, "" if is_operator else style)
            if len(self.tokens) == count + 1:
                self.tokens[-1] = self.tokens[-1]._replace(end=self.position)
            elif self.tokens[count - 1 : count] and self.tokens[count - 1].type in ("SUB", "POWER"):
                self.tokens.insert(count, Token("GROUP", "{", first, first))
                self.add("UNGROUP", "}", last)

    def prose(self, command: str, start: int) -> None:
        first, last = self.argument()
        words = self.text[first:last].strip()
        if command.endswith("intertext"):
            self.add("ROW", "", start)
            self.add("TEXT", words, start)
            self.add("ROW", "", start)
        elif re.fullmatch(r"(?:\\q?quad|\\[,;: ]|\s)+", words):
            self.read(first, last, "")
        elif re.fullmatch(r"[A-Za-z]+\.?|[A-Za-z]+(?:[-.][A-Za-z]+)+\.?", words):
            kind = "COMMAND" if self.is_command(words, "rm") or "argm" in words else "WORD"
            self.add(
                kind, words.rstrip("."), start, "bold" if command == "textbf" else "rm", "text"
            )
        elif self.printed and (stated := _STATED.fullmatch(self.text, first, last)):
            self.add("TEXT", stated["words"].strip().lower(), start)
            self.read(*stated.span("formula"), "")
        elif self.printed and (law := re.fullmatch(r"i\.?i\.?d\.?\s+([A-Za-z-]+)", words)):
            for word in ("iid", law[1]):
                self.add("WORD", word, start, "rm", "text")
        elif words and not self.printed:
            in_margin = self.tokens and self.tokens[-1].type in ("GAP", "TAB")
            if not (in_margin and _REMARK.fullmatch(words)):
                self.plain(first, last)
        elif words in (".", ",", ";"):
            self.add("STOP", words, start)
        elif words:
            self.add("TEXT", words, start)

    def wrapped(self, inside: tuple[int, int], start: int, style: str) -> None:
        """Read what a box, a colour or a brace holds. It is a group, unless it holds a relation."""
        count = len(self.tokens)
        self.read(*inside, style)
        kinds = [token.type for token in outermost(self.tokens[count:])]
        is_operator = _BARE_OPERATOR.fullmatch(self.text, *inside)
        is_term = count and kinds[:1] in (["PLUS"], ["MINUS"])
        is_term = is_term and self.tokens[count - 1].type in ("WORD", "NUMBER", "CLOSE", "UNGROUP")
        if not (is_operator or is_term or {"RELATION", "TAB", "ROW"} & set(kinds)):
            self.tokens.insert(count, Token("GROUP", "{", start, inside[0]))
            self.add("UNGROUP", "}", inside[1])

    def annotated(self, name: str, start: int, style: str) -> None:
        """Read a sign with a note over it, or an operator with its variable under it."""
        note, count = self.argument(), len(self.tokens)
        self.read(*self.argument(), style)
        marked, words = self.tokens[count:], self.text[note[0] : note[1]]
        is_operator = marked and (marked[-1].type == "COMMAND" or marked[-1].value in _COMMANDS)
        if is_operator and name == "underset":
            self.tokens[-1] = marked[-1]._replace(type="COMMAND")
            self.add("SUB", "_", start)
            self.wrapped(note, start, style)
        elif len(marked) == 1 and marked[0].type in ("RELATION", "TILDE", "IMPLIES", "IFF"):
            if marked[0].value == "=" and _OTHER_EQUALITIES.fullmatch(words):
                marked[0] = marked[0]._replace(value="?")
            self.tokens[-1] = marked[0]._replace(start=start, end=self.position, note=words)
        elif len(marked) != 1 or marked[0].type not in ("PLUS", "MINUS", "TIMES"):
            self.add("UNKNOWN", f"\\{name}", start)

    def delimiter(self, side: str, start: int) -> None:
        r"""Read `\left` or `\right`. For bars and dots, only the pair tells the use."""
        count, sign = len(self.tokens), self.takes(r"\s*(\\[A-Za-z]+|\\.|.)")
        if sign and sign[1] in "<>":
            self.add(*commands.TOKENS["langle" if sign[1] == "<" else "rangle"], start)
        elif sign and sign[1] != ".":
            self.read(*sign.span(1), "")
        value = self.tokens[-1].value if len(self.tokens) > count else "."
        if value != ".":
            self.tokens[-1] = self.tokens[-1]._replace(start=start)
        if side == "left":
            self.lefts.append((count, value))
            return
        place, opener = self.lefts.pop() if self.lefts else (0, "")
        if opener == value and value in "|‖":
            self.tokens[place] = self.tokens[place]._replace(type="OPEN")
            self.tokens[-1] = self.tokens[-1]._replace(type="CLOSE")
        elif opener == "." and value in "|]" and re.match(r"\s*[_^]", self.rest):
            self.tokens.insert(place, self.tokens[place]._replace(type="OPEN", value="["))
            self.tokens[-1] = self.tokens[-1]._replace(type="CLOSE", value="]")
        elif (opener, value) == ("{", ".") and self.tokens[-1].type == "END":
            self.tokens[place : place + 2] = [
                self.tokens[place]._replace(type="BEGIN", value="cases")
            ]
            self.tokens[-1] = self.tokens[-1]._replace(value="cases")


def outermost(tokens: list[Token]) -> Iterator[Token]:
    """Yield the tokens that are inside no bracket, group or environment."""
    depth = 0
    for token in tokens:
        depth += token.type in ("OPEN", "GROUP", "BEGIN")
        if not depth:
            yield token
        depth -= token.type in ("CLOSE", "UNGROUP", "END") and depth > 0


def _without_outer_array(tokens: list[Token]) -> list[Token]:
    """An array around everything only aligns."""
    last = next((t for t in reversed(tokens) if t.type not in ("ROW", "STOP")), None)
    if last and last.value == "array" and last in outermost(tokens):  # it began on an earlier line
        return [token for token in tokens if token is not last]
    edges = [place for place, token in enumerate(tokens) if token.type not in ("ROW", "STOP")]
    if not edges or (tokens[edges[0]].type, tokens[edges[0]].value) != ("BEGIN", "array"):
        return tokens
    inside = tokens[edges[0] + 1 :]
    closer = next((token for token in outermost(inside) if token.type == "END"), None)
    if closer is None:
        return inside
    return [t for t in inside if t is not closer] if closer is tokens[edges[-1]] else tokens


def scan_latex(
    source: str, names: Container[str] = (), macros: Macros | None = None, printed: bool = False
) -> list[Token]:
    """Return the tokens of LaTeX, in which `names` are not products of their letters."""
    expansion = None
    if not printed and (DEFINES.search(source) or (macros and macros.defined)):
        expansion = (macros or Macros()).expand(pieces_of(source, comments=False))
    lexer = _Lexer(expansion.text if expansion else source, names, printed)
    lexer.read(0, len(lexer.text), "")
    tokens = _without_outer_array(without_idle(lexer.tokens))
    if expansion:
        spans = (expansion.origin(token.start, token.end) for token in tokens)
        tokens = [t._replace(start=a, end=b) for t, (a, b) in zip(tokens, spans, strict=True)]
    return tokens
