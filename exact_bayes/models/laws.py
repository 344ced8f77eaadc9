"""The named laws of the checker's language, as the families' own formulas."""

from functools import cache

import sympy as sp

from exact_bayes.exact.formula.laws.joint import dirichlet_factor
from exact_bayes.exact.formula.laws.law import powers_of
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.symbolic import Converter
from exact_bayes.exact.formula.terms import E, Term, var

_GAMMAS = {"gamma": 1, "rgamma": -1}


@cache
def _powers(name: str, count: int) -> tuple[tuple[Term, Term], ...]:
    formula = dirichlet_factor if name == "Dirichlet" else LAWS[name].density
    return tuple(powers_of(formula(*(var(str(place)) for place in range(count)))))


def log_density_of(name: str, *arguments: sp.Expr) -> sp.Expr:
    """Return the log density of a law, from a point and the parameters.

    Of a Dirichlet law it is the share of one entry. No gamma function is worked out.

    >>> log_density_of("Gamma", sp.Symbol("x"), sp.Integer(3), sp.Integer(1))
    -x + 2*log(x) - loggamma(3)
    """
    convert = Converter(lambda place: arguments[int(place)])

    def logarithm(base: Term) -> sp.Expr:
        if base.op in _GAMMAS:
            return _GAMMAS[base.op] * sp.loggamma(convert(base.args[0]), evaluate=False)
        return sp.S.One if base == E else sp.log(convert(base))

    pairs = _powers(name, len(arguments))
    return sp.Add(*(convert(times) * logarithm(base) for base, times in pairs))
