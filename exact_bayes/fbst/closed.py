"""Closed forms of e-values, where there are any."""

from collections.abc import Sequence

import sympy as sp

from exact_bayes.exact.implicit import CertifiedConstant, ImplicitNumber, dependable
from exact_bayes.exact.sign import compare, proved_order
from exact_bayes.fbst.distributions import mass_between
from exact_bayes.fbst.hypotheses import peak_of
from exact_bayes.fbst.level_sets import above
from exact_bayes.fbst.optimum.found import Optimum
from exact_bayes.fbst.truth import MellinTruth, Truth
from exact_bayes.models.families.dirichlet_surprise import beta_below
from exact_bayes.models.families.gamma import gamma_tail
from exact_bayes.models.posterior import Posterior
from exact_bayes.numerics.mellin.transform import Transform


def _evaluated(level: sp.Expr) -> sp.Expr:
    """Let SymPy collect the terms of a level, but not touch its logarithms."""
    return level.func(*map(_evaluated, level.args)) if level.is_Add or level.is_Mul else level


def _in_one_dimension(model: Posterior, level: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    """The mass at or below the level of x: the family's own formula, or else from its `cdf`."""
    surprise = model.surprise
    if surprise.transform is not None or not model.has_cdf:
        return surprise.mass_no_higher(x)
    known = [x, surprise.other_end(x)]
    if peak := peak_of(model).point:  # the density may be symmetric
        mirror = {symbol: 2 * value - x for symbol, value in peak.items()}
        if model.space.contains(mirror) and compare(surprise.level(mirror), level) == 0:
            known += mirror.values()
    pieces, complete = above(model, level, [root for root in known if root is not None])
    ends = {end for piece in pieces for end in piece}
    if not complete or any(end.has(ImplicitNumber) for end in ends):
        return None
    return None if (mass := mass_between(model, pieces)) is None else 1 - mass


def _from_transform(transform: Transform, level: sp.Expr) -> sp.Expr | None:
    """Recognise a gamma variable, as in the chi-square distribution, or the log of a Beta one."""
    gammas, logs = sorted(transform.gammas, reverse=True, key=lambda t: t.weight), transform.logs
    if not gammas and not transform.ratios and len(logs) == 1 and logs[0].slope == 0:
        return gamma_tail(sp.uppergamma, logs[0].shape, -level / logs[0].rate)
    if not logs and [t.weight for t in gammas] == [1, -1] and transform.bounded_above:
        (_, a, slope), (_, whole, _) = gammas
        return beta_below(a, whole - a, sp.exp(sp.expand_mul(level / slope)))
    return None


def closed_form(models: Sequence[Posterior], truth: Truth, optimum: Optimum) -> sp.Expr | None:
    """Return the e-value exactly, or None. The caller deals with the values 0 and 1."""
    if optimum.slack or optimum.level.has(ImplicitNumber):
        return None
    found = truth.closed_form(optimum.level)
    if found is None and len(models) == 1 and models[0].dim == 1 and optimum.point:
        x = optimum.point[models[0].symbols[0]]
        if all(proved_order(x, end) for end in models[0].space.bounds[0]):
            found = _in_one_dimension(models[0], optimum.level, x)
    if found is None and isinstance(truth, MellinTruth):
        found = _from_transform(truth.transform, _evaluated(optimum.level))
    if found is None:
        return None
    if not found.atoms(sp.Function, sp.CRootOf) and sp.count_ops(found) < 2000:
        found = sp.expand(found)
    return (
        CertifiedConstant(found)
        if found.has(sp.betainc_regularized, sp.lowergamma)
        else dependable(found)
    )
