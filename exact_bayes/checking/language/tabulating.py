"""The joint table of variables that are known by the chances of values, as in P(X > 2) = 0.3."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence, Set

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.calculus import linear_root
from exact_bayes.checking.language.cells import JointTable, Numbering, Portion, holds_at
from exact_bayes.checking.language.events import name_of
from exact_bayes.checking.language.listings import OF_CHANCE, listed_values
from exact_bayes.checking.language.notation import slots_of
from exact_bayes.checking.language.randomness import places_of, random_names
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.spelling import is_letter
from exact_bayes.exact.formula.terms import (
    ONE,
    TRUE,
    ZERO,
    Term,
    add,
    all_of,
    call,
    conjuncts,
    negation,
    num,
    parts,
    relation,
    rewrite,
    var,
    where,
)

MAX_CELLS = 128
_OF_OTHER_KINDS = frozenset({"follows", "pdf", "apply", "index", "sum_over", "integral_over"})


def _comparisons(*terms: Term) -> list[Term]:
    return [part for part in parts(call("tuple", *terms)) if part.op in (*RELATIONS, "integer")]


def _labels(atoms: Sequence[Term], whole: Term) -> dict[str, dict[Term, Term]]:
    """Number the names that only stand for values, as red does in P(Box = red)."""
    pairs = [f for f in atoms if f.op in ("=", "!=") and [x.op for x in f.args] == ["var", "var"]]
    taken = rewrite(whole, {pair: pair.args[0] for pair in pairs}.get).free
    found: dict[str, dict[Term, Term]] = {}
    for subject, value in (pair.args for pair in pairs):
        if value.value not in taken and not (is_letter(value.value) and value.value[0].isupper()):
            own = found.setdefault(subject.value, {})
            own.setdefault(value, num(len(own)))
    return found


def _differences(labels: Mapping[str, Mapping[Term, Term]]) -> list[Term]:
    """Different words are different values. Letters must be said to be."""
    pairs = (pair for own in labels.values() for pair in itertools.combinations(own, 2))
    needs = [relation(a, "!=", b) for a, b in pairs if is_letter(a.value) or is_letter(b.value)]
    return [relation(where(ZERO, *needs), "=")] * bool(needs)


def _intervals(name: str, formulas: Sequence[Term], is_whole: bool) -> Iterator[Portion]:
    """Yield the numbers that a variable is compared with, and then the intervals around them."""
    roots = [f.op in RELATIONS and linear_root(f.args[0] - f.args[1], name) for f in formulas]
    if not roots or not all(root and root[1].op == "num" for root in roots):
        raise TooHard
    ends = sorted({root[1].value for root in roots if root})
    yield from (Portion(num(end), f"{name} = {end}") for end in ends if end.q == 1 or not is_whole)
    yield Portion(num(ends[0].ceil() - 1), f"{name} < {ends[0]}")
    for low, high in itertools.pairwise(ends):
        if (point := low.floor() + 1 if is_whole else (low + high) / 2) < high:
            yield Portion(num(point), f"{low} < {name} < {high}")
    yield Portion(num(ends[-1].floor() + 1), f"{name} > {ends[-1]}")


def _cut(name: str, atoms: Sequence[Term]) -> Iterator[Portion]:
    """Yield the pieces of a variable's range in which the same comparisons hold."""
    is_whole = call("integer", var(name))
    formulas = [formula for formula in atoms if name in formula.free and formula != is_whole]
    found: dict[Term, list[Portion]] = {}
    for piece in _intervals(name, formulas, is_whole in atoms):
        sides = (f if holds_at(f, {name: piece.point}) else negation(f) for f in formulas)
        found.setdefault(all_of(*dict.fromkeys(sides)), []).append(piece)
    for formula, (piece, *others) in found.items():
        yield Portion(piece.point, str(formula)) if others else piece


