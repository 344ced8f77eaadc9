"""A condition on the sign of a formula, and whether it holds at a point."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import sympy as sp

from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import InputError, NotRealError, UndecidedError
from exact_bayes.exact.formula.statement import Relation, Statement
from exact_bayes.exact.implicit import ImplicitNumber
from exact_bayes.exact.logic import simplified
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import compare, sign
from exact_bayes.models.boundary import substituted
from exact_bayes.models.signs import NONNEGATIVE, NONZERO, POSITIVE, ZERO, Signs
from exact_bayes.models.space import Values

_HIGHEST_DEGREE_TESTED = 200
_IMPLICIT_BITS = 640
_UNEVALUATED = (sp.Sum, sp.Product, sp.Integral)
_INFINITE = (sp.oo, -sp.oo)
_NOT_FINITE = (*_INFINITE, sp.nan)
_SIGNS = {"=": ZERO, "!=": NONZERO, ">": POSITIVE, ">=": NONNEGATIVE}


class SignConstraint(NamedTuple):
    """The sign of `value` is one of `signs`, which hold -1 only beside 1."""

    value: sp.Expr
    signs: Signs


Clause = list[SignConstraint]


def constraint(value: sp.Expr, signs: Iterable[int]) -> SignConstraint:
    """Return the constraint that `value` has one of `signs`, turned round if need be."""
    allowed = frozenset(signs)
    if -1 in allowed and 1 not in allowed:
        return SignConstraint(-value, frozenset(-s for s in allowed))
    return SignConstraint(value, allowed)


def merged(items: Iterable[SignConstraint]) -> Clause | None:
    """Join the constraints on each formula, and drop constant ones. None means a contradiction."""
    allowed: dict[sp.Expr, Signs] = {}
    for value, signs in items:
        if not value.free_symbols:
            if sign_at(value, {})[0] not in signs:
                return None
            continue
        shape = value.as_content_primitive()[1]
        if shape.could_extract_minus_sign():
            shape, signs = -shape, frozenset(-s for s in signs)
        allowed[shape] = allowed.get(shape, signs) & signs
    return [constraint(*item) for item in allowed.items()] if all(allowed.values()) else None


def domain(formula: sp.Expr) -> Clause:
    """Return the edges at which a formula stops being real.

    The negation of a relation does not state them, and a search must know them to stop there.
    """
    found: Clause = []
    for node in sp.preorder_traversal(formula):
        if not node.args or not (u := node.args[0]).free_symbols:
            continue
        if node.func is sp.log:
            found.append(SignConstraint(u, POSITIVE))
        elif node.is_Pow and node.exp.is_Rational and node.exp.q % 2 == 0:
            found.append(SignConstraint(u, NONNEGATIVE if node.exp.p > 0 else POSITIVE))
        elif node.func in (sp.asin, sp.acos, sp.atanh):
            signs = POSITIVE if node.func is sp.atanh else NONNEGATIVE
            found += [SignConstraint(1 + u, signs), SignConstraint(1 - u, signs)]
        elif node.func is sp.acosh:
            found.append(SignConstraint(u - 1, NONNEGATIVE))
    return list(dict.fromkeys(found))


def with_real_roots(formula: sp.Expr) -> sp.Expr:
    """Write each odd root through abs and sign, so that it is real at a negative number too."""

    def real(root: sp.Pow) -> sp.Expr:
        size = sp.Pow(sp.Abs(root.base, evaluate=False), root.exp, evaluate=False)
        return size * sp.sign(root.base, evaluate=False) if root.exp.p % 2 else size

    def is_odd_root(node: sp.Expr) -> bool:
        root = node.is_Pow and node.exp.is_Rational and node.exp.q > 1
        return bool(root and node.exp.q % 2 and node.free_symbols)

    return (
        formula.replace(is_odd_root, real)
        if any(map(is_odd_root, formula.atoms(sp.Pow)))
        else formula
    )


def linear_in(value: sp.Expr, symbol: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """Return the constant a, and the b free of `symbol`, if a formula is a * symbol + b."""
    rest, term = value.as_independent(symbol, as_Add=True)
    weight, bare = term.as_independent(symbol, as_Add=False)
    return (weight, rest) if bare == symbol and not weight.free_symbols else None


def is_linear(value: sp.Expr) -> bool:
    """Is a formula a sum of rational multiples of symbols, and perhaps a rational?"""
    terms = (term.as_coeff_Mul(rational=True)[1] for term in sp.Add.make_args(value))
    return all(term.is_Symbol or term is sp.S.One for term in terms)


def degree_bound(value: sp.Expr) -> float:
    """Bound the degree of a rational function without expanding it. Others have degree inf."""
    if not value.free_symbols:
        return 0
    if value.is_Symbol:
        return 1
    if value.is_Pow and value.exp.is_Integer:
        return abs(int(value.exp)) * degree_bound(value.base)
    if value.is_Mul:
        return sum(map(degree_bound, value.args))
    if value.is_Add:
        polynomial = not any(p.exp.is_negative and p.free_symbols for p in value.atoms(sp.Pow))
        return (max if polynomial else sum)(map(degree_bound, value.args))
    return math.inf


def sign_at(value: sp.Expr, point: Values) -> tuple[int | None, bool]:
    """Return the sign at a point, or None where it is not defined, and whether that is proved."""
    number = substituted(value, point)
    try:
        degree = math.prod(root.poly.degree() for root in number.atoms(sp.CRootOf))
        if number.has(ImplicitNumber) or degree > _HIGHEST_DEGREE_TESTED:  # no exact zero test
            with working(_IMPLICIT_BITS):
                near = ball(number)
                found = compare(near) or 0
                return (found if near.is_finite() else None), bool(found)
        return (None if number.has(sp.zoo, sp.nan) else sign(number)), True
    except NotRealError:
        return None, True
    except UndecidedError:
        return 0, False


def holds_at(statement: Statement, point: Values) -> bool:
    """Is a statement true at a point?"""

    def holds(relation: Relation) -> bool:
        value, signs = as_constraint(relation)
        return sign_at(with_real_roots(value), point)[0] in signs

    return simplified(statement, holds)


def _require_a_value(relation: Relation, gap: sp.Expr) -> None:
    """Refuse sides whose difference has no sign that can be found. One side may be infinite."""
    if unsummed := [part for part in gap.atoms(*_UNEVALUATED) if not part.free_symbols]:
        raise InputError(
            f"A hypothesis cannot use this {unsummed[0].func.__name__}. Put its value in "
            f"'{relation}'."
        )
    if any(term.has(*_NOT_FINITE) for term in sp.Add.make_args(gap) if term not in _INFINITE):
        raise InputError(
            f"'{relation}' is not defined: infinity can only stand alone, and on one side."
        )


def as_constraint(relation: Relation) -> SignConstraint:
    """Return a relation as a condition on the difference of its sides."""
    left, op, right = relation.left, relation.op, relation.right
    gap = right - left if "<" in op else left - right
    if gap.has(*_UNEVALUATED, *_NOT_FINITE):
        _require_a_value(relation, gap)
    return SignConstraint(gap, _SIGNS[op.replace("<", ">")])
