"""Normal models with unknown noise: the normal-gamma, the linear model and the normal-Wishart.

All three are one family. With coefficients B (p by d) and noise covariance C (d by d), the density
is det(C)^(-power / 2) exp(-trace(C^-1 Q(B)) / 2), for the quadratic form Q of a `Gram`.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import sympy as sp

from exact_bayes.data.inputs import Data
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import scalar, to_expr
from exact_bayes.exact.numbers import Number, read_number, read_positive
from exact_bayes.exact.sign import as_float, sign
from exact_bayes.models import gram as matrices
from exact_bayes.models.families.dirichlet import gamma_divergence, log_gamma
from exact_bayes.models.families.inverse_gamma import InverseGamma, SdDistribution
from exact_bayes.models.families.normal import (
    NAMED_PRIORS,
    read_names,
    read_parameters,
)
from exact_bayes.models.families.normal_inverse_wishart_surprise import (
    Layout,
    NormalInverseWishartSurprise,
)
from exact_bayes.models.families.student import StudentT
from exact_bayes.models.gram import Gram, Matrix, as_sympy
from exact_bayes.models.posterior import Posterior, Reference, call_text
from exact_bayes.models.reference import fit
from exact_bayes.models.samples import Sample, Summary, Variables, in_order, order_of, read_sample
from exact_bayes.models.space import (
    Space,
    Values,
    require_few_variables,
)
from exact_bayes.models.surprise import Surprise

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.random import Generator


class NormalInverseWishart(Posterior):
    """What the three families share."""

    named_densities = NAMED_PRIORS

    _layout: Layout
    _gram: Gram
    _dof: sp.Expr

    @classmethod
    def _from_data(cls, layout: Layout, sample: Sample, prior: str) -> Self:
        """Return the posterior under an uninformative prior. The caller checks it is proper."""
        model = cls._of(_layout=layout, _gram=sample.gram, _prior=prior)
        return model.replaced(
            _dof=sp.Integer(sample.count + model._named_power(prior) - model._spent)
        )

    @property
    def _spent(self) -> int:
        """The density's power, less the degrees of freedom."""
        return self._gram.size + (self._layout.variables or 0) + 1

    def _named_power(self, name: str) -> int:
        d = self._layout.variables or 0
        return {"flat": 0, "1/sigma": d + 1, "jeffreys": self._spent}[name]

    @property
    def _key(self) -> Hashable:
        return self._gram, self._dof, self._layout.coefficients, self._layout.scale

    @property
    def space(self) -> Space:
        return self._layout.space

    @property
    def centre(self) -> Values:
        gram = self._gram
        return self._layout.point(as_sympy(gram.mean), as_sympy(gram.residual) / self._dof)

    @cached_property
    def log_density(self) -> sp.Expr:
        p, d, dof = self._gram.size, self._layout.variables or 1, self._dof
        constant = sp.Add(
            d * sp.log(matrices.determinant(self._gram.precision)) / 2,
            dof * (sp.log(matrices.determinant(self._gram.residual)) - d * sp.log(2)) / 2,
            -p * d * sp.log(2 * sp.pi) / 2 - d * (d - 1) * sp.log(sp.pi) / 4,
            *(-log_gamma((dof - j) / 2) for j in range(d)),
            sp.log(2) if self._layout.variables is None else 0,
        )
        return self._layout.log_kernel(self._gram, dof + self._spent) + constant

    def sample(self, rng: "Generator", count: int) -> "ndarray":
        import numpy as np

        gram, d = self._gram, self._layout.variables or 1
        spread = matrices.inverse(gram.precision)
        mean, rows, columns = (
            np.array([list(map(float, row)) for row in m])
            for m in (gram.mean, spread, gram.residual)
        )
        bartlett = np.tril(rng.standard_normal((count, d, d)), -1)
        bartlett[:, range(d), range(d)] = np.sqrt(
            rng.chisquare(as_float(self._dof) - np.arange(d), (count, d))
        )
        root = np.linalg.solve(bartlett, np.linalg.cholesky(columns).T[None])  # root' root = C
        means = mean + np.linalg.cholesky(rows) @ rng.standard_normal((count, gram.size, d)) @ root
        covariance = root.transpose(0, 2, 1) @ root
        scales = (
            covariance[:, *np.tril_indices(d)]
            if self._layout.variables
            else np.sqrt(covariance[:, 0])
        )
        return np.hstack([means.reshape(count, -1), scales])

    @property
    def _log_scale(self) -> sp.Expr:
        """log det(C) / 2."""
        if self._layout.variables is None:
            return sp.log(self.symbols[-1])
        require_few_variables(self._layout.variables)
        return sp.log(self._layout.covariance.det(method="berkowitz")) / 2

    def named_density(self, name: str) -> sp.Expr:
        return sp.exp(-self._named_power(name) * self._log_scale)

    def closed_surprise(self, reference: Reference) -> Surprise | None:
        form, power = self._gram, self._dof + self._spent
        if isinstance(reference, str):
            power -= self._named_power(reference)
        elif isinstance(reference, NormalInverseWishart):
            form, power = form - reference._gram, self._dof - reference._dof
            if not (
                form.is_rational
                and self._gram.is_rational
                and matrices.is_positive_definite(form.rows)
            ):
                return None
        elif found := fit(sp.exp(self.log_reference), [self._log_scale], self.space):
            power += found[0]
        else:
            return None
        return (
            NormalInverseWishartSurprise(self._layout, self._gram, self._dof, form, power)
            if sign(power) > 0
            else None
        )

    def closed_optimum(self, equations: Matrix) -> tuple[sp.Expr, Values] | None:
        size = self._gram.size
        if self._layout.variables or any(row[size] for row in equations):
            return None
        return on_equations(self, [r[:size] for r in equations], [r[-1:] for r in equations])

    @cached_property
    def _means(self) -> StudentT:
        """The marginal of all the means."""
        gram, layout = self._gram, self._layout
        if layout.variables:
            mean = matrices.transpose(gram.mean)
            squares = matrices.scaled(gram.residual, 1 / gram.rows[0][0])
        else:
            mean = gram.mean
            squares = matrices.scaled(matrices.inverse(gram.precision), gram.residual[0][0])
        return StudentT(mean, squares, self._dof - (layout.variables or 1) + 1, layout.coefficients)

    def closed_marginal(self, kept: Sequence[sp.Symbol]) -> Posterior | None:
        """Means have Student's t distribution, and a variance has an inverse gamma one."""
        layout, residual = self._layout, as_sympy(self._gram.residual)
        means = [symbol for symbol in kept if symbol in layout.means]
        shape = (self._dof - (layout.variables or 1) + 1) / 2
        if len(means) == len(kept):
            return self._means.closed_marginal(means)
        if len(kept) == 1:
            for i, variance in enumerate(layout.covariance.diagonal()):
                if variance.has(*kept):
                    power = 1 if layout.variables else 2
                    return InverseGamma(kept[0], power, shape, residual[i, i] / 2)
        if layout.variables:
            return None
        form = self._means.closed_marginal(means).form
        precision = (as_sympy(form.precision) * residual[0]).tolist()
        return LinearModel(as_sympy(form.mean), precision, shape, residual[0] / 2, means)

    def coordinate_distribution(self, symbol: sp.Symbol) -> Any:
        from scipy import stats

        layout = self._layout
        if symbol in layout.means:
            return self._means.coordinate_distribution(symbol)
        shape = as_float(self._dof - (layout.variables or 1) + 1) / 2
        for i, variance in enumerate(layout.covariance.diagonal()):
            if variance.has(symbol):
                scale = float(self._gram.residual[i][i]) / 2
                if layout.variables:
                    return stats.invgamma(shape, scale=scale)
                return SdDistribution(shape, scale)
        return None

    def sum_distribution(self, others: Sequence[Posterior], weights: Values) -> Posterior | None:
        if others:
            return None
        if set(weights) <= set(self._layout.means):
            return self._means.sum_distribution(others, weights)
        return self.closed_marginal(list(weights)) if len(weights) == 1 else None

    def closed_divergence(self, old: Posterior) -> sp.Expr | None:
        if not (
            isinstance(old, NormalInverseWishart)
            and old._layout.variables == self._layout.variables
        ):
            return None
        own, other, d = self._gram, old._gram, self._layout.variables or 1
        volume = matrices.determinant(own.residual) / matrices.determinant(other.residual)
        return sp.Add(
            d * matrices.covariance_divergence(own.precision, other.precision),
            self._dof * (matrices.trace_over(other.at(own.mean), own.residual) - d) / 2,
            old._dof * sp.log(volume) / 2,
            *(gamma_divergence((self._dof - j) / 2, (old._dof - j) / 2) for j in range(d)),
        )

    def _prefixed_fields(self, prefix: str) -> dict[str, object]:
        names = tuple(prefix + name for name in self._layout.coefficients)
        return {
            "_layout": replace(
                self._layout, coefficients=names, scale=prefix + self._layout.scale, factors=()
            )
        }

    def _after(self, sample: Sample) -> Self:
        return self._updated(_gram=self._gram + sample.gram, _dof=self._dof + sample.count)


