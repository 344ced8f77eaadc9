"""Derivation files: Markdown with fenced `derivation` blocks."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from exact_bayes.checking.derivation import Step, check_lines
from exact_bayes.checking.lines import located
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import require_at_most

MAX_FILE_BYTES = 2**20

_FENCE = re.compile(
    r"(?P<margin>[\s>]*)(?:(?:[-*+]|\d+[.)])\s+)?(?P<fence>`{3,}(?!.*`)|~{3,})(?P<info>.*)"
)
Block = tuple[int, list[tuple[int, str]]]


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        require_at_most(len(data), MAX_FILE_BYTES, "bytes in a derivation file")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text. Save it as UTF-8.") from None


def _is_derivation(info: str) -> bool:
    word, *rest = re.sub(r"[{}.]", " ", info).casefold().split() or [""]
    if word == "derivation" and rest:
        raise InputError(
            f"nothing may follow 'derivation' on a fence, but {' '.join(rest)!r} does."
        )
    if word != "derivation" and difflib.get_close_matches(word, ["derivation"], cutoff=0.85):
        raise InputError(f"the block is marked {word!r}. Did you mean 'derivation'?")
    return word == "derivation"


def _blocks(text: str, name: str) -> Iterator[Block]:
    """Yield each block's first line number and numbered lines; one quoted in another is skipped."""
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    for start, line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            continue
        with located(f"{name}:{start}"):
            wanted, body = _is_derivation(opening["info"]), []
            quotes = re.compile(rf"(?:\s*>){{{opening['margin'].count('>')}}}")
            for number, inner in lines:
                inner = quotes.sub(lambda match: " " * len(match[0]), inner, count=1)
                if inner.strip().startswith(opening["fence"]) and len(set(inner.strip())) == 1:
                    break
                body.append((number, inner))
            else:
                raise InputError("this fenced block is never closed.")
        if wanted:
            yield start, body


def check_file(path: str | Path, seconds: float) -> list[Step]:
    """Return the steps of all blocks in a file. Each block stands by itself."""
    with located(str(path)):
        text = _read(Path(path))
    blocks = list(_blocks(text, str(path)))
    steps: list[Step] = []
    if not blocks:
        raise InputError(f"{path}: there is no ```derivation block, so nothing was checked.")
    for start, body in blocks:
        found = check_lines(body, (), seconds, f"{path}:").steps
        if not found:
            raise InputError(f"{path}:{start}: this block has no step to check.")
        steps += found
    return steps
