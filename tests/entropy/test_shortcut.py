"""Large problems, proved in balls: against linear programs, mpmath and the exact route."""

import pickle
import random
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp

from exact_bayes import (
    InfeasibleError,
    InputError,
    Partition,
    cross_entropy,
    min_cross_entropy,
    solve_split,
)
from exact_bayes.entropy.constraints import Cells
from exact_bayes.entropy.events import CellEvents
from exact_bayes.entropy.shortcut import Shortcut
from exact_bayes.exact.sign import sign
from tests.entropy.test_random import distribution, judge, mix, random_constraints


def is_short(result):
    return isinstance(result._answer, Shortcut)


def exactly(target, rows, where=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("exact_bayes.entropy.shortcut._LEAST_ENTRIES", float("inf"))
        return solve_split(target, rows, where=where)


def agree(left, right):
    for x, y in zip(left, right, strict=True):
        assert x.is_Rational == y.is_Rational
        assert abs(sp.N(x, 45) - sp.N(y, 45)) <= 1e-43 * abs(sp.N(y))


def split_problem(seed):
    rng = random.Random(seed)
    size, zeros = rng.randint(2, 9), rng.choice([0, 0, 0.3])
    rows = [distribution(rng, size, zeros) for _ in range(rng.randint(10, 22) + 20 * (size < 5))]
    if rng.random() < 0.2:
        rows.append(mix(distribution(rng, len(rows), 0.8), rows))
    if rng.random() < 0.3:
        return mix(distribution(rng, len(rows), rng.choice([0, 0.8])), rows), rows
    return distribution(rng, size, 0), rows


def check_split(seed):
    target, rows = split_problem(seed)
    split, exact = solve_split(target, rows), exactly(target, rows)
    agree(
        [*split.values(), *split.aggregate.values()], [*exact.values(), *exact.aggregate.values()]
    )
    agree([split.distance], [exact.distance])
    assert split.unique == exact.unique
    assert list(map(float, split.values())) == pytest.approx(
        list(map(float, exact.values())), 1e-15
    )
    return is_short(split)


def check_constrained(seed):
    rng = random.Random(seed)
    size, count = rng.randint(6, 10), rng.randint(9, 14)
    target, *rows = (distribution(rng, size, 0) for _ in range(count + 1))
    texts, upper, equal = random_constraints(rng, count, rng.randint(0, 2))
    for j in rng.sample(range(count), 1 + (not texts)):
        texts.append(f"p[{j}] >= 0.1")
        upper = np.vstack([upper, [*-np.eye(count)[j], -0.1]])
    found = []

    def solve():
        found.append(solve_split(target, rows, where=texts))
        return found[0]

    judge(solve, rows, target, upper, equal)
    for split in filter(is_short, found):
        agree(*([*s.values(), s.distance] for s in (split, exactly(target, rows, texts))))
    return any(map(is_short, found))


def check_projection(seed):
    rng = random.Random(seed)
    prior = distribution(rng, rng.randint(24, 40), rng.choice([0, 0.1]))
    texts, upper, equal = random_constraints(rng, len(prior), rng.randint(2, 4))
    found = []

    def solve():
        found.append(min_cross_entropy(prior, *texts))
        return found[0]

    judge(solve, np.eye(len(prior)), prior, upper, equal)
    if found and is_short(found[0]):
        agree(found[0].values(), found[0]._answer.solution.values)
    return any(map(is_short, found))


@pytest.mark.parametrize("check", [check_split, check_constrained, check_projection])
@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 150), marks=pytest.mark.slow)])
def test_both_routes_give_one_answer_in_one_form(check, seeds):
    assert sum(map(check, seeds)) >= len(seeds) / 6


def test_a_large_die_against_mpmath():
    sides = 600
    die = min_cross_entropy(dict.fromkeys(range(1, sides + 1), Fraction(1, sides)), "E(X) = 450")
    with mpmath.workdps(420):

        def mean(r):
            return 1 / (1 - r) - sides * r**sides / (1 - r**sides)

        ratio = mpmath.findroot(lambda r: mean(r) - 450, 1.006)
        first = (1 - ratio) / (1 - ratio**sides)
        assert is_short(die) and float(die[sides]) == float(first * ratio ** (sides - 1))
        for digits in (30, 200, 400):
            assert abs(mpmath.mpf(sp.N(die[1], digits)) / first - 1) < mpmath.mpf(10) ** (
                1 - digits
            )


