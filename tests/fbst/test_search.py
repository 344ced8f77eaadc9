"""The search reaches edges, poles and tangencies, and its error covers what it could not settle."""

import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import exact_bayes as eb
from tests.fbst.helpers import MP, agrees, beta_evalue
from tests.numeric.helpers import POSITIVE, covers

slow = pytest.mark.slow


def normal(dim):
    if dim == 1:
        return eb.Normal(0, 1)
    return eb.MultivariateNormal([0] * dim, np.eye(dim, dtype=int))


# Each is a dimension, a hypothesis, and its squared distance from the mode of a standard normal.
@pytest.mark.parametrize(
    ("dim", "text", "squares", "optimum"),
    [
        (2, "log(mu1 - 1) <= mu2", 1, "proved"),
        (2, "log(mu1 - 2) + mu2^2 <= 3", 4, "proved"),
        (2, "log(mu1 - 1) + 100 <= mu2", 1, "proved"),
        (2, "tan(mu1) > 3000 + mu2^2", math.atan(3000) ** 2, "proved"),
        (2, "tan(mu1) = 1e9 + mu2^2", math.atan(1e9) ** 2, "proved"),
        (3, "exp(mu1) + exp(mu2) + exp(mu3) <= 1", 3 * math.log(3) ** 2, "proved"),
        (5, "log(mu1 + mu3 + mu4 + mu5 - 4) + mu2^2 <= 3", 4, "searched"),
        pytest.param(1, "tan(mu) > 300", math.atan(300) ** 2, "proved", marks=slow),
        pytest.param(1, "tan(mu) > 1e30", math.pi**2 / 4, None, marks=slow),
        pytest.param(2, "mu2*log(mu1 + 1) > 20", 1, None, marks=slow),
        pytest.param(2, "(mu1 + 1)^mu2 = 1e9", 1, None, marks=slow),
        pytest.param(2, "1/log(mu1) > 1e6 + mu2", 1, None, marks=slow),
        pytest.param(2, "log(mu1 - 1) + 100 = mu2", 1, None, marks=slow),
        pytest.param(2, "exp(mu2)/(mu1 - 1) > 1e12", 1, None, marks=slow),
    ],
)
def test_edges_and_poles_keep_their_digits(dim, text, squares, optimum):
    ev = eb.evalue(normal(dim), text)
    assert float(ev) == pytest.approx(stats.chi2.sf(squares, dim), rel=1e-12)
    assert optimum in (None, ev.optimum)


@slow
def test_the_tip_of_a_cusp_at_the_edge_of_acos():
    model = eb.Beta(5, 8) * eb.Beta(5, 3, name="q")
    tip = eb.evalue(model, "p = 2/11 and q = 5/11")  # where acos is 0, and so is its bound
    ev = eb.evalue(model, "acos(2*p + 3*q - 8/11) < 2/11 - p")
    assert ev.value == tip.value


@slow
def test_a_sliver_beside_a_pole_of_gamma():
    edge = optimize.brentq(lambda x: special.gamma(x) - 1e5, 1e-6, 1e-4, xtol=1e-18)
    ev = eb.evalue(normal(2), "gamma(mu1 + 3) > 1e5 + mu2^2")
    assert float(ev) == pytest.approx(stats.chi2.sf((3 - edge) ** 2, 2), rel=1e-12)


def test_a_dip_too_narrow_for_any_start():
    x = np.linspace(1.9999, 2.0001, 400_001)
    squares = np.min(x**2 + (4 - 4 * np.exp(-1e7 * (x - 2) ** 2)) ** 2)
    ev = eb.evalue(normal(2), "mu2 >= 4 - 4*exp(-1e7*(mu1 - 2)^2)")
    assert float(ev) == pytest.approx(math.exp(-squares / 2), rel=1e-9)
    assert ev.optimum == "proved"


@pytest.mark.parametrize(
    ("dim", "text", "squares"),
    [
        (2, "mu2 >= exp(mu1 - 1) and mu2 <= mu1", 2),
        pytest.param(2, "mu2 >= exp(mu1 - pi) and mu2 <= mu1 + 1 - pi", 1 + math.pi**2, marks=slow),
        pytest.param(2, "cosh(mu1 - 1) + cosh(mu2 - 2) <= 2", 5, marks=slow),
        pytest.param(2, "mu2 >= mu1 + sin(mu1 - 1)^4 and mu2 <= mu1 and mu1 > 0", 2, marks=slow),
        pytest.param(5, "exp(mu1 + mu5 - 1) <= mu2 + mu3 + mu4 <= mu1 + mu5", 5 / 6, marks=slow),
    ],
)
@pytest.mark.slow
def test_the_error_covers_a_tangency(dim, text, squares):
    expected = stats.chi2.sf(squares, dim)
    assert covers(eb.evalue(normal(dim), text), expected, expected / 100)


