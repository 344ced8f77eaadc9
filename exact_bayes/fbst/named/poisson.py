"""Tests of Poisson rates."""

from collections.abc import Hashable
from functools import partial
from itertools import repeat
from typing import Any

import sympy as sp

from exact_bayes.data.alignment import paired
from exact_bayes.data.counting import with_multiplicities
from exact_bayes.data.gaps import Cases, Missing
from exact_bayes.data.groups import is_factor, places_by_level
from exact_bayes.data.inputs import Data
from exact_bayes.data.labels import is_gap
from exact_bayes.data.reading import MAX_ENTRIES, is_collection, keyed, labelled, variable
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.numbers import Number, read_digits, read_number, read_positive
from exact_bayes.exact.sign import sign
from exact_bayes.fbst.calibration.sampling import PoissonSampling, rates_null
from exact_bayes.fbst.hypotheses import PosteriorClaim
from exact_bayes.fbst.named.counts import equations, read_cell, with_default_reference
from exact_bayes.fbst.named.incomplete import reported
from exact_bayes.fbst.named.registry import PriorLike, ReferenceLike, named_test
from exact_bayes.fbst.optimum.found import optimum_at
from exact_bayes.fbst.result import EValue, answered
from exact_bayes.models.families.dirichlet import MAX_CELLS
from exact_bayes.models.families.gamma import (
    at_one_rate,
    fitted_rates,
    with_exposure,
)
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.product import product_of

Group = tuple[int, sp.Expr]  # the events, and the exposure


def _group(counts: object, exposure: object, cases: Cases) -> Group:
    if type(counts) is int and not is_collection(exposure):
        return read_cell(counts, "a count"), read_positive(exposure, "an exposure")
    seen, times = cases.of_columns(with_exposure(counts, exposure))
    if not len(seen):
        raise InputError("There are no counts.")
    total = sp.Add(*(read_positive(t, "an exposure") * k for t, k in with_multiplicities(times)))
    return sum(read_cell(count, "a count") * k for count, k in with_multiplicities(seen)), total


def _by_label(counts: object, exposure: object, cases: Cases) -> dict[Hashable, tuple[Any, Any]]:
    """Return each group's counts and exposures. A group that is one incomplete case may go."""
    seen, times = with_exposure(counts, exposure, (MAX_CELLS, "groups"))
    given = zip(labelled(seen, "the counts").items(), times, strict=True)
    pairs = {label: (count, time) for (label, count), time in given}
    if cases.drops:
        gaps = [
            k
            for k, pair in pairs.items()
            if not any(map(is_collection, pair)) and any(map(is_gap, pair))
        ]
        cases.dropped += len(gaps)
        for label in gaps:
            del pairs[label]
    return pairs


def _by(
    factor: object, counts: object, exposure: object, cases: Cases
) -> dict[Hashable, tuple[Any, Any]]:
    """Return the counts and the exposures at each level of a factor."""
    columns = *with_exposure(counts, exposure), variable(factor, "the factor")
    whats = "the counts", "the exposures", "the factor"
    seen, times, labels = cases.of_columns(paired(columns, whats))
    places = places_by_level(labels, (MAX_CELLS, "groups"))
    return {level: (seen.taken(own, None), times.taken(own, None)) for level, own in places.items()}


def _run(
    name: str,
    groups: dict[Hashable, Group],
    rate: sp.Expr | None,
    prior: object,
    reference: object,
    digits: object,
) -> EValue:
    """Test that every rate is `rate` or, if that is None, that all are equal."""
    wanted = read_digits(digits)
    fits = zip(fitted_rates(groups, prior, name), groups.values(), strict=True)
    models = [model.replaced(sampling=PoissonSampling(*group)) for model, group in fits]
    if isinstance(reference, Posterior) and reference.dim == 1:
        posterior = product_of([model.with_reference(reference) for model in models])
    else:
        posterior = with_default_reference(product_of(models), models[0].prior, reference)
    symbols = posterior.symbols
    optimum = optimum_at(at_one_rate(posterior, rate), len(groups) - (rate is None))
    pairs = list(
        zip(symbols[1:], repeat(symbols[0])) if rate is None else zip(symbols, repeat(rate))
    )
    text = "equal Poisson rates" if rate is None else f"rate = {rate}"
    null = partial(rates_null, list(groups.values()), rate)
    return answered(
        PosteriorClaim(posterior, text, partial(equations, pairs), optimum, null=null), wanted
    )


@named_test
def poisson_rate(
    counts: Number | Data,
    rate: Number,
    *,
    exposure: Number | Data = 1,
    missing: Missing = "error",
    prior: PriorLike = "flat",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that events occur at `rate` per unit of exposure, from one count or several.

    Parameters
    ----------
    counts, exposure
        One count or several, and an exposure for each or for all alike.
    rate
        The rate under H. The coordinate is `rate`.
    prior
        "flat", "jeffreys" or a `Gamma`.
    missing, reference, digits
        As in `hardy_weinberg`.

    Examples
    --------
    >>> poisson_rate(11, 2, exposure=4, digits=6).value
    0.319523
    """
    null = read_number(rate, "the rate", symbolic=False)
    if sign(null) < 0:
        raise InputError(f"The rate is {rate}, and it cannot be negative.")
    cases = Cases(missing)
    groups: dict[Hashable, Group] = {0: _group(counts, exposure, cases)}
    return reported(_run("poisson_rate", groups, null, prior, reference, digits), cases)


@named_test
def poisson_rates(
    counts: Data,
    exposure: Number | Data = 1,
    *,
    by: Data | None = None,
    missing: Missing = "error",
    prior: PriorLike = "flat",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that several groups have the same Poisson rate. The coordinates are `rate1..`.

    Parameters
    ----------
    counts
        For each group, its count or its sequence of counts.
    exposure
        The same shape as `counts`, or one value for each group, or one for all.
    by
        A factor, which puts each of a sequence of counts in its group. With no exposures, it may
        stand in their place.
    missing, prior, reference, digits
        As in `poisson_rate`.

    Examples
    --------
    >>> poisson_rates({"north": 12, "south": 30}, {"south": 150, "north": 100}, digits=6).value
    0.306840
    """
    cases = Cases(missing)
    if by is None and is_collection(exposure):
        column = keyed(exposure, "the exposures", (MAX_ENTRIES, "observations"))
        by, exposure = (column, 1) if is_factor(column) else (None, column)
    given = _by_label(counts, exposure, cases) if by is None else _by(by, counts, exposure, cases)
    if len(given) < 2:
        raise InputError(f"Equal rates need two or more groups, and there are {len(given)}.")
    groups = {label: _group(*pair, cases) for label, pair in given.items()}
    return reported(_run("poisson_rates", groups, None, prior, reference, digits), cases)
