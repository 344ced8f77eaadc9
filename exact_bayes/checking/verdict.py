"""The result of a check, and the exact model that refutes a claim or meets constraints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import sympy as sp
from sympy.printing.str import StrPrinter

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.language.evaluate import Point, as_term
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.outcome import Outcome, exact_value
from exact_bayes.checking.search.points import PointEvaluator
from exact_bayes.data.atoms import AtomModel, AtomSearch
from exact_bayes.exact.display import Displayed, Table, escape_html, show
from exact_bayes.exact.errors import InputError, UndecidedError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.reading.formulas import Scope
from exact_bayes.exact.formula.spelling import name_key
from exact_bayes.exact.formula.symbolic import to_sympy
from exact_bayes.exact.formula.terms import all_of
from exact_bayes.exact.names import find_name

Status = Literal["proved", "refuted", "undecided"]

_EVALUATION_SECONDS = 5
_LONGEST_BITS = 1000


def overall(statuses: Iterable[Status]) -> Status:
    """Return "refuted" if any is, else "undecided" if any is, else "proved"."""
    found = set(statuses)
    return "refuted" if "refuted" in found else "undecided" if "undecided" in found else "proved"


def truth_of(status: Status) -> bool:
    """Return whether a status is "proved"; "undecided" is neither true nor false."""
    if status == "undecided":
        raise UndecidedError("The check is undecided, so neither true nor false. Read `.status`.")
    return status == "proved"


class _Brief(StrPrinter):
    def _print_Rational(self, number: sp.Rational) -> str:
        is_long = max(abs(number.p), number.q).bit_length() > _LONGEST_BITS
        return f"({show(number)})" if is_long else str(number)

    _print_Integer = _print_Rational


def exact_text(value: sp.Basic) -> str:
    """Return a SymPy object as exact text, but with decimals for numbers that are very long."""
    return str(_Brief().doprint(value))


class Model(Displayed, AtomModel):
    """Exact values of the variables, and the probability of each atom, such as `"A and not B"`.

    >>> from exact_bayes import check
    >>> model = check("P(A|B) = P(B|A)").counterexample
    >>> model["A and B"], model.value("P(A|B)"), model.value("P(B|A)")
    (1/2, 1/2, 1)
    """

    __slots__ = ("_events", "_items", "_point", "_recoding", "_variables")

    def __init__(self, point: Point, outcome: Outcome) -> None:
        events, values = outcome.events, outcome.values
        self._point, self._events, self._recoding = point, events, outcome.recoding
        self._items = {stem_of(name): value for name, value in values.items()}
        self._variables = frozenset(self._items)
        for atom in events.in_table_order():
            share = to_sympy(as_term(point.atoms[atom])) if atom in point.atoms else sp.S.Zero
            name = events.describe(atom)
            self._items[f"P({name})" if name in self._variables else name] = share

    def __getitem__(self, name: object) -> sp.Expr:
        key = name_key(str(name))
        return self._items[key if key in self._items else find_name(name, self._items, "name")]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def value(self, expression: str) -> sp.Expr:
        """Return the exact value of an expression in this model.

        >>> from exact_bayes import find_model
        >>> find_model(["P(A) = 1/2", "P(B|A) = 1/3"]).model.value("P(A and not B)")
        1/3
        """
        tree, scope = parse(expression, names=self._variables), Scope(shadowed=set(self._variables))
        members = (name for name in self._variables if name.endswith("]"))
        scope.survey.families |= {(m.partition("[")[0], m.count(",") + 1) for m in members}
        scope.survey.alone |= self._variables
        scope.survey.take([tree])
        scope.survey.credences.update(self._recoding.functions)
        point = Point(dict(self._point.values), self._point.atoms)
        read, budget = scope.number(tree), Budget(_EVALUATION_SECONDS)
        with suppress(TooHard, OutOfTime, UndecidedError):
            term = self._events.resolve(Lowering(budget)(self._recoding(read)))
            for name in sorted(term.free):
                find_name(name, point.values, "variable")
            defined = PointEvaluator([], all_of(*conditions(term)), budget).exactly(point)
            if defined == "holds":
                return exact_value(term, point, budget)
            if defined == "fails":
                raise InputError(f"{expression} has no value in this model.")
        raise UndecidedError(f"{expression} could not be evaluated in this model.")

    def _rows(self) -> list[tuple[str, sp.Expr]]:
        return [
            (name if name in self._variables or name.startswith("P(") else f"P({name})", value)
            for name, value in self._items.items()
            if name in self._variables or value != 0
        ]

    def _table(self) -> Table:
        rows = self._rows()
        return Table(
            ["", ""], rows, notes=["All other atoms have probability 0."] * (len(rows) < len(self))
        )

    def _in_a_line(self) -> str:
        rows = self._rows()
        listed = ", ".join(f"{name} = {exact_text(value)}" for name, value in rows)
        return listed + "; other atoms 0" * (len(rows) < len(self))


class Lines:
    """A mixin: an object that defines `_lines` prints as them, in a notebook too."""

    __slots__ = ()

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        first, *rest = map(escape_html, self._lines())
        return (
            '<pre style="white-space:pre-wrap">' + "\n".join([f"<b>{first}</b>", *rest]) + "</pre>"
        )


@dataclass(frozen=True, repr=False)
class Verdict(Lines):
    """A claim's `status`: "proved", "refuted" or "undecided".

    A proof has a `method`, and `conditions` that it added so that every term is defined. A
    refutation has a `counterexample` and the values of the two `sides` there. An undecided verdict
    lists what was `tried`, and raises if it is used as a truth value.

    >>> from exact_bayes import check
    >>> verdict = check("sqrt(x^2) = x")
    >>> verdict.status, dict(verdict.counterexample), verdict.sides
    ('refuted', {'x': -1}, (1, -1))
    """

    status: Status
    claim: str
    method: str | None = None
    conditions: tuple[str, ...] = ()
    counterexample: Model | None = None
    sides: tuple[sp.Expr, ...] = ()
    tried: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return truth_of(self.status)

    def _lines(self) -> list[str]:
        where = " where " + " and ".join(self.conditions) if self.conditions else ""
        details = [f"by {self.method}"] if self.method else []
        if self.counterexample:
            details.append(f"counterexample: {self.counterexample._in_a_line()}")
        if self.sides:
            details.append("left side {}, right side {}".format(*map(show, self.sides)))
        if self.tried:
            details.append("tried: " + "; ".join(self.tried))
        return [f"{self.status}{where}: {self.claim}", *(f"  {d}" for d in (*details, *self.notes))]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data for JSON, with exact numbers as text.

        >>> from exact_bayes import check
        >>> check("2x = x").to_dict()["counterexample"]
        {'x': '1'}
        """
        model = self.counterexample
        return {
            "status": self.status,
            "claim": self.claim,
            "method": self.method,
            "conditions": list(self.conditions),
            "counterexample": None
            if model is None
            else {k: exact_text(v) for k, v in model.items()},
            "sides": list(map(exact_text, self.sides)),
            "tried": list(self.tried),
            "notes": list(self.notes),
        }


