"""Probabilities that are not those of atoms: a network's, and those of further functions.

Each becomes a polynomial in real variables, whose ranges become premises.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from exact_bayes.checking.language.events import Events, in_unit, name_of
from exact_bayes.checking.language.networks import Network
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operators.probability import chance
from exact_bayes.exact.formula.terms import (
    TRUE,
    Term,
    add,
    all_of,
    call,
    conjuncts,
    negation,
    parts,
    relation,
    rewrite,
    substitute,
    var,
)
from exact_bayes.exact.limits import require_at_most

MAX_RECODED_EVENTS = 6
#: A network of up to so many nodes is kept whole, and its models list their atoms.
SMALL = 8
_RECODED = frozenset({"network", "credence", "never"})


def _event_names(*terms: Term) -> set[str]:
    return {name_of(part) for part in parts(call("tuple", *terms)) if part.op == "event"}


def as_chance(value: Term) -> Term:
    """Mark a term as a probability, so that dividing by it is conditioning."""
    return value if value.op == "num" else Term("where", (value, TRUE), "P")


def is_chance(term: Term) -> bool:
    """Say whether a term is a probability, or was one."""
    return term.op == "P" or (term.op, term.value) == ("where", "P")


@dataclass(frozen=True)
class Recoding:
    """The network of a problem, and its further probability functions with their events."""

    network: Network | None = None
    functions: tuple[str, ...] = ()
    events: Events = Events(())  # noqa: RUF009
    #: The event that the logic of the premises leaves possible.
    allowed: Term = TRUE
    #: What puts numbers for random variables, where the chances of cells or moments say it all.
    of_variables: Callable[[Term], Term] | None = None
    #: The premises that define variables, in the order in which they were put in.
    definitions: tuple[Term, ...] = field(default=(), compare=False)

    def cells(self, function: str) -> dict[int, Term]:
        """Return a variable for each atom that is possible, under one function."""
        mask, events = self.events.mask(self.allowed), self.events
        atoms = (atom for atom in events.in_table_order() if mask >> atom & 1)
        return {atom: var(f"{function}({events.describe(atom)})") for atom in atoms}

    def __call__(self, term: Term) -> Term:
        """Return a term with polynomials for these probabilities."""

        def rule(part: Term) -> Term | None:
            if part.op == "never":
                others = (Term("credence", part.args, function) for function in self.functions)
                return self(all_of(*(relation(p, "=") for p in (chance(part.args[0]), *others))))
            if part.op == "network":
                raise InputError("A network can only be a premise, by itself.")
            if part.op == "credence":
                mask, cells = self.events.mask(*part.args), self.cells(part.value)
                return as_chance(add(*(cell for atom, cell in cells.items() if mask >> atom & 1)))
            if part.op == "P" and self.network:
                return as_chance(self.network.chance(*part.args))
            return None if "event" in part.ops else part

        for name, body in (definition.args for definition in self.definitions):
            term = substitute(term, {name.value: body})
        return rewrite(self.of_variables(term) if self.of_variables else term, rule)


def _network_of(stated: list[Term], rest: Sequence[Term]) -> tuple[Network | None, list[Term]]:
    """Return the network with the entries that premises give, and what is left of the premises."""
    found = [premise for premise in stated if premise.op == "network"]
    if not found:
        return None, stated
    if found[1:]:
        raise InputError("Give one network, with all of its arrows.")
    network, left = Network.of(found[0]), []
    for premise in (premise for premise in stated if premise is not found[0]):
        if not (entry := network.place_of(premise)):
            left.append(premise)
            continue
        known = network.entries.setdefault(*entry)
        left += [relation(known, "=", entry[1])] * (known != entry[1])
        if not (known.op == "num" and 0 <= known.value <= 1):
            left += in_unit([known])
    is_large = len(network.parents) > SMALL and len(network.entries) < len(
        network.places(network.parents)
    )
    if is_large and (names := _event_names(*left, *rest) | {node for node, _ in network.entries}):
        network = network.within(names)
    return network, left


def recoded(terms: Sequence[Term], premises: int) -> tuple[list[Term], Recoding]:
    """Recode terms that belong together. The premises come first, and are returned in one."""
    if not any(term.ops & _RECODED for term in terms):
        return list(terms), Recoding()
    rest = terms[premises:]
    network, stated = _network_of([p for term in terms[:premises] for p in conjuncts(term)], rest)
    recoding, ranges = Recoding(network), list[Term]()
    credences = [p for p in parts(call("tuple", *stated, *rest)) if p.op == "credence"]
    if credences:
        logic = [negation(*premise.args) for premise in stated if premise.op == "never"]
        names = tuple(sorted(_event_names(*credences, *logic)))
        require_at_most(
            len(names), MAX_RECODED_EVENTS, "events under a second probability function"
        )
        functions = tuple(sorted({part.value for part in credences}))
        recoding = replace(
            recoding, functions=functions, events=Events(names), allowed=all_of(*logic)
        )
        for cells in (recoding.cells(function).values() for function in functions):
            ranges += [*(relation(cell, ">=") for cell in cells), relation(add(*cells), "=", 1)]
    new = list(map(recoding, (all_of(*stated), *rest)))
    if network:
        used = call("tuple", *new).free
        places = (
            place for place in network.places(network.parents) if place not in network.entries
        )
        ranges += in_unit(e for place in places if (e := network.entry(*place)).value in used)
    first = [all_of(*ranges, new[0]), *[TRUE] * (premises - 1)]
    return [*first[: premises or bool(ranges)], *new[1:]], recoding
