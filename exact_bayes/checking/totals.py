"""Claims about a sample of which a total is given, as in `sum(y_i, i, 1, n) = 66` with `n = 44`.

No search finds 44 numbers with that total, and a proof has no use for them. So the proof takes
each sum and product as one unknown, and a case of the premises shares the total out evenly.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from exact_bayes.checking.budget import Budget
from exact_bayes.checking.decide import decide
from exact_bayes.checking.language.distributions import data_in
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.checking.outcome import Outcome, Problem
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.terms import (
    HALF,
    ONE,
    ZERO,
    Term,
    add,
    all_of,
    bind,
    body_at,
    call,
    conjuncts,
    mul,
    num,
    parts,
    relation,
    rewrite,
    substitute,
    var,
    whole,
)

#: With any of these, a sum may be no plain number.
_NO_POINTS = frozenset({"random", "expect", "density", "follows", "matrix"})
_NOTHING_TO_SHOW = relation(ONE, "=", ONE)
_OVER_A_SAMPLE = ("sum", "product", "forall")
#: The last index of each run of equal members, with their value.
_Runs = Sequence[tuple[Term, Term]]


def _numbers(data: Mapping[Term, Term]) -> dict[str, Term]:
    return {name.value: value for name, value in data.items() if name.op == "var"}


def with_data(term: Term, data: Mapping[Term, Term]) -> Term:
    """Put in the data. A sum over members that are given is written out."""
    numbers = _numbers(data)

    def written_out(part: Term) -> Term | None:
        count = whole(part.args[2]) if part.op in ("sum", "product") and part.args[1] == ONE else 0
        if not count or count > len(numbers) or "index" not in part.ops:
            return None
        found = (add if part.op == "sum" else mul)(
            *(body_at(part, num(k + 1)) for k in range(count))
        )
        return None if found.free.isdisjoint(numbers) else substitute(found, numbers)

    return rewrite(substitute(rewrite(term, data.get), numbers), written_out)


def without_needs(term: Term) -> Term:
    """Return a term that is the same wherever this is defined, and whose numbers can be joined."""
    return everywhere(term, lambda part: part.args[0] if part.op == "where" else None)


def _runs(total: Term, data: Mapping[Term, Term], is_whole: bool) -> _Runs:
    """Return a sample with a given total.

    Its members are equal, or whole and within 1 of each other. Two move for a total of squares.
    """
    numbers, own = _numbers(data), total.args[0]
    count, value = (substitute(term, numbers) for term in (total.args[2], data[total]))
    mean, size, points = value / count, whole(count), whole(value)
    if is_whole and size and points is not None:
        share, over = map(num, divmod(points, size))
        return [(over, share + 1), (count, share)]
    squares = bind("sum", own**2, var(total.value), *total.args[1:])
    if squares not in data:
        return [(count, mean)]
    apart = ((substitute(data[squares], numbers) - value * mean) / 2) ** HALF
    return [(ONE, mean - apart), (num(2), mean + apart), (count, mean)]


def _member(runs: _Runs, index: Term) -> Term:
    (end, value), *rest = runs
    return call("ite", relation(index, "<=", end), value, _member(rest, index)) if rest else value


def _by_runs(binder: Term, samples: Mapping[str, _Runs]) -> Term | None:
    """Write a sum, a product or a claim over a whole sample with one term for each run."""
    index, body = var(binder.value), binder.args[0]
    members = {part for part in parts(body) if part.op == "index"}
    if len(members) != 1 or (member := members.pop()).args != (index,):
        return None
    runs = samples.get(member.value, [])
    ends = [whole(end) for end, _ in runs]
    if not runs or None in ends or binder.args[1:] != (ONE, runs[-1][0]) or ends != sorted(ends):  # type: ignore[type-var]
        return None
    counts = [high - low for low, high in pairwise([ZERO, *(end for end, _ in runs)])]
    bodies = [rewrite(body, {member: value}.get) for _, value in runs]
    if any(binder.value in each.free for each in bodies):
        return None
    pairs = [(each, count) for each, count in zip(bodies, counts, strict=True) if count != ZERO]
    if binder.op == "forall":
        return all_of(*(each for each, _ in pairs))
    if binder.op == "sum":
        return add(*(each * count for each, count in pairs))
    return mul(*(each**count for each, count in pairs))


def _at_even_samples(terms: Sequence[Term], data: Mapping[Term, Term]) -> list[Term]:
    """Return terms at samples that have the given totals."""
    wholes = {p.args[0].value for p in parts(call("tuple", *terms)) if p.op == "integer"}
    samples: dict[str, _Runs] = {}
    for total in (side for side in data if side.op == "sum"):
        body = total.args[0]
        if body.op == "index":
            samples[body.value] = _runs(total, data, body.value in wholes)
        elif body.op == "pow" and body.args[0].op == "index" and body == body.args[0] ** 2:
            count, mean = _runs(total, data, False)[-1]
            samples.setdefault(body.args[0].value, [(count, mean**HALF)])

    def rule(part: Term) -> Term | None:
        if part.op in _OVER_A_SAMPLE:
            return _by_runs(part, samples)
        is_given = part.op == "index" and part.value in samples
        return _member(samples[part.value], part.args[0]) if is_given else None

    return [rewrite(substitute(term, _numbers(data)), rule) for term in terms]


def case_of(
    premises: Sequence[Term], assumed: Sequence[Term], data: Mapping[Term, Term], budget: Budget
) -> Outcome | None:
    """Show that premises can hold at some data with `assumed` defined, and give the conditions."""
    terms = _at_even_samples([*premises, *(with_data(t, data) for t in assumed)], data)
    count = len(premises)
    problem = Problem(tuple(terms[:count]), tuple(terms[count:]), _NOTHING_TO_SHOW)
    outcome = decide(problem, budget.left / 2)
    return outcome if outcome.status == "proved" else None


def proved_by_totals(problem: Problem, budget: Budget) -> Outcome | None:
    """Prove a goal about a sample from its totals alone."""
    data = data_in(problem.premises)
    stated = conjuncts(all_of(*problem.premises))
    everything = call("tuple", problem.goal, *problem.assumed, *stated)
    if all(side.op != "sum" for side in data) or everything.ops & _NO_POINTS:
        return None
    unknowns: dict[Term, Term] = {}

    def hidden(part: Term) -> Term | None:
        is_total = part.op in _OVER_A_SAMPLE and "index" in part.ops
        if not is_total or part.free - everything.free:
            return None
        unknown = unknowns.setdefault(part, var(f"`total{len(unknowns)}"))
        return relation(unknown, ">") if part.op == "forall" else unknown

    goal = problem.goal
    terms = (without_needs(goal) if goal.op == "=" else goal, *problem.assumed, *stated)
    try:
        goal, *rest = (rewrite(with_data(term, data), hidden) for term in terms)
    except LimitError:  # a power of the data is too large to work out
        return None
    count = len(problem.assumed)
    assumed, premises = (
        tuple(term for term in terms if "index" not in term.ops)
        for terms in (rest[:count], rest[count:])
    )
    if "index" in goal.ops:
        return None
    proof = decide(Problem(premises, assumed, goal, needs_case=False), min(budget.left / 3, 1))
    case = proof.status == "proved" and case_of(problem.premises, problem.assumed, data, budget)
    return replace(proof, needs=case.needs) if case else None
