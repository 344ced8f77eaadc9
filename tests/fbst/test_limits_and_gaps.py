"""No e-value rests on a limit that does not exist, or on a point that only floats accept."""

import math

import pytest
import sympy as sp
from scipy import optimize

import exact_bayes as eb
from exact_bayes.exact.errors import UndecidedError
from exact_bayes.models.boundary import limit
from tests.numeric.helpers import covers

t = sp.Symbol("t", positive=True)
PLANE = eb.MultivariateNormal([0, 0], [[1, 0], [0, 1]])
slow = pytest.mark.slow


@pytest.mark.parametrize(
    "formula",
    [
        sp.log(2 + sp.sin(1 / t)),
        sp.sin(sp.pi / t),  # 0 at every power of 2
        sp.cos(sp.log(t)),
        sp.sin(sp.log(-sp.log(t))),
        sp.sin(1 / t) / t,
        -(sp.sin(1 / t) ** 2) / t,
        sp.atan(sp.tan(1 / t)),
        1 / t - sp.floor(1 / t),
    ],
    ids=str,
)
def test_an_oscillation_has_no_limit(formula):
    with pytest.raises(UndecidedError, match="oscillates"):
        limit(formula, t)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (2 + t * sp.sin(1 / t), 2),
        (sp.sin(t) / t, 1),
        (sp.log(t) + sp.sin(1 / t), -math.inf),
        (2 * sp.log(t) + 2 * sp.log(abs(sp.sin(1 / t))), -math.inf),
        ((2 + sp.cos(1 / t)) / t, math.inf),
        (3 + 1 / sp.log(t), 3),
        (1 + t ** sp.Rational(1, 1000) * sp.log(t), 1),
        (sp.log(-sp.log(t)), math.inf),
        (-sp.exp(1 / t), -math.inf),
    ],
    ids=str,
)
def test_damped_and_slow_limits(formula, expected):
    assert float(limit(formula, t)) == pytest.approx(expected, rel=1e-14)


def test_a_limit_too_slow_to_read_is_not_infinite():
    with pytest.raises(UndecidedError):
        limit(1 / sp.log(-sp.log(t)), t)


def test_a_density_with_no_limit_at_the_hypothesis_is_refused():
    with pytest.raises(UndecidedError, match="oscillates"):
        eb.evalue(eb.Density("2+sin(1/x)", {"x": (0, 1)}), "x=0")


def test_a_density_that_reaches_its_maximum_slowly():
    # The logarithm is negative, so the density is below 2, which is its limit at 0.
    assert float(eb.evalue(eb.Density("2+1/log(x/4)", {"x": (0, 1)}), "x=0")) == 1


# Each is empty because exp(u) > 1 + u and cosh(u) > 1, unless u = 0.
@pytest.mark.parametrize(
    "text",
    [
        "mu2 >= exp(mu1-1)+10^(-10) and mu2 <= mu1",
        "cosh(mu1 - 1) + cosh(mu2 - 2) <= 2 - 10^(-20)",
        pytest.param("mu2 >= exp(mu1-1)+exp(-300) and mu2 <= mu1", marks=slow),
        pytest.param("mu2 >= exp(mu1-1) and mu2 <= mu1 and mu1 < 1", marks=slow),
        pytest.param("mu2 = exp(mu1-1)+10^(-12) and mu2 <= mu1", marks=slow),
    ],
)
@pytest.mark.slow
def test_constraints_that_almost_meet_are_refused(text):
    with pytest.raises(eb.ExactBayesError, match="empty"):
        eb.evalue(PLANE, text)


def test_a_sliver_between_curves_that_just_cross_keeps_its_value():
    corner = optimize.brentq(lambda u: math.expm1(u) - u - 1e-10, -1, 0, xtol=1e-15) + 1
    ev = eb.evalue(PLANE, "mu2 >= exp(mu1-1)-10^(-10) and mu2 <= mu1")
    assert covers(ev, math.exp(-(corner**2)), 1e-3)


@pytest.mark.slow
def test_an_empty_clause_does_not_spoil_a_better_one():
    ev = eb.evalue(PLANE, "(mu2 >= exp(mu1-1)+10^(-10) and mu2 <= mu1) or mu1 = 1")
    assert float(ev) == pytest.approx(math.exp(-1 / 2), rel=1e-12)


@pytest.mark.parametrize(
    ("formula", "low"), [("1/abs(tan(x)-1)^2", 0), ("1/abs(tan(x)-1)", 0), ("gamma(x)^2", -1)]
)
def test_a_pole_of_order_one_or_more_is_improper(formula, low):
    with pytest.raises(eb.ImproperPosteriorError):
        eb.Density(formula, {"x": (low, 1)})


def test_a_pole_of_order_just_below_one_is_proper():
    model = eb.Density("x^(-999/1000)", {"x": (0, 1)})
    assert float(model.normaliser) == pytest.approx(1000, rel=1e-12)
