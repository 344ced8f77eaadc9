"""Tails, quantiles and posteriors at counts as large as those of real studies, beside SciPy."""

import pickle

import mpmath
import pytest
import scipy.stats as st
import sympy as sp

from exact_bayes import derive

BIRTHS = ["theta ~ Beta(1, 1)", "y | theta ~ Binomial(n, theta)", "n = 493472", "y = 241945"]
COUNTS = ["r ~ Gamma(2, 1)", "y_i | r ~ Poisson(r)", "n = 440000", "sum(y_i, i, 1, n) = 660000"]
RATE = st.gamma(660002, scale=1 / 440001)
COIN = st.binom(90000, 0.5)


@pytest.mark.parametrize(
    ("target", "given", "expected"),
    [
        ("P(X <= 45000)", "X ~ Binomial(90000, 1/2)", COIN.cdf(45000)),
        ("P(50000 < X < 56000)", "X ~ Binomial(90000, 1/2)", COIN.sf(50000)),
        ("P(44000 < X < 45100)", "X ~ Binomial(90000, 1/2)", COIN.cdf(45099) - COIN.cdf(44000)),
        ("P(X = 5)", "X ~ Binomial(1000000, 0.000003)", st.binom(10**6, 3e-6).pmf(5)),
        ("P(X > 2001000)", "X ~ Poisson(2000000)", st.poisson(2e6).sf(2001000)),
        ("P(X > 4000)", "X ~ NegativeBinomial(2.5, 0.001)", st.nbinom(2.5, 0.001).sf(4000)),
        ("P(X < 0.95)", "X ~ Gamma(200000, 200001)", st.gamma(200000).cdf(0.95 * 200001)),
        ("P(X > 1628)", "X ~ Poisson(1550)", st.poisson(1550).sf(1628)),
        ("P(X > 36887)", "X ~ GeometricTrials(0.0001)", st.geom(1e-4).sf(36887)),
        ("P(X > 0.2127969)", "X ~ FDistribution(2, 2395)", st.f(2, 2395).sf(0.2127969)),
        ("quantile(X, 0.9)", "X ~ Beta(658, 29)", st.beta(658, 29).ppf(0.9)),
        ("quantile(X, 0.975)", "X ~ Beta(0.419, 978)", st.beta(0.419, 978).ppf(0.975)),
        ("P(X > 20)", "X ~ StudentT(1001)", st.t(1001).sf(20)),
        ("quantile(X, 0.9)", "X ~ Poisson(2000000)", st.poisson(2e6).ppf(0.9)),
        ("quantile(X, 0.99)", "X ~ GeometricTrials(0.00001)", st.geom(1e-5).ppf(0.99)),
        ("quantile(X, 0.025)", "X ~ StudentT(10)", st.t(10).ppf(0.025)),
        ("P(theta > 1/2 | y)", BIRTHS, st.beta(241946, 251528).sf(0.5)),
        ("P(r > 1.5 | y)", COUNTS, RATE.sf(1.5)),
        ("quantile(r, 0.025 | y)", COUNTS, RATE.ppf(0.025)),
        (
            "median(theta | y = 7)",
            [BIRTHS[0], "y | theta ~ Bin(10, theta)"],
            st.beta(8, 4).ppf(0.5),
        ),
    ],
)
def test_a_number_is_scipys_and_can_be_printed_and_stored(target, given, expected):
    found = derive(target, given)
    assert float(found.value) == pytest.approx(expected, rel=1e-8, abs=0)
    assert str(found.value) and not found.conditions
    assert found.to_dict()["target"] == target
    assert pickle.loads(pickle.dumps(found.value)) == found.value
    assert float(sp.simplify(found.value)) == pytest.approx(expected, rel=1e-8, abs=0)


def test_a_quantile_has_every_digit():
    """That of chi-squared with one degree is the square of a normal one."""
    value = derive("quantile(X, 0.95)", "X ~ ChiSquared(1)").value
    with mpmath.workdps(60):
        expected = 2 * mpmath.erfinv(mpmath.mpf(95) / 100) ** 2
        assert abs(mpmath.mpf(sp.N(value, 55)) - expected) < 1e-50


def test_a_posterior_quantile_in_symbols():
    value = derive("median(mu | y)", ["mu ~ N(m, w)", "y | mu ~ N(mu, v)"]).value
    assert value == sp.sympify("(m*v + w*y)/(v + w)")


@pytest.mark.parametrize(
    ("laws", "total", "law"),
    [
        (["t ~ Beta(1, 1)", "Bernoulli(t)"], "sum(y_i, i, 1, n) = 41945", "Beta(41946, 58056)"),
        (["t ~ Gamma(2, 1)", "Poisson(t)"], "sum(y_i, i, 1, n) = 150001", "Gamma(150003, 100001)"),
        (["t ~ Gamma(2, 4)", "Exp(t)"], "sum(y_i, i, 1, n) = 900.5", "Gamma(100002, 1809/2)"),
        (["t ~ IG(2, 4)", "N(0, t)"], "sum(y_i^2, i, 1, n) = 900", "InverseGamma(50002, 454)"),
    ],
)
def test_the_posterior_after_a_large_sample(laws, total, law):
    found = derive("p(t|y)", [laws[0], f"y_i | t ~ {laws[1]}", "n = 100000", total])
    assert (str(found.law), found.conditions) == (law, ())


@pytest.mark.slow
def test_a_total_that_no_sample_has_gives_no_posterior():
    given = ["t ~ Beta(1, 1)", "y_i | t ~ Bernoulli(t)", "n = 1000", "sum(y_i, i, 1, n) = 1001"]
    assert derive("p(t|y)", given, timeout=1).value is None


def test_a_density_with_long_constants_is_printed_and_evaluated():
    value = derive("p(r|y)", COUNTS).value
    assert "gamma(660002)" in str(value) and "440001^{660002}" in sp.latex(value)
    assert float(value.subs("r", sp.Rational(3, 2))) == pytest.approx(RATE.pdf(1.5), rel=1e-7)
