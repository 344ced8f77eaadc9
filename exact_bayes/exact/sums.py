"""Long exact sums, built without the cost of SymPy's automatic simplification."""

from collections.abc import Iterable

import sympy as sp

from exact_bayes.exact.sign import sign


def plain_sum(terms: Iterable[sp.Expr]) -> sp.Expr:
    """Return the sum of `terms`, unevaluated. -oo outweighs oo: a product with a 0 in it is 0."""
    kept = [term for term in terms if term is not sp.S.Zero]
    for infinity in (sp.S.NegativeInfinity, sp.S.Infinity):
        if any(term is infinity for term in kept):
            return infinity
    return sp.Add._from_args(kept, is_commutative=True)


def _times(weight: sp.Expr, value: sp.Expr) -> sp.Expr:
    return sp.Mul._from_args((weight, value), is_commutative=True)


def difference(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """Return `left - right`, unevaluated. Equal infinities differ by 0."""
    if left == right:
        return sp.S.Zero
    return plain_sum([left, -right if right.is_Atom else _times(sp.S.NegativeOne, right)])


def log_sum(pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """Return the sum of weight * log(base) over constant (weight, base) pairs, with 0 log 0 = 0.

    >>> from sympy import S
    >>> log_sum([(S(2), S(3)), (S(0), S(0)), (S(1), S(3))])
    3*log(3)
    """
    weights: dict[sp.Expr, sp.Expr] = {}
    for weight, base in pairs:
        weights[base] = weights[base] + weight if base in weights else weight
    return plain_sum(
        _times(weight, sp.log(base, evaluate=False)) if sign(base) else -sign(weight) * sp.oo
        for base, weight in weights.items()
        if base is not sp.S.One and sign(weight)
    )
