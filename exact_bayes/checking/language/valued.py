"""Events that are written as variables with two values, as in P(R = 1) and P(Rain = true)."""

from __future__ import annotations

from collections.abc import Sequence

from exact_bayes.checking.language.events import name_of
from exact_bayes.checking.language.notation import everywhere, slots_of
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.operators.probability import chance
from exact_bayes.exact.formula.terms import Term, all_of, call, negation, parts, rebuilt, rewrite

_WORDS = {"true": True, "false": False}
#: These may be other things too, unless they are said of a node.
_OF_NODES = {"1": True, "0": False, "t": True, "f": False, "yes": True, "no": False} | _WORDS


def _setting(formula: Term) -> tuple[str, str] | None:
    """Return the name and the value in a formula such as R = 1."""
    if formula.op not in ("=", "!=") or formula.args[0].op != "var" or formula.args[1].args:
        return None
    return formula.args[0].value, str(formula.args[1].value).lower()


def _two_valued(whole: Term) -> tuple[set[str], set[str]]:
    """Return the nodes of a network, and the other names that are only ever true or false."""
    found = list(parts(whole))
    nodes = {name_of(node) for part in found if part.op == "network" for node in part.args}
    inner = parts(call("tuple", *(slot for part in found for slot in slots_of(part))))
    settings = [setting for part in inner if (setting := _setting(part))]
    values = {value for _, value in settings}
    pairs = [pair for pair in (("t", "f"), ("yes", "no")) if values.issuperset(pair)]
    words = set(_WORDS).union(*pairs)
    others = {name for name, value in settings if value not in words}
    return nodes, {name for name, _ in settings} - others


def with_events(terms: Sequence[Term]) -> list[Term]:
    """Read each value of a node, and each `X = true`, as an event."""
    whole = call("tuple", *terms)
    if "density" not in whole.ops:
        return list(terms)
    nodes, others = _two_valued(whole)
    names = nodes | others

    def event(formula: Term) -> Term | None:
        if formula.op == "var":
            return Term("event", (), formula.value) if formula.value in nodes else None
        if formula.op not in RELATIONS or formula.free.isdisjoint(names):
            return None
        name, value = _setting(formula) or ("", "")
        if name in names and value in _OF_NODES and formula.args[1].free.isdisjoint(nodes):
            own = Term("event", (), name)
            return own if _OF_NODES[value] == (formula.op == "=") else negation(own)
        if formula.free & nodes:
            raise InputError(
                f"A node of a network is 1 or 0, or true or false. This is neither: {formula}."
            )
        return formula

    def of_slot(slot: Term) -> Term:
        formula = rewrite(slot.args[0], event)
        return slot if formula == slot.args[0] else Term("slot", (formula,), "")

    def rule(part: Term) -> Term | None:
        if not slots_of(part) or part.free.isdisjoint(names):
            return None
        sides = tuple(call("tuple", *map(of_slot, side.args)) for side in part.args)
        if any(side.free for side in sides):
            return rebuilt(part, sides)
        events, given = ([slot.args[0] for slot in side.args] for side in sides)
        return chance(all_of(*events), all_of(*given) if given else None)

    return [everywhere(term, rule) for term in terms] if names else list(terms)
