"""Densities in one dimension, to full precision."""

import math
import pickle

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from exact_bayes import Beta, Density, ExactBayesError, Gamma, Normal, evalue
from exact_bayes.exact.errors import ImproperPosteriorError
from tests.fbst.helpers import MP, agrees
from tests.numeric.helpers import POSITIVE, REAL, UNIT


def tails(z):
    return MP.erfc(z / MP.sqrt(2))


HALF = MP.mpf(1) / 2
SPIKE = "exp(-x^2/2) + 1000*exp(-(x - 5000)^2/2e-6)"
HARD = [
    ("exp(-(x - 1e6)^2/2e-8)", REAL, "x = 1000000.0002", tails(2)),
    ("exp(-(x - 300)^2/2)", POSITIVE, "x = 330", tails(30)),
    ("1/(1 + x^2)", REAL, "x = 1000", 2 * MP.acot(1000) / MP.pi),
    ("x^(-0.99)", UNIT, "x = 0.5", 1 - HALF ** (MP.mpf(1) / 100)),
    ("(1 - x)^(-0.99)", UNIT, "x <= 0.5", 1 - HALF ** (MP.mpf(1) / 100)),
    ("x^(-1.01)", (1, "oo"), "x = 2", HALF ** (MP.mpf(1) / 100)),
    ("1/(x*log(x)^2)", ("e", "oo"), "x = e^2", HALF),
    ("exp(-abs(x - 1/3))", REAL, "x >= 2", MP.exp(-MP.mpf(5) / 3)),
    ("abs(x)^(-1/2)", (-1, 1), "x = 1/4", HALF),
    ("max(0, 1 - abs(x))", REAL, "x = 1/2", HALF / 2),
    ("1 + sign(x)/2", (-1, 1), "x = -1/2", HALF / 2),
    ("sin(x)^2", (0, "3*pi"), "x = pi/4", HALF - 1 / MP.pi),
    (SPIKE, REAL, "x = 0", (1 + tails(MP.sqrt(2 * MP.log(1000)))) / 2),
    ("1", UNIT, "x = 1/3", 1),
]


@pytest.mark.parametrize(("formula", "ends", "hypothesis", "expected"), HARD)
def test_hard_densities_keep_every_digit(formula, ends, hypothesis, expected):
    ev = evalue(Density(formula, {"x": ends}), hypothesis)
    assert agrees(ev.value, expected, 15)
    assert ev.error < 1e-14 * ev.value


def test_two_modes_are_not_merged():
    mixture = Density("exp(-(x + 3)^2/2) + exp(-(x - 3)^2/2)", {"x": REAL})
    ev = evalue(mixture, "x = 2")
    assert agrees(ev.value, "0.317311707928")
    assert ev.method == "quadrature, roots searched for"
    assert len(ev.tangent_set.intervals) == 2


def test_fifty_digits_against_the_incomplete_gamma_function():
    ev = evalue(Density("x^3 * exp(-x^2)", {"x": POSITIVE}), "x = 2", digits=50)
    other = MP.findroot(lambda x: 3 * MP.log(x / 2) - x**2 + 4, 0.6)
    assert agrees(ev.value, 1 - MP.gammainc(2, other**2, 4), 50)
    assert ev.method == "quadrature, all roots isolated"


@settings(max_examples=8, deadline=None)
@given(st.integers(1, 10**6), st.integers(1, 10**6), st.integers(1, 99))
@pytest.mark.slow
def test_quadrature_agrees_with_the_contour(a, b, percent):
    density = Density(f"p^{a} * (1 - p)^{b}", {"p": UNIT})
    expected = evalue(Beta(a + 1, b + 1), f"p = {percent}%", digits=20)
    assert agrees(evalue(density, f"p = {percent}%").value, expected.value, 15)


def test_likelihood_with_a_prior():
    expected = evalue(Gamma(2, 1).update([3, 5]), "rate = 1", reference="prior").value
    for model in (
        Density("rate^8 * exp(-2*rate)", prior=Gamma(2, 1)),
        Density(
            likelihood="rate^8 * exp(-2*rate)", box={"rate": POSITIVE}, prior="rate*exp(-rate)"
        ),
    ):
        assert agrees(evalue(model, "rate = 1", reference="prior").value, expected, 15)


def test_a_conjugate_posterior_with_any_reference():
    ev = evalue(Normal(1, 2), "mu = 0", reference="exp(-abs(mu))")
    # The level -(mu - 1)^2/8 + |mu| is above its value at 0 on (-6, 0) and (0, 10).
    assert agrees(ev.value, (tails(MP.mpf(7) / 2) + tails(MP.mpf(9) / 2)) / 2, 15)


def test_the_normaliser_is_exact():
    assert agrees(sp.N(Density("1/sqrt(1 - x^2)", {"x": (-1, 1)}).normaliser, 30), MP.pi, 30)


