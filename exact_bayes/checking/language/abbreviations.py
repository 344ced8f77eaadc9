"""Names that stand for terms in other variables: Y after Y = 2X + 1, and a sample's bar."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set

from exact_bayes.checking.language.distributions import stated_in
from exact_bayes.checking.language.notation import letter_of, sizes_of, variables_named
from exact_bayes.checking.language.randomness import errors_in, random_names
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.formulas import Scope
from exact_bayes.exact.formula.terms import (
    ONE,
    TRUE,
    ZERO,
    Term,
    all_of,
    bind,
    call,
    conjuncts,
    depends_on,
    parts,
    relation,
    rewrite,
    substitute,
    var,
    where,
)

_OF_VARIABLES = MOMENTS | {"density", "quantile"}


def _with_sample_means(
    terms: Sequence[Term], premises: int, sizes: Mapping[str, Term]
) -> list[Term]:
    """Write out the mean of a family that has a law, unless a premise defines its name."""
    stated, totals = conjuncts(all_of(*terms[:premises])), dict[str, Term]()
    for member, law, _ in (p.args for p in stated if p.op == "follows" and p.args[0].op == "index"):
        family, count = member.value, sizes.get(member.value, var("n"))
        own = {f"{family}bar", f"{family}_bar", f"{family}bar_{count}"}
        uses = [p for p in stated if p.free & own]
        is_taken = any(p.op == "follows" or depends_on(p, frozenset({family})) for p in uses)
        if [i.op for i in member.args] == ["var"] and not is_taken and not count.free & law.free:
            totals |= dict.fromkeys(own, bind("sum", member, member.args[0], ONE, count))

    def rule(part: Term) -> Term | None:
        if part.free.isdisjoint(totals) or (part.op == "slot" and part.value):
            return part
        if (
            part.op == "="
            and part.args[0].op == "var"
            and (total := totals.get(part.args[0].value))
        ):
            return relation(total, "=", rewrite(part.args[1], rule) * total.args[2])
        return totals[part.value] / totals[part.value].args[2] if part.op == "var" else None

    return [rewrite(term, rule) for term in terms] if totals else list(terms)


def _needs_its_name(name: str, terms: Sequence[Term]) -> bool:
    """Say whether a variable has a law or a density, is given, or is said to be independent."""
    for part in parts(call("tuple", *terms)):
        if part.op in ("follows", "independent") and name in part.free:
            return True
        if part.op == "slot" and letter_of(part.value) == letter_of(name):
            return True
        if part.op == "apply" and (
            var(name) in part.args or name in variables_named(part, "FfpMG")
        ):
            return True
        if part.op in MOMENTS and var(name) in part.args[-1].args:
            return True
    return False


def _definition(terms: Sequence[Term], premises: int, scope: Scope, laws: Set[str]) -> int | None:
    """Return the place of a premise that defines a variable that is asked about, or never used.

    A small letter is a variable if it has a law, is all that a moment is taken of, or is defined
    by a capital that is one.
    """
    defined = {
        place: (term.args[0].value, term.args[1])
        for place, term in enumerate(terms[:premises])
        if term.op == "=" and term.args[0].op == "var" and term.args[1].free
    }
    if not defined:
        return None
    asked = call("tuple", *(p for p in parts(call("tuple", *terms)) if p.op in _OF_VARIABLES))
    alone = {x.value for p in asked.args if p.op in MOMENTS for x in p.args if x.op == "var"}
    known = {name for name in asked.free if name[0].isupper()} | alone | laws
    random = random_names(terms, scope.declared, known)
    defined = {
        place: (name, body)
        for place, (name, body) in defined.items()
        if "density" not in body.ops
        and (name[0].isupper() or body.ops.isdisjoint(MOMENTS))
        and (name in alone or any(each[0].isupper() for each in {name} | body.free & random))
    }
    while more := {name for name, body in defined.values() if body.free & random} - random:
        random |= more
    for place, (name, body) in defined.items():
        others = body.free - random
        is_idle = sum(name in term.free for term in terms) == 1
        if name in body.free or name in scope.declared or others == body.free:
            continue
        if name not in asked.free and not (is_idle and body.free & random & asked.free):
            continue
        if not any(other[0].isupper() for other in others) and not _needs_its_name(name, terms):
            for constant in others - errors_in(body, random):
                scope.declared.setdefault(constant, set()).add("constant")
            return place
    return None


def written_out(
    terms: Sequence[Term], premises: int, scope: Scope
) -> tuple[list[Term], tuple[Term, ...]]:
    """Return terms that belong together without such names, and the definitions that were used.

    The premises come first. A definition's coefficients are declared to be constants.
    """
    if all(term.ops.isdisjoint(_OF_VARIABLES | {"follows"}) for term in terms):
        return list(terms), ()
    terms, used = _with_sample_means(terms, premises, sizes_of(terms, scope.sizes)), list[Term]()
    laws = call("tuple", *(p.args[0] for p in stated_in(terms[:premises], "follows"))).free
    while (place := _definition(terms, premises, scope, laws)) is not None:
        used.append(terms[place])
        name, body = terms[place].args
        terms = [substitute(term, {name.value: body}) for term in terms]
        # A law settles whether a term in its variable is defined, wherever that is averaged.
        needs = [need for need in conditions(body) if not need.free <= laws]
        terms[place] = relation(where(ZERO, *needs), "=") if needs else TRUE
    return terms, tuple(used)
