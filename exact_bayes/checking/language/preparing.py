"""From terms as they were read to those that a decision works on."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language import notation
from exact_bayes.checking.language.abbreviations import written_out
from exact_bayes.checking.language.densities import information_of_laws, with_supports
from exact_bayes.checking.language.distributions import (
    with_entries,
    with_laws,
    with_moments,
)
from exact_bayes.checking.language.evidence import Evidence
from exact_bayes.checking.language.gaussians import with_linear_model
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.randomness import (
    almost_surely,
    random_names,
    with_entropies,
    with_processes,
    with_randomness,
)
from exact_bayes.checking.language.recoding import Recoding, recoded
from exact_bayes.checking.language.samples import with_samples
from exact_bayes.checking.language.shapes import with_shapes
from exact_bayes.checking.language.shares import with_shares
from exact_bayes.checking.language.spreads import by_moments
from exact_bayes.checking.language.tabulating import tabulated
from exact_bayes.checking.language.valued import with_events
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.formulas import Scope
from exact_bayes.exact.formula.terms import (
    ONE,
    TRUE,
    Term,
    all_of,
    call,
    conjuncts,
    family_of,
    parts,
    rewrite,
)

_FUNCTIONS = ("F'", "F", "f", "p", "M", "G")
_OF_CHANCE = frozenset({"apply", "density", "pdf", "follows", "independent", *MOMENTS})


def _with_notation(terms: Sequence[Term], scope: Scope) -> tuple[list[Term], frozenset[str]]:
    """Write out standard notation, and return the random names too."""
    functions = {key for key, words in scope.declared.items() if "function" in words}
    terms = [with_entropies(term, functions) for term in terms]
    found = list(parts(call("tuple", *terms)))
    named = [p for p in found if p.op == "apply" and p.value.replace("'", "") not in functions]
    events = [event for part in found for event in notation.events_of(part)]
    capitals = {name for event in events for name in event.free if name[0].isupper()}
    capitals.update(*(notation.variables_named(part, _FUNCTIONS) for part in named))
    random = random_names(terms, scope.declared, capitals)
    totals = [part for part in found if part.op in notation.TOTALS and "density" in part.ops]
    ranges = notation.ranges_of(terms)

    def rule(part: Term) -> Term | None:
        if part.op == "entropy":
            return notation.information(part, totals) if totals else None
        if part.op != "apply" or part.value.replace("'", "").partition("`")[0] in functions:
            return None
        letters = {arg.value for arg in part.args if arg.op == "var"}
        is_bare = letters & {*"pqPQ"} and any(p.op == "var" and p.value in letters for p in rest)
        return (
            notation.of_variables(part, _FUNCTIONS, random)
            or notation.joint_density(part, ranges)
            or information_of_laws(part)
            or (None if is_bare or letters - {*"pqPQ"} else notation.information(part, totals))
        )

    # Where p also stands for a number, KL(p || q) is not about densities.
    rest = list(parts(rewrite(call("tuple", *terms), lambda p: ONE if p.op == "apply" else None)))
    terms = [rewrite(term, notation.joint_total) for term in terms]
    return [with_supports(notation.everywhere(term, rule)) for term in terms], frozenset(random)


def _with_means(terms: Sequence[Term], random: frozenset[str]) -> list[Term]:
    """Write probabilities as means, and sums against a density too if the rest are means."""
    whole = call("tuple", *terms)
    has_totals = any(p.op in notation.TOTALS and "density" in p.ops for p in parts(whole))

    def rule(part: Term) -> Term | None:
        if has_totals:
            mean = notation.as_expectation(part, random) if whole.ops & MOMENTS else None
            return mean if mean and mean.free - part.free <= random else None
        events = notation.events_of(part)
        return notation.as_mean(part) if all(event.free & random for event in events) else None

    return [rewrite(term, rule) for term in terms]


def _note_entries(terms: Sequence[Term], evidence: Evidence) -> list[Term]:
    """Tie each vector or matrix to the family that has its letter, which is its entries."""
    members = {
        part for term in terms for part in parts(term) if evidence.has(family_of(part) or "")
    }
    ranges = notation.ranges_of(terms)
    for name in {family_of(member) or "" for member in members}:
        low, high = ranges.get(name, (None, None))
        if low == ONE and high and high.op == "var" and not evidence.sizes(name):
            evidence.declared = {
                **evidence.declared,
                name: {*evidence.words(name), f"shape {high}"},
            }
        evidence.structures.setdefault(name, "listed")
    symmetric = {
        member: Term("index", (call("min", *member.args), call("max", *member.args)), member.value)
        for member in members
        if len(member.args) == 2 and evidence.words(member.value) & {"symmetric", "definite"}
    }
    return [rewrite(term, symmetric.get) for term in terms] if symmetric else list(terms)


def _refuse_quantiles(terms: Sequence[Term]) -> None:
    """Refuse a quantile that no law has given, since no proof or search knows of them."""
    found = (part for term in terms if "quantile" in term.ops for part in parts(term))
    if quantile := next((part for part in found if part.op == "quantile"), None):
        raise InputError(
            f"{quantile} has no closed form here. It needs a chance strictly between 0 and 1, and "
            "one variable with a stated law or, in derive, a named posterior. Most laws need valid "
            "numbers as parameters. Where two medians tie, ask for quantile(X, 1/2)."
        )


def _in_numbers(
    terms: Sequence[Term], premises: int, scope: Scope, evidence: Evidence
) -> tuple[list[Term], Recoding] | None:
    """Put numbers for variables that premises describe by chances of values, or by moments."""
    is_unknown = any("function" in words for words in scope.declared.values())
    if any("apply" in term.ops for term in terms[:premises]) and not is_unknown:
        terms = [rewrite(term, lambda part: notation.of_variables(part, "F")) for term in terms]
    stated, rest = conjuncts(all_of(*terms[:premises])), terms[premises:]
    is_described = any(premise.ops & {"density", *MOMENTS} for premise in stated)
    if not is_described or any(map(evidence.has, call("tuple", *terms).free)):
        return None
    for recode in (tabulated, by_moments):
        with suppress(TooHard):
            known, of_variables = recode(stated, rest, scope.declared)
            new = [all_of(*known), *[TRUE] * (premises - 1), *map(of_variables, rest)]
            return new, Recoding(of_variables=of_variables)
    return None


def prepare(
    terms: Sequence[Term], premises: int, scope: Scope, lowering: Lowering
) -> tuple[list[Term], Recoding]:
    """Give terms that belong together their sorts, and lower them. The premises come first."""
    for place, term in enumerate(terms):
        inner = (
            [part for each in conjuncts(term) for part in each.args]
            if place >= premises
            else [term]
        )
        if any("proportional" in part.ops for part in inner):
            raise InputError("'∝' can be claimed, but not supposed, denied or joined by 'or'.")
    count = len(terms) - premises
    terms, definitions = written_out(terms, premises, scope)
    terms, recoding = recoded(with_events(terms), premises)
    premises = len(terms) - count
    terms = with_shares(terms, premises)
    evidence = Evidence(scope.declared, scope.survey.numbers | scope.survey.counters)
    evidence.take(terms)
    if recoding == Recoding() and (found := _in_numbers(terms, premises, scope, evidence)):
        terms, recoding = found
    random = frozenset(key for key, words in scope.declared.items() if "random" in words)
    if any(term.ops & _OF_CHANCE for term in terms):
        terms, random = _with_notation(with_entries(terms, premises), scope)
        sizes = notation.sizes_of(terms, scope.sizes)
        terms, random = with_linear_model(terms, premises, random, evidence, sizes)
        terms = with_moments(terms, premises, evidence)
        terms, random = with_laws(terms, premises, random, evidence, sizes, lowering.closes)
        terms = _with_means(terms, random)
    _refuse_quantiles(terms)
    if random:
        is_split = any("independent" in term.ops for term in terms[:premises])
        axes = {key: axis for axis, key in enumerate(sorted(random))} if is_split else {}
        terms = [with_randomness(term, random, axes) for term in terms]
        evidence.take(terms)
    terms = with_processes(terms, scope.declared)
    if any("index" in term.ops for term in terms):
        terms = _note_entries(terms, evidence)
    terms = [almost_surely(lowering(term)) for term in with_shapes(terms, premises, evidence)]
    recoding = replace(recoding, definitions=definitions)
    return with_samples(terms, premises, lowering.budget), recoding
