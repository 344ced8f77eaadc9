"""A document as a run of parts, each a display or a stretch of prose, parsed and in topics."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from exact_bayes.documents.chains import Chain, chains_of
from exact_bayes.documents.prose import citations, plain_words
from exact_bayes.documents.sources import Passage
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.tree import Node

_LONGEST_TOPIC = 60  # displays
_DIRECTIVE = re.compile(r"\s*exact[-_]bayes\s*:\s*(.*?)\s*", re.DOTALL | re.IGNORECASE)


@dataclass
class Formula:
    """Mathematics, in a line or displayed."""

    passage: Passage
    chains: list[Chain] = field(default_factory=list)
    error: ExactBayesError | None = None

    @property
    def trees(self) -> list[Node]:
        """The trees of all its sides that could be parsed."""
        return [side.tree for chain in self.chains for side in chain.sides if side.tree]


@dataclass
class Part:
    """Prose, and the display that ends it, if any."""

    #: The words, with the number of each of `inline` between ⟦ and ⟧.
    words: str = ""
    cited: set[str] = field(default_factory=set)
    inline: list[Formula] = field(default_factory=list)
    directives: list[Passage] = field(default_factory=list)
    #: "claim" inside a theorem and "proof" inside its proof; and whether it begins there.
    role: str = ""
    begins: bool = False
    display: Formula | None = None


def _acronyms(passages: list[Passage]) -> set[str]:
    """Return the runs of capitals, such as RSS, that are one name though set in italics."""
    texts = [
        re.sub(r"\\[A-Za-z]+", " ", p.text) for p in passages if p.kind in ("inline", "display")
    ]
    runs = Counter(run for text in texts for run in re.findall(r"[A-Za-z]+", text))
    words = (run for run in runs if len(run) > 1 and run[0].isupper())
    return {
        run
        for run in words
        if (run.isupper() or len(run) > 2)
        and sum(letter not in runs for letter in set(run)) > (len(run) == 2)
    }


def _formula(passage: Passage, names: set[str]) -> Formula:
    try:
        return Formula(passage, chains_of(passage.text, names))
    except ExactBayesError as error:
        return Formula(passage, error=error)


def _continue(before: Formula, formula: Formula, is_direct: bool) -> None:
    """A display that begins with a relation goes on from the last side of the one before."""
    chains = [chain for chain in before.chains if not chain.is_condition]
    if chains and formula.chains and not (own := formula.chains[0]).sides[0].tokens and own.signs:
        sides = [side for side in chains[-1].sides if side.tokens]
        if sides and sides[-1].tree:
            own.sides[0], own.continues = replace(sides[-1], tokens=[]), True
            own.is_interrupted = not is_direct


def topics_of(passages: Iterable[Passage]) -> Iterator[tuple[bool, list[Part]]]:
    """Yield runs of parts that share their notation, each with whether a heading began it."""
    listed = list(passages)
    names, parts, is_new = _acronyms(listed), [Part()], True
    texts: list[str] = []
    parsed: dict[str, Formula] = {}

    def close(display: Formula | None, role: str, begins: bool = False) -> None:
        text = "".join(texts)
        parts[-1].words, parts[-1].cited, parts[-1].display = (
            plain_words(text),
            citations(text),
            display,
        )
        parts.append(Part(role=role, begins=begins))
        texts.clear()

    for passage in listed:
        part = parts[-1]
        if passage.kind == "text":
            texts.append(passage.text.replace("⟦", " "))
        elif passage.kind == "inline":
            texts.append(f"⟦{len(part.inline)}⟧")
            if passage.text not in parsed:
                parsed[passage.text] = _formula(passage, names)
            part.inline.append(replace(parsed[passage.text], passage=passage))
        elif passage.kind == "comment" and (found := _DIRECTIVE.fullmatch(passage.text)):
            part.directives.append(Passage("comment", found[1], passage.expansion, passage.start))
        elif passage.kind == "display":
            formula = _formula(passage, names)
            before = parts[-2].display if parts[1:] else None
            if before:
                is_direct = not (part.inline or re.search(r"[.:]", plain_words("".join(texts))))
                _continue(before, formula, is_direct)
            close(formula, part.role)
        elif passage.kind in ("begin", "end"):
            close(None, passage.text if passage.kind == "begin" else "", passage.kind == "begin")
        if passage.kind == "heading" or len(parts) > _LONGEST_TOPIC:
            close(None, "" if passage.kind == "heading" else parts[-1].role)
            yield is_new, parts[:-1]
            parts, is_new = parts[-1:], passage.kind == "heading"
    close(None, "")
    yield is_new, parts[:-1]
