"""Search for the optimum in floats, from many starts, and hand the best to Newton's method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy as sp
from scipy.linalg import qr
from scipy.optimize import minimize

from exact_bayes.exact.arrays import compiled
from exact_bayes.exact.errors import UndecidedError
from exact_bayes.exact.sign import as_float
from exact_bayes.fbst.optimum.clauses import POSITIVE, ZERO, Constraint, degree_bound, sign_at
from exact_bayes.fbst.optimum.found import EMPTY, Optimum, of_union
from exact_bayes.fbst.optimum.newton import Stationary
from exact_bayes.fbst.optimum.problem import Problem, gradient
from exact_bayes.models.boundary import substituted
from exact_bayes.models.numeric.wide import on_rows
from exact_bayes.models.posterior import Posterior

_SEED = 0
_CLOUD = 3000  # points drawn, then moved onto the hypothesis
_STARTS = 16  # local searches
_MARGIN = 1e-7  # by which a strict inequality must hold, in the units of the search
_FEASIBLE = 1e-9
_RUNAWAY = 1e13  # posterior standard deviations


def _scattered(model: Posterior, rng: np.random.Generator, count: int) -> np.ndarray:
    """Posterior draws, spread ever wider, then points all over the space."""
    space, draws = model._space, model._draw(rng, count)
    centre = np.median(draws, axis=0)
    wide = centre + (draws - centre) * np.geomspace(1, 1000, count)[:, None]
    anywhere = rng.random(count) < np.linspace(0, 1, count)
    for j, (low, high) in enumerate(np.array([list(map(as_float, b)) for b in space.bounds])):
        if np.isfinite(high - low):
            other = low + (high - low) * rng.beta(0.5, 0.5, count)
        elif np.isfinite(low) or np.isfinite(high):
            end = low if np.isfinite(low) else high
            other = end + (draws[:, j] - end) * np.exp(4 * rng.standard_normal(count))
        else:
            other = wide[:, j]
        wide[:, j] = np.where(
            anywhere | (wide[:, j] <= low) | (wide[:, j] >= high), other, wide[:, j]
        )
    for cells in space.simplices:
        columns = [space.symbols.index(cell) for cell in cells]
        wide[:, columns] /= wide[:, columns].sum(axis=1, keepdims=True)
    return wide


def typical_values(problem: Problem, count: int, scattered: bool = False) -> np.ndarray:
    """Return seeded draws of the free variables."""
    rng = np.random.default_rng(_SEED)
    draws = [
        _scattered(m, rng, count) if scattered else m._draw(rng, count) for m in problem.models
    ]
    coordinates = [symbol for model in problem.models for symbol in model.symbols]
    return compiled([problem.origin.get(s, s) for s in problem.free], coordinates)(np.hstack(draws))


class _Landscape:
    """A problem in floats. Distances are in posterior standard deviations."""

    def __init__(self, problem: Problem) -> None:
        self.problem, free = problem, problem.free
        self.items = [
            Constraint(value, ZERO) for value in problem.equalities
        ] + problem.inequalities
        self.equal = np.array([signs == ZERO for _, signs in self.items], dtype=bool)
        self.strict = np.array([signs == POSITIVE for _, signs in self.items], dtype=bool)
        self.values = compiled([value for value, _ in self.items], free)
        self._slopes = compiled([d for value, _ in self.items for d in gradient(value, free)], free)
        build = on_rows if problem.kernel.has(sp.exp, sp.cosh, sp.erfc) else compiled
        self._kernel = build([sp.S.Zero if problem.vanishes else problem.kernel], free)
        self._ascent = build(
            [sp.S.Zero] * len(free) if problem.vanishes else problem.gradient, free
        )
        self._boxes = [
            (box, compiled([problem.place[s] for s in model.symbols], free))
            for model in problem.models
            if (box := model._surprise.black_box)
        ]
        edges = {log.args[0].as_content_primitive()[1] for log in problem.kernel.atoms(sp.log)}
        self.walls = np.array([value in edges for value, _ in self.items], dtype=bool) & ~self.equal
        draws = typical_values(problem, 200)
        low, self.centre, high = np.nan_to_num(np.nanquantile(draws, [0.16, 0.5, 0.84], axis=0))
        self.unit = np.where(high > low, (high - low) / 2, np.maximum(abs(self.centre), 1) * 1e-3)

    def height(self, x: np.ndarray) -> np.ndarray:
        total = self._kernel(x)[..., 0]
        for box, place in self._boxes:
            total = total + box(np.atleast_2d(place(x))).reshape(total.shape)
        return np.where(np.isnan(total), -np.inf, total)

    def ascent(self, x: np.ndarray) -> np.ndarray:
        if not self._boxes:
            return np.nan_to_num(self._ascent(x), posinf=1e150, neginf=-1e150)
        steps = np.diag(self.unit * 1e-5)
        here, up, down = self.height(x), self.height(x + steps), self.height(x - steps)
        sides = np.isfinite(up).astype(int) + np.isfinite(down)
        rise = np.where(np.isfinite(up), up, here) - np.where(np.isfinite(down), down, here)
        return np.nan_to_num(rise / (np.maximum(sides, 1) * np.diag(steps)))

    def slopes(self, x: np.ndarray) -> np.ndarray:
        return self._slopes(x).reshape(*x.shape[:-1], len(self.items), x.shape[-1])

    def distances(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each constraint's signed distance from 0, to first order, and its direction."""
        slopes = self.slopes(x) * self.unit
        lengths = np.maximum(np.linalg.norm(slopes, axis=-1), 1e-300)
        return self.values(x) / lengths, slopes / lengths[..., None]

    def _misses(self, distances: np.ndarray) -> np.ndarray:
        return np.where(self.equal, distances, np.minimum(distances - _MARGIN * self.strict, 0))

    def feasible(self, x: np.ndarray) -> np.ndarray:
        rounding = 1e-14 * np.max(abs(x) / self.unit, axis=-1, keepdims=True)
        return np.all(abs(self._misses(self.distances(x)[0])) <= _FEASIBLE + rounding, axis=-1)

    def projected(self, x: np.ndarray) -> np.ndarray:
        """Move points onto the hypothesis by Gauss-Newton steps, shortened where they overshoot."""
        x, moving = x.copy(), np.arange(len(x) if self.items else 0)
        depths = 0.3 ** (np.arange(len(x)) % 24 + 1)  # how far inside a wall each point aims
        for _ in range(60):
            on_a_wall = (self.values(x[moving])[:, self.walls] <= 0).any(axis=-1)
            if not len(moving := moving[on_a_wall | ~self.feasible(x[moving])]):
                break
            distances, directions = self.distances(x[moving])
            misses = self._misses(distances) - depths[moving, None] * (
                self.walls & (distances <= 0)
            )
            sound = np.isfinite(misses).all(axis=-1) & np.isfinite(directions).all(axis=(-1, -2))
            moving, misses = moving[sound], misses[sound]
            rows = directions[sound] * (self.equal | (misses < 0))[..., None]
            # A step is dear towards a near edge at which the surprise is 0, so it slides along it.
            walls = (directions / np.maximum(abs(distances), 1e-4)[..., None])[sound][:, self.walls]
            reach = 1 + (((x[moving] - self.centre) / self.unit) ** 2).sum(axis=-1).clip(0, 1e4)
            metric = walls.transpose(0, 2, 1) @ walls * reach[:, None, None] + np.eye(x.shape[1])
            paths = np.linalg.solve(metric, rows.transpose(0, 2, 1))
            normal = rows @ paths
            ridge = 1e-12 * np.einsum("nii->ni", normal) + ~rows.any(axis=-1)
            normal += ridge[..., None] * np.eye(len(self.items))
            step = (paths @ np.linalg.solve(normal, misses[..., None]))[..., 0] * self.unit
            was_finite = np.isfinite(self.height(x[moving]))
            for _ in range(12):
                lost = was_finite & ~np.isfinite(self.height(x[moving] - step))
                if not lost.any():
                    break
                step[lost] *= 0.45
            x[moving] -= step
        return x

    def climbed(self, start: np.ndarray) -> np.ndarray:
        """Run SLSQP a few times, each scaled to where the last one ended."""
        x = start
        for _ in range(6):
            moved = self._slsqp(x)
            moved = self.projected(moved[None])[0]
            gain = self.height(moved) - self.height(x)
            if not (self.feasible(moved) and gain > 0):
                break
            x = moved
            if not 1e-9 < gain < np.inf:
                break
        return x

    def _slsqp(self, x: np.ndarray) -> np.ndarray:
        reach = max(1.0, float(np.linalg.norm((x - self.centre) / self.unit)) / 4)
        scale, base = self.unit * reach, self.height(x)
        weight = max(1.0, float(np.linalg.norm(self.ascent(x) * scale)))
        lengths = np.maximum(np.linalg.norm(self.slopes(x) * scale, axis=-1), 1e-300)
        margins = 2 * _MARGIN / reach * self.strict

        def rule(kind: str, rows: np.ndarray) -> dict[str, str | Callable[..., np.ndarray]]:
            return {
                "type": kind,
                "fun": lambda u: np.nan_to_num(
                    self.values(x + scale * u) / lengths - margins, nan=-1e9
                )[rows],
                "jac": lambda u: np.nan_to_num(
                    self.slopes(x + scale * u) * scale / lengths[:, None]
                )[rows],
            }

        found = minimize(
            lambda u: float(np.clip((base - self.height(x + scale * u)) / weight, -1e30, 1e30)),
            np.zeros_like(x),
            jac=lambda u: -self.ascent(x + scale * u) * scale / weight,
            method="SLSQP",
            constraints=[
                rule(k, rows)
                for k, rows in (("eq", self.equal), ("ineq", ~self.equal))
                if rows.any()
            ],
            options={"ftol": 1e-13, "maxiter": 100 + 10 * len(x)},
        )
        return np.asarray(x + scale * found.x)

    def independent(self, x: np.ndarray, rows: list[int]) -> list[int]:
        """Return as many of the constraints as have independent gradients, equalities first."""
        kept: list[int] = []
        directions = np.nan_to_num(self.distances(x)[1])
        for group in ([i for i in rows if self.equal[i]], [i for i in rows if not self.equal[i]]):
            rest = directions[group].T
            if kept:
                basis = np.linalg.qr(directions[kept].T)[0]
                rest = rest - basis @ (basis.T @ rest)
            if group:
                triangle, order = qr(rest, mode="r", pivoting=True)
                kept += [
                    group[i]
                    for i, d in zip(order, np.diag(triangle), strict=False)
                    if abs(d) > 1e-6
                ]
        return kept

    def spread_out(self, points: np.ndarray, count: int) -> list[np.ndarray]:
        """Choose starts: the highest points, each some way from all those chosen before."""
        points = points[np.argsort(-self.height(points), kind="stable")]
        ranks = np.argsort(np.argsort(points, axis=0), axis=0) / len(points)
        chosen: list[np.ndarray] = []
        open_ = np.ones(len(points), dtype=bool)
        while open_.any() and len(chosen) < count:
            i = int(np.argmax(open_))
            chosen.append(points[i])
            open_ &= abs(ranks - ranks[i]).max(axis=1) > 0.02 * len(chosen)
        return chosen


