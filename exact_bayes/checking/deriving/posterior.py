"""A question about one variable given some data, as a question about its posterior law."""

from __future__ import annotations

from typing import NamedTuple

from exact_bayes.checking.deriving.direct import Found
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.deriving.stated import from_stated_law
from exact_bayes.checking.language.distributions import data_in, stated_in
from exact_bayes.checking.language.lookups import ASKED
from exact_bayes.checking.session import Session
from exact_bayes.checking.totals import with_data, without_needs
from exact_bayes.exact.formula.operators.probability import NOTHING
from exact_bayes.exact.formula.terms import Term, call, parts, rebuilt, rewrite, var


def _slot(item: Term) -> Term:
    if item.op == "slot":
        return item
    return Term("slot", (item,), item.value if item.op == "var" else "")


class GivenData(NamedTuple):
    """The variable that is asked about, the slots that it is given, and the target without them."""

    x: Term
    given: Term
    target: Term
    session: Session

    @property
    def density(self) -> Term:
        """The density of the variable, given the data."""
        return Term("density", (call("tuple", _slot(self.x)), self.given), "p")

    def value(self, law: Term, seconds: float) -> Found | None:
        """Return the target's value, from the law of that density."""
        premises, data = self.session.premises, data_in(self.session.premises)
        fixed = {slot.args[0].value: {"constant"} for slot in self.given.args if slot.value}
        stated = call("follows", self.x, without_needs(law), NOTHING)
        target, declared = with_data(self.target, data), self.session.declared | fixed
        declared = {name: declared[name] for name in declared.keys() & (target.free | stated.free)}
        found = from_stated_law(target, [stated], declared, seconds)
        is_all = len(premises) == len(stated_in(premises, "follows")) + len(data)
        return found if found and (is_all or not found[2]) else None  # others may deny a condition


def posterior_in(question: Question) -> GivenData | None:
    """Split a target whose means, chances and quantiles are of one variable, given the same."""
    asked = [part for part in parts(question.target) if part.op in ASKED]
    if not asked or any(part.op == "entropy" or part.value == "p" for part in asked):
        return None
    data = {tuple(map(_slot, part.args[-1].args)) for part in asked}
    if len(data) != 1 or not (given := call("tuple", *data.pop())).args:
        return None

    def rule(part: Term) -> Term | None:
        if part.op not in ASKED:
            return None
        return rebuilt(part, (*(rewrite(arg, rule) for arg in part.args[:-1]), NOTHING))

    laws, target = stated_in(question.session.premises, "follows"), rewrite(question.target, rule)
    names = target.free & call("tuple", *(law.args[0] for law in laws)).free
    if len(names) != 1 or names & given.free:
        return None
    return GivenData(var(min(names)), given, target, question.session)