class _OneScale(NormalInverseWishart):
    """A single noise level `sigma`, where 1 / sigma^2 follows Gamma(shape, rate)."""

    def _start(
        self, layout: Layout, mean: Matrix, precision: Matrix, shape: Number, rate: Number
    ) -> None:
        if layout.scale in layout.coefficients:
            raise InputError(f"The name {layout.scale!r} is taken by the standard deviation.")
        residual = [[scalar(2 * read_positive(rate, "the rate"))]]
        self._set(
            _layout=layout,
            _gram=Gram.of(precision, mean, residual),
            _dof=2 * read_positive(shape, "the shape"),
        )

    @property
    def shape(self) -> sp.Expr:
        """The shape of the Gamma distribution of 1 / sigma^2."""
        return self._dof / 2

    @property
    def rate(self) -> sp.Expr:
        """The rate of the Gamma distribution of 1 / sigma^2."""
        return to_expr(self._gram.residual[0][0]) / 2


class NormalGamma(_OneScale):
    """mu is Normal(mean, sigma / sqrt(weight)), and 1 / sigma^2 is Gamma(shape, rate).

    Parameters
    ----------
    mean, weight
        The mean of mu, and the number of observations that it counts as.
    shape, rate
        The parameters of the Gamma distribution of 1 / sigma^2.
    names
        The names of the two coordinates.

    Examples
    --------
    >>> NormalGamma(mean=0, weight=1, shape=1, rate=1).update([1, 2, 3])
    NormalGamma(mean=3/2, weight=4, shape=5/2, rate=7/2)
    """

    def __init__(
        self,
        mean: Number,
        weight: Number,
        shape: Number,
        rate: Number,
        names: Iterable[str | sp.Symbol] = ("mu", "sigma"),
    ) -> None:
        mu, sigma = read_names(names, 2, "")
        centre = [[scalar(read_number(mean, "the mean", symbolic=False))]]
        self._start(
            Layout((mu,), sigma),
            centre,
            [[scalar(read_positive(weight, "the weight"))]],
            shape,
            rate,
        )

    @property
    def mean(self) -> sp.Expr:
        """The mean of `mu`."""
        return to_expr(self._gram.mean[0][0])

    @property
    def weight(self) -> sp.Expr:
        """The precision of `mu`, in units of 1 / sigma^2."""
        return self._gram.entries[0][0]

    def describe(self) -> str:
        names = None if self.parameters == ("mu", "sigma") else self.parameters
        return call_text(
            "NormalGamma",
            mean=self.mean,
            weight=self.weight,
            shape=self.shape,
            rate=self.rate,
            names=names,
        )

    def update(self, data: Data | Summary) -> "NormalGamma":
        """Return the posterior after measurements.

        Parameters
        ----------
        data
            The measurements, or their `Summary`.
        """
        return self._after(read_sample(data))


