"""Text that cannot be read, or does not make sense, is refused with its cause."""

import re

import pytest
import sympy as sp

import exact_bayes as eb
from exact_bayes import FormulaError, InputError

x, y, n, k = sp.symbols("x y n k")
X, f = sp.IndexedBase("X"), sp.Function("f")
ROW = r"\begin{pmatrix} 1 & 2 \end{pmatrix}"
SQUARE = r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}"

MISWRITTEN = {
    r"1 + x^2 \Big|_0^1 = 2": "between two limits in brackets",
    "x% = 1": "'%' only follows a number",
    "n!! > 0": "write (n!)!",
    r"\|x\|_1 >= 0": "the only norm that is known",
    r"\Gamma{x, y} = 1": "takes 1 argument(s), not 2",
    r"\sin(x, y) = 1": "takes 1 argument(s), not 2",
    "sum(k, k, 1) = 1": "takes 4 argument(s), not 3",
    "Corr(X) = 1": "takes 2 argument(s), not 1",
    "x = since y": "the word 'since' has no meaning",
    "independent(A)": "two or more events",
    "binomial(n, k] = 1": "']' does not close '('",
    "sum(k, 2, 1, n) = 1": "is the variable's name",
    r"\frac{d^n y}{dx^n} = 1": "the order of a derivative is a whole number",
    r"\frac{d^3 y}{dx^2} = 1": "the orders above and below",
    "diff(x^2, x, n) = 1": "for a whole number n",
    r"\nabla_{x + 1} x = 1": "in a variable, not in x + 1",
    "diff(x, pi) = 1": "for a variable and a whole number",
    r"\int^1 x dx = 1": "write an integral as",
    r"\int_0^1 x dx dy = 1": "'d' cannot stand here",
    r"\int_0^1 dx x = 1": "write the differential after",
    r"\max_{x + y} x = 1": "is over one variable",
    r"\begin{pmatrix} 1 & 2 \\ 3 \end{pmatrix} = A": "rows of this matrix differ in length",
    r"\begin{cases} 1 \\ 2 & x > 0 \end{cases} = 1": "each case needs a value",
    "x_{} = 1": "the subscript is empty",
    "f(x)_1 = 2": "a subscript only follows a name",
    "x = 1 iff y = 1 iff z = 1": "a second 'iff' needs brackets",
    "not A ⊥ B": "Write (not A) ⊥ B or not (A ⊥ B)",
    "x not y": "'not' cannot stand here",
    "P(1 or P) = 1": "an event is a name",
    "1/n(n + 1) = 1": "Write .../(n*(n + 1)) or .../n * (n + 1)",
    "x = ...": "the pattern of this ellipsis",
    "(x = 1 | y = 2) and z = 1": "premises go in `given`",
}
SENSELESS = [
    ("cross_entropy([1/2, 1/2], [1, 0]) > 0", (), "is infinite, and claims are about real"),
    ("cross_entropy([1/2, 1/2]) > 0", (), "cross_entropy: missing a required argument: 'old'"),
    ("E(X) = 1", "X iid", "only a family"),
    ("sum(x_i + y_i, i, 1, n) > sum(y_j, j, 1, n)", "x_i > y_j", "only one index"),
    ("sum(P(A_i), i, 1, n) = 1", (), "bounds are whole numbers"),
    ("x = 1", "p(x) ∝ x", "can be claimed, but not supposed"),
    ("a(x + 1) + b(x + 1) + c(x + 1) = f(x + 1)", (), "Too much here has two readings"),
    (rf"\det{ROW} = 1", (), "needs a small square matrix"),
    (f"{ROW} {ROW} = 1", (), "do not fit"),
    (f"{ROW} + {SQUARE} = 0", (), "do not fit"),
    (f"{SQUARE}^3 = 0", (), "There is no method"),
    (f"2^{{{SQUARE}}} = 0", (), "There is no method"),
    (rf"\sin{SQUARE} = 0", (), "There is no method"),
    (r"\|A\| >= 0", "A matrix", "any of several norms"),
    ("A A = A", r"A \in \mathbb{R}^{2 \times 3}", "The shapes in"),
    (sp.Eq(sp.Derivative(f(x) ** 2, f(x)), 1), (), "f(x) is no variable"),
    (sp.Eq(sp.Derivative(X[n] * X[k], X[n]), 1), (), "Other members of X may be X[n]"),
    (sp.Eq(sp.Integral(x, x), 1), (), "needs both bounds"),
    (sp.Eq(sp.Derivative(x**2, (x, n)), 1), (), "must be a small whole number"),
    (sp.Eq(x + sp.I, 1), (), "I is not a real number"),
    (sp.Eq(X[1], sp.Symbol("X1")), (), "X1 may be a member of a family"),
]
DERIVATIONS = {
    "let a = 2; a[1] = 2": "line 2: At column 1: a has no parts",
    "let f(x) = f(x) + 1": "f is not yet defined",
    "let f(x) = x; f(1, 2) = 1": "f takes 1 argument",
    "let f(x) = x; f + 1 = 1": "f is not a number by itself",
    "let x_i = i; x[1, 2] = 1": "this family has 1 index",
    "let P(A) = 1/2": "a probability is not a name",
    "let f(x, x) = x": "must have different names",
    "=> x = 1": "no statement before this '=>'",
}
HYPOTHESES = [
    ("p[1/2] = 0.2", "an index is a label or a whole number"),
    ("p = trace(p)", "trace(p) has no meaning here"),
    ("p = sum(1/k, k, 1, 3/2)", "has no meaning here"),
    (r"p = \langle p \rangle", "has no meaning here"),
    ("p in {1, ..., 5}", "has no meaning here"),
    ("p = P(A)", "P(...) has no meaning here"),
    ("p = E(p - 1)^2", "has two readings"),
    (sp.Eq(x, 1), "Unknown name 'x'"),
    (sp.Eq(x, 1) ^ sp.Eq(y, 1), "A relation such as"),
    # A part that has no sign must not be dropped, or the rest alone would get the answer.
    ("p < sum(1/2^k, k, 1, oo)/2 or p > 0.9", "cannot use this Sum"),
    ("integral(t, t, 0, 1) = 7 or p > 0.9", "cannot use this Integral"),
    ("p*oo > 1 or p > 0.9", "infinity can only stand alone"),
    ("p = oo - oo or p > 0.9", "is not defined"),
]


