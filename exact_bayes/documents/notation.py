"""What one topic of a document shows of its names: their sorts, and their standard meanings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from exact_bayes.checking.context.facts import Fact, Facts, Rule, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.language.evidence import Evidence
from exact_bayes.checking.language.notation import letter_of, ranges_of
from exact_bayes.checking.language.randomness import places_of
from exact_bayes.documents.chains import Chain
from exact_bayes.documents.parts import Formula, Part
from exact_bayes.documents.prose import constrains_chance, descriptions, subjects
from exact_bayes.documents.scope import DocumentScope, DocumentSurvey
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.formulas import shape_words
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.reading.survey import Survey, key_of
from exact_bayes.exact.formula.spelling import GREEK_NAMES
from exact_bayes.exact.formula.terms import ONE, ZERO, Term, bind, indexed, parts, relation, var
from exact_bayes.exact.formula.tree import Node

_SORTS = {"matrix", "vector", "random", "constant", "scalar", "symmetric", "definite"}


def formulas_of(topic: Iterable[Part]) -> list[Formula]:
    """Return all the mathematics of a topic."""
    return [f for part in topic for f in (*part.inline, *([part.display] if part.display else []))]


def subjects_of(formula: Formula) -> list[Node]:
    """Return the names that a formula in a line is, or begins with, as in `X = A + B`."""
    tree = formula.trees[0] if formula.trees else None
    if tree and tree.kind in ("type", "in", "follows"):
        tree = tree.children[0]
    return [item for item in tree.items if item.name] if tree else []


def look_at(scope: DocumentScope, chain: Chain) -> None:
    """Make ready to read a chain."""
    near = Survey()
    near.take(side.tree for side in chain.sides if side.tree)
    scope.near = near.alone
    sums = (n for side in chain.sides if side.tree for n in side.tree.walk() if n.kind == "add")
    is_chance = any(re.fullmatch(r"\(?1\s*-\s*(?:\\pi|π)\)?", node.text.strip()) for node in sums)
    if scope.survey.has_pi:  # though it is the constant elsewhere, in 1 - π it is a chance
        scope.shadowed = scope.shadowed | {"pi"} if is_chance else scope.shadowed - {"pi"}


def _declare(scope: DocumentScope, part: Part) -> None:
    for description in descriptions(part.words):
        words = description.words & _SORTS
        if description.shape is not None and (trees := part.inline[description.shape].trees):
            words |= shape_words(trees[0])
        for name in (
            name for place in description.formulas for name in subjects_of(part.inline[place])
        ):
            with suppress(ExactBayesError):
                scope.declared.setdefault(role_key(scope.variable(name)), set()).update(words)


def _parameters(trees: list[Node], scope: DocumentScope, evidence: Evidence) -> None:
    """A normal law's covariances are definite. Greek parameters with no law are constants."""
    nodes = [node for tree in trees for node in tree.walk()]
    laws = [n.children[1] for n in nodes if n.kind == "follows" and n.children[1].kind == "apply"]
    for head, inner in (law.children for law in laws):
        for place, parameter in enumerate(inner.items):
            key = key_of(parameter) if parameter.name else ""
            if not parameter.name or not head.name or not key[0].isupper():
                continue
            if place and head.name.base in ("N", "MN"):
                evidence.structures[key] = "definite"
            words = scope.declared.setdefault(key, set())
            has_law = "random" in words or key in scope.survey.continuous
            words |= {"constant"} if parameter.name.base in GREEK_NAMES and not has_law else set()


def _terms(scope: DocumentScope, formulas: Iterable[Formula]) -> Iterator[Term]:
    """Yield each side that can be read, and each equation between two."""
    for chain in (chain for formula in formulas for chain in formula.chains):
        look_at(scope, chain)
        before = None
        for side, sign in zip(chain.sides, [None, *chain.signs], strict=True):
            term = None
            with suppress(ExactBayesError):
                if side.tree:
                    is_law = side.tree.items[-1].kind == "follows"
                    term = (scope.formula if is_law else scope.term)(side.tree)
                    yield (
                        relation(before, "=", term)
                        if before and sign and sign.value == "="
                        else term
                    )
            before = term


