"""Named laws: each is its spellings, its parameters' conditions, its support and its density."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import comb, prod

from flint import fmpz

from exact_bayes.exact.formula.operators.functions import beta
from exact_bayes.exact.formula.terms import (
    HALF,
    INFINITY,
    ONE,
    PI,
    ZERO,
    E,
    Term,
    add,
    bind,
    call,
    inv,
    mul,
    relation,
    rewrite,
    substitute,
)

_LONGEST_PRODUCT = 20  # factors of a moment that are written out


@dataclass(frozen=True, kw_only=True)
class Law:
    """A law of one variable. Each function takes the parameters, and `density` the point first."""

    name: str
    spellings: str
    count: int
    needs: Callable[..., list[Term]]
    support: Callable[..., tuple[Term, Term]]
    density: Callable[..., Term]
    discrete: bool = False
    #: Turns the parameters of the other convention in use into these.
    other: Callable[..., tuple[Term, ...]] | None = None
    #: The law that others mean by the same name, and what tells them apart.
    twin: tuple[str, str] | None = None
    #: Gives the mean of a term in a variable, where that has a form that is easier to integrate.
    mean: Callable[..., Term] | None = None
    #: Gives the mean of a whole power, where that is plainer than the sum or the integral.
    moment: Callable[..., Term] | None = None
    #: For a law that may give negative numbers: the terms whose sizes add up to that of a draw.
    scales: Callable[..., tuple[Term, ...]] | None = None
    #: Whether some whole power of a draw may have no mean.
    is_heavy: bool = False
    #: What times the slope of the log density is c + d x, and the parameters from c and d.
    slope: tuple[Callable[[Term], Term], Callable[[Term, Term], tuple[Term, ...]]] | None = None

    def inside(self, point: Term, *parameters: Term) -> list[Term]:
        """Return the conditions that a point is in the support."""
        low, high = self.support(*parameters)
        pairs = (
            (a, b) for a, b in ((low, point), (point, high)) if "infinity" not in a.ops | b.ops
        )
        bounds = [relation(a, "<=" if self.discrete else "<", b) for a, b in pairs]
        return [call("integer", point), *bounds] if self.discrete else bounds


def powers_of(density: Term, times: Term = ONE) -> Iterator[tuple[Term, Term]]:
    """Yield the base and the exponent of each factor of a density, which are all positive."""
    if density.op == "mul":
        for factor in density.args:
            yield from powers_of(factor, times)
    elif density.op in ("inv", "pow"):
        yield from powers_of(density.args[0], times * (density.args[1:] or (-ONE,))[0])
    else:
        yield (E, density.args[0] * times) if density.op == "exp" else (density, times)


def _positive(*terms: Term) -> list[Term]:
    return [relation(term, ">") for term in terms]


def _chance(p: Term) -> list[Term]:
    return [relation(p, ">"), relation(p, "<", 1)]


def _count(n: Term) -> list[Term]:
    return [call("integer", n), relation(n, ">=")]


def _exp(u: Term) -> Term:
    return call("exp", u)


def _gamma(x: Term, shape: Term, rate: Term) -> Term:
    return rate**shape / call("gamma", shape) * x ** (shape - 1) * _exp(-rate * x)


def _normal(x: Term, mean: Term, variance: Term) -> Term:
    return _exp(-((x - mean) ** 2) / (variance * 2)) / (PI * variance * 2) ** HALF


def normal_moment(order: int, mean: Term, variance: Term) -> Term:
    """Return the mean of x^order under a normal law."""
    terms = (
        mul(*[mean] * (order - j), *[variance] * (j // 2)) * comb(order, j) * prod(range(1, j, 2))
        for j in range(0, order + 1, 2)
    )
    return add(*terms)


def in_falling_powers(order: int) -> Iterator[tuple[int, int]]:
    """Yield each k, with the coefficient of x (x - 1) ... (x - k + 1) in x^order."""
    return ((k, int(fmpz.stirling_s2(order, k))) for k in range(min(order, 1), order + 1))


def falling(x: Term, count: int) -> Term:
    """Return x (x - 1) ... (x - count + 1)."""
    return mul(*(x - j for j in range(count)))


def _rising(x: Term, count: int) -> Term:
    if count > _LONGEST_PRODUCT:
        return call("gamma", x + count) / call("gamma", x)
    return mul(*(x + j for j in range(count)))


def _beta_moment(order: int, a: Term, b: Term) -> Term:
    return _rising(a, order) / _rising(a + b, order)


def _binomial_moment(order: int, n: Term, p: Term) -> Term:
    return add(*(falling(n, k) * mul(*[p] * k) * c for k, c in in_falling_powers(order)))


def _beta_binomial_moment(order: int, n: Term, a: Term, b: Term) -> Term:
    pairs = in_falling_powers(order)
    return add(*(falling(n, k) * _beta_moment(k, a, b) * c for k, c in pairs))


def _lognormal_mean(body: Term, x: Term, mean: Term, variance: Term) -> Term:
    def rule(part: Term) -> Term | None:
        return x if part == call("log", x) else _exp(x) if part == x else None

    return bind("integral", rewrite(body, rule) * _normal(x, mean, variance), x, *_line())


def _laplace_mean(body: Term, x: Term, centre: Term, scale: Term) -> Term:
    def half(side: int) -> Term:
        moved = rewrite(body, {call("abs", x - centre): x, x: centre + x * side}.get)
        return bind("integral", moved * _exp(-x / scale) / scale / 2, x, ZERO, INFINITY)

    return half(1) + half(-1)  # apart, since halves that diverge must not cancel


def _failures(x: Term, successes: Term, p: Term) -> Term:
    return call("binomial", x + successes - 1, x) * p**successes * (1 - p) ** x


def _themselves(*parameters: Term) -> tuple[Term, ...]:
    return parameters


def _line(*_: Term) -> tuple[Term, Term]:
    return -INFINITY, INFINITY


def _from_zero(*_: Term) -> tuple[Term, Term]:
    return ZERO, INFINITY


_LAWS = [
    Law(
        name="N",
        spellings="n norm gaussian gauss",
        count=2,
        needs=lambda _, variance: _positive(variance),
        support=_line,
        density=_normal,
        moment=normal_moment,
        scales=lambda mean, variance: (mean, variance**HALF),
        slope=(lambda _: ONE, lambda c, d: (-c / d, -inv(d))),
    ),
    Law(
        name="Normal",
        spellings="normal",
        count=2,
        needs=lambda _, sd: _positive(sd),
        support=_line,
        density=lambda x, mean, sd: _normal(x, mean, sd**2),
        moment=lambda order, mean, sd: normal_moment(order, mean, sd**2),
        scales=_themselves,
    ),
    Law(
        name="LogNormal",
        spellings="lognormal lognorm",
        count=2,
        needs=lambda _, variance: _positive(variance),
        support=_from_zero,
        density=lambda x, mean, variance: _normal(call("log", x), mean, variance) / x,
        mean=_lognormal_mean,
    ),
    Law(
        name="Uniform",
        spellings="u unif uniform",
        count=2,
        needs=lambda low, high: [relation(low, "<", high)],
        support=lambda low, high: (low, high),
        density=lambda _, low, high: inv(high - low),
        scales=_themselves,
    ),
    Law(
        name="Beta",
        spellings="beta bet be",
        count=2,
        needs=_positive,
        support=lambda *_: (ZERO, ONE),
        density=lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b),
        moment=_beta_moment,
        slope=(lambda x: x * (1 - x), lambda c, d: (c + 1, 1 - c - d)),
    ),
    Law(
        name="Gamma",
        spellings="gamma gam ga",
        count=2,
        needs=_positive,
        support=_from_zero,
        density=_gamma,
        moment=lambda order, shape, rate: _rising(shape, order) / rate**order,
        slope=(lambda x: x, lambda c, d: (c + 1, -d)),
        other=lambda shape, scale: (shape, inv(scale)),
    ),
    Law(
        name="InverseGamma",
        spellings="inversegamma invgamma invgam ig",
        count=2,
        needs=_positive,
        support=_from_zero,
        density=lambda x, a, b: b**a / call("gamma", a) * x ** (-a - 1) * _exp(-b / x),
        slope=(lambda x: x**2, lambda c, d: (-d - 1, c)),
        other=lambda shape, rate: (shape, inv(rate)),
        is_heavy=True,
    ),
    Law(
        name="Exponential",
        spellings="exponential exp expo",
        count=1,
        needs=_positive,
        support=_from_zero,
        density=lambda x, rate: rate * _exp(-rate * x),
        moment=lambda order, rate: _rising(ONE, order) / rate**order,
        other=lambda mean: (inv(mean),),
    ),
    Law(
        name="ChiSquared",
        spellings="chisquared chisquare chisq chi2",
        count=1,
        needs=_positive,
        support=_from_zero,
        density=lambda x, k: _gamma(x, k / 2, HALF),
        moment=lambda order, k: _rising(k / 2, order) * 2**order,
    ),
    Law(
        name="StudentT",
        spellings="t student studentt",
        count=1,
        needs=_positive,
        support=_line,
        density=lambda x, nu: (x**2 / nu + 1) ** (-(nu + 1) / 2) / nu**HALF / beta(HALF, nu / 2),
        scales=lambda _: (ONE,),
        is_heavy=True,
    ),
    Law(
        name="Cauchy",
        spellings="cauchy",
        count=2,
        needs=lambda _, scale: _positive(scale),
        support=_line,
        density=lambda x, centre, scale: scale / PI / ((x - centre) ** 2 + scale**2),
        scales=_themselves,
        is_heavy=True,
    ),
    Law(
        name="Laplace",
        spellings="laplace",
        count=2,
        needs=lambda _, scale: _positive(scale),
        support=_line,
        density=lambda x, centre, scale: _exp(-call("abs", x - centre) / scale) / scale / 2,
        mean=_laplace_mean,
        scales=_themselves,
    ),
    Law(
        name="Pareto",
        spellings="pareto",
        count=2,
        needs=_positive,
        support=lambda scale, _: (scale, INFINITY),
        density=lambda x, scale, shape: shape * scale**shape * x ** (-shape - 1),
        is_heavy=True,
    ),
    Law(
        name="Geometric",
        spellings="geometric geom geo geometrictrials",
        count=1,
        needs=_chance,
        support=lambda _: (ONE, INFINITY),
        density=lambda x, p: p * (1 - p) ** (x - 1),
        discrete=True,
        twin=("GeometricFailures", "Write GeometricTrials or GeometricFailures."),
    ),
    Law(
        name="GeometricFailures",
        spellings="geometricfailures",
        count=1,
        needs=_chance,
        support=_from_zero,
        density=lambda x, p: p * (1 - p) ** x,
        discrete=True,
    ),
    Law(
        name="NegativeBinomial",
        spellings="negativebinomial negbinomial negbinom negbin nbinom nb",
        count=2,
        needs=lambda successes, p: [*_positive(successes), *_chance(p)],
        support=_from_zero,
        density=_failures,
        discrete=True,
    ),
    Law(
        name="Bernoulli",
        spellings="bernoulli bern ber",
        count=1,
        needs=_chance,
        support=lambda _: (ZERO, ONE),
        density=lambda x, p: p**x * (1 - p) ** (1 - x),
        mean=lambda body, x, p: add(
            *(substitute(body, {x.value: at}) * chance for at, chance in ((ONE, p), (ZERO, 1 - p)))
        ),
        discrete=True,
    ),
    Law(
        name="Binomial",
        spellings="binomial binom bin bi",
        count=2,
        needs=lambda n, p: [*_count(n), *_chance(p)],
        support=lambda n, _: (ZERO, n),
        density=lambda x, n, p: call("binomial", n, x) * p**x * (1 - p) ** (n - x),
        moment=_binomial_moment,
        discrete=True,
    ),
    Law(
        name="BetaBinomial",
        spellings="betabinomial betabin betbin",
        count=3,
        needs=lambda n, a, b: [*_count(n), *_positive(a, b)],
        support=lambda n, *_: (ZERO, n),
        density=lambda x, n, a, b: call("binomial", n, x) * beta(a + x, b + n - x) / beta(a, b),
        moment=_beta_binomial_moment,
        discrete=True,
    ),
    Law(
        name="Poisson",
        spellings="poisson poiss pois poi po",
        count=1,
        needs=_positive,
        support=_from_zero,
        density=lambda x, rate: rate**x * _exp(-rate) / call("gamma", x + 1),
        moment=lambda order, rate: add(
            *(mul(*[rate] * k) * c for k, c in in_falling_powers(order))
        ),
        discrete=True,
    ),
]
LAWS = {law.name: law for law in _LAWS}
_SPELLINGS = {spelling: law for law in _LAWS for spelling in law.spellings.split()}


def law_named(name: str, count: int) -> Law | None:
    """Return the law that a name with so many parameters spells."""
    law = _SPELLINGS.get(name.lower().replace("-", ""))
    is_letter = len(name) == 1 and name not in "NUt"
    return law if law and law.count == count and not is_letter else None
