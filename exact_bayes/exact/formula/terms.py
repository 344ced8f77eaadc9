"""Terms and formulas that keep all that was typed.

SymPy turns x/x into 1 as it builds, and so loses the point where the term is undefined. These
constructors only do arithmetic on numbers.

What each `op` means is in the table of `operators`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import is_
from typing import Any

import sympy as sp
from flint import fmpq

from exact_bayes.exact.formula.operator import OPERATORS, RELATIONS, Sort, stem_of
from exact_bayes.exact.formula.printing import text
from exact_bayes.exact.limits import MAX_NUMBER_DIGITS, require_at_most

MAX_SIZE = 500_000
MAX_DEPTH = 150
_LARGEST_IFF = 10_000  # each side is written twice, so nesting doubles the size
MAX_BITS = MAX_NUMBER_DIGITS * 10 // 3

#: Each binds the variable that is its `value`, in its first argument.
BINDERS = frozenset(
    {"sum", "product", "integral", "forall", "every", "diff", "extreme"}
    | {"sum_over", "product_over", "integral_over"}
)
RATIONAL = frozenset(
    {"num", "var", "add", "mul", "inv", "where", "and", "or", "not", "integer", "defined"}
) | frozenset(RELATIONS)
#: Marks a `where` whose conditions are those of a closed form, and not of what it stands for.
SUFFICIENT = "sufficient"
_NO_NAMES = frozenset[str]()
_MOST_RECENT = 20_000
_RECENT: dict[int, Term] = {}  # by their hashes, so that each is worked out once


class Term:
    """An immutable node. `free` holds its free variables, `ops` the operations in it."""

    __slots__ = ("_hash", "args", "depth", "free", "kernels", "op", "ops", "size", "value")

    op: str
    args: tuple[Term, ...]
    value: Any
    size: int
    depth: int
    #: How many operations in it are not those of a rational function.
    kernels: int
    ops: frozenset[str]
    free: frozenset[str]
    _hash: int

    def __new__(cls, op: str, args: tuple[Term, ...] = (), value: Any = None) -> Term:
        """Equal terms are mostly one object, which makes them quick to compare."""
        # The numerator is doubled, since -1 has the hash of -2.
        key = hash((2 * int(value.p), int(value.q)) if op == "num" else (op, args, value))
        term = _RECENT.get(key)
        if term is None or term.op != op or term.args != args or term.value != value:
            if len(_RECENT) > _MOST_RECENT:
                _RECENT.clear()
            term = object.__new__(cls)
            term.op, term.args, term.value, term._hash = op, args, value, key
            size, depth, kernels, ops, free = 1, 0, 0, frozenset((op,)), _NO_NAMES
            for arg in args:
                size, kernels = size + arg.size, kernels + arg.kernels
                if arg.depth > depth:
                    depth = arg.depth
                if not arg.ops <= ops:
                    ops = arg.ops if ops <= arg.ops else ops | arg.ops
                if arg.free:
                    free = free | arg.free if free else arg.free
            if op not in RATIONAL:
                kernels += op != "pow" or whole(args[1]) is None
                if op in BINDERS:
                    free = (args[0].free - {value}).union(*(arg.free for arg in args[1:]))
            elif op == "var":
                free = frozenset((value,))
            if size > MAX_SIZE or depth >= MAX_DEPTH:
                require_at_most(size, MAX_SIZE, "parts in a claim, once written out")
                require_at_most(depth + 1, MAX_DEPTH, "levels of nesting in a claim")
            term.size, term.depth, term.kernels = size, depth + 1, kernels
            term.ops, term.free = ops, free
            _RECENT[key] = term
        return term

    @property
    def sort(self) -> Sort:
        """What kind of thing the term stands for."""
        sort = OPERATORS[self.op].sort
        if sort is not Sort.INHERITED:
            return sort
        inner = self.args[0].sort
        return Sort.NUMBER if inner is Sort.RANDOM else inner

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Term)
            and self._hash == other._hash
            and (self.op, self.value, self.args) == (other.op, other.value, other.args)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.op, self.args, self.value)

    def __repr__(self) -> str:
        return text(self)

    def __add__(self, other: Term | int) -> Term:
        return add(self, _term(other))

    def __sub__(self, other: Term | int) -> Term:
        return add(self, -other if isinstance(other, Term) else num(-other))

    def __rsub__(self, other: int) -> Term:
        return add(num(other), -self)

    def __mul__(self, other: Term | int) -> Term:
        return mul(self, _term(other))

    def __truediv__(self, other: Term | int) -> Term:
        return mul(self, inv(_term(other)))

    def __neg__(self) -> Term:
        return Term("num", (), -self.value) if self.op == "num" else mul(_SMALL[-1], self)

    def __pow__(self, other: Term | int) -> Term:
        return power(self, _term(other))


_SMALL = {k: Term("num", (), fmpq(k)) for k in range(-10, 101)}


def num(value: int | fmpq, denominator: int = 1) -> Term:
    """Return a rational number."""
    if denominator != 1:
        return Term("num", (), fmpq(value) / denominator)
    if type(value) is int:
        return _SMALL.get(value) or Term("num", (), fmpq(value))
    return Term("num", (), fmpq(value))


def var(name: str) -> Term:
    """Return a real variable."""
    return Term("var", (), name)


def _term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else num(value)


def whole(term: Term) -> int | None:
    """Return the value of a term that is a literal integer."""
    return int(term.value.p) if term.op == "num" and term.value.q == 1 else None


def bits(value: fmpq) -> int:
    """Return the length of the longer of numerator and denominator."""
    return int(value.height_bits())


def _require_bits(count: int) -> None:
    require_at_most(count * 3 // 10, MAX_NUMBER_DIGITS, "digits in a number of a claim")


def _gather(op: str, terms: Iterable[Term], neutral: int) -> Term:
    numbers: list[Term] = []
    others: list[Term] = []
    for term in terms:
        for part in term.args if term.op == op else (term,):
            (numbers if part.op == "num" else others).append(part)
    number = numbers[0] if numbers else _SMALL[neutral]
    if len(numbers) > 1:
        constant = number.value
        for part in numbers[1:]:
            constant = constant + part.value if op == "add" else constant * part.value
            if constant.height_bits() > MAX_BITS:
                _require_bits(bits(constant))
        number = Term("num", (), constant)
    if not others:
        return number
    if numbers and number.value != neutral:
        others.insert(0 if op == "mul" else len(others), number)
    return others[0] if len(others) == 1 else Term(op, tuple(others))


def add(*terms: Term) -> Term:
    """Return a sum."""
    return _gather("add", terms, 0)


def mul(*terms: Term) -> Term:
    """Return a product. A factor of 0 does not swallow the others, which may be undefined."""
    return _gather("mul", terms, 1)


def inv(term: Term) -> Term:
    """Return a reciprocal."""
    return (
        Term("num", (), 1 / term.value) if term.op == "num" and term.value else Term("inv", (term,))
    )


def power(base: Term, exponent: Term) -> Term:
    """Return a power. A negative base needs a whole exponent, and 0^0 is 1."""
    count = whole(exponent)
    if count == 1:
        return base
    if count is not None and count < 0:
        return inv(power(base, num(-count)))
    if count is not None and base.op == "num":
        if base.value in (0, 1, -1):
            return num(base.value ** (count and 2 - count % 2))
        _require_bits((bits(base.value) - 1) * count)
        return num(base.value**count)
    return Term("pow", (base, exponent))


def call(op: str, *args: Term) -> Term:
    """Return a function at its arguments."""
    return Term(op, args)


def where(value: Term, *needs: Term) -> Term:
    """Return `value`, defined only where `needs` hold."""
    return call("where", value, all_of(*needs)) if needs else value


def provided(value: Term, *needs: Term) -> Term:
    """Return a closed form that holds where `needs` do, of a term that may do without them."""
    return Term("where", (value, all_of(*needs)), SUFFICIENT) if needs else value


def interval(low: fmpq, high: fmpq, name: str) -> Term:
    """Return a number of which it is only known that it lies from `low` to `high`."""
    return Term("ball", (num(low + high, 2), num(high - low, 2)), name)


def indexed(name: str, indices: tuple[Term, ...]) -> Term:
    """Return a member of a family. At literal indices it is a plain variable."""
    if all(whole(index) is not None for index in indices):
        return var(member_name(name, (index.value for index in indices)))
    return Term("index", indices, name)


def member_name(name: str, indices: Iterable[object]) -> str:
    """Return the name of one member of a family."""
    return f"{name}[{', '.join(map(str, indices))}]"


def family_of(term: Term) -> str | None:
    """Return the name of the family, if a term is a member of one."""
    is_member = term.op == "index" or (term.op == "var" and term.value.endswith("]"))
    return term.value.partition("[")[0] if is_member else None


def member_indices(name: str) -> list[int]:
    """Return the indices in a name made by `member_name`."""
    parts = name.partition("[")[2].removesuffix("]").split(", ")
    return [int(part) for part in parts if part.removeprefix("-").isdecimal()]


def indices_of(member: Term) -> tuple[Term, ...]:
    """Return the indices of a member of a family, be they numbers or not."""
    return member.args or tuple(map(num, member_indices(member.value)))


def is_whole_range(over: tuple[Term, ...]) -> bool:
    """Say whether the bounds or the set of a sum or an integral are all of its variable's range."""
    return over == (-INFINITY, INFINITY) or (len(over) == 1 and not over[0].args)


