"""Splits and projections with known answers."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R

from exact_bayes.entropy import (
    InfeasibleError,
    cross_entropy,
    min_cross_entropy,
    solve_component,
    solve_split,
)
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.sign import sign, to_digits

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
COWS = {"careless": 0.9, "careful": 0.025}
CORNERS = [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]]
JUDY = {"blue": 0.5, "hq": 0.25, "second": 0.25}
t, a, b, c = sp.symbols("t a b c")


def agrees(value, text):
    if "." in text:
        return abs(sp.N(value, 40) - sp.Float(text, 40)) < 1e-24
    return sign(value - sp.sympify(text)) == 0


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_cases(case):
    expected = case["expected"]
    if case["kind"] == "split":
        result, wanted = solve_split(case["target"], case["components"]), expected["fractions"]
        assert result.unique is expected["unique"]
        assert all(map(agrees, result.aggregate.values(), expected["aggregate"]))
    else:
        result = min_cross_entropy(case["prior"], *case["constraints"])
        wanted = expected["posterior"]
    assert all(agrees(result[name], text) for name, text in wanted.items())
    assert agrees(result.distance, expected["distance"])
    assert all(sign(margin) >= 0 for margin in result.certificate.margins.values())
    assert pickle.loads(pickle.dumps(result)) == result
    assert pickle.loads(pickle.dumps(dict(result))) == dict(result)
    assert "Certificate" in result.explain() and "<table>" in result._repr_html_()


def test_a_polynomial_root_is_a_root():
    split = solve_split([0.5, 0.2, 0.3], [[0.7, 0.2, 0.1], [0.4, 0.3, 0.3], [0.1, 0.8, 0.1]])
    x = split[0]
    assert isinstance(x, sp.CRootOf) and pickle.loads(pickle.dumps(x)) == x
    g = [(4 + 3 * x) / 10, (3 - x) / 10, (3 - 2 * x) / 10]
    assert sign((g[0] * 2) ** 3 - (g[1] * 5) * (g[2] * 10 / 3) ** 2) == 0


def test_implicit_numbers_satisfy_their_equations_from_any_thread():
    x = solve_split([0.3, 0.2, 0.5], [[0.701, 0.198, 0.101], [0.1, 0.6, 0.3]])[0]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda digits: to_digits(x, digits), [300, 20, 100, 50]))
    assert all(abs(value - found[0]) < 1e-19 for value in found)
    y = found[0]
    cells = [(100 + 601 * y) / 1000, (600 - 402 * y) / 1000, (300 - 199 * y) / 1000]
    point = dict(zip(sp.symbols("g0:3", positive=True), cells, strict=True))
    assert all(abs((e.lhs - e.rhs).xreplace(point)) < 1e-290 for e in x.equations)


def test_a_tiny_divergence_keeps_its_digits():
    d = R(1, 10**15)
    value = cross_entropy([R(1, 2) + d, R(1, 2) - d], [0.5, 0.5])
    assert float(value) == pytest.approx(2e-30, rel=1e-14, abs=0) and value > 0


def test_cross_entropy_conventions():
    assert cross_entropy([0.5, 0.5], [1, 0]) == sp.oo
    assert cross_entropy([1, 0], [0.5, 0.5]) == sp.log(2)
    assert cross_entropy(a, b) == a * sp.log(a / b) + (1 - a) * sp.log((1 - a) / (1 - b))


def test_a_fraction_far_below_float_range():
    rows = [[0.5, 0.5, 0], [0.998, 0.001, 0.001]]
    split = solve_split([0.1, 0.8, 0.1], rows)
    # The margin of the second is 0: 0.498 log 5 - 0.499 log(5/8) + 0.001 log(x / 100) = 0.
    expected = 100 * sp.exp(499 * sp.log(R(5, 8)) - 498 * sp.log(5))
    assert abs(sp.N(split[1], 20) / sp.N(expected, 30) - 1) < 1e-15


def test_implicit_fractions_are_known_to_sum_to_one():
    split = solve_split(0.2, [0.1, 0.3, 0.55, 0.93])
    assert cross_entropy(dict(split), split) == 0
    assert float(cross_entropy(split, [0.25] * 4)) > 0


@pytest.mark.parametrize("inside", [True, False])
def test_many_components_with_long_decimals(inside):
    rng = np.random.default_rng(1)
    rows = rng.dirichlet(np.ones(8), 60)
    target = rows.mean(axis=0) if inside else rng.dirichlet(np.ones(8) / 2)
    split = solve_split(target, rows)
    aggregate = np.array([float(x) for x in split.values()]) @ rows
    assert split.unique is not inside
    assert min(rows @ np.log(aggregate / target)) == pytest.approx(float(split.distance), abs=1e-12)


def test_a_tie_exposes_its_family():
    family = solve_split(0.6, {"low": 0.25, "mid": 0.5, "high": 0.75}).family
    corners = [tuple(vertex.values()) for vertex in family.vertices]
    assert corners == [(R(3, 10), 0, R(7, 10)), (0, R(3, 5), R(2, 5))]
    assert [0.2, 0.3, 0.5] not in family and len(family.equations) == 2
    assert pickle.loads(pickle.dumps(family)) == family


@pytest.mark.parametrize("points", [[0.1, 0.5, 0.9], [0, 0.5, 1], [0.2, 0.2, 0.9, 0.7]])
def test_irrational_inputs_match_nearby_rationals(points):
    root = sp.sqrt(2) / 4
    near = R(str(root.evalf(40)))
    for build in (lambda x: (x, points), lambda x: (0.3, [*points, x])):
        exact, close = solve_split(*build(root)), solve_split(*build(near))
        assert all(abs(sp.N(exact[m] - close[m], 5)) < 1e-30 for m in exact)


@pytest.mark.parametrize(
    "values", [(0.2, 0.9, 0.025), (0.1, 0.3, 0.6), (0.9, 0.3, 0.6), (0.5, 0.3, 0.3)]
)
def test_the_closed_form_holds_in_every_branch(values):
    point = dict(zip((t, a, b), (R(str(v)) for v in values), strict=True))
    formula, numeric = solve_split(t, [a, b]), solve_split(values[0], values[1:])
    assert [x.subs(point) for x in formula.values()] == list(numeric.values())
    assert formula.aggregate[1].subs(point) == numeric.aggregate[1]
    assert sign(formula.distance.subs(point) - numeric.distance) == 0


def test_symbols_with_more_outcomes_or_components():
    split = solve_split([a, b, 1 - a - b], CORNERS)
    assert split[0].subs({a: R(2, 5), b: R(3, 10)}) == R(1, 2)
    assert split[0].subs({a: R(9, 10), b: R(1, 20)}) == 1
    moving = solve_split([0.4, 0.3, 0.3], [[a, 0.8 - a, 0.2], *CORNERS[1:]])
    assert moving[0].subs(a, R(3, 5)) == R(1, 2)
    assert moving[0].subs(a, R(1, 5)) == moving[1].subs(a, R(1, 5))  # singular: they coincide
    three = solve_split(t, [0.25, 0.5, 0.75])
    assert three[0].subs(t, R(3, 5)) == R(7, 15) - sp.sqrt(22) / 15


def test_the_missing_likelihood():
    assert solve_component(0.2, {"careless": None, "careful": 0.025}, [0.2, 0.8]) == R(9, 10)
    assert solve_component(t, [a], [c, 1 - c]).equals((t - c * a) / (1 - c))
    assert list(solve_component([0.4, 0.4, 0.2], CORNERS[:1], [0.5, 0.5]).values()) == [
        R(1, 5),
        R(3, 5),
        R(1, 5),
    ]


@pytest.mark.parametrize(
    "constraint",
    [
        "P(hq | hq or second) = 3/4",
        "P(second | not blue) = 25%",
        "hq/(hq + second) = 0.75",
        "P(hq | red) >= 0.75",
    ],
)
def test_conditional_probabilities(constraint):
    revised = min_cross_entropy(JUDY, constraint, events={"red": ["hq", "second"]})
    assert agrees(revised["blue"], "3^(3/4)/(2 + 3^(3/4))")


def test_expectations_and_events_on_numbers_and_tuples():
    die = dict.fromkeys(range(1, 7), "1/6")
    assert agrees(min_cross_entropy(die, "E[X] = 4.5")[6], "0.3474940657740610860883659")
    assert min_cross_entropy(die, "P(X > 4) = 1/2")[6] == R(1, 4)
    assert min_cross_entropy(die, "E(X | X > 4) = 5.5")[6] == R(1, 6)
    paid = min_cross_entropy(JUDY, "E(pay) = 3", variables={"pay": [0, 4, 4]})
    assert paid["blue"] == R(1, 4)
    cloth = {("green", "sold"): 0.1, ("green", "kept"): 0.3, ("blue", "sold"): 0.6}
    assert min_cross_entropy(cloth, {"green": 0.8})["green", "kept"] == R(3, 5)


def test_jeffreys_rule_with_symbols():
    revised = min_cross_entropy({"x": a, "y": b, "z": 1 - a - b}, "x + y = 1/2")
    assert revised["x"].equals(a / (2 * (a + b)))
    assert min_cross_entropy(JUDY, sp.Eq(sp.Symbol("blue"), t))["hq"].equals((1 - t) / 2)


def test_a_conflict_names_only_its_members():
    with pytest.raises(InfeasibleError) as caught:
        min_cross_entropy(JUDY, "blue >= 0.6", "second <= 0.9", "hq >= 0.5")
    assert caught.value.conflict == ("blue >= 0.6", "hq >= 0.5")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solve_split(0, COWS), "rules out"),
        (lambda: solve_split(1.2, COWS), "above 1"),
        (lambda: solve_split(float("nan"), COWS), "NaN"),
        (lambda: solve_split(0.2, {}), "no components"),
        (lambda: solve_split(0.2, CORNERS), "2 outcomes"),
        (lambda: solve_split(0.2, solve_split(0.2, COWS)), "cannot serve"),
        (lambda: solve_split(0.2, COWS)["carefull"], "Did you mean 'careful'"),
        (lambda: solve_split(0.2, COWS, where="carless <= 0.1"), "Did you mean"),
        (lambda: solve_split(0.2, COWS, where="careless < 0.1"), "strict"),
        (lambda: solve_split(0.2, [0.5] * 1001), "limit"),
        (lambda: solve_component(0.2, [0.9, None], [0.5, 0.5]), "would need"),
        (lambda: min_cross_entropy(JUDY, "blue*hq = 0.1"), "not linear"),
        (lambda: min_cross_entropy(JUDY, "blue = 0 or hq = 0"), "alternatives"),
        (lambda: min_cross_entropy(JUDY, "blue = 1", "P(hq | not blue) = 0.5"), "not defined"),
        (lambda: min_cross_entropy({"a": 0, "b": 1}, "a >= 0.1"), "prior is 0"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ExactBayesError, match=message):
        call()
