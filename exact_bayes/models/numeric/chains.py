"""Read the output of a sampler, and measure how many independent draws it is worth."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.names import listing
from exact_bayes.exact.numbers import is_collection, labelled

FEWEST_DRAWS = 100
_MOST_CHAINS = 64
_LONGEST_SERIES = 4096  # a longer one is averaged in blocks before its autocorrelation is taken
_CHAIN_COLUMNS = ("chain", ".chain", "chain__")
_INDEX_COLUMNS = (*_CHAIN_COLUMNS, "draw", ".draw", ".iteration", "Unnamed: 0")


@dataclass(frozen=True)
class Variable:
    """A scalar or an array, as a log density takes it, and the names of its entries."""

    name: str
    shape: tuple[int, ...]
    entries: tuple[str, ...]


def _floats(values: Any, name: str) -> np.ndarray:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The draws of {name!r} must be an array of numbers: {error}.") from None
    if not np.isfinite(array).all():
        count = int((~np.isfinite(array)).sum())
        raise InputError(f"{count:,} of the draws of {name!r} are missing or infinite. Drop them.")
    return array


def _variable(name: str, labels: list[Any]) -> Variable:
    entries = (f"{name}[{', '.join(map(str, index))}]" for index in product(*labels))
    return Variable(name, tuple(map(len, labels)), tuple(entries) if labels else (name,))


def _from_dataset(dataset: Any) -> tuple[dict[Variable, np.ndarray], tuple[int, ...]]:
    if not {"chain", "draw"} <= set(dataset.dims):
        raise InputError(
            f"The draws have the dimensions {listing(dataset.dims)}, and they need 'chain' and "
            "'draw'. Pass the posterior group as the sampler returned it."
        )
    found = {}
    for name, array in dataset.data_vars.items():
        ordered = array.transpose("chain", "draw", ...)
        variable = _variable(str(name), [ordered[dim].values for dim in ordered.dims[2:]])
        found[variable] = _floats(ordered.values, str(name)).reshape(-1, len(variable.entries))
    return found, (dataset.sizes["draw"],) * dataset.sizes["chain"]


def _from_mapping(source: Any) -> tuple[dict[Variable, np.ndarray], tuple[int, ...]]:
    given = {str(key).strip(): value for key, value in labelled(source, "the draws").items()}
    levels = getattr(getattr(source, "index", None), "names", ())
    chains = next((given[key] for key in _CHAIN_COLUMNS if key in given), None)
    chains = source.index.get_level_values("chain") if "chain" in levels else chains
    found, layouts = {}, {}
    for name, values in given.items():
        if name in _INDEX_COLUMNS or name.endswith("__"):  # the sampler's own records
            continue
        array = np.atleast_1d(_floats(values, name))
        if array.ndim == 1 or array.shape[0] > min(_MOST_CHAINS, array.shape[1]):
            array = array[None]
        array = array[..., 0] if array.shape[2:] == (1,) else array
        variable = _variable(name, list(map(range, array.shape[2:])))
        found[variable] = array.reshape(array.shape[0] * array.shape[1], len(variable.entries))
        layouts[name] = (array.shape[1],) * array.shape[0]
    if len(sizes := {name: sum(layout) for name, layout in layouts.items()}) > 1 and (
        len(set(sizes.values())) > 1
    ):
        counts = ", ".join(f"{size:,} of {name!r}" for name, size in list(sizes.items())[:6])
        raise InputError(f"The parameters have different numbers of draws: {counts}.")
    if chains is None or not found:
        return found, max(layouts.values(), key=len, default=())
    order = np.argsort(np.asarray(chains), kind="stable")
    lengths = np.unique(np.asarray(chains), return_counts=True)[1]
    return {v: array[order] for v, array in found.items()}, tuple(map(int, lengths))


def read_draws(source: Any) -> tuple[dict[Variable, np.ndarray], tuple[int, ...]]:
    """Return each variable's draws, shape (draws, entries), and the lengths of the chains."""
    if hasattr(source, "groups"):
        if not hasattr(source, "posterior"):
            raise InputError("This ArviZ object has no posterior group.")
        source = source.posterior
    if hasattr(source, "data_vars"):
        found, lengths = _from_dataset(source)
    elif hasattr(source, "columns") or (hasattr(source, "items") and not hasattr(source, "ndim")):
        found, lengths = _from_mapping(source)
    elif is_collection(source):
        found, lengths = _from_mapping({getattr(source, "name", None) or "x": source})
    else:
        raise InputError(
            "Draws must be a mapping of arrays, a DataFrame or an ArviZ object, not "
            f"{source!r:.60}."
        )
    if not found or sum(lengths) < FEWEST_DRAWS:
        raise InputError(f"There are {sum(lengths)} draws, and at least {FEWEST_DRAWS} are needed.")
    return found, lengths


