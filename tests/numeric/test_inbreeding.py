"""The test of a zero inbreeding coefficient."""

import pickle

import numpy as np
import pytest
from scipy import integrate, optimize

from exact_bayes import ExactBayesError, evalue, hardy_weinberg, zero_inbreeding
from tests.numeric.helpers import covers


def population(alleles, size, inbreeding, seed):
    rng = np.random.default_rng(seed)
    frequencies = rng.dirichlet(np.full(alleles, 2))
    first, second = rng.choice(alleles, (2, size), p=frequencies)
    second = np.where(rng.random(size) < inbreeding, first, second)
    return list(zip(first.tolist(), second.tolist(), strict=True))


def two_alleles(a, h, b):
    """Integrate the likelihood, a polynomial in F, exactly between its crossings."""
    share = (2 * a + h) / (2 * (a + h + b))
    cut = share ** (2 * a + h) * (1 - share) ** (2 * b + h)

    def masses(f):
        x, low = np.polynomial.Polynomial([0, 1]), -min(f, 1 - f) / max(f, 1 - f)
        factors = [(f * f + f * (1 - f) * x, a), (f * (1 - f) * (1 - x), h)]
        factors.append(((1 - f) ** 2 + f * (1 - f) * x, b))

        def ratio(value):
            return np.prod([factor(value) ** n for factor, n in factors], axis=0) / cut

        def area(start, end):
            return integrate.fixed_quad(ratio, start, end, n=12)[0]

        top = optimize.fminbound(lambda value: -ratio(value), low, 1, xtol=1e-9)
        if ratio(top) <= 1:
            return np.array([0, area(low, 1)])
        ends = (optimize.brentq(lambda v: ratio(v) - 1, end, top, xtol=1e-14) for end in (low, 1))
        return np.array([area(*ends), area(low, 1)])

    above, whole = integrate.quad_vec(masses, 0, 1, points=[0.5], epsrel=1e-11)[0]
    return 1 - above / whole


@pytest.mark.parametrize(
    ("counts", "expected"), [((5, 5, 10), 0.09115695136), ((1, 17, 2), 0.003758791331)]
)
def test_two_alleles(counts, expected):
    assert float(zero_inbreeding(counts)) == pytest.approx(expected, rel=2e-10)


@pytest.mark.slow
@pytest.mark.parametrize("counts", [(5, 5, 10), (1, 17, 2)])
def test_two_alleles_against_nested_quadrature(counts):
    assert covers(zero_inbreeding(counts), two_alleles(*counts), 1e-9)


def from_the_prior(rows, count=1_000_000):
    """Weight draws from the prior by the likelihood. Return the e-value and its standard error."""
    rng, size = np.random.default_rng(0), len(rows)
    cells = [(i, j, n) for i, row in enumerate(rows) for j, n in enumerate(row)]

    def likelihood(f, inbreeding):
        chances = [f[i] * (f[j] * (1 - inbreeding) + inbreeding * (i == j)) for i, j, _ in cells]
        powers = [chance**n for chance, (*_, n) in zip(chances, cells, strict=True)]
        return np.prod(powers, axis=0) * (np.min(chances, axis=0) >= 0)

    copies = np.array([sum(n * ((i == k) + (j == k)) for i, j, n in cells) for k in range(size)])
    weights = likelihood(
        rng.dirichlet(np.ones(size), count).T, rng.uniform(-1 / (size - 1), 1, count)
    )
    below = weights <= likelihood(copies / copies.sum(), 0)
    value = weights @ below / weights.sum()
    return value, np.linalg.norm(weights * (below - value)) / weights.sum()


@pytest.mark.parametrize("rows", [[[3], [1, 2], [2, 0, 2]], [[0], [5, 0], [3, 2, 1]]])
def test_three_alleles_against_plain_sampling(rows):
    ev, (expected, spread) = zero_inbreeding(rows), from_the_prior(rows, 400_000)
    assert abs(float(ev) - expected) < ev.error + 3 * spread < 0.02


def test_it_keeps_its_power_at_39_alleles():
    sample = population(39, 400, 0.04, seed=1)
    ev = zero_inbreeding(sample, keep_empty=True)
    assert ev.dim >= 38 and ev.sev < 0.001
    assert hardy_weinberg(sample).sev > 0.05


@pytest.mark.slow
def test_sev_holds_its_level_and_has_power_at_39_alleles():
    null, inbred = (
        [zero_inbreeding(population(39, 400, F, seed)).sev for seed in range(25)] for F in (0, 0.04)
    )
    assert sum(bool(sev < 0.05) for sev in null) <= 3
    assert sum(bool(sev < 0.05) for sev in inbred) >= 18


@pytest.mark.slow
@pytest.mark.parametrize("sample", [population(5, 60, 0.3, 0), population(20, 200, 0, 3)])
def test_errors_cover_over_many_seeds(sample):
    results = [zero_inbreeding(sample, seed=seed) for seed in range(30)]
    balls = [min(ev._tail(15).below, ev._tail(15).above, key=float) for ev in results]
    mean = np.mean([float(ball) for ball in balls])
    assert sum(not ball.contains(mean) for ball in balls) <= 1


def test_equilibrium_and_order():
    assert zero_inbreeding([5, 10, 5]).exact == zero_inbreeding([50, 0, 0]).exact == 1
    assert zero_inbreeding([[1], [2, 1], [2, 2, 1]]).exact == 1
    assert float(zero_inbreeding({"MN": 5, "NN": 5, "MM": 10})) == pytest.approx(0.09115695136)


def test_a_second_question_and_pickling():
    ev = zero_inbreeding(population(4, 100, 0.3, 0))
    assert evalue(ev.posterior, "F <= 0.05") > ev
    assert repr(pickle.loads(pickle.dumps(ev))) == repr(ev)
    with pytest.raises(ExactBayesError, match="count the data twice"):
        zero_inbreeding([5, 5, 10]) & hardy_weinberg([5, 5, 10])


@pytest.mark.parametrize(
    ("counts", "prior", "message"),
    [
        ([0, 0, 0], "flat", "no genotypes"),
        ([1, 2, 3], "maxent", "Unknown prior"),
        ([1, 2, 3], 2, "must be"),
    ],
)
def test_bad_input_names_the_cause(counts, prior, message):
    with pytest.raises(ExactBayesError, match=message):
        zero_inbreeding(counts, prior=prior)
