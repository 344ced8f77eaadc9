"""One contour for all rows, scaled by 1 / y, along which each term is read from a table.

At the node w, a term is R(w size / y, shift): a smooth function of the one real log(size / y). So
polynomial pieces of it are tabulated, and a sparse product evaluates and sums every term at once.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from exact_bayes.batch.tails.law import UNDERFLOW, Law, remainder
from exact_bayes.batch.tails.parabola import nodes, settled

_POWERS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)  # each has a contour
_MOST_SHIFTS = 10  # each has a table
_LOWEST, _HIGHEST = -22, 42  # of log(size / y). Above, a term is 0 to working precision.
_PER_UNIT = 8  # pieces in each unit of that logarithm
_MOST_VALUES = 2**18  # in the arrays for one batch of rows, which should stay in cache
_PIECES = (_HIGHEST - _LOWEST) * _PER_UNIT
# By how many e-folds the rule's error is below the integral, and the coefficients in each piece.
_FINE, _COARSE = (30, 8), (22, 5)


class _Contour(NamedTuple):
    scale: float
    step: float
    length: int
    efolds: int
    order: int


@lru_cache(maxsize=64)
def _contour(steepest: int, efolds: int, order: int) -> _Contour:
    """Choose the longest step that integrates exp(w) w^-(steepest + 1), and every milder power."""
    scale = max(0.15 * efolds, steepest / 2)

    def log_error(frequency: float) -> float:
        root = math.sqrt(frequency**2 + 16 * scale * steepest)
        inner = (root - frequency) / (4 * scale)
        at_branch = scale * inner**2 - 2 * steepest * math.log(inner) + frequency * (inner - 1)
        at_branch += math.lgamma(steepest + 1) - steepest * math.log(scale)
        return max(at_branch - 1, frequency - frequency**2 / (4 * scale))

    frequency = next(f for f in range(efolds, 1000) if log_error(f) < -efolds)
    step = 2 * math.pi / frequency
    return _Contour(scale, step, math.ceil(math.sqrt(1 + efolds / scale) / step), efolds, order)


def _parts(values: np.ndarray) -> np.ndarray:
    """Lay out logarithms as their real parts, and then half their imaginary parts."""
    return np.concatenate([values.real, values.imag / 2], axis=-1)


@lru_cache(maxsize=16)
def _table(contour: _Contour, shifts: tuple[float, ...]) -> np.ndarray:
    """A line for each shift, piece and coefficient; then two for the factors that are not terms."""
    s = nodes(contour.step, contour.length)[:, 0]
    w = contour.scale * s**2
    points = np.polynomial.chebyshev.chebpts1(contour.order) / 2
    ratios = np.exp(_LOWEST + (np.arange(_PIECES)[:, None] + 0.5 + points) / _PER_UNIT)
    fit, lines = np.vander(points, increasing=True), []
    for shift in shifts:
        values = _parts(remainder(ratios[:, :, None] * w, shift))
        lines.append(np.linalg.solve(fit, values).reshape(-1, 2 * contour.length))
    weight = np.log(2 * contour.scale * contour.step / np.pi * s)
    return np.vstack([*lines, _parts(w + weight), _parts(-np.log(w))])


def _logarithms(law: Law, contour: _Contour, shifts: tuple[float, ...]) -> np.ndarray:
    """Return the logarithm of the integrand but for its pole: a line for each part at each node."""
    (terms, rows), order, table = law.sizes.shape, contour.order, _table(contour, shifts)
    place = (np.log(law.sizes / law.y).clip(_LOWEST, _HIGHEST - 0.01) - _LOWEST) * _PER_UNIT
    piece = place.astype(np.int32)
    offset = place - piece - 0.5
    piece += np.array([[shifts.index(shift) * _PIECES] for shift in law.shifts], np.int32)
    factors = np.empty((terms * order + 2, rows))
    lines = np.empty(factors.shape, np.int32)
    powers = factors[:-2].reshape(order, terms, rows)[::-1]  # small terms are added first
    powers[0] = (law.sizes > 0) * np.array(law.signs)[:, None]
    for k in range(1, order):
        np.multiply(powers[k - 1], offset, out=powers[k])
    orders = np.arange(order, dtype=np.int32)[::-1, None, None]
    np.add(piece * order, orders, out=lines[:-2].reshape(order, terms, rows))
    factors[-2], factors[-1], lines[-2], lines[-1] = 1, law.power, len(table) - 2, len(table) - 1
    starts = np.arange(0, factors.size + 1, len(factors), dtype=np.int32)
    picks = sparse.csr_array((factors.T.ravel(), lines.T.ravel(), starts), (rows, len(table)))
    return np.ascontiguousarray((picks @ table).T)


def _integral(law: Law, contour: _Contour, shifts: tuple[float, ...]) -> np.ndarray:
    scale, step, length, *_ = contour
    w = scale * nodes(step, length) ** 2
    parts = _logarithms(law, contour, shifts)
    size, tangent = np.exp(parts[:length]), np.tan(parts[length:])  # cheaper than a sine and cosine
    across = w.real - law.y
    squared = across * across
    squared += w.imag**2
    size /= squared
    bulk = np.einsum("ij,ij->j", size, np.sqrt(squared, out=squared))
    last = size[-1] * squared[-1]
    np.multiply(tangent, tangent, out=squared)
    across *= 1 - squared
    tangent *= 2 * w.imag
    across += tangent
    squared += 1
    size /= squared
    total = np.einsum("ij,ij->j", size, across)
    unit = law.power * np.log(law.y) - law.y - law.remainders(1.0)
    error = bulk * (2e-15 * (3 + law.steepest)) + last / 10
    return settled(total, error, unit, law.y, scale, step, law.power)


def _along(law: Law, contour: _Contour, chosen: np.ndarray) -> np.ndarray:
    shifts = tuple(sorted(set(law.shifts)))
    if shifts[0] < 0:  # a singularity right of 0 is nearer to the contour
        room = 1 - (contour.efolds + 1) * contour.step / (2 * np.pi)
        chosen = chosen & (law.edge * law.y <= contour.scale * room**2)
    most = _MOST_VALUES // (len(law.shifts) * contour.order + 2 * contour.length)
    return law.where(chosen, lambda part: _integral(part, contour, shifts), most)


def log_tail(law: Law) -> np.ndarray:
    """Return log P(Y >= y), or NaN where the contour does not suit the row."""
    steepest = next((power for power in _POWERS if power >= law.steepest), None)
    if steepest is None or len(set(law.shifts)) > _MOST_SHIFTS:
        return np.full_like(law.y, np.nan)
    chosen = ((law.sizes == 0) | (law.sizes > math.exp(_LOWEST) * law.y)).all(axis=0)
    # Where the tail is sure to underflow, a shorter rule gives its logarithm's digits.
    far = (law.y > UNDERFLOW + 8 * steepest) & (steepest <= 4)
    fine = _along(law, _contour(steepest, *_FINE), chosen & ~far)
    return np.where(far, _along(law, _contour(steepest, *_COARSE), chosen & far), fine)
