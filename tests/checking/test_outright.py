"""What stated laws give outright skips the search for a proof. Both routes give one answer."""

import pytest
import sympy as sp
from scipy.special import digamma

from exact_bayes import ExactBayesError, check, derive
from exact_bayes.checking.budget import Budget
from exact_bayes.checking.deriving.direct import outright
from exact_bayes.checking.deriving.question import Question


def _outright(target, given):
    return outright(Question(target, given, 1), Budget(1))


def test_a_mean_under_two_laws_needs_no_search():
    a, b, n = sp.symbols("a b n")
    given = ["t ~ Beta(a, b)", "y | t ~ Binomial(n, t)"]
    assert _outright("E(y)", given) == n * a / (a + b)
    verdict = check(f"Var(y) = {_outright('Var(y)', given)}", given)
    assert (verdict.status, verdict.conditions) == ("proved", ())


def test_a_tail_is_written_as_usual():
    a, x = sp.symbols("a x")
    assert derive("P(X <= x)", ["X ~ Exponential(a)", "x > 0"]).value == 1 - sp.exp(-a * x)


@pytest.mark.parametrize(
    ("target", "given"),
    [
        ("E(X)", ["X ~ Bernoulli(a)", "a > 2"]),
        ("E(X)", ["X ~ Beta(a, -a)"]),
        ("p(x)", ["x ~ Gamma(-1, b)"]),
        ("p(x)", ["x ~ Gamma(a, b)", "x < 0"]),
        ("E(X)", ["X ~ InverseGamma(a, b)"]),
        ("E(X)", ["X ~ N(1/a, 1)"]),
        ("E(X)/E(X)", ["X ~ N(m, 1)"]),
        ("P(X > t)", ["X ~ Exponential(1)"]),
    ],
)
def test_what_needs_a_condition_or_has_no_case_is_left_to_the_checker(target, given):
    assert _outright(target, given) is None
    try:
        found = derive(target, given, timeout=0.5)
    except ExactBayesError:
        return
    assert found.value is None or found.conditions


@pytest.mark.slow
def test_a_long_constant_prints_as_its_decimal():
    assert str(derive("E(log(T))", "T ~ Gamma(0.6, 1)")) == f"E(log(T)) ≈ {digamma(0.6):.5f}"