def _polished(land: _Landscape, x: np.ndarray) -> Optimum | None:
    """Solve for the exact stationary point near x, correcting which inequalities are active."""
    problem = land.problem
    distances = land.distances(x)[0]
    rounding = 1e-6 * max(1.0, float(np.linalg.norm((x - land.centre) / land.unit)))
    active = [i for i in range(len(land.items)) if land.equal[i] or distances[i] < rounding]
    for _ in range(4 + len(land.items)):
        active = land.independent(x, active)
        pull = np.linalg.lstsq((land.slopes(x)[active] * land.unit).T, -land.ascent(x) * land.unit)[
            0
        ]
        held = [land.items[i].value for i in active]
        system = Stationary.of(problem.gradient, held, problem.free, [*x, *pull])
        if (solution := system.exact()) is None:
            return None
        values = _on_faces(problem, held, dict(zip(problem.free, solution, strict=False)))
        signs = [sign_at(value, values) for value, _ in land.items]
        multipliers = [sign_at(m, {})[0] for m in solution[len(x) :]]
        broken = [
            i for i, (s, _) in enumerate(signs) if s is None or s < 0 or (s and land.equal[i])
        ]
        slack = [
            i for i, m in zip(active, multipliers, strict=True) if m == -1 and not land.equal[i]
        ]
        if any(land.equal[i] for i in broken):
            return None
        if broken or slack:
            active = [*broken[:1], *(i for i in active if broken or i != slack[0])]
            continue
        rank = sum(bool(land.equal[i]) for i in active)
        proved = problem.concave and len(problem.linear) == len(land.items)
        if proved and all(value.is_Rational for value in solution):
            exact = dict(zip(system.unknowns, solution, strict=True))
            proved = all(sign_at(equation, exact) == (0, True) for equation in system.equations)
        elif proved:
            proved = system.is_verified()
        return problem.at(values, rank if rank or not land.equal.any() else None, proved)
    return None


