"""Variables known by tables, chances or moments, against textbooks, enumeration and SciPy."""

import math
import pickle
import random
from fractions import Fraction
from itertools import compress

import pytest
import sympy as sp
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linprog

from exact_bayes import InputError, UndecidedError, check, check_derivation, derive, find_model
from tests.checking.finite_models import RELATIONS, FiniteModel

R = sp.Rational
SEEDS = st.integers(0, 10**6)
TABLE = "P(X=0, Y=0) = 0.1; P(X=0, Y=1) = 0.2; P(X=1, Y=0) = 0.3; P(X=1, Y=1) = 0.4"
DICE = "; ".join(f"P({name} = {k}) = 1/6" for name in "XY" for k in range(1, 7))
GAUGE = (
    "network((B, F) -> G); p(B=1) = 0.9; p(F=1) = 0.9; p(G=1|B=1,F=1) = 0.8; "
    "p(G=1|B=1,F=0) = 0.2; p(G=1|B=0,F=1) = 0.2; p(G=1|B=0,F=0) = 0.1"
)
COINS = "P(t = 1/2) = 1/2; P(t = 1) = 1/2; y | t ~ Binomial(3, t)"
SIDES = "; ".join(f"P(N = {k}) = 1/5" for k in (4, 6, 8, 12, 20))


def listed(text):
    return text.split("; ")


@pytest.mark.parametrize(
    ("target", "given", "value"),
    [
        ("E(X)", "P(X = 1) = 0.2; P(X = 2) = 0.3; P(X = 5) = 0.5", "33/10"),
        ("E(1/X)", "P(X = 1) = 0.2; P(X = 2) = 0.3; P(X = 5) = 0.5", "9/20"),
        ("Var(X)", "P(X = 0) = 1 - p; P(X = 1) = p", "p*(1 - p)"),
        ("Cov(X, Y)", TABLE, "2/5 - 7/10*3/5"),
        ("E(X | Y = 1)", TABLE, "2/3"),
        ("P(X + Y = 7)", f"{DICE}; X ⊥ Y", "1/6"),
        ("P(1 < X <= 3)", "P(X <= 1) = 0.2; P(X <= 3) = 0.7", "1/2"),
        ("P(X = 2)", "X in {1, 2, 3}; E(X) = 2; P(X = 1) = 1/5", "3/5"),
        ("P(H | X = 3)", "P(H) = 1/2; P(X = 3 | H) = 1/8; P(X = 3 | not H) = 27/64", "8/35"),
        (
            "P(Box = red | Fruit = orange)",
            "P(Box = red) = 0.4; P(Box = blue) = 0.6; P(Fruit = orange | Box = red) = 3/4; "
            "P(Fruit = orange | Box = blue) = 1/4",
            "2/3",
        ),
        ("p(F=0 | G=0, B=0)", GAUGE, "1/9"),
        ("P(R=T | W=T)", "P(R=T) = 0.2; P(W=T | R=T) = 0.9; P(W=T | R=F) = 0.1", "9/13"),
        ("P(R=false)", "P(R=true) = 0.2", "4/5"),
        ("E(X^2)", "Var(X) = 4; E(X) = 3", "13"),
        ("Var(2X - 3Y)", "Var(X) = 4; Var(Y) = 9; Cov(X, Y) = 1", "16 + 81 - 12"),
        ("Var(X - Y)", "sd(X) = 2; sd(Y) = 3; Corr(X, Y) = 0.5", "7"),
        ("Var(XY)", "E(X) = 1; E(Y) = 2; Var(X) = 4; Var(Y) = 9; X ⊥ Y", "5*13 - 4"),
        ("Var(aX + b)", "Var(X) = v", "a**2*v"),
        ("P(t = 1 | y = 3)", COINS, "8/9"),
        ("P(t = 1 | y = 2)", COINS, "0"),
        ("E(t | y)", f"{COINS}; y = 3", "17/18"),
        ("P(N = 8 | X = 6)", f"{SIDES}; X | N ~ DiscreteUniform(1, N)", "(1/8)/(17/40)"),
        ("P(X <= 5)", "P(N = 4) = 1/2; P(N = 6) = 1/2; X | N ~ Uniform(0, N)", "11/12"),
        ("Var(y)", "P(r = 1) = 1/2; P(r = 3) = 1/2; y | r ~ Poisson(r)", "2 + 1"),
        ("P(X = 1 | X + Y = 3)", "X ~ Poisson(2); Y ~ Poisson(3); X ⊥ Y", "3*(2/5)*(3/5)**2"),
        ("Var(Xbar)", "X_i ~ iid N(m, v)", "v/n"),
        (
            "E(mu|y)",
            r"mu ~ N(180, 40^2); y_i | mu ~ N(mu, 20^2); n = 10; \bar{y} = 150",
            "(180/1600 + 10*150/400)/(1/1600 + 10/400)",
        ),
        ("E(mu|y)", "mu ~ N(0, 1); y_i | mu ~ N(mu, 1); n = 2; y_1 = 1; y_2 = 4", "5/3"),
        ("Var(Y)", "X ~ Poisson(3); Y = 2X + 1", "4*3"),
        ("E(Z)", "X ~ Poisson(3); Z = Y^2; Y = X - 1", "3 + 2**2"),
        ("E(Y)", "X ~ Gamma(3, 1); Y = 1/X", "1/2"),
        ("P(S = 0)", "X ~ Poisson(2); Y ~ Poisson(3); X ⊥ Y; S = X + Y", "exp(-5)"),
        ("Cov(U, V)", "Var(X) = 2; Var(Y) = 5; U = X + Y; V = X - Y", "2 - 5"),
        ("Var(y)", "y = 2 + 3x + u; x ~ N(0, 1); u ~ N(0, 4); x ⊥ u", "9 + 4"),
        ("E(v)", f"{TABLE}; u = X + Y; v = 2u - 1", "2*(7/10 + 3/5) - 1"),
        ("P(1 < X <= 3)", "F_X(1) = 0.2; F_X(3) = 0.7", "1/2"),
        ("P(X = 2)", "X integer; P(X <= 1) = 0.2; P(X < 3) = 0.7", "1/2"),
        ("E(X_1X_2)", "E(X_1) = 2; E(X_2) = 3; X_1 ⊥ X_2", "6"),
    ],
)
def test_a_textbook_value(target, given, value):
    assert sp.expand(derive(target, listed(given)).value - sp.sympify(value)) == 0


