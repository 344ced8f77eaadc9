"""Recognise a hypothesis that is a set of linear equations."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from exact_bayes.exact.linear import row_reduce, scalar
from exact_bayes.exact.logic import AllOf, AnyOf
from exact_bayes.fbst.optimum.found import Optimum, optimum_at
from exact_bayes.models.gram import Matrix
from exact_bayes.models.posterior import Posterior

if TYPE_CHECKING:
    from exact_bayes.exact.formula.statement import Statement


def conjuncts(statement: "Statement") -> "Iterator[Statement]":
    """Yield the parts that must all hold, however they are nested."""
    if isinstance(statement, AllOf) or (isinstance(statement, AnyOf) and len(statement.parts) == 1):
        for part in statement.parts:
            yield from conjuncts(part)
    else:
        yield statement


def linear_equations(statement: "Statement", symbols: Sequence[sp.Symbol]) -> Matrix | None:
    """Return the reduced rows [C | r] of a statement that says C x = r, if it has a solution."""
    from exact_bayes.exact.formula.statement import Relation

    rows = []
    for part in conjuncts(statement):
        if not isinstance(part, Relation) or part.op != "=":
            return None
        value = part.left - part.right
        used = value.free_symbols
        row = [sp.diff(value, x) if x in used else sp.S.Zero for x in symbols]
        row.append(-value.xreplace(dict.fromkeys(symbols, sp.S.Zero)))
        if any(entry.free_symbols or not entry.is_finite for entry in row):
            return None
        rows.append(list(map(scalar, row)))
    reduced, pivots = row_reduce(rows)
    return reduced if reduced and pivots[-1] < len(symbols) else None


def best_under(model: Posterior, statement: "Statement") -> Optimum | None:
    """Return the optimum over a statement, if it is linear equations and the family solves it."""
    if type(model).closed_optimum is Posterior.closed_optimum:
        return None
    rows = linear_equations(statement, model.symbols)
    return optimum_at(model.closed_optimum(rows), len(rows)) if rows else None
