"""E-values of conjugate models, beside sampling in NumPy."""

import subprocess
import sys
from functools import reduce
from operator import and_
from pathlib import Path

import numpy as np
from scipy.special import xlogy

import exact_bayes as eb
from tests.benchmarks.harness import Case


def sampled(counts, fitted, draws=10**6):
    """The share of Dirichlet draws whose likelihood is at most that of the fitted cells."""
    counts, rng = np.ravel(counts).astype(float), np.random.default_rng(0)
    cut, step = xlogy(counts, np.ravel(fitted)).sum(), 10**5
    blocks = (np.log(rng.dirichlet(counts + 1, step)) @ counts for _ in range(draws // step))
    return sum(np.count_nonzero(block <= cut) for block in blocks) / draws


def genotype_sampling(counts):
    p = (2 * counts[0] + counts[1]) / (2 * sum(counts))
    return {"NumPy, 10^6 draws": lambda: sampled(counts, [p * p, 2 * p * (1 - p), (1 - p) ** 2])}


def table_sampling(table):
    fitted = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum() ** 2
    return {"NumPy, 10^6 draws": lambda: sampled(table, fitted)}


def python(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def cases():
    rng = np.random.default_rng(1)
    for counts, value in (
        ([5, 5, 10], "0.0862692039788073558028637"),
        ([298, 489, 213], "0.8949553983659385227119969"),
        ([250000, 501000, 249000], "0.1350634855340285937591778"),
    ):
        yield Case(
            f"hardy_weinberg, n = {sum(counts):,}",
            lambda c=counts: eb.hardy_weinberg(c).value,
            genotype_sampling(counts),
            10,
            value,
        )
    yield Case(
        "hardy_weinberg, n = 4 * 10^12",
        lambda: eb.hardy_weinberg([10**12 + 10**6, 2 * 10**12, 10**12]).value,
    )
    yield Case(
        "hardy_weinberg, 100 digits", lambda: eb.hardy_weinberg([5, 5, 10], digits=100).value
    )
    yield Case("hardy_weinberg, printed with its sev", lambda: repr(eb.hardy_weinberg([5, 5, 10])))
    pairs = rng.choice(39, (2000, 2))
    yield Case("hardy_weinberg, 39 alleles from pairs", lambda: eb.hardy_weinberg(pairs).value)
    for side in (2, 10, 32, 100):
        table = rng.poisson(200, (side, side))
        peers = table_sampling(table) if side <= 10 else {}
        yield Case(
            f"independence, {side} x {side}",
            lambda t=table: eb.independence(t).value,
            peers,
            50 if side == 10 else None,
        )
    for size in (10, 1000, 100_000):
        data = rng.normal(size=size)
        yield Case(f"normal_mean, {size:,} floats", lambda x=data: eb.normal_mean(x).value)
    x, y = rng.normal(size=(2, 100)).round(2)
    yield Case("two_means, unequal variances", lambda: eb.two_means(x, y).value)
    for rows, columns in ((100, 3), (1000, 30)):
        design, response = rng.normal(size=(rows, columns)), rng.normal(size=rows)
        yield Case(
            f"regression, {rows:,} x {columns}",
            lambda a=design, b=response: eb.regression(a, b).value,
        )
    vectors = rng.normal(size=(100, 10))
    yield Case("multivariate_mean, 100 x 10", lambda: eb.multivariate_mean(vectors).value)
    genotypes, pair = eb.Dirichlet([6, 6, 11]), eb.Beta(9, 3) * eb.Beta(2, 6, name="q")
    for name, posterior, text in (
        ("a point", eb.Beta(6, 3), "p = 0.4"),
        ("a polynomial", genotypes, "p2^2 = 4*p1*p3"),
        (
            "an ordering of 10",
            eb.Dirichlet(rng.poisson(20, 10)),
            " <= ".join(f"p{i + 1}" for i in range(10)),
        ),
        ("a search", pair, "asin(sqrt(p)) - asin(sqrt(q)) = 0.2"),
    ):
        peers = genotype_sampling([5, 5, 10]) if posterior is genotypes else {}
        yield Case(
            f"evalue of text, {name}", lambda m=posterior, h=text: eb.evalue(m, h).value, peers
        )
    for count in (10, 100, 1000):
        loci = rng.multinomial(500, [0.36, 0.48, 0.16], count)
        yield Case(
            f"& of {count:,} loci",
            lambda c=loci: reduce(and_, map(eb.hardy_weinberg, c)).value,
            items=count,
            note="a locus",
        )
    sides = rng.multinomial(100, [0.36, 0.48, 0.16], (30, 2))
    yield Case(
        "an and of 30 two-way ors",
        lambda: eb.conjunction(eb.hardy_weinberg(a) | eb.hardy_weinberg(b) for a, b in sides).value,
    )
    sympy = {"import sympy": python("-c", "import sympy")}
    yield Case(
        "a new process: import exact_bayes", python("-c", "import exact_bayes"), sympy, 1 / 1.2
    )
    yield Case(
        "a new process: the evalue command",
        python("-m", "exact_bayes", "evalue", "hardy-weinberg", "5,5,10"),
        sympy,
    )
    yield Case(
        "a new process: the split command",
        python("-m", "exact_bayes", "split", "0.2", "0.9", "0.025"),
        sympy,
    )
    page = Path(__file__).parents[2] / "docs" / "paper-theory-change.md"
    yield Case(
        "a new process: the check command, on a paper",
        python("-m", "exact_bayes", "check", page),
        sympy,
    )
    yield Case("a new process: python -m exact_bayes", python("-m", "exact_bayes"), sympy)
