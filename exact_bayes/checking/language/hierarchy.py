"""Variables that each have a named law, perhaps given others: their expectations and densities."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.convolutions import in_one_sum
from exact_bayes.checking.language.densities import formula_of, log_density
from exact_bayes.checking.language.existence import if_it_exists, sum_of_means
from exact_bayes.checking.language.listings import rows_of
from exact_bayes.checking.language.lookups import ASKED, Lookup
from exact_bayes.checking.language.notation import events_of, in_means, letter_of, probability
from exact_bayes.checking.language.order import Order, is_simple
from exact_bayes.checking.language.regions import Restriction
from exact_bayes.checking.language.variates import Listed, Variate, listed, variate_of
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.laws.law import powers_of
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    E,
    Term,
    add,
    all_of,
    bind,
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
)


def _names(term: Term) -> frozenset[str]:
    """Return the free names of a term, and its families."""
    return term.free.union(filter(None, map(family_of, parts(term))))


def _tables(stated: Sequence[Term], laws: Iterable[Term]) -> dict[Variate, list[Term]]:
    """Return the variables of some laws whose values are all listed, each with its premises."""
    used, found = call("tuple", *laws).free, dict[Variate, list[Term]]()
    for row in rows_of(stated) if used else ():
        if len(row.names) == 1 and row.names[0] in used and not row.given and row.total == ONE:
            chances = [(case[0][1], chance) for case, chance in row.chances.items()]
            found[listed(*row.names, chances)] = list(row.premises.values())
    return found


@dataclass
class _Adding:
    """Adds over variables, beside those `kept`, and notes what is `enough` for their ends."""

    kept: Sequence[Variate]
    enough: list[Term] = field(default_factory=list)

    def __call__(
        self,
        body: Term,
        hidden: Sequence[Variate],
        events: Sequence[Term],
        supports: Sequence[Term],
    ) -> Term:
        """Add over `hidden`, which has parents first, where some events and supports hold."""
        if not hidden:
            return body
        body = rewrite(body, formula_of)
        variable = next((v for v in hidden if isinstance(v, Listed)), hidden[-1])
        names, rest = variable.names, [v for v in hidden if v is not variable]
        outer = frozenset().union(*(v.names for v in rest))
        if isinstance(variable, Listed):

            def part(at: Mapping[str, Term]) -> Term:
                below = [replace(v, law=substitute(v.law, at)) for v in rest]
                left = (
                    [substitute(f, at) for f in fs if f.free & outer] for fs in (events, supports)
                )
                return self(substitute(body, at), below, *left)

            return variable.mixed(part, [f for f in (*events, *supports) if not f.free & outer])
        known = (need for v in (*rest, *self.kept) for need in v.support if not need.free & names)
        region = Restriction(
            [event for event in events if event.free & names],
            [need for need in supports if need.free & names],
            outer,
            frozenset(need.args for need in known if need.op in ("<", "<=")),
            frozenset().union(*(v.names for v in (*hidden, *self.kept) if not v.is_discrete)),
        )
        body, needs = variable.total(body, region)
        self.enough += needs
        return self(
            body, rest, *([f for f in fs if not f.free & names] for fs in (events, supports))
        )


class Hierarchy:
    """The joint density is the product of the laws only as far as the premises say so.

    Each variable must be given all before it, or be said to be independent of the rest. The members
    of a family are independent given their parents. `sizes` has how many members each family has.
    """

    def __init__(self, premises: Sequence[Term], sizes: Mapping[str, Term]) -> None:
        stated = [part for premise in premises for part in conjuncts(premise)]
        found = {p: v for p in stated if p.op == "follows" and (v := variate_of(p, sizes))}
        tables = _tables(stated, found)
        homes = {name: v.names for v in (*found.values(), *tables) for name in v.names}
        self.is_consistent = len(homes) == sum(len(v.names) for v in (*found.values(), *tables))
        self.variables: dict[str, Variate] = {v.subject.value: v for v in tables}
        self.bounds = [premise for premise in stated if is_simple(premise)]
        #: The premises that it stands for.
        self.premises = [premise for own in tables.values() for premise in own]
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
        """Return the conditions that the laws set on the constants."""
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
        for need in list(found):  # a parameter that is random must meet its needs all the same
            if len(names := need.free & self.variables.keys()) == 1 and "index" not in need.ops:
                found += self.variables[min(names)].throughout(need, min(names))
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
        laws = [pair for v in hidden for pair in v.marginals]
        moving = [need for need in supports if any(need.free & v.names for v in hidden)]
        added = _Adding([v for v in ordered if v not in hidden])
        value = added(body, hidden, events, moving)
        is_whole = not events and not any(s.free - kept for s in supports)
        value = if_it_exists(value, rewrite(body, formula_of), laws, is_whole)
        return where(provided(value, *added.enough), *(s for s in supports if s not in moving))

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
        if not variables or any(v.subject not in term.args or not v.marginals for v in variables):
            raise TooHard
        return -add(*(self.mass(log_density(v.subject, v.law), frozenset()) for v in variables))

    def _looked_up(self, term: Term, random: frozenset[str]) -> Term:
        """Look up what is asked about one variable with no parents, or about one sum of such."""
        moving = random.union(self.variables, _capitals(term) if "slot" in term.ops else ())
        names = term.free & moving
        if term.op == "density" and not names:  # as in f_X(2)
            names = frozenset(self.values_in(term.args[0].args))
        variables = [self.variables.get(name) for name in sorted(names)]
        laws = {
            v.subject: v.law
            for v in variables
            if v and v.law.value in LAWS and v.subject.op == "var" and not v.parents
        }
        is_plain = self.is_consistent and term.ops.isdisjoint(("index", "apply"))
        is_plain = is_plain and all(law.free.isdisjoint(moving) for law in laws.values())
        if not (is_plain and 0 < len(laws) == len(names)):
            raise TooHard
        if len(laws) > 1:
            self.ordered(names)  # they are independent
            term, laws = in_one_sum(term, laws)
        ((x, law),) = laws.items()
        order = Order([bound for bound in self.bounds if bound.free.isdisjoint(moving)])
        return Lookup(x, LAWS[law.value], law.args, order).applied(term)

    def _as_quotient(self, part: Term) -> Term | None:
        """Write a chance given a sum of counts, as in P(X = k | X + Y = n), as a quotient."""
        events, names = events_of(part), part.free & self.variables.keys()
        given = events[len(part.args[0].args) :] if events else []
        is_of_sum = any(f.op == "=" and f.args[0].op == "add" for f in given)
        if not (is_of_sum and all(self.variables[name].is_discrete for name in names)):
            return None
        settings = [f for f in events if f.op == "=" and f.args[0].op == "var"]
        settings = [f for f in settings if f.args[0].free <= names and not f.args[1].free & names]
        values = {f.args[0].value: f.args[1] for f in settings}
        joint = all_of(*(f if f in settings else substitute(f, values) for f in events))
        return probability(joint) / probability(all_of(*given))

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
            if plainer := in_means(part) or self._as_quotient(part):  # no sum is inside another
                return rewrite(plainer, rule)
            with suppress(TooHard):
                if part.op == "expect":
                    return self._expectation(rewrite(part.args[0], rule), part.args[1].args, random)
                if part.op in ("density", "entropy"):
                    return self._density(part) if part.op == "density" else self._entropy(part)
            return None

        return rewrite(term, rule) if self.variables else term


def _capitals(term: Term) -> frozenset[str]:
    return frozenset(p.value for p in parts(term) if p.op == "var" and p.value[0].isupper())
