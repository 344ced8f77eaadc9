"""The laws of whole numbers."""

from __future__ import annotations

from flint import fmpq_poly

from exact_bayes.exact.formula.laws.incomplete import beta_below, incomplete_beta
from exact_bayes.exact.formula.laws.law import (
    Law,
    called,
    exp,
    from_zero,
    log,
    positive,
    themselves,
)
from exact_bayes.exact.formula.laws.moments import (
    beta_moment,
    by_factorial_moments,
    falling,
    rising,
    shifted,
)
from exact_bayes.exact.formula.operators.functions import beta
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    call,
    inv,
    mul,
    num,
    provided,
    relation,
    substitute,
    where,
)

_CHANCE, _TRIALS = called("p prob theta"), called("n size trials")


def _chance(p: Term) -> list[Term]:
    return [relation(p, ">"), relation(p, "<", 1)]


def _count(n: Term) -> list[Term]:
    return [call("integer", n), relation(n, ">=")]


def _failures(x: Term, successes: Term, p: Term) -> Term:
    return call("binomial", x + successes - 1, x) * p**successes * (1 - p) ** x


def _failures_moment(order: int, successes: Term, p: Term) -> Term:
    return rising(successes, order) * mul(*[(1 - p) / p] * order)


def _failures_generating(t: Term, successes: Term, p: Term) -> Term:
    needs = [] if t.op == "num" and t.value < 0 else [relation(t, "<", -log(1 - p))]
    return where((p / (1 - (1 - p) * exp(t))) ** successes, *needs)


def _bernoulli_entropy(p: Term) -> Term:
    return -p * log(p) - (1 - p) * log(1 - p)


def _uniform_moment(order: int, low: Term, high: Term) -> Term:
    def about_low(j: int) -> Term:  # Faulhaber's formula, over the number of terms
        coefficients = (fmpq_poly.bernoulli_poly(j + 1) / (j + 1)).coeffs()[1:]
        return add(*(mul(*[high - low + 1] * k, num(c)) for k, c in enumerate(coefficients)))

    return shifted(order, low, about_low)


def _uniform_generating(t: Term, low: Term, high: Term) -> Term:
    total = (exp(t * (high + 1)) - exp(t * low)) / (exp(t) - 1)
    return provided(total / (high - low + 1), relation(t, "!="))


def _extreme(op: str, a: Term, b: Term) -> Term:
    if a.op == b.op == "num":
        return a if (a.value > b.value) == (op == "max") else b
    return call(op, a, b)


def _hypergeometric_moment(order: int, population: Term, successes: Term, draws: Term) -> Term:
    if (above := falling(draws, order) * falling(successes, order)) == ZERO:
        return ZERO
    return provided(above / falling(population, order), relation(population, ">=", order))


