"""Which names are vectors or matrices, and of what shapes.

Sizes are unknowns that products, sums and equations make equal. Once they are settled, arithmetic
on matrices gets its own operators, and whatever has one row and one column is a number again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from exact_bayes.checking.language.blocks import Blocks, ShapeError
from exact_bayes.checking.language.evidence import Evidence, is_vector_name, key_in
from exact_bayes.exact.formula.operator import OPERATORS, RELATIONS, Sort
from exact_bayes.exact.formula.operators.matrices import Shaped, Size, shape_of, size_term
from exact_bayes.exact.formula.terms import (
    HALF,
    PI,
    ZERO,
    Term,
    add,
    call,
    inv,
    mul,
    rebuilt,
    relation,
    var,
    whole,
)

Shape = tuple[Size, Size]
#: A shape, or None for a number; and what builds the term once all sizes are settled.
_Shaped = tuple[Shape | None, Callable[[], Term]]
_NEEDING = frozenset({"transpose", "trace", "det", "norm", "probe"})
_KEEPING = ("sum", "sum_over", "integral", "integral_over", "expect", "where")
_MOST_RETRIES = 12
_HIGHEST_POWER = 8


class _Retry(Exception):
    """Something was learnt of a name, so the shapes must be worked out again."""


@dataclass
class _Shapes:
    evidence: Evidence
    #: Whether small letters are columns. Otherwise their shapes are unknown too.
    has_columns: bool
    equal: dict[Size, Size] = field(default_factory=dict)
    names: dict[str, Shape] = field(default_factory=dict)
    plain: dict[Term, bool] = field(default_factory=dict)
    cells: dict[int, Shape] = field(default_factory=dict)
    count: int = 0

    def size(self, size: Size) -> Size:
        while size in self.equal:
            size = self.equal[size]
        return size

    def shaped(self, name: str, shape: Shape, structure: str = "") -> Shaped:
        return Shaped(name, self.size(shape[0]), self.size(shape[1]), structure)

    def unknown(self, name: str = "") -> str:
        self.count += 1
        return f"`{name or self.count}"

    def join(self, first: Size, second: Size, term: Term) -> None:
        def rank(size: Size) -> tuple[bool, bool, bool]:
            return (
                isinstance(size, int),
                not str(size).startswith("`"),
                not str(size)[1:].isdecimal(),
            )

        loose, firm = sorted((self.size(first), self.size(second)), key=rank)
        if loose != firm and (isinstance(loose, int) or (rank(loose)[1] and firm == 1)):
            raise ShapeError(f"The shapes in {term!s:.200} do not fit.")
        if loose != firm:
            self.equal[loose] = firm

    def is_number(self, shape: Shape | None) -> bool:
        return shape is None or self.size(shape[0]) == self.size(shape[1]) == 1

    def is_plain(self, term: Term) -> bool:
        if term not in self.plain:
            is_own = term.op in _NEEDING or self.evidence.holds(term)
            inner = () if term.op in ("slot", "label", "index") else term.args
            self.plain[term] = not is_own and all(map(self.is_plain, inner))
        return self.plain[term]

    def settled(self, shape: Shape | None, build: Callable[[], Term]) -> _Shaped:
        """Return a matrix that becomes a number if its sizes turn out to be 1."""

        def built() -> Term:
            term = build()
            is_entry = term.sort is Sort.MATRIX and self.is_number(shape)
            return call("scalar", term) if is_entry else term

        return shape, built

    def as_number(self, term: Term) -> Callable[[], Term]:
        shape, build = self.visit(term)
        for size in shape or ():
            self.join(size, 1, term)
        return build

    def named(self, term: Term) -> _Shaped:
        key = key_in(term)
        words = self.evidence.words(key)
        if (special := self.evidence.special(key)) is not None:
            kind, sizes = special
            shape = (*sizes, *(self.unknown() for _ in range(2)))[:2]
            if kind == "I":
                self.join(shape[0], shape[1], term)
                return self.settled(
                    (shape[0], shape[0]), lambda: Term("identity", (), self.size(shape[0]))
                )
            if kind == "1" and len(sizes) < 2:
                self.join(shape[1], 1, term)
            return self._filled((shape[0], shape[1]), Term("num", (), ZERO.value + int(kind)))
        if key not in self.names:
            label = key.removesuffix("[]").removesuffix("()")
            self.names[key] = rows, columns = self.unknown(label), self.unknown(f"{label}, 2")
            for size, known in zip((rows, columns), self.evidence.sizes(key), strict=False):
                self.join(size, known, term)
            if "vector" in words or (
                self.has_columns and is_vector_name(key) and "matrix" not in words
            ):
                self.join(columns, 1, term)
            if words & {"symmetric", "definite"}:
                self.join(rows, columns, term)
        shape = self.names[key]
        structure = next(
            (word for word in ("definite", "symmetric", "listed") if word in words), ""
        )
        op, inner = "matrix", lambda: term
        if term.op == "apply":
            op, inner = "matapply", self.any_arguments(term)

        def build() -> Term:
            is_definite = self.evidence.is_ordinary and self.size(shape[0]) == self.size(shape[1])
            return Term(
                op, (inner(),), self.shaped(key, shape, "definite" if is_definite else structure)
            )

        return shape, build

    def _filled(self, shape: Shape, entry: Term) -> _Shaped:
        return self.settled(shape, lambda: Term("filled", (entry,), self.shaped("", shape)))

    def any_arguments(self, term: Term) -> Callable[[], Term]:
        builds = [self.visit(arg)[1] for arg in term.args]
        return lambda: rebuilt(term, tuple(build() for build in builds))

    def alike(
        self, terms: Sequence[Term], whole_term: Term
    ) -> tuple[Shape | None, list[Callable[[], Term]]]:
        """Give terms one shape. A zero takes any, and a name beside a matrix is one too."""
        found = [self.visit(term) for term in terms]
        shapes = [shape for shape, _ in found if shape and not self.is_number(shape)]
        if not shapes:
            return None, [build for _, build in found]
        for place, (term, (shape, _)) in enumerate(zip(terms, found, strict=True)):
            if term == ZERO:
                found[place] = self._filled(shapes[0], ZERO)
            elif (
                shape is None
                and 1 not in map(self.size, shapes[0][:1])
                and self.evidence.mark(term)
            ):
                raise _Retry
            else:
                for size, other in zip(shape or (1, 1), shapes[0], strict=True):
                    self.join(size, other, whole_term)
        return shapes[0], [build for _, build in found]

    def product(self, term: Term) -> _Shaped:
        found = [self.visit(factor) for factor in term.args]
        chain: list[Shape] = []
        opened: list[int] = []  # where in the chain a row vector may begin a number
        for shape, _ in found:
            if shape is None or self.is_number(shape):
                continue
            if self.size(shape[0]) == 1:
                opened.append(len(chain))
            elif chain:
                self.join(chain[-1][1], shape[0], term)
            chain.append(shape)
            if opened and self.size(shape[1]) == 1:
                del chain[opened.pop() :]
        for place in filter(None, opened):
            self.join(chain[place - 1][1], 1, term)

        def build() -> Term:
            factors = [build() for _, build in found]
            if all(factor.sort is not Sort.MATRIX for factor in factors):
                return mul(*factors)
            return _without_numbers(factors)

        return self.settled((chain[0][0], chain[-1][1]) if chain else None, build)

    def square(self, term: Term) -> _Shaped:
        shape, build = self.visit(term)
        if shape:
            self.join(*shape, term)
        return shape, build

    def power(self, term: Term) -> _Shaped:
        count = -1 if term.op == "inv" else whole(term.args[1])
        shape, base = self.square(term.args[0])
        rest = [self.as_number(arg) for arg in term.args[1:]]

        def build() -> Term:
            if self.is_number(shape):
                return rebuilt(term, (base(), *(each() for each in rest)))
            if count == -1:
                return call("inverse", base())
            if count and 0 < count <= _HIGHEST_POWER:
                return call("matmul", *[base()] * count)
            assert shape
            inner = Term("apply", (base(), rest[0]()), "`power")
            return Term("matapply", (inner,), self.shaped("", shape))

        return shape, build

    def of_matrix(self, term: Term) -> _Shaped:
        """Read a trace, a determinant, a norm, or bars, which may be either of the last two."""
        shape, inner = self.visit(term.args[0])
        is_vector = shape and 1 in map(self.size, shape)
        op = term.op if term.op != "abs" else "norm" if is_vector else "det"
        if shape and op != "norm":
            self.join(*shape, term)

        def build() -> Term:
            value = inner()
            if self.is_number(shape):
                return value if term.op in ("trace", "det") else call("abs", value)
            if op != "norm":
                return call(op, value)
            if not is_vector:
                raise ShapeError(f"{term} may be any of several norms of a matrix.")
            return call("trace", call("matmul", call("transpose", value), value)) ** HALF

        return None, build

    def normal_density(self, term: Term) -> _Shaped:
        x, law = term.args
        shape, _ = self.visit(x)
        if self.is_number(shape):
            parameters = [self.as_number(arg) for arg in law.args]
            point = self.as_number(x)
            return None, lambda: call("pdf", point(), rebuilt(law, tuple(p() for p in parameters)))
        assert shape
        if law.value != "N":
            return None, self.any_arguments(Term("apply", (x, *law.args), law.value))
        mean, spread = law.args
        self.join(shape[1], 1, term)
        form = self.as_number(call("transpose", x - mean) * inv(spread) * (x - mean))
        volume = self.as_number(call("det", spread))
        return (
            None,
            lambda: (
                call("exp", -form() / 2)
                / ((PI * 2) ** size_term(self.size(shape[0])) * volume()) ** HALF
            ),
        )

    def compared(self, term: Term, is_premise: bool) -> Callable[[], Term]:
        """Two matrices are equal if u^T A v and u^T B v are, for all vectors u and v."""
        shape, sides = self.alike(term.args[:2], term)

        def build() -> Term:
            left, right = (side() for side in sides)
            if self.is_number(shape):
                return Term(term.op, (left, right, *term.args[2:]))
            assert shape
            if term.op != "=":
                raise ShapeError(f"Matrices can only be equal, so {term!s:.200} has no meaning.")
            if is_premise:
                return call("equal", left, right)
            return relation(self.entry_of(left, shape), "=", self.entry_of(right, shape))

        return build

    def slope(self, term: Term) -> _Shaped:
        """An unknown derivative has the shape of its variable, or else of its body."""
        of, by = (self.visit(arg)[0] for arg in term.args)
        shape = (
            by
            if self.is_number(of)
            else of
            if self.is_number(by)
            else (self.unknown(), self.unknown())
        )
        build = self.any_arguments(term)
        if shape is None or self.is_number(shape):
            return None, build
        return shape, lambda: Term("matapply", (build(),), self.shaped("", shape))

    def probed(self, term: Term) -> Callable[[], Term]:
        """Weigh one entry of a grid by a general number, or a block by general vectors too."""
        shape, entry = self.visit(term.args[0])
        for size, other in zip(
            shape or (1, 1), self.cells.setdefault(term.value, shape or (1, 1)), strict=True
        ):
            self.join(size, other, term)
        return lambda: var(f"`entry{term.value}") * self.entry_of(entry(), shape, str(term.value))

    def entry_of(self, matrix: Term, shape: Shape | None, tag: str = "") -> Term:
        """Return u^T A v, for vectors that may be any."""
        if shape is None or self.is_number(shape):
            return matrix
        row, column = (
            [Term("matrix", (Term("label", (), name),), Shaped(name, size, 1, "probe"))]
            if size != 1
            else []
            for name, size in zip(
                (f"`row{tag}", f"`column{tag}"), map(self.size, shape), strict=True
            )
        )
        return call("scalar", call("matmul", *(call("transpose", u) for u in row), matrix, *column))

    def formula(self, term: Term, is_premise: bool) -> Callable[[], Term]:
        if self.is_plain(term):
            return lambda: term
        if term.op in RELATIONS or term.op == "proportional":
            return self.compared(term, is_premise)
        if term.op not in ("and", "every", "surely"):
            return self.visit(term)[1]
        builds = [self.formula(arg, is_premise) for arg in term.args]
        return lambda: rebuilt(term, tuple(build() for build in builds))

    def visit(self, term: Term) -> _Shaped:
        op, args = term.op, term.args
        if self.is_plain(term):
            return None, lambda: term
        if self.evidence.holds(term):
            return self.named(term)
        if op in ("variance", "covariance"):
            return self.visit(OPERATORS[op].definition(*args))  # type: ignore[misc]
        match op:
            case "add":
                shape, builds = self.alike(args, term)
                joined = (lambda *terms: call("matsum", *terms), add)
                return shape, lambda: joined[self.is_number(shape)](*(b() for b in builds))
            case "mul":
                return self.product(term)
            case "outer":
                return self.product(Term("mul", (args[0], call("transpose", args[1]))))
            case "inv" | "pow":
                return self.power(term)
            case "transpose":
                shape, inner = self.visit(args[0])
                turned = shape and (shape[1], shape[0])
                return turned, lambda: inner() if self.is_number(shape) else call(op, inner())
            case "trace" | "det" | "norm" | "abs":
                return self.of_matrix(term)
            case "pdf":
                return self.normal_density(term)
            case "apply" if term.value == "`d":
                return self.slope(term)
            case "apply" | "tuple" | "law" | "follows" | "independent" | "sample" | "entropy":
                return None, self.any_arguments(term)
            case "probe":
                return None, self.probed(term)
            case "diff" if self.evidence.holds(args[1]):
                body, (shape, at) = self.as_number(args[0]), self.visit(args[1])
                return shape, lambda: Term("gradient", (at(), Term(op, (body(), at()), term.value)))
        shape, first = self.visit(args[0]) if op in _KEEPING else (None, self.as_number(args[0]))
        rest = [self.as_number(arg) for arg in args[1:]]
        return shape, lambda: rebuilt(term, (first(), *(build() for build in rest)))


def _without_numbers(factors: list[Term]) -> Term:
    """Return a product of matrices in which each run such as x^T A y is one number."""
    numbers = [factor for factor in factors if factor.sort is not Sort.MATRIX]
    chain: list[Term] = []
    opened: list[int] = []
    for factor in (factor for factor in factors if factor.sort is Sort.MATRIX):
        rows, columns = shape_of(factor)
        opened += [len(chain)] if rows == 1 else []
        chain.append(factor)
        if opened and columns == 1:
            start = opened.pop()
            numbers.append(call("scalar", call("matmul", *chain[start:])))
            del chain[start:]
    return call("matmul", *numbers, *chain) if chain else mul(*numbers)


def _attempt(terms: Sequence[Term], premises: int, evidence: Evidence, columns: bool) -> list[Term]:
    blocks = Blocks(evidence.is_number)
    if any("block" in term.ops for term in terms):
        terms = [blocks.formula(term, place < premises) for place, term in enumerate(terms)]
        evidence.take(terms)
    for _ in range(_MOST_RETRIES):
        shapes = _Shapes(evidence, columns)
        try:
            builds = [
                shapes.formula(t, place < premises)
                if t.sort is Sort.FORMULA
                else shapes.visit(t)[1]
                for place, t in enumerate(terms)
            ]
        except _Retry:
            continue
        shrunk = [key for key, shape in shapes.names.items() if shapes.is_number(shape)]
        if not shrunk:
            return [build() for build in builds]
        if not evidence.withdraw(shrunk):
            raise ShapeError(f"{shrunk[0].rstrip('[]()')} is used as a matrix and as a number.")
    raise ShapeError("The shapes of the matrices could not be worked out.")


def with_shapes(terms: Sequence[Term], premises: int, evidence: Evidence) -> list[Term]:
    """Give the matrices of terms their shapes and their own operators. The premises come first."""
    try:
        return _attempt(terms, premises, evidence.copy(), columns=True)
    except ShapeError as error:
        try:
            return _attempt(terms, premises, evidence.copy(), columns=False)
        except ShapeError:
            raise error from None
