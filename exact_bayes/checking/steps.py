"""The verdict on one step of a derivation. A step may not narrow the domain."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from exact_bayes.checking.algebra.normal import Algebra, room_for
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.language.recoding import is_chance
from exact_bayes.checking.outcome import Outcome
from exact_bayes.checking.session import Session
from exact_bayes.checking.verdict import Verdict, verdict_of
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import Term, all_of, parts

_TAKEN_TO_HOLD = ("exists",)


def conditioning(term: Term) -> list[Term]:
    """Return the parts that are defined where a conditioning event is possible."""
    found = parts(term, closed=True)
    return [part for part in found if part.op == "inv" and is_chance(part.args[0])]


def divides_both_sides(before: Term, after: Term) -> bool:
    """Say whether the relation `after` is `before` with both sides divided by the same term."""
    if before.op not in RELATIONS or after.op not in RELATIONS:
        return False
    left, right = (set(parts(side, closed=True)) for side in after.args)
    with suppress(TooHard, OutOfTime):
        algebra = Algebra([], Budget(0.2), 2 * room_for([before, after]))
        return any(
            all(
                algebra.ring.reduce(algebra.value(old * part - new)).is_zero
                for old, new in zip(before.args, after.args, strict=True)
            )
            for part in left & right
            if part.op == "inv" and part.free
        )
    return False


def judge_step(
    session: Session,
    text: str,
    claim: Term,
    earlier: Sequence[Term],
    more: Sequence[Term] = (),
    *,
    is_rounding: bool = False,
) -> Verdict:
    """Decide a claim where the `earlier` terms are defined and the premises, with `more`, hold."""
    claim, *rest = session.prepared(claim, *earlier, *more)
    earlier, more = rest[: len(earlier)], rest[len(earlier) :]
    assumed = [*earlier, *conditioning(claim)]
    covered = set(conditions(*session.known, *more, *assumed))
    assumed += [need.args[0] for need in conditions(claim) if need.op in _TAKEN_TO_HOLD]
    covered.update(conditions(*assumed))
    needs = [need for need in conditions(claim) if need not in covered]
    domain = session.decide(all_of(*needs), assumed, more) if needs else None
    if domain and domain.status == "refuted" and session.lowering.sufficient.intersection(needs):
        domain = Outcome("undecided")  # the step may be defined where its closed form is not
    if domain and domain.status == "refuted":
        need = domain.failing or all_of(*needs)
        cause = "it divides by zero" if need.op == "!=" else "it is undefined"
        note = f"{cause} there: the step needs {need}, which no `given` ensures"
        return replace(verdict_of(text, domain, [note]), sides=())
    outcome = session.decide(claim, [*assumed, claim], more)
    if outcome.status == "vacuous" and more:
        return Verdict("undecided", text, tried=("the line before it never holds",))
    if outcome.status == "vacuous":
        return Verdict("refuted", text, notes=(session.why_undefined(*assumed, claim),))
    if domain and domain.status != "proved" and outcome.status == "proved":
        reason = f"it holds where it is defined, but {all_of(*needs)} was not shown"
        return Verdict("undecided", text, tried=(reason,))
    return session.verdict(text, claim, outcome, is_rounding=is_rounding)
