"""The continuous laws that may give numbers of either sign."""

from __future__ import annotations

from collections.abc import Callable
from math import factorial

from flint import fmpq

from exact_bayes.exact.formula.laws.incomplete import beta_below
from exact_bayes.exact.formula.laws.law import Law, called, exp, log, positive, themselves
from exact_bayes.exact.formula.laws.moments import falling, normal_moment, rising, shifted
from exact_bayes.exact.formula.operators.functions import EULER, beta
from exact_bayes.exact.formula.terms import (
    HALF,
    INFINITY,
    ONE,
    PI,
    ZERO,
    Term,
    add,
    bind,
    call,
    inv,
    mul,
    num,
    provided,
    relation,
    rewrite,
    where,
)

MEAN, _CENTRE, SCALE = called("mean mu"), called("centre loc location mu"), called("scale")
_ROOT_TWO = num(2) ** HALF
_GUMBEL_CENTRAL = (ONE, ZERO, PI**2 / 6, -call("polygamma", num(2), ONE), PI**4 * 3 / 20)


def _squared(sd: Term) -> Term:
    """Return a variance. It is positive only if the deviation is."""
    return num(sd.value * abs(sd.value)) if sd.op == "num" else where(sd, *positive(sd)) ** 2


def _root(variance: Term) -> Term:
    is_square = variance.op == "pow" and variance.args[1] == num(2)
    return call("abs", variance.args[0]) if is_square else variance**HALF


VARIANCE = called("variance var sigma^2", sd=_squared, sigma=_squared, precision=inv)
_DEVIATION = called("sd sigma", **dict.fromkeys(("variance", "var", "sigma^2"), _root))


def _line(*_: Term) -> tuple[Term, Term]:
    return -INFINITY, INFINITY


def _has_scale(_: Term, scale: Term) -> list[Term]:
    return positive(scale)


def _normal_law(
    variance: Callable[[Term], Term], sd: Callable[[Term], Term], **fields: object
) -> Law:
    """Return the normal law, from what turns its second parameter into each measure of spread."""

    def density(x: Term, m: Term, s: Term) -> Term:
        total = (PI * 2) ** HALF * s if sd(s) == s else (PI * s * 2) ** HALF
        return exp(-((x - m) ** 2) / (variance(s) * 2)) / total

    def below(x: Term, m: Term, s: Term) -> Term:
        return (call("erf", (x - m) / sd(s) / _ROOT_TWO) + 1) / 2

    return Law(
        needs=_has_scale,
        support=_line,
        density=density,
        moment=lambda order, m, s: normal_moment(order, m, variance(s)),
        below=below,
        mean_below=lambda x, m, s: m * below(x, m, s) - variance(s) * density(x, m, s),
        generating=lambda t, m, s: exp(m * t + variance(s) * t**2 / 2),
        entropy=lambda _, s: (log(PI * variance(s) * 2) + 1) / 2,
        quantile=lambda q, m, s: m + sd(s) * _ROOT_TWO * call("erfinv", q * 2 - 1),
        **fields,  # type: ignore[arg-type]
    )


def _uniform_moment(order: int, low: Term, high: Term) -> Term:
    return add(*(mul(*[low] * j, *[high] * (order - j)) for j in range(order + 1))) / (order + 1)


def _uniform_generating(t: Term, low: Term, high: Term) -> Term:
    return provided((exp(t * high) - exp(t * low)) / t / (high - low), relation(t, "!="))


def _student(x: Term, nu: Term) -> Term:
    return (x**2 / nu + 1) ** (-(nu + 1) / 2) / nu**HALF / beta(HALF, nu / 2)


def _student_moment(order: int, nu: Term) -> Term:
    half = order // 2
    even = mul(*[nu] * half) * rising(HALF, half) / falling(nu / 2 - 1, half)
    return where(ZERO if order % 2 else even, relation(nu, ">", order))


def _student_below(x: Term, nu: Term) -> Term:
    return (call("sign", x) * beta_below(x**2 / (x**2 + nu), HALF, nu / 2) + 1) / 2


def _student_entropy(nu: Term) -> Term:
    gap = call("digamma", (nu + 1) / 2) - call("digamma", nu / 2)
    return (nu + 1) / 2 * gap + log(nu**HALF * beta(HALF, nu / 2))


def _laplace_mean(body: Term, x: Term, centre: Term, scale: Term) -> Term:
    def half(side: int) -> Term:
        moved = rewrite(body, {call("abs", x - centre): x, x: centre + x * side}.get)
        return bind("integral", moved * exp(-x / scale) / scale / 2, x, ZERO, INFINITY)

    return half(1) + half(-1)  # apart, since halves that diverge must not cancel


def _laplace_below(x: Term, centre: Term, scale: Term) -> Term:
    return (call("sign", x - centre) * (1 - exp(-call("abs", x - centre) / scale)) + 1) / 2


def _laplace_mean_below(x: Term, centre: Term, scale: Term) -> Term:
    gap = call("abs", x - centre)
    return centre * _laplace_below(x, centre, scale) - (gap + scale) * exp(-gap / scale) / 2


def _laplace_quantile(q: Term, centre: Term, scale: Term) -> Term:
    return centre - scale * call("sign", q - HALF) * log(1 - call("abs", q * 2 - 1))


