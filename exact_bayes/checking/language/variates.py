"""One variable of a model, with its law: a named one, or a list of values with their chances."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import expand, linear_root
from exact_bayes.checking.language.densities import mean_under, of_sample
from exact_bayes.checking.language.regions import Restriction, range_of
from exact_bayes.exact.formula.laws.joint import JOINT_LAWS
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.terms import (
    FALSE,
    ONE,
    ZERO,
    Term,
    add,
    all_of,
    any_of,
    bind,
    body_at,
    call,
    gap,
    relation,
    substitute,
    var,
    whole,
)

_LONGEST_SUM = 50  # terms that are written out
_ORDERS = ("<", "<=", ">", ">=")


@dataclass(frozen=True)
class Variate:
    """A number, a tuple of numbers with a joint law, or a sample whose `subject` is a member."""

    subject: Term
    law: Term
    names: frozenset[str]
    parents: frozenset[str] = frozenset()
    #: How many members a sample has.
    count: Term | None = None

    @property
    def density(self) -> Term:
        """Its density, given its parents."""
        if self.subject.op == "tuple":
            found = JOINT_LAWS[self.law.value].density(None, self.subject, *self.law.args)
            assert found
            return found
        if self.count is None:
            return call("pdf", self.subject, self.law)
        formula = LAWS[self.law.value].density(self.subject, *self.law.args)
        return of_sample(formula, self.subject.args[0], self.count)

    @property
    def support(self) -> list[Term]:
        """The conditions that it has a value which can occur."""
        if self.subject.op == "tuple":
            return JOINT_LAWS[self.law.value].inside(self.subject, *self.law.args)
        needs = LAWS[self.law.value].inside(self.subject, *self.law.args)
        count, index = self.count, self.subject.args[:1]
        return [bind("forall", need, *index, ONE, count) for need in needs] if count else needs

    @property
    def marginals(self) -> list[tuple[Term, Term]]:
        """Each number in it with its own law. A sample has none."""
        if self.subject.op != "tuple":
            return [] if self.count else [(self.subject, self.law)]
        marginal = JOINT_LAWS[self.law.value].marginal
        assert marginal
        return [(x, marginal(k, *self.law.args)) for k, x in enumerate(self.subject.args)]

    @property
    def is_discrete(self) -> bool:
        """Whether its values are whole numbers."""
        return (JOINT_LAWS if self.subject.op == "tuple" else LAWS)[self.law.value].discrete

    @property
    def needs(self) -> list[Term]:
        """The conditions on its parameters."""
        laws = JOINT_LAWS if self.subject.op == "tuple" else LAWS
        return laws[self.law.value].needs(*self.law.args)

    def throughout(self, need: Term, name: str) -> Iterator[Term]:
        """Yield what makes a need of another law hold at almost every value of one number here."""
        for law in (law for x, law in self.marginals if x.value == name):
            if need == call("integer", var(name)) and not self.is_discrete:
                yield FALSE
            if need.op in _ORDERS and (root := linear_root(gap(need), name)):
                end = LAWS[law.value].support(*law.args)[root[0] < 0]
                if end != root[1]:
                    yield (
                        FALSE
                        if "infinity" in end.ops
                        else relation((end - root[1]) * root[0], ">=")
                    )

    def total(self, body: Term, region: Restriction) -> tuple[Term, list[Term]]:
        """Weigh a body by the density and add over a region. Also return what its ends need."""
        if self.count:
            raise TooHard
        if region.events or region.supports:
            return _bounded(body, self, region)
        is_joint = self.subject.op == "tuple"
        return _joint_mean(body, self) if is_joint else mean_under(self.law, body, self.subject), []


@dataclass(frozen=True)
class Listed(Variate):
    """A number whose values are listed. The arguments of its `law` are values with chances."""

    @property
    def _values(self) -> list[Term]:
        return [pair.args[0] for pair in self.law.args]

    @property
    def density(self) -> Term:
        """Its chance."""
        pairs = (pair.args for pair in self.law.args)
        return add(*(p * call("indicator", relation(self.subject, "=", x)) for x, p in pairs))

    @property
    def support(self) -> list[Term]:
        """The condition that it has one of its values."""
        return [any_of(*(relation(self.subject, "=", value) for value in self._values))]

    @property
    def marginals(self) -> list[tuple[Term, Term]]:
        """It has no named law, and no part in whether a mean is finite."""
        return []

    @property
    def is_discrete(self) -> bool:
        """Whether its values are whole numbers."""
        return all(whole(value) is not None for value in self._values)

    @property
    def needs(self) -> list[Term]:
        """That no chance is negative."""
        return [relation(pair.args[1], ">=") for pair in self.law.args]

    def throughout(self, need: Term, name: str) -> Iterator[Term]:
        """A value may be on the edge of a need, as the chance 1 of a coin with two heads is."""
        weak = relation(gap(need), ">=") if need.op in _ORDERS else need
        return (substitute(weak, {name: value}) for value in self._values)

    def mixed(self, part: Callable[[Mapping[str, Term]], Term], inside: Sequence[Term]) -> Term:
        """Add a part for each value, times its chance, wherever some formulas hold."""
        terms = []
        for value, chance in (pair.args for pair in self.law.args):
            own, case = part(at := {self.subject.value: value}), substitute(all_of(*inside), at)
            terms.append(chance * (call("ite", case, own, ZERO) if inside else own))
        return add(*terms)


def listed(name: str, chances: Sequence[tuple[Term, Term]]) -> Listed:
    """Return the variable that has some values, each with a chance."""
    pairs = tuple(call("tuple", value, chance) for value, chance in chances if chance != ZERO)
    return Listed(var(name), Term("law", pairs, "Listed"), frozenset({name}))


def variate_of(premise: Term, sizes: Mapping[str, Term]) -> Variate | None:
    """Return the variable to which a premise gives a law. `sizes` has those of the families."""
    subject, law, given = premise.args
    if subject.op == "tuple" and law.value in JOINT_LAWS:
        entries = law.args[-1]
        fits = JOINT_LAWS[law.value].has_entries and entries.op == "tuple"
        is_plain = fits and len(subject.free) == len(subject.args) == len(entries.args)
        return Variate(subject, law, subject.free) if is_plain else None
    if law.value in LAWS and subject.op == "var":
        return Variate(subject, law, subject.free)
    is_member = subject.op == "index" and [index.op for index in subject.args] == ["var"]
    if not (law.value in LAWS and is_member and (premise.value or given.args)):
        return None
    count = sizes.get(subject.value) or (None if "n" in law.free else var("n"))
    return Variate(subject, law, frozenset({subject.value}), count=count) if count else None


def _bounded(body: Term, variable: Variate, region: Restriction) -> tuple[Term, list[Term]]:
    """Add or integrate over one variable, within its bounds. Also return what they must meet."""
    if variable.subject.op == "tuple":
        raise TooHard
    law, own = LAWS[variable.law.value], variable.subject
    if not (found := range_of(own, law, variable.law.args, region)):
        return ZERO, []
    low, high, needs = found
    weighed = body * law.density(own, *variable.law.args)
    if any(need.free & region.outer for need in needs):
        raise TooHard  # where such a need fails, the total is not simply 0
    total = bind("sum" if law.discrete else "integral", weighed, own, low, high)
    length = whole(high - low) if law.discrete and low.op == "num" else None
    if law.discrete and low == high:
        total = body_at(total, low)
    elif length is not None and length < _LONGEST_SUM and weighed.free & region.outer:
        total = add(*(body_at(total, low + k) for k in range(length + 1)))  # to integrate each
    return total, needs


def _joint_mean(body: Term, variable: Variate) -> Term:
    """Return the mean of a sum of products of powers of the entries."""
    terms = []
    for monomial, coefficient in expand(body, lambda p: bool(p.free & variable.names)).items():
        powers = dict.fromkeys(variable.subject.args, ZERO)
        for factor, count in monomial:
            base, times = factor.args if factor.op == "pow" else (factor, ONE)
            if base not in powers or times.free & variable.names:
                raise TooHard
            powers[base] += times * count
        law = JOINT_LAWS[variable.law.value]
        if not (moment := law.moment(list(powers.values()), *variable.law.args)):
            raise TooHard
        terms.append(coefficient * moment)
    return add(*terms)
