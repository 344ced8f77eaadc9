"""Working precision without shared state.

FLINT keeps one precision for the whole process, so ball arithmetic runs under one lock. Only
mpmath's stateless routines are called, so `mp.dps` is never read or set.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import flint
from mpmath import libmp
from sympy import Float, Rational

LOCK = threading.RLock()  # also held around SymPy's evalf, which uses mpmath's global context


def bits_for(digits: int) -> int:
    """Return enough bits to round to `digits` decimal digits, with a margin."""
    return math.ceil(digits * math.log2(10)) + 14


@contextmanager
def working(bits: int) -> Iterator[None]:
    """Run FLINT's ball arithmetic at `bits` bits, and put its precision back afterwards."""
    with LOCK:
        before = flint.ctx.prec
        flint.ctx.prec = bits
        try:
            yield
        finally:
            flint.ctx.prec = before


def to_fmpq(number: Rational) -> flint.fmpq:
    """Return a SymPy rational as FLINT's."""
    return flint.fmpq(number.p, number.q)


def from_fmpq(number: flint.fmpq) -> Rational:
    """Return FLINT's rational as SymPy's, without reducing it again."""
    return Rational.from_coprime_ints(int(number.p), int(number.q))


def raw_midpoint(ball: flint.arb) -> tuple[int, int, int, int]:
    """Return the exact midpoint of a finite ball in mpmath's raw form."""
    mantissa, exponent = ball.mid().man_exp()
    return libmp.from_man_exp(int(mantissa), int(exponent))


def midpoint(ball: flint.arb) -> Rational:
    """Return the exact midpoint of a finite ball."""
    return Rational(*libmp.to_rational(raw_midpoint(ball)))


def exactly(ball: flint.arb) -> Float:
    """Return the exact midpoint of a finite ball as a `Float`, which is small at any exponent."""
    raw = raw_midpoint(ball)
    return Float._new(raw, max(raw[3], 53))


def to_float(ball: flint.arb, digits: int) -> Float:
    """Return the midpoint of a ball as a `Float` that prints its `digits` digits, rounded once."""
    fine, bits = raw_midpoint(ball), libmp.dps_to_prec(digits)
    printed = libmp.to_str(fine, digits)
    # The nearest binary number may lie across a decimal tie. Its other neighbour then does not.
    for rounding in (libmp.round_nearest, libmp.round_floor, libmp.round_ceiling):
        rounded = libmp.mpf_pos(fine, bits, rounding)
        if libmp.to_str(rounded, digits) == printed:
            break
    return Float._new(rounded, bits, zero=False)
