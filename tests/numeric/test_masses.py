"""Probabilities, Bayes factors, evidence values and discrepancies."""

import math
import pickle

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import exact_bayes as eb
from exact_bayes import (
    Beta,
    Density,
    Dirichlet,
    Draws,
    Gamma,
    Normal,
    NormalGamma,
    bayes_factor,
    discrepancy,
    evalue,
    fbet,
    probability,
)
from tests.numeric.helpers import PLANE, POSITIVE, REAL, UNIT, covers

SAMPLE = [1.2, 2.4, 1.3, 0.4]
STUDENT = eb.normal_mean(SAMPLE, 0).posterior
TWO_BETAS = Beta(9, 3) * Beta(2, 6, name="q")


def quad(function, low, high):
    return integrate.quad(function, low, high, epsabs=0, epsrel=1e-13)[0]


CLOSED = [
    (Beta(6, 1), "p < 0.4", 0.4**6),
    (
        Beta(2.5, 3.5),
        "p < 0.1 or p > 0.5",
        stats.beta.cdf(0.1, 2.5, 3.5) + stats.beta.sf(0.5, 2.5, 3.5),
    ),
    (TWO_BETAS, "p > q", quad(lambda p: stats.beta.pdf(p, 9, 3) * stats.beta.cdf(p, 2, 6), 0, 1)),
    (Gamma(2, 4) * Beta(3, 1), "rate > 1 or p < 1/2", 1 - (1 - 5 * math.exp(-4)) * 7 / 8),
    (Gamma(2, 4) * Gamma(3, 1, name="b"), "rate/b > 1/2", stats.f.sf(3, 4, 6)),
    (Dirichlet([3, 4, 5, 6]), "p1 > p2", stats.beta.sf(0.5, 3, 4)),
    (Dirichlet([3, 4, 5, 6]), "p1 + p2 < 1/2", stats.beta.cdf(0.5, 7, 11)),
    (Dirichlet([3, 4, 5]), "p2^2 = 4*p1*p3", 0),
    (Dirichlet([3, 4, 5]), "p1 + p2 + p3 = 1", 1),
    (Normal(1, 2) * Normal(0, 1, name="b"), "abs(mu - b) < 1", stats.norm.cdf(2 / 5**0.5) - 0.5),
    (Normal(0, 1), "mu > 30", stats.norm.sf(30)),
    (Gamma(10, 1), "rate < 1e-30", 1e-300 / math.factorial(10)),
    (STUDENT, "mu < 0", stats.ttest_1samp(SAMPLE, 0).pvalue / 2),
    (STUDENT, "sigma < 1", stats.chi2.sf(4 * np.var(SAMPLE), 3)),
    ({"a": 0.25, "b": 0.7, "c": 0.05}, {"a", "c"}, 0.3),
]


@pytest.mark.parametrize(("model", "hypothesis", "expected"), CLOSED)
def test_closed_probabilities(model, hypothesis, expected):
    found = probability(model, hypothesis)
    assert float(found) == pytest.approx(expected, rel=1e-11, abs=0)
    assert float(found.exact) == pytest.approx(expected, rel=1e-11, abs=0)


def test_probabilities_by_quadrature():
    bell = Density("exp(-(x^2 + y^2)/2)", PLANE)
    disc = probability(bell, "(x - 3)^2 + (y - 1)^2 < 1e-4")
    assert covers(disc, stats.ncx2.cdf(1e-4, 2, 10), 1e-15)
    strip = quad(lambda x: stats.norm.pdf(x) * stats.norm.sf(x), 1, 1.001)
    assert covers(probability(bell, "1 < x < 1.001 and y > x"), strip, 1e-13)


@settings(max_examples=10, deadline=None)
@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 99))
def test_the_evalue_is_at_least_the_probability(a, b, percent):
    inside, outside = (probability(Beta(a, b), f"p {op} {percent}%") for op in ("<=", ">"))
    assert inside.exact + outside.exact == 1
    assert evalue(Beta(a, b), f"p <= {percent}%").value >= inside.value - 1e-15


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 200), st.integers(0, 200))
def test_bayes_factor_of_a_coin(heads, tails):
    count, seen = heads + tails, Beta(1, 1).update(successes=heads, failures=tails)
    expected = sp.Rational((count + 1) * math.comb(count, heads), 2**count)
    assert bayes_factor(seen, "p = 1/2").exact == expected


def test_lindleys_paradox():
    ev = eb.proportion(49_581, 98_451, 0.5)
    found = bayes_factor(ev.posterior, "p = 1/2")
    assert float(found) == pytest.approx(98_452 * stats.binom.pmf(49_581, 98_451, 0.5), rel=1e-10)
    assert ev < 0.025 and found.posterior_probability() > 0.95


