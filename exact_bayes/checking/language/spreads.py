"""Variables that are known by their means, variances and covariances, as in Var(X) = 4.

Any means, with any covariances whose principal minors are not negative, are those of some normal
variables. These are independent where their covariances are 0. So such numbers stand for the
variables exactly, if no higher moment is asked for.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.listings import OF_CHANCE
from exact_bayes.checking.language.notation import in_means
from exact_bayes.checking.language.randomness import random_names
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    BINDERS,
    ONE,
    ZERO,
    Term,
    add,
    call,
    family_of,
    mul,
    parts,
    relation,
    rewrite,
    var,
    where,
)

MAX_CORRELATED = 4
_OF_OTHER_KINDS = BINDERS | {"follows", "density", "pdf", "apply", "index", "event", "quantile"}


def _determinant(rows: Sequence[Sequence[Term]]) -> Term:
    if not rows:
        return ONE
    minors = ([[*row[:k], *row[k + 1 :]] for row in rows[1:]] for k in range(len(rows)))
    pairs = enumerate(zip(rows[0], minors, strict=True))
    return add(*(x * _determinant(minor) * (-1) ** k for k, (x, minor) in pairs if x != ZERO))


@dataclass(frozen=True)
class Spreads:
    """Some variables, and each list of groups of them that are independent."""

    names: Set[str]
    independent: Sequence[Sequence[Set[str]]]
    #: The other names of the problem. Of any further one, nothing is known.
    constants: Set[str]

    def _parted(self, names: Sequence[str]) -> list[list[str]] | None:
        """Return the factors of a product in two or more independent groups."""
        for groups in self.independent:
            found = [own for group in groups if (own := [x for x in names if x in group])]
            if found[1:] and sum(map(len, found)) == len(names):
                return found
        return None

    def _covariance(self, x: str, y: str) -> Term:
        if x == y:
            return var(f"Var({x})")
        return ZERO if self._parted([x, y]) else var(f"Cov({min(x, y)}, {max(x, y)})")

    def _of_product(self, names: Sequence[str]) -> Term:
        if groups := self._parted(names):
            return mul(*map(self._of_product, groups))
        if len(names) > 2:
            raise TooHard
        means = mul(*(var(f"E({name})") for name in names))
        return self._covariance(*names) + means if names[1:] else means

    def _terms(self, body: Term) -> Iterator[tuple[list[str], Term]]:
        """Yield the factors and the coefficient of each term of a polynomial."""
        for monomial, coefficient in expand(body, lambda p: bool(p.free & self.names)).items():
            if any(x.op != "var" or count < 0 for x, count in monomial):
                raise TooHard
            yield sorted(x.value for x, count in monomial for _ in range(count)), coefficient

    def _moment(self, op: str, bodies: Sequence[Term]) -> Term | None:
        """Return a mean, or the covariance of two linear terms with no means that cancel."""
        first, second = (list(self._terms(body)) for body in (bodies[0], bodies[-1]))
        if op == "expect":
            return add(*(c * self._of_product(names) for names, c in first))
        if any(names[1:] for names, _ in first + second):
            return None
        pairs = itertools.product(first, second)
        return add(*(a * b * self._covariance(*x, *y) for (x, a), (y, b) in pairs if x and y))

    def __call__(self, term: Term) -> Term:
        """Return a term in those numbers. Raises `TooHard` if they do not fix it."""

        def rule(part: Term) -> Term | None:
            if part.op not in MOMENTS:
                return None
            *bodies, given = (rewrite(arg, rule) for arg in part.args)
            needs = conditions(*bodies)
            is_known = part.free <= {*self.names, *self.constants}
            if given.args or not is_known or any(need.free & self.names for need in needs):
                raise TooHard
            if part.op != "correlation" and (value := self._moment(part.op, bodies)):
                return where(value, *needs)
            return rewrite(in_means(part) or part, rule)

        found = rewrite(term, rule)
        if found.free & self.names or found.ops & OF_CHANCE:
            raise TooHard
        return found

    def ranges(self, used: Set[str]) -> Iterator[Term]:
        """Yield all that must hold of the numbers that are `used`."""
        linked = [{name} for name in self.names if self._covariance(name, name).value in used]
        for pair in map(set, itertools.combinations(self.names, 2)):
            if self._covariance(*pair).value in used:
                joined = pair.union(*(group for group in linked if group & pair))
                linked = [*(group for group in linked if not group & pair), joined]
        for group in sorted(map(sorted, linked)):
            if len(group) > MAX_CORRELATED:
                raise TooHard
            for size in range(1, len(group) + 1):
                for own in itertools.combinations(group, size):
                    rows = [[self._covariance(x, y) for y in own] for x in own]
                    yield relation(_determinant(rows), ">=")


def by_moments(
    stated: Sequence[Term], rest: Sequence[Term], declared: Mapping[str, Set[str]]
) -> tuple[list[Term], Spreads]:
    """Return premises in means and covariances as numbers, and what puts those in the `rest`.

    Raises `TooHard` unless a premise is about a moment, and such numbers can say them all.
    """
    whole = call("tuple", *stated, *rest)
    if not any(premise.ops & MOMENTS for premise in stated) or whole.ops & _OF_OTHER_KINDS:
        raise TooHard
    apart = [premise for premise in stated if premise.op == "independent"]
    names = random_names([*stated, *rest], declared)
    for premise in apart:
        listed = [x for group in premise.args for x in group.args]
        is_plain = all(x.op == "var" and x.value in names for x in listed)
        if premise.args[-1].args or not is_plain or len(set(listed)) < len(listed):
            raise TooHard
    if any(map(family_of, parts(whole))):
        raise TooHard
    spreads = Spreads(
        names, [[group.free for group in p.args[:-1]] for p in apart], whole.free - names
    )
    premises = [spreads(premise) for premise in stated if premise not in apart]
    used = call("tuple", *premises, *map(spreads, rest)).free
    return [*spreads.ranges(used), *premises], spreads
