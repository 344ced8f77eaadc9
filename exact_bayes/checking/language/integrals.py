"""Definite integrals in closed form: polynomials, logarithms, and the kernels of common laws.

Each closed form carries the conditions under which its integral converges.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import comb, factorial, perm

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.language.calculus import Monomial, coefficients, collected, expand
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.incomplete import incomplete_beta
from exact_bayes.exact.formula.laws.moments import normal_moment
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.operators.functions import beta
from exact_bayes.exact.formula.terms import (
    HALF,
    INFINITY,
    ONE,
    PI,
    ZERO,
    Term,
    add,
    any_of,
    call,
    mul,
    num,
    parts,
    relation,
    rewrite,
    substitute,
    var,
    where,
    whole,
)
from exact_bayes.exact.sign import compare

_HIGHEST_MOMENT = 40
_LARGEST_FORM = 100_000  # parts
_POLYNOMIAL = frozenset({"num", "var", "add", "mul"})
_HIGHEST_PARTIAL_MOMENT = 4
_OF_A_LINE = ("pow", "inv", "log")


def diverges(value: Term) -> bool:
    """Say whether a condition of a closed form fails at sight."""
    needs = (c.args[0] if c.op == "defined" else c for c in conditions(value))
    numeric = (c for c in needs if c.op in RELATIONS and c.ops == {c.op, "num"})
    return any(compare(c.args[0].value, c.args[1].value) not in RELATIONS[c.op] for c in numeric)


def joined(values: Iterable[Term]) -> Term:
    """Add the integrals of the parts of a sum. Two that diverge may cancel, so that is too hard."""
    values = list(values)
    if len(values) > 1 and sum(map(diverges, values)) > 1:
        raise TooHard
    return add(*values)


class _Kernel:
    """A product x^a (1 - x)^b exp(c0 + c1 x + c2 x^2) log(x)^logs log(1 - x)^cologs."""

    def __init__(self, monomial: Monomial, name: str, in_unit: bool) -> None:
        """`in_unit` says that the factors are positive, so that a power splits over a product."""
        self.a = self.b = ZERO
        self.scale = ONE
        self.logs = self.cologs = 0
        self.exponent: dict[int, Term] = {}
        pending = []
        for factor, count in sorted(monomial, key=repr):
            is_log = factor.op == "log" and 0 < count <= _HIGHEST_MOMENT
            if is_log and factor.args[0] == var(name):
                self.logs += count
            elif is_log and _is_complement(factor.args[0], name):
                self.cologs += count
            else:
                pending.append((factor, num(count)))
        while pending:
            factor, times = pending.pop()
            if name not in factor.free:
                self.scale *= where(factor, relation(factor, ">")) ** times
            elif factor.op == "pow" and name not in factor.args[1].free:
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


def _on_the_line(order: int, linear: Term, square: Term) -> Term:
    """Integrate x^order exp(linear x + square x^2) over the whole line."""
    variance = -HALF / square
    mean = linear * variance
    mass = (PI * variance * 2) ** HALF * call("exp", mean * linear / 2)
    return where(mass * normal_moment(order, mean, variance), relation(square, "<"))


def _partial_moment(order: int, linear: Term, square: Term, low: Term, high: Term) -> Term:
    """Integrate x^order exp(linear x + square x^2) between any ends, by parts and by erf."""
    root, mean = (-square) ** HALF, -linear / (square * 2)

    def between(value: Callable[[Term], Term], at_infinity: Term) -> Term:
        ends = (
            {INFINITY: at_infinity, -INFINITY: -at_infinity}.get(x) or value(x) for x in (high, low)
        )
        return next(ends) - next(ends)

    if order > _HIGHEST_PARTIAL_MOMENT or any(
        "infinity" in x.ops and x not in (INFINITY, -INFINITY) for x in (low, high)
    ):
        raise TooHard
    mass = between(lambda x: call("erf", (x - mean) * root), ONE) * PI**HALF / (root * 2)
    moments = [ZERO, mass * call("exp", mean * linear / 2)]
    for k in range(order):
        edge = between(lambda x, k=k: x**k * call("exp", linear * x + square * x**2), ZERO)  # type: ignore[misc]
        moments.append((edge - moments[-2] * k) / (square * 2) + mean * moments[-1])
    return where(moments[-1], relation(square, "<"))


def _where_it_holds(value: Term, *needs: Term) -> Term:
    """Return a form whose conditions the integral may do without, unless they fail at sight."""
    if "infinity" in value.ops or diverges(value := where(value, *needs)):
        raise TooHard
    return value


def _incomplete_gamma(shape: Term, rate: Term, low: Term, high: Term) -> Term:
    def above(x: Term) -> Term:
        at_ends = {ZERO: call("gamma", shape), INFINITY: ZERO}
        return at_ends.get(x) or call("uppergamma", shape, rate * x)

    ends = (relation(end, ">=") for end in (low, high) if end not in (ZERO, INFINITY))
    value = (above(low) - above(high)) / rate**shape
    return _where_it_holds(value, relation(shape, ">"), relation(rate, ">"), *ends)


def _incomplete_beta(a: Term, b: Term, low: Term, high: Term) -> Term:
    def below(x: Term) -> Term:
        return x if x in (ZERO, ONE) else incomplete_beta(a, b, x)

    return _where_it_holds(beta(a, b) * (below(high) - below(low)))


def _with_exponential(kernel: _Kernel, low: Term, high: Term) -> Term:
    order, degree = whole(kernel.a), max(kernel.exponent)
    rate = -kernel.exponent.get(1, ZERO)
    if kernel.b != ZERO or degree not in (1, 2):
        raise TooHard
    if degree == 1 and (low, high) == (ZERO, INFINITY):
        shape = kernel.a + 1
        if shape.op != "num" or shape.value <= 0:
            shape = where(shape, relation(shape, ">"))
        return call("gamma", shape) / where(rate, relation(rate, ">")) ** shape
    if degree == 1 and order is None:
        return _incomplete_gamma(kernel.a + 1, rate, low, high)
    if order is None or not 0 <= order <= _HIGHEST_MOMENT:
        raise TooHard
    if degree == 2 and (low, high) == (-INFINITY, INFINITY):
        return _on_the_line(order, -rate, kernel.exponent[2])
    if degree == 2 and (low, high, rate) == (ZERO, INFINITY, ZERO):
        scale = where(-kernel.exponent[2], relation(kernel.exponent[2], "<"))
        return call("gamma", num(order + 1, 2)) / scale ** num(order + 1, 2) / 2
    if degree == 2 and low != INFINITY and high != -INFINITY:
        return _partial_moment(order, -rate, kernel.exponent[2], low, high)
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
    value = where((high**raised - low**raised) / raised, converges)
    if not raised.free:
        return value
    return call("ite", relation(raised, "="), _power_integral(-ONE, low, high), value)


def _log_power_integral(exponent: Term, logs: int, low: Term, high: Term) -> Term:
    """Integrate x^exponent log(x)^logs, by parts."""
    raised = exponent + 1

    def primitive(x: Term) -> Term:
        if raised == ZERO and x != ZERO and "infinity" not in x.ops:
            return call("log", x) ** (logs + 1) / (logs + 1)
        if x in (ZERO, INFINITY):
            return where(ZERO, relation(raised, ">" if x == ZERO else "<"))
        if "infinity" in x.ops:
            raise TooHard
        terms = (call("log", x) ** (logs - j) * perm(logs, j) / (-raised) ** j for j in range(logs))
        return x**raised / raised * (add(*terms) + num(factorial(logs)) / (-raised) ** logs)

    def at(x: Term) -> Term:
        if x.op == "num" or x == INFINITY:
            return primitive(x)
        return call("ite", relation(x, "="), primitive(ZERO), primitive(x))

    if not raised.free or {low, high} & {ZERO, INFINITY}:
        return at(high) - at(low)
    at_pole = _log_power_integral(-ONE, logs, low, high)
    return call("ite", relation(raised, "="), at_pole, at(high) - at(low))


def _with_logarithm(kernel: _Kernel, low: Term, high: Term) -> Term:
    a, b = kernel.a + 1, kernel.b + 1
    if not kernel.exponent and (kernel.b, kernel.cologs) == (ZERO, 0):
        return _log_power_integral(kernel.a, kernel.logs, low, high)
    if not kernel.exponent and (kernel.a, kernel.logs) == (ZERO, 0):
        return _log_power_integral(kernel.b, kernel.cologs, 1 - high, 1 - low)
    if kernel.logs + kernel.cologs > 1:
        raise TooHard
    if not kernel.exponent and (low, high) == (ZERO, ONE):
        other = b if kernel.logs else a
        if other.op == "num" and other.value <= 0:  # it may converge, though beta does not
            raise TooHard
        return beta(a, b) * (call("digamma", a if kernel.logs else b) - call("digamma", a + b))
    if kernel.logs and max(kernel.exponent, default=0) == 1 and (low, high) == (ZERO, INFINITY):
        mass = call("exp", kernel.exponent.get(0, ZERO)) * _with_exponential(kernel, low, high)
        return mass * (call("digamma", a) - call("log", -kernel.exponent[1]))
    raise TooHard


def _kernel_integral(kernel: _Kernel, low: Term, high: Term) -> Term:
    if kernel.logs or kernel.cologs:
        return _with_logarithm(kernel, low, high)
    if kernel.exponent:
        return call("exp", kernel.exponent.get(0, ZERO)) * _with_exponential(kernel, low, high)
    if kernel.b == ZERO:
        return _power_integral(kernel.a, low, high)
    if (low, high) == (ZERO, ONE):
        return beta(kernel.a + 1, kernel.b + 1)
    if kernel.a == ZERO:
        return _power_integral(kernel.b, 1 - high, 1 - low)
    if (count := whole(kernel.b)) is None:
        return _incomplete_beta(kernel.a + 1, kernel.b + 1, low, high)
    if not 0 <= count <= 2000:
        raise TooHard
    return add(
        *(
            _power_integral(kernel.a + j, low, high) * ((-1) ** j * comb(count, j))
            for j in range(count + 1)
        )
    )


def of_kernels(body: Term, name: str, low: Term, high: Term, budget: Budget) -> Term:
    """Integrate a sum of kernels."""

    def moves(part: Term) -> bool:
        return name in part.free

    if any(moves(c) and c.op != "defined" and _may_fail(c, name) for c in conditions(body)):
        raise TooHard
    finite = "infinity" not in low.ops | high.ops and "exp" not in body.ops
    pieces = expand(body, moves, lambda part: finite and _is_complement(part, name))
    in_unit = low == ZERO and high in (ONE, INFINITY)
    values, size = [], 0
    for monomial, coefficient in pieces.items():
        if coefficient != ZERO:
            budget.tick()
            kernel = _Kernel(monomial, name, in_unit)
            values.append(coefficient * kernel.scale * _kernel_integral(kernel, low, high))
            budget.allow(size := size + values[-1].size, _LARGEST_FORM, _LARGEST_FORM)
    needs = [need for c in conditions(body) for need in _at_the_ends(c, name, low, high)]
    return where(joined(values), *needs)


def _at_the_ends(condition: Term, name: str, low: Term, high: Term) -> list[Term]:
    """Return what makes a condition on a product of x and 1 - x hold all but at points."""
    if name not in condition.free:
        return [condition]
    if condition.op == "defined" and name not in condition.args[0].free:
        return [condition.args[0]]
    if condition.op not in (">", ">=") or not condition.args[0].ops <= _POLYNOMIAL:
        return []
    ends = ({INFINITY: num(2), -INFINITY: -ONE}.get(end, end) for end in (low, high))
    return [relation(substitute(condition.args[0], {name: end}), ">=") for end in ends]


def by_substitution(body: Term, name: str, low: Term, high: Term, budget: Budget) -> Term:
    """Integrate powers of linear terms, by taking one of them, or the range itself, as the unit."""
    x = var(name)
    bases = {p.args[0] for p in parts(body) if p.op in _OF_A_LINE and name in p.args[0].free}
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
        first, last = (collected(substitute(base, {name: end})) for end in (low, high))
        return of_kernels(moved, name, first, last, budget) / line[1]
    width = collected(high - low)
    scaled = {
        base: (collected(width * line[1] * side), unit)
        for base, line in lines.items()
        for end, side, unit in ((low, 1, x), (high, -1, 1 - x))
        if collected(substitute(base, {name: end})) == ZERO
    }

    def rule(part: Term) -> Term | None:
        if part.op == "pow" and part.args[0] in scaled and name not in part.args[1].free:
            return mul(*(factor ** part.args[1] for factor in scaled[part.args[0]]))
        return low + width * x if part == x else None

    return of_kernels(rewrite(body, rule), name, ZERO, ONE, budget) * width


def _may_fail(condition: Term, name: str) -> bool:
    """Say whether a condition on the variable goes beyond what the kernels themselves require."""
    if condition.op not in ("!=", ">=", ">"):
        return True
    pieces = expand(condition.args[0], lambda p: name in p.free, lambda p: _is_complement(p, name))
    return len(pieces) > 1 or substitute(condition.args[0], {name: HALF}) == ZERO


def of_waves(body: Term, name: str, low: Term, high: Term, _: Budget) -> Term:
    """Integrate sines and cosines of linear terms, and constants, between finite ends."""
    if "infinity" in low.ops | high.ops or any(name in need.free for need in conditions(body)):
        raise TooHard
    values = []
    for monomial, coefficient in expand(body, lambda part: name in part.free).items():
        wave, count = min(monomial, key=repr, default=(None, 1))
        if wave is None:
            values.append(coefficient * (high - low))
            continue
        line = coefficients(wave.args[0], name) if wave.op in ("sin", "cos") else None
        if not line or max(line) != 1 or line[1].free or (len(monomial), count) != (1, 1):
            raise TooHard
        primitive = call("sin", *wave.args) if wave.op == "cos" else -call("cos", *wave.args)
        ends = (substitute(primitive, {name: end}) for end in (high, low))
        values.append(coefficient * (next(ends) - next(ends)) / line[1])
    return where(add(*values), *conditions(body))
