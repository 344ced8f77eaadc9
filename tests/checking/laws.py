"""Each named law at some numbers, beside the same law in SciPy."""

import numpy as np
import scipy.stats as st

from exact_bayes.exact.formula.laws.table import LAWS

# For each law: its parameters, the same law in SciPy, and a point.
SCIPY = {
    "N": ("1, 4", st.norm(1, 2), 0.5),
    "Normal": ("1, 4", st.norm(1, 4), 0.5),
    "LogNormal": ("1, 4", st.lognorm(2, scale=np.e), 0.5),
    "Uniform": ("1, 4", st.uniform(1, 3), 2),
    "Beta": ("2, 3.5", st.beta(2, 3.5), 0.25),
    "Gamma": ("2.5, 3", st.gamma(2.5, scale=1 / 3), 0.5),
    "InverseGamma": ("3.5, 3", st.invgamma(3.5, scale=3), 0.5),
    "Exponential": ("3", st.expon(scale=1 / 3), 0.5),
    "ChiSquared": ("3", st.chi2(3), 0.5),
    "StudentT": ("3", st.t(3), 0.5),
    "Cauchy": ("1, 4", st.cauchy(1, 4), 0.5),
    "Laplace": ("1, 4", st.laplace(1, 4), 0.5),
    "Pareto": ("2, 3.5", st.pareto(3.5, scale=2), 2.5),
    "Geometric": ("0.3", st.geom(0.3), 2),
    "GeometricFailures": ("0.3", st.geom(0.3, loc=-1), 2),
    "NegativeBinomial": ("4, 0.3", st.nbinom(4, 0.3), 2),
    "Bernoulli": ("0.3", st.bernoulli(0.3), 1),
    "Binomial": ("7, 0.3", st.binom(7, 0.3), 2),
    "BetaBinomial": ("7, 2, 3", st.betabinom(7, 2, 3), 2),
    "Poisson": ("3", st.poisson(3), 2),
    "Logistic": ("1, 0.5", st.logistic(1, 0.5), 0.5),
    "Gumbel": ("1, 2", st.gumbel_r(1, 2), 0.5),
    "Weibull": ("1.5, 2", st.weibull_min(1.5, scale=2), 0.5),
    "Rayleigh": ("1.5", st.rayleigh(scale=1.5), 0.5),
    "FDistribution": ("5, 11", st.f(5, 11), 0.5),
    "DiscreteUniform": ("-1, 5", st.randint(-1, 6), 2),
    "Hypergeometric": ("12, 7, 5", st.hypergeom(12, 7, 5), 3),
}


def spelt(name, parameters):
    """Return a law as it is typed, with the keywords that it needs."""
    law = LAWS[name]
    if not law.is_ordered:
        parameters = [f"{next(iter(k))}={p}" for k, p in zip(law.keywords, parameters, strict=True)]
    return f"{name}{'Trials' * bool(law.twin)}({', '.join(parameters)})"
