"""Awkward random problems, judged by SciPy's linear programming, which shares no code with ours."""

import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from exact_bayes.entropy import cross_entropy, min_cross_entropy, solve_split
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.sign import sign


def distribution(rng, size, zeros=0.2):
    top = rng.choice([2, 4, 9, 999])
    weights = [0 if rng.random() < zeros else rng.randint(1, top) for _ in range(size)]
    weights[rng.randrange(size)] += not any(weights)
    return [Fraction(w, sum(weights)) for w in weights]


def mix(shares, rows):
    return [
        sum(s * x for s, x in zip(shares, column, strict=True))
        for column in zip(*rows, strict=True)
    ]


def random_constraints(rng, count, how_many):
    texts, upper, equal = [], [], []
    inside = distribution(rng, count, 0.3)
    for _ in range(how_many):
        weights = [rng.choice([0, 0, 1, 1, -1, 2]) for _ in range(count)]
        weights[rng.randrange(count)] = 1
        op = rng.choice(["<=", "<=", "="])
        bound = sum(w * x for w, x in zip(weights, inside, strict=True)) + rng.choice(
            [0, 0, Fraction(1, 10)]
        )
        texts.append(" + ".join(f"({w})*p[{j}]" for j, w in enumerate(weights)) + f" {op} {bound}")
        (equal if op == "=" else upper).append([*weights, bound])
    return (
        texts,
        np.array(upper, float).reshape(-1, count + 1),
        np.array([*equal, [1] * (count + 1)], float),
    )


def judge(solve, rows, target, upper, equal):
    rows, target = np.array(rows, float), np.array(target, float)
    bounds = [(0, 0 if row[target == 0].any() else 1) for row in rows]

    def least(cost, more=None):
        system = equal if more is None else np.vstack([equal, more])
        return linprog(cost, upper[:, :-1], upper[:, -1], system[:, :-1], system[:, -1], bounds)

    try:
        result = solve()
    except InputError:
        assert least(np.zeros(len(rows))).status == 2
        return
    x = np.array([float(value) for value in result.values()])
    assert min(x) >= 0 and np.allclose(equal[:, :-1] @ x, equal[:, -1], 0, 1e-13)
    assert all(upper[:, :-1] @ x <= upper[:, -1] + 1e-13)
    aggregate = x @ rows
    live = aggregate > 0
    logs = np.log(aggregate[live] / target[live])
    assert float(result.distance) == pytest.approx(aggregate[live] @ logs, abs=1e-13)
    # A convex function is at its minimum if no feasible direction goes down.
    slope = rows[:, live] @ logs
    assert least(slope).fun >= slope @ x - 1e-8
    if hasattr(result, "unique") and min(aggregate[live]) > 1e-6:
        same = np.column_stack([rows.T, aggregate])
        cost = np.random.default_rng(0).normal(size=len(x))
        assert result.unique == (-least(-cost, same).fun - least(cost, same).fun < 1e-7)
        if not result.unique:
            used = x > 0
            assert (
                least(np.where(used, np.log(x + ~used), 0), same).fun
                >= x[used] @ np.log(x[used]) - 1e-7
            )
            assert float(result.family.ranges[0][0]) == pytest.approx(
                least(np.eye(len(x))[0], same).fun, abs=1e-7
            )


def check_split(seed):
    rng = random.Random(seed)
    size = rng.randint(2, 6)
    rows = [distribution(rng, size) for _ in range(rng.randint(1, 6))]
    for _ in range(rng.choice([0, 0, 1, 3])):
        rows.append(mix(distribution(rng, len(rows), 0.6), rows))
    target = distribution(rng, size, 0.05)
    if rng.random() < 0.3:
        target = mix(distribution(rng, len(rows), 0.5), rows)
    elif rng.random() < 0.25:  # symmetric in two outcomes
        rows += [[row[1], row[0], *row[2:]] for row in rows]
        target[:2] = [(target[0] + target[1]) / 2] * 2
    texts, upper, equal = random_constraints(rng, len(rows), rng.choice([0, 0, 1, 3]))
    judge(lambda: solve_split(target, rows, where=texts or None), rows, target, upper, equal)


def check_projection(seed):
    rng = random.Random(seed)
    prior = distribution(rng, rng.randint(2, 8), 0.1)
    texts, upper, equal = random_constraints(rng, len(prior), rng.randint(1, 5))
    judge(lambda: min_cross_entropy(prior, *texts), np.eye(len(prior)), prior, upper, equal)


@pytest.mark.parametrize("check", [check_split, check_projection])
@pytest.mark.parametrize(
    "seeds",
    [
        range(100),
        *(pytest.param(range(n, n + 200), marks=pytest.mark.slow) for n in range(100, 1500, 200)),
    ],
)
def test_no_feasible_direction_goes_down(check, seeds):
    for seed in seeds:
        check(seed)


@pytest.mark.parametrize("seed", range(40))
def test_the_certificate_satisfies_its_own_formula(seed):
    rng = random.Random(seed)
    rows = [distribution(rng, 4, 0) for _ in range(5)]
    target, inside = distribution(rng, 4, 0), distribution(rng, 5, 0)
    rules = {
        f"p[0] + 2*p[1] <= {inside[0] + 2 * inside[1]}": [1, 2, 0, 0, 0],
        f"p[2] - p[3] = {inside[2] - inside[3]}": [0, 0, 1, -1, 0],
    }
    split = solve_split(target, rows, where=list(rules))
    x, chances = np.array([float(v) for v in split.values()]), np.array(rows, float)
    margins = chances @ np.log(x @ chances / np.array(target, float)) - float(split.distance)
    for text, weights in rules.items():
        bound = np.array(weights) @ np.array(inside, float)
        margins += float(split.certificate.multipliers[text]) * (np.array(weights) - bound)
    stated = [float(margin) for margin in split.certificate.margins.values()]
    assert stated == pytest.approx(margins, abs=1e-12) and min(stated) >= 0 == x @ stated
    assert float(split.certificate.multipliers[next(iter(rules))]) >= 0


def distributions(size):
    weights = st.lists(st.integers(1, 12), min_size=size, max_size=size)
    return weights.map(lambda ws: [Fraction(w, sum(ws)) for w in ws])


@given(distributions(3), st.lists(distributions(3), min_size=3, max_size=3), distributions(3))
def test_no_feasible_point_beats_the_optimum(target, rows, shares):
    rival = cross_entropy(mix(shares, rows), target)
    assert float(solve_split(target, rows).distance) <= float(rival) + 1e-15


@given(distributions(5), st.sets(st.integers(0, 4), min_size=1))
def test_conditioning_is_cross_entropy_minimisation(prior, event):
    revised = min_cross_entropy(prior, f"P({' or '.join(map(str, event))}) = 1")
    mass = sum(prior[j] for j in event)
    assert list(revised.values()) == [prior[j] / mass * (j in event) for j in range(5)]
    assert sign(revised.distance - cross_entropy(revised, prior)) == 0
