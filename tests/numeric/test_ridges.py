"""Sampled errors on bent ridges and funnels, against chi-square tails."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from exact_bayes import Density, ExactBayesError, evalue, probability
from exact_bayes.models import straightening
from tests.numeric.bends import bend
from tests.numeric.helpers import REAL, SPACE, covers

BENT = "exp(-x^2/2 - (y - 3*x^2)^2/2 - (z - y^2/5)^2/2)"


@pytest.mark.parametrize(
    ("formula", "box"),
    [
        (BENT, SPACE),
        (BENT, {"x": (-10, 10), "y": (-10, 500), "z": (-10, "oo")}),
        ("exp(-x^2/2 - y^2/2 + 3*x^2*y - 9*x^4/2 - z^2/2 + z*y^2/5 - y^4/50)", SPACE),
        ("exp(-x^2/2 - ((y - x^2)*exp(x))^2/2 - ((z - y^2)*exp(-x))^2/2)", SPACE),
        ("exp(-x^2/2 - 8*(y*cos(x) - z*sin(x))^2 - (y*sin(x) + z*cos(x))^2/32)", SPACE),
    ],
)
@pytest.mark.slow
def test_the_far_tail_of_a_bent_ridge(formula, box):
    expected = stats.chi2.sf(16, 3)
    assert covers(evalue(Density(formula, box), "x = 4"), expected, expected / 20)


@pytest.mark.slow
def test_a_funnel():
    ys = [f"y{k}" for k in range(7)]
    formula = f"exp(-x^2/18 - 7*x/2 - ({'+'.join(y + '^2' for y in ys)})*exp(-x)/2)"
    funnel = Density(formula, dict.fromkeys(["x", *ys], REAL))
    for x in (0, 12):
        expected = stats.ncx2.sf((10.5 + x / 3) ** 2, 8, 10.5**2)
        assert covers(evalue(funnel, f"x = {x}"), expected, expected / 20)
    assert covers(probability(funnel, "x < -6"), stats.norm.cdf(-2), 0.002)
    assert float(funnel.normaliser) == pytest.approx(3 * (2 * np.pi) ** 4, rel=0.01)


@settings(max_examples=6)
@given(st.integers(0, 10_000))
def test_straightening_keeps_the_kernel_and_can_be_undone(seed):
    model = Density(*bend(seed)[:2])
    found = straightening.straightened(model.space, model.log_kernel)
    row = np.random.default_rng(seed).uniform(-0.5, 0.5, model.dim)
    new = {s: sp.Float(value, 50) for s, value in zip(model.symbols, row, strict=True)}
    old = {s: formula.xreplace(new) for s, formula in found.place.items()}
    assert abs(model.log_kernel.xreplace(old) - found.kernel.xreplace(new)) < 1e-20
    assert all(abs(found.origin[s].xreplace(old) - new[s]) < 1e-20 for s in new)


@pytest.mark.slow
def test_errors_cover_on_a_hundred_random_bends():
    cases = list(map(bend, range(100)))
    results = [(evalue(Density(f, box), text), expected) for f, box, text, expected in cases]
    assert min(expected for _, expected in results) < 2e-6
    assert sum(not covers(ev, expected) for ev, expected in results) <= 1
    assert all(ev.error < expected / 10 for ev, expected in results)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 6, 13])
def test_a_bend_that_is_not_recognised_is_covered_or_refused(seed, monkeypatch):
    monkeypatch.setattr(straightening, "_LARGEST", 0)
    formula, box, text, expected = bend(seed)
    try:
        covered = covers(evalue(Density(f"2*{formula}", box), text), expected)
    except ExactBayesError as error:
        assert "ridge" in str(error) and seed != 6
    else:
        assert covered


@pytest.mark.slow
def test_a_shell():
    # The radius has the density r^2 exp(-(r^2 - 25)^2 / 2).
    r = np.linspace(4, 6, 2_000_001)
    weights = r**2 * np.exp(-((r**2 - 25) ** 2) / 2)
    expected = weights[abs(r**2 - 25) >= 5.4**2 - 25].sum() / weights.sum()
    ev = evalue(Density("exp(-(x^2 + y^2 + z^2 - 25)^2/2)", SPACE), "x = 5.4")
    assert covers(ev, expected, expected / 4)
