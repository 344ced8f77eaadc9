"""Real roots: all those of a rational polynomial, and the one in a bracket."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from flint import arb, fmpq_poly

from exact_bayes.exact.balls import ball, real_root_balls
from exact_bayes.exact.errors import NotRealError, UndecidedError
from exact_bayes.exact.implicit import ImplicitNumber, polynomial_root
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import compare, longest_integer, sign

_LONGEST_RADICAND = 128  # bits; SymPy tries to factor what it takes a root of
_ATTEMPTS = 6


def real_roots(polynomial: fmpq_poly) -> list[tuple[sp.Expr, int]]:
    """Return each real root, exactly, with its multiplicity, in no set order.

    >>> real_roots(fmpq_poly([2, 0, -1]) * fmpq_poly([1, 0, 1]))
    [(-sqrt(2), 1), (sqrt(2), 1)]
    """
    found: list[tuple[sp.Expr, int]] = []
    for factor, multiplicity in polynomial.numer().factor()[1]:
        coefficients = [int(c) for c in reversed(factor.coeffs())]
        a, b, *rest = coefficients
        if not rest:
            roots = [sp.Rational(-b, a)]
        elif (
            len(rest) == 1 and (square := b * b - 4 * a * rest[0]).bit_length() < _LONGEST_RADICAND
        ):
            roots = [(side * sp.sqrt(square) - b) / (2 * a) for side in (-1, 1) if square > 0]
        else:
            with working(53):
                count = len(real_root_balls(factor))
            roots = [polynomial_root(coefficients, index) for index in range(count)]
        found += [(root, multiplicity) for root in roots]
    return found


def square_root(value: sp.Expr) -> sp.Expr:
    """Return the root of a constant that is not negative, at once even if its integers are long."""
    long = longest_integer(value) > _LONGEST_RADICAND
    if long and value.is_Rational:
        return (
            polynomial_root([value.q, 0, -value.p], 1) if not _is_square(value) else sp.sqrt(value)
        )
    return sp.Pow(value, sp.S.Half, evaluate=not long and not value.is_Add)


def _is_square(value: sp.Rational) -> bool:
    return all(sp.integer_nthroot(part, 2)[1] for part in (value.p, value.q))


def narrow(f: Callable[[arb], arb], low: arb, high: arb, tolerance: arb) -> arb:
    """Return a ball around a root of `f`, which must have opposite signs at `low` and `high`.

    This is false position with the Illinois rule, and bisection where that stalls. The ball's
    radius is below `tolerance`, unless the signs of `f` are in doubt over a wider stretch.
    """
    a, b = low.mid(), high.mid()
    at_a, at_b = f(a), f(b)
    width, stalls = abs(b - a), 0
    while abs(b - a) > 2 * tolerance:
        x = ((a * at_b - b * at_a) / (at_b - at_a)).mid()
        if stalls >= 3 or not (x - a) * (x - b) < 0:
            x = ((a + b) / 2).mid()
        elif abs(x - b) < tolerance:  # step past the root, so that the far end closes in too
            x = (b + tolerance * (a - b).sgn()).mid()
        at_x = f(x)
        if not compare(at_x) or not (x - a) * (x - b) < 0:
            flanked = f((x - tolerance).mid()) * f((x + tolerance).mid()) < 0
            return x + arb(0, 2 * tolerance) if flanked else a.union(b)
        if (at_x > 0) == (at_b > 0):
            at_a /= 2
        else:
            a, at_a = b, at_b
        b, at_b = x, at_x
        width, stalls = (abs(b - a), 0) if abs(b - a) * 2 < width else (width, stalls + 1)
    return a.union(b)


def bracket(f: Callable[[arb], arb], start: arb) -> tuple[arb, arb]:
    """Step out from `start` until the increasing function `f` changes sign."""
    stride = arb(-1 if f(start) > 0 else 1)
    for _ in range(64):
        ahead = f(start + stride) * stride
        if ahead > 0:
            return start - stride / 4, start + stride
        if ahead < 0:
            start += stride
        stride *= 2
    raise UndecidedError("No root was found in any bracket.")


class Ordered:
    """A mixin for the system of an `ImplicitNumber`, which SymPy sorts in a sum."""

    def unfold(self, quantity: object) -> sp.Expr:
        """No quantity here is a formula in the others."""
        return ImplicitNumber(self, quantity)  # type: ignore[arg-type]

    def __lt__(self, other: object) -> bool:
        return hash(self) < hash(other)

    def __gt__(self, other: object) -> bool:
        return hash(self) > hash(other)


@dataclass(frozen=True)
class RootBetween(Ordered):
    """The one root of a function between two rationals at which it has opposite signs."""

    low: sp.Rational
    high: sp.Rational

    def at(self, x: arb) -> arb:
        """Return the function's value."""
        raise NotImplementedError

    def enclose(self, quantity: object, bits: int) -> arb:
        return self._within(-(-bits // 128) * 128)

    @lru_cache(maxsize=4096)  # noqa: B019  (sorting and integrating ask for a root often)
    def _within(self, bits: int) -> arb:
        for attempt in range(_ATTEMPTS):
            with working((bits + 64) << attempt):
                low, high = ball(self.low), ball(self.high)
                tolerance = abs(low).max(abs(high)) / arb(2) ** ((bits + 8) << attempt)
                root = narrow(self.at, low, high, tolerance)
            if root.rel_accuracy_bits() >= bits:
                break
        return root


@dataclass(frozen=True)
class _OfFormula(RootBetween):
    function: sp.Expr
    unknown: sp.Symbol

    def at(self, x: arb) -> arb:
        return ball(self.function, {self.unknown: x})

    def describe(self, quantity: object) -> tuple[sp.Expr, tuple[sp.Eq, ...]]:
        return self.unknown, (sp.Eq(self.function, 0, evaluate=False),)


def _vanishes_at_0(function: sp.Expr, unknown: sp.Symbol) -> bool:
    """Is 0 a root to 300 digits? No ball around 0 has right leading bits, so it is then taken as 0.

    Where the function has no value at 0, its sign must change within 2^-4096 of it.
    """

    def at(x: arb, bits: int) -> arb:
        with working(bits), suppress(NotRealError):
            return ball(function, {unknown: x})
        return arb.nan()

    values = (at(arb(0), bits) for bits in (96, 1024))
    if all(value.is_finite() and value.contains(0) for value in values):
        return True
    return {compare(at(arb((side, -4096)), 8192)) for side in (-1, 1)} == {-1, 1}


def root_between(
    function: sp.Expr, unknown: sp.Symbol, low: sp.Rational, high: sp.Rational
) -> sp.Expr:
    """Return, as an exact number, the one root of `function` between `low` and `high`.

    The function must be continuous there, with opposite signs at the two ends.

    >>> x = sp.Symbol("x")
    >>> root_between(sp.cos(x) - x, x, sp.S.Zero, sp.S.One)
    Implicit(0.739085133215161)
    """
    if sign(low) <= 0 <= sign(high) and _vanishes_at_0(function, unknown):
        return sp.S.Zero
    return ImplicitNumber(_OfFormula(low, high, function, unknown), 0)
