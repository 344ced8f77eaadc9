"""Values and bounds, against textbook formulas, enumeration and SciPy's linear programs."""

import itertools
import json
import math
import pickle
import random
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from exact_bayes import (
    InputError,
    LimitError,
    UndecidedError,
    check,
    check_derivation,
    derive,
    find_model,
)
from exact_bayes.cli.main import main
from tests.checking.networks import premises_of, random_network, spelt

a, b, c, e, h, m, n, p, q, r, v, w, y = sp.symbols("a b c e h m n p q r v w y")
TOTAL = sp.Sum(sp.IndexedBase("y")[sp.Symbol("i")], (sp.Symbol("i"), 1, n))
COIN = ["theta ~ Beta(a, b)", "y | theta ~ Binomial(n, theta)"]
TEST = ["P(H) = h", "P(E|H) = a", "P(E|not H) = b"]


def is_derived(found, given):
    lines = found.derivation.splitlines()
    assert [line[6:] for line in lines if line.startswith("given ")] == given
    return check_derivation(found.derivation).status == "proved" and "&" in found.to_latex()


@pytest.mark.parametrize(
    ("target", "given", "value"),
    [
        ("P(H|E)", TEST, a * h / (a * h + b * (1 - h))),
        ("P(H|E)", ["P(H) = 1%", "P(E|H) = 0.9", "P(not E|not H) = 19/20"], sp.Rational(2, 13)),
        ("P(H|E)", ["H entails E", "P(H) = h", "P(E) = e"], h / e),
        ("P(A and B)", ["A ⊥ B", "P(A) = a", "P(B) = b"], a * b),
        ("P(A or B)", ["P(A) = 1"], 1),
        (
            "P(H_1|E)",
            [
                "partition(H_1, ..., H_7)",
                *(f"P(H_{k}) = {k}/28" for k in range(1, 7)),
                *(f"P(E|H_{k}) = {'q' if k == 1 else '1/2'}" for k in range(1, 8)),
            ],
            q / (q + sp.Rational(27, 2)),
        ),
        ("Q(H)", ["Q(H|E) = a", "Q(H|not E) = b", "Q(E) = q"], a * q + b * (1 - q)),
        ("E(X | X > 1/2)", ["X ~ Uniform(0, 1)"], sp.Rational(3, 4)),
        ("P(X <= 2)", ["X ~ Binomial(10, 1/2)"], sp.Rational(1 + 10 + 45, 1024)),
        ("Var(X + Y)", ["Var(X) = a", "Var(Y) = b", "X ⊥ Y"], a + b),
        ("Var(sum(X_i, i, 1, n)/n)", ["X_i ~ iid N(m, v)"], v / n),
        ("E(theta|y)", COIN, (a + y) / (a + b + n)),
        ("Var(y)", COIN, n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1))),
        (
            "P(z = 1|y)",
            [*COIN, "z | theta ~ Bernoulli(theta)", "z ⊥ y | theta"],
            (a + y) / (a + b + n),
        ),
        ("p(y)", ["theta ~ Uniform(0, 1)", COIN[1]], 1 / (n + 1)),
        ("KL(N(m, v) || N(0, 1))", [], (v + m**2 - 1 - sp.log(v)) / 2),
        ("x", ["x + y = 3", "x - y = 1"], 2),
    ],
)
def test_values_with_their_derivations(target, given, value):
    found = derive(target, given)
    assert sp.simplify(found.value - value) == 0
    assert is_derived(found, given)


@pytest.mark.parametrize(
    ("given", "law", "parameters"),
    [
        (COIN, "Beta", (a + y, b + n - y)),
        ([*COIN, "y = 7", "n = 10"], "Beta", (a + 7, b + 3)),
        (
            ["theta ~ Gamma(a, b)", "y_1, ..., y_n | theta ~ Poisson(theta)"],
            "Gamma",
            (a + TOTAL, b + n),
        ),
        (["theta ~ Gamma(a, b)", "y_i | theta ~ Exponential(theta)"], "Gamma", (a + n, b + TOTAL)),
        (
            ["theta ~ InverseGamma(a, b)", "y | theta ~ N(0, theta)"],
            "InverseGamma",
            (a + sp.S.Half, b + y**2 / 2),
        ),
        (
            ["theta ~ N(m, w)", "y_i | theta ~ N(theta, v)"],
            "N",
            ((m / w + TOTAL / v) / (1 / w + n / v), 1 / (1 / w + n / v)),
        ),
        (
            ["theta ~ Dirichlet(a, b, c)", "y | theta ~ Multinomial(n, theta)"],
            "Dirichlet",
            (a + sp.Symbol("y1"), b + sp.Symbol("y2"), c + sp.Symbol("y3")),
        ),
    ],
)
def test_conjugate_laws(given, law, parameters):
    found = derive("p(theta|y)", given).law
    assert found.name == law
    assert all(sp.cancel(x - y) == 0 for x, y in zip(found.args, parameters, strict=True))


