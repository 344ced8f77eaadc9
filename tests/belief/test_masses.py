import pickle
from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from exact_bayes import Beta, ExactBayesError, Partition, belief, evalue, hardy_weinberg
from exact_bayes.belief import MassFunction, to_possibility, to_probability, upper_cuts

R = sp.Rational
FRAME = tuple("abcd")
SETS = st.frozensets(st.sampled_from(FRAME), min_size=1)


def normalised(weights):
    return {key: Fraction(w, sum(weights.values())) for key, w in weights.items()}


MASSES = st.dictionaries(SETS, st.integers(1, 9), max_size=5).map(
    lambda weights: normalised({frozenset(FRAME): 1} | weights)
)
PROBABILITIES = st.lists(st.integers(0, 4), min_size=3, max_size=3).map(
    lambda weights: normalised(dict(zip(FRAME, [*weights, 2], strict=True)))
)


def by_definition(first, second):
    joint = Counter()
    for a, x in first.items():
        for b, y in second.items():
            joint[a & b] += x * y
    conflict = joint.pop(frozenset(), 0)
    return {key: mass / (1 - conflict) for key, mass in joint.items()}, conflict


@settings(max_examples=30)
@given(MASSES, MASSES, MASSES, SETS)
def test_dempsters_rule(first, second, third, statement):
    a, b, c = MassFunction(first), MassFunction(second, FRAME[::-1]), MassFunction(third)
    assert (dict(a & b), a.conflict(b)) == by_definition(first, second)
    assert a & b == b & a
    assert a.combine(b, c) == a & (b & c)
    assert a & MassFunction({FRAME: 1}) == a
    assert a.given(statement) == by_definition(first, {statement: 1})[0]
    assert a.belief(statement) == sum(m for key, m in first.items() if key <= statement)
    assert a.plausibility(statement) == 1 - a.belief(set(FRAME) - statement)


def test_dense_mass_functions():
    sets = [frozenset(c) for n in range(1, 7) for c in combinations(range(6), n)]
    first, second = (normalised({s: i % k + 1 for i, s in enumerate(sets)}) for k in (5, 7))
    assert MassFunction(first) & MassFunction(second) == by_definition(first, second)[0]


def test_two_doctors_agree_only_on_what_both_doubt():
    first = MassFunction({"meningitis": 0.99, "tumour": 0.01})
    second = MassFunction({"concussion": "99%", "tumour": "1%"})
    assert ((first & second)["tumour"], first.conflict(second)) == (1, R(9999, 10000))


def test_symbolic_masses():
    p, q = sp.symbols("p q")
    both = MassFunction({"a": p, ("a", "b"): 1 - p}) & MassFunction({"b": q, ("a", "b"): 1 - q})
    assert sp.cancel(both.belief("a") - p * (1 - q) / (1 - p * q)) == 0


@settings(max_examples=30)
@given(PROBABILITIES, SETS)
def test_the_e_value_is_the_dubois_prade_possibility(probabilities, statement):
    result, possibility = evalue(probabilities, statement), to_possibility(probabilities)
    for world, own in probabilities.items():
        assert possibility[world] == sum(p for p in probabilities.values() if p <= own)
    cuts = upper_cuts(probabilities)
    assert result.exact == possibility(statement) == cuts.plausibility(statement)
    assert belief.plausibility(result) == result.exact
    assert belief.belief(result) == cuts.belief(statement)
    assert cuts.belief(statement) <= sum(probabilities[w] for w in statement) <= result.exact
    assert to_probability(possibility) == probabilities


@settings(max_examples=15)
@given(PROBABILITIES, SETS, st.lists(st.integers(1, 3), min_size=4, max_size=4))
def test_upper_cuts_under_a_reference(probabilities, statement, reference):
    expected = evalue(probabilities, statement, reference=reference).exact
    assert upper_cuts(probabilities, reference).plausibility(statement) == expected


def test_partitions_and_continuous_models():
    seen = Partition({"untreated": 0.4, "treated": 0.2}).update("11111")
    assert to_possibility(seen) == {"untreated": 1, "treated": R(1, 33)}
    assert belief.belief(hardy_weinberg([5, 5, 10])) == 0
    # The surprise rises with p, so the cut at p is [p, 1] and its mass is that of p.
    assert float(belief.belief(evalue(Beta(6, 1), "p > 0.4"))) == pytest.approx(1 - 0.4**6, 1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MassFunction({"a": 0.5, "b": 0.6}), "masses sum to 11/10"),
        (lambda: MassFunction({"a": 1.5, "b": -0.5}), "'a' in the masses"),
        (lambda: MassFunction({"a": 0.5, (): 0.5}), "empty set"),
        (lambda: MassFunction({"a": 0.5, "ab": 0.5}), "one world or several"),
        (lambda: MassFunction({"a": 0.5, "a, b": 0.5}), "one world or several"),
        (lambda: MassFunction([0.5, 0.5]), "by set"),
        (lambda: MassFunction({"a": 1}) & MassFunction({"b": 1}), "total conflict"),
        (lambda: MassFunction({"a": 1}, ["a"]) & MassFunction({("a", "b"): 1}), "frames differ"),
        (lambda: MassFunction({"a": 1}, ["a", "b"]).given("b"), "rejected"),
        (lambda: to_probability([1, 0.9]), "No probability"),
        (lambda: to_probability([1, 0.5]), "No probability"),
        (lambda: to_possibility(["p", "1 - p"]), "not symbols"),
        (lambda: upper_cuts([0.5, 0.5], [1]), "a weight for each"),
        (lambda: belief.belief(0.5), "result of evalue"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ExactBayesError, match=message):
        call()


def test_mass_functions_are_values():
    mass = MassFunction([({"a"}, 1 / 3), (["b", "a"], 1 / 3), (("a", "b"), 1 / 3)])
    assert (mass["a", "b"], mass["b"], "b" in mass) == (R(2, 3), 0, False)
    copy = pickle.loads(pickle.dumps(mass))
    assert (copy, hash(copy)) == (mass, hash(mass))
