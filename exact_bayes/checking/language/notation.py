"""Standard notation, in the terms that it stands for: F_X, M_X, f_X, KL and P(X <= x)."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping, Sequence, Set
from functools import partial

from exact_bayes.exact.formula.laws.joint import JointLaw, joint_law_named
from exact_bayes.exact.formula.operator import RELATIONS, stem_of
from exact_bayes.exact.formula.operators.probability import MOMENTS, NOTHING, expect
from exact_bayes.exact.formula.terms import (
    HALF,
    ONE,
    Term,
    all_of,
    bind,
    call,
    fresh,
    is_whole_range,
    mul,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
)

TOTALS = ("sum_over", "integral_over", "integral", "sum")
_LETTER = re.compile(r"[A-Za-z]\d*")
_OF_VARIABLES = re.compile(r"(F'|[FfpMG])_([A-Z]+)(?:\|([A-Z]+))?(?:`\|\d+)?")
DIVERGENCE = re.compile(r"(?:\w+\()?(?:KL|D_KL|D)\)?`‖1")
_JOINT_DENSITY = re.compile(r"(?:\w+\()?([\w-]+)\)?`[;|](\d+)")


def everywhere(term: Term, rule: Callable[[Term], Term | None]) -> Term:
    """Apply a rule to each part of a term, from the inside out."""
    done: dict[Term, Term] = {}

    def deep(part: Term) -> Term:
        found = done.get(part)
        if found is None:
            inner = rebuilt(part, tuple(map(deep, part.args))) if part.args else part
            found = done[part] = rule(inner) or inner
        return found

    return deep(term)


def letter_of(name: str) -> str:
    """Return what a random variable X and the variable x of its density share."""
    stem = stem_of(name).removesuffix("[]")
    return stem.lower() if _LETTER.fullmatch(stem) else stem


def probability(formula: Term, given: Term = NOTHING) -> Term:
    """Return the probability of a formula about random variables, given a tuple of slots."""
    return Term("density", (call("tuple", Term("slot", (formula,), "")), given), "P")


def _slots(values: Mapping[str, Term]) -> Term:
    return call("tuple", *[Term("slot", (values[name],), name) for name in sorted(values)])


def density(subjects: Mapping[str, Term], given: Mapping[str, Term], letter: str = "p") -> Term:
    """Return a density, from the value of each of its variables."""
    return Term("density", (_slots(subjects), _slots(given) if given else NOTHING), letter)


def variables_named(part: Term, letters: Container[str]) -> str:
    """Return the random variables in the subscript of a function, if it is one of `letters`."""
    found = part.op == "apply" and _OF_VARIABLES.fullmatch(part.value)
    names = found[2] + (found[3] or "") if found and found[1] in letters else ""
    return names if len(set(names)) == len(names) == len(part.args) else ""


def of_variables(
    part: Term, letters: Container[str], random: Set[str] = frozenset()
) -> Term | None:
    """Read f_X as a density, F_X as a distribution function, and M_X and G_X as generating ones."""
    if not (names := variables_named(part, letters)):
        return None
    pairs, count = list(zip(names, part.args, strict=True)), len(part.value.split("|")[0]) - 2
    if part.value[0] in "fp" or part.value.startswith("F'_"):
        values = [(name.lower(), at) for name, at in pairs]
        return density(dict(values[:count]), dict(values[count:]))
    # F_X(Y) is a random variable, and not the chance that X <= Y.
    if count < len(names) or any(name[0].isupper() or name in random for name in part.free):
        return None
    if part.value[0] == "F":
        return probability(all_of(*(relation(var(name), "<=", at) for name, at in pairs)))
    if part.value[0] == "M":
        return expect(mul(*(call("exp", at * var(name)) for name, at in pairs)))
    return expect(mul(*(at ** var(name) for name, at in pairs)))


def slots_of(part: Term) -> list[Term]:
    """Return the slots on both sides of the bar, if a term is a P(...) or a p(...) of variables."""
    is_such = part.op == "density" and part.value in ("P", "p")
    return [slot for side in part.args for slot in side.args] if is_such else []


def in_means(part: Term) -> Term | None:
    """Return a variance or a covariance in means, none inside another; a correlation in those."""
    if part.op not in MOMENTS or part.op == "expect":
        return None
    x, y, given = part.args[0], *part.args[-2:]
    if part.op != "correlation":
        return expect(x * y, given) - expect(x, given) * expect(y, given)
    spreads = (call("variance", each, given) ** HALF for each in (x, y))
    return call("covariance", x, y, given) / next(spreads) / next(spreads)


def events_of(part: Term) -> list[Term]:
    """Return the formulas in the slots of a probability, if they are all about values."""
    slots = [slot for side in part.args for slot in side.args] if part.op == "density" else []
    is_plain = all(not s.value and not s.ops.isdisjoint(RELATIONS) for s in slots)
    return [s.args[0] for s in slots] if is_plain and "event" not in part.ops else []


def as_mean(part: Term) -> Term | None:
    """A probability is the mean of an indicator, whose `value` says that it is one."""
    if not (events := events_of(part)) or part.value not in "Pp":
        return None
    joint, given = (
        expect(Term("indicator", (all_of(*each),), "P")) if each else ONE
        for each in (events, events[len(part.args[0].args) :])
    )
    return joint / given


def _weighed(factor: Term, names: list[str]) -> list[str] | None:
    """Return the random variables of which a factor is the joint density, at these variables."""
    factor = of_variables(factor, "fp") or factor
    if factor.op != "density" or factor.value not in "pP":
        return None
    own = {}
    for slot in factor.args[0].args:
        value = slot.args[0]
        if value.op == "=" and value.args[0].op == "var":
            own[value.args[1]] = value.args[0].value
        elif len(slot.value) == 1:
            own[value] = slot.value.upper()
    is_own = len(factor.args[0].args) == len(names) and own.keys() == set(map(var, names))
    if not is_own or not factor.args[1].free.isdisjoint(names):
        return None
    return [own[var(name)] for name in names]


def is_over_all(total: Term) -> bool:
    """Say whether a term is a sum or an integral over all of its variable's range."""
    return total.op in TOTALS and is_whole_range(total.args[1:])


