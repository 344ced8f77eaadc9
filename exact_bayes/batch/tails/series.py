"""Where every size is large, Stirling's series makes Y a mixture of gamma variables."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from flint import fmpq, fmpq_poly

from exact_bayes.batch.tails.gamma import log_density, log_upper
from exact_bayes.batch.tails.law import UNDERFLOW, Law, leeway

_LEAST_SIZE = 10
_MOST_VALUES = 2**18  # in the arrays for one batch of rows
_LAST_TERMS = 1e-12  # the most that the last two terms may add, as a share of the smaller tail


@lru_cache(maxsize=256)
def _stirling(shift: float, length: int) -> list[float]:
    """k times the coefficient of u^-k in R(u, shift), for k from 1."""
    at = fmpq(*Fraction(shift).as_integer_ratio())
    return [
        float(fmpq_poly.bernoulli_poly(k + 1)(at) * (-1) ** (k + 1) / (k + 1))
        for k in range(1, length + 1)
    ]


def _weights(law: Law, length: int) -> np.ndarray:
    """Return the coefficients of z^-j in the exponential of the terms' sum, for j from 0."""
    factors = np.array([_stirling(shift, length) for shift in law.shifts]).T * law.signs
    inverse = np.divide(1, law.sizes, out=np.zeros_like(law.sizes), where=law.sizes > 0)
    powers, slopes = inverse.copy(), np.empty((length, len(law.y)))
    weights = np.ones((length + 1, len(law.y)))
    for j in range(1, length + 1):
        np.einsum("i,ij->j", factors[j - 1], powers, out=slopes[j - 1])
        powers *= inverse
        np.einsum("ij,ij->j", slopes[:j], weights[j - 1 :: -1], out=weights[j])
        weights[j] /= j
    return weights


def _mixture(law: Law, length: int) -> np.ndarray:
    """Sum weight_j Q(power + j, y), as Q(power, y) and the steps from each Q to the next."""
    weights = _weights(law, length)
    base = log_upper(law.power, law.y)
    step = np.exp(log_density(law.power, law.y) - base)
    gained, change, bulk, last = (np.zeros_like(base) for _ in range(4))
    for j in range(1, length + 1):
        gained += step  # Q(power + j, y) / Q(power, y) - 1
        term = weights[j] * gained
        change += term
        bulk += np.abs(term, out=term)
        if j >= length - 1:
            last += term
        step *= law.y
        step /= law.power + j
    total = weights.sum(axis=0)
    logs = base + np.log1p(change / total)
    # The weights' own sum may cancel too, and the steps carry the rounding of log Q.
    rounding = 3e-16 * (bulk * (1 + law.power) + abs(change) * abs(weights).sum(axis=0) / total)
    error = (last + rounding) / abs(total + change)
    return np.where((total > 0) & (error <= _LAST_TERMS * leeway(logs)), logs, np.nan)


def log_tail(law: Law) -> np.ndarray:
    """Return log P(Y >= y), or NaN where the series does not settle."""
    length, reach = (12, 0.75) if len(law.shifts) <= 16 else (28, 1.5)
    least = np.where(law.sizes > 0, law.sizes, np.inf).min(axis=0)
    chosen = (least >= _LEAST_SIZE) & (law.y <= reach * least * (1 + (law.y > UNDERFLOW)))
    return law.where(
        chosen, lambda part: _mixture(part, length), _MOST_VALUES // (length + len(law.shifts))
    )