def test_bayes_factors_are_ratios_of_marginal_likelihoods():
    data, ones = [1, 2, 3], np.ones((3, 3))
    known = stats.norm.pdf(data, 0, 2).prod() / stats.multivariate_normal.pdf(
        data, cov=4 * np.eye(3) + ones
    )
    assert float(bayes_factor(Normal(0, 1).update(data, sd=2), "mu = 0").exact) == pytest.approx(
        known
    )
    # Given mu = 0, the precision has the prior Gamma(3/2, 1).
    null = stats.multivariate_t.pdf(data, shape=np.eye(3) / 1.5, df=3)
    free = stats.multivariate_t.pdf(data, shape=np.eye(3) + ones, df=2)
    found = bayes_factor(NormalGamma(0, 1, 1, 1).update(data), "mu = 0")
    assert float(found.exact) == pytest.approx(null / free) == float(found)
    cells = bayes_factor(Dirichlet([1, 1, 1]).update(counts=[5, 5, 10]), [0.25, 0.25, 0.5])
    assert float(cells.exact) == pytest.approx(
        231 * stats.multinomial.pmf([5, 5, 10], 20, [0.25, 0.25, 0.5])
    )
    assert float(bayes_factor(Beta(0.5, 0.5).update(failures=3), "p = 0")) == 16 / 5


def test_bayes_factors_of_densities_and_draws():
    for model in (
        Density("p^7*(1-p)^3", prior=Beta(1, 1)),
        Density("p^7*(1-p)^3", {"p": UNIT}, prior=3),
    ):
        assert bayes_factor(model, "p = 1/2").value == 165 / 128
    draws = Draws({"p": np.random.default_rng(0).beta(8, 4, 50_000)})
    assert covers(bayes_factor(draws, "p = 1/2", prior=Beta(1, 1)), 165 / 128, 0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes_factor(STUDENT, "mu = 0"), "improper"),
        (lambda: bayes_factor(Density("exp(-x^2)", {"x": REAL}, prior=1), "x = 0"), "improper"),
        (lambda: bayes_factor(Beta(6, 1), "p = 1/2"), "prior is not known"),
        (lambda: bayes_factor(Beta(1, 1).update("1"), "p < 1/2"), "point hypothesis"),
        (lambda: bayes_factor(Beta(1, 1).update("1"), "p = 2"), "outside"),
        (lambda: discrepancy(Beta(6, 1), "p < 1/2"), "one equation"),
        (lambda: fbet(Beta(6, 1), (0, 0.5), nu=-1), "negative"),
        (lambda: probability(Beta(6, 1), "q < 1/2"), "Unknown name 'q'"),
        (lambda: probability(3, "p < 1/2"), "must be a posterior"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(eb.ExactBayesError, match=message):
        call()


def test_evidence_values_normalise_the_surprise():
    draws = Draws({"p": np.random.default_rng(0).beta(2, 1, 50_000)}, np.log, bounds=UNIT)
    for model in (Beta(2, 1), Density("7*p", {"p": UNIT}), draws):  # s = 2p
        found = fbet(model, (0, 0.75))
        assert covers(found, 5 / 16, 0.02) and covers(found.outside, 7 / 16, 0.02)
    half = fbet(Density("exp(-(x^2 + y^2)/2)", PLANE), "x > 0", nu=0.1)
    assert covers(half, (1 - math.pi / 5) / 2, 1e-9)
    assert fbet(Beta(1, 1), (0, 0.25)).value == 0.25


def test_discrepancy():
    assert discrepancy(Beta(6, 1), 0.4).exact == 1 - 2 * sp.Rational(2, 5) ** 6
    assert discrepancy(Normal(0, 1), 0).exact == 0
    assert float(discrepancy(STUDENT, "mu = 0")) == pytest.approx(
        1 - stats.ttest_1samp(SAMPLE, 0).pvalue
    )


def test_results_pickle_and_print():
    seen = Beta(1, 1).update("110")
    for found in (
        probability(seen, "p < 1/2"),
        fbet(seen, (0, 0.5)),
        discrepancy(seen, 0.5),
        bayes_factor(seen, 0.5),
    ):
        assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
        assert repr(found.value) in found._repr_html_()


# Student's sleep data, as in the vignettes of Kelter's R package fbst.
FIRST = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2])
SECOND = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
CAUCHY = "sqrt(2)/(pi*(1 + 2*delta^2))"


def effect_size(count, squares, total, weight):
    """The posterior of an effect size and sigma, under Cauchy and 1/sigma priors."""
    exponent = f"{squares:.6f}/sigma^2 - 2*{total:.6f}*delta/sigma + {weight}*delta^2"
    likelihood = f"sigma^(-{count}) * exp(-({exponent})/2)"
    return Density(likelihood, {"delta": REAL, "sigma": POSITIVE}, prior=f"{CAUCHY}/sigma")


def test_published_evidence_values():
    gains = SECOND - FIRST
    model = effect_size(10, gains @ gains, gains.sum(), 10)
    assert float(fbet(model, "abs(delta) <= 0.2", nu=0)) == pytest.approx(0.0139867, abs=1e-7)
    assert float(fbet(model, "abs(delta) <= 0.25", nu=0)) == pytest.approx(0.0200042, abs=1e-7)
    found = fbet(model.marginal("delta"), (-0.5, 0.5), reference=CAUCHY)
    assert covers(found, 0.0182532, 0.004) and covers(found.outside, 0.910874, 0.02)


def test_published_marginal_evalues():
    both = np.concatenate([FIRST, SECOND])
    model = effect_size(19, 20 * both.var(), (SECOND - FIRST).sum() / 2, 5).marginal("delta")
    assert covers(evalue(model, "delta = 0"), 1 - 0.836382, 0.01)
    assert covers(evalue(model, "delta = 0", reference=CAUCHY), 1 - 0.921621, 0.01)
