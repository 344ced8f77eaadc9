"""Claims about a sample of which a total is given, as in `sum(y_i, i, 1, n) = 66` with `n = 44`.

No search finds 44 numbers with that total, and a proof has no use for them. So the proof takes
each sum and product as one unknown, and a case of the premises shares the total out evenly.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from exact_bayes.checking.budget import Budget
from exact_bayes.checking.decide import decide
from exact_bayes.checking.language.distributions import data_in
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.checking.outcome import Outcome, Problem
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    all_of,
    call,
    conjuncts,
    num,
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


def _even_samples(terms: Sequence[Term], data: Mapping[Term, Term]) -> Iterator[list[Term]]:
    """Yield terms at samples of equal members, and of whole ones that differ by 1 at most."""
    totals = [(s, value) for s, value in data.items() if s.op == "sum" and s.args[0].op == "index"]
    numbers = _numbers(data)
    terms = [substitute(term, numbers) for term in terms]
    equal, nearly = dict[str, Term](), dict[str, tuple[Term, Term]]()
    for total, value in totals:
        family, count, value = (
            total.args[0].value,
            *(substitute(term, numbers) for term in (total.args[2], value)),
        )
        equal[family], size, points = value / count, whole(count), whole(value)
        if size and points is not None:
            nearly[family] = num(points // size), num(points % size)

    def whole_member(part: Term) -> Term | None:
        if part.op != "index" or part.value not in nearly:
            return None
        share, over = nearly[part.value]
        return call("ite", relation(part.args[0], "<=", over), share + 1, share)

    if nearly:
        yield [rewrite(term, whole_member) for term in terms]
    yield [rewrite(t, lambda p: equal.get(p.value) if p.op == "index" else None) for t in terms]


def case_of(
    premises: Sequence[Term], assumed: Sequence[Term], data: Mapping[Term, Term], budget: Budget
) -> Outcome | None:
    """Show that premises can hold at some data with `assumed` defined, and give the conditions."""
    for terms in _even_samples([*premises, *(with_data(t, data) for t in assumed)], data):
        count = len(premises)
        problem = Problem(tuple(terms[:count]), tuple(terms[count:]), _NOTHING_TO_SHOW)
        if (outcome := decide(problem, budget.left / 2)).status == "proved":
            return outcome
    return None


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
