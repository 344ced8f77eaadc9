"""What the laws among some premises say of the terms that go with them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.densities import mean_under
from exact_bayes.checking.language.evidence import Evidence
from exact_bayes.checking.language.existence import of_members
from exact_bayes.checking.language.hierarchy import Hierarchy
from exact_bayes.checking.language.notation import TOTALS, everywhere, letter_of
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.joint import JOINT_LAWS, normal_gamma
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operators.probability import ANY_LAW, MOMENTS, NOTHING, expect
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    add,
    all_of,
    call,
    conjuncts,
    depends_on,
    family_of,
    fresh,
    indexed,
    mul,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
    where,
    whole,
)

_HIGHEST_MOMENT, _NO_POLYNOMIAL = 4, 1000
_POLYNOMIAL = frozenset({"num", "var", "add", "mul", "pow", "index", "sum"})
_OPEN = frozenset({"follows", "entropy", "density", *MOMENTS})
_LINEAR = ("add", "transpose", "trace", "sum", "tuple", "where", "follows", "and", "=")


def stated_in(terms: Sequence[Term], op: str) -> list[Term]:
    """Return the premises of one kind."""
    return [part for term in terms for part in conjuncts(term) if part.op == op]


def with_entries(terms: Sequence[Term], premises: int) -> list[Term]:
    """Write each vector with a Dirichlet or multinomial law as its entries, x_1 and so on."""
    laws = [p for p in stated_in(terms[:premises], "follows") if p.args[1].value in JOINT_LAWS]
    entries: dict[Term, tuple[Term, ...]] = {}
    for subject, law, _ in (premise.args for premise in laws * 2):
        count = len(entries.get(law.args[-1], law.args[-1].args * (law.args[-1].op == "tuple")))
        if JOINT_LAWS[law.value].has_entries and subject.op == "var" and count:
            entries[subject] = tuple(var(f"{subject.value}{k + 1}") for k in range(count))

    def opened(item: Term) -> Sequence[Term]:
        if item.op == "slot" and item.args[0] in entries:
            return [Term("slot", (entry,), entry.value) for entry in entries[item.args[0]]]
        return entries.get(item, (item,))

    def rule(part: Term) -> Term | None:
        if part.op == "tuple":
            return call("tuple", *(each for item in part.args for each in opened(item)))
        if part.op == "follows" and part.args[1].value == "NormalGamma" and part.args[0].args[1:]:
            (mean, precision), (_, law, given) = part.args[0].args, part.args
            first, second = normal_gamma(part.args[0], *law.args)
            inner = call("tuple", precision, *given.args)
            return all_of(
                call(part.op, precision, second, given), call(part.op, mean, first, inner)
            )
        if part.op in ("follows", "law"):
            args = (call("tuple", *entries[a]) if a in entries else a for a in part.args)
            return rebuilt(part, tuple(args))
        return None

    return [everywhere(term, rule) for term in terms] if laws else list(terms)


def _degree(term: Term, names: frozenset[str]) -> int:
    """Return the highest moment of some variables that a term needs."""
    if not depends_on(term, names):
        return 0
    if term.op in ("var", "index"):
        return 1
    degrees = [_degree(arg, names) for arg in term.args]
    if term.op in MOMENTS:
        return _NO_POLYNOMIAL if degrees[-1] else 0
    if term.op == "pow" and (whole(term.args[1]) or 0) > 0:
        return degrees[0] * (whole(term.args[1]) or 0)
    return (
        sum(degrees) if term.op == "mul" else max(degrees) if term.op in _LINEAR else _NO_POLYNOMIAL
    )


def _order(terms: Sequence[Term], subject: Term) -> int:
    """Return the highest moment of a variable, or of a family, on which some terms turn."""
    names = frozenset({family_of(subject) or subject.value})
    orders = [0]
    for part in (part for term in terms for part in parts(term) if depends_on(part, names)):
        if part.op in MOMENTS:
            *degrees, given = (_degree(arg, names) for arg in part.args)
            highest = max(degrees) * (1 if part.op == "expect" else 2)
            orders.append(_NO_POLYNOMIAL if given else highest)
        elif part.op in ("density", "entropy"):
            orders.append(_NO_POLYNOMIAL)
    return max(orders)


def _known_moments(premise: Term, evidence: Evidence) -> list[tuple[Term, Term]]:
    """Return the first moments of a vector or a matrix, each with the parameter that it is."""
    subject, law, given = premise.args
    if given.args or subject.op != "var":
        return []
    if law.value == "N" and evidence.holds(subject):
        return [(expect(subject), law.args[0]), (call("variance", subject, NOTHING), law.args[1])]
    mean = JOINT_LAWS[law.value].mean if law.value in JOINT_LAWS else None
    return [(expect(subject), mean(*law.args))] if mean else []


def with_moments(terms: Sequence[Term], premises: int, evidence: Evidence) -> list[Term]:
    """Put its first moments for the law of a vector or a matrix, where only those matter.

    A parameter that is a name becomes the moment, so that a finite model can refute the claim.
    """
    terms = list(terms)
    for premise in stated_in(terms[:premises], "follows"):
        if not (moments := _known_moments(premise, evidence)):
            continue
        is_all = _order(terms, premise.args[0]) <= len(moments)
        others = [p for p in stated_in(terms[:premises], "follows") if p != premise]
        taken = call("tuple", *others).free
        names = {p.value: m for m, p in moments if p.op == "var" and p.value not in taken}
        equations = [relation(m, "=", p) for m, p in moments if names.get(p.value) != m]
        if is_all or not others:
            stand_in = all_of(
                *equations, *[call("follows", premise.args[0], ANY_LAW, NOTHING)] * (not is_all)
            )
            terms = [substitute(rewrite(term, {premise: stand_in}.get), names) for term in terms]
    return terms


def samples_of(premise: Term, order: int) -> Iterator[Term]:
    """Yield what a family's law says: that it is a sample, and the first moments of a member."""
    subject, law, given = premise.args
    if subject.op != "index" or given.args or law.free & subject.free or len(subject.args) > 1:
        return
    first = indexed(subject.value, (ONE,))
    yield Term("sample", (first,), (bool(premise.value), True))
    if law.value in LAWS:
        yield from LAWS[law.value].needs(*law.args)
        x = fresh("x", law)
        for k in range(1, min(order, _HIGHEST_MOMENT) + 1):
            yield relation(expect(first**k), "=", mean_under(law, x**k, x))


