"""The Beta and Dirichlet families."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import sympy as sp
from flint import fmpq

from exact_bayes.data.alignment import places_of
from exact_bayes.data.inputs import Data
from exact_bayes.data.reading import is_collection, keyed, labelled
from exact_bayes.exact.errors import ExactBayesError, ImproperPosteriorError, InputError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.numbers import Number, read_count, read_number
from exact_bayes.exact.precision import from_fmpq, to_fmpq
from exact_bayes.exact.sign import as_float, sign
from exact_bayes.models.families.dirichlet_surprise import SimplexSurprise, beta_below
from exact_bayes.models.observations import count_each, counts_by_outcome
from exact_bayes.models.posterior import Posterior, Reference, call_text, numbers_only
from exact_bayes.models.reference import fit
from exact_bayes.models.space import UNIT, Space, Values, coordinate
from exact_bayes.models.surprise import Surprise

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.random import Generator

MAX_CELLS = 100_000
_MOST_EVALUATED = 60  # twice the largest shape whose log gamma and digamma are written out
_MOST_COMPARED = 20_000  # terms in the sum that compares two Beta variables

#: The Dirichlet alpha of each uninformative prior.
NAMED_ALPHAS = {"flat": sp.S.One, "jeffreys": sp.S.Half, "maxent": sp.S.Zero}


def read_shape(value: object, what: str) -> sp.Expr:
    """Read a parameter that must be positive for a distribution to be proper."""
    shape = read_number(value, what)
    if not shape.free_symbols and sign(shape) <= 0:
        raise ImproperPosteriorError(
            f"{what[0].upper()}{what[1:]} is {value}, so the distribution is improper: it cannot "
            "be normalised. It must be positive."
        )
    return shape


def log_gamma(value: sp.Expr) -> sp.Expr:
    """log Gamma, left as it is: SymPy would work out the factorial of a count."""
    return sp.loggamma(value, evaluate=False)


def gamma_divergence(new: sp.Expr, old: sp.Expr) -> sp.Expr:
    """Return D(Gamma(new, 1) || Gamma(old, 1)), with the special functions of small shapes out."""

    def at(function: type[sp.Function], *arguments: Any) -> sp.Expr:
        twice = 2 * arguments[-1]
        return function(*arguments, evaluate=bool(twice.is_Integer and twice <= _MOST_EVALUATED))

    slope = at(sp.polygamma, 0, new)
    return at(sp.loggamma, old) - at(sp.loggamma, new) + (new - old) * slope


def _beta_exceeds(first: Sequence[sp.Expr], second: Sequence[sp.Expr]) -> sp.Expr | None:
    """P(X > Y) as a sum with a term for each unit of X's first alpha, if that is whole."""
    if not (first[0].is_Integer and all(x.is_Rational for x in (*first, *second))):
        return None
    if sum(first) + sum(second) > _MOST_COMPARED:
        return None
    b, c, d = map(to_fmpq, (first[1], *second))
    total = fmpq(1)
    for i in reversed(range(int(first[0]) - 1)):
        total = 1 + total * (c + i) * (b + i) / ((b + c + d + i) * (i + 1))
    y, z = second
    lead = sp.gamma(first[1] + z) * sp.gamma(y + z) / (sp.gamma(first[1] + y + z) * sp.gamma(z))
    return lead * from_fmpq(total)


