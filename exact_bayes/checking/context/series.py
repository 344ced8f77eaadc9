"""Geometric, binomial and exponential sums, however they are written; and rising products."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import coefficients, collected, derivative
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.moments import in_falling_powers
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    body_at,
    call,
    fresh,
    mul,
    relation,
    substitute,
    var,
    where,
    whole,
)

_HIGHEST_DEGREE = _MOST_LEFT_OUT = 3


def _line(term: Term, name: str) -> tuple[Term, Term]:
    line = coefficients(term, name)
    if not line or max(line) != 1:
        raise TooHard
    return collected(line[1]), collected(line.get(0, ZERO))


class _Summand:
    """A scale, times a polynomial in k, times ratio^k, times powers of Γ(c + k) and Γ(c - k)."""

    def __init__(self, body: Term, name: str) -> None:
        self.name, self.scale, self.ratio, self.polynomial = name, ONE, ONE, ONE
        self.gammas: Counter[tuple[Term, Term]] = Counter()
        self._take(body, 1)

    def _take(self, factor: Term, times: int) -> None:
        name, args = self.name, factor.args
        if name not in factor.free:
            self.scale *= factor**times
        elif factor.op in ("mul", "inv"):
            for arg in args:
                self._take(arg, -times if factor.op == "inv" else times)
        elif factor.op == "factorial":
            self.gammas[_line(args[0] + 1, name)] += times
        elif factor.op == "gamma":
            self.gammas[_line(args[0], name)] += times
        elif factor.op == "binomial":
            top, *below = (
                call("factorial", each) for each in (*args, collected(args[0] - args[1]))
            )
            self._take(top / mul(*below), times)
        elif factor.op == "exp" or (factor.op == "pow" and name not in args[0].free):
            slope, start = (Term(factor.op, (*args[:-1], c)) for c in _line(args[-1], name))
            self.ratio, self.scale = self.ratio * slope**times, self.scale * start**times
        elif times > 0 and coefficients(factor, name):
            self.polynomial *= factor**times
        else:
            raise TooHard


def _generating(gammas: dict[tuple[Term, Term], int], last: Term, z: Term) -> Term:
    """Add z^k from 0 to `last`, times the factors Γ(slope k + c) to their powers."""
    if not gammas:
        endless = where((1 - z) ** -1, relation(z, "<", 1), relation(z, ">", -1))
        return endless if last == INFINITY else (1 - z ** (last + 1)) / (1 - z)
    if gammas.pop((ONE, ONE), 0) != -1:
        raise TooHard
    if not gammas and last == INFINITY:
        return call("exp", z)
    ((slope, start), times), *others = gammas.items() or [((ZERO, ZERO), 0)]
    if not others and (slope, times, last) == (ONE, 1, INFINITY):
        return where(call("gamma", start) * (1 - z) ** -start, relation(z, ">", -1))
    if others or (slope, times) != (-ONE, -1):
        raise TooHard
    if last != INFINITY and collected(start - 1 - last) != ZERO:
        raise TooHard
    return (z + 1) ** (start - 1) / call("gamma", start)


def _closed_sum(term: Term) -> Term:
    name, (body, low, high) = term.value, term.args
    below = (
        c for (slope, c), times in _Summand(body, name).gammas.items() if slope == ONE and times < 0
    )
    early = (whole(collected(low + c - 1)) for c in below)  # where a factorial below would begin
    count = min((n for n in early if n is not None and 0 <= n <= _MOST_LEFT_OUT), default=0)
    first = low - count
    summand = _Summand(body_at(term, var(name) + first), name)
    gammas = {key: times for key, times in summand.gammas.items() if times}
    if high == INFINITY and any(slope == -ONE for slope, _ in gammas):
        raise TooHard
    z, weights = fresh("z", term), coefficients(summand.polynomial, name) or {0: ONE}
    if max(weights) > _HIGHEST_DEGREE or (not gammas and summand.ratio == ONE):
        raise TooHard
    slopes = [_generating(gammas, high if high == INFINITY else collected(high - first), z)]
    for _ in range(max(weights)):
        slopes.append(derivative(slopes[-1], z.value))
    pairs = ((j, w * c) for degree, w in weights.items() for j, c in in_falling_powers(degree))
    total = where(
        add(*(z**j * slopes[j] * c if j else slopes[0] * c for j, c in pairs)),
        *conditions(slopes[0]),
    )
    left_out = (body_at(term, first + step) for step in range(count))
    needs = [call("integer", end) for end in (low, high) if end != INFINITY]
    needs += [relation(low, "<=", high)] * (high != INFINITY)
    return where(
        summand.scale * substitute(total, {z.value: summand.ratio}) - add(*left_out), *needs
    )


def _closed_product(term: Term) -> Term:
    slope, _ = _line(term.args[0], term.value)
    if slope not in (ONE, -ONE):
        raise TooHard
    least, most = (body_at(term, end) for end in term.args[1:][:: whole(slope)])
    wholes = (call("integer", end) for end in term.args[1:])
    value = call("gamma", most + 1) / call("gamma", least)
    return where(value, *wholes, relation(term.args[1] - 1, "<=", term.args[2]))


def in_closed_form(part: Term) -> Term | None:
    """Return a sum or a product in closed form, if it is of these kinds."""
    if part.op not in ("sum", "product") or "infinity" in part.args[1].ops:
        return None
    with suppress(TooHard):
        if part.op == "sum":
            return _closed_sum(part)
        return None if "infinity" in part.ops else _closed_product(part)
    return None
