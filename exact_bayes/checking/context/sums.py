"""Sums in the other forms that authors give them: shifted, split, reversed and exchanged."""

from __future__ import annotations

from collections.abc import Iterator

from exact_bayes.checking.context.forms import Sides, on_both_sides
from exact_bayes.checking.language.calculus import collected
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    ZERO,
    Term,
    add,
    body_at,
    call,
    fresh,
    mul,
    parts,
    rebuilt,
    relation,
    rewrite,
    substitute,
    var,
    where,
    whole,
)

_MOST_WRITTEN_OUT = 3
_OF_INDICES = frozenset({"add", "mul", "num", "var"})


def _outer_sums(sides: Sides) -> list[Term]:
    found = (p for side in sides for p in parts(side, closed=True) if p.op == "sum")
    return [total for total in found if "infinity" not in total.args[1].ops]


def _replaced(sides: Sides, new: dict[Term, Term]) -> Sides:
    return rewrite(sides[0], new.get), rewrite(sides[1], new.get)


def _term_at(total: Term, place: Term) -> Term:
    """Return a term of a sum, with the arithmetic of its indices done."""

    def rule(part: Term) -> Term | None:
        is_plain = part.op == "add" and total.value in part.free and part.ops <= _OF_INDICES
        return collected(part) if is_plain else None

    return rewrite(body_at(total, place), rule)


def _shifted(total: Term, start: Term) -> Term:
    (_, low, high), index = total.args, var(total.value)
    end = high if high == INFINITY else collected(high + start - low)
    return rebuilt(total, (_term_at(total, index + collected(low - start)), start, end))


def _from_one(part: Term) -> Term | None:
    """Shift a product, or a sum that begins at the index of one around it, to begin at 1."""
    if part.op == "product" and part.args[1] != ONE and "infinity" not in part.args[1].ops:
        return _shifted(part, ONE)
    inside = parts(part.args[0]) if part.op == "sum" else ()
    moved = {p: _shifted(p, ONE) for p in inside if p.op == "sum" and part.value in p.args[1].free}
    return rewrite(part, moved.get) if moved else None


def _ending_alike(sides: Sides) -> Sides:
    """Write out the last terms of sums that end just after another does."""
    sums, cut = [total for total in _outer_sums(sides) if total.args[2] != INFINITY], {}
    for total in sums:
        body, low, high = total.args
        gaps = (whole(collected(high - other.args[2])) for other in sums)
        if count := max([0, *(gap for gap in gaps if gap and gap <= _MOST_WRITTEN_OUT)]):
            last = (body_at(total, high - step) for step in range(count))
            shorter = rebuilt(total, (body, low, collected(high - count)))
            cut[total] = where(add(shorter, *last), relation(low, "<=", high - count))
    return _replaced(sides, cut)


def _aligned(sides: Sides) -> Iterator[Sides]:
    """Make the sums of two sides begin alike: by writing out first terms, or by shifting."""
    sums = _outer_sums(sides)
    gaps = [whole(collected(total.args[1] - sums[0].args[1])) for total in sums]
    known = [gap for gap in gaps if gap is not None]
    if not sums or len(known) < len(gaps) or max(known) - min(known) > _MOST_WRITTEN_OUT:
        yield _ending_alike(_replaced(sides, {total: _shifted(total, ZERO) for total in sums}))
        return
    start, cut = collected(sums[0].args[1] + max(known)), {}
    for total, gap in (
        (total, gap) for total, gap in zip(sums, known, strict=True) if gap < max(known)
    ):
        body, low, high = total.args
        first = (body_at(total, low + step) for step in range(max(known) - gap))
        needs = [] if high == INFINITY else [relation(start - 1, "<=", high)]
        cut[total] = where(add(*first, rebuilt(total, (body, start, high))), *needs)
    yield _ending_alike(_replaced(sides, cut))
    yield _ending_alike(_replaced(sides, {total: _shifted(total, start) for total in cut}))


def _joined(sides: Sides) -> Sides:
    """Write a sum that begins just after another ends as the difference of two."""
    sums, parted = _outer_sums(sides), {}
    for total in sums:
        body, low, high = total.args
        ended = (o for o in sums if o.args[2] != INFINITY and collected(low - o.args[2]) == ONE)
        if other := next(ended, None):
            start, middle = other.args[1:]
            needs = [relation(start, "<=", middle)] + [relation(middle, "<=", high)] * (
                high != INFINITY
            )
            longer, shorter = (rebuilt(total, (body, start, end)) for end in (high, middle))
            parted[total] = where(longer - shorter, *needs)
    return _replaced(sides, parted)


