"""The steps of courses in probability and statistics. Each is a textbook identity."""

import pytest

from exact_bayes import proofread


def last_step(step, before=""):
    return proofread(text=f"{before}\nThen\n$$ Q = {step} $$").steps[-1]


# Conditioning and total probability. With each is the change that makes it false.
EVENTS = [
    (r"E(XY \mid X = x) = x E(Y \mid X = x)", "= x E", "= x^2 E"),
    ("P(X = x, X + Y = n) = P(X = x, Y = n - x)", "n - x", "n + x"),
    (r"P(X + Y = n) = \sum_{k=0}^n P(X = k, Y = n - k)", "k=0", "k=2"),
    (r"P(A) = \sum_{n=0}^\infty P(A \mid N = n) P(N = n)", " P(N = n)", " P(N > n)"),
    (
        r"P(X_2 = j) = \sum_{k \in \mathcal{S}} P(X_2 = j \mid X_1 = k) P(X_1 = k)",
        r"\mathcal{S}",
        "B",
    ),
    (r"E(Y) = \int E(Y \mid X = x) f_X(x) dx", r"\int", r"\int_2^\infty"),
    (r"E(Y \mid X = x) = \int y f_{Y|X}(y \mid x) dy", "y f", "y^2 f"),
    (r"E(X) = E(X \mid A) P(A) + E(X \mid A^c) P(A^c)", "P(A^c)", "P(A)"),
    (r"E(s^X) = \sum_{k=0}^\infty s^k P(X = k)", "s^k", "s^{k+1}"),
    (r"P(X \ge 2) = 1 - P(X = 0) - P(X = 1)", "- P(X = 0)", "+ P(X = 0)"),
    (r"P(X \le 2) = P(X = 0) + P(X = 1) + P(X = 2)", "P(X = 0) + ", ""),
    ("P(|Z| > c) = P(Z > c) + P(Z < -c)", "< -c", "< c"),
    (r"P(X^2 \le y) = P(-\sqrt{y} \le X \le \sqrt{y})", r"-\sqrt{y}", "-y"),
    (r"P(-\log U \le y) = P(U \ge e^{-y})", r"\ge", r"\le"),
    (
        r"P(\hat\theta - z s \le \theta) = P(\frac{\hat\theta - \theta}{s} \le z)",
        r"\le z)",
        r"\ge z)",
    ),
    (r"P(\min(X, Y) > t) = P(X > t, Y > t)", r"\min", r"\max"),
    (r"P(\max_i X_i \le t) = P(X_1 \le t, \ldots, X_n \le t)", r"\max", r"\min"),
    (r"P(\bigcup_{i=1}^n A_i) = 1 - P(\bigcap_{i=1}^n A_i^c)", "^c", ""),
    (r"E_\theta[g(X)] = \int g(x) f(x; \theta) dx", r"; \theta)", r"; \theta_0)"),
    (r"E_q[f(X)] = \int f(x) q(x) dx", "E_q", "E_r"),
    (r"E[\theta \mid y] = \int \theta p(\theta \mid y) d\theta", r"p(\theta \mid y)", r"p(\theta)"),
    (r"p(y \mid x) = p(y, z = 1 \mid x) + p(y, z = 0 \mid x)", "z = 0", "z = 1"),
    (r"p(x_{1:t}) = p(x_t \mid x_{1:t-1}) p(x_{1:t-1})", ") p(x_{1:t-1})", ") p(x_{1:t-2})"),
    (
        r"P(X_n \le x, X > x + \epsilon) \le P(|X_n - X| > \epsilon)",
        r"| > \epsilon",
        r"| > 2\epsilon",
    ),
    (r"P(|X - \mu| \ge k) \le \frac{E[(X-\mu)^2]}{k^2}", "{k^2}", "{2k^2}"),
]

