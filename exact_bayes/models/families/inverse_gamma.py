"""The marginals of a normal model's variance and standard deviation."""

import math
from dataclasses import dataclass

import sympy as sp
from flint import arb

from exact_bayes.exact.precision import working
from exact_bayes.models.families.density import Density
from exact_bayes.models.families.gamma import gamma_tail
from exact_bayes.models.space import (
    POSITIVE,
)


class InverseGamma(Density):
    """The distribution of x, where x^-power follows Gamma(shape, rate)."""

    _gamma: tuple[int, sp.Expr, sp.Expr]

    def __init__(self, x: sp.Symbol, power: int, shape: sp.Expr, rate: sp.Expr) -> None:
        density = power * x ** (-power * shape - 1) * sp.exp(-rate / x**power)
        super().__init__(density, {x: POSITIVE})
        self._set(_gamma=(power, shape, rate))

    def cdf(self, x: sp.Expr) -> sp.Expr:
        power, shape, rate = self._gamma
        return gamma_tail(sp.uppergamma, shape, rate / x**power)


@dataclass(frozen=True)
class SdDistribution:
    """The distribution of sigma, where scale / sigma^2 follows Gamma(shape, 1), in floats."""

    shape: float
    scale: float

    def _ball(self) -> arb:
        shape = arb(self.shape)
        return ((shape - 0.5).lgamma() - shape.lgamma()).exp() * arb(self.scale).sqrt()

    def mean(self) -> float:
        with working(192):
            return float(self._ball()) if self.shape > 0.5 else math.inf

    def std(self) -> float:
        if self.shape <= 1:
            return math.inf
        with working(192):  # the two moments cancel in a large sample
            return float((self.scale / (arb(self.shape) - 1) - self._ball() ** 2).sqrt())

    def ppf(self, tail: float) -> float:
        from scipy.special import gammainccinv

        return math.sqrt(self.scale / gammainccinv(self.shape, tail))

    def isf(self, tail: float) -> float:
        from scipy.special import gammaincinv

        return math.sqrt(self.scale / gammaincinv(self.shape, tail))
