"""SymPy's canonical sums, products, powers and calls of plain symbols, built directly.

SymPy's constructors ask their arguments many questions. These take most of the time of a short
formula, and a symbol with no assumptions answers none. So the usual shapes are put together here,
and any other goes to SymPy. A test holds the two to identical expressions.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

import sympy as sp
from flint import fmpz
from sympy import Add, Expr, Mul, Pow
from sympy.functions.special.hyper import TupleArg

from exact_bayes.exact.formula import safe_sympy

_ZERO, _ONE, _HALF, _MINUS = sp.S.Zero, sp.S.One, sp.S.Half, sp.S.NegativeOne
_IN_ORDER = cmp_to_key(sp.Basic.compare)
_LARGEST_RADICAND, _HIGHEST_POWER, _MOST_BITS = 10**9, 1000, 10_000


def _made(kind: type, *args: Expr) -> Expr:
    made = Expr.__new__(kind, *args)
    made.is_commutative = True
    return made


def _call(function: Any, *args: Expr) -> Expr:
    return Expr.__new__(function, *args)


def _joined(kind: Any, constant: Expr, others: list[Expr]) -> Expr:
    others.sort(key=_IN_ORDER)
    if constant is not kind.identity or not others:
        others.insert(0, constant)
    return others[0] if len(others) == 1 else _made(kind, *others)


def _split(term: Expr) -> tuple[Expr, tuple[Expr, ...]]:
    """Return a term's rational factor and its others."""
    if not term.is_Mul:
        return (term, ()) if term.is_Rational else (_ONE, (term,))
    args = term.args
    return (args[0], args[1:]) if args[0].is_Rational else (_ONE, args)


def _scaled(factor: Expr, others: tuple[Expr, ...]) -> Expr:
    args = others if factor is _ONE and others else (factor, *others)
    return args[0] if len(args) == 1 else _made(Mul, *args)


def _moves(value: Expr) -> bool:
    return value.is_Symbol or any(map(_moves, value.args))


def _has_logarithm(value: Expr, degree: int) -> bool:
    """Say whether a logarithm is a term or a factor, or with a `degree` of -1 a divisor."""
    if value.is_Add or value.is_Mul:
        return any(_has_logarithm(arg, degree) for arg in value.args)
    if degree < 0:
        return value.is_Pow and value.args[0].has(sp.log)
    return type(value) is sp.log


