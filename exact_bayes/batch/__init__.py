"""E-values over arrays, in float64, with ten correct digits on every row.

>>> from exact_bayes import batch
>>> batch.hardy_weinberg([[5, 5, 10], [1, 10, 9]]).value.round(6).tolist()
[0.086269, 0.664336]
"""

from exact_bayes.batch.genetics import hardy_weinberg
from exact_bayes.batch.means import normal_mean
from exact_bayes.batch.scan import Scan
from exact_bayes.batch.tables import homogeneity, independence

__all__ = ["Scan", "hardy_weinberg", "homogeneity", "independence", "normal_mean"]


def __dir__() -> list[str]:
    return __all__
