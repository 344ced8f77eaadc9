"""Tests of normal variances, coefficients of variation and correlations."""

from functools import partial
from itertools import combinations

from exact_bayes.data.gaps import Cases, Missing
from exact_bayes.data.inputs import Data
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.numbers import Number, read_number, read_positive
from exact_bayes.exact.roots import square_root
from exact_bayes.fbst.calibration.sampling import (
    NormalSampling,
    correlation_null,
    variances_null,
    variation_null,
)
from exact_bayes.fbst.named.fitting import Options, nonzero, read_groups
from exact_bayes.fbst.named.incomplete import reported
from exact_bayes.fbst.named.means import ONE_SAMPLE, separate_models, wishart_layout
from exact_bayes.fbst.named.registry import PriorLike, ReferenceLike, named_test
from exact_bayes.fbst.optimum.found import optimum_at
from exact_bayes.fbst.result import EValue
from exact_bayes.models.normal_fits import at_one_variance, fitted, uncorrelated
from exact_bayes.models.samples import Summary, read_pairs, read_sample


@named_test
def normal_variance(
    data: Data | Summary,
    variance: Number,
    *,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that a normal sample has the given variance, sigma^2.

    Parameters
    ----------
    variance
        sigma^2 under H.
    data, missing, prior, reference, digits
        As in `normal_mean`.

    Examples
    --------
    >>> normal_variance([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4], 1, digits=6).value
    0.786478
    """
    cases = Cases(missing)
    null, sample, options = (
        read_positive(variance, "the variance"),
        read_sample(cases.complete(data)[0]),
        Options(prior, reference, digits),
    )
    text = f"sigma^2 = {null}"
    posterior = options.posterior(text, [sample], [fitted(ONE_SAMPLE, sample, prior)])
    pairs = [(posterior.symbols[1], square_root(null))]
    optimum = optimum_at(at_one_variance(posterior, null), 1)
    exact = partial(NormalSampling(sample).of_variance, null)
    return reported(options.answer(posterior, text, pairs, optimum, exact), cases)


@named_test
def equal_variances(
    *groups: Data | Summary,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that several normal samples have one variance.

    Parameters
    ----------
    *groups, missing, prior, reference, digits
        As in `anova`.

    Examples
    --------
    >>> equal_variances([3.1, 4.0, 2.2, 5.1], [1.0, 2.1, 1.4, 0.9, 1.8], digits=6).value
    0.660659
    """
    cases = Cases(missing)
    samples, options = read_groups(groups, cases), Options(prior, reference, digits)
    posterior = options.posterior(
        "equal_variances", list(samples.values()), separate_models(samples, prior)
    )
    first, *others = posterior.symbols[1::2]
    pairs = ((first, other) for other in others)
    optimum = optimum_at(at_one_variance(posterior, None), len(others))
    null = partial(variances_null, list(samples.values()))
    return reported(options.answer(posterior, "equal variances", pairs, optimum, null), cases)


@named_test
def coefficient_of_variation(
    data: Data | Summary,
    cv: Number,
    *,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that a normal sample has sigma / mu = `cv`.

    Parameters
    ----------
    cv
        sigma / mu under H.
    data, missing, prior, reference, digits
        As in `normal_mean`.

    Examples
    --------
    >>> coefficient_of_variation([9.1, 10.4, 11.2, 9.8, 10.1, 8.7], "20%", digits=6).value
    0.103125
    """
    cases = Cases(missing)
    null = nonzero(read_number(cv, "cv", symbolic=False), "The coefficient of variation")
    sample, options, text = (
        read_sample(cases.complete(data)[0]),
        Options(prior, reference, digits),
        f"sigma / mu = {null}",
    )
    posterior = options.posterior(text, [sample], [fitted(ONE_SAMPLE, sample, prior)])
    mu, sigma = posterior.symbols
    simulated = partial(variation_null, sample, null)
    return reported(options.answer(posterior, text, [(sigma, null * mu)], null=simulated), cases)


@named_test
def zero_correlation(
    x: Data | Summary,
    y: Data | None = None,
    *,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that normal variables are uncorrelated: `x` and `y`, or all the columns of `x`.

    Parameters
    ----------
    x, y
        Two variables, or rows of several and no `y`.
    missing, prior, reference, digits
        As in `multivariate_mean`.

    Examples
    --------
    >>> zero_correlation([1, 2, 3, 4, 5, 6], [2, 1, 4, 3, 7, 5], digits=6).value
    0.464211
    """
    cases = Cases(missing)
    x, y = cases.complete(x, y)
    sample = read_sample(x, variables=None) if y is None else read_pairs(x, y)
    layout, options = wishart_layout(sample), Options(prior, reference, digits)
    cells = list(combinations(range(len(layout.coefficients)), 2))
    if not cells:
        raise InputError("A correlation needs two or more variables, and there is one.")
    posterior = options.posterior("zero_correlation", [sample], [fitted(layout, sample, prior)])
    optimum = optimum_at(uncorrelated(posterior), len(cells))
    pairs = ((layout.covariance[cell], 0) for cell in cells)
    null = partial(correlation_null, sample)
    return reported(options.answer(posterior, "zero correlation", pairs, optimum, null), cases)
