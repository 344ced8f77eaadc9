from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sympy import Rational as R

import exact_bayes as eb
from tests.fbst.helpers import agrees
from tests.fbst.reference_values import GLYOXALASE

AND, OR = "0.23106566026877510161614", "0.9327623117955508160354467"


def test_two_loci_and_the_joint_hypothesis_on_their_product():
    a, b = eb.hardy_weinberg([5, 5, 10], digits=25), eb.hardy_weinberg([1, 10, 9], digits=25)
    both = eb.Dirichlet([6, 6, 11]) * eb.Dirichlet([2, 11, 10], name="q")
    for word, result, expected in (("and", a & b, AND), ("or", a | b, OR)):
        joint = eb.evalue(both, f"p2^2 = 4 p1 p3 {word} q2^2 = 4 q1 q3", digits=25)
        assert agrees(result.value, expected, 23) and joint.value == result.value
        assert (joint.dim, joint.dim_null, joint.sev) == (result.dim, result.dim_null, result.sev)
    assert (a | b).theta_star["m1_p1"] == R(1, 4) and (a & b).theta_star["m1_p1"] == R(9, 64)
    low, high = (a & b).bounds
    assert (
        float(low) == pytest.approx(0.0862692039788 * 0.664335731295) and low < (a & b).value < high
    )


def test_seventeen_populations_hide_their_weakest():
    result = eb.conjunction(map(eb.hardy_weinberg, GLYOXALASE))
    assert agrees(result.value, "0.950532285351") and agrees(result.sev, "0.199257")
    assert (
        f"{result.weakest:.4f}" == "0.0019"
        and "parts[14]" in repr(result)
        and "17 independent" in repr(result)
    )


def test_within_one_model():
    ev = eb.hardy_weinberg([5, 5, 10])
    other = eb.evalue(ev.posterior, "p1 = 1/4")
    assert (ev & ev) is ev and (~~ev).value == ev.value
    assert (ev | other).value == max(ev.value, other.value) == sp.Float(1)
    assert ev & other == eb.multinomial([5, 5, 10], [0.25, 0.5, 0.25])
    assert (ev & other).dim_null == 0
    assert ev & eb.evalue(ev.posterior, "p1 < 0.5") == ev
    assert (ev & eb.hardy_weinberg([5, 5, 10])).dim == 4


def test_complements_and_empty_sets():
    ev = eb.hardy_weinberg([5, 5, 10])
    assert (~ev).exact == 1 and (ev & ~ev).exact == 0 and (ev | ~ev).exact == 1
    assert (eb.evalue(ev.posterior, "p3 = (1 - sqrt(p1))^2") & ~ev).exact == 0
    model = eb.Beta(6, 3)
    wide = eb.evalue(model, "p > 0.4")
    assert wide.exact == 1 and ~wide == eb.evalue(model, "p = 0.4")
    assert (~eb.evalue(model, "p <= 1")).exact == 0
    empty = wide & eb.evalue(model, "p <= 0.4")
    assert empty.exact == 0 and empty.theta_star is None and "empty" in repr(empty)


def test_data_and_references_cannot_be_mixed_up():
    with pytest.raises(eb.ExactBayesError, match="twice"):
        eb.independence([[8, 2], [1, 5]]) & eb.homogeneity([[8, 2], [1, 5]])
    with pytest.raises(eb.ExactBayesError, match="twice"):
        eb.normal_mean([1, 2, 4]) | eb.normal_variance([1, 2, 4], 1)
    model = eb.Beta(6, 3)
    with pytest.raises(eb.ExactBayesError, match="two references"):
        eb.evalue(model, "p = 0.4") & eb.evalue(model, "p = 0.4", reference="jeffreys")


def test_a_joint_hypothesis_shares_its_factors():
    p, q = eb.Beta(9, 3), eb.Beta(2, 6, name="q")
    assert eb.evalue(p * q, "p = q") & eb.evalue(p, "p = 0.6") == eb.evalue(
        p * q, "p = 0.6, q = 0.6"
    )


def test_the_classical_limit_gives_the_truth_tables():
    def statement(true):
        return eb.evalue(eb.Beta(3, 3), "p = 1/2" if true else "p = 0")

    for a, b, c in product([False, True], repeat=3):
        assert (statement(a) & statement(b)).exact == int(a and b)
        assert (statement(a) | statement(b) & statement(c)).exact == int(a or (b and c))


