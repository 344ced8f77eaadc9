"""Events about random variables, and their densities, in the other forms that authors give them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from exact_bayes.checking.context.facts import NAMES, names_in
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.language.notation import (
    as_mean,
    density,
    events_of,
    everywhere,
    is_over_all,
    letter_of,
    of_variables,
    probability,
)
from exact_bayes.exact.formula.operator import RELATIONS, stem_of
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    INFINITY,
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
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
    where,
)


def _capitals(term: Term) -> set[str]:
    return {name for name in term.free if name[0].isupper()}


def as_density(part: Term, context: Context, totals: Sequence[Term]) -> Term | None:
    """Write f_X(x), f(x, y) and, among sums, P(X = x) as the densities that they are."""
    laws = {f.formula.args[0] for f in context.facts.statements if f.formula.op == "follows"}
    if part.op == "apply" and part.value == "f" and ("density" in context.subjects or laws):
        values = {stem_of(arg.value): arg for arg in part.args if arg.op == "var"}
        if len(values) == len(part.args) and all(n.upper() in context.random for n in values):
            return density(values, {})
        is_sole = len(laws) == len(part.args) == 1 and not context.facts.rules_for(part)
        name = str(laws.pop()) if is_sole else ""
        return density({name.lower(): part.args[0]}, {}) if name in (*"TUVWXYZ",) else None
    events = [e for event in events_of(part) for e in conjuncts(event)]
    is_set = all(e.op == "=" and re.fullmatch(r"[A-Z]", str(e.args[0].value)) for e in events)
    if events and is_set and totals and all(total.op.startswith("sum") for total in totals):
        sides = ([e for slot in side.args for e in conjuncts(slot.args[0])] for side in part.args)
        subjects, given = ({e.args[0].value.lower(): e.args[1] for e in side} for side in sides)
        is_plain = len(subjects | given) == len(events) and not any(
            _capitals(e.args[1]) for e in events
        )
        return density(subjects, given) if is_plain else None
    return of_variables(part, ("f", "p", "F'"))


def under_one_measure(sides: tuple[Term, Term]) -> tuple[Term, Term]:
    """If all the probabilities of a step have one subscript, as P_θ has, drop it."""
    whole = call("tuple", *sides)

    def measure(part: Term) -> tuple[str, tuple[Term, ...]]:
        return part.value, tuple(slot for slot in part.args[1].args if slot.value.startswith("#"))

    found = {measure(part) for part in parts(whole) if part.op == "density"}
    letter, marks = found.pop() if len(found) == 1 else ("", ())
    if not re.match(r"(?:bb\(P\)|P|Pr)_", letter) or not call("tuple", *marks).free <= whole.free:
        return sides

    def rule(part: Term) -> Term | None:
        given = (slot for slot in part.args[-1].args if slot not in marks)
        return Term("density", (part.args[0], call("tuple", *given)), "P")

    left, right = everywhere(whole, lambda p: rule(p) if p.op == "density" else None).args
    return left, right


def as_distribution_function(part: Term, sides: tuple[Term, Term], context: Context) -> Term | None:
    """A plain F is the distribution function of the one variable of a step, or that has a law."""
    if (part.op, part.value) != ("apply", "F") or part.args[1:] or _capitals(part):
        return None
    events = [event for p in parts(call("tuple", *sides)) for event in events_of(p)]
    if any((p.op, p.value) == ("apply", "F") for event in events for p in parts(event)):
        return None
    named = {p for event in events for p in parts(event) if p.op in NAMES and p.value[0].isupper()}
    laws = [f.formula for f in context.facts.statements if f.formula.op in ("follows", "sample")]
    alike = {family_of(law.args[0]) for law in laws if law.op == "follows" or law.value[1]}
    named = named or {law.args[0] for law in laws if str(law.args[0].value)[0].isupper()}
    named = {indexed(p.value, (ONE,)) if p.op == "index" and p.value in alike else p for p in named}
    is_sole = len(named) == 1 and min(named, key=repr).op == "var"
    return probability(relation(named.pop(), "<=", part.args[0])) if is_sole else None


def with_standard_normal(sides: tuple[Term, Term], context: Context) -> tuple[Term, Term]:
    """Beside Φ, write P(Z <= z) as Φ(z), unless Z has a law of its own. N(0, 1) is such a Z."""
    whole, z = call("tuple", *sides), var("Z")
    is_called = any((p.op, p.value) == ("apply", "Phi") for p in parts(whole))
    if not is_called or "density" not in whole.ops or "normal" not in context.subjects:
        return sides
    laws = [
        f.formula.args[1]
        for f in context.facts.statements
        if f.formula.args[:1] == (z,) and f.formula.op == "follows"
    ]
    is_standard = not laws or laws[-1] == Term("law", (ZERO, ONE), "N")

    def is_normal(term: Term) -> bool:
        is_law = term.op == "apply" and term.value in ("N", "cal(N)") and term.args == (ZERO, ONE)
        return is_law or (term == z and is_standard)

    def rule(part: Term) -> Term | None:
        events = events_of(part) if part.op == "density" and not part.args[1].args else []
        ends: dict[bool, Term] = {}
        for event in conjuncts(all_of(*events)):
            own = [is_normal(side) for side in event.args] if event.op[0] in "<>" else []
            is_upper = own[:1] == ["<" in event.op]
            if sum(own) != 1 or is_upper in ends or _capitals(bound := event.args[own[0]]):
                return None
            ends[is_upper] = Term("apply", (bound,), "Phi")
        needs = [relation(ends[False].args[0], "<=", ends[True].args[0])] if len(ends) > 1 else []
        return where(ends.get(True, ONE) - ends.get(False, ZERO), *needs) if ends else None

    return rewrite(sides[0], rule), rewrite(sides[1], rule)


def weighted(part: Term, totals: Sequence[Term]) -> Term | None:
    """Write E_q[h(X)] as the total of h q, where a total in the step shows the density q."""
    marks = part.args[1].args if part.op == "expect" else ()
    if [mark.op for mark in marks] != ["label"]:
        return None
    letter, body = re.sub(r"[\\{} ]", "", marks[0].value), part.args[0]
    for total in filter(is_over_all, totals):
        own, stem = var(total.value), stem_of(total.value)
        names = {stem, stem.upper()} & body.free
        for weight in (p for p in parts(total.args[0]) if p.op in ("apply", "density")):
            at = (
                [slot.args[0] for slot in weight.args[0].args]
                if weight.op == "density"
                else weight.args
            )
            is_own = weight.value == letter and list(at) == [own] and len(names) == 1
            is_plain = body.ops.isdisjoint(MOMENTS) and not _capitals(body) - names
            if is_own and is_plain and not any("`" in name for name in weight.free - {own.value}):
                inner = everywhere(substitute(body, {min(names): own}), _in_small_letters)
                return rebuilt(total, (inner * weight, *total.args[1:]))
    return None


def _in_small_letters(part: Term) -> Term | None:
    return (
        Term("slot", part.args, letter_of(part.value))
        if part.op == "slot" and len(part.value) == 1
        else None
    )


def _as_mean(part: Term) -> Term | None:
    """Write a probability as a mean, if capitals show what is random in each of its relations."""
    relations = (p for event in events_of(part) for p in parts(event) if p.op in RELATIONS)
    is_clear = all(any(name[0].isupper() for name in names_in(each)) for each in relations)
    return as_mean(part) if is_clear else None


def _as_distribution(part: Term) -> Term | None:
    """The integral of a density between two ends is the chance of what lies between."""
    if part.op != "integral":
        return None
    body, own = part.args[0], var(part.value)
    factors = body.args if body.op == "mul" else (body,)
    moving = [factor for factor in factors if part.value in factor.free]
    found = (of_variables(moving[0], "fp") or moving[0]) if len(moving) == 1 else ONE
    slots = found.args[0].args if (found.op, found.value) == ("density", "p") else ()
    if len(slots) != 1 or slots[0].args != (own,) or len(slots[0].value) > 1 or found.args[1].args:
        return None
    name, known = var(slots[0].value.upper()), {INFINITY: ONE, -INFINITY: ZERO}
    low, high = (known.get(end) or probability(relation(name, "<=", end)) for end in part.args[1:])
    return mul(*(factor for factor in factors if factor not in moving), high - low)


def forms_of_events(sides: tuple[Term, Term], context: Context) -> Iterator[tuple[Term, Term]]:
    """Yield a step about P(X <= x) with its events solved, and with them as indicators.

    The names that bound an event are taken to be positive, and an interval not to be empty.
    """
    whole = everywhere(call("tuple", *sides), _as_distribution)
    events = [e for part in parts(whole) for event in events_of(part) for e in conjuncts(event)]
    if not events or any("`" in name for event in events for name in event.free):
        yield whole.args[0], whole.args[1]
        if "indicator" in whole.ops:
            yield everywhere(whole.args[0], _as_mean), everywhere(whole.args[1], _as_mean)
        return
    if context.subjects & {"density", "continuous"} and "mass function" not in context.subjects:
        # A variable with a density takes any one value with probability 0.
        closed = {e: _closed(e) for e in events if _is_lone(e)}
        whole = everywhere(whole, closed.get)
    left, right = everywhere(whole, _as_mean).args
    yield left, right
    names = sorted(frozenset().union(*(e.free - _capitals(e) for e in events)) & whole.free)
    needs = [relation(var(name), ">") for name in names]
    pairs = [
        e.args for p in parts(whole) for e in events_of(p) if e.op == "and" and len(e.args) == 2
    ]
    spans = [a.args[0] - b.args[1] for a, b in pairs if _is_interval(a, b)]
    yield where(left, *(relation(span, "<") for span in spans if span.free <= whole.free)), right
    yield where(left, *needs), right


def _is_lone(event: Term) -> bool:
    """Say whether an event bounds one random variable by a number."""
    random = [side for side in event.args if _capitals(side)] if event.op[0] in "<>" else []
    return len(random) == 1 and random[0].op == "var"


def _closed(event: Term) -> Term:
    """Return a bound on a variable as X <= b or as a < X."""
    small, large = event.args[:: 1 if "<" in event.op else -1]
    return relation(small, "<=" if _capitals(small) else "<", large)


def _is_interval(first: Term, second: Term) -> bool:
    is_rising = {first.op, second.op} <= {"<", "<="}
    return (
        is_rising
        and first.args[1] == second.args[0]
        and not _capitals(first.args[0] + second.args[1])
    )
