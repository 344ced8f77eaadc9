"""Find and prove a minimum with no exact elimination, where it is in general position.

Floats find the face, and `LinearMinimum` encloses the minimum on it. Whatever must be positive is
then proved to be. Anything else, such as a zero margin or a redundant equation, raises
`NotRegular`.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from flint import arb, arb_mat, fmpq_mat, fmpz_mat

from exact_bayes.data.floats import in_units
from exact_bayes.entropy.constraints import LinearConstraint
from exact_bayes.entropy.nearest import simple_fraction
from exact_bayes.entropy.radicals import may_close
from exact_bayes.entropy.rows import FloatRows
from exact_bayes.entropy.stationary import ROUNDING, LinearMinimum, NotRegular, require
from exact_bayes.exact.linear import ONE, Row, row_reduce
from exact_bayes.exact.literals import SHORT_DIGITS
from exact_bayes.exact.precision import working

_STEPS = 40
_CONVERGED = 1e-7  # the next of Newton's steps would be below the rounding of floats
SAME = 1e-12  # logarithms as near as this are taken to be equal
_MANY_CELLS = 256


def as_floats(rows: Sequence[Row]) -> np.ndarray:
    """Return rational rows as floats."""
    if isinstance(rows, FloatRows):
        return rows.floats
    with working(64):
        entries = arb_mat(fmpq_mat(list(rows))).entries()
    return np.fromiter(map(float, entries), float, len(entries)).reshape(len(rows), -1)


def as_matrix(rows: Sequence[Row]) -> fmpq_mat:
    """Return rational rows as a matrix. Short decimals need no Python object each."""
    if isinstance(rows, FloatRows):
        scale = 10**SHORT_DIGITS
        whole, fits = in_units(rows.floats, float(scale))
        if fits.all() and (whole.sum(axis=1) == scale).all():
            return fmpq_mat(fmpz_mat(whole.astype(np.int64).tolist())) / scale
    return fmpq_mat(list(rows))


def taken(rows: Sequence[Row], places: list[int]) -> Sequence[Row]:
    """Return some of the rows, still unread if they were."""
    if isinstance(rows, FloatRows):
        return FloatRows(rows.floats[places])
    return [rows[place] for place in places]


def _enclosed(point: LinearMinimum, cells: int) -> LinearMinimum:
    """Give enough bits for a float, and with few cells for a rational answer to show."""
    point.refine(66 if cells > _MANY_CELLS else 112)
    return point


def find_face(
    floats: np.ndarray, target: np.ndarray, penalties: np.ndarray | None = None
) -> tuple[np.ndarray, bool]:
    """Return the z >= 0 that seems to minimise sum u log(u / target) - u, for u = z `floats`.

    Its shares are the split's fractions. Each of Newton's steps is a non-negative least squares
    problem. Also say whether the mixture seems to equal the target. `penalties` are more rows for
    those problems, with a right side of 0. Their further columns are slacks, which follow z.
    """
    from scipy.optimize import nnls

    require(target.min() > 1e-100)
    columns, sums = floats.T, target
    for step in range(_STEPS):
        roots = np.sqrt(sums)
        left, right = columns / roots[:, None], roots * (1 - np.log(sums / target))
        if penalties is not None:
            slacks = np.zeros((len(target), penalties.shape[1] - len(floats)))
            left = np.vstack([penalties, np.hstack([left, slacks])])
            right = np.concatenate([np.zeros(len(penalties)), right])
        amounts, miss = nnls(left, right)
        if not step and miss < 1e-10:
            return np.where(amounts > 1e-10, amounts, 0), True
        change = columns @ amounts[: len(floats)] / sums - 1
        fall = -change.min()
        if step and max(fall, change.max()) < _CONVERGED:
            return amounts, False
        sums = sums * (1 + change * (0.9 / fall if fall > 0.9 else 1))
    raise NotRegular


def on_face(
    rows: Sequence[Row], floats: np.ndarray, target: Row, amounts: np.ndarray
) -> tuple[list[int], Sequence[Row], LinearMinimum | None]:
    """Prove that just the components with an amount have a share.

    Return their places, their rows, and the minimum unless it may have a closed form.
    """
    face = np.flatnonzero(amounts).tolist()
    own, kept = floats[face], taken(rows, face)
    point = _enclosed(LinearMinimum(as_matrix(kept), own, target, None, amounts[face]), len(target))
    require(all(amount > 0 for amount in point.unknowns))
    logs = np.array(list(map(float, point.logs)))
    margins = floats @ (logs - ROUNDING * (1 + abs(logs)))
    margins[face] = 1
    require(margins.min() > 0)
    logs.sort()
    with working(point.bits + 8):
        is_closed = (
            len(face) == 1
            or (logs[1:] - logs[:-1]).min() < SAME
            or (len(face) == 2 and may_close(*kept))
            or simple_fraction(point.share(0), point.bits) is not None
        )
    return face, kept, None if is_closed else point


def _multipliers(floats: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Minimise sum prior exp(z `floats`) - z . right, by Newton's method with damping."""
    point, cells = np.zeros(len(right)), prior
    for _ in range(_STEPS):
        gradient = right - floats @ cells
        step = np.linalg.solve((floats * cells) @ floats.T, gradient)
        change = step @ floats
        if (longest := abs(change).max()) < _CONVERGED:
            return point + step
        moved = cells * np.exp(change)
        while longest > 0.5 and not moved.sum() - cells.sum() < step @ (right - gradient / 10):
            require(np.isfinite(longest))
            step, change, longest = step / 2, change / 2, longest / 2
            moved = cells * np.exp(change)
        point, cells = point + step, moved
    raise NotRegular


