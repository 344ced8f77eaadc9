"""The cross-entropy distance between two distributions."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy import Expr

from exact_bayes.entropy.logs import log_of, log_sum
from exact_bayes.exact.implicit import dependable, plain
from exact_bayes.exact.linear import scalar, to_expr
from exact_bayes.models.likelihoods import read_aligned


def divergence(new: Sequence[Expr], old: Sequence[Expr]) -> Expr:
    """Return the sum of new * log(new / old)."""
    pairs = [(plain(a), plain(b)) for a, b in zip(new, old, strict=True) if a != 0 and a != b]
    if any(b == 0 and not a.free_symbols for a, b in pairs):
        return sp.oo
    exact, other = [], []
    for a, b in pairs:
        if a.is_Rational and b.is_Rational:
            exact.append((scalar(a), scalar(a) / scalar(b)))
        elif b == 0:
            other.append(sp.Piecewise((0, sp.Eq(a, 0)), (sp.oo, True)))
        else:
            other.append(a * log_of(a / b))
    return dependable(sp.Add(log_sum(exact), *other))


def cross_entropy(new: object, old: object) -> Expr:
    """Return the Kullback-Leibler divergence D(new || old) = sum new[q] log(new[q] / old[q]).

    This is the "cross-entropy distance" of the literature on belief change, in nats. It is not
    the loss -sum new[q] log(old[q]) of machine learning. The order matters. A cell with
    new[q] = 0 adds nothing, and one with new[q] > 0 = old[q] gives oo.

    Each argument is a sequence, a mapping, a `Partition`, or the chance of 1 out of 0 and 1.

    >>> cross_entropy([0.5, 0.5], [0.2, 0.8])
    log(5/4)
    >>> cross_entropy({"a": 1, "b": 0}, {"b": 0.75, "a": 0.25})
    2*log(2)
    """
    given = [("the new distribution", new), ("the old distribution", old)]
    _, rows = read_aligned(
        [(what, dict(v) if hasattr(v, "_weighs_hypotheses") else v) for what, v in given]  # type: ignore[call-overload]
    )
    return divergence(*([*map(to_expr, row)] for row in rows))
