"""Maximise a surprise, in closed form, over the coordinates that a hypothesis does not mention."""

from collections.abc import Set
from dataclasses import dataclass, field
from functools import singledispatch

import sympy as sp

from exact_bayes.exact.linear import ONE, ZERO
from exact_bayes.exact.sign import sign
from exact_bayes.models import gram as matrices
from exact_bayes.models.dirichlet import SimplexSurprise
from exact_bayes.models.gram import Gram, as_sympy
from exact_bayes.models.normal import NormalSurprise
from exact_bayes.models.scaled_surprise import ScaledSurprise
from exact_bayes.models.space import POSITIVE, REAL, UNIT, Space, Values
from exact_bayes.models.surprise import Surprise


@dataclass(frozen=True)
class Profile:
    """The best kernel over a smaller `space`. See `Problem` for `place` and `origin`."""

    space: Space
    kernel: sp.Expr
    place: Values
    concave: bool
    unimodal: bool = False  # concave in some coordinates that keep linear constraints linear
    origin: Values = field(default_factory=dict)


def _whole(surprise: Surprise) -> Profile:
    space = surprise.space
    return Profile(space, surprise.kernel, {s: s for s in space.symbols}, surprise.concave)


@singledispatch
def profile(surprise: Surprise, mentioned: Set[sp.Symbol]) -> Profile:
    """Return the profile over the `mentioned` coordinates, or over more of them."""
    return _whole(surprise)


@profile.register
def _pooled(surprise: SimplexSurprise, mentioned: Set[sp.Symbol]) -> Profile:
    exponents = dict(zip(surprise.space.symbols, surprise.exponents, strict=False))
    others = {s: a for s, a in exponents.items() if s not in mentioned}
    if len(others) < 2 or not surprise.concave:
        return _whole(surprise)
    rest, total = sp.Dummy("rest", real=True), sp.Add(*others.values())
    kept = {s: a for s, a in exponents.items() if s in mentioned}
    shares = {
        s: a / total if sign(total) else sp.Rational(1, len(others)) for s, a in others.items()
    }
    cells = (*kept, rest)
    return Profile(
        Space(cells, (UNIT,) * len(cells), (cells,)),
        sp.Add(*(a * sp.log(s) for s, a in kept.items()), total * sp.log(rest)),
        {s: shares[s] * rest if s in others else s for s in exponents},
        concave=True,
        origin={rest: sp.Add(*others)},
    )


def _conditional(
    form: Gram, symbols: sp.Matrix, mentioned: Set[sp.Symbol]
) -> tuple[sp.Matrix, sp.Expr]:
    """Return the best coefficients given the mentioned ones, and the quadratic form there."""
    kept = [i for i, symbol in enumerate(symbols) if symbol in mentioned]
    mean, residual = as_sympy(form.mean), as_sympy(form.residual)[0]
    if not kept:
        return mean, residual
    chosen = [[ONE if i == k else ZERO for k in kept] for i in range(form.size)]
    spread = matrices.solve(form.precision, chosen)
    weight = matrices.inverse([spread[k] for k in kept])
    shift = sp.Matrix([symbols[k] - mean[k] for k in kept])
    best = mean + as_sympy(matrices.product(spread, weight)) * shift
    return best, residual + (shift.T * as_sympy(weight) * shift)[0]


@profile.register
def _known_noise(surprise: NormalSurprise, mentioned: Set[sp.Symbol]) -> Profile:
    symbols = surprise.space.symbols
    best, squares = _conditional(surprise.form, sp.Matrix(symbols), mentioned)
    kept = tuple(symbol for symbol in symbols if symbol in mentioned)
    place = dict(zip(symbols, best, strict=True))
    return Profile(Space(kept, (REAL,) * len(kept)), -squares / 2, place, concave=True)


@profile.register
def _unknown_noise(surprise: ScaledSurprise, mentioned: Set[sp.Symbol]) -> Profile:
    layout, form, power = surprise.layout, surprise.form, surprise.power
    kept = tuple(symbol for symbol in layout.means if symbol in mentioned)
    scale_is_free = not layout.covariance.free_symbols & mentioned
    if layout.variables is None:
        best, squares = _conditional(form, layout.means, mentioned)
        covariance = sp.Matrix([squares / power])
    elif scale_is_free:
        # det Q = det(residual) (1 + weight * shift' residual^-1 shift): a quadratic form again.
        weight = matrices.scaled(matrices.identity(layout.variables), form.rows[0][0])
        inverse = Gram.of(
            matrices.solve(form.residual, weight), matrices.transpose(form.mean), [[ONE]]
        )
        best, squares = _conditional(inverse, layout.means.T, mentioned)
        covariance = form.formula(best.T) / power
    else:
        return _whole(surprise)
    place = layout.point(best, covariance)
    if scale_is_free:
        space = Space(kept, (REAL,) * len(kept))
        return Profile(space, -power * sp.log(squares) / 2, place, concave=False, unimodal=True)
    # The kernel is concave in (coefficients / sigma, 1 / sigma).
    sigma = surprise.space.symbols[-1]
    return Profile(
        Space((*kept, sigma), (REAL,) * len(kept) + (POSITIVE,)),
        -power * sp.log(sigma) - squares / (2 * sigma**2),
        place | {sigma: sigma},
        concave=False,
        unimodal=True,
    )
