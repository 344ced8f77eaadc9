"""Read measurements, raw or summarised, into exact sufficient statistics."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.linear import ONE, ZERO, Row, product, scalar
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import is_collection, labelled, listed, read_count, read_number
from exact_bayes.models.gram import (
    MAX_SIDE,
    Gram,
    Matrix,
    as_sympy,
    read_column,
    read_definite,
    scaled,
    transpose,
)
from exact_bayes.models.posterior import call_text

MAX_MEASUREMENTS = 10**7


@dataclass(frozen=True)
class Sample:
    """How many observations there are, their Gram matrix, and the labels of its columns."""

    count: int
    gram: Gram
    labels: tuple[Hashable, ...] | None = None


class Summary:
    """Summary statistics, accepted wherever raw measurements are.

    Give one of `sd`, `variance` and, for several variables, `covariance`. Each divides by n - 1.

    >>> Summary(n=10, mean=1.58, sd=1.23)
    Summary(n=10, mean=79/50, variance=15129/10000)
    """

    __slots__ = ("_sample",)

    def __init__(
        self,
        n: object,
        mean: object,
        sd: object = None,
        *,
        variance: object = None,
        covariance: object = None,
    ) -> None:
        count = read_count(n, "n")
        spreads = {"sd": sd, "variance": variance, "covariance": covariance}
        given = {name: value for name, value in spreads.items() if value is not None}
        if count == 0 or len(given) != 1:
            raise InputError("A summary needs n >= 1, and just one of sd, variance and covariance.")
        centre = transpose(read_column(mean if is_collection(mean) else [mean], "the mean"))
        if covariance is not None or len(centre[0]) > 1:
            spread = read_definite(covariance, len(centre[0]), "the covariance")
        else:
            ((name, value),) = given.items()
            size = scalar(read_number(value, f"the {name}", symbolic=False))
            if size < 0:
                raise InputError(f"The {name} is {value}, and it cannot be negative.")
            spread = [[size * size if name == "sd" else size]]
        labels = tuple(labelled(mean, "the mean")) if hasattr(mean, "items") else None
        gram = Gram.of([[fmpq(count)]], centre, scaled(spread, fmpq(count - 1)))
        self._sample = Sample(count, gram, labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Summary) and self._sample == other._sample

    def __hash__(self) -> int:
        return hash(self._sample)

    def __repr__(self) -> str:
        count, gram = self._sample.count, self._sample.gram
        mean, spread = as_sympy(gram.mean), as_sympy(gram.residual) / max(count - 1, 1)
        if len(mean) == 1:
            return call_text("Summary", n=count, mean=mean[0], variance=spread[0])
        return call_text("Summary", n=count, mean=list(mean), covariance=spread.tolist())


def as_summary(data: object) -> Summary | None:
    """Return `data` as a summary, if it is one or is a mapping such as pandas' `describe` gives."""
    if isinstance(data, Summary):
        return data
    if not hasattr(data, "keys") or getattr(data, "ndim", 1) > 1:
        return None
    keys = {"count": "n", "std": "sd", "var": "variance", "cov": "covariance"}
    if len(data.keys()) > 12:
        return None
    given = {keys.get(k := str(key).casefold(), k): v for key, v in labelled(data, "it").items()}
    if not {"n", "mean"} <= given.keys():
        return None
    return Summary(**{k: v for k, v in given.items() if k in ("mean", *keys.values())})


def read_measurements(values: object, what: str) -> Row:
    """Read one variable."""
    if hasattr(values, "__len__"):
        require_at_most(len(values), MAX_MEASUREMENTS, f"observations in {what}")
    entries = listed(values, what)
    try:
        return [scalar(read_number(entry, symbolic=False)) for entry in entries]
    except InputError:
        for index, entry in enumerate(entries):  # only now is it worth naming each
            read_number(entry, f"observation {index} of {what}", symbolic=False)
        raise


