"""Integrate a density in one dimension to any precision, with `mpmath.quad`.

The range is cut at peaks, kinks and poles. A double exponential substitution carries each piece to
the whole line, which tames singular ends. A coarse scan then gives the scale of the tolerance, so
that a tiny tail keeps its digits.
"""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cmp_to_key, lru_cache
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import acb, arb, fmpq_poly

from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import NotRealError, UndecidedError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.precision import midpoint, to_fmpq, working
from exact_bayes.exact.roots import real_roots, root_between
from exact_bayes.exact.sign import as_float
from exact_bayes.models.boundary import limit, substituted
from exact_bayes.models.numeric.chart import kinks
from exact_bayes.models.numeric.modes import Modes, improper
from exact_bayes.models.order import order
from exact_bayes.numerics.logscale import Program, rough_float
from exact_bayes.numerics.quadrature import integrate

Interval = tuple[sp.Expr, sp.Expr]

_MOST_BITS = 1 << 17  # to place a node beside a pole
_DECADES = 2.0**16  # the ratio of scales that one rule is asked to span
_FEW_BREAKS = 20
_MOST_BREAKS = 200
_MOST_NODES = 30_000  # for 64 bits; past these the error is reported as it stands
_NODES_EACH = 100  # more for each piece
_SCAN = 0.5  # the step of the scan, in the substituted variable t
_POLE_STEP = 10  # of the scan: past it, nodes beside a pole need thousands of bits
_POLE_BITS = 1 << 12
_NEGLIGIBLE = 60  # a peak this far below the main one, in log mass, needs no break of its own
_NO_WIDTH = 1e-9  # a narrower peak may be a pole, whose curvature says nothing of its tails


@lru_cache(maxsize=1 << 14)
def _node(t: float, bits: int, finite: bool) -> tuple[arb, arb]:
    """A node's distance from the nearer end, or from the finite one, and its weight."""
    with working(bits + 2 * int(abs(t))):
        speed, z = arb.pi() * arb(t).cosh(), arb.pi() * arb(t).sinh()
        if not finite:
            return (z / 2).exp().mid(), (z / 2).exp() * speed / 2
        near = 1 / (1 + abs(z).exp())
        return near.mid(), near * (1 - near) * speed


