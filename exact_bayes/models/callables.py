"""Call a user's log density, which takes arrays by name, with rows of coordinates."""

import inspect
import pickle
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.names import listing

if TYPE_CHECKING:
    from numpy import ndarray

    from exact_bayes.data.draws import Variable

_AT_ONCE = 512  # rows in the first call, as the function may set each against all its data
_MOST_AT_ONCE = 2**15
_QUICK = 2e-4  # seconds, in which a call cannot have filled more than a few megabytes


class NamedFunction:
    """A user's function, called with rows of coordinates. It pickles even if the function won't."""

    def __init__(self, function: Any, variables: "tuple[Variable, ...]", by_name: bool) -> None:
        self.function, self.variables, self.by_name = function, variables, by_name

    def __reduce__(self) -> tuple[object, ...]:
        try:
            pickle.dumps(function := self.function)
        except (pickle.PicklingError, AttributeError, TypeError):
            function = None
        return NamedFunction, (function, self.variables, self.by_name)

    def __call__(self, rows: "ndarray") -> "ndarray":
        import numpy as np

        values, top, size = np.empty(len(rows)), 0, _AT_ONCE
        while top < len(rows):
            start = time.perf_counter()
            values[top : top + size] = self._at(rows[top : top + size])
            top += size
            if time.perf_counter() - start < _QUICK:
                size = min(8 * size, _MOST_AT_ONCE)
        values[np.isnan(values)] = -np.inf
        return values

    def _at(self, rows: "ndarray") -> "ndarray":
        import numpy as np

        if self.function is None:
            raise InputError(
                "This log density could not be pickled, so earlier results stand "
                "and new questions cannot be answered. Define it with def, in a module."
            )
        ends = np.cumsum([len(variable.entries) for variable in self.variables])
        arrays = {
            variable.name: part.reshape(len(rows), *variable.shape).copy()
            for variable, part in zip(self.variables, np.hsplit(rows, ends[:-1]), strict=True)
        }
        try:
            with np.errstate(all="ignore"):
                found = self.function(**arrays) if self.by_name else self.function(*arrays.values())
            values = np.asarray(found, dtype=float)
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"log_density must take an array for each of {listing(arrays)}, with a row for "
                f"each draw, and return an array. To set a parameter against data, give it an "
                f"axis, as in x[:, None]. It raised {type(error).__name__}: {error}"
            ) from error
        if values.size != len(rows):
            raise InputError(
                f"log_density returned the shape {values.shape} for {len(rows):,} draws, and it "
                "must return one value for each. Sum over the data, not over the draws."
            )
        return values.reshape(len(rows))


def read_function(function: Any, names: Sequence[str]) -> NamedFunction:
    """Read a log density of some scalar parameters. A lone one may be taken by position."""
    from exact_bayes.data.draws import Variable

    if not callable(function) or isinstance(function, sp.Basic):
        raise InputError(
            f"log_density must be a function of arrays, not {function!r:.60}. Pass a formula as "
            "the first argument."
        )
    by_name = True
    try:
        inspect.signature(function).bind(**dict.fromkeys(names))
    except (TypeError, ValueError) as error:
        if (by_name := len(names) > 1) and isinstance(error, TypeError):
            raise InputError(f"log_density must take {listing(names)} by name: {error}.") from None
    return NamedFunction(function, tuple(Variable(name, (), (name,)) for name in names), by_name)
