"""The optimum in one free variable: cut the line wherever a sign can change, and try each piece."""

from dataclasses import replace
from functools import cmp_to_key
from itertools import pairwise

import sympy as sp

from exact_bayes.exact.balls import ball
from exact_bayes.exact.precision import midpoint, working
from exact_bayes.exact.sign import compare
from exact_bayes.fbst.optimum.clauses import sign_at
from exact_bayes.fbst.optimum.found import EMPTY, Optimum, higher, of_union
from exact_bayes.fbst.optimum.problem import Problem
from exact_bayes.fbst.optimum.zeros import zeros
from exact_bayes.models.boundary import finite_value, limit, substituted


def between(low: sp.Expr, high: sp.Expr) -> sp.Rational:
    """Return a rational strictly between two numbers, which may be infinite."""
    if low.is_infinite and high.is_infinite:
        return sp.S.Zero
    low, high = (high - 2 if low.is_infinite else low), (low + 2 if high.is_infinite else high)
    bits = 64
    while True:
        with working(bits):
            a, b = ball(low), ball(high)
            if a < (middle := ((a + b) / 2).mid()) < b:
                return midpoint(middle)
        bits *= 2


def in_order(numbers: list[sp.Expr]) -> list[sp.Expr]:
    """Sort numbers, and keep the first of any that are equal."""
    ordered = sorted(
        dict.fromkeys(numbers), key=cmp_to_key(lambda a, b: higher(a, b) - higher(b, a))
    )
    return ordered[:1] + [b for a, b in pairwise(ordered) if higher(b, a)]


def _range(problem: Problem) -> tuple[sp.Expr, sp.Expr]:
    """The interval that the linear inequalities leave."""
    (x,), low, high = problem.free, -sp.oo, sp.oo
    for value, _ in problem.linear:
        slope = sp.diff(value, x)
        end = -value.xreplace({x: sp.S.Zero}) / slope if slope != 0 else None
        if end is not None and compare(slope, sp.S.Zero) > 0:
            low = end if compare(end, low) > 0 else low
        elif end is not None:
            high = end if compare(end, high) < 0 else high
    return low, high


def towards(problem: Problem, end: sp.Expr, side: int) -> Optimum:
    """The supremum approached at one end of a piece, coming from `side` (1 is from the right)."""
    (x,) = problem.free
    if problem.has_mode:
        return Optimum(-sp.oo, None, problem.codim) if end.is_infinite else problem.at({x: end})
    if not end.is_infinite and finite_value(problem.kernel, {x: end}) is not None:
        return problem.at({x: end})
    step = sp.Dummy("t", positive=True)
    path = {x: -side / step if end.is_infinite else end + side * step}
    level = problem.level_from_kernel(limit(substituted(problem.kernel, path), step))
    point = (
        None if end.is_infinite else {s: substituted(f, {x: end}) for s, f in problem.place.items()}
    )
    return Optimum(level, point, problem.codim)


def on_a_line(problem: Problem) -> Optimum:
    """Return the optimum of a problem with one free variable."""
    (x,), (low, high) = problem.free, _range(problem)
    if compare(low, high) > 0:
        return EMPTY
    proved, cuts = True, [low, high]
    formulas = [value for value, _ in problem.constraints]
    if not problem.equalities and not problem.vanishes:
        formulas += problem.gradient
    for formula in formulas if low != high else ():
        found, complete = zeros(formula, x, low, high, lambda: typical(problem))
        only_turn = problem.concave and formula == problem.gradient[0] and len(found) == 1
        proved, cuts = proved and (complete or only_turn), cuts + found
    cuts = in_order(cuts)

    def allowed(value: sp.Expr) -> bool:
        nonlocal proved
        for formula, signs in problem.constraints:
            found, certain = sign_at(formula, {x: value})
            proved &= certain
            if found not in signs:
                return False
        return True

    pieces = [(a, b) for a, b in pairwise(cuts) if allowed(between(a, b))]
    if problem.has_mode:  # the level is continuous, so one side of each cut is enough
        ends = {end: 1 for piece in pieces for end in piece}.items()
        optima = [towards(problem, *end) for end in ends]
    else:
        optima = [towards(problem, *end) for a, b in pieces for end in ((a, 1), (b, -1))]
    lone = (c for c in cuts if not c.is_infinite and not any(c in piece for piece in pieces))
    optima += [problem.at({x: cut}, codim=1) for cut in lone if allowed(cut)]
    return replace(of_union(optima), proved=proved)


def typical(problem: Problem) -> list[float]:
    """Return some posterior draws of the one free variable."""
    from exact_bayes.fbst.optimum.search import typical_values

    return list(typical_values(problem, 64)[:, 0])
