"""A claim just beyond a method may be left undecided, but never gets the wrong verdict.

Each is a step past the form that a closed sum, integral, limit or moment covers. The values are
the textbook ones, and a false claim is what that closed form would give if it were stretched.
"""

import pytest

from exact_bayes import InputError, check

TRUE = [
    # Series
    ("sum(1/k^3, k, 1, oo) < 2", ()),
    ("sum(1/2^(k^2), k, 0, oo) < 2", ()),
    ("sum(1/(2^k k (k + 1)), k, 1, oo) = 1 - log(2)", ()),
    ("sum(1/(2^(k^2) k), k, 1, oo) < 1", ()),
    ("sum(1/(binomial(2k, k) 2^k), k, 0, oo) < 2", ()),
    ("sum(1/(2^k (k + 1/2)!), k, 0, oo) < 3", ()),
    ("sum(k^40/2^k, k, 0, oo) > 1", ()),
    ("sum(log(k - x)/2^k, k, 1, oo) > -1", "x < 0"),
    # Integrals
    ("integral(x^6 exp(-x^2), x, 0, 1) < 1/7", ()),
    ("integral(sqrt(x) exp(x), x, 1, 2) > 1", ()),
    ("integral(x exp(x), x, -oo, 0) = -1", ()),
    ("integral(1/x^2, x, -oo, -1) = 1", ()),
    ("integral(log(x) log(1 - x), x, 0, 1) = 2 - pi^2/6", ()),
    ("integral(log(x) exp(-x^2), x, 0, 1) < 0", ()),
    ("integral(log(1 - x)/x, x, 0, 1) = -pi^2/6", ()),
    ("integral((1 - x)^(1/3) x^(1/2), x, 0, 1/2) < 1", ()),
    ("integral(1/(1 + x^2)^2, x, 0, 1) = 1/4 + pi/8", ()),
    ("integral(1/((1 + x)^2 (2 + x)^2), x, 0, oo) < 1/4", ()),
    # Limits
    (r"\lim_{n \to \infty} \lfloor 1/n \rfloor = 0", ()),
    (r"\lim_{x \to 0} \sin(x)/x = 1", ()),
    (r"\lim_{n \to \infty} \sin(n)/n = 0", ()),
    (r"\lim_{n \to \infty} (\sqrt{n + 1} - \sqrt{n}) = 0", ()),
    (r"\lim_{n \to \infty} \log(n)/\log(n + 1) = 1", ()),
    # Laws
    ("P(X^2 < 1/4) = 1/2", "X ~ Uniform(0, 1)"),
    ("P(X + Y < 1) = 1/2", ["X ~ Uniform(0, 1)", "Y ~ Uniform(0, 1)", "X ⊥ Y"]),
    ("E(X | X + Y) = (X + Y)/2", ["X ~ Normal(0, 1)", "Y ~ Normal(0, 1)", "X ⊥ Y"]),
    ("E(sin(X)) < 1", "(X, Y, Z) ~ Dirichlet(1, 1, 1)"),
    ("P(X < 1/2) = 3/4", "(X, Y, Z) ~ Dirichlet(1, 1, 1)"),
    # Matrices
    ("det(c A) = c^2 det(A)", [r"A \in \mathbb{R}^{2 \times 2}", "c real"]),
]
FALSE = [
    ("sum(1/k, k, 1, oo) = 0", ()),
    ("sum(1/2^(k^2), k, 0, oo) = 2", ()),
    ("sum(1/(2^(k^2) k), k, 1, oo) = log(2)", ()),
    ("integral(1/x, x, 1, oo) = 0", ()),
    ("integral(log(x)/x, x, 0, 1) = 0", ()),
    ("integral(1/(1 + x), x, -2, oo) = 0", ()),
    ("integral(1/(1 + x)^2, x, -2, oo) = -1", ()),
    (r"\lim_{n \to \infty} \log(n) = 0", ()),
    (r"\lim_{n \to \infty} \lfloor -1/n \rfloor = 0", ()),
    (r"\lim_{n \to \infty} (-1)^n = 1", ()),
    ("P(X^2 < 1/4) = 1/4", "X ~ Uniform(0, 1)"),
    ("E(X | Y) = 1/3", "(X, Y, Z) ~ Dirichlet(1, 1, 1)"),
]


def status_of(claim, given):
    try:
        return check(claim, given, timeout=1).status
    except InputError as error:
        assert "never defined" in str(error)
        return "never defined"


@pytest.mark.parametrize(("claim", "given"), TRUE)
def test_a_true_claim_is_not_refuted(claim, given):
    assert status_of(claim, given) in ("proved", "undecided")


@pytest.mark.parametrize(("claim", "given"), FALSE)
def test_a_false_claim_is_not_proved(claim, given):
    assert status_of(claim, given) != "proved"