def _hidden(part: Term) -> Term | None:
    return ONE if part.op in MOMENTS or part.op == "slot" else None


def as_expectation(part: Term, random: Set[str]) -> Term | None:
    """The sum or integral of g(x) against the density of X is E(g(X)), if g is not `random`."""
    names, factors, total = [], list[Term](), part
    while is_over_all(total):
        names.append(total.value)
        body = total.args[0]
        factors += body.args if body.op == "mul" else (body,)
        for place, factor in enumerate(factors):
            if variables := _weighed(factor, names):
                rest = mul(*factors[:place], *factors[place + 1 :])
                given = [s.args[0] for s in factor.args[1].args] if factor.op == "density" else []
                inner = (p for p in parts(rest) if p.op in ("expect", "slot"))
                is_plain = all(each.op in RELATIONS for each in given) and "|" not in factor.value
                closed = (p for p in inner if p.op == "expect" or not p.value)
                if not is_plain or any(p.free & {*names} for p in closed):
                    return None
                if rewrite(rest, _hidden).free & random:
                    return None
                body = substitute(rest, dict(zip(names, map(var, variables), strict=True)))
                return expect(
                    rewrite(body, partial(as_expectation, random=random)), call("tuple", *given)
                )
        if not factors or factors[-1].op not in TOTALS:
            return None
        total = factors.pop()
    return None


def _over_all(body: Term, points: Sequence[Term], totals: Sequence[Term]) -> Term | None:
    """Add or integrate over some variables, as those of `totals` with the same letters do."""
    for point in points:
        like = next((t for t in totals if letter_of(t.value) == letter_of(point.value)), None)
        if like is None:
            op = "sum_over" if any(t.op == "sum_over" for t in totals) else "integral_over"
            like = bind(op, ONE, point, Term("label", (), letter_of(point.value)))
        if not (is_over_all(like) or like.op.endswith("_over")):
            return None
        own = fresh(point.value, body)
        body = Term(like.op, (substitute(body, {point.value: own}), *like.args[1:]), own.value)
    return body


