"""Tests of normal means."""

from collections.abc import Hashable
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from exact_bayes.data.alignment import places_of
from exact_bayes.data.columns import counts_from_zero
from exact_bayes.data.gaps import Cases, Missing
from exact_bayes.data.inputs import Data, read_flag
from exact_bayes.data.reading import is_collection, keyed
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.linear import ONE, ZERO, product, scalar
from exact_bayes.exact.names import listing
from exact_bayes.exact.numbers import Number, read_number
from exact_bayes.fbst.calibration.sampling import means_null
from exact_bayes.fbst.named.counts import vector_text
from exact_bayes.fbst.named.fitting import Options, read_groups
from exact_bayes.fbst.named.incomplete import reported
from exact_bayes.fbst.named.registry import PriorLike, ReferenceLike, named_test
from exact_bayes.fbst.result import EValue
from exact_bayes.models.families.normal import fitted_mean
from exact_bayes.models.families.normal_inverse_wishart import NormalInverseWishart
from exact_bayes.models.families.normal_inverse_wishart_surprise import Layout
from exact_bayes.models.gram import Gram, identity, transpose
from exact_bayes.models.normal_fits import fitted
from exact_bayes.models.samples import Sample, Summary, order_of, read_pairs, read_sample, stack

ONE_SAMPLE = Layout(("mu",), "sigma")


def _one_mean(test: str, sample: Sample, mean: object, options: Options) -> EValue:
    null = read_number(mean, "the mean", symbolic=False)
    posterior = options.posterior(
        f"{test} at {null}", [sample], [fitted(ONE_SAMPLE, sample, options.prior)]
    )
    return options.linear(posterior, f"mu = {null}", [[ONE]], [[scalar(null)]])


def _with_known_sd(data: object, mean: object, sd: Number, options: Options) -> EValue:
    null, sample = read_number(mean, "the mean", symbolic=False), read_sample(data)
    model = fitted_mean(sample, sd, options.prior)
    posterior = options.posterior(f"normal_mean at {null}", [sample], [model], read_number(sd))
    return options.answer(posterior, f"mu = {null}", [(posterior.symbols[0], null)])


