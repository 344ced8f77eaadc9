"""A Dirichlet law whose entries are not listed, with multinomial counts.

From t ~ Dirichlet(alpha) and y | t ~ Multinomial(n, t), t given y is Dirichlet(alpha + y). A few of
its entries, with the total of the rest, follow the Dirichlet law of their own parameters and the
total of the rest.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.distributions import stated_in
from exact_bayes.checking.language.hierarchy import Hierarchy
from exact_bayes.checking.language.notation import ranges_of
from exact_bayes.exact.formula.laws.joint import dirichlet_factor
from exact_bayes.exact.formula.operators.probability import MOMENTS, NOTHING
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    add,
    all_of,
    between,
    bind,
    call,
    conjuncts,
    family_of,
    fresh,
    indexed,
    indices_of,
    num,
    parts,
    relation,
    rewrite,
    substitute,
    var,
)

_INDEX = fresh("i")
_OF_CHANCE = frozenset({"follows", "independent", "density", "entropy", "apply", "P", *MOMENTS})


@dataclass(frozen=True)
class UnlistedDirichlet:
    """The names of the shares, their parameter and any counts, and how many entries each has."""

    shares: str
    alpha: str
    counts: str | None
    size: Term
    trials: Term | None
    premises: tuple[Term, ...]

    @classmethod
    def of(cls, terms: Sequence[Term], premises: int) -> UnlistedDirichlet | None:
        """Return the model that the premises state, if their laws are just these."""
        laws = sorted(stated_in(terms[:premises], "follows"), key=lambda law: law.args[1].value)
        names = [law.args[1].value for law in laws]
        if names not in (["Dirichlet"], ["Dirichlet", "Multinomial"]):
            return None
        (shares, prior, given), counts, trials = laws[0].args, None, None
        named = [shares, *prior.args]
        if laws[1:]:
            counts, (trials, chances) = laws[1].args[0], laws[1].args[1].args
            named += [counts, trials] if trials.free else [counts]
            if chances != shares or laws[1].args[2].args != (shares,):
                return None
        if given.args or any(n.op != "var" for n in named) or len({*named}) < len(named):
            return None
        families = [name.value for name in named[:3]]
        ranges = {span for name, span in ranges_of(terms).items() if name in families}
        low, size = min(ranges, key=repr, default=(ONE, var("K")))
        if len(ranges) > 1 or low != ONE or size.op != "var" or size in named:
            return None
        return cls(
            families[0], families[1], counts.value if counts else None, size, trials, tuple(laws)
        )

    @property
    def _families(self) -> list[str]:
        return [self.shares, self.alpha, *filter(None, [self.counts])]

    def _over(self, op: str, body: Term) -> Term:
        return bind(op, body, _INDEX, ONE, self.size)

    def _total(self, family: str) -> Term:
        return self._over("sum", indexed(family, (_INDEX,)))

    def parameters(self, given: Term) -> list[str]:
        """Return the families that add up to the parameter, given nothing or the counts."""
        items = [item.args[0] if item.op == "slot" else item for item in given.args]
        if items and (not self.counts or items != [var(self.counts)]):
            raise TooHard
        return self._families[1 : 2 + len(items)]

    def _member(self, part: Term) -> Term | None:
        """Read a name such as t_j or t_1 as an entry."""
        for family in self._families if part.op == "var" else ():
            if found := re.fullmatch(rf"{re.escape(family)}(?:_?(\d+)|_([A-Za-z]))", part.value):
                return indexed(family, (num(int(found[1])) if found[1] else var(found[2]),))
        return None

    def _members(self, term: Term, closed: bool = False) -> list[Term]:
        return [part for part in parts(term, closed) if family_of(part) in self._families]

    def _density(self, families: Sequence[str]) -> Term:
        alpha = add(*(indexed(family, (_INDEX,)) for family in families))
        factor = dirichlet_factor(indexed(self.shares, (_INDEX,)), alpha)
        return call("gamma", add(*map(self._total, families))) * self._over("product", factor)

    def _moment(self, part: Term) -> Term:
        *bodies, given = part.args
        families, members = self.parameters(given), self._members(call("tuple", *bodies), True)
        places = [indices_of(member) for member in members]
        may_meet = len(places) > 1 and any(index.free for place in places for index in place)
        if not members or may_meet or {*map(family_of, members)} != {self.shares}:
            raise TooHard
        own = [add(*(indexed(family, place) for family in families)) for place in places]
        alphas = (*own, add(*map(self._total, families)) - add(*own))
        names = [fresh(f"share{place}") for place in range(len(alphas))]
        bodies = [rewrite(body, dict(zip(members, names, strict=False)).get) for body in bodies]
        if not call("tuple", *bodies).free <= call("tuple", *names).free:
            raise TooHard
        subject, law = call("tuple", *names), Term("law", (call("tuple", *alphas),), "Dirichlet")
        if len(members) == 1:
            subject, law = names[0], Term("law", alphas, "Beta")
        model = Hierarchy([call("follows", subject, law, NOTHING)], {})
        return model.applied(call(part.op, *bodies, NOTHING), subject.free)

    def _written(self, part: Term) -> Term | None:
        if part.op == "density" and part.value in ("p", "P", "f", "pi"):
            if [slot.args for slot in part.args[0].args] != [(var(self.shares),)]:
                raise TooHard
            return self._density(self.parameters(part.args[1]))
        return self._moment(part) if part.op in MOMENTS else None

    def _needs(self, whole: Term) -> list[Term]:
        def of_entry(family: str, index: Term) -> list[Term]:
            entry = indexed(family, (index,))
            is_count = family == self.counts
            return (
                [call("integer", entry), relation(entry, ">=")]
                if is_count
                else [relation(entry, ">")]
            )

        needs = [call("integer", self.size), relation(self.size, ">=", 2)]
        used = {family_of(member) for member in self._members(whole)}
        for family in (family for family in self._families if family in used):
            needs += [bind("every", need, _INDEX) for need in of_entry(family, _INDEX)]
            sign, end = {self.shares: ("=", 1), self.counts: (">=", 0)}.get(family, (">", 0))
            needs.append(relation(self._total(family), sign, end))
        for member in self._members(whole, closed=True):
            index, *others = indices_of(member)
            if others:
                raise TooHard
            needs += [*between(ONE, index, self.size), *of_entry(family_of(member) or "", index)]
        return needs

    def applied(self, terms: Sequence[Term], premises: int) -> list[Term]:
        """Write out the densities and moments of the shares, in place of the laws."""
        rest = [
            all_of(*(p for p in conjuncts(t) if p not in self.premises)) for t in terms[:premises]
        ]
        named = [rewrite(term, self._member) for term in (*rest, *terms[premises:])]
        outside = rewrite(call("tuple", *named), lambda p: ONE if p.op in MOMENTS else None)
        has_point = "density" in outside.ops
        if not has_point and self.shares in map(family_of, parts(outside)):
            raise TooHard  # an entry that is still random
        written = [rewrite(term, self._written) for term in named]
        if self.counts and self.trials:
            total = self._total(self.counts)
            values: Mapping[str, Term] = dict.fromkeys(self.trials.free, total)
            written = [substitute(term, values) for term in written]
            written[0] = all_of(written[0], *[relation(total, "=", self.trials)] * (not values))
        whole = call("tuple", *written)
        if whole.ops & _OF_CHANCE or not whole.free.isdisjoint(self._families):
            raise TooHard
        return [all_of(*self._needs(whole), written[0]), *written[1:]]


def with_shares(terms: Sequence[Term], premises: int) -> list[Term]:
    """Write out what an unlisted Dirichlet law determines, if that is all that is random."""
    with suppress(TooHard):
        if any(term.ops & _OF_CHANCE for term in terms[premises:]) and (
            model := UnlistedDirichlet.of(terms, premises)
        ):
            return model.applied(terms, premises)
    return list(terms)