@pytest.mark.parametrize("gap", [Fraction(s, 10**k) for k in (8, 13, 40) for s in (1, -1)] + [0])
def test_a_component_on_the_brink_of_a_share(gap):
    """The minimum is (1/4, 1/4, 1/8, ...) without the last component, whose margin is about gap."""
    rng, best = random.Random(1), [Fraction(1, 4)] * 2 + [Fraction(1, 12)] * 6
    target = [Fraction(3, 8)] * 2 + [Fraction(1, 24)] * 6
    rows = [[x / 2 for x in distribution(rng, 2, 0) + distribution(rng, 6, 0)] for _ in range(2)]
    rows = [[(b * 9 + x) / 10 for b, x in zip(best, row, strict=True)] for row in rows]
    rows.append([3 * b - x - y for b, x, y in zip(best, *rows, strict=True)])
    rows += [[x / 5 for x in distribution(rng, 2, 0)] + [Fraction(2, 15)] * 6 for _ in range(4)]
    rows.append([Fraction(1, 2) - gap, 0, Fraction(1, 2) + gap, 0, 0, 0, 0, 0])
    assert (solve_split(target, rows)[7] == 0) == (gap >= 0)


def test_the_results_work_as_exact_numbers():
    rng = np.random.default_rng(3)
    rows, target = rng.dirichlet(np.ones(12), 16), rng.dirichlet(np.ones(12))
    split = solve_split(target, rows)
    assert is_short(split) and 2 < sum(x != 0 for x in split.values()) < 12
    assert dict(split) == dict(solve_split(list(target), dict(enumerate(map(list, rows)))))
    share = max(split.values(), key=float)
    copy = pickle.loads(pickle.dumps(share))
    assert (
        copy == share and float(copy) == float(share) and pickle.loads(pickle.dumps(split)) == split
    )
    assert dict(split) in split.family and len(share.equations) == 12
    margins = split.certificate.margins
    assert all((x == 0) == (sign(margins[m]) > 0) for m, x in split.items())
    refined = Partition({"all": target}).split("all", rows)
    assert refined.probability("all") == 1
    assert float(refined.predict(0)) == pytest.approx(float(split.aggregate[0]))


def test_labels_in_any_order_and_the_distance():
    rng, labels = np.random.default_rng(4), list("abcdefghijkl")
    rows, target = rng.dirichlet(np.ones(12), 16), rng.dirichlet(np.ones(12))
    split = solve_split(target, rows)
    mixed = np.array(list(map(float, split.values()))) @ rows
    assert float(split.distance) == pytest.approx(mixed @ np.log(mixed / target), 1e-13)
    assert sign(split.distance - cross_entropy(split.aggregate, split.target)) == 0
    assert len(split.distance.expression.args) == len(split.distance.equations) == 12
    frame, named = pd.DataFrame(rows.T, labels), pd.Series(target, labels)
    for components in (frame, frame.to_dict(), frame[::-1]):
        for wanted in (named, named[::-1].to_dict()):
            found = map(float, solve_split(wanted, components).values())
            assert list(found) == pytest.approx(list(map(float, split.values())), 1e-14)


def test_independent_components_that_match_give_rational_fractions():
    rng = random.Random(5)
    rows, shares = [distribution(rng, 12, 0) for _ in range(8)], distribution(rng, 8)
    split = solve_split(mix(shares, rows), rows)
    assert is_short(split) and list(split.values()) == shares
    assert split.unique and split.distance == 0 and split.aggregate == split.target


