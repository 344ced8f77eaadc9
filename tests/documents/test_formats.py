"""The five formats, the command, its page, and files that are broken or too large."""

import json
import random
import re
from html.parser import HTMLParser

import pytest

from exact_bayes import ExactBayesError, InputError, LimitError, proofread
from exact_bayes.cli.main import main
from tests.documents.test_steps import STEPS

ROWS = "v &= np - np^2 \\\\\n&= np(1 + p)\n"
ALIGNED = f"$$\n\\begin{{aligned}}\n{ROWS}\\end{{aligned}}\n$$"
CODE = "```{r}\n$$ 1 = 2 $$\n```\n"
NOTEBOOK = {"cells": [{"cell_type": k, "source": [ALIGNED]} for k in ("code", "markdown")]}
FILES = {
    "a.tex": (f"\\begin{{document}}\n% $$ 1 = 2 $$\n\\begin{{align}}\n{ROWS}\\end{{align}}", 5),
    "a.md": (f"`$$ 1 = 2 $$` costs \\$5.\n\n{ALIGNED}\n", 6),
    "a.qmd": (f"{CODE}\n{ALIGNED} {{#eq-v}}\n", 8),
    "a.Rmd": (f"{CODE}\n\\begin{{align}}\n{ROWS}\\end{{align}}\n", 7),
    "a.ipynb": (json.dumps(NOTEBOOK), 4),
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return name

    return write


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_line_of_the_slip(write, capsys, name, saved):
    text, line = FILES[name]
    assert main(["proofread", write(name, saved(text)), "--json"]) == 1
    steps = json.loads(capsys.readouterr().out)["steps"]
    found = [(step["file"], step["line"], step["status"]) for step in steps]
    assert found == [(name, line - 1, "assumed"), (name, line, "refuted")]
    assert steps[1].get("cell") == (2 if name.endswith("ipynb") else None)
    assert steps[1]["source"] == "&= np(1 + p)"


def test_inputs_are_followed_through_macros_and_folders(write):
    write("parts/macros.tex", r"\def\sq#1{#1^2} \DeclareMathOperator{\V}{Var}")
    write("parts/one.tex", "\n\\[ \\V(2X) = \\sq{2} \\V(X) \\]\n\\[ \\sq{3} = 6 \\]")
    text = r"\input{parts/macros}\newcommand{\chap}[1]{\include{parts/#1}}\chap{one}\input{gone}"
    steps = proofread(write("main.tex", text)).steps
    found = {(step.file, step.line, step.status) for step in steps}
    one = "parts/one.tex"
    assert found == {("main.tex", 1, "unread"), (one, 2, "proved"), (one, 3, "refuted")}


@pytest.mark.parametrize(
    ("files", "front"),
    [
        ({"m.tex": r"\newcommand{\sq}[1]{#1^2}"}, "---\noutput:\n  in_header: m.tex\n---\n"),
        ({"index.Rmd": r"\newcommand{\sq}[1]{#1^2}"}, ""),
        ({"_m.qmd": "```{=latex}\n\\def\\sq#1{#1^2}\n```\n"}, "{{< include _m.qmd >}}\n"),
        (
            {
                "_quarto.yml": "include-in-header:\n  - file: m.html",
                "m.html": r'MathJax = {tex: {macros: {sq: ["\\left(#1\\right)^2", 1]}}}',
            },
            "",
        ),
    ],
)
def test_macros_come_from_a_projects_headers(write, files, front):
    for name, text in files.items():
        write(name, text)
    (step,) = proofread(write("a.Rmd", front + "\n$$ \\sq{3} = 9 $$")).steps
    assert step.status == "proved"


def test_exit_codes(write, capsys):
    good, wrong = write("good.md", "$$ 1 + 1 = 2 $$ $$ \\nosuch = 1 $$"), write("b.md", ALIGNED)
    assert main(["proofread", good]) == 0
    assert main(["proofread", "gone.md", wrong]) == 2
    printed = capsys.readouterr()
    assert "gone.md" in printed.err and "b.md:4: refuted" in printed.out


def test_the_page_keeps_text_as_text(write, tmp_path):
    text = (
        ALIGNED
        + r"""
    $$ \text{<script>a</script>} = \href{javascript:a}{x} $$ $$ \frac{<img src=x>} = 1 $$"""
    )
    assert main(["proofread", write("<b>.md", text), "--html", "page.html"]) == 1
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := (tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not {"script", "img", "link"} & {tag for tag, _ in tags}
    assert all(a.get("href", "#").startswith("#") and "src" not in a for _, a in tags)
    assert [a["class"] for tag, a in tags if tag == "section"] == ["refuted", "unread", "unread"]
    assert "<math" in page and "the sides are" in page and "&lt;b&gt;.md" in page


def test_the_page_cannot_replace_a_source(write, tmp_path):
    assert main(["proofread", write("a.md", ALIGNED), "--html", "a.md"]) == 2
    assert (tmp_path / "a.md").read_text(encoding="utf-8") == ALIGNED


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("x " * 2_600_000, LimitError, "characters in a file"),
        (r"\def\a{\a\a} \[ \a \]", LimitError, "macro"),
        (r"\input{a}", InputError, "includes itself"),
        ("\0", InputError, "UTF-8"),
    ],
    ids=range(4),
)
def test_refusals(write, text, error, message):
    with pytest.raises(error, match=message):
        proofread(write("a.tex", text))


