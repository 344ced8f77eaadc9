"""Densities in two dimensions, by quadrature, and in more, by sampling."""

import io
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from exact_bayes import Beta, Density, Dirichlet, ExactBayesError, Gamma, NormalWishart, evalue
from exact_bayes.models.numeric import sampler
from tests.numeric.helpers import PLANE, POSITIVE, REAL, SPACE, UNIT, covers

ROUND = "exp(-(x^2 + y^2)/2)"
TWO = math.exp(-2)
HARD = [
    (ROUND, PLANE, "x = 2", TWO),
    (ROUND, PLANE, "x*y = 2", TWO),
    (ROUND, PLANE, "x = 20", math.exp(-200)),
    (ROUND, PLANE, "x = 0.001", math.exp(-0.5e-6)),
    (ROUND, PLANE, "x <= 1", 1),
    ("exp(-(x^2 - 1.9998*x*y + y^2)/2/(1 - 0.9999^2))", PLANE, "x = 2", TWO),
    ("exp(-((x - 1e4)^2*1e4 + (y + 300)^2)/2)", PLANE, "y = -302", TWO),
    ("exp(-x^2/2 - 5000*(y - x^2)^2)", PLANE, "x = 2", TWO),
    ("(1 + x^2 + y^2)^(-3/2)", PLANE, "x = 3", 10**-0.5),
    ("exp(-abs(x) - abs(y))", PLANE, "x = 3", 4 * math.exp(-3)),
    ("max(0, 1 - x^2 - y^2)", PLANE, "x = 1/2", 9 / 16),
    (f"{ROUND} + 1e4*exp(-((x - 300)^2 + (y + 70)^2)/2e-4)", PLANE, "x = 2", TWO * 1.0001 / 2),
    (
        "x^(-0.9)*(1 - y)^(-0.9)",
        {"x": UNIT, "y": UNIT},
        "x = 0.5 and y = 0.5",
        stats.gamma.cdf(math.log(4) / 10, 2),
    ),
]


@pytest.mark.parametrize(("formula", "box", "hypothesis", "expected"), HARD)
@pytest.mark.slow
def test_hard_densities_have_eight_digits(formula, box, hypothesis, expected):
    assert covers(evalue(Density(formula, box), hypothesis), expected, 2e-9 * expected)


def test_the_published_normal_gamma_example():
    model = Density("tau^1.5 * exp(-tau*mu^2 - 1.5*tau)", {"mu": REAL, "tau": POSITIVE})
    ev = evalue(model, "mu = 1")
    assert covers(ev, 0.455124654662, 1e-9)
    assert float(ev.s_star) == pytest.approx(0.1037015273, abs=1e-10)
    assert float(ev.theta_star["tau"]) == 0.6


@pytest.mark.slow
def test_the_published_logistic_regression():
    mpg = [21, 21, 22.8, 21.4, 18.7, 18.1, 14.3, 24.4, 22.8, 19.2, 17.8, 16.4, 17.3, 15.2, 10.4]
    mpg += [10.4, 14.7, 32.4, 30.4, 33.9, 21.5, 15.5, 15.2, 13.3, 19.2, 27.3, 26, 30.4, 15.8]
    mpg += [19.7, 15, 21.4]
    signs = ["+" if y == "1" else "-" for y in "00110101111000000111100001010001"]
    likelihood = "*".join(f"expit({s}(a + b*{x}))" for s, x in zip(signs, mpg, strict=True))
    model = Density(likelihood, {"a": REAL, "b": REAL}, prior="exp(-(abs(a) + abs(b))/100)")
    assert float(evalue(model, "b = 0")) == pytest.approx(0.000183, abs=5e-7)


@pytest.mark.slow
def test_conjugate_posteriors_with_a_reference_that_is_all_but_flat():
    cells = evalue(Dirichlet([6, 6, 11]), "p2^2 = 4*p1*p3", reference="1 + p1/10^20")
    assert covers(cells, 0.0862692039788, 1e-10)
    pair = evalue(Beta(9, 3) * Beta(2, 6, name="q"), "p = q", reference="1 + (p + q)/10^20")
    assert covers(pair, 0.0259098567106, 1e-10)
    for model, hypothesis in (
        (Dirichlet([3, 4, 5, 6]), "p1 = 1/2"),
        (NormalWishart([0, 0], 3, 6, [[1, 0], [0, 1]]), "mu1 = 1"),
    ):
        ev = evalue(model, hypothesis, reference=f"1 + {model.parameters[0]}^2/10^20")
        assert covers(ev, float(evalue(model, hypothesis)), 0.004)


