"""A parameter space, and its points."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy as sp

from exact_bayes.data.probabilities import read_probabilities
from exact_bayes.data.reading import has_labels, is_collection, labelled, listed
from exact_bayes.exact.display import Displayed, Table
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.implicit import dependable
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import Number, read_number
from exact_bayes.exact.sign import proved_order, sign

if TYPE_CHECKING:
    from exact_bayes.exact.formula.statement import Statement

Values = dict[sp.Symbol, sp.Expr]
Bounds = tuple[sp.Expr, sp.Expr]
#: A formula, as text or SymPy.
Formula: TypeAlias = str | sp.Expr
#: Each parameter's range, by name: a pair, in which None is no end, or a SymPy interval.
Ranges = Mapping[Any, Iterable[Number | None] | sp.Interval]

REAL: Bounds = (-sp.oo, sp.oo)
POSITIVE: Bounds = (sp.S.Zero, sp.oo)
UNIT: Bounds = (sp.S.Zero, sp.S.One)


MAX_FORMULA_VARIABLES = 5


def require_few_variables(count: int) -> None:
    """Refuse to write out the determinant of a large covariance matrix of symbols."""
    require_at_most(count, MAX_FORMULA_VARIABLES, "variables in a covariance that a formula reads")


def coordinate(name: object) -> sp.Symbol:
    """Return the symbol of the parameter called `name`."""
    if not isinstance(name, str | sp.Symbol) or not str(name).strip():
        raise InputError(f"A parameter's name must be text, not {name!r}.")
    return sp.Symbol(str(name).strip(), real=True)


def read_range(given: object, name: str) -> Bounds:
    """Read the two ends of a parameter's range. None is no end."""
    if isinstance(given, sp.Interval) or given is sp.S.Reals:
        given = given.args[:2]
    ends = listed(given, f"the range of {name!r}") if is_collection(given) else [given]
    if len(ends) != 2:
        raise InputError(f"The range of {name!r} must be a pair such as (0, 'oo'), not {given!r}.")
    low, high = (
        far
        if end is None
        else read_number(end, f"an end of {name!r}", symbolic=False, infinite=True)
        for end, far in zip(ends, (-sp.oo, sp.oo), strict=True)
    )
    if proved_order(low, high) >= 0:
        raise InputError(f"The range of {name!r} is {given!r}, and it must run from low to high.")
    return low, high


