"""E-values from draws, with a log density and without."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from exact_bayes import Beta, Draws, ExactBayesError, Gamma, evalue, probability
from tests.numeric.helpers import POSITIVE, UNIT, chain, covers

X, Y = np.random.default_rng(0).standard_normal((2, 20_000))
TWO = 2 * stats.norm.sf(2)


def normal(x):
    return -(x**2) / 2


def test_every_container_gives_the_same_result():
    expected = evalue(Draws({"x": X.reshape(4, -1)}, normal), "x = 2")
    assert covers(expected, TWO, 0.007)
    frame = pd.DataFrame({"chain": np.arange(4).repeat(5000), "x": X, "lp__": Y})
    for source in (
        frame,
        frame.set_index(["chain", frame.index]),
        {"x": X.reshape(4, -1).tolist()},
    ):
        ev = evalue(Draws(source, log_density=normal), "x = 2")
        assert (ev.value, ev.error) == (expected.value, expected.error)
    for source in (X, pd.Series(X, name="x"), {"x": X.astype("float32")}):
        assert covers(evalue(Draws(source, stats.norm.logpdf), "x = 2"), TWO, 0.007)


@pytest.mark.slow
def test_arviz_vectors_and_the_stored_density():
    arviz = pytest.importorskip("arviz")
    theta = np.column_stack([X, Y]).reshape(4, -1, 2)
    data = arviz.from_dict(
        posterior={"theta": theta, "twice": 2 * theta}, sample_stats={"lp": theta[..., 0]}
    )
    ev = evalue(Draws(data, lambda theta: normal(theta).sum(axis=1)), "theta[0] = 2")
    assert covers(ev, math.exp(-2), 0.01)
    assert "'twice'" in ev.notes[0]
    assert "estimate" in evalue(Draws(data).marginal("theta[1]"), "theta[1] = 2").method


def test_stan_columns_reach_the_function_as_one_vector():
    frame = pd.DataFrame({"b[1]": X, "b[2]": Y + 1})
    ev = evalue(Draws(frame, lambda b: normal(b[:, 0]) + normal(b[:, 1] - 1)), "b[2] = 3")
    assert covers(ev, math.exp(-2), 0.01)


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [("x = 2", math.exp(-2)), ("x + y >= 2", math.exp(-1)), ("x*y = 1", 1 / math.e), ("x < 1", 1)],
)
@pytest.mark.slow
def test_composite_hypotheses(hypothesis, expected):
    model = Draws({"x": X, "y": Y}, lambda x, y: normal(x) + normal(y))
    assert covers(evalue(model, hypothesis), expected, 0.015 * (expected < 1))


@pytest.mark.parametrize("log_density", [normal, None])
def test_an_empty_tail_gives_a_bound(log_density):
    ev = evalue(Draws({"x": X}, log_density), "x = 9")
    assert float(ev.interval.start) == 0 < ev.interval.end < 0.001
    assert ev < 0.001 and ev.decide() == "reject" and f"{ev:.3f}".startswith("< ")
    for number in (float, lambda ev: ev.value, lambda ev: ev.log10, lambda ev: ev.sev):
        with pytest.raises(ExactBayesError, match="Only a bound"):
            number(ev)
    assert repr(ev).startswith("e-value < ")


def test_an_estimate_does_not_cross_a_bound():
    rng = np.random.default_rng(1)
    waits, shares = rng.exponential(size=100_000), rng.beta(6, 1, 100_000)
    for positive, unit in ((None, None), ({"x": POSITIVE}, {"p": UNIT})):
        assert covers(
            evalue(Draws({"x": waits}, bounds=positive), "x = 0.05"), math.exp(-0.05), 0.01
        )
        ev = evalue(Draws({"p": shares}, bounds=unit), "p = 0.4")
        assert covers(ev, 0.004096, 0.001)
        assert "marginal" in repr(ev) and "estimate" in repr(ev)


def test_references_and_rounded_draws():
    shares = np.random.default_rng(2).beta(6, 3, 50_000)
    expected = float(evalue(Beta(6, 3), "p = 0.4", reference=Beta(2, 2)))
    assert covers(evalue(Draws({"p": shares}), "p = 0.4", reference=Beta(2, 2)), expected, 0.01)
    assert covers(evalue(Draws({"x": X.round(1)}), "x = 2"), TWO, 0.02)


def test_two_parameters_with_an_estimate():
    ev = evalue(Draws({"x": X, "y": X**2 + Y / 2}), "x = 2")
    assert covers(ev, math.exp(-2), 0.04)


def test_a_flat_density_gets_a_wide_error():
    ev = evalue(Draws({"x": stats.norm.cdf(X)}), "x = 0.3")
    assert ev.value <= 1 and covers(ev, 1)


@pytest.mark.parametrize(
    "values", [np.where(Y < 0.5, 0, X), np.where(Y < -2, 1, X), np.sort(X.clip(0)), (3 * X).round()]
)
def test_atoms_are_refused(values):
    with pytest.raises(ExactBayesError, match="no density"):
        evalue(Draws({"x": values}), "x = 0")
    assert covers(probability(Draws({"x": values}), "x = 0"), np.mean(values == 0))


def test_rejected_moves_are_not_atoms():
    repeats = np.random.default_rng(3).geometric(0.2, 5000)
    assert covers(evalue(Draws({"x": X[:5000].repeat(repeats)}), "x = 2"), TWO, 0.04)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: evalue(Draws({"x": X, "y": 2 * X}), "x = 0"), "function of the other"),
        (lambda: Draws({"x": X[:20]}), "at least 100"),
        (lambda: Draws({"x": X, "y": Y[1:]}), "different numbers"),
        (lambda: Draws({"x": np.append(X, np.nan)}), "missing"),
        (lambda: Draws({"x": ["a"] * 200}), "array of numbers"),
        (lambda: Draws({"x": X}, bounds={"x": POSITIVE}), "outside its bounds"),
        (lambda: Draws({"x": X}, bounds={"w": UNIT}), "Known: 'x'"),
        (lambda: Draws({"x": X}, -(X**2)), "must be a function"),
        (lambda: Draws({"x": X}, lambda x: x.sum()), "one value for each"),
        (lambda: Draws({"x": X}, lambda x: math.exp(x)), "must take an array"),
        (lambda: Draws({"x": X}, np.log), "not finite"),
        (lambda: Draws({"x": X, "y": Y}, lambda a, b: a), "takes 'a'"),
        (lambda: evalue(Draws({"x": X, "y": Y, "z": X * Y}), "x = 0"), "marginal"),
    ],
)
def test_bad_input_names_the_cause(build, message):
    with pytest.raises(ExactBayesError, match=message):
        build()


def test_results_pickle_with_a_lambda():
    ev = evalue(Draws({"x": X}, lambda x: -(x**2) / 2), "x >= 2")
    copy = pickle.loads(pickle.dumps(ev))
    assert repr(copy) == repr(ev) and copy.posterior == ev.posterior
    with pytest.raises(ExactBayesError, match="could not be pickled"):
        evalue(copy.posterior, "x = 1")


def test_chains_that_disagree_widen_the_error():
    ev = probability(Draws({"x": X.reshape(4, -1) + np.array([[0], [0], [0], [3]])}), "x > 2")
    assert ev.error > 0.2 and "worth only" in ev.notes[0]


@pytest.mark.slow
def test_autocorrelated_errors_cover_over_many_seeds():
    draws = (chain(np.random.default_rng(seed), 20_000, 0.9) for seed in range(200))
    results = [evalue(Draws({"x": x}, normal), "x = 2") for x in draws]
    assert sum(not covers(ev, TWO) for ev in results) <= 2
    spread = np.std([float(ev) for ev in results])
    assert 2.5 < np.median([float(ev.error) for ev in results]) / spread < 5


SHAPES = {
    "chain": (lambda g, n: chain(g, n, 0.9), 1, 2 * stats.norm.sf(1)),
    "edge": (lambda g, n: g.beta(6, 1, n), 0.4, 0.004096),
    "skew": (lambda g, n: g.beta(6, 3, n), 0.4, 0.066579),
    "pole": (lambda g, n: g.gamma(0.3, size=n), 0.05, stats.gamma.sf(0.05, 0.3)),
    "kink": (lambda g, n: g.laplace(size=n), 0.2, math.exp(-0.2)),
    "heavy": (lambda g, n: g.standard_cauchy(n), 3, 2 * stats.cauchy.sf(3)),
    "modes": (lambda g, n: g.normal(size=n) + g.choice([-3, 3], n), 2, 0.317311707928),
    "valley": (lambda g, n: g.normal(size=n) + g.choice([-8, 8], n), 0, 0),
}


@pytest.mark.parametrize("seeds", [4, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("shape", SHAPES)
def test_errors_of_estimates_cover_over_many_seeds(shape, seeds):
    draw, point, expected = SHAPES[shape]
    for count in (1000, 30_000):
        samples = (draw(np.random.default_rng(seed), count) for seed in range(seeds))
        misses = sum(not covers(evalue(Draws(x), f"x = {point}"), expected) for x in samples)
        assert misses <= seeds // 50


def test_a_hypothesis_that_holds_the_peak_on_an_edge():
    waits = Draws({"x": X**2 + Y**2}, lambda x: -x / 2, bounds=POSITIVE)
    assert evalue(waits, "x < 1").exact == 1


def test_a_reference_need_only_be_positive_where_the_draws_are():
    rates = Draws({"rate": np.random.default_rng(4).gamma(5, size=20_000)})
    expected = float(evalue(Gamma(5, 1), "rate = 2", reference="1/rate"))
    assert covers(evalue(rates, "rate = 2", reference="1/rate"), expected, 0.03)


@pytest.mark.parametrize("dim", [1, 2])
def test_an_estimate_does_not_bridge_a_gap(dim):
    rng = np.random.default_rng(0)
    gap = rng.choice([-1, 1], len(Y)) * (0.01 + rng.exponential(size=len(Y)))
    with pytest.raises(ExactBayesError, match="gap"):
        float(evalue(Draws({"x": gap} if dim == 1 else {"x": gap, "y": Y}), "x = 0"))
    assert covers(evalue(Draws({"x": gap}), "x = 1"), math.exp(-0.99), 0.05)


def test_the_error_of_an_estimate_covers_a_narrow_notch():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(50_000)
    kept = x[(abs(x - 1) > 0.02) | (rng.random(len(x)) < 0.3)]
    rim = math.sqrt(1 - 2 * math.log(0.3))  # where the normal is as low as the notch
    assert covers(evalue(Draws({"x": kept}), "x = 1"), math.erfc(rim / math.sqrt(2)))
