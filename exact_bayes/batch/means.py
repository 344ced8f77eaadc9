"""A normal mean in each of many samples."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sympy import Expr, log

from exact_bayes.batch.blocks import in_blocks, read_threads
from exact_bayes.batch.moments import ROUNDING, Moments, exactly, of_samples, of_summaries
from exact_bayes.batch.p_values import MeanPValues
from exact_bayes.batch.scan import Scan, log_of
from exact_bayes.batch.source import RowSource
from exact_bayes.batch.tails.distribution import UNDERFLOW, LevelDistribution
from exact_bayes.batch.tails.routes import ROUTES, SINGLE_TEST, log_tail
from exact_bayes.data.alignment import aligned
from exact_bayes.data.arrays import as_array, like
from exact_bayes.data.columns import Column, Frame, is_instance
from exact_bayes.data.floats import as_meant
from exact_bayes.data.gaps import Cases, Missing, gaps_in
from exact_bayes.data.inputs import Data
from exact_bayes.data.native import from_native
from exact_bayes.data.reading import is_collection, keyed, labelled
from exact_bayes.data.summaries import require_observations, statistic_of
from exact_bayes.exact.errors import ExactBayesError, InputError
from exact_bayes.exact.numbers import Number, read_number
from exact_bayes.exact.sign import as_float
from exact_bayes.fbst.named import means as single_tests
from exact_bayes.fbst.named.registry import PriorLike, ReferenceLike
from exact_bayes.models.normal_fits import mean_test_constants
from exact_bayes.models.samples import Summary
from exact_bayes.numerics.gamma import log_upper

_BLOCK = 2**19  # observations
_MOST_ROWS = 2**15
_ALLOWED = 4e-11  # the most that rounded data may move a tail, as a share of it
_TINY = 1e-280  # a smaller square may have lost digits to underflow
_STEEPEST = 8  # above the true 1: the shorter step leaves room for the pole right of 0
_PLAIN = set("iuf")  # the kinds of array whose short decimals a float64 keeps


@dataclass(frozen=True)
class _MeanModel:
    """A prior that is worth `weight` observations with this `mean` and these `squares`.

    With unknown noise, the surprise is u^size exp(-u) times a normal one, where u follows
    Gamma(size + shift), and the size is n / 2 + `extra`. Otherwise `variance` is known.
    """

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    variance: float | None = None
    shift: float = 0.0
    extra: float = 0.0

    @property
    def plain(self) -> "_MeanModel":
        """The model under the default prior, whose y is the log likelihood ratio."""
        return _MeanModel(variance=self.variance, shift=-0.5 * (self.variance is None))

    def level(self, data: Moments, null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return y = log(max s / s*), and whether rounding may have spoilt it."""
        count, gap, squares, gap_error, squares_error = data
        weight = count + self.weight
        if self.weight:
            start, tolerance = self.mean - null, ROUNDING * (abs(self.mean) + abs(null))
            clash, share = gap - start, count * self.weight / weight
            squares = squares + self.squares + share * clash**2
            squares_error = squares_error + 2 * share * abs(clash) * (gap_error + tolerance)
            gap_error = (
                count * (gap_error + 2 * ROUNDING * abs(gap)) + 3 * self.weight * tolerance
            ) / weight
            gap = (count * gap + self.weight * start) / weight
        error = np.where(gap_error == 0, 0, 2 * gap_error / abs(gap))  # relative, in y
        if self.variance is None:
            ratio, size = weight * gap**2 / squares, count / 2 + self.extra
            y = np.where((size + self.shift > 0) & (size > 0), size * np.log1p(ratio), np.nan)
            error = error + squares_error / squares
            error *= np.where(ratio > 1, 1 / np.log1p(ratio), 1)
            y[~((squares > _TINY) & (squares < np.inf))] = np.nan
        else:
            y = weight * gap**2 / (2 * self.variance)
        error *= np.where(
            y < UNDERFLOW + 50, np.maximum(y, 1), 1
        )  # past that, only the logarithm is given
        return y, ~((error <= _ALLOWED) & np.isfinite(y) & ((gap**2 > _TINY) | (gap == 0)))

    def log_tail(self, count: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.variance is not None:
            return log_upper(0.5, y), np.where(np.isnan(y), SINGLE_TEST, 0)
        sizes = count[None] / 2 + self.extra
        return log_tail(
            LevelDistribution(y, np.ones_like(y), sizes, (self.shift,), (1,), _STEEPEST)
        )


def _model(posterior: Any, count: int, prior: object, sd: Number | None) -> _MeanModel | None:
    """Read the model from the single test's posterior, after a sample of `count` observations."""
    if (constants := mean_test_constants(posterior, count, prior, sd)) is None:
        return None
    model = _MeanModel(**{name: as_float(value) for name, value in constants.items()})
    return model if model.variance is None or _TINY < model.variance < np.inf else None


@dataclass(frozen=True)
class _MeanBlock:
    """Some samples and the means tested, as given. Summaries name their measure of `spread`."""

    lines: Any
    spread: str | None
    means: np.ndarray
    common_mean: Expr | None

    def sample(self, row: int) -> Data | Summary:
        """Return one sample as the single test takes it."""
        values = [line[row] for line in self.lines]
        return Summary(*values[:2], **{self.spread: values[2]}) if self.spread else values

    def _moments(self, model: _MeanModel, null: np.ndarray) -> Moments:
        def doubt(moments: Moments) -> np.ndarray:
            return np.ones(len(null), bool) if self.spread else model.level(moments, null)[1]

        lines, whole = self.lines, isinstance(self.lines, np.ndarray)
        kinds = {line.dtype.kind for line in (self.means, *(lines[:1] if whole else lines))}
        if self.spread:
            return of_summaries(
                lines, self.spread == "sd", null, doubt if kinds <= _PLAIN else None
            )
        samples = as_meant(lines.T) if whole else np.column_stack(list(map(as_meant, lines)))
        return of_samples(samples, null, doubt if kinds <= _PLAIN else None)

    def levels(self, model: _MeanModel) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's size and y, which is NaN if even exact moments leave it in doubt."""
        if self.common_mean is None:
            null = as_meant(self.means)
        else:
            null = np.full(len(self.means), as_float(self.common_mean))
        moments = self._moments(model, null)
        y, doubtful = model.level(moments, null)
        if doubtful.any():
            for row in np.flatnonzero(doubtful).tolist():
                try:
                    found = exactly(self.sample(row), self.means[row])
                except ExactBayesError:
                    break  # the single test will raise it again, or an earlier row's
                for line, value in zip(moments, found, strict=True):
                    line[row] = value
            y, doubtful = model.level(moments, null)
        return moments.n, np.where(doubtful, np.nan, y)


def _read(data: Any) -> tuple[RowSource, str | None]:
    """Return the samples. For summaries, also return which measure of spread they have."""
    table = data if getattr(data, "ndim", 2) > 2 else from_native(data)
    if isinstance(table, Frame | Mapping) or (isinstance(table, Column) and table.is_labelled):
        columns = labelled(table, "the data")
        named = {statistic_of(label): label for label in columns}
        if {"n", "mean"} <= named.keys():
            spreads = [name for name in ("sd", "variance") if name in named]
            if len(spreads) != 1 or sum(map(bool, map(statistic_of, columns))) > 3:
                raise InputError("Summaries need n, mean, and just one of sd and variance.")
            chosen = [columns[named[name]] for name in ("n", "mean", *spreads)]
            return RowSource.of_columns(chosen), spreads[0]
        if isinstance(table, Mapping) or named.keys() - {None}:
            raise InputError(
                "Labelled data are summaries, with the columns n, mean, and sd or variance; or a "
                "DataFrame with a sample in each row, and no column of those names."
            )
        if isinstance(table, Frame) and columns:
            require_observations(table, "the data")
            return RowSource.of_columns(table.columns), None
    array = as_array(data, "the data")
    if array.ndim == 0 or array.shape[-1] == 0:
        raise InputError(f"The data have the shape {array.shape}, not (..., observations).")
    return RowSource.of_array(array, 1), None


def _by_size(lines: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the samples that have each number of observations, and those without their gaps."""
    kinds = {line.dtype for line in lines}
    values = (
        np.array([as_meant(line) if line.dtype.kind == "f" else line for line in lines], object)
        if len(kinds) > 1
        else np.asarray(lines)
    )
    gaps = gaps_in(Column(values.ravel())).reshape(values.shape)
    sizes = len(gaps) - gaps.sum(axis=0)
    for size in np.unique(sizes):
        own = np.flatnonzero(sizes == size)
        yield own, values.T[own][~gaps.T[own]].reshape(len(own), size).T


def _read_null(mu: Any, data: Any, source: RowSource) -> Callable[[slice], np.ndarray]:
    """Return a function that gives the means tested in some rows, as the user gave them."""
    if source.index is not None and is_collection(mu):
        given = keyed(mu, "mu")
        if given.index is not None:
            if len(given) > len(source):  # means for samples that are not here do no harm
                wanted = set(source.index)
                kept = [place for place, label in enumerate(given.index) if label in wanted]
                given = given.taken(kept, [given.index[place] for place in kept])
            mu = aligned(given, Column(range(len(source)), source.index), "mu", "the samples")
    elif is_instance(data, "xarray", "DataArray"):
        mu = like(mu, data[..., 0], "mu")
    array = as_array(mu, "mu")
    try:
        every = RowSource.of_array(np.broadcast_to(array, source.shape, subok=True)[..., None], 1)
    except ValueError:
        raise InputError(
            f"mu has the shape {array.shape}, and the samples have {source.shape}."
        ) from None
    if np.ma.is_masked(array):
        raise InputError("Some of mu is masked, and every sample needs a mean to test.")
    return lambda rows: every.read(rows)[0]


def normal_mean(
    data: Data,
    mu: Number | Data = 0,
    *,
    sd: Number | None = None,
    missing: Missing = "error",
    prior: PriorLike = "1/sigma",
    reference: ReferenceLike = None,
    threads: int | None = None,
) -> Scan:
    """Test that each of many normal samples has the mean `mu`, which may be one for each.

    Parameters
    ----------
    data
        The shape (..., observations), or a DataFrame with a sample in each row. Or summaries: a
        DataFrame or a mapping with the columns n, mean, and sd or variance.
    mu, sd, missing, prior, reference
        Those of the single test.
    threads
        How many to use. The default is one for each core, up to four.

    Examples
    --------
    >>> normal_mean([[1.2, 2.4, 1.3, 0.9], [0.1, -0.3, 0.4, -0.2]]).value.round(6).tolist()
    [0.046704, 1.0]
    """
    source, spread = _read(data)
    nulls, workers = _read_null(mu, data, source), read_threads(threads)
    one = not is_collection(mu)
    exact_null = read_number(mu, "the mean", symbolic=False) if one else None
    options: dict[str, Any] = {"sd": sd, "prior": prior, "reference": reference}
    probe = single_tests.normal_mean(Summary(100, 0, 1), **options)
    model = _model(probe.posterior, 100, prior, sd)
    logs, tallies = np.empty(len(source)), [np.zeros(len(ROUTES), int)]
    ratios, sizes = np.full((2, len(source)), np.nan)
    known: dict[int, float] = {}

    drops, dropped = Cases(missing).drops and spread is None, [0]

    def run(rows: np.ndarray, block: _MeanBlock) -> None:
        routes = np.full(len(rows), SINGLE_TEST)
        if model:
            sizes[rows], y = block.levels(model)
            logs[rows], routes = model.log_tail(sizes[rows], y)
            ratios[rows] = y if model == model.plain else block.levels(model.plain)[1]
        for place in np.flatnonzero(routes == SINGLE_TEST).tolist():
            row = int(rows[place])
            try:
                result = single_tests.normal_mean(
                    block.sample(place), block.means[place], **options
                )
                logs[row], ratios[row] = log_of(result), np.nan
            except ExactBayesError as error:
                raise source.blamed(row, error) from None
            if (p_value := result.p_value) is not None:
                known[row] = float(log(p_value))
        tallies.append(np.bincount(routes, minlength=len(ROUTES)))

    def work(part: slice) -> None:
        lines, means, rows = source.read(part), nulls(part), np.arange(part.start, part.stop)
        for own, kept in _by_size(lines) if drops else [(slice(None), lines)]:
            dropped.append((source.width - len(kept)) * len(rows[own]))
            if not len(kept):
                raise source.blamed(int(rows[own][0]), InputError("Every observation is missing."))
            run(rows[own], _MeanBlock(kept, spread, means[own], exact_null))

    in_blocks(work, len(source), min(_MOST_ROWS, _BLOCK // source.width), workers)
    return Scan(
        f"mu = {exact_null}" if one else "mu is the mean given for the sample",
        str(probe.posterior.prior),
        str(probe.posterior.reference),
        logs.reshape(source.shape),
        np.array([[probe.dim], [probe.dim_null]], np.int32),
        tuple(np.sum(tallies, axis=0).tolist()),
        source.index,
        MeanPValues(ratios, sizes if sd is None else None, known),
        sum(dropped),
    )
