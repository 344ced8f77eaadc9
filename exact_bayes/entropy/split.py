"""Split a hypothesis into components, at the least cross-entropy distance from it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import length_hint
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from exact_bayes.data.inputs import Data, Likelihood
from exact_bayes.data.reading import has_labels, is_collection, labelled
from exact_bayes.entropy.assumptions import AssumedValues, Assumptions, Given
from exact_bayes.entropy.certificate import (
    Explanation,
    OptimalityCertificate,
    equals,
    lay_out,
    linear_text,
)
from exact_bayes.entropy.constraints import Cells, ConstraintLike, LinearConstraint
from exact_bayes.entropy.divergence import divergence
from exact_bayes.entropy.events import CellEvents
from exact_bayes.entropy.family import Family
from exact_bayes.entropy.mixtures import nearest_mixture, read_rows
from exact_bayes.entropy.rows import FloatRows
from exact_bayes.entropy.shortcut import Shortcut, quick_split
from exact_bayes.entropy.solution import Solution
from exact_bayes.entropy.substitution import Substitution, require_known, symbols_in
from exact_bayes.entropy.symbolic import SymbolicSolution
from exact_bayes.exact.display import Table, show
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.implicit import dependable
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.linear import Row, Scalar, dot, has_symbols, to_expr
from exact_bayes.exact.mapping import FrozenDict
from exact_bayes.exact.names import listing
from exact_bayes.exact.numbers import Number, read_probability
from exact_bayes.models.hypothesis_weights import HypothesisWeights
from exact_bayes.models.likelihoods import (
    as_given,
    read_shares,
    refuse_results,
)
from exact_bayes.models.observations import Outcomes

MAX_COMPONENTS = 1000
MAX_ENTRIES = 10_000  # components times outcomes
_MOST_RANGES_SHOWN = 24  # each takes two linear programs

_NOTHING = Assumptions()

Rows = Sequence[Sequence[Scalar]]


class _Chosen:
    """Fractions that the user gave, in the place of a solution."""

    unique, conditions = True, sp.true

    def __init__(self, rows: list[Row], target: Row, fractions: Sequence[Scalar]) -> None:
        self.values = list(map(to_expr, fractions))
        self.aggregate = [to_expr(dot(fractions, column)) for column in zip(*rows, strict=True)]
        self.distance = divergence(self.aggregate, list(map(to_expr, target)))


class Split(HypothesisWeights):
    """The fractions into which a hypothesis is split: a mapping of component -> fraction.

    Made by `solve_split`.

    >>> split = solve_split(0.2, {"careless": 0.9, "careful": 0.025})
    >>> split
    Split at distance 0, unique
    component  fraction
    careless   1/5 = 0.2
    careful    4/5 = 0.8
    >>> split.aggregate, split.distance, split.unique
    ({0: 4/5, 1: 1/5}, 0, True)
    """

    _noun = "component"
    _names: tuple[Hashable, ...]
    _outcomes: Outcomes
    _target: tuple[Scalar, ...]
    _rows: Rows
    _constraints: tuple[LinearConstraint, ...]
    _chosen: tuple[Scalar, ...] | None
    _given: Assumptions
    _answer: Any

    def __init__(
        self,
        names: tuple[Hashable, ...],
        outcomes: Outcomes,
        target: tuple[Scalar, ...],
        rows: Rows,
        constraints: tuple[LinearConstraint, ...] = (),
        chosen: tuple[Scalar, ...] | None = None,
        given: Assumptions = _NOTHING,
    ) -> None:
        self._set(
            _names=names,
            _outcomes=outcomes,
            _target=target,
            _rows=rows,
            _constraints=constraints,
            _chosen=chosen,
            _given=given,
        )
        self._set(_answer=self._solve())

    def _solve(self) -> Any:
        target, constraints = list(self._target), self._constraints
        numbers = [target, *((*c.weights, c.bound) for c in constraints)]
        is_plain = not (self._given or self._chosen or any(map(has_symbols, numbers)))
        if is_plain and isinstance(floats := self._rows, FloatRows):
            return quick_split(floats, target, constraints, self._nearest)
        numbers += (rows := list(map(list, self._rows)))
        is_symbolic = any(map(has_symbols, numbers))
        if is_symbolic and self._chosen is None:
            return SymbolicSolution(rows, target, constraints, self._given)
        if self._given:  # refuses what cannot hold
            AssumedValues(
                self._given, (p for row in (target, *rows, self._chosen or ()) for p in row)
            )
        if self._chosen is not None:
            return _Chosen(rows, target, self._chosen)
        return quick_split(rows, target, constraints, self._nearest)

    def _nearest(self) -> Solution:
        rows, target = list(map(list, self._rows)), list(self._target)
        return nearest_mixture(self._names, self._outcomes, rows, target, self._constraints)

    def _content(self) -> tuple[Any, ...]:
        return (
            self._names,
            self._outcomes,
            self._target,
            tuple(map(tuple, self._rows)),
            self._constraints,
            self._chosen,
            self._given,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Split, self._content()

    @cached_property
    def _values(self) -> Mapping[Hashable, Expr]:
        return dict(zip(self._names, self._answer.values, strict=True))

    @property
    def fractions(self) -> FrozenDict:
        """The fraction of each component. In a tie, these have the greatest entropy."""
        return FrozenDict(self._values.items(), "component")

    @property
    def aggregate(self) -> FrozenDict:
        """The chance of each outcome under the mixture of the components."""
        return FrozenDict(zip(self._outcomes, self._answer.aggregate, strict=True), "outcome")

    @property
    def target(self) -> FrozenDict:
        """The chance of each outcome under the hypothesis that is split."""
        return FrozenDict(zip(self._outcomes, map(to_expr, self._target), strict=True), "outcome")

    @property
    def likelihoods(self) -> FrozenDict:
        """For each component, the chance of each outcome."""
        rows = (
            FrozenDict(zip(self._outcomes, map(to_expr, row), strict=True), "outcome")
            for row in self._rows
        )
        return FrozenDict(zip(self._names, rows, strict=True), "component")

    @property
    def distance(self) -> Expr:
        """The Kullback-Leibler divergence of the aggregate from the target, in nats."""
        return self._answer.distance

    @property
    def unique(self) -> Any:
        """Whether no other fractions do as well. With symbols, a condition under which none do."""
        return self._answer.unique

    @property
    def conditions(self) -> Any:
        """With symbols, when the first branch of each formula holds: the distance is then 0."""
        return self._answer.conditions

    @property
    def given(self) -> str:
        """What is given about the symbols, as text."""
        return str(self._given) if self._given else ""

    @property
    def free_symbols(self) -> set[Symbol]:
        """The symbols that `subs` can replace."""
        return self._own_symbols | self._given.symbols

    @property
    def _own_symbols(self) -> set[Symbol]:
        rows = (self._target, *self._rows, self._chosen or ())
        return set().union(
            *map(symbols_in, rows), *(constraint.symbols for constraint in self._constraints)
        )

    def subs(self, *values: Any, **named: Any) -> Split:
        """Put values in for symbols, by name, and solve again.

        An unknown name is an error, and so are values that break `given` or are not probabilities.

        Parameters
        ----------
        *values, **named
            A mapping, a list of pairs, a name and its value, or keywords. A name is text or a
            symbol. A value is a number or a formula, and all are put in at once.

        Examples
        --------
        >>> solve_split("t", {"careless": "a", "careful": 0.025}).subs({"t": 0.2, "a": 0.9})
        Split at distance 0, unique
        component  fraction
        careless   1/5 = 0.2
        careful    4/5 = 0.8
        """
        put = Substitution.read(values, named, self.free_symbols)
        given, pairs = self._given.subs(put), zip(self._names, self._rows, strict=True)
        return Split(
            self._names,
            self._outcomes,
            put.chances(self._target, "the target"),
            tuple(put.chances(row, f"the likelihood of {name!r}") for name, row in pairs),
            tuple(constraint.subs(put) for constraint in self._constraints),
            self._chosen and put.chances(self._chosen, "the fractions"),
            given,
        )

    def _solution(self, what: str) -> Solution:
        if not self._is_proved:
            reason = (
                "the fractions were given" if self._chosen else "it has symbols; see .conditions"
            )
            raise InputError(f"This split has no {what}, since {reason}.")
        return self._answer.solution

    @property
    def _is_proved(self) -> bool:
        return isinstance(self._answer, Solution | Shortcut)

    @cached_property
    def certificate(self) -> OptimalityCertificate | None:
        """The proved optimality conditions. None with symbols, or if the fractions were given."""
        return OptimalityCertificate._of(self._answer.solution) if self._is_proved else None

    @cached_property
    def family(self) -> Family:
        """Every split that reaches the least distance."""
        return Family(self._solution("family"), self)

    def distance_at(self, fractions: Number | Data) -> Expr:
        """Return the distance at other fractions. For two components, one number is the first's.

        Parameters
        ----------
        fractions
            One for each component, by label or in order.

        Examples
        --------
        >>> solve_split(0.2, [0.9, 0.1]).distance_at([0.5, 0.5])
        log(5/4)
        """
        if len(self) == 2 and not is_collection(fractions):
            first = read_probability(fractions, "the fraction")
            fractions = [first, 1 - first]
        shares = read_shares(fractions, self._names)
        return _Chosen(list(map(list, self._rows)), list(self._target), shares).distance

    def explain(self) -> Explanation:
        """Return the derivation as text: objective, conditions, solution and certificate.

        >>> "9*x[0]/10 + x[1]/40 = 1/5" in solve_split(0.2, [0.9, 0.025]).explain()
        True
        """
        outcomes, names, answer = self._outcomes, self._names, self._answer
        columns = dict(zip(outcomes, zip(*self._rows, strict=True), strict=True))
        mixtures = {q: linear_text(column, names) for q, column in columns.items()}
        objective = ["Minimise D = sum of g[q] log(g[q] / t[q]) over the outcomes q, where"]
        objective += [f"g[{q}] = {mixtures[q]} and t[{q}] = {t}" for q, t in self.target.items()]
        conditions = ["The fractions x are not negative and sum to 1."]
        conditions += [f"Required: {constraint.text}" for constraint in self._constraints]
        conditions += self._given.notes
        if self._chosen:
            conditions.append("They were given, and not solved for.")
        elif self.distance == 0 or isinstance(answer, SymbolicSolution):
            conditions.append("D is 0, its least possible value, just where g = t:")
            conditions += [f"{mixtures[q]} = {t}" for q, t in self.target.items()]
        else:
            conditions += [
                "No fractions give g = t. With G[m] the likelihood of m, the minimum is where",
                "margin[m] = sum of G[m][q] log(g[q] / t[q]) - D"
                + " + the multipliers' terms" * bool(self._constraints),
                "is 0 wherever x[m] > 0, and at least 0 elsewhere.",
            ]
        solution = [equals(f"x[{name}]", value) for name, value in self.items()]
        solution += [equals(f"g[{q}]", value) for q, value in self.aggregate.items()]
        solution += [equals("D", self.distance), *self._notes()]
        if self.certificate is not None:
            proof = repr(self.certificate)
        elif self._chosen:
            proof = "None: nothing was minimised."
        elif self.conditions is sp.false:
            proof = "What is given rules out D = 0. With numbers, the minimum is certified."
        else:
            proof = "D = 0." if self.conditions is sp.true else f"D = 0 where {self.conditions}."
        return lay_out(
            objective=objective, conditions=conditions, solution=solution, certificate=[proof]
        )

    def _notes(self) -> list[str]:
        if self.unique is False:
            see = "; see .family" * self._is_proved
            return [f"Other fractions do as well{see}. These have the greatest entropy."]
        if self.unique is True:
            return []
        return [
            f"Unique where {self.unique if self._answer.regular is None else self._answer.regular}."
        ]

    @property
    def summary(self) -> str:
        """The distance and whether the fractions are unique, in a few words."""
        if self.conditions is sp.false:
            return "at a positive distance"
        if self.conditions is not sp.true:
            return f"at distance 0 where {self.conditions}"
        if not isinstance(self.unique, bool):
            return "at distance 0"
        kind = "fractions given" if self._chosen else "unique" if self.unique else "not unique"
        return f"at distance {show(self.distance)}, {kind}"

    def _table(self) -> Table:
        headers, rows = ["component", "fraction"], [[*item] for item in self.items()]
        tied = self.unique is False and self._is_proved
        if tied and len(self) <= _MOST_RANGES_SHOWN:
            headers += ["least", "greatest"]
            rows = [[*row, *self.family.ranges[row[0]]] for row in rows]
        where = [f"Where {constraint.text}." for constraint in self._constraints]
        return Table(
            headers, rows, f"Split {self.summary}", where + self._given.notes + self._notes()
        )


def read_components(components: object) -> dict[Hashable, Any]:
    """Return the components by name, unread."""
    refuse_results(components, "the components")
    given = labelled(components, "the components", (MAX_COMPONENTS, "components"))
    if not given:
        raise InputError("There are no components. A split needs at least one.")
    return given


def split_rows(
    names: tuple[Hashable, ...],
    outcomes: Outcomes,
    target: Sequence[Scalar],
    rows: Rows,
    where: object = None,
    fractions: object = None,
    given: object = None,
) -> Split:
    """Split a target into rows. Those are read already, and the other arguments are not."""
    require_at_most(len(names) * len(outcomes), MAX_ENTRIES, "components times outcomes")
    constraints: tuple[LinearConstraint, ...] = ()
    chosen = None if fractions is None else read_shares(fractions, names)
    if where is None and given is None:
        return Split(names, outcomes, tuple(target), rows, constraints, chosen)
    exact = () if isinstance(rows, FloatRows) else rows
    symbols = set().union(*map(symbols_in, (target, *exact, chosen or ())))
    assumptions = Assumptions.read(given, symbols)
    if where is not None:
        if fractions is not None:
            raise InputError(
                "Give fractions= or where=, not both: given fractions are not solved for."
            )
        constraints = Cells(CellEvents(names), [*assumptions.symbols, *symbols]).read([where])
    return Split(names, outcomes, tuple(target), rows, constraints, chosen, assumptions)


def require_used(splits: Iterable[Split], others: Iterable[Symbol] = ()) -> None:
    """Refuse a name in `given=` that is neither in the splits nor one of `others`."""
    assumed, used = set(), set(others)
    for split in splits:
        assumed |= split._given.symbols
        used |= split._own_symbols
    require_known(assumed, used, "given=")


def solve_split(
    target: Likelihood,
    components: Data,
    *,
    where: ConstraintLike | None = None,
    given: Given | None = None,
) -> Split:
    """Return the fractions of `components` whose mixture is nearest to `target`.

    With fractions x and likelihoods G, the aggregate is g = x G, and the distance is the
    Kullback-Leibler divergence sum_q g[q] log(g[q] / target[q]). The result is exact, and proved to
    be the minimum. If several splits tie, it is the one of greatest entropy.

    Parameters
    ----------
    target
        A likelihood: the probability of 1 out of 0 and 1, a sequence, or a mapping from outcomes.
    components
        A mapping of likelihoods, or a sequence of them indexed from 0.
    where
        Linear constraints on the fractions.
    given
        Relations that the symbols are known to satisfy. Formulas lose the cases that they rule out.

    Examples
    --------
    >>> cows = {"careless": 0.9, "careful": 0.025}
    >>> solve_split(0.2, cows)["careless"]
    1/5
    >>> solve_split(0.2, cows, where="careless <= 0.1").aggregate[1]
    9/80
    >>> solve_split("t", ["a", "b"], given="b < t < a")[0]
    (-b + t)/(a - b)
    """
    parts = read_components(components)
    widest = max(map(length_hint, filter(is_collection, (target, *parts.values()))), default=0)
    require_at_most(widest * len(parts), MAX_ENTRIES, "components times outcomes")
    split = split_rows(tuple(parts), *read_rows(target, parts), where, given=given)
    if given is not None:
        require_used([split])
    return split


def solve_component(target: Likelihood, components: Data, fractions: Data) -> Expr | FrozenDict:
    """Return the likelihood that one component needs, for the mixture to equal `target`.

    The answer is one number for outcomes 0 and 1, and otherwise a mapping.

    Parameters
    ----------
    target, components
        As in `solve_split`. The missing component is None, or is named only in `fractions`.
    fractions
        The fraction of each component.

    Examples
    --------
    >>> solve_component(0.2, {"careless": 0.9}, {"careless": 0.2, "careful": 0.8})
    1/40
    """
    given, labels = read_components(components), labelled(fractions, "the fractions")
    if all(value is not None for value in given.values()):
        named = {str(name).casefold() for name in given}
        extra = labels if has_labels(fractions, given) else list(labels)[len(given) :]
        given |= {name: None for name in extra if str(name).casefold() not in named}
    missing = [name for name, value in given.items() if value is None]
    if len(missing) != 1:
        raise InputError(
            f"Just one component must lack a likelihood, and {len(missing)} do"
            + (f": {listing(missing)}." if missing else ". Mark it with None.")
        )
    (name,) = missing
    shares = dict(zip(given, read_shares(fractions, list(given)), strict=True))
    share = shares.pop(name)
    if not share:
        raise InputError(f"The fraction of {name!r} is 0, so nothing fixes its likelihood.")
    outcomes, wanted, rows = read_rows(target, {other: given[other] for other in shares})
    row = [(t - dot(shares.values(), (r[q] for r in rows))) / share for q, t in enumerate(wanted)]
    for outcome, probability in zip(outcomes, row, strict=True):
        if not has_symbols([probability]) and probability < 0:
            raise InputError(
                f"No likelihood of {name!r} gives the target: outcome {outcome!r} would need the "
                f"chance {probability}. The others already give it too much; lower their fractions."
            )
    found = as_given(row, outcomes)
    return FrozenDict(found.items(), "outcome") if isinstance(found, dict) else dependable(found)
