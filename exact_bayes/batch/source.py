"""Input of any size, read a block of rows at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exact_bayes.exact.errors import ExactBayesError, InputError
from exact_bayes.fbst.named.counts import MAX_COUNT, read_cell


def as_array(data: Any, what: str) -> np.ndarray:
    """Return an array, without a copy if it is one. A masked array keeps its mask."""
    try:
        return data if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {what} differ in length.") from None


def unmasked(values: np.ndarray) -> np.ndarray:
    """Return a plain array, with None for what is masked."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values))


@dataclass(frozen=True)
class Source:
    """Rows of `width` entries, in the leading `shape`. `index` is that of pandas input."""

    shape: tuple[int, ...]
    width: int
    read: Callable[[slice], Sequence[np.ndarray] | np.ndarray]  # a line for each entry of a row
    index: Any = None

    @classmethod
    def of_array(cls, array: np.ndarray, axes: int, index: Any = None) -> "Source":
        """Take the last `axes` axes of an array as a row."""
        shape, width = array.shape[: array.ndim - axes], math.prod(array.shape[array.ndim - axes :])
        if len(shape) != 1 and (array.flags.c_contiguous or not shape):
            array = array.reshape(math.prod(shape), width)
        flat = array.ndim == 2 or len(shape) == 1

        def read(rows: slice) -> np.ndarray:
            chosen = rows if flat else np.unravel_index(np.arange(rows.start, rows.stop), shape)
            return unmasked(array[chosen]).reshape(-1, width).T

        return cls(shape, width, read, index)

    @classmethod
    def of_columns(cls, columns: Sequence[Any]) -> "Source":
        """Take one entry of a row from each of some Series or arrays."""
        indexes = [column.index for column in columns if hasattr(column, "iloc")]
        if any(not index.equals(indexes[0]) for index in indexes):
            raise InputError("The columns have different indexes. Put them in one DataFrame.")
        arrays = [c.array if hasattr(c, "iloc") else as_array(c, "a column") for c in columns]
        shape = arrays[0].shape
        if any(array.shape != shape for array in arrays):
            raise InputError(f"The columns differ in shape: {[array.shape for array in arrays]}.")
        lines = [array if len(shape) == 1 else array.reshape(-1) for array in arrays]
        return cls(
            shape,
            len(lines),
            lambda rows: [unmasked(line[rows]) for line in lines],
            indexes[0] if indexes else None,
        )

    def __len__(self) -> int:
        return math.prod(self.shape)

    def blamed(self, row: int, error: ExactBayesError) -> ExactBayesError:
        """Return an error again, with the index of the row that caused it."""
        if not self.shape:
            return error
        place = tuple(map(int, np.unravel_index(row, self.shape)))
        label = self.index[row : row + 1].tolist()[0] if self.index is not None else row
        named = f" (labelled {label!r})" * (str(label) != str(row))
        return type(error)(f"At index {place[0] if len(place) == 1 else place}{named}: {error}")

    def counts(self, rows: slice, name: Callable[[int], str]) -> np.ndarray:
        """Return some rows as 64-bit counts, with a line for each cell. `name` names a cell."""
        counts = np.empty((self.width, rows.stop - rows.start), np.int64)
        errors = []
        for cell, line in enumerate(self.read(rows)):
            doubtful: Any = range(len(line))
            if line.dtype.kind in "iuf":
                counts[cell] = line
                doubtful, floats = (), line.dtype.kind == "f"
                # A larger float stands for its shortest decimal, and not for its own value.
                most = min(2 << np.finfo(line.dtype).nmant, MAX_COUNT) if floats else MAX_COUNT
                unsigned = counts[cell].view(np.uint64)  # in which a negative count is a huge one
                if unsigned.max() > most or (floats and (counts[cell] != line).any()):
                    doubtful = np.flatnonzero((counts[cell] != line) | (unsigned > most))
            what = f"the count {name(cell)}"
            for row in doubtful:
                try:
                    counts[cell, row] = read_cell(line[row], what)
                except ExactBayesError as error:
                    errors.append((row, cell, error))
                    break
        if errors:
            row, _, first = min(errors)
            raise self.blamed(rows.start + row, first)
        return counts
