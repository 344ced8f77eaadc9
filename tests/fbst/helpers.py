"""Routes to an e-value that share no code with the package."""

import mpmath
import numpy as np
from scipy.optimize import minimize

MP = mpmath.mp.clone()
MP.dps = 60
DRAWS = 200_000


def agrees(value, expected, digits=None):
    """Is `value` within one unit of the last of `digits` digits, or of the last printed one?"""
    if digits is None:
        digits = len(expected.partition("e")[0].replace(".", "").lstrip("-0"))
    truth = MP.mpf(str(expected))
    unit = MP.mpf(10) ** (MP.floor(MP.log10(abs(truth))) - digits + 1)
    return abs(MP.mpf(str(value)) - truth) <= unit


def highest(function, *starts):
    """The best value that Nelder-Mead finds from any of the starts."""
    options = {"xatol": 1e-10, "fatol": 1e-12, "maxiter": 20_000, "maxfev": 20_000}
    with np.errstate(all="ignore"):
        runs = [
            minimize(
                lambda x: np.nan_to_num(-function(*x), nan=1e300),
                start,
                method="Nelder-Mead",
                options=options,
            )
            for start in starts
        ]
    return -min(run.fun for run in runs)


def assert_sampled(result, log_surprises, log_s_star):
    """The e-value is within four standard errors of the share of draws at or below s*."""
    share = np.mean(log_surprises <= log_s_star)
    assert 0.001 < share < 0.999, "choose data for which sampling can tell"
    assert abs(float(result) - share) < 4 * np.sqrt(share * (1 - share) / len(log_surprises))


def beta_evalue(a, b, p, powers=None):
    """The two tails of Beta(a, b) outside the level set of x^i (1 - x)^j through p."""
    i, j = powers or (a - 1, b - 1)
    odds, mode = MP.log(MP.mpf(p) / (1 - MP.mpf(p))), MP.log(MP.mpf(i) / j)

    def height(u):  # at the log odds u
        return i * u - (i + j) * MP.log1p(MP.exp(u))

    near, far = mode, MP.mpf(10**4 if odds < mode else -(10**4))
    for _ in range(200):
        middle = (near + far) / 2
        near, far = (middle, far) if height(middle) > height(odds) else (near, middle)
    left, right = 1 / (1 + MP.exp(-min(odds, near))), 1 / (1 + MP.exp(max(odds, near)))
    return MP.betainc(a, b, 0, left, regularized=True) + MP.betainc(
        b, a, 0, right, regularized=True
    )
