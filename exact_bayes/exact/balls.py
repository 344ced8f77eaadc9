"""Evaluate a real SymPy expression in ball arithmetic, which bounds every rounding error."""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from flint import acb, arb, arb_poly, ctx, fmpq_poly, fmpz_poly
from mpmath import libmp

from exact_bayes.exact.errors import NotRealError, UndecidedError
from exact_bayes.exact.precision import working

_ISOLATING_BITS = 256  # all the roots of a polynomial are found to this precision, and one refined
_LARGE_SHAPE, _HUGE_SHAPE, _WIDE_CHANCE = 100, 10**10, 0.01


class SelfEnclosing:
    """A mixin for a SymPy constant that gives its own balls."""

    __slots__ = ()

    def _enclose(self, bits: int) -> arb:
        raise NotImplementedError

    def _unfolded(self) -> sp.Expr:
        """Return the same number, in the form that shows most to a test for zero."""
        raise NotImplementedError


def _binomial(n: arb, k: arb) -> arb:
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _lambert(x: arb, branch: arb | int = 0) -> arb:
    return x.lambertw(0 if branch == 0 else -1)


def _incomplete_beta(regularized: int) -> Callable[..., arb]:
    def up_to(x: arb, a: arb, b: arb) -> arb:
        value = x.beta_lower(a, b, regularized)
        if value.rad() < _WIDE_CHANCE or not regularized:
            return value
        return 1 - (1 - x).beta_lower(b, a, regularized)  # FLINT gives up far above the mean

    return lambda a, b, low, high: up_to(high, a, b) - up_to(low, a, b)


def _lower_gamma(shape: arb, x: arb) -> arb:
    """FLINT's own loses every digit for a large shape. Below that, the series falls steadily."""
    if not (_LARGE_SHAPE < shape < _HUGE_SHAPE and x > 0):
        return x.gamma_lower(shape)
    if not x < shape:
        return shape.gamma() - x.gamma_upper(shape)
    total, term, below, least = arb(0), arb(1), shape + 1, arb(2) ** -ctx.prec
    while term > least:
        total, term, below = total + term, term * x / below, below + 1
    rest = arb(0).union(term / (1 - x / below))
    return x**shape * (-x).exp() / shape * (total + rest)


_CONSTANTS: dict[sp.Expr, Callable[[], arb]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}

