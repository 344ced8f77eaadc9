"""Posteriors from data, from events and of vectors, against quadrature and joint normal laws."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from exact_bayes import InputError, NormalGamma, check, check_derivation, derive

BIRTHS = ["r ~ Gamma(2, 1)", "y_i | r ~ Poisson(r)", "n = 44", "sum(y_i, i, 1, n) = 66"]
COIN = ["t ~ Beta(4, 4)", "y | t ~ Binomial(30, t)"]


@pytest.mark.parametrize(
    ("target", "given", "weight", "ends"),
    [
        ("E(r|y)", BIRTHS, lambda r: r**67 * np.exp(-45 * r), (0, 9)),
        ("E(t|y < 3)", COIN, lambda t: (t - t * t) ** 3 * stats.binom.cdf(2, 30, t), (0, 1)),
        ("E(t|y = 22)", COIN, lambda t: (t - t * t) ** 3 * stats.binom.pmf(22, 30, t), (0, 1)),
        ("E(t|y = 1/4)", ["t ~ Beta(2, 2)", "y | t ~ Uniform(0, t)"], lambda t: 1 - t, (0.25, 1)),
        (
            "E(t|y)",
            ["t ~ N(100, 225)", "y | t ~ N(t, 100)", "y = 115"],
            lambda t: stats.norm.pdf(t, 100, 15) * stats.norm.pdf(115, t, 10),
            (0, 200),
        ),
    ],
)
def test_means_agree_with_quadrature(target, given, weight, ends):
    found = derive(target, given)
    above, below = (
        integrate.quad(lambda t, k=k: t**k * weight(t), *ends, epsabs=0)[0] for k in (1, 0)
    )
    assert float(found.value) == pytest.approx(above / below)
    assert check_derivation(found.derivation).status == "proved"


def test_large_counts():
    given = ["t ~ Beta(1, 1)", "y | t ~ Binomial(493472, t)"]
    assert derive("E(t|y = 241945)", given).value == sp.Rational(241945 + 1, 493472 + 2)
    poll = ["t ~ Dirichlet(1, 1, 1)", "y | t ~ Multinomial(1447, t)", "y1 = 727", "y2 = 583"]
    assert derive("p(t|y)", [*poll, "y3 = 137"]).law.args == (728, 584, 138)


def test_the_size_of_a_sample_is_that_of_its_total():
    m, s = sp.symbols("m s")
    found = derive("E(r|y)", [*BIRTHS[:2], "sum(y_i, i, 1, m) = s"])
    assert sp.cancel(found.value - (2 + s) / (1 + m)) == 0


def test_a_formula_in_symbols_is_not_used_where_it_fails():
    assert derive("P(X > 25)", "X ~ Uniform(0, 22)").value == 0
    with pytest.raises(InputError, match="contradict"):
        derive("E(t|y)", [*COIN, "y = 40"])
    with pytest.raises(InputError, match="contradict"):
        derive("E(t|y)", [*COIN, "y = 22", "y = 23"])


def test_a_total_proves_nothing_false():
    impossible = [*BIRTHS[:3], "sum(y_i, i, 1, n) = 66.5"]
    assert check("E(r|y) = 68.5/45", impossible, timeout=0.2).status == "undecided"
    assert check("E(r|y) = 68/44", BIRTHS, timeout=0.2).status != "proved"


def test_a_closed_form_that_fails_does_not_make_the_target_undefined():
    given = ["t ~ Exponential(1)", "y | t ~ Uniform(0, t)", "y = 1/2"]
    assert derive("P(2 t < y | y)", given, timeout=0.2).value in (None, 0)


def at(expression, numbers):
    """Evaluate a matrix expression with arrays for its symbols, by name."""
    symbols = expression.atoms(sp.MatrixSymbol)
    sizes = {d: k for s in symbols for d, k in zip(s.shape, numbers[s.name].shape, strict=True)}
    sized = expression.xreplace({d: sp.Integer(k) for d, k in sizes.items() if d.is_Symbol})
    values = {s: sp.ImmutableMatrix(numbers[s.name]) for s in sized.atoms(sp.MatrixSymbol)}
    values |= {s: numbers[s.name] for s in sized.free_symbols if s not in values}
    return np.array(sized.xreplace(values).doit(), dtype=float)


def test_normal_vectors_agree_with_conditioning_the_joint_law():
    m, b, c, y = (np.array([v]).T for v in ([1, -2], [0, 1], [1, 0, 2], [3, 1, -1]))
    prior, design = np.array([[2, 1], [1, 3]]), np.array([[1, 2], [0, 1], [3, -1]])
    noise = np.array([[2, 0, 1], [0, 1, 0], [1, 0, 4]])
    numbers = {"m": m, "b": b, "c": c, "y": y, "S": prior, "X": design, "V": noise, "v": 3}
    given = ["b vector", "b ~ N(m, S)", "y | b ~ N(2 X b + c, v V)"]
    between, centre = 2 * prior @ design.T, 2 * design @ m + c
    spread = 2 * design @ between + 3 * noise
    mean = m + between @ np.linalg.solve(spread, y - centre)
    covariance = prior - between @ np.linalg.solve(spread, between.T)
    found = derive("p(b|y)", given)
    assert at(found.law.args[0], numbers) == pytest.approx(mean)
    assert at(found.law.args[1], numbers) == pytest.approx(covariance)
    density = stats.multivariate_normal(mean.ravel(), covariance).pdf(b.ravel())
    assert at(found.value, numbers) == pytest.approx(density)
    assert at(derive("E(y)", given).value, numbers) == pytest.approx(centre)
    assert at(derive("Var(y)", given).value, numbers) == pytest.approx(spread)
    assert check_derivation(found.derivation).status == "proved"


def test_a_sample_of_vectors_counts_as_its_mean():
    m, total = np.array([[1], [-2]]), np.array([[10], [5]])
    prior, noise = np.array([[2, 1], [1, 3]]), np.array([[4, -1], [-1, 1]])
    numbers = {"m": m, "S": prior, "V": noise, "n": 5, "sum(y[i], i, 1, n)": total}
    found = derive("E(x|y)", ["x vector", "x ~ N(m, S)", "y_i | x ~ N(x, V)"])
    expected = m + prior @ np.linalg.solve(prior + noise / 5, total / 5 - m)
    assert at(found.value, numbers) == pytest.approx(expected)


def test_bold_vectors_have_a_derivation_in_latex():
    given = [
        r"\mathbf{x} \sim N(\boldsymbol{\mu}, \boldsymbol{\Lambda}^{-1})",
        r"\mathbf{y}_i \mid \mathbf{x} \sim N(\mathbf{A} \mathbf{x}, \mathbf{L}^{-1})",
    ]
    assert r"\mathbf{A}^{\top}" in derive(r"E(\mathbf{x} \mid \mathbf{y})", given).to_latex()


def test_claims_about_normal_vectors():
    given = ["x vector", "x ~ N(m, S)", "y | x ~ N(x, V)"]
    assert check("Var(y) = S + V", given).status == "proved"
    assert check("Var(x|y) = S + V", given).status == "refuted"


@pytest.mark.parametrize("law", ["N(x, B B^⊤)", "N(x + A x, V)"])
def test_other_densities_of_vectors_are_refused(law):
    with pytest.raises(InputError, match="density of a vector"):
        derive("p(x|y)", ["x, y vector", "x ~ N(m, S)", f"y | x ~ {law}"])


def test_a_regression_on_one_number():
    x, prior = np.array([[1], [2]]), np.array([[2, 1], [1, 3]])
    found = derive("Var(b|y)", ["b, x vector", "b ~ N(0, S)", "y | b ~ N(x^⊤ b, v)"])
    expected = prior - prior @ x @ x.T @ prior / (x.T @ prior @ x + 5)
    assert at(found.value, {"x": x, "S": prior, "v": 5}) == pytest.approx(expected)


def test_a_normal_gamma_posterior_from_totals():
    data = [1, 2, 4, 7]
    given = ["(mu, tau) ~ NormalGamma(1, 2, 3, 4)", "y_i | mu, tau ~ N(mu, 1/tau)", "n = 4"]
    given += ["sum(y_i, i, 1, n) = 14", "sum(y_i^2, i, 1, n) = 70"]
    expected = NormalGamma(1, 2, 3, 4).update(data)
    law = derive("p(mu, tau|y)", given).law
    assert law.args == (expected.mean, expected.weight, expected.shape, expected.rate)


@pytest.mark.slow
def test_totals_that_no_sample_has_give_no_value():
    given = ["(mu, tau) ~ NormalGamma(1, 2, 3, 4)", "y_i | mu, tau ~ N(mu, 1/tau)", "n = 4"]
    given += ["sum(y_i, i, 1, n) = 14", "sum(y_i^2, i, 1, n) = 48"]  # the least is 49
    assert derive("E(tau|y)", given, timeout=0.3).value is None


@pytest.mark.parametrize(
    ("given", "weight", "ends"),
    [
        (
            "r ~ Gamma(2, 1); y_i | r ~ Poisson(r x_i); n = 2; sum(y_i, i, 1, n) = 7; "
            "sum(x_i, i, 1, n) = 1",
            lambda r: stats.gamma.pdf(r, 2) * stats.poisson.pmf([3, 4], [r / 4, 3 * r / 4]).prod(),
            (0, 40),
        ),
        (
            "r ~ Pareto(2, 3); y | r ~ Uniform(0, r); y = 5",
            lambda r: stats.pareto.pdf(r, 3, scale=2) / r,
            (5, np.inf),
        ),
        (
            "r ~ Gamma(2, 1); y | r ~ Pareto(2, r); y = 5",
            lambda r: stats.gamma.pdf(r, 2) * stats.pareto.pdf(5, r, scale=2),
            (0, 40),
        ),
    ],
)
def test_exposures_and_pareto_laws(given, weight, ends):
    above, below = (integrate.quad(lambda r, k=k: r**k * weight(r), *ends)[0] for k in (1, 0))
    assert float(derive("E(r|y)", given.split("; ")).value) == pytest.approx(above / below)


def test_a_pareto_posterior_starts_at_the_larger_bound():
    law = derive("p(t|y)", ["t ~ Pareto(m, a)", "y | t ~ Uniform(0, t)"]).law
    m, y, a = sp.symbols("m y a")
    assert (law.func.__name__, law.args) == ("Pareto", (sp.Max(m, y), a + 1))
    assert derive("p(t|y = 5)", ["t ~ Pareto(2, 3)", "y | t ~ Uniform(0, t)"]).law.args == (5, 4)


UNLISTED = ["t ~ Dirichlet(alpha)", "y | t ~ Multinomial(n, t)"]


@pytest.mark.parametrize("target", ["p(t|y)", "E(t_2|y)", "Var(t_1)", "Cov(t_1, t_3|y)"])
def test_an_unlisted_dirichlet_is_scipys(target):
    entries = {"alpha": [2, 3, 4], "y": [5, 0, 1], "t": [0.5, 0.2, 0.3]}
    prior, posterior = stats.dirichlet([2, 3, 4]), stats.dirichlet([7, 3, 5])
    expected = {
        "p(t|y)": posterior.pdf(entries["t"]),
        "E(t_2|y)": posterior.mean()[1],
        "Var(t_1)": prior.var()[0],
        "Cov(t_1, t_3|y)": posterior.cov()[0, 2],
    }
    value = derive(target, UNLISTED).value.subs("K", 3).doit()
    at = {each: entries[str(each.base)][each.indices[0] - 1] for each in value.atoms(sp.Indexed)}
    assert float(value.subs(at)) == pytest.approx(expected[target])


def test_claims_about_an_unlisted_dirichlet():
    mean = "E(t_j|y) = (alpha_j + y_j)/(sum(alpha_i, i, 1, m) + {})"
    assert check(mean.format("n"), UNLISTED).status == "proved"
    assert check(mean.format("n + 1"), UNLISTED).status == "refuted"


@pytest.mark.slow
def test_what_an_unlisted_dirichlet_leaves_open():
    # The indices may be equal, and the counts need not turn on the shares alone.
    assert check("Cov(t_j, t_k) < 0", UNLISTED, timeout=0.1).status != "proved"
    assert derive("E(t_j|z)", UNLISTED, timeout=0.1).value is None
