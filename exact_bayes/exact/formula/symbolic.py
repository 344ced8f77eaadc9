"""Between SymPy objects and terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp

from exact_bayes.exact.balls import SelfEnclosing, ball
from exact_bayes.exact.errors import InputError, UndecidedError
from exact_bayes.exact.formula import safe_sympy
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.operators.functions import EULER
from exact_bayes.exact.formula.operators.table import OPERATORS, function_named
from exact_bayes.exact.formula.spelling import name_key
from exact_bayes.exact.formula.terms import (
    FALSE,
    INFINITY,
    ONE,
    PI,
    TRUE,
    E,
    Term,
    add,
    bind,
    body_at,
    call,
    connect,
    indexed,
    mul,
    num,
    relation,
    var,
    where,
    whole,
)
from exact_bayes.exact.precision import LOCK, from_fmpq, to_fmpq, working

_BINDERS = {sp.Sum: "sum", sp.Product: "product", sp.Integral: "integral"}
_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}
_UNDERSTOOD = (*_SIGNS, "nonzero", "integer", "even", "odd")
_KNOWN = {sp.E: E, sp.pi: PI, sp.oo: INFINITY, -sp.oo: -INFINITY, sp.true: TRUE, sp.false: FALSE}
_KNOWN[sp.EulerGamma] = EULER
_MOST_TERMS = 1000


class NoExpression(UndecidedError):
    """A term has no form in SymPy."""


def assumptions(source: sp.Basic) -> list[Term]:
    """Return what the symbols were declared to be, since SymPy has already relied on it."""
    found = []
    members = {
        each for each in source.atoms(sp.Indexed) if each.free_symbols <= source.free_symbols
    }
    for symbol in sorted(source.atoms(sp.Symbol) & source.free_symbols | members, key=str):
        said = {word: True for word in _UNDERSTOOD if getattr(symbol, f"is_{word}")}
        implied = sp.Symbol("x", real=True, **said).assumptions0
        if lost := {k: v for k, v in symbol.assumptions0.items() if implied.get(k) != v}:
            word = min(
                lost,
                key=lambda word: (
                    word not in ("commutative", "prime", "rational"),
                    not lost[word],
                    word,
                ),
            )
            raise InputError(
                f"{symbol} is declared with {word}={lost[word]}, which cannot be a premise here. "
                "Claims are about real numbers, with their signs, wholeness and parity."
            )
        term = from_sympy(symbol)
        found += [relation(term, op) for word, op in _SIGNS.items() if word in said][:1]
        if "nonzero" in said and not said.keys() & {"positive", "negative"}:
            found.append(relation(term, "!="))
        if "integer" in said:
            found.append(call("integer", term))
        if said.keys() & {"even", "odd"}:
            found.append(call("integer", (term + int("odd" in said)) / 2))
    return found


def _piecewise(pairs: tuple[Any, ...]) -> Term:
    (value, condition), rest = pairs[0].args, pairs[1:]
    if condition is sp.true:
        return from_sympy(value)
    if not rest:
        return call("where", from_sympy(value), from_sympy(condition))
    return call("ite", from_sympy(condition), from_sympy(value), _piecewise(rest))


def _variable(source: Any, body: Any) -> Term:
    if not isinstance(source, sp.Symbol | sp.Indexed):
        raise InputError(f"{source} is no variable, so nothing can run over it.")
    others = {m for m in body.atoms(sp.Indexed) - {source} if m.base == getattr(source, "base", 0)}
    may_meet = isinstance(source, sp.Indexed) and (body.has(sp.Sum, sp.Product) or others)
    if may_meet and not all(index.is_Integer for m in (source, *others) for index in m.indices):
        raise InputError(f"Other members of {source.base} may be {source}. Write them out.")
    return from_sympy(source)


def _bound(op: str, body: Term, variable: Term, low: Term, high: Term) -> Term:
    """Bind a variable. To SymPy, a sum over a reversed range is not empty but negated."""
    if op == "integral" or "infinity" in low.ops | high.ops:
        return bind(op, body, variable, low, high)
    length = whole(high - low + 1)
    if length is not None and length < 0:
        reverse = _bound(op, body, variable, high + 1, low - 1)
        return -reverse if op == "sum" else reverse**-1
    binder = bind(op, body, variable, low, high)
    if length is None:
        return where(binder, relation(high, ">=", low - 1))
    return _written_out(binder) if length * body.size <= _MOST_TERMS else binder


def _written_out(binder: Term) -> Term:
    low, high = map(whole, binder.args[1:])
    if low is None or high is None or high - low > _MOST_TERMS:
        raise NoExpression(f"{binder} cannot be written out.")
    terms = (body_at(binder, num(k)) for k in range(low, high + 1))
    return (add if binder.op == "sum" else mul)(*terms)


def _relation(source: Any) -> Term:
    """Return a relation, with a real number against oo as 0 against 1."""
    sides = list(map(from_sympy, source.args))
    for side, other in ((0, 1), (1, 0)):
        if source.args[side] in (sp.oo, -sp.oo) and "infinity" not in sides[other].ops:
            sides[side] = ONE if source.args[side] is sp.oo else -ONE
            sides[other] = where(num(0), *conditions(sides[other]))
    return relation(sides[0], source.rel_op.replace("==", "="), sides[1])


def _operation(source: Any) -> Term | None:
    kind = type(source)
    if kind in _BINDERS:
        term = from_sympy(source.function)
        for limit in source.limits:
            if len(limit) != 3:
                raise InputError(f"{source} needs both bounds.")
            ends = map(from_sympy, limit[1:])
            term = _bound(_BINDERS[kind], term, _variable(limit[0], source.function), *ends)
        return term
    if kind is sp.Derivative:
        term = from_sympy(source.expr)
        for by, order in source.variable_count:
            if not order.is_Integer or order > safe_sympy.MAX_DERIVATIVE_ORDER:
                raise InputError(f"The order of {source} must be a small whole number.")
            for variable in [_variable(by, source.expr)] * int(order):
                term = bind("diff", term, variable, variable)
        return term
    if kind is sp.Piecewise:
        return _piecewise(source.args)
    if kind is sp.Indexed:
        return indexed(str(source.base), tuple(map(from_sympy, source.indices)))
    if kind is sp.polygamma and source.args[0] == 0:
        return call("digamma", from_sympy(source.args[1]))
    if kind is sp.zeta and source.args in [(k,) for k in range(2, 11)]:
        order = int(source.args[0]) - 1
        return call("polygamma", num(order), ONE) * (-1) ** (order + 1) / math.factorial(order)
    if kind is sp.hyper and len(source.ap) == len(source.bq) == 1:
        return call("hyp1f1", *map(from_sympy, (*source.ap, *source.bq, source.argument)))
    if kind is sp.UnevaluatedExpr:
        return from_sympy(source.args[0])
    if isinstance(source, sp.core.function.AppliedUndef) and not source.func._kwargs:
        return Term("apply", tuple(map(from_sympy, source.args)), name_key(source.name))
    is_known = (kind.__module__ or "").startswith("sympy.functions")  # None for Function("f")
    name = function_named(kind.__name__) if is_known else None
    if kind in (sp.Add, sp.Mul, sp.Pow) or name:
        args = [from_sympy(arg) for arg in source.args]
        operation: Any = {sp.Add: add, sp.Mul: mul, sp.Pow: Term.__pow__}.get(kind)
        name = "logb" if name == "log" and args[1:] else name
        return operation(*args) if operation else call(str(name), *args)
    return None


def _constant(source: Any) -> Term:
    if source.free_symbols or not isinstance(source, sp.Expr):
        raise InputError(f"{source} is not of a kind that can be checked.")
    if not isinstance(source, SelfEnclosing | sp.CRootOf):
        with working(256):
            if not ball(source).is_finite():
                raise InputError(f"{source} is not known to be a real number.")
    return Term("const", (), source)


def from_sympy(source: Any) -> Term:
    """Return an exact SymPy expression, or relations under connectives, as a term."""
    if source.is_Rational:
        return num(to_fmpq(source))
    if isinstance(source, sp.Dummy):
        return var(f"{source.name}`d{source.dummy_index}")
    if isinstance(source, sp.Symbol):
        return var(name_key(source.name))
    if source.is_Relational:
        return _relation(source)
    if isinstance(source, sp.And | sp.Or | sp.Not | sp.Implies | sp.Equivalent):
        kind = type(source).__name__.lower().replace("equivalent", "iff")
        return connect(kind, [from_sympy(arg) for arg in source.args])
    if source in _KNOWN:
        return _KNOWN[source]
    if source in (sp.I, sp.nan, sp.zoo):
        raise InputError(f"{source} is not a real number, and claims are about real numbers.")
    return (None if isinstance(source, SelfEnclosing) else _operation(source)) or _constant(source)


class Converter:
    """Turns terms into SymPy expressions, each part once. `symbol` gives that of a variable."""

    def __init__(self, symbol: Callable[[str], sp.Expr]) -> None:
        self.symbol = symbol
        self.known: dict[Term, sp.Expr] = {}

    def __call__(self, term: Term) -> sp.Expr:
        """Return the expression of a term that is defined."""
        if term not in self.known:
            with LOCK:
                self.known[term] = self._expression(term)
        return self.known[term]

    def _over(self, binder: Term) -> sp.Expr:
        kind = {"integer": True} if binder.op in ("sum", "product") else {"real": True}
        own = sp.Dummy(stem_of(binder.value), **kind)
        inner = Converter(lambda name: own if name == binder.value else self.symbol(name))
        body, ends = inner(binder.args[0]), [self(end) for end in binder.args[1:]]
        if binder.op == "diff":
            return sp.diff(body, own).xreplace({own: ends[0]})
        return next(k for k in _BINDERS if _BINDERS[k] == binder.op)(body, (own, *ends))

    def _expression(self, term: Term) -> sp.Expr:
        operator = OPERATORS[term.op]
        match term.op:
            case "num":
                return from_fmpq(term.value)
            case "const":
                return term.value
            case "var":
                return self.symbol(term.value)
            case "infinity":
                return sp.oo
            case "where":
                return self(term.args[0])
            case "oddroot":
                return safe_sympy.power(self(term.args[0]), sp.Rational(1, term.value))
            case "sum" | "product" if all(end.op == "num" for end in term.args[1:]):
                return self(_written_out(term))
            case "sum" | "product" | "integral" | "diff":
                return self._over(term)
        if operator.in_sympy:
            return operator.in_sympy(*map(self, term.args))
        if operator.definition:
            return self(operator.definition(*term.args))
        raise NoExpression(f"{term} has no form in SymPy.")


def to_sympy(term: Term, symbols: Mapping[str, sp.Symbol] | None = None) -> sp.Expr:
    """Return a term that is defined as a SymPy expression. It is constant but for `symbols`."""

    def symbol(name: str) -> sp.Expr:
        if not symbols or name not in symbols:
            raise NoExpression(f"{name} has no value.")
        return symbols[name]

    if term.ops & {"integral", "infinity"}:
        raise NoExpression(f"{term} has no closed form.")
    return Converter(symbol)(term)
