"""Bad input to a public call is refused with a message that says what is wrong."""

import re
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp
import xarray as xr

import exact_bayes as eb
from exact_bayes import Event, InputError, Partition, batch, belief, plot
from exact_bayes.cli.main import main

a, b = sp.symbols("a b")
HERD = Partition({"a": 0.4, "b": 0.2})
HALVES = {"x": 0.1, "y": 0.7}
THIRDS = {"u": 0.2, "v": 0.3, "w": 0.5}
MASS = belief.MassFunction({"x": 0.5, "y": 0.5})
SKY = belief.SupportFunction("possibility", {"x": 1})
SAMPLE, TABLE = [1, 2, 4, 7], [[8, 2], [1, 5]]
ROWS = [[1, 2], [2, 1], [3, 5], [4, 3], [2, 2]]
PAIRS = [("r", "c"), ("r", "d"), ("s", "c"), ("s", "d")]


def structure(**changes):
    given = {"null": 0, "full": 1, "summation": max, "scaling": min, "unscaling": min}
    return belief.SupportStructure("test", **given | changes)


def series(labels, names=None):
    index = pd.MultiIndex.from_tuples(labels, names=names) if names else list(labels)
    return pd.Series(SAMPLE[: len(labels)], index)


def by_chain(chains=(0, 1)):
    values = np.arange(400.0).reshape(2, 200)
    return xr.DataArray(values, dims=["chain", "draw"], coords={"chain": list(chains)})