@pytest.mark.parametrize(
    ("formula", "ends"),
    [
        ("1/x", UNIT),
        ("1/x", (1, "oo")),
        ("1/(x*log(x))", (2, "oo")),
        ("1", REAL),
        ("exp(x)", POSITIVE),
        ("1/abs(x - 1/3)", UNIT),
        ("sin(x)^2", POSITIVE),
    ],
)
def test_an_infinite_integral_is_refused(formula, ends):
    with pytest.raises(ImproperPosteriorError, match="not integrable"):
        Density(formula, {"x": ends})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", {"x": (-1, 1)}), "negative"),
        (("(x - 1/2)^2 - 1e-10", {"x": UNIT}), "negative"),
        (("sqrt(x)", {"x": (-1, 1)}), "not a real number"),
        (("0", {"x": UNIT}), "is 0"),
        (("x*y", {"x": UNIT}), "Unknown name 'y'"),
        (("x", {"x": (1, 0)}), "from low to high"),
        (("x", {"x": 1}), "must be a pair"),
        (("x", None), "The box must map"),
        ((abs, {"x": UNIT}), "needs a formula"),
        (("floor(x)", {"x": (0, 3)}), "cannot use floor"),
        (("1", {f"x{i}": UNIT for i in range(21)}), "Too many dimensions"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(ExactBayesError, match=message):
        Density(*arguments)


def test_a_density_is_a_value():
    model = Density("exp(-x^2) + exp(-(x - 4)^2)", {"x": REAL})
    ev = evalue(model, "x > 5")
    assert pickle.loads(pickle.dumps(model)) == model != Density("exp(-x^2)", {"x": REAL})
    assert ev.value == pickle.loads(pickle.dumps(ev)).value
    assert repr(Density("x^2", {"x": POSITIVE}, prior="exp(-x)")) == (
        "Density('x^2', {'x': (0, 'oo')}, prior='exp(-x)')"
    )
    with pytest.raises(AttributeError):
        model.seed = 1


@pytest.mark.parametrize("power", [15, 40])
def test_a_far_cauchy_tail(power):
    ev = evalue(Density("1/(1 + x^2)", {"x": REAL}), f"x = 1e{power}")
    assert float(ev) == pytest.approx(2 / math.pi / 10**power, rel=1e-14, abs=0)


def test_mpmath_runs_the_rule_and_a_tiny_tail_keeps_its_digits(monkeypatch):
    calls, quad = [], mpmath.MPContext.quad
    monkeypatch.setattr(mpmath.MPContext, "quad", lambda *a, **k: calls.append(a) or quad(*a, **k))
    found = evalue(Density("exp(-abs(x))", {"x": ("-oo", "oo")}), "x = 500")
    assert calls
    assert float(found) == pytest.approx(math.exp(-500), rel=1e-14, abs=0)


def test_a_piece_with_its_mass_at_both_ends_is_summed_across_the_valley():
    found = Density("exp(-10^6 x) + 3 exp(10^6 (x - 1))", {"x": (0, 1)}).normaliser
    assert float(found) == pytest.approx(4e-6, rel=1e-14, abs=0)


@pytest.mark.slow
def test_a_density_that_oscillates_for_ever_gets_a_wider_error_that_covers():
    found = evalue(Density("(sin(x)/x)^2", {"x": ("-oo", "oo")}), "x = 1")
    expected = 1 - 2 * (mpmath.si(2) - math.sin(1) ** 2) / math.pi
    assert abs(found.value - expected) < found.error < 0.003


def test_a_peak_very_near_an_edge_is_proper():
    model = Density("1/(x + 1e-150)^2", {"x": (0, 1)})  # its mass above t is about 1e-150 (1/t - 1)
    assert abs(evalue(model, "x = 1/2", digits=6).value * 10**150 - 1) < 1e-5


def test_a_formula_may_have_no_value_at_an_end():
    model = Density("2 + sin(log(x))", {"x": (0, 1)})  # sin(log(x)) integrates to -1/2
    assert float(model.normaliser) == pytest.approx(1.5, rel=1e-12)


def test_a_pole_at_the_peak_of_a_density_on_the_whole_line():
    model = Density("exp(-x^2)/sqrt(abs(x))", {"x": REAL})  # x^2 follows Gamma(1/4, 1)
    tail = float(MP.gammainc(HALF / 2, 1, regularized=True))
    assert float(evalue(model, "x = 1")) == pytest.approx(tail, rel=1e-14)


@pytest.mark.parametrize(
    ("formula", "box"),
    [
        ("-log(max(abs(x - 0.5) - 0.1, 0))", {"x": UNIT}),
        ("exp(-x^2)/sqrt(max(x, 0))", {"x": REAL}),
        ("y/sqrt(max(x - 0.1, 0))", {"x": UNIT, "y": UNIT}),
    ],
)
def test_a_formula_that_is_infinite_on_a_region(formula, box):
    with pytest.raises(ExactBayesError, match="is infinite around x = "):
        Density(formula, box)


def test_a_break_without_digits_is_refused_and_not_printed():
    with pytest.raises(ExactBayesError, match="Could not tell an implicit number from 0"):
        Density("1/(abs(x - 0.4) + abs(x - 0.6) - 0.2)", {"x": UNIT})