def relation(left: Term, op: str, right: Term | int = 0) -> Term:
    """Return a comparison."""
    return Term(op, (left, _term(right)))


def _connect(op: str, formulas: Iterable[Term]) -> Term:
    parts = tuple(part for f in formulas for part in (f.args if f.op == op else (f,)))
    return parts[0] if len(parts) == 1 else Term(op, parts)


def all_of(*formulas: Term) -> Term:
    """Return a conjunction."""
    return _connect("and", formulas)


def any_of(*formulas: Term) -> Term:
    """Return a disjunction."""
    return _connect("or", formulas)


def conjuncts(formula: Term) -> tuple[Term, ...]:
    """Return the formulas that a conjunction joins."""
    return formula.args if formula.op == "and" else (formula,)


def negation(formula: Term) -> Term:
    """Return the opposite of a formula, with `not` pushed as far in as it goes."""
    if formula.op in RELATIONS:
        signs = {-1, 0, 1} - RELATIONS[formula.op]
        return Term(next(op for op in RELATIONS if RELATIONS[op] == signs), formula.args)
    if formula.op in ("and", "or"):
        return _connect("or" if formula.op == "and" else "and", map(negation, formula.args))
    if formula.op == "defined":
        return negation(formula.args[0])
    return formula.args[0] if formula.op == "not" else Term("not", (formula,))


