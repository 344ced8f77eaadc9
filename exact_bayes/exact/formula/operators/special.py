"""The special functions in which distribution functions and quantiles are written."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import sympy as sp
from flint import arb, ctx, fmpq

from exact_bayes.exact.balls import ON_BALLS
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.laws.incomplete import beta_below
from exact_bayes.exact.formula.operator import Regularity, Sort, define
from exact_bayes.exact.formula.terms import Term, all_of, any_of, call, num, relation
from exact_bayes.exact.formula.values import Value
from exact_bayes.exact.precision import working

_LARGE_SHAPE, _MOST_BITS = 1000, 320


def _special(name: str, **fields: object) -> None:
    kind = Regularity.COMPUTABLE
    define(name, sort=Sort.NUMBER, regularity=kind, spellings=(name,), is_rare=True, **fields)


def _on_balls(function: type, *values: Value) -> arb:
    return ON_BALLS[function](*map(arb, values))


def _of_upper_gamma(term: Term) -> list[Term]:
    shape, x = term.args
    at_zero = all_of(relation(x, "="), relation(shape, ">"))
    return [call("defined", any_of(relation(x, ">"), at_zero), term)]


def _of_incomplete_beta(term: Term) -> list[Term]:
    ends = [relation(x, op, end) for x in term.args[2:] for op, end in ((">=", 0), ("<=", 1))]
    return [*(relation(shape, ">") for shape in term.args[:2]), *ends]


def _incomplete_beta(*values: Value) -> Value:
    if all(isinstance(value, fmpq) for value in values):
        a, b, low, high = map(num, values)
        with suppress(LimitError):
            if (exact := beta_below(high, a, b) - beta_below(low, a, b)).op == "num":
                return exact.value
    # At large shapes FLINT integrates, which takes minutes for the bits that a near tie asks for.
    is_large = any(shape > _LARGE_SHAPE for shape in values[:2])
    with working(min(ctx.prec, _MOST_BITS) if is_large else ctx.prec):
        return _on_balls(sp.betainc_regularized, *values)


# SymPy would write these out in recursions as long as a whole parameter is large.
_special(
    "uppergamma",
    counts=(2,),
    domain=_of_upper_gamma,
    on_balls=partial(_on_balls, sp.uppergamma),
    in_sympy=partial(sp.uppergamma, evaluate=False),
)
_special(
    "lowergamma",
    counts=(2,),
    domain=lambda term: [relation(term.args[0], ">"), relation(term.args[1], ">=")],
    definition=lambda shape, x: call("gamma", shape) - call("uppergamma", shape, x),
    on_balls=partial(_on_balls, sp.lowergamma),
    in_sympy=partial(sp.lowergamma, evaluate=False),
)
#: The chance, under the Beta law of its first two arguments, of lying between the others.
_special(
    "betainc_regularized",
    counts=(4,),
    domain=_of_incomplete_beta,
    on_balls=_incomplete_beta,
    in_sympy=sp.betainc_regularized,
)
_special(
    "erfinv",
    domain=lambda term: [relation(term.args[0], ">", -1), relation(term.args[0], "<", 1)],
    on_balls=lambda x: x if isinstance(x, fmpq) and not x else arb(x).erfinv(),
    in_sympy=sp.erfinv,
)
_special(
    "polygamma",
    counts=(2,),
    domain=lambda term: [
        call("integer", term.args[0]),
        relation(term.args[0], ">="),
        relation(term.args[1], ">"),
    ],
    on_balls=partial(_on_balls, sp.polygamma),
    in_sympy=lambda order, x: sp.polygamma(order, x, evaluate=x == 1 and order in range(10)),
)
#: Kummer's confluent hypergeometric function.
_special(
    "hyp1f1",
    counts=(3,),
    domain=lambda term: [relation(term.args[1], ">")],
    on_balls=lambda a, b, x: arb(x).hypgeom_1f1(arb(a), arb(b)),
    in_sympy=lambda a, b, x: sp.hyper((a,), (b,), x),
)
