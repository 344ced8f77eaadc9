"""The passages of Markdown, with its dialects Quarto and R Markdown."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from exact_bayes.documents.packages import load_package
from exact_bayes.documents.sources import Passage, Source, Sources
from exact_bayes.documents.tex import CLAIMS, DISPLAYS, NEW_TOPICS, PROOFS
from exact_bayes.exact.formula.macros import DEFINES, Macros, pieces_of

_WITHIN_PARAGRAPH = r"(?:[^\n]|\n(?![ \t>]*\n))"
_LONGEST_DISPLAY = 50_000
_MARKS = re.compile(
    rf"(?P<code>(?P<ticks>`+){_WITHIN_PARAGRAPH}{{1,1000}}?(?P=ticks))|<!--(?P<comment>.*?)(?:-->|\Z)"
    r"|\{\{<\s*include\s+(?P<include>[^>\n]{1,500}?)\s*>\}\}"
    rf"|\$\$(?P<dollars>.{{1,{_LONGEST_DISPLAY}}}?)\$\$"
    rf"|\\?\\\[(?P<brackets>(?:(?!(?<!\\)\\\[){_WITHIN_PARAGRAPH}){{1,9000}}?)\\?(?<!\\\\)\\\]"
    rf"|(?P<environment>\\begin\{{(?P<name>(?:{'|'.join(DISPLAYS)}|aligned)\*?)\}}"
    rf"(?:(?!\\begin\{{(?P=name)\}}).){{0,{_LONGEST_DISPLAY}}}?\\end\{{(?P=name)\}})"
    rf"|\\?\\\((?P<parentheses>(?:(?!\\\(){_WITHIN_PARAGRAPH}){{1,1000}}?)\\?\\\)|\\\$"
    rf"|\$(?P<inline>(?:\\.|[^$\n\\]|\n(?![ \t>]*\n)){{1,1000}}+)\$(?!\d)"
    rf"|^[ \t>]*(?:\*\*|_|\*|:::+ *\{{? *[.#]?|\\begin\{{)"
    rf"(?i:(?P<claim>{CLAIMS}|prp|exr)|(?P<proof>{PROOFS}))\b",
    re.DOTALL | re.MULTILINE,
)
_PACKAGES = re.compile(r"\\(?:usepackage|require)\{([\w, ]+)\}")
_BOOKDOWN_LABEL = re.compile(r"\(\\#([\w:-]+)\)")
_QUARTO_LABEL = re.compile(r"\s*(?:\{#([\w:-]+)\}|\(([\w:-]+)\)$)", re.MULTILINE)
_HOLDS_PROSE = re.compile(
    rf"\{{(?:prf:)?(?:(?P<claim>{CLAIMS})|(?P<proof>{PROOFS})|(?P<heading>{NEW_TOPICS})"
    r"|note|admonition|tip|block2?|conjecture|(?<=:)\w+)\b"
)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable("inline")


def blocks_of(text: str) -> list[Token]:
    """Return the block tokens of Markdown."""
    return _parser().parse(text)


class _Page:
    """One source, with its code known and the marks of its quotations blanked out."""

    def __init__(self, source: Source) -> None:
        self.source, starts = source, [*source.line_starts, len(source.text)]
        lines = source.text.split("\n")
        #: Spans that are no prose, each with the passage that it is, if any.
        self.spans: list[tuple[int, int, str]] = []
        for token in blocks_of(source.text):
            first, last = token.map or (0, 0)
            info = token.info.strip()
            if token.type == "blockquote_open" and not _is_in_display(lines, first):
                lines[first:last] = [re.sub(r"^(\s*)>", r"\1 ", line) for line in lines[first:last]]
            elif token.type == "heading_open" and token.markup.startswith("#"):
                self.spans.append((starts[first], starts[first], "heading"))
            elif token.type == "fence" and info.strip("{}") == "math":
                self.spans.append((starts[min(first + 1, last)], starts[last - 1], "display"))
            elif token.type == "fence" and (held := _HOLDS_PROSE.match(info)):
                for place in (first, last - 1):
                    lines[place] = re.sub("[`~]", " ", lines[place])
                if held.lastgroup:
                    self.spans.append((starts[first], starts[first], held.lastgroup))
                if held.lastgroup in ("claim", "proof"):
                    self.spans.append((starts[last - 1], starts[last - 1], "end"))
            elif token.type == "fence" and info in ("{=latex}", "{=tex}"):
                for place in (first, last - 1):
                    lines[place] = " " * len(lines[place])
            elif token.type in ("fence", "code_block"):
                self.spans.append((starts[first], starts[last], ""))
        self.text = "\n".join(lines)


def _is_in_display(lines: list[str], first: int) -> bool:
    """A line of a display that begins with > is a relation, and no quotation."""
    return first > 0 and lines[first - 1].rstrip().endswith(("\\\\", "&"))


class Markdown:
    """Reads the files and cells of one document, which share their macros."""

    def __init__(self, sources: Sources) -> None:
        self.sources, self.macros = sources, Macros()

    def _mathematics(
        self, kind: str, page: _Page, start: int, end: int, label: str = ""
    ) -> Passage:
        text = _BOOKDOWN_LABEL.sub(lambda m: " " * len(m[0]), page.text[start:end])
        self._take_packages(text)
        labels = [label, *_BOOKDOWN_LABEL.findall(page.text, start, end)]
        expansion = self.macros.expand(pieces_of(text, page.source.offset + start))
        named = "".join(f"\n\\label{{{each}}}" for each in labels if each)
        return Passage(kind, expansion.text + named, expansion)

    def _prose(self, page: _Page, start: int, end: int) -> Passage:
        self.take_macros(page.text[start:end])
        return Passage("text", page.text[start:end])

    def _take_packages(self, text: str) -> None:
        for names in _PACKAGES.findall(text):
            for name in names.split(","):
                load_package(name.strip(), self.macros)

    def take_macros(self, text: str) -> None:
        """Take in the definitions in some text."""
        self._take_packages(text)
        if found := DEFINES.search(text):
            self.macros.expand(pieces_of(text[text.rfind("\n", 0, found.start()) + 1 :]))

    def _marked(self, page: _Page, match: re.Match[str], has_inline: bool) -> Iterator[Passage]:
        kind = next((k for k, found in match.groupdict().items() if found is not None), "")
        if kind == "comment":
            yield Passage("comment", match[kind], None, page.source.offset + match.start())
        elif kind == "include":
            folder = page.source.path.parent if page.source.path else None
            if folder and (path := folder / match[kind].strip("\"'").lstrip("/")).is_file():
                yield from self.passages(self.sources.include(path, page.source))
            else:
                yield Passage("missing", match[kind], None, page.source.offset + match.start())
        elif kind in ("claim", "proof"):
            yield Passage("begin", kind)
        elif kind in ("inline", "parentheses"):
            yield self._mathematics("inline", page, *match.span(kind))
        elif kind in ("dollars", "brackets", "environment"):
            before = page.text[page.text.rfind("\n", 0, match.start()) + 1 : match.start()]
            # Where no single dollar is used, two of them also mark mathematics in a line.
            in_line = (
                kind == "dollars" and not has_inline and before.strip() and "&" not in match[0]
            )
            label = _QUARTO_LABEL.match(page.text, match.end())
            name = (label[1] or label[2]) if label else ""
            yield self._mathematics(
                "inline" if in_line else "display", page, *match.span(kind), name
            )

    def passages(self, source: Source) -> Iterator[Passage]:
        """Yield the passages of one file or cell."""
        page = _Page(source)
        text, spans, starts = page.text, page.spans, [span[0] for span in page.spans]
        has_inline = len(re.findall(r"\$\$[^\n$]{1,12}\$\$", text)) < 3
        done, match = 0, _MARKS.search(text)
        coming = 0
        while True:
            coming = max(coming, bisect.bisect_left(starts, done))
            if match and match.start() < done:
                match = _MARKS.search(text, done)
            span = spans[coming] if coming < len(spans) else None
            if span and (not match or span[0] <= match.start()):
                yield self._prose(page, done, span[0])
                if span[2] == "display":
                    yield self._mathematics("display", page, span[0], span[1])
                elif span[2] in ("claim", "proof"):
                    yield Passage("begin", span[2])
                elif span[2]:
                    yield Passage(span[2], "")
                coming, done = coming + 1, span[1] + len(_closing_fence(text, span))
            elif match:
                yield self._prose(page, done, match.start())
                yield from self._marked(page, match, has_inline)
                done = match.end()
            else:
                yield self._prose(page, done, len(text))
                return


def _closing_fence(text: str, span: tuple[int, int, str]) -> str:
    return text[span[1] : span[1] + 200].partition("\n")[0] if span[2] == "display" else ""
