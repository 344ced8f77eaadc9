"""Importance sampling on scrambled Sobol points, for densities in three dimensions or more."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp, ndtri
from scipy.stats import qmc

from exact_bayes.exact.errors import UndecidedError
from exact_bayes.models.numeric.terrain import Peak, Stretch, Terrain, improper

REPLICATES = 32
#: Student's t at the tail of three standard errors, for the spread of that many replicates.
THREE_ERRORS = 3.27

_PILOT = 8192
_MOST_COMPONENTS = 12
_PATIENCE = 1.0  # seconds before a progress bar shows


def progress(count: int) -> Iterator[int]:
    """Count up to `count`, with a bar on a terminal once the work turns out long."""
    start, shown = time.monotonic(), False
    try:
        for done in range(count):
            if time.monotonic() - start > _PATIENCE and sys.stderr and sys.stderr.isatty():
                shown = True
                sys.stderr.write(f"\rsampling [{'#' * (30 * done // count):<30}] {done}/{count}")
                sys.stderr.flush()
            yield done
    finally:
        if shown:
            sys.stderr.write("\r\033[K")


def sobol(dim: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return scrambled Sobol points, strictly inside the unit cube. `count` is a power of 2."""
    return np.asarray(qmc.Sobol(dim, rng=rng).random(count) + 2.0**-31)


