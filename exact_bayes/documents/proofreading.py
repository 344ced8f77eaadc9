"""Proofreading a file, or text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from exact_bayes.checking.claims import as_list
from exact_bayes.checking.context.facts import Fact
from exact_bayes.checking.lines import located
from exact_bayes.checking.session import DEFAULT_SECONDS, read_seconds
from exact_bayes.documents.headers import headers_of
from exact_bayes.documents.markdown import Markdown
from exact_bayes.documents.notation import notation_of
from exact_bayes.documents.parts import Part, topics_of
from exact_bayes.documents.proofreader import Proofreader
from exact_bayes.documents.prose import explains
from exact_bayes.documents.report import Display, Report, ReportedStep
from exact_bayes.documents.sources import Passage, Sources, markdown_cells, read_text
from exact_bayes.documents.tex import tex_passages
from exact_bayes.exact.errors import ExactBayesError, InputError
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.terms import conjuncts
from exact_bayes.exact.formula.tree import Node

_REMEMBERED = 25  # parts of earlier topics, whose notation carries over
_TEX_SUFFIXES = (".tex", ".ltx", ".latex", ".rnw")
_SIGNS_OF_TEX = re.compile(
    r"\\(?:documentclass|begin\{document\}|(?:sub)*section\{)|^[ \t]*%", re.MULTILINE
)


def _passages(sources: Sources, path: Path | None, name: str, text: str | None) -> list[Passage]:
    if path and path.suffix.lower() == ".ipynb":
        reader = Markdown(sources)
        cells = (sources.add(name, cell, number, path) for number, cell in markdown_cells(path))
        return [
            passage for cell in cells for passage in (*reader.passages(cell), Passage("text", "\n"))
        ]
    text = read_text(path) if path else re.sub(r"\r\n?", "\n", (text or "").removeprefix("\ufeff"))
    source = sources.add(name, text, None, path)
    is_tex = path.suffix.lower() in _TEX_SUFFIXES if path else _SIGNS_OF_TEX.search(text)
    if is_tex:
        return tex_passages(sources, source)
    reader = Markdown(sources)
    for header in headers_of(path, text) if path else ():
        reader.take_macros(header)
    return list(reader.passages(source))


class _Run:
    def __init__(self, sources: Sources, given: list[Node], seconds: float) -> None:
        self.sources, self.given = sources, given
        self.reader = Proofreader(sources, seconds)
        self.displays: list[Display] = []
        self.hints: dict[int, Node] = {}

    def unread(self, passage: Passage, reason: str, display: int | None = None) -> None:
        start = passage.origin(0, 1)[0]
        typed = self.sources.typed(start, start + 200).strip().partition("\n")[0]
        step = ReportedStep(*self.sources.place(start), "unread", typed, reason, display=display)
        self.reader.steps.append(step)

    def suppose(self, tree: Node, places: tuple[Any, ...]) -> None:
        reader = self.reader
        reader.scope.near = reader.scope.survey.alone
        for formula in conjuncts(reader.scope.formula(tree)):
            fact = Fact(formula, places, time=10**9, is_given=True)
            if formula.op == "=":
                reader.facts.forget(*formula.args)
                reader.add_equation(fact)
            else:
                reader.add_statement(fact)

    def parse_hints(self, topic: list[Part]) -> None:
        for hint in (hint for part in topic for hint in part.directives):
            try:
                if hint.text.lower().startswith("given"):
                    self.hints[id(hint)] = parse(hint.text[len("given") :].lstrip(": "))
                elif hint.text.lower().rstrip(".") != "ignore":
                    raise InputError("a comment to exact-bayes says `given ...` or `ignore`.")
            except ExactBayesError as error:
                self.unread(hint, str(error).partition("\n")[0])

    def part(self, part: Part, following: Part | None, start: int) -> int:
        """Read one part, from one of its formulas on. Return how many of the next were read too."""
        reader = self.reader
        reader.enter(part)
        reader.inline(part, range(start, len(part.inline)))
        for hint in (hint for hint in part.directives if id(hint) in self.hints):
            try:
                self.suppose(self.hints[id(hint)], (self.sources.place(hint.origin(0, 1)[0]),))
            except ExactBayesError as error:
                self.unread(hint, str(error).partition("\n")[0])
        if part.display is None:
            return 0
        reader.time += 1
        passage, count = part.display.passage, 0
        words = [hint.text for hint in part.directives] + re.findall(
            r"%\s*exact-bayes:\s*(\w+)", passage.text
        )
        if any(word.lower().rstrip(".") == "ignore" for word in words):
            return 0
        if following and explains(following.words):
            count = re.split(r"\. ", following.words)[0].count("⟦")
            reader.inline(following, range(count))
            if following.display and not re.search(r"\. |^\W*(?:if|for)\b", following.words):
                reader.foresee(following)
        start, end = passage.origin(0, len(passage.text))
        self.displays.append(
            Display(self.sources.place(start), self.sources.typed(start, end), passage.text)
        )
        if part.display.error:
            self.unread(passage, str(part.display.error), len(self.displays) - 1)
        reader.display(part, len(self.displays) - 1, following.words if following else "")
        return count

    def topic(self, topic: list[Part], earlier: list[Part], advance: Callable[[], object]) -> None:
        reader = self.reader
        self.parse_hints(topic)
        trees = [*self.given, *self.hints.values()]
        reader.scope, reader.context = notation_of(topic, earlier, trees, reader.facts)
        if not earlier:
            for tree in self.given:
                self.suppose(tree, ())
        proofs = (part.display for part in topic if part.role == "proof" and part.display)
        reader.derived = {
            c.sides[0].tree
            for f in proofs
            for c in f.chains
            if c.sides[0].tree and not c.is_condition
        }
        start = 0
        for part, following in zip(topic, [*topic[1:], None], strict=True):
            start = self.part(part, following, start)
            if part.display:
                advance()


def report_on(
    path: Path | None,
    text: str | None,
    given: list[Node],
    seconds: float,
    progress: Callable[[float], object] = float,
) -> Report:
    """Proofread a file or a text. `progress` hears what share of the displays is done."""
    sources, name = Sources(), str(path) if path else "<text>"
    with located(name):
        passages = _passages(sources, path, name, text)
    run, total = _Run(sources, given, seconds), sum(p.kind == "display" for p in passages)
    for passage in (passage for passage in passages if passage.kind == "missing"):
        run.unread(passage, f"the file {passage.text!r} was not found")
    earlier: list[Part] = []
    for is_new, topic in topics_of(passages):
        if is_new:
            run.reader.end_topic()
        run.topic(topic, earlier, lambda: progress(run.reader.time / total))
        earlier = [*earlier, *topic][-_REMEMBERED:]
    return Report(name, tuple(run.reader.steps), tuple(run.displays))


def premises_of(given: str | Iterable[str]) -> list[Node]:
    """Parse what a caller gives for the whole of a document."""
    return [parse(premise) for premise in as_list(given)]


def proofread(
    path: str | os.PathLike[str] | None = None,
    given: str | Iterable[str] = (),
    *,
    text: str | None = None,
    timeout: float = DEFAULT_SECONDS,
) -> Report:
    r"""Check each relation in the displayed mathematics of a document, as its author wrote it.

    Parameters
    ----------
    path
        A `.tex`, `.md`, `.qmd`, `.Rmd` or `.ipynb` file. It is only read, and nothing in it is run.
    given
        Premises and declarations that hold throughout, such as `"n natural"`.
    text
        Markdown or LaTeX, in place of a file.
    timeout
        The seconds that one step may take, after which it is undecided.

    Returns
    -------
    Report
        Its `steps` are each proved, refuted, undecided, assumed or unread.

    Examples
    --------
    >>> report = proofread(text=r"$$ v = n p - n p^2 = n p (1 + p) $$")
    >>> [step.status for step in report.steps]
    ['assumed', 'refuted']
    """
    if (path is None) == (text is None):
        raise InputError("Give either the path of a file, or text=.")
    if not isinstance(text or "", str) or not isinstance(path or "", str | os.PathLike):
        raise InputError(f"A path or text is needed, not {path if text is None else text!r:.60}.")
    if isinstance(path, str) and ("\n" in path or "$$" in path):
        raise InputError("This is no path. Pass the text of a document as text=.")
    return report_on(
        None if path is None else Path(path), text, premises_of(given), read_seconds(timeout)
    )
