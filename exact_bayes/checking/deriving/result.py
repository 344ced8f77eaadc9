"""What was found of a target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from exact_bayes.checking.deriving.plain import expression
from exact_bayes.checking.verdict import Lines, Model, exact_text
from exact_bayes.exact.display import show
from exact_bayes.exact.errors import UndecidedError
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.terms import Term
from exact_bayes.exact.formula.typesetting import typeset
from exact_bayes.exact.lazy import cached_property

_LONGEST_CONDITION = 60  # characters, in print


@dataclass(frozen=True, repr=False)
class Derived(Lines):
    """The value of a target if its premises fix it, and else its bounds.

    Attributes
    ----------
    target
        What was asked for.
    value
        Its closed form, which the checker has proved; or None.
    conditions
        What had to be added so that every term is defined.
    is_sharp
        Whether no smaller interval than `bounds` holds every value. If not, it is an outer bound.
    models
        A model at the lower and at the upper end, or None for an end that has none.

    Examples
    --------
    >>> from exact_bayes import derive
    >>> found = derive("P(A or B)", given=["P(A) = 1/2", "P(B) = 1/3"])
    >>> found.value, found.bounds, found.models[0].value("P(A and B)")
    (None, Interval(1/2, 5/6), 1/3)
    """

    target: str
    value: sp.Expr | None
    conditions: tuple[str, ...] = ()
    is_sharp: bool = True
    models: tuple[Model | None, Model | None] = (None, None)
    notes: tuple[str, ...] = ()
    _steps: Callable[[], str | None] = field(default=str, compare=False)
    _bounds: sp.Set | None = None
    _law: Term | sp.Expr | None = None

    @cached_property
    def bounds(self) -> sp.Set:
        """An interval that holds every value that the premises allow."""
        return sp.FiniteSet(self.value) if self._bounds is None else self._bounds

    @cached_property
    def law(self) -> sp.Expr | None:
        """The named law of a density, such as `Beta(a + y, b + n - y)`; or None."""
        if not isinstance(law := self._law, Term):
            return law
        entries = law.args[0].args if law.args[0].op == "tuple" else law.args
        return sp.Function(law.value)(*map(expression, entries))

    @cached_property
    def derivation(self) -> str | None:
        """Text that `check_derivation` proves, from the premises as given; or None."""
        return self._steps() or None

    def to_latex(self) -> str:
        r"""Return the derivation as an `align*` environment, after its premises.

        Examples
        --------
        >>> from exact_bayes import derive
        >>> print(derive("P(not A)", given="P(A) = a").to_latex())
        \begin{align*}
        & \text{given } P\left(A\right) = a \\
        P\left(\lnot A\right) &= 1 - P\left(A\right) \\
        &= 1 - a
        \end{align*}
        """
        if self.derivation is None:
            raise UndecidedError(f"No derivation of {self.target} was proved.")
        rows, head = [], ""
        for line in self.derivation.splitlines():
            lead, _, rest = line.partition(" ")
            if lead == "given":
                rows.append(rf"& \text{{given }} {typeset(parse(rest))}")
            elif lead in ("=", "<=", ">="):
                sign = {"<=": r"\le", ">=": r"\ge"}.get(lead, lead)
                rows.append(f"{head}&{sign} {typeset(parse(rest))}")
            head = "" if lead in ("given", "=", "<=", ">=") else f"{typeset(parse(line))} "
        return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data for JSON, with exact values as text.

        Examples
        --------
        >>> from exact_bayes import derive
        >>> derive("P(not A)", given="P(A) = 1/3").to_dict()["value"]
        '2/3'
        """
        texts = (None if each is None else exact_text(each) for each in (self.value, self.law))
        models = [m and {name: exact_text(v) for name, v in m.items()} for m in self.models]
        return {
            "target": self.target,
            **dict(zip(("value", "law"), texts, strict=True)),
            "conditions": list(self.conditions),
            "bounds": self._range,
            "is_sharp": self.is_sharp,
            "models": models,
            "derivation": self.derivation,
            "notes": list(self.notes),
        }

    @property
    def _range(self) -> str:
        span = self.bounds
        if not isinstance(span, sp.Interval):
            return "[{0}, {0}]".format(*map(exact_text, span.args))
        ends = f"{exact_text(span.start)}, {exact_text(span.end)}"
        return f"{'[('[bool(span.left_open)]}{ends}{'])'[bool(span.right_open)]}"

    def _lines(self) -> list[str]:
        if self.value is None:
            kind = "sharp" if self.is_sharp else "only an outer bound"
            lines = [f"{self.target} is in {self._range}", f"  {kind}"]
        else:
            text = exact_text(self.value) if self.value.free_symbols else show(self.value)
            text = text if text.startswith(("≈", "=")) else f"= {text}"
            lines = [f"{self.target} {text}", *[f"  the law {self.law}"] * (self.law is not None)]
            needs = [
                c if len(c) <= _LONGEST_CONDITION else "it is defined" for c in self.conditions
            ]
            lines += ["  where " + " and ".join(dict.fromkeys(needs))] * bool(needs)
        return [*lines, *(f"  {note}" for note in self.notes)]