def _sample_means(terms: list[Term], ranges: dict[str, tuple[Term, ...]], facts: Facts) -> None:
    """Define x̄ as the mean of the x_i, unless the document does."""
    for family, (low, high) in ranges.items():
        index, names = var("i"), frozenset().union(*(term.free for term in terms))
        spellings = {f"{family}bar", f"{family}bar_{high}", f"{family}bar{high}"} & names
        for mean in (var(name) for name in sorted(spellings) if not facts.rules_for(var(name))):
            value = bind("sum", indexed(family, (index,)), index, low, high) / (high - low + 1)
            facts.add_rule(Rule(mean, value, frozenset(), Fact(relation(mean, "=", value), ())))


def _random_names(terms: list[Term], scope: DocumentScope) -> set[str]:
    """Return the names whose own moments are taken, and those defined in terms of random ones."""
    moments = (p for term in terms for p in parts(term) if p.op in MOMENTS)
    named = (arg for moment in moments for arg in moment.args[:-1] if arg.op in ("var", "index"))
    found = {role_key(arg) for arg in named} | {
        k for k, words in scope.declared.items() if "random" in words
    }
    equations = [t.args for t in terms if t.op == "=" and t.args[0].op in ("var", "index")]
    for left, right in equations * 2:
        if right.ops.isdisjoint(MOMENTS) and names_in(right) & found:
            found.add(role_key(left))
    found |= {f"{name}[]" for name in found} | {
        name.removesuffix("[]") + end for name in found for end in ("", "bar")
    }
    return {name for name in found if "constant" not in scope.declared.get(name, ())}


def notation_of(
    topic: list[Part], earlier: list[Part], given: list[Node], facts: Facts
) -> tuple[DocumentScope, Context]:
    """Survey a topic, with the parts just before it."""
    everything = [*earlier, *topic]
    formulas, survey = formulas_of(everything), DocumentSurvey()
    said = (
        f
        for f in formulas
        if f.passage.kind == "display" or any(not t.name for t in f.trees) or f.trees[1:]
    )
    trees = [tree for formula in said for tree in formula.trees]
    survey.take([*given, *trees])
    survey.subjects = subjects(" ".join(part.words for part in everything))
    scope = DocumentScope(survey=survey)
    powered = {n.children[0].value for tree in trees for n in tree.walk() if n.kind == "pow"}
    logs = (n for tree in trees for n in tree.walk() if (n.kind, n.value) == ("call", "log"))
    powered |= {factor.value for n in logs for factor in n.children[0].walk()}
    scope.shadowed = {
        name for name, is_known in (("pi", survey.has_pi), ("e", "e" in powered)) if not is_known
    }
    for part in everything:
        _declare(scope, part)
    shadowed = set(scope.shadowed)
    for tree in trees:
        with suppress(ExactBayesError):
            for node in (node for node in tree.walk() if node.kind in ("type", "follows")):
                scope.declare(node)
    scope.shadowed = shadowed
    for tree in given:
        scope.declare(tree)
    terms = list(_terms(scope, formulas))
    evidence = Evidence(
        scope.declared, (survey.numbers | survey.counters) - {"T"} | survey.counters
    )
    _parameters(trees, scope, evidence)
    evidence.take(terms)
    ranges = ranges_of(terms)
    _sample_means(terms, {f: (ONE, size) for f, size in scope.sizes.items()} | ranges, facts)
    has_laws = any("follows" in term.ops for term in terms)
    is_constrained = has_laws or any(constrains_chance(part.words) for part in everything)
    context = Context(facts, scope.declared, evidence, _random_names(terms, scope), is_constrained)
    context.subjects = survey.subjects
    if any(part == Term("law", (ZERO, ONE), "N") for term in terms for part in parts(term)):
        context.subjects |= {"normal", "standard normal"}
    context.ranges = ranges
    context.variables = {p.value for term in terms for p in parts(term) if p.op == "slot"}
    found = [part for term in terms for part in parts(term)]
    own = [slot for part in found if part.op == "density" for slot in part.args[0].args]
    named = [part.args[0] for part in found if part.op == "follows"]
    named += [p.args[0] for p in found if p.op == "apply" and p.value in ("f", "pi") and p.args]
    named += [slot.args[0].args[0] for slot in own if not slot.value and slot.args[0].args]
    context.modelled = set(map(letter_of, names_in(*named).union(slot.value for slot in own)))
    context.outside = places_of(terms)[1]
    return scope, context
