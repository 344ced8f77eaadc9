"""Named laws of several variables: each is its spellings, its density and its known moments."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from exact_bayes.exact.formula.laws.moments import falling, in_falling_powers
from exact_bayes.exact.formula.terms import (
    ONE,
    PI,
    Term,
    add,
    bind,
    call,
    fresh,
    indexed,
    inv,
    mul,
    num,
    relation,
    whole,
)

#: The bounds of the index, for vectors that are given by their names.
Bounds = tuple[Term, ...] | None
_HIGHEST_MOMENT = 12


@dataclass(frozen=True, kw_only=True)
class JointLaw:
    """A law of a vector or a matrix. A vector is a name, or the tuple of its entries."""

    name: str
    spellings: str
    #: Takes the bounds of a vector's index, the point and the parameters.
    density: Callable[..., Term | None]
    #: How many parameters it has. If it `has_entries`, the last is a vector with one for each.
    count: int
    has_entries: bool = False
    discrete: bool = False
    needs: Callable[..., list[Term]] = lambda *_: []
    #: Gives the conditions that a tuple of entries can occur.
    inside: Callable[..., list[Term]] = lambda *_: []
    #: Gives the mean of a product of powers of the entries, from the powers and the parameters.
    moment: Callable[..., Term | None] = lambda *_: None
    #: Gives the law of one entry, from its place and the parameters.
    marginal: Callable[..., Term] | None = None
    #: Gives the mean of the whole.
    mean: Callable[..., Term] | None = None

    def parameters(self, terms: Sequence[Term]) -> tuple[Term, ...] | None:
        """Return the parameters, with the entries of a vector as one, if their number fits."""
        if self.has_entries and len(terms) > self.count:
            return (*terms[: self.count - 1], call("tuple", *terms[self.count - 1 :]))
        return tuple(terms) if len(terms) == self.count else None


def _over(op: str, each: Callable[..., Term], bounds: Bounds, *vectors: Term) -> Term | None:
    """Add or multiply a function of the entries of some vectors."""
    if {(v.op, len(v.args)) for v in vectors} == {("tuple", len(vectors[0].args))}:
        rows = zip(*(vector.args for vector in vectors), strict=True)
        return (add if op == "sum" else mul)(*itertools.starmap(each, rows))
    if bounds is None or any(vector.op != "var" for vector in vectors):
        return None
    index = fresh("j", *bounds)
    families = (re.sub(r"_?(\d|(?<=_)\w)$", r"_\1#", vector.value) for vector in vectors)
    return bind(op, each(*(indexed(family, (index,)) for family in families)), index, *bounds)


def _gamma(u: Term) -> Term:
    return call("gamma", u)


def dirichlet_factor(x: Term, alpha: Term) -> Term:
    """Return one entry's factor of a Dirichlet density. The other is gamma of the alphas' total."""
    return x ** (alpha - 1) / _gamma(alpha)


def _dirichlet(bounds: Bounds, x: Term, alpha: Term) -> Term | None:
    kernel = _over("product", dirichlet_factor, bounds, x, alpha)
    total = _over("sum", add, bounds, alpha)
    return kernel and total and _gamma(total) * kernel


def _dirichlet_moment(powers: Sequence[Term], alpha: Term) -> Term:
    shifted = [a + power for a, power in zip(alpha.args, powers, strict=True)]
    ratios = (_gamma(new) / _gamma(old) for old, new in zip(alpha.args, shifted, strict=True))
    value = mul(*ratios) * _gamma(add(*alpha.args)) / _gamma(add(*shifted))
    return call("where", value, call("and", *(relation(a, ">") for a in shifted)))


def _multinomial(bounds: Bounds, x: Term, n: Term, p: Term) -> Term | None:
    kernel = _over("product", lambda x, p: p**x / _gamma(x + 1), bounds, x, p)
    return kernel and _gamma(n + 1) * kernel


def _multinomial_moment(powers: Sequence[Term], n: Term, p: Term) -> Term | None:
    """Write each power in falling ones, whose joint mean is a falling power of n."""
    degrees = [d for power in powers if (d := whole(power)) is not None and d >= 0]
    if len(degrees) < len(powers) or sum(degrees) > _HIGHEST_MOMENT:
        return None
    terms = []
    for pairs in itertools.product(*map(in_falling_powers, degrees)):
        weights = (mul(*[chance] * k) * c for chance, (k, c) in zip(p.args, pairs, strict=True))
        terms.append(mul(*weights) * falling(n, sum(k for k, _ in pairs)))
    return add(*terms)


def _size(square: Term) -> Term:
    return call("trace", square * inv(square))


def _scale_and_degrees(first: Term, second: Term) -> tuple[Term, Term]:
    """Both orders are in use. The matrix is the one with a capital or a bold letter."""
    is_matrix = any(re.match(r"[A-Z]|bold", name) for name in first.free)
    return (first, second) if is_matrix else (second, first)


def _wishart(_: Bounds, x: Term, *parameters: Term) -> Term:
    scale, degrees = _scale_and_degrees(*parameters)
    size = _size(scale)
    kernel = call("det", x) ** ((degrees - size - 1) / 2)
    kernel *= call("exp", -call("trace", inv(scale) * x) / 2)
    index = fresh("j", degrees, size)
    gammas = bind("product", _gamma((degrees + 1 - index) / 2), index, ONE, size)
    volume = num(2) ** (degrees * size / 2) * call("det", scale) ** (degrees / 2)
    return kernel / (volume * PI ** (size * (size - 1) / 4) * gammas)


def _matrix_normal(_: Bounds, x: Term, mean: Term, rows: Term, columns: Term) -> Term:
    form = call("trace", inv(columns) * call("transpose", x - mean) * inv(rows) * (x - mean))
    n, p = _size(rows), _size(columns)
    volume = (PI * 2) ** (n * p) * call("det", columns) ** n * call("det", rows) ** p
    return call("exp", -form / 2) / volume ** num(1, 2)


def normal_gamma(point: Term, mean: Term, weight: Term, shape: Term, rate: Term) -> list[Term]:
    """Return the laws of the two parts of `point`: a mean given its precision, and that."""
    variance = inv(point.args[1] * weight)
    return [Term("law", (mean, variance), "N"), Term("law", (shape, rate), "Gamma")]


def _normal_gamma(_: Bounds, point: Term, *parameters: Term) -> Term | None:
    if point.op != "tuple" or len(point.args) != 2:
        return None
    pairs = zip(point.args, normal_gamma(point, *parameters), strict=True)
    return mul(*(call("pdf", x, law) for x, law in pairs))


_LAWS = [
    JointLaw(
        name="Dirichlet",
        spellings="dirichlet dir",
        density=_dirichlet,
        count=1,
        has_entries=True,
        needs=lambda alpha: [relation(a, ">") for a in alpha.args],
        inside=lambda x, _: [relation(entry, ">") for entry in x.args],
        moment=_dirichlet_moment,
        marginal=lambda k, a: Term("law", (a.args[k], add(*a.args[:k], *a.args[k + 1 :])), "Beta"),
    ),
    JointLaw(
        name="Multinomial",
        spellings="multinomial multinom mult multi",
        density=_multinomial,
        count=2,
        has_entries=True,
        discrete=True,
        needs=lambda n, p: [
            *(call("integer", n), relation(n, ">=")),
            *(relation(chance, ">") for chance in p.args),
            relation(add(*p.args), "=", 1),
        ],
        inside=lambda x, n, _: [
            *(need for k in x.args for need in (call("integer", k), relation(k, ">="))),
            relation(add(*x.args), "=", n),
        ],
        moment=_multinomial_moment,
        marginal=lambda k, n, p: Term("law", (n, p.args[k]), "Binomial"),
    ),
    JointLaw(name="NormalGamma", spellings="normalgamma ng", density=_normal_gamma, count=4),
    JointLaw(
        name="Wishart",
        spellings="wishart wish w",
        density=_wishart,
        count=2,
        mean=lambda *parameters: mul(*_scale_and_degrees(*parameters)[::-1]),
    ),
    JointLaw(
        name="MatrixNormal",
        spellings="matrixnormal mn",
        density=_matrix_normal,
        count=3,
        mean=lambda mean, *_: mean,
    ),
]
JOINT_LAWS = {law.name: law for law in _LAWS}
_SPELLINGS = {spelling: law for law in _LAWS for spelling in law.spellings.split()}


def joint_law_named(name: str) -> JointLaw | None:
    """Return the law that a name spells. Of single letters, only a capital does."""
    return None if name == "w" else _SPELLINGS.get(name.lower().replace("-", ""))
