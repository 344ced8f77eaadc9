"""The Gamma family, for a Poisson rate."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from exact_bayes.data.alignment import aligned
from exact_bayes.data.columns import Column
from exact_bayes.data.inputs import Data
from exact_bayes.data.reading import SizeLimit, is_collection, keyed
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.names import find_name
from exact_bayes.exact.numbers import Number, read_count, read_positive
from exact_bayes.exact.sign import as_float, proved_order, sign
from exact_bayes.exact.sums import log_sum, plain_sum
from exact_bayes.models.families.dirichlet import Beta, gamma_divergence, read_shape
from exact_bayes.models.posterior import Posterior, Reference, call_text, numbers_only
from exact_bayes.models.reference import fit, known_name
from exact_bayes.models.space import POSITIVE, Space, Values, coordinate
from exact_bayes.models.surprise import Surprise
from exact_bayes.numerics.mellin.transform import GammaTerm, LogTerm, Transform

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.random import Generator

#: The shape of each uninformative prior. Their rate is 0.
NAMED_SHAPES = {"flat": sp.S.One, "jeffreys": sp.S.Half}


def gamma_tail(kind: type[sp.Function], shape: sp.Expr, x: sp.Expr) -> sp.Expr:
    """A regularised incomplete gamma function, written out only if it is short."""
    short = bool(
        shape.is_Rational
        and shape <= (12 if kind is sp.uppergamma and not x.has(sp.LambertW) else 0)
    )
    return kind(shape, x, evaluate=short) / sp.gamma(
        shape, evaluate=proved_order(shape, sp.Integer(30)) <= 0
    )


@dataclass(frozen=True, eq=False)
class GammaSurprise(Surprise):
    """x^power exp(-decay x), where x follows Gamma(shape, rate). The decay is positive."""

    space: Space
    shape: sp.Expr
    rate: sp.Expr
    power: sp.Expr
    decay: sp.Expr

    @property
    def kernel(self) -> sp.Expr:
        (x,) = self.space.symbols
        return self.power * sp.log(x) - self.decay * x

    @cached_property
    def transform(self) -> Transform:
        return Transform.of(
            [GammaTerm(1, self.shape, self.power)],
            [LogTerm(self.shape, self.power, self.decay / self.rate)],
        )

    @property
    def concave(self) -> bool:
        return sign(self.power) >= 0

    @property
    def mode(self) -> Values | None:
        return {self.space.symbols[0]: self.power / self.decay} if self.concave else None

    def level(self, point: Values) -> sp.Expr:
        scaled = self.decay * point[self.space.symbols[0]]
        size = self.power * sign(self.power)
        return plain_sum(
            [log_sum([(self.power, scaled), (-self.power, size)]), self.power - scaled]
        )

    def without_poles(self) -> tuple[Surprise, list[sp.Expr]]:
        if self.concave:
            return self, []
        return replace(self, power=sp.S.Zero), list(self.space.symbols)

    def other_end(self, x: sp.Expr) -> sp.Expr | None:
        if sign(self.power) <= 0 or sign(x) <= 0:
            return None
        mode = self.power / self.decay
        branch = (-1,) if proved_order(x, mode) < 0 else ()
        return -mode * sp.LambertW(-x / mode * sp.exp(-x / mode), *branch, evaluate=False)

    def mass_no_higher(self, x: sp.Expr) -> sp.Expr:
        if (other := self.other_end(x)) is None:  # the surprise only falls
            return gamma_tail(sp.uppergamma, self.shape, self.rate * x)
        low, high = (x, other) if proved_order(x, other) < 0 else (other, x)
        ends = (sp.lowergamma, low), (sp.uppergamma, high)
        return sp.Add(*(gamma_tail(kind, self.shape, self.rate * end) for kind, end in ends))


def with_exposure(
    counts: object, exposure: object, limit: SizeLimit | None = None
) -> tuple[Column, Column]:
    """Return one count or several, and the exposure of each."""
    seen = keyed(counts if is_collection(counts) else [counts], "the counts", limit)
    times = (
        keyed(exposure, "the exposures", limit)
        if is_collection(exposure)
        else Column([exposure] * len(seen))
    )
    times = aligned(times, seen, "the exposures", "the counts")
    return seen.numeric("the counts"), times.numeric("the exposures")


class Gamma(Posterior):
    """The density x^(shape-1) exp(-rate x), normalised.

    Parameters
    ----------
    shape, rate
        Positive numbers. The mean is shape / rate.
    name
        The name of the coordinate x.

    Examples
    --------
    >>> Gamma(1, 1).update([3, 5, 3])
    Gamma(12, 4)
    """

    named_densities = tuple(NAMED_SHAPES)

    shape: sp.Expr
    rate: sp.Expr
    _name: str
    _label: Hashable = None

    def __init__(self, shape: Number, rate: Number, name: str = "rate") -> None:
        self._set(
            shape=read_shape(shape, "the Gamma shape"),
            rate=read_shape(rate, "the Gamma rate"),
            _name=coordinate(name).name,
        )

    @property
    def _key(self) -> Hashable:
        return self.shape, self.rate, self._name

    @cached_property
    def space(self) -> Space:
        x = coordinate(self._name)
        return Space((x,), (POSITIVE,), labels=() if self._label is None else ((self._label, x),))

    @property
    def centre(self) -> Values:
        return {self.symbols[0]: self.shape / self.rate}

    @cached_property
    def log_density(self) -> sp.Expr:
        from exact_bayes.models.laws import log_density_of

        return log_density_of("Gamma", *self.symbols, self.shape, self.rate)

    def sample(self, rng: "Generator", count: int) -> "ndarray":
        return rng.gamma(as_float(self.shape), as_float(1 / self.rate), (count, 1))

    def _prefixed_fields(self, prefix: str) -> dict[str, object]:
        return {"_name": prefix + self._name}

    def describe(self) -> str:
        name = None if self._name == "rate" else self._name
        return call_text("Gamma", self.shape, self.rate, name=name)

    def named_density(self, name: str) -> sp.Expr:
        return self.symbols[0] ** (NAMED_SHAPES[name] - 1)

    def closed_surprise(self, reference: Reference) -> Surprise | None:
        numbers_only([self.shape, self.rate], self)
        (x,) = self.symbols
        if isinstance(reference, str):
            shape, rate = NAMED_SHAPES[reference], sp.S.Zero
        elif found := fit(sp.exp(self.log_reference), [sp.log(x), -x], self.space):
            shape, rate = found[0] + 1, found[1]
        else:
            return None
        if sign(self.rate - rate) <= 0:
            return None
        return GammaSurprise(
            self.space, self.shape, self.rate, self.shape - shape, self.rate - rate
        )

    def cdf(self, x: sp.Expr) -> sp.Expr:
        return 1 - gamma_tail(sp.uppergamma, self.shape, self.rate * x)

    def closed_divergence(self, old: Posterior) -> sp.Expr | None:
        if not isinstance(old, Gamma):
            return None
        ratio = self.rate / old.rate
        scaling = old.shape * sp.log(ratio) + self.shape * (1 / ratio - 1)
        return gamma_divergence(self.shape, old.shape) + scaling

    def coordinate_distribution(self, symbol: sp.Symbol) -> Any:
        from scipy import stats

        return stats.gamma(as_float(self.shape), scale=as_float(1 / self.rate))

    def sum_distribution(self, others: Sequence[Posterior], weights: Values) -> Posterior | None:
        gammas = [model for model in (self, *others) if isinstance(model, Gamma)]
        rates = {model.rate / weights[model.symbols[0]] for model in gammas}
        if len(gammas) <= len(others) or len(rates) > 1:
            return None
        return Gamma(sum(model.shape for model in gammas), rates.pop())

    def share_distribution(
        self, others: Sequence[Posterior], pair: Sequence[sp.Symbol]
    ) -> tuple[Posterior, sp.Expr, sp.Expr] | None:
        if not isinstance(other := others[0], Gamma):
            return None
        x, y = (self, other) if pair[0] in self.symbols else (other, self)
        return Beta(x.shape, y.shape), x.rate, y.rate

    def update(self, counts: Data | Number, exposure: Data | Number = 1) -> "Gamma":
        """Return the posterior after Poisson counts.

        Parameters
        ----------
        counts
            One count, or several.
        exposure
            One for each count, or one for all alike.

        Examples
        --------
        >>> Gamma(1, 1).update(11, exposure=3)
        Gamma(12, 4)
        """
        seen, times = with_exposure(counts, exposure)
        return self._updated(
            shape=self.shape + sum(map(read_count, seen)),
            rate=self.rate
            + sum(read_positive(time, "an exposure", symbolic=True) for time in times),
        )


def fitted_rates(
    groups: Mapping[Hashable, tuple[int, sp.Expr]], prior: object, test: str
) -> list[Gamma]:
    """Return the posterior of each group's rate, from its events and its exposure."""
    if isinstance(prior, Gamma):
        shape, time = prior.shape, prior.rate
    else:
        prior = find_name(known_name(prior) or prior, NAMED_SHAPES, "prior")
        shape, time = NAMED_SHAPES[str(prior)], 0
    origin, models = (tuple(groups.values()), test), []
    for i, (label, (count, exposure)) in enumerate(groups.items()):
        model = Gamma(shape + count, time + exposure, f"rate{i + 1}" if len(groups) > 1 else "rate")
        models.append(
            model.replaced(_prior=prior, origin=origin, _label=None if label == i else label)
        )
    return models


def at_one_rate(posterior: Posterior, rate: sp.Expr | None) -> tuple[sp.Expr, Values] | None:
    """Return the level and the point where each rate is `rate`, or else the pooled one."""
    parts = [m.surprise for m in posterior.components if isinstance(m.surprise, GammaSurprise)]
    if len(parts) < len(posterior.symbols) or not all(part.concave for part in parts):
        return None
    pooled = sp.Add(*(s.power for s in parts)) / sp.Add(*(s.decay for s in parts))
    point = dict.fromkeys(posterior.symbols, pooled if rate is None else rate)
    levels = (s.level(point) for s in parts if not s.mode or not s.mode.items() <= point.items())
    return plain_sum(levels), point
