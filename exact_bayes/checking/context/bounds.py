"""Events about random variables, solved for those variables."""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.facts import NAMES
from exact_bayes.checking.context.unspoken import positive, remark
from exact_bayes.checking.language.calculus import collected, linear_root
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.terms import (
    ZERO,
    Term,
    add,
    all_of,
    any_of,
    call,
    conjuncts,
    fresh,
    mul,
    rebuilt,
    relation,
    rewrite,
    whole,
)

_TURNED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
#: These have a value of their own, whatever the variables in them turn out to be.
CLOSED = MOMENTS | {"P", "label"}


def is_closed(part: Term) -> bool:
    """Say whether a part is a mean or the probability of an event."""
    slots = part.args[0].args if part.op == "density" else ()
    return part.op in CLOSED or any(not slot.value for slot in slots)


def put(term: Term, name: Term, value: Term) -> Term:
    """Put a value for a random variable, except in the means that are taken over it."""
    return rewrite(term, lambda part: value if part == name else part if is_closed(part) else None)


def solution(equation: Term, name: Term) -> Term | None:
    """Return the value of a name that an equation gives, if its coefficient is a number."""
    own = fresh("x", equation)
    with suppress(TooHard):
        if root := linear_root(put(equation.args[0] - equation.args[1], name, own), own.value):
            return collected(root[1])
    return None


@dataclass
class Bounds:
    """Solves relations for the `random` names, and notes what that needs."""

    random: Set[str]
    #: Whether the text calls its functions increasing, decreasing or invertible.
    ways: Set[str] = frozenset()
    needs: list[Term] = field(default_factory=list)

    def variables(self, term: Term) -> Iterator[Term]:
        """Yield the random variables on which a term depends."""
        if term.op in NAMES and "`" not in term.value and role_key(term) in self.random:
            yield term
        elif not is_closed(term):
            yield from (found for arg in term.args for found in self.variables(arg))

    def moves(self, term: Term) -> bool:
        """Say whether a term is random."""
        return next(self.variables(term), None) is not None

    def _positive(self, *terms: Term) -> None:
        for need in (need for term in terms for need in positive(term)):
            self.needs.append(remark(str(need).replace("R_", "")) if self.moves(need) else need)

    def solved(self, event: Term) -> Term:
        """Return an event with as much as can be taken off the random side of each relation."""
        if event.op in ("and", "or"):
            return rebuilt(event, tuple(map(self.solved, event.args)))
        if event.op not in RELATIONS:
            return event
        (inner, bound), op = event.args, event.op
        if not self.moves(inner):
            inner, bound, op = bound, inner, _TURNED[op]
        if inner.op == bound.op and inner.op in ("exp", "log"):
            return self.solved(relation(inner.args[0], op, bound.args[0]))
        if self.moves(bound):
            inner, bound = inner - bound, ZERO
        inside = self._undone(inner, op, bound) if self.moves(inner) else None
        return self.solved(inside) if inside else relation(inner, op, bound)

    def _undone(self, inner: Term, op: str, bound: Term) -> Term | None:
        moving = [arg for arg in inner.args if self.moves(arg)]
        fixed = [arg for arg in inner.args if arg not in moving]
        match inner.op:
            case "add" if fixed:
                return relation(add(*moving), op, bound - add(*fixed))
            case "mul" if fixed and ZERO not in fixed:
                is_negative = fixed[0].op == "num" and fixed[0].value < 0
                self._positive(mul(*fixed) * (-1 if is_negative else 1))
                return relation(
                    mul(*moving), _TURNED[op] if is_negative else op, bound / mul(*fixed)
                )
            case "exp":
                self._positive(bound)
                return relation(moving[0], op, call("log", bound))
            case "log":
                return relation(moving[0], op, call("exp", bound))
            case "inv" if bound != ZERO:
                self._positive(bound, moving[0])
                return relation(moving[0], _TURNED[op], bound**-1)
            case "pow" if inner.args[1].op == "num" and inner.args[1].value > 0:
                base, exponent = inner.args
                is_even = (whole(exponent) or 1) % 2 == 0
                self._positive(bound)
                return relation(call("abs", base) if is_even else base, op, bound**exponent**-1)
            case "sqrt":
                self._positive(bound)
                return relation(moving[0], op, bound**2)
            case "abs" if op != "!=" and bound != ZERO:
                self._positive(bound)
                sides = relation(moving[0], op, bound), relation(moving[0], _TURNED[op], -bound)
                return all_of(*sides) if "<" in op else any_of(*sides)
            case "max" | "min" if op[0] in "<>":
                joined = all_of if ("<" in op) == (inner.op == "max") else any_of
                return joined(*(relation(arg, op, bound) for arg in inner.args))
            case "apply" if len(inner.args) == 1 and "`" not in inner.value:
                return self._inverted(inner, op, bound)
        return None

    def _inverted(self, inner: Term, op: str, bound: Term) -> Term | None:
        """Take off a function that is a distribution function, or is said to have an inverse."""
        name = inner.value.removesuffix("^-1")
        is_rising = name[0] == "F" or name == "Phi"
        ways = {"increasing"} if is_rising else self.ways & {"increasing", "decreasing"}
        if len(ways) != 1 and not (op == "=" and "invertible" in self.ways):
            return None
        inverse = Term("apply", (bound,), name if name != inner.value else f"{name}^-1")
        if (bound.op, bound.value, len(bound.args)) == ("apply", inner.value, 1):
            inverse = bound.args[0]
        self.needs.append(remark(f"{name}^-1 exists"))
        return relation(inner.args[0], _TURNED[op] if "decreasing" in ways else op, inverse)

    def reduced(self, events: list[Term], body: Term) -> tuple[list[Term], Term]:
        """Solve each equation among events for one variable, which then stands nowhere else."""
        done: list[Term] = []
        events = list(events)
        for name in sorted({v for event in events for v in self.variables(event)}, key=repr):
            found = ((e, solution(e, name)) for e in events if e.op == "=")
            if pair := next(((e, value) for e, value in found if value), None):
                events.remove(pair[0])
                events, done = ([put(e, name, pair[1]) for e in each] for each in (events, done))
                done, body = [*done, relation(name, "=", pair[1])], put(body, name, pair[1])
        solved = (part for event in (*done, *events) for part in conjuncts(self.solved(event)))
        return list(dict.fromkeys(solved)), body