@pytest.mark.parametrize(
    ("formula", "box"),
    [
        ("exp(-x^2)", PLANE),
        ("1/(1 + x^2 + y^2)", PLANE),
        ("1/(x*y)", {"x": UNIT, "y": UNIT}),
        ("exp(-(x - y)^2 - z^2)", SPACE),
        ("(1 + x^2 + y^2 + z^2)^(-3/2)", SPACE),
        pytest.param("exp(-(x - y)^2)", PLANE, marks=pytest.mark.slow),
    ],
)
def test_an_infinite_integral_is_refused(formula, box):
    with pytest.raises(ExactBayesError, match="integrable"):
        Density(formula, box)


BALL = "exp(-(x^2 + y^2 + z^2)/2)"
SAMPLED = [
    (BALL, "x = 2", stats.chi2.sf(4, 3)),
    (BALL, "x = 8", stats.chi2.sf(64, 3)),
    ("exp(-x^2/2 - 50*(y - x^2)^2 - (z - y)^2)", "x = 2", stats.chi2.sf(4, 3)),
    ("(1 + x^2 + y^2 + z^2)^(-2)", "x = 2", stats.f.sf(4 / 3, 3, 1)),
    (f"{BALL} + exp(-((x - 30)^2 + y^2 + z^2)/2)", "y = 2 and z = 0", stats.chi2.sf(4, 3)),
]


@pytest.mark.parametrize(("formula", "hypothesis", "expected"), SAMPLED[:4])
def test_three_dimensions_are_sampled(formula, hypothesis, expected):
    ev = evalue(Density(formula, SPACE), hypothesis)
    assert covers(ev, expected, min(0.005, expected / 4))
    assert ev.method == "quasi-Monte Carlo"


@pytest.mark.slow
@pytest.mark.parametrize(("formula", "hypothesis", "expected"), SAMPLED)
def test_sampling_errors_cover_over_many_seeds(formula, hypothesis, expected):
    results = [evalue(Density(formula, SPACE, seed=seed), hypothesis) for seed in range(20)]
    assert sum(not covers(ev, expected) for ev in results) <= 1
    assert len({float(ev) for ev in results}) == 20


def test_the_bar_shows_only_on_a_terminal(monkeypatch):
    monkeypatch.setattr(sampler, "_PATIENCE", -np.inf)
    for is_terminal in (False, True):
        stream = io.StringIO()
        stream.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr("sys.stderr", stream)
        assert list(sampler.progress(4)) == [0, 1, 2, 3]
        assert ("3/4" in stream.getvalue()) == is_terminal


@pytest.mark.slow
@settings(max_examples=40, deadline=None)
@given(*[st.integers(1, 3000)] * 4, st.integers(1, 99))
def test_quadrature_agrees_with_the_contour(a, b, shape, rate, percent):
    formula = f"p^({a}/7) * (1 - p)^({b}/7) * x^({shape}/7) * exp(-{rate}*x)"
    twin = Beta(f"1 + {a}/7", f"1 + {b}/7") * Gamma(f"1 + {shape}/7", rate, name="x")
    ev = evalue(Density(formula, {"p": UNIT, "x": POSITIVE}), f"p = {percent}%")
    assert abs(ev.value - evalue(twin, f"p = {percent}%").value) <= ev.error < 1e-8 * ev.value


# Each is (height, x, sd, y, slope, bend, thickness): a normal peak, sheared along a parabola.
RIDGES = [
    [(5.57, -38.7, 0.0234, 34.7, -0.913, 0, 7.97), (7.36, 981, 0.116, 20.5, -0.618, 6.56, 0.361)],
    [(0.866, 40.3, 2.03, -38.4, 7.61, 0, 0.0157), (0.12, 950, 1.56, -38.3, 3.22, 0, 0.018)],
    [(0.502, 12.9, 0.234, -91.1, -0.397, 0, 3.39), (0.568, 973, 9.06, 62.8, 2.13, 0.00157, 0.0144)],
]


@pytest.mark.slow
@pytest.mark.parametrize("peaks", RIDGES)
def test_far_apart_ridges(peaks):
    formula = " + ".join(
        f"{h}*exp(-((x - {a})^2/{s}^2 + (y - {b} - {c}*(x - {a}) - {q}*(x - {a})^2)^2/{t}^2)/2)"
        for h, a, s, b, c, q, t in peaks
    )
    height, centre, sd = peaks[0][:3]
    masses = np.array([h * s * t for h, _, s, *_, t in peaks])
    shares = [min(1, height * math.exp(-1.125) / peak[0]) for peak in peaks]
    ev = evalue(Density(formula, PLANE), f"x = {centre} + 1.5*{sd}")
    assert covers(ev, masses @ shares / masses.sum(), 1e-9)
