"""The surprise of a Beta or a Dirichlet, where it is a product of powers of the cells."""

import math
from collections.abc import Set
from dataclasses import dataclass, replace

import sympy as sp
from flint import fmpq_poly

from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.precision import to_fmpq
from exact_bayes.exact.roots import real_roots
from exact_bayes.exact.sign import proved_order, sign
from exact_bayes.exact.sums import log_sum
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.space import UNIT, Space, Values
from exact_bayes.models.surprise import Profile, Surprise
from exact_bayes.numerics.mellin.transform import GammaTerm, Transform

_HIGHEST_DEGREE = 64  # of the polynomial whose root is the far end of a tangent set
_MOST_TERMS = 200  # in a sum that is written out
_HIGHEST_POWER = 10**5


def beta_below(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    """The Beta(a, b) mass below x, as a sum of positive terms where it is elementary."""
    if b.is_Integer and b <= _MOST_TERMS and proved_order(a, sp.Integer(_HIGHEST_POWER)) <= 0:
        return x**a * sp.Add(*(sp.rf(a, k) / sp.factorial(k) * (1 - x) ** k for k in range(b)))
    if a.is_Integer and a <= _MOST_TERMS and proved_order(b, sp.Integer(_HIGHEST_POWER)) <= 0:
        return 1 - beta_below(b, a, 1 - x)
    return sp.S.Half if a == b and x == sp.S.Half else sp.betainc_regularized(a, b, 0, x)


@dataclass(frozen=True, eq=False)
class SimplexSurprise(Surprise):
    """The product of cell^exponent, where the cells follow Dirichlet(alphas)."""

    space: Space
    cells: tuple[sp.Expr, ...]
    alphas: tuple[sp.Expr, ...]
    exponents: tuple[sp.Expr, ...]

    @cached_property
    def kernel(self) -> sp.Expr:
        return sp.Add(
            *(a * sp.log(cell) for a, cell in zip(self.exponents, self.cells, strict=True))
        )

    @cached_property
    def total(self) -> sp.Expr:
        """The sum of the exponents."""
        return sp.Add(*self.exponents)

    @cached_property
    def transform(self) -> Transform:
        terms = [GammaTerm(1, *pair) for pair in zip(self.alphas, self.exponents, strict=True)]
        return Transform.of([*terms, GammaTerm(-1, sp.Add(*self.alphas), self.total)])

    @cached_property
    def concave(self) -> bool:
        return all(sign(exponent) >= 0 for exponent in self.exponents)

    @cached_property
    def mode(self) -> Values | None:
        if not self.concave:
            return None
        weights = self.exponents if sign(self.total) else self.alphas
        total = sp.Add(*weights)
        return {s: w / total for s, w in zip(self.space.symbols, weights, strict=False)}

    @cached_property
    def origin(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The (weight, base) pairs of logarithms that turn the kernel into the level."""
        pairs = [(self.total, self.total), *((-a, a) for a in self.exponents)]
        return [(weight, base if sign(base) >= 0 else -base) for weight, base in pairs]

    def level(self, point: Values) -> sp.Expr:
        values = (cell.xreplace(point) for cell in self.cells)
        return log_sum([*zip(self.exponents, values, strict=True), *self.origin])

    def profile(self, mentioned: Set[sp.Symbol]) -> Profile:
        exponents = dict(zip(self.space.symbols, self.exponents, strict=False))
        others = {s: a for s, a in exponents.items() if s not in mentioned}
        if len(others) < 2 or not self.concave:
            return super().profile(mentioned)
        rest, total = sp.Dummy("rest", real=True), sp.Add(*others.values())
        kept = {s: a for s, a in exponents.items() if s in mentioned}
        shares = {
            s: a / total if sign(total) else sp.Rational(1, len(others)) for s, a in others.items()
        }
        cells = (*kept, rest)
        return Profile(
            Space(cells, (UNIT,) * len(cells), (cells,)),
            sp.Add(*(a * sp.log(s) for s, a in kept.items()), total * sp.log(rest)),
            {s: shares[s] * rest if s in others else s for s in exponents},
            concave=True,
            origin={rest: sp.Add(*others)},
        )

    def without_poles(self) -> tuple[Surprise, list[sp.Expr]]:
        if self.concave:
            return self, []
        poles = [cell for cell, a in zip(self.cells, self.exponents, strict=True) if sign(a) < 0]
        bounded = tuple(a if sign(a) > 0 else sp.S.Zero for a in self.exponents)
        return replace(self, exponents=bounded), poles

    def other_end(self, x: sp.Expr) -> sp.Expr | None:
        if sign(math.prod(self.exponents)) <= 0:
            return None
        ratio = self.exponents[0] / self.exponents[1]
        if ratio == 1:
            return 1 - x
        rational = ratio.is_Rational and x.is_Rational
        if not (rational and 0 < x < 1 and ratio.p + ratio.q <= _HIGHEST_DEGREE):
            return None
        shape = fmpq_poly([0, 1]) ** ratio.p * fmpq_poly([1, -1]) ** ratio.q
        roots = (root for root, _ in real_roots(shape - shape(to_fmpq(x))))
        return next((r for r in roots if r != x and sign(r) > 0 and sign(1 - r) > 0), None)

    def mass_no_higher(self, x: sp.Expr) -> sp.Expr | None:
        a, b = self.alphas
        if sign(math.prod(self.exponents)) <= 0:
            rising = proved_order(*self.exponents) > 0
            return beta_below(a, b, x) if rising else beta_below(b, a, 1 - x)
        if (other := self.other_end(x)) is None:
            return None
        low, high = (x, other) if proved_order(x, other) < 0 else (other, x)
        outer = beta_below(a, b, low) + beta_below(b, a, 1 - high)
        return outer if self.concave else 1 - outer


def power_products(posterior: Posterior) -> list[SimplexSurprise]:
    """Return the surprises of those components that are products of powers of their cells."""
    return [m.surprise for m in posterior.components if isinstance(m.surprise, SimplexSurprise)]
