import itertools

import pytest
import sympy as sp

from exact_bayes import InfeasibleError, min_cross_entropy, solve_split

R = sp.Rational
t, a, b, c = sp.symbols("t a b c")


def same(left, right):
    return left == right or abs(sp.N(left - right, 40)) < 1e-30


def test_three_components_and_two_outcomes_agree_with_numbers():
    general = solve_split(t, [a, b, c])
    rows = [(R(1, 4), R(1, 2), R(3, 4)), (R(1, 2), R(1, 4), R(1, 4)), (0, 0, 0), (1, 1, 1)]
    for target, row in itertools.product([R(1, 10), R(1, 4), R(2, 5), R(9, 10)], rows):
        point = dict(zip((t, a, b, c), map(sp.S, (target, *row)), strict=True))
        split = solve_split(target, row)
        assert all(same(general[m].xreplace(point), split[m]) for m in range(3))
        assert same(general.distance.xreplace(point), split.distance)
        assert bool(general.unique.xreplace(point)) == split.unique


def test_past_an_end_the_fractions_are_plain():
    general = solve_split(t, [a, 0.5, 0.9])
    assert [x.subs(t, R(19, 20)).subs(a, R(1, 10)) for x in general.values()] == [0, 0, 1]
    assert solve_split(t, [0.1, 0.5, 0.9])[0].args[0] == (1, t <= R(1, 10))


def test_distance_at_chances_of_zero():
    distance = solve_split(t, [a, b]).distance
    assert distance.subs({t: 0, a: R(1, 2), b: R(1, 3)}) == sp.oo
    assert distance.subs({t: R(1, 2), a: 0, b: 0}) == sp.log(2)
    corners = solve_split([t, t, 1 - 2 * t], [[1, 0, 0], [0, 1, 0]])
    assert same(corners.distance.subs(t, R(1, 4)), sp.log(2))


def test_constraints_hold_where_no_mixture_matches():
    general = solve_split(t, {"x": 0.9, "y": 0.1}, where="x <= 0.3")
    assert [general["x"].subs(t, R(k, 20)) for k in (1, 4, 10)] == [0, R(1, 8), R(3, 10)]
    assert general.aggregate[1].subs(t, R(1, 2)) == R(17, 50)
    assert same(
        general.distance.subs(t, R(1, 2)), (17 * sp.log(R(17, 25)) + 33 * sp.log(R(33, 25))) / 50
    )
    fixed = solve_split(t, {"x": 0.9, "y": 0.1}, where="x = 0.3")
    assert fixed["y"].subs(t, R(1, 2)) == R(7, 10)


def test_long_sums_of_cells():
    die = dict.fromkeys(range(1, 41), "1/40")
    revised = min_cross_entropy(die, "P(X > 20 | X > 5) = 4/7", "P(X <= 15) + p[16] = 0.4")
    assert set(revised.values()) == {R(1, 40)}
    assert min_cross_entropy(die, "P(X > 20) = 3 P(X <= 20)")[40] == R(3, 80)
    tilted = min_cross_entropy(die, "E(X | X > 10) = 30")
    mean = sum(k * tilted[k] for k in range(11, 41)) / sum(tilted[k] for k in range(11, 41))
    assert same(mean, 30)
    with pytest.raises(InfeasibleError, match=r"41 <= E\(X\)"):
        min_cross_entropy(die, "41 <= E(X) <= 50")
