"""What prose states of the formulas in it: signs, independence, samples and laws."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import replace

from exact_bayes.checking.context.facts import NAMES, names_in
from exact_bayes.checking.language.notation import events_of
from exact_bayes.documents.chains import Chain
from exact_bayes.documents.notation import subjects_of
from exact_bayes.documents.parts import Formula, Part
from exact_bayes.documents.prose import (
    LawInWords,
    MomentsInWords,
    descriptions,
    independences,
    laws_in_words,
    laws_named,
    moments_named,
    priors_named,
    samples,
)
from exact_bayes.documents.scope import DocumentScope
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.grammar.events import as_event
from exact_bayes.exact.formula.laws.table import LAWS, law_named
from exact_bayes.exact.formula.operators.probability import MOMENTS, NOTHING, chance, expect
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    Term,
    all_of,
    call,
    conjuncts,
    family_of,
    indexed,
    mul,
    parts,
    relation,
    var,
)
from exact_bayes.exact.formula.tree import Name, Node


def _described(terms: list[Term], words: set[str]) -> Iterator[Term]:
    for word, op in (("positive", ">"), ("negative", "<")):
        yield from (relation(term, op) for term in terms if word in words)
    yield from (call("integer", term) for term in terms if "integer" in words)
    for term in terms if "orthogonal" in words else ():
        turned = call("transpose", term)
        yield from (relation(product, "=", var("I")) for product in (turned * term, term * turned))
    yield from (relation(term * term, "=", term) for term in terms if "idempotent" in words)
    for pair in itertools.combinations(terms, 2) if "uncorrelated" in words else ():
        yield relation(call("covariance", *pair, NOTHING), "=")
    if "independent" in words and len(terms) > 1:
        yield call("independent", *(call("tuple", term) for term in terms), call("tuple"))


def _of_events(names: list[Node], scope: DocumentScope) -> Iterator[Term]:
    """Yield the equations of independent events."""
    if names[1:] and scope.are_events(tuple(names), capital=True, variables=True):
        yield from conjuncts(scope.formula(Node("independent", "", tuple(names))))


def _disjoint(names: list[Node], scope: DocumentScope) -> Iterator[Term]:
    if scope.are_events(tuple(names), capital=True, variables=True):
        for pair in itertools.combinations(map(scope.event, names), 2):
            yield relation(chance(all_of(*pair)), "=")


def of_sets(chain: Chain, scope: DocumentScope) -> Term | None:
    """Return A ⊆ B, or A ∩ B = ∅, as the equation of a probability."""
    first, last = chain.sides[0].tree, chain.sides[-1].tree
    if first and first.kind == "entails" and not chain.signs:
        first = Node("and", "", (first.children[0], Node("not", "", first.children[1:])))
    elif not (first and last and last.value == "∅" and [s.value for s in chain.signs] == ["="]):
        return None
    with suppress(ExactBayesError):
        if scope.are_events((event := as_event(first),), capital=True, variables=True):
            return relation(scope.probability((event,)), "=")
    return None


def _law_in_words(part: Part, scope: DocumentScope, said: LawInWords) -> Iterator[Term]:
    trees = [part.inline[place].trees for place in said.parameters]
    if not all(trees) or not all(part.inline[place].trees for place in said.formulas):
        return
    typed = [found[-1] if found[-1].kind == "number" else found[0] for found in trees]
    typed = [
        end for tree in typed for end in (tree.children if tree.kind == "interval" else [tree])
    ]
    values = tuple(map(scope.term, typed)) or (ZERO, ONE)
    if said.name == "exponential" and said.kind != "rate":
        values = (values[0] ** -1,) if said.kind == "mean" else ()
    law = law_named(said.name, len(values))
    is_sure = said.kind != "mean" or said.name in ("N", "poisson", "exponential", "bernoulli")
    for place in said.formulas if law and is_sure else ():
        items = part.inline[place].trees[0].items
        terms = [scope.term(item) for item in items if item.name]
        if any(item.kind == "dots" for item in items) and terms:
            terms = [scope.sample_of(terms[0], terms[-1])]
        for term in (term for term in terms if term.op in NAMES):
            stated = Term("law", values, law and law.name)
            yield Term("follows", (term, stated, NOTHING), said.is_iid)


def _moments(
    part: Part, scope: DocumentScope, said: MomentsInWords, terms: list[Term]
) -> Iterator[Term]:
    """Yield the mean and the variance of each variable, or of any member of a run."""

    def value(place: int) -> Term:
        tree = part.inline[place].trees[-1 if _is_moment(part.inline[place]) else 0]
        return scope.term(tree)

    places = [place for place in (said.mean, said.spread) if place is not None]
    if not all(part.inline[place].trees for place in places):
        return
    subjects = terms
    if any(item.kind == "dots" for p in said.formulas for item in part.inline[p].trees[0].items):
        subjects = [indexed(family, (var("i"),)) for family in {*map(family_of, terms)} if family]
    for subject in (s for s in subjects if s.op in NAMES and len(subjects) == 1):
        yield relation(expect(subject), "=", ZERO if said.mean is None else value(said.mean))
        if said.spread is not None:
            variance = value(said.spread) ** (1 if said.is_variance else 2)
            yield relation(call("variance", subject, NOTHING), "=", variance)


def _is_moment(formula: Formula) -> bool:
    """Say whether a formula is such as E(X) = m, and not m = E(X) or m > 0."""
    return formula.trees[0].kind == "apply" and [s.value for s in formula.chains[0].signs] == ["="]


def _law(
    part: Part, scope: DocumentScope, subject: int, is_iid: bool, name: str, law: int
) -> Iterator[Term]:
    """Read "X is Poisson(m)", where the law's name may be a word before its parameters."""
    trees = [part.inline[place].trees for place in (subject, law)]
    if any(len(found) != 1 for found in trees) or not trees[0][0].items[-1].name:
        return
    variable, stated = (found[0] for found in trees)
    if not (variable.name or (is_iid and any(item.kind == "dots" for item in variable.items))):
        return
    if name:
        head = replace(stated, kind="name", value=name, children=(), name=Name(name))
        listed = replace(stated, kind="and", value=",") if stated.kind == "interval" else stated
        stated = replace(stated, kind="apply", value="(", children=(head, listed), name=None)
    formula = scope.follows(
        Node("follows", "iid" * is_iid, (variable, stated), source=stated.source)
    )
    if formula.args[1].value in LAWS.keys() - {"Normal"}:
        yield formula


