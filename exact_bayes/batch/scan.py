"""The result of many tests at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from exact_bayes.batch.blocks import in_blocks
from exact_bayes.batch.p_values import PValues
from exact_bayes.batch.tails.routes import ROUTES
from exact_bayes.exact.display import Table
from exact_bayes.exact.errors import InputError, UndecidedError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.fbst.calibration.null import Chance
from exact_bayes.fbst.digits import described
from exact_bayes.numerics.gamma import log_upper, upper_quantile

if TYPE_CHECKING:
    import pandas

    from exact_bayes.fbst.result import EValue

    #: A value for each row: an array, or a Series for pandas input.
    ByRow: TypeAlias = np.ndarray | pandas.Series

_LOG_10 = math.log(10)
_TINIEST = 1e-312  # a smaller float has fewer than ten digits, so it is given as 0
_BLOCK = 2**16
_ROWS_SHOWN = 10


def log_of(result: "EValue") -> float:
    """Return the natural logarithm of a single test's e-value, if that has ten digits."""
    if result.error > 1e-11 * result.value and result.value:
        raise UndecidedError(
            f"The e-value is known only as {result.value!r} ± {result.error!r}, short of the ten "
            "digits of a scan. Use the single test."
        )
    return float(result.log10) * _LOG_10


def _standardised(logs: np.ndarray, dim: np.ndarray, dim_null: np.ndarray) -> np.ndarray:
    return log_upper((dim - dim_null) / 2, upper_quantile(dim / 2, logs))


def _decimal(log: float) -> str:
    """Six digits of a number that may be too small for a float, or all its logarithm fixes."""
    if log > -700 or log == -math.inf:
        return f"{math.exp(log):.6g}"
    exponent, fraction = divmod(log / _LOG_10, 1)
    places = min(5, 11 - len(f"{-exponent:.0f}"))
    if places < 0:
        return f"10^({log / _LOG_10:.6g})"
    mantissa, carry = f"{10**fraction:.{places}e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def _within(log: float, error: float) -> str:
    """A p-value, with its error if that leaves it fewer than six digits."""
    if math.isnan(log):
        return ""
    return _decimal(log) if error < 1e-7 else described(Chance(log, error, "").ball(), 6)