# Sums, integrals and derivatives. With each is the change that makes it false.
CALCULUS = [
    (r"E[I_{(-\infty, x]}(X)] = P(X \le x)", "x]", "x)"),
    (r"\int_{-\infty}^\infty x \mathbb{1}_{[0, 1]}(x) dx = \frac12", "[0, 1]", "[0, 2]"),
    (r"\sum_x g(x) I_{\{x\}}(y) = g(y)", "= g(y)", "= g(-y)"),
    (r"\int_a^b x dx = \left. \frac{x^2}{2} \right]_a^b", "{2} ", "{3} "),
    ("Var(X - aY) = Var(X) - 2aCov(X, Y) + a^2Var(Y)", "- 2a", "+ 2a"),
    (
        r"Var(\sum_{i=1}^n X_i) = \sum_{i=1}^n Var(X_i)"
        r" + \mathop{\sum \sum}_{1 \le i \ne j \le n} Cov(X_i, X_j)",
        r"\ne",
        "<",
    ),
    (r"\sum_{i=1}^n \sum_{j=1}^{i-1} 1 = n(n - 1)/2", "i-1", "i"),
    (r"N (N - 1) (N - 2) \cdots (N - n + 1) = \prod_{i=0}^{n-1} (N - i)", "i=0", "i=1"),
    (r"\binom{n}{k} = \frac{n(n-1)\cdots(n-k+1)}{k!}", "n-k+1", "n-k"),
    (
        r"\sum_{k=0}^n \frac{\lambda^k \mu^{n-k}}{k! (n-k)!} = \frac{(\lambda + \mu)^n}{n!}",
        r"+ \mu",
        r"- \mu",
    ),
    (r"\sum_{k=1}^n k \binom{n}{k} a^k b^{n-k} = n a (a + b)^{n-1}", "{n-1}", "{n}"),
    (r"\sum_{n=k}^\infty \frac{\lambda^{n-k}}{(n-k)!} = e^\lambda", "n=k", "n=k+1"),
    (r"\sum_{j=1}^\infty a_j - \sum_{j=1}^J a_j = \sum_{j=J+1}^\infty a_j", "J+1", "J+2"),
    (
        r"\sum_{k=1}^\infty \sum_{j=k}^\infty p_j = \sum_{j=1}^\infty \sum_{k=1}^j p_j",
        "^j p",
        "^{j-1} p",
    ),
    (r"\sum_i (y_i - \theta) = \sum_i y_i - n \theta", "- n", "+ n"),
    (r"\int \theta^{a-1} e^{-b\theta} d\theta = \frac{\Gamma(a)}{b^a}", "b^a", "b^{a-1}"),
    (r"\int x e^{-x^2} dx = -\frac{1}{2} e^{-x^2} + C", "= -", "= "),
    (r"\int_a^b \cos(3x) dx = \frac{\sin(3b) - \sin(3a)}{3}", "}{3}", "}{2}"),
    (r"\int_{-\infty}^\infty |x| e^{-x^2/2} dx = 2 \int_0^\infty x e^{-x^2/2} dx", "= 2", "= 3"),
    (r"\int_0^\infty u^x (-e^{-u})' du = \Gamma(x + 1)", "x + 1", "x"),
    (r"\frac{d}{dx} \int_0^{2x} f(t) dt = 2 f(2x)", "= 2", "= "),
    (r"\frac{d}{dy} F_X(\sqrt{y}) = \frac{f_X(\sqrt y)}{2\sqrt{y}}", r"{2\sqrt", r"{\sqrt"),
    (r"\frac{d}{dt} E[e^{tX}] = E[X e^{tX}]", "E[X e", "E[t e"),
    (r"\frac{d}{dt} e^{\lambda(e^t - 1)} \bigg|_{t=0} = \lambda", r"= \lambda", "= 0"),
    (
        r"\frac{\partial}{\partial z_j} \log \sum_k e^{z_k} = \frac{e^{z_j}}{\sum_k e^{z_k}}",
        r"\frac{e^{z_j}}",
        r"\frac{1}",
    ),
    (r"\frac{\partial}{\partial w_j} \sum_{i=1}^n w_i^2 x_i = 2 w_j x_j", "2 w_j", "w_j"),
    (r"\underset{n \to \infty}{\text{lim}} \frac{n}{n + 2} = 1", "= 1", "= 2"),
    (r"2 (a + b^3 + \dots + c) = 2a + 2 (b^3 + \dots + c)", "2a", "a"),
]
# Steps that hold only by what the text has said.
IN_CONTEXT = [
    (
        "Let $X$ be binomial with parameters $n$ and $p$.",
        r"P(X = k) = \binom{n}{k} p^k (1-p)^{n-k}",
    ),
    (r"Let $X$ be exponentially distributed with rate $\lambda$.", r"P(X > t) = e^{-\lambda t}"),
    ("Let $Z$ be a standard normal random variable.", "E[Z^2] + E[Z] = 1"),
    (
        r"Let $X_i \sim Poisson(m)$.",
        r"\prod_{i=1}^n f_{X_i}(x_i) = \prod_{i=1}^n \frac{m^{x_i} e^{-m}}{x_i!}",
    ),
    (r"Let $X \mid N = n \sim Bin(n, p)$.", r"P(X = k \mid N = n) = \binom{n}{k} p^k (1-p)^{n-k}"),
    (r"Let $Y \mid \theta \sim Bin(n, \theta)$.", r"Var(E[Y \mid \theta]) = Var(n\theta)"),
    (
        r"We use a $Beta(a, b)$ prior for $\theta$.",
        r"p(\theta) \propto \theta^{a-1} (1-\theta)^{b-1}",
    ),
    (
        r"Let $f(x; \theta) = \theta x^{\theta - 1}$.",
        r"\prod_i f(X_i; \theta) = \prod_i \theta X_i^{\theta - 1}",
    ),
    (r"The density is $$f(x) = 2x, \quad 0 < x < 1.$$", r"E[X] = \int_0^1 2x^2 dx"),
    (r"Let $M(t) = e^{\lambda(e^t - 1)}$.", r"M'(0) = \lambda"),
    (r"Let $m(x) = E[Y \mid X = x]$.", r"E[Y \mid X] = m(X)"),
    (r"Let $X_1, \dots, X_n$ be iid.", r"P(X_1 \le t, \ldots, X_n \le t) = P(X_1 \le t)^n"),
    (r"Let $X_1, \dots, X_n$ be iid.", "E[X_1 X_2 X_3] = E[X_1]^3"),
    (r"Let $X_1, \dots, X_n \sim N(\mu, v)$ be independent.", r"Var(\bar X) = v/n"),
    (r"Let $X_i$ have mean $\mu$ and variance $v$.", r"E[X_i^2] = v + \mu^2"),
    ("Let $X$ be independent of $Y$.", r"P(X < Y) = \int P(X < y) f_Y(y) dy"),
    ("Here $X$ and $Y$ are uncorrelated.", "Var(X + Y) = Var(X) + Var(Y)"),
    (
        r"Here $u$ and $y$ are independent given $\theta$.",
        r"p(u \mid \theta, y) = p(u \mid \theta)",
    ),
    ("Here $A$ and $B$ are disjoint.", r"P(A \cup B) = P(A) + P(B)"),
    (r"Here $A \cap B = \emptyset$.", r"P(A \cup B) = P(A) + P(B)"),
    (r"Here $A \subseteq B$.", r"P(A \cap B) = P(A)"),
    ("We have a Markov chain.", r"P(X_2 = j \mid X_1 = k, X_0 = i) = P(X_2 = j \mid X_1 = k)"),
    ("We have a partition.", r"P(A) = \sum_{i=1}^n P(A \mid B_i) P(B_i)"),
    ("We use the normal distribution.", r"P(a < Z < b) = \Phi(b) - \Phi(a)"),
]


