"""A short question about one law, read straight from its plainest spelling.

The grammar takes longer over two lines than a law takes to answer them. So text is first matched
against a small part of the language, in which nothing has a second meaning: single letters,
numbers, arithmetic and a few calls. Anything else is left to the grammar. A test holds the two to
the same terms.
"""

from __future__ import annotations

import re
import string
from collections.abc import Sequence
from typing import Any

from exact_bayes.exact.formula.laws.table import law_spelt
from exact_bayes.exact.formula.operators.arithmetic import raised
from exact_bayes.exact.formula.operators.probability import NOTHING, SUMMARIES
from exact_bayes.exact.formula.reading.keywords import in_order
from exact_bayes.exact.formula.spelling import GREEK_NAMES, MOMENT_NAMES, SUMMARY_NAMES
from exact_bayes.exact.formula.terms import Term, add, all_of, inv, mul, num, var

_LONGEST, _MOST_PREMISES = 120, 8
_TOKENS = re.compile(r"[0-9]+(?:\.[0-9]+)?|[A-Za-z]\w*|[<>]=|\*\*|[^ ]").findall
_NAMES = frozenset({*string.ascii_lowercase, *filter(str.islower, GREEK_NAMES), *"XYZ"}) - {
    "e",
    "pi",
}
_MOMENTS = {name: op for name, op in MOMENT_NAMES.items() if name in ("E", "Var", "var")}
_OF_A_VARIABLE = {f"{letter}_{name}" for letter in "fFM" for name in "XYZ"}
_FUNCTIONS, _RELATIONS = ("exp", "log", "sqrt"), ("<", "<=", ">", ">=", "=")
_DIGITS = frozenset(string.digits)
_LEAVES = {name: var(name) for name in _NAMES} | {str(k): num(k) for k in range(101)}


class _NotShort(Exception):
    """The question is left to the grammar."""


class _Line:
    """The tokens of one line, last first, above an empty one."""

    __slots__ = ("subject", "tokens")

    def __init__(self, text: Any, subject: str = "") -> None:
        if type(text) is not str or len(text) > _LONGEST:
            raise _NotShort
        self.tokens: list[str] = ["", "", *_TOKENS(text)[::-1]]
        #: The name of the variable that has the law.
        self.subject = subject

    def skip(self, token: str) -> None:
        if self.tokens.pop() != token:
            raise _NotShort

    def takes(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def name(self) -> Term:
        if (token := self.tokens.pop()) not in _NAMES:
            raise _NotShort
        return _LEAVES[token]

    def _called(self, name: str) -> Term:
        if name in _MOMENTS:
            return Term(_MOMENTS[name], (self.sum(), self._given()))
        if name == "P":
            event, given = self.relation(), self._given()
            slots = (tuple(Term("slot", (f,), "") for f in side) for side in ((event,), given.args))
            return Term("density", tuple(Term("tuple", side) for side in slots), "P")
        if name == "p" and self.tokens[-1] in (self.subject, self.subject.lower()):
            slot = Term("slot", (point := self.name(),), point.value)
            return Term("density", (Term("tuple", (slot,)), NOTHING), "p")
        if name in SUMMARY_NAMES:
            kind, args = SUMMARY_NAMES[name], [self.sum()]
            if kind == "quantile":
                self.skip(",")
                args.append(self.sum())
            return SUMMARIES[kind](*args, NOTHING)
        if name in _FUNCTIONS:
            return Term(name, (self.sum(),))
        if name == "H":
            return Term("apply", (self.name(),), name)
        if name not in _OF_A_VARIABLE or name[-1] != self.subject:
            raise _NotShort
        return Term("apply", (self.sum(),), name)

    def _given(self) -> Term:
        return Term("tuple", (self.relation(),)) if self.takes("|") else NOTHING

    def _primary(self) -> Term:
        tokens = self.tokens
        token = tokens.pop()
        if token[:1] in _DIGITS:
            whole, _, decimals = token.partition(".")
            return num(int(whole + decimals), 10 ** len(decimals))
        if token != "(" and tokens[-1] != "(":
            if token not in _NAMES:
                raise _NotShort
            return _LEAVES[token]
        if token != "(":
            tokens.pop()
        inner = self.sum() if token == "(" else self._called(token)
        self.skip(")")
        return inner

    def _factor(self) -> Term:
        base = self._primary()
        if self.tokens[-1] not in ("^", "**"):
            return base
        self.tokens.pop()
        if self.tokens[-1] == "c" or (self.tokens[-2] == "(" and self.tokens[-1] != "("):
            raise _NotShort
        power = raised(base, self._primary())
        self._require_sign()
        return power

    def _require_sign(self) -> None:
        """What stands beside an exponent or a divisor may be a part of it."""
        if self.tokens[-1] in _NAMES:
            raise _NotShort

    def _product(self) -> Term:
        tokens, factors = self.tokens, [self._factor()]
        while (sign := tokens[-1]) in ("*", "/") or (sign in _NAMES and sign != "v"):
            if sign in ("*", "/"):
                tokens.pop()
            factors.append(inv(self._factor()) if sign == "/" else self._factor())
            if sign == "/":
                self._require_sign()
        return mul(*factors) if len(factors) > 1 else factors[0]

    def sum(self) -> Term:
        tokens = self.tokens
        if tokens[-2] in (",", ")") and tokens[-1] in _LEAVES:
            return _LEAVES[tokens.pop()]
        terms = [-self._product() if self.takes("-") else self._product()]
        while tokens[-1] in ("+", "-"):
            terms.append(self._product() if tokens.pop() == "+" else -self._product())
        return add(*terms) if len(terms) > 1 else terms[0]

    def relation(self) -> Term:
        left, links = self.sum(), []
        while self.tokens[-1] in _RELATIONS:
            op, right = self.tokens.pop(), self.sum()
            links.append(Term(op, (left, right)))
            left = right
        if not links:
            raise _NotShort
        return all_of(*links)

    def follows(self, keywords: set[str]) -> Term:
        subject = self.name()
        self.skip("~")
        spelling = self.tokens.pop()
        law = law_spelt(spelling)
        if not law or (law.twin and not spelling.endswith("Trials")):
            raise _NotShort
        self.skip("(")
        tokens, words = self.tokens, []
        values: list[Term] = []
        while not values or self.takes(","):
            words.append(tokens.pop() if tokens[-2] == "=" else "")
            if words[-1]:
                self.skip("=")
            values.append(self.sum())
        self.skip(")")
        self.skip("")
        keywords.update(words)
        if (parameters := in_order(law, words, values)) is None:
            raise _NotShort
        return Term("follows", (subject, Term("law", parameters, law.name), NOTHING), False)


def read_short(target: Any, premises: Sequence[Any]) -> list[Term] | None:
    """Return the terms of some premises, the first a law, and then of a target; or None.

    >>> read_short("P(X > 2 a)", ["X ~ Gamma(shape=2, scale=3)", "a > 0"])
    [X ~ Gamma(2, 1/3), a > 0, P(X > 2*a)]
    """
    if not 0 < len(premises) <= _MOST_PREMISES:
        return None
    keywords: set[str] = set()
    try:
        terms = [_Line(premises[0]).follows(keywords)]
        subject = terms[0].args[0].value
        for text in premises[1:]:
            terms.append((line := _Line(text, subject)).relation())
            line.skip("")
        terms.append((line := _Line(target, subject)).sum())
        line.skip("")
    except (_NotShort, IndexError):
        return None
    is_clash = any(keywords) and any(keywords & term.free for term in terms)
    return None if is_clash else terms