class _Simplex(Posterior):
    """What Beta and Dirichlet share."""

    named_densities = tuple(NAMED_ALPHAS)

    alphas: tuple[sp.Expr, ...]

    def coordinate_distribution(self, symbol: sp.Symbol) -> Any:
        from scipy import stats

        numbers_only(self.alphas, self)
        own = self.alphas[self.symbols.index(symbol)]
        return stats.beta(as_float(own), as_float(sp.Add(*self.alphas) - own))

    @property
    def _cells(self) -> tuple[sp.Expr, ...]:
        return self.symbols

    @property
    def centre(self) -> Values:
        total = sp.Add(*self.alphas)
        return {s: alpha / total for s, alpha in zip(self.symbols, self.alphas, strict=False)}

    @cached_property
    def log_density(self) -> sp.Expr:
        from exact_bayes.models.laws import log_density_of

        if len(self.symbols) == 1:
            return log_density_of("Beta", *self.symbols, *self.alphas)
        pairs = zip(self.symbols, self.alphas, strict=True)
        terms = (log_density_of("Dirichlet", cell, alpha) for cell, alpha in pairs)
        return sp.Add(*terms, log_gamma(sp.Add(*self.alphas)))

    def sample(self, rng: "Generator", count: int) -> "ndarray":
        return rng.dirichlet(list(map(as_float, self.alphas)), count)[:, : len(self.symbols)]

    def named_density(self, name: str) -> sp.Expr:
        return sp.Mul(*(cell ** (NAMED_ALPHAS[name] - 1) for cell in self._cells))

    def _read_reference(self, given: Any) -> Reference:
        return super()._read_reference(self._like(given) if is_collection(given) else given)

    @abstractmethod
    def _like(self, alphas: Any) -> Posterior:
        """Return a distribution of the same family, with the given alphas."""

    def closed_surprise(self, reference: Reference) -> Surprise | None:
        numbers_only(self.alphas, self)
        below: Sequence[sp.Expr]
        if isinstance(reference, str):
            below = [NAMED_ALPHAS[reference]] * len(self.alphas)
        elif isinstance(reference, _Simplex):
            below = reference.alphas
        else:
            powers = fit(sp.exp(self.log_reference), list(map(sp.log, self._cells)), self.space)
            if powers is None:
                return None
            below = [power + 1 for power in powers]
        exponents = tuple(a - b for a, b in zip(self.alphas, below, strict=True))
        return SimplexSurprise(self.space, self._cells, self.alphas, exponents)

    def sum_distribution(self, others: Sequence[Posterior], weights: Values) -> Posterior | None:
        if others or set(weights.values()) != {1}:
            return None
        own = sum(a for a, s in zip(self.alphas, self.symbols, strict=False) if s in weights)
        return Beta(own, rest) if (rest := sum(self.alphas) - own) != 0 else None

    def closed_divergence(self, old: Posterior) -> sp.Expr | None:
        if not isinstance(old, _Simplex):
            return None
        # Independent gammas are their sum and, independently of that, their shares.
        whole = gamma_divergence(sp.Add(*self.alphas), sp.Add(*old.alphas))
        return sp.Add(*map(gamma_divergence, self.alphas, old.alphas), -whole)

    def proper_prior(self, prior: Reference) -> Posterior:
        if isinstance(prior, str) and (alpha := NAMED_ALPHAS.get(prior.strip().casefold())):
            return self._another(alphas=(alpha,) * len(self.alphas), _reference=None)
        return super().proper_prior(prior)

    def _plus(self, counts: Sequence[int]) -> Self:
        return self._updated(alphas=tuple(a + n for a, n in zip(self.alphas, counts, strict=True)))


