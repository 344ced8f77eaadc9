"""Variables that each have a named law, perhaps given others: their expectations and densities."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.densities import formula_of, log_density, mean_under, of_sample
from exact_bayes.checking.language.existence import if_it_exists, sum_of_means
from exact_bayes.checking.language.lookups import ASKED, Lookup
from exact_bayes.checking.language.notation import letter_of
from exact_bayes.checking.language.order import Order, is_simple
from exact_bayes.checking.language.regions import Restriction, range_of
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.laws.joint import JOINT_LAWS
from exact_bayes.exact.formula.laws.law import powers_of
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operator import OPERATORS, Sort
from exact_bayes.exact.formula.operators.probability import expect
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    E,
    Term,
    add,
    all_of,
    bind,
    body_at,
    call,
    conjuncts,
    family_of,
    mul,
    parts,
    provided,
    relation,
    rewrite,
    substitute,
    var,
    where,
    whole,
)

_LONGEST_SUM = 50  # terms that are written out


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


def _variable(premise: Term, sizes: Mapping[str, Term]) -> Variate | None:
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
    if variable.count or variable.subject.op == "tuple":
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


def _averaged(body: Term, variable: Variate) -> Term:
    if variable.count:
        raise TooHard
    if variable.subject.op == "tuple":
        return _joint_mean(body, variable)
    return mean_under(variable.law, body, variable.subject)


def _names(term: Term) -> frozenset[str]:
    """Return the free names of a term, and its families."""
    return term.free.union(filter(None, map(family_of, parts(term))))


class Hierarchy:
    """The joint density is the product of the laws only as far as the premises say so.

    Each variable must be given all before it, or be said to be independent of the rest. The members
    of a family are independent given their parents. `sizes` has how many members each family has.
    """

    def __init__(self, premises: Sequence[Term], sizes: Mapping[str, Term]) -> None:
        stated = [part for premise in premises for part in conjuncts(premise)]
        found = {p: v for p in stated if p.op == "follows" and (v := _variable(p, sizes))}
        homes = {name: v.names for v in found.values() for name in v.names}
        self.is_consistent = len(homes) == sum(len(v.names) for v in found.values())
        self.variables: dict[str, Variate] = {}
        self.bounds = [premise for premise in stated if is_simple(premise)]
        #: The premises that it stands for.
        self.premises: list[Term] = []
        #: Groups that are independent of each other, each list with what they are given.
        self.groups = [
            ([_names(group) for group in p.args[:-1]], _names(p.args[-1]))
            for p in stated
            if p.op == "independent"
        ]
        for premise, variable in found.items():
            given = premise.args[2]
            if all(item.op == "var" and item.value in homes for item in given.args):
                used = (variable.law.free | given.free) & homes.keys()
                variable = replace(
                    variable, parents=frozenset().union(*map(homes.__getitem__, used))
                )
                self.variables.update(dict.fromkeys(variable.names, variable))
                self.premises.append(premise)
                alike = [
                    v.names for p, v in found.items() if p.value and p.args[1:] == premise.args[1:]
                ]
                self.groups += [(alike, variable.parents)] * bool(premise.value)

    def needs(self, may_be_matrix: Callable[[Term], bool] = lambda _: True) -> list[Term]:
        """Return the conditions on the parameters that are not themselves random."""
        variables = dict.fromkeys(self.variables.values())
        pairs = [
            (v, need if any(map(may_be_matrix, parts(need))) else self._unscaled(need))
            for v in variables
            for need in v.needs
        ]
        found = [need for _, need in pairs if "index" not in need.ops]
        counts = [v.count for v in variables if v.count]
        found += [need for n in counts for need in (call("integer", n), relation(n, ">=", 1))]
        found += [
            bind("forall", need, *v.subject.args, ONE, v.count)
            for v, need in pairs
            if v.count and "index" in need.ops and _names(need).isdisjoint(self.variables)
        ]
        return [need for need in found if need.free.isdisjoint(self.variables)]

    def _unscaled(self, need: Term) -> Term:
        """Leave out the factors that are positive by their laws: r x > 0 needs x > 0."""
        if need.op != ">" or need.args[1] != ZERO or need.free.isdisjoint(self.variables):
            return need
        supports = {bound for v in self.variables.values() for bound in v.support}
        factors = [
            (f, times)
            for f, times in powers_of(need.args[0])
            if relation(ZERO, "<", f) not in supports
        ]
        is_plain = factors and all(times in (ONE, -ONE) and f != E for f, times in factors)
        return relation(mul(*(f for f, _ in factors)), ">") if is_plain else need

    def _is_screened(self, variable: Variate, others: frozenset[str]) -> bool:
        """Say whether a variable is said to be independent of some others, given its parents."""
        for groups, given in self.groups:
            own = (variable.names | variable.parents) - given
            rest = frozenset().union(*(group for group in groups if not own <= group))
            if given <= variable.parents and any(own <= g for g in groups) and others <= rest:
                return True
        return False

    def ordered(self, names: frozenset[str]) -> list[Variate]:
        """Return some variables with their ancestors, parents first."""
        ordered: list[Variate] = []
        pending, done = set(names), frozenset[str]()
        for _ in range(len(self.variables)):
            pending |= {
                p for name in pending & self.variables.keys() for p in self.variables[name].parents
            }
        if not self.is_consistent or not pending <= self.variables.keys():
            raise TooHard
        while pending:
            ready = (v for name in sorted(pending) if (v := self.variables[name]).parents <= done)
            fit = [v for v in ready if v.parents == done or self._is_screened(v, done - v.parents)]
            if not fit:
                raise TooHard
            ordered.append(variable := max(fit, key=lambda v: len(v.parents)))
            pending -= variable.names
            done |= variable.names
        return ordered

    def mass(self, body: Term, kept: frozenset[str], events: Sequence[Term] = ()) -> Term:
        """Weigh a body by the joint density, and add over all variables but those `kept`."""
        used = _names(call("tuple", body, *events)) & self.variables.keys()
        ordered = self.ordered(used | kept)
        samples = {name for name in used - kept if self.variables[name].count}
        is_partial = any(v.names & kept and not v.names <= kept for v in ordered)
        if samples or is_partial or not all(e.free & used - kept for e in events):
            raise TooHard
        body = mul(body, *(variable.density for variable in ordered if variable.names <= kept))

        hidden = [variable for variable in ordered if not variable.names <= kept]
        # The support of a variable that is kept may turn on others, as Uniform(0, theta) does.
        supports = [need for v in ordered if v.names <= kept for need in v.support]
        enough: list[Term] = []
        laws = [pair for v in hidden for pair in v.marginals]
        weighed, is_whole = body, not events and not any(s.free - kept for s in supports)
        while hidden:
            names = (variable := hidden.pop()).names
            others = (v for v in ordered if v in hidden or v.names <= kept)
            known = (need for v in others for need in v.support if not need.free & names)
            region = Restriction(
                [event for event in events if event.free & names],
                [need for need in supports if need.free & names],
                frozenset().union(*(v.names for v in hidden)),
                frozenset(need.args for need in known if need.op in ("<", "<=")),
                frozenset().union(*(v.names for v in ordered if not v.is_discrete)),
            )
            body = rewrite(body, formula_of)
            if region.events or region.supports:
                body, needs = _bounded(body, variable, region)
                enough += needs
            else:
                body = _averaged(body, variable)
            events = [event for event in events if event not in region.events]
            supports = [need for need in supports if need not in region.supports]
        body = if_it_exists(body, rewrite(weighed, formula_of), laws, is_whole)
        return where(provided(body, *enough), *supports)

    def _expectation(self, body: Term, given: Sequence[Term], random: frozenset[str]) -> Term:
        if body.op == "add":  # each term needs only the laws of its own variables
            means = [self._expectation(term, given, random) for term in body.args]
            may_cancel = sum(not term.free.isdisjoint(self.variables) for term in body.args) > 1
            return (
                sum_of_means(means) if may_cancel and "integral" in add(*means).ops else add(*means)
            )
        settings = [i for i in given if i.op == "=" and i.args[0].op == "var"]
        values = {item.args[0].value: item.args[1] for item in settings}
        formulas = [i for i in given if i.sort is Sort.FORMULA and i.op != "="]
        events = [event for formula in formulas for event in conjuncts(formula)]
        kept = frozenset(item.value for item in given if item.op == "var").union(values)
        inside: list[Term] = []
        if body.op == "indicator":
            body, inside = ONE, list(conjuncts(body.args[0]))
        used = call("tuple", body, *inside, *given)
        families = {f"{name}[]" for name in _names(used) - used.free} & random
        is_known = used.free & random | kept <= self.variables.keys() and not families
        if not is_known or len(kept) + len(formulas) != len(given):
            raise TooHard
        value = self.mass(body, kept, [*events, *inside])
        return substitute(value / self.mass(ONE, kept, events) if given else value, values)

    def values_in(self, slots: Sequence[Term]) -> dict[str, Term]:
        """Return the variables that the slots of a density name, with their values."""
        values = {}
        for slot in slots:
            names = [n for n in self.variables if letter_of(n) == letter_of(slot.value)]
            name, value = slot.value if slot.value in names else "".join(names), slot.args[0]
            if value.op == "=" and value.args[0].op == "var":
                name, value = value.args[0].value, value.args[1]
            if slot.value == "...":
                continue
            if name not in self.variables:
                raise TooHard
            if count := self.variables[name].count:  # the whole sample, as y or y_1, ..., y_n
                is_run = any(s.value == "..." for s in slots) and slot.args[1:] in (
                    (ONE,),
                    (count,),
                )
                if value != var(name) and not is_run:
                    raise TooHard
                value = var(name)
            values[name] = value
        return values

    def _density(self, term: Term) -> Term:
        subjects, given = (side.args for side in term.args)
        if any(slot.value == "" for slot in subjects):  # events about the variables
            event = call("indicator", all_of(*(slot.args[0] for slot in subjects)))
            items = [slot.args[0] for slot in given]
            return self._expectation(event, items, frozenset(self.variables) | _capitals(event))
        if term.value not in ("p", "P", "f", "pi"):
            raise TooHard
        events = [
            s.args[0] for s in given if not s.value and s.args[0].op in ("<", "<=", ">", ">=")
        ]
        if _capitals(call("tuple", *events)) - self.variables.keys():
            raise TooHard
        given = tuple(slot for slot in given if slot.args[0] not in events)
        below, values = frozenset(self.values_in(given)), self.values_in([*subjects, *given])
        value = self.mass(ONE, frozenset(values), events)
        return substitute(
            value / self.mass(ONE, below, events) if below or events else value, values
        )

    def _entropy(self, term: Term) -> Term:
        variables = self.ordered(term.free) if all(a.op == "var" for a in term.args) else []
        if not variables or any(v.subject not in term.args for v in variables):
            raise TooHard
        return -add(*(self.mass(log_density(v.subject, v.law), frozenset()) for v in variables))

    def _looked_up(self, term: Term, random: frozenset[str]) -> Term:
        """Return what is asked about one variable that has no parents, from its law's own forms."""
        moving = random.union(self.variables, _capitals(term) if "slot" in term.ops else ())
        names = term.free & moving
        if term.op == "density" and not names:  # as in f_X(2)
            names = frozenset(self.values_in(term.args[0].args))
        name, *others = sorted(names) or [""]
        variable = self.variables.get(name)
        if others or not variable or variable.subject.op != "var" or variable.parents:
            raise TooHard
        if not self.is_consistent or variable.law.free & moving or term.ops & {"index", "apply"}:
            raise TooHard
        order = Order([bound for bound in self.bounds if bound.free.isdisjoint(moving)])
        law = variable.law
        return Lookup(variable.subject, LAWS[law.value], law.args, order).applied(term)

    def applied(self, term: Term, random: frozenset[str], looks_up: bool = False) -> Term:
        """Return a term with the expectations and densities of these variables written out.

        If it `looks_up`, a law's own closed form is taken before a sum or an integral.
        """

        def rule(part: Term) -> Term | None:
            if part.free.isdisjoint(self.variables) and "slot" not in part.ops:
                return part
            with suppress(TooHard, LimitError):
                if part.op in ASKED and (looks_up or part.op == "quantile"):
                    return self._looked_up(part, random)
            if part.op in ("variance", "covariance"):  # so that no sum is inside another
                x, y, given = part.args[0], *part.args[-2:]
                return rewrite(expect(x * y, given) - expect(x, given) * expect(y, given), rule)
            if part.op == "correlation":
                return rewrite(OPERATORS[part.op].definition(*part.args), rule)  # type: ignore[misc]
            with suppress(TooHard):
                if part.op == "expect":
                    return self._expectation(rewrite(part.args[0], rule), part.args[1].args, random)
                if part.op in ("density", "entropy"):
                    return self._density(part) if part.op == "density" else self._entropy(part)
            return None

        return rewrite(term, rule) if self.variables else term


def _capitals(term: Term) -> frozenset[str]:
    return frozenset(p.value for p in parts(term) if p.op == "var" and p.value[0].isupper())