DISCRETE = [
    Law(
        name="Geometric",
        spellings="geometric geom geo geometrictrials",
        keywords=(_CHANCE,),
        needs=_chance,
        support=lambda _: (ONE, INFINITY),
        density=lambda x, p: p * (1 - p) ** (x - 1),
        discrete=True,
        twin=("GeometricFailures", "Write GeometricTrials or GeometricFailures."),
        moment=by_factorial_moments(
            lambda k, p: _failures_moment(k - 1, num(2), p) / p if k else ONE
        ),
        below=lambda x, p: beta_below(p, ONE, x),
        generating=lambda t, p: exp(t) * _failures_generating(t, ONE, p),
        entropy=lambda p: _bernoulli_entropy(p) / p,
    ),
    Law(
        name="GeometricFailures",
        spellings="geometricfailures",
        keywords=(_CHANCE,),
        needs=_chance,
        support=from_zero,
        density=lambda x, p: p * (1 - p) ** x,
        discrete=True,
        moment=by_factorial_moments(lambda k, p: _failures_moment(k, ONE, p)),
        below=lambda x, p: beta_below(p, ONE, x + 1),
        generating=lambda t, p: _failures_generating(t, ONE, p),
        entropy=lambda p: _bernoulli_entropy(p) / p,
    ),
    Law(
        name="NegativeBinomial",
        spellings="negativebinomial negbinomial negbinom negbin nbinom nb",
        keywords=(called("r size successes"), _CHANCE),
        needs=lambda successes, p: [*positive(successes), *_chance(p)],
        support=from_zero,
        density=_failures,
        discrete=True,
        moment=by_factorial_moments(_failures_moment),
        far_below=lambda x, successes, p: incomplete_beta(successes, x + 1, p),
        generating=_failures_generating,
    ),
    Law(
        name="Bernoulli",
        spellings="bernoulli bern ber",
        keywords=(_CHANCE,),
        needs=_chance,
        support=lambda _: (ZERO, ONE),
        density=lambda x, p: p**x * (1 - p) ** (1 - x),
        discrete=True,
        mean=lambda body, x, p: add(
            *(substitute(body, {x.value: at}) * chance for at, chance in ((ONE, p), (ZERO, 1 - p)))
        ),
        moment=lambda order, p: p if order else ONE,
        generating=lambda t, p: 1 - p + p * exp(t),
        entropy=_bernoulli_entropy,
    ),
    Law(
        name="Binomial",
        spellings="binomial binom bin bi",
        keywords=(_TRIALS, _CHANCE),
        needs=lambda n, p: [*_count(n), *_chance(p)],
        support=lambda n, _: (ZERO, n),
        density=lambda x, n, p: call("binomial", n, x) * p**x * (1 - p) ** (n - x),
        discrete=True,
        moment=by_factorial_moments(lambda k, n, p: mul(falling(n, k), *[p] * k)),
        far_below=lambda x, n, p: incomplete_beta(n - x, x + 1, 1 - p),
        generating=lambda t, n, p: (1 - p + p * exp(t)) ** n,
    ),
    Law(
        name="BetaBinomial",
        spellings="betabinomial betabin betbin",
        keywords=(_TRIALS, called("a alpha"), called("b beta")),
        needs=lambda n, a, b: [*_count(n), *positive(a, b)],
        support=lambda n, *_: (ZERO, n),
        density=lambda x, n, a, b: call("binomial", n, x) * beta(a + x, b + n - x) / beta(a, b),
        discrete=True,
        moment=by_factorial_moments(lambda k, n, a, b: falling(n, k) * beta_moment(k, a, b)),
    ),
    Law(
        name="Poisson",
        spellings="poisson poiss pois poi po",
        keywords=(called("rate lambda mean mu"),),
        needs=positive,
        support=from_zero,
        density=lambda x, rate: rate**x * exp(-rate) / call("gamma", x + 1),
        discrete=True,
        moment=by_factorial_moments(lambda k, rate: rate**k if k else ONE),
        far_below=lambda x, rate: call("uppergamma", x + 1, rate) / call("gamma", x + 1),
        generating=lambda t, rate: exp(rate * (exp(t) - 1)),
    ),
    Law(
        name="DiscreteUniform",
        spellings="discreteuniform",
        keywords=(called("a low min"), called("b high max")),
        needs=lambda low, high: [
            call("integer", low),
            call("integer", high),
            relation(low, "<=", high),
        ],
        support=lambda low, high: (low, high),
        density=lambda _, low, high: inv(high - low + 1),
        discrete=True,
        moment=_uniform_moment,
        below=lambda x, low, high: (x - low + 1) / (high - low + 1),
        generating=_uniform_generating,
        entropy=lambda low, high: log(high - low + 1),
        scales=themselves,
    ),
    Law(
        name="Hypergeometric",
        spellings="hypergeometric hypergeom",
        keywords=(called("population N"), called("successes K"), called("draws n")),
        is_ordered=False,
        needs=lambda population, *parts: [
            call("integer", population),
            *(need for n in parts for need in (*_count(n), relation(n, "<=", population))),
        ],
        support=lambda population, successes, draws: (
            _extreme("max", ZERO, successes + draws - population),
            _extreme("min", successes, draws),
        ),
        density=lambda x, population, successes, draws: (
            call("binomial", successes, x)
            * call("binomial", population - successes, draws - x)
            / call("binomial", population, draws)
        ),
        discrete=True,
        moment=by_factorial_moments(_hypergeometric_moment),
    ),
]