@dataclass(frozen=True, repr=False, eq=False)
class Scan:
    """The e-values in favour of one hypothesis, for each row of an array.

    `value`, `p_value` and the rest are read-only float64 arrays in the leading shape of the input,
    or Series for pandas input. Each is computed on first use, to ten digits or more, except that
    the p-values of large tables are only within `p_error`.

    Examples
    --------
    >>> from exact_bayes import batch
    >>> scan = batch.hardy_weinberg([[5, 5, 10], [0, 4000, 0]])
    >>> scan.value.round(10).tolist(), scan.log10.round(6).tolist()
    ([0.086269204, 0.0], [-1.064144, -1201.119657])
    """

    hypothesis: str
    prior: str
    reference: str
    _logs: np.ndarray
    _dims: np.ndarray  # of the space and of H, for each row or for all
    _tally: tuple[int, ...]  # of the rows that took each route
    _index: Any
    _p_values: PValues
    #: How many observations `missing="drop"` left out.
    incomplete: int = 0

    def _published(self, values: np.ndarray, name: str) -> Any:
        values.flags.writeable = False
        if self._index is None:
            return values[()]
        import pandas

        return pandas.Series(values, self._index, name=name, copy=False)

    def _mapped(self, function: Callable[..., np.ndarray], *more: np.ndarray) -> np.ndarray:
        logs, found = self._logs.reshape(-1), np.empty(self._logs.size)

        def work(rows: slice) -> None:
            found[rows] = function(logs[rows], *(line[rows] for line in more))

        in_blocks(work, len(logs), _BLOCK)
        return found.reshape(self.shape)

    @property
    def _sharp(self) -> bool:
        return bool((self._dims[0] > self._dims[1]).all())

    @property
    def _all_dims(self) -> np.ndarray:
        return np.broadcast_to(self._dims, (2, self._logs.size))

    @cached_property
    def _sev_logs(self) -> np.ndarray:
        if not self._dims[1].any():
            return self._logs
        return self._mapped(_standardised, *self._all_dims)

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {}

    def _column(self, name: str, compute: Callable[[], Any]) -> Any:
        if name not in self._arrays:
            with np.errstate(under="ignore"):
                self._arrays[name] = np.asarray(compute())
        return self._published(self._arrays[name], name)

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading shape of the input."""
        return self._logs.shape

    @property
    def value(self) -> "ByRow":
        """The e-values. Below about 1e-308 they underflow, and `log10` holds them."""
        return self._column("value", lambda: self._mapped(_exp))

    @property
    def log10(self) -> "ByRow":
        """The logarithms of the e-values to base 10."""
        return self._column("log10", lambda: self._mapped(_to_base_10))

    @property
    def against(self) -> "ByRow":
        """1 - ev, with digits of its own."""
        return self._column("against", lambda: self._mapped(_complement))

    @cached_property
    def _p(self) -> np.ndarray:
        return self._p_values.of(None).reshape(2, *self.shape)

    @property
    def p_value(self) -> "ByRow":
        """The p-values, as the single test defines them. Where they underflow, see their logs."""
        return self._column("p_value", lambda: _exp(self._p[0]))

    @property
    def log10_p_value(self) -> "ByRow":
        """The logarithms of the p-values to base 10."""
        return self._column("log10_p_value", lambda: _to_base_10(self._p[0]))

    @property
    def p_error(self) -> "ByRow":
        """The absolute errors of the p-values. One that equals its p-value marks an upper bound."""
        return self._column("p_error", lambda: _exp(self._p[0]) * self._p[1])

    @property
    def sev(self) -> "ByRow | None":
        """The standardised e-values: p-values in large samples only. None unless H is sharp."""
        return self._column("sev", lambda: _exp(self._sev_logs)) if self._sharp else None

    @property
    def log10_sev(self) -> "ByRow | None":
        """The logarithms of the standardised e-values to base 10. None unless H is sharp."""
        if not self._sharp:
            return None
        return self._column("log10_sev", lambda: _to_base_10(self._sev_logs))

    @property
    def dim(self) -> "ByRow":
        """The dimension of each row's parameter space, once empty rows and columns are dropped."""
        return self._published(self._all_dims[0].reshape(self.shape), "dim")

    @property
    def dim_null(self) -> "ByRow":
        """The dimension of each row's hypothesis."""
        return self._published(self._all_dims[1].reshape(self.shape), "dim_null")

    @property
    def routes(self) -> dict[str, int]:
        """How many rows each method computed, from the fastest to the slowest."""
        return {route: count for route, count in zip(ROUTES, self._tally, strict=True) if count}

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the e-values, the p-values and `sev`, each with its logarithm."""
        import pandas

        index = self._index
        if len(self.shape) > 1:
            index = pandas.MultiIndex.from_product(list(map(range, self.shape)))
        names = ["value", "log10", "p_value", "log10_p_value"] + ["sev", "log10_sev"] * self._sharp
        return pandas.DataFrame({name: np.ravel(getattr(self, name)) for name in names}, index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._logs)

    def __float__(self) -> float:
        if self._logs.size != 1:
            raise InputError(f"This scan has {self._logs.size:,} e-values. Use .value for them.")
        return float(np.ravel(self.value)[0])

    def __bool__(self) -> bool:
        raise InputError("A scan is neither true nor false. Compare its .value or its .p_value.")

    def __lt__(self, other: Any) -> Any:
        return self.value < other

    def __le__(self, other: Any) -> Any:
        return self.value <= other

    def __gt__(self, other: Any) -> Any:
        return self.value > other

    def __ge__(self, other: Any) -> Any:
        return self.value >= other

    def __hash__(self) -> int:
        return hash((self.hypothesis, self.prior, self.reference, self.shape))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scan):
            return NotImplemented
        mine, theirs = self._index, other._index
        return (
            hash(self) == hash(other)
            and (mine is theirs if mine is None or theirs is None else mine.equals(theirs))
            and np.array_equal(self._logs, other._logs)
            and np.array_equal(self._all_dims, other._all_dims)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    def _table(self) -> Table:
        size, half = self._logs.size, _ROWS_SHOWN // 2
        shown = [*range(size)] if size <= _ROWS_SHOWN else [*range(half), *range(size - half, size)]
        values = map(_decimal, self._logs.reshape(-1)[shown])
        p_values = map(_within, *self._p_values.of(np.array(shown, np.intp)))
        labels = [", ".join(map(str, np.unravel_index(row, self.shape or 1))) for row in shown]
        labels = labels if self._index is None else list(map(str, self._index[shown]))
        rows = list(map(list, zip(labels, values, p_values, strict=True)))
        if size > _ROWS_SHOWN:
            rows.insert(half, ["..."] * len(rows[0]))
        return Table(
            ["", "e-value", "p-value"],
            rows,
            f"{size:,} e-value{'s' * (size != 1)} in favour of H: {self.hypothesis}",
            [f"prior {self.prior}; reference {self.reference}"]
            + [f"Dropped: {self.incomplete:,} missing."] * bool(self.incomplete),
        )

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def _exp(logs: np.ndarray) -> np.ndarray:
    kept = logs >= math.log(_TINIEST)
    return np.exp(np.maximum(logs, -1e3) * kept) * kept  # np.exp is slow where it underflows


def _complement(logs: np.ndarray) -> np.ndarray:
    return np.where(logs > -_TINIEST, 0.0, -np.expm1(logs))


def _to_base_10(logs: np.ndarray) -> np.ndarray:
    return np.where(logs > -_TINIEST, 0.0, logs / _LOG_10)
