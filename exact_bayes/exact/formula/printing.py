"""Terms as text, in the notation that the grammar reads."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from exact_bayes.exact.formula.operator import OPERATORS, RELATIONS, stem_of

if TYPE_CHECKING:
    from exact_bayes.exact.formula.terms import Term

_OR, _AND, _NOT, _RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(8)
_LONGEST_NUMBER = 60
_UNPRINTED = re.compile(r"^(?:bold|cal|bb|frak)\((\w+)\)|`[|;‖]\d+")


def text(term: Term, needed: int = _OR) -> str:
    """Return a term as text, in brackets if it binds less tightly than `needed`."""
    written, binding = _written(term)
    return f"({written})" if binding < needed else written


def member(family: str, indices: list[str]) -> str:
    """Write a member of a family. Each `#` in the family's name marks the place of an index."""
    family = family if family.isalnum() else _UNPRINTED.sub(r"\1", family)
    if "#" not in family:
        return stem_of(family) + f"[{', '.join(indices)}]" * bool(indices)
    family, _, literal = family.partition("[")
    for index in indices or literal.removesuffix("]").split(", "):
        family = family.replace("#", index, 1)
    return family


def _number(term: Term) -> tuple[str, int]:
    written = str(term.value)
    if len(written) > _LONGEST_NUMBER:
        written = f"{written[:20]}...{written[-20:]}"
    return written, _SUM if term.value < 0 else _ATOM if term.value.q == 1 else _PRODUCT


def _product(term: Term) -> tuple[str, int]:
    first = term.args[0]
    if first.op == "num" and first.value < 0:
        return "-" + text(-term, _PRODUCT), _SUM
    above = [text(arg, _PRODUCT) for arg in term.args if arg.op not in ("inv", "num")]
    below = [arg.args[0] for arg in term.args if arg.op == "inv"]
    if first.op == "num":
        above[:0] = [text(first * int(first.value.q))] * (first.value.p != 1)
        below[:0] = [first / first * int(first.value.q)] if first.value.q != 1 else []
    divisors = [text(arg, _PRODUCT if below[1:] else _POWER) for arg in below]
    under = f"/({'*'.join(divisors)})" if below[1:] else "/" * bool(below) + "".join(divisors)
    return ("*".join(above) or "1") + under, _PRODUCT


def _written(term: Term) -> tuple[str, int]:
    op, args = term.op, term.args
    match op:
        case "num":
            return _number(term)
        case "var" | "event" | "const" | "ball" | "index":
            return member(str(term.value), [text(arg) for arg in args if op != "ball"]), _ATOM
        case "infinity":
            return "oo", _ATOM
        case "add" | "matsum":
            texts = [text(arg, _SUM) for arg in args]
            texts = texts[::-1] if [t.startswith("-") for t in texts] == [True, False] else texts
            return " + ".join(texts).replace("+ -", "- "), _SUM
        case "mul":
            return _product(term)
        case "inv":
            return "1/" + text(args[0], _POWER), _PRODUCT
        case "pow" if args[1].op == "num" and args[1].value * 2 == 1:
            return f"sqrt({text(args[0])})", _ATOM
        case "pow":
            return f"{text(args[0], _ATOM)}^{text(args[1], _ATOM)}", _POWER
        case "oddroot":
            return f"root({text(args[0])}, {term.value})", _ATOM
        case "where":
            return _written(args[0])
        case "sum" | "product" | "integral":
            body, low, high = map(text, args)
            return f"{op}({body}, {stem_of(term.value)}, {low}, {high})", _ATOM
        case "and" | "or":
            binding = _AND if op == "and" else _OR
            empty = "true" if op == "and" else "false"
            return f" {op} ".join(text(arg, _NOT) for arg in args) or empty, binding
        case "not":
            return "not " + text(args[0], _NOT), _NOT
        case "integer":
            return f"{text(args[0])} is an integer", _RELATION
        case "defined":
            return f"{text(args[1])} is defined", _RELATION
        case "forall":
            formula, low, high = map(text, args)
            return f"{formula} for {stem_of(term.value)} from {low} to {high}", _OR
        case "every":
            return f"{text(args[0])} for every {stem_of(term.value)}", _OR
    if op in RELATIONS:
        return f"{text(args[0])} {op} {text(args[1])}", _RELATION
    if written := OPERATORS[op].written:
        operands = [text(arg) for arg in args], [text(arg, _ATOM) for arg in args]
        return written(term, *operands), _PRODUCT if op == "matmul" else _ATOM
    return f"{op}({', '.join(map(text, args))})", _ATOM
