"""What is asked of one variable with a named law, beside SciPy's numbers."""

import math
from itertools import pairwise

import pytest
import scipy.stats as st
import sympy as sp
from scipy.integrate import quad

from exact_bayes import InputError, check, check_derivation, derive
from exact_bayes.checking.deriving.shorthand import read_short
from exact_bayes.checking.deriving.stated import from_stated_law
from exact_bayes.exact.formula.laws.table import LAWS
from tests.checking.laws import SCIPY, spelt

T = -0.2
#: What has no closed form, or no value, at the parameters of the table.
_MOMENTS = {"E(X)", "Var(2 X + 1)", "E(X^3)", "sd(X)", "skewness(X)", "kurtosis(X)", "E(X | X > x)"}
_LACKING = {
    "Cauchy": {*_MOMENTS, "M_X(t)"},
    "StudentT": {"E(X^3)", "skewness(X)", "kurtosis(X)", "M_X(t)"},
    "InverseGamma": {"kurtosis(X)", "M_X(t)"},
    "Pareto": {"kurtosis(X)"},
    "FDistribution": {"M_X(t)", "H(X)", "E(X | X > x)"},
    "Gumbel": {"E(X | X > x)"},
    **{name: {"M_X(t)"} for name in ("LogNormal", "Weibull")},
    **{name: {"H(X)"} for name in ("Poisson", "NegativeBinomial")},
}


def _mean(law, body, low=-math.inf):
    first, last = law.support()
    if hasattr(law, "pmf"):
        return sum(body(k) * law.pmf(k) for k in range(int(first), 300) if k > low)
    first, last = max(first, low, -400), last
    cuts = [first, *(c for c in (0, 1, 5) if first < c < last), last]
    return sum(quad(lambda u: body(u) * law.pdf(u), a, b)[0] for a, b in pairwise(cuts))


def _questions(law, x):
    def below(point):
        return law.cdf(math.floor(point) if hasattr(law, "pmf") else point)

    return {
        "E(X)": law.mean,
        "Var(2 X + 1)": lambda: 4 * law.var(),
        "E(X^3)": lambda: law.moment(3),
        "sd(X)": law.std,
        "skewness(X)": lambda: law.stats("s"),
        "kurtosis(X)": lambda: law.stats("k") + 3,
        "f_X(x)": lambda: law.pmf(x) if hasattr(law, "pmf") else law.pdf(x),
        "F_X(x)": lambda: law.cdf(x),
        "P(X > x)": lambda: law.sf(x),
        "P(x <= X <= x + 1/4)": lambda: below(x + 0.25) - below(x - 1e-13),
        "P(X > x + 1/8 | X >= x)": lambda: (1 - below(x + 0.125)) / (1 - below(x - 1e-13)),
        "E(X | X > x)": lambda: _mean(law, lambda u: u, x) / law.sf(x),
        "M_X(t)": lambda: _mean(law, lambda u: math.exp(T * u)),
        "H(X)": law.entropy,
        "median(X)": law.median,
        "quantile(X, 0.9)": lambda: law.ppf(0.9),
    }


def _looked_up(target, *given):
    *premises, term = read_short(target, given)
    return from_stated_law(term, premises, {}, 5)


def _asked(name):
    """Yield each question with its number put in, and SciPy's answer."""
    _, law, x = SCIPY[name]
    x = 0 if name == "Bernoulli" else x
    for target, answer in _questions(law, x).items():
        if target not in _LACKING.get(name, ()):
            yield target, target.replace("x", str(x)), x, answer


@pytest.mark.parametrize("name", LAWS)
def test_each_form_at_numbers_is_scipys(name):
    given = f"X ~ {spelt(name, SCIPY[name][0].split(', '))}"
    for _, target, _, answer in _asked(name):
        value = derive(target, given).value
        assert float(value.subs("t", T)) == pytest.approx(answer(), rel=1e-7, abs=1e-9), target


@pytest.mark.slow
@pytest.mark.parametrize("name", LAWS)
def test_each_form_in_symbols_is_scipys_where_its_conditions_hold(name):
    numbers = dict(zip("abc", SCIPY[name][0].split(", "), strict=False))
    given, count = f"X ~ {spelt(name, list(numbers))}", 0
    for target, _, x, answer in _asked(name):
        if found := _looked_up(target, given):
            at = {**numbers, "x": x, "t": T}
            pinned = [f"{symbol} = {value}" for symbol, value in at.items()]
            if all(check(need, pinned).status == "proved" for need in found[2]):
                value = found[0].subs({k: sp.Rational(str(v)) for k, v in at.items()}).doit()
                assert float(value) == pytest.approx(answer(), rel=1e-7, abs=1e-9), target
                count += 1
    assert count >= 3


