"""A claim just beyond a method may be left undecided, but never gets the wrong verdict.

Each is a step past the form that a closed sum, integral, limit or moment covers. The values are
the textbook ones, and a false claim is what that closed form would give if it were stretched.
"""

import pytest

from exact_bayes import InputError, check, proofread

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
    ("sum(binomial(2k, k)/8^k, k, 0, oo) = sqrt(2)", ()),
    ("sum(1/gamma(k + 1/2), k, 0, oo) < 4", ()),
    ("sum(binomial(n, k) sin(k), k, 0, n) = 2^n cos(1/2)^n sin(n/2)", "n natural"),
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
    (f"{'A B ' * 35}(A + B) = {'A B ' * 35}(B + A)", "A, B matrix"),
    (r"\tr(\sum_{i=1}^n A) = n \tr(A)", ()),
    (r"p(x | \tr(A)) + \tr(A) = \tr(A^T) + p(x | \tr(A))", "A matrix"),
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
    ("sum(2^(-k)/(k*(k + 1)), k, 1, oo) = log(2)", ()),
    ("sum(2^(-2k)/k, k, 1, oo) = log(2)", ()),
    ("integral(x^a*(1 - x)^b, x, 0, 1/2) = beta(a + 1, b + 1)", ["a > 0", "b > 0"]),
    ("integral((x^2)^(3/2), x, -1, 1) = 0", ()),
    ("integral(log(x)/x^2, x, 1, -oo) = 1", ()),
    ("integral(1/(x - 1)^2, x, 0, oo) = -1", ()),
    ("integral(abs(sin(x))/(1 + x^2), x, 0, oo) = pi/2", ()),
    (r"\lim_{n \to \infty} (3 + 1/n)^{1/n} = e", ()),
    (r"\lim_{n \to \infty} n^2/(n + 1) = 1", ()),
    (r"\lim_{x \to 0} \cos(x)/x = 0", ()),
    (r"\lim_{x \to 0} \lfloor -x^2 \rfloor = 0", ()),
    (r"\lim_{x \to a \infty} e^{-x} = 0", ()),
    ("f(1) + f(sqrt(2)) = 0", "f function"),
    ("E(X^(1/2)) = 1", "(X, Y) ~ Multinomial(2, 1/2, 1/2)"),
    ("E(X) = 1", ["X ~ N(0, 1)", "X ~ N(0, 2)"]),
    ("p(x|z) = exp(-x^2/2)/sqrt(2 pi)", "x ~ N(0, 1)"),
    ("q(x) = exp(-x^2/2)/sqrt(2 pi)", "x ~ N(0, 1)"),
    ("p(y_1) = 1", ["y_i | m ~ N(m, 1)", "m ~ N(0, 1)"]),
    ("H(X) = 0", ["X | Y ~ Bernoulli(Y)", "Y ~ Beta(1, 1)"]),
    ("E(X | exp(Y)) = E(X)", ()),
    (r"\int E(X | Y = y) dy = 0", ()),
    (r"\nabla_x a^T f(x) = a", ["x, a vector", "f function"]),
    (r"\nabla_x f(x) = x", ["x vector", "f function"]),
    (r"\nabla_X \tr(\det(X) A) = \det(X) A^T", "X, A matrix"),
    ("(A - A)^{-1} = A", "A matrix"),
]
TERMS = [f"a_{{{i}}}" for i in range(300)]


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Closed forms are put in before the child process starts, and it would only search longer."""
    monkeypatch.setattr("exact_bayes.checking.worker.run", lambda *_: None)


def status_of(claim, given):
    try:
        return check(claim, given, timeout=0.2).status
    except InputError as error:
        assert "never defined" in str(error)
        return "never defined"


@pytest.mark.parametrize(("claim", "given"), TRUE)
def test_a_true_claim_is_not_refuted(claim, given):
    assert status_of(claim, given) in ("proved", "undecided")


@pytest.mark.parametrize(("claim", "given"), FALSE)
def test_a_false_claim_is_not_proved(claim, given):
    assert status_of(claim, given) != "proved"


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("A^T + B = B", "A matrix"),
        (r"\tr(S) > 10", "S positive definite"),
        ("abs(sin(x - 0.3137)) + abs(y - 0.777) > 0.01", ()),  # false on a patch that draws miss
    ],
)
def test_a_counterexample_that_takes_more_than_one_try(claim, given, monkeypatch):
    monkeypatch.undo()
    assert check(claim, given).status == "refuted"


@pytest.mark.parametrize(
    "step",
    [
        r"x + \infty = \infty",
        f"{' + '.join(TERMS)} = {' + '.join(reversed(TERMS))}",
    ],
    ids=["infinity", "300 terms"],
)
def test_a_true_step_of_a_document_is_not_refuted(step):
    assert proofread(text=f"$${step}$$").steps[0].status in ("proved", "undecided")
