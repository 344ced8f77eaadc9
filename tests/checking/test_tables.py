from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from exact_bayes import check_table
from exact_bayes.exact.errors import InputError


def test_the_misprint_in_the_second_table_of_the_paper():
    def careless(t):
        weights = [
            32 * Fraction(2, 5) ** t,
            Fraction(1, 5) * Fraction(9, 10) ** t,
            Fraction(4, 5) / 40**t,
        ]
        return weights[1] / sum(weights)

    times = (5, 7, 9, 11, 13, 15)
    printed = dict(zip(times, ["0.01", "0.03", "0.14", "0.49", "0.80", "0.95"], strict=True))
    (cell,) = check_table({t: careless(t - 5) for t in times}, printed).wrong
    assert (cell.label, cell.right, cell.truncated) == (11, "0.45", False)


@pytest.mark.parametrize(
    ("value", "figure", "right"),
    [
        ("1/3", "0.3", None),
        ("1/3", "0.30", "0.33"),
        ("1/3", " .333 ", None),
        ("1/3", "33.3 %", None),
        ("1/3", "34%", "33%"),
        ("1/8", "0.12", None),
        ("1/8", "0.13", None),
        ("-2/3", "−0.66", "-0.67"),
        ("1/81000", "1.2e-5", None),
        ("1/81000", "1.3 × 10⁻⁵", "1.2e-5"),
        ("1234.56", "1,234.6", None),
        (sp.log(2), "0.693", None),
        (sp.log(1 + sp.Rational(1, 10**30)), "1.0e-30", None),
        (sp.pi, "3.1415", "3.1416"),
        (np.float32(0.2), "0.20", None),
    ],
)
def test_each_figure_has_its_own_precision(value, figure, right):
    (cell,) = check_table([value], [figure]).cells
    assert (cell.status, cell.right) == ("refuted" if right else "proved", right)


def test_fractions_bounds_and_blanks():
    verdict = check_table(["1/33", "1/33", 1e-4, 0.5, 7], ["1/33", "1/32", "<0.001", "", 7])
    assert [cell.status for cell in verdict.cells] == ["proved", "refuted", "proved", "proved"]


def test_a_float_vouches_for_no_more_digits_than_it_has():
    assert check_table([2**0.5], ["1.41421356237309504880"]).status == "undecided"


def test_labels_win_over_position():
    computed = pd.DataFrame({"a": [0.5, 1 / 3], "b": [0.25, 2 / 3]}, index=["x", "y"])
    printed = pd.DataFrame({"b": ["0.66", "0.25"], "a": ["0.33", "0.50"]}, index=["y", "x"])
    (cell,) = check_table(computed, printed).wrong
    assert (cell.label, cell.truncated) == (("y", "b"), True)
    assert check_table(computed.to_numpy(), [["0.5", "0.25"], ["0.3", "0.7"]])


@given(st.integers(-(10**6), 10**6), st.integers(1, 999), st.integers(0, 5))
def test_agrees_with_decimal_rounding(top, bottom, places):
    unit = Decimal(10) ** -places
    figure = (Decimal(top) / bottom).quantize(unit, ROUND_HALF_UP)
    value = Fraction(top, bottom)
    assert check_table([value], [str(figure)])
    (cell,) = check_table([value], [str(figure + 2 * unit)]).wrong
    assert Decimal(cell.right) == figure


@pytest.mark.parametrize(
    ("computed", "printed", "message"),
    [
        ([0.3], [0.3], "trailing zeros"),
        ([0.3], ["0,3"], "comma"),
        ([0.3], ["0 3"], "not a figure"),
        ([0.3, 0.4], ["0.3"], "2 computed and 1 printed"),
        ([[0.3]], ["0.3"], "shape"),
        ({"treated": 0.3}, {"treatd": "0.3"}, "Did you mean"),
        ([float("nan")], ["0.3"], "NaN"),
        (["x"], ["0.3"], "without symbols"),
        ([], [], "no printed figure"),
    ],
)
def test_bad_input(computed, printed, message):
    with pytest.raises(InputError, match=message):
        check_table(computed, printed)
