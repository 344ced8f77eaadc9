"""The range of a probability whose premises are linear: by a linear program, or by projection."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq

from exact_bayes.checking.algebra.ring import Ratio
from exact_bayes.checking.algebra.solver import compared, either
from exact_bayes.checking.deriving.system import Unknowns
from exact_bayes.exact.formula.terms import INFINITY, Term, call, num, var
from exact_bayes.exact.simplex import Polytope

_MOST_INEQUALITIES = 600
_ZERO, _ONE = fmpq(0), fmpq(1)


def _row(ratio: Ratio, atoms: Sequence[int]) -> list[fmpq] | None:
    """Return the coefficients of a linear polynomial, with its constant last."""
    if ratio.top.total_degree() > 1 or not ratio.atoms <= set(atoms):
        return None
    row, places = [_ZERO] * (len(atoms) + 1), {atom: place for place, atom in enumerate(atoms)}
    for powers, coefficient in ratio.top.terms():
        row[places[powers.index(1)] if any(powers) else -1] = coefficient
    return row


def _greatest(gains: list[fmpq], below: list[fmpq], rows: list[list[fmpq]]) -> Term | None:
    """Maximise a ratio of linear forms. Scaling its denominator to 1 makes that linear."""
    slack = [[-_ONE * (j == k) for j in range(len(rows))] for k in range(len(rows))]
    cone = [[*row, *own, _ZERO] for row, own in zip(rows, slack, strict=True)]
    scale, objective = [*below, *[_ZERO] * len(rows)], dict(enumerate(gains))
    if not (region := Polytope.of([*cone, [*scale, _ONE]])):
        return None
    rays = Polytope.of([*cone, [*scale, _ZERO], [_ONE] * (len(scale) + 1)])
    return INFINITY if rays and rays.maximum(objective) > 0 else num(region.maximum(objective))


def by_program(system: Unknowns, slacks: list[Ratio]) -> tuple[Term, Term] | None:
    """Return the ends of the range, if all is linear in unknown probabilities."""
    ring, target = system.ring, system.target
    atoms = sorted({atom for ratio in (target, *slacks) for atom in system.unknowns(ratio)})
    if not all(system.algebra.facts.show(ring.atom(atom), ">=") for atom in atoms):
        return None
    top, bottom = (_row(Ratio(ring, poly), atoms) for poly in (target.top, target.bottom))
    found = [_row(slack, atoms) for slack in slacks]
    rows = [list(row) for row in dict.fromkeys(tuple(r) for r in found if r and min(r) < 0)]
    if top is None or bottom is None or None in found:
        return None
    lows, highs = [], []
    for side in (1, -1):  # the denominator may have either sign
        below = [c * side for c in bottom]
        low, high = (_greatest([c * side * way for c in top], below, rows) for way in (-1, 1))
        if low and high:
            lows.append(-low)
            highs.append(high)
    return (lows[0], highs[0]) if len(lows) == 1 else None


def _slope(ratio: Ratio, atom: int) -> fmpq | None:
    return Ratio(ratio.ring, ratio.top.derivative(atom), ratio.bottom).rational


def by_projection(system: Unknowns, slacks: list[Ratio]) -> tuple[Term, Term] | None:
    """Return the ends in terms of parameters, by Fourier-Motzkin elimination of the unknowns."""
    ring, facts = system.ring, system.algebra.facts
    value = ring.new_atom(var("`value"))
    slacks = [*slacks, system.target - ring.atom(value), ring.atom(value) - system.target]
    for atom in {atom for ratio in slacks for atom in system.unknowns(ratio)} - {value}:
        slopes = [(_slope(slack, atom), slack) for slack in slacks]
        if any(slope is None or atom in Ratio(ring, s.bottom).atoms for slope, s in slopes):
            return None
        rising, falling = (
            [s / abs(c) for c, s in slopes if c and c * side > 0] for side in (1, -1)
        )
        joined = [*(s for c, s in slopes if not c), *(a + b for a in rising for b in falling)]
        slacks = list({repr(s): s for s in joined if s.rational is None}.values())
        if len(slacks) > _MOST_INEQUALITIES:
            return None
    for slack in (slack for slack in slacks if value not in slack.atoms):
        facts.add(compared(slack, ">="))
    ends = []
    for side, op in ((1, "max"), (-1, "min")):
        kept = [
            ring.atom(value) - s / c for s in slacks if (c := _slope(s, value)) and c * side > 0
        ]
        for bound in list(kept):
            others = [other for other in kept if other is not bound]
            if others and facts.entail(
                either(*(compared((o - bound) * side, ">=") for o in others))
            ):
                kept = others
        terms = list(map(ring.term, kept)) or [INFINITY * -side]
        ends.append(call(op, *terms) if terms[1:] else terms[0])
    return ends[0], ends[1]
