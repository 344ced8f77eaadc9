"""Tokens of LaTeX that print nothing, or that only repeat a sign."""

from __future__ import annotations

from exact_bayes.exact.formula.scanner import Token

_SCRIPTS = ("SUB", "POWER")
_SIGNS = ("PLUS", "MINUS", "TIMES")


def _idle_opener(kept: list[Token]) -> int | None:
    """Return where the open group begins, if it is no argument and holds at most a sign."""
    signs = 0
    for place in range(len(kept) - 1, -1, -1):
        kind = kept[place].type
        if kind == "GROUP":
            return None if place and kept[place - 1].type in (*_SCRIPTS, "COMMAND") else place
        signs += kind in _SIGNS
        if signs > 1 or kind not in ("GAP", *_SIGNS):
            break
    return None


def _repeats_minus(kept: list[Token]) -> bool:
    """Say whether a row has just begun, after one that ended with a minus."""
    breaks = set()
    for token in reversed(kept):
        if token.type not in ("ROW", "TAB", "GAP"):
            return token.type == "MINUS" and "ROW" in breaks
        breaks.add(token.type)
    return False


def without_idle(tokens: list[Token]) -> list[Token]:
    """Drop the braces of `{}+ b` and `a{-}b`, and a minus that is repeated on a new row."""
    kept: list[Token] = []
    for place, token in enumerate(tokens):
        bears_script = any(after.type in _SCRIPTS for after in tokens[place + 1 : place + 2])
        opener = _idle_opener(kept) if token.type == "UNGROUP" and not bears_script else None
        if opener is not None:
            del kept[opener]
        elif token.type != "MINUS" or not _repeats_minus(kept):
            kept.append(token)
    return kept
