"""Which names are random variables."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache

from exact_bayes.exact.formula.operator import OUTCOME, Sort
from exact_bayes.exact.formula.operators.probability import MOMENTS, is_random
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.terms import BINDERS, Term, add, call, parts, rebuilt, rewrite, var

_NAMING = ("independent", "sample", "entropy")
_FIXED = ("label", "slot", "P")
#: The usual names of stochastic processes and of estimated functions.
_PROCESS = re.compile(r"(?:bold\()?[BNSU-Z](?![A-Za-z])|[A-Za-z]+hat")
_ERROR = re.compile(r"(?:[euvwz]|eps|(?:var)?epsilon|eta|xi|noise|err|error)(?:_.*|\d*)")


def _is_name(term: Term) -> bool:
    return term.op == "index" or (term.op == "var" and "`" not in term.value)


def _moments_in(slot: Term) -> list[Term]:
    """A density's variables are names. Within E(X), as in P(X > E(X)), X is random all the same."""
    return [part for part in parts(slot) if part.op in MOMENTS] if slot.ops & MOMENTS else []


def places_of(terms: Iterable[Term]) -> tuple[set[str], set[str]]:
    """Return the names that stand inside an expectation, and those that stand outside all."""
    found: dict[bool, set[str]] = {True: set(), False: set()}
    seen: set[tuple[Term, bool]] = set()
    pending = [(term, False) for term in terms]
    while pending:
        term, inside = item = pending.pop()
        if term.op == "slot" and item not in seen:
            pending += [(moment, False) for moment in _moments_in(term)]
        if item in seen or term.op in _FIXED:
            continue
        seen.add(item)
        if _is_name(term):
            found[inside].add(role_key(term))
            pending += [(index, False) for index in term.args]
        elif (term.op, term.value) == ("indicator", "P"):  # in P(X <= x), x is a number
            names = (part for part in parts(term) if _is_name(part))
            pending += [(name, role_key(name)[0].isupper()) for name in names]
        elif term.op in BINDERS:
            pending += [(term.args[0], inside), *((end, False) for end in term.args[1:])]
        else:
            inside |= term.op in MOMENTS or term.op in _NAMING
            pending += [(arg, inside) for arg in term.args]
    return found[True], found[False]


def _arguments(term: Term, inside: bool = False) -> Iterator[tuple[str, bool, Term]]:
    """Yield each name at which a density is taken, whether inside a moment, and that density."""
    if term.op == "density":
        slots = (slot for side in term.args for slot in side.args if slot.value)
        names = (part for slot in slots for part in parts(slot.args[0]) if _is_name(part))
        yield from ((role_key(name), inside, term) for name in names)
    elif "density" in term.ops:
        for arg in term.args:
            yield from _arguments(arg, inside or term.op in MOMENTS)


def averaged_arguments(terms: Sequence[Term]) -> set[str]:
    """Return the names in densities that an expectation is over, as z is in E_q[log p(x, z)].

    One that also stands outside is not, unless it is a capital or q's own, or all of several do.
    """
    found = [each for term in terms for each in _arguments(term)]
    inside = {name for name, is_inside, _ in found if is_inside}
    if not inside:
        return inside
    outside = places_of(terms)[1] | {name for name, is_inside, _ in found if not is_inside}
    own = {name for name, _, of in found if of.value == "q" and name in of.args[0].free}
    moving = {name for name in inside if name not in outside or name in own or name[0].isupper()}
    return moving or (inside if len(inside) > 1 else set())


def spread_in(terms: Iterable[Term]) -> set[str]:
    """Return the names of which a variance or a covariance is taken."""
    spreads = {"variance", "covariance"}
    found = (p for term in terms if term.ops & spreads for p in parts(term) if p.op in spreads)
    return {arg.value for part in found for arg in part.args if arg.op == "var"}


def errors_in(term: Term, random: Set[str]) -> set[str]:
    """Return the usual names of errors that are added to a variable, as u is in a + b X + u."""
    found = set()
    for total in (part for part in parts(term) if part.op == "add"):
        plain = [each for each in total.args if each.free.isdisjoint(random)]
        if len(plain) < len(total.args):
            found |= set(filter(_ERROR.fullmatch, call("tuple", *plain).free))
    return found


def random_names(
    terms: Sequence[Term], declared: Mapping[str, Set[str]], known: Set[str] = frozenset()
) -> set[str]:
    """Return the names that are random: those `known`, by declaration, or by where they stand."""
    inside, outside = places_of(terms)
    capitals = {key for key in inside if re.match(r"(?:\w+\()?[A-Z](?![a-z]{2}a\b)", key)}
    found = (
        {key for key, words in declared.items() if "random" in words}
        | capitals
        | averaged_arguments(terms)
        | {role_key(var(name)) for name in known if "`" not in name}
        | (inside - outside)
    )
    return {key for key in found if "constant" not in declared.get(key, ())}


