"""Integrals over the positive numbers of terms that are gamma kernels once x is taken out of them.

Integrating a normal mean out leaves its precision x inside roots, quotients and exponents, as in
sqrt(1/(k x + n x)). Each such part is a constant times a power of x.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import cache, reduce
from typing import NamedTuple

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import collected
from exact_bayes.checking.language.integrals import joined
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    call,
    rebuilt,
    relation,
    where,
    whole,
)

_MOST_KERNELS, _HIGHEST_POWER = 40, 8


class _Kernel(NamedTuple):
    """x^degree exp(rising x + falling / x)."""

    degree: Term = ZERO
    rising: Term = ZERO
    falling: Term = ZERO


#: The coefficient of each kernel. It is defined where the term is, at any x > 0.
_Sum = dict[_Kernel, Term]
_CONSTANT, _LINEAR, _RECIPROCAL = _Kernel(), _Kernel(ONE), _Kernel(-ONE)


def _gathered(pairs: Iterable[tuple[Iterable[Term], Term]]) -> _Sum:
    found: _Sum = {}
    for (degree, *rates), coefficient in pairs:
        kernel = _Kernel(collected(degree), *rates)
        found[kernel] = found[kernel] + coefficient if kernel in found else coefficient
        if len(found) > _MOST_KERNELS:
            raise TooHard
    return found


def _times(left: _Sum, right: _Sum) -> _Sum:
    pairs = itertools.product(left.items(), right.items())
    return _gathered((map(add, first, second), a * b) for (first, a), (second, b) in pairs)


def _single(kernels: _Sum) -> tuple[_Kernel, Term]:
    if len(kernels) > 1:
        raise TooHard
    return next(iter(kernels.items()))


def _raised(kernels: _Sum, times: Term) -> _Sum:
    if len(kernels) > 1 and 0 < (count := whole(times) or 0) <= _HIGHEST_POWER:
        return reduce(_times, [kernels] * count)
    kernel, coefficient = _single(kernels)
    scaled = (ZERO if part == ZERO else part * times for part in kernel)
    return _gathered([(scaled, ONE if coefficient == ONE else coefficient**times)])


def _exponential(exponent: _Sum) -> _Sum:
    if not exponent.keys() <= {_CONSTANT, _LINEAR, _RECIPROCAL}:
        raise TooHard
    constant, *rates = (exponent.get(key, ZERO) for key in (_CONSTANT, _LINEAR, _RECIPROCAL))
    return {_Kernel(ZERO, *rates): ONE if constant == ZERO else call("exp", constant)}


def _kernels(body: Term, name: str) -> _Sum:
    def need(formula: Term) -> Term:
        """A kernel is positive, so a product has the sign of its coefficient."""
        if name not in formula.free:
            return formula
        if formula.op == "defined":
            return need(formula.args[0])
        if formula.op in ("and", "or"):
            return rebuilt(formula, tuple(map(need, formula.args)))
        if formula.op not in RELATIONS or formula.args[1] != ZERO:
            raise TooHard
        return relation(_single(opened(formula.args[0]))[1], formula.op)

    @cache
    def opened(part: Term) -> _Sum:
        args = part.args
        if name not in part.free:
            return {_CONSTANT: part}
        match part.op:
            case "var":
                return {_LINEAR: ONE}
            case "add":
                return _gathered(pair for arg in args for pair in opened(arg).items())
            case "mul":
                return reduce(_times, map(opened, args))
            case "inv":
                return _raised(opened(args[0]), -ONE)
            case "pow" if name not in args[1].free:
                return _raised(opened(args[0]), args[1])
            case "pow" if name not in args[0].free:
                return _exponential(opened(args[1] * call("log", args[0])))
            case "exp":
                return _exponential(opened(args[0]))
            case "where" if part.value is None:
                return _times(opened(args[0]), {_CONSTANT: where(ONE, need(args[1]))})
        raise TooHard

    return opened(body)


def by_scaling(body: Term, name: str, low: Term, high: Term, _: Budget) -> Term:
    """Integrate a sum of gamma and inverse gamma kernels from 0 to infinity."""
    if (low, high) != (ZERO, INFINITY):
        raise TooHard
    values = []
    for (degree, rising, falling), coefficient in _kernels(body, name).items():
        if (rising == ZERO) == (falling == ZERO):
            raise TooHard
        shape, rate = (degree + 1) * (1 if falling == ZERO else -1), -(rising + falling)
        shape, rate = (where(term, relation(term, ">")) for term in (shape, rate))
        values.append(coefficient * call("gamma", shape) / rate**shape)
    return joined(values)
