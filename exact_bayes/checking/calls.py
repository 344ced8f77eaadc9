"""Results of the rest of the package as terms: splits, cross-entropies and e-values."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Mapping
from typing import Any

import sympy as sp

from exact_bayes.checking import worker
from exact_bayes.checking.budget import Budget
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.data.columns import is_instance
from exact_bayes.exact.errors import InputError, LimitError
from exact_bayes.exact.formula.reading.formulas import Scope
from exact_bayes.exact.formula.symbolic import NoExpression, from_sympy, to_sympy
from exact_bayes.exact.formula.terms import INFINITY, ZERO, Term, num
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.literals import exact_floats
from exact_bayes.exact.numbers import read_number
from exact_bayes.exact.precision import to_fmpq
from exact_bayes.loading import load

_ENTROPY = ("solve_split", "cross_entropy")
_MAY_CALL = re.compile(r"[A-Za-z_\\]{4}\W*[(\[]")  # the end of a long name, and a bracket
_WORDS = {"true": True, "false": False}


def names_for(text: str) -> Collection[str]:
    """Return the calls that `text` may make. The tests load only if it seems to make some call."""
    if not _MAY_CALL.search(text):
        return ()
    return [*_ENTROPY, *load("fbst").NAMED_TESTS]


def _binary(value: Any) -> Term:
    """Return the very number that a float holds."""
    return num(to_fmpq(sp.Rational(value)))


def _exact(value: sp.Expr) -> Term:
    return Lowering(Budget(1))(from_sympy(value))


def computed_term(value: Any, what: str) -> Term:
    """Return a computed number as a term. One that is known only roughly becomes a ball."""
    if is_instance(value, "exact_bayes.fbst.numeric_result", "NumericResult"):
        if value.exact is not None:
            return _exact(value.exact)
        centre = _binary(value.value)
        rounding = abs(centre.value) / 2 ** (value.value._prec - 4)
        return Term("ball", (centre, _binary(value.error) + num(rounding)), what)
    number = read_number(value, what, symbolic=False)
    if isinstance(value, float | sp.Float) and abs(number.p) > 10**12 and number.q > 1:
        radius = abs(to_fmpq(number)) / 2 ** (getattr(value, "_prec", 53) - 4)
        return Term("ball", (from_sympy(number), num(radius)), what)
    return _exact(number)


def _argument(node: Node, scope: Scope) -> Any:
    """Return a list, a mapping, a word or a number."""
    if node.kind in ("array", "interval"):
        return [_argument(child, scope) for child in node.children]
    entries = node.children if node.kind == "and" else (node,)
    if all(entry.kind == "chain" and entry.value == ":" for entry in entries):
        return {_label(e.children[0]): _argument(e.children[1], scope) for e in entries}
    if node.kind == "name" and node.text.startswith(('"', "'")):
        return node.value
    term = scope.number(node)
    if term.op == "var" and term.value.lower() in _WORDS:
        return _WORDS[term.value.lower()]
    try:
        return to_sympy(term, {name: sp.Symbol(name, real=True) for name in term.free})
    except NoExpression:
        raise node.error("an argument of this call must be an exact expression.") from None


def _label(node: Node) -> str | int:
    if node.kind not in ("name", "number"):
        raise node.error("a label is a name or a whole number.")
    return int(node.value) if node.value.isdecimal() and node.kind == "number" else node.value


def _call(name: str, text: str, arguments: list[Any], options: dict[str, Any], _: float) -> Any:
    function = getattr(load("entropy" if name in _ENTROPY else "fbst"), name)
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"{name}: {error}.") from None
    result = function(*arguments, **options)
    if name not in _ENTROPY:
        return computed_term(result, text)
    if name == "cross_entropy":
        if result is sp.oo:
            raise InputError(f"{text} is infinite, and claims are about real numbers.")
        return from_sympy(exact_floats(result))
    fractions = {str(label): from_sympy(share) for label, share in result.fractions.items()}
    by_place = {str(place): share for place, share in enumerate(fractions.values())}
    return {"distance": from_sympy(exact_floats(result.distance))} | by_place | fractions


def evaluate(
    node: Node, scope: Scope, seconds: float, made: dict[str, Term | Mapping[str, Term]]
) -> Term | Mapping[str, Term]:
    """Make a call in a child process, unless it has been `made`.

    A split becomes its fractions, and its `distance`.
    """
    arguments, options = [], {}
    for child in node.children:
        if child.kind == "chain" and child.value == "=" and child.children[0].kind == "name":
            key, value = child.children
            is_word = value.kind == "name" and value.value not in scope.defined
            options[key.value] = (
                _WORDS.get(value.value.lower(), value.value) if is_word else _argument(value, scope)
            )
        else:
            arguments.append(_argument(child, scope))
    # The text keeps apart two inexact results that happen to agree to all their digits.
    text = f"{node.value}({str([*arguments, *options.items()])[1:-1]})"
    if text in made:
        return made[text]
    result = worker.run(_call, (node.value, text, arguments, options), seconds)
    if result is None and node.value == "solve_split":
        raise LimitError(f"{node.text} took more than {seconds:g} s. Raise the timeout.")
    made[text] = result or Term("ball", (ZERO, INFINITY), text)
    return made[text]
