"""Each family is the named law of the checker's language, in formulas and in numeric kernels."""

import math

import numpy as np
import pytest
import sympy as sp
from flint import fmpq

from exact_bayes import (
    Beta,
    Dirichlet,
    ExactBayesError,
    Gamma,
    MultivariateNormal,
    Normal,
    NormalGamma,
    NormalWishart,
    derive,
)
from exact_bayes.checking.budget import Budget
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.checking.session import Session
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.symbolic import Converter
from exact_bayes.exact.formula.terms import all_of, num

SAME_PARAMETERS = {"Beta": Beta, "Gamma": Gamma, "Normal": Normal}
PRIOR = NormalGamma(1, 2, 3, 4)


def by_the_laws(formula, *given, entries=()):
    session = Session()
    (term,) = session.prepared(*session.statements([*given, formula], len(given), is_number=True))
    point = Point({name: fmpq(x) for name, x in dict(entries).items()}, draw=fmpq, size=2)
    return float(Evaluator(point, Budget(5)).value(term))


def density(model, *point):
    at = dict(zip(model.symbols, map(sp.Rational, point), strict=True))
    formula = model.log_density if model.is_normalised else model.log_kernel
    return math.exp(formula.xreplace(at))


def entries(name, rows):
    return {f"{name}[{i + 1}, {j + 1}]": int(x) for (i, j), x in np.ndenumerate(rows)}


@pytest.mark.parametrize(
    ("model", "point", "formula"),
    [
        (Beta(2, 3.5), ["1/4"], "Beta(1/4; 2, 3.5)"),
        (Gamma(2.5, 3), ["1/2"], "Gamma(1/2; 2.5, 3)"),
        (Normal(1, 3), ["1/2"], "Normal(1/2; 1, 3)"),
        (Dirichlet([2, 3, 4]), ["1/6", "1/3", "1/2"], "Dirichlet((1/6, 1/3, 1/2); 2, 3, 4)"),
        # With sigma = 1/2 the precision is 4, and its slope is 2/sigma^3.
        (PRIOR, [2, "1/2"], "16 NormalGamma((2, 4); 1, 2, 3, 4)"),
        # The scale of mu is sqrt(rate / (shape weight)).
        (PRIOR.marginal("mu"), [2], "StudentT(1/sqrt(2/3); 6)/sqrt(2/3)"),
    ],
)
def test_densities(model, point, formula):
    assert density(model, *point) == pytest.approx(by_the_laws(formula))


def test_the_marginal_of_a_standard_deviation():
    sigma = PRIOR.marginal("sigma")  # its density is given up to a factor
    expected = by_the_laws("2 InverseGamma(4; 3, 4)/InverseGamma(1; 3, 4)")
    assert density(sigma, 2) / density(sigma, 1) == pytest.approx(expected)


def test_densities_of_vectors():
    scale, cov = [[5, 2], [2, 1]], [[3, 1], [1, 2]]
    known = entries("V", scale) | entries("C", cov) | {"x[1]": 3, "x[2]": 1, "m[1]": 1, "m[2]": 2}

    def value(formula):
        return by_the_laws(formula, "V, C matrix", "x, m vector", entries=known)

    normal = MultivariateNormal([1, 2], scale)
    assert density(normal, 3, 1) == pytest.approx(value("N(x; m, V)"))
    # The inverse of the covariance has Wishart's law, and inversion has the slope det(C)^-3.
    expected = value("N(x; m, C/2) Wishart(C^-1; V^-1, 5)/det(C)^3")
    assert density(NormalWishart([1, 2], 2, 5, scale), 3, 1, 3, 1, 2) == pytest.approx(expected)


@pytest.mark.parametrize("name", SAME_PARAMETERS)
def test_supports_and_conditions(name):
    law, family = LAWS[name], SAME_PARAMETERS[name]
    support = tuple(map(Converter(sp.Symbol), law.support(num(2), num(3))))
    assert tuple(family(2, 3).space.bounds[0]) == support
    for parameters in ((0, 1), (-1, 1), (1, 0), (1, -1), (1, 1)):
        if Evaluator(Point(), Budget(1)).truth(all_of(*law.needs(*map(num, parameters)))):
            assert family(*parameters).dim == 1
        else:
            with pytest.raises(ExactBayesError):
                family(*parameters)


@pytest.mark.parametrize("name", SAME_PARAMETERS)
def test_numeric_kernels(name):
    model, given = SAME_PARAMETERS[name](2, 3), f"X ~ {name}(2, 3)"
    below, mean, variance = (
        by_the_laws(target, given) for target in ("P(X < 1/2)", "E(X)", "Var(X)")
    )
    assert float(model.cdf(sp.S.Half)) == pytest.approx(below)
    in_floats = model.coordinate_distribution(*model.symbols)
    assert (in_floats.mean(), in_floats.std() ** 2) == pytest.approx((mean, variance))
    draws = model.sample(np.random.default_rng(0), 10_000)
    assert np.mean(draws < 0.5) == pytest.approx(below, abs=0.02)


def test_an_update_is_the_derived_posterior():
    law = derive("p(t|y = 3)", ["t ~ Gamma(2, 1)", "y | t ~ Poisson(t)"]).law
    posterior = Gamma(2, 1).update([3])
    assert law.args == (posterior.shape, posterior.rate)
