"""The distribution functions of the gamma and Beta laws, in elementary ones where they are so."""

from __future__ import annotations

from itertools import accumulate
from math import comb

from flint import fmpq

from exact_bayes.exact.formula.laws.law import exp
from exact_bayes.exact.formula.laws.moments import rising
from exact_bayes.exact.formula.terms import HALF, ONE, PI, ZERO, Term, add, bits, call, num, whole

_MOST_TERMS, _MOST_BITS = 30, 12_000


def incomplete_beta(a: Term, b: Term, x: Term) -> Term:
    """Return the regularised incomplete beta function."""
    return call("betainc_regularized", a, b, ZERO, x)


def gamma_below(x: Term, shape: Term) -> Term:
    """Return the chance of less than x, under the gamma law whose rate is 1."""
    if not (twice := whole(shape * 2)) or not 0 < twice <= 2 * _MOST_TERMS:
        return call("lowergamma", shape, x) / call("gamma", shape)
    first = fmpq(2 + twice % 2, 2)
    weights = accumulate(range(twice // 2), lambda w, j: w / (first + j), initial=fmpq(1))
    series = add(*(x**j * num(w) for j, w in zip(range(twice // 2), weights, strict=False)))
    if twice % 2:
        return call("erf", x**HALF) - exp(-x) * series * x**HALF * 2 / PI**HALF
    return 1 - exp(-x) * series


def beta_below(x: Term, a: Term, b: Term) -> Term:
    """Return the chance of less than x, under a Beta law."""
    is_short = x.op == a.op == b.op == "num"
    if is_short and max(a.value, b.value) * bits(x.value) > _MOST_BITS and 0 < x.value < 1:
        return incomplete_beta(a, b, x)
    if a == ONE:
        return 1 - (1 - x) ** b
    is_short = is_short and whole(a) is not None
    if not 0 < (count := whole(b) or 0) <= (_MOST_BITS // 8 if is_short else _MOST_TERMS):
        return incomplete_beta(a, b, x)
    if not is_short and a.op == "num" and a.value <= _MOST_TERMS:
        terms = (x ** (a + j) / (a + j) * ((-1) ** j * comb(count - 1, j)) for j in range(count))
        scale = rising(a, count) / rising(ONE, count - 1)
        return add(*(term * scale for term in terms))
    weights = accumulate(range(1, count), lambda w, j: w * (a + j - 1) * (1 - x) / j, initial=ONE)
    return x**a * add(*weights)
