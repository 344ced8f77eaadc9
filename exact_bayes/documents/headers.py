"""The macros that a Markdown file takes from its front matter and from its project's settings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from exact_bayes.documents.sources import FOLDERS_ABOVE, read_text

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*\n|", re.DOTALL)
_HEADER_FILE = re.compile(r"^[^#\n]*?([\w./-]+\.(?:tex|sty|html|jax|js))\b", re.MULTILINE)
_CHAPTER = re.compile(r"[\w./-]+\.[Rr]md\b")
_LAYOUT = re.compile(r"^layout: *([\w-]{1,50})", re.MULTILINE)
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