def tilted(
    matrix: fmpq_mat, floats: np.ndarray, right: Row, prior: Row, guess: np.ndarray
) -> LinearMinimum:
    """Prove that a positive tilt of the prior meets some equations.

    Give up where it may have a closed form: on a line, where the equations fix a cell, and where
    tilts are equal or in a rational ratio.
    """
    logs = guess @ floats
    order = logs.argsort()
    is_new = np.diff(logs[order]) > SAME
    starts = np.flatnonzero(is_new) + 1
    require(len(starts) > len(right))
    if not is_new.all():
        require((floats[:, order[1:][~is_new]] == floats[:, order[:-1][~is_new]]).all())
    point = _enclosed(LinearMinimum(matrix, floats, prior, right, guess), len(prior))
    require(np.add.reduceat(point.leverages[order], [0, *starts.tolist()]).max() < 1 - 1e-6)
    low, high = int(order[starts[-1] - 1]), int(order[-1])
    with working(point.bits + 8):
        ratio = point.cell(low) * prior[high] / (point.cell(high) * prior[low])
    require(simple_fraction(ratio, point.bits) is None)
    return point


def only_match(rows: Sequence[Row], floats: np.ndarray, target: Row, face: list[int]) -> Row | None:
    """Return the fractions of a face that give the target, or None if others seem to as well.

    None do if its rows are independent, and some w is orthogonal to them and has a positive
    product with each other row: the target's product is then 0, and any other mixture's is not.
    """
    from scipy.optimize import nnls

    others = np.delete(floats, face, axis=0)
    if len(others):
        basis = np.linalg.qr(floats[face].T)[0]
        rest = others.T - basis @ (basis.T @ others.T)
        # The point of their hull that is nearest to 0 is such a w, unless it is 0.
        weights = nnls(np.vstack([rest, np.ones(len(others))]), np.r_[np.zeros(len(rest)), 1])[0]
        if np.linalg.norm(normal := rest @ weights) < 1e-7:
            return None
    matrix, wanted = as_matrix(taken(rows, face)), fmpq_mat([target]).transpose()
    columns = matrix.transpose()
    gram = matrix * columns
    fractions = gram.solve(matrix * wanted)
    require(columns * fractions == wanted and min(fractions.entries()) >= 0)
    if len(others):
        whole = (normal / abs(normal).max() * 2**50).astype(np.int64).tolist()
        rounded = fmpq_mat(len(whole), 1, whole)
        (normal,) = as_floats([(rounded - columns * gram.solve(matrix * rounded)).entries()])
        require((others @ (normal - ROUNDING * (1 + abs(normal)))).min() > 0)
    return list(fractions.entries())


def most_even(
    rows: Sequence[Row], floats: np.ndarray, target: Row, wanted: np.ndarray
) -> LinearMinimum:
    """Return the fractions of greatest entropy that give the target, if all are positive."""
    count = len(rows)
    require(count > len(target) + 1)
    guess = _multipliers(floats.T, wanted, np.full(count, 1 / count))
    return tilted(as_matrix(rows).transpose(), floats.T, target, [ONE / count] * count, guess)


def projected(
    prior: Row, constraints: Sequence[LinearConstraint], cells: list[int]
) -> LinearMinimum:
    """Return the projection of a prior that is positive on `cells`, if it is so too."""
    rows = [[ONE] * len(cells), *([c.weights[j] for j in cells] for c in constraints)]
    right, prior = [ONE, *(c.bound for c in constraints)], [prior[j] for j in cells]
    both, bounds = as_floats([*rows, prior]), as_floats([right])[0]
    floats, start, ops = both[:-1], both[-1], ["=", *(c.op for c in constraints)]
    loose = [i for i, op in enumerate(ops) if op != "="]
    tight = [i for i, op in enumerate(ops) if op == "="]
    if len(tight) > 2 and np.linalg.matrix_rank(floats[tight]) < len(tight):
        # Some equations may follow from the others, as the margins of a table do.
        equations = fmpq_mat([[*rows[i], right[i]] for i in tight])
        gram = equations * equations.transpose()  # its columns depend on each other as they do
        tight = [tight[k] for k in row_reduce(gram.tolist())[1]]
    for _ in range(1 + 2 * len(loose)):  # an active set method
        guess = _multipliers(floats[tight], bounds[tight], start)
        if not loose:
            break
        gaps = floats @ (start * np.exp(guess @ floats[tight])) - bounds
        if pulling := [i for i, z in zip(tight, guess, strict=True) if i in loose and z > 0]:
            tight.remove(pulling[0])
        elif broken := [i for i in loose if i not in tight and gaps[i] > 0]:
            tight.append(broken[0])
        else:
            break
    else:
        raise NotRegular
    matrix = fmpq_mat([rows[i] for i in tight])
    point = tilted(matrix, floats[tight], [right[i] for i in tight], prior, guess)
    for i, multiplier in zip(tight, point.unknowns, strict=True):
        require(ops[i] == "=" or (ops[i] == "<=" and multiplier < 0))
    if slack := [i for i in loose if i not in tight]:
        with working(point.bits):
            found: list[arb] = list(map(point.cell, range(len(cells))))
            sums = arb_mat(fmpq_mat([rows[i] for i in slack])) * arb_mat(len(cells), 1, found)
            require(all(s < right[i] for s, i in zip(sums.entries(), slack, strict=True)))
    return point