@pytest.mark.parametrize(("step", "right", "wrong"), [*EVENTS, *CALCULUS])
def test_a_step_is_proved_and_its_slip_is_not(step, right, wrong):
    assert last_step(step).status == "proved"
    assert last_step(step.replace(right, wrong, 1)).status != "proved"


@pytest.mark.parametrize(("said", "step"), IN_CONTEXT)
def test_a_step_is_proved_only_with_what_the_text_says(said, step):
    assert last_step(step, said).status == "proved"
    assert last_step(step).status != "proved"


@pytest.mark.parametrize(
    ("said", "step"),
    [
        ("", "E[h(X) Y] = h(X) E[Y]"),
        ("", "P(x > 1, y > 1) = P(x > 1) P(y > 1)"),
        ("", r"\sum_x (x - Y)^2 P(X = x) = E[(X - Y)^2]"),
        ("", r"\int_0^1 x f(x) dx \le \int_0^1 x^2 f(x) dx"),
        (r"Let $m(x) = E[Y \mid X = x]$.", "E[Y] = m(X)"),
        (r"Let $F(x) = P(X \le x)$.", "F(X) = 1"),
        (r"Let $X \sim N(0, 1)$.", r"P(X \ge 1) = 1 - P(X = 0)"),
        (r"Let $X \sim Poisson(m)$.", "P(X = 0) + P(X = 1) = 1"),
        (r"Let $X \sim N(0, 1)$.", r"E[X] = \int_0^\infty x f_X(x) dx"),
        (
            r"Let $\theta \sim Beta(2, 1)$ and $y \sim Bin(n, \theta)$.",
            r"p(\theta \mid y) = 2\theta",
        ),
        (r"Here $X$ and $Y$ are independent given $Z$.", "E[XY] = E[X] E[Y]"),
        (r"We test whether $X$ is independent of $Y$.", "E[XY] = E[X] E[Y]"),
        ("We have a Markov chain.", r"P(X_1 = j \mid X_2 = k, X_0 = i) = P(X_1 = j \mid X_2 = k)"),
    ],
)
def test_a_false_step_is_not_proved(said, step):
    assert last_step(step, said).status != "proved"


