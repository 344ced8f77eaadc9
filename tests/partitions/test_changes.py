"""Changes of partition, traces, place selection and the commands that show them."""

import argparse
import json
import pickle
import random
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational as R

from exact_bayes.cli import cows, split
from exact_bayes.entropy import min_cross_entropy, solve_split
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.partitions import Markov, Partition, select_places

HERD = Partition({"untreated": 0.4, "treated": 0.2})
COWS = {"careless": 0.9, "careful": 0.025}
REFINED = HERD.update("11111").split("treated", COWS)
CELLS = {"untreated": {"x": 0.1, "y": 0.5}, "treated": {"x": 0.1, "y": 0.9}}


def rounded(values):
    return [round(float(value), 2) for value in values]


def test_both_tables_of_the_cows_example():
    first, second = HERD.trace("11111"), REFINED.trace("1" * 10)
    assert rounded(first.probabilities["treated"]) == [0.5, 0.33, 0.2, 0.11, 0.06, 0.03]
    assert rounded(first.predictions[1]) == [0.3, 0.33, 0.36, 0.38, 0.39, 0.39]
    assert rounded(row["careless"] for row in second[::2]) == [0.01, 0.03, 0.14, 0.45, 0.8, 0.95]
    assert rounded(second.predictions[1][::2]) == [0.39, 0.42, 0.47, 0.62, 0.8, 0.88]
    assert "p10 = 1/5" in cows.report()


def test_lineage_and_a_trace_across_the_change():
    end = REFINED.update("11")
    assert list(end) == ["untreated", ("treated", "careless"), ("treated", "careful")]
    assert end["treated"] == end["careless"] + end["careful"]
    assert end.evidence == HERD.predict("11111") * REFINED.predict("11")
    whole = end.trace()
    assert whole == HERD.trace("11111", lambda p: p.split("treated", COWS), "11")
    assert whole.times == (0, 1, 2, 3, 4, 5, 5, 6, 7) and whole.changes[0].time == 5
    assert whole.probabilities["treated", "careless"][5:7] == (None, R(1, 165))
    assert pickle.loads(pickle.dumps(whole)) == whole and "change" in repr(whole)
    assert whole.to_pandas().shape == (9, 6)


@given(st.integers(1, 9), st.lists(st.integers(1, 9), max_size=2), st.text("01", max_size=6))
def test_a_split_at_distance_zero_keeps_the_next_prediction(rate, others, data):
    seen = Partition({"a": R(rate, 10), "b": 0.35}).update(data)
    refined = seen.split("a", [0.05, 0.95, *(R(x, 10) for x in others)])
    assert refined.splits["a"].distance == 0 and refined["b"] == seen["b"]
    assert refined.predict(1) == seen.predict(1)


def test_a_change_reports_a_distance_or_a_tie():
    assert "distance" in repr(HERD.split("treated", [0.5, 0.9]))
    assert "not unique" in repr(HERD.split("treated", [0.1, 0.5, 0.9]).update("101"))
    assert HERD.split("treated", COWS, fractions=[0.5, 0.5])["careless"] == R(1, 4)
    assert HERD.split("treated", COWS, where="careless <= 0.1")["careless"] == R(1, 20)


def test_product_merger_and_replacement():
    crossed = HERD.refine(CELLS)
    assert list(crossed.values()) == [R(1, 8), R(3, 8), R(7, 16), R(1, 16)]
    with pytest.raises(ExactBayesError, match="could be any of"):
        crossed["x"]
    merged, later = crossed.merge().update("1101"), crossed.update("1101")
    assert len(merged) == 3 and merged["x"] == later.probability("x")
    assert merged["treated"] == later["treated"]
    assert merged.probability("treated and x") == later["treated", "x"]
    assert list(HERD.split("treated", [0.2, 0.2]).merge()) == list(HERD)
    replaced = HERD.replace({"low": 0.1, "high": 0.5})
    assert replaced == {"low": R(1, 2), "high": R(1, 2)} and replaced["treated"] == R(1, 2)


def test_a_reused_name_means_its_present_holder():
    replaced = HERD.replace({"treated": 0.1, "other": 0.9})
    assert replaced.probability("treated") == replaced["treated"] == R(3, 4)


def test_the_restriction_can_be_dropped():
    assert HERD.refine(CELLS, prior=[0.1, 0.2, 0.3, 0.4])["treated"] == R(7, 10)
    assert HERD.replace([0.1, 0.5], prior="equal") == Partition([0.1, 0.5])


def test_an_old_chain_keeps_its_context_and_a_new_one_is_stationary():
    sticky = Markov({0: 0.1, 1: 0.9})
    seen = Partition({"old": sticky, "fair": 0.5}).update("11")
    refined = seen.split("fair", {"new": sticky, "plain": 0.5})
    assert refined.predict(1) == seen.predict(1)
    assert refined.probability("Q3 = 1 | old") == R(9, 10)
    assert refined.probability("Q3 = 1 | new") == R(1, 2)


def test_cross_entropy_updating_of_a_partition():
    assert min_cross_entropy(REFINED, "P(treated) = 1/2")["careless"] == R(1, 10)
    assert min_cross_entropy(REFINED, "careless = 1/2")["careless"] == R(1, 2)
    assert min_cross_entropy(HERD, "P(Q1 = 1) = 0.25").predict(1) == R(1, 4)


@pytest.mark.parametrize("seed", range(15))
def test_place_selection_against_brute_force(seed):
    rng = random.Random(seed)
    rows = [
        [Fraction(w, sum(ws)) for w in ws] for ws in (rng.sample(range(1, 9), 3) for _ in "abc")
    ]
    target = [sum(column) / 3 for column in zip(*rows, strict=True)]
    data = rng.choices(range(3), k=7)
    chosen = select_places(data, solve_split(target, rows))
    parts = list(chosen.subsequences.values())

    def cost(parts):
        pairs = ((part, row) for part, row in zip(parts, rows, strict=True) if part)
        return sum((p.count(q) - len(p) * r[q]) ** 2 / len(p) for p, r in pairs for q in range(3))

    rivals = (
        [[q for q, owner in zip(data, owners, strict=True) if owner == m] for m in range(3)]
        for owners in product(range(3), repeat=7)
    )
    assert cost(parts) == min(cost(r) for r in rivals if list(map(len, r)) == list(map(len, parts)))
    assert sorted(sum(chosen.places.values(), ())) == list(range(7)) and "length" in repr(chosen)


def test_the_split_command(capsys):
    parser = argparse.ArgumentParser()
    split.add_arguments(parser)
    assert split.run(parser.parse_args(["0.2", "careless=0.9", "careful=2.5%", "--json"])) == 0
    assert json.loads(capsys.readouterr().out)["fractions"]["careless"]["exact"] == "1/5"
    split.run(parser.parse_args(["r:.5,g:.5", "a=r:1", "b=r:0,g:1", "--where", "a <= 1/3"]))
    assert "2/3" in capsys.readouterr().out


def test_a_large_revised_partition_prints_its_prediction_as_a_decimal():
    revised = Partition([f"{k}/81" for k in range(1, 81)]).revise("P(Q1 = 1) = 0.6")
    assert "P(next is 1): ≈ 0.600000" in repr(revised)
    assert revised.predict(1) * 5 == 3
