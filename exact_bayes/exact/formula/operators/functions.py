"""The functions that text may call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
from flint import arb, fmpq

from exact_bayes.exact.formula import safe_sympy as safely
from exact_bayes.exact.formula import values
from exact_bayes.exact.formula.domain import by_definition
from exact_bayes.exact.formula.operator import Regularity, Sort, define, everywhere
from exact_bayes.exact.formula.operators.arithmetic import raised
from exact_bayes.exact.formula.terms import (
    HALF,
    ONE,
    PI,
    ZERO,
    Term,
    any_of,
    call,
    inv,
    mul,
    negation,
    num,
    relation,
    where,
    whole,
)

ANALYTIC, CONTINUOUS, COMPUTABLE = Regularity.ANALYTIC, Regularity.CONTINUOUS, Regularity.COMPUTABLE


EULER = -call("digamma", ONE)


def _function(name: str, *aliases: str, **fields: Any) -> None:
    define(name, sort=Sort.NUMBER, spellings=(name, *aliases), **fields)


def _derived(name: str, *aliases: str, **fields: Any) -> None:
    """Define a function in terms of others. Without `in_sympy`, SymPy gets the definition too."""
    _function(name, *aliases, domain=by_definition, **fields)


def _ball(method: str, at: int | None = None, value: int = 0) -> Callable[[values.Value], Any]:
    """Evaluate by a method of FLINT's balls, and exactly at the one rational point given."""
    return lambda x: fmpq(value) if isinstance(x, fmpq) and x == at else getattr(arb(x), method)()


def _off_the_poles(term: Term) -> list[Term]:
    u = term.args[0]
    return [call("defined", any_of(relation(u, ">"), negation(call("integer", u))), term)]


def _binomial_domain(term: Term) -> list[Term]:
    top, bottom = term.args
    if whole(bottom) is not None:
        return []
    cases = any_of(relation(top, ">", -1), negation(call("integer", top)), call("integer", bottom))
    return [call("defined", cases, term)]


def beta(a: Term, b: Term) -> Term:
    """Return the beta function, which is defined for positive arguments."""
    a, b = where(a, relation(a, ">")), where(b, relation(b, ">"))
    return call("gamma", a) * call("gamma", b) * call("rgamma", a + b)


