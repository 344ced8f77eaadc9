"""Routes that ordinary calls seldom take, each against a value worked out another way."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats

import exact_bayes as eb

LINE = (None, None)
# The posterior is 1/6, 1/3, 1/2, so that s is in the ratios 1 : 2 : 3.
COINS = eb.Partition({"a": 0.2, "b": 0.4, "c": 0.6}).update("1")


def test_the_quantiles_of_a_discrete_truth_function_are_its_steps():
    result = eb.evalue(COINS, "a")
    steps = [result.truth.quantile(mass) / result.s_star for mass in ("1/6", "1/5", "1/2", "3/5")]
    assert steps == [1, 2, 2, 3]


def test_the_density_of_a_truth_function_with_a_discrete_part():
    both = eb.evalue(COINS, "a") & eb.evalue(eb.Beta(2, 1), "p = 0.4")
    # s = 2 p k c for k = 1, 2, 3, where p has the distribution function p^2.
    unit = eb.evalue(COINS, "a").s_star
    expected = sum(sp.Rational(k, 6) * 2 * (3 * unit) / (2 * k * unit) ** 2 for k in (2, 3))
    assert float(both.truth.density(3 * unit)) == pytest.approx(float(expected), rel=1e-12)


def test_the_density_of_a_truth_function_by_quadrature():
    truth = eb.evalue(eb.Density("exp(-x^4)", {"x": (0, None)}), "x = 1", digits=6).truth
    x = 0.8  # s is the formula, and W(s(x)) the mass above x
    slope = 1 / (4 * x**3 * math.gamma(1.25))
    assert float(truth.density(math.exp(-(x**4)))) == pytest.approx(slope, rel=1e-5)


def test_a_density_with_a_far_tail_of_erfc():
    total, _ = integrate.quad(special.erfc, 0, np.inf)
    beyond, _ = integrate.quad(special.erfc, 6, 12, epsabs=0)
    result = eb.evalue(eb.Density("erfc(x)", {"x": (0, None)}), "x = 6", digits=8)
    assert float(result) == pytest.approx(beyond / total, rel=1e-7)


def test_two_normal_models_with_the_same_names_combine():
    both = eb.conjunction(eb.evalue(eb.NormalGamma(0, 2, 3, 4), "mu = 1") for _ in range(2))
    assert both.posterior.parameters == ("m1_mu", "m1_sigma", "m2_mu", "m2_sigma")
    tail = stats.t(6, scale=math.sqrt(4 / 3 / 2)).sf(1)
    assert float(eb.probability(both.posterior, "m2_mu > 1")) == pytest.approx(tail, rel=1e-12)


def test_a_product_keeps_the_priors_of_its_factors():
    first, second = eb.Beta(1, 2), eb.Gamma(3, 4)
    assert (first.update("11") * second.update([2, 5])).prior == first * second
    assert (first * second).prior is None


def test_draws_of_a_function_follow_it():
    model = eb.Density(log_density=lambda x: -((x - 2) ** 2) / 2, box={"x": LINE})
    draws = model.sample(np.random.default_rng(0), 2000)[:, 0]
    assert stats.kstest(draws, stats.norm(2).cdf).pvalue > 1e-3


def test_a_reparameterised_model_shows_its_formulas():
    model = eb.Beta(6, 1).reparameterised({"x": "2 p"})
    assert repr(model) == "Beta(6, 1).reparameterised({'x': '2*p'})"


def test_homogeneity_under_a_reference_that_is_no_power_product():
    def surprise(p, q):
        return p**8 * (1 - p) ** 2 * q * (1 - q) ** 5 / (1 + p)

    rng, line = np.random.default_rng(0), np.linspace(0, 1, 10_001)
    drawn = surprise(rng.beta(9, 3, 200_000), rng.beta(2, 6, 200_000))
    result = eb.homogeneity([[8, 2], [1, 5]], reference="1 + p[1, 1]")
    assert float(result) == pytest.approx(np.mean(drawn <= surprise(line, line).max()), abs=0.0015)


def test_the_p_value_of_two_tests_of_variances_together():
    def one(x):  # the log likelihood ratio, for a sum of squares over the variance
        return 2.5 * (x / 5 - 1 - np.log(x / 5))

    def two(x, y):
        return 4.5 * np.log((x + y) / 9) - 2.5 * np.log(x / 5) - 2 * np.log(y / 4)

    a, b, c = [1, 2, 4, 7, 3], [2, 6, 1, 3, 5], [1, 2.5, 1.2, 1.9]
    seen = one(5 * np.var(a) / 2) + two(5 * np.var(b), 4 * np.var(c))
    x, y, z = np.random.default_rng(0).chisquare([4, 4, 3], (200_000, 3)).T
    result = eb.normal_variance(a, 2) & eb.equal_variances([b, c])
    assert abs(result.p_value - np.mean(one(x) + two(y, z) >= seen)) <= result.p_error + 0.002