def refused(error, cause):
    return pytest.raises(error, match=re.escape(cause))


@pytest.mark.parametrize(("claim", "cause"), MISWRITTEN.items())
def test_a_miswritten_claim(claim, cause):
    with refused(FormulaError, cause):
        eb.check(claim)


@pytest.mark.parametrize(("claim", "given", "cause"), SENSELESS, ids=str)
def test_a_claim_that_makes_no_sense(claim, given, cause):
    with refused(InputError, cause):
        eb.check(claim, given)


@pytest.mark.parametrize(("lines", "cause"), DERIVATIONS.items())
def test_a_miswritten_derivation(lines, cause):
    with refused(InputError, cause):
        eb.check_derivation(lines.split("; "))


@pytest.mark.parametrize("ask", [eb.evalue, eb.probability])
@pytest.mark.parametrize(("hypothesis", "cause"), HYPOTHESES, ids=str)
def test_a_hypothesis_that_has_no_meaning(ask, hypothesis, cause):
    with refused(InputError, cause):
        ask(eb.Beta(2, 3), hypothesis)


@pytest.mark.parametrize(
    ("expression", "error", "cause"),
    [
        ("P(A|A)", InputError, "has no value in this model"),
        ("P(B)", InputError, "Unknown event B"),
        (3, InputError, "A formula is text, not int"),
        ("integral(t^t, t, 0, x)", eb.UndecidedError, "could not be evaluated"),
    ],
)
def test_a_question_that_a_model_cannot_answer(expression, error, cause):
    model = eb.find_model(["P(A) = 0", "x = 2"]).model
    with refused(error, cause):
        model.value(expression)


def test_matrices_that_do_not_fit_leave_a_documents_step_undecided():
    (step,) = eb.proofread(text=f"$${ROW} {ROW} = 5$$").steps
    assert step.status == "undecided"
    assert "do not fit" in step.reason


def test_a_complex_root_has_no_sign():
    root = sp.CRootOf(y**5 - y - 1, 1)
    assert not root.is_real
    assert eb.check(sp.Lt(root, 0, evaluate=False)).status == "undecided"


@pytest.mark.parametrize(
    ("claim", "given"),
    [(r"p(\det(A)) < 0", "A matrix"), ("x_{n^T} = X", "n matrix"), ("sum(i, i, 1, P(C)) = 2", ())],
)
def test_a_term_in_an_odd_place_gets_a_verdict(claim, given):
    assert eb.check(claim, given, timeout=0.2).status in ("refuted", "undecided")


def test_an_explicit_matrix_is_no_target():
    with refused(InputError, "Ask for each entry"):
        eb.derive(SQUARE)


@pytest.mark.parametrize("claim", [r"\Pr(~E) = 1 - \Pr(E)", r"P(A \mid ~B) = P(A \mid B)"])
def test_a_tie_does_not_drop_a_negation(claim):
    with pytest.raises(InputError, match="'~' is a space"):
        eb.check(claim)
