"""Each method beyond algebra, on a claim that needs it, and closed forms against quadrature."""

import mpmath
import pytest

from exact_bayes import check, derive

CHAIN = ["A ⊥ C | B", "A ⊥ C | not B", "A ⊥ D | C", "A ⊥ D | not C"]
SHARES = ["p_i > 0", "sum(p_i, i, 1, n) = 1"]
SIGNS = [f"P({e}|H) > P({e}|not H)" for e in "EFGK"]


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("abs(P(D|A) - P(D|not A)) <= abs(P(B|A) - P(B|not A))", CHAIN),
        (
            "P(H|E and F and G and K) > P(H)",
            ["independent(E, F, G, K | H)", "independent(E, F, G, K | not H)", *SIGNS],
        ),
        ("-sum(p_i log(p_i), i, 1, n) <= log(n)", SHARES),
        ("sum(p_i x_i, i, 1, n)^2 <= sum(p_i x_i^2, i, 1, n)", SHARES),
        ("sum(sum(p_j, j, i, n), i, 1, n) = sum(j p_j, j, 1, n)", []),
        ("sum(x_i, i, 1, n) sum(y_j, j, 1, m) = sum(sum(x_i y_j, j, 1, m), i, 1, n)", []),
        ("n! <= n^n", ["n natural"]),
        ("binomial(n, k) p^k (1 - p)^(n - k) <= 1", ["n, k natural", "0 < p < 1"]),
        ("integral(x^a, x, 1, 2) = log(2)", ["a = -1"]),
    ],
)
def test_proved(claim, given):
    assert check(claim, given, timeout=25).status == "proved"


mp, OO = mpmath.MPContext(), mpmath.inf


@pytest.mark.parametrize(
    ("body", "function", "low", "high"),
    [
        ("x^2 log(x)^3", lambda x: x**2 * mp.log(x) ** 3, 0, 3),
        ("log(x)^2/x", lambda x: mp.log(x) ** 2 / x, 2, 5),
        ("log(x)/x^3", lambda x: mp.log(x) / x**3, 2, OO),
        ("(1 - x) log(1 - x)", lambda x: (1 - x) * mp.log(1 - x), -2, 1),
        ("x log(2x + 3)", lambda x: x * mp.log(2 * x + 3), -1, 2),
        ("x^(3/2) (1 - x)^2 log(1 - x)", lambda x: x**1.5 * (1 - x) ** 2 * mp.log(1 - x), 0, 1),
        ("x^2 log(x) exp(1 - 3x)", lambda x: x**2 * mp.log(x) * mp.exp(1 - 3 * x), 0, OO),
        ("x^2/(3 + 2x^2)^(5/2)", lambda x: x**2 / (3 + 2 * x**2) ** 2.5, -OO, OO),
        ("sqrt(2x)/(2 + 5x)^4", lambda x: mp.sqrt(2 * x) / (2 + 5 * x) ** 4, 0, OO),
        ("exp(-2/x)/x^4", lambda x: mp.exp(-2 / x) / x**4, 0, OO),
        ("x exp(-(x/2)^3)^2", lambda x: x * mp.exp(-2 * (x / 2) ** 3), 0, OO),
    ],
)
def test_a_closed_form_agrees_with_quadrature(body, function, low, high):
    value = mp.quad(function, [low, high])
    assert check(f"abs(integral({body}, x, {low}, {high}) - ({value})) < 1e-9")


@pytest.mark.parametrize("body", ["(exp(-x) - exp(-2x))/x", "1/(1 + x) - 1/(2 + x)"])
def test_parts_that_diverge_do_not_make_the_whole_undefined(body):
    assert check(f"integral({body}, x, 0, oo) = log(2)", timeout=0.05).status == "undecided"


@pytest.mark.parametrize(
    ("body", "function", "low"),
    [
        ("1/k^2", lambda k: 1 / k**2, 3),
        (
            "(2k + 5)/(3 k^2 (k + 2)(k + 1)^2)",
            lambda k: (2 * k + 5) / (3 * k**2 * (k + 2) * (k + 1) ** 2),
            1,
        ),
        ("1/(k^2 - 1)", lambda k: 1 / (k**2 - 1), 2),
        ("(-2/3)^(k + 1)/(2k + 4)", lambda k: (-mp.mpf(2) / 3) ** (k + 1) / (2 * k + 4), 1),
        ("(1/k)/3^k", lambda k: 1 / (k * 3**k), 1),
    ],
)
def test_a_series_agrees_with_extrapolation(body, function, low):
    value = mp.nsum(function, [low, OO])
    assert check(f"abs(sum({body}, k, {low}, oo) - ({value})) < 1e-9", timeout=5)


@pytest.mark.parametrize(("gap", "status"), [("9/26", "proved"), ("9/25", "refuted")])
def test_a_normal_update_in_numbers(gap, status):
    # The gap is (115 - 100)^2 / (2 (225 + 100)), and the mean is weighted by the precisions.
    product = "exp(-(x - 100)^2/450) exp(-(115 - x)^2/200)"
    assert check(f"{product} = exp(-{gap}) exp(-13 (x - 1435/13)^2/1800)").status == status
    assert check(f"{product} = exp(-(x - 100)^2/450 - (115 - x)^2/200)").status == "proved"


def test_a_premise_that_undoes_the_tower_rule():
    mean = "E((f(X) + Y/X + E(Y X|Y)) (Z Y + abs(Z)))"
    assert derive(mean, "E(E(Z|Y) X/Y | Y) = Z", timeout=0.3).value is None
