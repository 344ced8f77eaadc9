"""The value of a target about one variable, from the closed forms that its law has.

These are the forms that the checker itself puts in, so there is nothing to prove. The premises must
have a case, and each condition of a form must follow from them or be returned. Anything less plain
is left to the checker. A test has it prove each answer.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set

import sympy as sp

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.deriving.direct import Found, simplified
from exact_bayes.checking.deriving.plain import expression
from exact_bayes.checking.language.lookups import ASKED, KINKED, Lookup
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.notation import everywhere, of_variables
from exact_bayes.checking.language.order import NO_ORDER, Order, at_sight, has_case, is_simple
from exact_bayes.checking.language.randomness import random_names
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operator import OPERATORS, RELATIONS, Regularity
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.reading.expressions import MATRIX_WORDS
from exact_bayes.exact.formula.symbolic import NoExpression
from exact_bayes.exact.formula.terms import (
    BINDERS,
    ZERO,
    Term,
    conjuncts,
    num,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
)

_ARITHMETIC = frozenset(
    name
    for name, operator in OPERATORS.items()
    if operator.regularity > Regularity.OPAQUE and name not in BINDERS
) - {"index", "event", "P", "infinity", "ball", "ite", "where", "label"}
_KNOWN = _ARITHMETIC | ASKED | {"slot", "apply"}
_OF_LAWS = _ARITHMETIC | {"law", "where"}
#: These are defined wherever their arguments are.
_TOTAL = ASKED | {"var", "num", "add", "mul", "exp", "tuple", "slot", "law", "and", *RELATIONS}
_NO_CONSTANT = frozenset({"function", *MATRIX_WORDS})
_NESTED = ASKED | KINKED
_GUARDS = frozenset({"where", "abs", "sign"})


class _Needs:
    """Takes the conditions out of a closed form, and the signs that the premises settle."""

    def __init__(self, own: list[Term], others: list[Term]) -> None:
        """The law has its `own` conditions, and the premises state `others`."""
        self.given = [premise for premise in own + others if not at_sight(premise)]
        self.others = others
        self.added: list[Term] = []
        self.implied: list[Term] = []

    def require(self, need: Term) -> None:
        self.implied.append(need)
        if Order(self.given + self.added).entail(need):
            return
        # What is stated in any other way may imply the need, which is then no condition.
        if not need.free or not all(map(is_simple, self.others)):
            raise TooHard
        kept = [each for each in self.added if not Order([*self.given, need]).entail(each)]
        self.added = [*kept, need]

    def checked(self, budget: Budget) -> list[Term]:
        """Return the premises with the conditions, if they have a case."""
        if (known := self.given + self.added) and not has_case(known, budget):
            raise TooHard
        return known

    def settled(self, term: Term) -> Term:
        op, args = term.op, term.args
        if term.ops.isdisjoint(_GUARDS) or op in ("gamma", "rgamma"):  # of a positive number
            return term
        if op == "where":
            for need in conjuncts(self.settled(args[1])):
                self.require(need)
            return self.settled(args[0])
        term = rebuilt(term, tuple(map(self.settled, args)))
        if op in ("abs", "sign") and (side := Order(self.given).side_of(term.args[0])):
            return term.args[0] * side if op == "abs" else num(side)
        return ZERO if op in ("abs", "sign") and term.args[0] == ZERO else term


def _in_full(target: Term, x: Term) -> Term:
    """Write out H(X), F_X, M_X and f_X."""

    def rule(part: Term) -> Term | None:
        if part.op != "apply":
            return None if "apply" in part.ops else part
        if (part.value, part.args) == ("H", (x,)) and x.value.isupper():
            return Term("entropy", (x,), "H")
        if part.value[1:] != f"_{x.value}" or not (found := of_variables(part, "fpFM")):
            raise TooHard
        return found

    return rule(target) or rewrite(target, rule)


def _is_as_written(target: Term) -> bool:
    """Say whether a target is one of the law's forms, or a multiple of one plus a constant."""
    op, args = target.op, target.args
    if op == "variance" or op not in ASKED or not args[0].ops.isdisjoint(_NESTED):
        return False
    if op == "expect" and "add" in args[0].ops and (args[0].size > 5 or "pow" in args[0].ops):
        return False
    return not args[-1].args


