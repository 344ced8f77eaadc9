"""Input as people have it, and the faults that other tools are known for."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import exact_bayes as eb
from tests.fbst.helpers import agrees

MN, TABLE = "0.894955398366", "0.0591701948754"
TRIANGLE = np.array([[0, 0, 0, 0], [3, 1, 0, 0], [5, 18, 1, 0], [3, 7, 5, 2]])
PEOPLE = ["MM"] * 298 + ["MN"] * 400 + ["NM"] * 89 + ["NN"] * 213


@pytest.mark.parametrize(
    "data",
    [
        pd.Series({"MN": 489, "MM": 298, "NN": 213}),
        {"Aa": 489, "aa": 213, "AA": 298},
        {"0/1": 489, "1|1": 213, "0/0": 298},
        {("M", "N"): 489, ("M", "M"): 298, ("N", "N"): 213},
        {"het": 489, "hom_ref": 298, "HOM_ALT": 213},
        {"A1A2": 489, "A1A1": 298, "A2A2": 213},
        {1: 489, 0: 298, 2: 213},
        pd.Series([298.0, 489.0, 213.0]),
        np.array([298, 489, 213], "int16"),
        ["298", "489", " 213"],
        [[298], [489, 213]],
        [[298, 489], [None, 213]],
        PEOPLE,
        pd.Series(PEOPLE),
        pd.Series(PEOPLE).value_counts(),
        pd.DataFrame(map(tuple, PEOPLE), columns=["first", "second"]),
        np.array([[ord(a), ord(b)] for a, b in PEOPLE]),
    ],
    ids=range(17),
)
def test_every_form_of_genotype_data(data):
    assert agrees(eb.hardy_weinberg(data).value, MN)


def test_the_order_of_alleles_does_not_matter():
    both = TRIANGLE + np.tril(TRIANGLE, -1).T
    for order in list(permutations(range(4)))[::5]:
        assert agrees(
            eb.hardy_weinberg(np.tril(both[np.ix_(order, order)])).value, "0.0352980228278"
        )
    assert agrees(eb.hardy_weinberg(TRIANGLE.T).value, "0.0352980228278")


@pytest.mark.parametrize(
    "args",
    [
        [np.array([[8, 2], [1, 5]], "uint8")],
        [pd.DataFrame([[8.0, 2.0], [1.0, 5.0]], ["a", "b"], ["x", "y"])],
        [{"a": {"x": 8, "y": 2}, "b": {"y": 5, "x": 1}}],
        [{"a": [8, 2], "b": [1, 5]}],
        [["a"] * 10 + ["b"] * 6, ["x"] * 8 + ["y"] * 2 + ["x"] + ["y"] * 5],
    ],
    ids=range(5),
)
def test_every_form_of_table(args):
    assert agrees(eb.independence(*args).value, TABLE)


def test_labels_are_kept():
    result = eb.homogeneity(pd.DataFrame([[8, 2], [1, 5]], ["drug", "placebo"], ["well", "ill"]))
    assert float(result.theta_star["drug", "well"]) == 9 / 16
    again = eb.evalue(result.posterior, "p[drug, well] = p[placebo, well]")
    assert agrees(again.value, "0.0259098567106")
    assert "homogeneity" in repr(result) and "in favour of H" in repr(result)
    shuffled = pd.DataFrame([[3, 20], [15, 12]], ["yes", "no"], ["no", "yes"])
    assert eb.symmetry(shuffled) == eb.symmetry([[20, 3], [12, 15]])


def test_narrow_integers_do_not_overflow():
    assert agrees(
        eb.independence(np.array([[70, 18000], [100, 85000]], "int32")).value, "2.85104721857e-11"
    )


def test_the_ends_of_the_scale():
    extreme = eb.hardy_weinberg([5000, 0, 5000])
    assert agrees(extreme.log10, "-3008.880434041") and 0 < extreme.sev < extreme.value
    for counts in ([5, 10, 5], [50, 0, 0]):
        result = eb.hardy_weinberg(counts)
        assert result.exact == 1 and float(result.sev) == 1


def test_empty_rows_and_alleles_are_dropped_and_listed():
    table = [[8, 2], [1, 5], [0, 0]]
    result = eb.independence(table)
    assert agrees(result.value, TABLE) and result.dropped == ("row 3",) and "row 3" in repr(result)
    assert agrees(eb.independence(table, keep_empty=True).value, "0.338141223532")
    alleles = eb.hardy_weinberg([[298], [0, 0], [489, 0, 213]])
    assert agrees(alleles.value, MN) and alleles.dropped == ("allele 2",)


def test_totals_must_be_declared():
    table = [[8, 2, 10], [1, 5, 6], [9, 7, 16]]
    with pytest.raises(eb.ExactBayesError, match="totals=True"):
        eb.independence(table)
    assert agrees(eb.independence(table, totals=True).value, TABLE)
    assert eb.independence(table, totals=False).dim == 8


def test_a_second_question_keeps_the_reference():
    first = eb.hardy_weinberg([5, 5, 10], prior="jeffreys")
    assert agrees(eb.evalue(first.posterior, "p2^2 = 4*p1*p3").value, "0.1000995850057")


@pytest.mark.slow
def test_a_sparse_table_is_marked_and_pooling_helps():
    rng = np.random.default_rng(3)
    frequencies = rng.dirichlet([0.5] * 39)
    pairs = rng.choice(39, (300, 2), p=frequencies)
    pairs[:60, 1] = pairs[:60, 0]
    blind, pooled = eb.hardy_weinberg(pairs), eb.hardy_weinberg(pairs, pool=0.06)
    assert blind.sparse and blind > 0.5 and blind.p_value < 1e-4
    assert not pooled.sparse and pooled < 0.05 and "Pooled" in repr(pooled)
    assert not eb.hardy_weinberg([5, 5, 10]).sparse
    assert eb.independence(rng.poisson(4, (30, 30))).sparse
    assert not eb.independence(rng.poisson(40, (10, 10))).sparse
    merged = eb.hardy_weinberg([[50], [3, 1], [2, 1, 1]], pool=10)
    assert merged == eb.hardy_weinberg([50, 5, 3])


def test_summaries_equal_their_data():
    data = [1, 2, 3, 6]
    expected = eb.normal_mean(data, 1)
    assert eb.normal_mean(eb.Summary(4, 3, variance="14/3"), 1) == expected
    assert float(eb.normal_mean(pd.Series(data).describe(), 1)) == pytest.approx(float(expected))
    assert eb.normal_mean(np.array([0.1, 0.2, 0.3, 0.6], "float32"), 0.1) == expected
    rows = np.array([[1, 2], [2, 1], [3, 5], [4, 4], [5, 3]])
    summary = eb.Summary(5, rows.mean(axis=0), covariance=np.cov(rows.T))
    frame = pd.DataFrame(rows, columns=["u", "v"])
    assert eb.multivariate_mean(summary, [1, 2]) == eb.multivariate_mean(frame, {"v": 2, "u": 1})


noise = np.random.default_rng(0).normal(size=(3, 12))
BAD = [
    (lambda: eb.hardy_weinberg([5, -1, 10]), "Aa.*negative"),
    (lambda: eb.hardy_weinberg([5, 1.5, 10]), "1.5.*whole"),
    (lambda: eb.hardy_weinberg([5, float("nan"), 10]), "NaN"),
    (lambda: eb.hardy_weinberg([5, None, 10]), "missing"),
    (lambda: eb.hardy_weinberg([5, 5]), "three counts"),
    (lambda: eb.hardy_weinberg({"x1": 1, "x2": 2, "x3": 3}), "two alleles"),
    (lambda: eb.hardy_weinberg({"mm": 1, "MN": 2, "NN": 3}), "letter case"),
    (lambda: eb.hardy_weinberg(["0/1", "./."]), "missing call"),
    (lambda: eb.hardy_weinberg([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), "both sides"),
    (lambda: eb.hardy_weinberg([0, 5, 10], prior="maxent"), "'AA' has count 0.*improper"),
    (lambda: eb.hardy_weinberg([1, 5, 10], prior="jefreys"), "Did you mean 'jeffreys'"),
    (lambda: eb.hardy_weinberg([1, 5, 10], reference="jefreys"), "Did you mean 'jeffreys'"),
    (lambda: eb.hardy_weinberg([1, 5, 10], prior=[1, 1]), "2 alphas"),
    (lambda: eb.hardy_weinberg([1, 5, 10], digits=10**6), "limit"),
    (lambda: eb.independence([[1, 2], [3]]), "ragged"),
    (lambda: eb.independence([[1, 2]]), "at least 2 by 2"),
    (lambda: eb.independence(np.ones((2, 2, 2))), "conditional_independence"),
    (lambda: eb.independence(pd.DataFrame([[1, None], [2, 3]])), "row 1, column 2.*missing"),
    (lambda: eb.independence(np.ones((1000, 1000))), "limit"),
    (lambda: eb.symmetry([[1, 2, 3], [4, 5, 6]]), "square"),
    (lambda: eb.proportion(7, 5), "only 5"),
    (lambda: eb.multinomial([1, 2], [0.5, 0.6]), "sum to"),
    (lambda: eb.poisson_rate(3, 1, exposure=0), "positive"),
    (lambda: eb.normal_mean([1], 0), "too few"),
    (lambda: eb.normal_mean([], 0), "no observations"),
    (lambda: eb.normal_mean([0.3, 0.1 + 0.2, 0.3], 0), "constant"),
    (lambda: eb.normal_mean([1, float("nan"), 2], 0), "Observation 1.*NaN"),
    (lambda: eb.paired_means([1, 2, 3], [1, 2]), "pair up"),
    (lambda: eb.anova([1, 2, 3]), "more groups"),
    (
        lambda: eb.regression({"a": noise[0], "b": noise[1], "c": noise[0] + noise[1]}, noise[2]),
        "collinear.*'c'",
    ),
    (lambda: eb.regression([1, 2, 3, 4], [2, 4, 6, 8]), "fitted exactly"),
    (lambda: eb.zero_correlation([1, 2, 3, 4], [2, 4, 6, 8]), "collinear"),
    (lambda: eb.Beta(0, 1), "improper"),
    (lambda: eb.Normal(0, -1), "positive"),
    (lambda: eb.Dirichlet([1, 1, 1]).update([1, 2, 0]), "counts= or observations="),
    (lambda: eb.Beta(1, 2) * eb.Beta(1, 2), "another name"),
    (lambda: eb.evalue(eb.Beta("a", 2), "p = 0.5"), "symbols"),
    (lambda: eb.evalue(eb.Beta(2, 2), "q = 0.5"), "'q'.*names are p"),
    (lambda: eb.evalue(eb.Beta(2, 2), "p = 2"), "empty"),
    (lambda: eb.evalue(eb.Beta(2, 2), "p < 0.5 and p >= 0.5"), "empty"),
    (lambda: eb.evalue(eb.Beta(2, 2), [0.2, 0.4]), "set or an interval"),
    (lambda: eb.evalue(eb.Beta(2, 2), "p = 0.5", reference="prior"), "built directly"),
    (lambda: eb.evalue(eb.Dirichlet([2, 2, 2]), "p1^2 + p2^2 = 2"), "empty"),
    (lambda: eb.evalue([1, 2], "p = 0.5"), "must be a posterior"),
]


@pytest.mark.parametrize(("call", "cause"), BAD, ids=[cause for _, cause in BAD])
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(eb.ExactBayesError, match=cause):
        call()


def test_tallied_categories_are_never_matched_by_position():
    tally = pd.Series([2, 2, 2, 0, 1, 1]).value_counts()
    assert eb.multinomial(tally, [0.5, 0.3, 0.2]) == eb.multinomial([1, 2, 3], [0.5, 0.3, 0.2])
    with pytest.raises(eb.ExactBayesError, match="no set order"):
        eb.multinomial(pd.Series(list("bbbacc")).value_counts(), [0.5, 0.3, 0.2])
