"""Each usual question about each usual law, beside sympy.stats wherever it has the same answer."""

import signal
from functools import partial

import sympy as sp
from sympy import stats

from exact_bayes import ExactBayesError, derive
from tests.benchmarks.bench_deriving import forget
from tests.benchmarks.harness import Case

a, b, p, v, x = sp.symbols("a b p v x", positive=True)
m, t = sp.symbols("m t", real=True)
HALF, THIRD = sp.S.Half, sp.Rational(1, 3)
_AT = {"a": 4.5, "b": 5.5, "p": 0.3, "v": 1.5, "m": 0.25, "t": -0.2, "x": 1}
_PEER_SECONDS = 1

#: Each of ours, with the peer's law and its parameters.
_LAWS = {
    "N(m, v)": (stats.Normal, m, sp.sqrt(v)),
    "N(0, 1)": (stats.Normal, 0, 1),
    "LogNormal(m, v)": (stats.LogNormal, m, sp.sqrt(v)),
    "Uniform(m, b)": (stats.Uniform, m, b),
    "Beta(a, b)": (stats.Beta, a, b),
    "Beta(2, 3)": (stats.Beta, 2, 3),
    "Gamma(a, b)": (stats.Gamma, a, 1 / b),
    "Gamma(3, 2)": (stats.Gamma, 3, HALF),
    "InverseGamma(a, b)": (stats.GammaInverse, a, b),
    "Exponential(b)": (stats.Exponential, b),
    "ChiSquared(3)": (stats.ChiSquared, 3),
    "StudentT(5)": (stats.StudentT, 5),
    "Cauchy(m, b)": (stats.Cauchy, m, b),
    "Laplace(0, 1)": (stats.Laplace, 0, 1),
    "Pareto(1/3, 5)": (stats.Pareto, THIRD, 5),
    "Weibull(shape=a, scale=b)": (stats.Weibull, b, a),
    "Rayleigh(b)": (stats.Rayleigh, b),
    "Logistic(m, b)": (stats.Logistic, m, b),
    "Gumbel(m, b)": (stats.Gumbel, b, m),
    "FDistribution(4, 10)": (stats.FDistribution, 4, 10),
    "GeometricTrials(p)": (stats.Geometric, p),
    "NegativeBinomial(3, 1/2)": (stats.NegativeBinomial, 3, HALF),
    "Bernoulli(1/3)": (stats.Bernoulli, THIRD),
    "Binomial(10, 1/3)": (stats.Binomial, 10, THIRD),
    "Binomial(4, p)": (stats.Binomial, 4, p),
    "BetaBinomial(5, 2, 3)": (stats.BetaBinomial, 5, 2, 3),
    "Poisson(a)": (stats.Poisson, a),
    "Poisson(3)": (stats.Poisson, 3),
    "DiscreteUniform(1, 6)": (stats.Die, 6),
    "Hypergeometric(N=20, K=7, n=5)": (stats.Hypergeometric, 20, 7, 5),
}
_QUESTIONS = {
    "E(X)": stats.E,
    "Var(X)": stats.variance,
    "E(X^3)": lambda X: stats.E(X**3),
    "skewness(X)": stats.skewness,
    "f_X(x)": lambda X: stats.density(X)(x),
    "F_X(x)": lambda X: stats.cdf(X)(x),
    "P(X > 1/2)": lambda X: stats.P(X > HALF),
    "E(X | X > 1/2)": lambda X: stats.E(X, X > HALF),
    "M_X(t)": lambda X: stats.moment_generating_function(X)(t),
    "H(X)": stats.entropy,
    "quantile(X, 9/10)": lambda X: stats.quantile(X)(sp.Rational(9, 10)),
}


class _TooSlow(BaseException):
    """The peer catches ordinary exceptions."""


def _stop(*_):
    raise _TooSlow


def _number(value):
    value = sp.sympify(value)
    return complex(
        value.subs({s: sp.Rational(str(_AT[s.name])) for s in value.free_symbols}).doit()
    )


def _closed_form(peer):
    """Return the peer's answer at one point, or None if it soon gives no finite closed form."""
    signal.signal(signal.SIGALRM, _stop)
    signal.setitimer(signal.ITIMER_REAL, _PEER_SECONDS, _PEER_SECONDS)
    try:
        value = sp.sympify(peer())
        number = None if value.has(sp.Integral, sp.Sum) else _number(value)
    except (_TooSlow, Exception):
        number = None
    signal.setitimer(signal.ITIMER_REAL, 0)
    return number if number is not None and abs(number) < float("inf") else None


def _asked(question, law, *parameters):
    return question(law("X", *parameters))


def cases():
    for law, theirs in _LAWS.items():
        for target, question in _QUESTIONS.items():
            ours, peer = partial(derive, target, f"X ~ {law}"), partial(_asked, question, *theirs)
            if (expected := _closed_form(peer)) is None:
                continue
            name = f"{target} of {law}".replace("|", "\\|")
            try:
                gap = abs(_number(ours().value) - expected)
            except (ExactBayesError, AttributeError):
                print(f"| {name} | no answer |")
                continue
            note = "the answers differ" * (gap > 1e-9 * (1 + abs(expected)))
            yield Case(name, ours, {"sympy.stats": peer}, target=2, note=note, before=forget)
