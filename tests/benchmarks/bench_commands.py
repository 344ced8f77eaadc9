"""Each command at three sizes, in a new process."""

import itertools
import random
import tempfile
from pathlib import Path

from tests.benchmarks.bench_documents import chain
from tests.benchmarks.bench_evalues import python
from tests.benchmarks.harness import Case
from tests.checking.networks import premises_of, random_network


def commands(folder, size):
    rng = random.Random(size)

    def likelihood():
        cuts = [0, *sorted(rng.sample(range(1, 1000), size - 1)), 1000]
        return ",".join(str((b - a) / 1000) for a, b in itertools.pairwise(cuts))

    table = ";".join(",".join(str(rng.randint(5, 40)) for _ in range(size)) for _ in range(size))
    sample = ",".join(f"{rng.gauss(0, 1):.3f}" for _ in range(100 * size))
    notes, steps = Path(folder, "notes.tex"), Path(folder, "steps.md")
    notes.write_text(chain(5 * size))
    lines = (f"= x^2 + 2x + {k} - {k - 1}" for k in range(5 * size))
    steps.write_text("\n".join(["```derivation", "(x + 1)^2", *lines, "```"]))
    parts, given = (f"c{k}={likelihood()}" for k in range(size)), random_network(rng, size)
    return {
        f"split, {size} x {size}": ["split", likelihood(), *parts],
        f"evalue, a table of {size} x {size}": ["evalue", "independence", table],
        f"evalue, the mean of {100 * size:,}": ["evalue", "normal_mean", "--", sample],
        f"check, {5 * size} steps": ["check", steps],
        f"proofread, {5 * size} steps": ["proofread", notes],
        f"derive, {size} nodes": ["derive", f"P(X0|X{size - 1})", "--given", *premises_of(*given)],
    }


def cases():
    for size in (3, 11, 33):
        with tempfile.TemporaryDirectory() as folder:
            for name, words in commands(folder, size).items():
                yield Case(name, python("-m", "exact_bayes", *words))
