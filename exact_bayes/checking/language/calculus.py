"""Derivatives, and the expansion of a term as a polynomial in some of its parts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache
from math import comb

from exact_bayes.checking.budget import TooHard
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.operators.table import OPERATORS
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    Term,
    add,
    bind,
    call,
    mul,
    var,
    whole,
)

#: A product of factors, each with its whole exponent.
Monomial = frozenset[tuple[Term, int]]

_UNKNOWN = frozenset({"density", "apply", "diff", "integral", "integral_over", "expect"})
_MOST_PRODUCTS = 20_000
_MOST_MULTINOMIALS = 500


def derivative(term: Term, name: str, keeps_unknown: bool = False) -> Term:
    """Return a term that, where it and `term` are both defined, is the derivative of `term`.

    If it `keeps_unknown`, the derivative of a density or the like is left standing.
    """

    if "[" in name and "index" in term.ops:  # x[i] may be x[1]
        raise TooHard

    @cache
    def slope(part: Term) -> Term:
        args = part.args
        if name not in part.free:
            return ZERO
        match part.op:
            case "var":
                return ONE
            case "where":
                return slope(args[0])
            case "add":
                return add(*map(slope, args))
            case "mul":
                moving = [i for i, arg in enumerate(args) if name in arg.free]
                return add(*(mul(*args[:i], slope(args[i]), *args[i + 1 :]) for i in moving))
            case "pow" if name not in args[1].free:
                base, exponent = args
                return ZERO if exponent == ZERO else exponent * base ** (exponent - 1) * slope(base)
            case "pow":
                return part * slope(args[1] * call("log", args[0]))
            case "sum" if all(name not in b.free and b.op != "infinity" for b in args[1:]):
                return Term("sum", (slope(args[0]), *args[1:]), part.value)
            case "sum_over" if name not in args[1].free:
                return Term("sum_over", (slope(args[0]), args[1]), part.value)
            case "apply" if (
                len(args) == 1 and "`" not in part.value and args[0].sort is not Sort.MATRIX
            ):
                stem, mark, below = part.value.partition("_")
                return Term("apply", args, f"{stem}'{mark}{below}") * slope(args[0])
            case "binomial" if (count := whole(args[1])) is not None and 0 <= count < 50:
                return slope(mul(*((args[0] - j) / (j + 1) for j in range(count))))
            case "binomial":
                top, bottom = args
                above = call("gamma", top + 1)
                return slope(above / call("gamma", bottom + 1) / call("gamma", top - bottom + 1))
        if keeps_unknown and part.op in _UNKNOWN and "matrix" not in part.ops:
            return bind("diff", part, var(name), var(name))
        if (definition := OPERATORS[part.op].definition) and part.op != "outer":
            return slope(definition(*args))
        if not (outer := OPERATORS[part.op].derivative):
            raise TooHard
        return outer(args[0], part) * slope(args[0])

    return slope(term)


def product(monomial: Monomial) -> Term:
    """Return a monomial as a term, with its factors in a fixed order."""
    return mul(*sorted((factor**count for factor, count in monomial), key=repr))


def _times(left: dict[Monomial, Term], right: dict[Monomial, Term]) -> dict[Monomial, Term]:
    if len(left) * len(right) > _MOST_PRODUCTS:
        raise TooHard
    terms: dict[Monomial, list[Term]] = {}
    for first, a in left.items():
        for second, b in right.items():
            powers = Counter(dict(first))
            powers.update(dict(second))
            key = frozenset(item for item in powers.items() if item[1])
            terms.setdefault(key, []).append(a * b)
    return {key: add(*coefficients) for key, coefficients in terms.items()}


def _raised(key: Monomial, coefficient: Term, count: int) -> dict[Monomial, Term]:
    return {
        frozenset((f, e * count) for f, e in key if count): coefficient**count if count else ONE
    }


def _multinomial(base: dict[Monomial, Term], count: int) -> dict[Monomial, Term]:
    """Use the multinomial theorem: repeated products would multiply each coefficient's size."""
    first, *rest = base.items()
    if not rest or not count:
        return _raised(*first, count)
    terms: dict[Monomial, list[Term]] = {}
    for j in range(count + 1):
        for key, c in _times(_raised(*first, j), _multinomial(dict(rest), count - j)).items():
            terms.setdefault(key, []).append(c * comb(count, j))
    return {key: add(*coefficients) for key, coefficients in terms.items()}


def expand(
    term: Term, moves: Callable[[Term], bool], keep: Callable[[Term], bool] = lambda _: False
) -> dict[Monomial, Term]:
    """Multiply out a term, as products of parts that move times coefficients that do not.

    A part that `keep` picks is not opened. The result equals `term` wherever that is defined.
    """

    @cache
    def opened(part: Term) -> dict[Monomial, Term]:
        if not moves(part):
            return {frozenset(): part}
        if part.op == "where":
            return opened(part.args[0])
        if part.op == "add" and not keep(part):
            terms: dict[Monomial, list[Term]] = {}
            for arg in part.args:
                for key, coefficient in opened(arg).items():
                    terms.setdefault(key, []).append(coefficient)
            return {key: add(*coefficients) for key, coefficients in terms.items()}
        count = -1 if part.op == "inv" else whole(part.args[1]) if part.op == "pow" else None
        if count is not None and len(base := opened(part.args[0])) == 1:
            return _raised(*next(iter(base.items())), count)
        if (
            count is not None
            and count >= 0
            and len(base) < 50
            and comb(count + len(base) - 1, count) <= _MOST_MULTINOMIALS
        ):
            return _multinomial(base, count)
        if part.op == "mul" or (count is not None and 0 <= count <= 60):
            result: dict[Monomial, Term] = {frozenset(): ONE}
            for factor in part.args if count is None else part.args[:1] * count:
                result = _times(result, opened(factor))
            return result
        return {frozenset({(part, 1) if count is None else (part.args[0], count)}): ONE}

    return opened(term)


def coefficients(term: Term, name: str) -> dict[int, Term] | None:
    """Return the coefficients by degree, if `term` is a polynomial in the variable."""
    found = {}
    for key, coefficient in expand(term, lambda part: name in part.free).items():
        if any(factor.op != "var" or count < 0 for factor, count in key):
            return None
        found[sum(count for _, count in key)] = coefficient
    return found


def linear_root(term: Term, name: str) -> tuple[int, Term] | None:
    """Return the sign of a linear term's slope, if that is a number, and where the term is 0."""
    line = coefficients(term, name)
    if not line or max(line) != 1 or line[1].op != "num" or line[1] == ZERO:
        return None
    return 1 if line[1].value > 0 else -1, -line.get(0, ZERO) / line[1]


def collected(term: Term) -> Term:
    """Return a term with like parts collected, so that 1 - x - (1 - x) is 0."""
    pieces = expand(term, lambda part: bool(part.free))
    return add(*(c * product(monomial) for monomial, c in pieces.items() if c != ZERO))
