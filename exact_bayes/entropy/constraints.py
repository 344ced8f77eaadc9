"""Read linear constraints on cells, events, conditional probabilities and expectations."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy as sp
from flint import fmpq
from sympy import Expr, Symbol

from exact_bayes.data.inputs import Data
from exact_bayes.data.reading import is_collection
from exact_bayes.entropy.events import CellEvents
from exact_bayes.entropy.substitution import Substitution, symbols_in
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.expression import read_expression
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.spelling import is_letter, name_key
from exact_bayes.exact.formula.statement import Relation, read_statement
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.linear import ONE, ZERO, Row, Scalar, has_symbols, scalar, to_expr
from exact_bayes.exact.literals import short_ratio
from exact_bayes.exact.logic import AllOf
from exact_bayes.exact.names import is_among, near_names
from exact_bayes.exact.numbers import read_number

MAX_CONSTRAINTS = 250
_LONGEST_WRITTEN_OUT = 12  # terms in a sum of cells; SymPy is slow to build a longer one
_PLAIN = re.compile(
    r"(?:P\((?P<event>[A-Za-z]\w*)\)|p\[(?P<place>0|[1-9]\d*)\]|(?P<cell>[A-Za-z]\w*))"
    r" *(?P<op>[<>]=?|=) *(?P<number>[\d.][\d./%]*)",
    re.ASCII,
)

#: A relation as text or in SymPy, a mapping of event -> probability, or a sequence of those.
ConstraintLike: TypeAlias = str | sp.Basic | Data


@dataclass(frozen=True)
class LinearConstraint:
    """That the sum of weights[j] * x[j] is `=`, `<=` or `<` the bound.

    `divisors` are the weights of sums that it divides by, and which so must not be 0.
    """

    text: str
    weights: tuple[Scalar, ...]
    op: str
    bound: Scalar
    divisors: tuple[tuple[Scalar, ...], ...] = ()

    @property
    def symbols(self) -> set[Symbol]:
        return symbols_in((*self.weights, self.bound, *(w for row in self.divisors for w in row)))

    def subs(self, values: Substitution) -> LinearConstraint:
        """Return the constraint with values put in, which its text then lists."""
        own = {name_key(symbol.name) for symbol in self.symbols}
        used = Substitution({name: v for name, v in values.values.items() if name in own})
        what = f"the constraint {self.text!r}"
        return LinearConstraint(
            f"{self.text} with {used}" if used.values else self.text,
            tuple(values.scalar(weight, what) for weight in self.weights),
            self.op,
            values.scalar(self.bound, what),
            tuple(values.chances(row, f"the divisor of {what}") for row in self.divisors),
        )


class _Sum(sp.Dummy):
    """A long sum of cells, which prints as it was typed."""

    def _sympystr(self, printer: object) -> str:
        return str(self.name)


class Cells:
    """The reader of constraints on some cells, each of which is known by its name or as p[name].

    `probability`, if given, replaces the reading of events: it gives an event's probability within
    each cell. With `new_symbols`, a letter that is compared with P(...) or E(...) is a symbol.
    """

    def __init__(
        self,
        events: CellEvents,
        symbols: Iterable[Symbol] = (),
        probability: Callable[[Node], Row] | None = None,
        new_symbols: bool = False,
    ) -> None:
        self.events, self.names = events, events.names
        self.probability, self.new_symbols = probability or events.indicator, new_symbols
        self.parameters = [symbol for symbol in symbols if symbol.name not in events.places]
        self._counts_cells = probability is None
        self.divisors: list[Expr] = []
        self.sums: dict[Symbol, Row] = {}
        self.places: dict[Symbol, int] = {}  # filled when `cells` is first read

    @cached_property
    def cells(self) -> list[Symbol]:
        """A symbol for each cell. A constraint on long sums alone needs none."""
        self.places = {Symbol(_spelling(name)): place for place, name in enumerate(self.names)}
        if len(self.places) < len(self.names):
            raise InputError("Two cells are spelt alike, so constraints cannot tell them apart.")
        return list(self.places)

    @cached_property
    def aliases(self) -> dict[Symbol, Expr]:
        pairs = zip(self.names, self.cells, strict=True)
        return {Symbol(f"p[{name}]"): cell for name, cell in pairs if isinstance(name, str)} | {
            Symbol(part): sp.Add(*(self.cells[place] for place in places))
            for part, places in self.events.parts.items()
            if isinstance(part, str) and places
        }

    def _sum(self, weights: Row, label: str) -> Expr:
        """Return a weighted sum of the cells or, if it is long, a symbol that stands for it."""
        if sum(map(bool, weights)) <= _LONGEST_WRITTEN_OUT:
            pairs = zip(weights, self.cells, strict=True)
            return sp.Add(*(to_expr(weight) * cell for weight, cell in pairs if weight))
        symbol = next((s for s, row in self.sums.items() if row == weights), None) or _Sum(label)
        self.sums[symbol] = weights
        return symbol

    def _divided(self, above: Expr, given: Node | None) -> Expr:
        if given is None:
            return above
        below = self._sum(self.probability(given), f"P({given.text})")
        if below == 0:
            raise given.error(f"{given.text} cannot happen, so nothing is conditional on it.")
        self.divisors.append(below)
        return above / below

    def _probability(self, event: Node, given: Node | None) -> Expr:
        joint = event if given is None else Node("and", children=(event, given))
        label = event.text if given is None else f"({event.text}) and ({given.text})"
        return self._divided(self._sum(self.probability(joint), f"P({label})"), given)

    def _expectation(self, quantity: Node, *extra: Node) -> Expr:
        variables = self.events.variables
        if extra or not variables:
            raise quantity.error(
                "E(...) takes one formula in X, where the cells are numbers, or in the names given "
                "with variables=."
            )
        quantity, given = quantity.children if quantity.kind == "given" else (quantity, None)
        formula = read_expression(quantity, [*variables, *self.parameters], closed=True)
        text = quantity.text
        if given is None:
            values = self.events.values(formula, text, range(len(self.names)))
        else:
            values = list(self.probability(given))
            inside = [place for place, weight in enumerate(values) if weight]
            for place, value in zip(inside, self.events.values(formula, text, inside), strict=True):
                values[place] *= value
        label = text if given is None else f"{text}; {given.text}"
        return self._divided(self._sum(values, f"E({label})"), given)

    def read(self, sources: Iterable[Any]) -> tuple[LinearConstraint, ...]:
        """Read text, SymPy relations, mappings of event -> probability, and lists of those."""
        read: list[LinearConstraint] = []
        for source in sources:
            if isinstance(source, Mapping):
                read += [self._fixed(event, value) for event, value in source.items()]
            elif is_collection(source):
                read += self.read(source)
            else:
                plain = self._plain(source)
                read += [plain] if plain else self._statement(source)
            require_at_most(len(read), MAX_CONSTRAINTS, "constraints")
        return tuple(read)

    def _members(self, name: Any) -> Collection[int]:
        """Return the cells of an event whose name is one word, or else none."""
        is_word = isinstance(name, str) and name.isidentifier()
        return self.events.named_by(name) if is_word and self._counts_cells else ()

    def _bound(self, cells: Collection[int], op: str, bound: fmpq, text: str) -> LinearConstraint:
        side = -ONE if op[0] == ">" else ONE
        weights = [ZERO] * len(self.names)
        for cell in cells:
            weights[cell] = side
        return LinearConstraint(text, tuple(weights), op.replace(">", "<"), side * bound)

    def _plain(self, source: Any) -> LinearConstraint | None:
        """Read a bound on one name without the grammar, which takes longer than the solving."""
        found = _PLAIN.fullmatch(source) if isinstance(source, str) else None
        if not (found and (ratio := short_ratio(found["number"]))):
            return None
        name = int(found["place"]) if found["place"] else found["cell"]
        is_cell = name is not None and name in self.events.places
        is_cell = is_cell and f"p[{name}]" not in self.events.places
        cells = [self.events.places[name]] if is_cell else self._members(found["event"])
        return self._bound(cells, found["op"], fmpq(*ratio), source) if cells else None

    def _fixed(self, event: Any, value: object) -> LinearConstraint:
        self.divisors = []
        right = read_number(value, f"the probability of {event!r}")
        is_cell = is_among(event, self.events.places)
        cells = [self.events.places[event]] if is_cell else self._members(event)
        if cells and right.is_Rational:
            return self._bound(cells, "=", scalar(right), f"P({event}) = {right}")
        if is_cell:
            left = self.cells[self.events.places[event]]
        else:
            left = read_expression(f"P({event})", closed=True, probability=self._probability)
        if right.free_symbols:
            right = read_expression(right, self.parameters)
        return self._linear(Relation(left, "=", right), f"P({event}) = {right}")

    def _scope(self, source: Any) -> tuple[Any, list[Symbol]]:
        """Return a constraint, parsed if it is text, and the symbols that it may use."""
        if isinstance(source, str):
            words = {name for name in (*self.names, *self.events.parts) if isinstance(name, str)}
            source = parse(source, ["E"], [*words, *(symbol.name for symbol in self.parameters)])
            names = list(_outside_probabilities(source))
            if not any(names):
                return source, self.parameters
            if self.new_symbols and "" in names:
                taken = [
                    *map(_spelling, self.names),
                    *words,
                    *self.events.named,
                    *self.events.variables,
                ]
                if all(_is_new_letter(name, taken) for name in names if name):
                    for name in filter(None, names):
                        self.parameters += read_expression(name, self.parameters).free_symbols
        return source, [*self.aliases, *self.cells, *self.parameters]

    def _statement(self, source: Any) -> list[LinearConstraint]:
        self.divisors = []
        statement = read_statement(
            *self._scope(source),
            closed=True,
            probability=self._probability,
            calls={"E": self._expectation},
        )
        if isinstance(statement, AllOf):  # a divisor is seen to by `_linear`
            typed = [p for p in statement.parts if not getattr(p, "is_condition", False)]
            statement = typed[0] if len(typed) == 1 else AllOf(tuple(typed))
        if isinstance(statement, Relation):
            return [self._linear(statement, source if isinstance(source, str) else str(statement))]
        if not (
            isinstance(statement, AllOf) and all(isinstance(p, Relation) for p in statement.parts)
        ):
            raise InputError(f"The constraint {source!r} has alternatives. Solve for each in turn.")
        return [self._linear(part, str(part)) for part in statement.parts]  # type: ignore[arg-type]

    def _weights(self, expr: Expr, text: str) -> tuple[tuple[Scalar, ...], Expr]:
        parts: dict[Expr, Expr] = {}
        for term in sp.Add.make_args(expr if _is_sum(expr) else sp.expand_mul(expr)):
            cells = list(filter(self._is_unknown, term.free_symbols))
            weight, cell = sp.S.One, term
            if cells != [term]:
                weight, cell = (
                    term.as_independent(*cells, as_Add=False) if cells else (term, weight)
                )
            if cells and not self._is_unknown(cell):
                raise InputError(
                    f"The constraint {text!r} is not linear in the probabilities. Only sums, "
                    "and one conditional probability against a number, keep the minimum unique."
                )
            parts[cell] = parts.get(cell, sp.S.Zero) + weight
        weights = [ZERO] * len(self.names)
        for cell, weight in parts.items():
            if cell in self.places:
                weights[self.places[cell]] += scalar(weight)
            elif cell in self.sums and (times := scalar(weight)):
                row = self.sums[cell] if times == 1 else [times * w for w in self.sums[cell]]
                weights = (
                    [a + b for a, b in zip(weights, row, strict=True)] if any(weights) else [*row]
                )
        return tuple(weights), parts.get(sp.S.One, sp.S.Zero)

    def _is_unknown(self, term: Expr) -> bool:
        return term in self.places or term in self.sums

    def _linear(self, relation: Relation, text: str) -> LinearConstraint:
        if relation.op == "!=":
            raise InputError(f"The constraint {text!r} cannot be used. Write =, <= or >=.")
        gap = (relation.left - relation.right).xreplace(self.aliases if self.places else {})
        gap = -gap if relation.op[0] == ">" else gap
        divisors = list(self.divisors)
        reciprocals = (power.base for power in gap.atoms(sp.Pow) if power.exp == -1)
        below = {base for base in reciprocals if any(map(self._is_unknown, base.free_symbols))}
        if len(below) == 1:
            divisors.append(divisor := below.pop())
            gap = sp.Add(*(term * divisor for term in sp.Add.make_args(gap)))
        lines = [self._weights(divisor, text) for divisor in dict.fromkeys(divisors)]
        positive = tuple(tuple(w + scalar(c) for w in weights) for weights, c in lines)
        if any(w < 0 for weights in positive for w in weights if not has_symbols([w])):
            raise InputError(f"The constraint {text!r} divides by something that may be negative.")
        weights, constant = self._weights(gap, text)
        return LinearConstraint(
            text, weights, relation.op.replace(">", "<"), scalar(-constant), positive
        )


def _is_sum(expr: Expr) -> bool:
    return all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(expr))


def _spelling(name: Hashable) -> str:
    if isinstance(name, str):
        return name
    return f"p[{', '.join(map(str, name)) if isinstance(name, tuple) else name}]"


def _outside_probabilities(node: Node) -> Iterator[str]:
    """Yield "" for each P(...) and E(...), and each name that stands outside them."""
    if node.kind == "probability" or (node.kind, node.value) == ("call", "E"):
        yield ""
    elif node.name:
        yield node.value
    else:
        for child in node.children:
            yield from _outside_probabilities(child)


def _is_new_letter(name: str, taken: Iterable[object]) -> bool:
    """Is this one letter, and neither a name in use nor another member of its numbered family?"""

    def family(text: object) -> str:
        return re.sub(r"_.*|\d+$", "_", name_key(str(text))).casefold()

    return is_letter(name) and family(name) not in map(family, taken)


def parameters_in(sources: Iterable[Any], names: Sequence[Hashable]) -> set[Symbol]:
    """Return the symbols of SymPy constraints that do not look like misspelt cells."""
    found: set[Symbol] = set()
    for source in sources:
        if isinstance(source, list | tuple):
            found |= parameters_in(source, names)
        for symbol in getattr(source, "free_symbols", ()):
            spellings = list(map(_spelling, names))
            if _is_new_letter(symbol.name, spellings) or not near_names(symbol.name, spellings):
                found.add(symbol)
    return found