@pytest.mark.parametrize(
    "name", ["N", *(pytest.param(name, marks=pytest.mark.slow) for name in LAWS if name != "N")]
)
def test_the_checker_proves_the_steps_to_each_form(name):
    given = f"X ~ {spelt(name, list('abc'[: LAWS[name].count]))}"
    for target in ("E(X)", "Var(X)", "f_X(x)", "F_X(x)", "M_X(t)", "H(X)", "median(X)"):
        if _looked_up(target, given):
            steps = derive(target, given).derivation
            assert steps and check_derivation(steps).status == "proved", target


@pytest.mark.parametrize(
    ("target", "given", "value", "conditions"),
    [
        ("M_X(t)", ["X ~ Gamma(a, b)"], "(b/(b - t))**a", ("t < b",)),
        ("M_X(t)", ["X ~ Gamma(a, b)", "t < 0"], "(b/(b - t))**a", ()),
        ("M_X(0)", ["X ~ Uniform(a, b)"], "1", ()),
        ("M_X(t)", ["X ~ Uniform(0, 1)"], "(exp(t) - 1)/t", ("t != 0",)),
        ("Var(X)", ["X ~ StudentT(a)"], "a/(a - 2)", ("a > 2",)),
        ("Var(X)", ["X ~ StudentT(a)", "a >= 3"], "a/(a - 2)", ()),
        ("sd(X)", ["X ~ N(m, s^2)", "s > 0"], "s", ()),
        ("P(X <= x)", ["X ~ Laplace(m, 1)", "x < m"], "exp(x - m)/2", ()),
        ("P(X <= 0)", ["X ~ LogNormal(m, v)"], "0", ()),
        ("p(x)", ["x ~ Bernoulli(p)"], "p**x*(1 - p)**(1 - x)", ()),
        ("E(X)", ["X ~ Gamma(scale=s, shape=a)"], "a*s", ()),
        ("Var(X)", ["X ~ N(mu=0, sigma=3)"], "9", ()),
        ("Var(X)", [r"X \sim \mathcal{N}(\mu = 0, \sigma^2 = 3)"], "3", ()),
        ("E(X)", ["X ~ Binomial(10, p=0.3)"], "3", ()),
        ("f_X(-2)", ["X ~ Exponential(1)"], "0", ()),
        ("P(X = k)", ["X ~ Binomial(n, p)", "k > n"], "0", ()),
        ("P(X <= x)", ["X ~ Exponential(1)", "x < 0"], "0", ()),
        ("P(X > s + t | X > s)", ["X ~ Exponential(b)", "s > 0", "t > 0"], "exp(-b*t)", ()),
        ("P(X > E(X))", ["X ~ Exponential(b)"], "exp(-1)", ()),
        ("P(X != 1)", ["X ~ Poisson(2)"], "1 - 2*exp(-2)", ()),
        ("P(X < 1 or X > 2)", ["X ~ Uniform(0, 4)"], "3/4", ()),
        ("P(|X - m| < 2 s)", ["X ~ Normal(m, s)"], "erf(sqrt(2))", ()),
        ("P(X^2 > 2)", ["X ~ Exponential(1)"], "exp(-sqrt(2))", ()),
        ("E(abs(X))", ["X ~ N(0, v)"], "sqrt(2*v/pi)", ()),
        ("E(min(X, 2))", ["X ~ Exponential(1)"], "1 - exp(-2)", ()),
    ],
)
def test_values_and_their_conditions(target, given, value, conditions):
    found = derive(target, given)
    assert (found.value, found.conditions) == (sp.sympify(value), conditions)


def test_a_strict_bound_on_whole_numbers_must_be_whole():
    """At a = 1/2 the chance is p, and not 0."""
    found = _looked_up("P(X > a)", "X ~ Bernoulli(p)", "a > 0")
    assert found is None or "a is an integer" in found[2]


def test_a_posterior_probability():
    coin = ["theta ~ Beta(a, b)", "y | theta ~ Binomial(n, theta)"]
    value = derive("P(theta > 1/2 | y)", coin).value.subs({"a": 1.5, "b": 2, "y": 7, "n": 10})
    assert float(value) == pytest.approx(st.beta(8.5, 5).sf(0.5))
    value = derive("P(r > 1 | y)", ["r ~ Gamma(a, b)", "y | r ~ Poisson(r)"]).value
    assert float(value.subs({"a": 1.5, "b": 2, "y": 3})) == pytest.approx(st.gamma(4.5).sf(3))


