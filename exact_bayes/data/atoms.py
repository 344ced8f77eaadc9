"""Read a distribution over the atoms of some events, such as a model that a search found."""

from collections.abc import Collection, Hashable, Mapping
from itertools import product
from typing import Any

from exact_bayes.exact.errors import InputError


class AtomModel(Mapping[Any, Any]):
    """The base of the checker's models, which hold the probability of each atom."""

    __slots__ = ()


class AtomSearch:
    """The base of the checker's searches for a model."""

    status: str
    model: AtomModel | None


def truth_table(labels: Collection[Hashable]) -> dict[Hashable, list[str]]:
    """If the labels hold every atom of some events, return the events that occur in each atom.

    >>> truth_table(["A and B", "A and not B", "not A and B", "not A and not B"])["A and not B"]
    ['A']
    """
    texts = {label for label in labels if isinstance(label, str)}
    longest = max((text for text in texts if text.startswith("not ")), key=len, default="")
    events = [literal.removeprefix("not ") for literal in longest.split(" and ")]
    if 2 ** len(events) > len(texts):
        return {}
    atoms: dict[Hashable, list[str]] = {}
    for literals in product(*((event, f"not {event}") for event in events)):
        atom = " and ".join(literals)
        atom = f"P({atom})" if f"P({atom})" in texts else atom  # beside a variable of its name
        if atom not in texts:
            return {}
        atoms[atom] = [event for event in events if event in literals]
    return atoms


def atoms_of(source: Any) -> Any:
    """Return the probabilities in a model or in a search for one. Other input is unchanged."""
    if isinstance(source, AtomSearch):
        if source.model is None:
            raise InputError(
                f"The search is {source.status}: it has no model to take a prior from."
            )
        source = source.model
    if not isinstance(source, AtomModel):
        return source
    if not (atoms := truth_table(source)):
        raise InputError("This model has no events, so it gives no probabilities.")
    return {atom: source[atom] for atom in atoms}
