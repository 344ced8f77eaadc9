"""Revise probabilities as little as constraints allow."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from exact_bayes.data.atoms import atoms_of
from exact_bayes.data.inputs import Data
from exact_bayes.data.reading import labelled
from exact_bayes.entropy.assumptions import AssumedValues, Assumptions, Given
from exact_bayes.entropy.certificate import (
    Explanation,
    OptimalityCertificate,
    equals,
    lay_out,
    linear_text,
)
from exact_bayes.entropy.constraints import Cells, ConstraintLike, LinearConstraint, parameters_in
from exact_bayes.entropy.events import CellEvents
from exact_bayes.entropy.kinematics import Formulas, closed_projection
from exact_bayes.entropy.shortcut import Shortcut, quick_projection
from exact_bayes.entropy.solution import ZERO_PRIOR, Solution
from exact_bayes.entropy.substitution import Substitution, require_known, symbols_in
from exact_bayes.exact.display import Table, show
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.linear import Row, Scalar, has_symbols, to_expr
from exact_bayes.exact.mapping import FrozenDict, FrozenMapping
from exact_bayes.models.hypothesis_weights import BasePartition
from exact_bayes.models.likelihoods import read_distribution

MAX_CELLS = 10_000


class Projection(FrozenMapping):
    """The distribution nearest to a prior under constraints: a mapping of cell -> probability.

    Made by `min_cross_entropy`.

    >>> revised = min_cross_entropy({"a": 0.2, "b": 0.2, "c": 0.6}, "a + c = 1")
    >>> revised["a"], revised.distance
    (1/4, log(5/4))
    """

    _noun = "cell"
    _names: tuple[Hashable, ...]
    _prior: tuple[Scalar, ...]
    _constraints: tuple[LinearConstraint, ...]
    _events: CellEvents
    _given: Assumptions
    _answer: Solution | Shortcut | Formulas

    def __init__(
        self,
        events: CellEvents,
        prior: tuple[Scalar, ...],
        constraints: tuple[LinearConstraint, ...],
        given: Assumptions,
    ) -> None:
        names = events.names
        self._set(
            _names=names, _events=events, _prior=prior, _constraints=constraints, _given=given
        )
        if any(map(has_symbols, (prior, *((*c.weights, c.bound) for c in constraints)))):
            self._set(_answer=closed_projection(names, prior, constraints, given))
        else:
            AssumedValues(given, ())  # refuses what cannot hold
            allowed = [j for j, probability in enumerate(prior) if probability]
            solve = partial(Solution, names, None, list(prior), constraints, allowed, ZERO_PRIOR)
            self._set(_answer=quick_projection(list(prior), constraints, allowed, solve))

    def _content(self) -> tuple[Any, ...]:
        return self._names, self._prior, self._constraints, self._given

    def __reduce__(self) -> tuple[object, ...]:
        return Projection, (self._events, self._prior, self._constraints, self._given)

    @cached_property
    def _values(self) -> Mapping[Hashable, Expr]:
        return dict(zip(self._names, self._answer.values, strict=True))

    @property
    def prior(self) -> FrozenDict:
        """The probabilities before the revision."""
        return FrozenDict(zip(self._names, map(to_expr, self._prior), strict=True), "cell")

    @property
    def distance(self) -> Expr:
        """The Kullback-Leibler divergence from the prior, in nats."""
        return self._answer.distance

    @property
    def conditions(self) -> Any:
        """What the symbols must satisfy, beyond what is given, for the formulas to hold."""
        return self._answer.conditions

    @property
    def free_symbols(self) -> set[Symbol]:
        """The symbols that `subs` can replace."""
        return symbols_in(self._prior).union(
            self._given.symbols, *(constraint.symbols for constraint in self._constraints)
        )

    def subs(self, *values: Any, **named: Any) -> Projection:
        """Put values in for symbols, by name, and solve again. See `Split.subs`.

        Parameters
        ----------
        *values, **named
            As for `Split.subs`.

        Examples
        --------
        >>> min_cross_entropy([0.2, 0.2, 0.6], "P(0 or 1) = q").subs(q=0.8)[0]
        2/5
        """
        chosen = Substitution.read(values, named, self.free_symbols)
        given, prior = self._given.subs(chosen), chosen.chances(self._prior, "the prior")
        constraints = tuple(constraint.subs(chosen) for constraint in self._constraints)
        return Projection(self._events, prior, constraints, given)

    def probability(self, event: Hashable | Data, given: Hashable | Data = None) -> Expr:
        """Return the revised probability of an event.

        Parameters
        ----------
        event, given
            A cell, a list of cells, or an event as constraints write it. `given` is a condition.

        Examples
        --------
        >>> revised = min_cross_entropy({"a": 0.1, "b": 0.3, "c": 0.6}, "c = 0.2")
        >>> revised.probability("a or c"), revised.probability("a", given="not c")
        (2/5, 1/4)
        """
        cells, *conditions = self._events.read(event)
        if given is not None:
            extra, *nested = self._events.read(given)
            if nested:
                raise InputError(f"The condition {given!r} has a condition of its own. Use 'and'.")
            conditions.append(extra)
        within = set.intersection(*conditions) if conditions else None
        found = self._answer.probability(cells if within is None else cells & within, within)
        if found is None:
            raise InputError(f"The condition on {event!r} has probability 0.")
        return found

    @cached_property
    def certificate(self) -> OptimalityCertificate | None:
        """The proved optimality conditions, or None with symbols."""
        answer = self._answer
        return None if isinstance(answer, Formulas) else OptimalityCertificate._of(answer.solution)

    def explain(self) -> Explanation:
        """Return the derivation as text: objective, conditions, solution and certificate.

        >>> "x[a] = 3/4 = 0.75" in min_cross_entropy({"a": 0.5, "b": 0.5}, "a = 3b").explain()
        True
        """
        rules = [
            f"{c.text}, that is {linear_text(c.weights, self._names)} {c.op} {c.bound}"
            for c in self._constraints
        ]
        return lay_out(
            objective=["Minimise D = sum of x[c] log(x[c] / prior[c]) over the cells c."],
            conditions=[
                "The probabilities x are not negative and sum to 1.",
                *rules,
                "At the minimum, x is the prior times exp(-sum of multiplier * weight), rescaled.",
            ],
            solution=[*(equals(f"x[{n}]", x) for n, x in self.items()), equals("D", self.distance)],
            certificate=[
                repr(self.certificate)
                if self.certificate
                else "The constraints fix the ratios within groups of cells.",
                *self.notes,
            ],
        )

    @property
    def summary(self) -> str:
        """The constraints and the distance, in a few words."""
        texts = ", ".join(constraint.text for constraint in self._constraints) or "no constraint"
        return f"under {texts}, at distance {show(self.distance)}"

    @property
    def notes(self) -> list[str]:
        """What is given about the symbols, and what else they must satisfy."""
        return self._given.notes + [f"Where {self.conditions}."] * (self.conditions is not sp.true)

    def _table(self) -> Table:
        rows = zip(self._names, self.prior.values(), self.values(), strict=True)
        title = f"Least change {self.summary}"
        return Table(["cell", "prior", "probability"], rows, title, self.notes)


def project(
    prior: Mapping[Hashable, Scalar],
    constraints: Sequence[object],
    events: object,
    variables: object,
    given: object,
    probability_of: Callable[[Node], Row] | None = None,
    known: Collection[Symbol] = (),
) -> Projection:
    """Read constraints and meet them.

    `probability_of` weighs an event within each cell, and may bring in the `known` symbols.
    """
    require_at_most(len(prior), MAX_CELLS, "cells")
    names, probabilities = tuple(prior), tuple(prior.values())
    symbols = [*parameters_in(constraints, names), *known, *symbols_in(probabilities)]
    assumptions = Assumptions.read(given, symbols)
    cells = CellEvents(names, events, variables)
    reader = Cells(cells, [*assumptions.symbols, *symbols], probability_of, new_symbols=True)
    read = reader.read(constraints)
    if assumptions:
        used = symbols_in(probabilities).union(known, *(constraint.symbols for constraint in read))
        require_known(assumptions.symbols, used, "given=")
    return Projection(cells, probabilities, read, assumptions)


def min_cross_entropy(
    prior: Data,
    *constraints: ConstraintLike,
    events: Data | None = None,
    variables: Data | None = None,
    given: Given | None = None,
) -> Any:
    """Return the distribution that meets the constraints and is nearest to `prior`.

    Nearest means the least Kullback-Leibler divergence sum_c x[c] log(x[c] / prior[c]).
    Conditioning and Jeffrey's rule are special cases. The result is exact, and proved optimal.

    Parameters
    ----------
    prior
        A mapping, a sequence or a model from `find_model`, which gives a `Projection`; or a
        `Partition`, which gives the revised `Partition`.
    *constraints
        Each is a linear equation or inequality in the cells' names, `P(event)`, `P(event | event)`
        and `E(formula)`, or a mapping of event -> probability.
    events
        Names for sets of cells.
    variables
        Names for a number in each cell.
    given
        Relations that the symbols are known to satisfy. A name in them is a symbol.

    Examples
    --------
    >>> min_cross_entropy({"a": 0.25, "b": 0.25, "c": 0.5}, "P(a or b) = 0.8")["a"]
    2/5
    >>> min_cross_entropy({0: "1/3", 1: "1/3", 2: "1/3"}, "E(X) = 10/7")[2]
    4/7
    """
    if isinstance(prior, BasePartition):
        return prior.revise(*constraints, events=events, variables=variables, given=given)
    cells = labelled(atoms_of(prior), "the prior", (MAX_CELLS, "cells"))
    return project(read_distribution(cells, "the prior"), constraints, events, variables, given)
