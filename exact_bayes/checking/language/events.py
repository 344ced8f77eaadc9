"""The algebra of the events in a problem, and its probabilities as polynomials in variables.

With n events there are 2^n atoms. A set of atoms is the bits of one integer.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce

from exact_bayes.checking.language.terms import (
    ONE,
    ZERO,
    Term,
    add,
    parts,
    relation,
    rewrite,
    var,
    whole,
)
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most

MAX_EVENTS = 12
_MOST_EVENTS_RECODED = 6


def _name(event: Term) -> str:
    if any(whole(index) is None for index in event.args):
        raise InputError(f"The event {event} needs a sum whose bounds are whole numbers.")
    return event.value + "_".join(str(index) for index in event.args)


@dataclass(frozen=True)
class Encoding:
    """Probabilities as terms in real variables that range over just the distributions."""

    name: str
    chance: Callable[[int], Term]
    premises: list[Term]
    atoms: dict[int, Term]
    rank: dict[str, int] = field(default_factory=dict)

    def of(self, term: Term) -> Term:
        """Return a term with variables for its probabilities."""
        return rewrite(term, lambda p: self.chance(p.value) if p.op == "P" else None)


@dataclass(frozen=True)
class Events:
    """The named events. In atom number `a`, event `i` occurs if bit `i` of `a` is 0."""

    names: tuple[str, ...]
    used: tuple[int, ...] = ()

    @classmethod
    def of(cls, terms: Iterable[Term]) -> Events:
        """Collect the events in `terms`."""
        everything = [part for term in terms if "P" in term.ops for part in parts(term)]
        names = tuple(sorted({_name(part) for part in everything if part.op == "event"}))
        require_at_most(len(names), MAX_EVENTS, "events in one claim")
        for name in names:
            if len(name) > 1 and len(set(name)) == len(name) and set(name) <= set(names):
                raise InputError(
                    f"{name} is read as one event, though each of its letters is an event too. "
                    f"Write {' and '.join(name)}, or give it another name."
                )
        events = cls(names)
        return cls(names, tuple({events.mask(p.args[0]): 0 for p in everything if p.op == "P"}))

    @property
    def everything(self) -> int:
        """The set of all atoms."""
        return (1 << (1 << len(self.names))) - 1

    @cached_property
    def _masks(self) -> list[int]:
        return [self.everything // ((1 << (1 << i)) + 1) for i in range(len(self.names))]

    def mask(self, event: Term) -> int:
        """Return the atoms in which an event occurs."""
        if event.op == "event":
            if _name(event) not in self.names:
                raise InputError(f"Unknown event {event}. The events are {', '.join(self.names)}.")
            return self._masks[self.names.index(_name(event))]
        masks = map(self.mask, event.args)
        if event.op == "not":
            return self.everything ^ next(masks)
        return reduce(int.__and__ if event.op == "and" else int.__or__, masks)

    def resolve(self, term: Term) -> Term:
        """Return a term in which each probability knows its atoms."""

        def rule(part: Term) -> Term | None:
            if part.op == "P":
                return Term("P", part.args, self.mask(part.args[0]))
            return None if "P" in part.ops else part

        return rewrite(term, rule)

    def in_table_order(self) -> list[int]:
        """Return the atoms as a truth table lists them, the last event changing fastest."""
        choices = ((0, 1 << place) for place in range(len(self.names)))
        return [sum(bits) for bits in itertools.product(*choices) if bits]

    def describe(self, atom: int) -> str:
        """Return an atom as text, such as `A and not B`."""
        return " and ".join("not " * (atom >> i & 1) + name for i, name in enumerate(self.names))

    @cached_property
    def cells(self) -> list[int]:
        """One atom from each class of atoms that the problem cannot tell apart."""
        classes = [self.everything]
        for mask in self.used:
            classes = [half for whole in classes for half in (whole & mask, whole & ~mask) if half]
        return sorted((members & -members).bit_length() - 1 for members in classes)

    def by_cells(self) -> Encoding:
        """Take the cells' probabilities as the variables."""
        cells = {atom: var(f"`cell{atom}") for atom in self.cells}
        premises = [relation(cell, ">=") for cell in cells.values()]
        premises.append(relation(add(*cells.values()), "=", 1))

        def chance(mask: int) -> Term:
            return add(*(cell for atom, cell in cells.items() if mask >> atom & 1))

        return Encoding("the atoms' probabilities", chance, premises, cells)

    def _recoded(self, name: str, chance: Callable[[int], Term], premises: list[Term]) -> Encoding:
        atoms = {atom: chance(1 << atom) for atom in range(1 << len(self.names))}
        return Encoding(name, chance, premises, atoms)

    def by_conjunctions(self) -> Encoding:
        """Take P(A), P(A and B) and so on as the variables. Independence is then solved at once."""
        count = len(self.names)
        subsets = range(1 << count)
        moments = [var(f"`all{subset}") if subset else ONE for subset in subsets]

        def chance(mask: int) -> Term:
            weights = [mask >> (subsets[-1] ^ subset) & 1 for subset in subsets]
            for bit, subset in itertools.product(range(count), subsets):  # Möbius inversion
                if subset >> bit & 1:
                    weights[subset] -= weights[subset ^ (1 << bit)]
            return add(*(m * weight for m, weight in zip(moments, weights, strict=True) if weight))

        masks = [1 << atom for atom in subsets] + list(self.used) + self._masks
        masks += [self.everything ^ mask for mask in masks[len(subsets) :]]
        premises = [relation(chance(mask), ">=") for mask in dict.fromkeys(masks)]
        encoding = self._recoded("probabilities of conjunctions", chance, premises)
        encoding.rank.update({moments[s].value: s.bit_count() for s in subsets[1:]})
        return encoding

    def by_conditionals(self, order: Sequence[int]) -> Encoding:
        """Take P(A), P(B | A), P(B | not A) and so on as the variables, in the order given."""
        used: dict[Term, None] = {}

        @cache
        def within(mask: int, region: int, path: str) -> Term:
            if mask & region in (0, region):
                return ONE if mask & region else ZERO
            event, step = self._masks[order[len(path)]], var(f"`given{path}")
            used[step] = None
            yes = within(mask, region & event, path + "1")
            no = within(mask, region & ~event, path + "0")
            return add(*(a * b for a, b in ((step, yes), (1 - step, no)) if b != ZERO))

        encoding = self._recoded(
            "conditional probabilities", lambda mask: within(mask, self.everything, ""), []
        )
        encoding.premises.extend(
            relation(v, op, b) for v in used for op, b in ((">=", 0), ("<=", 1))
        )
        encoding.rank.update({step.value: len(step.value) for step in used})
        return encoding

    def encodings(self, orders: int, has_equations: bool) -> Iterator[Encoding]:
        """Yield encodings, the likeliest to succeed first. A solver's luck differs among them."""
        count = len(self.names)
        recode = 1 < count <= _MOST_EVENTS_RECODED
        if recode and has_equations:
            yield self.by_conjunctions()
        yield self.by_cells()
        if recode and orders:
            if not has_equations:
                yield self.by_conjunctions()
            every_order = list(itertools.permutations(range(count)))
            for order in every_order[:: max(1, len(every_order) // orders)][:orders]:
                yield self.by_conditionals(order)
