"""Recognise a reference density, given as a formula, as a member of a conjugate family."""

from collections.abc import Sequence

import sympy as sp

from exact_bayes.exact.linear import row_reduce, scalar, to_expr
from exact_bayes.models.space import Space, last_cells

#: The names of the uninformative priors and references, by each spelling that is accepted.
SPELLINGS = {
    "flat": "flat",
    "uniform": "flat",
    "jeffreys": "jeffreys",
    "jeffreys'": "jeffreys",
    "maxent": "maxent",
    "haldane": "maxent",
    "1/sigma": "1/sigma",
    "1/σ": "1/sigma",
}


def known_name(text: object) -> str | None:
    """Return the uninformative density that `text` names, if it names one."""
    return SPELLINGS.get(text.replace(" ", "").casefold()) if isinstance(text, str) else None


def fit(density: sp.Expr, basis: Sequence[sp.Expr], space: Space) -> list[sp.Expr] | None:
    """Return the constants c for which `density` is proportional to exp(sum c * basis), if any.

    >>> from exact_bayes.models.space import UNIT, coordinate
    >>> p = coordinate("p")
    >>> fit(1 / sp.sqrt(p - p**2), [sp.log(p), sp.log(1 - p)], Space((p,), (UNIT,)))
    [-1/2, -1/2]
    """
    last = last_cells(space.simplices)
    free = [symbol for symbol in space.symbols if symbol not in last]
    # Only derivatives are compared, so the branch of each logarithm does not matter.
    logs = [f.xreplace(last) for f in (*basis, sp.expand_log(sp.log(density), force=True))]
    slopes = [[sp.diff(f, symbol) for f in logs] for symbol in free]
    if not all(entry.is_rational_function(*free) for row in slopes for entry in row):
        return None
    rows = []
    for trial in range(1 + len(basis) // len(free) + 1):
        point = {
            s: sp.Rational(1, 101 * len(free) + 37 * trial + i * i) for i, s in enumerate(free)
        }
        values = [[entry.xreplace(point) for entry in row] for row in slopes]
        rows += [list(map(scalar, row)) for row in values if not sp.Tuple(*row).has(sp.zoo, sp.nan)]
    reduced, pivots = row_reduce(rows)
    if pivots != list(range(len(basis))):
        return None
    constants = [to_expr(row[-1]) for row in reduced]
    misfits = (sum(c * f for c, f in zip(constants, row, strict=False)) - row[-1] for row in slopes)
    return constants if all(sp.cancel(misfit) == 0 for misfit in misfits) else None
