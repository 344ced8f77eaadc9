"""A closed form as a SymPy expression in plain symbols."""

from __future__ import annotations

import sympy as sp

from exact_bayes.exact.formula.assembly import ASSEMBLERS
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.symbolic import Converter
from exact_bayes.exact.formula.terms import Term, body_at, family_of, indices_of, parts, var
from exact_bayes.exact.implicit import CertifiedConstant
from exact_bayes.exact.precision import from_fmpq

_LARGEST_GAMMA, _LARGE_SHAPE = 30, 100
_INCOMPLETE = frozenset({"betainc_regularized", "lowergamma", "uppergamma"})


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


def _is_steep(term: Term) -> bool:
    """Say whether a term is an incomplete function of numbers, whose tails may be very small."""
    is_constant = term.op in _INCOMPLETE and all(arg.op == "num" for arg in term.args)
    return is_constant and any(a.value > _LARGE_SHAPE for a in term.args[: len(term.args) // 2])


def _by_smaller_tail(term: Term) -> sp.Expr:
    """Write a steep term so that nothing cancels, and keep it from SymPy's series, which fail."""
    shape, *others, x = (from_fmpq(arg.value) for arg in term.args)
    if not others:
        whole = CertifiedConstant(sp.gamma(shape, evaluate=False))
        kind = sp.lowergamma if x < shape else sp.uppergamma
        tail = CertifiedConstant(kind(shape, x, evaluate=False))
        return tail if kind.__name__ == term.op else whole * (1 - tail / whole)
    other, low = others
    if low == 0 and x > shape / (shape + other):
        return 1 - CertifiedConstant(sp.betainc_regularized(other, shape, 0, 1 - x))
    return CertifiedConstant(sp.betainc_regularized(shape, other, low, x))


def expression(term: Term, is_brief: bool = False) -> sp.Expr:
    """Return a closed form as SymPy's. If it `is_brief`, gamma(982) is not written out."""
    if term.op == "num":
        return from_fmpq(term.value)
    if term.op == "var" and not family_of(term):
        return _symbol(term.value)
    converter = Plain()
    steep = [] if term.ops.isdisjoint(_INCOMPLETE) else list(filter(_is_steep, parts(term)))
    for part in parts(term) if is_brief or steep else ():
        if part.op == "gamma" and part.args[0].op == "num" and part.args[0].value > _LARGEST_GAMMA:
            brief = sp.gamma(converter(part.args[0]), evaluate=False)
            converter.known[part] = CertifiedConstant(brief) if steep else brief
    converter.known.update((part, _by_smaller_tail(part)) for part in steep)
    value = converter(term)
    return CertifiedConstant(value) if steep and not term.free else value
