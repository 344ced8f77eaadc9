"""Check that a formula can be a density, and take its logarithm factor by factor."""

from contextlib import suppress

import numpy as np
import sympy as sp
from flint import arb

from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import InputError, NotRealError
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import sign
from exact_bayes.models.numeric.chart import Chart
from exact_bayes.models.space import Space
from exact_bayes.numerics.logscale import Program

_UNSUPPORTED = (sp.Piecewise, sp.Sum, sp.Product, sp.Integral, sp.Derivative, sp.floor, sp.ceiling)


def probes(space: Space) -> np.ndarray:
    """Return points all over a space, on every scale."""
    chart = Chart(space)
    return chart.points(chart.scatter(np.random.default_rng(1), 4096).clip(-1e70, 1e70))


def require_evaluable(formula: sp.Expr, what: str) -> None:
    """Refuse a formula with parts that cannot be integrated to a stated error."""
    if rough := [part for part in formula.atoms(*_UNSUPPORTED) if part.free_symbols]:
        raise InputError(
            f"The {what} cannot use {rough[0].func.__name__} of a parameter. Write it in closed "
            "form; abs, sign, min and max may join pieces."
        )


def require_nonnegative(formula: sp.Expr, space: Space, points: np.ndarray, what: str) -> None:
    """Refuse a formula that is negative or not real at one of `points`, as balls confirm."""
    mantissa = Program([formula], space.symbols).log_scaled(list(points.T))[0][0]
    suspects = points[~(np.broadcast_to(mantissa, len(points)) >= 0)]
    for row in suspects[np.argsort(abs(np.log(abs(suspects) + 1e-300)).sum(axis=1))][:24]:
        point = dict(zip(space.symbols, map(float, row), strict=True))
        try:
            with working(256):
                values = {symbol: arb(value) for symbol, value in point.items()}
                ends = (end for pair in space.bounds for end in pair if not end.is_infinite)
                if any(
                    abs(ball(end) - v) <= 1e-12 * abs(v) for end in ends for v in values.values()
                ):
                    continue
                if not all(ball(boundary, values) > 0 for boundary in space.conditions):
                    continue
                fault = "negative" if ball(formula, values) < 0 else ""
        except NotRealError:
            fault = "not a real number"
        if fault:
            place = ", ".join(f"{symbol.name} = {value:.6g}" for symbol, value in point.items())
            raise InputError(
                f"The {what} {formula} is {fault} at {place}, and a density cannot be. Check the "
                "formula, or narrow the box."
            )


def require_finite(formula: sp.Expr, space: Space, points: np.ndarray, what: str) -> None:
    """Refuse a formula that is infinite on a region. Only that holds one of the random `points`."""
    zeros = [power.base for power in formula.atoms(sp.Pow) if power.exp.is_negative]
    zeros += [call.args[0] for call in formula.atoms(sp.log)]
    if not (zeros := [part for part in zeros if part.has(sp.Abs, sp.sign, sp.Max, sp.Min)]):
        return  # without pieces, a formula that is 0 on a region is 0 throughout
    low, high = np.array(space.bounds, float).T
    inner = points[np.all((low < points) & (points < high), axis=1)]
    for row in inner[np.isinf(Program([formula], space.symbols)(list(inner.T))[0])][:24]:
        with working(256), suppress(NotRealError):
            values = dict(zip(space.symbols, map(arb, row.tolist()), strict=True))
            if any(ball(part, values).is_zero() for part in zeros):
                place = ", ".join(f"{s.name} = {float(x):.6g}" for s, x in values.items())
                raise InputError(
                    f"The {what} {formula} is infinite around {place}. Check the formula, or "
                    "narrow the box."
                )


def _factors(base: sp.Expr) -> sp.Expr:
    """Split a short polynomial such as 1 - x^2, so that its zeros at the edges stand apart."""
    if len(base.free_symbols) != 1 or not base.is_Add or sp.count_ops(base) > 8:
        return base
    powers = [power.exp for power in base.atoms(sp.Pow)]
    short = powers and all(n.is_Integer and 0 < n <= 4 for n in powers) and base.is_polynomial()
    if not short or (product := sp.factor(base)).is_Add:
        return base
    return product if len(product.as_coeff_mul()[1]) > 1 else base


def logarithm(formula: sp.Expr, space: Space, points: np.ndarray) -> sp.Expr:
    """Return log|formula| as a sum. `points` show which factors keep one sign.

    >>> from exact_bayes.models.space import UNIT, coordinate
    >>> x = coordinate("x")
    >>> space = Space((x,), (UNIT,))
    >>> logarithm(x**300 * sp.exp(-x) / sp.sqrt(1 - x**2), space, probes(space))
    -x + 300*log(x) - log(1 - x)/2 - log(x + 1)/2
    """

    def log(node: sp.Expr) -> sp.Expr:
        if node.func is sp.exp:
            return node.args[0]
        if not node.free_symbols:
            positive = node * sign(node)
            return sp.S.Zero if positive == 1 else sp.log(positive, evaluate=False)
        if node.is_Mul:
            return sp.Add(*map(log, node.args))
        if node.is_Pow:
            return sp.Add(*(node.exp * term for term in sp.Add.make_args(log(node.base))))
        if (product := _factors(node)) is not node:
            return log(product)
        inner = node.args[0] if node.func in (sp.Abs, sp.gamma) else node
        values = Program([inner], space.symbols).log_scaled(list(points.T))[0][0]
        if not np.any(values < 0):
            return sp.loggamma(inner) if node.func is sp.gamma else sp.log(inner)
        if node.func is sp.gamma:
            return sp.log(node**2) / 2
        return sp.log(inner**2, evaluate=False) / 2 if np.any(values > 0) else sp.log(-inner)

    return log(formula)


def log_reference(whole: sp.Expr, space: Space, points: np.ndarray | None = None) -> sp.Expr:
    """Return the log of a reference as a sum. It must be positive, at least at `points`."""
    if not whole.free_symbols or whole.func is not sp.log:
        return whole
    formula, points = whole.args[0], probes(space) if points is None else points
    require_evaluable(formula, "reference")
    require_nonnegative(formula, space, points, "reference")
    return logarithm(formula, space, points)