def test_a_small_letter_beside_a_capital_is_a_constant_and_is_said_to_be():
    found = derive("E(exp(t X))", "X ~ N(0, 1)")
    assert (found.value, found.notes) == (sp.sympify("exp(t**2/2)"), ("taken as constant: t",))


@pytest.mark.slow
def test_any_other_name_in_a_mean_is_random():
    for target, given in [("E(t x)", "x ~ N(1, 1)"), ("E(Y X)", "X ~ N(1, 1)")]:
        assert derive(target, given, timeout=0.3).value is None
    assert derive("E(t X)", ["X ~ N(1, 1)", "t random"], timeout=0.3).value is None


def test_a_beta_quantile_is_the_root_of_its_polynomial():
    value = derive("quantile(X, 0.975)", "X ~ Beta(8, 4)").value
    assert float(value) == pytest.approx(st.beta(8, 4).ppf(0.975), rel=1e-12)


@pytest.mark.parametrize(
    ("target", "given", "cause"),
    [
        ("median(X)", "X ~ DiscreteUniform(1, 6)", "two medians tie"),
        ("quantile(X, 1)", "X ~ N(0, 1)", "strictly between"),
        ("median(X)", "X random", "stated law"),
        ("E(X)", "X ~ Gamma(alpha=2, beta=3)", r"Gamma\(shape=..., rate=...\)"),
        ("E(X)", "X ~ Gamma(rate=2, scale=3)", "do not fit"),
        ("E(X)/n", "X ~ Binomial(n=10, p=0.5)", "keyword here and a symbol elsewhere"),
        ("E(X)", "X ~ N(mean=0, sd=-1)", "contradict"),
        ("E(X)", "X ~ Bernoulli(2)", r"Bernoulli\(p\) needs p > 0 and p < 1"),
        ("M_X(3)", "X ~ Exponential(2)", "never defined"),
        ("E(X)", "X ~ StudentT(1)", "never defined"),
        ("E(X | X > 2)", "X ~ Uniform(0, 1)", "never defined"),
    ],
)
def test_refusals(target, given, cause):
    with pytest.raises(InputError, match=cause):
        derive(target, given)


@pytest.mark.slow
def test_a_law_whose_parameters_have_no_agreed_order_needs_keywords():
    found = derive("E(X)", "X ~ Weibull(2, 3)", timeout=0.3)
    assert found.value is None
    assert "Weibull(shape=..., scale=...)" in found.notes[0]


@pytest.mark.parametrize(
    ("claim", "given", "status"),
    [
        ("p(x) = p^x (1 - p)^(1 - x)", "x ~ Bernoulli(p)", "proved"),
        ("sd(a X) = abs(a) sd(X)", "a constant", "proved"),
        ("kurtosis(X) = 0", "X ~ N(m, v)", "refuted"),
        ("median(X) = log(2)/b", "X ~ Exponential(b)", "proved"),
        ("median(X) = 1/b", "X ~ Exponential(b)", "refuted"),
        ("P(X > 3.84) ≈ 0.05", "X ~ ChiSquared(1)", "proved"),
        ("P(X > 2.228) ≈ 0.025", "X ~ StudentT(10)", "proved"),
        ("P(X > 2.228) ≈ 0.05", "X ~ StudentT(10)", "refuted"),
        ("P(X <= x) = 1 - exp(-x)", ["X ~ Exponential(1)", "x < 0"], "refuted"),
        ("integral(t^(a - 1) exp(-t), t, 0, x) = lowergamma(a, x)", ["a > 0", "x > 0"], "proved"),
        ("lowergamma(2, x) = 1 - (1 + x) exp(-x)", "x > 0", "proved"),
        ("quantile(X, 0.975) ≈ 1.96", "X ~ N(0, 1)", "proved"),
        ("quantile(X, 0.95) ≈ 3.841", "X ~ ChiSquared(1)", "proved"),
        ("quantile(X, 0.975) ≈ 2.288", "X ~ StudentT(10)", "refuted"),
    ],
)
def test_claims(claim, given, status):
    assert check(claim, given).status == status


def test_a_quantile_of_few_values_in_symbols():
    value = derive("quantile(X, 0.9)", "X ~ Binomial(4, p)").value
    for percent in range(1, 100, 7):
        assert value.subs("p", sp.Rational(percent, 100)) == int(
            st.binom(4, percent / 100).ppf(0.9)
        )
