"""Vectors and matrices.

The reader knows only `transpose`, `trace`, `det`, `norm` and `block`. The rest are what sums,
products and inverses become once shapes are known.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operator import Regularity, Sort, define, everywhere
from exact_bayes.exact.formula.terms import Term, call, num, var

#: The size of a row or a column: a number, or a name for one.
Size = int | str


class Shaped(NamedTuple):
    """The name and the shape of a matrix.

    It may be "symmetric", positive "definite", or "listed" by its entries in the same claim.
    """

    name: str
    rows: Size
    columns: Size
    structure: str = ""


def size_term(size: Size) -> Term:
    """Return a size as a number. One that the text has not named begins with a backtick."""
    if isinstance(size, int):
        return num(size)
    return Term("size", (), size) if size.startswith("`") else var(size)


def shape_of(term: Term) -> tuple[Size, Size]:
    """Return the rows and columns of a matrix whose shapes have been worked out."""
    if term.op in ("matrix", "matapply", "filled"):
        return term.value.rows, term.value.columns
    if term.op == "identity":
        return term.value, term.value
    inner = [
        arg
        for arg in (term.args if term.op == "matmul" else term.args[:1])
        if arg.sort is Sort.MATRIX
    ]
    if not inner:  # a matrix in it came to the number 0
        raise InputError(f"The shape of {term} is not known.")
    rows, columns = shape_of(inner[0])[0], shape_of(inner[-1])[1]
    return (columns, rows) if term.op == "transpose" else (rows, columns)


def _invertible(term: Term) -> list[Term]:
    return [call("invertible", term.args[0])]


_matrix = partial(define, sort=Sort.MATRIX, regularity=Regularity.COMPUTABLE)
_number = partial(define, sort=Sort.NUMBER, regularity=Regularity.COMPUTABLE, domain=everywhere)

#: Its `value` is a `Shaped`. Its argument is the variable, or the member of a family, that it is.
_matrix("matrix", domain=everywhere, written=lambda _, args, __: args[0])
#: Its `value` is the size.
_matrix("identity", domain=everywhere, written=lambda *_: "I")
#: Its `value` is a `Shaped`, and its argument the number in every entry.
_matrix("filled", domain=everywhere, written=lambda _, args, __: args[0])
_matrix("matsum", domain=everywhere)
#: Matrices and numbers, in their order.
_matrix("matmul", domain=everywhere, written=lambda _, __, operands: " ".join(operands))
_matrix("transpose", domain=everywhere, written=lambda _, __, operands: f"{operands[0]}^T")
_matrix("inverse", domain=_invertible, written=lambda _, __, operands: f"{operands[0]}^-1")
#: Its `value` is the number of columns, and its arguments the entries, row by row.
_matrix("block", domain=everywhere, written=lambda _, args, __: f"[{', '.join(args)}]")
#: A function, of which only the name is known, whose values are matrices of the shape given.
define(
    "matapply",
    sort=Sort.MATRIX,
    regularity=Regularity.OPAQUE,
    domain=everywhere,
    written=lambda _, args, __: args[0],
)
#: The point at which it is taken, and the derivative that it is.
define("gradient", sort=Sort.MATRIX, regularity=Regularity.OPAQUE, domain=everywhere)
#: An entry of a grid, as a general number times it. Its `value` is the entry's place.
_number("probe", written=lambda _, args, __: args[0])
#: The one entry of a product such as x^T y.
_number("scalar", written=lambda _, __, operands: operands[0])
#: How many rows or columns the size in its `value` is.
_number("size", written=lambda term, *_: f"dim({term.value.lstrip('`')})")
_number("trace", spellings=("tr", "trace"), bracketless=True)
_number("det", spellings=("det",), bracketless=True)
_number("norm")
#: That two matrices are equal, as a premise.
define(
    "equal",
    sort=Sort.FORMULA,
    regularity=Regularity.COMPUTABLE,
    domain=everywhere,
    written=lambda _, args, __: " = ".join(args),
)
define(
    "invertible",
    sort=Sort.FORMULA,
    regularity=Regularity.COMPUTABLE,
    domain=everywhere,
    written=lambda _, args, __: f"{args[0]} is invertible",
)
