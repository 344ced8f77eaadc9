"""Reading arithmetic, calls, sums, integrals and derivatives."""

from __future__ import annotations

import difflib
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from exact_bayes.exact.formula import operator
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.grammar.names import mentions
from exact_bayes.exact.formula.operators.arithmetic import raised
from exact_bayes.exact.formula.reading.ellipses import written_as_series
from exact_bayes.exact.formula.reading.names import Meaning, Names
from exact_bayes.exact.formula.reading.survey import head_of, is_bare, key_of
from exact_bayes.exact.formula.safe_sympy import MAX_DERIVATIVE_ORDER
from exact_bayes.exact.formula.spelling import MOMENT_NAMES, is_letter, name_key
from exact_bayes.exact.formula.terms import (
    INFINITY,
    MAX_DEPTH,
    MAX_SIZE,
    ONE,
    Term,
    add,
    any_of,
    bind,
    body_at,
    call,
    family_of,
    inv,
    mul,
    num,
    parts,
    relation,
    rewrite,
    var,
    where,
    whole,
)
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.literals import exact_number
from exact_bayes.exact.precision import to_fmpq

_MOST_WRITTEN_OUT = 1000  # parts; a longer sum is kept as a sum
_MOST_WITH_CHANCES = 20_000
_LISTS = ("interval", "array", "set", "given", "chain", "in", "and", "or", "not")
_SUBSCRIPTED = re.compile(r"(.*?[^\d_])(?:_([ijk\d]+)|(\d+))(?:`.*)?")  # x_i, A_ij, x1
#: As the variable of a limit, an integral or the like, these are no mere labels in a subscript.
_COUNTERS, _TIMES = frozenset("ijklmnN"), frozenset("hstu")
MATRIX_WORDS = ("matrix", "vector", "symmetric", "definite")


def label(text: str, *terms: Term) -> Term:
    """Return text that tells operations apart, with the terms that it depends on."""
    return Term("label", terms, " ".join(text.split()))


