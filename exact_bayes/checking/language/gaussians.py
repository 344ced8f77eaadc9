"""The normal linear model of vectors, x ~ N(m, S) and y | x ~ N(A x + c, V), in closed form.

Given y, x is normal with precision S^-1 + A^T V^-1 A. Each member of a sample adds such a term.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exact_bayes.checking.language.evidence import Evidence, key_in
from exact_bayes.checking.language.hierarchy import Hierarchy, Variate
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    ONE,
    ZERO,
    Term,
    add,
    all_of,
    bind,
    call,
    conjuncts,
    depends_on,
    inv,
    mul,
    relation,
    rewrite,
)

_OF_CHANCE = frozenset({"follows", "independent", "entropy", "density", *MOMENTS})


def _args(term: Term, op: str) -> tuple[Term, ...]:
    return term.args if term.op == op else (term,)


def _inverse(term: Term) -> Term:
    return term.args[0] if term.op == "inv" else inv(term)


def _definite(spread: Term, evidence: Evidence) -> list[Term] | None:
    """Return what makes a covariance positive definite, if it is a number times such a matrix."""
    factors = _args(spread.args[0] if spread.op == "inv" else spread, "mul")
    numbers = [factor for factor in factors if evidence.is_number(factor)]
    matrices = [f.args[0] if f.op == "inv" else f for f in factors if f not in numbers]
    if matrices[1:] or not all(
        evidence.holds(matrix) and "definite" in evidence.words(key_in(matrix))
        for matrix in matrices
    ):
        return None
    return [relation(mul(*numbers), ">")] if numbers else []


@dataclass(frozen=True)
class LinearGaussian:
    """A normal vector `x`, and an observation or a sample `y` whose mean is linear in it."""

    hierarchy: Hierarchy
    x: Variate
    y: Variate
    #: The factors of A, which are numbers and then matrices, and c.
    scale: Term
    design: tuple[Term, ...]
    offset: Term
    needs: tuple[Term, ...]

    @classmethod
    def of(
        cls, premises: Sequence[Term], evidence: Evidence, sizes: Mapping[str, Term]
    ) -> LinearGaussian | None:
        """Return the model, if it is all that the laws among some premises say."""
        model = Hierarchy(premises, sizes)
        variables = sorted(dict.fromkeys(model.variables.values()), key=lambda v: len(v.parents))
        if [v.law.value for v in variables] != ["N", "N"] or not model.is_consistent:
            return None
        x, y = variables
        if x.parents or x.count or y.parents != x.names or not evidence.holds(x.subject):
            return None
        mean, spread = y.law.args
        moving = [term for term in _args(mean, "add") if x.names & term.free]
        if len(moving) != 1:
            return None
        *factors, last = _args(moving[0], "mul")
        # A row times x is a number, whatever the use of the variance beside it has suggested.
        is_number = evidence.is_number(moving[0]) and spread.op in ("var", "index", "num", "pow")
        noise = [relation(spread, ">")] if is_number else _definite(spread, evidence)
        needs = [_definite(x.law.args[1], evidence), noise]
        if last != x.subject or x.names & call("tuple", spread, *factors).free or None in needs:
            return None
        return cls(
            model,
            x,
            y,
            mul(*filter(evidence.is_number, factors)),
            tuple(factor for factor in factors if not evidence.is_number(factor)),
            add(*(term for term in _args(mean, "add") if term is not moving[0])),
            tuple(need for each in needs for need in each or ()),
        )

    @property
    def _turned(self) -> list[Term]:
        factors = reversed(self.design)
        return [f.args[0] if f.op == "transpose" else call("transpose", f) for f in factors]

    def _total(self, *factors: Term) -> Term:
        """Add a product over the sample. What is the same for each member stays in front."""
        if self.y.count is None:
            return mul(*factors)
        index = self.y.subject.args[0]
        first = next((k for k, f in enumerate(factors) if index.value in f.free), None)
        if first is None:
            return mul(self.y.count, *factors)
        return mul(*factors[:first], bind("sum", mul(*factors[first:]), index, ONE, self.y.count))

    def _posterior(self) -> tuple[Term, Term]:
        (mean, spread), weight = self.x.law.args, _inverse(self.y.law.args[1])
        gain = self._total(self.scale * self.scale, *self._turned, weight, *self.design)
        pull = self._total(self.scale, *self._turned, weight, self.y.subject - self.offset)
        covariance = inv(_inverse(spread) + gain)
        return covariance * (pull if mean == ZERO else _inverse(spread) * mean + pull), covariance

    def _marginal(self) -> tuple[Term, Term]:
        mean, spread = self.x.law.args
        centre = ZERO if mean == ZERO else mul(self.scale, *self.design, mean)
        passed = mul(self.scale * self.scale, *self.design, spread, *self._turned)
        return centre + self.offset, passed + self.y.law.args[1]

    def _law(self, names: set[str], given: set[str]) -> tuple[Term, ...] | None:
        """Return a variable, with its mean and covariance given the other or given nothing."""
        x, y = self.x, self.y
        if names == x.names and given in (set(), y.names):
            return x.subject, *(self._posterior() if given else x.law.args)
        if names == y.names and given in (set(), x.names) and y.count is None:
            return y.subject, *(y.law.args if given else self._marginal())
        return None

    def closed(self, part: Term) -> Term | None:
        """Return the closed form of a density, a mean or a covariance of one of the two."""
        if part.op == "density" and part.value in ("p", "f", "pi"):
            sides = [[slot.args[0] for slot in side.args] for side in part.args]
            slots = [slot for side in part.args for slot in side.args]
            if any(slot.args[0].value != slot.value for slot in slots):
                return None
        elif part.op in ("expect", "variance"):
            sides = [[part.args[0]], list(part.args[1].args)]
        else:
            return None
        if any(item.op != "var" for side in sides for item in side):
            return None
        if not (law := self._law(*({item.value for item in side} for side in sides))):
            return None
        if part.op == "density":
            return call("pdf", law[0], Term("law", law[1:], "N"))
        return law[1] if part.op == "expect" else law[2]


def with_linear_model(
    terms: Sequence[Term],
    premises: int,
    random: frozenset[str],
    evidence: Evidence,
    sizes: Mapping[str, Term],
) -> tuple[list[Term], frozenset[str]]:
    """Put closed forms for what is asked of a linear model, if that leaves nothing random.

    Its two variables are then only points. Also return the names that are still random.
    """
    if model := LinearGaussian.of(terms[:premises], evidence, sizes):
        laws, names = model.hierarchy.premises, model.x.names | model.y.names
        rest = [all_of(*(p for p in conjuncts(t) if p not in laws)) for t in terms[:premises]]
        written = [rewrite(term, model.closed) for term in terms[premises:]]
        is_closed = not any(term.ops & _OF_CHANCE for term in (*rest, *written))
        # A claim that two vectors differ would not be the same of points as of variables.
        is_plain = all(term.ops.isdisjoint(("!=", "not", "<", ">")) for term in written)
        if is_closed and is_plain and not any(depends_on(premise, names) for premise in rest):
            counts = [need for need in model.hierarchy.needs() if model.y.count in need.args]
            points = {name + ending for name in names for ending in ("", "[]")}
            return [all_of(rest[0], *model.needs, *counts), *rest[1:], *written], random - points
    return list(terms), random
