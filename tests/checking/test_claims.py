import itertools
import pickle
import re

import pytest
import sympy as sp

from exact_bayes import check, find_model
from exact_bayes.exact.errors import FormulaError, InputError, LimitError, UndecidedError
from tests.checking.claims import CORE, FURTHER, TEXTBOOK

R = sp.Rational


def status(claim, given):
    try:
        return check(claim, given, timeout=60).status
    except InputError as error:
        assert re.search("contradict|never defined", str(error))
        return "error"


@pytest.mark.parametrize(("verdict", "claim", "given"), CORE + FURTHER[::5])
def test_verdicts(verdict, claim, given):
    assert status(claim, given) == verdict


@pytest.mark.slow
@pytest.mark.parametrize(("verdict", "claim", "given"), FURTHER + TEXTBOOK)
def test_further_verdicts(verdict, claim, given):
    assert status(claim, given) == verdict


def holds_in(model, statement):
    """Evaluate a statement about probabilities with SymPy's rationals, apart from the checker."""

    def mass(event):
        total = 0
        for atom, share in model.items():
            truth = {part.removeprefix("not "): "not" not in part for part in atom.split(" and ")}
            total += share if eval(event, {}, truth) else 0
        return total

    def chance(match):
        event, _, given = match[1].partition("|")
        return f"({mass(f'({event}) and ({given or True})') / mass(given or 'True')})"

    sides = re.split("(<=|>=|<|>|=)", re.sub(r"P\(([^()]*)\)", chance, statement))
    values = [sp.sympify(side, rational=True) for side in sides[::2]]
    links = zip(values, sides[1::2], values[1:], strict=False)
    return all(sp.Rel(a, b, "==" if op == "=" else op) for a, op, b in links)


@pytest.mark.parametrize(
    ("claim", "given"), [(c, g) for v, c, g in CORE if v == "refuted" and "P(" in c]
)
def test_a_counterexample_is_a_distribution_that_refutes(claim, given):
    model = check(claim, given, timeout=60).counterexample
    assert sum(model.values()) == 1 and min(model.values()) >= 0
    assert all(holds_in(model, premise) for premise in given)
    assert not holds_in(model, claim)


@pytest.mark.parametrize(
    ("claim", "given", "point"),
    [
        ("sqrt(x^2) = x", [], {"x": -1}),
        ("(x^2 - 2)^2 > 0", ["x > 0"], {"x": sp.sqrt(2)}),
        ("(x - 123456/7)^2 > 0", [], {"x": R(123456, 7)}),
        ("x log(x) > -1/e", [], {"x": sp.exp(-1)}),
        ("sum(binomial(n, k) (-1)^k, k, 0, n) = 0", ["n natural"], {"n": 0}),
    ],
)
def test_the_simplest_counterexample(claim, given, point):
    assert dict(check(claim, given).counterexample) == point


def test_an_algebraic_counterexample():
    root = check("x^3 - 3x + 1 != 0", "0 < x < 1").counterexample[sp.Symbol("x")]
    assert abs(root.evalf(30) - 2 * sp.cos(4 * sp.pi / 9).evalf(30)) < 1e-25


def test_both_sides_of_a_near_miss():
    assert check("x + 10^-30 = x").sides == (R(1, 10**30), 0)


@pytest.mark.parametrize(
    ("given", "needed"),
    [
        ("P(B) > 0", False),
        ("P(B and not C) > 0", False),
        (["P(A) > 0", "P(A and B) > 0"], False),
        ("P(B or C) > 0", True),
        (["P(B or C) > 0", "P(B or not C) > 0"], True),  # half on C alone, and half on neither
    ],
)
def test_an_event_is_possible_if_a_part_of_it_is(given, needed):
    assert check("P(A|B) <= 1", given).conditions == ("P(B) > 0",) * needed


def test_added_conditions_are_in_the_first_line():
    assert repr(check("x/x = 1")).splitlines()[0] == "proved where x != 0: x/x = 1"
    assert check("x/x = 1", "x > 0").conditions == ()
    assert check("P(A|B) <= 1").conditions == ("P(B) > 0",)


def test_undecided_is_no_truth_value():
    verdict = check("integral(exp(x^3), x, 0, 1) > 1")
    assert verdict.status == "undecided" and "no closed form" in repr(verdict)
    with pytest.raises(UndecidedError):
        bool(verdict)
    assert check("1 < 2") and not check("2 < 1")


def test_sympy_relations():
    x, p = sp.Symbol("x"), sp.Symbol("p", positive=True)
    n, k = sp.symbols("n k", integer=True, nonnegative=True)
    assert check(sp.Eq(0.1 * x + 0.2 * x**2, x * (1 + 2 * x) / 10))
    assert check(sp.Gt(p + 1, 1, evaluate=False))
    assert check(sp.Lt(x**2, 1), given=["0 < x < 1"])
    assert check(sp.Gt(sp.log(1 + R(1, 10**10)), 0, evaluate=False))
    assert check(sp.Eq(sp.Sum(k, (k, 0, n)), n * (n + 1) / 2))
    assert check(sp.Eq(sp.Integral(x**2, (x, 0, p)), p**3 / 3))
    assert check(sp.Ge(sp.Piecewise((1 / x, x > 0), (-x, True)), 0, evaluate=False))
    assert check(sp.Implies(x > 1, x > 2)).status == "refuted"


