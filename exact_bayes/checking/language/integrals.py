"""Definite integrals in closed form: polynomials, and Beta, gamma and normal kernels.

Each closed form carries the conditions under which its integral converges.
"""

from __future__ import annotations

from contextlib import suppress
from math import comb, factorial, prod

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import Monomial, coefficients, expand
from exact_bayes.checking.language.domain import conditions
from exact_bayes.checking.language.terms import (
    HALF,
    INFINITY,
    ONE,
    PI,
    ZERO,
    Term,
    add,
    all_of,
    any_of,
    call,
    mul,
    num,
    parts,
    relation,
    rewrite,
    substitute,
    var,
    whole,
)

_HIGHEST_MOMENT = 40


def where(value: Term, *needs: Term) -> Term:
    """Return `value`, defined only where `needs` hold."""
    return call("where", value, all_of(*needs)) if needs else value


def beta(a: Term, b: Term) -> Term:
    """Return the beta function, which is defined for positive arguments."""
    a, b = where(a, relation(a, ">")), where(b, relation(b, ">"))
    return call("gamma", a) * call("gamma", b) * call("rgamma", a + b)


class _Kernel:
    """A product x^a (1 - x)^b exp(c0 + c1 x + c2 x^2)."""

    def __init__(self, monomial: Monomial, name: str, in_unit: bool) -> None:
        """`in_unit` says that x and 1 - x are positive, so that a power splits over a product."""
        self.a = self.b = ZERO
        self.exponent: dict[int, Term] = {}
        pending = [(factor, num(count)) for factor, count in sorted(monomial, key=repr)]
        while pending:
            factor, times = pending.pop()
            if factor.op == "pow" and name not in factor.args[1].free:
                base, times = factor.args[0], factor.args[1] * times
                if base.op == "pow" and not in_unit:
                    raise TooHard
                pending.append((base, times))
            elif factor.op == "mul" and in_unit:
                pending += [(arg, times) for arg in factor.args]
            elif factor.op == "inv" and in_unit:
                pending.append((factor.args[0], -times))
            elif factor.op == "var" and factor.value == name:
                self.a += times
            elif _is_complement(factor, name):
                self.b += times
            elif factor.op == "exp" and (found := coefficients(factor.args[0] * times, name)):
                for degree, coefficient in found.items():
                    self.exponent[degree] = self.exponent.get(degree, ZERO) + coefficient
            else:
                raise TooHard


def _is_complement(term: Term, name: str) -> bool:
    return term.op == "add" and term.size < 9 and coefficients(term, name) == {0: ONE, 1: -ONE}


