"""The law of a sum of independent variables, where it is a named one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import collected, expand
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS, Sort
from exact_bayes.exact.formula.terms import (
    HALF,
    ONE,
    ZERO,
    Term,
    add,
    call,
    fresh,
    relation,
    rewrite,
)

#: For each law: the family that it is of, the parameter that adds up, and any that is shared.
_FAMILIES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "Poisson": lambda rate: ("Poisson", rate),
    "Bernoulli": lambda p: ("Binomial", ONE, p),
    "Binomial": lambda n, p: ("Binomial", n, p),
    "GeometricFailures": lambda p: ("NegativeBinomial", ONE, p),
    "NegativeBinomial": lambda r, p: ("NegativeBinomial", r, p),
    "Exponential": lambda rate: ("Gamma", ONE, rate),
    "ChiSquared": lambda degrees: ("Gamma", degrees * HALF, HALF),
    "Gamma": lambda shape, rate: ("Gamma", shape, rate),
}
_NORMAL: dict[str, Callable[..., tuple[Term, Term]]] = {
    "N": lambda m, v: (m, v),
    "Normal": lambda m, s: (m, s**2),
}


def _law_of_sum(weights: Sequence[Term], laws: Sequence[Term]) -> Term:
    if all(law.value in _NORMAL for law in laws):
        pairs = [(c, *_NORMAL[law.value](*law.args)) for c, law in zip(weights, laws, strict=True)]
        mean, variance = add(*(c * m for c, m, _ in pairs)), add(*(c**2 * v for c, _, v in pairs))
        return Term("law", (mean, variance), "N")
    if set(weights) != {ONE} or not all(law.value in _FAMILIES for law in laws):
        raise TooHard
    members = [_FAMILIES[law.value](*law.args) for law in laws]
    (name, *shared), *others = {(name, *shared) for name, _, *shared in members}
    if others:
        raise TooHard
    return Term("law", (add(*(member[1] for member in members)), *shared), name)


def in_one_sum(term: Term, laws: Mapping[Term, Term]) -> tuple[Term, dict[Term, Term]]:
    """Write a term in one sum of independent variables, and return that with its law.

    Raises `TooHard` unless each of them stands only in that sum, or in multiples of it.
    """
    names, total = call("tuple", *laws).free, fresh("S", term)
    sums: set[tuple[Term, ...]] = set()

    def rule(part: Term) -> Term | None:
        if part.free.isdisjoint(names):
            return part
        if part.op in RELATIONS and all(side.free & names for side in part.args):
            return relation(rewrite(part.args[0] - part.args[1], rule), part.op)
        if part.sort is not Sort.NUMBER or part.op not in ("add", "var") or conditions(part):
            return None
        terms = expand(part, lambda each: bool(each.free & names))
        weights = [collected(terms.pop(frozenset({(x, 1)}), ZERO)) for x in laws]
        constant = terms.pop(frozenset(), ZERO)
        if terms:
            return None
        if any(weight.op != "num" or weight == ZERO for weight in weights):
            raise TooHard
        sums.add(tuple(weight / weights[0] for weight in weights))
        return total * weights[0] + constant

    found = rewrite(term, rule)
    if len(sums) != 1:
        raise TooHard
    return found, {total: _law_of_sum(sums.pop(), list(laws.values()))}