@dataclass(frozen=True)
class Space:
    """A closed box, in which each of `simplices` sums to 1 and each of `definite` is a covariance.

    Parameters
    ----------
    symbols, bounds
        The coordinates, and the two ends of each one's range.
    simplices
        Groups of coordinates that sum to 1.
    definite
        Matrices of coordinates that are positive definite.
    labels
        Second names of some coordinates, such as the genotype that each stands for.
    factors
        Names that stand in a hypothesis for several coordinates at once.

    Examples
    --------
    >>> Space.of({"x": (0, "oo")}).bounds
    ((0, oo),)
    """

    symbols: tuple[sp.Symbol, ...]
    bounds: tuple[Bounds, ...]
    simplices: tuple[tuple[sp.Symbol, ...], ...] = ()
    definite: tuple[sp.ImmutableMatrix, ...] = ()
    labels: tuple[tuple[Hashable, sp.Symbol], ...] = ()
    factors: tuple[tuple[str, tuple[sp.Symbol, ...]], ...] = ()

    @classmethod
    def of(cls, box: Ranges | None) -> "Space":
        """Return the space of a mapping from each parameter's name to its range.

        Parameters
        ----------
        box
            Each range is a pair, in which None is no end, or a SymPy interval.
        """
        if not has_labels(box) or not (ranges := labelled(box, "the box")):
            raise InputError(
                f"The box must map names to ranges, as in {{'x': (0, 'oo')}}, not {box!r:.60}."
            )
        symbols = tuple(map(coordinate, ranges))
        if len(set(symbols)) < len(symbols):
            raise InputError("The box names a parameter twice.")
        return cls(symbols, tuple(read_range(v, str(k)) for k, v in ranges.items()))

    @classmethod
    def product(cls, spaces: Iterable["Space"]) -> "Space":
        """Return the product of spaces that share no coordinate."""
        parts = list(spaces)
        return cls(
            *(
                tuple(item for part in parts for item in getattr(part, field))
                for field in cls.__dataclass_fields__
            )
        )

    def prefixed(self, prefix: str) -> tuple["Space", Values]:
        """Return this space with `prefix` before each name, and the change of symbols."""
        names = {s: coordinate(prefix + s.name) for s in self.symbols}
        simplices = tuple(tuple(names[cell] for cell in cells) for cells in self.simplices)
        definite = tuple(matrix.xreplace(names) for matrix in self.definite)
        return Space(tuple(names.values()), self.bounds, simplices, definite), names

    @property
    def dim(self) -> int:
        """The number of free coordinates."""
        return len(self.symbols) - len(self.simplices)

    @cached_property
    def box(self) -> dict[sp.Symbol, Bounds]:
        """The range of each coordinate."""
        return dict(zip(self.symbols, self.bounds, strict=True))

    @cached_property
    def conditions(self) -> list[sp.Expr]:
        """The formulas that must be positive besides the bounds: leading minors of covariances."""
        for matrix in self.definite:
            require_few_variables(matrix.rows)
        return [
            m[:k, :k].det(method="berkowitz") for m in self.definite for k in range(2, m.rows + 1)
        ]

    @cached_property
    def names(self) -> dict[Hashable, sp.Symbol]:
        """The coordinates by name, and by any label that points to just one of them."""
        names: dict[Hashable, sp.Symbol] = {symbol.name: symbol for symbol in self.symbols}
        by_label = dict(self.labels) | {name: own[0] for name, own in self.factors if len(own) == 1}
        shared = {label for label, symbol in self.labels if by_label[label] != symbol}
        return names | {k: v for k, v in by_label.items() if k not in shared and k not in names}

    def find(self, name: object) -> sp.Symbol:
        """Return the coordinate that a name, a label or a SymPy symbol means."""
        key = name.name if isinstance(name, sp.Symbol) else name
        if isinstance(key, str) and key not in self.names:
            key = key.replace(", ", ",").replace(",", ", ")  # p[1,2]
        return self.names[find_name(key, self.names, "parameter")]

    @cached_property
    def _spellings(self) -> Values:
        return {sp.Symbol(k, real=True): v for k, v in self.names.items() if isinstance(k, str)}

    def read_statement(self, source: object) -> "Statement":
        """Read a hypothesis about these coordinates."""
        from exact_bayes.exact.formula.statement import read_statement

        factors = {coordinate(name): own for name, own in self.factors if name not in self.names}
        spellings = self._spellings | {name: name for name in factors}
        statement = rewritten(read_statement(source, spellings, closed=True), spellings)
        return _for_each_level(statement, factors) if factors else statement

    def read_expression(self, source: object) -> sp.Expr:
        """Read a formula in these coordinates."""
        from exact_bayes.exact.formula.expression import read_expression

        return read_expression(source, self._spellings, closed=True).xreplace(self._spellings)

    def read_point(self, source: object) -> Values:
        """Read a point: by name, in the order of the coordinates, or a number if there is one."""
        given = labelled(source if is_collection(source) else [source], "the point")
        by_position = list(given) == list(range(len(self.symbols))) and 0 not in self.names
        if not by_position and 0 in given and 0 not in self.names:
            raise InputError(f"A point needs a value for each of {listing(self.names)}.")
        raw = {self.symbols[k] if by_position else self.find(k): v for k, v in given.items()}  # type: ignore[call-overload]
        point = {s: read_number(value, s.name, symbolic=False) for s, value in raw.items()}
        for cells in self.simplices:
            absent = [cell for cell in cells if cell not in point]
            if len(absent) == 1:
                point[absent[0]] = 1 - sum(point[cell] for cell in cells if cell in point)
            elif not absent:
                point |= read_probabilities({cell: raw[cell] for cell in cells}, "the point")
        if missing := [symbol.name for symbol in self.symbols if symbol not in point]:
            raise InputError(f"The point has no value for {listing(missing)}.")
        if not self.contains(point):
            raise InputError(f"The point {source!r} is outside the parameter space.")
        return point

    def exact_point(self, row: Iterable[float]) -> Values:
        """Return a row of floats as a rational point, whose simplices sum to just 1."""
        point = dict(zip(self.symbols, (sp.Rational(float(x)) for x in row), strict=True))
        return point | {s: f.xreplace(point) for s, f in last_cells(self.simplices).items()}

    def contains(self, point: Values) -> bool:
        """Is a point, whose simplices sum to 1, inside the space?"""
        return all(
            proved_order(low, point[symbol]) <= 0 <= proved_order(high, point[symbol])
            for symbol, (low, high) in zip(self.symbols, self.bounds, strict=True)
        ) and all(sign(condition.xreplace(point)) >= 0 for condition in self.conditions)


