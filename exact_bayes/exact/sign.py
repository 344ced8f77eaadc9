"""The sign and the digits of an exact real number.

SymPy's comparisons and `evalf` can be wrong (it holds that log(1 + 10^-10) > 0 is false), so
everything that the package reports rests on this module: balls at rising precision show that a
number is not zero, and exact tests show that it is.
"""

from collections.abc import Callable
from typing import TypeAlias

import sympy as sp
from flint import arb, fmpq

from exact_bayes.exact.balls import SelfEnclosing, ball
from exact_bayes.exact.errors import InputError, NotRealError, UndecidedError
from exact_bayes.exact.precision import bits_for, to_float, working
from exact_bayes.exact.zero import proves_zero

Comparable: TypeAlias = sp.Expr | arb | fmpq | int

_BITS_BEFORE_ZERO_TEST = 256
_MOST_EXTRA_BITS = 1 << 15
_LONGEST_SHOWN = 1000  # bits


def _vanishing_parts(expr: sp.Expr) -> dict[sp.Expr, arb]:
    """Find the arguments that are exactly 0, where a root or a step would blur any ball."""
    zeros: dict[sp.Expr, arb] = {}

    def visit(node: sp.Expr) -> None:
        if isinstance(node, sp.CRootOf | SelfEnclosing):
            return
        for argument in node.args:
            visit(argument)
        if node.is_Pow or isinstance(node, sp.sign | sp.log):
            argument = node.args[0]
            if ball(argument, zeros).contains(0) and proves_zero(argument):
                if node.func is sp.log or (node.is_Pow and ball(node.exp, zeros) < 0):
                    raise NotRealError(f"{node} is not defined: {argument} is 0.")
                zeros[argument] = arb(0)

    visit(expr)
    return zeros


def _refine(expr: sp.Expr, bits: int, good: Callable[[arb], bool]) -> arb:
    """Raise the precision until the ball is `good`, or the number is shown to be 0."""
    if expr.free_symbols:
        raise InputError(f"{expr} has symbols in it, and a number is needed here.")
    extra, zeros = 16, None
    while True:
        with working(bits + extra):
            value = ball(expr, zeros)
            if value.is_zero() or (value.is_finite() and good(value)):
                return value
            if extra >= _BITS_BEFORE_ZERO_TEST and zeros is None:
                zeros = _vanishing_parts(expr)
                value = ball(expr, zeros)
                if value.is_finite() and value.contains(0) and proves_zero(expr):
                    return arb(0)
        if extra > _MOST_EXTRA_BITS and extra > 4 * longest_integer(expr):
            # Such a number prints by its digits, which are what is missing.
            shown = "an implicit number" if isinstance(expr, SelfEnclosing) else expr
            if longest_integer(expr) > _LONGEST_SHOWN:
                shown = "a very long number"
            raise UndecidedError(
                f"Could not tell {shown} from 0 at {bits + extra:,} bits, nor prove that it is 0."
            )
        extra *= 4


def subexpressions(expr: sp.Expr) -> list[sp.Expr]:
    """Return every subexpression, but not those of a `CRootOf`, which are slow to build."""
    nodes = [expr]
    for node in nodes:
        if not isinstance(node, sp.CRootOf):
            nodes.extend(node.args)
    return nodes


def longest_integer(expr: sp.Expr, in_roots: bool = True) -> int:
    """Return the bits in the longest integer of `expr`: cancellation can go about that deep.

    `in_roots` says whether the coefficients of a `CRootOf` count.
    """
    numbers = subexpressions(expr)
    if in_roots:
        numbers += [c for n in numbers if isinstance(n, sp.CRootOf) for c in n.poly.all_coeffs()]
    return max(
        (max(r.p.bit_length(), r.q.bit_length()) for r in numbers if r.is_Rational), default=0
    )


def enclose(expr: sp.Expr, bits: int) -> arb:
    """Return a ball around `expr` with `bits` correct leading bits, or exactly 0."""
    return _refine(expr, bits, lambda value: value.rel_accuracy_bits() >= bits)


def sign(expr: sp.Expr | int) -> int:
    """Return -1, 0 or 1, with proof, or raise `UndecidedError`.

    >>> from sympy import Rational, log
    >>> sign(log(1 + Rational(1, 10**10))), sign(log(6) - log(2) - log(3))
    (1, 0)
    """
    if isinstance(expr, int):
        return (expr > 0) - (expr < 0)
    if expr.is_Rational:
        return sign(expr.p)
    if expr is sp.oo or expr is sp.S.NegativeInfinity:
        return 1 if expr is sp.oo else -1
    value = _refine(expr, 48, lambda value: not value.contains(0))
    return (value > 0) - (value < 0)


def proved_order(left: sp.Expr, right: sp.Expr) -> int:
    """Return the sign of `left - right`, or raise `UndecidedError`. Either may be infinite."""
    if left.is_Rational and right.is_Rational:
        return sign(left.p * right.q - right.p * left.q)  # no gcd
    return 0 if left == right else sign(left - right)


def compare(left: Comparable, right: Comparable = 0) -> int | None:
    """Return -1, 0 or 1 as `left` is below, at or above `right`, or None if that is not known.

    Rationals are compared exactly, and SymPy constants as by `sign`. Balls that overlap give None.
    A caller that cannot go on without an answer uses `proved_order`.

    >>> compare(fmpq(1, 3), fmpq(1, 2)), compare(sp.log(4), 2 * sp.log(2)), compare(arb(0, 1))
    (-1, 0, None)
    """
    if isinstance(left, sp.Expr) or isinstance(right, sp.Expr):
        try:
            return proved_order(
                *(sp.Integer(x) if isinstance(x, int) else x for x in (left, right))
            )
        except UndecidedError:
            return None
    if left > right:
        return 1
    if left < right:
        return -1
    return 0 if left == right else None  # balls are equal only if both are exact


def to_digits(expr: sp.Expr, digits: int) -> sp.Float:
    """Return `expr` with `digits` significant digits, all of them right.

    >>> from sympy import Rational, log
    >>> to_digits(log(1 + Rational(1, 10**200)), 5)
    1.0000e-200
    """
    return to_float(enclose(expr, bits_for(digits)), digits)


def as_float(expr: sp.Expr) -> float:
    """Return the float nearest to `expr`, which `float(expr)` can miss."""
    return float(expr) if expr.is_Number and not expr.is_Rational else float(enclose(expr, 64))