@pytest.mark.parametrize(
    ("target", "given", "value"),
    [
        ("P(X + Y = 3)", "X ~ Poisson(2); Y ~ Poisson(3)", stats.poisson(5).pmf(3)),
        ("P(X < 2Y)", "X ~ N(0, 1); Y ~ Normal(1, 3)", stats.norm(2, math.sqrt(37)).sf(0)),
        ("P(X + Y > 2)", "X ~ Exponential(3); Y ~ Gamma(2, 3)", stats.gamma(3).sf(6)),
        ("P(X + Y <= 2)", "X ~ Bernoulli(0.3); Y ~ Binomial(5, 0.3)", stats.binom(6, 0.3).cdf(2)),
        (
            "P(X + Y = 4)",
            "X ~ GeometricFailures(0.3); Y ~ NegativeBinomial(2, 0.3)",
            stats.nbinom(3, 0.3).pmf(4),
        ),
        ("quantile(X + Y, 0.95)", "X ~ ChiSquared(1); Y ~ ChiSquared(2)", stats.chi2(3).ppf(0.95)),
    ],
)
def test_a_sum_of_independent_variables_has_its_law(target, given, value):
    assert float(derive(target, [*listed(given), "X ⊥ Y"]).value) == pytest.approx(value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("P(X + Y = 0) = exp(-5)", "X ~ Poisson(2); Y ~ Poisson(3)"),
        ("P(X - Y = 0) = exp(-5)", "X ~ Poisson(2); Y ~ Poisson(3); X ⊥ Y"),
        ("P(X + Y > 1) = 2 exp(-1)", "X ~ Exponential(1); Y ~ Exponential(2); X ⊥ Y"),
        ("P(X + Y > 0 and X > 0) = 1/2", "X ~ N(0, 1); Y ~ N(0, 1); X ⊥ Y"),
        ("P(X > 1) != 0.3", "x > 0"),
        ("P(X > 1) - P(Y < 2) != 0.13", "x > 0"),
        ("P(X + Y > 1) != 0.3", "P(X < Y) = 1/2"),
        ("E(X) = 1.1", "P(X = 1) = 0.5; P(X = 2) = 0.3"),
        ("E(X^3) = 0", "E(X) = 0; Var(X) = 1"),
        ("P(X = 2) = 1/2", "P(X <= 1) = 0.2; P(X < 3) = 0.7"),
    ],
)
def test_what_the_premises_do_not_fix_is_not_proved(claim, given):
    assert check(claim, listed(given), timeout=1).status != "proved"


