"""Student's t distribution: the marginal of the means of a normal model with unknown noise."""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy as sp

from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import ONE, scalar, to_expr
from exact_bayes.exact.sign import as_float, sign
from exact_bayes.exact.sums import log_sum
from exact_bayes.models import gram as matrices
from exact_bayes.models.families.dirichlet import log_gamma
from exact_bayes.models.families.dirichlet_surprise import beta_below
from exact_bayes.models.families.normal import symmetric_cdf
from exact_bayes.models.gram import Gram, Matrix, as_sympy
from exact_bayes.models.posterior import Posterior, Reference, call_text
from exact_bayes.models.space import REAL, Space, Values, coordinate
from exact_bayes.models.surprise import Profile, Surprise
from exact_bayes.numerics.mellin.transform import GammaTerm, Transform

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.random import Generator


@dataclass(frozen=True, eq=False)
class StudentSurprise(Surprise):
    """form^(-power), where 1 / form follows Beta(dof / 2, dim / 2)."""

    space: Space
    form: Gram
    dof: sp.Expr

    @property
    def power(self) -> sp.Expr:
        return (self.dof + self.space.dim) / 2

    @cached_property
    def _squares(self) -> sp.Expr:
        return self.form.formula(sp.Matrix(self.space.symbols))[0]

    @property
    def kernel(self) -> sp.Expr:
        return -self.power * sp.log(self._squares)

    @cached_property
    def transform(self) -> Transform:
        power = self.power
        return Transform.of([GammaTerm(1, self.dof / 2, power), GammaTerm(-1, power, power)])

    @property
    def mode(self) -> Values:
        return dict(zip(self.space.symbols, as_sympy(self.form.mean), strict=True))

    def level(self, point: Values) -> sp.Expr:
        return log_sum([(-self.power, self._squares.xreplace(point))])

    def profile(self, mentioned: Set[sp.Symbol]) -> Profile:
        symbols = self.space.symbols
        best, squares = self.form.best_given(sp.Matrix(symbols), mentioned)
        kept = tuple(symbol for symbol in symbols if symbol in mentioned)
        space, place = Space(kept, (REAL,) * len(kept)), dict(zip(symbols, best, strict=True))
        return Profile(space, -self.power * sp.log(squares), place, concave=False, unimodal=True)

    def other_end(self, x: sp.Expr) -> sp.Expr:
        return 2 * as_sympy(self.form.mean)[0] - x


class StudentT(Posterior):
    """The density (1 + (x - mean)' squares^-1 (x - mean))^(-(dof + dim) / 2), normalised.

    `squares` is `dof` times the usual scale matrix.

    >>> from exact_bayes import NormalGamma
    >>> NormalGamma(mean=1, weight=2, shape=3, rate=4).marginal("mu")
    StudentT({'mu': 1}, scale=[[2/3]], dof=6)
    """

    dof: sp.Expr
    _mean: Matrix
    _squares: Matrix
    _names: tuple[str, ...]

    def __init__(self, mean: Matrix, squares: Matrix, dof: sp.Expr, names: Sequence[str]) -> None:
        self._set(_mean=mean, _squares=squares, dof=dof, _names=tuple(names))

    @cached_property
    def form(self) -> Gram:
        """The quadratic form whose power is the density."""
        return Gram.of(matrices.inverse(self._squares), self._mean, [[ONE]])

    @property
    def _key(self) -> Hashable:
        return self.form, self.dof, self._names

    @cached_property
    def space(self) -> Space:
        return Space(tuple(map(coordinate, self._names)), (REAL,) * len(self._names))

    @property
    def centre(self) -> Values:
        return dict(zip(self.symbols, as_sympy(self._mean), strict=True))

    @cached_property
    def log_kernel(self) -> sp.Expr:
        return StudentSurprise(self.space, self.form, self.dof).kernel

    @cached_property
    def log_density(self) -> sp.Expr:
        gammas = log_gamma((self.dof + self.dim) / 2) - log_gamma(self.dof / 2)
        volume = sp.log(matrices.determinant(self._squares)) + self.dim * sp.log(sp.pi)
        return self.log_kernel + gammas - volume / 2

    def sample(self, rng: "Generator", count: int) -> "ndarray":
        squares = [list(map(float, row)) for row in self._squares]
        normal = rng.multivariate_normal(
            [0] * self.dim, squares, count, method="eigh", check_valid="ignore"
        )
        scales = rng.chisquare(as_float(self.dof), (count, 1)) ** -0.5
        return normal * scales + [float(row[0]) for row in self._mean]

    def cdf(self, x: sp.Expr) -> sp.Expr:
        gap, squares = x - to_expr(self._mean[0][0]), to_expr(self._squares[0][0])
        tail = beta_below(self.dof / 2, sp.S.Half, squares / (squares + gap**2)) / 2
        return symmetric_cdf(sign(gap), tail)

    def closed_surprise(self, reference: Reference) -> Surprise | None:
        if self.log_reference.free_symbols:
            return None
        return StudentSurprise(self.space, self.form, self.dof)

    def closed_marginal(self, kept: Sequence[sp.Symbol]) -> "StudentT":
        places = list(map(self.symbols.index, kept))
        squares = [[self._squares[i][j] for j in places] for i in places]
        return StudentT([self._mean[i] for i in places], squares, self.dof, [s.name for s in kept])

    def coordinate_distribution(self, symbol: sp.Symbol) -> Any:
        from scipy import stats

        i, dof = self.symbols.index(symbol), as_float(self.dof)
        return stats.t(dof, float(self._mean[i][0]), (float(self._squares[i][i]) / dof) ** 0.5)

    def sum_distribution(self, others: Sequence[Posterior], weights: Values) -> Posterior | None:
        if others:
            return None
        row = [[scalar(weights.get(symbol, sp.S.Zero)) for symbol in self.symbols]]
        squares = matrices.product(matrices.product(row, self._squares), matrices.transpose(row))
        return StudentT(matrices.product(row, self._mean), squares, self.dof, ["sum"])

    def _prefixed_fields(self, prefix: str) -> dict[str, object]:
        return {"_names": tuple(prefix + name for name in self._names)}

    def describe(self) -> str:
        mean = dict(zip(self._names, as_sympy(self._mean), strict=True))
        scale = (as_sympy(self._squares) / self.dof).tolist()
        return call_text("StudentT", mean, scale=scale, dof=self.dof)
