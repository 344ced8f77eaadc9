"""Exact SymPy numbers that evaluate through balls, for where SymPy's own would be slow or wrong."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Any, Protocol

import sympy as sp
from flint import arb
from mpmath import libmp
from sympy.core.expr import AtomicExpr
from sympy.printing.precedence import PRECEDENCE, precedence

from exact_bayes.exact.balls import SelfEnclosing, ball
from exact_bayes.exact.display import decimal, for_stdout, show_latex
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.precision import raw_midpoint
from exact_bayes.exact.sign import (
    as_float,
    enclose,
    longest_integer,
    sign,
    subexpressions,
    to_digits,
)

_LONGEST_PRINTED = 14_000  # bits; Python refuses to print an integer of over 4,300 digits
_LONGEST_TRUSTED = 128  # bits in a sum's integers, past which it may cancel deeper than evalf looks
_NEAR_ONE = 1024  # SymPy may take log(1 + 1/n) for 0 beyond this n
_VARIABLE = sp.Symbol("x")


class _Enclosed:
    """A mixin that takes a SymPy constant's digits and sign from its balls."""

    __slots__ = ()

    def _eval_evalf(self: Any, prec: int, **options: object) -> sp.Expr:
        middle = raw_midpoint(enclose(self, prec + 8))
        return sp.Float._new(libmp.mpf_pos(middle, prec, libmp.round_nearest), prec)

    def __float__(self: Any) -> float:
        return as_float(self)

    def __format__(self: Any, spec: str) -> str:
        if not spec.endswith(tuple("eEfFgG%")):
            return format(str(self), spec)
        places = re.search(r"\.(\d+)", spec)
        # A Decimal, unlike a float, holds 1e-400 and any number of digits.
        digits = int(places[1]) + 40 if places else 40
        return format(
            Decimal(decimal(self, digits)), spec if places else f"{spec[:-1]}.6{spec[-1]}"
        )

    def _eval_is_real(self) -> bool:
        return True


class Equations(Protocol):
    """A hashable, ordered system with one solution, which it can enclose as tightly as asked."""

    def enclose(self, quantity: Any, bits: int) -> arb: ...

    def unfold(self, quantity: Any) -> sp.Expr: ...

    def describe(self, quantity: Any) -> tuple[sp.Expr, tuple[sp.Eq, ...]]: ...


class ImplicitNumber(_Enclosed, SelfEnclosing, AtomicExpr):
    """An exact real number, defined by equations that have just one positive solution.

    It is `expression` at the solution of `equations`. It prints as its leading digits, and
    `sympy.N` gives any number of them.

    >>> from exact_bayes import solve_split
    >>> from sympy import N
    >>> x = solve_split([0.3, 0.2, 0.5], [[0.701, 0.198, 0.101], [0.1, 0.6, 0.3]])[0]
    >>> x, N(x, 25)
    (Implicit(0.448978449526624), 0.4489784495266238096895423)
    >>> x.expression
    1000*g0/601 - 100/601
    """

    __slots__ = ("_quantity", "_system")
    is_number = True
    is_commutative = True
    is_real = True

    def __new__(cls, system: Equations, quantity: object) -> ImplicitNumber:
        number = AtomicExpr.__new__(cls)
        number._system, number._quantity = system, quantity
        return number

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[object, ...]]:
        return ImplicitNumber, self._hashable_content()

    def _hashable_content(self) -> tuple[object, ...]:
        return self._system, self._quantity

    def _enclose(self, bits: int) -> arb:
        return self._system.enclose(self._quantity, bits)

    def _unfolded(self) -> sp.Expr:
        return self._system.unfold(self._quantity)

    @property
    def expression(self) -> sp.Expr:
        """This number, in terms of the unknowns of `equations`."""
        return self._system.describe(self._quantity)[0]

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        """The equations that define this number."""
        return self._system.describe(self._quantity)[1]

    def _sympystr(self, printer: object) -> str:
        return f"Implicit({decimal(self, DEFAULT_DIGITS)})"

    def _latex(self, printer: Any) -> str:
        digits = printer._print(sp.Float(decimal(self, DEFAULT_DIGITS), DEFAULT_DIGITS))
        return rf"\operatorname{{Implicit}}\left({digits}\right)"


def polynomial_root(coefficients: list[int], index: int) -> sp.Expr:
    """Return a real root, counted from the least, of an irreducible polynomial (leading first)."""
    # The public constructor would factor it again and isolate every root, which is slow.
    return sp.CRootOf._new(sp.PurePoly(coefficients, _VARIABLE, domain=sp.ZZ), index)


def _approximately(value: sp.Expr) -> str:
    return for_stdout(f"≈ {decimal(value, DEFAULT_DIGITS)}")


def _unfloated(value: object) -> object:
    return sp.Rational(value) if isinstance(value, float) and math.isfinite(value) else value