def connect(kind: str, formulas: list[Term]) -> Term:
    """Join formulas, or events, by and, or, not, implies or iff."""
    match kind:
        case "and":
            return all_of(*formulas)
        case "or":
            return any_of(*formulas)
        case "not":
            return negation(formulas[0])
        case "implies":
            return any_of(negation(formulas[0]), formulas[1])
    require_at_most(sum(f.size for f in formulas), _LARGEST_IFF, "parts in the sides of 'iff'")
    pairs = zip(formulas, formulas[1:] + formulas[:1], strict=True)
    return all_of(*(any_of(negation(a), b) for a, b in pairs))


def between(low: Term, middle: Term, high: Term) -> list[Term]:
    """Return the premises that `middle` is a whole number from `low` to `high`."""
    return [call("integer", middle), relation(low, "<=", middle), relation(middle, "<=", high)]


def gap(formula: Term) -> Term:
    """Return the side of a relation that it holds to be larger, minus the other."""
    left, right = formula.args
    return right - left if formula.op in ("<", "<=") else left - right


ZERO, ONE, HALF = num(0), num(1), num(1, 2)
PI = Term("const", (), sp.pi)
E = Term("exp", (ONE,))
INFINITY = Term("infinity")
TRUE, FALSE = Term("and"), Term("or")
_CONSTRUCTORS: dict[str, Callable[..., Term]] = {
    "add": add,
    "mul": mul,
    "inv": inv,
    "pow": power,
    "and": all_of,
    "or": any_of,
}


