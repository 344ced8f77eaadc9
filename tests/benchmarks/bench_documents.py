"""Proofreading, beside Math-Verify. `DOCUMENTS` may name a pattern of real files to time too."""

import contextlib
import glob
import io
import itertools
import os
import random
import re
from pathlib import Path

from exact_bayes import proofread
from exact_bayes.cli.main import main
from tests.benchmarks.harness import Case

SAMPLE = 150


def by_math_verify(pairs):
    from math_verify import parse, parser, verify

    # It remembers its last 20 formulas, which would be the whole of a short chain.
    parser.parse_latex_cached.cache_clear()
    parser.extract_latex.cache_clear()
    return sum(verify(parse(f"${left}$"), parse(f"${right}$")) for left, right in pairs)


def links_of(text):
    """Return the two sides of each row that begins with `&=`."""
    rows = (re.split(r"& *=", row.rstrip("\\ "), maxsplit=1) for row in text.split("\n"))
    return [(a[-1], b[1]) for a, b in itertools.pairwise(rows) if b[1:] and not b[0].strip()]


def chain(steps):
    rows = (rf"&= \frac{{x + {k}}}{{(x + 1)(x + {k})}} \\" for k in range(2, steps + 2))
    return "\n".join([r"\begin{align}", r"f &= \frac{1}{x + 1} \\", *rows, r"\end{align}"])


def by_command(files):
    with contextlib.redirect_stdout(io.StringIO()):
        return main(["proofread", *files])


def cases():
    for steps in (5, 50, 200):
        text = chain(steps)
        peers = {"Math-Verify": lambda t=text: by_math_verify(links_of(t))}
        yield Case(f"a chain of {steps} steps", lambda t=text: proofread(text=t), peers, target=2)
    if files := sorted(glob.glob(os.environ.get("DOCUMENTS", ""))):
        links = [link for name in files for link in links_of(Path(name).read_text("utf-8"))]
        sample = random.Random(0).sample(links, min(SAMPLE, len(links)))
        yield Case(
            f"{len(files)} documents",
            lambda: by_command(files),
            {"Math-Verify": lambda: by_math_verify(sample)},
            target=2,
            peer_scale=len(links) / len(sample),
        )
