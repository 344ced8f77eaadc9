"""The functions of the grammar, in terms of the few that the checker knows."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import reduce

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import derivative
from exact_bayes.checking.language.domain import conditions
from exact_bayes.checking.language.integrals import (
    beta,
    by_substitution,
    diverges,
    of_kernels,
    where,
)
from exact_bayes.checking.language.series import infinite_sum
from exact_bayes.checking.language.tails import with_tails
from exact_bayes.checking.language.terms import (
    HALF,
    INFINITY,
    ONE,
    PI,
    ZERO,
    Term,
    add,
    body_at,
    call,
    inv,
    mul,
    num,
    relation,
    substitute,
    var,
    whole,
)
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.functions import MAX_DERIVATIVE_ORDER
from exact_bayes.exact.limits import require_at_most

_MOST_WRITTEN_OUT = 1000  # parts; a longer sum is kept as a sum


def raised(base: Term, exponent: Term) -> Term:
    """Return a power as typed: a literal odd root is the real root, whatever the base's sign."""
    if base == call("exp", ONE):
        return call("exp", exponent)
    if exponent.op == "num" and 1 < exponent.value.q < 100 and exponent.value.q % 2:
        return Term("oddroot", (base,), int(exponent.value.q)) ** int(exponent.value.p)
    return base**exponent


def _log(u: Term, base: Term | None = None) -> Term:
    return call("log", u) if base is None else call("log", u) / call("log", base)


def _extreme(side: int) -> Callable[..., Term]:
    def of_two(a: Term, b: Term) -> Term:
        return (a + b + call("abs", a - b) * side) / 2

    def of_all(*terms: Term) -> Term:  # by halves, as each step doubles the size
        half = len(terms) // 2
        return of_two(of_all(*terms[:half]), of_all(*terms[half:])) if half else terms[0]

    return of_all


def _sign(u: Term) -> Term:
    return call("ite", relation(u, ">"), ONE, call("ite", relation(u, "<"), -ONE, ZERO))


def _exponentials(u: Term, side: int) -> Term:
    return (call("exp", u) + call("exp", -u) * side) / 2


_DEFINED: dict[str, Callable[..., Term]] = {
    "sqrt": lambda u: u**HALF,
    "cbrt": lambda u: raised(u, num(1, 3)),
    "root": lambda u, degree: raised(u, inv(degree)),
    "log": _log,
    "log2": lambda u: _log(u, num(2)),
    "log10": lambda u: _log(u, num(10)),
    "logit": lambda u: _log(u / (1 - u)),
    "expit": lambda u: inv(call("exp", -u) + 1),
    "sign": _sign,
    "ceiling": lambda u: -call("floor", -u),
    "factorial": lambda u: call("gamma", u + 1),
    "loggamma": lambda u: _log(call("gamma", u)),
    "erfc": lambda u: 1 - call("erf", u),
    "tan": lambda u: call("sin", u) / call("cos", u),
    "acos": lambda u: PI / 2 - call("asin", u),
    "sinh": lambda u: _exponentials(u, -1),
    "cosh": lambda u: _exponentials(u, 1),
    "tanh": lambda u: _exponentials(u, -1) / _exponentials(u, 1),
    "beta": beta,
    "min": _extreme(-1),
    "max": _extreme(1),
}


def apply(name: str, *arguments: Term) -> Term:
    """Return a function of the grammar at its arguments; those that bind a variable excepted."""
    return _DEFINED[name](*arguments) if name in _DEFINED else call(name, *arguments)


def _integral(body: Term, name: str, low: Term, high: Term) -> Term:
    """Return the integral in closed form or, failing that, as a term that nothing evaluates."""
    term = Term("integral", (body, low, high), name)
    for method in (of_kernels, with_tails, by_substitution):
        with suppress(TooHard):
            value = method(body, name, low, high)
            if diverges(value):
                return where(ZERO, call("defined", relation(ZERO, ">"), term))
            return where(value, *conditions(low, high))
    return term


def bind(op: str, body: Term, name: str, low: Term, high: Term) -> Term:
    """Return a sum, a product or an integral over the variable `name`."""
    own = f"{name}`{body.depth}"  # no binder inside has this name, as each is less deep
    body = substitute(body, {name: var(own)})
    if op == "integral":
        return _integral(body, own, low, high)
    term = Term(op, (body, low, high), own)
    first, last = whole(low), whole(high)
    if op == "sum" and high == INFINITY:
        return infinite_sum(term)
    if (
        first is None
        or last is None
        or ((last - first) * body.size > _MOST_WRITTEN_OUT and "P" not in body.ops)
    ):
        return term
    require_at_most((last - first) * body.size, 20_000, "parts in a sum of probabilities")
    return (add if op == "sum" else mul)(*(body_at(term, num(k)) for k in range(first, last + 1)))


def differentiate(term: Term, name: str, order: int) -> Term:
    """Return a derivative, defined only where `term` and the derivatives before it are."""
    require_at_most(order, MAX_DERIVATIVE_ORDER, "derivatives in a row")

    def once(current: Term, _: int) -> Term:
        return where(derivative(current, name), *conditions(current))

    try:
        return reduce(once, range(order), term)
    except TooHard:
        raise InputError(f"The derivative of {term} in {name} is not one that is known.") from None