class _Piece:
    """One stretch on which the density is smooth, with no narrow peak, as a function of t."""

    def __init__(self, line: "LineQuadrature", low: sp.Expr, high: sp.Expr, bits: int) -> None:
        self.line, self.low, self.high, self.bits = line, low, high, bits
        self.finite = not (low.is_infinite or high.is_infinite)
        self._ends: dict[tuple[int, int], arb] = {}
        with working(bits):
            if self.finite:
                precision = bits
                while (size := self._end(1, precision, self._end(0, precision))).rad() > abs(
                    size.mid()
                ) / 2**bits and precision < _MOST_BITS:
                    precision *= 2
                self.size = size.mid()
            else:
                self.size = arb(line.reach(high if low.is_infinite else low))
            self.terms = {0.0: self._term(0.0)}
            #: A bound on the mass beyond the range of t that the scan covers.
            self.cut = self._scan(-1) + self._scan(1)
            self.first, self.last = min(self.terms), max(self.terms)
            self.rough = self._sum(_SCAN)
            small = max(term.upper() for term in self.terms.values()) / 2**bits
            self.live = sorted(t for t, term in self.terms.items() if term.upper() > small) or [0.0]

    def _end(self, side: int, precision: int, less: arb | None = None) -> arb:
        with working(precision):
            if (side, precision) not in self._ends:
                self._ends[side, precision] = ball(self.high if side else self.low)
            return self._ends[side, precision] - (0 if less is None else less)

    def _term(self, t: float) -> arb:
        """The weighted density at a node, at a precision raised until it is sharp."""
        near, weight = _node(t, self.bits, self.finite)
        side = int(t > 0 if self.finite else bool(self.low.is_infinite))
        precision, self.line.spent = self.bits + self.line.guard, self.line.spent + 1
        while True:
            with working(precision):
                x = self._end(side, precision) + (near * self.size).mid() * (-1 if side else 1)
                try:
                    level = ball(self.line.kernel, {self.line.x: x})
                except NotRealError:
                    return arb(0)
                sharp = level.rad() < arb((1, 16 - self.bits)) or (
                    level < -1e6 and level.rel_accuracy_bits() > self.bits
                )
                if (level.is_finite() and sharp) or precision > _MOST_BITS:
                    return level.exp() * weight * self.size
            precision *= 4

    def _scan(self, side: int) -> arb:
        """Add nodes towards one end until they no longer count. Return what is left out."""
        last = self.terms[0.0]
        upper = side > 0 if self.finite else (side > 0) == bool(self.high.is_infinite)
        end = self.high if upper else self.low
        for k in range(1, 2 * min(self.bits, 120)):
            term = self._term(side * k * _SCAN)
            total = sum(self.terms.values(), arb(0))
            if not term.is_finite() or (k > 32 and term > total / 40):
                break
            self.terms[side * k * _SCAN], before, last = term, last, term
            if k == _POLE_STEP and term > before and self._diverges(end, -1 if upper else 1):
                raise self._unsettled(end)
            # The mass may all lie very near this end, so terms must be falling as well as small.
            falling = k >= 6 and not term.mid() > before.mid() and (total > 0 or k > 12)
            if falling and term.upper() <= total.mid() / 2**self.bits:
                return term.upper()
        if last < total / 2**20:
            return 8 * last.upper()
        raise self._unsettled(end)

    def _unsettled(self, end: sp.Expr) -> Exception:
        return improper(f"its integral does not settle towards {self.line.x.name} = {end}")

    def _diverges(self, end: sp.Expr, inwards: int) -> bool:
        """Is a finite end a pole, towards which the density grows like 1 / distance or faster?"""
        if end.is_infinite:
            return False
        kernel, x, step = self.line.kernel, self.line.x, sp.Dummy("t", positive=True)
        with suppress(NotRealError), working(_POLE_BITS):
            if ball(kernel, {x: ball(end)}).is_finite():
                return False
        try:
            beside = substituted(kernel, {x: end + inwards * step})
            return limit(beside + sp.log(step), step) is not sp.S.NegativeInfinity
        except (NotRealError, UndecidedError):
            return False

    def _at(self, t: float) -> arb:
        if not self.first <= t <= self.last:
            return arb(0)
        if t not in self.terms:
            self.terms[t] = self._term(t)
        if not self.terms[t].is_finite():
            raise improper(f"it is infinite between {self.low} and {self.high}")
        return self.terms[t]

    def _sum(self, step: float) -> arb:
        places = range(round(self.first / step), round(self.last / step) + 1)
        return sum((self._at(k * step) for k in places), arb(0)) * step

    def integral(self, tolerance: arb) -> arb:
        """Return the mass, or raise `UndecidedError` if halving the step does not converge."""
        start, end = self.live[0], self.live[-1]
        middle, tolerance = (start + end) / 2, tolerance.max(self.cut).upper()
        # `integrate` sums the real part until the modulus is small. The mass may lie at both ends
        # of a piece, so an imaginary part carries the sum across the valley between them.
        carry = tolerance * 2**32

        def integrand(u: arb) -> acb:
            t = middle + float(u)
            return acb(self._at(t), carry if start <= t <= end else 0)

        most_nodes = math.ceil((end - start + 2) * self.bits / 2)  # a step of about 0.4 / bits
        found = integrate(integrand, arb(_SCAN / 2), tolerance, most_nodes=most_nodes)
        return found + arb(0, self.cut.upper())

    def estimate(self) -> arb:
        """Return the mass of a piece that did not converge, with its last changes as the error."""
        coarse, middle, fine = (self._sum(_SCAN / 2**halvings) for halvings in (1, 2, 3))
        return fine + arb(0, 4 * (abs(fine - middle) + abs(middle - coarse) + self.cut).upper())

    def split(self) -> list["_Piece"]:
        """Return the two halves, for where halving the step does not converge."""
        if self.finite:
            middle = self._end(0, 4 * self.bits) + self.size / 2
        else:
            side = int(bool(self.low.is_infinite))
            middle = self._end(side, 4 * self.bits) + self.size * (-4 if side else 4)
        ends = self.low, midpoint(middle), self.high
        return [_Piece(self.line, a, b, self.bits) for a, b in pairwise(ends)]


