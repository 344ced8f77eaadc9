"""The mean, the covariance and the density of a normal vector, as SymPy's matrix expressions."""

from __future__ import annotations

import re
from functools import reduce
from operator import add, mul

import sympy as sp

from exact_bayes.checking.deriving.plain import Plain
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.language.evidence import Evidence
from exact_bayes.checking.language.gaussians import LinearGaussian
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.exact.formula.operator import Sort, stem_of
from exact_bayes.exact.formula.operators.matrices import Size, shape_of
from exact_bayes.exact.formula.terms import ZERO, Term, var

_MARKS = {"inv": "^(-1)", "transpose": "^⊤"}


def _size(size: Size) -> sp.Expr:
    if isinstance(size, int):
        return sp.Integer(size)
    return sp.Symbol(f"dim({size[1:]})" if size.startswith("`") else size)


class _Matrices(Plain):
    """SymPy has no families of matrices, so a sum over a sample is one symbol."""

    def __call__(self, term: Term) -> sp.Expr:
        if term.sort is Sort.MATRIX:
            rows, columns = map(_size, shape_of(term))
        match term.op:
            case "matrix" | "sum" if term.sort is Sort.MATRIX:
                return sp.MatrixSymbol(str(term), rows, columns)
            case "identity":
                return sp.Identity(rows)
            case "filled":
                return self(term.args[0]) * sp.OneMatrix(rows, columns)
            case "matsum" | "matmul":
                return reduce(add if term.op == "matsum" else mul, map(self, term.args))
            case "transpose":
                return self(term.args[0]).T
            case "inverse":
                return sp.Inverse(self(term.args[0]))
            case "det":
                return sp.Determinant(self(term.args[0]))
            case "scalar":
                return sp.matrices.expressions.matexpr.MatrixElement(self(term.args[0]), 0, 0)
            case "size":
                return _size(term.value)
        return super().__call__(term)


def closed_form(question: Question) -> Term | None:
    """Return the closed form of a target that is about a normal linear model."""
    session = question.session
    evidence = Evidence(session.declared, session.survey.numbers | session.survey.counters)
    evidence.take(session.premises)
    model = LinearGaussian.of(session.premises, evidence, session.sizes)
    return model.closed(question.target) if model else None


def expressions(question: Question, form: Term) -> tuple[sp.Expr, sp.Expr | None]:
    """Return a closed form as SymPy's, and its law if it is a density."""
    parameters = form.args[1].args if form.op == "pdf" else ()
    value, *lowered = map(_Matrices(), question.session.prepared(form, *parameters))
    if parameters and parameters[0] == ZERO and lowered[1].is_Matrix:
        lowered[0] = sp.ZeroMatrix(lowered[1].rows, 1)
    return value, sp.Function("N")(*lowered) if parameters else None


def _in_bold(found: re.Match[str]) -> str:
    return rf"\mathbf{{{sp.latex(sp.Symbol(found[1]))}}}"


def spelt(form: Term) -> str:
    """Return a closed form as text that reads as the same: with its bold, and with no fractions."""

    def rule(part: Term) -> Term | None:
        if part.op in _MARKS:
            base = str(part.args[0]) if part.args[0].op in ("var", "index") else f"({part.args[0]})"
            return var(base + _MARKS[part.op])
        if part.op in ("var", "index") and "bold(" in part.value:
            name = re.sub(r"bold\((\w+)\)", _in_bold, part.value)
            return var(name + "".join(f"_{{{index}}}" for index in part.args))
        if part.op == "sum" and "\\" in str(part):
            body, low, high = part.args
            return var(rf"(\sum_{{{stem_of(part.value)}={low}}}^{{{high}}} {body})")
        return None

    return str(everywhere(form, rule))