class LinearModel(_OneScale):
    """The coefficients are normal with the given mean, and precision matrix precision / sigma^2.

    1 / sigma^2 is Gamma(shape, rate). The coordinates are the coefficients, and `sigma`.

    Parameters
    ----------
    mean, precision
        A vector, and a positive definite matrix.
    shape, rate
        The parameters of the Gamma distribution of 1 / sigma^2.
    names
        The coefficients' names. They default to the labels of `mean`, or else b1, b2 and so on.

    Examples
    --------
    >>> prior = LinearModel({"a": 0, "b": 0}, [[1, 0], [0, 1]], shape=1, rate=1)
    >>> prior.update([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).mean.T
    Matrix([[1, 5/3]])
    """

    def __init__(
        self,
        mean: Data,
        precision: Data,
        shape: Number,
        rate: Number,
        names: Iterable[str | sp.Symbol] | None = None,
    ) -> None:
        centre, matrix, found = read_parameters(mean, precision, "the precision", names, "b")
        self._start(Layout(found, "sigma"), centre, matrix, shape, rate)

    @property
    def mean(self) -> sp.ImmutableMatrix:
        """The mean of the coefficients, as a column."""
        return as_sympy(self._gram.mean)

    @property
    def precision(self) -> sp.ImmutableMatrix:
        """The precision matrix of the coefficients, in units of 1 / sigma^2."""
        return as_sympy(self._gram.precision)

    def describe(self) -> str:
        mean = dict(zip(self.parameters, self.mean, strict=False))
        small = self._gram.size <= 3
        precision = self.precision.tolist() if small else ...
        return call_text("LinearModel", mean, precision, shape=self.shape, rate=self.rate).replace(
            "Ellipsis", "[...]"
        )

    def update(self, design: Data, response: Data) -> "LinearModel":
        """Return the posterior after regression data.

        Parameters
        ----------
        design
            A row for each observation, and a column for each coefficient.
        response
            A value for each row.
        """
        columns, size = Variables.read(design, "the design"), self._gram.size
        if len(columns.columns) != size:
            raise InputError(
                f"The design has {len(columns.columns)} columns for {size} coefficients."
            )
        order = order_of(self._layout.names_for(columns.labels), columns.labels, "the design")
        sample = columns.beside(response, "the response").sample(size, intercept=False)
        return self._after(Sample(sample.count, sample.gram.permuted(order or [], 0)))


