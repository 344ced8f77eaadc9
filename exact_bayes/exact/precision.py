"""Working precision without shared state.

FLINT keeps one precision for the whole process, so ball arithmetic runs under one lock. Only
mpmath's stateless routines are called, so `mp.dps` is never read or set.
"""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import flint
from mpmath import libmp
from sympy import Float, Rational

LOCK = threading.RLock()  # also held around SymPy's evalf, which uses mpmath's global context
_FORK_WAIT_SECONDS = 2  # longer than any one question to z3, whose state a fork must not copy
_SMALL = {k: Rational(k) for k in range(-10, 101)}
_forking = threading.local()
_outer_precisions: list[int] = []  # what each open `working` block will put back


def _before_fork() -> None:
    _forking.has_lock = LOCK.acquire(timeout=_FORK_WAIT_SECONDS)


def _after_fork_in_parent() -> None:
    if _forking.has_lock:
        LOCK.release()


def _after_fork_in_child() -> None:
    """Free the lock. The thread that held it does not exist here, so its work is undone."""
    if _forking.has_lock:
        LOCK.release()
        return
    LOCK._at_fork_reinit()  # type: ignore[attr-defined]  # as `logging` and `threading` do
    while _outer_precisions:
        flint.ctx.prec = _outer_precisions.pop()


if os.name == "posix":
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )


def bits_for(digits: int) -> int:
    """Return enough bits to round to `digits` decimal digits, with a margin."""
    return math.ceil(digits * math.log2(10)) + 14


@contextmanager
def working(bits: int) -> Iterator[None]:
    """Run FLINT's ball arithmetic at `bits` bits, and put its precision back afterwards."""
    with LOCK:
        _outer_precisions.append(flint.ctx.prec)
        try:
            flint.ctx.prec = bits
            yield
        finally:
            flint.ctx.prec = _outer_precisions.pop()


def to_fmpq(number: Rational) -> flint.fmpq:
    """Return a SymPy rational as FLINT's."""
    return flint.fmpq(number.p, number.q)


def from_fmpq(number: flint.fmpq) -> Rational:
    """Return FLINT's rational as SymPy's, without reducing it again."""
    p, q = int(number.p), int(number.q)
    return _SMALL[p] if q == 1 and p in _SMALL else Rational.from_coprime_ints(p, q)


def raw_midpoint(ball: flint.arb) -> tuple[int, int, int, int]:
    """Return the exact midpoint of a finite ball in mpmath's raw form."""
    mantissa, exponent = ball.mid().man_exp()
    return libmp.from_man_exp(int(mantissa), int(exponent))


def midpoint(ball: flint.arb) -> Rational:
    """Return the exact midpoint of a finite ball."""
    return Rational(*map(int, libmp.to_rational(raw_midpoint(ball))))  # gmpy2 has its own integers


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
