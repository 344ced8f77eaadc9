"""What a document has said of the means and variances of a step's variables."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.context.facts import NAMES, Fact, names_in
from exact_bayes.checking.context.forms import Context, Sides, random_in
from exact_bayes.checking.language.distributions import samples_of
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.exact.formula.operators.probability import MOMENTS, expect
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    add,
    call,
    family_of,
    mul,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
)

_HIGHEST_ORDER = 2


@lru_cache(maxsize=64)
def _of_law(statement: Term) -> tuple[Term, ...]:
    """Return the first moments of a sample's first member."""
    equations = (f for f in samples_of(statement, _HIGHEST_ORDER) if f.op == "=")
    with suppress(TooHard, OutOfTime):
        return tuple(map(Lowering(Budget(1)), equations))
    return ()


def _stated(formula: Term) -> Iterator[Term]:
    """Yield the moments that a statement gives. That of every member is also the first one's."""
    if formula.op == "follows":
        yield from _of_law(formula)
        subject, law, given = formula.args
        if law.value == "N" and subject.op == "var" and not given.args:  # it may be a vector
            yield relation(expect(subject), "=", law.args[0])
            yield relation(call("variance", subject, given), "=", law.args[1])
    if formula.op != "=" or formula.args[0].op not in MOMENTS:
        return
    moment, value = formula.args
    subjects = {part for part in parts(moment) if part.op in NAMES} - {*moment.args[0].args[1:]}
    if not value.ops.isdisjoint(MOMENTS) or moment.args[-1].args or not subjects:
        return
    indices = {name for member in subjects if member.op == "index" for name in member.free}
    if len(indices) < 2 and indices.isdisjoint(value.free):
        yield substitute(formula, dict.fromkeys(indices, ONE))


def _letters(term: Term) -> set[str]:
    return {name.removesuffix("[]") for name in names_in(term)}


def _is_marginal(statement: Term, context: Context) -> bool:
    """A parameter that has a law of its own makes a law conditional, though no bar says so."""
    names = names_in(statement.args[1])
    return names.isdisjoint(context.random) and context.modelled.isdisjoint(names)


def moments_about(sides: tuple[Term, Term], context: Context) -> list[Fact]:
    """Return the latest value of each moment of the variables whose moments a step takes."""
    taken = call("tuple", *(p for p in parts(call("tuple", *sides)) if p.op in MOMENTS))
    letters, found = _letters(taken), dict[Term, Fact]()
    for fact in context.facts.statements if taken.args else ():
        subject = fact.formula.args[0] if fact.formula.args else fact.formula
        is_own = _letters(subject) - {"i", "j", "k"} <= letters
        if not is_own or fact.is_derived or fact.is_case or not context.may_use(fact):
            continue
        if fact.formula.op == "follows" and not _is_marginal(fact.formula, context):
            continue
        if fact.formula.op == "follows":  # a law takes the place of all that was said before
            found = {m: f for m, f in found.items() if family_of(subject) not in _letters(m)}
        found |= {each.args[0]: replace(fact, formula=each) for each in _stated(fact.formula)}
    return list(found.values())


def by_linearity(sides: Sides, context: Context) -> Sides:
    """Take sums and constant factors out of means, so that the means that were stated show."""
    if not context.facts.rules.get(("expect", None)) or "expect" not in sides[0].ops | sides[1].ops:
        return sides
    random = random_in(list(sides), context)[0]

    def mean(body: Term, given: Term) -> Term:
        moving = random - {item.value for item in given.args if item.op == "var"}
        factors = body.args if body.op == "mul" else (body,)
        places = [place for place, factor in enumerate(factors) if names_in(factor) & moving]
        if not places:
            return body
        if body.op == "add":
            return add(*(mean(term, given) for term in body.args))
        if body.op == "sum" and moving.isdisjoint(names_in(*body.args[1:])):
            return rebuilt(body, (mean(body.args[0], given), *body.args[1:]))
        first, last = places[0], places[-1] + 1
        if last - first == len(factors):
            return expect(body, given)
        return mul(*factors[:first], mean(mul(*factors[first:last]), given), *factors[last:])

    def rule(part: Term) -> Term | None:
        is_plain = part.op == "expect" and part.args[0].ops.isdisjoint(("density", *MOMENTS))
        return mean(*part.args) if is_plain else None

    return rewrite(sides[0], rule), rewrite(sides[1], rule)