class Beta(_Simplex):
    """The density p^(a-1) (1-p)^(b-1), normalised, for the probability p of outcome 1.

    Parameters
    ----------
    a, b
        The shapes, which are positive.
    name
        The coordinate's name.

    Examples
    --------
    >>> Beta(1, 1).update("11111")
    Beta(6, 1)
    """

    _name: str

    def __init__(self, a: Number, b: Number, name: str = "p") -> None:
        alphas = read_shape(a, "the Beta parameter a"), read_shape(b, "the Beta parameter b")
        self._set(alphas=alphas, _name=coordinate(name).name)

    @property
    def _key(self) -> Hashable:
        return self.alphas, self._name

    @cached_property
    def space(self) -> Space:
        return Space((coordinate(self._name),), (UNIT,))

    @property
    def _cells(self) -> tuple[sp.Expr, ...]:
        return self.symbols[0], 1 - self.symbols[0]

    def cdf(self, x: sp.Expr) -> sp.Expr:
        return beta_below(self.alphas[0], self.alphas[1], x)

    def exceeds(self, other: Posterior) -> sp.Expr | None:
        if not isinstance(other, Beta):
            return None
        x, y = self.alphas, other.alphas
        for first, second, direct in (
            (x, y, True),
            (y[::-1], x[::-1], True),
            (y, x, False),
            (x[::-1], y[::-1], False),
        ):
            if (found := _beta_exceeds(first, second)) is not None:
                return found if direct else 1 - found
        return None

    def _like(self, alphas: Any) -> Posterior:
        given = keyed(alphas, "the alphas").numeric("the alphas")
        pair = given.entries()
        if given.is_labelled:
            pair = [pair[place] for place in places_of(["a", "b"], given.index, "the alphas")]
        if len(pair) != 2:
            raise InputError(f"A Beta has two parameters, not {len(pair)}.")
        return Beta(pair[0], pair[1], self._name)

    def _prefixed_fields(self, prefix: str) -> dict[str, object]:
        return {"_name": prefix + self._name}

    def describe(self) -> str:
        return call_text("Beta", *self.alphas, name=None if self._name == "p" else self._name)

    def update(
        self,
        observations: Data | Number = (),
        *,
        successes: Number = 0,
        failures: Number = 0,
        counts: Data | None = None,
    ) -> "Beta":
        """Return the posterior after 0s and 1s.

        Parameters
        ----------
        observations
            The 0s and 1s themselves.
        successes, failures
            How many further 1s and 0s there were.
        counts
            Further counts, by outcome.

        Examples
        --------
        >>> Beta(1, 1).update(successes=5, failures=2)
        Beta(6, 3)
        """
        zeros, ones = count_each(observations, (0, 1))
        more_zeros, more_ones = (0, 0) if counts is None else counts_by_outcome(counts, (0, 1))
        ones += more_ones + read_count(successes, "successes")
        return self._plus([ones, zeros + more_zeros + read_count(failures, "failures")])


