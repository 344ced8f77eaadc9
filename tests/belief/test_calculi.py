import operator
import pickle
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from exact_bayes import ExactBayesError, belief
from exact_bayes.belief import (
    CLASSICAL_LOGIC,
    DISBELIEF,
    POSSIBILITY,
    PROBABILITY,
    SupportFunction,
    SupportStructure,
)

R = sp.Rational
DEGREES = st.fractions(0, 1, max_denominator=30)
VALUES = {
    PROBABILITY: DEGREES,
    POSSIBILITY: DEGREES,
    CLASSICAL_LOGIC: st.booleans(),
    DISBELIEF: st.integers(0, 20) | st.just(float("inf")),
}
each_calculus = pytest.mark.parametrize("calculus", VALUES, ids=lambda c: c.name)


@each_calculus
@settings(max_examples=15)
@given(data=st.data())
def test_the_laws_hold_on_any_values(calculus, data):
    report = calculus.check_laws(data.draw(st.lists(VALUES[calculus], min_size=3, max_size=3)))
    assert report.failures == {}


@each_calculus
@settings(max_examples=20)
@given(data=st.data())
def test_support_functions_sum_condition_and_unscale(calculus, data):
    values = [calculus.full, *data.draw(st.lists(VALUES[calculus], min_size=4, max_size=4))]
    if calculus is PROBABILITY:
        values = [R(v) / sum(map(R, values)) for v in values]
    support = SupportFunction(calculus, values)
    a, b = (data.draw(st.sets(st.integers(0, 4))) for _ in "ab")
    assert support(a | b) == calculus.sum(support(a), support(b - a))
    assert calculus.precedes(support(a & b), support(a))
    if support.rejects(a):
        with pytest.raises(ExactBayesError, match="rejected"):
            support.given(a)
    else:
        assert support.given(a).accepts(a)
        assert calculus.unscale(support(b, given=a), support(a)) == support(a & b)
        if not support.rejects(a & b):
            assert support.given(a).given(b) == support.given(a & b)


@pytest.mark.parametrize(
    ("calculus", "a", "b", "expected"),
    [
        (PROBABILITY, 0.2, 0.5, (R(7, 10), R(2, 5), R(1, 10))),
        (POSSIBILITY, "20%", "1/2", (R(1, 2), R(2, 5), R(1, 10))),
        (CLASSICAL_LOGIC, False, True, (1, 0, 0)),
        (DISBELIEF, 5, 2.0, (2, 3, 7)),
        (DISBELIEF, "oo", 2, (2, sp.oo, sp.oo)),
    ],
)
def test_the_operations(calculus, a, b, expected):
    assert (calculus.sum(a, b), calculus.scale(a, b), calculus.unscale(a, b)) == expected


def test_a_calculus_of_ones_own():
    percent = SupportStructure(
        "percent",
        null=0,
        full=100,
        summation=operator.add,
        scaling=lambda c, a: 100 * c / a,
        unscaling=lambda b, a: b * a / 100,
        order=operator.le,
    )
    assert percent.check_laws([10, 12.5, Fraction(100, 3), 80])
    assert SupportFunction(percent, {"a": 10, "b": 20, "c": 70})("a", given={"a", "b"}) == R(100, 3)


def test_a_broken_law_comes_with_a_counterexample():
    report = SupportStructure(
        "min", null=0, full=1, summation=max, scaling=min, unscaling=min, examples=[0.5]
    ).check_laws()
    assert not report.holds
    assert report.failures["a / a = full"] == {"a": R(1, 2)}
    assert "fails at a = 1/2" in repr(report)


def test_symbols_and_numbers_that_sympy_misorders():
    p = sp.Symbol("p")
    assert SupportFunction("probability", [p / 2, p / 2, 1 - p])(0, given=[0, 1]) == R(1, 2)
    assert SupportFunction("possibility", [1, p, 0.5])([1, 2]) == sp.Max(p, R(1, 2))
    tiny = sp.log(1 + R(1, 10**10))
    assert POSSIBILITY.sum(0, tiny) == tiny


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SupportFunction("probability", [0.5, 0.6]), "sum to 11/10"),
        (lambda: SupportFunction("possibility", [0.5, 0.6]), "sum to 3/5"),
        (lambda: SupportFunction("disbelief", {"a": 0, "b": 1.5}), "'b'.*whole"),
        (lambda: SupportFunction("classical logic", [1, 0.5]), "0 or 1"),
        (lambda: SupportFunction("posibility", [1]), "Did you mean 'possibility'"),
        (lambda: SupportFunction("possibility", {"a": 1})("b"), "Unknown world"),
        (lambda: SupportFunction("possibility", [1, 1]).unscale({0: [1]}), "given 1 are missing"),
        (lambda: PROBABILITY.sum(0.7, 0.7), "not those of disjoint"),
        (lambda: PROBABILITY.scale(0.7, 0.2), "joint support first"),
        (lambda: DISBELIEF.scale("oo", "oo"), "rejected"),
        (lambda: DISBELIEF.check_laws(range(100)), "limit"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ExactBayesError, match=message):
        call()


def test_objects_are_values():
    support = SupportFunction(DISBELIEF, {"<b>": 0, "c": 2})
    copy = pickle.loads(pickle.dumps(support))
    assert (copy, hash(copy), copy.structure) == (support, hash(support), DISBELIEF)
    assert SupportFunction("possibility", [1, 0]) != SupportFunction("probability", [1, 0])
    assert "&lt;b&gt;" in support._repr_html_()
    with pytest.raises(AttributeError):
        support.structure = PROBABILITY
    assert dir(belief) == sorted(belief.__all__)