def _extreme(side: int, *terms: Term) -> Term:
    if not (half := len(terms) // 2):  # by halves, as each step doubles the size
        return terms[0]
    a, b = _extreme(side, *terms[:half]), _extreme(side, *terms[half:])
    return (a + b + call("abs", a - b) * side) / 2


def _exponentials(u: Term, side: int) -> Term:
    return (call("exp", u) + call("exp", -u) * side) / 2


def _logarithm(u: Term, base: Term) -> Term:
    return call("log", u) / call("log", base)


_function(
    "exp",
    bracketless=True,
    regularity=ANALYTIC,
    domain=everywhere,
    derivative=lambda _, f: f,
    on_balls=_ball("exp", 0, 1),
    in_sympy=safely.exponential,
)
_function(
    "log",
    "ln",
    counts=(1, 2),  # with a base it is `logb`
    bracketless=True,
    regularity=CONTINUOUS,
    domain=lambda term: [relation(term.args[0], ">")],
    derivative=lambda u, _: inv(u),
    on_balls=_ball("log", 1),
    in_sympy=partial(safely.apply, sp.log),
)
_function(
    "abs",
    regularity=CONTINUOUS,
    domain=everywhere,
    derivative=lambda u, f: u / f,
    on_balls=abs,
    in_sympy=safely.absolute,
)
_function("floor", regularity=COMPUTABLE, domain=everywhere, in_sympy=safely.floor)
_function(
    "gamma",
    regularity=ANALYTIC,
    domain=_off_the_poles,
    derivative=lambda u, f: f * call("digamma", u),
    on_balls=lambda x: values.reciprocal(values.reciprocal_gamma(x)),
    in_sympy=partial(safely.of_factorial_size, sp.gamma),
)
define(
    "rgamma",  # 1/gamma
    sort=Sort.NUMBER,
    regularity=ANALYTIC,
    domain=everywhere,
    derivative=lambda u, f: -f * call("digamma", u),
    on_balls=values.reciprocal_gamma,
    in_sympy=lambda u: 1 / safely.of_factorial_size(sp.gamma, u),
    written=lambda _, args, __: f"(1/gamma({args[0]}))",
)
_function(
    "digamma",
    regularity=CONTINUOUS,
    domain=_off_the_poles,
    on_balls=_ball("digamma"),
    in_sympy=partial(safely.of_factorial_size, sp.digamma),
)
_function(
    "binomial",
    "binom",
    "choose",
    "comb",
    counts=(2,),
    regularity=COMPUTABLE,
    domain=_binomial_domain,
    on_balls=values.binomial,
    in_sympy=safely.binomial,
)
_function(
    "erf",
    regularity=CONTINUOUS,
    domain=everywhere,
    derivative=lambda u, _: call("exp", -(u**2)) * 2 / PI**HALF,
    on_balls=_ball("erf", 0),
    in_sympy=partial(safely.apply, sp.erf),
)
_function(
    "sin",
    bracketless=True,
    regularity=ANALYTIC,
    domain=everywhere,
    derivative=lambda u, _: call("cos", u),
    on_balls=_ball("sin", 0),
    in_sympy=partial(safely.apply, sp.sin),
)
_function(
    "cos",
    bracketless=True,
    regularity=ANALYTIC,
    domain=everywhere,
    derivative=lambda u, _: -call("sin", u),
    on_balls=_ball("cos", 0, 1),
    in_sympy=partial(safely.apply, sp.cos),
)
_function(
    "asin",
    "arcsin",
    regularity=CONTINUOUS,
    domain=lambda term: [relation(term.args[0], ">=", -1), relation(term.args[0], "<=", 1)],
    derivative=lambda u, _: inv((1 - u**2) ** HALF),
    on_balls=_ball("asin", 0),
    in_sympy=partial(safely.apply, sp.asin),
)
_function(
    "atan",
    "arctan",
    regularity=CONTINUOUS,
    domain=everywhere,
    derivative=lambda u, _: inv(u**2 + 1),
    on_balls=_ball("atan", 0),
    in_sympy=partial(safely.apply, sp.atan),
)

define(
    "logb",
    sort=Sort.NUMBER,
    regularity=CONTINUOUS,
    domain=by_definition,
    definition=_logarithm,
    in_sympy=safely.logarithm,
)
for _base in (2, 10):
    _derived(
        f"log{_base}",
        bracketless=True,
        regularity=CONTINUOUS,
        definition=partial(lambda base, u: call("logb", u, base), num(_base)),
    )
_derived("sqrt", bracketless=True, regularity=CONTINUOUS, definition=lambda u: u**HALF)
_derived("cbrt", regularity=CONTINUOUS, definition=lambda u: raised(u, num(1, 3)))
_derived("root", counts=(2,), regularity=CONTINUOUS, definition=lambda u, n: raised(u, inv(n)))
_derived("logit", regularity=CONTINUOUS, definition=lambda u: call("log", u / (1 - u)))
_function(
    "expit", regularity=ANALYTIC, domain=everywhere, definition=lambda u: inv(call("exp", -u) + 1)
)
_derived(
    "sign",
    "sgn",
    regularity=COMPUTABLE,
    definition=lambda u: call(
        "ite", relation(u, ">"), ONE, call("ite", relation(u, "<"), -ONE, ZERO)
    ),
    on_balls=lambda u: arb(u).sgn(),
    in_sympy=safely.sign_of,
)
_derived("ceiling", "ceil", regularity=COMPUTABLE, definition=lambda u: -call("floor", -u))
_derived(
    "factorial",
    regularity=ANALYTIC,
    definition=lambda u: call("gamma", u + 1),
    in_sympy=partial(safely.of_factorial_size, sp.factorial),
)
_derived(
    "loggamma",
    "lgamma",
    regularity=CONTINUOUS,
    definition=lambda u: call("log", call("gamma", u)),
    in_sympy=partial(safely.of_factorial_size, sp.loggamma),
)
_function(
    "beta",
    counts=(2,),
    regularity=CONTINUOUS,
    domain=lambda term: [relation(arg, ">") for arg in term.args],
    definition=beta,
    in_sympy=safely.beta,
)
define(
    "multinomial",
    sort=Sort.NUMBER,
    regularity=ANALYTIC,
    domain=by_definition,
    definition=lambda n, *ks: call("gamma", n + 1) * mul(*(call("rgamma", k + 1) for k in ks)),
)
_derived(
    "erfc",
    regularity=CONTINUOUS,
    definition=lambda u: 1 - call("erf", u),
    in_sympy=partial(safely.apply, sp.erfc),
)
_derived(
    "tan",
    bracketless=True,
    regularity=ANALYTIC,
    definition=lambda u: call("sin", u) / call("cos", u),
    in_sympy=partial(safely.apply, sp.tan),
)
_derived(
    "acos",
    "arccos",
    regularity=CONTINUOUS,
    definition=lambda u: PI / 2 - call("asin", u),
    in_sympy=partial(safely.apply, sp.acos),
)
for _name, _definition in {
    "sinh": lambda u: _exponentials(u, -1),
    "cosh": lambda u: _exponentials(u, 1),
    "tanh": lambda u: _exponentials(u, -1) / _exponentials(u, 1),
}.items():
    _function(
        _name,
        bracketless=True,
        regularity=ANALYTIC,
        domain=everywhere,
        definition=_definition,
        in_sympy=partial(safely.apply, getattr(sp, _name)),
    )
for _name, _side in (("min", -1), ("max", 1)):
    _function(
        _name,
        counts=(),
        regularity=CONTINUOUS,
        domain=everywhere,
        definition=partial(_extreme, _side),
        in_sympy=partial(safely.extreme, _side),
    )
