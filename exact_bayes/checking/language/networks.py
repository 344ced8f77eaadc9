"""A Bayesian network of events, and its probabilities by variable elimination."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from flint import fmpq, fmpq_mpoly_ctx

from exact_bayes.checking.language.elimination import MAX_WIDTH, Factor, marginal
from exact_bayes.checking.language.events import name_of
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.terms import Term, add, conjuncts, mul, num, parts, var
from exact_bayes.exact.limits import require_at_most

MAX_NODES = 500
#: Whether each of some events occurs.
Case = tuple[bool, ...]


def cases(count: int) -> Iterator[Case]:
    """Yield each case of so many events, in the order of a truth table."""
    return itertools.product((True, False), repeat=count)


def literals(event: Term) -> tuple[dict[str, bool] | None, list[Term]]:
    """Return what a conjunction says of single events, or None if it cannot be; and the rest."""
    fixed: dict[str, bool] = {}
    rest = []
    for part in conjuncts(event):
        inner = part.args[0] if part.op == "not" else part
        if inner.op != "event":
            rest.append(part)
        elif fixed.setdefault(name_of(inner), inner is part) != (inner is part):
            return None, []
    return fixed, rest


def spelt(names: Iterable[str], case: Iterable[bool]) -> str:
    """Return a case as text, such as `A and not B`."""
    return " and ".join("not " * (not o) + name for name, o in zip(names, case, strict=True))


def conditional(term: Term) -> tuple[str, bool, dict[str, bool]] | None:
    """Read P(A | B and not C) as its node, whether that occurs, and the case that is given."""
    is_quotient = term.op == "mul" and [arg.op for arg in term.args] == ["P", "inv"]
    chances = (term.args[0], term.args[1].args[0]) if is_quotient else (term,)
    found = [literals(chance.args[0]) for chance in chances if chance.op == "P"]
    if len(found) < len(chances) or any(fixed is None or rest for fixed, rest in found):
        return None
    joint, given = found[0][0] or {}, (found[1][0] if is_quotient else None) or {}
    own = joint.items() - given.items()
    return (*own.pop(), given) if len(own) == 1 == len(joint) - len(given) else None


def occurs_in(event: Term, case: Mapping[str, bool]) -> bool:
    """Say whether an event occurs in a case of the events that it names."""
    if event.op == "event":
        return case[name_of(event)]
    found = (occurs_in(arg, case) for arg in event.args)
    return all(found) if event.op == "and" else any(found) if event.op == "or" else not next(found)


@dataclass(frozen=True)
class Network:
    """Each node's parents, and the entries of its table that premises give."""

    parents: dict[str, tuple[str, ...]]
    entries: dict[tuple[str, Case], Term]

    @classmethod
    def of(cls, statement: Term) -> Network:
        """Return the network of a premise, whose `value` has its arrows as pairs of places."""
        names = list(map(name_of, statement.args))
        parents: dict[str, list[str]] = {name: [] for name in names}
        for start, end in statement.value:
            parents[names[end]].append(names[start])
        return cls.with_parents(parents)

    @classmethod
    def with_parents(cls, listed: Mapping[str, Iterable[str]]) -> Network:
        """Return the network in which each node has these parents."""
        parents = {node: tuple(dict.fromkeys(above)) for node, above in listed.items()}
        require_at_most(len(parents), MAX_NODES, "nodes in a network")
        require_at_most(max(map(len, parents.values())), MAX_WIDTH, "parents of one node")
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise InputError(f"A network has no cycle: {' -> '.join(error.args[1])}.") from None
        return cls({name: parents[name] for name in order}, {})

    def place_of(self, premise: Term) -> tuple[tuple[str, Case], Term] | None:
        """Return the entry that a premise gives, with its value."""
        for side, value in (premise.args, premise.args[::-1]) if premise.op == "=" else ():
            if "P" in value.ops or not (found := conditional(side)):
                continue
            node, occurs, given = found
            if node in self.parents and given.keys() == set(self.parents[node]):
                case = tuple(given[parent] for parent in self.parents[node])
                return (node, case), value if occurs else 1 - value
        return None

    def entry(self, node: str, case: Case) -> Term:
        """Return the chance of a node in one case of its parents: as given, or a variable."""
        if found := self.entries.get((node, case)):
            return found
        return var(f"P({node}{' | ' * bool(case)}{spelt(self.parents[node], case)})")

    def places(self, nodes: Iterable[str]) -> list[tuple[str, Case]]:
        """Return each place in the tables of some nodes."""
        return [(node, case) for node in nodes for case in cases(len(self.parents[node]))]

    def ancestors(self, names: Iterable[str]) -> list[str]:
        """Return some nodes and all above them, parents first."""
        found = set(names)
        if unknown := found - self.parents.keys():
            raise InputError(f"{min(unknown)} is no node of the network. Name it there.")
        for node in reversed(self.parents):
            found.update(self.parents[node] if node in found else ())
        return [node for node in self.parents if node in found]

    def within(self, names: set[str]) -> Network:
        """Leave out nodes that nothing is said of, where the others then have the same laws."""
        parents = {node: self.parents[node] for node in self.ancestors(names)}
        fixed = {node for node, _ in self.entries}
        for node in [node for node in parents if node not in names and node not in fixed]:
            child, *others = (other for other, above in parents.items() if node in above)
            rest = tuple(parent for parent in parents[child] if parent != node)
            if not (others or child in fixed or (rest and parents[node])):
                parents[child] = rest + parents.pop(node)
        return replace(self, parents=parents)

    def chance(self, event: Term) -> Term:
        """Return the probability of an event, as a polynomial in the entries."""
        fixed, rest = literals(event)
        if fixed is None:
            return num(0)
        named = {name_of(p) for each in rest for p in parts(each) if p.op == "event"}
        nodes = self.ancestors({*fixed, *named})
        places = self.places(nodes)
        entries = dict(zip(places, itertools.starmap(self.entry, places), strict=True))
        unknown = list(dict.fromkeys(e for e in entries.values() if e.op != "num"))
        ring = fmpq_mpoly_ctx.get(("x", max(1, len(unknown))), "lex")
        values = dict(zip(unknown, ring.gens(), strict=False))

        def of_node(node: str) -> Factor:
            row = (entries[node, case] for case in cases(len(self.parents[node])))
            chances = (entry.value if entry.op == "num" else values[entry] for entry in row)
            return [*self.parents[node], node], [p for c in chances for p in (c, 1 - c)]

        require_at_most(len(named), MAX_WIDTH, "nodes in an event that is no conjunction")
        free = sorted(named - fixed.keys())
        worlds = (fixed | dict(zip(free, case, strict=True)) for case in cases(len(free)))
        indicator = [fmpq(all(occurs_in(each, world) for each in rest)) for world in worlds]
        (total,) = marginal([*map(of_node, nodes), (free, indicator)], fixed)
        if isinstance(total, fmpq):
            return num(total)
        rows = ((zip(unknown, powers, strict=False), c) for powers, c in total.terms())
        return add(*(mul(num(c), *(e ** int(k) for e, k in row if k)) for row, c in rows))