def rebuilt(term: Term, args: tuple[Term, ...]) -> Term:
    """Return `term` with other arguments."""
    if len(args) == len(term.args) and all(map(is_, args, term.args)):
        return term
    if term.op == "index":
        return indexed(term.value, args)
    if term.op in _CONSTRUCTORS:
        return _CONSTRUCTORS[term.op](*args)
    return Term(term.op, args, term.value)


def rewrite(term: Term, rule: Callable[[Term], Term | None]) -> Term:
    """Replace each outermost part for which `rule` returns a term."""
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        found = done.get(part)
        if found is None:
            found = done[part] = rule(part) or rebuilt(part, tuple(map(visit, part.args)))
        return found

    return visit(term)


def substitute(term: Term, values: Mapping[str, Term]) -> Term:
    """Put terms for free variables. A bound variable that would capture one is renamed."""

    def rule(part: Term) -> Term | None:
        if part.free.isdisjoint(values):
            return part
        if part.op not in BINDERS:
            return values[part.value] if part.op == "var" else None
        body, *bounds = part.args
        inner = {name: values[name] for name in body.free & values.keys() if name != part.value}
        name, taken = part.value, body.free.union(*(value.free for value in inner.values()))
        if any(name in value.free for value in inner.values()):
            while name in taken:
                name += "+"
            inner[part.value] = var(name)
        return Term(
            part.op, (substitute(body, inner), *(substitute(b, values) for b in bounds)), name
        )

    return rewrite(term, rule)


def bind(op: str, body: Term, variable: Term, *rest: Term) -> Term:
    """Return a binder over a variable, or over one member of a family, as in the integral dx_i."""
    stem = stem_of(variable.value).partition("[")[0]
    name = f"{stem}`{body.depth}"  # no binder inside has this name, as each is less deep
    while name in body.free:
        name += "+"
    if variable.op == "var":
        return Term(op, (substitute(body, {variable.value: var(name)}), *rest), name)

    def rule(part: Term) -> Term | None:
        if part.op in BINDERS and part.value in variable.free:
            return part
        return var(name) if part == variable else None

    return Term(op, (rewrite(body, rule), *rest), name)


def body_at(binder: Term, index: Term) -> Term:
    """Return the body of a sum, or the like, at one value of its variable."""
    return substitute(binder.args[0], {binder.value: index})


def parts(term: Term, closed: bool = False) -> Iterator[Term]:
    """Yield each distinct part once, outer ones first; if `closed`, not those under a binder."""
    seen, pending = set(), [term]
    while pending:
        part = pending.pop()
        if part not in seen:
            seen.add(part)
            yield part
            pending.extend(reversed(part.args[1:] if closed and part.op in BINDERS else part.args))


def depends_on(term: Term, names: frozenset[str]) -> bool:
    """Say whether a term holds one of these variables, or a member of one that is a family."""
    return not term.free.isdisjoint(names) or any(family_of(part) in names for part in parts(term))


def fresh(stem: str, *terms: Term) -> Term:
    """Return a variable that is not free in `terms`, and that no user or binder can have named."""
    taken = frozenset().union(*(term.free for term in terms))
    names = (f"{stem}`'{count}" for count in range(len(taken) + 1))
    return var(next(name for name in names if name not in taken))