def _rational(p: int, q: int) -> Expr:
    common = math.gcd(p, q) if q > 0 else -math.gcd(p, q)
    return sp.Rational.from_coprime_ints(p // common, q // common)


def total(*terms: Expr) -> Expr:
    """Return a sum."""
    collected: dict[tuple[Expr, ...], Expr] = {}
    for term in terms:
        for part in term.args if term.is_Add else (term,):
            factor, others = _split(part)
            collected[others] = collected[others] + factor if others in collected else factor
    constant = collected.pop((), _ZERO)
    kept = [_scaled(factor, others) for others, factor in collected.items() if factor is not _ZERO]
    return _joined(Add, constant, kept)


def _root(radicand: int) -> tuple[int, list[Expr]]:
    """Return the whole factor of a square root, and any root that is left."""
    outside = math.prod(int(p) ** (count // 2) for p, count in fmpz(radicand).factor())
    inside = radicand // outside**2
    return outside, [_made(Pow, sp.Integer(inside), _HALF)] * (inside > 1)


def _of_numbers(powers: list[Expr]) -> list[Expr] | None:
    """Return symbolic powers of numbers, unless SymPy would join two of them."""
    pairs = [other.as_base_exp() for other in powers]
    if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
        return None
    return [_made(Pow, *pair) for pair in pairs]


def _of_one_base(base: Expr, powers: list[Expr]) -> list[Expr] | None:
    if base is _ONE:
        return _of_numbers(powers)
    if len(powers) == 1:
        return powers
    exponents = [other.args[1] if other.is_Pow else _ONE for other in powers]
    if not ((base.is_Symbol or base is sp.pi) and all(e.is_Rational for e in exponents)):
        return None
    joined = power(base, total(*exponents))
    return [] if joined is _ONE else [joined]


def product(*factors: Expr) -> Expr:
    """Return a product."""
    p, q, radicand = 1, 1, 1
    by_base: dict[Expr, list[Expr]] = {}
    for each in factors:
        factor, others = _split(each)
        p, q = p * factor.p, q * factor.q
        for other in others:
            base = other.args[0] if other.is_Pow else sp.E if type(other) is sp.exp else other
            if base.is_Integer and base.p > 0 and other.args[1] is _HALF:
                radicand *= base.p
            elif not base.is_Rational or (base.p > 0 and _moves(other)):
                by_base.setdefault(_ONE if base.is_Rational else base, []).append(other)
            else:
                return Mul(*factors)
    if not p or radicand > _LARGEST_RADICAND:
        return Mul(*factors) if p else _ZERO
    outside, kept = _root(radicand) if radicand > 1 else (1, [])
    for base, powers in by_base.items():
        if (joined := _of_one_base(base, powers)) is None:
            return Mul(*factors)
        kept += joined
    constant = _rational(p * outside, q)
    if len(kept) == 1 and kept[0].is_Add and constant is not _ONE:
        return total(*(product(constant, term) for term in kept[0].args))
    return _joined(Mul, constant, kept)


def _of_rational(base: Expr, exponent: Expr) -> Expr | None:
    """Return a whole power of a short number, or an odd power of its square root."""
    count, half = divmod(exponent.p, exponent.q)
    if exponent.q > 2 or not base.p or abs(count) * (base.p * base.q).bit_length() > _MOST_BITS:
        return None
    p, q = (base.p**count, base.q**count) if count >= 0 else (base.q**-count, base.p**-count)
    if not half:
        return _rational(p, q)
    if not 0 < base.p * base.q <= _LARGEST_RADICAND:
        return None
    outside, root = _root(base.p * base.q)
    return _scaled(_rational(p * outside, q * base.q), tuple(root))


def _is_unsigned(value: Expr) -> bool:
    return value.is_Symbol or (value.is_Add and _moves(value))


def _of_product(base: Expr, exponent: Expr) -> Expr | None:
    """A whole power goes to each factor, and a root to the positive numbers among them."""
    if exponent.q == 1:
        return product(*(power(factor, exponent) for factor in base.args))
    numbers = [f for f in base.args if f is sp.pi or (f.is_Rational and f.p > 0)]
    rest = [factor for factor in base.args if factor not in numbers]
    if not all(_is_unsigned(f.args[0] if f.is_Pow and f.args[1] == 2 else f) for f in rest):
        return None
    inner = [_made(Pow, _scaled(_ONE, tuple(rest)), exponent)] if rest else []
    return product(*(power(number, exponent) for number in numbers), *inner)


def _raised(base: Expr, exponent: Expr) -> Expr | None:
    is_rational = exponent.is_Rational and abs(exponent.p) < _HIGHEST_POWER
    if base.is_Rational and is_rational:
        return _of_rational(base, exponent)
    if base.is_Mul and is_rational:
        return _of_product(base, exponent)
    if is_rational and exponent.q == 1 and (base.is_Pow or type(base) is sp.exp):
        if base.is_Pow and base.args[0].is_Symbol and base.args[1].is_Integer:
            return power(base.args[0], _rational(base.args[1].p * exponent.p, 1))
        inner, times = base.as_base_exp()
        times = product(times, exponent)
        return power(inner, times) if base.is_Pow else exponential(times)
    if _has_logarithm(exponent, -1):
        return None
    is_whole = base is sp.pi or type(base) in (sp.gamma, sp.log)
    is_product = base.is_Mul or (base.is_Rational and base.p > 0)
    stays = is_whole or _is_unsigned(base) or (is_product and _moves(exponent))
    return _made(Pow, base, exponent) if stays else None


def power(base: Expr, exponent: Expr) -> Expr:
    """Return a power that is defined."""
    if exponent is _ONE or base is _ONE:
        return base
    found = _ONE if exponent is _ZERO else _raised(base, exponent)
    return safe_sympy.power(base, exponent) if found is None else found


def exponential(argument: Expr) -> Expr:
    """Return an exponential."""
    if argument is _ZERO or argument is _ONE:
        return _ONE if argument is _ZERO else sp.E
    if _has_logarithm(argument, 1):
        return safe_sympy.exponential(argument)
    return _call(sp.exp, argument)


def _logarithm(argument: Expr) -> Expr | None:
    if argument is _ONE:
        return _ZERO
    if argument.is_Rational and argument.p == 1:
        return _scaled(_MINUS, (_call(sp.log, sp.Integer(argument.q)),))
    stays = argument.is_Rational or argument.is_Mul or argument.is_Symbol or _moves(argument)
    return _call(sp.log, argument) if stays and type(argument) is not sp.exp else None


def _gamma(argument: Expr) -> Expr | None:
    if not argument.is_Rational:
        return _call(sp.gamma, argument) if _moves(argument) else None
    if argument.q > 2 or not 0 < argument.p < _HIGHEST_POWER:
        return None
    if argument.q == 1:
        return sp.Integer(math.factorial(argument.p - 1))
    factor = sp.Rational(math.prod(range(1, argument.p, 2)), 2 ** (argument.p // 2))
    return _scaled(factor, (_made(Pow, sp.pi, _HALF),))


def _reciprocal_gamma(argument: Expr) -> Expr | None:
    return None if (value := _gamma(argument)) is None else power(value, _MINUS)


def _binomial(top: Expr, bottom: Expr) -> Expr | None:
    return _call(sp.binomial, top, bottom) if _moves(bottom) and top != bottom else None


def _is_difference(value: Expr) -> bool:
    """Say whether an expression is one symbol less another."""
    if not value.is_Add or len(value.args) != 2 or not value.args[0].is_Symbol:
        return False
    factor, others = _split(value.args[1])
    return factor is _MINUS and len(others) == 1 and others[0].is_Symbol


def _absolute(argument: Expr) -> Expr | None:
    if _is_difference(argument):
        first, second = sorted((argument.args[0], argument.args[1].args[1]), key=_IN_ORDER)
        return _call(sp.Abs, total(first, _scaled(_MINUS, (second,))))
    return _call(sp.Abs, argument) if argument.is_Symbol else None


def _ceiling(argument: Expr) -> Expr | None:
    is_plain = _moves(argument) and not int(argument.as_coeff_Add()[0])
    return _call(sp.ceiling, argument) if is_plain else None


def _odd(function: Any, has_table: bool = False) -> Callable[[Expr], Expr | None]:
    """An odd function gives up a minus sign. One that `has_table` may know a constant."""

    def at(argument: Expr) -> Expr | None:
        if argument.is_Add or argument.is_Function or (has_table and not _moves(argument)):
            return None
        factor, others = _split(argument)
        if factor.p < 0:
            return _scaled(_MINUS, (_call(function, _scaled(-factor, others)),))
        return _call(function, argument) if factor.p else _ZERO

    return at


#: Each gives an operator at its arguments, or None to leave that to SymPy.
ASSEMBLERS: dict[str, Callable[..., Expr | None]] = {
    "add": total,
    "mul": product,
    "inv": lambda base: power(base, _MINUS),
    "pow": power,
    "exp": exponential,
    "log": _logarithm,
    "gamma": _gamma,
    "rgamma": _reciprocal_gamma,
    "digamma": lambda u: _call(sp.polygamma, _ZERO, u) if _moves(u) else None,
    "abs": _absolute,
    "sign": lambda u: _call(sp.sign, u) if u.is_Symbol or _is_difference(u) else None,
    "ceiling": _ceiling,
    "hyp1f1": lambda a, b, x: None if a == b else _call(sp.hyper, TupleArg(a), TupleArg(b), x),
    "binomial": _binomial,
    "erf": _odd(sp.erf),
    "atan": _odd(sp.atan, has_table=True),
    "lowergamma": lambda shape, x: _call(sp.lowergamma, shape, x),
    "uppergamma": lambda shape, x: _call(sp.uppergamma, shape, x),
    "betainc_regularized": lambda *args: _call(sp.betainc_regularized, *args),
}
