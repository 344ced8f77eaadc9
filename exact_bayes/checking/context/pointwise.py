"""An inequality between means, sums or integrals holds if it holds between their bodies."""

from __future__ import annotations

from exact_bayes.checking.context.forms import Sides
from exact_bayes.checking.context.points import with_unknowns
from exact_bayes.checking.language.calculus import expand
from exact_bayes.checking.language.notation import TOTALS, everywhere
from exact_bayes.exact.formula.operator import OPERATORS, stem_of
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ZERO,
    Term,
    add,
    between,
    body_at,
    call,
    fresh,
    parts,
    relation,
    rewrite,
)

_LINEAR = frozenset({"expect", *TOTALS})


def _plain(part: Term) -> Term | None:
    if part.op == "indicator":
        return call("ite", part.args[0], ZERO + 1, ZERO)
    if part.op in ("variance", "covariance"):
        return OPERATORS[part.op].definition(*part.args)  # type: ignore[misc]
    return None


def _inside(gap: Term) -> tuple[Term, list[Term]] | None:
    """Return the body of the one total that a linear combination is, and its variable's range."""
    pieces = expand(gap, lambda part: not part.ops.isdisjoint(_LINEAR))
    factors = [pair for monomial in pieces for pair in monomial]
    kinds = {(total.op, total.args[1:]) for total, _ in factors}
    is_linear = all(len(m) < 2 for m in pieces) and all(count == 1 for _, count in factors)
    if len(kinds) != 1 or not is_linear or (kind := kinds.pop())[0] not in _LINEAR:
        return None
    op, ends = kind
    if op == "expect":
        # A coefficient that shares a random name with a body would vary with it.
        bodies = (c * min(m, key=repr)[0].args[0] if m else c for m, c in pieces.items())
        is_fixed = all(not name[0].isupper() for c in pieces.values() for name in c.free)
        return (add(*bodies), []) if is_fixed else None
    if pieces.get(frozenset(), ZERO) != ZERO or ends[0] == INFINITY or ends[-1] == -INFINITY:
        return None
    own = fresh(stem_of(factors[0][0].value), gap)
    body = add(*(c * body_at(total, own) for m, c in pieces.items() for total, _ in m))
    if op == "integral":
        inside = [relation(ends[0], "<", own), relation(own, "<", ends[1])]
    else:
        inside = between(ends[0], own, ends[1]) if op == "sum" else []
    return body, [need for need in inside if "infinity" not in need.ops]


def pointwise(sides: Sides) -> tuple[Term, list[Term], list[Term]] | None:
    """Return the body of the left side minus the right, what is known there, and what it needs.

    Each opaque part becomes a variable. Those that are densities are not negative.
    """
    stated = everywhere(sides[0] - sides[1], _plain)
    gap, known, needs = stated, list[Term](), []
    while not gap.ops.isdisjoint(_LINEAR) and (found := _inside(gap)):
        is_mean = any(p.op in MOMENTS for p in parts(gap, closed=True))
        totals = (p for p in parts(gap, closed=True) if p.op == "integral")
        needs += [relation(p.args[1], "<=", p.args[2]) for p in totals]
        gap, known = found[0], known + found[1]
        if is_mean:  # the means that are left are constants in it
            break
    else:
        if gap == stated:
            return None
    unknowns: dict[Term, Term] = {}

    def rule(part: Term) -> Term | None:
        is_member = part.op == "index"
        return unknowns.setdefault(part, fresh(f"member{len(unknowns)}")) if is_member else None

    gap = rewrite(with_unknowns(gap, unknowns), rule)
    known += [
        relation(own, ">=") for part, own in unknowns.items() if part.op in ("density", "pdf")
    ]
    return gap, known, [need for need in needs if not any(e.op == "infinity" for e in parts(need))]