@pytest.mark.parametrize(
    ("target", "given", "bounds"),
    [
        (
            "P(A and B)",
            ["P(A) = 0.7", "P(B) = 0.6"],
            sp.Interval(sp.Rational(3, 10), sp.Rational(3, 5)),
        ),
        ("P(A and B)", ["P(A) = a", "P(B) = b"], sp.Interval(sp.Max(0, a + b - 1), sp.Min(a, b))),
        (
            "P(A and B and C)",
            ["P(A) = a", "P(B) = b", "P(C) = c"],
            sp.Interval(sp.Max(0, a + b + c - 2), sp.Min(a, b, c)),
        ),
        ("P(A or B)", ["P(A) > 1/2"], sp.Interval.Lopen(sp.S.Half, 1)),
        ("P(A and B)", ["A ⊥ B", "P(A) + P(B) = 1"], sp.Interval(0, sp.Rational(1, 4))),
        (
            "P(H|R)",
            ["network(H -> R)", "P(H) = 1/2", "P(R|H) = 0.8"],
            sp.Interval(sp.Rational(4, 9), 1),
        ),
    ],
)
def test_sharp_bounds(target, given, bounds):
    found = derive(target, given)
    assert (found.value, found.bounds, found.is_sharp) == (None, bounds, True)
    assert is_derived(found, given)
    ends = (bounds.start, bounds.left_open), (bounds.end, bounds.right_open)
    for model, (end, is_open) in zip(found.models, ends, strict=True):
        assert model is None if is_open or end.free_symbols else model.value(target) == end


def test_what_is_not_known_says_so():
    found = derive("p(z|y)", [*COIN, "z | theta ~ Bernoulli(theta)"])
    assert (found.value, found.law, found.is_sharp) == (None, None, False)
    assert "outer bound" in repr(found) and "independent" in repr(found)
    with pytest.raises(UndecidedError):
        found.to_latex()
    found = derive("P(A|B)/P(A)")  # it is 1/P(A) if B is A
    assert found.bounds == sp.Interval(0, sp.oo)


@settings(max_examples=15, derandomize=True, deadline=None)
@for_all(st.integers(0, 10**6), st.integers(3, 9))
def test_networks_agree_with_enumeration(seed, count):
    rng = random.Random(seed)
    parents, tables = random_network(rng, count)
    asked, first, second = rng.sample(sorted(parents), 3)
    above = below = Fraction(0)
    for case in itertools.product((True, False), repeat=count):
        world = dict(zip(parents, case, strict=True))
        chances = ((tables[x][tuple(world[u] for u in parents[x])], world[x]) for x in world)
        weight = math.prod(chance if occurs else 1 - chance for chance, occurs in chances)
        below += weight * (world[first] or not world[second])
        above += weight * (world[first] or not world[second]) * world[asked]
    found = derive(f"P({asked} | {first} or not {second})", premises_of(parents, tables))
    assert found.value == above / below


@settings(max_examples=10, derandomize=True, deadline=None)
@for_all(st.integers(0, 10**6))
def test_bounds_agree_with_a_linear_program(seed):
    rng, atoms = random.Random(seed), list(itertools.product((True, False), repeat=3))
    weights = [rng.randint(1, 9) for _ in atoms]

    def event():
        places = sorted(rng.sample(range(3), rng.randint(1, 2)))
        case = [rng.random() < 0.5 for _ in places]
        return spelt(["ABC"[k] for k in places], case), [
            [x[k] for k in places] == case for x in atoms
        ]

    *known, (target, gains) = (event() for _ in range(4))
    shares = [Fraction(sum(itertools.compress(weights, row)), sum(weights)) for _, row in known]
    found = derive(
        f"P({target})", [f"P({e}) = {s}" for (e, _), s in zip(known, shares, strict=True)]
    )
    rows, totals = [[1] * 8, *(row for _, row in known)], [1, *map(float, shares)]
    low, high = (
        side * linprog([side * g for g in gains], A_eq=rows, b_eq=totals).fun for side in (1, -1)
    )
    assert (float(found.bounds.inf), float(found.bounds.sup)) == pytest.approx(
        (low, high), abs=1e-9
    )


def test_thirty_nodes():
    nodes = [f"X{k}" for k in range(30)]
    chain = f"network({' -> '.join(nodes)})"
    entries = [
        f"P({x} | {'not ' * k}{before}) = {(0.9, 0.1)[k]}"
        for before, x in itertools.pairwise(nodes)
        for k in (0, 1)
    ]
    # Each step of this chain shrinks the distance from 1/2 by 4/5.
    assert (
        derive("P(X29|X0)", [chain, "P(X0) = 1/2", *entries]).value
        == (1 + sp.Rational(4, 5) ** 29) / 2
    )
    assert check("X0 ⊥ X29 | X15", chain).status == "proved"
    assert check("X0 ⊥ X29", chain).status == "refuted"
    assert find_model([chain, "P(X29|X0) = 0.9"]).model.value("P(X29|X0)") == sp.Rational(9, 10)


