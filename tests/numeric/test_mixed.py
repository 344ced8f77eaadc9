"""Conjunctions of models of different kinds."""

import math

import numpy as np
import pytest
from scipy import stats

from exact_bayes import Beta, Density, Draws, Normal, conjunction, evalue, hardy_weinberg
from tests.numeric.helpers import REAL, UNIT, chain, covers


def bell(point, seed=0):
    return evalue(Density("exp(-x^2/2)", {"x": REAL}, seed=seed), f"x = {point}")


def test_a_density_with_a_conjugate_model():
    assert covers(bell(2) & evalue(Normal(0, 1), "mu = 1"), math.exp(-2.5), 2e-4)
    assert covers(bell(2) | evalue(Normal(0, 1), "mu = 1"), math.exp(-0.5), 2e-4)
    assert covers(bell(5) & evalue(Normal(0, 1), "mu = 4"), math.exp(-20.5), 1e-10)
    assert (bell(0) & evalue(Normal(0, 1), "mu = 0")).exact == 1


def test_a_density_stands_in_for_its_conjugate_twin():
    locus, twin = hardy_weinberg([5, 5, 10]), evalue(Beta(0.5, 3), "p = 0.3")
    own = evalue(Density("p^(-1/2)*(1 - p)^2", {"p": UNIT}), "p = 0.3")
    assert covers(own & locus, float(twin & locus), 1e-3)
    assert covers(bell(2) & twin, float(evalue(Normal(0, 1), "mu = 2") & twin), 1e-3)


def test_several_densities_and_a_discrete_model():
    assert covers(conjunction(bell(1.5) for _ in range(4)), stats.chi2.sf(9, 4), 1e-3)
    expected = (stats.chi2.sf(4, 1) + 3 * stats.chi2.sf(4 + 2 * math.log(3), 1)) / 4
    assert float(bell(2) & evalue({"a": 0.25, "b": 0.75}, "a")) == pytest.approx(
        expected, rel=1e-13
    )


@pytest.mark.parametrize("seeds", [1, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("log_density", [None, lambda x: -(x**2) / 2])
def test_errors_cover_over_many_seeds(log_density, seeds):
    misses, normal = 0, evalue(Normal(0, 1), "mu = 1")
    for seed in range(seeds):
        drawn = evalue(Draws(chain(np.random.default_rng(seed), 20_000, 0.7), log_density), "x = 2")
        misses += not covers(drawn & normal, math.exp(-2.5), 0.03)
        misses += not covers(bell(2, seed) & normal, math.exp(-2.5), 1e-3)
    assert misses <= seeds // 40
