"""Tests on the coefficients of a linear, a logistic or a Poisson regression."""

from dataclasses import replace
from typing import Literal

import sympy as sp

from exact_bayes.data.design import Design, read_design
from exact_bayes.data.gaps import Cases, Missing
from exact_bayes.data.groups import is_factor
from exact_bayes.data.inputs import Data, read_flag
from exact_bayes.data.reading import is_collection
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import Number, read_count, read_digits, read_positive
from exact_bayes.exact.sign import as_float
from exact_bayes.fbst.equations import best_under
from exact_bayes.fbst.evidence import read_hypothesis
from exact_bayes.fbst.hypotheses import PosteriorClaim
from exact_bayes.fbst.named.counts import equations, with_default_reference
from exact_bayes.fbst.named.fitting import Options
from exact_bayes.fbst.named.incomplete import reported
from exact_bayes.fbst.named.registry import PriorLike, ReferenceLike, named_test
from exact_bayes.fbst.result import EValue, answered
from exact_bayes.models.families.normal_inverse_wishart_surprise import Layout
from exact_bayes.models.gram import MAX_SIDE
from exact_bayes.models.normal_fits import fitted
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.samples import Variables
from exact_bayes.models.space import REAL, Space

_FAMILIES = ("normal", "logistic", "poisson")
_OTHER_NAMES = {"gaussian": "normal", "linear": "normal", "binomial": "logistic"}


def _layout(design: Design, intercept: bool, has_sigma: bool) -> Layout:
    names = ["intercept"] * intercept + list(design.columns)
    every = [*names, *(factor.name for factor in design.factors), *["sigma"] * has_sigma]
    if len(set(every)) < len(every):
        raise InputError(
            f"The names {listing(every)} must all differ. Rename a column, or pass intercept=False."
        )
    return Layout(
        tuple(names), "sigma", factors=tuple((f.name, f.coefficients) for f in design.factors)
    )


def _normal(design: Design, layout: Layout, intercept: bool, options: Options) -> Posterior:
    if is_factor(design.others[0]):
        raise InputError(
            "Found categories in y, where numbers are needed. For two outcomes, pass "
            'family="logistic".'
        )
    whats = [f"column {name!r} of the predictors" for name in design.columns]
    columns = (*design.columns.values(), design.others[0])
    sample = Variables(columns, (*whats, "y")).sample(len(whats), intercept)
    return options.posterior("regression", [sample], [fitted(layout, sample, options.prior)])


def _slopes(design: Design, intercept: bool) -> list[int]:
    """Return the places of the slopes. Without an intercept, a constant column stands for one."""
    places = list(range(intercept, intercept + len(design.columns)))
    if intercept:
        return places
    columns = zip(places, design.columns.values(), strict=True)
    return [k for k, c in columns if len({*c.entries(slice(99))}) > 1 or len({*c}) > 1] or places


@named_test
def regression(
    x: Data,
    y: Data,
    hypothesis: str | sp.Basic | Data | None = None,
    *,
    family: Literal["normal", "logistic", "poisson"] = "normal",
    exposure: Number | Data | None = None,
    intercept: bool = True,
    missing: Missing = "error",
    prior: PriorLike | None = None,
    reference: ReferenceLike = None,
    digits: int = DEFAULT_DIGITS,
    seed: int = 0,
) -> EValue:
    """Test a hypothesis about the coefficients of a regression of `y` on `x`.

    The coordinates are `intercept`, the columns' names or else `b1..`, and in a normal model
    `sigma`. A column of text, truth values or categories is a factor. It has a coordinate such as
    `arm[b]` for each level but the first, and its name stands for them all.

    Parameters
    ----------
    x, y
        One predictor, rows of several, a DataFrame or a mapping of columns; and the response.
    hypothesis
        As in `evalue`. The default is that all slopes are 0. Linear equations have a closed s*, and
        a p-value.
    family
        "normal"; "logistic", for 0s and 1s or two labels; or "poisson", for counts.
    exposure
        For "poisson", the time or size behind each count.
    intercept
        Whether the model has one. If not, a constant column is not counted among the slopes.
    missing, reference, digits
        As in `normal_mean`.
    prior
        For "normal", as in `normal_mean`, and a conjugate one is a `LinearModel`. For the others,
        "flat" by default; a `Normal` for every coefficient; or a `MultivariateNormal`.
    seed
        Of the sampling behind a logistic or a Poisson e-value.

    Examples
    --------
    >>> x = {"dose": [1, 2, 3, 4, 5, 6], "age": [30, 25, 41, 38, 29, 50]}
    >>> regression(x, [2.1, 3.9, 6.2, 7.8, 10.1, 12.2], "dose = 2, age = 0", digits=6).value
    0.931121
    >>> ev = regression({"arm": list("aaabbb")}, [2, 3, 1, 7, 9, 6], "arm = 0", family="poisson")
    >>> ev.posterior.parameters, f"{ev:.3f}"
    (('intercept', 'arm[b]'), '0.008')
    """
    family_name = _OTHER_NAMES.get(str(family).casefold()) or find_name(family, _FAMILIES, "family")
    if exposure is not None and family_name != "poisson":
        raise InputError('An exposure needs family="poisson".')
    cases, wanted = Cases(missing), read_digits(digits)
    intercept = read_flag(intercept, "intercept")
    others: dict[str, object] = {"y": y}
    if is_collection(exposure):
        others["the exposure"] = exposure
    design = read_design(x, others, intercept, cases, (MAX_SIDE, "variables in the predictors"))
    layout = _layout(design, intercept, family_name == "normal")
    notes: tuple[str, ...] = ()
    if family_name == "normal":
        options = Options("1/sigma" if prior is None else prior, reference, digits)
        posterior = _normal(design, layout, intercept, options)
    else:
        from exact_bayes.fbst.named.generalised import fitted_counts

        unit = 1 if exposure is None or len(others) > 1 else read_positive(exposure, "the exposure")
        symbols = tuple(layout.means)
        space = Space(symbols, (REAL,) * len(symbols), factors=layout.space.factors)
        model, notes = fitted_counts(
            family_name, design, space, y, as_float(sp.S(unit)), prior, read_count(seed, "the seed")
        )
        posterior = with_default_reference(model, model.prior, reference)
    if hypothesis is None:
        slopes = [posterior.symbols[place] for place in _slopes(design, intercept)]
        claim = PosteriorClaim(posterior, "every slope is 0", equations((b, 0) for b in slopes))
    else:
        claim = read_hypothesis(posterior, hypothesis)
    if baselines := [f"{f.name}[{f.baseline}]" for f in design.factors if f.baseline is not None]:
        notes += (f"Baseline{'s' * (len(baselines) > 1)}: {', '.join(baselines)}.",)
    origin = posterior.origin and (posterior.origin[0], f"regression with {claim.text}")
    posterior = posterior.replaced(origin=origin, remarks=notes)
    closed = best_under(posterior, claim.statement)
    claim = replace(claim, posterior=posterior, closed=closed, notes=claim.notes + notes)
    return reported(answered(claim, wanted), cases)
