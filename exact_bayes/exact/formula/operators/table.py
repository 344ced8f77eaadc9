"""The whole table: importing this module defines every operator."""

from exact_bayes.exact.formula.operator import OPERATORS, function_named
from exact_bayes.exact.formula.operators import (  # noqa: F401
    arithmetic,
    binders,
    functions,
    logic,
    matrices,
    probability,
    special,
)

__all__ = ["OPERATORS", "function_named"]
