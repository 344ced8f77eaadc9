"""Checking a printed table against computed values."""

from __future__ import annotations

import numbers
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sympy as sp

from exact_bayes.checking.calls import computed_term
from exact_bayes.checking.decide import decide
from exact_bayes.checking.outcome import Problem
from exact_bayes.checking.session import DEFAULT_SECONDS, read_seconds, rounding_note
from exact_bayes.checking.verdict import Status, overall, truth_of
from exact_bayes.data.columns import Column, Frame, by_label
from exact_bayes.data.inputs import Data
from exact_bayes.data.reading import is_collection, is_frame, read, with_row_labels
from exact_bayes.exact.display import Displayed, Table
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.printed import Printed
from exact_bayes.exact.formula.symbolic import to_sympy
from exact_bayes.exact.formula.terms import Term, num, relation
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.names import find_name
from exact_bayes.exact.numbers import Number, read_number
from exact_bayes.exact.precision import to_fmpq

MAX_CELLS = 100_000
_MOST_DIMENSIONS = 4
_BLANK = frozenset({"", "-", "–", "—", "--"})
_BOUNDS = {"<=": "<=", "≤": "<=", ">=": ">=", "≥": ">=", "<": "<", ">": ">"}


@dataclass(frozen=True)
class Cell:
    """One printed figure. `right` is how it should read; `truncated`, that it was cut, not rounded.

    >>> check_table(["2/3"], ["0.66"]).cells[0]
    Cell(label=0, printed='0.66', computed=2/3, status='refuted', right='0.67', truncated=True)
    """

    label: Hashable
    printed: str
    computed: sp.Expr
    status: Status
    right: str | None = None
    truncated: bool = False


@dataclass(frozen=True, repr=False)
class TableVerdict(Displayed):
    """The `cells` of a table, of which the refuted ones are `wrong`.

    >>> verdict = check_table({"a": "1/8", "b": "1/3"}, {"a": "0.13", "b": "0.30"})
    >>> [cell.label for cell in verdict.wrong]
    ['b']
    """

    cells: tuple[Cell, ...]

    @property
    def status(self) -> Status:
        """Either "refuted" or "undecided" if any cell is, in that order; else "proved"."""
        return overall(cell.status for cell in self.cells)

    @property
    def wrong(self) -> tuple[Cell, ...]:
        """The refuted cells."""
        return tuple(cell for cell in self.cells if cell.status == "refuted")

    def __bool__(self) -> bool:
        return truth_of(self.status)

    def _table(self) -> Table:
        rows = [
            (
                c.label,
                c.printed,
                c.right or "",
                c.computed,
                "truncated" if c.truncated else c.status,
            )
            for c in self.cells
            if c.status != "proved"
        ]
        title = f"{self.status}: {len(self.cells) - len(rows)} of {len(self.cells)} cells agree"
        headers = ("cell", "printed", "should be", "computed", "verdict")
        return Table(headers if rows else [""] * len(headers), rows, title)


def _rows(values: Any, what: str) -> Column:
    data = read(values, what, (MAX_CELLS, "cells in a table"))
    return with_row_labels(data).rows if isinstance(data, Frame) else data


def _pairs(computed: Any, printed: Any, path: tuple[Any, ...]) -> Iterator[tuple[Any, Any, Any]]:
    """Pair cells by label where both tables have labels, and otherwise by position."""
    require_at_most(len(path), _MOST_DIMENSIONS, "dimensions in a table")
    label = path[0] if len(path) == 1 else path
    place = f" at {label!r}" if path else ""
    if is_collection(computed) != is_collection(printed):
        raise InputError(f"The tables differ in shape{place}: one has a row, the other one value.")
    if not is_collection(printed):
        yield label, computed, printed
        return
    values = _rows(computed, "the computed values").numeric("the computed values")
    figures = _rows(printed, "the printed values")
    ours, theirs = (
        by_label(range(len(c)) if c.index is None else c.index, c, f"the {side} values{place}")
        for c, side in ((values, "computed"), (figures, "printed"))
    )
    is_indexed = values.index is not None and figures.index is not None
    if (values.is_labelled and figures.is_labelled) or (
        is_indexed and ours.keys() == theirs.keys()
    ):
        keys = [(key if key in ours else find_name(key, ours, "label"), key) for key in theirs]
    elif len(ours) == len(theirs):
        keys = list(zip(ours, theirs, strict=True))
    else:
        raise InputError(f"There are {len(ours)} computed and {len(theirs)} printed values{place}.")
    for own, other in keys:
        name = other if figures.is_labelled else own
        yield from _pairs(ours[own], theirs[other], (*path, name))