def _pieces(
    name: str, values: Sequence[Term] | None, numbered: Numbering, atoms: Sequence[Term]
) -> list[Portion]:
    if name in numbered.events:
        return [Portion(ONE, name), Portion(ZERO, f"not {name}")]
    labels = {number: label for label, number in numbered.labels.get(name, {}).items()}
    if not (values or labels):
        return list(_cut(name, atoms))
    rest = all_of(*(relation(var(name), "!=", label) for label in labels.values()))
    named = [Portion(value, f"{name} = {labels.get(value, value)}") for value in values or labels]
    return named if values else [*named, Portion(-ONE, str(rest))]


def _variables(atoms: Sequence[Term], fixed: Set[str]) -> set[str]:
    """Return the capitals of some comparisons, and the small letters that are set to numbers."""
    names = {name for formula in atoms for name in formula.free}
    alone = {name for formula in atoms if len(formula.free) == 1 for name in formula.free}
    return {name for name in names if name[0].isupper()} | alone - fixed


def tabulated(
    stated: Sequence[Term], rest: Sequence[Term], declared: Mapping[str, Set[str]]
) -> tuple[list[Term], JointTable]:
    """Return premises in the chances of cells, and those cells. They serve the `rest` too.

    Raises `TooHard` unless a premise is about the chance of a value, and cells can say them all.
    """
    whole = call("tuple", *stated, *rest)
    if not any("density" in premise.ops for premise in stated) or whole.ops & _OF_OTHER_KINDS:
        raise TooHard
    found = list(parts(whole))
    given = [part.args[-1] for part in found if part.op in MOMENTS]
    asked = call("tuple", *(slot for part in found for slot in slots_of(part)), *given)
    named = {name_of(part) for part in found if part.op == "event"}
    subjects = {f.args[0].value for f in _comparisons(asked) if f.args[0].op == "var"}
    bare = [p for p in stated if p.free & subjects and p.ops.isdisjoint(OF_CHANCE)]
    labels = _labels(atoms := _comparisons(asked, *bare), whole)
    numbered = Numbering(named if "event" in asked.ops or asked.free & named else set(), labels)
    random = {name for name, words in declared.items() if "random" in words}
    outside = places_of([p for p in (*stated, *rest) if p not in bare or p.op != "or"])[1]
    variables = _variables(_comparisons(numbered(asked)), outside - random) - numbered.events
    is_constant = any("constant" in declared.get(name, ()) for name in variables)
    if not variables or is_constant or not named.isdisjoint(call("tuple", *atoms).free):
        raise TooHard
    sure = [p for p in stated if p.free & variables and p.ops.isdisjoint(OF_CHANCE)]
    atoms = _comparisons(numbered(asked), limit := numbered(all_of(*sure)))
    if any(f.op == "integer" and f not in conjuncts(limit) for f in atoms):
        raise TooHard
    listed = listed_values(list(map(numbered, stated)), {e: [ONE, ZERO] for e in numbered.events})
    names = sorted(variables | numbered.events)
    pieces = {name: _pieces(name, listed.get(name), numbered, atoms) for name in names}
    if math.prod(map(len, pieces.values())) > MAX_CELLS:
        raise TooHard
    chances = {
        cell: var(f"P({' and '.join(piece.text for piece in cell)})")
        for cell in itertools.product(*pieces.values())
        if holds_at(limit, {name: piece.point for name, piece in zip(names, cell, strict=True)})
    }
    random = random_names([*stated, *rest], declared) | pieces.keys()
    cells = JointTable(pieces, chances, numbered, listed.keys() & pieces.keys(), set(atoms), random)
    premises = [relation(chance, ">=") for chance in chances.values()]
    premises += [relation(add(*chances.values()), "=", 1), *_differences(labels)]
    for premise in (premise for premise in stated if premise not in sure and premise != TRUE):
        premises += cells.independence(premise) if premise.op == "independent" else [cells(premise)]
    return premises, cells