def gathered(found: dict[Variable, np.ndarray], stem: str) -> tuple[Variable, np.ndarray] | None:
    """Return the columns stem[1], stem[2] and so on, as Stan writes them, as one vector."""
    pattern = re.compile(rf"{re.escape(stem)}(?:\[(\d+)\]|\.(\d+))")
    matches = ((pattern.fullmatch(variable.name), variable) for variable in found)
    order = dict(sorted((int(m[1] or m[2]), variable) for m, variable in matches if m))
    if not order:
        return None
    vector = Variable(stem, (len(order),), tuple(variable.name for variable in order.values()))
    return vector, np.hstack([found[variable] for variable in order.values()])


def require_no_atom(values: np.ndarray, ordered: np.ndarray, name: str) -> None:
    """Refuse draws that pile up on a value, beyond what rounding or a rejected move explains."""
    fresh = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    if len(fresh) == len(values):
        return
    counts = np.diff(fresh, append=len(values))
    moves, visits = np.unique(values[np.diff(values, prepend=np.inf) != 0], return_counts=True)
    padded = np.pad(visits, 2, mode="reflect" if len(visits) > 2 else "edge")
    beside = np.maximum(padded[:-4] + padded[1:-3], padded[3:-1] + padded[4:]) / 2
    piled = (visits > 8 + 3 * beside) & (counts > len(values) / 500) | (counts > len(values) / 8)
    if piled.any() or len(moves) < 12 or np.all((moves % 1 == 0) & (abs(moves) < 1000)):
        worst = int(np.argmax(counts * (piled | ~piled.any())))
        raise InputError(
            f"{counts[worst] / len(values):.1%} of the draws of {name!r} equal {moves[worst]:g}. A "
            "distribution with an atom has no density, so it has no e-value. If the chain was "
            "stuck, run it longer; if the atom is real, ask for its probability()."
        )


def effective_size(series: np.ndarray, lengths: tuple[int, ...]) -> float:
    """Return the independent draws that the mean of a series is worth, by Geyer's rule.

    Chains are centred on their common mean, so any disagreement between them counts against it.

    >>> independent = np.random.default_rng(0).random(5000)
    >>> round(effective_size(independent.repeat(10), (50_000,)), -3)
    5000.0
    """
    centred = series - series.mean()
    if not (variance := float(centred @ centred) / len(series)):
        return float(len(series))
    block = -(-min(lengths) // _LONGEST_SERIES)
    size = 2 ** int(np.ceil(np.log2(2 * (max(lengths) // block))))
    power, blocks = np.zeros(size // 2 + 1), 0
    for chain in np.split(centred, np.cumsum(lengths)[:-1]):
        means = chain[: len(chain) // block * block].reshape(-1, block) @ np.full(block, 1 / block)
        power, blocks = power + abs(np.fft.rfft(means, size)) ** 2, blocks + len(means)
    covariances = np.fft.irfft(power)[: size // 2] / blocks
    pairs = covariances[: size // 4 * 2].reshape(-1, 2).sum(axis=1)
    window = int(np.argmax(np.append(pairs, 0) <= 0))
    spectrum = 2 * np.minimum.accumulate(pairs[:window]).sum() - covariances[0]
    # A long window makes the estimate noisy, and centring biases it down.
    spectrum *= 1 + 12 * window / blocks
    return len(series) / float(np.clip(spectrum * block / variance, 1, len(series)))