def _of_several(target: Term, lookup: Lookup, needs: _Needs, budget: Budget) -> sp.Expr:
    """Work out arithmetic on forms. Each has a name meanwhile, since it is known to be defined."""
    forms: dict[str, Term] = {}
    spreads: list[Term] = []

    def named(part: Term) -> Term | None:
        if part.op not in ASKED:
            return None
        form = needs.settled(substitute(lookup.value_of(part), forms))
        if form.op == "num":
            return form
        forms[name := f"`{len(forms)}"] = form
        if part.op == "variance":
            is_spread = part.args[0] == lookup.x and not lookup.law.discrete
            spreads.append(relation(form, ">" if is_spread else ">="))
        return var(name)

    outer, lowering = everywhere(target, named), Lowering(budget)
    if lookup.x.value in outer.free:
        raise TooHard
    value, known = substitute(outer, forms), needs.checked(budget)
    if value.op == "num":
        return expression(value)
    shown = [lowering(substitute(need, forms)) for need in conditions(outer)]
    known = [*map(lowering, known + needs.implied + spreads)]
    found = simplified(lowering(value), shown, known, budget)
    return expression(value) if found is None else found


def _value(target: Term, law: Term, x: Term, others: list[Term], budget: Budget) -> Found:
    named = LAWS[law.value]
    lookup = Lookup(x, named, law.args, Order([*filter(is_simple, others)]) if others else NO_ORDER)
    point, own = lookup.point_of(target), named.needs(*law.args)
    needs = _Needs(own + named.inside(x, *law.args) if point and point == x else own, others)
    if others or not (target.ops <= _TOTAL and law.ops <= _TOTAL):
        for need in conditions(target, law, *others):
            if x.value in need.free and need.ops.isdisjoint(ASKED):
                raise TooHard
            if x.value not in need.free:
                needs.require(need)
    if point or _is_as_written(target):
        form = needs.settled(lookup.density(point) if point else lookup.value_of(target))
        needs.checked(budget)
        value = expression(form)
        is_own = point and point.op == "var" and point.value not in law.free and form != ZERO
    else:
        value, is_own = _of_several(target, lookup, needs, budget), False
    return value, law if is_own else None, tuple(map(str, needs.added))


def _is_alone(x: Term, terms: Sequence[Term], declared: Mapping[str, Set[str]]) -> bool:
    """Say whether every other name is a constant number."""
    if any(words & _NO_CONSTANT for words in declared.values()):
        return False
    names = terms[-1].free - x.free
    if any(not name[0].islower() or "[" in name for name in names):
        return False
    if names and not terms[-1].ops.isdisjoint(MOMENTS):
        return random_names(terms, declared) <= x.free
    return all(name == x.value for name, words in declared.items() if "random" in words)


def from_stated_law(
    target: Term, premises: Sequence[Term], declared: Mapping[str, Set[str]], seconds: float
) -> Found | None:
    """Return a value from the one law among some premises. `declared` has the sorts of names."""
    laws: list[Term] = []
    others: list[Term] = []
    for premise in premises:
        for part in conjuncts(premise):
            (laws if part.op == "follows" else others).append(part)
    if len(laws) != 1 or not target.ops <= _KNOWN:
        return None
    x, law, given = laws[0].args
    if x.op != "var" or law.value not in LAWS or given.args or x.value in law.free:
        return None
    if others and any(p.op == "=" or x.value in p.free or not p.ops <= _ARITHMETIC for p in others):
        return None
    if not law.ops <= _OF_LAWS or (target.ops.isdisjoint(ASKED) and "apply" not in target.ops):
        return None
    if (declared or target.free != x.free) and not _is_alone(x, [*premises, target], declared):
        return None
    try:
        full = _in_full(target, x) if "apply" in target.ops else target
        return _value(full, law, x, others, Budget(seconds))
    except (TooHard, OutOfTime, NoExpression, LimitError):
        return None