@dataclass(frozen=True)
class Mixture:
    """Components centre + root z. Each z is standard normal, or Cauchy if `heavy`."""

    shares: np.ndarray
    centres: np.ndarray
    roots: np.ndarray
    heavy: np.ndarray

    @classmethod
    def of(cls, shares: object, centres: object, covariances: object) -> "Mixture":
        weights = np.array(shares, dtype=float)
        values, vectors = np.linalg.eigh(np.array(covariances))
        values = np.maximum(values, 1e-14 * values.max(axis=1, keepdims=True))
        roots = (vectors * np.sqrt(values)[:, None])[..., ::-1]
        return cls(weights / weights.sum(), np.array(centres), roots, np.zeros(len(roots), bool))

    def beside(
        self, other: "Mixture", share: float, scale: float = 1, heavy: bool = False
    ) -> "Mixture":
        """Return this mixture with `share` of its weight given to another, widened by `scale`."""
        return Mixture(
            np.concatenate([self.shares * (1 - share), other.shares * share]),
            np.vstack([self.centres, other.centres]),
            np.concatenate([self.roots, other.roots * scale]),
            np.concatenate([self.heavy, other.heavy | heavy]),
        )

    def log_parts(self, t: np.ndarray) -> np.ndarray:
        """Return the log density of each component, times its share, shape (components, rows)."""
        dim, parts = t.shape[1], np.empty((len(self.shares), len(t)))
        inverses, sizes = np.linalg.inv(self.roots), np.linalg.slogdet(self.roots)[1]
        for k, (centre, inverse) in enumerate(zip(self.centres, inverses, strict=True)):
            z = (t - centre) @ inverse.T
            if self.heavy[k]:
                parts[k] = -np.log1p(z * z).sum(axis=1) - 2 * dim * gammaln(0.5)
            else:
                parts[k] = -(np.einsum("ij,ij->i", z, z) + dim * np.log(2 * np.pi)) / 2
        return parts + (np.log(self.shares) - sizes)[:, None]

    def draw(self, cube: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return points, and the log density there. The first column chooses the component."""
        chosen = np.searchsorted(np.cumsum(self.shares)[:-1], cube[:, 0])
        t = np.empty((len(cube), cube.shape[1] - 1))
        for k, heavy in enumerate(self.heavy):
            rows = cube[chosen == k, 1:]
            z = np.tan(np.pi * (rows - 0.5)) if heavy else ndtri(rows)
            t[chosen == k] = self.centres[k] + z @ self.roots[k].T
        parts = self.log_parts(t)
        top = parts.max(axis=0)
        return t, top + np.log(np.exp(np.maximum(parts - top, -700)).sum(axis=0))


def _effective(logs: np.ndarray) -> float:
    weights = np.exp(logs - logs.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def _refitted(mixture: Mixture, t: np.ndarray, logs: np.ndarray) -> Mixture:
    """A few steps of weighted EM. Weights too uneven to fit to are flattened first."""
    while _effective(logs) < min(20 * t.shape[1], np.isfinite(logs).sum() / 2):
        logs = logs * 0.7
    weights = np.exp(logs - logsumexp(logs))
    t, weights = t[weights > 1e-9], weights[weights > 1e-9]
    for _ in range(3):
        parts = mixture.log_parts(t)
        owned = np.exp(np.maximum(parts - parts.max(axis=0), -700))
        owned *= weights / owned.sum(axis=0)
        fits = []
        for own, centre, root in zip(owned, mixture.centres, mixture.roots, strict=True):
            if (share := own.sum()) > 1e-7:
                trust = 1 / (1 + t.shape[1] * (own @ own) / share**2)
                mean = own @ t / share
                spread = ((t - mean).T * own) @ (t - mean) / share
                centre = trust * mean + (1 - trust) * centre
                fits.append((share, centre, trust * spread + (1 - trust) * root @ root.T))
        mixture = Mixture.of(*zip(*fits, strict=True))
    return mixture


def _split(mixture: Mixture) -> Mixture:
    """Cut each component in two along its longest axis."""
    axis = 0.7 * mixture.roots[..., 0]
    spread = mixture.roots @ mixture.roots.transpose(0, 2, 1) - axis[:, None] * axis[..., None]
    centres = np.vstack([mixture.centres + axis, mixture.centres - axis])
    return Mixture.of(np.tile(mixture.shares, 2), centres, np.tile(spread, (2, 1, 1)))


class Sampler:
    """A proposal fitted to a density in the coordinates t, where its tails are light."""

    def __init__(self, terrain: Terrain) -> None:
        self.terrain, self.stretch = terrain, Stretch(terrain, 20)
        self.dim = len(terrain.chart.axes)
        self._height = terrain.height_of(terrain.kernel)
        heaviest = terrain.peaks[0].log_mass
        peaks = [peak for peak in terrain.peaks if peak.log_mass > heaviest - 25]
        start = self.around(peaks, [np.exp(peak.log_mass - heaviest) + 0.02 for peak in peaks])
        rng, fitted, best = np.random.default_rng(0), start, 0.0
        for turn in range(16):
            proposal = self._guarded(fitted, start)
            t, _, logs = self._weighted(proposal, sobol(self.dim + 1, _PILOT, rng))
            if not np.isfinite(logs).any():
                break
            if (effective := _effective(logs)) > best * 0.8:
                self.fitted, self.proposal, best = fitted, proposal, max(best, effective)
            if effective > 0.6 * _PILOT and turn:
                break
            if turn % 3 == 2 and 2 * len(fitted.shares) <= _MOST_COMPONENTS + 4:
                fitted = _split(fitted)
            fitted = _refitted(fitted, t, logs)
        if (
            not best
            or abs(self.fitted.shares @ abs(self.fitted.centres)).max()
            > 12 + abs(start.centres).max()
        ):
            raise improper("its mass does not fall off far from its peak")
        if best < _PILOT / 100:
            raise UndecidedError(
                "No proposal fits this density well enough to state an error. It may not be "
                "integrable. If it is, draw from it with a sampler such as Stan, and use Draws."
            )
        if len(self.fitted.shares) > 1:
            self.proposal = self.proposal.beside(self._flattened(rng), 0.25)

    def _flattened(self, rng: np.random.Generator) -> Mixture:
        """Fit a lower power of the density, which follows a bent ridge out into its thin ends."""
        fitted, count = self.fitted, len(self.fitted.shares)
        fitted = Mixture(np.full(count, 1 / count), fitted.centres, fitted.roots, fitted.heavy)
        for power in (0.7, 0.5, 0.4, 0.3, 0.25, 0.2, 0.2, 0.2):
            if len(fitted.shares) <= _MOST_COMPONENTS:
                fitted = _split(fitted)
            wider = fitted.beside(fitted, 0.4, 1 + 1.5 / np.sqrt(self.dim))
            t, _, logs = self._weighted(wider, sobol(self.dim + 1, _PILOT, rng), power)
            fitted = _refitted(fitted, t, logs)
        shares = np.sqrt(fitted.shares)
        return Mixture(shares / shares.sum(), fitted.centres, fitted.roots, fitted.heavy)

    def around(self, peaks: list[Peak], shares: object) -> Mixture:
        """Return a normal component at each peak."""
        centres = self.stretch.inward(np.array([peak.centre for peak in peaks]))
        speeds = np.exp(self.stretch.outward(centres, slice(None))[1])
        speeds = np.maximum(speeds, np.array([peak.widths for peak in peaks]) / 2)
        spreads = [p.covariance / np.outer(v, v) for p, v in zip(peaks, speeds, strict=True)]
        return Mixture.of(shares, centres, spreads)

    @staticmethod
    def _guarded(fitted: Mixture, start: Mixture) -> Mixture:
        """Add wider components, which bound the weights."""
        wider = 1 + 1.5 / np.sqrt(fitted.centres.shape[1])
        return fitted.beside(fitted, 0.15, wider).beside(start, 0.08, heavy=True)

    def _weighted(
        self, proposal: Mixture, cube: np.ndarray, power: float = 1
    ) -> tuple[np.ndarray, ...]:
        t, below = proposal.draw(cube)
        inside = np.clip(t, self.stretch.low, self.stretch.high)
        u, speeds = self.stretch.outward(inside, slice(None))
        logs = power * (self._height(u) + speeds.sum(axis=1)) - below
        return t, u, np.where((inside == t).all(axis=1), logs, -np.inf)

    def aimed(self, wanted: Callable[[np.ndarray], np.ndarray], marks: list[Peak]) -> Mixture:
        """Return a proposal that also covers the rarer of `wanted(u)` and its complement."""
        rng, proposal = np.random.default_rng(0), self.proposal
        seeds = self.around(marks, [1] * len(marks)) if marks else self.fitted
        scout = proposal
        for scale in (0.03, 0.1, 0.3, 0.6, 1, 1.7, 3, 6):
            scout = scout.beside(seeds if scale <= 1 else self.fitted, 0.15, scale)
        t, u, logs = self._weighted(scout, sobol(self.dim + 1, 2 * _PILOT, rng))
        inside = wanted(u)
        masses = [logsumexp(np.where(side, logs, -np.inf)) for side in (inside, ~inside)]
        if min(masses) == -np.inf:
            return scout
        if abs(masses[0] - masses[1]) < 3:
            return proposal
        side = masses[0] < masses[1]
        # Every peak keeps components of the right size, in case the refit loses its share.
        even = np.sqrt(self.fitted.shares) / np.sqrt(self.fitted.shares).sum()
        own = Mixture(even, self.fitted.centres, self.fitted.roots, self.fitted.heavy)
        scale = np.sqrt(1 + 2 * abs(masses[0] - masses[1]) / self.dim)
        kept = proposal.beside(own, 0.4, scale)
        extra = Mixture(scout.shares, scout.centres, scout.roots, scout.heavy & False)
        for _ in range(3):
            logs = np.where(inside == side, logs, -np.inf)
            if not np.isfinite(logs).any():
                return scout
            extra = _refitted(extra, t, logs)
            keep = np.argsort(-extra.shares)[:_MOST_COMPONENTS]
            shares = extra.shares[keep] / extra.shares[keep].sum()
            extra = Mixture(shares, extra.centres[keep], extra.roots[keep], extra.heavy[keep])
            aimed = kept.beside(extra.beside(extra, 0.3, 1.3), 0.45)
            t, u, logs = self._weighted(aimed, sobol(self.dim + 1, _PILOT, rng))
            inside = wanted(u)
        return aimed

    def replicates(
        self, seed: int, count: int, proposal: Mixture | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield independent sets of `count` rows of u, with their log weights."""
        rng = np.random.default_rng([seed, 1])
        for _ in progress(REPLICATES):
            _, u, logs = self._weighted(proposal or self.proposal, sobol(self.dim + 1, count, rng))
            yield u, logs - np.log(count)

    def weighted(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return independent rows of coordinates, and their log weights."""
        _, u, logs = self._weighted(self.proposal, rng.random((count, self.dim + 1)).clip(1e-12))
        return self.terrain.chart.points(u), logs


def accepted(
    weighted: Callable[[int], tuple[np.ndarray, np.ndarray]], rng: np.random.Generator, count: int
) -> np.ndarray:
    """Return independent draws by rejection, under a bound that cuts off 0.05% of the mass."""
    kept: list[np.ndarray] = []
    while sum(map(len, kept)) < count and len(kept) < 64:
        rows, logs = weighted(4 * _PILOT)
        if not kept:
            weights = np.sort(np.exp(logs - logs.max()))[::-1]
            excess = np.cumsum(weights) - weights * np.arange(1, len(weights) + 1)
            bound = logs.max() + np.log(weights[np.searchsorted(excess, weights.sum() / 2000) - 1])
        kept.append(rows[logs + rng.exponential(size=len(rows)) > bound])
    return np.vstack(kept)[:count]