class NormalWishart(NormalInverseWishart):
    """The means are normal with covariance cov / weight, and cov is inverse Wishart(scale, dof).

    The coordinates are the means, and `cov[i, j]`.

    Parameters
    ----------
    mean, weight
        The mean of the means, and the number of observations that it counts as.
    dof, scale
        The degrees of freedom, above d - 1 for d variables, and a positive definite matrix.
    names
        The means' names. They default to the labels of `mean`, or else mu1, mu2 and so on.

    Examples
    --------
    >>> NormalWishart([0, 0], weight=1, dof=3, scale=[[1, 0], [0, 1]]).update([[2, 4]])
    NormalWishart([1, 2], weight=2, dof=4, scale=[[3, 4], [4, 9]])
    """

    def __init__(
        self,
        mean: Data,
        weight: Number,
        dof: Number,
        scale: Data,
        names: Iterable[str | sp.Symbol] | None = None,
    ) -> None:
        centre, matrix, found = read_parameters(mean, scale, "the scale", names, "mu")
        d = len(centre)
        freedom = read_positive(dof, "dof")
        if sign(freedom - (d - 1)) <= 0:
            raise InputError(
                f"With {d} variables, dof must be above {d - 1}, and it is {dof}: that is improper."
            )
        precision = [[scalar(read_positive(weight, "the weight"))]]
        self._set(
            _layout=Layout(found, "cov", d),
            _gram=Gram.of(precision, matrices.transpose(centre), matrix),
            _dof=freedom,
        )

    @property
    def mean(self) -> sp.ImmutableMatrix:
        """The mean of the means, as a column."""
        return as_sympy(self._gram.mean).T

    @property
    def weight(self) -> sp.Expr:
        """The number of observations that the means count as."""
        return self._gram.entries[0][0]

    @property
    def dof(self) -> sp.Expr:
        """The degrees of freedom."""
        return self._dof

    @property
    def scale(self) -> sp.ImmutableMatrix:
        """The scale matrix of the inverse Wishart distribution."""
        return as_sympy(self._gram.residual)

    def describe(self) -> str:
        return call_text(
            "NormalWishart",
            list(self.mean),
            weight=self.weight,
            dof=self.dof,
            scale=self.scale.tolist(),
        )

    def update(self, data: Data | Summary) -> "NormalWishart":
        """Return the posterior after measurements.

        Parameters
        ----------
        data
            Rows of measurements, or their `Summary`.
        """
        sample = read_sample(data, variables=self._layout.variables)
        return self._after(in_order(sample, self._layout.names_for(sample.labels), "the data"))


def on_equations(
    posterior: Posterior, rows: Matrix, values: Matrix
) -> tuple[sp.Expr, Values] | None:
    """Return the highest level where rows B = values, for independent rows, and its point."""
    if not isinstance(surprise := posterior.surprise, NormalInverseWishartSurprise):
        return None
    return surprise.best_at(surprise.form.nearest(rows, values))
