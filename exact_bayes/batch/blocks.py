"""Work through the rows in blocks, on threads, and compute a repeated row once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.numbers import read_count

_MOST_THREADS = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


def read_threads(threads: object) -> int:
    """Read the most threads to use. The default is the number of cores, up to four."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_THREADS)
    count = read_count(threads, "threads")
    if count == 0:
        raise InputError("Threads is 0, and it must be at least 1.")
    return count


def pieces(length: int, most: int) -> list[slice]:
    """Split a range into nearly equal pieces of at most `most` rows."""
    count = -(-length // max(most, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def in_blocks(work: Callable[[slice], None], length: int, most: int, threads: int = 1) -> None:
    """Call `work` on each block. An error from an earlier block comes before one from a later."""

    def quietly(rows: slice) -> None:
        with np.errstate(all="ignore"):  # NaN marks what a slower route must do
            work(rows)

    blocks = pieces(length, most)
    if min(threads, len(blocks)) <= 1:
        for rows in blocks:
            quietly(rows)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(quietly, blocks))


def distinct(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns to compute, and for each column the place among them of an equal one.

    One pass through a hash table is several times faster than a sort. The few columns that lose
    their slot to a different one are computed on their own.

    >>> chosen, places = distinct(np.array([[7, 8, 7], [1, 1, 1]]))
    >>> chosen.tolist(), places.tolist()
    ([0, 1], [0, 1, 0])
    """
    length = counts.shape[1]
    bits = max(length.bit_length(), 10)
    keys = np.zeros(length, np.uint64)
    for line in counts.view(np.uint64):
        keys += line
        keys *= _ODD
    keys >>= np.uint64(64 - bits)
    slots, own = keys.view(np.int64), np.arange(length, dtype=np.int32)
    table = np.empty(1 << bits, np.int32)
    table[slots[::-1]] = own[::-1]
    twins = table.take(slots).astype(np.intp)
    differs = np.zeros(length, bool)
    for line in counts:
        differs |= line.take(twins) != line
    twins += differs * (own - twins)
    chosen = np.flatnonzero(twins == own)
    places = np.empty(length, np.intp)
    places[chosen] = own[: len(chosen)]
    return chosen, places.take(twins)
