"""The standardised e-value, which is on the scale of a p-value."""

import sympy as sp
from flint import arb

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.numbers import Number, read_count, read_digits, read_probability
from exact_bayes.exact.precision import bits_for, to_float, working
from exact_bayes.exact.roots import bracket, narrow
from exact_bayes.exact.sign import enclose


def _incomplete(dim: int, x: arb, upper: bool, bits: int) -> arb:
    """A regularised incomplete gamma function of shape dim / 2, at an exact x."""
    precision = bits + 32
    while True:
        with working(precision):
            value = (x.gamma_upper if upper else x.gamma_lower)(arb(dim) / 2, regularized=1)
        if value.rel_accuracy_bits() >= bits:
            return value
        precision *= 2


def _at_a_point(tail: arb, upper: bool, dim: int, codim: int, bits: int) -> arb:
    """Q(codim, Q^-1(dim, ev)), where `tail` is ev if `upper`, and else 1 - ev."""
    if not tail > 0:
        return arb(0 if upper else 1)
    with working(64):
        size = float(abs(tail.log())) + dim
    bits += int(size).bit_length() + 8  # the slope of log sev in log x is about that size

    def excess(u: arb) -> arb:
        ratio = (_incomplete(dim, u.exp().mid(), upper, bits + 16) / tail).log()
        return -ratio if upper else ratio

    with working(bits + 48):
        start = arb(size - dim / 2 if upper else dim / 2).log().mid()
        x = narrow(excess, *bracket(excess, start), arb((1, -bits))).exp()
        return _incomplete(codim, x.lower(), True, bits).union(
            _incomplete(codim, x.upper(), True, bits)
        )


def standardised(below: arb, above: arb, dim: int, codim: int, bits: int) -> arb:
    """Return sev from the balls for ev and 1 - ev. Its radius covers theirs."""
    if codim == dim or below.is_zero() or above.is_zero():
        return below
    upper = bool(below.mid() < 0.5)
    tail = below if upper else above
    with working(bits + 48):
        ends = tail.lower(), tail.upper().min(1 - arb((1, -bits)))
        low, high = (_at_a_point(end, upper, dim, codim, bits) for end in ends)
        return low.union(high)


def sev(ev: Number, dim: int, dim_null: int, *, digits: int = DEFAULT_DIGITS) -> sp.Float:
    """Return Q(dim - dim_null, Q^-1(dim, ev)), where Q(d, .) is the chi-square upper tail.

    `ev` is the e-value in favour of H. Results have this as `.sev`; use it for a printed e-value.

    >>> sev(1 - 0.682, dim=2, dim_null=1, digits=7)
    0.1300919
    """
    value, digits = read_probability(ev, "the e-value"), read_digits(digits)
    dim, dim_null = read_count(dim, "dim"), read_count(dim_null, "dim_null")
    if dim_null >= dim:
        raise InputError(f"sev needs dim_null below dim, and they are {dim_null} and {dim}.")
    bits = bits_for(digits) + 16
    while True:
        found = standardised(
            enclose(value, bits), enclose(1 - value, bits), dim, dim - dim_null, bits
        )
        if found.is_zero() or found.rel_accuracy_bits() >= bits_for(digits) - 6:
            return to_float(found, digits)
        bits *= 2
