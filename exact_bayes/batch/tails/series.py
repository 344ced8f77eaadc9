"""Where every size is large, Stirling's series makes Y a mixture of gamma variables."""

import numpy as np

from exact_bayes.batch.tails import stirling
from exact_bayes.batch.tails.gamma import log_density, log_upper
from exact_bayes.batch.tails.law import UNDERFLOW, Law, leeway

_LEAST_SIZE = 10
_MOST_VALUES = 2**18  # in the arrays for one batch of rows
_LAST_TERMS = 1e-12  # the most that the last two terms may add, as a share of the smaller tail


def _weights(law: Law, length: int) -> np.ndarray:
    """Return the coefficients of z^-j in the exponential of the terms' sum, for j from 0."""
    inverse = (law.sizes > 0) / np.maximum(law.sizes, _LEAST_SIZE)
    slopes = stirling.slopes(law, inverse, np.empty((length, len(law.y))))
    weights = np.empty((length + 1, len(law.y)))
    weights[0] = 1
    for j in range(1, length + 1):
        np.einsum("ij,ij->j", slopes[:j], weights[j - 1 :: -1], out=weights[j])
        weights[j] *= 1 / j
    return weights


def _mixture(law: Law, length: int) -> np.ndarray:
    """Sum weight_j Q(power + j, y), as Q(power, y) and the steps from each Q to the next."""
    weights = _weights(law, length)
    power = law.power[0] if np.ptp(law.power) == 0 else law.power  # only empty cells change it
    base = log_upper(power, law.y)
    step = np.exp(log_density(power, law.y) - base)
    gained = np.empty((length, len(base)))  # Q(power + j, y) / Q(power, y) - 1, for j from 1
    gained[0] = step
    for j in range(1, length):
        step *= law.y
        step /= power + j
        np.add(gained[j - 1], step, out=gained[j])
    total, change = weights.sum(axis=0), np.einsum("ij,ij->j", weights[1:], gained)
    np.abs(weights, out=weights)
    bulk = np.einsum("ij,ij->j", weights[1:], gained)
    last = np.einsum("ij,ij->j", weights[-2:], gained[-2:])
    logs = base + np.log1p(change / total)
    # The weights' own sum may cancel too, and the steps carry the rounding of log Q.
    rounding = 3e-16 * (bulk * (1 + power) + abs(change) * weights.sum(axis=0) / total)
    error = (last + rounding) / abs(total + change)
    return np.where((total > 0) & (error <= _LAST_TERMS * leeway(logs)), logs, np.nan)


def log_tail(law: Law) -> np.ndarray:
    """Return log P(Y >= y), or NaN where the series does not settle."""
    length, reach = (12, 0.75) if len(law.shifts) <= 16 else (28, 1.5)
    least = np.maximum(law.y / (reach + reach * (law.y > UNDERFLOW)), _LEAST_SIZE)
    chosen = ((law.sizes >= least) | (law.sizes == 0)).all(axis=0)
    return law.where(
        chosen, lambda part: _mixture(part, length), _MOST_VALUES // (length + len(law.shifts))
    )
