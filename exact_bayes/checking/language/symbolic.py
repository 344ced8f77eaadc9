"""Between SymPy objects and terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language import functions
from exact_bayes.checking.language.domain import conditions
from exact_bayes.checking.language.integrals import where
from exact_bayes.checking.language.terms import (
    FALSE,
    INFINITY,
    ONE,
    TRUE,
    Term,
    add,
    all_of,
    any_of,
    body_at,
    call,
    indexed,
    mul,
    negation,
    num,
    relation,
    var,
    whole,
)
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula import functions as safely
from exact_bayes.exact.formula.spelling import function_named, name_key
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.precision import LOCK, from_fmpq, to_fmpq

_BINDERS = {sp.Sum: "sum", sp.Product: "product", sp.Integral: "integral"}
_LARGEST_IFF = 10_000  # each side is written twice, so nesting doubles the size
_ASSUMPTIONS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}


def connect(kind: str, parts: list[Term]) -> Term:
    """Join formulas, or events, by and, or, not, implies or iff."""
    match kind:
        case "and":
            return all_of(*parts)
        case "or":
            return any_of(*parts)
        case "not":
            return negation(parts[0])
        case "implies":
            return any_of(negation(parts[0]), parts[1])
    require_at_most(sum(part.size for part in parts), _LARGEST_IFF, "parts in the sides of 'iff'")
    pairs = zip(parts, parts[1:] + parts[:1], strict=True)
    return all_of(*(any_of(negation(a), b) for a, b in pairs))


def assumptions(source: sp.Basic) -> list[Term]:
    """Return what the symbols were declared to be, since SymPy has already relied on it."""
    found = []
    for symbol in sorted(source.atoms(sp.Symbol) & source.free_symbols, key=str):
        term = from_sympy(symbol)
        found += [
            relation(term, op) for w, op in _ASSUMPTIONS.items() if getattr(symbol, f"is_{w}")
        ][:1]
        if symbol.is_nonzero and not (symbol.is_positive or symbol.is_negative):
            found.append(relation(term, "!="))
        if symbol.is_integer:
            found.append(call("integer", term))
        if symbol.is_even or symbol.is_odd:
            found.append(call("integer", (term + int(bool(symbol.is_odd))) / 2))
    return found


def _piecewise(pairs: tuple[Any, ...]) -> Term:
    (value, condition), rest = pairs[0].args, pairs[1:]
    if condition is sp.true:
        return from_sympy(value)
    if not rest:
        return call("where", from_sympy(value), from_sympy(condition))
    return call("ite", from_sympy(condition), from_sympy(value), _piecewise(rest))


def _bound(op: str, body: Term, name: str, low: Term, high: Term) -> Term:
    """Bind a variable. To SymPy, a sum over a reversed range is not empty but negated."""
    if op == "integral" or "infinity" in low.ops | high.ops:
        return functions.bind(op, body, name, low, high)
    length = whole(high - low + 1)
    if length is not None and length < 0:
        reverse = functions.bind(op, body, name, high + 1, low - 1)
        return -reverse if op == "sum" else reverse**-1
    needs = [relation(high, ">=", low - 1)] * (length is None)
    return where(functions.bind(op, body, name, low, high), *needs)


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
            variable, low, high = map(from_sympy, limit)
            term = _bound(_BINDERS[kind], term, variable.value, low, high)
        return term
    if kind is sp.Derivative:
        term = from_sympy(source.expr)
        for variable, order in source.variable_count:
            term = functions.differentiate(term, from_sympy(variable).value, int(order))
        return term
    if kind is sp.Piecewise:
        return _piecewise(source.args)
    if kind is sp.Indexed:
        return indexed(str(source.base), tuple(map(from_sympy, source.indices)))
    if kind is sp.UnevaluatedExpr:
        return from_sympy(source.args[0])
    is_known = (kind.__module__ or "").startswith("sympy.functions")  # None for Function("f")
    name = function_named(kind.__name__) if is_known else None
    if kind in (sp.Add, sp.Mul, sp.Pow) or name:
        args = [from_sympy(arg) for arg in source.args]
        operation: Any = {sp.Add: add, sp.Mul: mul, sp.Pow: Term.__pow__}.get(kind)
        return operation(*args) if operation else functions.apply(str(name), *args)
    return None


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
    known = {
        sp.E: call("exp", ONE),
        sp.oo: INFINITY,
        -sp.oo: -INFINITY,
        sp.true: TRUE,
        sp.false: FALSE,
    }
    if source in known:
        return known[source]
    if source in (sp.I, sp.nan, sp.zoo):
        raise InputError(f"{source} is not a real number, and claims are about real numbers.")
    term = None if hasattr(source, "_enclose") else _operation(source)
    if term is None and (source.free_symbols or not isinstance(source, sp.Expr)):
        raise InputError(f"{source} is not of a kind that can be checked.")
    return term or Term("const", (), source)


def to_sympy(term: Term, symbols: Mapping[str, sp.Symbol] | None = None) -> sp.Expr:
    """Return a term that is defined as a SymPy expression. It is constant but for `symbols`."""
    op = term.op
    if op == "var" and symbols:
        return symbols[term.value]
    if op in ("num", "const"):
        return from_fmpq(term.value) if op == "num" else term.value
    if op == "where":
        return to_sympy(term.args[0], symbols)
    if op in ("sum", "product"):
        low, high = map(whole, term.args[1:])
        if low is None or high is None or high - low > 1000:
            raise TooHard
        terms = (body_at(term, num(k)) for k in range(low, high + 1))
        return to_sympy((add if op == "sum" else mul)(*terms), symbols)
    if op in ("var", "index", "ite", "ball", "integral", "infinity", "P"):
        raise TooHard
    args = [to_sympy(arg, symbols) for arg in term.args]
    with LOCK:
        match op:
            case "add" | "mul":
                return sp.Add(*args) if op == "add" else sp.Mul(*args)
            case "inv" | "pow":
                return safely.power(args[0], args[1] if args[1:] else sp.S.NegativeOne)
            case "oddroot":
                return safely.power(args[0], sp.Rational(1, term.value))
            case "rgamma":
                return 1 / safely.apply("gamma", *args)
            case "unit":
                return safely.apply("sign", *args) or sp.S.One
        return safely.apply(op, *args)
