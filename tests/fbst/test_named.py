"""Each named test against seeded sampling, with s* from a float optimiser."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax, xlogy

import exact_bayes as eb
from tests.fbst.helpers import DRAWS, MP, agrees, assert_sampled, beta_evalue, highest

X = np.array([3.1, 4.0, 2.2, 5.1, 3.3, 2.8])
Y = np.array([2.0, 3.1, 2.4, 3.9, 1.2, 3.0])
Z = np.array([1.0, 2.1, 4.4, 0.9, 1.8])


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def simplex(*logits):
    return softmax([0, *logits])


def counts_check(result, rng, samples, null, free, alpha=1):
    draws = sum(xlogy(n, rng.dirichlet(np.add(n, alpha), DRAWS)).sum(axis=1) for n in samples)
    flat = np.concatenate(samples)
    best = (
        highest(lambda *x: xlogy(flat, np.ravel(null(*x))).sum(), [0.1] * free)
        if free
        else xlogy(flat, null()).sum()
    )
    assert_sampled(result, draws, best)


def test_one_proportion():
    assert agrees(eb.proportion(7, 20, 0.5).value, beta_evalue(8, 14, 0.5), 15)
    jeffreys = eb.proportion(7, 20, 0.5, prior="jeffreys")
    assert agrees(jeffreys.value, beta_evalue(7.5, 13.5, 0.5, (7, 13)), 15)
    informed = eb.proportion("1101", p="25%", prior=eb.Beta(3, 4))
    assert agrees(informed.value, beta_evalue(6, 5, 0.25), 15)
    assert agrees(
        eb.proportion(3, 4, 0.25, prior=eb.Beta(3, 4), reference="prior").value,
        beta_evalue(6, 5, 0.25, (3, 1)),
        15,
    )


def test_given_probabilities(rng):
    counts, chances = [30, 14, 6, 0], [0.5, 0.25, 0.2, 0.05]
    counts_check(eb.multinomial(counts, chances), rng, [counts], lambda: chances, 0)
    by_label = eb.multinomial({"c": 6, "a": 30, "b": 14}, dict(zip("abcd", chances, strict=True)))
    assert by_label == eb.multinomial(counts, chances)


def test_hardy_weinberg_with_three_alleles(rng):
    def null(*x):
        a, b, c = simplex(*x)
        return [a * a, 2 * a * b, b * b, 2 * a * c, 2 * b * c, c * c]

    result = eb.hardy_weinberg([[9], [5, 6], [4, 1, 3]], prior="jeffreys")
    counts_check(result, rng, [[9, 5, 6, 4, 1, 3]], null, 2, alpha=0.5)
    assert (result.dim, result.dim_null) == (5, 2)


def test_hardy_weinberg_against_nested_quadrature():
    from scipy.integrate import quad
    from scipy.optimize import brentq
    from scipy.special import betainc

    cut = 15 * np.log(3 / 8) + 25 * np.log(5 / 8) + 5 * np.log(2)

    def room(p1):  # with p2 = (1 - p1) u, the log surprise is this + 5 log u + 10 log(1 - u)
        return 5 * np.log(p1) + 15 * np.log1p(-p1) - cut

    def inner(p1):
        def excess(u):
            return room(p1) + 5 * np.log(u) + 10 * np.log1p(-u)

        low, high = (
            brentq(excess, 1e-9, 1 / 3, xtol=1e-15),
            brentq(excess, 1 / 3, 1 - 1e-9, xtol=1e-15),
        )
        return stats.beta.pdf(p1, 6, 17) * (betainc(6, 11, high) - betainc(6, 11, low))

    peak = 5 * np.log(1 / 3) + 10 * np.log(2 / 3)
    ends = [
        brentq(lambda p: room(p) + peak, *sides, xtol=1e-15)
        for sides in ((1e-9, 0.25), (0.25, 0.99))
    ]
    assert float(eb.hardy_weinberg([5, 5, 10]).against) == pytest.approx(
        quad(inner, *ends, epsabs=1e-12)[0], abs=1e-10
    )


def test_tables(rng):
    table = [[12, 0, 7], [6, 4, 4]]
    flat = [np.ravel(table)]
    counts_check(
        eb.independence(table), rng, flat, lambda r, *c: np.outer(simplex(r), simplex(*c)), 3
    )
    counts_check(eb.homogeneity(table), rng, table, lambda *c: [simplex(*c)] * 2, 2)

    def symmetric(*x):
        a, b, d = simplex(*x)
        return [a, b / 2, b / 2, d]

    counts_check(eb.symmetry([[20, 3], [12, 15]]), rng, [[20, 3, 12, 15]], symmetric, 2)


def test_conditional_independence(rng):
    def null(a, b, c, d):
        return [np.outer(simplex(a), simplex(b)), np.outer(simplex(c), simplex(d))]

    layers = np.array([[[8, 2], [1, 5]], [[4, 4], [3, 5]]])
    counts_check(eb.conditional_independence(layers), rng, layers.reshape(2, 4), null, 4)


def test_poisson_rates(rng):
    one = rng.gamma(12, 1 / 4, DRAWS)
    assert_sampled(
        eb.poisson_rate([5, 6], 2, exposure=[1.5, 2.5]),
        11 * np.log(one) - 4 * one,
        11 * np.log(2) - 8,
    )
    counts, times = np.array([12, 30, 0]), np.array([100, 150, 10])
    rates = rng.gamma(counts + 0.5, 1 / times, (DRAWS, 3))
    best = highest(lambda r: (xlogy(counts, r) - r * times).sum(), [0.2])
    assert_sampled(
        eb.poisson_rates(counts, times, prior="jeffreys"),
        (xlogy(counts, rates) - rates * times).sum(axis=1),
        best,
    )


def log_likelihood(data, mean, sigma):
    return stats.norm.logpdf(
        data,
        np.asarray(mean)[..., None]
        if np.ndim(mean) < 2 and np.shape(mean) != np.shape(data)
        else mean,
        np.asarray(sigma)[..., None],
    ).sum(axis=-1)


def linear_draws(rng, design, y, power=1):
    """The log likelihood of posterior draws of a linear model, under the prior sigma^-power."""
    best, (squares,), *_ = np.linalg.lstsq(design, y)
    sigma = np.sqrt(squares / rng.chisquare(len(y) - design.shape[1] + power - 1, DRAWS))
    noise = rng.multivariate_normal(0 * best, np.linalg.inv(design.T @ design), DRAWS)
    return log_likelihood(y, (best + sigma[:, None] * noise) @ design.T, sigma)


def sample_draws(rng, *samples, power=1):
    return sum(linear_draws(rng, np.ones((len(x), 1)), x, power) for x in samples)


@pytest.mark.parametrize(("prior", "power"), [("1/sigma", 1), ("flat", 0), ("Jeffreys", 2)])
def test_one_normal_sample(rng, prior, power):
    draws = sample_draws(rng, X, power=power)
    assert_sampled(
        eb.normal_mean(X, 2.5, prior=prior),
        draws,
        highest(lambda s: log_likelihood(X, 2.5, s), [1]),
    )
    assert_sampled(
        eb.normal_variance(X, 4, prior=prior),
        draws,
        highest(lambda m: log_likelihood(X, m, 2), [1]),
    )
    best = highest(lambda m: log_likelihood(X, m, 0.2 * m), [3])
    assert_sampled(eb.coefficient_of_variation(X, "20%", prior=prior), draws, best)


def test_a_known_standard_deviation():
    z = (X.mean() - 2.5) * np.sqrt(6) / 1.5
    assert float(eb.normal_mean(X, 2.5, sd=1.5)) == pytest.approx(2 * stats.norm.sf(z), rel=1e-13)


def test_paired_and_two_means(rng):
    best = highest(lambda s: log_likelihood(X - Y, 0.1, s), [1])
    assert_sampled(eb.paired_means(X, Y, 0.1), sample_draws(rng, X - Y), best)
    apart = sample_draws(rng, X, Z)
    best = highest(
        lambda m, s, t: log_likelihood(X, m + 0.2, s) + log_likelihood(Z, m, t),
        [2, 1, 1],
        [3, 1, 1],
    )
    assert_sampled(eb.two_means(X, Z, 0.2), apart, best)
    best = highest(lambda m, n, s: log_likelihood(X, m, s) + log_likelihood(Z, n, s), [2, 1, 1])
    assert_sampled(eb.equal_variances(X, Z), apart, best)
    both = np.concatenate([X, Z])
    pooled = linear_draws(rng, np.repeat(np.eye(2), [6, 5], axis=0), both)
    assert_sampled(
        eb.two_means(X, Z, equal_variances=True),
        pooled,
        highest(lambda m, s: log_likelihood(both, m, s), [2, 1]),
    )


def test_behrens_fisher_takes_the_higher_of_two_local_optima():
    x, y = np.array([0, 0.4, -0.4, 0.1]), np.array([5, 5.1, 4.9, 5.2, 4.8])
    result = eb.two_means(x, y)
    grid = np.linspace(-1, 6, 70001)
    profile = sum(-len(d) * np.log(((d - grid[:, None]) ** 2).sum(axis=1)) for d in (x, y))
    assert float(result.theta_star["mu1"]) == pytest.approx(grid[profile.argmax()], abs=1e-4)
    assert result.optimum == "proved"


def test_anova(rng):
    every = np.concatenate([X, Y, Z])
    draws = linear_draws(rng, np.repeat(np.eye(3), [6, 6, 5], axis=0), every)
    assert_sampled(
        eb.anova(X, Y, Z), draws, highest(lambda m, s: log_likelihood(every, m, s), [2, 1])
    )
    best = highest(lambda m, *s: sum(map(log_likelihood, (X, Y, Z), [m] * 3, s)), [2.5, 1, 1, 1])
    assert_sampled(eb.anova([X, Y, Z], equal_variances=False), sample_draws(rng, X, Y, Z), best)


def test_regression(rng):
    dose, age = np.arange(6.0), np.array([30, 25, 41, 38, 29, 50.0])
    draws = linear_draws(rng, np.column_stack([np.ones(6), dose, age]), X)
    x = {"dose": dose, "age (years)": age}
    best = highest(lambda a, b, s: log_likelihood(X, a + b * dose + (0.2 - b) * age, s), [0, 0, 3])
    assert_sampled(eb.regression(x, X, "dose + `age (years)` = 0.2"), draws, best)
    assert_sampled(
        eb.regression(x, X), draws, highest(lambda m, s: log_likelihood(X, m, s), [2, 1])
    )
    edge = eb.regression(x, X, "dose = 1")
    assert eb.regression(x, X, "dose >= 1") == edge
    assert (edge.dim, edge.dim_null) == (4, 3)


def test_multivariate_tests(rng):
    data, draws = np.column_stack([X, Y]), 50_000
    shift = data - data.mean(axis=0)
    covariance = stats.invwishart.rvs(5, shift.T @ shift, draws, rng)
    means = (
        data.mean(axis=0)
        + (np.linalg.cholesky(covariance / 6) @ rng.standard_normal((draws, 2, 1)))[..., 0]
    )

    def likelihood(mean, cov):
        gaps = data - np.asarray(mean)[..., None, :]
        squares = np.einsum("...ni,...ij,...nj->...", gaps, np.linalg.inv(cov), gaps)
        return -3 * np.log(np.linalg.det(cov)) - squares / 2

    levels = likelihood(means, covariance)
    best = highest(
        lambda a, b, c: likelihood([2, 2], np.array([[a * a, a * b], [a * b, b * b + c * c]])),
        [1, 0, 1],
    )
    assert_sampled(eb.multivariate_mean(data, [2, 2]), levels, best)
    best = highest(lambda m, n, s, t: likelihood([m, n], np.diag([s * s, t * t])), [3, 2, 1, 1])
    assert_sampled(eb.zero_correlation(X, Y), levels, best)


@pytest.mark.parametrize("reference", ["flat", "prior"])
def test_a_conjugate_prior_on_a_normal_sample(rng, reference):
    weight, mean = 2 + 6, (2 * 1 + X.sum()) / 8
    rate = 3 + (X @ X + 2 * 1 - weight * mean**2) / 2
    sigma = 1 / np.sqrt(rng.gamma(2 + 3, 1 / rate, DRAWS))
    mu = rng.normal(mean, sigma / np.sqrt(weight))

    def surprise(m, s):
        prior = (
            stats.norm.logpdf(m, 1, s / np.sqrt(2))
            + stats.gamma.logpdf(s**-2.0, 2, scale=1 / 3)
            - 3 * np.log(s)
        )
        return log_likelihood(X, m, s) + prior * (reference == "flat")

    result = eb.normal_mean(X, 2.2, prior=eb.NormalGamma(1, 2, 2, 3), reference=reference)
    assert_sampled(result, surprise(mu, sigma), highest(lambda s: surprise(2.2, s), [1]))


def test_a_normal_prior_as_the_reference():
    posterior = eb.Normal(0, 1).update([1, 2, 3], sd=2)  # the likelihood peaks at 2
    mean, sd = MP.mpf(6) / 7, MP.sqrt(MP.mpf(4) / 7)
    result = eb.evalue(posterior, "mu = 0", reference="prior")
    expected = MP.ncdf(0, mean, sd) + MP.ncdf(-4, -mean, sd)
    assert agrees(result.value, expected, 15) and agrees(result.exact.n(30), expected, 25)


def test_the_x_chromosome(rng):
    from exact_bayes.fbst.named.x_linked import hardy_weinberg_x

    def null(x):
        a, b = simplex(x)
        return [a * a, 2 * a * b, b * b, a, b]

    result = hardy_weinberg_x([20, 22, 8], [19, 21])
    counts_check(result, rng, [[20, 22, 8], [19, 21]], null, 1)
    assert (result.dim, result.dim_null) == (3, 1)
    assert hardy_weinberg_x({"CT": 22, "CC": 20, "TT": 8}, {"T": 21, "C": 19}) == result
    assert hardy_weinberg_x({"CC": 20}, {"T": 1, "C": 19}) == hardy_weinberg_x([20, 0, 0], [19, 1])
    assert eb.evalue(result.posterior, result._hypothesis.statement) == result
    assert hardy_weinberg_x([25, 50, 25], [50, 50]).exact == 1
    with pytest.raises(eb.ExactBayesError, match="one count for each"):
        hardy_weinberg_x([25, 50, 25], [50, 0, 50])