def information(part: Term, totals: Sequence[Term]) -> Term | None:
    """Write out KL(p || q), h(q) or H(X), in the kind of sum or integral that `totals` have."""
    if part.op == "entropy" and all(arg.op == "var" for arg in part.args):
        named = {letter_of(arg.value): var(letter_of(arg.value)) for arg in part.args}
        return information(Term("apply", (density(named, {}),), "H"), totals)
    if part.op != "apply":
        return None
    is_entropy = re.fullmatch(r"(?:\w+\()?[hH]\)?", part.value) and len(part.args) == 1
    if not (is_entropy or DIVERGENCE.fullmatch(part.value)):
        return None
    densities = list(part.args)
    if any(d.op == "var" and "`" in d.value for d in densities):  # h(x) under an integral in x
        return None
    if all(d.op == "var" and (d.value.islower() or d.value in "PQ") for d in densities):
        point = var(stem_of(totals[0].value) if totals else "x")  # as in KL(p || q)
        densities = [
            density({point.value: point}, {}, d.value.lower())
            if d.value in "pqPQ"
            else Term("apply", (point,), d.value)
            for d in densities
        ]
    first = densities[0]
    points = [slot.args[0] for slot in first.args[0].args] if first.op == "density" else first.args
    if first.op not in ("density", "apply") or any(point.op != "var" for point in points):
        return None
    ratio = first if is_entropy else first / densities[-1]
    return _over_all(first * call("log", ratio) * (-1 if is_entropy else 1), points, totals)


def joint_density_of(part: Term) -> tuple[JointLaw, Term, tuple[Term, ...]] | None:
    """Return the law, the point and the parameters of a term such as Dir(x; alpha)."""
    found = part.op == "apply" and _JOINT_DENSITY.fullmatch(part.value)
    if not found or not (law := joint_law_named(found[1])):
        return None
    points, parameters = part.args[: int(found[2])], law.parameters(part.args[int(found[2]) :])
    point = call("tuple", *points) if points[1:] else points[0]
    return (law, point, parameters) if parameters else None


def joint_density(part: Term, ranges: Mapping[str, tuple[Term, ...]]) -> Term | None:
    """Write out the density of a joint law. `ranges` has the bounds of each family's index."""
    if not (found := joint_density_of(part)):
        return None
    law, point, parameters = found
    names = sorted(part.free & ranges.keys(), key=lambda name: name not in point.free)
    return law.density(ranges[names[0]] if names else None, point, *parameters)


def joint_total(part: Term) -> Term | None:
    """The density of a joint law adds up to 1."""
    if not is_over_all(part) or not (found := joint_density_of(part.args[0])):
        return None
    law, point, parameters = found
    is_own = point == var(part.value) and part.value not in call("tuple", *parameters).free
    return ONE if is_own and law.discrete == (part.op == "sum_over") else None


def sizes_of(terms: Sequence[Term], known: Mapping[str, Term]) -> dict[str, Term]:
    """Return how many members each family has: as is `known`, or as a sum from 1 shows."""
    return {name: high for name, (low, high) in ranges_of(terms).items() if low == ONE} | {**known}


def ranges_of(terms: Sequence[Term]) -> dict[str, tuple[Term, ...]]:
    """Return the range of each family with one index that is summed over just one."""
    found: dict[str, set[tuple[Term, ...]]] = {}
    for total in (p for term in terms for p in parts(term) if p.op in ("sum", "product")):
        if not any("`" in name for end in total.args[1:] for name in end.free):
            for member in (p for p in parts(total.args[0]) if p.op == "index"):
                if member.args == (var(total.value),):
                    found.setdefault(member.value, set()).add(total.args[1:])
    return {family: ends.pop() for family, ends in found.items() if len(ends) == 1}
