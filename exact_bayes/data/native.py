"""Turn the objects of pandas, Polars, Arrow, xarray and NumPy into columns and frames."""

import sys
from dataclasses import replace
from typing import Any

from exact_bayes.data.columns import Coded, Column, Frame, by_label, is_instance
from exact_bayes.exact.errors import InputError

_LIBRARIES = ("pandas", "polars", "pyarrow")  # xarray loads pandas
_PLAIN = frozenset({list, tuple, range, dict, str, int, float})


def _coded_by_arrow(texts: Any) -> Coded | None:
    """Number text that Arrow holds and that has no gaps. pandas would copy and widen the codes."""
    if is_instance(getattr(texts, "array", None), "pandas.arrays", "ArrowExtensionArray"):
        texts = texts.array.__arrow_array__()
    if not is_instance(texts, "pyarrow", "ChunkedArray") or texts.null_count or not len(texts):
        return None
    found = texts.dictionary_encode()
    found = found.chunk(0) if found.num_chunks == 1 else found.combine_chunks()
    return Coded(found.dictionary.to_pylist(), found.indices.to_numpy())


def _coded(series: Any) -> Coded | None:
    """Let the library number its labels, which spares a Python object for each entry."""
    import narwhals as nw

    native = series.to_native()
    if series.dtype == nw.String and (found := _coded_by_arrow(native)) is not None:
        return found
    if is_instance(native, "pandas", "Series"):
        if native.dtype == object:  # it may hold anything
            return None
        is_factor = native.dtype == "category"
        codes, levels = (
            (native.array.codes, native.array.categories) if is_factor else native.factorize()
        )
        if codes.min(initial=0) == 0:
            return Coded(levels.tolist(), codes)
        gap = native.iloc[codes.argmin()]  # its code is -1
        return Coded([*levels.tolist(), gap], codes.astype(int) % (len(levels) + 1))
    if series.dtype != nw.String and not series.implementation.is_polars():
        return None
    if not len(series) or series.null_count():
        return None
    texts = series.cast(nw.String)
    levels = texts.unique().to_list()
    codes = texts.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32)
    return Coded(levels, codes.to_numpy())


def _from_series(series: Any, index: Any) -> Column:
    import narwhals as nw

    kind = series.dtype
    is_factor = kind in (nw.Categorical, nw.Enum)
    values = _coded(series) if is_factor or kind == nw.String else None
    if values is None:
        # An array has no place for a missing integer or category.
        as_list = is_factor or kind.is_nested() or (kind.is_integer() and series.null_count())
        values = series.to_list() if as_list else series.to_numpy()
    return Column(values, index, None if series.name == "" else series.name, is_factor)


def _from_xarray(array: Any) -> Any:
    """Coordinates are labels. An axis without them is read by position."""
    if is_instance(array, "xarray", "Dataset"):
        return dict(array.data_vars)
    if array.ndim == 0:
        return array.values
    indexes = [array.indexes.get(dimension) for dimension in array.dims]
    if array.ndim == 1:
        return replace(from_native(array.data), index=indexes[0], name=array.name)
    if array.ndim == 2:
        return Frame(tuple(Column(line, indexes[0]) for line in array.values.T), indexes[1])
    return Column(list(array), indexes[0])


def _from_numpy(array: Any) -> Any:
    import numpy as np

    if array.dtype.names and array.ndim == 1:
        names = list(array.dtype.names)
        return Frame(tuple(Column(array[name], name=name) for name in names), names)
    if not array.ndim:
        return array
    return Column(np.asarray(array) if isinstance(array, np.matrix) else array)


def _for_narwhals(value: Any) -> Any:
    """Wrap the kinds of column and frame that narwhals does not take."""
    if is_instance(value, "pyarrow", "Array"):
        return sys.modules["pyarrow"].chunked_array([value])
    if is_instance(value, "pyarrow", "RecordBatch"):
        return sys.modules["pyarrow"].Table.from_batches([value])
    if is_instance(value, "pandas", "MultiIndex"):
        value = value.to_flat_index()
    if is_instance(value, "pandas", "Index") or is_instance(
        value, "pandas.api.extensions", "ExtensionArray"
    ):
        return sys.modules["pandas"].Series(value)
    return value


def from_native(value: Any) -> Any:
    """Return a library's object as a `Column`, a `Frame` or a dict of groups. Others pass through.

    >>> import polars
    >>> column = from_native(polars.Series("g", ["1", "2", None], polars.Categorical))
    >>> column, column.name, column.is_factor
    (['1', '2', None], 'g', True)
    """
    if type(value) in _PLAIN or isinstance(value, Column | Frame):
        return value
    if is_instance(value, "numpy", "ndarray"):
        return _from_numpy(value)
    if not any(name in sys.modules for name in _LIBRARIES):
        return value
    if is_instance(value, "xarray", "DataArray", "Dataset"):
        return _from_xarray(value)
    if type(value).__name__ in ("GroupBy", "SeriesGroupBy", "DataFrameGroupBy", "DataArrayGroupBy"):
        return {k[0] if isinstance(k, tuple) and len(k) == 1 else k: part for k, part in value}
    import narwhals as nw

    names = value.columns if is_instance(value, "pandas", "DataFrame") else None
    if names is not None:
        by_label(names, names, "the columns")
    read = nw.from_native(_for_narwhals(value), allow_series=True, pass_through=True)
    if isinstance(read, nw.LazyFrame):
        raise InputError("This frame is lazy, and holds no data yet. Collect it first.")
    if not isinstance(read, nw.Series | nw.DataFrame):
        return value
    index = nw.maybe_get_index(read) if read.to_native() is value else None
    if isinstance(read, nw.Series):
        return _from_series(read, index)
    columns = tuple(_from_series(series, index) for series in read.iter_columns())
    return Frame(columns, list(read.columns) if names is None else names)
