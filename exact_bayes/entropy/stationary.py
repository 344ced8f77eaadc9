"""Enclose the minimum of a smooth convex function of a few unknowns, from a guess in floats.

With u = z A, the gradient is A f(u) - b and the Hessian is A diag(f'(u)) A'. A mixture has
f(u) = log(u / target), and an exponential tilt has f(u) = target exp(u). Where the Hessian is at
least mu, no point is further than |gradient| / mu from the minimum.

The gradient is evaluated in balls. The bound mu comes from sums of products of floats, each of
which is allowed a relative error of `ROUNDING`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq_mat

from exact_bayes.exact.linear import Row
from exact_bayes.exact.precision import working

#: A sum of 10^4 products rounds by under 2^-39, and a float is within 2^-36 of the number it means.
ROUNDING = 2.0**-30
_GUARD_BITS = 48
_LEAST_GAIN = 8  # bits in one step, which gains about 45 unless the problem is nearly singular


class NotRegular(Exception):
    """The problem is singular or on a boundary, or too near that for floats to see."""


def require(condition: Any) -> None:
    """Give up the short route unless a condition holds. Any comparison with NaN fails."""
    if not condition:
        raise NotRegular


class LinearMinimum:
    """The one z at which the gradient vanishes. `matrix` is A, and `right` is b, or None for 0.

    With no b the problem is a mixture, and otherwise a tilt. Raises `NotRegular` unless it proves
    that A has independent rows and that z exists.
    """

    def __init__(
        self,
        matrix: fmpq_mat,
        floats: np.ndarray,
        target: Row,
        right: Row | None,
        guess: np.ndarray,
    ) -> None:
        self._exact: tuple[Any, ...] = (
            matrix,
            fmpq_mat([target]),
            right and fmpq_mat([right]).transpose(),
        )
        self._floats, self._is_mixture = floats, right is None
        self._point = arb_mat([guess.tolist()])
        self._inverse: Any = None
        self._travelled = arb(0)
        #: The correct leading bits of each of the `cells`, and for a mixture of each unknown.
        self.bits = 0

    def _bound_curvature(self, cells: list[arb]) -> None:
        """Find mu, and how far from the first point it holds, for unknowns scaled by `_sizes`."""
        rough = np.array(list(map(float, cells)))
        require(rough.min() > 1e-200)
        roots = np.sqrt(rough)
        factor = self._floats / roots if self._is_mixture else self._floats * roots
        sizes = np.sqrt((factor * factor).sum(axis=1))[:, None]
        factor /= sizes
        inverse = np.linalg.inv(factor @ factor.T)
        partner = inverse @ factor
        # If |factor partner' - I| < 1/10, no singular value of the factor is below 0.9 / |partner|.
        miss, length = (factor @ partner.T).ravel(), float(np.vdot(partner, partner))
        miss[:: len(sizes) + 1] -= 1
        require(length < 1e12)
        require(math.sqrt(miss @ miss) + ROUNDING * math.sqrt(len(sizes) * length) < 0.1)
        #: Each cell's share of the curvature, which is 1 where the equations alone fix the cell.
        self.leverages = (factor * partner).sum(axis=0)
        # A move of length r changes a cell by a factor within exp(reach r). Up to reach r = 1/4,
        # the Hessian keeps 3/4 of its size.
        self._reach = arb(1.01 * math.sqrt(((factor * factor).sum(axis=0) / rough).max()))
        self._slack = arb(2 * length * math.sqrt(len(sizes)))  # 1 / mu, for the largest partial
        self._sizes = list(map(arb, sizes.ravel().tolist()))
        self._inverse = arb_mat((inverse / sizes / sizes.T).tolist())

    def refine(self, bits: int) -> None:
        """Take Newton steps with the first Hessian, until there are so many correct bits."""
        with working(bits + _GUARD_BITS):
            matrix, target, right = (part and arb_mat(part) for part in self._exact)
            target, size = target.entries(), matrix.ncols()
            while self.bits < bits:
                sums = (self._point * matrix).entries()
                if self._is_mixture:
                    cells, self.logs = sums, list(map(arb.log, map(arb.__truediv__, sums, target)))
                    gradient = matrix * arb_mat(size, 1, self.logs)
                else:
                    cells, self.logs = list(map(arb.__mul__, map(arb.exp, sums), target)), sums
                    gradient = matrix * arb_mat(size, 1, cells) - right
                if self._inverse is None:
                    self._bound_curvature(cells)
                partials = list(map(arb.__truediv__, gradient.entries(), self._sizes))
                require(all(map(arb.is_finite, partials)))
                distance = max(map(arb.abs_upper, partials)) * self._slack
                # A step is no longer than that distance, and the minimum is within twice it.
                self._travelled += 2 * distance
                require(self._travelled * self._reach < 0.25)
                self._keep(cells, distance, bits)
                self._point = (self._point - (self._inverse * gradient).transpose()).mid()

    def _keep(self, cells: list[arb], distance: arb, wanted: int) -> None:
        pairs = zip(self._point.entries(), self._sizes, strict=True)
        error = arb(0, distance.abs_upper())
        unknowns = [value + error / size for value, size in pairs]
        factor = 1 + 2 * self._reach * error
        bits = min(map(arb.rel_accuracy_bits, [factor, *(unknowns if self._is_mixture else ())]))
        bits = min(bits, wanted + _GUARD_BITS // 2) - 3  # a quotient of such balls has as many
        require(bits >= min(wanted, self.bits + _LEAST_GAIN))
        self.bits, self.unknowns = bits, unknowns
        #: A ball around what each of the `logs` lacks of its value at the minimum.
        self.log_error = factor.log()
        #: The distribution is `cells` times `factor`: u over its sum, or f(u) for a tilt.
        self.cells, self.factor = cells, factor / sum(unknowns) if self._is_mixture else factor

    def cell(self, place: int) -> arb:
        """Return a ball around one cell of the distribution. Call it within `working`."""
        return self.cells[place] * self.factor

    def share(self, place: int) -> arb:
        """Return a ball around a fraction of a mixture, or a cell of a tilt, within `working`."""
        return self.unknowns[place] / sum(self.unknowns) if self._is_mixture else self.cell(place)

    def distance(self) -> arb:
        """Return a ball around the divergence from the target, within `working`."""
        if self._is_mixture:
            return -sum(self.unknowns, arb(0)).log()
        return sum(map(arb.__mul__, self.unknowns, self._exact[2].entries()), arb(0))

    def float_shares(self) -> list[float]:
        """Return the float nearest to each share."""
        with working(self.bits):
            if not self._is_mixture:  # the middle of `factor` is 1
                return list(map(float, self.cells))
            whole = sum(self.unknowns)
            return [float(amount / whole) for amount in self.unknowns]
