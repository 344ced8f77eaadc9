"""A closed form as a SymPy expression in plain symbols."""

from __future__ import annotations

import sympy as sp

from exact_bayes.exact.formula.assembly import ASSEMBLERS
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.safe_sympy import digits_in
from exact_bayes.exact.formula.symbolic import Converter
from exact_bayes.exact.formula.terms import Term, body_at, family_of, indices_of, parts, var
from exact_bayes.exact.implicit import CertifiedConstant, Unworked
from exact_bayes.exact.precision import from_fmpq

_LARGEST_GAMMA, _LARGE_SHAPE, _MOST_DIGITS = 30, 100, 100
_INCOMPLETE = frozenset({"betainc_regularized", "lowergamma", "uppergamma"})
_LONG = _INCOMPLETE | {"gamma", "rgamma", "pow"}


def _symbol(name: str) -> sp.Symbol:
    return sp.Symbol(stem_of(name))


class Plain(Converter):
    """Symbols have no assumptions, so that the user's own of the same names are equal to them."""

    def __init__(self) -> None:
        super().__init__(_symbol)

    def _expression(self, term: Term) -> sp.Expr:
        """Return the expression of a term, with a sum over a sample as a `Sum`."""
        op = term.op
        if op in ASSEMBLERS and "infinity" not in term.ops:
            args = [from_fmpq(arg.value) if arg.op == "num" else self(arg) for arg in term.args]
            if (found := ASSEMBLERS[op](*args)) is not None:
                return found
        elif op == "tan" and not term.free:  # SymPy would write tan(2 pi/5) in nested roots
            angle = self(term.args[0])
            return sp.tan(angle, evaluate=bool((angle * 4 / sp.pi).is_Integer))
        elif family := family_of(term):
            return sp.IndexedBase(family)[tuple(map(self, indices_of(term)))]
        if op in ("sum", "product") and term.args[2].op != "num":
            index = var(stem_of(term.value))
            index = var(f"{index.value}2") if index.value in term.free else index
            over = self(index), self(term.args[1]), self(term.args[2])
            return (sp.Sum if op == "sum" else sp.Product)(self(body_at(term, index)), over)
        return super()._expression(term)


def _gamma(shape: sp.Expr) -> sp.Expr:
    return Unworked(sp.gamma, shape) if shape > _LARGE_SHAPE else sp.gamma(shape, evaluate=False)


def _is_steep(shape: sp.Expr, *rest: sp.Expr) -> bool:
    """Say whether an incomplete function has a large shape, and is taken inside its range."""
    if rest[1:]:
        return max(shape, rest[0]) > _LARGE_SHAPE and 0 == rest[1] < rest[2] < 1
    return shape > _LARGE_SHAPE and rest[0] > 0


def _by_smaller_tail(op: str, shape: sp.Expr, *rest: sp.Expr) -> sp.Expr:
    """Write an incomplete function so that nothing cancels, away from SymPy's series."""
    *others, x = rest
    if not others:
        kind = sp.lowergamma if x < shape else sp.uppergamma
        tail, whole = Unworked(kind, shape, x), _gamma(shape)
        return tail if kind.__name__ == op else whole * (1 - tail / whole)
    other, low = others
    if x > shape / (shape + other):
        return 1 - Unworked(sp.betainc_regularized, other, shape, low, 1 - x)
    return Unworked(sp.betainc_regularized, shape, other, low, x)


class _Brief(Plain):
    """Long powers and gamma values stay as they are, and so do tails at large shapes."""

    has_tails = False

    def _expression(self, term: Term) -> sp.Expr:
        op = term.op
        args = list(map(self, term.args)) if op in _LONG and not term.free else []
        if not args or not all(arg.is_Rational for arg in args):
            return super()._expression(term)
        if op in ("gamma", "rgamma") and args[0] > _LARGEST_GAMMA:
            return _gamma(args[0]) if op == "gamma" else 1 / _gamma(args[0])
        if op == "pow" and args[0] > 0 and digits_in(args[0]) * abs(args[1]) > _MOST_DIGITS:
            return Unworked(sp.Pow, *args)
        if op in _INCOMPLETE and _is_steep(*args):
            self.has_tails = True
            return _by_smaller_tail(op, *args)
        return super()._expression(term)


def _is_tail(term: Term) -> bool:
    return term.op in _INCOMPLETE and not term.free


def expression(term: Term, is_brief: bool = False) -> sp.Expr:
    """Return a closed form as SymPy's. If it `is_brief`, gamma(982) is not written out."""
    if term.op == "num":
        return from_fmpq(term.value)
    if term.op == "var" and not family_of(term):
        return _symbol(term.value)
    if not is_brief and (term.ops.isdisjoint(_INCOMPLETE) or not any(map(_is_tail, parts(term)))):
        return Plain()(term)
    value = (converter := _Brief())(term)
    return CertifiedConstant(value) if converter.has_tails and not term.free else value
