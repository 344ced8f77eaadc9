"""The search for a value that the checker proves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import sympy as sp

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.deriving.data import conditions_at, generalise, has_bulky_data
from exact_bayes.checking.deriving.direct import Found, outright
from exact_bayes.checking.deriving.forms import closed_forms, laws_of
from exact_bayes.checking.deriving.plain import expression
from exact_bayes.checking.deriving.posterior import posterior_in
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.deriving.system import Unknowns
from exact_bayes.checking.language.densities import formula_of
from exact_bayes.checking.language.distributions import data_in
from exact_bayes.checking.language.shares import UnlistedDirichlet
from exact_bayes.checking.totals import with_data, without_needs
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.laws.joint import JOINT_LAWS
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.symbolic import NoExpression, from_sympy
from exact_bayes.exact.formula.terms import Term, add, call, relation, rewrite, var
from exact_bayes.exact.precision import from_fmpq

#: A target, its premises and the time limit.
Asked = tuple[Any, Sequence[Any], float]


def subjects_of(question: Question) -> list[str]:
    """Return the variables of the density that is asked for, or the entries of its vector."""
    slots = question.target.args[0].args if question.target.op == "density" else ()
    if not slots or any(slot.args[0].op != "var" for slot in slots):
        return []
    if slots[1:]:
        return [slot.args[0].value for slot in slots]
    name, free = slots[0].args[0].value, question.lowered.free
    entries = [other for other in free if other.removeprefix(name).isdecimal()]
    return [name] if name in free or not entries else sorted(entries, key=lambda n: (len(n), n))


def _of_shares(question: Question) -> Term | None:
    """Return the law of the density that is asked for, if that is an unlisted Dirichlet one."""
    target, premises = question.target, question.session.premises
    model = UnlistedDirichlet.of([*premises, target], len(premises))
    if not model or target.op != "density" or "density" in question.lowered.ops:
        return None
    return Term("law", (add(*map(var, model.parameters(target.args[1]))),), "Dirichlet")


def _proposals(question: Question, system: Unknowns) -> Iterator[tuple[sp.Expr, Term | None]]:
    """Yield closed forms of a target, each with its law if it has one."""
    if law := _of_shares(question):
        yield expression(question.lowered), law
    elif names := subjects_of(question):
        for law in laws_of(system, question.lowered, names):
            point = call("tuple", *map(var, names))
            formula = (
                JOINT_LAWS[law.value].density(None, point, *law.args)
                if names[1:]
                else LAWS[law.value].density(*point.args, *law.args)
            )
            yield from [(expression(rewrite(formula, formula_of)), law)] if formula else []
    yield from ((form, None) for form in closed_forms(system, question.lowered))


def _is_trivial(question: Question, system: Unknowns) -> bool:
    """Say whether a target is only itself, in names that the premises bound."""
    target = question.target
    is_plain = target == question.lowered and not target.ops & {"sum", "product", "P"}
    is_bounded = any(premise.free & target.free for premise in question.known)
    return is_plain and is_bounded and system.ring.term(system.target).free >= target.free


def proved_value(question: Question, budget: Budget) -> Found | None:
    """Return a value that is proved."""
    with suppress(TooHard, OutOfTime, NoExpression):
        if (number := question.evaluated(budget)) is not None:
            return from_fmpq(number), None, ()
        if question.session.has_laws and (found := outright(question, budget)) is not None:
            return found, None, ()
        system = question.system(Budget(budget.left / 3))
        if system.unknowns(system.target) or _is_trivial(question, system):
            return None
        for value, law in _proposals(question, system):
            claim = relation(question.target, "=", from_sympy(value))
            if (outcome := question.decide(claim, budget.left / 2)).status == "proved":
                return value, law, outcome.conditions
    return None


def _value_at_data(question: Question, asked: Asked, budget: Budget) -> Found | None:
    """Prove a value with symbols for the data, and then put the data in."""
    data = generalise(general := Question(*asked))
    if not data or not (found := proved_value(general, budget)):
        return None
    with suppress(LimitError):
        value, law = from_sympy(found[0]), found[1] and with_data(without_needs(found[1]), data)
        if (needs := conditions_at(question, general, data, budget)) is not None:
            value = with_data(value, data)
            return expression(value, is_brief=bool(value.free)), law, needs
    return None


def value_by_any_route(question: Question, asked: Asked, budget: Budget) -> Found | None:
    """Return a value that is proved, with the data as numbers or as symbols."""
    routes = [partial(proved_value, question, budget)]
    if question.session.has_laws:
        at_data = partial(_value_at_data, question, asked, budget)
        routes.insert(0 if has_bulky_data(question) else 1, at_data)
    if not (found := next(filter(None, (route() for route in routes)), None)):
        return None
    return with_stated_data(question, found)


def with_stated_data(question: Question, found: Found) -> Found:
    value, law, needs = found
    data = data_in(question.known) if question.session.has_laws else {}
    if {str(symbol) for symbol in value.free_symbols} & {name.value for name in data}:
        value, law = expression(with_data(from_sympy(value), data)), law and with_data(law, data)
    return value, law, needs


def value_by_posterior(question: Question, asked: Asked, budget: Budget) -> Found | None:
    """Prove the law of a variable given data, and look the target up in that law."""
    if not (posterior := posterior_in(question)):
        return None
    inner: Asked = (str(posterior.density), asked[1], asked[2])
    found = value_by_any_route(Question(*inner), inner, Budget(budget.left / 2))
    if not found or not found[1] or not (value := posterior.value(found[1], budget.left)):
        return None
    return value[0], None, (*found[2], *value[2])
