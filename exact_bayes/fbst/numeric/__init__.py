"""Truth functions and masses of models that have no Mellin transform."""

from collections.abc import Sequence

from exact_bayes.fbst.numeric.regions import RegionTruth
from exact_bayes.fbst.truth import MellinTruth, Truth
from exact_bayes.models.posterior import Posterior


def numeric_truth(models: Sequence[Posterior], closed: MellinTruth | None) -> Truth:
    """Return the truth function of independent models, with that of some conjugate ones."""
    if len(models) == 1 and closed is None:
        return RegionTruth(models[0])
    from exact_bayes.fbst.numeric.mixed import MixedTruth

    return MixedTruth(tuple(models), closed)