def read_columns(data: Any, what: str) -> tuple[Matrix, tuple[Hashable, ...] | None]:
    """Read variables: a sequence, rows of a table, a DataFrame, or a mapping of columns."""
    labels: tuple[Hashable, ...] | None = None
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        by_label = labelled(data, what)
        labels, columns = tuple(by_label), list(by_label.values())
    elif (rows := listed(data, what)) and is_collection(rows[0]):
        if len({len(listed(row, f"a row of {what}")) for row in rows}) > 1:
            raise InputError(f"The rows of {what} differ in length.")
        columns = list(zip(*rows, strict=True))
    else:
        columns = [rows]
        labels = (data.name,) if getattr(data, "name", None) is not None else None
    require_at_most(len(columns), MAX_SIDE, f"variables in {what}")
    several = len(columns) > 1
    read = [
        read_measurements(column, f"column {key!r} of {what}" if several else what)
        for key, column in zip(labels or range(len(columns)), columns, strict=True)
    ]
    if not read or not read[0]:
        raise InputError(f"There are no observations in {what}.")
    if len(set(map(len, read))) > 1:
        raise InputError(f"The columns of {what} differ in length.")
    return read, labels


def read_pairs(x: Any, y: Any, several: Matrix | None = None) -> Matrix:
    """Read two variables whose observations go in pairs. `several` is x, if it is already read."""
    if hasattr(x, "to_numpy") and hasattr(y, "to_numpy") and not x.index.equals(y.index):
        same = x.index.is_unique and len(x) == len(y) and x.index.isin(y.index).all()
        y = y.loc[x.index] if same else y  # labels win over position
    first, (second, _) = several or read_columns(x, "x")[0], read_columns(y, "y")
    if len(second) > 1 or (len(first) > 1 and not several):
        raise InputError("Expected one variable in each of x and y, and found a table.")
    if len(first[0]) != len(second[0]):
        raise InputError(
            f"x has {len(first[0])} observations and y has {len(second[0])}, and they must pair up."
        )
    return first + second


def gram_of(design: Matrix, responses: Matrix) -> Gram:
    """Return the Gram matrix of columns of equal length."""
    columns = design + responses
    if len(design[0]) != len(responses[0]):
        raise InputError(f"There are {len(responses[0])} responses for {len(design[0])} rows.")
    return Gram.from_rows(product(columns, transpose(columns)), len(design))


def read_sample(
    data: object, what: str = "the data", variables: int | None = 1, order: tuple[str, ...] = ()
) -> Sample:
    """Read a sample of so many `variables`, or of any number if that is None."""
    if summary := as_summary(data):
        sample = summary._sample
    else:
        columns, labels = read_columns(data, what)
        count = len(columns[0])
        sample = Sample(count, gram_of([[ONE] * count], in_order(columns, labels, order)), labels)
    found = len(sample.gram.entries) - 1
    if variables not in (None, found):
        raise InputError(f"Expected {variables} variable(s) in {what}, and found {found}.")
    return sample


def in_order(
    columns: Matrix, labels: tuple[Hashable, ...] | None, names: tuple[str, ...]
) -> Matrix:
    """Return columns in the order of a model's `names`, if they are labelled with any of those."""
    if not labels or not set(labels) & set(names):
        return columns
    if len(labels) != len(names):
        raise InputError(f"Expected the columns {listing(names)}, and found {listing(labels)}.")
    return [columns[labels.index(find_name(name, labels, "column"))] for name in names]


def stack(samples: list[Sample]) -> Sample:
    """Join groups that each have their own mean, and share one variance."""
    size = len(samples)
    rows = [[ZERO] * (size + 1) for _ in range(size + 1)]
    for i, sample in enumerate(samples):
        (rows[i][i], total), (_, squares) = sample.gram.rows
        rows[i][size] = rows[size][i] = total
        rows[size][size] += squares
    return Sample(sum(sample.count for sample in samples), Gram.from_rows(rows, size))