@named_test
def normal_mean(
    data: Data | Summary,
    mu: Number = 0,
    *,
    sd: Number | None = None,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that a normal sample has mean `mu`. The coordinates are `mu` and `sigma`.

    Parameters
    ----------
    data
        The observations or their `Summary`.
    mu
        The mean under H.
    sd
        The standard deviation, if it is known. The one coordinate is then `mu`.
    missing
        "error", or "drop" to leave out the cases that lack a value. The result says how many.
    prior
        "1/sigma", "flat", "jeffreys" or a `NormalGamma`; with `sd`, a `Normal`.
    reference
        A name, a distribution or a formula. It defaults to the prior if that is a named one, and
        else to flat.
    digits
        The significant digits wanted.

    Examples
    --------
    >>> normal_mean([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4], 0).value
    0.00894271141927738
    """
    options, cases = Options(prior, reference, digits), Cases(missing)
    (data,) = cases.complete(data)
    if sd is not None:
        return reported(_with_known_sd(data, mu, sd, options), cases)
    return reported(_one_mean("normal_mean", read_sample(data), mu, options), cases)


@named_test
def paired_means(
    x: Data,
    y: Data,
    difference: Number = 0,
    *,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that x - y has mean `difference`, for paired observations.

    Parameters
    ----------
    x, y
        The first and the second member of each pair.
    difference
        The mean of x - y under H.
    missing, prior, reference, digits
        As in `normal_mean`.

    Examples
    --------
    >>> paired_means([3.1, 4.0, 2.2, 5.1], [2.0, 3.1, 2.4, 3.9], digits=6).value
    0.208248
    """
    options, cases = Options(prior, reference, digits), Cases(missing)
    pairs = read_pairs(*cases.complete(x, y))
    contrast = [[ONE, ZERO, ZERO], [ZERO, ONE, -ONE]]  # from (1, x, y) to (1, x - y)
    squares = product(product(contrast, pairs.gram.rows), transpose(contrast))
    sample = Sample(pairs.count, Gram.from_rows(squares, 1))
    return reported(_one_mean("paired_means", sample, difference, options), cases)


def group_labels(samples: dict[Hashable, Sample]) -> tuple[Hashable, ...]:
    """Return the groups' labels, if they have any but their positions."""
    return () if counts_from_zero(samples) else tuple(samples)


def separate_models(samples: dict[Hashable, Sample], prior: Any) -> list[NormalInverseWishart]:
    """Return a normal-gamma posterior for each group, under one prior or under one for each."""
    given = keyed(prior if is_collection(prior) else [prior] * len(samples), "the priors")
    labels, priors = group_labels(samples), given.entries()
    if given.is_labelled:
        priors = [priors[place] for place in places_of(list(samples), given.index, "the priors")]
    if len(priors) != len(samples):
        raise InputError(f"There are {len(priors)} priors for {len(samples)} groups.")
    return [
        fitted(
            Layout((f"mu{i + 1}",), f"sigma{i + 1}", labels=labels[i : i + 1]),
            sample,
            own,
            f"group {labels[i] if labels else i + 1!r}",
        )
        for i, (sample, own) in enumerate(zip(samples.values(), priors, strict=True))
    ]


def _equal_means(
    text: str,
    samples: dict[Hashable, Sample],
    gap: sp.Expr,
    pooled: bool,
    options: Options,
) -> EValue:
    """Test that the first mean is `gap` above each of the others."""
    count, each = len(samples), list(samples.values())
    pooled = read_flag(pooled, "equal_variances")
    text += ", with equal variances" if pooled else ", with unequal variances"
    if not pooled:
        posterior = options.posterior(text, each, separate_models(samples, options.prior))
        first, *others = posterior.symbols[::2]
        pairs = ((first - other, gap) for other in others)
        return options.answer(posterior, text, pairs, null=partial(means_null, each, gap))
    layout = Layout(
        tuple(f"mu{i + 1}" for i in range(count)), "sigma", labels=group_labels(samples)
    )
    posterior = options.posterior(text, each, [fitted(layout, stack(each), options.prior)])
    rows = [[ONE, *(-entry for entry in row)] for row in identity(count - 1)]
    return options.linear(posterior, text, rows, [[scalar(gap)]] * len(rows))


@named_test
def two_means(
    x: Data | Summary,
    y: Data | Summary,
    difference: Number = 0,
    *,
    equal_variances: bool = False,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that mu1 - mu2 = `difference`, for two independent normal samples.

    Parameters
    ----------
    x, y
        The samples, or their summaries; or a response, and a factor whose two levels go in sorted
        order.
    difference
        mu1 - mu2 under H.
    equal_variances
        Whether they share a sigma. If not, this is the Behrens-Fisher problem.
    missing, prior, reference, digits
        As in `normal_mean`. A conjugate prior is a `NormalGamma`, or one for each sample; with
        equal variances it is a `LinearModel`.

    Examples
    --------
    >>> two_means([3.1, 4.0, 2.2, 5.1], [1.0, 2.1, 1.4, 0.9, 1.8], digits=6).value
    0.286527
    """
    gap = read_number(difference, "the difference", symbolic=False)
    options, cases = Options(prior, reference, digits), Cases(missing)
    samples, text = read_groups([x, y], cases), f"mu1 - mu2 = {gap}"
    if len(samples) != 2:
        raise InputError(f"The factor has the levels {listing(samples)}. For over two, use anova.")
    if labels := group_labels(samples):
        text += f" for {labels[0]!r} and {labels[1]!r}"
    return reported(_equal_means(text, samples, gap, equal_variances, options), cases)


@named_test
def anova(
    *groups: Data | Summary,
    equal_variances: bool = True,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that several normal samples have one mean: one-way analysis of variance.

    Parameters
    ----------
    *groups
        The groups one by one; or one mapping, frame, `groupby` or grouped `describe()`; or a
        response and a factor.
    equal_variances, missing, prior, reference, digits
        As in `two_means`.

    Examples
    --------
    >>> anova({"a": [1, 2, 3], "b": [2, 3, 5], "c": [5, 6, 8]}, digits=6).value
    0.0667542
    """
    options, cases = Options(prior, reference, digits), Cases(missing)
    samples = read_groups(groups, cases)
    return reported(
        _equal_means("equal means", samples, sp.S.Zero, equal_variances, options), cases
    )


def wishart_layout(sample: Sample) -> Layout:
    """Return the coordinates for a sample of several variables."""
    size = len(sample.gram.entries) - 1
    labels = tuple(label for label in sample.labels or () if isinstance(label, str))
    return _layout_of(size, labels if len(labels) == size else ())


@lru_cache(maxsize=16)  # a layout keeps the matrices of symbols that it has built
def _layout_of(size: int, labels: tuple[str, ...]) -> Layout:
    return Layout(tuple(f"mu{i + 1}" for i in range(size)), "cov", size, labels)


@named_test
def multivariate_mean(
    data: Data | Summary,
    mean: Number | Data = 0,
    *,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that rows of normal observations have the mean vector `mean`.

    The coordinates are `mu1..` and `cov[i, j]`.

    Parameters
    ----------
    data
        A row for each observation, or their `Summary`.
    mean
        The mean vector under H, or one number for all its entries.
    missing, prior, reference, digits
        As in `normal_mean`. In d dimensions "1/sigma" is det(cov)^(-(d+1)/2), and a conjugate prior
        is a `NormalWishart`.

    Examples
    --------
    >>> multivariate_mean([[1, 2], [2, 1], [3, 5], [4, 3], [2, 2]], [1, 1], digits=6).value
    0.521229
    """
    options, cases = Options(prior, reference, digits), Cases(missing)
    sample = read_sample(cases.complete(data)[0], variables=None)
    layout = wishart_layout(sample)
    given = keyed(mean if is_collection(mean) else [mean] * len(layout.coefficients), "the mean")
    if len(given) != layout.variables:
        raise InputError(f"The mean has {len(given)} entries for {layout.variables} variables.")
    if given.is_labelled:
        shared = not set(layout.coefficients).isdisjoint(given.index)
        names = layout.coefficients if shared else sample.labels or layout.coefficients
        given = given.taken(
            order_of(names, list(given.index), "the mean") or range(len(given)), None
        )
    null = [
        read_number(v, "an entry of the mean", symbolic=False) for v in given.numeric("the mean")
    ]
    text = vector_text("mu", null)
    posterior = options.posterior(
        f"multivariate_mean at {null}", [sample], [fitted(layout, sample, prior)]
    )
    return reported(options.linear(posterior, text, [[ONE]], [list(map(scalar, null))]), cases)
