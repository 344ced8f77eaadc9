"""Values of matrices, random variables and densities, in small exact models.

Entries, outcomes and weights are values of the point, which draws them as they are asked for.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from flint import arb, arb_mat, fmpq, fmpq_mat

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.language.notation import density, letter_of
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.operators.matrices import Size, shape_of
from exact_bayes.exact.formula.operators.probability import NOTHING
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    Term,
    body_at,
    member_name,
    num,
    parts,
    rewrite,
    var,
)
from exact_bayes.exact.formula.values import Undefined, Value, is_whole

if TYPE_CHECKING:
    from exact_bayes.checking.language.evaluate import Evaluator

Matrix = Any  # an fmpq_mat, or an arb_mat
_LARGEST_SIZE = 6
_MOST_OUTCOMES = 256
_MOST_VARIABLES = 5
#: The name of the value that says how many outcomes each independent source of chance has.
OUTCOMES = "equally likely outcomes"


def _matrix(rows: Sequence[Sequence[Value]]) -> Matrix:
    is_exact = all(isinstance(entry, fmpq) for row in rows for entry in row)
    return (fmpq_mat if is_exact else arb_mat)([list(row) for row in rows])


def _agreeing(*values: Any) -> Sequence[Any]:
    """Return numbers and matrices that are all exact, or else all balls."""
    if all(isinstance(value, fmpq | fmpq_mat) for value in values):
        return values
    return [arb_mat(v) if isinstance(v, fmpq_mat | arb_mat) else arb(v) for v in values]


def plus(first: Any, second: Any) -> Any:
    """Add two numbers, or two matrices."""
    first, second = _agreeing(first, second)
    return first + second


def _times(first: Any, second: Any) -> Any:
    first, second = _agreeing(first, second)
    return first * second


def _choice(at: Evaluator, name: str, options: Sequence[int]) -> int:
    """Return a small whole number of the model, which the point chooses on first use."""
    if name not in at.point.values:
        at.point.values[name] = fmpq(options[at.point.choice(len(options))])
    value = at.value(var(name))
    if not is_whole(value) or not min(options) <= value <= _LARGEST_SIZE:
        raise Undefined
    return int(value.p)


def _size(at: Evaluator, size: Size) -> int:
    return (
        size
        if isinstance(size, int)
        else _choice(at, size, (at.point.size,) if at.point.size else (2, 3))
    )


def _name_of(at: Evaluator, term: Term) -> str:
    if term.op == "random":
        if term.value not in at.outcome:
            raise TooHard
        return f"{_name_of(at, term.args[0])}(ω{at.outcome[term.value] + 1})"
    if term.op == "index":
        return member_name(term.value, map(at.value, term.args))
    if term.op == "var" and "`" in term.value:  # the variable of an integral
        raise TooHard
    return str(term.value)


def _named_matrix(at: Evaluator, term: Term) -> Matrix:
    name, structure = _name_of(at, term.args[0]), term.value.structure
    rows, columns = (range(1, _size(at, size) + 1) for size in shape_of(term))
    if structure == "probe":
        place = _choice(at, name, rows)
        return _matrix([[fmpq(row == place)] for row in rows])

    def entry(i: int, j: int) -> str:
        is_symmetric = structure in ("symmetric", "definite")
        indices = sorted((i, j)) if is_symmetric else (i, j) if len(columns) > 1 else (i,)
        if name.isalnum():
            return member_name(name, indices)  # the members of its family are its entries
        return f"{name}({', '.join(map(str, indices))})"

    if structure == "definite" and entry(1, 1) not in at.point.values:
        for i in rows:  # a dominant diagonal makes it so
            at.point.values[entry(i, i)] = (
                1
                + sum(abs(at.value(var(entry(i, j)))) for j in rows if j != i)
                + abs(at.point.drawn())
            )
    entries = [[at.value(var(entry(i, j))) for j in columns] for i in rows]
    minors = (_matrix([row[:k] for row in entries[:k]]).det() for k in rows)
    if structure == "definite" and not all(minor > 0 for minor in minors):
        raise Undefined
    return _matrix(entries)


def _filled(at: Evaluator, term: Term) -> Matrix:
    rows, columns = (range(_size(at, size)) for size in shape_of(term))
    if term.op == "identity":
        return _matrix([[fmpq(i == j) for j in columns] for i in rows])
    return _matrix([[at.value(term.args[0]) for _ in columns] for _ in rows])


def _joined(join: Callable[[Any, Any], Any]) -> Callable[[Evaluator, Term], Any]:
    def evaluate(at: Evaluator, term: Term) -> Any:
        result, *rest = map(at.value, term.args)
        for value in rest:
            result = join(result, value)
        return result

    return evaluate


def _operand(at: Evaluator, term: Term) -> Any:
    """Return the matrix that an operator acts on. In a density or an index, none has a shape."""
    if term.args[0].sort is not Sort.MATRIX:
        raise TooHard
    return at.value(term.args[0])


def _inverse(at: Evaluator, term: Term) -> Matrix:
    try:
        return _operand(at, term).inv()
    except ZeroDivisionError:
        raise Undefined from None


def _trace(at: Evaluator, term: Term) -> Value:
    matrix = _operand(at, term)
    return sum((matrix[i, i] for i in range(matrix.nrows())), fmpq(0))


def outcomes(at: Evaluator, term: Term) -> Iterator[Evaluator]:
    """Yield an evaluator at each outcome of the sources of chance in a term."""
    axes = sorted({part.value for part in parts(term) if part.op == "random"})
    count = _choice(at, OUTCOMES, (2, 3, 4) if len(axes) < 3 else (2,))
    at.budget.allow(count ** len(axes), _MOST_OUTCOMES, _MOST_OUTCOMES)
    for chosen in itertools.product(range(count), repeat=len(axes)):
        yield at.at_outcome({**at.outcome, **dict(zip(axes, chosen, strict=True))})


def _exact(value: Any) -> str:
    if not isinstance(value, fmpq | fmpq_mat):
        raise TooHard
    return str(value)


def _expectation(at: Evaluator, term: Term) -> Any:
    body, given = term.args
    if any(item.sort is Sort.PART or "random" not in item.ops for item in given.args):
        at.point.guessed = True  # a label says that the law is not just any

    def fits(other: Evaluator, item: Term) -> bool:
        if item.sort is Sort.PART:
            return True
        if item.sort is not Sort.FORMULA:
            return _exact(other.value(item)) == _exact(at.value(item))
        if (holds := other.truth(item)) is None:
            raise TooHard
        return holds

    values = [
        o.value(body) for o in outcomes(at, term) if all(fits(o, item) for item in given.args)
    ]
    if not values:
        raise Undefined
    total = values[0]
    for value in values[1:]:
        total = plus(total, value)
    return _times(total, fmpq(1, len(values)))


def _entropy(at: Evaluator, term: Term) -> Value:
    if term.value != "H":  # that of a density has no finite model
        at.point.guessed = True
    counts = Counter(tuple(_exact(o.value(arg)) for arg in term.args) for o in outcomes(at, term))
    shares = [fmpq(count, counts.total()) for count in counts.values()]
    return sum((-share * arb(share).log() for share in shares if share != 1), fmpq(0))


def _density(at: Evaluator, term: Term) -> Value:
    """Each variable takes the values 0 and 1, and each joint outcome has a weight."""
    letter, names = term.value, at.point.variables.get(term.value, ())
    cells: list[dict[str, Value]] = []
    for side in (term.args[0].args + term.args[1].args, term.args[1].args):
        if len(names) > _MOST_VARIABLES or any(s.value not in names or s.args[1:] for s in side):
            raise TooHard
        cells.append({slot.value: at.value(slot.args[0]) for slot in side})
        if len(cells[-1]) < len(side) or not all(
            v in (0, 1) and is_whole(v) for v in cells[-1].values()
        ):
            raise Undefined

    def weight(cell: dict[str, Value]) -> Value:
        total = fmpq(0)
        for bits in itertools.product((0, 1), repeat=len(names)):
            joint = dict(zip(names, bits, strict=True))
            if all(joint[name] == value for name, value in cell.items()):
                spelt = ", ".join(f"{name} = {bit}" for name, bit in joint.items())
                if not (share := at.value(var(f"weight of {letter}({spelt})"))) > 0:
                    raise Undefined
                total += share
        return total

    return weight(cells[0]) / weight(cells[1])


def independent_in_densities(at: Evaluator, formula: Term) -> bool | None:
    """Say whether the weights of a model make variables independent, if they are all its own."""
    names = {letter_of(name): name for name in at.point.variables.get("p", ())}
    *groups, given = ([letter_of(name) for name in group.free] for group in formula.args)
    used = [name for group in (*groups, given) for name in group]
    if len(at.point.variables) > 1 or not names.keys() >= set(used):
        return None
    for bits in itertools.product((ZERO, ONE), repeat=len(used)):
        cell = dict(zip(used, bits, strict=True))
        below = {names[name]: cell[name] for name in given}
        joint, *each = (
            _density(at, density({names[n]: cell[n] for n in group if n not in given}, below))
            for group in (used, *groups)
        )
        if not all(isinstance(value, fmpq) for value in (joint, *each)):
            return None
        if joint != math.prod(each):
            return False
    return True


def _over_a_variable(at: Evaluator, term: Term) -> Value:
    """Add over 0 and 1. That is an integral too, of densities that are constant on two cells."""
    slots = [p for p in parts(term.args[0]) if p.op == "slot" and p.args[0] == var(term.value)]
    at.point.guessed |= not slots or bool(term.args[1].args)  # the set may be any other
    at.point.guessed |= term.op == "integral_over" and term.value in _outside_slots(term.args[0])
    return plus(*(at.value(body_at(term, num(value))) for value in (0, 1)))


def _outside_slots(term: Term) -> frozenset[str]:
    if "slot" not in term.ops:
        return term.free
    return frozenset().union(*map(_outside_slots, term.args if term.op != "slot" else ()))


def drawn_at_once(term: Term) -> frozenset[str]:
    """Return the free variables of a term that are plain numbers, and so have one value each."""
    if term.ops.isdisjoint(("random", "matrix")):
        return term.free
    if term.op in ("random", "matrix"):
        inner = term.args[0]
        return drawn_at_once(inner) if inner.op in ("random", "index") else frozenset()
    return term.free & frozenset().union(*map(drawn_at_once, term.args))


def variables_of_densities(term: Term) -> dict[str, tuple[str, ...]]:
    """Return the names of the variables of the densities in a term, by the letter of each.

    There are none if one is also a random variable, whose model is another.
    """
    found: dict[str, set[str]] = {}
    for part in parts(term) if "density" in term.ops else ():
        if part.op != "density":
            continue
        slots = (slot for side in part.args for slot in side.args)
        found.setdefault(part.value, set()).update(s.value for s in slots if s.value.isalnum())
    if found and "random" in term.ops:
        rest = rewrite(term, lambda part: NOTHING if part.op == "independent" else None)
        random = {letter_of(role_key(p.args[0])) for p in parts(rest) if p.op == "random"}
        if any(letter_of(name) in random for names in found.values() for name in names):
            return {}
    return {letter: tuple(sorted(names)) for letter, names in found.items()}


#: How to evaluate each operator that needs more than the values of its arguments.
MODELS: dict[str, Callable[[Evaluator, Term], Any]] = {
    "matrix": _named_matrix,
    "identity": _filled,
    "filled": _filled,
    "matsum": _joined(plus),
    "matmul": _joined(_times),
    "transpose": lambda at, term: _operand(at, term).transpose(),
    "inverse": _inverse,
    "scalar": _trace,
    "trace": _trace,
    "det": lambda at, term: _operand(at, term).det(),
    "size": lambda at, term: fmpq(_size(at, term.value)),
    "random": lambda at, term: at.value(var(_name_of(at, term))),
    "expect": _expectation,
    "entropy": _entropy,
    "density": _density,
    "sum_over": _over_a_variable,
    "integral_over": _over_a_variable,
}
