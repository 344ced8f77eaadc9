"""The members of a sample: one stands for all, and the mean of their product is that of each."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.facts import Fact, names_in
from exact_bayes.checking.context.forms import Context, Sides, random_in
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.notation import events_of, everywhere
from exact_bayes.exact.formula.operators.probability import MOMENTS, expect
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    add,
    bind,
    body_at,
    call,
    family_of,
    fresh,
    indexed,
    mul,
    parts,
    rebuilt,
    rewrite,
    substitute,
    var,
)


def samples_in(context: Context, kind: int) -> dict[str, Fact]:
    """Return the families whose members are independent, for a `kind` of 0, or alike, for 1."""
    stated = filter(context.may_use, context.facts.statements)
    found = (fact for fact in stated if fact.formula.op == "sample" and fact.formula.value[kind])
    return {family_of(fact.formula.args[0]) or "": fact for fact in found}


def _as_product(factor: Term) -> Term:
    """Write the exponential of a sum, or a power with a sum above, as a product."""
    if factor.op not in ("exp", "pow") or "sum" not in factor.args[-1].ops:
        return factor
    factors = []
    for monomial, scale in expand(factor.args[-1], lambda part: "sum" in part.ops).items():
        total, count = min(monomial, key=repr) if monomial else (None, 1)
        if total is None:
            factors.append(rebuilt(factor, (*factor.args[:-1], scale)))
        elif total.op == "sum" and count == len(monomial) == 1:
            index = fresh("i", factor)
            each = rebuilt(factor, (*factor.args[:-1], scale * body_at(total, index)))
            factors.append(bind("product", each, index, *total.args[1:]))
        else:
            raise TooHard
    return mul(*factors)


def of_products(sides: Sides, context: Context) -> Iterator[tuple[Sides, list[Fact]]]:
    """Yield the sides with each mean of a product over independent members as a product."""
    samples, used = samples_in(context, 0), []
    if not samples or "expect" not in sides[0].ops | sides[1].ops:
        return
    chancy = random_in(list(sides), context)[0]

    def random(term: Term) -> set[str]:
        return {name for name in names_in(term) if name in chancy}

    def rule(part: Term) -> Term | None:
        if part.op != "expect" or part.args[1].args:
            return None
        with suppress(TooHard):
            body = everywhere(part.args[0], _as_product)
            pieces = expand(body, lambda each: bool(random(each))).items()
            return add(*(scale * mean(dict(monomial)) for monomial, scale in pieces))
        return None

    def mean(powers: dict[Term, int]) -> Term:
        if not powers:
            return ONE
        (run, count), *others = powers.items()
        names, own = random(run), (var(run.value),) if run.op == "product" else ()
        members = (p for p in parts(run) if f"{family_of(p)}[]" in names)
        if others or count != 1 or not own or len(names) > 1 or any(m.args != own for m in members):
            raise TooHard
        if not (name := names.pop()).endswith("[]") or name[:-2] not in samples:
            raise TooHard
        used.append(samples[name[:-2]])
        return rebuilt(run, (expect(run.args[0]), *run.args[1:]))

    new = rewrite(sides[0], rule), rewrite(sides[1], rule)
    if used and new != sides:
        yield new, used


def with_first_members(sides: Sides, context: Context) -> Iterator[tuple[Sides, list[Fact]]]:
    """Yield the sides with X_1 for a plain X, which has the law that the X_i share."""
    whole = call("tuple", *sides)
    taken = [part for part in parts(whole) if part.op in MOMENTS or events_of(part)]
    for family, fact in samples_in(context, 1).items():
        both = {family, f"{family}[]"}
        own = [part for part in taken if family in part.free]
        others = {name for name in names_in(*own) if name[0].isupper()} - {family}
        if own and both <= names_in(whole) and not others:
            first = {part: substitute(part, {family: indexed(family, (ONE,))}) for part in own}
            yield (rewrite(sides[0], first.get), rewrite(sides[1], first.get)), [fact]


def with_group_means(sides: Sides, context: Context) -> Sides:
    """Write ȳ_j as the mean of the y_ij, and ȳ_A as that of the y_Ai, where a step adds those."""
    whole, new = call("tuple", *sides), dict[Term, Term]()
    means = [p for p in parts(whole) if p.op in ("var", "index") and "bar" in p.value]
    totals = [p for p in parts(whole) if p.op == "sum" and "infinity" not in p.ops] if means else []
    for mean, total in itertools.product(means, totals):
        own, (_, low, high) = var(total.value), total.args
        members = {p for p in parts(total.args[0]) if p.op == "index" and own in p.args}
        for member in () if context.facts.rules_for(mean) else members:
            others = [str(index) for index in member.args if index != own]
            letters = (re.sub(r"[_#•*.]|bar", "", each.value) for each in (mean, member))
            if next(letters) + "".join(map(str, mean.args)) == next(letters) + "".join(others):
                new[mean] = rebuilt(total, (member, low, high)) / (high - low + 1)
    return rewrite(sides[0], new.get), rewrite(sides[1], new.get)
