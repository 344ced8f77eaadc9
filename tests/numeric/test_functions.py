"""`Density(log_density=...)` against closed forms and grids."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import exact_bayes as eb

LINE, HALF = ("-oo", "oo"), (0, "oo")


def standard(x):
    return -(x**2) / 2


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.floats(0.3, 25), st.floats(0.01, 100))
def test_a_normal_density_has_chi_square_e_values(dim, z, sd):
    def log_density(**named):
        x = np.array(list(named.values())) / sd
        return -(x[0] ** 2 + (np.diff(x, axis=0) ** 2).sum(axis=0)) / 2

    model = eb.Density(log_density=log_density, box={f"x{i}": LINE for i in range(dim)})
    result, truth = eb.evalue(model, {"x0": z * sd}), stats.chi2.sf(z * z, dim)
    assert abs(result.value - truth) <= result.error < min(0.002, 0.05 * truth)


FORMULAS = {
    "exp(-x^2/2) + exp(-(x - 6)^2)": (
        lambda x: np.logaddexp(-x * x / 2, -((x - 6) ** 2)),
        {"x": LINE},
        "x = 2",
    ),
    "x^5": (lambda x: 5 * np.log(x), {"x": (0, 1)}, "x = 0.4"),
    "x^5 (1 - x)^2 y^7 exp(-y)": (
        lambda x, y: 5 * np.log(x) + 2 * np.log1p(-x) + 7 * np.log(y) - y,
        {"x": (0, 1), "y": HALF},
        "x = 0.1",
    ),
}


@pytest.mark.parametrize("text", FORMULAS)
def test_a_function_agrees_with_its_formula(text):
    function, box, hypothesis = FORMULAS[text]
    result = eb.evalue(eb.Density(log_density=function, box=box), hypothesis)
    assert (
        abs(result.value - eb.evalue(eb.Density(text, box), hypothesis).value)
        <= result.error
        < 0.002
    )


@pytest.mark.slow
def test_a_weibull_with_censoring_on_6000_rows():
    times = np.random.default_rng(0).weibull(1.5, 6000) * 2
    died, logs = times < 3, np.log(np.minimum(times, 3))

    def log_likelihood(shape, scale):
        z = shape[:, None] * (logs - np.log(scale)[:, None])
        return died.sum() * np.log(shape) + z @ died - np.exp(z).sum(axis=1)

    result = eb.evalue(
        eb.Density(log_density=log_likelihood, box={"shape": HALF, "scale": HALF}), "shape = 1.47"
    )
    shapes, scales = np.linspace(1.4, 1.6, 401)[:, None], np.linspace(1.9, 2.1, 401)
    sums = np.exp(shapes * logs).sum(axis=1, keepdims=True)
    grid = (
        died.sum() * np.log(shapes)
        + shapes * (logs @ died - died.sum() * np.log(scales))
        - sums / scales**shapes
    )
    weights = np.exp(grid - grid.max())
    assert (
        abs(result.value - weights[grid <= grid[140].max()].sum() / weights.sum())
        < result.error + 5e-4
    )


def test_priors_references_probabilities_and_conjunctions():
    model = eb.Density(log_density=lambda p: 5 * np.log(p) + 2 * np.log1p(-p), prior=eb.Beta(3, 4))
    closed = eb.Beta(3, 4).update("1111100")
    for reference in ("flat", "prior"):
        result = eb.evalue(model, "p = 0.3", reference=reference)
        assert (
            abs(result.value - eb.evalue(closed, "p = 0.3", reference=reference).value)
            <= result.error
        )
    below = eb.probability(model, "p < 0.4")
    assert abs(below.value - stats.beta.cdf(0.4, 8, 6)) <= below.error
    first, second = (eb.Density(log_density=standard, box={"x": LINE}) for _ in "12")
    both = eb.evalue(first, "x = 1") & eb.evalue(second, "x = 2")
    assert abs(both.value - stats.chi2.sf(5, 2)) <= both.error < 0.01
    assert isinstance(first, eb.Density) and repr(first).startswith(
        "Density(log_density=standard, box={"
    )
    assert float(first.normaliser) == pytest.approx((2 * np.pi) ** 0.5, rel=1e-3)
    assert eb.evalue(pickle.loads(pickle.dumps(first)), "x = 1").value == both.parts[0].value


REFUSED = {
    "not integrable": lambda x: 0 * x,
    "0 at every point": lambda x: np.nan * x,
    "one value for each": lambda x: -np.sum(x**2),
    r"x\[:, None\]": lambda x: -((x - np.arange(7)) ** 2).sum(axis=-1),
    "must be a function": "-x^2",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(eb.ExactBayesError, match=message):
        eb.Density(log_density=REFUSED[message], box={"x": LINE})


def test_the_names_must_be_those_of_the_box_and_a_formula_is_not_invented():
    with pytest.raises(eb.InputError, match="by name"):
        eb.Density(log_density=lambda a, b: -a * a - b * b, box={"a": LINE, "c": LINE})
    with pytest.raises(eb.InputError, match="no formula"):
        eb.Density(log_density=standard, box={"x": LINE}).log_density  # noqa: B018


@pytest.mark.parametrize(
    ("log_density", "box"),
    [
        (lambda x: np.log(np.exp(711 - x**2 / 2)), {"x": LINE}),
        (lambda x: np.log(np.exp(709.8 - x**2 / 2)), {"x": LINE}),
        (lambda x, y: np.log(np.exp(711 - x**2 / 2 - y**2 / 2)), {"x": LINE, "y": LINE}),
        (lambda x: np.where(abs(x - 0.3) < 0.01, np.inf, 0), {"x": (0, 1)}),
    ],
)
def test_an_overflow_is_not_taken_for_no_density(log_density, box):
    with pytest.raises(eb.InputError, match=r"is \+inf around x = "):
        eb.Density(log_density=log_density, box=box)


def test_a_pole_is_refused_only_where_floats_lose_its_mass():
    def u_shaped(a):
        return lambda p: (a - 1) * np.log(p * (1 - p))

    def middle(a):
        return 1 - 2 * stats.beta(a, a).cdf(0.3)

    with pytest.raises(eb.UndecidedError, match="nearer to it than floats can tell"):
        eb.Density(log_density=u_shaped(0.1), box={"p": (0, 1)})
    mild = eb.Density(log_density=u_shaped(0.3), box={"p": (0, 1)})
    strong = eb.Density(log_density=lambda p: 0 * p, box={"p": (0, 1)}, prior="(p (1 - p))^-0.9")
    for model, a in ((mild, 0.3), (strong, 0.1)):
        result = eb.probability(model, "0.3 < p < 0.7")
        assert abs(result.value - middle(a)) <= result.error < 0.002