def _normal_moment(order: int, linear: Term, square: Term) -> Term:
    """Integrate x^order exp(linear x + square x^2) over the whole line."""
    variance = -HALF / square
    mean = linear * variance
    moment = add(
        *(
            mean ** (order - j) * variance ** (j // 2) * comb(order, j) * prod(range(1, j, 2))
            for j in range(0, order + 1, 2)
        )
    )
    mass = (PI * variance * 2) ** HALF * call("exp", mean * linear / 2)
    return where(mass * moment, relation(square, "<"))


def _with_exponential(kernel: _Kernel, low: Term, high: Term) -> Term:
    order, degree = whole(kernel.a), max(kernel.exponent)
    rate = -kernel.exponent.get(1, ZERO)
    if kernel.b != ZERO or degree not in (1, 2):
        raise TooHard
    if degree == 1 and (low, high) == (ZERO, INFINITY):
        shape = where(kernel.a + 1, relation(kernel.a + 1, ">"))
        return call("gamma", shape) / where(rate, relation(rate, ">")) ** shape
    if order is None or not 0 <= order <= _HIGHEST_MOMENT:
        raise TooHard
    if degree == 2 and (low, high) == (-INFINITY, INFINITY):
        return _normal_moment(order, -rate, kernel.exponent[2])
    if degree == 2 and (low, high, rate) == (ZERO, INFINITY, ZERO):
        scale = where(-kernel.exponent[2], relation(kernel.exponent[2], "<"))
        return call("gamma", num(order + 1, 2)) / scale ** num(order + 1, 2) / 2
    if degree == 2 or "infinity" in low.ops or ("infinity" in high.ops and high != INFINITY):
        raise TooHard

    def tail(x: Term) -> Term:
        terms = (x**j / rate ** (order - j + 1) / factorial(j) for j in range(order + 1))
        return call("exp", -rate * x) * add(*terms) * factorial(order)

    if high == INFINITY:
        return where(tail(low), relation(rate, ">"))
    if rate.op == "num" and rate != ZERO:
        return tail(low) - tail(high)
    return call(
        "ite", relation(rate, "="), _power_integral(kernel.a, low, high), tail(low) - tail(high)
    )


def _power_integral(exponent: Term, low: Term, high: Term) -> Term:
    """Integrate x^exponent from `low` to `high`."""
    count, raised = whole(exponent), exponent + 1
    if "infinity" in low.ops or ("infinity" in high.ops and high != INFINITY):
        raise TooHard
    if high == INFINITY:
        return where(-(low**raised) / raised, relation(low, ">"), relation(raised, "<"))
    if count is not None and count < 0:
        value = call("log", high / low) if count == -1 else (high**raised - low**raised) / raised
        return where(value, relation(low * high, ">"))
    if count is not None:
        return (high**raised - low**raised) / raised
    if ZERO in (low, high):
        value = (high if low == ZERO else low) ** raised / raised
        return where(value if low == ZERO else -value, relation(raised, ">"))
    converges = any_of(relation(low * high, ">"), relation(raised, ">"))
    return where((high**raised - low**raised) / raised, converges)


def _kernel_integral(kernel: _Kernel, low: Term, high: Term) -> Term:
    if kernel.exponent:
        return call("exp", kernel.exponent.get(0, ZERO)) * _with_exponential(kernel, low, high)
    if kernel.b == ZERO:
        return _power_integral(kernel.a, low, high)
    if (low, high) == (ZERO, ONE):
        return beta(kernel.a + 1, kernel.b + 1)
    if kernel.a == ZERO:
        return _power_integral(kernel.b, 1 - high, 1 - low)
    count = whole(kernel.b)
    if count is None or not 0 <= count <= 2000:
        raise TooHard
    return add(
        *(
            _power_integral(kernel.a + j, low, high) * ((-1) ** j * comb(count, j))
            for j in range(count + 1)
        )
    )


def _of_kernels(body: Term, name: str, low: Term, high: Term) -> Term:
    def moves(part: Term) -> bool:
        return name in part.free

    if any(moves(c) and c.op != "defined" and _may_fail(c, name) for c in conditions(body)):
        raise TooHard
    finite = "infinity" not in low.ops | high.ops and "exp" not in body.ops
    pieces = expand(body, moves, lambda part: finite and _is_complement(part, name))
    in_unit = (low, high) == (ZERO, ONE)
    values = [c * _kernel_integral(_Kernel(m, name, in_unit), low, high) for m, c in pieces.items()]
    return where(add(*values), *(c for c in conditions(body) if not moves(c)))


def _collected(term: Term) -> Term:
    """Return a term with like parts collected, so that 1 - x - (1 - x) is 0."""
    pieces = expand(term, lambda part: bool(part.free))
    return add(
        *(mul(c, *(f**e for f, e in sorted(m, key=repr))) for m, c in pieces.items() if c != ZERO)
    )


def _by_substitution(body: Term, name: str, low: Term, high: Term) -> Term:
    """Integrate powers of linear terms, by taking one of them, or the range itself, as the unit."""
    x = var(name)
    bases = {p.args[0] for p in parts(body) if p.op in ("pow", "inv") and name in p.args[0].free}
    lines = {base: coefficients(base, name) or {} for base in bases}
    lines = {
        b: line for b, line in lines.items() if max(line, default=0) == 1 and line[1].op == "num"
    }
    if (
        not lines
        or "infinity" in low.ops | high.ops
        or any(line[1] == ZERO for line in lines.values())
    ):
        raise TooHard
    if len(lines) == 1:
        ((base, line),) = lines.items()
        moved = rewrite(body, {x: (x - line.get(0, ZERO)) / line[1], base: x}.get)
        ends = (_collected(substitute(base, {name: end})) for end in (low, high))
        return _of_kernels(moved, name, *ends) / line[1]
    width = _collected(high - low)
    scaled = {
        base: (_collected(width * line[1] * side), unit)
        for base, line in lines.items()
        for end, side, unit in ((low, 1, x), (high, -1, 1 - x))
        if _collected(substitute(base, {name: end})) == ZERO
    }

    def rule(part: Term) -> Term | None:
        if part.op == "pow" and part.args[0] in scaled and name not in part.args[1].free:
            return mul(*(factor ** part.args[1] for factor in scaled[part.args[0]]))
        return low + width * x if part == x else None

    return _of_kernels(rewrite(body, rule), name, ZERO, ONE) * width


def integral(body: Term, name: str, low: Term, high: Term) -> Term:
    """Return the integral in closed form or, failing that, as a term that nothing evaluates."""
    for method in (_of_kernels, _by_substitution):
        with suppress(TooHard):
            return where(method(body, name, low, high), *conditions(low, high))
    return Term("integral", (body, low, high), name)


def _may_fail(condition: Term, name: str) -> bool:
    """Say whether a condition on the variable goes beyond what the kernels themselves require."""
    if condition.op not in ("!=", ">=", ">"):
        return True
    pieces = expand(condition.args[0], lambda p: name in p.free, lambda p: _is_complement(p, name))
    return len(pieces) > 1 or substitute(condition.args[0], {name: HALF}) == ZERO