@pytest.mark.parametrize(
    ("target", "given", "ends"),
    [
        ("Var(X + Y)", "Var(X) = 4; Var(Y) = 9", (1, 25)),
        ("Var(Z)", "Var(X) = 4; Var(Y) = 9; Z = X + Y", (1, 25)),
        ("P(X > 2)", "P(X <= 1) = 0.2; P(X <= 3) = 0.7", (R(3, 10), R(4, 5))),
    ],
)
def test_sharp_bounds_with_a_model_at_each_end(target, given, ends):
    found = derive(target, listed(given))
    assert found.is_sharp
    assert found.bounds == sp.Interval(*ends)
    assert tuple(model.value(target) for model in found.models) == ends


def test_a_counterexample_gives_chances_and_moments_and_no_more():
    model = pickle.loads(pickle.dumps(check("P(X > 1) = 0.7", "P(X <= 1) = 0.2"))).counterexample
    assert dict(model) == {"P(X <= 1)": R(1, 5), "P(X > 1)": R(4, 5)}
    with pytest.raises(UndecidedError):
        model.value("P(X > 5)")
    assert check("E(X^2) = 12", ["Var(X) = 5", "E(X) = 3"]).sides == (14, 12)
    assert check("X ⊥ Y", listed(TABLE)).status == "refuted"


def test_a_model_knows_a_defined_variable_and_no_stranger():
    model = find_model(["Y = 2X", "Var(X) = 1", "E(Y) = 4"]).model
    assert (model.value("Var(Y)"), model.value("E(X)")) == (4, 2)
    with pytest.raises(UndecidedError):
        model.value("Var(Q)")


def test_moments_must_be_those_of_some_variables():
    assert find_model(["E(X^2) = 4", "E(X) = 3"]).status == "impossible"
    unit = ["Var(X) = 1", "Var(Y) = 1", "Var(Z) = 1", "Cov(X, Y) = 0.8", "Cov(Y, Z) = 0.8"]
    assert find_model([*unit, "Cov(X, Z) = 0.28"]).status == "found"  # 2 (0.8)^2 - 1
    assert find_model([*unit, "Cov(X, Z) = 0.27"]).status == "impossible"


@pytest.mark.parametrize("target", ["Var(X + epsilon)", "Var(Y)"])
def test_an_error_that_is_added_is_no_constant(target):
    assert derive(target, ["Var(X) = 1", "Y = a + b X + u"], timeout=0.3).value is None


@pytest.mark.parametrize("line", ["Y = 3 + 2 X + e", "Y = 2X - e", r"Y = 2X + 1 \cdot e"])
def test_e_is_an_error_where_it_is_added_to_a_variable(line):
    moments = ["Var(X) = 1", "Var(e) = 2", "Cov(X, e) = 0"]
    assert derive("Var(Y)", [line, *moments]).value == 2**2 * 1 + 2
    assert derive("Var(Y)", [line, "X ~ N(0, 1)"], timeout=0.3).value is None
    assert check("Var(Y) = 4 Var(X)", line).status == "refuted"


def test_e_stays_the_constant_elsewhere():
    assert check("Var(exp(X)) = e^2 - e", "X ~ N(0, 1)").status == "proved"
    assert check("y > x + 2", "y = x + e").status == "proved"
    assert derive("E(e^X)", "X ~ N(0, 2)").value == sp.E
    with pytest.raises(InputError, match="exp"):
        derive("E(e^Y)", ["Y = X + e", "X ~ N(0, 1)"])


def test_a_proof_says_when_it_takes_the_variance_of_a_constant():
    assert "give `x random`" in repr(check("Var(x) = 3 Var(y)", "x + y = 1"))
    assert not check("Var(c) = 0", "c constant").notes


def test_a_size_that_the_sample_was_not_given_refutes_nothing():
    model = ["t ~ Beta(a, b)", "y_i | t ~ Bernoulli(t)"]
    verdict = check(r"E(t|y) = (a + N \bar{y})/(a + b + N)", model)
    assert verdict.status == "undecided"
    assert "y_1, ..., y_N" in repr(verdict)


