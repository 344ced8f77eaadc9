"""Standard definitions and substitutions, as other forms of a step that say the same."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.events import (
    as_density,
    as_distribution_function,
    forms_of_events,
    under_one_measure,
)
from exact_bayes.checking.context.facts import Fact, Facts, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.context.likelihoods import factorised
from exact_bayes.checking.language.calculus import coefficients, derivative
from exact_bayes.checking.language.densities import formula_of, information_of_laws
from exact_bayes.checking.language.hierarchy import Hierarchy
from exact_bayes.checking.language.notation import (
    TOTALS,
    as_expectation,
    events_of,
    everywhere,
    information,
    joint_density,
    joint_density_of,
    joint_total,
    of_variables,
    probability,
    variables_named,
)
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.operators.probability import MOMENTS, NOTHING, expect
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    bind,
    body_at,
    call,
    indexed,
    mul,
    num,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
    where,
    whole,
)

Sides = tuple[Term, Term]
_MOST_WRITTEN_OUT = 3
_LAWS_AT_ONCE = 8


def _everywhere(sides: Sides, rule: Callable[[Term], Term | None]) -> Sides:
    return everywhere(sides[0], rule), everywhere(sides[1], rule)


def _named_function(part: Term, context: Context) -> Term | None:
    """F_X is a distribution function; the others are what the text says that it is about."""
    if part.op != "apply":
        return None
    at, subjects = part.args[0] if len(part.args) == 1 else None, context.subjects
    random = {name for name in part.free if name[0].isupper() or name in context.random}
    if at and part.value == "psi" and "digamma" in subjects:
        return call("digamma", at)
    if (
        at
        and part.value == "V"
        and "variance" in subjects
        and any(n[0].isupper() for n in names_in(at))
    ):
        return call("variance", at, NOTHING)
    if at and part.value == "Phi" and "standard normal" in subjects:
        return (call("erf", at / call("sqrt", ONE + 1)) + 1) / 2
    if (
        at
        and "mass function" in subjects
        and (name := variables_named(part, "fp"))
        and at.free.isdisjoint(random)
    ):
        return probability(relation(var(name), "=", at))
    return of_variables(part, "FMG" if "generating function" in subjects else "F", random)


def _named_moment(part: Term, context: Context) -> Term | None:
    """mu_X is the mean of X, and sigma_X its standard deviation."""
    is_square = part.op == "pow" and whole(part.args[1]) == 2
    name = part.args[0] if is_square else part
    pattern = r"(?:bold\()?(mu|sigma|Sigma)\)?_([A-Z])([A-Z]?)"
    if name.op != "var" or not (found := re.fullmatch(pattern, name.value)):
        return None
    if any(not rule.fact.is_old for rule in context.facts.rules_for(name)):
        return None
    x, y = var(found[2]), var(found[3] or found[2])
    if found[1] == "mu":
        return None if is_square or found[3] else expect(x)
    spread = call("covariance", x, y, NOTHING)
    if found[1] == "Sigma" or found[3]:
        return None if is_square else spread
    return spread if is_square else call("sqrt", spread)


def _changes(old: Term, new: Term, facts: Facts) -> Iterator[Term]:
    """Yield what the variable of one integral may be, in that of another."""
    t = var(new.value)
    for part in parts(new.args[0]):
        if part.op == "diff" and part.args[1] == t:  # as in f(2t) d(2t)
            yield body_at(part, t)
    x, name = var(stem_of(old.value)), stem_of(new.value)
    for rule in facts.rules_for(x)[:1]:
        if name in rule.right.free and name != x.value:
            yield substitute(rule.right, {name: t})
    for rule in facts.rules_for(var(name))[:1]:
        with suppress(TooHard):
            line = coefficients(rule.right, x.value) if name != x.value else None
            if line and max(line) == 1:
                yield (t - line.get(0, ZERO)) / line[1]


def _substituted(old: Term, new: Term, change: Term) -> tuple[Term, list[Term]] | None:
    """Return an integral over the range of another, and the terms that must be 0 for that."""
    gaps, slope = [], derivative(change, new.value)
    for before, after in zip(old.args[1:], new.args[1:], strict=True):
        if "infinity" not in before.ops | after.ops:
            gaps.append(substitute(change, {new.value: after}) - before)
        elif before != after or new.value in slope.free:
            return None
        else:
            gaps.append(call("sqrt", slope**2) - slope)
    return Term("integral", (body_at(old, change) * slope, *new.args[1:]), new.value), gaps


def _by_substitution(sides: Sides, facts: Facts) -> Iterator[Sides]:
    olds, news = ([p for p in parts(side, closed=True) if p.op == "integral"] for side in sides)
    if len(olds) != 1 or len(news) != 1 or news[0].value in olds[0].free:
        return
    for change in _changes(olds[0], news[0], facts):
        with suppress(TooHard):
            if found := _substituted(olds[0], news[0], change):
                # A general multiple of each gap cancels only if the gap is 0.
                gaps = (var(f"`end{place}") * gap for place, gap in enumerate(found[1]))
                yield add(rewrite(sides[0], {olds[0]: found[0]}.get), *gaps), sides[1]


def _of_samples(part: Term, context: Context) -> Term | None:
    """s_x^2 and s_xy are the sample variance and covariance."""
    is_square = part.op == "pow" and whole(part.args[1]) == 2
    name = part.args[0] if is_square else part
    pattern = r"s_([a-z])()" if is_square else r"s_([a-z])([a-z])"
    if name.op != "var" or not (found := re.fullmatch(pattern, name.value)):
        return None
    families, index = (found[1], found[2] or found[1]), var("i")
    if context.facts.rules_for(part) or not all(f in context.ranges for f in families):
        return None
    low, high = context.ranges[found[1]]
    body = mul(*(indexed(family, (index,)) - var(f"{family}bar") for family in families))
    return bind("sum", body, index, low, high) / (high - low)


def _by_definition(part: Term) -> Term | None:
    """A function undoes its inverse, a law adds up to 1, and each tail has one form."""
    if part.op == "apply" and len(part.args) == 1 and (inner := part.args[0]).op == "apply":
        is_undone = f"{part.value}^-1" == inner.value or part.value == f"{inner.value}^-1"
        return inner.args[0] if is_undone and len(inner.args) == 1 else None
    if (part.op, part.value) == ("apply", "`inner"):
        return call("transpose", part.args[0]) * part.args[1]
    if part.op in TOTALS:
        return joint_total(part)
    if part.op != "density" or len(part.args[0].args) != 1:
        return None
    event = part.args[0].args[0].args[0]
    if event.op not in ("<", ">", ">="):
        return None

    def chance(op: str) -> Term:
        slot = Term("slot", (call(op, *event.args),), "")
        return rebuilt(part, (call("tuple", slot), part.args[1]))

    below = chance("<=") - (ZERO if event.op == ">" else chance("="))
    return below if event.op == "<" else 1 - below


def _written_out(part: Term, context: Context) -> Term | None:
    """Under a sum or an integral whose range is not written, a law is its formula."""
    is_whole = part.op == "pdf" and part.args[1].value in ("N", "Uniform")
    return None if is_whole else formula_of(part) or joint_density(part, context.ranges)


def _by_laws(sides: Sides, context: Context) -> Iterator[tuple[Sides, list[Fact]]]:
    """Write out the moments and probabilities of variables whose laws the text has given."""
    stated = [f for f in context.facts.statements if f.formula.op == "follows"]
    latest = {f.formula.args[0]: f for f in stated if context.may_use(f) and not f.is_case}
    names = call("tuple", *sides).free
    used = [f for subject, f in latest.items() if subject.op == "var" and subject.value in names]
    if not used or len(used) > _LAWS_AT_ONCE:
        return
    # A parameter that has a law of its own makes this one conditional, though no bar says so.
    random = context.random | context.variables | {s.value for s in latest if s.op == "var"}
    used = [f for f in used if f.formula.args[1].free.isdisjoint(random)]
    used += [f for f in context.facts.statements if f.formula.op == "independent"]
    model = Hierarchy([fact.formula for fact in used], {})

    def rule(part: Term) -> Term | None:
        if not (part.op in MOMENTS or events_of(part)):
            return None
        capitals = {name for name in part.free if name[0].isupper()}
        return model.applied(part, frozenset(random | capitals))

    if (new := (rewrite(sides[0], rule), rewrite(sides[1], rule))) != sides:
        yield (where(new[0], *model.needs()), new[1]), used


def _aligned(sides: Sides) -> Iterator[Sides]:
    """Make the sums of two sides begin alike: by writing out first terms, or by shifting."""
    sums = [p for side in sides for p in parts(side, closed=True) if p.op == "sum"]
    lows = [at for total in sums if (at := whole(total.args[1])) is not None]
    if not lows or not 0 < max(lows) - min(lows) <= _MOST_WRITTEN_OUT:
        return
    start = num(max(lows))
    cut, shifted = {}, {}
    for total in (total for total in sums if whole(total.args[1]) not in (None, max(lows))):
        (body, low, high), index = total.args, var(total.value)
        first = (body_at(total, low + step) for step in range(whole(start - low) or 0))
        needs = [] if high == INFINITY else [relation(start - 1, "<=", high)]
        cut[total] = where(add(*first, rebuilt(total, (body, start, high))), *needs)
        end = high if high == INFINITY else high + start - low
        shifted[total] = rebuilt(total, (body_at(total, index + low - start), start, end))
    for change in (cut, shifted):
        yield rewrite(sides[0], change.get), rewrite(sides[1], change.get)


def _over_pairs(sides: Sides) -> Sides:
    """A sum over i < j is half of that over i ≠ j, if its terms are symmetric."""
    gaps: list[Term] = []

    def rule(part: Term) -> Term | None:
        inner = part.args[0] if part.op in ("sum", "sum_over") else ZERO
        if inner.op != part.op or not inner.args:
            return None
        i, j, body = var(part.value), var(inner.value), inner.args[0]
        orders = [call("indicator", relation(a, "<", b)) for a, b in ((i, j), (j, i))]
        orders += [call("indicator", relation(a, ">", b)) for a, b in ((i, j), (j, i))]
        if inner.args[1:] == (i + 1, *part.args[2:]):
            term = body
        elif inner.args[1:] == part.args[1:] and body.op == "mul" and body.args[-1] in orders:
            term = mul(*body.args[:-1])
        else:
            return None
        a, b = var("`first"), var("`second")
        turned = (substitute(term, {i.value: x, j.value: y}) for x, y in ((a, b), (b, a)))
        # A general multiple of the gap cancels only if the gap is 0.
        gaps.append(var(f"`end{len(gaps)}") * (next(turned) - next(turned)))
        half = term * call("indicator", relation(i, "!=", j)) / 2
        return rebuilt(part, (rebuilt(inner, (half, *part.args[1:])), *part.args[1:]))

    left, right = (rewrite(side, rule) for side in sides)
    return add(left, *gaps), right


def _from_one_end(sides: Sides) -> Sides:
    """Write each integral as a difference of two that begin at one point, so that ranges join."""
    integrals = [p for side in sides for p in parts(side, closed=True) if p.op == "integral"]
    ends = dict.fromkeys(end for integral in integrals for end in integral.args[1:])
    start = next((end for end in ends if "infinity" not in end.ops), None)
    if start is None or len(ends) < 3:
        return sides

    def up_to(integral: Term, end: Term) -> Term:
        return ZERO if end == start else rebuilt(integral, (integral.args[0], start, end))

    parted = {each: up_to(each, each.args[2]) - up_to(each, each.args[1]) for each in integrals}
    return rewrite(sides[0], parted.get), rewrite(sides[1], parted.get)


def _by_definitions(sides: Sides, context: Context) -> Iterator[Sides]:
    named = _everywhere(under_one_measure(sides), lambda part: _named_function(part, context))
    if not context.facts.rules.get(("apply", "F")) or "distribution function" in context.subjects:
        named = _everywhere(named, lambda part: as_distribution_function(part, sides))
    yield named
    yield _everywhere(sides, _by_definition)
    yield tuple(rewrite(side, lambda part: _named_moment(part, context)) for side in sides)  # type: ignore[misc]
    yield _everywhere(sides, information_of_laws)
    yield from forms_of_events(named, context)
    if "sample variance" in context.subjects:
        yield _everywhere(sides, lambda part: _of_samples(part, context))
    totals = [part for side in sides for part in parts(side) if part.op in TOTALS]
    dense = _everywhere(sides, lambda part: as_density(part, context, totals))
    yield dense
    if totals:
        yield _everywhere(sides, lambda part: information(part, totals))
        for each in (sides, dense):
            yield rewrite(each[0], as_expectation), rewrite(each[1], as_expectation)
        yield from _by_substitution(sides, context.facts)
        yield from _aligned(sides)
        yield _from_one_end(sides)
        yield _over_pairs(sides)
    if totals or any(joint_density_of(part) for side in sides for part in parts(side)):
        yield _everywhere(sides, lambda part: _written_out(part, context))


def other_forms(sides: Sides, context: Context) -> Iterator[tuple[Sides, list[Fact]]]:
    """Yield the sides with standard definitions or laws put in, and the facts that this needs."""
    yield from ((each, []) for each in _by_definitions(sides, context))
    yield from _by_laws(sides, context)
    yield from factorised(sides, context)
