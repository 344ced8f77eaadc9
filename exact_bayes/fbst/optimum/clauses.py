"""Rewrite a hypothesis as a union of clauses, each a list of sign conditions on smooth formulas."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import sympy as sp

from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import InputError, NotRealError, UndecidedError
from exact_bayes.exact.formula import AllOf, Relation, Statement
from exact_bayes.exact.implicit import ImplicitNumber
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import sign
from exact_bayes.models.boundary import substituted
from exact_bayes.models.space import Values

MAX_CLAUSES = 2000
_HIGHEST_DEGREE_FACTORED = 64
_HIGHEST_DEGREE_TESTED = 200
_IMPLICIT_BITS = 640

Signs = frozenset[int]
ZERO, POSITIVE, NONNEGATIVE, NONZERO = map(frozenset, ({0}, {1}, {0, 1}, {-1, 1}))
_SIGNS = {"=": ZERO, "!=": NONZERO, ">": POSITIVE, ">=": NONNEGATIVE}
_KINKS = (sp.Abs, sp.Max, sp.Min)
_UNSUPPORTED = (
    sp.floor,
    sp.ceiling,
    sp.sign,
    sp.Mod,
    sp.Piecewise,
    sp.Sum,
    sp.Product,
    sp.Integral,
    sp.Derivative,
)


class Constraint(NamedTuple):
    """The sign of `value` is one of `signs`, which hold -1 only beside 1."""

    value: sp.Expr
    signs: Signs


Clause = list[Constraint]


def constraint(value: sp.Expr, signs: Iterable[int]) -> Constraint:
    """Return the constraint that `value` has one of `signs`, turned round if need be."""
    allowed = frozenset(signs)
    if -1 in allowed and 1 not in allowed:
        return Constraint(-value, frozenset(-s for s in allowed))
    return Constraint(value, allowed)


def sign_at(value: sp.Expr, point: Values) -> tuple[int | None, bool]:
    """Return the sign at a point, or None where it is not defined, and whether that is proved."""
    number = substituted(value, point)
    try:
        degree = math.prod(root.poly.degree() for root in number.atoms(sp.CRootOf))
        if number.has(ImplicitNumber) or degree > _HIGHEST_DEGREE_TESTED:  # no exact zero test
            with working(_IMPLICIT_BITS):
                near = ball(number)
                found = (near > 0) - (near < 0)
                return (found if near.is_finite() else None), bool(found)
        return (None if number.has(sp.zoo, sp.nan) else sign(number)), True
    except NotRealError:
        return None, True
    except UndecidedError:
        return 0, False


def holds_at(statement: Statement, point: Values) -> bool:
    """Is a statement true at a point?"""
    if isinstance(statement, Relation):
        value, signs = _as_constraint(statement)
        return sign_at(value, point)[0] in signs
    join = all if isinstance(statement, AllOf) else any
    return join(holds_at(part, point) for part in statement.parts)


def _as_constraint(relation: Relation) -> Constraint:
    left, op, right = relation.left, relation.op, relation.right
    if op in ("<", "<="):
        return Constraint(right - left, _SIGNS[op.replace("<", ">")])
    return Constraint(left - right, _SIGNS[op])


def _every(choices: Iterable[list[Clause]]) -> list[Clause]:
    """Distribute `and` over `or`."""
    options = list(choices)
    require_at_most(math.prod(map(len, options)), MAX_CLAUSES, "cases in the hypothesis")
    return [[item for clause in chosen for item in clause] for chosen in product(*options)]


def branches(formula: sp.Expr) -> list[tuple[sp.Expr, Clause]]:
    """Return the smooth forms of one innermost abs, max or min, each with where it applies."""
    kinks = [k for k in formula.atoms(*_KINKS) if k.free_symbols]
    inner = [k for k in kinks if not any(k != other and k.has(other) for other in kinks)]
    if not inner:
        return []
    kink = min(inner, key=sp.default_sort_key)
    options = (kink.args[0], -kink.args[0]) if kink.func is sp.Abs else kink.args
    side = -1 if kink.func is sp.Min else 1
    return [
        (
            formula.xreplace({kink: chosen}),
            [
                Constraint(side * (chosen - other), NONNEGATIVE)
                for other in options
                if other != chosen
            ],
        )
        for chosen in options
    ]


def _without_logs(value: sp.Expr, signs: Signs) -> Clause | None:
    """Undo a sum of logarithms, or a lone exponential, since both are monotone."""
    constant, rest = value.as_independent(*value.free_symbols, as_Add=True)
    terms = [
        term.as_independent(*value.free_symbols, as_Add=False) for term in sp.Add.make_args(rest)
    ]
    if len(terms) == 1 and terms[0][1].func is sp.exp and sign(constant) == -sign(terms[0][0]):
        weight, power = terms[0]
        return [Constraint(sign(weight) * (power.args[0] - sp.log(-constant / weight)), signs)]
    if not all(f.func is sp.log and len(f.args) == 1 for _, f in terms):
        return None
    unit = terms[0][0] * sign(terms[0][0])
    powers = [weight / unit for weight, _ in terms]
    if not all(power.is_Integer and abs(power) <= 8 for power in powers):
        return None
    whole = sp.Mul(*(f.args[0] ** power for power, (_, f) in zip(powers, terms, strict=True)))
    positive = [Constraint(f.args[0], POSITIVE) for _, f in terms]
    return [Constraint(whole - sp.exp(-constant / unit), signs), *positive]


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


def factors(value: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    """Factor a polynomial, if that is cheap."""
    degree, count = degree_bound(value), len(value.free_symbols)
    if 1 < degree <= _HIGHEST_DEGREE_FACTORED and math.comb(int(degree) + count, count) < 5000:
        unit, found = sp.factor_list(value, *sorted(value.free_symbols, key=str))
        constants = sp.Mul(*(f**n for f, n in found if not f.free_symbols))
        return unit * constants, [(f, n) for f, n in found if f.free_symbols]
    return sp.S.One, [(value, 1)]


def _by_factors(top: sp.Expr, bottom: sp.Expr, signs: Signs) -> list[Clause]:
    """Split top / bottom by the zeros, or the signs, of its factors."""
    if signs in (ZERO, NONZERO):
        defined = [Constraint(f, NONZERO) for f, _ in factors(bottom)[1]]
        parts = [Constraint(f, signs) for f, _ in factors(top)[1]]
        return [[part, *defined] for part in parts] if signs == ZERO else [parts + defined]
    if not bottom.free_symbols:
        return [[Constraint(top * sign(bottom), signs)]]
    unit, below = factors(bottom)
    cases = _every(
        [[Constraint(side * f, POSITIVE)] for side in (1, -1)]
        if n % 2
        else [[Constraint(f, NONZERO)]]
        for f, n in below
    )
    flips = (sum(c.value != f for c, (f, _) in zip(case, below, strict=True)) for case in cases)
    return [
        [Constraint((-1) ** n * sign(unit) * top, signs), *case]
        for n, case in zip(flips, cases, strict=True)
    ]


def smooth(item: Constraint) -> list[Clause]:
    """Return clauses, without kinks or fractions, whose union is where a constraint holds."""
    value, signs = item
    if value.has(sp.oo, -sp.oo) and value.is_Add:
        value = sp.oo if sp.oo in value.args else -sp.oo
    if not value.free_symbols:
        return [[]] if sign_at(value, {})[0] in signs else []
    if options := branches(value):
        found = (_every(map(smooth, [Constraint(form, signs), *where])) for form, where in options)
        return _limited(clause for clauses in found for clause in clauses)
    if (plain := _without_logs(value, signs)) is not None:
        return _every(map(smooth, plain))
    if degree_bound(value) > _HIGHEST_DEGREE_FACTORED:
        return [[item]]
    top, bottom = sp.fraction(sp.together(value))
    return _by_factors(top, bottom, signs)


def _limited(clauses: Iterator[Clause]) -> list[Clause]:
    kept = []
    for clause in clauses:
        kept.append(clause)
        require_at_most(len(kept), MAX_CLAUSES, "cases in the hypothesis")
    return kept


def clauses_of(statement: Statement) -> list[Clause]:
    """Return clauses whose union is the hypothesis."""
    if isinstance(statement, AllOf):
        return _every(map(clauses_of, statement.parts))
    if not isinstance(statement, Relation):
        return _limited(clause for part in statement.parts for clause in clauses_of(part))
    item = _as_constraint(statement)
    if rough := [f for f in item.value.atoms(*_UNSUPPORTED) if f.free_symbols]:
        raise InputError(
            f"A hypothesis cannot use {rough[0].func.__name__} of a parameter. Write "
            f"'{statement}' with equalities and inequalities, joined by 'and' and 'or'."
        )
    kinks = sum(bool(k.free_symbols) for k in item.value.atoms(*_KINKS))
    require_at_most(kinks, 8, "uses of abs, max and min in one relation")
    return smooth(item)
