"""What every other part shares: numbers, formulas, exact signs, limits, errors and display."""

from exact_bayes.exact.display import Table
from exact_bayes.exact.errors import ExactBayesError

__all__ = ["ExactBayesError", "Table"]
