"""A mean under stated laws is given only if it exists. Each threshold is that of a Student law."""

import pytest
import sympy as sp
from scipy import stats

from exact_bayes import InputError, check, derive


def _status(claim, given):
    try:
        return check(claim, given, timeout=0.3).status
    except InputError as error:
        assert "never defined" in str(error)
        return "undefined"


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("shape", [0.3, 0.5, 0.6, 1.5, 1.6])
def test_odd_moments_of_a_normal_gamma(order, shape):
    mean, skew = stats.t(2 * shape).stats("ms")
    exists = (mean if order == 1 else skew) == 0
    found = _status(f"E(X^{order}) = 0", f"(X, T) ~ NormalGamma(0, 1, {shape}, 1)")
    assert found == ("proved" if exists else "undefined")


def test_a_symbolic_shape_gets_its_condition():
    found = derive("E(X)", "(X, T) ~ NormalGamma(m, 1, a, b)")
    assert (found.value, found.conditions) == (sp.Symbol("m"), ("a - 1/2 > 0",))


@pytest.mark.parametrize(
    ("claim", "template", "heavy", "light"),
    [
        ("E(X) = 0", "S ~ Pareto(1, {}); X | S ~ Uniform(-S, S)", 1, 2),
        ("E(X) = 0", "t ~ Dirichlet({}, 1, 1); X | t ~ N(0, 1/t1)", 0.5, 1),
        ("E(X Y) = 0", "X ~ N(0, 1); Y ~ t({}); X ⊥ Y", 1, 2),
        ("E(X) = 0", "Y ~ N(0, 1); X | Y ~ N(0, Y^({}))", -2, 2),
        ("E(X^({})) = 0", "X ~ Laplace(0, 1)", -1, 3),
        ("E(x) = m", "x vector; T ~ Gamma({}, 1); x | T ~ N(m, S/T)", 0.5, 1),
        ("E(X_1 - X_2) = 0", "X_i ~ iid t({})", 1, 2),
        ("E(X_1 X_2) = 0", "X_i ~ iid t({})", 1, 2),
        ("E(1/X_1 - 1/X_2) = 0", "X_i ~ iid Gamma({}, 1)", 1, 2),
    ],
)
def test_parts_that_cancel_must_be_finite(claim, template, heavy, light):
    def status(value):
        return _status(claim.format(value), template.format(value).split("; "))

    assert status(heavy) in ("undefined", "undecided")
    assert status(light) == "proved"


def test_a_difference_may_have_a_mean_that_its_sides_lack():
    given = ["Y ~ Cauchy(0, 1)", "X | Y ~ N(Y, 1)"]
    assert _status("E(X - Y) = 0", given) in ("proved", "undecided")
