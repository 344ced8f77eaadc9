"""From the tree of a formula to a term."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from exact_bayes.checking.language import functions
from exact_bayes.checking.language.domain import conditions
from exact_bayes.checking.language.events import named_event, probability
from exact_bayes.checking.language.printed import Printed
from exact_bayes.checking.language.symbolic import connect
from exact_bayes.checking.language.terms import (
    INFINITY,
    ONE,
    PI,
    RELATIONS,
    Term,
    add,
    all_of,
    any_of,
    call,
    conjuncts,
    indexed,
    inv,
    mul,
    negation,
    num,
    parts,
    relation,
    substitute,
    var,
    whole,
)
from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula import Node
from exact_bayes.exact.formula.expression import BINDERS
from exact_bayes.exact.formula.spelling import INFINITY as INFINITY_NAMES
from exact_bayes.exact.formula.spelling import name_key
from exact_bayes.exact.formula.statement import SIGN_WORDS
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.numbers import read_number
from exact_bayes.exact.precision import to_fmpq

CONSTANTS = {"pi": PI, "e": call("exp", ONE)}
_CONNECTIVES = ("and", "or", "not", "implies", "iff")
_MOMENTS = ("E", "V", "Var", "Cov")
_MOST_INDEPENDENT = 8
#: A term, and the tree that it was read from if it was text.
Typed = tuple[Term, Node | None]


@dataclass(frozen=True)
class Function:
    """What `let f(x, y) = ...` defines."""

    parameters: tuple[str, ...]
    body: Term


def chance(event: Term, given: Term | None = None) -> Term:
    """Return P(event), or P(event | given) as the quotient that defines it."""
    if given is None:
        return probability(event)
    return probability(all_of(event, given)) / probability(given)


def printed_side(left: Typed, right: Typed) -> tuple[Printed, Term] | None:
    """Return the figure on one side of `≈`, the right if it can be, and the value on the other."""
    for (_, tree), (value, _) in ((right, left), (left, right)):
        if tree and (printed := Printed.from_text(tree.text)):
            return printed, value
    return None


def _is_constant(node: Node) -> bool:
    return all(part.kind not in ("name", "index", "probability") for part in node.walk())


@dataclass
class Scope:
    """The meanings of names, for one claim or one derivation."""

    #: What `let` has defined: terms, functions, and results with parts such as a split.
    defined: dict[str, Term | Function | Mapping[str, Term]] = field(default_factory=dict)
    #: Which of `e` and `pi` are variables, and which have been read as constants.
    shadowed: set[str] = field(default_factory=set)
    constants_read: set[str] = field(default_factory=set)
    #: The variables of sums and products, and the names that take such a subscript.
    indices: set[str] = field(default_factory=set)
    families: set[str] = field(default_factory=set)
    premises: list[Term] = field(default_factory=list)

    def survey(self, trees: Iterable[Node]) -> None:
        """Learn which names are families, such as the `x` of `sum(x_i, i, 1, n)`."""
        nodes = [node for tree in trees for node in tree.walk()]
        sums = [n for n in nodes if n.kind == "call" and n.value in ("sum", "product")]
        self.indices |= {node.children[1].value for node in sums}
        for node in nodes:
            stem, _, subscript = node.value.rpartition("_")
            if node.kind == "index":
                self.families.add(node.value)
            elif node.kind == "name" and stem and subscript in self.indices:
                self.families.add(stem)

    def declare(self, premise: Node) -> None:
        """Make `e` or `pi` a variable, if a premise bounds it by a number or gives it a type."""
        for node in premise.walk():
            subjects = list(node.children[:1]) if node.kind in ("type", "in") else []
            for a, b in itertools.pairwise(node.children) if node.kind == "chain" else ():
                subjects += [a] * _is_constant(b) + [b] * _is_constant(a)
            self.shadowed |= {s.value for s in subjects if s.kind == "name"} & set(CONSTANTS)

    def result(self, node: Node) -> Term | Mapping[str, Term] | None:
        """Return the value of a call to the rest of the package, if the node is one."""
        return None

    def _member(self, name: str) -> tuple[str, Term] | None:
        """Split `x_i`, `x_2` or `x2` into family and index."""
        stem, _, subscript = name.rpartition("_")
        if stem not in self.families:
            stem = name.rstrip("0123456789")
            subscript = name[len(stem) :]
        if stem not in self.families or not subscript:
            return None
        if subscript.isdecimal():
            return stem, num(int(subscript))
        return (
            (stem, self._name(subscript))
            if len(subscript) == 1 or subscript in self.indices
            else None
        )

    def _name(self, name: str, node: Node | None = None) -> Term:
        meaning = self.defined.get(name_key(name))
        if isinstance(meaning, Term):
            return meaning
        if meaning is not None and node is not None:
            example = f"{name}(x)" if isinstance(meaning, Function) else f"{name}[0]"
            raise node.error(f"{name} is not a number by itself. Write {example}, for instance.")
        if name in CONSTANTS and name not in self.shadowed:
            self.constants_read.add(name)
            return CONSTANTS[name]
        if name in INFINITY_NAMES:
            return INFINITY
        if member := self._member(name):
            return indexed(member[0], (member[1],))
        return var(name_key(name))

    def _part(self, whole_result: Mapping[str, Term], key: Node) -> Term:
        if key.value not in whole_result:
            raise key.error(f"there is no such part. The parts are {', '.join(whole_result)}.")
        return whole_result[key.value]

    def value(self, node: Node) -> Term | Mapping[str, Term]:
        """Return what `let` may bind: a term, or a result with parts."""
        return self.result(node) or self.term(node)

    def term(self, node: Node) -> Term:
        """Return the term that a tree stands for."""
        term = self._term(node)
        if "infinity" in term.ops and any(p == INFINITY for p in _outside_bounds(term)):
            raise node.error("infinity can only be a bound of a sum, an integral or an interval.")
        return term

    def _term(self, node: Node) -> Term:
        children = node.children
        match node.kind:
            case "number":
                return num(to_fmpq(read_number(node.value)))
            case "name":
                return self._name(node.value, node)
            case "index" if isinstance(known := self.defined.get(name_key(node.value)), Mapping):
                return self._part(known, children[0])
            case "index":
                if children[0].kind == "add" and node.value in {
                    n.value for n in children[0].walk()
                }:
                    raise node.error("this is read as a subscript. For a product, use '*'.")
                if name_key(node.value) in self.defined:
                    raise node.error(f"{node.value} has no parts. For a product, use '*'.")
                indices = tuple(map(self.term, children))
                if (
                    any(
                        name[0].isupper() and name not in self.indices
                        for i in indices
                        for name in i.free
                    )
                    and node.value in _MOMENTS
                ):
                    raise node.error("expectations are outside the language. Write the sum out.")
                return indexed(node.value, indices)
            case "add":
                return add(*map(self._term, children))
            case "mul":
                return mul(*self._factors(children))
            case "neg":
                return -self._term(children[0])
            case "reciprocal":
                return inv(self._term(children[0]))
            case "pow":
                return functions.raised(*map(self._term, children))
            case "probability":
                return chance(*map(self.event, children))
            case "call":
                return self._call(node)
        raise node.error(f"a number or an expression is needed here, not {node.text!r}.")

    def _factors(self, nodes: tuple[Node, ...]) -> list[Term]:
        factors, pending = [], list(nodes)
        while pending:
            node = pending.pop(0)
            has_key = bool(pending) and pending[0].juxtaposed and pending[0].text.startswith("[")
            if has_key and isinstance(known := self.result(node), Mapping):
                factors.append(self._part(known, pending.pop(0)))
            else:
                factors.append(self._term(node))
        return factors

    def without(self, names: Iterable[str], body: Node) -> Term:
        """Read a body in which `names` are its own variables."""
        outer, shadowed = self.defined, self.shadowed
        self.defined = {name: meaning for name, meaning in outer.items() if name not in names}
        self.shadowed = shadowed | set(names)
        try:
            return self.term(body)
        finally:
            self.defined, self.shadowed = outer, shadowed

    def _call(self, node: Node) -> Term:
        function = self.defined.get(name_key(node.value))
        if isinstance(function, Function):
            if len(node.children) != len(function.parameters):
                raise node.error(f"{node.value} takes {len(function.parameters)} argument(s).")
            arguments = list(map(self.term, node.children))
            value = substitute(
                function.body, dict(zip(function.parameters, arguments, strict=True))
            )
            return functions.where(value, *conditions(*arguments))
        if (known := self.result(node)) is not None:
            if isinstance(known, Term):
                return known
            raise node.error(f"say which part is meant, as in {node.value}(...)[0].")
        if node.value not in BINDERS:
            return functions.apply(node.value, *map(self._term, node.children))
        body, variable, *rest = node.children
        if variable.kind != "name":
            raise variable.error(f"the second argument of {node.value} is the variable's name.")
        name, limits = name_key(variable.value), list(map(self._term, rest))
        if node.value != "diff":
            return functions.bind(node.value, self.without([name], body), name, *limits)
        order, by = whole(limits[0]) if limits else 1, self._name(variable.value, variable)
        if order is None or order < 0 or by.op != "var":
            raise node.error(
                "write diff(f, x) or diff(f, x, n), for a variable and a whole number."
            )
        term = self.term(body)
        for premise in (part for p in self.premises for part in conjuncts(p) if part.op == "="):
            others = (premise.free & term.free) - {by.value}
            if by.value in premise.free and (others or "P" in premise.ops & term.ops):
                raise node.error(
                    f"a derivative holds all else fixed, but the premise {premise} does not. "
                    "Write the expression out, or name it with `let`."
                )
        return functions.differentiate(term, by.value, order)

    def event(self, node: Node) -> Term:
        """Return the event that a tree stands for."""
        if node.kind in _CONNECTIVES:
            return connect(node.kind, list(map(self.event, node.children)))
        if node.kind == "index":
            return Term("event", tuple(map(self.term, node.children)), node.value)
        if node.kind != "name":
            raise node.error(
                f"an event is a name, or names joined by and, or and not; not {node.text!r}. "
                "Give this event a name."
            )
        if member := self._member(node.value):
            return Term("event", (member[1],), member[0])
        return named_event(node.value)

    def _independence(self, node: Node, given: Term | None) -> Term:
        events = list(map(self.event, node.children))
        require_at_most(len(events), _MOST_INDEPENDENT, "mutually independent events")
        return all_of(
            *(
                relation(
                    chance(all_of(*group), given), "=", mul(*(chance(e, given) for e in group))
                )
                for size in range(2, len(events) + 1)
                for group in itertools.combinations(events, size)
            )
        )

    def comparison(self, left: Node, op: str, right: Node) -> Term:
        """Return one link of a chain."""
        if op in RELATIONS:
            return relation(self.term(left), op, self.term(right))
        return self.approximation(op, (self.term(left), left), (self.term(right), right))

    def approximation(self, op: str, left: Typed, right: Typed) -> Term:
        """Return the claim that one side rounds to the other, which is a printed figure."""
        if op == ":":
            raise FormulaError("A ':' has no meaning here. For a ratio, use '/'.")
        if found := printed_side(left, right):
            return found[0].covers(found[1])
        raise FormulaError("One side of '≈' must be a printed decimal, such as 0.33.")

    def _type(self, node: Node) -> Term:
        subject, needs = self.term(node.children[0]), []
        for word in node.value.split():
            if word in SIGN_WORDS:
                needs.append(relation(subject, SIGN_WORDS[word]))
            if word in ("integer", "natural", "whole"):
                needs += [call("integer", subject)] + [relation(subject, ">=")] * (
                    word != "integer"
                )
        return all_of(*needs) if needs else relation(subject, "=", subject)

    def _membership(self, element: Term, within: Node) -> Term:
        if within.kind == "set":
            return any_of(*(relation(element, "=", self.term(m)) for m in within.children))
        low, high = within.children
        needs = []
        if self._term(low) != -INFINITY:
            needs.append(relation(self.term(low), "<" if within.value[0] == "(" else "<=", element))
        if self._term(high) != INFINITY:
            needs.append(
                relation(element, "<" if within.value[1] == ")" else "<=", self.term(high))
            )
        return all_of(*needs) if needs else relation(element, "=", element)

    def formula(self, node: Node) -> Term:
        """Return the statement that a tree stands for."""
        children = node.children
        match node.kind:
            case "and" | "or" | "implies" | "iff":
                return connect(node.kind, list(map(self.formula, children)))
            case "not":
                return negation(self.formula(children[0]))
            case "chain":
                return all_of(*map(self.comparison, children, node.value.split(), children[1:]))
            case "type":
                return self._type(node)
            case "in":
                return self._membership(self.term(children[0]), children[1])
            case "independent":
                return self._independence(node, None)
            case "given" if children[0].kind == "independent":
                return self._independence(children[0], self.event(children[1]))
            case "given":
                raise children[1].error("premises go in `given`, apart from the claim.")
        raise node.error(
            f"{node.text!r} is not a statement: it needs a relation, such as = or <. "
            "Several conditioning events go in brackets, as in A ⊥ B | (C and D)."
            if node.kind == "name" and "|" in node.source
            else f"{node.text!r} is not a statement: it needs a relation, such as = or <."
        )

    def premise(self, node: Node) -> Term:
        """Return a premise. One about `x_i`, where sums run over `i`, is about every index."""
        if node.kind == "and":
            return all_of(*map(self.premise, node.children))
        formula = self.formula(node)
        used = {a.value for p in parts(formula) if p.op == "index" for a in p.args if a.op == "var"}
        names = sorted(used & formula.free & self.indices)
        if len(names) > 1:
            raise node.error("a premise about every index can have only one index.")
        if not names:
            return formula
        own = var(f"{names[0]}`every")
        formula = substitute(formula, {names[0]: own})
        needs = [need for need in conditions(formula) if need != call("integer", own)]
        return Term("every", (all_of(*needs, formula),), own.value)


def _outside_bounds(term: Term) -> Iterable[Term]:
    pending = [term]
    while pending:
        part = pending.pop()
        yield part
        inner = part.args[:1] if part.op in ("sum", "product", "integral", "ball") else part.args
        pending += [arg for arg in inner if "infinity" in arg.ops and arg.op != "forall"]
