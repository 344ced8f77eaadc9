"""What a hypothesis says about the next observation: constant chances, or a Markov chain."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from typing import Any, Protocol

from flint import fmpq
from sympy import Add, Expr

from exact_bayes.exact.display import Displayed, Table
from exact_bayes.exact.errors import InputError, UnknownNameError
from exact_bayes.exact.implicit import ImplicitNumber
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.linear import (
    ONE,
    ZERO,
    Row,
    Scalar,
    Surd,
    row_reduce,
    scalar,
    to_expr,
    total,
)
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import is_collection, labelled, read_probabilities, read_probability
from exact_bayes.models.observations import Outcomes, Tally, read_sequence

MAX_CONTEXTS = 4096
MAX_STATIONARY_CONTEXTS = 512

#: A product, as pairs of a base and a whole exponent.
Factors = list[tuple[Scalar, int]]
Chances = dict[Hashable, Scalar]

_SCALE = 10**12  # a float with at most 12 decimals is that decimal


def _plain_chance(value: Any) -> fmpq | None:
    """Read the commonest forms of a probability without building a SymPy number."""
    if isinstance(value, float):
        if 0 <= value <= 1 and (scaled := round(value * _SCALE)) / _SCALE == value:
            return fmpq(scaled, _SCALE)
    elif type(value) in (int, Fraction) or getattr(value, "is_Rational", False):
        top, bottom = value.numerator, value.denominator
        if 0 <= top <= bottom:
            return fmpq(top, bottom)
    return None


def read_distribution(values: object, what: str) -> Chances:
    """Read probabilities that sum to 1, by label."""
    given = labelled(values, what)
    plain = list(map(_plain_chance, given.values()))
    if all(chance is not None for chance in plain) and total(plain) == 1:
        return dict(zip(given, plain, strict=True))
    exact = [value for value in given.values() if isinstance(value, Expr) and value.is_number]
    implicit = len(exact) == len(given) and any(value.has(ImplicitNumber) for value in exact)
    if implicit and not scalar(Add(*exact, -1)):  # only `scalar` can see that these sum to 1
        return {label: scalar(read_probability(value, what)) for label, value in given.items()}
    return {label: scalar(chance) for label, chance in read_probabilities(given, what).items()}


def read_shares(
    shares: object, names: Sequence[Hashable], what: str = "the fractions", noun: str = "component"
) -> tuple[Scalar, ...]:
    """Read a distribution over `names`, by name or in their order."""
    read = read_distribution(shares, what)
    positional = not hasattr(shares, "items")
    if not positional:
        known = set(names)
        read = {k if k in known else find_name(k, names, noun): value for k, value in read.items()}
        if missing := [name for name in names if name not in read]:
            raise InputError(f"There is no value for {listing(missing)} in {what}. Give 0 if so.")
    if len(read) != len(names):
        raise InputError(f"There are {len(read)} values in {what}, for {listing(names)}.")
    return tuple(read.values() if positional else map(read.__getitem__, names))


def read_likelihood(value: object, what: str) -> Chances:
    """Read the chance of outcome 1 out of 0 and 1, a sequence of chances, or a mapping of them."""
    chance = _plain_chance(value)
    if chance is None:
        if is_collection(value):
            refuse_results(value, what)
            return read_distribution(value, what)
        number = read_probability(value, what)
        return {0: scalar(1 - number), 1: scalar(number)}
    return {0: 1 - chance, 1: chance}


def refuse_results(value: object, what: str) -> None:
    """Refuse a partition or a split, whose values are probabilities of hypotheses."""
    if getattr(value, "_weighs_hypotheses", False):
        name = type(value).__name__
        raise InputError(
            f"A {name} cannot serve as {what}: it reads as the probabilities of its hypotheses. "
            "Pass its .likelihoods, or dict(...) of it if those probabilities are what you mean."
        )


def shared_outcomes(listed: Mapping[str, Sequence[Hashable]]) -> Outcomes:
    """Return the outcomes of the longest listing. A mapping may leave out those of chance 0."""
    widest = max(listed, key=lambda what: len(listed[what]))
    outcomes = tuple(listed[widest])
    if set(outcomes) == set(range(len(outcomes))):
        outcomes = tuple(range(len(outcomes)))
    for what, own in listed.items():
        if len(own) < len(outcomes) and tuple(own) == tuple(range(len(own))) and len(own) > 1:
            raise InputError(
                f"There are {len(own)} outcomes in {what}, and {len(outcomes)} in {widest}: "
                f"{listing(outcomes)}. List the same outcomes in each, with 0 where needed."
            )
    return outcomes


def places(labels: Iterable[Hashable], outcomes: Outcomes, what: str) -> list[int]:
    """Return where each label stands among the outcomes."""
    index = {outcome: place for place, outcome in enumerate(outcomes)}
    try:
        found = [index[o if o in index else find_name(o, outcomes, "outcome")] for o in labels]
    except UnknownNameError as error:
        raise UnknownNameError(
            f"In {what}: {error} One likelihood must list every outcome, with 0 where needed."
        ) from None
    if len(set(found)) < len(found):
        raise InputError(f"An outcome is listed twice in {what}.")
    return found


def in_order(chances: Chances, outcomes: Outcomes, what: str) -> Row:
    """Return the chance of each outcome in turn."""
    if tuple(chances) == outcomes:
        return list(chances.values())
    by_place = dict(zip(places(chances, outcomes, what), chances.values(), strict=True))
    return [by_place.get(place, ZERO) for place in range(len(outcomes))]


def read_aligned(likelihoods: Sequence[tuple[str, object]]) -> tuple[Outcomes, list[Row]]:
    """Read (description, likelihood) pairs as rows over their common outcomes."""
    read = [(what, read_likelihood(value, what)) for what, value in likelihoods]
    outcomes = shared_outcomes({what: tuple(chances) for what, chances in read})
    return outcomes, [in_order(chances, outcomes, what) for what, chances in read]


def as_given(row: Sequence[Scalar], outcomes: Outcomes) -> Expr | dict[Hashable, Expr]:
    """Return a row as a likelihood is written: one number for outcomes 0 and 1, else a mapping."""
    if outcomes == (0, 1):
        return to_expr(row[1])
    return dict(zip(outcomes, map(to_expr, row), strict=True))


def bits_in(value: Scalar) -> int:
    """Return about how many bits each further power of `value` takes."""
    return 0 if isinstance(value, Surd) or value.q == 1 else value.height_bits()


class Model(Protocol):
    """A hypothesis within a partition: a law for the observations still to come."""

    @property
    def order(self) -> int:
        """How many earlier outcomes the statistics need. 0 means that counts suffice."""

    def chances(self) -> Sequence[Scalar]:
        """The chance of each outcome next."""

    def factors(self, tally: Tally) -> Factors:
        """The chance of the observations in `tally`."""

    def allows(self, tally: Tally) -> bool:
        """Whether that chance is positive."""

    def bits(self, tally: Tally) -> int:
        """About how long that chance is."""

    def after(self, tally: Tally) -> Model:
        """The law of what follows those observations."""

    def public(self, outcomes: Outcomes) -> object:
        """This law, as a user would write it."""


@dataclass(frozen=True)
class Constant:
    """Independent observations with fixed chances."""

    row: tuple[Scalar, ...]
    order = 0

    def chances(self) -> Sequence[Scalar]:
        return self.row

    def factors(self, tally: Tally) -> Factors:
        return [(self.row[place], count) for place, count in tally.counts.items()]

    def allows(self, tally: Tally) -> bool:
        return all(self.row[place] for place in tally.counts)

    def bits(self, tally: Tally) -> int:
        return sum(bits_in(base) * power for base, power in self.factors(tally))

    def after(self, tally: Tally) -> Model:
        return self

    def public(self, outcomes: Outcomes) -> object:
        return as_given(self.row, outcomes)


@dataclass(frozen=True)
class Chain:
    """A Markov chain part of the way through a sequence.

    A context is `order` outcomes, each written as the character of its place. `state` is a
    distribution over contexts, of which the last `pending` outcomes are yet to be observed.
    """

    order: int
    rows: dict[str, tuple[Scalar, ...]] = field(hash=False)
    state: tuple[tuple[str, Scalar], ...]
    pending: int

    def chances(self) -> Sequence[Scalar]:
        if not self.pending:
            return self.rows[self.state[0][0]]
        chances = [ZERO] * len(self.rows[self.state[0][0]])
        for context, weight in self.state:
            chances[ord(context[-self.pending])] += weight
        return chances

    def _opening(self, head: str) -> tuple[Factors, Chain]:
        """Take the first few outcomes one at a time, until they alone make up the context."""
        factors, chain = [], self
        for outcome in head[: self.order]:
            chance = chain.chances()[ord(outcome)]
            factors.append((chance, 1))
            if not chance:
                break
            if chain.pending:
                state = [(c, w / chance) for c, w in chain.state if c[-chain.pending] == outcome]
            else:
                state = [(chain.state[0][0][1:] + outcome, ONE)]
            chain = replace(chain, state=tuple(state), pending=max(0, chain.pending - 1))
        return factors, chain

    def factors(self, tally: Tally) -> Factors:
        return self._opening(tally.head)[0] + [
            (self.rows[run[:-1]][ord(run[-1])] if run[:-1] in self.rows else ZERO, count)
            for run, count in tally.runs[self.order].items()
        ]

    def allows(self, tally: Tally) -> bool:
        return all(base for base, _ in self.factors(tally))

    bits = Constant.bits

    def after(self, tally: Tally) -> Model:
        context = tally.tail[-self.order :]
        if tally.length >= self.order and context in self.rows:
            return replace(self, state=((context, ONE),), pending=0)
        return self._opening(tally.head)[1]

    def public(self, outcomes: Outcomes) -> object:
        return Markov._of(outcomes, self)


class Markov(Displayed):
    """A hypothesis under which the chances depend on the last few outcomes.

    `transitions` maps the previous outcome to a likelihood. For a higher order its keys are
    tuples of outcomes, oldest first, or strings where each outcome is one character.

    The chain starts from its stationary distribution. Instead, `previous` may give the outcomes
    just before the first observation, or `start` a distribution for the first `order` of them.

    >>> from exact_bayes import Partition
    >>> sticky = Markov({0: 0.1, 1: 0.9})
    >>> Partition({"sticky": sticky, "fair": 0.5}).update("1111")["sticky"]
    729/854
    >>> Markov({"00": 0.5, "01": 0.2, "10": 0.9, "11": 0.5}).order
    2
    """

    _outcomes: Outcomes
    _chain: Chain

    def __init__(self, transitions: object, *, start: object = None, previous: object = None):
        what = "the transitions of a Markov hypothesis"
        refuse_results(transitions, what)
        given = labelled(transitions, what)
        require_at_most(len(given), MAX_CONTEXTS, "contexts in a Markov hypothesis")
        if not given:
            raise InputError(f"There is nothing in {what}.")
        read = {
            key: read_likelihood(v, f"the likelihood after {key!r}") for key, v in given.items()
        }
        named = {outcome: None for chances in read.values() for outcome in chances}
        outcomes = shared_outcomes({what: tuple(named)})
        rows = {
            read_sequence(key, outcomes): tuple(in_order(chances, outcomes, what))
            for key, chances in read.items()
        }
        order = _order(rows, len(given), outcomes)
        if start is not None and previous is not None:
            raise InputError("Give start= or previous=, not both.")
        if previous is not None:
            state = {_context(read_sequence(previous, outcomes)[-order:], order, previous): ONE}
        elif start is not None:
            opening = read_likelihood(start, "the start of a Markov hypothesis")
            state = {_context(read_sequence(k, outcomes), order, k): w for k, w in opening.items()}
        else:
            state = _stationary(rows)
        weights = tuple((context, state[context]) for context in sorted(state) if state[context])
        chain = Chain(order, rows, weights, order if previous is None else 0)
        vars(self).update(_outcomes=outcomes, _chain=chain)

    @classmethod
    def _of(cls, outcomes: Outcomes, chain: Chain) -> Markov:
        markov = object.__new__(cls)
        vars(markov).update(_outcomes=outcomes, _chain=chain)
        return markov

    def _over(self, outcomes: Outcomes, what: str) -> Chain:
        """Return the chain, with its outcomes numbered as in a partition."""
        chain, where = self._chain, dict(enumerate(places(self._outcomes, outcomes, what)))
        rows = {
            context.translate(where): tuple(
                in_order(dict(zip(self._outcomes, row, strict=True)), outcomes, what)
            )
            for context, row in chain.rows.items()
        }
        state = tuple(sorted((context.translate(where), w) for context, w in chain.state))
        return replace(chain, rows=rows, state=state)

    def _key(self, context: str) -> Hashable:
        named = tuple(self._outcomes[ord(place)] for place in context)
        return named[0] if len(named) == 1 else named

    @property
    def order(self) -> int:
        """How many previous outcomes matter."""
        return self._chain.order

    @property
    def transitions(self) -> dict[Hashable, object]:
        """The likelihood after each context."""
        return {self._key(c): as_given(row, self._outcomes) for c, row in self._chain.rows.items()}

    @property
    def stationary(self) -> dict[Hashable, Expr]:
        """The long-run probability of each context."""
        return {self._key(c): to_expr(w) for c, w in _stationary(self._chain.rows).items()}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Markov hypothesis cannot be changed.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Markov) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._outcomes, self._chain))

    def __str__(self) -> str:
        short = f"Markov({self.transitions})"
        return short if len(short) <= 48 else f"Markov of order {self.order}"

    def _table(self) -> Table:
        chain = self._chain
        first = ", ".join(
            f"{outcome}: {chance}"
            for outcome, chance in zip(self._outcomes, chain.chances(), strict=True)
        )
        return Table(
            ["after", *(f"P({outcome})" for outcome in self._outcomes)],
            [[self._key(context), *map(to_expr, row)] for context, row in chain.rows.items()],
            f"Markov hypothesis of order {self.order}",
            [f"The next outcome has chances {first}."],
        )


def _order(rows: Mapping[str, object], listed: int, outcomes: Outcomes) -> int:
    lengths = set(map(len, rows))
    if len(lengths) > 1 or 0 in lengths or len(rows) < listed:
        raise InputError(
            "The keys of a Markov hypothesis must be different contexts of one length, such as "
            "0 and 1, or '00', '01', '10' and '11'."
        )
    (order,) = lengths
    for places in product(range(len(outcomes)), repeat=order):
        if "".join(map(chr, places)) not in rows:
            missing = listing(outcomes[place] for place in places)
            raise InputError(f"The Markov hypothesis gives no likelihood after {missing}.")
    return order


def _context(context: str, order: int, given: object) -> str:
    if len(context) != order:
        raise InputError(f"A chain of order {order} starts from {order} outcomes, not {given!r}.")
    return context


def _stationary(rows: Mapping[str, Sequence[Scalar]]) -> dict[str, Scalar]:
    require_at_most(
        len(rows), MAX_STATIONARY_CONTEXTS, "contexts for a stationary start (give start=)"
    )
    index = {context: place for place, context in enumerate(rows)}
    balance = [[ZERO] * (len(rows) + 1) for _ in rows]
    for context, place in index.items():
        balance[place][place] -= 1
        for outcome, chance in enumerate(rows[context]):
            if chance:
                balance[index[context[1:] + chr(outcome)]][place] += chance
    reduced, pivots = row_reduce([[ONE] * (len(rows) + 1), *balance[1:]])
    if len(pivots) < len(rows):
        raise InputError(
            "This Markov chain has more than one stationary distribution. "
            "Say how it begins, with start= or previous=."
        )
    return {context: row[-1] for context, row in zip(rows, reduced, strict=True)}
