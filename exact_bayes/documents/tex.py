r"""The passages of a LaTeX file, and of the files that it takes in by `\input` and its kin."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from pylatexenc.latexwalker import LatexToken, LatexWalker, LatexWalkerEndOfStream

from exact_bayes.documents.headers import main_file_of
from exact_bayes.documents.packages import load_package
from exact_bayes.documents.sources import FOLDERS_ABOVE, Passage, Source, Sources
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.commands import ALIGNMENTS
from exact_bayes.exact.formula.macros import Expansion, Macros, Pending, Piece, pieces_of

DISPLAYS = frozenset(ALIGNMENTS) - {"math", "subequations", "split", "aligned", "gathered"}
CLAIMS = r"theorem|thm|lemma|lem|proposition|prop|corollary|cor|claim|exercise|problem|question"
PROOFS = r"proof|solution|sol|answer"
_NOT_TEXT = re.compile(
    r"\\begin\{(verbatim|Verbatim|lstlisting|minted|comment|tikzpicture|filecontents)\*?\}"
    r".*?(?:\\end\{\1\*?\}|\Z)|\\(?:verb\*?|lstinline)([^\w\s{[]).*?(?:\2|$)"
    r"|\\iffalse\b.*?(?:\\fi\b|\Z)|\\url\{[^{}]*\}|(\\.|%[^\n]*)",
    re.DOTALL | re.MULTILINE,
)
_HEADINGS = frozenset(["part", "chapter", "section", "subsection", "subsubsection"])
NEW_TOPICS = r"example|ex|eg|definition|defn|remark"
_CLOSERS = {"$": "$", "$$": "$$", "\\(": "\\)", "\\[": "\\]"}
_PARAGRAPH = re.compile(r".*?(?:\n[ \t]*\n|\Z)|", re.DOTALL)
_TAKING = ("\\input", "\\include", "\\subfile", "\\import", "\\subimport")
_USING = ("\\usepackage", "\\RequirePackage")
_LONGEST_CHUNK = 4000  # the tokeniser copies what is left of its text at each environment


class _Files:
    """Follows the commands that take in a file."""

    def __init__(self, sources: Sources, root: Source) -> None:
        self.sources, self.root = sources, root
        self.missing: list[Passage] = []
        self.packages: set[Path] = set()

    def pieces(self, source: Source) -> list[Piece]:
        text = _NOT_TEXT.sub(lambda m: m[3] or re.sub(r"[^\n]", " ", m[0]), source.text)
        return pieces_of(re.split(r"^\\endinput", text, flags=re.MULTILINE)[0], source.offset)

    def find(self, name: str, here: Source, suffix: str) -> Path | None:
        folders = [source.path.parent for source in (self.root, here) if source.path]
        # A file may be compiled from a folder above its own.
        folders += folders[0].resolve().parents[:FOLDERS_ABOVE] if folders else ()
        paths = (folder / (name + ending) for folder in folders for ending in (suffix, ""))
        try:
            return next((path for path in paths if name and path.is_file()), None)
        except (OSError, ValueError):  # no file can have such a name
            return None

    def take(self, command: Piece, pending: Pending, macros: Macros) -> list[Piece]:
        here = self.sources.at(command.start)
        if pending.takes("{"):
            parts = pending.until("}") + (pending.argument() if "import" in command.text else [])
        else:  # as in \input chapter
            while pending.stack and pending.stack[-1].text.isspace():
                pending.pop()
            parts = [pending.pop()] if pending.stack else []
        name = macros.expand(parts).text.strip().strip('"')
        if path := self.find(name, here, ".tex"):
            return self.pieces(self.sources.include(path, here))
        self.missing.append(Passage("missing", name, None, command.start))
        return []

    def use_package(self, command: Piece, pending: Pending, macros: Macros) -> list[Piece]:
        pending.optional()
        here, found = self.sources.at(command.start), []
        for name in "".join(piece.text for piece in pending.argument()).split(","):
            load_package(name.strip(), macros)
            if (path := self.find(name.strip(), here, ".sty")) and path not in self.packages:
                self.packages.add(path)
                found += self.pieces(self.sources.include(path, here))
        return found

    def expanded(self, pieces: list[Piece], macros: Macros) -> Expansion:
        commands = dict.fromkeys(_TAKING, partial(self.take, macros=macros))
        commands |= dict.fromkeys(_USING, partial(self.use_package, macros=macros))
        return macros.expand(pieces, commands)


def _tokens(text: str, start: int) -> Iterator[LatexToken | None]:
    """Yield the tokens of text, and None at the end of each paragraph."""
    while start < len(text):
        end = _PARAGRAPH.match(text, start).end()  # type: ignore[union-attr]
        is_cut = (
            end - start > _LONGEST_CHUNK
            and (cut := text.find("\n", start + _LONGEST_CHUNK, end)) > 0
        )
        end = cut + 1 if is_cut else end
        walker, position = LatexWalker(text[start:end], tolerant_parsing=True), 0
        context = walker.make_parsing_state()
        while found := re.compile(r"[\\$%]").search(walker.s, position):
            try:
                token = walker.get_token(found.start(), parsing_state=context)
            except LatexWalkerEndOfStream:
                break
            position = token.pos + max(1, token.len)
            token.pos += start
            yield token
        start = end
        if not is_cut:
            yield None


def _structure(name: str, edge: str) -> Passage | None:
    name = name.rstrip("*").lower()
    for kind, names in (("claim", CLAIMS), ("proof", PROOFS)):
        if re.fullmatch(names, name):
            return Passage(edge, kind)
    return Passage("heading", "") if edge == "begin" and re.fullmatch(NEW_TOPICS, name) else None


def _passages(expansion: Expansion) -> Iterator[Passage]:
    text = expansion.text
    body = re.search(r"^[^%\n]*?\\begin\s*\{document\}", text, re.MULTILINE)
    done = body.end() if body else 0  # all before this has been yielded
    kind, closer = "", ""  # of the mathematics that is open
    for token in _tokens(text, done):
        if token is None:
            kind = "" if kind == "inline" else kind
            continue
        what, name, end = token.tok, token.arg, token.pos + token.len
        sign = name if what.startswith("mathmode") else f"{what} {name}"
        if kind and (sign == closer or (closer, sign) == ("$", "$$")):
            yield Passage(kind, text[done : token.pos], expansion, done)
            kind, done = "inline" if sign != closer else "", end
        elif what == "comment":
            if not kind:
                yield Passage("text", text[done : token.pos])
                done = end
            yield Passage("comment", name, expansion, token.pos)
        elif not kind:
            edge = what.partition("_")[0] if what.endswith("environment") else ""
            mark = _structure(name, edge) if edge else None
            mark = Passage("heading", "") if what == "macro" and name in _HEADINGS else mark
            if sign in _CLOSERS:
                kind, closer = "inline" if sign in ("$", "\\(") else "display", _CLOSERS[sign]
            elif edge == "begin" and name.rstrip("*") in DISPLAYS:
                kind, closer, end = "display", f"end_environment {name}", token.pos
            if kind or mark:
                yield Passage("text", text[done : token.pos])
                yield from [mark] if mark else []
                done = end
    yield Passage("display" if kind == "display" else "text", text[done:], expansion, done)


def tex_passages(sources: Sources, root: Source) -> list[Passage]:
    """Return the passages of a LaTeX document."""
    kept = re.compile(rf"\\(?:begin|end)\{{(?:{CLAIMS}|{PROOFS})\}}|\\(?:sub)*section")
    macros = Macros(kept=kept)
    with suppress(ExactBayesError):  # a chapter is still read, though its preamble cannot be
        if root.path and (path := main_file_of(root.path, root.text)):
            main = _Files(sources, sources.include(path, root))
            pieces = main.pieces(main.root)
            main.expanded(list(takewhile(lambda p: p.text != r"\begin{document}", pieces)), macros)
    files = _Files(sources, root)
    expansion = files.expanded(files.pieces(root), macros)
    return [*files.missing, *_passages(expansion)]