def test_a_match_on_a_face_of_many_components_is_unique_unless_one_more_lies_on_it():
    rng = random.Random(7)
    rows = [distribution(rng, 20, 0) for _ in range(30)]
    target = mix([Fraction(1, 3), Fraction(2, 3)], rows[:2])
    split = solve_split(target, rows)
    assert is_short(split) and split.unique and split.family.dimension == 0
    assert list(split.values()) == [Fraction(1, 3), Fraction(2, 3)] + [0] * 28
    middle = mix([Fraction(1, 2)] * 2, rows[:2])
    assert not solve_split(target, [*rows, middle]).unique
    near = mix([1 - Fraction(1, 10**20), Fraction(1, 10**20)], [middle, rows[2]])
    assert solve_split(target, [*rows, near]).unique


def test_both_margins_of_a_table_against_proportional_fitting():
    table = np.random.default_rng(6).integers(1, 99, (5, 6))
    prior = {(f"r{i}", f"c{j}"): Fraction(n, table.sum()) for (i, j), n in np.ndenumerate(table)}
    margins = {f"r{i}": "1/5" for i in range(5)} | {f"c{j}": "1/6" for j in range(6)}
    revised, fitted = min_cross_entropy(prior, margins), table / table.sum()
    for _ in range(100):
        fitted = fitted / fitted.sum(axis=1, keepdims=True) / 5
        fitted = fitted / fitted.sum(axis=0) / 6
    assert is_short(revised) and revised.probability("r0") == Fraction(1, 5)
    assert list(map(float, revised.values())) == pytest.approx(fitted.ravel(), 1e-13)
    with pytest.raises(InfeasibleError):
        min_cross_entropy(prior, margins | {"c0": "1/6 + 1/10^30"})


def test_closed_forms_are_kept_at_any_size():
    weights = [Fraction(2**k, 2**30 - 1) for k in range(30)]
    mean = sum(k * w for k, w in enumerate(weights))
    assert list(min_cross_entropy(["1/30"] * 30, f"E(X) = {mean}").values()) == weights
    assert min_cross_entropy(["1/30"] * 30, "E(X) = 20", "p[0] = 0.01")[0] == Fraction(1, 100)
    assert set(min_cross_entropy(["1/30"] * 30, "E(X) <= 20").values()) == {sp.S(1) / 30}
    assert min_cross_entropy(["1/30"] * 30, "E(X) = 29")[29] == 1
    with pytest.raises(InfeasibleError):
        min_cross_entropy(["1/30"] * 30, "E(X) = 29.000000000001")
    with pytest.raises(InputError, match="strict"):
        min_cross_entropy(["1/30"] * 30, "E(X) > 20")


@pytest.mark.parametrize(
    ("entry", "message"),
    [(0.11, "sum to"), (float("nan"), "NaN"), (-0.1, "negative"), (True, "truth")],
)
def test_a_fault_in_a_row_that_has_no_share_is_still_found(entry, message):
    rows = [[0.1] * 10 for _ in range(20)]
    rows[17][3] = entry
    with pytest.raises(InputError, match=f"(?s)(?=.*likelihood of 17)(?=.*{message})"):
        solve_split([0.1] * 10, rows)


@pytest.mark.parametrize("gap", [Fraction(s, 10**k) for k in (5, 11, 30) for s in (1, -1)])
def test_a_constraint_on_the_brink_of_binding(gap):
    rng = np.random.default_rng(3)
    rows, target = rng.dirichlet(np.ones(12), 16), rng.dirichlet(np.ones(12))
    name, share = max(solve_split(target, rows).items(), key=lambda item: float(item[1]))
    bound = Fraction(str(sp.N(share, 40))) + gap
    split = solve_split(target, rows, where=f"p[{name}] <= {bound}")
    assert (split[name] == bound) == (gap < 0)
    assert pickle.loads(pickle.dumps(split)) == split


@pytest.mark.parametrize(
    "text", ["P(r) >= 0.4", "P(top) < 3/4", "u = 20%", "p[7] > 0.1", "P(u) = .2"]
)
def test_a_plain_bound_is_read_as_the_grammar_reads_it(text):
    cells = CellEvents([("r", "x"), ("r", "y"), "u", 7], {"top": ["u", 7]})
    plain, spaced = Cells(cells).read([text, f"({text})"])
    assert plain == replace(spaced, text=text)
