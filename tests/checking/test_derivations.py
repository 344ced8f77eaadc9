import pytest
import sympy as sp

from exact_bayes import check_derivation
from exact_bayes.exact.errors import InputError


def statuses(steps, **options):
    return [step.status for step in check_derivation(steps, **options).steps]


def test_goes_on_past_a_wrong_step():
    report = check_derivation(["(x + 1)^2", "= x^2 + 2x + 1", "= x^2 + x + 1", "> 0"])
    assert [(s.line, s.status) for s in report.steps] == [
        (2, "proved"),
        (3, "refuted"),
        (4, "proved"),
    ]
    assert report.status == "refuted" and not report


ONE_IS_TWO = [
    "given a = b",
    "a^2 = a*b",
    "a^2 - b^2 = a*b - b^2",
    "(a + b)(a - b) = b(a - b)",
    "(a + b)(a - b)/(a - b) = b(a - b)/(a - b)",
]


def test_one_is_two_fails_at_its_division_by_zero():
    steps = check_derivation(ONE_IS_TWO).steps
    assert [step.status for step in steps] == ["proved"] * 3 + ["refuted"]
    assert "divides by zero" in repr(steps[-1])


def test_one_is_two_as_a_chain_and_as_implications():
    chain = ["given a = b", "a + b", "= (a^2 - b^2)/(a - b)", "= (a*b - b^2)/(a - b)", "= b"]
    assert statuses(chain) == ["refuted"] * 3
    arrows = ["a = b", "=> a^2 - b^2 = a*b - b^2", "=> (a^2 - b^2)/(a - b) = b", "=> a + b = b"]
    assert statuses(arrows)[:2] == ["proved", "refuted"]


@pytest.mark.parametrize(
    ("steps", "premise"),
    [
        (["x + 1", "= (x^2 - 1)/(x - 1)"], "x != 1"),
        (["log(x y) = log(x) + log(y)"], "x > 0"),
        (["x", "= sqrt(x)^2"], "x >= 0"),
        (["x + x = 2x", "(x + x)/x = 2x/x"], "x > 0"),
    ],
)
def test_a_step_may_not_narrow_the_domain(steps, premise):
    assert statuses(steps)[-1] == "refuted"
    assert check_derivation(steps, given=premise)


def test_conditioning_is_exempt_and_widening_is_free():
    assert check_derivation(["P(A and B)", "= P(A|B) P(B)", "= P(B|A) P(A)"])
    assert check_derivation(["(x^2 - 1)/(x - 1)", "= x + 1", "= (x^2 - 1)/(x - 1)"])


def test_let_given_and_printed_decimals():
    text = """
        given 0 < p < 1   # a comment
        let rate = 0.9*p + 0.025*(1 - p)
        let odds(x) = x/(1 - x)
        rate
          = 0.875*p
            + 0.025
          < 0.9
        odds(1/33) = 1/32 ≈ 0.031
        13/33 ≈ 39%
        2/3 ≈ 0.66
    """
    report = check_derivation(text)
    assert [step.status for step in report.steps] == ["proved"] * 5 + ["refuted"]
    assert report.steps[-1].notes == (
        "it rounds to 0.67",
        "the printed figure is truncated, not rounded",
    )


def test_a_premise_only_holds_from_its_line_on():
    assert statuses(["sqrt(x^2) = x", "given x > 0", "sqrt(x^2) = x"]) == ["refuted", "proved"]


def test_both_ways_of_an_equivalence():
    assert statuses(["2x + 1 = 5", "<=> x = 2", "=> x^2 = 4", "<=> x = 2"]) == [
        "proved",
        "proved",
        "refuted",
    ]


def test_an_align_body():
    body = r"""
    \begin{align*}
      P(A \mid B) &= \frac{P(A \cap B)}{P(B)} && \text{by definition} \\
        &= \frac{P(B \mid A) \cdot P(A)}{P(B \mid A) P(A)
           + P(B \mid \neg A) P(\neg A)} \label{eq:bayes} \\[2pt]
        &\le \frac{1}{2}.
    \end{align*}
    """
    assert statuses(body) == ["proved", "proved", "refuted"]
    assert statuses(r"(a+b)^2 &= a^2 + 2ab + b^2 \\ &\geq 4ab") == ["proved", "proved"]


def test_sympy_steps():
    x = sp.Symbol("x", positive=True)
    assert statuses([(x + 1) ** 2, "= x^2 + 2x + 1", "> 1", sp.Eq(x**2, x)]) == [
        "proved",
        "proved",
        "refuted",
    ]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([], "no step"),
        (["given x > 0"], "no step"),
        (["x + 1"], "line 1.*stands alone"),
        (["= x"], "no expression before"),
        (["x", "= x +* 2"], "line 2: At column 6"),
        (["let x > 0", "x = x"], "given"),
        (["given x > 0", "let x = -1", "x = x"], "earlier `given`"),
        (["x", "= 2x", "- x"], "minus sign"),
        (["given x > 0", "given x < 0", "x = 1"], "contradict"),
    ],
)
def test_bad_input(steps, message):
    with pytest.raises(InputError, match=message):
        check_derivation(steps)
