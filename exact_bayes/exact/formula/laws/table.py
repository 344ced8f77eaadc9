"""Every law of one variable, by its name and by its spellings."""

from __future__ import annotations

from exact_bayes.exact.formula.laws.discrete import DISCRETE
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.laws.line import ON_THE_LINE
from exact_bayes.exact.formula.laws.positive import POSITIVE

LAWS = {law.name: law for law in (*ON_THE_LINE, *POSITIVE, *DISCRETE)}
_SPELLINGS = {spelling: law for law in LAWS.values() for spelling in law.spellings.split()}


def law_spelt(name: str) -> Law | None:
    """Return the law that a name spells."""
    is_letter = len(name) == 1 and name not in "NUt"
    return None if is_letter else _SPELLINGS.get(name.lower().replace("-", ""))


def law_named(name: str, count: int) -> Law | None:
    """Return the law that a name spells, with so many parameters and no keywords."""
    law = law_spelt(name)
    return law if law and law.count == count and law.is_ordered else None
