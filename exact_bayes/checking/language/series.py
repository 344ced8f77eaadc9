"""Infinite sums in closed form: a polynomial times a binomial or an exponential series."""

from __future__ import annotations

from math import comb, factorial

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import Monomial, coefficients, expand
from exact_bayes.checking.language.domain import conditions
from exact_bayes.checking.language.integrals import where
from exact_bayes.checking.language.terms import (
    ONE,
    ZERO,
    Term,
    add,
    body_at,
    call,
    num,
    relation,
    var,
    whole,
)

_HIGHEST_DEGREE = 10


def _differences(degree: int, order: int) -> int:
    """Return the coefficient of binomial(k, order) in k^degree."""
    return sum((-1) ** (order - j) * comb(order, j) * j**degree for j in range(order + 1))


def _shape(binomial: Term, name: str) -> Term:
    """Return r, for binomial(k + r - 1, k)."""
    top = coefficients(binomial.args[0], name)
    if binomial.args[1] != var(name) or not top or max(top) != 1 or top[1] != ONE:
        raise TooHard
    return top.get(0, ZERO) + 1


def _from_zero(monomial: Monomial, name: str) -> Term:
    """Add k^degree ratio^k from k = 0, times binomial(k + shape - 1, k) or over (k + shift)!."""
    degree, ratio, scale, shift = 0, ONE, ONE, None
    shape = ONE
    for factor, count in sorted(monomial, key=repr):
        linear = coefficients(factor.args[-1], name) if factor.args else None
        if (factor.op, count, shape) == ("binomial", 1, ONE):
            shape = _shape(factor, name)
        elif factor.op == "var" and count > 0:
            degree += count
        elif not linear or max(linear) != 1 or (factor.op == "pow" and name in factor.args[0].free):
            raise TooHard
        elif factor.op == "exp" or (factor.op == "pow" and whole(linear[1]) is not None):
            base = factor.args[0] if factor.op == "pow" else call("exp", ONE)
            ratio *= (base ** linear[1]) ** count
            scale *= (base ** linear.get(0, ZERO)) ** count
        elif (factor.op, count, linear[1], shift) == ("gamma", -1, ONE, None):
            shift = whole(linear.get(0, ZERO) - 1)
            if shift is None or not 0 <= shift <= _HIGHEST_DEGREE:
                raise TooHard
        else:
            raise TooHard
    if degree > _HIGHEST_DEGREE or (shift is not None and shape != ONE):
        raise TooHard
    weights = {order: _differences(degree, order) for order in range(degree + 1)}
    if shift is None:
        total = add(
            *(
                call("binomial", shape + j - 1, num(j)) * ratio**j / (1 - ratio) ** (shape + j) * w
                for j, w in weights.items()
            )
        )
        return where(scale * total, relation(call("abs", ratio), "<", 1))
    # With m = k + shift, this is the whole series in m, less its first terms.
    moments = [
        add(*(ratio**j * num(_differences(d, j), factorial(j)) for j in range(d + 1)))
        * (comb(degree, d) * (-shift) ** (degree - d))
        for d in range(degree + 1)
    ]
    head = add(*(ratio**m * num((m - shift) ** degree, factorial(m)) for m in range(shift)))
    return scale * (call("exp", ratio) * add(*moments) - head) / ratio**shift


def _settled_by_first_term(condition: Term) -> bool:
    """Say whether a condition is one on a factor that `_from_zero` looks at itself."""
    return condition.op == "defined" or condition.args[0].op in ("gamma", "pow")


def infinite_sum(term: Term) -> Term:
    """Return a closed form with its conditions of convergence, or else the sum itself."""
    name, low = term.value, term.args[1]
    if "infinity" in low.ops:
        return term
    body = body_at(term, var(name) + low)
    try:
        if any(name in need.free and not _settled_by_first_term(need) for need in conditions(body)):
            raise TooHard
        pieces = expand(body, lambda part: name in part.free)
        total = add(*(c * _from_zero(monomial, name) for monomial, c in pieces.items()))
    except TooHard:
        return term
    return where(total, call("integer", low), *conditions(body_at(term, low)))