def test_thirty_ors_are_not_expanded():
    gaps = np.random.default_rng(0).integers(1, 20, (30, 2)) / 10
    ors = [
        eb.evalue(eb.Normal(a, 1), "mu = 0") | eb.evalue(eb.Normal(b, 1), "mu = 0") for a, b in gaps
    ]
    assert float(eb.conjunction(ors)) == pytest.approx(
        stats.chi2.sf((gaps.min(axis=1) ** 2).sum(), 60), rel=1e-13
    )


weights = st.lists(st.integers(0, 4), min_size=2, max_size=3).filter(any)
leaves = st.tuples(st.just("leaf"), st.integers(0, 2), st.sets(st.integers(0, 1), min_size=1))
trees = st.recursive(
    leaves,
    lambda inner: (
        st.tuples(st.sampled_from(["and", "or"]), inner, inner) | st.tuples(st.just("not"), inner)
    ),
    max_leaves=6,
)


@given(st.tuples(weights, weights, weights), trees)
def test_any_nesting_on_discrete_models_against_enumeration(tables, tree):
    masses = [[Fraction(w, sum(table)) for w in table] for table in tables]
    models = [eb.Partition(dict.fromkeys(range(len(m)), 0.5), prior=m) for m in masses]
    used = set()

    def result(node):
        if node[0] == "leaf":
            used.add(node[1])
            return eb.evalue(models[node[1]], node[2])
        parts = [result(part) for part in node[1:]]
        return (
            ~parts[0]
            if node[0] == "not"
            else parts[0] & parts[1]
            if node[0] == "and"
            else parts[0] | parts[1]
        )

    def holds(node, world):
        if node[0] == "leaf":
            return world[node[1]] in node[2]
        parts = [holds(part, world) for part in node[1:]]
        return not parts[0] if node[0] == "not" else all(parts) if node[0] == "and" else any(parts)

    found, order = result(tree), sorted(used)
    worlds = [
        dict(zip(order, w, strict=True)) for w in product(*(range(len(masses[m])) for m in order))
    ]
    chances = [prod(masses[m][i] for m, i in world.items()) for world in worlds]
    best = max(
        (c for c, world in zip(chances, worlds, strict=True) if holds(tree, world)), default=0
    )
    assert found.exact == sum(c for c in chances if c <= best)


def test_a_discrete_model_beside_a_continuous_one():
    result = eb.evalue({"a": 0.75, "b": 0.25}, "b") & eb.evalue(eb.Normal(1, 1), "mu = 0")
    expected = 0.25 * stats.chi2.sf(1, 1) + 0.75 * stats.chi2.sf(1 + 2 * np.log(3), 1)
    assert float(result) == pytest.approx(expected, rel=1e-14)


def test_a_partition_with_a_reference_and_former_hypotheses():
    seen = eb.Partition({"untreated": 0.4, "treated": 0.2}).update("11111")
    assert eb.evalue(seen, "Treated").theta_star == "treated"
    assert eb.evalue(seen, "untreated", reference={"treated": 1, "untreated": 100}).exact == R(
        32, 33
    )
    refined = seen.split("treated", {"careless": 0.9, "careful": 0.025})
    assert eb.evalue(refined, "careless").exact == R(1, 165) and eb.evalue(
        refined, "treated"
    ).exact == R(1, 33)


def test_decisions():
    ev = eb.hardy_weinberg([5, 5, 10])
    assert (ev.decide(a=1, b=0, c=1), ev.decide(a=19, b=0, c=1)) == ("reject", "accept")
    assert (ev.decide_three_way(0.1), ev.decide_three_way(0.05)) == ("reject", "undecided")
    assert eb.evalue(eb.Beta(60, 30), "p > 0.5").decide_three_way(0.05) == "accept"
    half, (a, b, c) = eb.evalue(eb.Beta(1, 1).update("1"), "p^2 = 1/2"), sp.symbols("a b c")
    with pytest.raises(eb.ExactBayesError, match="within the error"):
        half.decide()
    losses = half.expected_losses(a, b, c)
    assert losses == {"accept": b + c / 2, "reject": a / 2}
    assert eb.decision_threshold(a, b, c) == (b + c) / (a + c)


def test_sensitivity_spans_priors_and_references():
    found = eb.sensitivity(eb.hardy_weinberg, [5, 5, 10])
    assert agrees(found.interval.start, "0.0862692039788074") and agrees(
        found.interval.end, "0.119653312764810"
    )
    crossed = eb.sensitivity(
        eb.hardy_weinberg, [5, 5, 10], priors=["jeffreys"], references=["flat", "jeffreys"]
    )
    assert agrees(crossed.low.value, "0.0945882296308749") and agrees(
        crossed.high.value, "0.100099585005732"
    )
    assert len(eb.sensitivity(eb.hardy_weinberg, [0, 5, 10]).results) == 2
