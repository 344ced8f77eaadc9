"""Tail probabilities over arrays, from a transform given as data. This knows no statistics."""

import numpy as np

from exact_bayes.batch.tails import saddle, series, tabulated
from exact_bayes.batch.tails.law import Law

#: Each returns log P(Y >= y), or NaN where it cannot vouch for that. The fastest is first.
_METHODS = (series.log_tail, tabulated.log_tail, saddle.log_tail)

#: The ways in which a row can get its value. Arrays hold positions in this.
ROUTES = ("closed form", "series", "fixed contour", "adaptive contour", "single test")
SINGLE_TEST = len(ROUTES) - 1


def log_tail(law: Law) -> tuple[np.ndarray, np.ndarray]:
    """Return log P(Y >= y) for each row, or NaN where no method can, and the route it took.

    The logarithm has its digits near 0 too, so it holds both tails. Here Y is exponential:

    >>> law = Law(np.array([0.0, 2.5]), np.ones(2), np.full((1, 2), 1e15), (1.0,), (1,), 1)
    >>> log_tail(law)[0].round(12).tolist()
    [0.0, -2.5]
    """
    logs = np.where(law.y == 0, 0.0, np.nan)
    routes = (law.y != 0) * np.uint8(SINGLE_TEST)
    left = np.flatnonzero(law.y > 0)
    for route, method in enumerate(_METHODS, 1):
        if left.size:
            found = method(law.take(left))
            logs[left], routes[left] = found, route
            left = left.compress(~(found <= 0))
    logs[left], routes[left] = np.nan, SINGLE_TEST
    return logs, routes


__all__ = ["ROUTES", "SINGLE_TEST", "Law", "log_tail"]
