"""`derive`: the closed form of a term under premises, or else its range."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.claims import Assertions, as_list
from exact_bayes.checking.derivation import check_derivation
from exact_bayes.checking.deriving import steps, vectors
from exact_bayes.checking.deriving.bounds import End, ends_of
from exact_bayes.checking.deriving.direct import Found
from exact_bayes.checking.deriving.hints import hints
from exact_bayes.checking.deriving.plain import expression
from exact_bayes.checking.deriving.question import Question, unspoken_constants
from exact_bayes.checking.deriving.result import Derived
from exact_bayes.checking.deriving.shorthand import read_short
from exact_bayes.checking.deriving.stated import from_stated_law
from exact_bayes.checking.deriving.tables import chance_from_tables
from exact_bayes.checking.deriving.values import (
    Asked,
    proved_value,
    subjects_of,
    value_by_any_route,
    value_by_posterior,
    with_stated_data,
)
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.preparing import prepare
from exact_bayes.checking.session import DEFAULT_SECONDS, read_seconds
from exact_bayes.checking.verdict import verdict_of
from exact_bayes.exact.errors import InputError, LimitError
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.symbolic import from_sympy
from exact_bayes.exact.formula.terms import Term, call, relation, var
from exact_bayes.exact.implicit import CertifiedConstant, ImplicitNumber, dependable


def _text(source: Any) -> str:
    return " ".join(source.split()) if isinstance(source, str) else str(from_sympy(source))


def _of_vectors(question: Question, asked: Asked) -> Derived | None:
    """Return the mean, the covariance or the density of a normal vector, if it is proved."""
    target, premises, seconds = asked
    if not (form := vectors.closed_form(question)):
        return None
    outcome = question.decide(relation(question.target, "=", form), seconds / 2)
    if outcome.status != "proved":
        return None
    value, law = vectors.expressions(question, form)
    lines = [_text(target), vectors.spelt(form)]
    chain = partial(steps.proved_chain, list(map(_text, premises)), lines, seconds)
    return Derived(_text(target), value, outcome.conditions, _steps=chain, _law=law)


def _middle(question: Question, seconds: float) -> Iterator[Term]:
    """Yield the forms that lie between a target and its value."""
    target, session = question.target, question.session

    def value_of(chance: Term) -> Term:
        question.aim_at(chance)
        if (found := proved_value(question, Budget(seconds))) is None:
            raise TooHard
        return from_sympy(found[0])

    with suppress(TooHard, LimitError):
        if "P" in target.ops:
            yield from steps.of_events(target, session.premises, value_of)
            return
        yield from steps.by_definition(target)
        terms, count = [*session.premises, target], len(session.premises)
        written = prepare(terms, count, session, Lowering(Budget(seconds), closes=False))[0][-1]
        if "expect" not in written.ops and "apply" not in target.ops:
            yield steps.with_betas(written)


def _derivation(asked: Asked, value: sp.Expr, law: Term | None = None) -> str | None:
    """Return the steps to a value, by way of its law if it has one."""
    if value.has(ImplicitNumber, CertifiedConstant):  # the checker cannot read or reach them
        return None
    (target, given, seconds), question = asked, Question(*asked)
    points = subjects_of(question) if law and law.value in LAWS else []
    ends = [*(call("pdf", var(point), law) for point in points if law), value]
    middle = map(str, _middle(question, seconds))
    # A value with a number too long to be written ends at the line before, which names its law.
    texts = (str(end) if isinstance(end, Term) else _text(end) for end in ends)
    if not (last := [text for text in texts if "..." not in text]):
        return None
    return steps.proved_chain(list(map(_text, given)), [_text(target), *middle, *last], seconds)


def _bounding(target: Any, given: Sequence[Any], ends: Sequence[End], seconds: float) -> str | None:
    lines = [f"given {_text(premise)}" for premise in given]
    for op, end in zip((">=", "<="), ends, strict=True):
        lines += [_text(target), f"{op} {end.value}"] * ("infinity" not in end.value.ops)
    is_proved = lines[len(given) :] and check_derivation(lines, timeout=seconds).status == "proved"
    return "\n".join(lines) if is_proved else None


def _result(asked: Asked, found: Found, constants: Sequence[str] = ()) -> Derived:
    value, law, needs = found
    notes = (f"taken as constant: {', '.join(constants)}",) if constants else ()
    chain = partial(_derivation, asked, value, law)
    if value.is_Rational and value.q > 1:
        value = dependable(value)
    return Derived(_text(asked[0]), value, needs, notes=notes, _steps=chain, _law=law)


def _at_once(asked: Asked) -> Derived | None:
    """Return a value from one law or from whole tables, if they are spelt in the plainest way."""
    target, premises, seconds = asked
    if not (terms := read_short(target, premises)):
        chance = chance_from_tables(target, premises)
        return None if chance is None else _result(asked, (chance, None, ()))
    term = terms.pop()
    constants = unspoken_constants(term, terms, {})
    declared = {name: {"constant"} for name in constants}
    found = from_stated_law(term, terms, declared, seconds)
    return found and _result(asked, found, constants)


def derive(
    target: str | sp.Expr, given: Assertions = (), *, timeout: float = DEFAULT_SECONDS
) -> Derived:
    """Find the closed form of a probability, a moment, a posterior or any other term.

    Parameters
    ----------
    target
        A term in the language of `check`, as text, LaTeX or a SymPy expression.
    given
        Premises: probabilities, laws, a network, independence, inequalities.
    timeout
        About how many seconds the search may take.

    Returns
    -------
    Derived
        Its `value` if the premises fix it and the checker proves it; and else its `bounds`.

    Examples
    --------
    >>> derive("P(H|E)", given=["P(H) = h", "P(E|H) = a", "P(E|not H) = b"]).value
    a*h/(a*h - b*h + b)
    >>> derive("p(theta|y)", given=["theta ~ Beta(a, b)", "y | theta ~ Binomial(n, theta)"]).law
    Beta(a + y, b + n - y)
    """
    seconds, premises = read_seconds(timeout), as_list(given)
    if derived := _at_once(asked := (target, premises, seconds)):
        return derived
    budget, question = Budget(seconds), Question(*asked)
    session = question.session
    if found := from_stated_law(question.target, session.premises, session.declared, seconds):
        return _result(asked, found, question.constants)
    if "quantile" in question.target.ops and (found := value_by_posterior(question, asked, budget)):
        return replace(_result(asked, found, question.constants), _steps=str)
    if "matrix" in question.lowered.ops and (derived := _of_vectors(question, asked)):
        return derived
    if question.lowered.sort is Sort.MATRIX:
        raise InputError("The target is a vector or a matrix. Ask for a number, such as a trace.")
    found, ends = value_by_any_route(question, asked, budget), list[End]()
    if found is None:
        if (
            question.decide(relation(question.target, "=", question.target), budget.left / 4).status
            == "vacuous"
        ):
            cause = question.session.why_undefined(question.lowered)
            raise InputError(f"The target {_text(target):.200} is never defined: {cause}.")
        ends += ends_of(question, budget)
        low, high = (expression(end.value) for end in ends)
        if low == high:
            outcome = question.decide(relation(question.target, "=", ends[0].value), seconds)
            if outcome.status == "proved":
                found = with_stated_data(question, (low, None, outcome.conditions))
    if found is None:
        models = [verdict_of("", e.model).counterexample if e.model else None for e in ends]
        return Derived(
            _text(target),
            None,
            _bounds=sp.Interval(low, high, ends[0].is_open, ends[1].is_open),
            is_sharp=all(end.is_sharp for end in ends),
            models=(models[0], models[1]),
            notes=tuple(hints(question)),
            _steps=partial(
                _bounding, target, premises, [End(e.value, False) for e in ends], seconds
            ),
        )
    return _result(asked, found, question.constants)