def _points(terms: Sequence[Term]) -> set[str]:
    """Return the letters of the variables at which a density is taken, or a mean is given."""
    found = list(parts(call("tuple", *terms)))
    slots = [part for part in found if part.op == "slot"]
    # An equation that is written out as integrals is about each value of what is left in it.
    written = [t for t in terms if "integral" in t.ops and t.ops.isdisjoint(("<", ">", "!="))]
    families = filter(None, map(family_of, parts(call("tuple", *written))))
    given = call(
        "tuple", *slots, *written, *(part.args[-1] for part in found if part.op in MOMENTS)
    )
    return set(map(letter_of, given.free.union(families, (slot.value for slot in slots))))


def data_in(premises: Sequence[Term]) -> dict[Term, Term]:
    """Return the names that premises set to numbers, and the sums that they give."""
    return {
        side: value
        for side, value in (premise.args for premise in stated_in(premises, "="))
        if (side.op, value.op) == ("var", "num")
        or (side.op == "sum" and "index" in side.ops and value.ops.isdisjoint(("index", "sum")))
    }


def _observed(premises: Sequence[Term]) -> set[str]:
    found = parts(call("tuple", *data_in(premises)))
    return {part.value for part in found if part.op in ("var", "index")}


def with_laws(
    terms: Sequence[Term],
    premises: int,
    random: frozenset[str],
    evidence: Evidence,
    sizes: Mapping[str, Term],
    closes: bool,
) -> tuple[list[Term], frozenset[str]]:
    """Write out what the laws among the premises, which come first, determine.

    Where that leaves nothing random, the laws give way to the conditions on their parameters, and
    their variables are only points in their supports. Also return the names that are still random.
    """
    laws, model = stated_in(terms[:premises], "follows"), Hierarchy(terms[:premises], sizes)
    if not laws:
        return list(terms), random
    spent = {*model.premises, *stated_in(terms[:premises], "independent")}
    rest = [all_of(*(p for p in conjuncts(term) if p not in spent)) for term in terms[:premises]]
    # A sum or an integral that was typed is best compared with the law's own.
    looks_up = closes and all(term.ops.isdisjoint(TOTALS) for term in terms)
    written = [model.applied(term, random, looks_up) for term in (*rest, *terms[premises:])]
    whole_of, points = call("tuple", *written), _points(terms[premises:])
    if not any(term.ops & _OPEN for term in terms[premises:]):  # as in the last step of a sum
        points |= {letter_of(name) for name in _observed(rest)}
    left = [v for v in dict.fromkeys(model.variables.values()) if depends_on(whole_of, v.names)]
    gone = model.variables.keys() - {name for variable in left for name in variable.names}
    supports = [need for v in left for need in v.support if need.free.isdisjoint(gone)]
    is_open = any(term.ops & _OPEN for term in written)
    if is_open or any(letter_of(name) not in points for v in left for name in v.names):
        families = [
            p for p in laws if p.args[0].op == "index" and random.isdisjoint(p.args[1].free)
        ]
        for premise in (p for p in families if p.args[1].value in LAWS):
            with suppress(TooHard):
                written[premises:] = [of_members(term, premise) for term in written[premises:]]
        facts = [fact for p in families for fact in samples_of(p, _order(terms, p.args[0]))]
        return [all_of(terms[0], *facts), *terms[1:premises], *written[premises:]], random
    named = {name + ending for name in model.variables for ending in ("", "[]")}
    return [
        all_of(written[0], *model.needs(evidence.holds), *supports),
        *written[1:],
    ], random - named


def _factors(term: Term, times: int = 1) -> Iterator[tuple[Term, int]]:
    if term.op in ("mul", "inv", "where"):
        for arg in term.args if term.op == "mul" else term.args[:1]:
            yield from _factors(arg, -times if term.op == "inv" else times)
    else:
        yield term, times


def with_one_exponential(term: Term) -> Term:
    """Join the exponentials of each product, where their exponents are polynomials.

    Apart, those of normal densities with numbers for parameters, such as exp(6361/72) and
    exp(82369/936), are powers of one unknown that are too high to work with.
    """

    def is_joined(factor: Term) -> bool:
        return factor.op == "exp" and factor.args[0].ops <= _POLYNOMIAL

    def rule(part: Term) -> Term | None:
        if "exp" not in part.ops:
            return part
        factors = list(_factors(part)) if part.op == "mul" else []
        exponents = [factor.args[0] * times for factor, times in factors if is_joined(factor)]
        if len(exponents) < 2:
            return None
        rest = (rewrite(f, rule) ** times for f, times in factors if not is_joined(f))
        return where(mul(*rest, call("exp", add(*exponents))), *conditions(part))

    return rewrite(term, rule)