def test_factorial_is_gamma_below_zero_too():
    model = eb.Normal(-0.5, 0.1, name="x") * eb.Normal(0, 1, name="y")
    squares = optimize.minimize_scalar(
        lambda x: (10 * x + 5) ** 2 + (3 - special.gamma(x + 1)) ** (2 / 3), (-0.55, -0.5, -0.4)
    ).fun
    ev = eb.evalue(model, "factorial(x) + y^3 = 3")
    assert float(ev) == pytest.approx(math.exp(-squares / 2), rel=1e-10)


@settings(max_examples=8)
@given(st.integers(-20, 20), st.integers(5, 30), st.integers(1, 9), st.integers(5, 30))
def test_a_proved_optimum_is_the_nearest_point_of_a_wave(phase, height, frequency, offset):
    ev = eb.evalue(normal(2), f"mu2 = {height}/10*sin({frequency}*mu1 + {phase}/7) + {offset}/9")
    x = np.linspace(-6, 6, 600_001)
    squares = np.min(x**2 + (height / 10 * np.sin(frequency * x + phase / 7) + offset / 9) ** 2)
    assert -1e-12 <= float(ev) - math.exp(-squares / 2) < 1e-7
    assert ev.optimum == "proved"


@pytest.mark.parametrize("power", [50, 64])
def test_a_root_of_high_degree(power):
    ev = eb.evalue(eb.Beta(3, 40), f"(1 - p)^{power} = 1/2")
    assert agrees(ev.value, beta_evalue(3, 40, 1 - MP.root(0.5, power)), 15)


def test_numbers_beyond_the_range_of_floats():
    assert eb.evalue(eb.Beta(3, 4), "root(p, 3)*1e-999 > log(p, 2)").exact == 1
    near = eb.evalue(eb.Normal(0, 1), "log(mu - 1) + mu < -900")
    assert float(near) == pytest.approx(stats.chi2.sf(1, 1), rel=1e-14)


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("1/3 < p < 1/3 + 10^-1300", sp.Rational(1, 10**1300)),
        ("1/3 < p < 1/3 + exp(-5000)", sp.exp(-5000)),
        ("1/2 < p^2 < 1/2 + 10^-1300", sp.Rational(1, 10**1300) / sp.sqrt(2)),
    ],
)
def test_a_very_thin_interval_is_not_empty(text, width):
    assert agrees(eb.probability(eb.Beta(1, 1), text).value, width.n(20), 15)


@slow
def test_draws_find_a_sliver_beside_a_pole():
    x, y = np.random.default_rng(0).standard_normal((2, 20_000))
    model = eb.Draws({"x": x, "y": y}, lambda x, y: -(x**2 + y**2) / 2)
    assert covers(eb.evalue(model, "tan(x) > 1e9 or y = 3"), math.exp(-(math.pi**2) / 8), 0.02)


def eight_schools(spread, form):
    """Exact draws of the centred model, and its log density, with the scale given in some form."""
    y = spread * np.array([28, 8, -3, 7, -1, 1, 18, 12])
    variances, rng = np.array([15, 10, 16, 11, 9, 11, 10, 18]) ** 2, np.random.default_rng(0)
    grid = np.linspace(0.01, 120, 12_000)
    totals = variances + grid[:, None] ** 2
    weight = (1 / totals).sum(axis=1) + 1 / 625
    mean = (y / totals).sum(axis=1) / weight
    logs = mean**2 * weight - np.log(weight) - (np.log(totals) + y**2 / totals).sum(axis=1)
    i = rng.choice(len(grid), 2000, p=special.softmax(logs / 2 - np.log1p(grid**2 / 25)))
    tau = grid[i] + rng.uniform(-0.005, 0.005, len(i))
    mu = rng.normal(mean[i], weight[i] ** -0.5)
    precision = 1 / variances + 1 / tau[:, None] ** 2
    theta = rng.normal((y / variances + (mu / tau**2)[:, None]) / precision, precision**-0.5)

    def log_density(mu, tau, theta):
        squares = ((theta - mu[:, None]) / tau[:, None]) ** 2 + (y - theta) ** 2 / variances
        return -(mu**2 / 625 + squares.sum(axis=1)) / 2 - np.log1p(tau**2 / 25) - 8 * np.log(tau)

    if form == "log":
        draws = {"mu": mu, "t": np.log(tau), "theta": theta}
        return eb.Draws(draws, lambda mu, t, theta: log_density(mu, np.exp(t), theta) + t)
    bounds = {"tau": POSITIVE} if form == "bounded" else None
    return eb.Draws({"mu": mu, "tau": tau, "theta": theta}, log_density, bounds=bounds)


@pytest.mark.parametrize("form", ["bounded", "unbounded", "log"])
@pytest.mark.parametrize("spread", [pytest.param(1, marks=slow), 4])
def test_a_pole_that_the_hypothesis_reaches_is_an_error(spread, form):
    with pytest.raises(eb.ExactBayesError, match="unbounded on the hypothesis"):
        eb.evalue(eight_schools(spread, form), "mu = 0")


def test_a_pole_that_the_hypothesis_avoids_is_not():
    model = eight_schools(1, "bounded")
    assert 0.3 < eb.evalue(model, "tau > 5").value < 0.6