def _on_faces(
    problem: Problem, held: list[sp.Expr], values: dict[sp.Symbol, sp.Expr]
) -> dict[sp.Symbol, sp.Expr]:
    """Rewrite some values by the others, so that the active linear constraints are plainly 0."""
    linear = tuple(Constraint(value, ZERO) for value in held if degree_bound(value) <= 1)
    identity = {symbol: symbol for symbol in problem.free}
    face = replace(problem, kernel=sp.S.Zero, constraints=linear, place=identity).tidied()
    return (
        {s: substituted(formula, values) for s, formula in face.place.items()} if face else values
    )


def _settled(land: _Landscape, x: np.ndarray) -> Optimum:
    """Return the exact optimum near x or, failing that, the float one with its error."""
    problem, height = land.problem, float(land.height(x))
    if height == np.inf or np.max(abs(x - land.centre) / land.unit) > _RUNAWAY:
        rise = height - land.height((x + land.centre) / 2)
        if not problem.has_mode and not rise < 1e-6:
            return Optimum(sp.oo, None, None, proved=False)
    exact = None if problem.has_black_box else _polished(land, x)
    steepness = 4 * float(np.linalg.norm(land.ascent(x) * land.unit))
    slack = 1e-6 + 1e-13 * abs(height) + _MARGIN * steepness
    if problem.has_black_box:  # the error of the draws dwarfs this, unless H holds their peak
        held_off = np.any(land.strict & (land.distances(x)[0] < 100 * _MARGIN))
        slack = min(1e-4, (_MARGIN if held_off else _FEASIBLE / 4) * steepness)
        slack += 1e-11 + 1e-13 * abs(height)
    if exact is not None and exact.point is not None:
        reached = np.array(
            [as_float(problem.origin.get(s, s).xreplace(exact.point)) for s in problem.free]
        )
        if exact.proved or not land.height(reached) < height - slack:
            return exact
    rank = len(land.independent(x, list(np.flatnonzero(land.equal))))
    curved = any(degree_bound(value) > 1 for value in problem.equalities)
    rank *= problem.has_black_box or not curved  # Newton's method fails at singular points
    values = {s: sp.Rational(repr(float(value))) for s, value in zip(problem.free, x, strict=True)}
    return replace(
        problem.at(values, rank if rank or not land.equal.any() else None, proved=False),
        slack=slack,
    )


