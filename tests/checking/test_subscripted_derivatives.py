"""The derivative of x_i in x_j is Kronecker's delta, so it is 0 only where i and j differ."""

import pytest

from exact_bayes import InputError, check


@pytest.mark.parametrize(
    ("claim", "conditions"),
    [
        (r"\frac{\partial x_i}{\partial x_j} = 0", ["i != j"]),
        ("diff(x_i^2, x_1) = 0", ["1 != i"]),
        ("diff(x_12, x_k) = 0", ["12 != k"]),
        ("diff(x_i x_j, x_i) = x_j", ["i != j"]),
        (r"\frac{\partial A_{ij}}{\partial A_{ik}} = 0", ["j != k"]),
        ("diff(x_i^2, x_i) = 2 x_i", []),
        ("diff(x_1 x_2, x_1) = x_2", []),
        ("diff(x_i y_j, x_i) = y_j", []),
        ("diff(s_x s_y, s_x) = s_y", []),
    ],
)
def test_the_verdict_says_that_the_indices_differ(claim, conditions):
    verdict = check(claim)
    assert (verdict.status, list(map(str, verdict.conditions))) == ("proved", conditions)


def test_it_is_not_proved_at_equal_indices():
    with pytest.raises(InputError, match="never defined"):
        check("diff(x_i, x_j) = 0", given="i = j")