class Dirichlet(_Simplex):
    """The density prod p_i^(alpha_i - 1), normalised, on the simplex with coordinates p1..pK.

    Parameters
    ----------
    alphas
        Two or more positive numbers. The keys of a mapping become `labels`, which hypotheses may
        use in place of p1..pK.
    name
        The stem of the coordinates' names.

    Examples
    --------
    >>> Dirichlet({"red": 1, "green": 1, "blue": 1}).update(["red", "blue", "red"])
    Dirichlet({'red': 3, 'green': 1, 'blue': 2})
    """

    labels: tuple[Hashable, ...] | None
    _names: tuple[str, ...]
    _aliases: tuple[tuple[Hashable, int], ...] = ()

    def __init__(self, alphas: Data, name: str = "p") -> None:
        given = labelled(alphas, "the alphas", (MAX_CELLS, "cells"))
        if len(given) < 2:
            raise InputError(f"A Dirichlet needs at least two alphas, and got {len(given)}.")
        stem = coordinate(name).name
        self._set(
            alphas=tuple(read_shape(a, f"the alpha of {key!r}") for key, a in given.items()),
            labels=None if list(given) == list(range(len(given))) else tuple(given),
            _names=tuple(f"{stem}{i + 1}" for i in range(len(given))),
        )

    @classmethod
    def of_cells(
        cls, alphas: Sequence[sp.Expr], cells: Sequence[tuple[str, Sequence[Hashable]]]
    ) -> Self:
        """Return the distribution with these positive alphas, and each cell's name and labels."""
        aliases = tuple((label, i) for i, (_, labels) in enumerate(cells) for label in labels)
        names = tuple(name for name, _ in cells)
        return cls._of(alphas=tuple(alphas), labels=None, _names=names, _aliases=aliases)

    @property
    def _key(self) -> Hashable:
        return self.alphas, self._names, self.labels

    @cached_property
    def space(self) -> Space:
        symbols = tuple(map(coordinate, self._names))
        labels = (
            *zip(self.labels or (), symbols, strict=False),
            *((k, symbols[i]) for k, i in self._aliases),
        )
        return Space(symbols, (UNIT,) * len(symbols), (symbols,), labels=labels)

    def closed_marginal(self, kept: Sequence[sp.Symbol]) -> Posterior:
        alphas = [self.alphas[self.symbols.index(symbol)] for symbol in kept]
        alphas.append(sp.Add(*self.alphas) - sp.Add(*alphas))
        if len(kept) == 1:
            return Beta(alphas[0], alphas[1], kept[0].name)
        names = (*(symbol.name for symbol in kept), f"{kept[0].name}_others")
        return Dirichlet(alphas).replaced(_names=names)

    def share_distribution(
        self, others: Sequence[Posterior], pair: Sequence[sp.Symbol]
    ) -> tuple[Posterior, sp.Expr, sp.Expr] | None:
        if others:
            return None
        a, b = (self.alphas[self.symbols.index(symbol)] for symbol in pair)
        return Beta(a, b), sp.S.One, sp.S.One

    def _like(self, alphas: Any) -> Posterior:
        return Dirichlet(alphas)

    def _read_reference(self, given: Any) -> Reference:
        given = Dirichlet(given) if is_collection(given) else given
        if isinstance(given, Dirichlet) and given.labels and self.labels:
            places = places_of(self.labels, given.labels, "the reference")
            given = Dirichlet(
                {k: given.alphas[i] for k, i in zip(self.labels, places, strict=True)}
            )
        return super()._read_reference(given)

    def _prefixed_fields(self, prefix: str) -> dict[str, object]:
        return {"_names": tuple(prefix + name for name in self._names)}

    def describe(self) -> str:
        alphas = dict(zip(self.labels, self.alphas, strict=True)) if self.labels else self.alphas
        stem = self._names[0].removesuffix("1")
        return call_text("Dirichlet", alphas, name=None if stem == "p" or "[" in stem else stem)

    def update(
        self,
        data: Data | Hashable | None = None,
        *,
        counts: Data | None = None,
        observations: Data | Hashable | None = None,
    ) -> "Dirichlet":
        """Return the posterior after more data. Outcomes are the labels, or else 0..K-1.

        Parameters
        ----------
        data
            Observations or counts. It must have just one of the two readings.
        counts
            A count for each outcome.
        observations
            The outcomes seen.

        Examples
        --------
        >>> Dirichlet([1, 1, 1]).update(counts=[5, 5, 10])
        Dirichlet([6, 6, 11])
        """
        outcomes = self.labels or range(len(self.alphas))
        if sum(given is not None for given in (data, counts, observations)) != 1:
            raise InputError("Give the data once: as counts= or as observations=.")
        if data is None:
            tally = (
                count_each(observations, outcomes)
                if counts is None
                else counts_by_outcome(counts, outcomes)
            )
            return self._plus(tally)
        readings, errors = [], []
        data = list(data) if isinstance(data, Iterator) else data
        for read in (count_each, counts_by_outcome):
            try:
                readings.append(read(data, outcomes))
            except ExactBayesError as error:
                errors.append(error)
        if not readings:
            raise errors[isinstance(data, dict)]
        if readings[0] != readings[-1]:
            raise InputError(
                f"{data!r:.60} could be counts= or observations=. Pass it as one of those."
            )
        return self._plus(readings[0])


def gives_alphas(reference: object) -> bool:
    """Is a reference for counts given cell by cell: as alphas, or as a Dirichlet?"""
    return is_collection(reference) or isinstance(reference, Dirichlet)


def alphas_of(prior: Any, what: str) -> Any:
    """Return the alphas of a distribution, by label if it has labels. Other input is unchanged."""
    if isinstance(prior, Dirichlet) and prior.labels:
        return dict(zip(prior.labels, prior.alphas, strict=True))
    if isinstance(prior, _Simplex):
        return prior.alphas
    if isinstance(prior, Posterior):
        raise InputError(f"The {what} of counts is a Dirichlet or its alphas, not {prior!r}.")
    return prior


def alphas_by_outcome(value: object) -> dict[Hashable, sp.Expr] | None:
    """Return the alpha of each outcome of a Beta or a Dirichlet, and None for any other value."""
    if not isinstance(value, _Simplex):
        return None
    outcomes = value.labels or range(len(value.alphas)) if isinstance(value, Dirichlet) else (1, 0)
    return dict(zip(outcomes, value.alphas, strict=True))
