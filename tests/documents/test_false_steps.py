"""False steps that would hold in a special case, which the text mentions but does not suppose."""

import pytest

from exact_bayes import check, proofread

APART = "\nSome algebra: $$ u + u = 2u $$ and also $$ v v = v^2 . $$\n"


def status(before, step):
    return proofread(text=f"{before}\nWe have\n$$ Q = {step} $$").steps[-1].status


@pytest.mark.parametrize(
    ("before", "step"),
    [
        (
            r"1) If $y$ is large, then $P(Y \le y) = 1$. So $$ u = 1. $$ 2) If it is not, go on.",
            r"P(Y \le y) = 1 + P(Y > y)",
        ),
        ("Case 1: the flat one. $$ g(x) = 1 $$\n\nCase 2: the others.", "g(x)^2 + g(x) = 2 g(x)"),
        ("In the case when $p = 0$, he never does. Now take any chance.", "p / 2 = p / 3"),
        ("Here $X_i = 4$ means strong agreement." + APART, r"E[X_i^2] = E[X_i]^2"),
        (r"A perfect guess has $m = \theta$." + APART, r"(m - \theta)^2 = m - \theta"),
        ("Note that $Var(Y) = 0$ if and only if all agree.", "Var(Y) = 2 Var(Y)"),
        (r"It is unbiased only if $m = \theta$, so", r"(m - \theta)^2 = m - \theta"),
        (r"Let $$ a_k = \mathbf{w}_k^T \phi $$", r"\sum_{i=1}^n e^{a_i} = n e^{a_k}"),
    ],
)
def test_what_was_only_mentioned_proves_nothing(before, step):
    assert status(before, step) != "proved"


@pytest.mark.parametrize(
    ("before", "step"),
    [
        ("Case 1: the flat one. $$ g(x) = 1 $$", "g(x)^2 + g(x) = 2 g(x)"),
        ("Case 1: let $$ u = x + 1 $$\n\nCase 2: the rest.", "u^2 = x^2 + 2x + 1"),
        ("Let $p = 1$.", "p^2 = p"),
    ],
)
def test_a_case_holds_inside_itself_and_its_names_after_it(before, step):
    assert status(before, step) == "proved"


@pytest.mark.parametrize(("sign", "end"), [(r"\propto", ""), ("=", r"+ \text{const}")])
def test_sides_without_the_variable_are_not_all_alike(sign, end):
    text = rf"$$ p(T \mid \mu) {sign} \mu + s^2 {end} {sign} \mu - s^3 {end} $$"
    assert proofread(text=text).steps[-1].status != "proved"


@pytest.mark.parametrize(
    "step",
    [
        "E[N(1) N(2)] = E[N(1)] E[N(2)]",
        "Var[N(t)] + t = t",
        "E[t X(t)] = t X(t)",
        r"\sum_{k=1}^n Var[Z[k]] = m Var[Z[1]]",
        r"E[(\hat f(x) - f(x))^2] = (E[\hat f(x)] - f(x))^2",
        "E[y(x)^2] + x = E[y(x)]^2 + x",
        r"\sum_x x N(t) P(X = x) = E[X N(t)]",
    ],
)
def test_a_process_is_no_constant(step):
    assert status("", step) != "proved"


@pytest.mark.parametrize(
    "step",
    [
        "Var[N(t)] + t = E[N(t)^2] - E[N(t)]^2 + t",
        r"E[(\hat f(x) - f(x))^2] = Var[\hat f(x)] + (E[\hat f(x)] - f(x))^2",
        "E[F(x) Y] = F(x) E[Y]",
    ],
)
def test_a_process_has_moments(step):
    assert status("", step) == "proved"


def test_in_a_claim_too_unless_it_is_declared_a_function():
    claim = "E(N(1)^2) = E(N(1))^2"
    assert check(claim).status != "proved"
    assert check(claim, given=["N function"]).status == "proved"


