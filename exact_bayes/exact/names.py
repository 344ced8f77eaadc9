"""Match the names that people type to the names that are known."""

from collections.abc import Collection, Hashable, Iterable
from difflib import get_close_matches
from itertools import islice
from typing import TypeVar

from exact_bayes.exact.errors import UnknownNameError

Name = TypeVar("Name", bound=Hashable)

_MOST_LISTED = 12


def listing(names: Iterable[object]) -> str:
    """Return the first few of `names`, quoted, for a message."""
    first = [repr(name) for name in islice(names, _MOST_LISTED + 1)]
    return ", ".join(first[:_MOST_LISTED] + ["..."] * (len(first) > _MOST_LISTED))


def find_name(name: object, known: Collection[Name], what: str) -> Name:
    """Return the member of `known` that `name` means, or raise an error that suggests one.

    Letter case and surrounding space are ignored where only one member then matches.

    >>> find_name(" Flat", ["flat", "jeffreys"], "prior")
    'flat'
    """
    for member in known:
        if isinstance(name, Hashable) and member == name:
            return member
    typed = str(name).strip().casefold()
    folded = [(str(member).strip().casefold(), member) for member in known]
    alike = [member for text, member in folded if text == typed]
    if len(alike) == 1:
        return alike[0]
    by_text = dict(folded)
    near = alike or [by_text[text] for text in get_close_matches(typed, by_text, n=1)]
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    raise UnknownNameError(f"Unknown {what} {name!r}.{hint} Known: {listing(known)}.")
