"""The density of an independent sample is the product of those of its members."""

from __future__ import annotations

import re
from collections.abc import Iterator

from exact_bayes.checking.context.facts import Fact
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.context.laws import givens_of
from exact_bayes.exact.formula.spelling import GREEK_NAMES
from exact_bayes.exact.formula.terms import (
    ONE,
    Term,
    bind,
    call,
    family_of,
    indexed,
    indices_of,
    rewrite,
    var,
)

_WHOLE = re.compile(r"(?:bold\(|cal\()?([A-Za-z])\)?(?:_1:([a-zN]))?")
_OF_PARAMETERS = frozenset({"tuple", "slot", "var", "pow", "num"})


def _sample_of(slots: tuple[Term, ...], context: Context) -> tuple[str, tuple[Term, ...]] | None:
    """Return the family and the bounds of x, of x_{1:n}, or of x_1, ..., x_n."""
    if [slot.value == "..." for slot in slots] == [True, False, False]:
        first, last = (slot.args[0] for slot in slots[1:])
        family = family_of(first)
        if family and family == family_of(last) and indices_of(first) == (ONE,):
            return (family, (ONE, *last.args)) if len(last.args) == 1 else None
    elif len(slots) == 1 and slots[0].args[0].op == "var":
        found = _WHOLE.fullmatch(slots[0].args[0].value)
        if not found:
            return None
        members = [name[:-2] for name in context.variables if name.endswith("[]")]
        letters = members if found[1] == "D" and len(members) == 1 else [found[1], found[1].lower()]
        family = next((letter for letter in letters if letter in context.ranges), letters[-1])
        ends = (ONE, var(found[2])) if found[2] else context.ranges.get(family)
        return (family, ends) if ends else None
    return None


def _is_independent(statement: Term) -> bool:
    """A law with a bar, as in y_i | θ ~ Law, makes the members independent given what follows."""
    if statement.op == "sample":
        return bool(statement.value[0])
    return bool(statement.value or statement.args[2].args)


def _grounds(family: str, given: frozenset[str], context: Context) -> Fact | None:
    """Return the statement that makes a family independent, given just these parameters."""
    own = [
        fact
        for fact in reversed(context.facts.statements)
        if fact.formula.op in ("follows", "sample")
        and (family_of(fact.formula.args[0]) or "").lower() == family.lower()
        and context.may_use(fact)
    ]
    if law := next((fact.formula for fact in own if fact.formula.op == "follows"), None):
        needed, allowed = givens_of(law, context.variables)
        is_given = needed <= given <= allowed
    else:
        is_given = bool(given) and given <= GREEK_NAMES
    return next((f for f in own if _is_independent(f.formula)), None) if is_given else None


def factorised(
    sides: tuple[Term, Term], context: Context
) -> Iterator[tuple[tuple[Term, Term], list[Fact]]]:
    """Yield the sides with each likelihood as a product, and the facts that this needs."""
    used: list[Fact] = []

    def rule(part: Term) -> Term | None:
        if "density" not in part.ops:
            return part
        if part.op != "density" or not (sample := _sample_of(part.args[0].args, context)):
            return None
        (family, ends), given, index = sample, part.args[1], var("i")
        is_plain = given.ops <= _OF_PARAMETERS and "i" not in part.free
        if not (is_plain and (fact := _grounds(family, given.free, context))):
            return None
        used.append(fact)
        member = Term("slot", (indexed(family, (index,)), index), f"{family}[]")
        one = Term("density", (call("tuple", member), given), part.value)
        return bind("product", one, index, *ends)

    new = rewrite(sides[0], rule), rewrite(sides[1], rule)
    if used:
        yield new, used