@dataclass
class Expressions(Names):
    """The rules for expressions."""

    #: The terms around the last ellipsis, with its run as one series.
    last_series: Sequence[Term] = ()
    _nodes_read: int = 0
    _depth: int = 0
    _copies: int = 1

    @abstractmethod
    def formula(self, node: Node) -> Term:
        """Return the statement that a tree stands for."""

    @abstractmethod
    def about_chance(self, node: Node) -> Term | None:
        """Return a probability, an expectation or a density, if the node is one."""

    def result(self, node: Node) -> Term | Mapping[str, Term] | None:
        """Return the value of a call to the rest of the package, if the node is one."""
        return None

    def term(self, node: Node) -> Term:
        """Return the term that a tree stands for."""
        self._nodes_read = self._nodes_read + 1 if self._depth else 0
        self._depth += 1
        try:
            require_at_most(self._depth, MAX_DEPTH, "levels of nesting in a claim")
            require_at_most(self._nodes_read, MAX_SIZE, "parts in a claim, once written out")
            factors = self.parted(node)
            return mul(*map(self.term, factors)) if factors[1:] else self._term(node)
        finally:
            self._depth -= 1

    def two_readings(self, node: Node, advice: str) -> bool:
        """Refuse text that people read in two ways, or else say whether to take the second."""
        raise node.error(f"this has two readings. {advice}")

    def parted(self, node: Node) -> list[Node]:
        """Return the factors of p(1 - p)^2 if p is no function, and else the node."""
        if node.kind == "apply":
            return [node] if self.is_function(node) else list(node.children)
        is_factorial = (node.kind, node.value, node.applied) == ("call", "factorial", None)
        if not (is_factorial or node.kind in ("pow", "transpose", "prime", "entry")):
            return [node]
        first, *rest = node.children
        *front, last = [first] if first.bracketed else self.parted(first)
        return [*front, replace(node, children=(last, *rest))] if front else [node]

    def is_function(self, node: Node) -> bool:
        """Say whether a name before a bracket is called, and is no factor."""
        head, inner = head_of(node), node.children[1]
        assert head.name
        key = key_of(head)
        if self.is_declared(head, "function") or inner.kind in _LISTS:
            return True
        if key in self.bound or key in self.defined or head.text[0] in "`\"'":
            return False
        if head.name.base in MOMENT_NAMES and (head.name.style in ("rm", "bb") or head.name.below):
            return head.name.base != "V" or head.name.style == "bb" or is_bare(inner)
        return self.seems_function(node, key)

    def seems_function(self, node: Node, key: str) -> bool:
        """Say whether a name of which nothing is declared is called."""
        head, inner, survey = head_of(node), node.children[1], self.survey
        assert head.name
        if key == "p" and inner.kind == "name" and self.is_drawn(key_of(inner)):
            return True  # in p(x) = p^x (1 - p)^(1 - x), it is both a density and a chance
        if key in survey.alone or key in ("pi", "e"):
            return node.value == "[" and key in MOMENT_NAMES and node.children[1].start == head.end
        if is_bare(inner) or key in survey.called or key in MOMENT_NAMES.keys() - {"V"}:
            return True
        of_variable = re.fullmatch("[fFMG]_([A-Z])", key)
        if not is_letter(head.name.base) or (of_variable and self.is_drawn(of_variable[1])):
            return True
        advice = (
            f"Write {head.text}*{inner.text} for the product, or declare `{head.text} function`."
        )
        return self.chooses_other(f"{key}(", advice)

    def is_drawn(self, key: str) -> bool:
        """Say whether a name, or the capital that goes with it, is declared to be random."""
        return any("random" in self.declared.get(name, ()) for name in (key, key.upper()))

    def _term(self, node: Node) -> Term:
        children = node.children
        match node.kind:
            case "number":
                digits = node.value
                is_short = digits.isdecimal() and len(digits) < 100
                return num(int(digits) if is_short else to_fmpq(exact_number(digits)))
            case "name" | "index":
                return self._subscripted(node) or self.name(node)
            case "add" | "mul":
                return self._joined(node)
            case "neg":
                return -self.term(children[0])
            case "reciprocal":
                return self._reciprocal(children[0])
            case "pow" if node.value == "unbraced" and self.chooses_other(node.text, ""):
                digits = children[1].value  # LaTeX raises only the first
                return raised(self.term(children[0]), num(int(digits[0]))) * int(digits[1:])
            case "pow":
                return self._power(*children)
            case "transpose":
                return call("transpose", self.term(children[0]))
            case "prime":
                return self.primed(children[0])
            case "unclear":
                return self.term(children[self.chooses_other(self.notation_of(node), node.value)])
            case "call":
                return self._call(node)
            case "apply" | "probability" | "average":
                return self.about_chance(node) or self.application(node)
            case "big":
                return self.big(node)
            case "derivative":
                return self.derivative(node)
            case "between":
                return self._between(node)
            case "cases":
                return self._cases(children)
            case "matrix":
                return Term("block", tuple(map(self.term, children)), int(node.value))
            case "accent":
                return Term("apply", (self.term(children[0]),), f"`{node.value}")
            case "entry":
                marks = "".join(p.value if p.kind == "mark" else "#" for p in children[1:])
                letters = (p for p in children[1:] if p.kind != "mark")
                return Term("apply", tuple(map(self.term, (children[0], *letters))), f"`at{marks}")
            case "inner":
                return Term("apply", tuple(map(self.term, children)), "`inner")
            case "indicator":
                return call("indicator", self.formula(children[0]))
            case "dots":
                raise node.error("the pattern of this ellipsis is not plain. Write a sum.")
        raise node.error(f"a number or an expression is needed here, not {node.text!r}.")

    def primed(self, base: Node) -> Term:
        """Return what a prime after a bracket makes of it."""
        return call("transpose", self.term(base))

    def notation_of(self, node: Node) -> str:
        """Return what the unclear texts that are to be read the same way have in common."""
        return node.text

    def _subscripted(self, node: Node) -> Term | None:
        """Read x[...] where it is no member of a family."""
        assert node.name
        if node.kind != "index" or not node.text.endswith("]"):
            return None
        pieces, meaning = node.name.below, self.defined.get(node.value)
        if isinstance(meaning, Mapping):
            return self._part(meaning, pieces[-1])
        if pieces[0].kind == "add" and node.value in (part.value for part in pieces[0].walk()):
            raise node.error("this is read as a subscript. For a product, use '*'.")
        if meaning is not None and meaning.bound is None:
            raise node.error(f"{node.value} has no parts. For a product, use '*'.")
        return None

    def _part(self, result: Mapping[str, Term], key: Node) -> Term:
        if key.value not in result:
            raise key.error(f"there is no such part. The parts are {', '.join(result)}.")
        return result[key.value]

    def _joined(self, node: Node) -> Term:
        is_sum = node.kind == "add"
        terms: list[Term] = []
        gaps, pending = [], list(node.children[::-1])
        while pending:
            child = pending.pop()
            has_key = pending and pending[-1].juxtaposed and pending[-1].text.startswith("[")
            if child.kind == "dots":
                gaps.append(len(terms))
            elif has_key and isinstance(known := self.result(child), Mapping):
                terms.append(self._part(known, pending.pop()))
            else:
                terms += map(self.term, [child] if is_sum else self.parted(child))
        if gaps:
            op, is_endless = "sum" if is_sum else "product", gaps[1:] == [len(terms)]
            series = written_as_series(op, terms[: gaps[0]], terms[gaps[0] :], is_endless)
            series = series or self.repeated(op, terms)
            if series and not gaps[1 + is_endless :]:
                terms = self.last_series = series
            elif not (terms := self.elided(op, terms, gaps)):
                raise node.error(f"the pattern of this ellipsis is not plain. Write a {op}.")
        return add(*terms) if is_sum else mul(*terms)

    def repeated(self, op: str, terms: list[Term]) -> list[Term] | None:
        """Return a + ... + a as a series, if something shows how many terms it has."""
        return None

    def elided(self, op: str, terms: list[Term], gaps: list[int]) -> list[Term]:
        """Return terms with what stands for each ellipsis that has no plain pattern, or none."""
        return []

    def _reciprocal(self, divisor: Node) -> Term:
        first, *rest = [divisor] if divisor.bracketed else self.parted(divisor)
        if rest:
            below, right = first.text, rest[0].text
            advice = f"Write .../({below}*{right}) or .../{below} * {right}."
            if self.two_readings(rest[0], advice):
                return mul(inv(self.term(first)), *map(self.term, rest))
        return inv(self.term(divisor))

    def is_matrix(self, node: Node) -> bool:
        """Say whether a tree is known to hold a vector or a matrix."""
        return any(
            part.kind in ("transpose", "matrix")
            or (part.name and (part.name.style == "bold" or self.is_declared(part, *MATRIX_WORDS)))
            for part in node.walk()
        )

    def transposes(self, base: Node) -> bool:
        """Say whether a bare ^T after `base` is no power."""
        if self.is_matrix(base):
            return True
        is_number = base.kind == "number" or base.value == "e" or self.is_number(base)
        if is_number or "T" in self.survey.alone or "T" in self.bound or "T" in self.defined:
            return False
        advice = "Write ^\\top to transpose, or declare `T real` for the power."
        return self.chooses_other("^T", advice)

    def is_number(self, node: Node) -> bool:
        """Say whether a tree is known to be no matrix."""
        if node.name:
            return self.is_declared(node, "scalar", "real", "positive", "integer", "natural")
        return node.kind == "add" and any(child.kind == "number" for child in node.children)

    def _power(self, base: Node, exponent: Node) -> Term:
        is_negated = exponent.kind == "neg"
        letter = exponent.children[0] if is_negated else exponent
        if letter.name and letter.value == "T" and self.transposes(base):
            transposed = call("transpose", self.term(base))
            return inv(transposed) if is_negated else transposed
        return raised(self.term(base), self.term(exponent))

    def _call(self, node: Node) -> Term:
        name, children = node.value, node.children
        meaning = self.defined.get(name_key(name))
        if isinstance(meaning, Meaning) and meaning.parameters:
            return self._defined_call(node, meaning)
        if (known := self.result(node)) is not None:
            if isinstance(known, Term):
                return known
            raise node.error(f"say which part is meant, as in {name}(...)[0].")
        if name not in operator.OPERATORS:
            raise node.error(f"{name} is not yet defined here.")
        self.require_clear_call(node)
        if name == "multinomial" and any(child.kind == "dots" for child in children):
            top, *below = (
                replace(c, kind="call", value="factorial", children=(c,), name=None, bracketed=True)
                if c.kind != "dots"
                else c
                for c in children
            )
            return self.term(top) / self._joined(replace(node, kind="mul", children=tuple(below)))
        if name in ("max", "min") and any(child.kind == "dots" for child in children):
            run = self._joined(replace(node, kind="add"))
            if run.op != "sum":
                raise node.error("the pattern of this ellipsis is not plain.")
            return Term("extreme", (run.args[0], label(name, *run.args[1:])), run.value)
        if name == "log" and children[1:]:
            name = "logb"
        first = children[0]
        factors = self.parted(first) if first.end == node.end and not first.bracketed else [first]
        if factors[1:]:
            advice = f"Write {name}({first.text}) or {name}({factors[0].text})*{factors[1].text}."
            if self.two_readings(factors[1], advice) != (factors[1].kind == "big"):
                alone = replace(node, children=(replace(factors[0], bracketed=True), *children[1:]))
                return mul(*map(self.term, (alone, *factors[1:])))
        return call(name, *map(self.term, children))

    def require_clear_call(self, node: Node) -> None:
        """Refuse `gamma(1 - gamma)`, which may be a call or a product."""
        typed = node.applied
        if typed and len(node.children) == 1 and key_of(typed).lower() == node.value:
            name, argument = key_of(typed), node.children[0].text
            if name in self.survey.alone:
                other = name.swapcase() if name[0].isupper() else name.title()
                raise node.error(
                    f"{name} is both a symbol and a function here. Write {name}*({argument}) for "
                    f"the product, or {other}({argument}) for the function."
                )

    def _defined_call(self, node: Node, function: Meaning) -> Term:
        if len(node.children) != len(function.parameters):
            raise node.error(f"{node.value} takes {len(function.parameters)} argument(s).")
        arguments = {
            name: Meaning(tree, self.defined, bound=self.bound)
            for name, tree in zip(function.parameters, node.children, strict=True)
        }
        bound = {name: term for name, term in self.bound.items() if name not in arguments}
        with self.within({**function.defined, **arguments}, bound):
            value = self.term(function.tree)
        unused = (m for name, m in arguments.items() if not _uses(function.tree, name))
        return where(value, *conditions(*map(self.term_of, unused)))

    def arguments(self, inner: Node) -> tuple[str, list[Node]]:
        """Return what a bracket holds, and a mark of where any bars and semicolons part it."""
        if inner.kind != "given":
            return "", list(inner.items)
        before, (marks, after) = inner.children[0].items, self.arguments(inner.children[1])
        return f"`{inner.value}{len(before)}{marks}", [*before, *after]

    def argument(self, node: Node) -> Term:
        """Return an argument of an unknown function: a term, a statement or an ellipsis."""
        if node.kind == "dots":
            return label("...")
        if node.kind in ("chain", "in", "and", "or", "not"):
            return self.formula(node)
        return call("tuple", *map(self.argument, node.items)) if node.items[1:] else self.term(node)

    def function(self, head: Node) -> tuple[str, tuple[Term, ...]]:
        """Return the name of a function, and the variables in its subscripts."""
        assert head.name
        if found := self.member(head):
            family, pieces = found
            return family if "#" in family else f"{family}_{'#' * len(pieces)}", tuple(
                map(self.term, pieces)
            )
        varying = [p for p in head.name.below if p.name and key_of(p) in self.survey.continuous]
        if not varying or len(varying) < len(head.name.below) or varying[0].value[0].isupper():
            return key_of(head), ()
        return f"{head.name.stem}_{'#' * len(varying)}", tuple(map(self.term, varying))

    def application(self, node: Node) -> Term:
        """Return an unknown function at its arguments."""
        head, (first, inner) = head_of(node), node.children
        assert head.name
        if first is not head and first.children[1].text.strip("{( )}") != "-1":
            return self._power(replace(node, children=(head, inner)), first.children[1])
        self.require_no_misspelling(head, inner)
        (name, indices), (marks, arguments) = self.function(head), self.arguments(inner)
        name += "^-1" * (first is not head) + marks
        return Term("apply", (*indices, *map(self.argument, arguments)), name)

    def require_no_misspelling(self, head: Node, inner: Node) -> None:
        """Refuse `lgo(x)`."""
        is_word = not is_letter(head.value) and not self.is_declared(head, "function")
        near = difflib.get_close_matches(head.value, operator.spellings(), 1, 0.6)
        if is_word and near:
            raise head.error(
                f"{head.value} is not a known function. Did you mean {near[0]}{inner.text}? If "
                f"not, declare `{head.value} function`."
            )

    def _cases(self, children: tuple[Node, ...]) -> Term:
        value, condition, *rest = children
        if condition.kind == "and" and not condition.children:
            return self.term(value)
        if not rest:
            return where(self.term(value), self.formula(condition))
        return call("ite", self.formula(condition), self.term(value), self._cases(tuple(rest)))

    def bound_over(self, op: str, body: Node, variable: Node, *rest: Term) -> Term:
        """Return a binder whose body is read with `variable` as its own."""
        assert variable.name
        own = self.variable(variable)
        if family := family_of(own):
            return self._over_member(op, self.term(body), variable, own, family, rest)
        own, key = var(f"{own.value}`r{self._depth}"), key_of(variable)
        outer = self.counting, self.flowing
        if op in ("sum", "product") or (op == "extreme" and key in _COUNTERS):
            self.counting |= {key}
        elif key in _TIMES:
            self.flowing |= {key}
        try:
            with self.within(self.defined, {**self.bound, key: own}):
                term = self.term(body)
        finally:
            self.counting, self.flowing = outer
        if op not in ("sum", "product") and "index" in term.ops:
            term = self._with_coordinates(term, key_of(variable), own)
        return bind(op, term, own, *rest)

    def _with_coordinates(self, body: Term, name: str, vector: Term) -> Term:
        """Where x is the variable, x_i is one of its coordinates, and so is no constant."""

        def rule(part: Term) -> Term | None:
            is_own = part.op == "index" and part.value == name
            if is_own and any(n.partition("`")[0] in self.survey.indices for n in part.free):
                return Term("apply", (vector, *part.args), "`at" + "#" * len(part.args))
            return None

        return rewrite(body, rule)

    def _over_member(
        self, op: str, body: Term, node: Node, own: Term, family: str, rest: tuple[Term, ...]
    ) -> Term:
        binder = bind(op, body, own, *rest)
        for part in parts(binder.args[0]):
            may_be_it = family_of(part) == family and "index" in (part.op, own.op)
            holds_it = part == var(family) or (part.op, part.value) == ("label", "...")
            if holds_it or (may_be_it and not _differ(part, own)):
                if op == "diff" and rest == (own,) and (slope := self.partial(body, own)):
                    return slope
                raise node.error(f"{part} may depend on {node.text}. Write its terms out.")
        return binder

    def partial(self, body: Term, member: Term) -> Term | None:
        """Return the derivative in one member of a term that holds others, if that is read."""
        return None

    def _range(self, node: Node) -> tuple[Node, tuple[Term, ...]]:
        """Return the body of a big operator, and its bounds or the label of its set."""
        body, variable, *rest = node.children
        if rest and rest[-1].kind == "such that":
            only = replace(rest.pop(), kind="indicator")
            joined = (body, only) if node.value == "sum" else (body, replace(only, bracketed=True))
            body = replace(node, kind="mul" if node.value == "sum" else "pow", children=joined)
        if len(rest) == 2:
            return body, tuple(map(self.end_of_range, rest))
        return body, self.range_of(variable, rest[0] if rest else None, node.value)

    def end_of_range(self, node: Node) -> Term:
        """Return a bound of a sum or an integral."""
        return self.term(node)

    def range_of(self, variable: Node, within: Node | None, kind: str) -> tuple[Term, ...]:
        """Return the bounds of a variable that is given a set or nothing, or a label for them.

        Only the label of a variable's whole range has no arguments.
        """
        assert variable.name
        if within is None or (
            within.name and within.name.base.lower() == variable.name.base.lower()
        ):
            return (label(variable.name.base.lower()),)
        space = within.children[0] if within.kind == "pow" else within
        if space.name and key_of(space) == "bb(R)" and kind == "integral":
            return (
                (-INFINITY, INFINITY) if space is within else (label(variable.name.base.lower()),)
            )
        return (self.label_of(within, ONE),)

    def label_of(self, node: Node, *marks: Term) -> Term:
        """Return the label of a set or a measure, which varies with the bound names in it."""
        names = (self.bound.get(key_of(leaf)) for leaf in _pieces(node))
        return label(node.text, *marks, *filter(None, names))

    def writes_out(self, count: int, body: Node) -> bool:
        """Say whether a sum with so many terms is written out."""
        nodes = list(body.walk())
        size = self._copies * count * len(nodes)
        if any(node.kind == "probability" or node.value in self.defined for node in nodes):
            if any(node.kind == "probability" for node in nodes):
                require_at_most(size, _MOST_WITH_CHANCES, "parts in a sum of probabilities")
            return size <= _MOST_WITH_CHANCES
        return size <= _MOST_WRITTEN_OUT

    def variable_of(self, node: Node) -> Node:
        """Return the variable of a big operator."""
        if not node.children[1].name:
            raise node.error(f"say what this runs over, as in \\{node.value}_{{k=0}}^{{n}}.")
        return node.children[1]

    def big(self, node: Node) -> Term:
        """Return a sum, a product, an integral, a limit or a maximum."""
        variable, op = self.variable_of(node), node.value
        node = replace(node, children=(node.children[0], variable, *node.children[2:]))
        if op not in ("sum", "product", "integral"):
            body, _, *rest = node.children
            place = [self.term(r) if op == "lim" else self.label_of(r) for r in rest]
            return self.bound_over("extreme", body, variable, label(op, *place))
        members = node.children[2].children if node.children[-1].kind == "set" else ()
        if members and op != "integral" and all(member.kind != "dots" for member in members):
            return self._over_members(node, members)
        body, ends = self._range(node)
        if len(ends) == 1:
            return self.bound_over(f"{op}_over", body, variable, *ends)
        first, last = map(whole, ends)
        is_plain = op != "integral" and not family_of(self.variable(variable))
        if not is_plain or first is None or last is None:
            return self.bound_over(op, body, variable, *ends)
        if not self.writes_out(max(0, last - first + 1), body):
            return self.bound_over(op, body, variable, *ends)
        terms, copies, counting = [], self._copies, self.counting
        self._copies, self.counting = (
            copies * max(1, last - first + 1),
            counting | {key_of(variable)},
        )
        try:
            for index in range(first, last + 1):
                with self.within(self.defined, {**self.bound, key_of(variable): num(index)}):
                    terms.append(self.term(body))
        finally:
            self._copies, self.counting = copies, counting
        return add(*terms) if op == "sum" else mul(*terms)

    def _over_members(self, node: Node, members: tuple[Node, ...]) -> Term:
        """Write out a sum or a product over a set that is listed, of numbers or of events."""
        key, terms = key_of(node.children[1]), []
        bound = {name: term for name, term in self.bound.items() if name != key}
        for member in dict.fromkeys(members):
            meaning = Meaning(member, self.defined, bound=self.bound)
            with self.within({**self.defined, key: meaning}, bound):
                terms.append(self.term(node.children[0]))
        return add(*terms) if node.value == "sum" else mul(*terms)

    def variable_of_gradient(self, body: Node) -> Node:
        """Return the variable of a ∇ that names none."""
        raise body.error("say what this gradient is in, as in \\nabla_x.")

    def derivative(self, node: Node) -> Term:
        """Return a derivative. One in a square, such as a variance, is by the chain rule."""
        body, *variables = node.children
        if node.value == "counted":
            order = whole(self.term(variables.pop()))
            if order is None or order < 0:
                raise node.error("write diff(f, x) or diff(f, x, n), for a whole number n.")
            require_at_most(order, MAX_DERIVATIVE_ORDER, "derivatives in a row")
            variables *= order
        if not variables:
            return self.term(body)
        by, *others = variables
        by = self.variable_of_gradient(body) if by.kind == "mark" else by
        is_square = by.kind == "pow" and by.children[1].value == "2"
        variable = by.children[0] if is_square else by
        if not variable.name:
            raise by.error(f"a derivative is in a variable, not in {by.text}.")
        at, meaning = self.name(variable), self.meaning_of(variable)
        if at.op not in ("var", "index") and not (
            isinstance(meaning, Meaning) and meaning.bound is not None
        ):
            raise node.error(
                "write diff(f, x) or diff(f, x, n), for a variable and a whole number."
            )
        inner = replace(node, value="", children=(body, *others))
        slope = self.bound_over("diff", inner if others else body, variable, at)
        if at.op == "var":
            needs = (_told_apart(name, at.value) for name in sorted(slope.free))
            slope = where(slope, *(need for need in needs if need is not None))
        return slope / (at * 2) if is_square else slope

    def _between(self, node: Node) -> Term:
        """Read [F(x)]_a^b. At an infinite end it is a limit."""
        body, _, *ends = node.children
        binder = self.bound_over("extreme", body, self.variable_of(node), ONE)
        values = [
            Term("extreme", (binder.args[0], label("lim", end)), binder.value)
            if "infinity" in end.ops
            else body_at(binder, end)
            for end in map(self.term, ends)
        ]
        return values[1] - values[0] if values[1:] else values[0]


