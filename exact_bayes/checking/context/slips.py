"""Finding a slip: one sign or number whose change would make a step provable.

Then no unread fact is needed, and the step fails wherever its side differs from the mended one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.context.claims import Failure, Finding
from exact_bayes.checking.context.facts import names_in
from exact_bayes.checking.context.forms import forms_of
from exact_bayes.checking.context.refuting import refute_mended
from exact_bayes.checking.context.unspoken import is_remark
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.terms import BINDERS, ONE, Term, call, num, rebuilt

_MOST_FORMS, _MOST_CHANGES = 6, 80
_SECONDS = 1.0
_LARGEST_CHANGED = 12
_NAMING = frozenset({"index", "density", "matrix", "random", "label", "filled"})


def _changes(term: Term) -> Iterator[tuple[str, Term]]:
    """Yield what was changed, and the term with that change."""
    if term.op == "num" and max(abs(term.value.p), term.value.q) <= _LARGEST_CHANGED:
        p, q = term.value.p, term.value.q
        near = [fmpq(p + d) for d in (-1, 1)] if q == 1 else [fmpq(p, q + d) for d in (-1, 1)]
        yield from (("number", num(value)) for value in near if value * p > 0)
    has_one = term.op in BINDERS or term.op in ("where", "expect")
    for place, arg in enumerate(() if term.op in _NAMING else term.args[: 1 if has_one else None]):
        signs = []
        if term.op in ("add", "matsum", "exp"):
            signs = [("sign", call("matmul", -ONE, arg) if arg.sort is Sort.MATRIX else -arg)]
        for kind, new in itertools.chain(signs, _changes(arg)):
            yield kind, rebuilt(term, (*term.args[:place], new, *term.args[place + 1 :]))


def _mended(failure: Failure, budget: Budget) -> tuple[str, Term] | None:
    step = failure.step
    forms = failure.forms or forms_of(step, budget)
    if not names_in(*forms.atoms(forms.gap)) <= names_in(step.right):
        return None
    forms.algebra.ring.budget = budget
    changes = itertools.chain([("sign", -step.right)], _changes(step.right))
    for kind, side in itertools.islice(changes, _MOST_CHANGES):
        with suppress(TooHard, InputError, ZeroDivisionError):
            if replace(forms, right=forms.algebra.value(side)).gap.is_zero:
                return kind, side
    return None


def find_slip(failures: Sequence[Failure], budget: Budget, slack: float) -> Finding | None:
    """Refute an equation, if one of the forms in which it failed can be mended."""
    budget = Budget(min(budget.left, _SECONDS))
    with suppress(OutOfTime):
        # A form that supposes something in words, such as that Z >= 0, refutes nothing.
        plain = (each for each in failures if not any(map(is_remark, each.step.needs)))
        for failure in sorted(plain, key=lambda each: each.distance)[:_MOST_FORMS]:
            with suppress(TooHard, InputError):
                mended = _mended(failure, budget)
                if mended and (found := refute_mended(failure, mended[1], budget, slack)):
                    slip = replace(found, reason=f"one {mended[0]} seems to be wrong")
                    return slip if found.status == "refuted" else None
    return None
