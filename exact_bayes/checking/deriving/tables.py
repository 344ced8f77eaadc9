"""The probability of a case, straight from premises that are whole tables of numbers.

Reading a formula takes a hundred times as long as using an entry of a table. So a question is
matched as a whole against its plainest spelling, in which no name can have a second meaning. If any
part is written otherwise, or an entry is missing or disputed, nothing is concluded here, and the
grammar reads it all. Only an entry that is arithmetic, or a target that is no single case, is given
to the grammar by itself. A test holds the two routes to the same answers.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from exact_bayes.checking.deriving.spellings import plain, plainest
from exact_bayes.checking.language.elimination import MAX_WIDTH, Factor, marginal
from exact_bayes.checking.language.events import MAX_EVENTS, Events, name_of
from exact_bayes.checking.language.networks import Network, cases, literals, occurs_in
from exact_bayes.checking.session import MAX_PREMISES, Session
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.grammar.words import word_type
from exact_bayes.exact.formula.operators.table import OPERATORS, function_named
from exact_bayes.exact.formula.scanner import MAX_DEPTH, MAX_LENGTH, Token
from exact_bayes.exact.formula.spelling import GREEK_NAMES, name_key
from exact_bayes.exact.formula.terms import Term, num, parts, rewrite
from exact_bayes.exact.literals import short_ratio
from exact_bayes.exact.precision import from_fmpq

_NAME = r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*"
_GROUP = rf"(?:{_NAME}|\({_NAME}(?:,{_NAME})*\))"
_NETWORK = re.compile(rf" *network\(({_GROUP}(?:(?:->|,){_GROUP})*)\) *")
_STEP = re.compile(r"(->)?(\([^)]*\)|\w+)")
_CHANCE = r" *P\(([\w ,]+)(?:\|([\w ,]+))?\) *"
_TARGET, _ENTRY = re.compile(_CHANCE), re.compile(rf"^{_CHANCE}= *([\d.(][\d.e%/*+^() -]*)$", re.M)
#: Another target goes to the grammar alone, if it has no more than nodes, arithmetic and logic.
_FORMULA = re.compile(r"[\w .,|()+*/^¬~∧∨&-]+")
_WORDS = ("P", "and", "or", "not", "given")
_GREEK = re.compile(rf"(?:{'|'.join(sorted(GREEK_NAMES))})(?![A-Za-z])")
_END = [Token("", "", 0, 0)]
#: For each node and each case that is given: whether the entry is for `not`, and its number.
_Entries = dict[tuple[str, frozenset[str]], tuple[bool, tuple[int, int]]]
_Tables = dict[str, list[Any]]


class _NotPlain(Exception):
    """The question is left to the grammar."""


def _require(condition: Any) -> Any:
    if not condition:
        raise _NotPlain
    return condition


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    return _require(pattern.fullmatch(plain(text)) or pattern.fullmatch(plainest(text) or ""))


def _is_event(name: str) -> bool:
    """Say whether the grammar takes a word for an event, whatever the other premises are."""
    function = function_named(name)
    if (function and OPERATORS[function].bracketless) or _GREEK.match(name):
        return False
    return word_type(Token("WORD", name, 0, 0), _END, None, True) == "WORD"


def _require_events(names: Sequence[str]) -> None:
    keys = {name_key(name) if "_" in name else name for name in names}
    _require(len(keys) == len(names) and all(map(_is_event, names)))


def _parents_stated(statement: str) -> dict[str, list[str]]:
    _require(len(statement) <= MAX_LENGTH and " and " not in statement and "&" not in statement)
    parents: dict[str, list[str]] = {}
    before, length = list[str](), 0
    for arrow, group in _STEP.findall(_matched(_NETWORK, statement)[1]):
        nodes = group.strip("()").split(",")
        for node in nodes:
            parents.setdefault(node, []).extend(before if arrow else ())
        before, length = nodes, length + 1 if arrow else 0
        _require(length < MAX_DEPTH)
    return parents


def _parents_implied(entries: _Entries) -> dict[str, list[str]]:
    """With no network, tables fix the distribution if each event is given all before it.

    Every case that is given must then be possible, as an entry is a quotient.
    """
    nodes = list(dict.fromkeys(node for node, _ in sorted(entries, key=lambda key: len(key[1]))))
    _require(len(nodes) <= MAX_EVENTS and all(re.fullmatch(_NAME, node) for node in nodes))
    _require(all(0 < p < q for (node, _), (_, (p, q)) in entries.items() if node != nodes[-1]))
    return {node: nodes[:place] for place, node in enumerate(nodes)}


def _literals(text: str) -> frozenset[str]:
    return frozenset(text.split(",") if text else ())


def _read(text: str) -> Term:
    """Return a term by the grammar, if it has one reading that no premise can change."""
    session = Session()
    try:
        (term,) = session.statements([text], 0, is_number=True)
        session.require_one_reading()
    except ExactBayesError:
        raise _NotPlain from None
    return term


def _worked_out(entry: str, text: str) -> tuple[int, int]:
    """Return an entry that is arithmetic on numbers, such as 1 - 0.9^2, in text with no LaTeX."""
    _require("\\" not in text and "{" not in text)
    number = _read(entry)
    _require(number.op == "num")
    return int(number.value.p), int(number.value.q)


def _entries(premises: Sequence[str]) -> _Entries:
    text = "\n".join(premises)
    if "\\" in text or len(rows := _ENTRY.findall(plain(text))) < len(premises):
        rows = _ENTRY.findall(plainest(text) or "")
    _require(len(rows) == len(premises) == text.count("\n") + 1)
    numbers = {
        number: short_ratio(number.rstrip()) or _worked_out(number, text)
        for number in {row[2] for row in rows}
    }
    _require(all(0 <= p <= q for p, q in numbers.values()))
    entries = {
        (event.removeprefix("not "), _literals(given)): (
            event.startswith("not "),
            numbers[number],
        )
        for event, given, number in rows
    }
    for event, given, number in rows if len(entries) < len(rows) else ():  # repeats must agree
        is_denied, (p, q) = entries[event.removeprefix("not "), _literals(given)]
        (top, bottom), is_same = numbers[number], is_denied == event.startswith("not ")
        _require(top * q == (p if is_same else q - p) * bottom)
    return entries


def _tables(network: Network, entries: _Entries) -> _Tables:
    """Return each node's entries in the order of a truth table. They must be all that there are."""
    _require(sum(1 << len(above) for above in network.parents.values()) == len(entries))
    sides = {node: (node, f"not {node}") for node in network.parents}
    try:
        return {
            node: [
                entries[node, frozenset(case)]
                for case in itertools.product(*map(sides.__getitem__, above))
            ]
            for node, above in network.parents.items()
        }
    except KeyError:
        raise _NotPlain from None


