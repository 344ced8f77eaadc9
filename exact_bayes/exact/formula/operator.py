"""What an operator is: one definition of its spellings, sorts, domain and values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exact_bayes.exact.formula.terms import Term

#: Begins the name of the unwritten argument of a random function.
OUTCOME = "`outcome "


class Sort(Enum):
    """What kind of thing a term stands for."""

    NUMBER = auto()
    FORMULA = auto()
    EVENT = auto()
    RANDOM = auto()
    MATRIX = auto()
    #: A part of another term that has no value of its own, such as a law or a set.
    PART = auto()
    #: That of its first argument.
    INHERITED = auto()


class Regularity(IntEnum):
    """How an operator varies with its arguments. Each kind is also every kind before it."""

    #: Nothing is known but that equal arguments give equal values.
    OPAQUE = auto()
    #: It has a value that can be computed, and may jump.
    COMPUTABLE = auto()
    CONTINUOUS = auto()
    #: It is analytic, on an open domain.
    ANALYTIC = auto()


@dataclass(frozen=True, kw_only=True)
class Operator:
    """One operator. There is no default for its `domain` or its `regularity`.

    A function is either primitive, with `on_balls` and a `derivative`, or has a `definition` in
    terms of others. Arrays are evaluated through `in_sympy`.
    """

    name: str
    sort: Sort
    regularity: Regularity
    #: Gives formulas that hold just where a term is defined, if its arguments are.
    domain: Callable[[Term], list[Term]]
    #: The names by which it is called in text, in any letter case.
    spellings: tuple[str, ...] = ()
    #: The numbers of arguments that a call may have; none listed means two or more.
    counts: tuple[int, ...] = (1,)
    #: Whether it may be written without brackets, as in `log x`.
    bracketless: bool = False
    #: Whether it is only for claims, and too seldom typed for a like name to be a slip.
    is_rare: bool = False
    definition: Callable[..., Term] | None = None
    #: Gives the derivative in the one argument, from that argument and the term itself.
    derivative: Callable[[Term, Term], Term] | None = None
    #: Gives the value at rationals and balls: a rational where it can, and else a ball.
    on_balls: Callable[..., Any] | None = None
    in_sympy: Callable[..., Any] | None = None
    #: Gives its text, from the term, its arguments' texts, and those again as single operands.
    written: Callable[[Term, list[str], list[str]], str] | None = None


#: The signs of left minus right under which each relation holds.
RELATIONS = {
    "=": frozenset({0}),
    "!=": frozenset({-1, 1}),
    "<": frozenset({-1}),
    "<=": frozenset({-1, 0}),
    ">": frozenset({1}),
    ">=": frozenset({0, 1}),
}
OPERATORS: dict[str, Operator] = {}
_SPELLINGS: dict[str, str] = {}


def define(name: str, **fields: Any) -> None:
    """Put an operator in the table."""
    operator = OPERATORS[name] = Operator(name=name, **fields)
    _SPELLINGS.update(dict.fromkeys(operator.spellings, name))


def function_named(name: str) -> str | None:
    """Return the operator that a name calls, in any letter case."""
    return _SPELLINGS.get(name.lower())


def spellings() -> list[str]:
    """Return the names by which the usual functions are called."""
    return [spelling for spelling, name in _SPELLINGS.items() if not OPERATORS[name].is_rare]


def regularity_of(names: Iterable[str]) -> Regularity:
    """Return what a term that is built from these operators is sure to be."""
    return min((OPERATORS[name].regularity for name in names), default=Regularity.ANALYTIC)


def stem_of(name: str) -> str:
    """Return the name that the user gave to a variable that was renamed."""
    return name.partition("`")[0]


def everywhere(_: Term) -> list[Term]:
    """The domain of an operator that is defined wherever its arguments are."""
    return []
