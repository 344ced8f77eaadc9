"""The algebra of the events in a problem, and its probabilities as polynomials in variables.

With n events there are 2^n atoms. A set of atoms is the bits of one integer.
"""

from __future__ import annotations

import itertools
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    Term,
    add,
    all_of,
    conjuncts,
    negation,
    parts,
    relation,
    rewrite,
    var,
    whole,
)
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most

MAX_EVENTS = 12
_MOST_EVENTS_RECODED = 6


def name_of(event: Term) -> str:
    """Return the name of an event, with its indices."""
    if any(whole(index) is None for index in event.args):
        raise InputError(f"The event {event} needs a sum whose bounds are whole numbers.")
    return event.value + "_".join(str(index) for index in event.args)


def in_unit(chances: Iterable[Term]) -> list[Term]:
    """Return the premises that each term is from 0 to 1."""
    return [relation(chance, op, end) for chance in chances for op, end in ((">=", 0), ("<=", 1))]


@dataclass(frozen=True)
class Encoding:
    """Probabilities as terms in real variables, whose range covers every distribution."""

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
    #: The atoms that the premises rule out.
    never: int = 0

    @classmethod
    def of(cls, terms: Iterable[Term]) -> Events:
        """Collect the events in `terms`."""
        terms = [term for term in terms if "P" in term.ops]
        everything = [part for term in terms for part in parts(term)]
        return cls.named(name_of(part) for part in everything if part.op == "event").within(terms)

    @classmethod
    def named(cls, found: Iterable[str]) -> Events:
        """Return the events of these names, unless one looks like a compound of others."""
        names = tuple(sorted(set(found)))
        require_at_most(len(names), MAX_EVENTS, "events in one claim")
        for name in names:
            letters = sorted(set(name).intersection(names)) if name[1:] else []
            if len(letters) == len(name) or (letters and name in string.ascii_uppercase):
                raise InputError(
                    f"{name} is read as one event, though its letter {letters[0]} is an event too. "
                    f"Write {' and '.join(name)}, or give it another name."
                )
            if (rest := name.removeprefix("not").removeprefix("_")) != name and rest in names:
                raise InputError(
                    f"{name} is read as an event of its own, though {rest} is an event too. "
                    f"Write not {rest}, or give it another name."
                )
        return cls(names)

    def within(self, terms: Iterable[Term]) -> Events:
        """Return the same events, for a problem that is only about the probabilities in `terms`."""
        chances = (part for term in terms for part in parts(term) if part.op == "P")
        return replace(self, used=tuple(dict.fromkeys(self.mask(p.args[0]) for p in chances)))

    def given(self, premises: Iterable[Term]) -> Events:
        """Leave out the atoms that premises give no chance, as a partition does most of them."""
        never = 0
        for premise in (part for each in premises for part in conjuncts(each)):
            if premise.op == "=" and premise.args[0].op == "P" and premise.args[1] == ZERO:
                never |= self.mask(premise.args[0].args[0])
        return self if never == self.everything else replace(self, never=never)

    @property
    def is_sparse(self) -> bool:
        """Whether half of the atoms are ruled out, so that the others are the best variables."""
        return 2 * self.never.bit_count() >= 1 << len(self.names)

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
            if name_of(event) not in self.names:
                raise InputError(f"Unknown event {event}. The events are {', '.join(self.names)}.")
            return self._masks[self.names.index(name_of(event))]
        masks = map(self.mask, event.args)
        if event.op == "not":
            return self.everything ^ next(masks)
        if event.op == "and":
            return reduce(int.__and__, masks, self.everything)
        return reduce(int.__or__, masks, 0)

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

    def event_of(self, atom: int) -> Term:
        """Return an atom as a conjunction."""
        events = (Term("event", (), name) for name in self.names)
        return all_of(*(negation(e) if atom >> i & 1 else e for i, e in enumerate(events)))

    def describe(self, atom: int) -> str:
        """Return an atom as text, such as `A and not B`."""
        return " and ".join("not " * (atom >> i & 1) + name for i, name in enumerate(self.names))

    @cached_property
    def cells(self) -> list[int]:
        """One atom from each class of atoms that the problem cannot tell apart."""
        classes = [self.everything ^ self.never]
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

    def _moments(self) -> list[Term]:
        """Return a variable for the probability of each conjunction of events."""
        return [ONE, *(var(f"`all{subset}") for subset in range(1, 1 << len(self.names)))]

    def _by_moments(self, name: str, moments: list[Term]) -> Encoding:
        count = len(self.names)
        subsets = range(1 << count)

        @cache
        def chance(mask: int) -> Term:
            weights = [mask >> (subsets[-1] ^ subset) & 1 for subset in subsets]
            for bit, subset in itertools.product(range(count), subsets):  # Möbius inversion
                if subset >> bit & 1:
                    weights[subset] -= weights[subset ^ (1 << bit)]
            return add(*(m * weight for m, weight in zip(moments, weights, strict=True) if weight))

        encoding = self._recoded(name, chance, [])
        encoding.rank.update({f"`all{subset}": subset.bit_count() for subset in subsets[1:]})
        return encoding

    def by_conjunctions(self) -> Encoding:
        """Take P(A), P(A and B) and so on as the variables. Independence is then solved at once."""
        encoding = self._by_moments("probabilities of conjunctions", self._moments())
        masks = [*self.used, *self._masks]
        masks += [self.everything ^ mask for mask in masks]
        masks = [1 << atom for atom in encoding.atoms] + masks
        encoding.premises.extend(relation(encoding.chance(m), ">=") for m in dict.fromkeys(masks))
        return encoding

    def _places(self, term: Term) -> set[int]:
        return {self.names.index(name_of(part)) for part in parts(term) if part.op == "event"}

    def links(self, premises: Iterable[Term]) -> list[tuple[int, int]]:
        """Return the pairs of events that look adjacent in a network of screening off."""
        near: dict[tuple[int, int], None] = {}
        screened: set[frozenset[int]] = set()
        for premise in (premise for premise in premises if premise.op == "="):
            below = [self._places(p) for p in parts(premise) if p.op == "inv" and "P" in p.ops]
            if below and len(screen := set.intersection(*below)) == 1:
                others = sorted(self._places(premise) - screen)
                near |= dict.fromkeys((min(screen), other) for other in others if others[1:])
                screened.update(map(frozenset, itertools.combinations(others, 2)))
        return [pair for pair in near if frozenset(pair) not in screened]

    def by_tree(self, links: Sequence[tuple[int, int]]) -> Encoding:
        """Take P(B | A) and P(B | not A) as the variables along each link of a spanning forest.

        Every distribution has such values, whatever the links are. The other conjunctions are left
        free, for the premises to fix, so the variables range over more than the distributions.
        """
        moments, chances, reached = self._moments(), [], set()
        pairs = [*links, *(pair[::-1] for pair in links)]
        for root in [*(screen for screen, _ in links), *range(len(self.names))]:
            pending = [root] * (root not in reached)
            chances += [moments[1 << root]] * len(pending)
            reached.add(root)
            for parent in pending:
                for child in (b for a, b in pairs if a == parent and b not in reached):
                    yes, no = var(f"`with{child}"), var(f"`without{child}")
                    before = moments[1 << parent]
                    moments[1 << parent | 1 << child] = before * yes
                    moments[1 << child] = before * yes + (1 - before) * no
                    chances += [yes, no]
                    reached.add(child)
                    pending.append(child)
        encoding = self._by_moments("a network", moments)
        encoding.premises.extend(in_unit(chances))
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
        encoding.premises.extend(in_unit(used))
        encoding.rank.update({step.value: len(step.value) for step in used})
        return encoding

    def encodings(self, orders: int, premises: Sequence[Term]) -> Iterator[Encoding]:
        """Yield encodings, the likeliest to succeed first. A solver's luck differs among them."""
        count = len(self.names)
        recode = 1 < count <= _MOST_EVENTS_RECODED
        if self.is_sparse:
            yield self.by_cells()
        has_equations = any(premise.op == "=" and "P" in premise.ops for premise in premises)
        if recode and count > 3 and (links := self.links(premises)):
            yield self.by_tree(links)
        if recode and has_equations:
            yield self.by_conjunctions()
        if not self.is_sparse:
            yield self.by_cells()
        if recode and orders:
            if not has_equations:
                yield self.by_conjunctions()
            every_order = list(itertools.permutations(range(count)))
            for order in every_order[:: max(1, len(every_order) // orders)][:orders]:
                yield self.by_conditionals(order)