PARTITIONS = {
    "an event is a hypothesis": lambda: HERD.probability("Q1 < 1"),
    "has a condition of its own": lambda: HERD.probability("a", given="Q1 = 1 | b"),
    "Unknown hypothesis 'c'": lambda: HERD.probability("c"),
    "is not one event": lambda: HERD.probability("P(a) + P(b)"),
    "two hypotheses would be named": lambda: Partition({"a": 0.4, ("a", "x"): 0.2}).split(
        "a", HALVES
    ),
    "left for fractions=, where= or given=": lambda: HERD.refine(
        {"a": HALVES}, where={"a": "x <= 0.5"}, prior=[0.2, 0.3, 0.5]
    ),
    "left for where=": lambda: HERD.replace(HALVES, where="x <= 0.5", prior=[0.5, 0.5]),
    "is a Beta continuum": lambda: HERD.to_markov(),
    "A time is 0": lambda: Event.outcome(0, 1),
    "is not an Event": lambda: Event.outcome(1, 1) & "a",
    "neither true nor false": lambda: bool(Event.outcome(1, 1)),
    "Two or more different outcomes": lambda: Partition.carnap(2, ["x", "x"]),
    "needs a positive prior": lambda: Partition.carnap(2, prior=1),
    "At least one hypothesis": lambda: Partition({}),
    "A change keeps the outcomes": lambda: Partition({"a": THIRDS}).split(
        "a", {"x": dict.fromkeys("uvwz", 0.25)}
    ),
    "an alpha for each": lambda: Partition({"a": THIRDS, "b": eb.Dirichlet({"u": 1, "v": 1})}),
    "not a set of the present": lambda: HERD.members("Q1 = 1"),
    "changed already": lambda: HERD.split("a", HALVES).split("a", HALVES),
    "either the observations or counts=": lambda: HERD.update("1", counts={1: 1}),
    "must return a Partition": lambda: HERD.trace(lambda herd: 3),
    "the partition that it is given": lambda: HERD.trace(lambda herd: Partition([0.5])),
    "must name each hypothesis": lambda: HERD.refine({}),
    "a Split without symbols": lambda: eb.select_places("01", eb.solve_split(a, HALVES)),
    "[1] cannot be one": lambda: HERD.add([1], 0.5, probability=0.1),
    "the line 'a' of the transitions": lambda: eb.Markov(
        pd.DataFrame([[0.5, 0.7], [0.6, 0.1]], list("ab"), list("ab"))
    ),
    "given among counts=": lambda: HERD.update(counts={0: 1, 1: 1}).probability("Q1 = 1"),
}
ENTROPY = {
    "spelt alike": lambda: eb.min_cross_entropy({0: 0.5, "p[0]": 0.5}, "p[0] = 1"),
    "one value for each cell": lambda: eb.min_cross_entropy(THIRDS, variables={"X": [1, 2]}),
    "several positions": lambda: eb.min_cross_entropy(
        {("x", "y"): 0.5, ("y", "x"): 0.5}, "P(x) = 0.2"
    ),
    "cannot happen": lambda: eb.min_cross_entropy(THIRDS, "P(u | v and w) = 0.5"),
    "takes one formula": lambda: eb.min_cross_entropy(THIRDS, "E(X) = 1"),
    "Write =, <= or >=": lambda: eb.min_cross_entropy(THIRDS, "u != 0.2"),
    "may be negative": lambda: eb.min_cross_entropy(THIRDS, "u / (v - w) <= 2"),
    "u = 2": lambda: eb.min_cross_entropy({"u": a, "v": 1 - a}, "u = 2"),
    "Jeffrey's rule": lambda: eb.min_cross_entropy([a, a, 1 - 2 * a], "E(X) = 0.5"),
    "has no family": lambda: eb.solve_split(a, HALVES).family,
    "fractions= or where=, not both": lambda: HERD.split(
        "a", HALVES, fractions=[0.5, 0.5], where="x <= 0.5"
    ),
    "Mark it with None": lambda: eb.solve_component(0.2, HALVES, [0.5, 0.5]),
    "nothing fixes": lambda: eb.solve_component(0.2, {"x": 0.2, "y": None}, [1, 0]),
    "linearly independent": lambda: eb.solve_split([a, b, 1 - a - b], [[0.2, 0.3, 0.5]] * 2),
    "'v | w' has a condition": lambda: eb.min_cross_entropy(THIRDS).probability("u", given="v | w"),
    "Give the values by name": lambda: eb.solve_split(a, HALVES).subs([1, 2]),
    "nothing in the prior": lambda: eb.min_cross_entropy({}),
    "is not a real number": lambda: eb.cross_entropy(sp.CRootOf(a**5 + a + 3, 2), 0.5),
}
BELIEF = {
    "values without symbols": lambda: belief.PROBABILITY.check_laws([a]),
    "frame must be a collection": lambda: belief.MassFunction({"x": 1}, frame=3),
    "Only mass functions": lambda: MASS & 3,
    "scaling must be a function": lambda: structure(scaling=3),
    "They must differ": lambda: structure(full=0),
    "Give the calculus first": lambda: belief.SupportFunction({"x": 1}, "possibility"),
    "are under disbelief": lambda: SKY.unscale({"x": belief.SupportFunction("disbelief", [0])}),
    "Expected a probability": lambda: belief.to_possibility(SKY),
    "also lists worlds": lambda: belief.SupportFunction("disbelief", {1: 0, (1,): 0})((1,)),
    "not the mapping": lambda: MASS.belief({"x": 1}),
    "more than once": lambda: belief.MassFunction(series("xx")),
}
NAMED = {
    "labelled (row, column)": lambda: eb.independence(TABLE, prior=dict.fromkeys("wxyz", 1)),
    "a Dirichlet or its alphas": lambda: eb.hardy_weinberg([1, 2, 3], prior=eb.Gamma(1, 1)),
    "have none to match": lambda: eb.proportion(1, 3, prior={"x": 1, "y": 2}),
    "negative alpha": lambda: eb.hardy_weinberg([1, 2, 3], prior=[1, -1, 1]),
    "must be a NormalGamma": lambda: eb.normal_mean(SAMPLE, prior=eb.Beta(1, 1)),
    "which no normal distribution has": lambda: eb.coefficient_of_variation(SAMPLE, 0),
    "makes every allele rare": lambda: eb.hardy_weinberg([1, 2, 3], pool=100),
    "not made of the alleles": lambda: eb.hardy_weinberg(
        {"MM": 1, "MN": 2, "NN": 3}, prior={"MM": 1, "MX": 1, "NN": 1}
    ),
    "no genotypes": lambda: eb.hardy_weinberg(pd.Series([], dtype="category")),
    "A triangle of genotype counts": lambda: eb.hardy_weinberg([[1], [2, 3, 4]]),
    "must all differ": lambda: eb.regression({"sigma": SAMPLE}, [1, 3, 2, 5]),
    "3 priors for 2 groups": lambda: eb.two_means(SAMPLE, SAMPLE, prior=["flat"] * 3),
    "3 entries for 2 variables": lambda: eb.multivariate_mean(ROWS, [0, 0, 0]),
    "one dosage for each individual": lambda: eb.hardy_weinberg([[0, 1], [1, 2]], dosages=True),
    "no observations in the predictors": lambda: eb.regression({"x": []}, []),
    "Rename a column": lambda: eb.regression({"g": list("abab"), "g[b]": SAMPLE}, SAMPLE),
    "one variable in y, and found 2": lambda: eb.zero_correlation([*SAMPLE, 5], ROWS),
    "There are no counts": lambda: eb.poisson_rate([], 1),
    "cannot be negative": lambda: eb.poisson_rate(3, -1),
    "two or more groups": lambda: eb.poisson_rates([3]),
    "Give the successes and n": lambda: eb.proportion(3),
    "1 counts and 1 probabilities": lambda: eb.multinomial([3]),
    "two or more variables": lambda: eb.zero_correlation([[1], [2], [4]]),
    "could be a count for each allele": lambda: eb.hardy_weinberg_x(
        {"1/1": 3, "1/2": 4, "2/2": 5}, [1, 2]
    ),
}
DATA = {
    "appears more than once": lambda: eb.paired_means(series("pqq"), series("qpr")),
    "nothing to go with": lambda: eb.paired_means(series("pqr"), series("srqp")),
    "Put them in one order": lambda: eb.paired_means(
        series(PAIRS, ["i", "j"]), series(PAIRS, ["j", "i"])
    ),
    "which has no labels, is unclear": lambda: eb.regression(
        {"x": series("pqrs"), "z": series("srqp"), "w": SAMPLE}, SAMPLE
    ),
    "found a table": lambda: eb.regression({"x": pd.DataFrame(ROWS)}, [1, 2, 3, 4, 5]),
    "differ in length": lambda: eb.multivariate_mean([[1, 2], [3], [4, 5]]),
    "differ in their labels": lambda: batch.independence(
        [pd.DataFrame(TABLE, columns=list(names)) for names in ("xy", "yx")]
    ),
    "of the type complex": lambda: eb.Draws({"x": np.arange(200) * 1j}),
    "must be among": lambda: batch.hardy_weinberg(
        {"AA": by_chain(), "Aa": by_chain(), "aa": by_chain().rename(chain="site")}
    ),
    "so it has no draws": lambda: eb.Draws(xr.Dataset({"x": by_chain(), "y": ("k", [1, 2])})),
    "a mapping of arrays": lambda: eb.Draws(3),
    "some are not": lambda: eb.Draws({"x": by_chain(), "y": by_chain().values}),
    "share their coordinates": lambda: eb.Draws({"x": by_chain(), "y": by_chain((2, 2))}),
    "weights have the shape": lambda: eb.Draws({"x": by_chain()}, weights=np.ones(5)),
    "one weight for each draw": lambda: eb.Draws(
        {"x": by_chain().values}, weights=np.ones((2, 200, 2))
    ),
    "summary of one sample": lambda: eb.anova(pd.Series(SAMPLE).describe()),
    "differ only in letter case": lambda: eb.independence(list("xXyy"), list("pqpq")),
    "Expected a sequence for": lambda: eb.normal_mean({1, 2, 3}),
    "Expected a sequence for the seq": lambda: Event.sequence({1: 0}),
    "Pass a table as one argument": lambda: eb.independence(TABLE, TABLE),
    "a sequence of rows of counts": lambda: eb.independence([1, 2, 3]),
    "some have none": lambda: eb.independence([{"x": 1, "y": 2}, [3, 4]]),
    "rows are (layer, row)": lambda: eb.conditional_independence(pd.DataFrame(TABLE)),
}
BATCH = {
    "just one of sd and variance": lambda: batch.normal_mean(
        {"n": [5], "mean": [1], "sd": [1], "variance": [1]}
    ),
    "not (..., observations)": lambda: batch.normal_mean(np.zeros((2, 0))),
    "Use .value for them": lambda: float(batch.hardy_weinberg([[1, 2, 3]] * 2)),
    "A scan is neither": lambda: bool(batch.hardy_weinberg([[1, 2, 3]])),
    "differ in shape": lambda: batch.hardy_weinberg(
        {"AA": np.ones((2, 2)), "Aa": np.ones((2, 3)), "aa": np.ones((2, 2))}
    ),
    "appears twice": lambda: batch.independence(
        pd.DataFrame(TABLE * 2, pd.MultiIndex.from_tuples(PAIRS[:2] * 2))
    ),
    "no column for the cells": lambda: batch.independence(
        pd.DataFrame([[1, 2, 3]], columns=pd.MultiIndex.from_tuples(PAIRS[:3]))
    ),
    "dosages must be numbers": lambda: batch.hardy_weinberg([["a", "b"]], dosages=True),
    "not (..., rows, columns)": lambda: batch.independence(np.ones(3)),
}
FIGURES = {
    "has a p-value": lambda: plot.qq(batch.hardy_weinberg(np.zeros((0, 3), int))),
    "a density that is a formula": lambda: plot.posterior(eb.evalue(HERD, "a")),
    "one or two dimensions, and this has 3": lambda: plot.posterior(
        eb.Draws(dict(zip("xyz", np.random.default_rng(0).normal(size=(3, 300)), strict=True)))
    ),
    "three probabilities": lambda: plot.simplex(eb.proportion(1, 3)),
    "surprise is unbounded": lambda: plot.truth(eb.evalue(eb.Beta(0.5, 4), "p = 0.1")),
}
CALLS = {
    "no constraints to meet": lambda: eb.find_model([]),
    "may be any of several norms": lambda: eb.derive(r"\|A\|", given="A matrix"),
    "An expression is needed": lambda: eb.Density(sp.Eq(a, 1), {"a": (0, 1)}),
    "oo - oo is not defined": lambda: eb.Beta("oo - oo", 1),
    "must be an exact expression": lambda: eb.check("cross_entropy(P(A), 1/2) >= 0"),
    "a label is a name": lambda: eb.check("cross_entropy({x + 1: 1}, 1/2) >= 0"),
    "which is not a number": lambda: eb.check("1e1234567890123456 > 0"),
    "missing a required argument": lambda: eb.check("cross_entropy(1/2) >= 0"),
    "is infinite, and claims": lambda: eb.check("cross_entropy(1/2, 0) >= 0"),
}
CASES = [
    case
    for group in (PARTITIONS, ENTROPY, BELIEF, NAMED, DATA, BATCH, FIGURES, CALLS)
    for case in group.items()
]