@pytest.mark.parametrize("judged", [True, False, sp.true, sp.log(2) > 0])
def test_a_bare_truth_value_is_refused(judged):
    with pytest.raises(InputError, match="already judged"):
        check(judged)


def test_constants_give_way_to_premises():
    assert "pi is read as the constant" in repr(check("pi > 3"))
    assert check("pi(1 - pi) <= 1/4", "0 < pi < 1")
    assert check("pi > 3", "0 < pi < 1").status == "refuted"
    assert check("log(x) > 1", "x > e")


def test_a_word_that_may_be_a_product_refutes_only_what_fails_as_both():
    verdict = check("(x + y)^2 = x^2 + 2xy + y^2")
    assert (verdict.status, "write x*y" in repr(verdict)) == ("undecided", True)
    assert check("(x + y)^2 = x^2 + 3xy + y^2").status == "refuted"
    assert check("`xy` = x*y").status == "refuted"
    assert check("xy > 0", ["xy = x + y", "x > 0", "y > 0"]).status == "proved"
    with pytest.raises(InputError, match="Write A and B"):
        check("P(AB) <= P(A)")


def test_a_refutation_says_how_it_read_the_claim():
    assert "write x*y" in repr(check("xy = 2x*y"))
    assert "give `b constant`" in repr(check("Var(aX + b) = a^2 Var(X)"))
    assert "is empty" in repr(check("sum(k, k, 1, n) = n(n + 1)/2"))
    assert "truncated" in repr(check("2/3 ≈ 0.66"))


def test_other_ways_to_write_premises_and_probabilities():
    assert check("n^2 >= n", ["given n integer"]) and check("n^2 >= n given n is an integer")
    assert check("p(A|B) = p(B|A) p(A)/p(B)") and check("P[A] <= 1")


def test_latex_keeps_the_names_of_plain_premises():
    assert check(r"\frac{LR}{1 + LR} < 1", "LR > 0")
    assert check(r"(a + b)^{2} = a^2 + 2ab + b^2")


@pytest.mark.parametrize(
    ("claim", "given", "message"),
    [
        ("x + 1", [], "not a statement"),
        ("x^2 > 0 where x > 0", [], "'where' has no meaning"),
        ("P(wet grass) <= 1", [], "backticks"),
        ("p[1 - p] <= 1/4", [], "subscript"),
        ("P(AB) = P(A) P(B|A)", [], "Write A and B"),
        ("lgo(x) = log(x)", [], "not a known function"),
        ("diff(y, x) = 2x", ["y = x^2"], "let"),
        ("x < oo", [], "infinity"),
        ("x ≈ y", [], "printed decimal"),
        ("x > 0", {"x": 1}, "not a mapping"),
        (3, [], "text or a SymPy relation"),
        ("1 = 1", ["x > 0", "x < 0"], "contradict"),
        ("P(A|B) = 1", ["P(B) = 0"], "never defined"),
    ],
)
def test_bad_input(claim, given, message):
    with pytest.raises((InputError, FormulaError), match=message):
        check(claim, given)


@pytest.mark.parametrize(
    "claim",
    [
        "9^9^9 > 0",
        "P(" + " or ".join(f"A{i}" for i in range(13)) + ") <= 1",
        "diff(x^x, x, 1000) > 0",
        "diff(x^x^x^x, x, 20) > 0",
    ],
    ids=lambda claim: claim[:20],
)
def test_limits(claim):
    with pytest.raises(LimitError):
        check(claim)


def test_verdicts_are_values():
    verdict = check("P(A|B) = P(B|A)")
    copy = pickle.loads(pickle.dumps(verdict))
    assert copy == verdict == check("P(A|B) = P(B|A)") and hash(copy) == hash(verdict)
    assert "<script" not in check("`<script>` < 0")._repr_html_()


def test_find_a_model_of_pairwise_but_not_mutual_independence():
    pairs = [f"{a} ⊥ {b}" for a, b in itertools.combinations("ABC", 2)]
    model = find_model([*pairs, "not independent(A, B, C)"], regular=True, timeout=60).model
    assert min(model.values()) > 0
    for a, b in itertools.combinations("ABC", 2):
        assert holds_in(model, f"P({a} and {b}) = P({a})*P({b})")
    assert not holds_in(model, "P(A and B and C) = P(A)*P(B)*P(C)")


def test_a_model_may_be_irrational_or_impossible():
    model = find_model(["P(A) = P(B)", "A ⊥ B", "P(A and B) = 1/2"]).model
    assert sp.simplify(model.value("P(A)") - sp.sqrt(2) / 2) == 0
    assert find_model(["P(A|B) > P(A)", "P(B|A) < P(B)"]).status == "impossible"
    assert find_model(["P(A|B) = 1"], regular=True).status == "impossible"