def _reversed(sides: Sides) -> Sides:
    """Run through the one sum of the left side from its end, if the right has one too."""
    left, right = (_outer_sums((side, ZERO)) for side in sides)
    if len(left) != 1 or len(right) != 1 or "infinity" in left[0].ops | right[0].ops:
        return sides
    (total,), (like,) = left, right
    if "index" in total.ops and not any(
        p.op == "index" and "add" in p.ops for p in parts(total - like)
    ):
        return sides
    moved = _shifted(total, like.args[1])
    body = _term_at(moved, moved.args[1] + moved.args[2] - var(moved.value))
    return rewrite(sides[0], {total: rebuilt(moved, (body, *moved.args[1:]))}.get), sides[1]


def exchanged(part: Term) -> Term | None:
    """Exchange two sums, or two integrals, where the inner one begins at the outer variable."""
    if part.op not in ("sum", "integral"):
        return None
    (body, low, high), own = part.args, var(part.value)
    factors = body.args if body.op == "mul" else (body,)
    inner = next((f for f in factors if f.op == part.op and f.args[2] == high), None)
    step = (
        whole(collected(inner.args[1] - own))
        if inner and part.value in inner.args[1].free
        else None
    )
    if (
        not inner
        or step is None
        or step not in ((0, 1) if part.op == "sum" else (0,))
        or (step and high != INFINITY)
    ):
        return None
    other = fresh(inner.value.partition("`")[0], part, own)
    rest = mul(*(body_at(f, other) if f is inner else f for f in factors))
    start = low if "infinity" in low.ops else low + step
    return Term(
        part.op, (Term(part.op, (rest, low, other - step), part.value), start, high), other.value
    )


def _over_pairs(sides: Sides) -> Sides:
    """A sum over i < j is half of that over i ≠ j, if its terms are symmetric."""
    gaps: list[Term] = []

    def rule(part: Term) -> Term | None:
        inner = part.args[0] if part.op in ("sum", "sum_over") else ZERO
        if inner.op != part.op or not inner.args:
            return None
        i, j, body = var(part.value), var(inner.value), inner.args[0]
        orders = [call("indicator", relation(a, "<", b)) for a, b in ((i, j), (j, i))]
        orders += [call("indicator", relation(a, ">", b)) for a, b in ((i, j), (j, i))]
        if inner.args[1:] == (i + 1, *part.args[2:]):
            term = body
        elif inner.args[1:] == part.args[1:] and body.op == "mul" and body.args[-1] in orders:
            term = mul(*body.args[:-1])
        else:
            return None
        a, b = var("`first"), var("`second")
        turned = (substitute(term, {i.value: x, j.value: y}) for x, y in ((a, b), (b, a)))
        # A general multiple of the gap cancels only if the gap is 0.
        gaps.append(var(f"`end{len(gaps)}") * (next(turned) - next(turned)))
        half = term * call("indicator", relation(i, "!=", j)) / 2
        return rebuilt(part, (rebuilt(inner, (half, *part.args[1:])), *part.args[1:]))

    left, right = (rewrite(side, rule) for side in sides)
    return add(left, *gaps), right


def over_the_sample(sides: Sides) -> Sides:
    """A sum or a product over i, with no range, runs as the step's others do, or else to its n."""
    found = list(parts(call("tuple", *sides)))
    ranges = {p.args[1:] for p in found if p.op in ("sum", "product") and p.value[0] == "i"}
    sizes = {"n", "N", "m"} & (sides[0].free | sides[1].free)
    ranges = ranges or {(ONE, var(size)) for size in ({"n"} & sizes or sizes)}

    def rule(part: Term) -> Term | None:
        is_bare = part.op in ("sum_over", "product_over") and part.args[1] == Term("label", (), "i")
        return Term(part.op[:-5], (part.args[0], *min(ranges)), part.value) if is_bare else None

    return on_both_sides(sides, rule) if len(ranges) == 1 else sides


def forms_of_sums(sides: Sides) -> Iterator[Sides]:
    """Yield the sides with their sums rearranged in each of these ways."""
    if {"sum", "product", "sum_over", "product_over"}.isdisjoint(sides[0].ops | sides[1].ops):
        return
    yield over_the_sample(sides)
    yield from _aligned(sides)
    yield _joined(sides)
    yield _reversed(sides)
    yield _over_pairs(sides)
    yield on_both_sides(sides, _from_one)
    yield on_both_sides(sides, exchanged)