def test_letters_as_values_must_differ():
    found = derive("P(B = r or B = b)", ["P(B = r) = 0.4", "P(B = b) = 0.5"])
    assert (found.value, found.conditions) == (R(9, 10), ("r != b",))


@pytest.mark.parametrize(
    ("target", "given", "note"),
    [
        ("P(W=1)", "P(R=1) = 0.2; P(W=1|R=1) = 0.9; P(W=1|R=0) = 0.1", "R may have other values"),
        ("odds(x)", "x > 0", "odds is read as an unknown function"),
        (
            "E(t|y)",
            "t ~ Beta(2, 1); y_i | t ~ Bernoulli(t); n = 4; sum(y_i, i, 1, n) = 7",
            "no sample was found",
        ),
    ],
)
def test_a_range_says_why_it_is_no_value(target, given, note):
    assert note in repr(derive(target, listed(given), timeout=0.5))


@pytest.mark.parametrize(
    ("target", "given", "message"),
    [
        ("E(y)", "t ~ N(-3, 1); y | t ~ Poisson(t)", "needs rate > 0"),
        ("P(y = 1)", "t ~ Uniform(0, 2); y | t ~ Bernoulli(t)", "p < 1"),
        ("E(y)", "n ~ Gamma(2, 1); y | n ~ Binomial(n, 1/2)", "is an integer"),
        ("E(y)", "P(t = 1/2) = 1/2; P(t = 2) = 1/2; y | t ~ Bernoulli(t)", "p < 1"),
        ("E(X)", "P(X = 1) = 1.5; P(X = 2) = -0.5", "contradict"),
        ("P(R = 2)", "network(R -> W); P(R = 1) = 0.2", "1 or 0, or true or false"),
        ("P(X = 1 | H)", "P(H) = 1/2; P(Y = 1) = 1/2; X ⊥ Y | not H", "connective"),
        ("E(X^2) - (EX)^2", "Var(X) = 1", "write E.X."),
        ("E(Y)", "X ~ Bernoulli(1/2); Y = 1/X", "never defined"),
    ],
)
def test_a_model_that_cannot_be_is_refused(target, given, message):
    with pytest.raises(InputError, match=message):
        derive(target, listed(given))


def test_a_mean_is_derived_as_a_sum_over_the_values():
    steps = derive("E(X)", ["P(X = 1) = 0.2", "P(X = 5) = 0.8"]).derivation
    assert "= P(X = 1) + 5*P(X = 5)" in steps
    assert check_derivation(steps).status == "proved"


def holds_in_its_model(seed, kind, seconds):
    target, value, premises = FiniteModel(random.Random(seed)).question(kind)
    found = derive(target, premises, timeout=seconds)
    assert R(value.numerator, value.denominator) in found.bounds
    assert check(f"{target} != {value}", premises, timeout=seconds).status != "proved"


@settings(max_examples=15)
@for_all(SEEDS)
def test_tables_give_the_value_of_the_model_that_they_came_from(seed):
    holds_in_its_model(seed, "tables", 1)


@pytest.mark.slow
@settings(max_examples=20)
@for_all(SEEDS, st.sampled_from(["chances", "moments", "both"]))
def test_no_model_of_the_premises_is_ruled_out(seed, kind):
    holds_in_its_model(seed, kind, 0.5)


@settings(max_examples=15)
@for_all(SEEDS)
def test_the_bounds_of_a_chance_are_a_linear_programs(seed):
    rng, grid = random.Random(seed), [Fraction(k, 2) for k in range(-1, 10)]
    weights = [rng.randint(1, 9) for _ in grid]
    events = [(rng.choice(list(RELATIONS)), rng.randint(0, 4)) for _ in range(4)]
    gains, *rows = ([int(RELATIONS[op](x, end)) for x in grid] for op, end in events)
    totals = [Fraction(sum(compress(weights, row)), sum(weights)) for row in rows]
    target, *stated = (f"P(X {op} {end})" for op, end in events)
    found = derive(target, [f"{text} = {p}" for text, p in zip(stated, totals, strict=True)])
    equations = {"A_eq": [*rows, [1] * len(grid)], "b_eq": [*map(float, totals), 1]}
    ends = [side * linprog([side * g for g in gains], **equations).fun for side in (1, -1)]
    assert found.is_sharp
    assert [float(found.bounds.inf), float(found.bounds.sup)] == pytest.approx(ends)
