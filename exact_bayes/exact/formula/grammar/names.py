"""Names with their accents, labels and indices, and whatever else is raised or lowered."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula.grammar.cursor import Cursor, split
from exact_bayes.exact.formula.scanner import Token
from exact_bayes.exact.formula.spelling import COMBINING, GREEK_NAMES, MOMENT_NAMES, is_letter
from exact_bayes.exact.formula.tree import Name, Node

#: Words that label a name from above even in italics, as in x^{new}.
_WORDS = "new old obs rep mis opt true post prior max min ols MAP MLE ML OLS LS"
_LABELS = frozenset(_WORDS.split())
_ARITHMETIC = frozenset(["PLUS", "MINUS", "SUB", "POWER", "OVER", "COMMAND"])


def _is_plain_letter(token: Token) -> bool:
    return token.type == "WORD" and len(token.value) == 1 and token.value.isascii()


def _is_transposing(token: Token) -> bool:
    return token.value == "⊤" or (token.type, token.value, token.style) == ("WORD", "T", "rm")


def mentions(node: Node, letter: str) -> bool:
    """Say whether a name occurs free in a tree, by itself or in a subscript."""
    if node.kind == "big" and node.children[1].value == letter:
        ends = (child for child in node.children[2:] if child.kind != "such that")
        return any(mentions(end, letter) for end in ends)
    if node.name:
        pieces = node.name.below + node.name.above
        return node.value == letter or any(
            mentions(p, letter) or (p.kind == "name" and len(p.value) < 5 and letter in p.value)
            for p in pieces
        )
    return any(mentions(child, letter) for child in node.children)


class NameRules(Cursor):
    """The rules for names and scripts."""

    def named(self, name: Name, *parts: Token | Node | None, value: str = "") -> Node:
        """Return the node of a name. Its value is the name spelt as in plain text."""
        below = name.below
        simple = all(piece.kind in ("name", "number", "mark") for piece in below)
        if not value:
            value = name.stem + "_" * bool(below) + "".join(piece.value for piece in below)
            value += f"^({','.join(piece.text for piece in name.above)})" * bool(name.above)
        node = self.node("name" if simple else "index", parts, value if simple else name.stem)
        return replace(node, children=(), name=name)

    def name_of(self, token: Token) -> Node:
        """Return the name that a word is. In plain text it may hold accents and a subscript."""
        if token.type == "NAME":
            return self.named(Name(token.value), token)
        stem, _, subscript = token.value.partition("_")
        if not subscript and (numbered := re.fullmatch(r"(\D+)(\d+)", stem)):
            stem, subscript = numbered.groups()
        marked = unicodedata.normalize("NFD", stem)
        base = unicodedata.normalize("NFC", "".join(c for c in marked if c not in COMBINING))
        accents = tuple(COMBINING[c] for c in marked if c in COMBINING)
        if not is_letter(base):
            base, accents = stem, ()
        below = tuple(
            self.leaf("number" if run.isdecimal() else "name", token._replace(value=run))
            for run in re.findall(r"\d+|[^\d_]+", subscript)
        )
        style = "" if token.style == "it" else token.style
        name = Name(base, style, accents, "", below)
        return self.named(name, token, value=token.value if style in ("", "rm", "var") else "")

    def leaf(self, kind: str, token: Token) -> Node:
        """Return a number, a mark or a name without parts."""
        node = self.node(kind, (token,), token.value)
        return replace(node, name=Name(token.value, token.style)) if kind == "name" else node

    def accented(self, command: Token, accent: str, operand: Node) -> Node:
        """Put an accent on a name. A hat over a power is the power of the name with the hat."""
        if operand.name:
            name = replace(operand.name, accents=(*operand.name.accents, accent))
            return self.named(name, command, operand, self.frame.last)
        if operand.kind == "pow" and operand.children[0].name and accent in ("hat", "tilde"):
            base, exponent = operand.children
            return replace(operand, children=(self.accented(command, accent, base), exponent))
        return self.closed(self.node("accent", (operand,), accent), command)

    def pieces(self, tokens: list[Token]) -> tuple[Node, ...]:
        """Return what a subscript holds. Commas only part its pieces."""
        found: list[Node] = []
        for part in split(tokens, "COMMA"):
            kinds = {token.type for token in part}
            with suppress(FormulaError):
                if kinds & _ARITHMETIC and part[0].type != "MINUS" and "TIMES" not in kinds:
                    found.append(self.inside(part, self.sum))
                    continue
            before = None
            for token in part:
                if token.type in ("COMMAND", "UNKNOWN", "BEGIN") and token.value not in _LABELS:
                    self.inside([token], self.sum)  # raises, and says why
                is_name = token.type == "WORD" and (token.style != "rm" or len(token.value) == 1)
                if before and before.type == "WORD" and token.value == "'" and found[-1].name:
                    found[-1:] = self._with_prime(found[-1], before, token)
                elif before and _is_plain_letter(before) and _is_plain_letter(token):
                    run = token._replace(value=found[-1].value + token.value, start=found[-1].start)
                    found[-1] = self.leaf("name", run)
                elif token.type not in ("GROUP", "UNGROUP"):
                    kind = "name" if is_name else "number" if token.type == "NUMBER" else "mark"
                    found.append(self.leaf(kind, token))
                before = token
        return tuple(found)

    def _with_prime(self, run: Node, letter: Token, prime: Token) -> list[Node]:
        """Return a run of letters in a subscript, with the last made a name such as k'."""
        rest = run.value.removesuffix(letter.value)
        first = [self.leaf("name", letter._replace(value=rest, start=run.start))] if rest else []
        return [*first, self.named(Name(letter.value, letter.style, labels="'"), letter, prime)]

    def _lowered(self, node: Node) -> Node:
        tokens = self.argument(whole_number=True)
        if not self.latex and tokens[0].value == "(":
            tokens = tokens[1:-1]
        if not tokens:
            raise self.error(node, "the subscript is empty.")
        is_indicator = node.name and node.name.base in ("1", "I", "chi") and not node.name.below
        if is_indicator and any(token.type in ("RELATION", "IN") for token in tokens):
            with suppress(FormulaError):
                stated = self.inside(tokens, self.statement)
                if stated.kind in ("chain", "in", "and") and self.peek().value != "(":
                    return self.closed(self.node("indicator", (stated,)), node)
        if is_indicator and self.peek().value == "(" and (within := self._set_of(tokens)):
            element = self.inside(self.enclosed()[1], self.sum)
            return self.closed(self.node("indicator", (self.node("in", (element, within)),)), node)
        if node.kind == "apply" or not node.name or node.name.below:
            if node.kind == "number" or not (self.latex or node.bracketed):
                raise self.error(tokens[0], "a subscript only follows a name.")
            return self.closed(self.node("entry", (node, *self.pieces(tokens))), node)
        measure = None
        if node.name.base in MOMENT_NAMES:
            with suppress(FormulaError):
                measure = self.inside(tokens, self.statement)
        below = self.pieces(tokens) if measure is None else self._letters(tokens)
        lowered = self.named(replace(node.name, below=below), node, self.frame.last)
        if "COMMA" in (token.type for token in tokens):
            lowered = replace(lowered, kind="index", value=node.name.stem)
        return replace(lowered, applied=measure)

    def _set_of(self, tokens: list[Token]) -> Node | None:
        """Return the set under an indicator function, as in I_{[0, 1]}(x)."""
        if tokens[0].type != "OPEN" or tokens[-1].type != "CLOSE":
            return None
        with suppress(FormulaError):
            within = self.inside(tokens, self.sum)
            if within.kind in ("interval", "set"):
                return within
            return self.node("set", (within,)) if tokens[0].value == "{" else None
        return None

    def _letters(self, tokens: list[Token]) -> tuple[Node, ...]:
        try:
            return self.pieces(tokens)
        except FormulaError:
            return tuple(self.leaf("mark", token) for token in tokens)

    def _labelled(self, node: Node, label: str) -> Node:
        if node.name and not node.bracketed:
            name = replace(node.name, labels=node.name.labels + label)
            return self.named(name, node, self.frame.last)
        kind = "prime" if label == "'" else "accent"
        return self.node(kind, (node, self.frame.last), label)

    def _with_upper_index(self, node: Node, tokens: list[Token]) -> Node:
        r"""Read x^{(i)}. With a sum in the brackets it may be a power too."""
        assert node.name
        name = replace(node.name, above=node.name.above + self.pieces(tokens[1:-1]))
        indexed = self.named(name, node, self.frame.last)
        inner = [token for token in tokens[1:-1] if token.type != "COMMA"]
        if len(inner) == 1 or all(token.type in ("WORD", "NUMBER") for token in inner):
            return indexed
        power = self.node("pow", (node, self.inside(tokens, self.sum), self.frame.last))
        is_step = len(inner) == 3 and inner[0].type == "WORD" and inner[2].type == "NUMBER"
        if not is_step or inner[1].type == "OVER" or inner[0].value in GREEK_NAMES:
            return power
        advice = f"Write {node.text}^{{{power.children[1].text[1:-1]}}} for the power."
        return self.either(
            indexed, power, "" if self.printed and inner[0].value in "tk" else advice
        )

    def _raised(self, node: Node, tokens: list[Token]) -> Node:
        """Read a superscript of LaTeX: labels and indices, and then a transpose or an exponent."""
        word = "".join(token.value for token in tokens)
        if node.name and (word in _LABELS or word in ("+", "-") or tokens[0].type == "TEXT"):
            return self._labelled(node, f"^{word}")
        if self.printed and node.name and re.fullmatch(r"\[\d\]", word):  # a network's layer
            return self._labelled(node, f"^layer{word[1]}")
        if word == "+" and node.bracketed and node.kind == "add":
            return self.node("call", (node, self.node("number", (self.frame.last,), "0")), "max")
        while tokens:
            first = tokens[0]
            is_word = first.type == "WORD" and first.style == "rm" and len(first.value) > 1
            if first.value in ("*", "†", "'") or (is_word and len(tokens) == 1 and node.name):
                node = self._labelled(node, first.value if not is_word else f"^{first.value}")
                tokens = tokens[1:]
                continue
            closers = [place for place, token in enumerate(tokens) if token.type == "CLOSE"]
            rest = tokens[closers[0] + 1 :] if closers else []
            is_index = first.value == "(" and len(closers) == 1 and len(rest) < 2
            if not (is_index and node.name and not node.bracketed and node.value != "e"):
                break
            node, tokens = self._with_upper_index(node, tokens[: closers[0] + 1]), rest
        if not tokens:
            return node
        if _is_transposing(tokens[-1]) and word[:-1].endswith(("-", "-1")) and len(tokens) < 4:
            return self.node("reciprocal", (self.node("transpose", (node, self.frame.last)),))
        if _is_transposing(tokens[0]) and len(tokens) == 1:
            return self.node("transpose", (node, self.frame.last))
        exponent = replace(self.inside(tokens, self.sum), bracketed=True)
        is_run = tokens == [self.frame.last] and word.isdecimal() and len(word) > 1
        return self.node("pow", (node, exponent, self.frame.last), "unbraced" * is_run)

    def scripted(self, node: Node) -> Node:
        """Read what is raised and lowered after a node, in either order."""
        primes, raised, exponent = 0, None, None
        while True:
            token, after = self.peek(), self.peek(1)
            if token.type == "SUB" and not (node.kind == "number" and not self.latex):
                self.pop()
                node = self._lowered(node)
            elif (token.type, token.value) == ("POSTFIX", "'") and not (raised or exponent):
                self.pop()
                primes += 1
            elif token.type != "POWER" or exponent:
                break
            elif raised:
                raise self.error(token, "a second superscript needs brackets.")
            elif self.latex or after.value in ("*", "⊤"):
                self.pop()
                raised = self.argument(whole_number=True)
            else:
                self.pop()
                exponent = self.signed(applies=False)
        for _ in range(primes):
            node = self._labelled(node, "'")
        if exponent:
            return self.node("pow", (node, exponent))
        return self._raised(node, raised) if raised else node
