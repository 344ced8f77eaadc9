"""A partition of hypotheses: updating, prediction and theory change."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from exact_bayes.data.counting import count_characters
from exact_bayes.data.inputs import Data, Likelihood
from exact_bayes.data.reading import labelled
from exact_bayes.entropy.assumptions import Given, listed_once
from exact_bayes.entropy.constraints import ConstraintLike
from exact_bayes.entropy.projection import Projection, project
from exact_bayes.entropy.split import Split, require_used
from exact_bayes.entropy.substitution import Substitution
from exact_bayes.exact.display import Table
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.implicit import dependable, plain
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import ONE, Scalar, scalar, to_expr
from exact_bayes.exact.mapping import FrozenDict
from exact_bayes.exact.names import listing
from exact_bayes.exact.numbers import Number
from exact_bayes.exact.ratios import shortest
from exact_bayes.models.hypothesis_weights import BasePartition
from exact_bayes.models.observations import (
    Outcomes,
    Tally,
    read_counts,
    read_sequence,
)
from exact_bayes.partitions.algebra import (
    from_node,
    probabilities_within,
    read_conditional,
    read_event,
)
from exact_bayes.partitions.awareness import add_hypothesis, add_outcome
from exact_bayes.partitions.changes import (
    Change,
    claim_names,
    into_chains,
    merge_equal,
    refine,
    revision,
    reweigh,
    supplant,
)
from exact_bayes.partitions.events import Event
from exact_bayes.partitions.hypotheses import (
    WeightedHypothesis,
    read_carnap,
    read_models,
    read_named,
    read_prior,
)
from exact_bayes.partitions.state import (
    HistoryStep,
    State,
    linked,
    observed,
    require_short,
    unlinked,
)
from exact_bayes.partitions.substitution import substituted, symbols_of
from exact_bayes.partitions.table import tabulate
from exact_bayes.partitions.trace import Trace
from exact_bayes.partitions.weights import value_of, wrap


class Partition(BasePartition):
    """Hypotheses with their likelihoods. It reads as a mapping of name -> probability.

    Nothing changes a partition: `update`, `split` and the rest return a new one.

    Parameters
    ----------
    likelihoods
        By hypothesis: the probability of 1 out of 0 and 1, a sequence over the outcomes 0..K-1, a
        mapping from named outcomes, a `Markov` chain, or a `Beta` or `Dirichlet` continuum.
    prior
        The hypotheses' probabilities, which default to equal ones.

    Examples
    --------
    >>> herd = Partition({"untreated": 0.4, "treated": 0.2})
    >>> seen = herd.update("11111")
    >>> seen["treated"], seen.predict(1)
    (1/33, 13/33)
    >>> seen.split("treated", {"careless": 0.9, "careful": 0.025})["careless"]
    1/165
    """

    _noun = "hypothesis"
    _state: State
    #: The steps that led here, as nested pairs (earlier, last step). The first is a state.
    _history: Any

    def __init__(self, likelihoods: Data, prior: Data | None = None) -> None:
        given = read_named(likelihoods, "the likelihoods")
        outcomes, models = read_models(given)
        priors = read_prior(prior, tuple(given))
        state = State.start(outcomes, tuple(map(WeightedHypothesis.new, given, models, priors)))
        self._set(_state=state, _history=(None, state), identity=os.urandom(16))

    @classmethod
    def carnap(
        cls, weight: Number, outcomes: Data = (0, 1), prior: Likelihood | None = None
    ) -> Partition:
        """Return Carnap's continuum, which predicts (n_q + weight * prior[q]) / (n + weight).

        Parameters
        ----------
        weight
            His lambda. With two outcomes, 2 gives Laplace's rule of succession.
        outcomes, prior
            What can be observed, and the first prediction, which defaults to an equal one.

        Examples
        --------
        >>> Partition.carnap(2).update("1101").predict(1)
        2/3
        """
        names, model = read_carnap(weight, outcomes, prior)
        state = State.start(names, (WeightedHypothesis.new("open", model, ONE),))
        return _restore(state, [state])

    def _next(self, state: State, step: HistoryStep) -> Partition:
        return _restore(state, [step], self._history)

    def __reduce__(self) -> tuple[object, ...]:
        return (
            _restore,
            (self._state, unlinked(self._history)),
            {"identity": self.identity},
        )

    def _content(self) -> Hashable:
        state = self._state
        return state.outcomes, frozenset(zip(self, state.models, self.values(), strict=True))

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._state.places)

    def __len__(self) -> int:
        return len(self._state.places)

    def __contains__(self, name: object) -> bool:
        try:
            return self._state.place_of(name) is not None
        except InputError:
            return False

    def members(self, name: Hashable | Event) -> list[Hashable]:
        """Return the present hypotheses that make up a present or former one, or a formula of them.

        Parameters
        ----------
        name
            A hypothesis's name, an `Event`, or a formula such as 'a or b'.

        Examples
        --------
        >>> Partition({"coin": 0.5}).split("coin", {"low": 0.2, "high": 0.6}).members("coin")
        [('coin', 'low'), ('coin', 'high')]
        """
        if isinstance(name, Hashable) and name in self._state.places:
            return [name]
        event, given = read_event(name, self._state.hypotheses)
        shares = self._within(event)
        if given is not None or any(share != 0 and share != 1 for share in shares):
            raise InputError(f"{name!r} is not a set of the present hypotheses, {listing(self)}.")
        return [key for key, share in zip(self, shares, strict=True) if share == 1]

    def _current(self, name: object) -> int:
        place = self._state.place_of(name)
        if place is None:
            raise InputError(f"{name!r} has been changed already. Now there are {listing(self)}.")
        return place

    def __getitem__(self, name: Hashable) -> Expr:
        place = self._state.place_of(name)
        if place is None:
            return self.probability(Event.hypothesis(name))
        return self._state.probability(place)

    @property
    def outcomes(self) -> Outcomes:
        """What can be observed."""
        return self._state.outcomes

    @property
    def time(self) -> int:
        """How many observations have been seen, across all changes."""
        return self._state.time

    @property
    def likelihoods(self) -> FrozenDict:
        """The law that each hypothesis gives to the observations still to come."""
        distributions = (model.public(self.outcomes) for model in self._state.models)
        return FrozenDict(zip(self, distributions, strict=True), "hypothesis")

    @cached_property
    def evidence(self) -> Expr:
        """The probability of the observations seen, in their order, across all changes."""
        steps = unlinked(self._history)
        stages = [step[0] for step in steps if isinstance(step, tuple)] + [self._state]
        product = sp.Mul(*(plain(stage.evidence()) for stage in stages))
        return shortest(product) if stages[1:] and product.free_symbols else dependable(product)

    @property
    def changes(self) -> tuple[Change, ...]:
        """The changes of partition so far, oldest first."""
        return tuple(step[1] for step in unlinked(self._history) if isinstance(step, tuple))

    @property
    def splits(self) -> FrozenDict:
        """The `Split` of each hypothesis that has been split."""
        return FrozenDict((item for c in self.changes for item in c.splits.items()), "hypothesis")

    def _tally(self, data: object, counts: object, tally: Tally) -> tuple[Tally, HistoryStep]:
        if (data is None) == (counts is None):
            raise InputError("Give either the observations or counts=, and not both.")
        step: HistoryStep
        if counts is None:
            step = read_sequence(data, self.outcomes)
            tally = tally.plus(count_characters(step, len(self.outcomes)), step)
        elif tally.runs:
            raise InputError("A Markov hypothesis needs the observations in order, not counts=.")
        else:
            step = read_counts(counts, self.outcomes)
            tally = tally.plus(step)
        return tally, step

    def update(self, data: Hashable | Data = None, *, counts: Data | None = None) -> Partition:
        """Condition on observations: a string, list, array or Series of them, or `counts=`.

        Parameters
        ----------
        data
            One outcome, or several in order.
        counts
            How often each outcome was seen, where the order does not matter.

        Examples
        --------
        >>> Partition({"untreated": 0.4, "treated": 0.2}).update(counts={1: 5})["treated"]
        1/33
        """
        tally, step = self._tally(data, counts, self._state.tally)
        state = replace(self._state, tally=tally)
        live = [h.model for h in state.hypotheses if h.prior]
        if not [model for model in live if model.allows(tally)]:
            seen = listing(self.outcomes[place] for place in tally.counts)
            raise InputError(
                f"Every hypothesis rules out these observations (of {seen}), so there is no "
                "posterior. Check the data, or add a hypothesis that allows them."
            )
        if len(self) > 1:
            require_short(live, tally)
        return self._next(state, step)

    def predict(self, data: Hashable | Data = None) -> Expr | FrozenDict:
        """Return the probability that an outcome, or a whole sequence, comes next.

        With no argument, return the probability of each outcome.

        Parameters
        ----------
        data
            One outcome, or several in order.

        Examples
        --------
        >>> herd = Partition({"untreated": 0.4, "treated": 0.2})
        >>> herd.predict(1), herd.predict("11"), herd.predict()
        (3/10, 1/10, {0: 7/10, 1: 3/10})
        """
        state = self._state
        if data is None:
            return FrozenDict(zip(self.outcomes, state.predictions, strict=True), "outcome")
        tally, _ = self._tally(data, None, Tally.empty(state.tally.runs))
        if tally.length == 1:
            return state.prediction(next(iter(tally.counts)))
        require_short(state.models, tally)
        return state.mean(
            [value_of(m.factors(tally)) if m.allows(tally) else 0 * ONE for m in state.models]
        )

    def _within(self, event: Event) -> list[Scalar]:
        state = self._state
        return probabilities_within(
            event,
            state.hypotheses,
            state.models,
            self.outcomes,
            self.time,
            partial(observed, self._history),
        )

    def probability(self, event: Event | Hashable, given: Event | Hashable = None) -> Expr:
        """Return the probability of an `Event`, of a present or former hypothesis, or of a formula.

        In a formula, `Q3 = 1` says that observation 3 is 1. Those already seen are certain.

        Parameters
        ----------
        event
            What is asked about.
        given
            A condition, in any of the same forms.

        Examples
        --------
        >>> herd = Partition({"untreated": 0.4, "treated": 0.2})
        >>> herd.probability("treated and Q1 = 1"), herd.probability("Q2 = 1", given="Q1 = 1")
        (1/10, 1/3)
        """
        state = self._state
        asked, condition = read_conditional(event, given, state.hypotheses)
        if condition is None:
            return state.mean(self._within(asked))
        below = state.mean(self._within(condition))
        if below == 0:
            raise InputError(f"The condition {condition!r} has probability 0.")
        return dependable(plain(state.mean(self._within(asked & condition))) / plain(below))

    def trace(self, *steps: Hashable | Data | Callable[[Partition], Partition]) -> Trace:
        """Tabulate the probabilities and predictions, one observation at a time.

        Each step is some observations, or a function that changes the partition. With no steps,
        the table runs over this partition's whole past, across its changes.

        Parameters
        ----------
        *steps
            Observations and changes, in order.

        Examples
        --------
        >>> Partition({"untreated": 0.4, "treated": 0.2}).trace("11").probabilities["treated"]
        (1/2, 1/3, 1/5)
        """
        end = self
        for step in steps:
            end = step(end) if callable(step) else end.update(step)
            if not isinstance(end, Partition):
                raise InputError(f"A step of a trace must return a Partition, not {end!r:.60}.")
        history, known = unlinked(end._history), unlinked(self._history)
        if len(history) < len(known) or history[len(known) - 1] is not known[-1]:
            raise InputError("A step of a trace must change the partition that it is given.")
        return Trace(
            self if steps else _restore(known[0], known[:1]), history[len(known) if steps else 1 :]
        )

    def _changed(
        self,
        hypotheses: Sequence[WeightedHypothesis],
        text: str,
        splits: Mapping[Hashable, Split] | None = None,
        projection: Projection | None = None,
        outcomes: Outcomes = (),
    ) -> Partition:
        if splits and any(split.given for split in splits.values()):
            require_used(splits.values(), self.free_symbols)
        state = State.start(outcomes or self.outcomes, claim_names(hypotheses), self.time)
        change = Change(
            self.time, text, FrozenDict((splits or {}).items(), "hypothesis"), projection
        )
        return self._next(state, (self._state, change, state))

    def split(
        self,
        name: Hashable,
        components: Data,
        *,
        fractions: Data | None = None,
        where: ConstraintLike | None = None,
        given: Given | None = None,
    ) -> Partition:
        """Split a hypothesis into children, keyed (name, child), which share its probability.

        Parameters
        ----------
        name
            The hypothesis to split.
        components, where, given
            As in `solve_split`, which finds the fractions.
        fractions
            Fractions to use in place of those.

        Examples
        --------
        >>> Partition({"coin": 0.5}).split("coin", {"low": 0.2, "high": 0.6})["high"]
        3/4
        """
        return self.refine(
            {name: components}, fractions={name: fractions}, where={name: where}, given=given
        )

    def refine(
        self,
        cells: Data,
        *,
        fractions: Data | None = None,
        where: Data | None = None,
        prior: Data | None = None,
        given: Given | None = None,
    ) -> Partition:
        """Cross this partition with a second: `cells[old][new]` is the likelihood of (old, new).

        Parameters
        ----------
        cells
            Each old hypothesis is split by its own minimisation, and one left out stays whole.
        fractions, where
            As in `split`, but mappings by old hypothesis.
        prior
            The probabilities of the new partition. Without it, each old hypothesis keeps its own.
        given
            What the symbols are known to satisfy.

        Examples
        --------
        >>> cells = {"a": {"x": 0.1, "y": 0.5}, "b": {"x": 0.5, "y": 0.9}}
        >>> Partition({"a": 0.2, "b": 0.6}).refine(cells).probability("x")
        3/4
        """
        plans, shares, limits = (
            {self._current(name): value for name, value in labelled(mapping, what).items()}
            for mapping, what in (
                (cells, "the cells"),
                ({} if fractions is None else fractions, "fractions="),
                ({} if where is None else where, "where="),
            )
        )
        if not plans or (shares.keys() | limits.keys()) - plans.keys():
            raise InputError("The cells must name each hypothesis that is to be split.")
        old, premises = self._state.settled(), listed_once(given) or None
        return self._changed(*refine(old, self.outcomes, plans, shares, limits, prior, premises))

    def merge(self) -> Partition:
        """Merge the hypotheses whose likelihoods are equal. Their old names can still be asked for.

        >>> dict(Partition({"a": 0.5, "b": 0.5, "c": 0.1}).merge())
        {'a or b': 2/3, 'c': 1/3}
        """
        merged = merge_equal(self._state.settled())
        return (
            self if len(merged) == len(self) else self._changed(merged, "merged equal likelihoods.")
        )

    def replace(
        self,
        likelihoods: Data,
        *,
        where: ConstraintLike | None = None,
        prior: Data | None = None,
        given: Given | None = None,
    ) -> Partition:
        """Replace the hypotheses with new ones: each old one is split into them, and they merge.

        Parameters
        ----------
        likelihoods, where, given
            The components, the constraints and the premises of each split.
        prior
            The new probabilities. With it the old ones are dropped, and with them the old names.

        Examples
        --------
        >>> Partition({"a": 0.2, "b": 0.6}).replace({"low": 0.1, "high": 0.9})["high"]
        3/8
        """
        old, premises = self._state.settled(), listed_once(given) or None
        return self._changed(*supplant(old, self.outcomes, likelihoods, where, prior, premises))

    def add(
        self,
        name: Hashable = None,
        likelihood: Any = None,
        *,
        probability: Number | Data,
        outcome: Hashable = None,
    ) -> Partition:
        """Bring in a new hypothesis, or a new outcome. The old ones keep their ratios.

        Parameters
        ----------
        name, likelihood
            The new hypothesis. If it lists further outcomes, the old hypotheses rule those out.
        probability
            That of the new hypothesis, now. Or the chance of the new outcome: one number, or one
            for each hypothesis. It is below 1.
        outcome
            The new outcome, in place of a hypothesis.

        Examples
        --------
        >>> herd = Partition({"untreated": 0.4, "treated": 0.2}).update("1")
        >>> dict(herd.add("vaccinated", 0.05, probability=0.1))
        {'untreated': 3/5, 'treated': 3/10, 'vaccinated': 1/10}
        >>> herd.add(outcome="sold", probability=0.1).predict()
        {0: 3/5, 1: 3/10, 'sold': 1/10}
        """
        old = self._state.settled()
        if outcome is None and name is not None and likelihood is not None:
            outcomes, *grown = add_hypothesis(old, self.outcomes, name, likelihood, probability)
        elif outcome is not None and name is None and likelihood is None:
            outcomes, *grown = add_outcome(old, self.outcomes, outcome, probability)
        else:
            raise InputError("Give a new hypothesis's name and its likelihood, or else outcome=.")
        return self._changed(*grown, outcomes=outcomes)  # type: ignore[arg-type, misc]

    def to_markov(self, name: Hashable = None) -> Partition:
        """Change a Beta continuum of frequencies into one of two-state Markov chains.

        Each frequency is split over the chains that have it, all at distance 0. The result prints
        the prior that is chosen over them. `name` is needed only if there are several continua.

        Parameters
        ----------
        name
            The continuum to change.

        Examples
        --------
        >>> chains = Partition.carnap(2).to_markov().update("0101010101")
        >>> round(float(chains.predict(0)), 3)
        0.83
        """
        place = None if name is None else self._current(name)
        return self._changed(*into_chains(self._state.settled(), self.outcomes, place))

    def revise(
        self,
        *constraints: ConstraintLike,
        events: Data | None = None,
        variables: Data | None = None,
        given: Given | None = None,
    ) -> Partition:
        """Return the nearest partition that meets the constraints. See `min_cross_entropy`.

        Parameters
        ----------
        *constraints, events, variables, given
            As for `min_cross_entropy`.
        """
        hypotheses = self._state.settled()
        projection = project(
            {name: h.prior for name, h in zip(self, hypotheses, strict=True)},
            constraints,
            events,
            variables,
            given,
            lambda event: [scalar(to_expr(share)) for share in self._within(from_node(event))],
            self.free_symbols,
        )
        priors = [wrap(plain(value)) for value in projection.values()]
        return self._changed(reweigh(hypotheses, priors), revision(projection), None, projection)

    @property
    def free_symbols(self) -> set[Symbol]:
        """The symbols that `subs` can replace, those of former hypotheses included."""
        return symbols_of(unlinked(self._history))

    def subs(self, *values: Any, **named: Any) -> Partition:
        """Put values in for symbols, by name, here and in the whole past. See `Split.subs`.

        Parameters
        ----------
        *values, **named
            As for `Split.subs`.

        Examples
        --------
        >>> seen = Partition({"untreated": "u", "treated": "t"}).update("11111")
        >>> seen.subs(u=0.4, t=0.2)["treated"]
        1/33
        """
        chosen = Substitution.read(values, named, self.free_symbols)
        return _restore(*substituted(unlinked(self._history), self._state, chosen))

    def _table(self) -> Table:
        return tabulate(self._state, self.changes)

    def to_pandas(self) -> Any:
        """Return the hypotheses as a DataFrame of exact values."""
        return tabulate(self._state, self.changes, exact=True).to_pandas()


def _restore(state: State, steps: Sequence[HistoryStep], earlier: Any = None) -> Partition:
    return Partition._of(_state=state, _history=linked(steps, earlier), identity=os.urandom(16))
