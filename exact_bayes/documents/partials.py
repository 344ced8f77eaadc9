"""The derivative in one member of a family, of a term that holds others or the whole vector.

All that depends on the member is replaced by its tangent, which has the same derivative there.
"""

from __future__ import annotations

from exact_bayes.exact.formula.terms import (
    BINDERS,
    ZERO,
    Term,
    between,
    call,
    family_of,
    fresh,
    indexed,
    indices_of,
    mul,
    parts,
    rebuilt,
    relation,
    var,
    where,
)


def _entry(vector: Term, index: Term) -> Term | None:
    """Return x_j, x_ij or x_j^(i), of x, x_i or x^(i)."""
    if vector.op == "var" and not family_of(vector):
        return indexed(vector.value, (index,))
    family = family_of(vector) or ""
    if family.endswith("_^(#)"):
        return indexed(family.replace("_^", "_#^"), (index, *indices_of(vector)))
    if family.endswith("^(#)") and "_" not in family:
        return indexed(family.replace("^", "_#^"), (index, *indices_of(vector)))
    return indexed(family, (*indices_of(vector), index)) if family and "#" not in family else None


class _Tangent:
    def __init__(self, member: Term, step: Term, is_summed: bool) -> None:
        self.member, self.step, self.is_summed = member, step, is_summed
        self.family, self.indices = family_of(member) or "", indices_of(member)
        self.vector = var(self.family)
        self.needs: list[Term] = []

    def holds(self, term: Term) -> bool:
        return any(p == self.vector or family_of(p) == self.family for p in parts(term))

    def unknown(self, part: Term) -> Term:
        return part + Term("apply", (part, self.member), "`d") * self.step

    def product(self, factors: tuple[Term, ...]) -> Term | None:
        """Return a product of numbers and of inner products with the vector."""
        found: list[Term] = []
        pending = list(factors)
        while pending:
            first = pending.pop(0)
            pair = [first.args[0], *pending[:1]] if first.op == "transpose" else []
            if pair[1:] and pair.count(self.vector) == len(self.indices) == 1:
                entry = _entry(pair[pair[0] == self.vector], self.indices[0])
                found.append(first * pending.pop(0) + entry * self.step if entry else first)
                if not entry:
                    return None
            elif new := self.of(first):
                found.append(new)
            else:
                return None
        return mul(*found)

    def of(self, part: Term) -> Term | None:
        """Return a term with its parts moved along their tangents, if it is no vector."""
        if not self.holds(part):
            return part
        if family_of(part) == self.family and len(indices_of(part)) == len(self.indices):
            if indices_of(part) == (ZERO,) and not self.is_summed:  # α_0 may be the total
                return self.unknown(part)
            pairs = zip(indices_of(part), self.indices, strict=True)
            same = (call("indicator", relation(a, "=", b)) for a, b in pairs if a != b)
            return part + mul(self.step, *same)
        if not part.args or part.op in ("transpose", "index", "label", "block"):
            return None
        if part.op == "mul":
            return self.product(part.args)
        if part.op in ("density", "diff", "expect", "extreme") or part.value == "`d":
            return self.unknown(part)
        if part.op in BINDERS and part.op.startswith("sum") and len(part.args) == 3:
            members = (p for p in parts(part) if p.op == "index" and p.value == self.family)
            places = (pair for p in members for pair in zip(p.args, self.indices, strict=False))
            inside = (
                between(part.args[1], b, part.args[2]) for a, b in places if a == var(part.value)
            )
            self.needs += [need for each in inside for need in each if "infinity" not in need.ops]
        args = [self.of(arg) for arg in part.args]
        is_whole = None in args or (part.op == "apply" and len(args) > 1)
        if is_whole:
            return self.unknown(part) if part.op in ("apply", "pdf", "norm", "det") else None
        return rebuilt(part, tuple(filter(None, args)))


def partial_derivative(body: Term, member: Term) -> Term:
    """Return the derivative of a body in a member. It is opaque if the body is too hard."""
    own = fresh("member", body, member)
    tangent = _Tangent(member, own - member, "sum" in body.ops and "gamma" not in body.ops)
    has_dots = any((part.op, part.value) == ("label", "...") for part in parts(body))
    if has_dots or not (moved := tangent.of(body)):
        return Term("apply", (body, member), "`d")
    is_closed = all(need.free <= body.free | member.free for need in tangent.needs)
    slope = Term("diff", (moved, member), own.value)
    return where(slope, *dict.fromkeys(tangent.needs)) if is_closed else slope