@pytest.mark.parametrize(
    ("claim", "given", "status"),
    [
        ("R ⊥ S | not H", "network(H -> R, H -> S)", "proved"),
        ("R ⊥ S", "network(H -> R, H -> S)", "refuted"),
        ("A ⊥ B", "network((A, B) -> C)", "proved"),
        ("A ⊥ B | C", "network(A → C, B → C)", "refuted"),
        ("P(H|E) >= P(H)", r"H \models E", "proved"),
        ("P(H|E) > P(H)", "H entails E", "refuted"),
        ("Q(H) <= Q(E)", "entails(H, E)", "proved"),
        ("A and B entails A", (), "proved"),
        ("P(E) = sum(P(E|H_i) P(H_i), i, 1, 4)", "partition(H_1, ..., H_4)", "proved"),
        ("P(E) = sum(P(E|X) P(X), X in {A, B, C})", "partition(A, B, C)", "proved"),
        (r"P(E) = \sum_{X \in \{A, B\}} P(E \mid X) P(X)", "partition(A, B, C)", "refuted"),
        (
            "P'(H|E) = P(H|E)",
            ["P'(H and E) = P(H|E) q", "P'(not H and E) = P(not H|E) q"],
            "proved",
        ),
        ("P_new(A) = P(A)", (), "refuted"),
    ],
)
def test_claims_about_structures(claim, given, status):
    verdict = check(claim, given)
    assert verdict.status == status
    if status == "refuted" and " = " in claim and "sum" not in claim:
        assert tuple(map(verdict.counterexample.value, claim.split(" = "))) == verdict.sides


def test_a_regular_model_of_a_network():
    model = find_model(["network(H -> R, H -> S)", "P(H|R, S) = 0.9"], regular=True).model
    assert min(model.values()) > 0 and sum(model.values()) == 1
    assert model.value("P(R and S|H)") == model.value("P(R|H) P(S|H)")


@pytest.mark.parametrize(
    ("target", "given", "error", "words"),
    [
        ("P(A)", ["P(A) = 2"], InputError, "contradict"),
        ("P(A|B)", ["P(B) = 0"], InputError, "never defined"),
        ("P(A) = 1", [], InputError, "a number or an expression"),
        ("A B", ["A, B matrix"], InputError, "vector or a matrix"),
        ("g(1 + x)", [], InputError, "two readings"),
        ("P(A)", ["network(A -> B -> A)"], InputError, "cycle"),
        ("P(C)", ["network(A -> B)"], InputError, "C is no node"),
        ("P(A)", ["network(A -> B)", "network(B -> C)"], InputError, "one network"),
        ("P(A)", ["network(A -> B) or P(A) = 1"], InputError, "by itself"),
        ("P(A)", ["network((A -> B) -> C)"], InputError, "without brackets"),
        ("P(A)", ["network(not A -> B)"], InputError, "name of an event"),
        ("P(A)", ["network(A -> B)", "P(A) = 1.5"], InputError, "contradict"),
        ("P(A)", ["partition(A, ..., B)"], InputError, "not plain"),
        ("P(A)", ["entails(A)"], InputError, "A entails B"),
        ("P(A)", ["partition(H_1, ..., H_99)"], LimitError, "partition"),
        ("P(A)", [f"network({', '.join(f'B{k} -> A' for k in range(20))})"], LimitError, "parents"),
    ],
)
def test_bad_input(target, given, error, words):
    with pytest.raises(error, match=words):
        derive(target, given)


def test_results_are_values():
    found = derive("P(H|E)", TEST)
    assert pickle.loads(pickle.dumps(found)).derivation == found.derivation
    assert derive(sp.Integral(a**2, (a, 0, 1))).value == sp.Rational(1, 3)


def test_names_are_escaped_in_latex():
    text = derive("P(not `a_b %`)", "P(`a_b %`) = 1/4").to_latex()
    assert r"\%" in text and " %" not in text


def test_the_command(capsys):
    assert main(["derive", "P(H|E)", "--given", *TEST, "--json"]) == 0
    assert (
        sp.cancel(
            sp.sympify(json.loads(capsys.readouterr().out)["value"]) - a * h / (a * h + b - b * h)
        )
        == 0
    )
    assert main(["derive", "P(A or B)", "--given", "P(A) > 1/2"]) == 0
    assert "(1/2, 1]" in capsys.readouterr().out
    assert main(["derive", "p(x)"]) == 3
    assert main(["derive", "P(A"]) == 2
