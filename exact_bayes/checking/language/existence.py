"""Whether a mean under named laws exists.

A mean is worked out one variable at a time, and parts of either sign may cancel before a later
variable shows them to be infinite: given T, X ~ N(0, 1/T) has the mean 0, whatever the law of T is.
So the size of each part is averaged too, up to constant factors, and must come out finite.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.densities import mean_under
from exact_bayes.checking.language.lowering import CONVERGES
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    call,
    family_of,
    fresh,
    mul,
    parts,
    provided,
    rewrite,
    where,
    whole,
)

#: A product of the absolute values of some bases, each with its exponent.
_Size = dict[Term, Term]
_MOST_SIZES = 200
_NEVER_NEGATIVE = ("exp", "abs", "indicator", "pdf")
#: In a density or a mean of sizes, these are positive too.
_OF_DENSITIES = ("gamma", "rgamma", "binomial", "integral", "sum")


def _has_one_sign(term: Term, names: frozenset[str], positive: frozenset[str]) -> bool:
    """Say whether a term is seen to keep its sign as some variables move."""
    if term.free.isdisjoint(names) or term.op in _NEVER_NEGATIVE:
        return True
    if term.op == "pow" and term.args[1].op == "num" and (whole(term.args[1]) or 0) % 2 == 0:
        return True
    if term.op in ("mul", "inv") or (term.op == "pow" and not term.args[1].free & names):
        factors = term.args if term.op == "mul" else term.args[:1]
        return all(_has_one_sign(factor, names, positive) for factor in factors)
    return term.op == "var" and term.value in positive


def _times(first: _Size, second: _Size) -> _Size:
    joined = {base: first.get(base, ZERO) + second.get(base, ZERO) for base in first | second}
    return {base: times for base, times in joined.items() if times != ZERO}


def _distinct(sizes: Sequence[_Size]) -> list[_Size]:
    found = list({frozenset(size.items()): size for size in sizes}.values())
    if len(found) > _MOST_SIZES:
        raise TooHard
    return found


@dataclass
class _Sizes:
    """Bounds terms in the variables `names`, and notes if a bound may be far too large."""

    names: frozenset[str]
    is_tight: bool = True

    def of(self, term: Term, times: Term = ONE) -> list[_Size]:
        """Return products, a multiple of whose sum is at least |term|^times."""
        op, args = term.op, term.args
        if term.free.isdisjoint(self.names):
            return [] if term == ZERO else [{}]
        if op == "apply":  # the moments of an unknown function are taken to exist
            return [{}]
        if op in ("where", "abs"):
            return self.of(args[0], times)
        if op == "inv" or (op == "pow" and args[1].free.isdisjoint(self.names)):
            return self.of(args[0], times * (args[1] if op == "pow" else -ONE))
        if op == "mul":
            found: list[_Size] = [{}]
            for sizes in (self.of(arg, times) for arg in args):
                found = _distinct([_times(*pair) for pair in itertools.product(found, sizes)])
            return found
        if times.op == "num" and times.value > 0:
            if op == "add":
                self.is_tight = False
                return _distinct([size for arg in args for size in self.of(arg, times)])
            if op in ("indicator", "sin", "cos", "atan", "erf"):
                self.is_tight = False
                return [{}]
        return [{term: times}]

    def averaged(self, size: _Size, x: Term, law: Term) -> Iterator[Term]:
        """Yield terms that bound the mean of a product over one variable."""
        named, logarithm = LAWS[law.value], call("log", x)
        own = {base: times for base, times in size.items() if x.value in base.free}
        rest = mul(*(base**times for base, times in size.items() if base not in own))
        order = own.get(x, ZERO)
        is_power = own.keys() <= {x} and order.op == "num" and order.value >= 0
        if not own:
            yield rest
        elif law.free.isdisjoint(self.names) and all(b.free & self.names == x.free for b in own):
            if named.is_heavy or not is_power:
                base = call("abs", x) if named.scales and whole(order) is None else x
                body = mul(*((base if b == x else b) ** times for b, times in own.items()))
                yield Term("exists", (mean_under(law, body, x),), CONVERGES)
            yield rest
        elif is_power and named.scales:
            if named.is_heavy:
                yield Term("exists", (mean_under(law, call("abs", x) ** order, x),), CONVERGES)
            yield from (rest * scale**order for scale in named.scales(*law.args))
        elif law.value == "LogNormal" and own.keys() == {logarithm}:
            yield from self.averaged({rest: ONE, x: own[logarithm]}, x, Term("law", law.args, "N"))
        else:
            # Under a law of positive numbers, a logarithm's mean shows its own size.
            own.pop(logarithm, None)
            body = mul(*(self._raised(base, times, x, law) for base, times in own.items()))
            yield rest * mean_under(law, body, x)

    def _raised(self, base: Term, times: Term, x: Term, law: Term) -> Term:
        count = whole(times)
        scales, ends = LAWS[law.value].scales, LAWS[law.value].support(*law.args)
        if base == x and scales and count is not None and count > 0 and count % 2:
            self.is_tight = False
            spread = (
                scales(*law.args)[-1] if ends[1] == INFINITY else ONE
            )  # any positive one bounds
            return spread**count + x ** (count + 1) / spread
        is_plain = base.op in _NEVER_NEGATIVE + _OF_DENSITIES or (count or 1) % 2 == 0
        is_positive = base == x and not scales
        return (base if is_plain or is_positive else call("abs", base)) ** times


def _if_finite(
    value: Term, body: Term, laws: Sequence[tuple[Term, Term]], is_tight: bool = True
) -> Term:
    bounds = _Sizes(frozenset(x.value for x, _ in laws), is_tight)
    pending, needs = [body], list[Term]()
    for x, law in reversed(laws):
        sizes = _distinct([size for term in pending for size in bounds.of(term)])
        found = [term for size in sizes for term in bounds.averaged(size, x, law)]
        needs += [term for term in found if term.op == "exists" and not term.free & bounds.names]
        pending = [t.args[0] if t.op == "exists" else t for t in found if t not in needs]
    return (where if bounds.is_tight else provided)(value, *dict.fromkeys(needs))


def if_it_exists(
    value: Term, body: Term, laws: Sequence[tuple[Term, Term]], is_whole: bool = True
) -> Term:
    """Return the mean `value` of a body, defined only where the mean of its size is finite.

    `laws` has each variable with its law, parents first. Unless it `is_whole`, the mean is over
    a part of their range.
    """
    names = frozenset(x.value for x, _ in laws)
    positive = frozenset(x.value for x, law in laws if not LAWS[law.value].scales)
    if len(laws) < 2 or _has_one_sign(body, names, positive):
        return value  # one integral, or iterated ones of one sign, show their own divergence
    return _if_finite(value, body, laws, is_whole)


def sum_of_means(means: Sequence[Term]) -> Term:
    """Add the means of some parts. Their sum may have a mean where they have none."""
    return add(*means, provided(ZERO, *(Term("exists", (mean,), CONVERGES) for mean in means)))


def _without_sums(term: Term, name: Callable[[Term], Term | None]) -> Term:
    def rule(part: Term) -> Term | None:
        if part.op in MOMENTS:
            return ONE
        return rewrite(part.args[0], rule) if part.op == "sum" else name(part)

    return rewrite(term, rule)


def of_members(term: Term, premise: Term) -> Term:
    """Make each moment of the members of a family need that of their law."""
    family, law = premise.args[0].value, premise.args[1]

    def rule(part: Term) -> Term | None:
        if part.op not in MOMENTS:
            return None
        *bodies, given = (rewrite(arg, rule) for arg in part.args)
        moment = Term(part.op, (*bodies, given), part.value)
        sides = {"expect": [bodies[0]], "covariance": [*bodies, mul(*bodies)]}
        for body in () if given.args else sides.get(part.op) or [b**2 for b in bodies]:
            members = [p for p in parts(body) if family_of(p) == family]
            # Members whose indices are not numbers may be one and the same.
            is_apart = premise.value and all(member.op == "var" for member in members)
            x = fresh("x", body, law)
            names = {m: m if is_apart else x for m in members}
            laws = [(name, law) for name in dict.fromkeys(names.values())]
            is_tight = bool(is_apart) or len(members) == 1
            moment = _if_finite(moment, _without_sums(body, names.get), laws, is_tight)
        return moment

    return rewrite(term, rule)