def _near_zero(value: Term, t: Term, scale: Term) -> Term:
    return where(value, relation(-inv(scale), "<", t), relation(t, "<", inv(scale)))


def _logistic(x: Term, centre: Term, scale: Term) -> Term:
    odds = exp(-(x - centre) / scale)
    return odds / scale / (odds + 1) ** 2


def _logistic_moment(order: int, centre: Term, scale: Term) -> Term:
    def about(j: int) -> Term:
        return mul(*[PI, scale] * j, num(abs(fmpq.bernoulli(j) * (2**j - 2))))

    return shifted(order, centre, about, 2)


def _gumbel_moment(order: int, centre: Term, scale: Term) -> Term | None:
    def about_mean(j: int) -> Term:
        return mul(*[scale] * j, _GUMBEL_CENTRAL[j])

    return shifted(order, centre + EULER * scale, about_mean) if order < 5 else None


NORMAL = _normal_law(
    lambda variance: variance,
    _root,
    name="N",
    spellings="n norm gaussian gauss",
    keywords=(MEAN, VARIANCE),
    scales=lambda mean, variance: (mean, variance**HALF),
    slope=(lambda _: ONE, lambda c, d: (-c / d, -inv(d))),
)
ON_THE_LINE = [
    NORMAL,
    _normal_law(
        lambda sd: sd**2,
        lambda sd: sd,
        name="Normal",
        spellings="normal",
        keywords=(MEAN, _DEVIATION),
        scales=themselves,
    ),
    Law(
        name="Uniform",
        spellings="u unif uniform",
        keywords=(called("a low min"), called("b high max")),
        needs=lambda low, high: [relation(low, "<", high)],
        support=lambda low, high: (low, high),
        density=lambda _, low, high: inv(high - low),
        moment=_uniform_moment,
        below=lambda x, low, high: (x - low) / (high - low),
        mean_below=lambda x, low, high: (x**2 - low**2) / (high - low) / 2,
        generating=_uniform_generating,
        entropy=lambda low, high: log(high - low),
        quantile=lambda q, low, high: low + q * (high - low),
        scales=themselves,
    ),
    Law(
        name="StudentT",
        spellings="t student studentt",
        keywords=(called("df nu"),),
        needs=positive,
        support=_line,
        density=_student,
        moment=_student_moment,
        below=_student_below,
        mean_below=lambda x, nu: (x**2 + nu) / (1 - nu) * _student(x, nu),
        entropy=_student_entropy,
        quantile=lambda q, _: ZERO if q == HALF else None,
        scales=lambda _: (ONE,),
        is_heavy=True,
    ),
    Law(
        name="Cauchy",
        spellings="cauchy",
        keywords=(_CENTRE, SCALE),
        needs=_has_scale,
        support=_line,
        density=lambda x, centre, scale: scale / PI / ((x - centre) ** 2 + scale**2),
        below=lambda x, centre, scale: call("atan", (x - centre) / scale) / PI + HALF,
        entropy=lambda _, scale: log(PI * scale * 4),
        quantile=lambda q, centre, scale: centre + scale * call("tan", PI * (q - HALF)),
        scales=themselves,
        is_heavy=True,
    ),
    Law(
        name="Laplace",
        spellings="laplace",
        keywords=(_CENTRE, SCALE),
        needs=_has_scale,
        support=_line,
        density=lambda x, centre, scale: exp(-call("abs", x - centre) / scale) / scale / 2,
        mean=_laplace_mean,
        moment=lambda order, m, s: shifted(order, m, lambda j: mul(*[s] * j) * factorial(j), 2),
        below=_laplace_below,
        mean_below=_laplace_mean_below,
        generating=lambda t, m, s: _near_zero(exp(m * t) / (1 - s**2 * t**2), t, s),
        entropy=lambda _, scale: log(scale * 2) + 1,
        quantile=_laplace_quantile,
        scales=themselves,
    ),
    Law(
        name="Logistic",
        spellings="logistic",
        keywords=(_CENTRE, SCALE),
        needs=_has_scale,
        support=_line,
        density=_logistic,
        moment=_logistic_moment,
        below=lambda x, centre, scale: inv(exp(-(x - centre) / scale) + 1),
        mean_below=lambda x, m, s: x / (exp(-(x - m) / s) + 1) - s * log(exp((x - m) / s) + 1),
        generating=lambda t, m, s: _near_zero(
            exp(m * t) * call("gamma", 1 - s * t) * call("gamma", s * t + 1), t, s
        ),
        entropy=lambda _, scale: log(scale) + 2,
        quantile=lambda q, centre, scale: centre + scale * log(q / (1 - q)),
        scales=themselves,
    ),
    Law(
        name="Gumbel",
        spellings="gumbel",
        keywords=(_CENTRE, SCALE),
        needs=_has_scale,
        support=_line,
        density=lambda x, m, s: exp(-(x - m) / s - exp(-(x - m) / s)) / s,
        moment=_gumbel_moment,
        below=lambda x, m, s: exp(-exp(-(x - m) / s)),
        generating=lambda t, m, s: where(
            exp(m * t) * call("gamma", 1 - s * t), relation(t, "<", inv(s))
        ),
        entropy=lambda _, scale: log(scale) + EULER + 1,
        quantile=lambda q, centre, scale: centre - scale * log(-log(q)),
        scales=themselves,
    ),
]
