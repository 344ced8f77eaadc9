"""Find and prove a split under constraints, where it is in general position.

A constraint w x <= b on fractions x is (w - b) z <= 0 on the amounts z of `regular.find_face`. The
amounts of a face that meet its tight constraints are the combinations of some basis. So the
minimum there is that of a split whose components are the mixtures of the basis.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from exact_bayes.entropy import regular
from exact_bayes.entropy.constraints import LinearConstraint
from exact_bayes.entropy.nearest import simple_fraction
from exact_bayes.entropy.radicals import may_close
from exact_bayes.entropy.stationary import ROUNDING, LinearMinimum, require
from exact_bayes.exact.linear import Row, null_space, row_reduce
from exact_bayes.exact.precision import working

_PENALTY = 1e5  # a guess then misses a constraint by about 1e-10


class ConstrainedMinimum(LinearMinimum):
    """A minimum whose unknowns weigh the rows of a `basis`, each of which sums to 1."""

    basis: fmpq_mat
    #: The place of each component among the columns of the basis, if it is on the face.
    places: dict[int, int]

    def refine(self, bits: int) -> None:
        """Give the amounts so many correct bits too."""
        super().refine(bits + 24)
        with working(self.bits + 24):
            self.amounts = (arb_mat([self.unknowns]) * arb_mat(self.basis)).entries()
        require(all(amount > 0 for amount in self.amounts))
        self.bits = min(self.bits, min(map(arb.rel_accuracy_bits, self.amounts)) - 3)
        require(self.bits >= bits)

    def share(self, place: int) -> arb:
        """Return a ball around the fraction of a component on the face, within `working`."""
        return self.amounts[self.places[place]] / sum(self.unknowns)

    def float_shares(self) -> list[float]:
        """Return the float nearest to the fraction of each component up to the last on the face."""
        with working(self.bits):
            places = range(max(self.places) + 1)
            return [float(self.share(j)) if j in self.places else 0.0 for j in places]


def _guess(
    floats: np.ndarray, target: np.ndarray, rules: np.ndarray, loose: list[int]
) -> tuple[np.ndarray, list[int]]:
    """Return the amounts, and the constraints that seem tight."""
    scaled = rules / abs(rules).max(axis=1, keepdims=True)
    penalties = _PENALTY * np.hstack([scaled, np.eye(len(rules))[:, loose]])
    amounts, matches = regular.find_face(floats, target, penalties)
    require(not matches)
    amounts = np.where(amounts > 1e-8, amounts, 0)
    slack = {i for i, amount in zip(loose, amounts[len(floats) :], strict=True) if amount}
    return amounts[: len(floats)], [i for i in range(len(rules)) if i not in slack]


def _basis(equations: list[Row], amounts: np.ndarray) -> tuple[fmpq_mat, list[int], np.ndarray]:
    """Return solutions that sum to 1 and span the rest, with the columns that were solved for.

    Also return the coordinates of `amounts` in them.
    """
    reduced, pivots = row_reduce(equations) if equations else ([], [])
    solutions = null_space(reduced, pivots, len(amounts))
    require(len(pivots) == len(equations) and len(solutions) > 1)
    first = solutions.pop(max(solutions, key=lambda free: abs(sum(solutions[free]))))
    first = [x / sum(first) for x in first]
    others = [
        [x + lack * y for x, y in zip(row, first, strict=True)]
        for row in solutions.values()
        for lack in [1 - sum(row)]
    ]
    rest = amounts[list(solutions)]
    return fmpq_mat([first, *others]), list(pivots), np.r_[amounts.sum() - rest.sum(), rest]


def minimum(
    rows: Sequence[Row], target: Row, constraints: Sequence[LinearConstraint]
) -> tuple[ConstrainedMinimum, dict[int, fmpq | int]]:
    """Prove the Karush-Kuhn-Tucker conditions, each strictly.

    Also return, for each component on the face, its fraction if the constraints fix it, and else
    the first component whose fraction they make equal to it.
    """
    floats, (wanted,) = regular.as_floats(rows), regular.as_floats([target])
    exact = [[weight - c.bound for weight in c.weights] for c in constraints]
    rules = regular.as_floats(exact)
    loose = [i for i, constraint in enumerate(constraints) if constraint.op != "="]
    amounts, tight = _guess(floats, wanted, rules, loose)
    require(all(constraints[i].op != "<" for i in tight))
    # The largest amounts come first, so that the equations are solved for them.
    face = sorted(np.flatnonzero(amounts).tolist(), key=lambda j: -amounts[j])
    on_face = [[row[j] for j in face] for row in exact]
    basis, solved, guess = _basis([on_face[i] for i in tight], amounts[face])
    matrix = basis * regular.as_matrix(regular.taken(rows, face))
    require(matrix.nrows() > 2 or not may_close(*matrix.tolist()))
    mixtures = regular.as_floats(matrix.tolist())
    require(np.ptp(mixtures, axis=0).min() > 0)  # else a cell of the aggregate is rational
    point = ConstrainedMinimum(matrix, mixtures, target, None, guess)
    point.basis, point.places = basis, {j: place for place, j in enumerate(face)}
    point.refine(112)
    with working(point.bits + 8):
        values = (arb_mat(fmpq_mat(on_face)) * arb_mat([point.amounts]).transpose()).entries()
        require(all(values[i] < 0 for i in loose if i not in tight))
        prices = _multipliers(
            point,
            regular.taken(rows, [face[k] for k in solved]),
            [[on_face[i][k] for i in tight] for k in solved],
        )
        require(all(price > 0 for i, price in zip(tight, prices, strict=True) if i in loose))
        require(all(price.rad() < 1e-12 for price in prices))
    logs, weights = (np.array(list(map(float, balls))) for balls in (point.logs, prices))
    margins = floats @ (logs - ROUNDING * (1 + abs(logs))) + weights @ rules[tight]
    margins -= ROUNDING * (1 + abs(weights)) @ abs(rules[tight])
    margins[face] = 1
    require(margins.min() > 0 and np.diff(np.sort(logs)).min() > regular.SAME)
    return point, _shares(point, face)


def _multipliers(point: LinearMinimum, rows: Sequence[Row], columns: list[Row]) -> list[arb]:
    """Return the multipliers that make the margins of the components that were solved for 0."""
    if not columns:
        return []
    logs = [log + point.log_error for log in point.logs]
    slopes = arb_mat(regular.as_matrix(rows)) * arb_mat(len(logs), 1, logs)
    return list((arb_mat(-fmpq_mat(columns).inv()) * slopes).entries())


def _shares(point: ConstrainedMinimum, face: list[int]) -> dict[int, fmpq | int]:
    firsts: dict[tuple[fmpq, ...], int] = {}
    shares: dict[int, fmpq | int] = {}
    for j, column in zip(face, map(tuple, point.basis.transpose().tolist()), strict=True):
        shares[j] = column[0] if len(set(column)) == 1 else firsts.setdefault(column, j)
    with working(point.bits + 8):  # a rational fraction is for the exact route to show
        require(simple_fraction(point.share(min(firsts.values())), point.bits) is None)
    return shares
