"""The values that the random variables of a step take: by their laws, or as it leaves unsaid.

A variable whose values a step lists or adds over is whole. One whose range it begins at 0 is not
negative. These become conditions of the proof, unless a stated law gives them or rules them out.
"""

from __future__ import annotations

from exact_bayes.checking.context.bounds import Bounds, solution
from exact_bayes.checking.context.facts import Fact
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.context.unspoken import remark
from exact_bayes.checking.context.variables import StepVariables, is_point
from exact_bayes.checking.language.calculus import collected
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    all_of,
    call,
    family_of,
    gap,
    num,
    parts,
    rebuilt,
    relation,
    var,
)


def _at_least(term: Term, least: int = 0) -> bool:
    value = collected(term)
    return value.op == "num" and value.value >= least


class Supports:
    """Knows or supposes where each variable lies, and notes the facts and conditions used."""

    def __init__(self, context: Context, variables: StepVariables, bounds: Bounds) -> None:
        self.context, self.variables, self.bounds = context, variables, bounds
        self.needs: list[Term] = []
        self.used: list[Fact] = []
        #: The variables that are taken to be whole, and the values that a step names for each.
        self.whole: set[Term] = set()
        self.binary: set[Term] = set()
        self.values: dict[Term, set[Term]] = {}

    def _law(self, subject: Term) -> tuple[Law, tuple[Term, ...]] | None:
        for fact in reversed(self.context.facts.statements):
            if fact.formula.op != "follows" or fact.is_case or not self.context.may_use(fact):
                continue
            own, law, _ = fact.formula.args
            is_member = own.op == "index" and own.value == family_of(subject)
            is_own = own.op == "var" and var(self.variables.name_for(own.value)) == subject
            if (is_member or is_own) and law.value in LAWS:
                self.used += [fact] * (fact not in self.used)
                return LAWS[law.value], LAWS[law.value].support(*law.args)
        return None

    def _suppose(self, subject: Term, words: str) -> None:
        self.needs.append(remark(f"{subject} {words}".replace("R_", "")))

    def counts(self, subject: Term) -> bool:
        """Take a variable to be whole, unless its law is continuous."""
        law = self._law(subject)
        if law and not law[0].discrete:
            return False
        if not law:
            self._suppose(subject, "is whole")
        self.whole.add(subject)
        return True

    def ensure(self, limit: Term, equations: list[Term], total: Term) -> bool:
        """Say whether the end of a range cuts nothing off, as some variable's own range shows."""
        for equation in equations:
            for subject in self.bounds.variables(equation):
                value = solution(equation, subject)
                if (
                    value
                    and not self.bounds.moves(value)
                    and self._keeps(subject, value, limit, total)
                ):
                    return True
        return False

    def _keeps(self, subject: Term, value: Term, limit: Term, total: Term) -> bool:
        slack = gap(limit)
        if law := self._law(subject):
            low, high = law[1]
            rooms = [value - low] * (low != -INFINITY) + [high - value] * (high != INFINITY)
            return any(_at_least(slack - each) for each in rooms)
        is_open = total.op == "sum" and total.args[2] == INFINITY
        is_chance = total.args[1:] == (ZERO, ONE) and total.op == "integral"
        is_chance &= subject.value.startswith("R_") or subject.value in ("P", "U")
        # Where nothing else bounds it, a sum up to K is over all its categories.
        is_all = total.op == "sum" and total.args[2].op == "var" and total.args[1] in (ZERO, ONE)
        is_all &= not self.variables.is_bounded and value == var(total.value)
        for room, words, applies in (
            (value, ">= 0", True),
            (value - 1, "> 0", is_open or is_all),
            (total.args[2] - value, f"<= {total.args[2]}", is_all),
            (1 - value, "<= 1", is_chance),
        ):
            if applies and collected(slack - room) == ZERO:
                self._suppose(subject, words)
                return True
        return False

    def foresee(self, whole: Term) -> None:
        """Take a variable to be whole if a step both bounds it and gives it values."""
        inside = (p for each in parts(whole) if each.op == "indicator" for p in parts(each))
        solver = Bounds(self.bounds.random)
        events = [solver.solved(p) for p in inside if p.op in RELATIONS and not is_point(p)]
        lone = [e for e in events if e.op in RELATIONS and not solver.moves(e.args[1])]
        for event in (event for event in lone if event.op in ("=", "!=")):
            self.values.setdefault(event.args[0], set()).add(event.args[1])
        bounded = {event.args[0] for event in lone if event.op[0] in "<>"}
        for subject in sorted(self.values.keys() - self.whole, key=repr):
            numbers = [value.value for value in self.values[subject] if value.op == "num"]
            law = self._law(subject) if subject not in bounded else None
            if not (law or self.variables.is_bounded) and self.values[subject] == {ZERO, ONE}:
                self.binary.add(subject)
            if (subject in bounded | self.binary or law) and all(
                number.q == 1 for number in numbers
            ):
                self.counts(subject)

    def _ends(self, subject: Term) -> tuple[Term, ...]:
        if law := self._law(subject):
            return law[1]
        numbers = [value.value for value in self.values.get(subject, ()) if value.op == "num"]
        low = ZERO if numbers and min(numbers) == 0 else -INFINITY
        return low, ONE if subject in self.binary else INFINITY

    def _from(self, subject: Term, first: Term) -> Term:
        """Return the event that a whole variable is at least some value."""
        low, high = self._ends(subject)
        if low != -INFINITY and _at_least(low - first):
            if not self._law(subject):
                self._suppose(subject, ">= 0")
            return relation(ONE, ">=")
        is_beyond = high != INFINITY and _at_least(first - high, 1)
        if is_beyond and subject in self.binary:
            self._suppose(subject, "<= 1")
        return relation(-ONE, ">=") if is_beyond else relation(subject, ">=", first)

    def rounded(self, event: Term, needs: list[Term]) -> Term:
        """Return an event with each bound on a whole or a continuous variable in one form."""
        if event.op in ("and", "or"):
            return rebuilt(event, tuple(self.rounded(arg, needs) for arg in event.args))
        if event.op not in RELATIONS or self.bounds.moves(event.args[1]):
            return event
        (subject, bound), op = event.args, event.op
        if subject not in self.whole:
            is_dense = subject in self.variables.dense and op in ("<", ">=")
            return relation(subject, "<=" if op == "<" else ">", bound) if is_dense else event
        if bound.op == "num":
            first, after = num(bound.value.ceil()), num(bound.value.floor() + 1)
        else:
            needs.append(call("integer", bound))
            first, after = bound, bound + 1
        at_least, beyond = (self._from(subject, each) for each in (first, after))
        below, at_most = (relation(each.args[0], "<", each.args[1]) for each in (at_least, beyond))
        forms = {">=": at_least, ">": beyond, "<": below, "<=": at_most}
        return forms.get(op) or (
            all_of(at_least, at_most) if op == "=" else call("or", below, beyond)
        )
