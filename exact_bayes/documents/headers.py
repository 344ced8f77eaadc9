"""Where a file takes its macros from: its front matter, its project's settings, its main file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from exact_bayes.documents.sources import FOLDERS_ABOVE, read_text
from exact_bayes.exact.errors import ExactBayesError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*\n|", re.DOTALL)
_HEADER_FILE = re.compile(r"^[^#\n]*?([\w./-]+\.(?:tex|sty|html|jax|js))\b", re.MULTILINE)
_CHAPTER = re.compile(r"[\w./-]+\.[Rr]md\b")
_LAYOUT = re.compile(r"^layout: *([\w-]{1,50})", re.MULTILINE)
_CLASS = re.compile(r"^[^%\n]*\\documentclass(?:\[([^]]*)\])?\s*\{(\w*)", re.MULTILINE)
_ROOT = re.compile(r"^% *! *tex +root *= *(.{1,200}?) *$", re.MULTILINE | re.IGNORECASE)
_FOLDERS_TO_MAIN, _MOST_CANDIDATES = 6, 200
_SETTINGS = ("_quarto.yml", "_metadata.yml", "_output.yml")
_RENDERER = re.compile("mathjax|katex", re.IGNORECASE)
_MACROS = re.compile(r"""[Mm]acros["']?\s*[:=]""")
_MACRO = re.compile(r"""([A-Za-z]+)["']?\s*:\s*\[?\s*(["'])(.*?)\2\s*(?:,\s*(\d)\s*])?""")


def _named_in(settings: str, folder: Path) -> Iterator[Path]:
    paths = (folder / name for name in _HEADER_FILE.findall(settings[:20_000]) if len(name) < 200)
    return (path for path in paths if path.is_file())


def _front_matter(text: str) -> str:
    return _FRONT_MATTER.match(text)[0]  # type: ignore[index]


def _as_latex(text: str) -> str:
    """Return the `macros` of MathJax or KaTeX as definitions. Other text stays as it is."""
    if not (_RENDERER.search(text) and (found := _MACROS.search(text))):
        return text
    return "\n".join(
        rf"\newcommand{{\{name}}}[{count}]{{{body}}}".replace("\\\\", "\\")
        for name, _, body, stated in _MACRO.findall(text, found.end())
        if re.search(r"[\\#]", body)  # else it is another setting
        for count in [stated or max(re.findall(r"#(\d)", body), default=0)]
    )


def _chapters_before(path: Path) -> list[Path]:
    """Return the files that bookdown joins before one: those listed, or else its index."""
    path = path.resolve()
    for folder in path.parents[: FOLDERS_ABOVE + 1]:
        settings = folder / "_bookdown.yml"
        names = _CHAPTER.findall(read_text(settings)[:20_000]) if settings.is_file() else []
        chapters = [(folder / name).resolve() for name in names if len(name) < 200]
        if path in chapters:
            return list(filter(Path.is_file, chapters[: chapters.index(path)]))
    index = path.with_name("index.Rmd")
    return [index] if index != path and index.is_file() else []


def headers_of(path: Path, text: str) -> Iterator[str]:
    """Yield the LaTeX that is in force before a file begins."""
    found: list[Path] = []
    layout = _LAYOUT.search(_front_matter(text))
    for folder in reversed(path.resolve().parents[: FOLDERS_ABOVE + 1]):
        for settings in filter(Path.is_file, (folder / name for name in _SETTINGS)):
            found += _named_in(read_text(settings), folder)
        found += filter(Path.is_file, [folder / "_config.yml"])
        if layout:
            found += filter(Path.is_file, [folder / "_layouts" / f"{layout[1]}.html"])
    for chapter in _chapters_before(path) if path.suffix.lower() == ".rmd" else ():
        found += [*_named_in(_front_matter(read_text(chapter)), chapter.parent), chapter]
    found += _named_in(_front_matter(text), path.parent)
    return (_as_latex(read_text(header)) for header in dict.fromkeys(found))


def _main_files(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.glob("*.tex"))[:_MOST_CANDIDATES]:
        with suppress(ExactBayesError):
            found = _CLASS.search(text := read_text(path))
            yield from [(path, text)] if found and found[2] != "subfiles" else []


def main_file_of(path: Path, text: str) -> Path | None:
    """Return the LaTeX file that a chapter is part of.

    The chapter names it; or it takes in the chapter or its folder; or it is the only one beside it.
    """
    own, root = _CLASS.search(text), _ROOT.search(text)
    if own and own[2] != "subfiles":
        return None
    if name := (own and own[1] and own[1].removesuffix(".tex") + ".tex") or (root and root[1]):
        return path.parent / name
    path = path.resolve()
    for level, folder in enumerate(path.parents[:_FOLDERS_TO_MAIN]):
        step = re.escape(path.relative_to(folder).with_suffix("").parts[0])
        taking = re.compile(rf"\\(?:input|include|subfile|(?:sub)?import)\s*\{{(?:\./)?{step}\b")
        found = dict(_main_files(folder))
        taken = (main for main in found if taking.search(found[main]))
        if main := next(taken, None) or (len(found) == 1 and not level and min(found)):
            return main
    return None
