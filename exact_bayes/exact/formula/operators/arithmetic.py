"""Numbers, names, the four operations and powers."""

from __future__ import annotations

from functools import partial

import sympy as sp
from flint import arb, fmpq

from exact_bayes.exact.formula import safe_sympy, values
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import OUTCOME, Regularity, Sort, define, everywhere
from exact_bayes.exact.formula.printing import member
from exact_bayes.exact.formula.terms import (
    E,
    Term,
    all_of,
    any_of,
    call,
    conjuncts,
    inv,
    relation,
    whole,
)

_HIGHEST_ODD_ROOT = 100  # beyond it the root is kept as a power of the absolute value
_number = partial(define, sort=Sort.NUMBER)


def raised(base: Term, exponent: Term) -> Term:
    """Return a power as typed: a literal odd root is the real root, whatever the base's sign."""
    if base == E:
        return call("exp", exponent)
    if exponent.op != "num" or exponent.value.q == 1 or exponent.value.q % 2 == 0:
        return base**exponent
    if exponent.value.q < _HIGHEST_ODD_ROOT:
        return Term("oddroot", (base,), int(exponent.value.q)) ** int(exponent.value.p)
    return call("realpow", base, exponent)


def _divisor(term: Term) -> list[Term]:
    below = term.args[0]
    if below.op == "mul" and [arg.op for arg in below.args] == ["P", "inv"]:
        below = below.args[0] if below.args[1].args[0].op == "P" else below
    return [relation(below, ">" if below.op == "P" else "!=")]


def _power(term: Term) -> list[Term]:
    base, exponent = term.args
    if whole(exponent) is not None or (base.op == "num" and base.value > 0):
        return []
    if exponent.op == "num":
        return [relation(base, ">=" if exponent.value > 0 else ">")]
    if base.op == "num" and base.value < 0:
        return [call("integer", exponent)]
    cases = any_of(
        relation(base, ">"),
        all_of(relation(base, "="), relation(exponent, ">=")),
        all_of(relation(base, "<"), call("integer", exponent)),
    )
    return [call("defined", cases, term)]


def _branches(term: Term) -> list[Term]:
    branches = [all_of(*conditions(branch)) for branch in term.args[1:]]
    own = [call("ite", term.args[0], *branches)] if any(map(conjuncts, branches)) else []
    return [*conditions(term.args[0]), *own]


def _unit(x: values.Value) -> values.Value:
    return fmpq(1) if x >= 0 else fmpq(-1) if x < 0 else arb(0, 1)


def _product_in_sympy(*factors: sp.Expr) -> sp.Expr:
    safe_sympy.require_digits(sum(map(safe_sympy.digits_in, factors)) / 2)
    return sp.Mul(*factors)


for _leaf in ("num", "var", "const", "infinity"):
    _number(_leaf, regularity=Regularity.ANALYTIC, domain=everywhere)
#: A number of which only a centre and a radius are known.
_number(
    "ball",
    regularity=Regularity.ANALYTIC,
    domain=everywhere,
    on_balls=lambda centre, radius: centre + arb(0, 1) * radius,
)
#: A member of a family, such as x[i].
_number(
    "index",
    regularity=Regularity.COMPUTABLE,
    domain=lambda term: [call("integer", index) for index in term.args],
)


def _written_call(term: Term, args: list[str], _: list[str]) -> str:
    count = term.value.count("#")
    is_process = args and term.args[-1].free == {OUTCOME + term.value}
    shown = args[count : -1 if is_process else None]
    return member(term.value, args[:count]) + f"({', '.join(shown)})" * bool(args)


#: A function of which only the name is known.
_number(
    "apply",
    regularity=Regularity.OPAQUE,
    domain=everywhere,
    written=_written_call,
)
_number("add", regularity=Regularity.ANALYTIC, domain=everywhere, in_sympy=sp.Add)
_number("mul", regularity=Regularity.ANALYTIC, domain=everywhere, in_sympy=_product_in_sympy)
_number(
    "inv",
    regularity=Regularity.ANALYTIC,
    domain=_divisor,
    derivative=lambda u, _: -inv(u**2),
    on_balls=values.reciprocal,
    in_sympy=lambda u: safe_sympy.power(u, sp.S.NegativeOne),
)
_number(
    "pow",
    regularity=Regularity.CONTINUOUS,
    domain=_power,
    on_balls=values.power,
    in_sympy=safe_sympy.power,
)
#: The real root of a radicand of either sign. Its `value` is the degree.
_number(
    "oddroot",
    regularity=Regularity.CONTINUOUS,
    domain=everywhere,
    derivative=lambda u, root: root / (u * root.value),
)
#: A power whose exponent is a literal with a large odd denominator.
_number(
    "realpow",
    regularity=Regularity.CONTINUOUS,
    domain=lambda term: [relation(term.args[0], "!=")] if term.args[1].value < 0 else [],
    definition=lambda u, r: call("abs", u) ** r * call("unit", u) ** int(r.value.p % 2),
    in_sympy=safe_sympy.power,
)
#: 1 if its argument is not negative, and else -1.
_number(
    "unit",
    regularity=Regularity.COMPUTABLE,
    domain=everywhere,
    on_balls=_unit,
    in_sympy=lambda u: safe_sympy.sign_of(u) or sp.S.One,
)
#: A term, and a condition on its domain.
define(
    "where",
    sort=Sort.INHERITED,
    regularity=Regularity.CONTINUOUS,
    domain=lambda term: list(conjuncts(term.args[1])),
)
#: A condition, then a term or a formula for each case.
_number("ite", regularity=Regularity.COMPUTABLE, domain=_branches)
