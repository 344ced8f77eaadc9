"""Cross-entropy, and its exact minimisers."""

from exact_bayes.entropy.divergence import cross_entropy
from exact_bayes.entropy.projection import Projection, min_cross_entropy
from exact_bayes.entropy.solution import InfeasibleError
from exact_bayes.entropy.split import Split, solve_component, solve_split

__all__ = [
    "InfeasibleError",
    "Projection",
    "Split",
    "cross_entropy",
    "min_cross_entropy",
    "solve_component",
    "solve_split",
]