def with_randomness(term: Term, names: Set[str], axes: Mapping[str, int] | None = None) -> Term:
    """Mark the random variables. Those on different `axes` are independent in a model."""

    @cache
    def marked(part: Term, in_moment: bool) -> Term:
        if _is_name(part) and role_key(part) in names:
            return Term("random", (part,), (axes or {}).get(role_key(part), 0))
        if part.op == "slot" and part.value and in_moment:  # as in E(log p(X))
            return rebuilt(part, (marked(part.args[0], True), *part.args[1:]))
        if part.op == "slot":
            return rewrite(part, {m: marked(m, False) for m in _moments_in(part)}.get)
        if part.op in _FIXED or part.op == "index":
            return part
        inner = in_moment or part.op in MOMENTS
        return rebuilt(part, tuple(marked(arg, inner) for arg in part.args))

    return marked(term, False) if names else term


def _calls(term: Term, inside: bool = False) -> Iterator[tuple[Term, bool]]:
    """Yield each value of an unknown function, and whether it stands inside a moment."""
    if term.op == "apply" and term.value[0] != "`":
        yield term, inside
    for arg in term.args if "apply" in term.ops and term.op not in _FIXED else ():
        yield from _calls(arg, inside or term.op in MOMENTS or term.op in _NAMING)


def has_process(term: Term) -> bool:
    """Say whether a mean or an event holds a value, such as N(t), that is random by its name."""
    closed = (part for part in parts(term) if part.op in MOMENTS or part.op == "slot")
    return "apply" in term.ops and any(
        part.op == "apply" and _PROCESS.match(part.value) and not any(map(str.isupper, part.free))
        for each in closed
        for part in parts(each)
    )


def with_processes(terms: Sequence[Term], declared: Mapping[str, Set[str]]) -> list[Term]:
    """Let a function that is itself random, as N is in Var(N(t)), depend on an outcome too.

    The random variables must have been marked.
    """
    calls = [each for term in terms for each in _calls(term)]
    plain = {p.value for p, inside in calls if not inside or is_random(p)}
    heads = {
        p.value
        for p, inside in calls
        if inside
        and not is_random(p)
        and (p.value not in plain or _PROCESS.match(p.value))
        and {"function", "constant"}.isdisjoint(declared.get(p.value.partition("`")[0], ()))
    }

    def rule(part: Term) -> Term | None:
        if part.op != "apply" or part.value not in heads:
            return None
        outcome = Term("random", (var(f"{OUTCOME}{part.value}"),), 0)
        return rebuilt(part, (*(rewrite(arg, rule) for arg in part.args), outcome))

    return [rewrite(term, rule) for term in terms] if heads else list(terms)


def almost_surely(formula: Term) -> Term:
    """Say of a formula about random variables that it holds with probability 1."""
    if formula.sort is not Sort.FORMULA or not is_random(formula):
        return formula
    if formula.op in ("and", "every"):
        return rebuilt(formula, tuple(map(almost_surely, formula.args)))
    return call("surely", formula)


def with_entropies(term: Term, functions: Container[str]) -> Term:
    """Read H(X|Y) and I(X; Y|Z) as joint entropies, unless their letters are among `functions`."""

    # In E(h(X)), h is just a function.
    means = (part for part in parts(term) if part.op in MOMENTS) if "apply" in term.ops else ()
    averaged = {p.value for mean in means for p in parts(mean) if p.op == "apply"} & {*"hHI"}

    def entropy(letter: str, *groups: Sequence[Term]) -> Term:
        variables = tuple(variable for group in groups for variable in group)
        return Term("entropy", variables, letter) if variables else add()

    def rule(part: Term) -> Term:
        part = rebuilt(part, tuple(map(rule, part.args))) if "apply" in part.ops else part
        found = part.op == "apply" and re.fullmatch(
            r"(?:bb\()?([HIh])\)?((?:`[|;]\d+)*)", part.value
        )
        if not found or found[1] in functions or part.value in averaged or not part.args:
            return part
        if not all(_is_name(arg) and role_key(arg)[0].isupper() for arg in part.args):
            return part
        marks, rest, groups = re.findall(r"([|;])(\d+)", found[2]), list(part.args), []
        for _, count in marks:
            groups.append(rest[: int(count)])
            rest = rest[int(count) :]
        signs, groups = "".join(sign for sign, _ in marks), [*groups, rest]
        if found[1] != "I" and signs in ("", "|"):
            return entropy(found[1], *groups) - entropy(found[1], *groups[1:])
        if found[1] != "I" or signs not in (";", ";|"):
            return part
        x, y, *z = groups
        return entropy("H", x, *z) + entropy("H", y, *z) - entropy("H", x, y, *z) - entropy("H", *z)

    return rule(term)
