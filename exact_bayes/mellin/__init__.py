"""A Mellin transform described as data, and its inversion. This part knows no statistics."""

from exact_bayes.mellin.inversion import density, tails
from exact_bayes.mellin.transform import GammaTerm, LogTerm, RatioTerm, Transform

__all__ = ["GammaTerm", "LogTerm", "RatioTerm", "Transform", "density", "tails"]