class LongRational(_Enclosed, sp.Rational):
    """A `Rational` too long to print: it shows as a decimal, and `p` and `q` hold every digit."""

    __slots__ = ()

    def __new__(cls, p: int, q: int) -> LongRational:
        return cls.from_coprime_ints(p, q)

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[int, int]]:
        return LongRational, (self.p, self.q)

    def __hash__(self) -> int:
        return hash(sp.Rational.from_coprime_ints(self.p, self.q))

    def _as_mpf_val(self, prec: int) -> tuple[int, int, int, int]:
        return self._eval_evalf(prec)._mpf_

    # SymPy takes seconds to compare a million digits with a float, but not with its exact value.
    def __lt__(self, other: object) -> object:
        return super().__lt__(_unfloated(other))

    def __le__(self, other: object) -> object:
        return super().__le__(_unfloated(other))

    def __gt__(self, other: object) -> object:
        return super().__gt__(_unfloated(other))

    def __ge__(self, other: object) -> object:
        return super().__ge__(_unfloated(other))

    def round(self, n: int | None = None) -> sp.Expr:
        return to_digits(self, (n or 0) + 40).round(n)

    __round__ = round

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self)

    def __rsub__(self, other: Any) -> sp.Expr:
        if isinstance(other, int | sp.Integer):  # a complement needs no gcd
            return LongRational(int(other) * self.q - self.p, self.q)
        return super().__rsub__(other)

    def _sympystr(self, printer: object) -> str:
        return _approximately(self)

    def _latex(self, printer: object) -> str:
        return show_latex(self, DEFAULT_DIGITS).strip("$")


class CertifiedConstant(_Enclosed, SelfEnclosing, sp.Expr):
    """A constant that SymPy would evaluate wrongly, such as log(1 + 10^-30), or could not print.

    It stands for its one argument, which `doit` returns.
    """

    __slots__ = ()
    is_commutative = True

    def _enclose(self, bits: int) -> arb:
        return ball(self.args[0])

    def _unfolded(self) -> sp.Expr:
        return unfolded(self.args[0])

    def _eval_is_zero(self) -> bool:
        return sign(self.args[0]) == 0

    def doit(self, **hints: object) -> sp.Expr:
        return self.args[0]

    _eval_simplify = doit

    @property
    def _is_long(self) -> bool:
        return longest_integer(self, in_roots=False) > _LONGEST_PRINTED

    @property
    def precedence(self) -> int:
        return PRECEDENCE["Add"] if self._is_long else precedence(self.args[0])

    def _sympystr(self, printer: Any) -> str:
        return _approximately(self) if self._is_long else printer._print(self.args[0])

    def _latex(self, printer: Any) -> str:
        if self._is_long:
            return show_latex(self, DEFAULT_DIGITS).strip("$")
        return rf"\left({printer._print(self.args[0])}\right)"


class Unworked(_Enclosed, SelfEnclosing, AtomicExpr):
    """A positive function of rationals, such as gamma(10^6), that SymPy must never write out."""

    __slots__ = ("_call",)
    is_number = is_commutative = is_positive = True

    def __new__(cls, function: type[sp.Expr], *numbers: sp.Expr) -> Unworked:
        number = AtomicExpr.__new__(cls)
        options = {} if function is sp.betainc_regularized else {"evaluate": False}
        number._call = function(*numbers, **options)
        return number

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[object, ...]]:
        return Unworked, (self._call.func, *self._call.args)

    def _hashable_content(self) -> tuple[object, ...]:
        return (self._call,)

    def _enclose(self, bits: int) -> arb:
        return ball(self._call)

    def _unfolded(self) -> sp.Expr:
        return self

    @property
    def precedence(self) -> int:
        return precedence(self._call)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self._call)

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self._call)})"

    _mpmathcode = _numpycode = _pythoncode  # for lambdify

    def _latex(self, printer: Any) -> str:
        text = printer._print(self._call)
        return rf"\left({text}\right)" if self._call.is_Pow else text


def dependable(value: sp.Expr) -> sp.Expr:
    """Return `value`, in a form on which `float`, `sympy.N` and printing are right and quick.

    >>> float(dependable(sp.log(1 + sp.Rational(1, 10**200))))
    1e-200
    """
    if value.is_Rational:
        long = value.q.bit_length() > _LONGEST_PRINTED
        return LongRational(value.p, value.q) if long else value
    if value.is_Atom or value.free_symbols or isinstance(value, CertifiedConstant):
        return value
    delicate = longest_integer(value, in_roots=False) > _LONGEST_TRUSTED or any(
        node.func is sp.betainc
        or (node.func is sp.log and abs(enclose(node.args[0], 32) - 1) * _NEAR_ONE < 1)
        for node in subexpressions(value)
    )
    return CertifiedConstant(value) if delicate else value


def unfolded(value: sp.Expr) -> sp.Expr:
    """Write implicit numbers in their systems' free unknowns, so that linear identities show."""
    return value.xreplace(
        {x: x._unfolded() for x in value.atoms(ImplicitNumber, CertifiedConstant)}
    )


def plain(value: sp.Expr) -> sp.Expr:
    """Undo `dependable`, so that exact zero tests can see inside."""
    return (
        value.replace(CertifiedConstant, lambda inner: inner)
        if value.has(CertifiedConstant)
        else value
    )
