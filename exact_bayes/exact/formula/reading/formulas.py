"""Reading statements, declarations and definitions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.operators.probability import ANY_LAW, NOTHING, chance
from exact_bayes.exact.formula.printed import Printed
from exact_bayes.exact.formula.reading.chances import leaves_of, sides_of
from exact_bayes.exact.formula.reading.logic import Structures
from exact_bayes.exact.formula.reading.names import CONSTANTS, Meaning, role_key
from exact_bayes.exact.formula.reading.survey import SORT_WORDS, key_of
from exact_bayes.exact.formula.terms import (
    BINDERS,
    INFINITY,
    TRUE,
    Term,
    all_of,
    any_of,
    call,
    connect,
    family_of,
    mul,
    negation,
    parts,
    rebuilt,
    relation,
    substitute,
    var,
)
from exact_bayes.exact.formula.tree import CONNECTIVES, Node
from exact_bayes.exact.limits import require_at_most

#: What each word of a declaration such as `x positive` says of `x` and 0.
SIGN_WORDS = {
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}
_MOST_INDEPENDENT = 8
#: A term, and the tree that it was read from if it was text.
Typed = tuple[Term, Node | None]


def printed_side(left: Typed, right: Typed) -> tuple[Printed, Term] | None:
    """Return the figure on one side of `≈`, the right if it can be, and the value on the other."""
    for (_, tree), (value, _) in ((right, left), (left, right)):
        if tree and (printed := Printed.from_text(tree.text)):
            return printed, value
    return None


def _outside_bounds(term: Term) -> Iterator[Term]:
    pending = [term]
    while pending:
        part = pending.pop()
        yield part
        inner = part.args[:1] if part.op in BINDERS or part.op == "ball" else part.args
        pending += [arg for arg in inner if "infinity" in arg.ops]


def shape_words(tree: Node) -> set[str]:
    """Return the declaration that `n` or `n × p` makes, if a tree is such."""
    sizes = tree.children if tree.kind == "mul" else (tree,)
    is_shape = len(sizes) < 3 and all(size.kind in ("name", "number") for size in sizes)
    return {"shape " + " ".join(size.value for size in sizes)} if is_shape else set()


def _is_bounding(node: Node) -> bool:
    """Say whether a side is a number or a probability, which `e` and `pi` would not be set to."""
    return node.kind == "probability" or not any(part.name for part in node.walk())


@dataclass
class Scope(Structures):
    """Reads formulas that belong together, so that a name means the same throughout."""

    def number(self, node: Node) -> Term:
        """Return a term that is to have a finite value."""
        term = self.term(node)
        if "infinity" in term.ops and INFINITY in _outside_bounds(term):
            raise node.error("infinity can only be a bound of a sum, an integral or an interval.")
        return term

    def declare(self, premise: Node) -> None:
        """Note the sorts that a premise gives names. One that bounds `e` or `pi` makes it vary."""
        for node in premise.walk():
            subjects = list(node.children[:1]) if node.kind in ("type", "in", "follows") else []
            for a, b in itertools.pairwise(node.children) if node.kind == "chain" else ():
                subjects += [a] * _is_bounding(b) + [b] * _is_bounding(a)
            self.shadowed |= {s.value for s in subjects if s.kind == "name"} & set(CONSTANTS)
            if node.kind in ("type", "follows"):
                words = node.value.split() if node.kind == "type" else ["random"]
                words += ["random"] * ("iid" in words)
                if node.applied and node.applied.kind == "pow":  # as in R^n
                    words += shape_words(node.applied.children[1])
                listed = sides_of(node.children[0])[0]
                listed = [e for s in listed for e in (s.children if s.kind == "interval" else [s])]
                for subject in (s for s in listed if s.name):
                    key = (
                        key_of(subject) if "function" in words else role_key(self.variable(subject))
                    )
                    self.declared.setdefault(key, set()).update(words)

    def define(self, name: Node, parameters: tuple[str, ...], body: Node) -> None:
        """Let a name stand for a tree: a number, an event, a function or a rule for a family."""
        key, meaning = key_of(name), Meaning(body, self.defined, parameters)
        member = None if parameters else self.member(name)
        if member and all(piece.value in self.survey.indices for piece in member[1]):
            key, meaning.parameters = f"{member[0]}[]", tuple(piece.value for piece in member[1])
        elif member and (own := self.variable(name)).op == "var":
            key = own.value
        result = None if meaning.parameters else self.result(body)
        if not isinstance(result, Mapping):
            self._require_readable(meaning)
        self.defined = {**self.defined, key: result if isinstance(result, Mapping) else meaning}

    def _require_readable(self, meaning: Meaning) -> None:
        defined = {k: m for k, m in self.defined.items() if k not in meaning.parameters}
        own = {name: var(name) for name in meaning.parameters}
        with self.within(defined, {}):
            if meaning.tree.kind in CONNECTIVES:
                self.event(meaning.tree)
            elif not own:
                meaning.terms[()] = self.number(meaning.tree)
            else:
                self.number(meaning.tree)

    def comparison(self, left: Node, op: str, right: Node) -> Term:
        """Return one link of a chain."""
        if op in RELATIONS:
            return relation(self.number(left), op, self.number(right))
        return self.approximation(op, (self.number(left), left), (self.number(right), right))

    def approximation(self, op: str, left: Typed, right: Typed) -> Term:
        """Return the claim that two sides are in proportion, or that one rounds to the other."""
        if op == "∝":
            return call("proportional", left[0], right[0], *self.varying(left[0]))
        if op != "≈":
            raise FormulaError(f"A {op!r} has no meaning here. For a ratio, use '/'.")
        if found := printed_side(left, right):
            return found[0].covers(found[1])
        raise FormulaError("One side of '≈' must be a printed decimal, such as 0.33.")

    def varying(self, side: Term) -> list[Term]:
        """Return the variables of which the factor that `∝` hides must be free."""
        if side.op == "density":
            return [slot.args[0] for slot in side.args[0].args]
        if side.op in ("apply", "pdf") and side.args:
            return [side.args[0]]
        return [var(name) for name in sorted(side.free)]

    def _type(self, node: Node) -> Term:
        words = node.value.split()
        if "iid" in words:
            if not family_of(member := self.number(node.children[0])):
                raise node.error("only a family, such as X_i, can be iid without a law.")
            return Term("follows", (member, ANY_LAW, NOTHING), True)
        if SORT_WORDS.intersection(words) - {"random", "constant", "scalar"} or not (
            set(words) - SORT_WORDS - {"invertible"}
        ):
            return TRUE
        subject, needs = self.number(node.children[0]), []
        for word in words:
            if word in SIGN_WORDS:
                needs.append(relation(subject, SIGN_WORDS[word]))
            if word in ("integer", "natural", "whole"):
                needs.append(call("integer", subject))
            if word in ("natural", "whole"):
                needs.append(relation(subject, ">="))
        return all_of(*needs) if needs else relation(subject, "=", subject)

    def membership(self, element: Term, within: Node) -> Term:
        """Return the statement that a term is in a set or an interval."""
        members = within.children
        if within.kind == "set" and [m.kind for m in members[-2:-1]] == ["dots"]:
            low, high = self.number(members[0]), self.number(members[-1])
            with suppress(FormulaError):
                if len(members) == 3 or self.number(members[1]) == low + 1:
                    ends = relation(low, "<=", element), relation(element, "<=", high)
                    return all_of(call("integer", element - low), *ends)
        if within.kind == "set":
            return any_of(*(relation(element, "=", self.number(m)) for m in members))
        if within.kind != "interval":
            return self.in_named_set(element, within)
        low, high, needs = *map(self.term, members), []
        if low != -INFINITY:
            needs.append(
                relation(self.number(members[0]), "<" if within.value[0] == "(" else "<=", element)
            )
        if high != INFINITY:
            needs.append(
                relation(element, "<" if within.value[1] == ")" else "<=", self.number(members[1]))
            )
        return all_of(*needs) if needs else relation(element, "=", element)

    def in_named_set(self, element: Term, within: Node) -> Term:
        """Return the statement that a term is in a set of which only the name is known."""
        if not within.name:
            raise within.error(
                "after 'in' comes a set such as {1, 2} or an interval such as (0, 1]."
            )
        return relation(Term("apply", (element, self.label_of(within)), "`in"), "=", 1)

    def _independence(self, node: Node, given: Node | None) -> Term:
        listed = [*node.children, *([given] if given else [])]
        if not self.are_events(tuple(listed), capital=True, variables=True):
            for part in (part for side in listed for part in side.walk()):
                if part.kind in CONNECTIVES and part.kind != "and":
                    raise part.error(
                        "variables are independent of others, or given others, in all their cases. "
                        "Leave the connective out."
                    )
            groups = [[leaf for item in n.items for leaf in leaves_of(item)] for n in listed]
            tuples = [call("tuple", *map(self.number, group)) for group in groups]
            return call("independent", *tuples, *([] if given else [call("tuple")]))
        events = list(map(self.event, node.children))
        condition = self.event(given) if given else None
        require_at_most(len(events), _MOST_INDEPENDENT, "mutually independent events")
        return all_of(
            *(
                relation(
                    chance(all_of(*group), condition),
                    "=",
                    mul(*(chance(event, condition) for event in group)),
                )
                for size in range(2, len(events) + 1)
                for group in itertools.combinations(events, size)
            )
        )

    def _sample(self, items: tuple[Node, ...]) -> Term | None:
        """Read x_1, ..., x_n ~ Law as the law of every member."""
        kinds = [item.kind for item in items if item.kind != "type" or item.value == "iid"]
        if (
            len(kinds) < len(items)
            or "dots" not in kinds
            or not {*kinds} <= {"dots", "follows", "type"}
        ):
            return None
        if "dots" in (kinds[0], kinds[-1]):
            return None
        first, last = self.formula(items[0]), self.formula(items[-1])
        if first.op != "follows" or first.args[1:] != last.args[1:]:
            return None
        return rebuilt(last, (self.sample_of(first.args[0], last.args[0]), *last.args[1:]))

    def formula(self, node: Node) -> Term:
        """Return the statement that a tree stands for."""
        children = node.children
        match node.kind:
            case "and" if run := self._sample(children):
                return run
            case "and" | "or" | "implies" | "iff":
                return connect(node.kind, [self.formula(c) for c in children if c.kind != "dots"])
            case "not":
                return negation(self.formula(children[0]))
            case "chain":
                return all_of(*map(self.comparison, children, node.value.split(), children[1:]))
            case "apply" | "entails" if found := self.structure(node):
                return found
            case "type":
                return self._type(node)
            case "in":
                return self.membership(self.number(children[0]), children[1])
            case "follows":
                return self.follows(node)
            case "independent":
                return self._independence(node, None)
            case "given" if children[0].kind == "independent":
                return self._independence(*children)
            case "given":
                raise children[1].error("premises go in `given`, apart from the claim.")
        hint = " Several conditioning events go in brackets, as in A ⊥ B | (C and D)."
        raise node.error(
            f"{node.text!r} is not a statement: it needs a relation, such as = or <."
            + hint * (node.kind == "name" and "|" in node.source)
        )

    def premise(self, node: Node) -> Term:
        """Return a premise. One about `x_i`, where sums run over `i`, is about every index."""
        if node.kind == "and":
            return self._sample(node.children) or all_of(
                *(self.premise(c) for c in node.children if c.kind != "dots")
            )
        formula = self.formula(node)
        members = (part for part in parts(formula) if part.op == "index")
        used = {name for member in members for name in member.free}
        names = sorted(used & formula.free & self.survey.indices)
        if len(names) > 1:
            raise node.error("a premise about every index can have only one index.")
        if not names or formula.op == "follows":
            return formula
        own = var(f"{names[0]}`every")
        formula = substitute(formula, {names[0]: own})
        needs = [need for need in conditions(formula) if need != call("integer", own)]
        return Term("every", (all_of(*needs, formula),), own.value)