@pytest.mark.parametrize(("message", "call"), CASES, ids=[message for message, _ in CASES])
def test_bad_input(message, call):
    with pytest.raises(InputError, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    "words", ["evalue multinomial x:1,x:2,y:3", "split 0.2 x=0.1 x=0.9"], ids=["label", "name"]
)
def test_a_repeat_on_the_command_line(words, capsys):
    assert main(words.split()) == 2
    assert "is used twice" in capsys.readouterr().err


def test_a_file_that_is_no_notebook_and_a_page_that_cannot_be_written(tmp_path, capsys):
    notebook, notes = tmp_path / "notes.ipynb", tmp_path / "notes.md"
    notebook.write_text("[]")
    notes.write_text("$$1 + 1 = 2$$")
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        eb.proofread(notebook)
    assert main(["proofread", str(notes), "--html", str(tmp_path / "absent" / "page.html")]) == 2
    assert "cannot be written" in capsys.readouterr().err


def test_a_comment_that_is_no_hint_is_unread():
    report = eb.proofread(text="<!-- exact-bayes: skip -->\n$$1 + 1 = 2$$")
    assert report.steps[0].status == "unread"
    assert "says `given ...` or `ignore`" in report.steps[0].reason


#: A method's limit, set so low that an ordinary call meets it.
UNSETTLED = {
    "agree to over 64 bits": (
        ("fbst.optimum.line._MOST_BITS", 64),
        lambda: eb.evalue(eb.Beta(2, 3), "1/2 < p < 1/2 + 2^(-200)"),
    ),
    "did not reach the precision": (
        ("numerics.mellin.inversion._ATTEMPTS", 0),
        lambda: eb.hardy_weinberg([7, 3, 11]).value,
    ),
    "lies on the edge of a face": (
        ("entropy.program._proposals", lambda _: []),
        lambda: eb.solve_split([0.2, 0.3, 0.5], [[0.5, 0.5, 0], [0.1, 0.2, 0.7]]),
    ),
    "bends too sharply": (
        ("models.numeric.sampler._AUDITS", 0),
        lambda: (
            eb.evalue(
                eb.Density("exp(-x^4 - y^4 - z^4 - x y z)", dict.fromkeys("xyz", (None, None))),
                "x = 1",
            ).value
        ),
    ),
}


