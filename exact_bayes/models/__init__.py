"""Likelihoods, conjugate families, densities and draws."""

from exact_bayes.models.density import Density
from exact_bayes.models.dirichlet import Beta, Dirichlet
from exact_bayes.models.draws import Draws
from exact_bayes.models.fisher import fisher_information, jeffreys
from exact_bayes.models.gamma import Gamma
from exact_bayes.models.normal import MultivariateNormal, Normal
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.samples import Summary
from exact_bayes.models.scaled import LinearModel, NormalGamma, NormalWishart

__all__ = [
    "Beta",
    "Density",
    "Dirichlet",
    "Draws",
    "Gamma",
    "LinearModel",
    "MultivariateNormal",
    "Normal",
    "NormalGamma",
    "NormalWishart",
    "Posterior",
    "Summary",
    "fisher_information",
    "jeffreys",
]
