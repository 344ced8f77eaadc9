"""Scans against the single tests, which work in ball arithmetic from exact numbers."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import exact_bayes as eb
from exact_bayes import batch
from exact_bayes.batch.tails import saddle, series, tabulated
from exact_bayes.batch.tails.distribution import LevelDistribution, leeway
from exact_bayes.data.floats import as_meant
from exact_bayes.exact.numbers import read_number
from tests.batch.samples import mixed

DIGITS = {"rel": 5e-11, "abs": 0}


def assert_agree(scan, singles, sev=True):
    for row, single in enumerate(singles):
        assert scan.log10[row] == pytest.approx(float(single.log10), rel=5e-11, abs=1e-300)
        if single.log10 > -300:
            assert scan.value[row] == pytest.approx(float(single), **DIGITS)
        if sev:
            assert (scan.dim[row], scan.dim_null[row]) == (single.dim, single.dim_null)
            logarithm = float(sp.log(single.sev)) / math.log(10)
            assert scan.log10_sev[row] == pytest.approx(logarithm, rel=5e-11, abs=1e-15)
            if logarithm > -300:
                assert scan.sev[row] == pytest.approx(float(single.sev), **DIGITS)


def check(name, data, sev=True, **options):
    scan = getattr(batch, name)(data, **options)
    assert_agree(scan, [getattr(eb, name)(row, **options) for row in data], sev)
    return scan


N = 10**7
SITES = [
    *([0, 0, 0], [1, 0, 0], [0, 1, 0], [N, 0, 0]),  # no calls, one person, monomorphic
    *([2499, 1, 0], [N - 1, 1, 0], [N - 1, 0, 1], [0, 2, 499_998]),  # singletons, doubletons
    *([25, 50, 25], [2_500_000, 5_000_000, 2_500_000], [2_500_000, 4_999_999, 2_500_001]),
    *([0, N, 0], [N // 2, 0, N // 2], [1, 2498, 1], [1200, 30, 1270], [0, 1020, 0]),  # failures
    *([2_540_000, 4_920_000, 2_540_000], [10, 21, 10], [9, 200, 1000]),
    *([10**12 + 7, 2 * 10**12, 10**12 + 10**6], [10**18, 10**9, 3], [10**18, 0, 1]),
]


def test_sites_of_every_kind():
    assert "single test" not in check("hardy_weinberg", SITES).routes


COUNTS = st.integers(0, 7).flatmap(lambda power: st.integers(0, 10**power))


@settings(max_examples=30)
@given(st.lists(COUNTS, min_size=3, max_size=3), st.sampled_from(["flat", "jeffreys"]))
def test_any_site(site, prior):
    check("hardy_weinberg", [site], prior=prior)


MODELS = [
    ("hardy_weinberg", (3,)),
    ("independence", (2, 2)),
    ("homogeneity", (2, 3)),
    ("independence", (4, 3)),
]
OPTIONS = [
    {},
    {"prior": "Jeffreys", "keep_empty": True},
    {"prior": 2.3, "reference": "maxent"},
    {"prior": 1.12345678912345678},
    {"prior": 0.5, "reference": "prior"},
]


@pytest.mark.parametrize(("name", "shape"), MODELS)
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.slow
def test_every_regime(name, shape, options):
    data = mixed(np.random.default_rng(len(str(options))), shape, 8 if options else 24)
    assert "single test" not in check(name, data, not options, **options).routes


@pytest.mark.slow
@pytest.mark.parametrize(("name", "shape"), [*MODELS, ("homogeneity", (6, 5))])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_regime_at_length(name, shape, options):
    check(name, mixed(np.random.default_rng(1), shape, 40), **options)


def test_large_tables():
    scan = check("independence", mixed(np.random.default_rng(2), (12, 12), 4), keep_empty=True)
    assert "single test" not in scan.routes


@pytest.mark.parametrize("name", ["independence", "homogeneity"])
def test_empty_lines_are_dropped_with_their_alphas(name):
    tables = [
        [[3, 0, 9], [0, 0, 0], [8, 0, 1]],
        [[0, 4, 9], [0, 7, 2], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 0], [2, 5, 1]],
        [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
    ]
    check(name, tables)
    alphas = np.arange(1, 10).reshape(3, 3)
    check(name, tables, prior=alphas + 1, reference=alphas[::-1] / 8)


def test_the_single_test_takes_what_has_no_bounded_surprise():
    sites = [[5, 0, 10], [5, 5, 10], [5, 0, 10]]
    scan = check("hardy_weinberg", sites, prior="jeffreys", reference="flat")
    assert scan.routes == {"fixed contour": 1, "single test": 2}


@pytest.mark.parametrize(("alternative", "sign"), [("excess", "<="), ("lack", ">=")])
def test_one_sided(alternative, sign):
    sites = [[5, 5, 10], [2, 30, 4], [1, 2, 1], [9, 0, 0], [0, 7, 0], [40, 0, 1]]
    scan = batch.hardy_weinberg(sites, alternative=alternative)
    posteriors = [eb.hardy_weinberg(site).posterior for site in sites]
    assert_agree(scan, [eb.evalue(p, f"p2^2 {sign} 4*p1*p3") for p in posteriors], sev=False)
    assert scan.sev is None


def test_the_methods_agree_wherever_they_answer():
    rng = np.random.default_rng(3)
    cells = np.floor(10 ** rng.uniform(-0.5, 5, (3, 2000))) + np.eye(3)[:, :1]
    y = 10 ** rng.uniform(-8, 0, 2000) * cells.sum(axis=0)
    sizes = np.vstack([cells, cells.sum(axis=0)])
    distribution = LevelDistribution(
        y, 1 + (cells == 0).sum(axis=0) / 2, sizes, (1, 1, 1, 3), (1, 1, 1, -1), 2
    )
    with np.errstate(all="ignore"):
        expected = saddle.log_tail(distribution)
        for method in (series, tabulated):
            found = method.log_tail(distribution)
            answered = ~np.isnan(found)
            assert answered.sum() > 500
            assert found[answered] == pytest.approx(expected[answered], **DIGITS)


@pytest.mark.parametrize("shift", [0, 0.125, 0.5, 1, 2.5])
def test_the_fixed_contour_holds_on_both_sides_of_the_end_of_its_tables(shift):
    rng = np.random.default_rng(5)
    y = 10 ** rng.uniform(-1, 4, 1000)
    cells = 1 + y * 10 ** rng.uniform(-1, 1.5, (3, 1000))
    sizes, steepest = np.vstack([cells, cells.sum(axis=0)]), 2 * max(shift, 1 - shift)
    distribution = LevelDistribution(
        y, np.ones(1000), sizes, (shift, shift, shift, 3 * shift), (1, 1, 1, -1), steepest
    )
    with np.errstate(all="ignore"):
        found, expected = tabulated.log_tail(distribution), saddle.log_tail(distribution)
    answered = ~np.isnan(found + expected)
    assert answered.sum() > 900
    assert (abs(found - expected) <= 2e-11 * leeway(expected))[answered].all()


def samples(size):
    rng = np.random.default_rng(size)
    noise = rng.normal(size=(6, size))
    return noise + np.array([[0], [0.5], [3], [1e3], [1e12], [1e-4 - noise[5].mean()]])


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (2, {}),
        (300, {}),
        (3, {"prior": "flat"}),
        (7, {"prior": "jeffreys", "reference": "flat"}),
        (1, {"prior": eb.NormalGamma(1, 2, 3, 4)}),
        (9, {"prior": eb.NormalGamma(0.1, 0.5, 0.7, 2), "reference": "1/sigma", "mu": 0.3}),
        (5, {"sd": 2}),
        (5, {"sd": "1/3", "prior": eb.Normal(1, 2), "mu": 1}),
    ],
    ids=str,
)
def test_normal_means(size, options):
    scan = check("normal_mean", samples(size), **options)
    assert "single test" not in scan.routes


def test_measurements_mean_what_they_mean_to_the_single_test():
    rows = [[0.1, 0.2, 0.6], [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.4], [1e200, 3e200, 4e200]]
    check("normal_mean", [[1e-160, 3e-160, 4e-160]])
    check("normal_mean", [[1e-160, 3e-160, 4e-160]], sd=1e-160)
    check("normal_mean", rows, mu=0.3)
    assert "single test" not in check("normal_mean", rows[1:2], mu=10**9).routes
    check("normal_mean", [["1/3", "20%", "1e-3"], ["0.3", "0.3000000000000000001", "0.3"]], mu=0.3)
    check("normal_mean", np.array([[2**60 + 1, 2**60 + 2, 2**60 + 4]]), mu=2**60)
    for kind in (np.float32, np.float16):
        check("normal_mean", np.vstack([samples(40)[:3], np.arange(40) / 7]).astype(kind), False)


def test_float32_is_read_as_the_single_test_reads_it():
    rng = np.random.default_rng(4)
    values = (rng.normal(size=3000) * 10.0 ** rng.integers(-14, 9, 3000)).astype(np.float32)
    assert as_meant(values).tolist() == [float(Fraction(read_number(v))) for v in values]


def test_summaries_and_a_mean_for_each_sample():
    columns = {"N": [3, 10**7, 25], "mean": [1.5, 0.101, 7], "std": [0.4, 2, 3]}
    means = [0, 0.1, 7]
    rows = zip(*columns.values(), means, strict=True)
    singles = [eb.normal_mean(eb.Summary(*row), mu) for *row, mu in rows]
    scan = batch.normal_mean(columns, means)
    assert_agree(scan, singles)
    assert "single test" not in scan.routes
