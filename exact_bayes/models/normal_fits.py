"""What the named tests ask of a normal model: its posterior from a sample, and closed optima.

An optimum is the highest level and its point. It is None where the reference takes the surprise out
of the family.
"""

import sympy as sp
from flint import fmpq

from exact_bayes.exact.errors import ImproperPosteriorError, InputError
from exact_bayes.exact.linear import to_expr
from exact_bayes.exact.names import find_name
from exact_bayes.exact.numbers import Number, read_positive
from exact_bayes.exact.sums import plain_sum
from exact_bayes.models import gram as matrices
from exact_bayes.models.families.normal import (
    NAMED_PRIORS,
    Normal,
    NormalSurprise,
)
from exact_bayes.models.families.normal_inverse_wishart import (
    LinearModel,
    NormalGamma,
    NormalInverseWishart,
    NormalWishart,
)
from exact_bayes.models.families.normal_inverse_wishart_surprise import (
    Layout,
    NormalInverseWishartSurprise,
)
from exact_bayes.models.gram import as_sympy
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.reference import known_name
from exact_bayes.models.samples import Sample, order_of
from exact_bayes.models.space import (
    Values,
)

# A column whose unexplained sum of squares is below this share of its whole one is a combination
# of the others, up to the rounding of floats.
_ROUNDING = fmpq(1, 10**30)


def _require_proper(model: NormalInverseWishart, sample: Sample, what: str) -> None:
    layout, rows = model._layout, sample.gram.rows
    least = sample.count - model._dof + (layout.variables or 1)
    if sample.count < max(least, len(rows)):
        raise ImproperPosteriorError(
            f"There are too few observations in {what}: {sample.count}, and at least "
            f"{max(least, len(rows))} are needed. With fewer the posterior is improper, unless the "
            "prior is a conjugate one."
        )
    if (i := matrices.first_dependent(rows, _ROUNDING)) is None:
        return
    if i < sample.gram.size:
        column = layout.coefficients[i]
        cause = f"The design is collinear: column {column!r} is a combination of those before"
    elif layout.variables:
        cause = f"Variable {i} of {what} is constant, or collinear with the ones before it"
    elif layout.coefficients[0].startswith("mu"):
        cause = f"The observations in {what} are constant" + " within each group" * (i > 1)
    else:
        cause = "The response is fitted exactly, with no noise left"
    raise ImproperPosteriorError(
        f"{cause}, so the posterior is improper. A conjugate prior would make it proper."
    )


def fitted(
    layout: Layout, sample: Sample, prior: object, what: str = "the data"
) -> NormalInverseWishart:
    """Return the posterior of a normal model, under a named prior or a conjugate one."""
    family: type[NormalInverseWishart] = (
        NormalWishart
        if layout.variables
        else NormalGamma
        if len(layout.coefficients) == 1
        else LinearModel
    )
    if isinstance(prior, Posterior):
        size = (sample.gram.size, len(sample.gram.entries))
        if (
            not isinstance(prior, NormalInverseWishart)
            or (prior._gram.size, len(prior._gram.entries)) != size
            or bool(prior._layout.variables) != bool(layout.variables)
        ):
            raise InputError(
                f"The prior must be a {family.__name__} on {', '.join(layout.coefficients)}, not "
                f"{prior!r}."
            )
        own = prior._layout.names_for(layout.coefficients)
        order = order_of(layout.names_for(own), own, "the prior")
        gram = prior._gram.permuted(order or [], 1 if layout.variables else 0)
        start = prior.replaced(_layout=layout, _gram=gram, _reference=None)
        return start._after(sample)
    name = find_name(known_name(prior) or prior, NAMED_PRIORS, "prior")
    model = family._from_data(layout, sample, name)
    _require_proper(model, sample, what)
    return model


def at_one_variance(
    posterior: Posterior, variance: sp.Expr | None
) -> tuple[sp.Expr, Values] | None:
    """Maximise where every group has this variance, or else one that they share."""
    surprises = [model.surprise for model in posterior.components]
    parts = [part for part in surprises if isinstance(part, NormalInverseWishartSurprise)]
    if len(parts) < len(surprises):
        return None
    squares = [to_expr(part.form.residual[0][0]) for part in parts]
    if variance is None:
        variance = sp.Add(*squares) / sp.Add(*(part.power for part in parts))
    point: Values = {}
    levels = []
    for part, own in zip(parts, squares, strict=True):
        point |= part.layout.point(as_sympy(part.form.mean), sp.Matrix([variance]))
        levels += [part.level_of(part.power * variance), (part.power - own / variance) / 2]
    return plain_sum(levels), point


def uncorrelated(posterior: Posterior) -> tuple[sp.Expr, Values] | None:
    """Maximise where the covariance matrix is diagonal."""
    if not isinstance(surprise := posterior.surprise, NormalInverseWishartSurprise):
        return None
    squares = as_sympy(surprise.form.residual).diagonal()
    point = surprise.layout.point(as_sympy(surprise.form.mean), sp.diag(*squares) / surprise.power)
    return surprise.level_of(sp.Mul(*squares)), point


def mean_test_constants(
    posterior: Posterior, count: int, prior: object, sd: Number | None
) -> dict[str, sp.Expr] | None:
    """Return what the e-value of one mean needs besides the data, if the reference ignores it.

    The prior counts as `weight` observations with this `mean` and these `squares`. For `count`
    observations, the surprise has the power `count + 2 extra`, and the degrees of freedom are
    `2 shift` more. If `sd` is known, there is its `variance` instead.
    """
    surprise = posterior.surprise
    if not isinstance(surprise, NormalSurprise | NormalInverseWishartSurprise):
        return None
    if surprise.form != surprise.posterior:
        return None
    if isinstance(surprise, NormalSurprise):
        found = {"variance": read_positive(sd, "sd") ** 2}
        if isinstance(prior, Normal):
            found |= {"weight": found["variance"] / prior.variance, "mean": prior.mean}
        return found
    found = {"shift": (surprise.dof - surprise.power) / 2, "extra": (surprise.power - count) / 2}
    if isinstance(prior, NormalGamma):
        found |= {"weight": prior.weight, "mean": prior.mean, "squares": 2 * prior.rate}
    return found