def last_cells(simplices: Iterable[tuple[sp.Symbol, ...]]) -> Values:
    """Return the last cell of each simplex, as 1 less the others."""
    return {cells[-1]: 1 - sp.Add(*cells[:-1]) for cells in simplices}


def box_text(space: Space) -> str:
    """Write a space's box as it would be typed."""
    pairs = (
        f"{s.name!r}: ({', '.join(str(e) if e.is_Integer else repr(str(e)) for e in ends)})"
        for s, ends in zip(space.symbols, space.bounds, strict=True)
    )
    return f"{{{', '.join(pairs)}}}"


def rewritten(statement: "Statement", change: Values | Callable[[sp.Expr], sp.Expr]) -> "Statement":
    """Return a statement with its symbols replaced, or with a function applied to each side."""
    from exact_bayes.exact.formula.statement import Relation

    if not isinstance(statement, Relation):
        return type(statement)(tuple(rewritten(part, change) for part in statement.parts))
    left, right = (
        change(side) if callable(change) else side.xreplace(change)
        for side in (statement.left, statement.right)
    )
    return Relation(left, statement.op, right)


def _for_each_level(
    statement: "Statement", factors: dict[sp.Symbol, tuple[sp.Symbol, ...]]
) -> "Statement":
    """Repeat each relation that names a factor, once for each of its coordinates."""
    from exact_bayes.exact.formula.statement import Relation
    from exact_bayes.exact.logic import AllOf, AnyOf

    if not isinstance(statement, Relation):
        return type(statement)(tuple(_for_each_level(part, factors) for part in statement.parts))
    named = statement.left.free_symbols | statement.right.free_symbols
    several = [name for name in factors if name in named]
    if not several:
        return statement
    name, op = several[0], statement.op
    if len(several) > 1 or op not in ("=", "!="):
        raise InputError(
            f"{name.name!r} stands for {listing(factors[name])}, so it may only be set equal to "
            f"something that is not a factor, as in '{name.name} = 0'. Name one of those instead."
        )
    parts = tuple(rewritten(statement, {name: own}) for own in factors[name])
    return AllOf(parts) if op == "=" else AnyOf(parts)


class ParameterPoint(Displayed, Mapping[str, sp.Expr]):
    """A point of a parameter space: a mapping from each coordinate's name to its exact value.

    A coordinate's label works as a key too.

    >>> from exact_bayes import hardy_weinberg
    >>> point = hardy_weinberg({"MM": 5, "MN": 5, "NN": 10}).theta_star
    >>> point["p2"], point["MN"]
    (15/32, 15/32)
    """

    __slots__ = ("_space", "_values")

    def __init__(self, space: Space, values: Values) -> None:
        self._space, self._values = space, values

    def __getitem__(self, name: object) -> sp.Expr:
        return dependable(self._values[self._space.find(name)])

    def __iter__(self) -> Iterator[str]:
        return (symbol.name for symbol in self._space.symbols)

    def __len__(self) -> int:
        return len(self._space.symbols)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def _table(self) -> Table:
        labels = {symbol: label for label, symbol in reversed(self._space.labels)}
        rows = [(s.name, labels.get(s, ""), self._values[s]) for s in self._space.symbols]
        if labels:
            return Table(["parameter", "label", "value"], rows)
        return Table(["parameter", "value"], [row[::2] for row in rows])
