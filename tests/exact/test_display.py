import pickle

import pytest
import sympy as sp
from sympy import Rational as R

from exact_bayes.exact.display import Table, show

NAME = "<b>a_1|$x$</b>"
TABLE = Table(["name", "p"], [[NAME, R(1, 3)], ["symbol", sp.Symbol(r"\input{x}")]], NAME, [NAME])


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (R(100), "100"),
        (R(201, 2), "201/2 = 100.5"),
        (R(1, 10**9), "1/1000000000 = 1e-9"),
        (sp.log(2), "log(2) ≈ 0.693147"),
        (sp.oo, "oo"),
        (R(2) ** 3_000_000, "≈ 9.70492e+903089"),
    ],
    ids=range(6),
)
def test_values_show_their_decimals(value, shown):
    assert show(value) == shown


def test_names_stay_text_in_every_format():
    assert "<b>a_1" not in TABLE._repr_html_() and "$x$" not in TABLE._repr_html_()
    assert r"&lt;b&gt;a\_1\|\$x\$" in TABLE.to_markdown()
    assert r"a\_1\textbar{}\$x\$" in TABLE.to_latex() and r"\input" not in TABLE.to_latex()
    assert TABLE.to_pandas().loc[NAME, "p"] == R(1, 3)
    assert pickle.loads(pickle.dumps(TABLE)) == TABLE
