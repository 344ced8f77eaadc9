"""The other ways in which people write an entry of a table, each turned into the plainest."""

from __future__ import annotations

import re

_SIGNS = {"¬": "not ", "~": "not ", "→": "->", " and ": ",", " & ": ",", " ,": ",", ", ": ","}
_SIGNS |= {" |": "|", "| ": "|", " ->": "->", "-> ": "->"}
_RARER = {"∣": "|", " given ": "|", "∧": ",", "∩": ",", "==": "=", " / ": "/", " %": "%"}
_COMMANDS = dict.fromkeys(("land", "wedge", "cap"), ",") | dict.fromkeys(("neg", "lnot"), "not ")
_COMMANDS |= {"mid": "|", "Pr": "P"}
_ARROWS = re.compile(r"\\(?:to|rightarrow)(?![A-Za-z])")
_COMMAND = re.compile(rf"\\({'|'.join(_COMMANDS)})(?![A-Za-z]) *")
_FRACTION = re.compile(r"= *\\frac\{(\d+)\}\{(\d+)\} *$", re.M)
_BRACED = re.compile(r"_\{\d+\}(?!\w)")
#: LaTeX may read a word as a product, `X_12` as `X_1` times 2, and `~` as a space.
_DOUBTFUL = re.compile(r"[A-Za-z\d.][A-Za-z]|_(?:\d\d|[^\d{])|\d[_^]|[~%&]")
_DENIAL = re.compile(r"(?<=[(|,])(?:!(\w+)|(\w+)(?:\^c|'))(?=[)|,])")


def plain(text: str) -> str:
    """Return text with one spelling of `not`, `and` and an arrow, and few spaces.

    >>> plain("P(A | B and ¬C) = 0.5")
    'P(A|B,not C) = 0.5'
    """
    for spelling, usual in _SIGNS.items():
        if spelling.strip()[0] in text:  # one character is far quicker to look for
            text = text.replace(spelling, usual)
    return text


def _from_latex(text: str) -> str | None:
    words = text.replace("network(", " (").replace(" and ", " ").replace("not ", "¬")
    if _DOUBTFUL.search(re.sub(r"\\[A-Za-z]+", " ", words)):
        return None
    if "network(" in text:
        text = _ARROWS.sub("->", text)
    for command, usual in _COMMANDS.items():  # most have a space after them
        text = text.replace(f"\\{command} ", usual)
    text = _FRACTION.sub(r"= \1/\2", _COMMAND.sub(lambda found: _COMMANDS[found[1]], text))
    if len(_BRACED.findall(text)) * 2 != text.count("{") + text.count("}"):
        return None
    return text.replace("{", "").replace("}", "")


def plainest(text: str) -> str | None:
    r"""Return lines of text as `plain` does, from rarer spellings too; or None if that is unsafe.

    >>> plainest(r"\Pr( A \mid B', \neg C_{12} ) = \frac{1}{2}")
    'P(A|not B,not C_12) = 1/2'
    """
    if "\\" in text or "{" in text:
        if (found := _from_latex(text)) is None:
            return None
        text = found
    for spelling, usual in {} if "network(" in text else _RARER.items():
        text = text.replace(spelling, usual)
    text = re.sub(r"^ *Pr\(", "P(", plain(text), flags=re.M)
    text = re.sub("  +", " ", text).replace("( ", "(").replace(" )", ")")
    if any(mark in text for mark in "!'^"):
        text = _DENIAL.sub(lambda found: f"not {found[1] or found[2]}", plain(text))
    return plain(text)