def _text(figure: Any, label: Hashable) -> str:
    if isinstance(figure, str | Decimal | numbers.Integral) and not isinstance(figure, bool):
        return str(figure).strip("\ufeff").strip()
    raise InputError(
        f"The printed value at {label!r} is {figure!r}, and it must be a string such as '0.30': a "
        "float has lost its trailing zeros. With pandas, use dtype=str, keep_default_na=False."
    )


def _claim(value: Term, text: str, label: Hashable) -> tuple[Term, Printed | None]:
    bare = text.replace(",", "") if re.fullmatch(r"[-+]?\d{1,3}(,\d{3})+\.\d*%?", text) else text
    if printed := Printed.from_text(bare):
        return printed.covers(value), printed
    for sign, op in _BOUNDS.items():
        if bare.startswith(sign) and (bound := Printed.from_text(bare.removeprefix(sign))):
            return relation(value, op, num(to_fmpq(bound.value))), None
    if re.fullmatch(r"[-+−]?\d+\s*/\s*\d+", bare, re.ASCII):
        return relation(value, "=", num(to_fmpq(read_number(bare)))), None
    hint = " A comma may mark decimals or thousands, so write it without one." * ("," in text)
    raise InputError(
        f"The printed value at {label!r} is {text!r:.60}, not a figure such as '0.30', '45%', "
        f"'1.2e-5', '1/33' or '<0.001'.{hint}"
    )


def _cell(label: Hashable, computed: Any, text: str, seconds: float) -> Cell:
    value = computed_term(computed, f"the computed value at {label!r}")
    claim, printed = _claim(value, text, label)
    number = to_sympy(value.args[0] if value.op == "ball" else value)
    status: Status
    if printed and value.op == "num":
        status = "proved" if 2 * abs(value.value / printed.step - printed.count) <= 1 else "refuted"
    else:
        found = decide(Problem((), (claim,), claim), seconds).status
        status = "undecided" if found == "vacuous" else found
    if status != "refuted" or printed is None:
        return Cell(label, text, number, status)
    return Cell(label, text, number, status, *rounding_note(printed, value, seconds))


def check_table(
    computed: Data | Number | Displayed | Table,
    printed: Data | str,
    *,
    timeout: float = DEFAULT_SECONDS,
) -> TableVerdict:
    """Check that each computed value rounds to its printed figure, at that figure's precision.

    An exact tie may round either way. A figure that was truncated is refuted, and called so.

    Parameters
    ----------
    computed
        Numbers or results, in a list, nested lists, a mapping, an array, a Series or a frame.
    printed
        The figures, in the same shape. They are strings, since a float loses its trailing zeros.
        Blank ones are skipped.
    timeout
        The seconds for each cell.

    Examples
    --------
    >>> check_table(computed=["1/33", "13/33", "2/3"], printed=["0.03", "0.49", "0.66"])
    refuted: 1 of 3 cells agree
    cell  printed  should be  computed          verdict
    1     0.49     0.39       13/33 ≈ 0.393939  refuted
    2     0.66     0.67       2/3 ≈ 0.666667    truncated
    """
    seconds, pairs = read_seconds(timeout), []
    if isinstance(computed, Displayed | Table) and is_frame(printed):
        computed = computed.to_pandas()
    for label, value, figure in _pairs(computed, printed, ()):
        if (text := _text(figure, label)) not in _BLANK:
            pairs.append((label, value, text))
            require_at_most(len(pairs), MAX_CELLS, "cells in a table")
    if not pairs:
        raise InputError("The table has no printed figure to check.")
    return TableVerdict(tuple(_cell(*pair, seconds) for pair in pairs))