@dataclass
class LineQuadrature:
    """A density in one dimension, with the places where its integral must be split."""

    modes: Modes
    spent: int = 0  # evaluations so far

    def __post_init__(self) -> None:
        self.kernel, (self.x,) = self.modes.kernel, self.modes.space.symbols
        self.guard = 8 + max(0, int(math.log2(1e16 * self.modes.noise + 1)))

    def __reduce__(self) -> tuple[object, ...]:
        return LineQuadrature, (self.modes,)

    @cached_property
    def grid(self) -> np.ndarray:
        """Values of u that are dense on every scale, around each peak and around the origin."""
        chart, around = self.modes.chart, np.sinh(np.linspace(-14, 14, 1401))
        parts = [peak.centre + peak.widths * around for peak in self.modes.peaks]
        parts.append(np.sinh(np.linspace(-1, 1, 4000) * (20 if chart.whole[0] else 4)))
        u = np.unique(np.concatenate(parts))
        return u[(u > chart.low[0]) & (u < chart.high[0])]

    def _at(self, u: np.ndarray) -> np.ndarray:
        return self.modes.chart.points(u[:, None])[:, 0]

    def _zeros(self, formula: sp.Expr) -> list[sp.Expr]:
        if formula.is_polynomial(self.x) and sp.count_ops(formula) < 40:
            coefficients = sp.Poly(formula, self.x).all_coeffs()
            if len(coefficients) == 2:
                return [-coefficients[1] / coefficients[0]]
            if len(coefficients) < 40 and all(c.is_Rational for c in coefficients):
                polynomial = fmpq_poly(list(map(to_fmpq, reversed(coefficients))))
                return [root for root, _ in real_roots(polynomial)]
        x, first = np.unique(self._at(self.grid), return_index=True)
        signs = np.sign(Program([formula], [self.x]).log_scaled([x])[0][0])
        x, log_densities, signs = (
            x[signs != 0],
            self._log_densities[first][signs != 0],
            signs[signs != 0],
        )
        changes = np.flatnonzero(signs[:-1] * signs[1:] < 0)
        if len(changes) > _FEW_BREAKS:  # keep those where the mass is
            near = np.maximum(log_densities[changes], log_densities[changes + 1])
            kept = np.argsort(-near)[: np.sum(near > log_densities.max() - _NEGLIGIBLE)]
            changes = changes[kept[:_MOST_BREAKS]]
        ends = ((sp.Rational(x[i]), sp.Rational(x[i + 1])) for i in changes)
        return [root_between(formula, self.x, *pair) for pair in ends]

    @cached_property
    def _log_densities(self) -> np.ndarray:
        return self.modes.log_density_of(self.kernel)(self.grid[:, None])

    @cached_property
    def peaks(self) -> list[float]:
        """The places of the peaks, to a fraction of their widths."""
        log_densities = self._log_densities
        noise = 1e3 * self.modes.noise + 1e-12
        tops = 1 + np.flatnonzero(
            (log_densities[1:-1] >= log_densities[:-2])
            & (log_densities[1:-1] >= log_densities[2:])
            & (log_densities[1:-1] - noise > np.minimum(log_densities[:-2], log_densities[2:]))
            & (log_densities[1:-1] > log_densities.max() - _NEGLIGIBLE)
        )
        u = [peak.centre[0] for peak in self.modes.peaks]
        widths = [peak.widths[0] for peak in self.modes.peaks]
        others = self.grid[tops[np.argsort(-log_densities[tops])][:_MOST_BREAKS]]
        u += [
            v for v in others if np.all(abs(v - np.array(u[: len(widths)])) > np.array(widths) / 8)
        ]
        return [x for x in self._at(np.array(u)) if np.isfinite(x)]

    @cached_property
    def breaks(self) -> list[sp.Expr]:
        """The peaks, kinks and poles."""
        bases = [node.args[0] for node in self.kernel.atoms(sp.log)]
        bases += [p.base for p in self.kernel.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
        bases = [base.base if base.is_Pow else base for base in bases if base.free_symbols]
        roots = [r for f in {*bases, *kinks(self.kernel)} for r in self._zeros(f)]
        low, high = self.modes.space.bounds[0]
        every = {*roots, *(sp.Rational(x) for x in self.peaks)}
        return [x for x in every if order(low, x) < 0 < order(high, x)]

    def reach(self, end: sp.Expr) -> float:
        """Return about how far from a point the density changes."""
        peak = self.modes.peaks[0]
        ends = self._at(
            peak.centre + np.minimum(peak.widths, np.inf if self._whole else 1) * [0, 1]
        )
        width = max(abs(ends[1] - ends[0]), self._spread_about_a_pole)
        return float(width + min(abs(as_float(end) - ends[0]), 1e300) / 2) or 1.0

    @cached_property
    def _spread_about_a_pole(self) -> float:
        """The median distance from the main peak, if that may be a pole, and otherwise 0."""
        peak, logs = self.modes.peaks[0], self._log_densities
        if not self._whole or peak.widths[0] > _NO_WIDTH:
            return 0.0
        distances = abs(self.grid[1:] - peak.centre[0])
        nearest = np.argsort(distances)
        lower = np.exp(np.minimum(logs[:-1], logs[1:]) - logs.max())  # the upper sum is the pole's
        masses = np.cumsum((lower * np.diff(self.grid))[nearest])
        return float(distances[nearest][np.searchsorted(masses, masses[-1] / 2)])

    @property
    def _whole(self) -> bool:
        return bool(self.modes.chart.whole[0])

    def _pieces(self, intervals: Sequence[Interval], bits: int) -> list[_Piece]:
        pieces = []
        for low, high in intervals:
            inner = [x for x in self.breaks if order(low, x) < 0 < order(high, x)]
            ends = [low, *sorted(inner, key=cmp_to_key(order)), high]
            ends = [low, *(x for a, b in pairwise(ends) for x in (*self._decades(a, b), b))]
            pieces += [_Piece(self, a, b, bits) for a, b in pairwise(ends) if order(a, b) < 0]
        return pieces

    def _decades(self, low: sp.Expr, high: sp.Expr) -> list[sp.Expr]:
        """Cut a stretch that is far longer than the scale at an end, in geometric steps."""
        if low.is_infinite or high.is_infinite:
            return []
        half, cuts = min(rough_float(high) / 2 - rough_float(low) / 2, 1e300), []
        for end, side in ((low, 1), (high, -1)):
            step, own = _DECADES * self.reach(end), []
            while step < half / 2:
                own.append(sp.Rational(rough_float(end) + side * step))
                step *= _DECADES
            cuts += own[::side]
        return cuts

    def integral(self, intervals: Sequence[Interval], bits: int) -> arb:
        """Return the unnormalised mass of some intervals. The radius estimates the error."""
        with working(bits + 24):
            waiting, total = deque(self._pieces(intervals, bits + 24)), arb(0)
            scale = sum((piece.rough for piece in waiting), arb(0)).mid()
            if scale.is_zero():
                return total
            budget = self.spent + (_MOST_NODES + _NODES_EACH * len(waiting)) * max(1, bits // 64)
            tolerance = scale / len(waiting) / 2**bits
            while waiting and self.spent < budget:
                piece = waiting.popleft()
                try:
                    total += piece.integral(tolerance)
                except UndecidedError:
                    waiting += piece.split()
            total = sum((piece.estimate() for piece in waiting), total)
            if waiting and not total.rad() < total / 25:
                raise UndecidedError(
                    "The integral of the density does not converge. It may not be integrable, or "
                    "it may oscillate too fast."
                )
            return total