@pytest.mark.parametrize(
    ("before", "step"),
    [
        ("Let $N$ be a random variable.", r"Var[\sum_{i=1}^N 1] = 0"),
        (r"Let $T \sim Exp(m)$.", r"Var[\int_0^T t dt] = 0"),
        ("", "Var_X(E_Y[XY]) = 0"),
        ("", r"E_\theta[E_x[x \theta]] = E_x[x \theta]"),
        ("", "E[E_{Y|X}[Y]^2] = E[E_{Y|X}[Y]]^2"),
    ],
)
def test_a_random_bound_or_a_partial_mean_is_no_constant(before, step):
    assert status(before, step) != "proved"


@pytest.mark.parametrize(
    "step",
    [
        r"\frac{d}{dt} (t X_t) = X_t",
        r"\int_0^1 t X_t dt = X_t / 2",
        r"\lim_{n \to \infty} \frac{S_n}{n} = 0",
        r"\lim_{n \to \infty} P(A_n) = P(A_n)",
        r"\lim_{n \to \infty} \frac{1}{n} \sum_i x_i = 0",
        r"\arg\max_k \pi_k f(k) = \arg\max_k f(k)",
        *(
            rf"\sum_{{{index}=1}}^n {body} = n {body}"
            for index, body in [
                (r"\ell", r"a_\ell"),
                ("k'", "a_{k'}"),
                ("k", r"P(X \in A_k)"),
                ("k", r"P(\text{k heads})"),
                ("k", r"\max_{j \le k} x_j"),
                ("k", "E_{q_k}[X]"),
            ]
        ),
    ],
)
def test_a_subscript_follows_the_variable_that_it_is(step):
    assert status("", step) != "proved"


@pytest.mark.parametrize(
    "step",
    [
        r"\sum_{\ell=1}^n a_{k\ell} = \sum_{k'=1}^n a_{kk'}",
        r"\int_0^1 2 X_t dt = 2 \int_0^1 X_s ds",
        r"\arg\max_k \pi_k f(k) = \arg\max_k (\log \pi_k + \log f(k))",
        r"\int_0^1 \mu_x dx = \mu_x",
    ],
)
def test_a_subscript_is_renamed_with_its_variable_unless_it_is_a_label(step):
    assert status("", step) == "proved"


def test_a_derivative_with_respect_to_a_name_is_no_premise():
    text = r"The derivative with respect to $x$ is $$ \frac{d}{dx} x^3 = 2 x^2 $$"
    assert proofread(text=text).steps[-1].status == "refuted"


@pytest.mark.parametrize(
    ("before", "step"),
    [
        ("", r"P(Z \ge 0) = \frac{1}{2}"),
        ("So $A = 1$ and $B = 3$." + APART * 2 + "Take another recurrence.", "A + B = 3"),
    ],
)
def test_a_guess_raises_no_alarm(before, step):
    assert status(before, step) != "refuted"


@pytest.mark.parametrize(
    ("before", "step"),
    [
        ("", "a h + o(h) - o(h) = a h"),
        ("", r"a + \mathcal{O}(1/n) - \mathcal{O}(1/n) = a"),
        (r"Let $$u = a h + o(h), \quad v = a h + o(h).$$", "u - v + a = a"),
        ("", r"2 \frac{\partial}{\partial x_1} (x_1 \bar{x}) = 2 \bar{x}"),
        ("", r"2 \frac{\partial}{\partial x_i} (x_i \bar{x}) = 2 \bar{x}"),
    ],
)
def test_remainders_are_not_alike_and_a_mean_moves_with_its_members(before, step):
    assert status(before, step) == "undecided"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("a (h + 1) + o(h) = a h + a + o(h)", "proved"),
        (r"\frac{O(H)}{1 + O(H)} = 1 - \frac{1}{1 + O(H)}", "proved"),
        ("x^5 x^5 = x^10", "proved"),
        ("x^5 x^5 = x^11", "refuted"),
        ("x (x + 2x) = x^23", "undecided"),
        ("x (x + 2x) = x^{23}", "refuted"),
        ("-a a = {-a}^2", "unread"),
        ("a b b = {ab}^2", "unread"),
    ],
)
def test_a_step_that_holds_as_it_prints_is_not_refuted(step, expected):
    assert status("", step) == expected
