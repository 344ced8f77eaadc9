"""Random claims of each sort, judged by NumPy and SciPy alone."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.stats as st
from flint import fmpq

from exact_bayes import ExactBayesError, check
from exact_bayes.checking.budget import Budget
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.checking.session import Session
from exact_bayes.exact.formula.laws.table import LAWS
from tests.checking.laws import SCIPY, spelt

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]


@pytest.mark.parametrize("name", LAWS)
def test_each_law_is_scipys(name):
    parameters, law, x = SCIPY[name]
    density = law.pmf(x) if LAWS[name].discrete else law.pdf(x)
    typed = spelt(name, parameters.split(", "))
    at_point = typed.replace("(", f"({x}; ")
    assert check(f"abs({at_point} - {density:.11f}) < 1e-10").status == "proved"
    if name != "Cauchy":
        assert check(f"abs(Var(X) - {law.var():.11f}) < 1e-9", f"X ~ {typed}").status == "proved"


def moments(rng):
    """Values of expressions in X and Y, on four outcomes. Y is constant on pairs of them."""
    w, X, Y = rng.dirichlet(np.ones(4)), rng.normal(size=4), np.repeat(rng.normal(size=2), 2)

    def E(u):
        return w @ u

    def given(u):
        return np.repeat((w * u).reshape(2, 2).sum(1) / w.reshape(2, 2).sum(1), 2)

    def cov(u, v):
        return E(u * v) - E(u) * E(v)

    return {
        "Var(X)": cov(X, X),
        "E(X^2) - E(X)^2": cov(X, X),
        "E(Var(X|Y))": E(given(X * X) - given(X) ** 2),
        "Var(X) - Var(E(X|Y))": cov(X, X) - cov(given(X), given(X)),
        "Cov(X, Y)": cov(X, Y),
        "Cov(E(X|Y), Y)": cov(given(X), Y),
        "E(X Y)": E(X * Y),
        "E(Y E(X|Y))": E(Y * given(X)),
        "Var(X + Y) - Var(Y)": cov(X + Y, X + Y) - cov(Y, Y),
        "E(exp(X))": E(np.exp(X)),
        "exp(E(X))": np.exp(E(X)),
    }


def matrices(rng):
    A, B, x = rng.normal(size=(3, 3)), rng.normal(size=(3, 3)), rng.normal(size=3)
    return {
        "tr(A B)": np.trace(A @ B),
        "tr(B A)": np.trace(B @ A),
        "tr(A^T B)": np.trace(A.T @ B),
        "tr(A B^T)": np.trace(A @ B.T),
        "x^T A B x": x @ A @ B @ x,
        "x^T B A x": x @ B @ A @ x,
        "x^T B^T A^T x": x @ B.T @ A.T @ x,
        "tr(A B x x^T)": np.trace(A @ B @ np.outer(x, x)),
        "det(A B)": np.linalg.det(A @ B),
        "det(A) det(B)": np.linalg.det(A) * np.linalg.det(B),
    }


def entropies(rng):
    joint = rng.dirichlet(np.full(8, 0.3)).reshape(2, 2, 2)

    def H(*kept):
        return st.entropy(joint.sum(tuple({0, 1, 2} - {*kept})).ravel())

    return {
        "H(X)": H(0),
        "H(X|Y)": H(0, 1) - H(1),
        "H(X, Y) - H(Y)": H(0, 1) - H(1),
        "H(X|Y, Z)": H(0, 1, 2) - H(1, 2),
        "I(X; Y)": H(0) + H(1) - H(0, 1),
        "I(X; Y|Z)": H(0, 2) + H(1, 2) - H(0, 1, 2) - H(2),
        "H(Y) - H(Y|X)": H(1) - H(0, 1) + H(0),
    }


def densities(rng):
    joint = rng.dirichlet(np.full(8, 0.5)).reshape(2, 2, 2)
    x, y, xy = joint[0].sum(), joint[:, 0].sum(), joint[0, 0].sum()
    return {
        "p(x|y)": xy / y,
        "p(y|x)": xy / x,
        "p(y|x) p(x)/p(y)": xy / y,
        "p(x, y)/p(x)": xy / x,
        "p(x|y) p(y)": xy,
        "p(x|y, z) p(z|y)": joint[0, 0, 0] / y,
        "p(x, z|y)": joint[0, 0, 0] / y,
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("oracle", "given"),
    [(moments, ()), (matrices, ("A, B matrix", "x vector")), (entropies, ()), (densities, ())],
)
def test_random_claims_get_no_wrong_verdict(oracle, given, seed):
    draws = np.random.default_rng(seed)
    samples, rng, seen = [oracle(draws) for _ in range(400)], random.Random(seed), set()
    pairs = [(a, b) for a in samples[0] for b in samples[0] if a != b]
    equal = [pair for pair in pairs if np.isclose(*(samples[0][side] for side in pair))]
    for left, right in rng.sample(pairs, 7) + rng.sample(equal, 2):
        sign = rng.choice(["=", "=", "<="])
        gaps = np.array([sample[left] - sample[right] for sample in samples])
        holds = (np.abs(gaps) if sign == "=" else gaps).max() < 1e-9
        status = check(f"{left} {sign} {right}", given, timeout=0.5).status
        assert status in ("undecided", "proved" if holds else "refuted"), (left, sign, right)
        seen.add(status)
    assert {"proved", "refuted"} <= seen


@pytest.mark.parametrize(
    ("claim", "given", "status"),
    [
        ("log(E(X)) >= E(log(X))", "X > 0", "proved"),
        ("E(1/X) >= 1/E(X)", "X > 0", "proved"),
        ("E(1/X) >= 1/E(X)", (), "refuted"),
        ("E(X^3) >= E(X)^3", (), "refuted"),
        ("Cov(X, Y)^2 <= Var(X) Var(Y)", (), "proved"),
        ("I(X; Y|Z) <= I(X; Y)", (), "refuted"),
        (r"\int q(z) \log \frac{q(z)}{p(z)} dz \ge 0", (), "proved"),
        ("E(X + Y) = a + b", ["X ~ Poisson(a)", "Y ~ Poisson(b)"], "proved"),
        ("Var(X + Y) = a + b", ["X ~ Poisson(a)", "Y ~ Poisson(b)", "X ⊥ Y"], "proved"),
        ("Var(X + Y) = a + b", ["X ~ Poisson(a)", "Y ~ Poisson(b)"], "undecided"),
        ("E(X | X > 1/2) = 3/4", "X ~ Uniform(0, 1)", "proved"),
        ("E(exp(t X)) = exp(m t + v t^2)", "X ~ N(m, v)", "refuted"),
    ],
)
def test_classical_results(claim, given, status):
    assert check(claim, given, timeout=0.3 if status == "undecided" else 10).status == status


def test_digits_of_other_scripts_are_no_names():
    with pytest.raises(ExactBayesError):
        check("١٢ > 0")


@pytest.mark.slow
def test_one_definition_gives_a_function_everywhere():
    code = """if True:
        from exact_bayes import Beta, check, evalue, proofread
        from exact_bayes.exact.formula.domain import by_definition
        from exact_bayes.exact.formula.operator import Regularity, Sort, define
        define("odds", sort=Sort.NUMBER, spellings=("odds",), regularity=Regularity.ANALYTIC,
               domain=by_definition, definition=lambda p: p / (1 - p))
        print(check("odds(p) odds(1 - p) = 1").status, check("odds(p) > 0").status)
        print(proofread(text=r"$$ \\operatorname{odds}(1/5) = 1/4 $$").steps[0].status)
        print(round(float(evalue(Beta(6, 1), "odds(p) = 2/3")), 6))
    """
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert run.stdout.split() == ["proved", "refuted", "proved", str(round(0.4**6, 6))], run.stderr


def _claims():
    lines = Path(__file__).with_name("chance_claims.txt").read_text(encoding="utf-8").splitlines()
    for line in (line for line in lines if not line.startswith("#")):
        status, claim, *given = line.split(" ;; ")
        yield pytest.param(
            status, claim, given, id=claim, marks=[pytest.mark.slow] * (status == "not")
        )


@pytest.mark.parametrize(("status", "claim", "given"), list(_claims()))
def test_claims_about_chance(status, claim, given):
    if status == "not":
        assert check(claim, given, timeout=0.5).status != "proved"
    else:
        assert check(claim, given).status == status


@pytest.mark.parametrize(
    ("density", "value"),
    [
        ("Dir(0.2, 0.3, 0.5; 2, 3.5, 4)", st.dirichlet([2, 3.5, 4]).pdf([0.2, 0.3, 0.5])),
        ("Mult(1, 2, 4; 7, 0.2, 0.3, 0.5)", st.multinomial(7, [0.2, 0.3, 0.5]).pmf([1, 2, 4])),
        (
            "NG(0.5, 2; 1, 3, 2.5, 4)",
            st.norm(1, 6**-0.5).pdf(0.5) * st.gamma(2.5, scale=0.25).pdf(2),
        ),
    ],
)
def test_joint_densities_are_scipys(density, value):
    assert check(f"abs({density} - {value:.11f}) < 1e-10").status == "proved"


@pytest.mark.parametrize("name", ["Wishart", "MatrixNormal", "N"])
def test_densities_of_matrices_are_scipys(name):
    matrices = {
        "X": [[3, 1], [1, 2]],
        "M": [[1, 0], [2, 1]],
        "U": [[2, 1], [1, 4]],
        "V": [[5, 2], [2, 1]],
    }
    x, m, u, v = map(np.array, matrices.values())
    text, value = {
        "Wishart": ("Wishart(X; V, 5)", st.wishart(5, v).pdf(x)),
        "MatrixNormal": ("MN(X; M, U, V)", st.matrix_normal(m, u, v).pdf(x)),
        "N": ("N(x; m, V)", st.multivariate_normal([1, 2], v).pdf([3, 1])),
    }[name]
    session = Session()
    sources = ["X, M, U, V matrix", "x, m vector", text]
    (term,) = session.prepared(*session.statements(sources, 2, is_number=True))
    entries = {
        f"{k}[{i + 1}, {j + 1}]": fmpq(rows[i][j])
        for k, rows in matrices.items()
        for i in (0, 1)
        for j in (0, 1)
    }
    entries |= {"x[1]": fmpq(3), "x[2]": fmpq(1), "m[1]": fmpq(1), "m[2]": fmpq(2)}
    assert float(
        Evaluator(Point(entries, draw=fmpq, size=2), Budget(5)).value(term)
    ) == pytest.approx(value, rel=1e-9)