#: The one list of functions on balls, which the table of operators reads too. It also holds those
#: that only results use, and that text cannot name.
ON_BALLS: dict[type, Callable[..., arb]] = {
    **{
        getattr(sp, name): getattr(arb, name)
        for name in (
            *("exp", "sin", "cos", "tan", "cot", "asin", "acos", "atan", "erf", "erfc", "gamma"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erfinv", "erfcinv", "floor"),
            "log",
        )
    },
    sp.Add: lambda *terms: sum(terms[1:], terms[0]),
    sp.Mul: lambda *factors: reduce(arb.__mul__, factors),
    sp.Abs: lambda x: abs(x).nonnegative_part(),
    sp.sign: arb.sgn,
    sp.ceiling: arb.ceil,
    sp.Max: lambda *values: reduce(arb.max, values),
    sp.Min: lambda *values: reduce(arb.min, values),
    sp.loggamma: arb.lgamma,
    sp.factorial: lambda n: (n + 1).gamma(),
    sp.binomial: _binomial,
    sp.RisingFactorial: arb.rising,
    sp.beta: lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    sp.betainc: _incomplete_beta(0),
    sp.betainc_regularized: _incomplete_beta(1),
    sp.uppergamma: lambda a, x: x.gamma_upper(a),
    sp.lowergamma: _lower_gamma,
    sp.digamma: arb.digamma,
    sp.polygamma: lambda n, x: x.digamma() if n == 0 else acb(x).polygamma(acb(n)).real,
    sp.zeta: arb.zeta,
    sp.LambertW: _lambert,
    sp.UnevaluatedExpr: lambda x: x,
}


def real_root_balls(polynomial: fmpz_poly | fmpq_poly) -> list[arb]:
    """Return the distinct real roots. FLINT marks them by an imaginary part of exactly 0."""
    pairs: Any = polynomial.complex_roots()  # the stubs leave out the multiplicities
    return [root.real for root, _ in pairs if root.imag.is_zero()]


@lru_cache(maxsize=256)
def _real_roots(coefficients: tuple[int, ...], bits: int = _ISOLATING_BITS) -> list[arb]:
    """The real roots in increasing order."""
    with working(bits):
        return sorted(real_root_balls(fmpz_poly(list(coefficients))), key=arb.mid)


@lru_cache(maxsize=1024)
def _refined_root(coefficients: tuple[int, ...], index: int, bits: int) -> arb:
    """Narrow the ball of a simple root by the interval Newton method."""
    root, guard = _real_roots(coefficients)[index], 2 * max(map(int.bit_length, coefficients))
    with working(bits + guard + 64):
        polynomial = arb_poly(list(coefficients))
        slope = polynomial.derivative()
        while root.rel_accuracy_bits() < bits:
            narrower = root.mid() - polynomial(root.mid()) / slope(root)
            if not narrower.rad() < root.rad() / 2:  # other roots are too near
                break
            root = narrower
    return root if root.rel_accuracy_bits() >= bits else _real_roots(coefficients, bits)[index]


def _polynomial_root(root: sp.CRootOf) -> arb:
    coefficients = tuple(int(c) for c in reversed(root.poly.all_coeffs()))
    if root.index >= len(_real_roots(coefficients)):
        raise NotRealError(f"{root} is not a real number.")
    return _refined_root(coefficients, root.index, ctx.prec)


def _power(node: sp.Pow, base: arb, exponent: arb) -> arb:
    if node.exp.is_Integer:
        if node.exp.p > 0 and node.exp.p % 2 == 0 and not base > 0 and not base < 0:
            return arb(0).union(base.abs_upper() ** node.exp.p).nonnegative_part()
        return base**node.exp.p
    if base < 0 and (node.exp.is_Rational or not exponent.contains_integer()):
        raise NotRealError(f"{node} is not a real number: its base is negative.")
    if base >= 0 and not base > 0 and exponent > 0:
        return arb(0).union(base.upper() ** exponent).nonnegative_part()
    return base.sqrt() if node.exp is sp.S.Half else base**exponent


def ball(expr: sp.Expr, values: Mapping[sp.Expr, arb] | None = None) -> arb:
    """Return a ball around the value of `expr`, at the precision set by `working`.

    `values` gives balls for symbols, or for any subexpression. The result is not finite where
    this precision cannot tell. A class joins in by deriving from `SelfEnclosing`.
    """
    known: dict[Any, arb] = dict(values or ())

    def walk(node: sp.Expr) -> arb:
        if node.is_Rational:
            return arb(node.p) / node.q if node.q != 1 else arb(node.p)
        if node not in known:
            known[node] = compute(node)
        return known[node]

    def compute(node: sp.Expr) -> arb:
        if isinstance(node, SelfEnclosing):
            return node._enclose(ctx.prec)
        if node.is_Pow:
            return _power(node, walk(node.base), walk(node.exp))
        if node.func is sp.log:
            argument, *base = map(walk, node.args)
            if argument <= 0:
                raise NotRealError(f"{node} is not a real number: its argument is not positive.")
            return argument.log() / base[0].log() if base else argument.log()
        if node.func is sp.hyper and len(node.ap) == len(node.bq) == 1:
            return walk(node.argument).hypgeom_1f1(walk(node.ap[0]), walk(node.bq[0]))
        if node.func in ON_BALLS:
            return ON_BALLS[node.func](*map(walk, node.args))
        if node.is_Float:
            negative, mantissa, exponent, _ = libmp.mpf_pos(node._mpf_, 0)
            return arb((-int(mantissa) if negative else int(mantissa), int(exponent)))
        if node in _CONSTANTS:
            return _CONSTANTS[node]()
        if isinstance(node, sp.CRootOf):
            return _polynomial_root(node)
        if isinstance(node, sp.AlgebraicNumber):
            return walk(node.as_expr())
        if node in (sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I):
            raise NotRealError(f"{expr} is not a finite real number.")
        raise UndecidedError(f"{node} cannot be evaluated with a guaranteed error.")

    return walk(expr)
