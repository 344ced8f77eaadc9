"""The peaks and the samplers of a log density that is partly a Python function."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import sympy as sp

from exact_bayes.exact.errors import InputError, UndecidedError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.models.numeric.modes import LogDensity, Modes, Peak, find_modes
from exact_bayes.models.numeric.sampler import REPLICATES, ImportanceSampler, progress, sobol
from exact_bayes.models.space import Space
from exact_bayes.numerics.mixture import effective_size
from exact_bayes.numerics.rays import along_rays

Replicate = tuple[np.ndarray, np.ndarray]  # rows, and their log weights

# The least shares of effective points, inside and outside the level set, at which rays are used.
# A concave log density has no arm or second peak that they could miss.
_EVEN = {True: (0.02, 0.02), False: (0.7, 0.2)}
# Distances from the main peak, in its widths. The short ones serve a peak that lies against a wall.
_PROBES = np.concatenate([np.geomspace(1e-3, 1, 128), np.ones(384)])
_TOWARDS_EDGE = np.arange(0, 48, 2)  # in u, where 37 is the last bit of a float
_NEGLIGIBLE = 7  # a fall in log density, past which the mass is well below the sampling error


class FunctionModes(Modes):
    """A kernel plus a function of rows of coordinates. A concave one may come with its `peak`."""

    def __init__(
        self,
        space: Space,
        kernel: sp.Expr,
        function: Callable[[np.ndarray], np.ndarray],
        peak: Peak | None = None,
    ) -> None:
        super().__init__(space, kernel)
        self.function, self.is_concave = function, peak is not None
        if peak:
            self.peaks = [peak]
        self._last: tuple[object, list[Replicate] | None] = None, None

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in vars(self).items() if k != "sampler"} | {"_last": (None, None)}

    def _with_function(self, formula: LogDensity, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a formula plus the function at rows of u, and the function alone."""
        with np.errstate(all="ignore"):
            own = self.function(self.chart.points(u.reshape(-1, u.shape[-1])))
            own = np.where(own < np.inf, own, -np.inf).reshape(u.shape[:-1])
            return formula(u) + own, own

    def log_density_of(self, formula: sp.Expr, jacobian: bool = True) -> LogDensity:
        plain = super().log_density_of(formula, jacobian)
        return lambda u: self._with_function(plain, u)[0]

    def require_no_overflow(self) -> None:
        """Refuse a function that is +inf on a region near its main peak.

        Elsewhere +inf counts as no density, which suits a pole at one point or a far tail.
        """
        peak, chart = self.peaks[0], self.chart
        widths = np.where(chart.whole, peak.widths, np.minimum(peak.widths, 2))
        steps = np.random.default_rng(0).standard_normal((len(_PROBES), len(widths)))
        u = peak.centre + _PROBES[:, None] * widths * steps
        rows = chart.points(np.clip(u, chart.low, chart.high))
        low, high = np.array(self.space.bounds, float).T
        rows = rows[np.all((low < rows) & (rows < high), axis=1)]
        if len(infinite := np.unique(rows[self.function(rows) == np.inf], axis=0)) > 1:
            pairs = zip(self.space.symbols, infinite[0], strict=True)
            raise InputError(
                f"log_density is +inf around {', '.join(f'{s} = {x:.6g}' for s, x in pairs)}. If "
                "it overflows, add logarithms in place of multiplying. For no density, return -inf."
            )

    def require_resolved_edges(self) -> None:
        """Refuse a pole with much of its mass so near an edge that floats round it to the edge."""
        peak, chart = self.peaks[0], self.chart
        log_density = self.log_density_of(self.kernel)
        for axis, side in product(np.flatnonzero(~chart.whole), (-1, 1)):
            u = np.tile(peak.centre, (len(_TOWARDS_EDGE), 1))
            u[:, axis] += side * _TOWARDS_EDGE
            u = np.clip(u, chart.low, chart.high)
            first = np.argmax(self.function(chart.points(u)) == np.inf)
            if first and log_density(u[first - 1][None])[0] > peak.log_density - _NEGLIGIBLE:
                name = self.space.symbols[chart.axes[axis]].name
                raise UndecidedError(
                    f"log_density has a pole at an end of the range of {name!r}, with mass nearer "
                    "to it than floats can tell. Pass that factor as a formula, in prior=."
                )

    @cached_property
    def sampler(self) -> ImportanceSampler:
        """The general sampler, which fits a mixture."""
        return ImportanceSampler(self)

    def _along_rays(
        self, kernel: sp.Expr, level: float, seed: int, rays: int
    ) -> list[Replicate] | None:
        """Sample around a level of `kernel` plus the function. None says that rays do not suit."""
        peak, *others = self.peaks
        if any(
            other.log_mass > peak.log_mass + min(level - peak.log_density, 0) - 20
            for other in others
        ):
            return None
        height = self.log_density_of(kernel, jacobian=False)
        centre, root = peak.centre, np.linalg.cholesky(peak.covariance)
        if not (self.is_concave and kernel == self.kernel):
            centre = find_modes(height, centre[None], self.chart)[0].centre
        (top,), rng = height(centre[None]), np.random.default_rng([seed, 2])
        plain, found = super().log_density_of(self.kernel), []
        for _ in progress(REPLICATES):
            cube = sobol(len(centre) + 2, rays, rng)
            z, volumes = along_rays(cube, lambda z: top - height(centre + z @ root.T), top - level)
            logs, own = self._with_function(plain, u := centre + z @ root.T)
            logs += volumes + np.linalg.slogdet(root)[1]
            found.append((np.column_stack([self.chart.points(u), own]), logs))
        sides = np.hstack([logs.reshape(2, -1) for _, logs in found])
        pairs = zip(sides, _EVEN[self.is_concave], strict=True)
        return found if all(effective_size(s) >= least * len(s) for s, least in pairs) else None

    @np.errstate(all="ignore")
    def replicates(
        self, aim: tuple[sp.Expr, float] | None, seed: int, points: int
    ) -> tuple[Iterator[Replicate], float]:
        """Return independent sets of rows, with log weights that sum to the integral; and a bias.

        `aim` is a formula and a level of it plus the function, whose two sides are to be weighed.
        Rows may end in the function's value. `points` is the most that one set should have.
        """
        if aim is not None:
            kernel, level = (
                aim[0],
                round(aim[1], 3),
            )  # the two ends of a level's error share a sample
            key, rays = self._last
            if key != (kernel, level, seed):
                rays = self._along_rays(kernel, level, seed, min(points // 32, 32))
                self._last = (kernel, level, seed), rays
            if rays:
                return iter(rays), 0.0
            height = self.log_density_of(kernel, jacobian=False)
            proposal, bias = self.sampler.aimed(lambda u: height(u) > level, [])
        else:
            proposal, bias = self.sampler.whole
        weighted = self.sampler.replicates(seed, proposal, points)
        return ((self.chart.points(u), logs) for u, logs in weighted), bias
