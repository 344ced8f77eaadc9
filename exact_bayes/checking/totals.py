"""Claims about a sample of which a total is given, as in `sum(y_i, i, 1, n) = 66` with `n = 44`.

No search finds 44 numbers with that total, and a proof has no use for them. So the proof takes
each sum and product as one unknown, and a case of the premises shares the total out evenly.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from exact_bayes.checking.budget import Budget
from exact_bayes.checking.decide import decide
from exact_bayes.checking.language.distributions import data_in
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.checking.outcome import Outcome, Problem
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.terms import (
    HALF,
    ONE,
    Term,
    all_of,
    bind,
    call,
    conjuncts,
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


def _numbers(data: Mapping[Term, Term]) -> dict[str, Term]:
    return {name.value: value for name, value in data.items() if name.op == "var"}


def with_data(term: Term, data: Mapping[Term, Term]) -> Term:
    """Put in the data."""
    return substitute(rewrite(term, data.get), _numbers(data))


def without_needs(term: Term) -> Term:
    """Return a term that is the same wherever this is defined, and whose numbers can be joined."""
    return everywhere(term, lambda part: part.args[0] if part.op == "where" else None)


def _member(total: Term, data: Mapping[Term, Term], is_whole: bool) -> Callable[[Term], Term]:
    """Return the member at each index of a sample with a given total.

    They are equal, or whole and within 1 of each other. To meet a total of squares, two are moved.
    """
    numbers, own = _numbers(data), total.args[0]
    count, value = (substitute(term, numbers) for term in (total.args[2], data[total]))
    mean, size, points = value / count, whole(count), whole(value)
    if is_whole and size and points is not None:
        share, over = map(num, divmod(points, size))
        return lambda index: call("ite", relation(index, "<=", over), share + 1, share)
    squares = bind("sum", own**2, var(total.value), *total.args[1:])
    if squares not in data:
        return lambda _: mean
    apart = ((substitute(data[squares], numbers) - value * mean) / 2) ** HALF
    return lambda i: call("ite", relation(i, "<=", 2), mean + apart * (i * 2 - 3), mean)


def _at_even_samples(terms: Sequence[Term], data: Mapping[Term, Term]) -> list[Term]:
    """Return terms at samples that have the given totals."""
    wholes = {p.args[0].value for p in parts(call("tuple", *terms)) if p.op == "integer"}
    members = {
        total.args[0].value: _member(total, data, total.args[0].value in wholes)
        for total in data
        if total.op == "sum" and total.args[0].op == "index"
    }

    def rule(part: Term) -> Term | None:
        is_given = part.op == "index" and part.value in members
        return members[part.value](part.args[0]) if is_given else None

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
        is_total = part.op in ("sum", "product", "forall") and "index" in part.ops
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
    return replace(proof, conditions=case.conditions) if case else None
