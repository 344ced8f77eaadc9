"""Hypotheses about a covariance matrix, against optima that are found another way."""

import numpy as np
import pytest
from scipy.optimize import minimize

import exact_bayes as eb

RNG = np.random.default_rng(5)
ROWS = (RNG.normal(size=(40, 3)) @ [[1, 0.9, 0.8], [0, 0.5, 0.1], [0, 0, 0.6]]).round(2) * [
    6,
    70,
    1,
]
FACTOR = RNG.normal(size=(30, 1)) * [1, 0.8, 0.7, 1.2] + RNG.normal(size=(30, 4)) * 0.6
FOUR = (FACTOR + np.array([1, 2, 1.5, 3])).round(2)


def posterior(rows):
    return eb.multivariate_mean(rows, [0] * rows.shape[1]).posterior


def mode_of(ev):
    """The covariance at the mode."""
    mode, size = ev.surprise.argmax, sum(name.startswith("mu") for name in ev.posterior.parameters)
    places = range(1, size + 1)
    return np.array([[float(mode[f"cov[{i}, {j}]"]) for j in places] for i in places])


def drop(rows, best, covariance, mean=None):
    """How far the log surprise falls from its mode, whose covariance is `best`."""
    shift = np.zeros(len(best)) if mean is None else mean - rows.mean(axis=0)
    squares = np.cov(rows.T) * (len(rows) - 1)
    power = squares[0, 0] / best[0, 0]
    ratio = np.linalg.solve(covariance, squares + len(rows) * np.outer(shift, shift))
    logs = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(best)[1]
    return (power * (logs - len(best)) + np.trace(ratio)) / 2


def found_drop(ev):
    return float(np.log(float(ev.surprise.maximum / ev.s_star)))


def test_a_partial_correlation_is_completed_through_the_middle_variable():
    ev = eb.evalue(posterior(ROWS), "cov[1,3]*cov[2,2] = cov[1,2]*cov[2,3]")
    null = mode_of(ev)
    null[0, 2] = null[2, 0] = null[0, 1] * null[1, 2] / null[1, 1]
    assert found_drop(ev) == pytest.approx(drop(ROWS, mode_of(ev), null), rel=1e-10)
    assert float(ev) == pytest.approx(0.241, abs=0.003)  # from 400,000 draws
    assert ev.dim - ev.dim_null == 1


def test_independent_blocks_keep_their_own_covariances():
    ev = eb.evalue(posterior(ROWS), "cov[1,2] = 0 and cov[1,3] = 0")
    null = mode_of(ev)
    null[0, 1:] = null[1:, 0] = 0
    assert found_drop(ev) == pytest.approx(drop(ROWS, mode_of(ev), null), rel=1e-10)


def test_a_variable_that_is_not_mentioned_is_at_its_best():
    ev = eb.evalue(posterior(ROWS), "cov[1,3] = 0 and mu1 = 1")
    point = {name: float(value) for name, value in ev.theta_star.items()}
    at = np.array([[point[f"cov[{min(i, j)}, {max(i, j)}]"] for j in (1, 2, 3)] for i in (1, 2, 3)])
    mean, best = np.array([point[f"mu{i}"] for i in (1, 2, 3)]), mode_of(ev)
    assert found_drop(ev) == pytest.approx(drop(ROWS, best, at, mean), rel=1e-10)
    for change in np.random.default_rng(0).normal(size=(20, 4)) * 1e-3:
        moved = at.copy()
        moved[1, :] = moved[:, 1] = at[1] * (1 + change[:3])
        assert drop(ROWS, best, moved, mean + np.array([0, change[3], 0])) > found_drop(ev)


@pytest.mark.slow
def test_tetrads_are_one_factor():
    ev = eb.evalue(posterior(FOUR), "cov[1,2]*cov[3,4] = cov[1,3]*cov[2,4] = cov[1,4]*cov[2,3]")
    best = mode_of(ev)
    fit = minimize(
        lambda v: drop(FOUR, best, np.outer(v[:4], v[:4]) + np.diag(v[4:] ** 2)), [0.7] * 8
    )
    assert found_drop(ev) == pytest.approx(fit.fun, abs=1e-7)


@pytest.mark.slow
def test_dose_equivalence():
    text = "mu3*mu2 = mu4*mu1, cov[3,3]*mu1^2 = cov[1,1]*mu3^2, cov[4,4]*mu1^2 = cov[2,2]*mu3^2"
    ev = eb.evalue(posterior(FOUR), text + ", cov[3,4]*mu1^2 = cov[1,2]*mu3^2")
    best = mode_of(ev)

    def loss(v):
        own, across = np.array([[v[3], v[4]], [v[4], v[5]]]), v[6:].reshape(2, 2)
        covariance = np.block([[own, across], [across.T, v[2] ** 2 * own]])
        definite = np.linalg.eigvalsh(covariance)[0] > 0
        return drop(FOUR, best, covariance, np.r_[v[:2], v[2] * v[:2]]) if definite else 1e9

    fit = minimize(loss, [1, 2, 1.5, 1, 0.5, 1, 0.3, 0.3, 0.3, 0.3])
    assert found_drop(ev) == pytest.approx(fit.fun, abs=1e-6)