def by_search(problem: Problem) -> Optimum:
    """Return the best optimum found. It is proved if the problem is concave and linear."""
    with np.errstate(all="ignore"):
        return _search(_Landscape(problem))


def _search(land: _Landscape) -> Optimum:
    problem = land.problem
    convex = problem.concave and len(problem.linear) == len(land.items)
    for size, starts in [(64, 1)] * convex + [(_CLOUD if len(land.items) < 30 else 300, _STARTS)]:
        cloud = np.vstack([land.centre, typical_values(problem, size, scattered=True)])
        cloud = land.projected(cloud[np.isfinite(cloud).all(axis=1)])
        cloud = cloud[land.feasible(cloud)]
        alive = cloud[land.height(cloud) > -np.inf]
        if not len(alive):
            continue
        peaks = sorted(
            map(land.climbed, land.spread_out(alive, starts)), key=land.height, reverse=True
        )
        top, rivals = float(land.height(peaks[0])), [peaks[0]]
        for x in peaks[1:]:  # floats cannot rank peaks that are almost level
            is_new = all(np.max(abs(x - y) / land.unit) > 1e-2 for y in rivals)
            if is_new and top - land.height(x) < 1e-5 + 1e-12 * abs(top) and len(rivals) < 4:
                rivals.append(x)
        best = of_union(_settled(land, x) for x in rivals)
        if best.proved or starts > 1:
            return best
    if len(cloud):
        return Optimum(-sp.oo, None, None, proved=False)
    if convex:
        raise UndecidedError("The hypothesis is not empty, but it is too thin to search in floats.")
    return replace(EMPTY, proved=False)