@pytest.mark.parametrize("message", UNSETTLED)
@pytest.mark.slow
def test_a_method_that_does_not_settle_gives_no_answer(message, monkeypatch):
    (limit, value), call = UNSETTLED[message]
    monkeypatch.setattr(f"exact_bayes.{limit}", value)
    with pytest.raises(eb.UndecidedError, match=message):
        call()


def test_figures_name_the_extra_that_they_need(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(eb.ExactBayesError, match="plot extra"):
        plot.trace(HERD.trace("1"))


def test_a_scan_refuses_a_row_that_lacks_its_ten_digits():
    with pytest.raises(eb.UndecidedError, match="short of the ten digits"):
        batch.hardy_weinberg([[5, 5, 10]], reference="1 + p1")


def test_a_split_that_outlasts_the_timeout(monkeypatch):
    monkeypatch.setattr("exact_bayes.checking.worker.run", lambda *_: None)  # as on a timeout
    with pytest.raises(eb.LimitError, match="Raise the timeout"):
        eb.check("solve_split(1/5, [9/10, 1/10])[0] >= 0")


def test_a_search_that_finds_only_points_of_no_surprise_gives_no_answer():
    with pytest.raises(eb.UndecidedError, match="only where the surprise is 0"):
        eb.evalue(eb.Beta(2, 3), "p = log(p + 1) * log(p + 1)")


def test_measurements_too_spread_in_size_for_limbs_are_summed_exactly():
    sample = np.random.default_rng(0).normal(size=400) * np.logspace(-100, 100, 400)
    posterior = eb.NormalGamma(0, 1, 1, 1).update(sample)
    assert posterior.mean == sum(map(Fraction, sample)) / 401
