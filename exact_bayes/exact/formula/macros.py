r"""TeX's macros: `\newcommand`, `\def` and their kin, expanded with the place of each character."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from exact_bayes.exact.errors import LimitError

#: Expansion may add this many pieces, and `GROWTH` more for each piece that was typed.
ALLOWANCE, GROWTH = 50_000, 30

_PIECE = re.compile(
    r"\\(?:begin|end)\s*\{[\w*]+\}|\\(?:[A-Za-z]+|.|$)|#[1-9#]?|[][{}*=%]|\s+|[^][\\{}*=%#\s]+",
    re.DOTALL,
)
_COMMENT_OR_PIECE = re.compile(rf"%[^\n]*|{_PIECE.pattern}", re.DOTALL)
DEFINES = re.compile(
    r"\\(?:(?:re)?new(?:command|environment)|providecommand|DeclareRobustCommand|[gex]?def|let"
    r"|DeclareMathOperator|DeclarePairedDelimiter)(?![A-Za-z])"
)


class Piece(NamedTuple):
    """A command, a brace or a run of characters, and the place in the source that it came from."""

    text: str
    start: int
    end: int


class Macro(NamedTuple):
    """What a command stands for. With a `default`, its first argument is optional."""

    arity: int
    body: tuple[str, ...]
    default: tuple[str, ...] | None = None
    starred: bool = False


def pieces_of(text: str, offset: int = 0, comments: bool = True) -> list[Piece]:
    """Cut text into pieces. With `comments`, one that begins with `%` is a single piece."""
    found = (_COMMENT_OR_PIECE if comments else _PIECE).finditer(text)
    return [Piece(m[0], m.start() + offset, m.end() + offset) for m in found]


class Expansion:
    """Text with its macros expanded, which knows where each character was typed."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces: list[Piece] = []
        self._offsets: list[int] = []
        texts, length, open_command = [], 0, False
        for piece in pieces:
            if open_command and piece.text[0].isalpha():
                texts.append(" ")
                length += 1
            self._pieces.append(piece)
            self._offsets.append(length)
            texts.append(piece.text)
            length += len(piece.text)
            open_command = piece.text[0] == "\\" and piece.text[-1].isalpha()
        self.text = "".join(texts)

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Return the span of the source that a span of the text came from."""
        return self._place(start)[0], self._place(max(start, end - 1))[1]

    def _place(self, position: int) -> tuple[int, int]:
        if not self._pieces:
            return 0, 0
        place = bisect.bisect_right(self._offsets, position) - 1
        piece, shift = self._pieces[place], position - self._offsets[place]
        if piece.end - piece.start != len(piece.text) or shift >= len(piece.text):
            return piece.start, piece.end
        return piece.start + shift, piece.start + shift + 1


class Pending:
    """The pieces that are still to be read."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.stack = pieces[::-1]
        self.end = 0  # of the last piece that was taken

    def pop(self) -> Piece:
        """Take the next piece."""
        piece = self.stack.pop()
        self.end = piece.end
        return piece

    def push(self, pieces: list[Piece]) -> None:
        """Put pieces in front."""
        self.stack.extend(reversed(pieces))

    def takes(self, text: str) -> bool:
        """Take the next piece that is not blank, if it is `text`."""
        for depth, piece in enumerate(reversed(self.stack[-8:])):
            if piece.text == text:
                del self.stack[len(self.stack) - depth :]
                return bool(self.pop())
            if not (piece.text.isspace() or piece.text[0] == "%"):
                break
        return False

    def until(self, closer: str) -> list[Piece]:
        """Take pieces up to `closer` outside braces, and drop that."""
        taken, depth = [], 0
        while self.stack:
            piece = self.pop()
            if piece.text == closer and not depth:
                break
            depth += (piece.text == "{") - (piece.text == "}")
            taken.append(piece)
        return taken

    def argument(self) -> list[Piece]:
        """Take a group in braces, or else one command or character."""
        if self.takes("{"):
            return self.until("}")
        while self.stack and self.stack[-1].text.isspace():
            self.pop()
        if not self.stack or self.stack[-1].text == "}":
            return []
        text, start, end = piece = self.pop()
        if text[0] in "\\#" or len(text) == 1:
            return [piece]
        typed = end - start == len(text)
        self.stack.append(Piece(text[1:], start + typed, end))
        self.end = start + 1 if typed else end
        return [Piece(text[0], start, self.end)]

    def optional(self) -> list[Piece] | None:
        """Take an argument in square brackets, if there is one."""
        return self.until("]") if self.takes("[") else None


def _texts(pieces: Iterable[Piece]) -> tuple[str, ...]:
    return tuple(piece.text for piece in pieces if piece.text[0] != "%" or len(piece.text) == 1)