@pytest.mark.parametrize("arguments", [{}, {"path": 3}, {"path": "$$ 1 = 1 $$"}, {"text": b"x"}])
def test_bad_arguments(arguments):
    with pytest.raises(InputError):
        proofread(**arguments)


def mutated(rng):
    pieces = re.findall(r"\\[A-Za-z]+|.", rng.choice(STEPS)[0])
    others = re.findall(r"\\[A-Za-z]+|\\\\|.", rng.choice(STEPS)[0] + r"{}^_&|,;$'\\\dots")
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(pieces))
        pieces[place : place + rng.randint(0, 2)] = rng.sample(others, rng.randint(0, 2))
    return "".join(piece + " " * (piece[0] == "\\") for piece in pieces)


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
def test_mutated_text_raises_only_our_errors(seed):
    from exact_bayes import check

    rng, seen = random.Random(seed), set()
    for _ in range(100):
        text = mutated(rng)
        seen |= {step.status for step in proofread(text=f"$$ {text}\n$$", timeout=0.2).steps}
        try:
            check(text, timeout=0.05)
        except ExactBayesError:
            seen.add("refused")
    assert {"unread", "refuted", "refused"} <= seen


@pytest.mark.slow
def test_many_files_are_reported_in_order(write, capsys):
    names = [write(f"{n}.md", f"$$ 1 + {n} = 5 $$") for n in range(9)]
    assert main(["proofread", *names, "gone.md", "--json", "--given", "n natural"]) == 2
    steps = json.loads(capsys.readouterr().out)["steps"]
    assert [step["file"] for step in steps] == names
    assert [step["file"] for step in steps if step["status"] == "proved"] == ["4.md"]


def test_macros_come_from_a_jekyll_layout(tmp_path):
    (tmp_path / "_layouts").mkdir()
    macros = r'MathJax.Hub.Config({TeX: {Macros: {sq: ["{#1}^2", 1]}}});'
    (tmp_path / "_layouts" / "post.html").write_text(macros)
    (tmp_path / "a.md").write_text("---\nlayout: post\n---\n$$ \\sq{3} = 9 $$")
    assert [step.status for step in proofread(tmp_path / "a.md").steps] == ["proved"]


PREAMBLE = r"\documentclass{book}\usepackage{physics}\newcommand{\half}{\frac12}\begin{document}"
CHAPTER = r"\[ \dv{x} \qty(\half x^2) = x \] \[ \pdv[2]{(x^3 y)}{x} = \abs{-6} x y \]"


@pytest.mark.parametrize(
    ("main", "first_line"),
    [(r"\include{parts/one}", ""), ("", "% !TEX root = ../main.tex")],
)
def test_a_chapter_has_the_preamble_of_its_main_file(tmp_path, main, first_line):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.tex").write_text(PREAMBLE + main + r"\[ 1 = 2 \]\end{document}")
    (tmp_path / "parts" / "one.tex").write_text(f"{first_line}\n{CHAPTER}")
    assert [s.status for s in proofread(tmp_path / "parts" / "one.tex").steps] == ["proved"] * 2


def test_another_document_lends_no_preamble(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.tex").write_text(PREAMBLE + r"\end{document}")
    (tmp_path / "parts" / "one.tex").write_text(CHAPTER)
    assert [s.status for s in proofread(tmp_path / "parts" / "one.tex").steps] == ["unread"] * 2


def test_mathjax_may_require_a_package():
    report = proofread(text=r"$$ \require{physics} \pdv{(x^2 y)}{x}{y} = 2x $$")
    assert [step.status for step in report.steps] == ["proved"]
