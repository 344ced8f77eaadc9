"""The conditions that authors leave unspoken: signs, whole numbers, invertibility, existence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.pieces import written_out
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.operator import Sort, stem_of
from exact_bayes.exact.formula.terms import (
    BINDERS,
    INFINITY,
    ZERO,
    Term,
    all_of,
    body_at,
    call,
    conjuncts,
    num,
    parts,
    rebuilt,
    relation,
    rewrite,
    var,
    where,
    whole,
)

_NOT_NEGATIVE = ("num", "const", "exp", "gamma", "rgamma", "abs", "indicator")
_FAR, _NEAR = 20, num(1, 20)


def remark(words: str) -> Term:
    """Return a condition that is only stated in words, as those on random variables are."""
    return call("exists", Term("label", (), words))


def is_remark(need: Term) -> bool:
    """Say whether a condition is only stated in words."""
    return need.op == "exists" and need.args[0].op == "label"


def positive(term: Term) -> list[Term]:
    """Return conditions under which a term is positive in the plainest way, factor by factor."""
    if term.op == "where":
        return positive(term.args[0])
    if term.sort is Sort.MATRIX:
        return []
    if term.op in _NOT_NEGATIVE or not (term.free or term.args):
        return []
    if term.op == "mul" and not (term.args[0].op == "num" and term.args[0].value < 0):
        return [need for factor in term.args for need in positive(factor)]
    if term.op in ("inv", "oddroot"):
        return positive(term.args[0])
    if term.op == "pow":
        is_square = (whole(term.args[1]) or 1) % 2 == 0 and term.args[0].op == "add"
        is_signed = whole(term.args[1]) is None
        return (
            []
            if is_signed
            else [relation(term.args[0], "!=")]
            if is_square
            else positive(term.args[0])
        )
    return [relation(term, ">")]


@dataclass
class Unspoken(Lowering):
    """Lowers a term for the usual case: what is under a root, a log or a power is positive."""

    def lowered(self, term: Term) -> Term:
        """Lower a term whose arguments have been lowered."""
        args = term.args
        if term.op in ("sum", "product") and (terms := written_out(term)):
            return self(terms)
        match term.op:
            case "pow" if whole(args[1]) is None and not _alternates(args[0]):
                return where(term, *positive(args[0]))
            case "min" | "max" if any(arg.op == "mul" and "inv" in arg.ops for arg in args):
                ratios = (arg for arg in args if arg.op == "mul" and "inv" in arg.ops)
                return where(super().lowered(term), *(n for r in ratios for n in positive(r)))
            case "log":
                return where(term, *positive(args[0]))
            case "gamma" | "digamma" if args[0].free:
                return where(term, relation(args[0], ">"))
            case "binomial" if args[0].free:
                return where(term, relation(args[1], ">="), relation(args[0], ">=", args[1]))
            case "det" if args[0].op == "matmul":
                numbers = (arg for arg in args[0].args if arg.sort is not Sort.MATRIX)
                return where(term, *(need for number in numbers for need in positive(number)))
            case "product" | "product_over":
                term = rebuilt(term, (where(args[0], *positive(args[0])), *args[1:]))
            case "integral" | "sum" if self.closes and (term.op != "sum" or args[2] == INFINITY):
                bare = rebuilt(term, (_unguarded(args[0], term.value), *args[1:]))
                if (closed := super().lowered(bare)) != bare:
                    return closed
        if term.op in ("sum", "product") and "infinity" not in args[1].ops | args[2].ops:
            term = rebuilt(term, (_perhaps_empty(term.args[0], term.value), *args[1:]))
            return (
                where(term, relation(args[1], "<=", args[2])) if (args[2] - args[1]).free else term
            )
        return super().lowered(term)


def _alternates(base: Term) -> bool:
    first = base.args[0] if base.op == "mul" else base
    return first.op == "num" and first.value <= 0


def _perhaps_empty(body: Term, index: str) -> Term:
    """Let the inner sums of a triangle have no terms, as that over j < i has for the first i."""

    def rule(part: Term) -> Term | None:
        if part.op != "where" or part.args[0].op not in ("sum", "product"):
            return None
        total, guard = part.args
        low, high = total.args[1:]
        is_edge = index in guard.free and "index" not in guard.ops
        is_edge &= guard == relation(low, "<=", high)
        return where(total, relation(low, "<=", high + 1)) if is_edge else None

    return rewrite(body, rule)


def _unguarded(body: Term, name: str) -> Term:
    """Drop the guards that would hide a kernel. Those that are free of its variable go outside."""
    needs: list[Term] = []

    def rule(part: Term) -> Term | None:
        if name not in part.free:
            return part
        if part.op != "where":
            return None
        needs.extend(need for need in conjuncts(part.args[1]) if name not in need.free)
        return rewrite(part.args[0], rule)

    return rewrite(body, rule) * where(num(1), *needs)


def _inner_points(binder: Term) -> list[Term]:
    if binder.op == "sum":
        return [binder.args[1] + 1] if binder.args[1] != -INFINITY else [num(0)]
    if binder.op != "integral":
        return [var(stem_of(binder.value))]
    low, high = binder.args[1:]
    if "infinity" not in low.ops | high.ops:
        return [low + (high - low) * share for share in (_NEAR, 1 - _NEAR)]
    if "infinity" in low.ops and "infinity" in high.ops:
        return [num(-_FAR), num(_FAR)]
    end, side = (high, -1) if "infinity" in low.ops else (low, 1)
    return [end + _NEAR * side, end + _FAR * side]


def inner_conditions(*terms: Term) -> Iterator[Term]:
    """Yield what the bodies of integrals and the like need, near each end of their ranges."""
    for part in parts(all_of(*(relation(term, "=") for term in terms)), closed=True):
        if part.op in BINDERS and part.op not in ("forall", "every"):
            is_open = part.op not in ("sum", "product") or "infinity" in part.args[2].ops
            for point in _inner_points(part) if is_open else part.args[1:2]:
                body = body_at(part, point)
                yield from conditions(body) if is_open else ()
                yield from inner_conditions(body)


def in_words(needs: Iterable[Term]) -> list[str]:
    """Return conditions as text, less those that others among them imply at sight."""
    bare: dict[Term, None] = {}
    for need in needs:
        while need.op in ("forall", "surely"):
            need = need.args[0]
        bare[need] = None
    strict = {str(need.args[0]) for need in bare if need.op == ">" and need.args[1] == ZERO}
    words = []
    for need in bare:
        if (
            need.op in ("!=", ">=")
            and need.args[1] == ZERO
            and all(str(c.args[0]) in strict for c in positive(need.args[0]))
        ):
            continue
        if is_remark(need):
            words.append(str(need.args[0]))
        elif need.op != "defined" and need.free and not any(n[0] == "`" for n in need.free):
            words.append("the integrals and sums exist" if need.op == "exists" else str(need))
    return list(dict.fromkeys(words))