def _spelt(text: str) -> tuple[str, ...]:
    return _texts(pieces_of(text))


#: Reads what follows a command, and returns the pieces to read in its place.
Command = Callable[[Piece, Pending], list[Piece]]


@dataclass
class Macros:
    r"""The macros that have been defined so far.

    >>> Macros().expand(pieces_of(r"\newcommand{\sq}[1]{#1^2}\sq{x}")).text
    'x^2'
    """

    defined: dict[str, Macro] = field(default_factory=dict)
    #: The commands that keep their meaning, whatever a definition says.
    kept: re.Pattern[str] | None = None
    #: The commands that read for themselves what follows them.
    commands: dict[str, Command] = field(default_factory=dict)

    def _new_command(self, command: str, pending: Pending) -> None:
        pending.takes("*")
        name = "".join(_texts(pending.argument())).strip()
        count = "".join(_texts(pending.optional() or ())).strip()
        default = pending.optional()
        macro = Macro(
            int(count) if re.fullmatch("[0-9]", count) else 0,
            _texts(pending.argument()),
            None if default is None else _texts(default),
        )
        if command.endswith("environment"):
            self.defined[f"\\begin{{{name}}}"] = macro
            self.defined[f"\\end{{{name}}}"] = Macro(0, _texts(pending.argument()))
        elif command != "\\providecommand" or name not in self.defined:
            self.defined[name] = macro

    def _def(self, pending: Pending) -> None:
        name = "".join(_texts(pending.argument()))
        parameters, body = "".join(_texts(pending.until("{"))).strip(), pending.until("}")
        count = parameters.count("#")
        if parameters == "".join(f"#{place + 1}" for place in range(count)):
            self.defined[name] = Macro(count, _texts(body))
        else:  # delimited parameters are not followed, so the command is unknown from here on
            self.defined.pop(name, None)

    def _define(self, command: str, pending: Pending) -> None:
        if command.endswith("def"):
            self._def(pending)
        elif command == "\\let":
            name = "".join(_texts(pending.argument()))
            pending.takes("=")
            meaning = "".join(_texts(pending.argument()))
            # A copy keeps the meaning of now, which the prefix shields from later definitions.
            self.defined[name] = self.defined.get(meaning) or Macro(0, ("\0" + meaning,))
        elif command == "\\DeclareMathOperator":
            pending.takes("*")
            name, body = "".join(_texts(pending.argument())).strip(), _texts(pending.argument())
            self.defined[name] = Macro(0, ("\\operatorname", "{", *body, "}"))
        elif command == "\\DeclarePairedDelimiter":
            name, left, right = ("".join(_texts(pending.argument())).strip() for _ in range(3))
            self.defined[name] = Macro(1, _spelt(rf"\left{left} #1 \right{right} "), None, True)
        else:
            self._new_command(command, pending)

    def _call(self, macro: Macro, command: Piece, pending: Pending) -> list[Piece]:
        if macro.starred and not pending.takes("*"):
            pending.optional()  # a size
        arguments = []
        if macro.default is not None:
            given = pending.optional()
            default = [command._replace(text=text) for text in macro.default]
            arguments.append(default if given is None else given)
        arguments += [pending.argument() for _ in range(macro.arity - len(arguments))]
        # A span that runs backwards lies in another file or macro.
        end = pending.end if 0 <= pending.end - command.start < 10_000 else command.end
        pieces = []
        for text in macro.body:
            if text[0] == "#" and text[1:].isdecimal() and int(text[1]) <= len(arguments):
                pieces += arguments[int(text[1]) - 1]
            else:
                pieces.append(Piece("#" if text == "##" else text, command.start, end))
        return pieces

    def expand(
        self, pieces: list[Piece], commands: Mapping[str, Command] | None = None
    ) -> Expansion:
        """Take in definitions, and put each macro's meaning for it, or what `commands` give."""
        pending, done, commands = Pending(pieces), [], commands or {}
        allowance = ALLOWANCE + GROWTH * len(pieces)
        while pending.stack:
            piece = pending.pop()
            text = piece.text
            if text[0] == "\0":
                text = text[1:]
                piece = piece._replace(text=text)
            elif text in self.defined and not (self.kept and self.kept.fullmatch(text)):
                meaning = self._call(self.defined[text], piece, pending)
                allowance -= len(meaning) + 1
                if allowance < 0:
                    raise LimitError(f"The macro {text} expands without end, or too far.")
                pending.push(meaning)
                continue
            if command := commands.get(text) or self.commands.get(text):
                meaning = command(piece, pending)
                allowance += GROWTH * len(meaning)
                pending.push(meaning)
            elif text[:1] == "\\" and DEFINES.fullmatch(text):
                self._define(text, pending)
            elif text:
                done.append(piece)
        return Expansion(done)
