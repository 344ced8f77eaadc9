"""Scans beside the compiled exact tests, sampling, and the chi-square and t tests of SciPy.

Times are for one row. The note on each case gives the share of each route.
"""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special, stats

from exact_bayes import batch
from tests.batch.samples import mixed, spectrum, write_plink
from tests.benchmarks.harness import Case

SITES = 10**6


def snphwe(rows):
    from snphwe import snphwe as test

    return [test(het, first, second) for first, het, second in rows]


def plink(folder, counts, people):
    """Return a call that runs plink2 --hardy on its own compressed format, as it is fastest."""
    prefix = Path(folder) / f"sites{people}"
    run = partial(subprocess.run, check=True, capture_output=True)
    if shutil.which("plink2"):
        write_plink(prefix, counts, people)
        run(["plink2", "--bfile", prefix, "--make-pgen", "--out", prefix])
        prefix.with_suffix(".bed").unlink()
    return partial(run, ["plink2", "--pfile", prefix, "--hardy", "--out", prefix])


def sampling(counts):
    rng, values = np.random.default_rng(0), []
    for site in counts:
        f = (2 * site[0] + site[1]) / (2 * site.sum())
        best = special.xlogy(site, [f * f, 2 * f * (1 - f), (1 - f) ** 2]).sum()
        values.append((np.log(rng.dirichlet(site + 1, 10**5)) @ site <= best).mean())
    return values


def chi_square(counts):
    with np.errstate(all="ignore"):
        if counts.ndim == 2:
            a, b, c = counts.T.astype(float)
            ratio = (4 * a * c - b * b) / ((2 * a + b) * (2 * c + b))
            return stats.chi2.sf((a + b + c) * ratio**2, 1)
        total = counts.sum(axis=(1, 2), keepdims=True)
        fitted = counts.sum(axis=2, keepdims=True) * counts.sum(axis=1, keepdims=True) / total
        freedom = (counts.shape[1] - 1) * (counts.shape[2] - 1)
        return stats.chi2.sf(((counts - fitted) ** 2 / fitted).sum(axis=(1, 2)), freedom)


def scan_case(name, test, data, peers=None, target=None, read="value", **options):
    routes = test(data, **options).routes
    rows = sum(routes.values())
    note = ", ".join(f"{route} {100 * count / rows:.3g}%" for route, count in routes.items())
    return Case(
        name, lambda: getattr(test(data, **options), read), peers or {}, target, None, rows, note
    )


def all_distinct(rng, counts):
    return rng.permutation(np.unique(counts, axis=0))


def genome_cases(rng):
    for people, sites in ((2500, SITES), (500_000, 5000)):  # as many as plink2 has room for
        counts, name = spectrum(rng, SITES, people), f"Hardy-Weinberg, 10^6 sites of {people:,}"
        case, part = partial(scan_case, test=batch.hardy_weinberg, data=counts), counts[:sites]
        with tempfile.TemporaryDirectory() as folder:
            peers = {
                "snphwe": partial(snphwe, part.tolist()),
                "plink2 --hardy": plink(folder, part, people),
            }
            yield case(name.replace("10^6", f"{sites:,}"), data=part, peers=peers, target=2)
        peers = {"sampling 10^5 draws": partial(sampling, counts[::10_000])}
        sampled = case(f"{name}, beside sampling", peers=peers, target=10_000)
        yield replace(sampled, peer_scale=10_000)
        yield case(f"{name}, one thread", threads=1)
        yield case(f"{name}, sev", read="sev")
        yield case(f"{name}, one-sided", alternative="excess")
    for sites, missing in ((10, 0), (100, 0), (10**4, 0), (SITES, 0.02), (10 * SITES, 0)):
        counts = spectrum(rng, sites, 2500, missing)
        name = f"Hardy-Weinberg, {sites:,} sites of 2,500" + ", 2% missing" * bool(missing)
        yield scan_case(
            name, batch.hardy_weinberg, counts, {"chi-square": partial(chi_square, counts)}
        )


def distinct_cases(rng):
    f = rng.uniform(0.05, 0.5, 300_000)
    shares = np.column_stack([f * f, 2 * f * (1 - f), (1 - f) ** 2])
    common = rng.multinomial(rng.integers(500, 100_000, len(f)), shares)
    scan = spectrum(rng, 500_000, 500_000, missing=0.02)
    rare = np.column_stack([rng.integers(0, top, 300_000) for top in (20, 300, 100_000)])
    for name, counts, target in [
        ("counts of 20 or more, near equilibrium", common[common.min(axis=1) >= 20], 1 / 2),
        ("counts of 20 or more, far from it", rng.integers(20, 5000, (300_000, 3)), 1 / 2),
        ("a count under 20, near equilibrium", scan[scan.min(axis=1) < 20], 1 / 5),
        ("a count under 20, far from it", rare, 1 / 5),
        ("every regime", mixed(rng, (3,), 40_000), 1 / 5),
    ]:
        rows = all_distinct(rng, counts)
        peers = {"chi-square": partial(chi_square, rows)}
        yield scan_case(
            f"Hardy-Weinberg, distinct, {name}", batch.hardy_weinberg, rows, peers, target
        )


def table_cases(rng):
    for side, rows in ((2, 200_000), (3, 50_000), (10, 3000)):
        for size, target in ((400, 1 / 2), (8, 1 / 5)):
            tables = rng.poisson(rng.uniform(size / 2, size * 2, (rows, 1, 1)), (rows, side, side))
            for test in (batch.independence, batch.homogeneity):
                name = f"{test.__name__}, {side} by {side}, about {size} in a cell"
                peers = {"chi-square": partial(chi_square, tables)}
                yield scan_case(name, test, tables, peers, target if side == 2 else None)


def cases():
    rng = np.random.default_rng(8)
    yield from genome_cases(rng)
    yield from distinct_cases(rng)
    yield from table_cases(rng)
    for size, rows in ((5, 100_000), (50, 100_000), (500, 10_000)):
        data = rng.normal(0.1, 1, (rows, size))
        peers = {"t test": partial(stats.ttest_1samp, data, 0, axis=1)}
        yield scan_case(f"normal_mean, samples of {size}", batch.normal_mean, data, peers)