def _pieces(tree: Node) -> Iterator[Node]:
    """Yield the names in a tree, and those in their subscripts."""
    for node in tree.walk():
        if node.name:
            yield node
            yield from (leaf for piece in node.name.below for leaf in _pieces(piece))


def _uses(tree: Node, name: str) -> bool:
    named = tree.named()
    return mentions(tree, name) or any(name in (key_of(n), n.name and n.name.stem) for n in named)


def _told_apart(first: str, second: str) -> Term | None:
    """Return i != j for the names x_i and x_j: only then is one constant as the other varies."""
    one, other = _SUBSCRIPTED.fullmatch(first), _SUBSCRIPTED.fullmatch(second)
    if not one or not other or one[1] != other[1]:
        return None
    left, right = one[2] or one[3], other[2] or other[3]
    pairs = list(zip(left, right, strict=True)) if len(left) == len(right) else [(left, right)]
    pairs = [(min(a, b), max(a, b)) for a, b in pairs if a != b]
    is_run = any(len(text) > 1 and not text.isdecimal() for pair in pairs for text in pair)
    if not pairs or is_run or any((a + b).isdecimal() for a, b in pairs):
        return None
    indices = ([num(int(text)) if text.isdecimal() else var(text) for text in p] for p in pairs)
    return any_of(*(relation(a, "!=", b) for a, b in indices))


def _differ(first: Term, second: Term) -> bool:
    """Say whether two members of a family are at indices a whole step apart, as x_t and x_{t-1}."""
    pairs = zip(first.args, second.args, strict=False)
    return any(b == a + step for a, b in pairs for step in (-2, -1, 1, 2))