def _factor(names: list[str], rows: Sequence[Any]) -> Factor:
    """Return a table as whole numbers, over a denominator that cancels in the end."""
    common, table = math.lcm(*[q for _, (_, q) in rows]), list[int]()
    for is_denied, (p, q) in rows:
        weight = common // q * p
        table += (common - weight, weight) if is_denied else (weight, common - weight)
    return names, table


def _case(text: str | None, nodes: Iterable[str]) -> dict[str, bool]:
    listed = text.split(",") if text else []
    case = {literal.removeprefix("not "): not literal.startswith("not ") for literal in listed}
    _require(len(case) == len(listed) and all(name in nodes for name in case))
    return case


def _weights(
    network: Network, tables: _Tables, fixed: dict[str, bool], kept: list[str]
) -> tuple[list[int], int]:
    """Return the chance of each case of some nodes together with a fixed one, over one divisor."""
    _require(len(kept) <= MAX_WIDTH // 2)
    nodes = network.ancestors([*kept, *fixed])
    factors = [_factor([*network.parents[node], node], tables[node]) for node in nodes]
    return marginal(factors, fixed, kept), math.prod(table[0] + table[1] for _, table in factors)


def _of_case(sides: Sequence[str | None], network: Network, tables: _Tables) -> sp.Rational:
    wanted, given = (_case(side, network.parents) for side in sides)
    _require(wanted.keys().isdisjoint(given))
    weights, _ = _weights(network, tables, given, list(wanted))
    place = sum((not occurs) << k for k, occurs in enumerate(reversed(wanted.values())))
    return sp.Rational(weights[place], _require(sum(weights)))


def _of_formula(target: str, network: Network, tables: _Tables) -> sp.Rational:
    """Work out arithmetic on the probabilities of any events, from one table of all of them."""
    nodes = {name_key(node): node for node in network.parents}
    _require(
        _FORMULA.fullmatch(target) and {*re.findall(_NAME, target)} <= {*nodes.values(), *_WORDS}
    )
    term = _read(target)
    chances = [part for part in parts(term) if part.op == "P"]
    named = {name_of(part) for part in parts(term) if part.op == "event"}
    _require(chances and not term.free and named <= nodes.keys())
    common = set.intersection(*({*(literals(c.args[0])[0] or {}).items()} for c in chances))
    fixed, kept = dict(common), sorted(named.difference(dict(common)))
    weights, divisor = _weights(
        network, tables, {nodes[n]: o for n, o in fixed.items()}, [nodes[n] for n in kept]
    )
    worlds = [fixed | dict(zip(kept, case, strict=True)) for case in cases(len(kept))]

    def value(chance: Term) -> Term:
        occurs = (occurs_in(chance.args[0], world) for world in worlds)
        return num(sum(itertools.compress(weights, occurs)), divisor)

    number = rewrite(term, {chance: value(chance) for chance in chances}.get)
    _require(number.op == "num")
    return from_fmpq(number.value)


def _chance(target: str, premises: Sequence[str]) -> sp.Rational:
    _require("P" in target)
    statements = [premise for premise in premises if "network(" in premise]
    _require(len(statements) <= 1)
    entries = _entries([premise for premise in premises if premise not in statements])
    parents = _parents_stated(statements[0]) if statements else _parents_implied(entries)
    _require_events(list(parents))
    network = Network.with_parents(parents)
    tables = _tables(network, entries)
    if not statements:
        Events.named(map(name_key, parents))
    with suppress(_NotPlain):
        return _of_case(_matched(_TARGET, target).groups(), network, tables)
    return _of_formula(target, network, tables)


def chance_from_tables(target: Any, premises: Sequence[Any]) -> sp.Rational | None:
    """Return a probability by exact evaluation, or None if the question is not of this kind.

    >>> chance_from_tables("P(H|E)", ["P(H) = 1/2", "P(E|H) = 0.9", "P(E|not H) = 10%"])
    9/10
    """
    if len(premises) > MAX_PREMISES or {type(target), *map(type, premises)} != {str}:
        return None
    try:
        return _chance(target, premises)
    except _NotPlain:
        return None
