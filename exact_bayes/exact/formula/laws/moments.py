"""The sums and products of which the moments of laws are made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import comb, prod

from flint import fmpz

from exact_bayes.exact.formula.terms import Term, add, call, mul

_LONGEST_PRODUCT = 20  # factors of a moment that are written out


def normal_moment(order: int, mean: Term, variance: Term) -> Term:
    """Return the mean of x^order under a normal law."""
    return shifted(order, mean, lambda j: mul(*[variance] * (j // 2)) * prod(range(1, j, 2)), 2)


def shifted(order: int, centre: Term, about: Callable[[int], Term], step: int = 1) -> Term:
    """Return a moment from those `about` a centre. With a `step` of 2, the odd ones are 0."""
    powers = range(0, order + 1, step)
    return add(*(mul(*[centre] * (order - j), about(j)) * comb(order, j) for j in powers))


def in_falling_powers(order: int) -> Iterator[tuple[int, int]]:
    """Yield each k, with the coefficient of x (x - 1) ... (x - k + 1) in x^order."""
    return ((k, int(fmpz.stirling_s2(order, k))) for k in range(min(order, 1), order + 1))


def by_factorial_moments(moment: Callable[..., Term]) -> Callable[..., Term]:
    """Return what gives the mean of a power, from what gives that of x (x - 1) ... (x - k + 1)."""

    def of_power(order: int, *parameters: Term) -> Term:
        if order < 2:
            return moment(order, *parameters)
        return add(*(moment(k, *parameters) * c for k, c in in_falling_powers(order)))

    return of_power


def falling(x: Term, count: int) -> Term:
    """Return x (x - 1) ... (x - count + 1)."""
    return mul(*(x - j for j in range(count)))


def rising(x: Term, count: int) -> Term:
    """Return x (x + 1) ... (x + count - 1), for a positive x."""
    if count > _LONGEST_PRODUCT:
        return call("gamma", x + count) / call("gamma", x)
    return mul(*(x + j for j in range(count)))


def beta_moment(order: int, a: Term, b: Term) -> Term:
    """Return the mean of x^order under a Beta law."""
    return rising(a, order) / rising(a + b, order)