def verdict_of(claim: str, outcome: Outcome, notes: Iterable[str] = ()) -> Verdict:
    """Return the verdict for an outcome that is not vacuous."""
    notes = tuple(notes)
    if outcome.status == "proved":
        methods = [m for m in outcome.methods if m != "the premises"] or ["the premises"]
        return Verdict("proved", claim, ", ".join(methods), outcome.conditions, notes=notes)
    if outcome.point is None:
        tried = (*outcome.methods, outcome.stopped_by) if outcome.stopped_by else outcome.methods
        return Verdict("undecided", claim, tried=tried, notes=notes)
    model = Model(outcome.point, outcome)
    return Verdict("refuted", claim, counterexample=model, sides=outcome.sides, notes=notes)


@dataclass(frozen=True, repr=False)
class ModelSearch(Lines, AtomSearch):
    """The `status` of a search: "found", with an exact `model`; "impossible"; or "undecided".

    >>> from exact_bayes import find_model
    >>> search = find_model(["P(A) > 0.6", "P(B) > 0.6", "P(A and B) = 0"])
    >>> search.status, bool(search)
    ('impossible', False)
    """

    status: Literal["found", "impossible", "undecided"]
    model: Model | None = None
    method: str | None = None
    tried: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return truth_of("undecided") if self.status == "undecided" else self.status == "found"

    def _lines(self) -> list[str]:
        if self.model is not None:
            return ["found a model", *(f"  {line}" for line in repr(self.model).splitlines())]
        if self.method:
            return ["impossible: no model meets the constraints", f"  by {self.method}"]
        return ["undecided", "  tried: " + "; ".join(self.tried)]
