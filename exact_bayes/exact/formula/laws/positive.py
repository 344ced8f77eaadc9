"""The continuous laws of positive numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from flint import fmpq_poly

from exact_bayes.exact.formula.laws.incomplete import beta_below, gamma_below
from exact_bayes.exact.formula.laws.law import Law, called, exp, from_zero, log, positive
from exact_bayes.exact.formula.laws.line import NORMAL, SCALE, VARIANCE
from exact_bayes.exact.formula.laws.moments import beta_moment, falling, rising
from exact_bayes.exact.formula.operators.functions import EULER, beta
from exact_bayes.exact.formula.symbolic import from_sympy
from exact_bayes.exact.formula.terms import (
    HALF,
    INFINITY,
    ONE,
    PI,
    ZERO,
    Term,
    bind,
    call,
    inv,
    mul,
    num,
    provided,
    relation,
    rewrite,
    where,
    whole,
)
from exact_bayes.exact.roots import real_roots
from exact_bayes.exact.sign import sign

_HIGHEST_DEGREE = 60
_SHAPE, _TWO = called("shape"), num(2)
#: The closed forms of the normal law, which it is known to have.
_NORMAL: Any = NORMAL


def _lognormal_mean(body: Term, x: Term, mean: Term, variance: Term) -> Term:
    def rule(part: Term) -> Term | None:
        return x if part == log(x) else exp(x) if part == x else None

    weighed = rewrite(body, rule) * NORMAL.density(x, mean, variance)
    return bind("integral", weighed, x, -INFINITY, INFINITY)


def _beta_entropy(a: Term, b: Term) -> Term:
    first, second, both = (call("digamma", u) for u in (a, b, a + b))
    return log(beta(a, b)) - (a - 1) * first - (b - 1) * second + (a + b - 2) * both


def _beta_quantile(q: Term, a: Term, b: Term) -> Term | None:
    if ONE in (a, b):
        return q ** inv(a) if b == ONE else 1 - (1 - q) ** inv(b)
    if (q, a) == (HALF, b):
        return HALF
    first, second = whole(a) or 0, whole(b) or 0
    if q.op != "num" or min(first, second) < 1 or first + second > _HIGHEST_DEGREE:
        return None
    below = (fmpq_poly([0, 1]) ** (first - 1) * fmpq_poly([1, -1]) ** (second - 1)).integral()
    roots = (root for root, _ in real_roots(below / below(1) - q.value))
    return from_sympy(next(root for root in roots if sign(root) == sign(1 - root)))


def _gamma(x: Term, shape: Term, rate: Term) -> Term:
    return rate**shape / call("gamma", shape) * x ** (shape - 1) * exp(-rate * x)


def _gamma_entropy(shape: Term, rate: Term) -> Term:
    return shape - log(rate) + log(call("gamma", shape)) + (1 - shape) * call("digamma", shape)


def _gamma_law(usual: Callable[..., tuple[Term, Term]], **fields: Any) -> Law:
    """Return a gamma law, from what turns its parameters into a shape and a rate."""

    def of(form: Callable[..., Term | None]) -> Callable[..., Any]:
        return lambda first, *parameters: form(first, *usual(*parameters))

    forms: dict[str, Any] = {
        "density": of(_gamma),
        "moment": of(lambda order, shape, rate: rising(shape, order) / rate**order),
        "below": of(lambda x, shape, rate: gamma_below(rate * x, shape)),
        "generating": of(lambda t, a, b: where((b / (b - t)) ** a, relation(t, "<", b))),
        "entropy": lambda *parameters: _gamma_entropy(*usual(*parameters)),
        "quantile": of(lambda q, shape, rate: -log(1 - q) / rate if shape == ONE else None),
    }
    return Law(needs=positive, support=from_zero, **forms | fields)


def _pareto_generating(t: Term, scale: Term, shape: Term) -> Term:
    value = shape * (-scale * t) ** shape * call("uppergamma", -shape, -scale * t)
    return provided(value, relation(t, "<"))


def _weibull(x: Term, shape: Term, scale: Term) -> Term:
    return shape / scale * (x / scale) ** (shape - 1) * exp(-((x / scale) ** shape))


def _weibull_mean_below(x: Term, shape: Term, scale: Term) -> Term:
    return scale * call("gamma", inv(shape) + 1) * gamma_below((x / scale) ** shape, inv(shape) + 1)


def _rayleigh_mean_below(x: Term, s: Term) -> Term:
    return s * (PI / 2) ** HALF * call("erf", x / s / _TWO**HALF) - x * exp(-(x**2) / s**2 / 2)


def _rayleigh_generating(t: Term, scale: Term) -> Term:
    tail = call("erf", scale * t / _TWO**HALF) + 1
    return scale * t * exp(scale**2 * t**2 / 2) * (PI / 2) ** HALF * tail + 1


def _fisher(x: Term, above: Term, below: Term) -> Term:
    kernel = x ** (above / 2 - 1) * (above * x / below + 1) ** (-(above + below) / 2)
    return (above / below) ** (above / 2) * kernel / beta(above / 2, below / 2)


def _fisher_moment(order: int, above: Term, below: Term) -> Term:
    ratio = rising(above / 2, order) / falling(below / 2 - 1, order)
    return where(mul(*[below / above] * order, ratio), relation(below, ">", 2 * order))


POSITIVE = [
    Law(
        name="LogNormal",
        spellings="lognormal lognorm",
        keywords=(called("mu meanlog"), {k: VARIANCE[k] for k in ("sigma", "sigma^2")}),
        needs=NORMAL.needs,
        support=from_zero,
        density=lambda x, mean, variance: NORMAL.density(log(x), mean, variance) / x,
        mean=_lognormal_mean,
        moment=lambda order, mean, variance: _NORMAL.generating(num(order), mean, variance),
        below=lambda x, m, v: where(_NORMAL.below(log(x), m, v), *positive(x)),
        weighted=lambda order, mean, variance: (mean + variance * order, variance),
        entropy=lambda mean, variance: mean + _NORMAL.entropy(mean, variance),
        quantile=lambda q, mean, variance: exp(_NORMAL.quantile(q, mean, variance)),
    ),
    Law(
        name="Beta",
        spellings="beta bet be",
        keywords=(called("a alpha shape1"), called("b beta shape2")),
        needs=positive,
        support=lambda *_: (ZERO, ONE),
        density=lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b),
        moment=beta_moment,
        below=beta_below,
        weighted=lambda order, a, b: (a + order, b),
        generating=lambda t, a, b: call("hyp1f1", a, a + b, t),
        entropy=_beta_entropy,
        quantile=_beta_quantile,
        slope=(lambda x: x * (1 - x), lambda c, d: (c + 1, 1 - c - d)),
    ),
    _gamma_law(
        lambda shape, rate: (shape, rate),
        name="Gamma",
        spellings="gamma gam ga",
        keywords=(called("shape alpha"), called("rate", scale=inv)),
        weighted=lambda order, shape, rate: (shape + order, rate),
        slope=(lambda x: x, lambda c, d: (c + 1, -d)),
        other=lambda shape, scale: (shape, inv(scale)),
    ),
    Law(
        name="InverseGamma",
        spellings="inversegamma invgamma invgam ig",
        keywords=(called("shape alpha"), SCALE),
        needs=positive,
        support=from_zero,
        density=lambda x, a, b: b**a / call("gamma", a) * x ** (-a - 1) * exp(-b / x),
        moment=lambda k, a, b: where(mul(*[b] * k) / falling(a - 1, k), relation(a, ">", k)),
        below=lambda x, a, b: where(1 - gamma_below(b / x, a), *positive(x)),
        weighted=lambda order, a, b: (a - order, b),
        entropy=lambda a, b: a + log(b * call("gamma", a)) - (a + 1) * call("digamma", a),
        slope=(lambda x: x**2, lambda c, d: (-d - 1, c)),
        other=lambda shape, rate: (shape, inv(rate)),
        is_heavy=True,
    ),
    _gamma_law(
        lambda rate: (ONE, rate),
        name="Exponential",
        spellings="exponential exp expo",
        keywords=(called("rate lambda", mean=inv, scale=inv),),
        density=lambda x, rate: rate * exp(-rate * x),
        mean_below=lambda x, rate: inv(rate) - (x + inv(rate)) * exp(-rate * x),
        entropy=lambda rate: 1 - log(rate),
        other=lambda mean: (inv(mean),),
    ),
    _gamma_law(
        lambda k: (k / 2, HALF),
        name="ChiSquared",
        spellings="chisquared chisquare chisq chi2",
        keywords=(called("df k n nu"),),
        weighted=lambda order, k: (k + 2 * order,),
        generating=lambda t, k: where((1 - t * 2) ** (-k / 2), relation(t, "<", HALF)),
    ),
    Law(
        name="Pareto",
        spellings="pareto",
        keywords=(SCALE, called("shape alpha")),
        needs=positive,
        support=lambda scale, _: (scale, INFINITY),
        density=lambda x, scale, shape: shape * scale**shape * x ** (-shape - 1),
        moment=lambda k, m, a: where(mul(a, *[m] * k) / (a - k), relation(a, ">", k)),
        below=lambda x, scale, shape: 1 - (scale / x) ** shape,
        weighted=lambda order, scale, shape: (scale, shape - order),
        generating=_pareto_generating,
        entropy=lambda scale, shape: log(scale / shape) + inv(shape) + 1,
        quantile=lambda q, scale, shape: scale * inv(1 - q) ** inv(shape),
        is_heavy=True,
    ),
    Law(
        name="Weibull",
        spellings="weibull",
        keywords=(_SHAPE, SCALE),
        is_ordered=False,
        needs=positive,
        support=from_zero,
        density=_weibull,
        moment=lambda k, shape, scale: mul(*[scale] * k, call("gamma", inv(shape) * k + 1)),
        below=lambda x, shape, scale: 1 - exp(-((x / scale) ** shape)),
        mean_below=_weibull_mean_below,
        entropy=lambda shape, scale: EULER * (1 - inv(shape)) + log(scale / shape) + 1,
        quantile=lambda q, shape, scale: scale * log(inv(1 - q)) ** inv(shape),
    ),
    Law(
        name="Rayleigh",
        spellings="rayleigh",
        keywords=(called("scale sigma"),),
        needs=positive,
        support=from_zero,
        density=lambda x, s: x / s**2 * exp(-(x**2) / s**2 / 2),
        moment=lambda k, s: mul(*[s] * k, _TWO ** num(k, 2), call("gamma", num(k + 2, 2))),
        below=lambda x, s: 1 - exp(-(x**2) / s**2 / 2),
        mean_below=_rayleigh_mean_below,
        generating=_rayleigh_generating,
        entropy=lambda s: log(s) + (EULER - log(_TWO)) / 2 + 1,
        quantile=lambda q, s: s * (log(inv(1 - q)) * 2) ** HALF,
        other=lambda variance: (variance**HALF,),
    ),
    Law(
        name="FDistribution",
        spellings="fdistribution fdist fisherf",
        keywords=(called("d1 df1"), called("d2 df2")),
        needs=positive,
        support=from_zero,
        density=_fisher,
        moment=_fisher_moment,
        below=lambda x, m, n: beta_below(m * x / (m * x + n), m / 2, n / 2),
        quantile=lambda q, m, n: ONE if (q, m) == (HALF, n) else None,
        is_heavy=True,
    ),
]
