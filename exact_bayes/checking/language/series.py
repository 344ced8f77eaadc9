"""Infinite sums in closed form: binomial, exponential and logarithmic series; rational terms."""

from __future__ import annotations

from math import comb, factorial, prod

from flint import fmpq, fmpq_poly

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import Monomial, coefficients, expand
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.moments import in_falling_powers
from exact_bayes.exact.formula.terms import (
    ONE,
    PI,
    ZERO,
    Term,
    add,
    body_at,
    call,
    num,
    relation,
    var,
    where,
    whole,
)

_HIGHEST_DEGREE = 10
_FARTHEST_POLE = 100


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
    weights = {order: c * factorial(order) for order, c in in_falling_powers(degree)}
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
        add(*(ratio**j * c for j, c in in_falling_powers(d)))
        * (comb(degree, d) * (-shift) ** (degree - d))
        for d in range(degree + 1)
    ]
    head = add(*(ratio**m * num((m - shift) ** degree, factorial(m)) for m in range(shift)))
    value = (call("exp", ratio) * add(*moments) - head) / ratio**shift
    if shift and ratio.free:  # at 0 only the first term is left
        value = call("ite", relation(ratio, "="), num(int(degree == 0), factorial(shift)), value)
    return scale * value


def _divisor(term: Term, name: str) -> fmpq_poly | None:
    """Return a polynomial that is not constant, if its roots are all small negative integers."""
    found = coefficients(term, name)
    if not found or max(found) > _HIGHEST_DEGREE or any(c.op != "num" for c in found.values()):
        return None
    poly = fmpq_poly([found.get(j, ZERO).value for j in range(max(found) + 1)])
    roots = poly.roots() if poly.degree() > 0 else []
    count = sum(times for root, times in roots if root.q == 1 and -_FARTHEST_POLE <= root < 0)
    return poly if 0 < count == poly.degree() else None


def _rational(top: fmpq_poly, bottom: fmpq_poly) -> Term:
    """Add top(k)/bottom(k) from k = 0, by partial fractions, if no pole is more than double."""
    if top.degree() > bottom.degree() - 2 or any(times > 2 for _, times in bottom.roots()):
        raise TooHard
    total = ZERO
    for root, times in bottom.roots():
        rest, before = bottom // fmpq_poly([-root, 1]) ** times, range(1, int(-root.p))
        residue = lead = top(root) / rest(root)
        if times == 2:
            total += (PI**2 / 6 - num(sum(fmpq(1, j * j) for j in before))) * num(lead)
            residue = (top.derivative()(root) - lead * rest.derivative()(root)) / rest(root)
        total -= num(residue * sum(fmpq(1, j) for j in before))  # the residues add up to 0
    return total


def _logarithmic(powers: Monomial, bottom: fmpq_poly, name: str) -> Term:
    """Add scale ratio^k/bottom(k) from k = 0, for a linear `bottom`."""
    if len(powers) != 1 or bottom.degree() != 1:
        raise TooHard
    ((factor, count),) = powers
    linear = coefficients(factor.args[1], name) if factor.op == "pow" else None
    if not linear or max(linear) != 1 or linear[1] != ONE or name in factor.args[0].free:
        raise TooHard
    ratio, shift = factor.args[0] ** count, int((bottom[0] / bottom[1]).p)
    head = add(*(ratio**j / j for j in range(1, shift)))
    value = (-call("log", 1 - ratio) - head) / ratio**shift
    total = call("ite", relation(ratio, "="), num(1, shift), value) / num(bottom[1])
    scale = (factor.args[0] ** linear.get(0, ZERO)) ** count
    return where(scale * total, relation(ratio, ">=", -1), relation(ratio, "<", 1))


def _of_monomial(monomial: Monomial, name: str) -> Term:
    below = {(f, count): _divisor(f, name) for f, count in monomial if -5 < count < 0}
    divisors = {pair: poly ** -pair[1] for pair, poly in below.items() if poly is not None}
    if not divisors:
        return _from_zero(monomial, name)
    bottom, rest = prod(divisors.values(), start=fmpq_poly([1])), monomial.difference(divisors)
    if all(factor.op == "var" and 0 < count <= _HIGHEST_DEGREE for factor, count in rest):
        return _rational(fmpq_poly([0, 1]) ** sum(count for _, count in rest), bottom)
    return _logarithmic(rest, bottom, name)


def _settled_by_first_term(condition: Term, name: str) -> bool:
    """Say whether a condition holds from 0 on, or is on a factor that is looked at later."""
    if condition.op == "!=" and _divisor(condition.args[0], name) is not None:
        return True
    if condition.op == "integer" and (line := coefficients(condition.args[0], name)):
        return max(line) == 1 and whole(line[1]) is not None
    return condition.op == "defined" or condition.args[0].op in ("gamma", "pow")


def infinite_sum(term: Term) -> Term:
    """Return a closed form with its conditions of convergence, or else the sum itself."""
    name, low = term.value, term.args[1]
    if "infinity" in low.ops:
        return term
    body = body_at(term, var(name) + low)
    try:
        if any(
            name in need.free and not _settled_by_first_term(need, name)
            for need in conditions(body)
        ):
            raise TooHard
        pieces = expand(body, lambda part: name in part.free)
        total = add(*(c * _of_monomial(monomial, name) for monomial, c in pieces.items()))
    except TooHard:
        return term
    return where(total, call("integer", low), *conditions(body_at(term, low)))