@pytest.mark.parametrize(
    "text",
    [
        r"$$ Q = \sum_{i \ne j} a_i a_j = 2 \sum_{i < j} a_i a_j $$",
        r"$$ Q = E[XY] = E[X] E[Y] \quad \text{(by independence)} $$",
        r"By independence, $$ Q = Var(X + Y) = Var(X) + Var(Y) $$",
        r"$$ Q = \lim_n \frac{n + 1}{n} = 1 $$",
        r"$$ Q = \frac{\partial}{\partial a_j} \sum_i a_i b_i = \sum_i \delta_{ij} b_i $$",
    ],
)
def test_these_raise_no_alarm(text):
    assert proofread(text=text.replace(" $$ Q", "\n$$ Q")).steps[-1].status == "proved"


def test_what_is_supposed_of_a_variable_is_among_the_conditions():
    conditions = last_step(r"P(X \ge 1) = 1 - P(X = 0)").conditions
    assert set(conditions) == {"X is whole", "X >= 0"}
    assert not last_step(r"P(X \ge 1) = 1 - P(X = 0)", r"Let $X \sim Poisson(2)$.").conditions


def test_a_side_condition_is_not_proved_by_supposing_it():
    report = proofread(text=r"$$ f(x) = 2x, \quad 0 < x < 1 $$")
    assert {step.status for step in report.steps} == {"assumed"}


@pytest.mark.parametrize(("end", "status"), [("x^2 + 2x + 1", "proved"), ("x^2", "undecided")])
def test_a_chain_goes_on_after_prose_but_raises_no_alarm_there(end, status):
    text = f"$$ Q = (x + 1)^2 $$\nThat is a square. Now we expand it:\n$$ = {end} $$"
    assert proofread(text=text).steps[-1].status == status