def statements_in(part: Part, scope: DocumentScope) -> Iterator[tuple[int, Term]]:
    """Yield each statement, with the number of the first formula that it is about."""

    def terms_of(numbers: list[int]) -> list[Term]:
        return [scope.term(name) for place in numbers for name in subjects_of(part.inline[place])]

    for places, words, _ in descriptions(part.words):
        with suppress(ExactBayesError):
            yield from ((places[0], found) for found in _described(terms_of(places), words))
            names = [name for place in places for name in subjects_of(part.inline[place])]
            events = _of_events(names, scope) if "independent" in words else ()
            yield from ((places[0], found) for found in events)
            apart = _disjoint(names, scope) if "disjoint" in words else ()
            yield from ((places[0], found) for found in apart)
    for groups, given in independences(part.words):
        with suppress(ExactBayesError):
            tuples = [call("tuple", *terms_of(group)) for group in (*groups, given)]
            if all(each.args for each in tuples[: -1 if not given else None]):
                yield groups[0][0], call("independent", *tuples)
    for law in laws_in_words(part.words):
        with suppress(ExactBayesError):
            yield from ((law.formulas[0], found) for found in _law_in_words(part, scope, law))
    for said in moments_named(part.words):
        with suppress(ExactBayesError):
            terms = terms_of(said.formulas)
            moments = _moments(part, scope, said, terms) if terms else ()
            yield from ((said.formulas[0], found) for found in moments)
    for places, kind in samples(part.words):
        with suppress(ExactBayesError):
            for family in dict.fromkeys(filter(None, map(family_of, terms_of(places)))):
                yield places[0], Term("sample", (indexed(family, (ONE,)),), kind)
    for named in (*laws_named(part.words), *priors_named(part.words)):
        with suppress(ExactBayesError):
            yield from ((named[0], found) for found in _law(part, scope, *named))


def independence_in(sides: list[Term], random: Set[str]) -> Iterator[Term]:
    """Yield what "by independence" says beside a step: of its one family, or its two variables."""
    whole = call("tuple", *sides)
    moments = (part for part in parts(whole) if part.op in MOMENTS or events_of(part))
    names = sorted(n for n in names_in(*moments) if n in random or n[0].isupper())
    events = sorted({part for part in parts(whole) if part.op == "event"}, key=repr)
    slots = (slot for part in parts(whole) if part.op == "density" for slot in part.args[0].args)
    names = names or sorted({slot.value for slot in slots if slot.value.endswith("[]")})
    if len(events) == 2:
        yield relation(chance(all_of(*events), None), "=", mul(*(chance(e, None) for e in events)))
    elif len(names) == 1 and names[0].endswith("[]"):
        yield Term("sample", (indexed(names[0].removesuffix("[]"), (ONE,)),), (True, False))
    elif len(names) == 2 and not any(name.endswith("[]") for name in names):
        yield from _described(list(map(var, names)), {"independent"})
