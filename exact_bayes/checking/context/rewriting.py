"""All the other forms of a step that say the same, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.derivatives import differentiated
from exact_bayes.checking.context.events import (
    as_density,
    forms_of_events,
    weighted,
)
from exact_bayes.checking.context.facts import Fact
from exact_bayes.checking.context.forms import Context, Sides, on_both_sides
from exact_bayes.checking.context.integrals import forms_of_integrals
from exact_bayes.checking.context.likelihoods import factorised
from exact_bayes.checking.context.masses import in_means
from exact_bayes.checking.context.members import of_products, with_first_members, with_group_means
from exact_bayes.checking.context.models import by_models
from exact_bayes.checking.context.moments import by_linearity
from exact_bayes.checking.context.runs import with_markov_property, with_runs_parted
from exact_bayes.checking.context.series import in_closed_form
from exact_bayes.checking.context.standard import (
    as_formula,
    by_definition,
    named_moment,
    of_defined,
    of_samples,
    with_named_entropies,
    with_named_functions,
)
from exact_bayes.checking.context.sums import forms_of_sums
from exact_bayes.checking.language.densities import information_of_laws
from exact_bayes.checking.language.hierarchy import Hierarchy
from exact_bayes.checking.language.notation import (
    TOTALS,
    as_expectation,
    events_of,
    information,
    joint_density_of,
)
from exact_bayes.checking.language.randomness import has_process
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    Term,
    call,
    parts,
    rewrite,
    where,
)

_LAWS_AT_ONCE = 8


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


def _with_densities(sides: Sides, context: Context) -> Sides:
    return on_both_sides(sides, lambda part: as_density(part, context, ()))


def _by_calculus(sides: Sides, context: Context) -> Iterator[Sides]:
    yield from differentiated(sides, context, lambda new: _with_densities(new, context))
    if not {"sum", "product"}.isdisjoint(sides[0].ops | sides[1].ops):
        yield on_both_sides(sides, in_closed_form)
    yield from forms_of_sums(sides)
    yield from forms_of_integrals(sides, context.facts)


def _by_definitions(sides: Sides, named: Sides, context: Context) -> Iterator[Sides]:
    yield named
    yield on_both_sides(sides, by_definition)
    yield tuple(rewrite(side, lambda part: named_moment(part, context)) for side in sides)  # type: ignore[misc]
    yield on_both_sides(sides, information_of_laws)
    yield from forms_of_events(named, context)
    if "sample variance" in context.subjects:
        yield on_both_sides(sides, lambda part: of_samples(part, context))
    totals = [part for side in sides for part in parts(side) if part.op in TOTALS]
    dense = on_both_sides(sides, lambda part: as_density(part, context, totals))
    yield dense
    yield with_runs_parted(sides)
    yield with_markov_property(sides, context)
    yield by_linearity(sides, context)
    yield with_group_means(sides, context)
    if "apply" in sides[0].ops | sides[1].ops:
        yield on_both_sides(
            with_named_entropies(sides, context), lambda part: information(part, totals)
        )
        yield on_both_sides(sides, lambda part: of_defined(part, context))
    if totals:
        yield on_both_sides(sides, lambda part: weighted(part, totals))
        random = {name for name in context.random if name[0].isupper()} | {*"XYZ"}
        as_mean = partial(as_expectation, random=random)
        for each in () if has_process(call("tuple", *sides)) else (sides, dense):
            yield rewrite(each[0], as_mean), rewrite(each[1], as_mean)
    if totals or any(joint_density_of(part) for side in sides for part in parts(side)):
        yield on_both_sides(sides, lambda part: as_formula(part, context))


def in_plain_means(sides: Sides, context: Context) -> tuple[Sides, list[Fact]]:
    """Return an inequality with its standard notation and its probabilities as plain means."""
    named = _with_densities(with_named_functions(sides, context), context)
    return next(in_means(named, context, is_equation=False), (named, []))


def other_forms(
    sides: Sides, context: Context, is_equation: bool
) -> Iterator[tuple[Sides, list[Fact]]]:
    """Yield the sides with standard definitions or laws put in, and the facts that this needs."""
    named = sides
    with suppress(TooHard):
        named = with_named_functions(sides, context)
    for forms in (
        ((each, []) for each in _by_definitions(sides, named, context)),
        ((each, []) for each in _by_calculus(sides, context)),
        _by_laws(sides, context),
        by_models(named, context),
        in_means(_with_densities(named, context), context, is_equation),
        of_products(named, context),
        with_first_members(named, context),
        factorised(sides, context),
    ):
        with suppress(TooHard):
            yield from forms
