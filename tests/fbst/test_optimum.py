"""Any hypothesis: s* must be the global supremum."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import xlogy
from sympy import Rational as R

import exact_bayes as eb
from tests.fbst.helpers import MP, agrees, beta_evalue

GENOTYPES = eb.Dirichlet([6, 6, 11])
PAIR = eb.Beta(9, 3, name="p") * eb.Beta(2, 6, name="q")
PLANE = eb.Normal(0, 1, name="x") * eb.Normal(0, 1, name="y")
HW = "0.0862692039788073558028637"


@pytest.mark.parametrize(
    "text",
    [
        "p3 = (1 - sqrt(p1))^2",
        "p2^2 = 4*p1*p3",
        "√p₁ + √p₃ = 1",
        "p2 / (2 sqrt(p1 p3)) = 1",
        "2 log(p2) = log(4 p1) + log(p3)",
    ],
)
def test_hardy_weinberg_however_it_is_written(text):
    result = eb.evalue(GENOTYPES, text, digits=25)
    assert agrees(result.value, HW) and (result.dim_null, result.optimum) == (1, "proved")
    assert dict(result.theta_star) == {"p1": R(9, 64), "p2": R(15, 32), "p3": R(25, 64)}


@pytest.mark.parametrize(
    "text",
    ["p1*p4/(p2*p3) = 1", "p1*p4 = p2*p3", "p1 = (p1 + p2)*(p1 + p3)", "log(p1*p4/(p2*p3)) = 0"],
)
def test_independence_as_an_odds_ratio(text):
    result = eb.evalue(eb.Dirichlet([9, 3, 2, 6]), text, digits=25)
    assert agrees(result.value, "0.05917019487535560692292351")
    assert (result.dim_null, result.optimum) == (2, "proved")


def test_a_named_tests_own_equations_give_its_value():
    for named in (
        eb.independence([[12, 1, 7], [3, 9, 4], [5, 5, 21]]),
        eb.hardy_weinberg([[2], [3, 1], [5, 18, 1], [3, 7, 5, 2]]),
    ):
        general = eb.evalue(named.posterior, named._hypothesis.statement)
        assert (general.value, general.dim_null) == (named.value, named.dim_null)


def test_one_sided_questions():
    assert eb.evalue(eb.Dirichlet([36, 31, 36]), "p2^2 <= 4*p1*p3").exact == 1
    assert eb.evalue(GENOTYPES, "p2^2 > 4*p1*p3").value == eb.hardy_weinberg([5, 5, 10]).value
    assert eb.evalue(GENOTYPES, "p2^2 > 4*p1*p3").sev is None


@pytest.mark.parametrize(
    ("text", "distance", "dim", "optimum"),
    [
        ("x + y = 2", "sqrt(2)", 1, "proved"),
        ("x >= 1 and y >= 2", "sqrt(5)", 2, "proved"),  # a corner
        ("abs(x - 3) + abs(y - 1) <= 1", "sqrt(5)", 2, "proved"),
        ("max(x, y) = 3", "3", 1, "proved"),
        ("x*y = 2", "2", 1, "proved"),
        ("x*y > 2", "2", 2, "proved"),
        ("(x - 3)^2 + (y - 4)^2 = 4", "3", 1, "proved"),
        ("(x - 3)^2 + (y - 4)^2 = 4 and x = y + 1", "sqrt(13)", 0, "proved"),
        ("x^2/4 + y^2/9 >= 1", "2", 2, "proved"),
        ("x <= y and y <= x and x >= 1", "sqrt(2)", 1, "proved"),
        ("(x - 1)*(y - 2) = 0", "1", 1, "proved"),
        ("x = 1 and y != 0", "1", 1, "proved"),
        ("y = cosh(x)", "1", 1, "proved"),
        ("x^2 + y^2 = 9", "3", 1, None),  # every point is optimal
        ("exp(x) + exp(y) = 1", "sqrt(2)*log(2)", 1, "proved"),
        ("x*y = pi", "sqrt(2*pi)", 1, "proved"),
        ("x + y = 1000000", "1000000/sqrt(2)", 1, "proved"),
        ("exp(x/100) + exp(y/100) <= 1", "100*sqrt(2)*log(2)", 2, "proved"),
    ],
)
def test_the_distance_from_the_mode_of_two_normals(text, distance, dim, optimum):
    result = eb.evalue(PLANE, text, digits=20)
    assert agrees(result.value, sp.exp(-(sp.S(distance) ** 2) / 2).n(30), 20)
    assert result.dim_null == dim and optimum in (None, result.optimum)


def test_a_local_search_from_the_mode_would_stop_short():
    """The curve passes near the mode only in a narrow dip, well off to one side."""
    result = eb.evalue(PLANE, "y = 4 - 4*exp(-20*(x - 2)^2)")
    x = np.linspace(-5, 5, 2_000_001)
    nearest = np.min(x**2 + (4 - 4 * np.exp(-20 * (x - 2) ** 2)) ** 2)
    assert float(result) == pytest.approx(np.exp(-nearest / 2), rel=1e-8)
    assert eb.evalue(PLANE, "y >= 4 - 4*exp(-20*(x - 2)^2)") == result


def test_sets_intervals_and_points():
    posterior, p = eb.Beta(6, 3), sp.Symbol("p", positive=True)
    forms = [
        "p = 0.4",
        0.4,
        {"p": 0.4},
        {0.1, 0.4},
        "p in {0.1, 0.4}",
        "p in [0.1, 0.4)",
        "p<0.4 or p>0.999",
    ]
    for form in [
        *forms,
        sp.Interval(0, R(2, 5)),
        sp.FiniteSet(0.4),
        sp.Eq(p, 0.4),
        p <= 0.4,
        "log(p/(1 - p)) = log(2/3)",
    ]:
        assert agrees(eb.evalue(posterior, form).value, beta_evalue(6, 3, "0.4"), 15), form
    assert eb.evalue(posterior, "p = 0").exact == 0
    assert eb.evalue(GENOTYPES, [0.2, 0.3, 0.5]) == eb.multinomial([5, 5, 10], [0.2, 0.3, 0.5])


def test_the_optimum_on_an_edge_of_the_simplex():
    result = eb.evalue(eb.Dirichlet([9, 3, 1, 1]), "p1 <= 0.3 and p2 <= 0.3")
    assert (result.theta_star["p1"], result.theta_star["p2"], result.optimum) == (
        R(3, 10),
        R(3, 10),
        "proved",
    )
    result = eb.evalue(eb.Dirichlet([9, 3, 1]), "p1 <= p2 + p3/3")
    assert dict(result.theta_star) == {"p1": R(1, 2), "p2": R(1, 2), "p3": 0}
    assert eb.evalue(eb.Dirichlet([9, 3, 4, 4, 4]), "p1 + p2 = 1").dim_null == 1
    assert eb.evalue(GENOTYPES, "p1*p2 = 0").exact == 0


@pytest.mark.parametrize("scale", [1, 10**9])
def test_an_ordering_pools_adjacent_violators(scale):
    counts = np.array([3, 8, 5, 9, 20, 14, 30]) * scale
    result = eb.evalue(eb.Dirichlet(counts + 1), " <= ".join(f"p{i}" for i in range(1, 8)))
    pooled = [R(n, 178) for n in (6, 13, 13, 18, 34, 34, 60)]
    assert list(result.theta_star.values()) == pooled and result.optimum == "proved"


def test_an_irrational_optimum_in_many_dimensions_is_proved():
    counts = np.array([3, 8, 5, 9, 20, 14])
    result = eb.evalue(
        eb.Dirichlet(counts + 1), "p1 + 2p2 + 3p3 + 4p4 + 5p5 + 6p6 = 3.5", digits=30
    )
    tilt = MP.findroot(
        lambda t: sum(int(n) * (k - 2.5) / (59 + t * (k - 2.5)) for k, n in enumerate(counts)), 10
    )
    assert agrees(sp.N(result.theta_star["p1"], 40), 3 / (59 - 2.5 * tilt), 38)
    assert result.optimum == "proved" and result.dim_null == 4


def test_unknown_scales():
    sample = eb.normal_mean([3.1, 4.0, 2.2, 5.1, 3.3, 2.8], 2)
    assert eb.evalue(sample.posterior, "mu = 2") == eb.evalue(sample.posterior, "mu <= 2") == sample
    assert eb.evalue(sample.posterior, "mu/sigma <= 2") == eb.coefficient_of_variation(
        [3.1, 4.0, 2.2, 5.1, 3.3, 2.8], 0.5
    )
    rows = [[1, 2], [2, 1], [3, 5], [4, 3], [2, 2], [5, 5]]
    means, correlation = eb.multivariate_mean(rows, [1, 1]), eb.zero_correlation(rows)
    assert eb.evalue(means.posterior, "mu1 = 1, mu2 = 1") == means
    assert eb.evalue(means.posterior, "cov[2, 1] = 0") == correlation


@given(
    *[st.integers(1, 30)] * 4,
    st.sampled_from(
        ["p = q", "p = q^2", "p*q = 0.1", "abs(p - q) <= 0.02", "p^2 + q^2 = 0.5", "p/q >= 2"]
    ),
)
def test_no_point_of_a_grid_beats_the_optimum(a, b, c, d, text):
    t = np.linspace(0, 1, 20001)
    sides = {
        "p = q": [(t, t)],
        "p = q^2": [(t**2, t)],
        "p*q = 0.1": [(10**-t, 10 ** (t - 1))],
        "abs(p - q) <= 0.02": [(0.98 * t + 0.02, 0.98 * t), (0.98 * t, 0.98 * t + 0.02)],
        "p^2 + q^2 = 0.5": [(np.cos(t * np.pi / 2) / 2**0.5, np.sin(t * np.pi / 2) / 2**0.5)],
        "p/q >= 2": [(t, t / 2)],
    }[text]
    result = eb.evalue(eb.Beta(a, b) * eb.Beta(c, d, name="q"), text)

    def height(p, q):
        return xlogy(a - 1, p) + xlogy(b - 1, 1 - p) + xlogy(c - 1, q) + xlogy(d - 1, 1 - q)

    found, best = (
        height(*map(float, result.theta_star.values())),
        max(height(*side).max() for side in sides),
    )
    assert found >= best - 1e-9
    assert result.exact == 1 or found <= best + 1e-4


@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.lists(st.integers(1, 99), min_size=4, max_size=4, unique=True),
)
def test_consistency_conformity_and_monotonicity(a, b, cuts):
    posterior, (w, x, y, z) = eb.Beta(a, b), (n / 100 for n in sorted(cuts))
    inner, outer = (eb.evalue(posterior, f"{low} <= p <= {high}") for low, high in ((x, y), (w, z)))
    assert inner <= outer
    assert float(inner) >= stats.beta.cdf(y, a, b) - stats.beta.cdf(x, a, b) - 1e-12
    lead = stats.beta.logpdf(w, a, b) - stats.beta.logpdf(y, a, b)
    if abs(lead) > 1e-9:
        assert (eb.evalue(posterior, w).value - eb.evalue(posterior, y).value) * lead >= 0


@pytest.mark.slow
def test_a_hypothesis_far_from_the_mode_in_thirty_dimensions():
    text = " + ".join(f"{k} p{k}" for k in range(1, 31)) + " = 12"
    result = eb.evalue(eb.Dirichlet(range(2, 32)), text)
    tilt = MP.findroot(
        lambda t: sum(k * (k - 12) / (465 + t * (k - 12)) for k in range(1, 31)),
        (1, 42.2),
        solver="anderson",
    )
    assert agrees(sp.N(result.theta_star["p1"], 20), 1 / (465 - 11 * tilt), 18)
    assert result.optimum == "proved"


@pytest.mark.slow
def test_singular_hypotheses_keep_their_digits_and_claim_no_dimension():
    for text in ("(p - 0.6)^2 + (q - 0.3)^2 = 0", "(q - 0.3)^2 = (0.6 - p)^3"):
        result = eb.evalue(PAIR, text)
        assert result.value == eb.evalue(PAIR, "p = 0.6, q = 0.3").value and result.sev is None
    assert eb.evalue(PAIR, "p^2 + q^2 = 2").exact == 0


def test_endlessly_many_roots_far_from_the_origin():
    gap = 10**9 - MP.pi * MP.nint(10**9 / MP.pi)
    assert agrees(
        eb.evalue(eb.Normal(10**9, 1), "sin(mu) = 0").value, MP.erfc(abs(gap) / MP.sqrt(2)), 15
    )
