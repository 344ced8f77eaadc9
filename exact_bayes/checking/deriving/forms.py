"""Closed forms as people write them, and the law of a density, from a normal form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce

import sympy as sp

from exact_bayes.checking.algebra.normal import Algebra
from exact_bayes.checking.algebra.ring import Ratio, atoms_of
from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.deriving.plain import expression
from exact_bayes.checking.deriving.system import Unknowns
from exact_bayes.checking.language.calculus import derivative
from exact_bayes.checking.language.integrals import diverges
from exact_bayes.checking.language.notation import everywhere
from exact_bayes.exact.formula.assembly import power, product
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.symbolic import from_sympy
from exact_bayes.exact.formula.terms import (
    ZERO,
    Term,
    add,
    call,
    inv,
    relation,
    substitute,
    var,
    where,
)
from exact_bayes.exact.precision import LOCK, from_fmpq

_LARGEST_TIDIED = 400  # parts
_MOST_APART = 6
_OF_ROOTS = frozenset({"num", "var", "const", "add", "mul", "pow", "abs"})


def _lean(factor: sp.Expr) -> int | None:
    """Return by how many the negative terms of a factor that may be turned outnumber the rest."""
    base, times = factor.as_base_exp()
    if not (base.is_Add and times.is_Integer):
        return None
    return sum(1 if term.could_extract_minus_sign() else -1 for term in base.args)


def _product(factors: Iterable[sp.Expr]) -> sp.Expr:
    """Multiply with few minus signs: a (1 - h), and not -a (h - 1)."""

    def turned(factor: sp.Expr) -> list[sp.Expr]:
        base, times = factor.as_base_exp()
        return [sp.Integer(-1) ** times, power(product(sp.S.NegativeOne, base), times)]

    kept = [f for each in factors for f in (turned(each) if (_lean(each) or 0) > 0 else [each])]
    is_negative = sum(bool(factor.is_Number and factor < 0) for factor in kept) % 2
    tied = [factor for factor in kept if _lean(factor) == 0 and factor.as_base_exp()[1] % 2]
    if is_negative and tied:
        kept.remove(tied[0])
        kept += turned(tied[0])
    return product(*kept)


def _factored(value: sp.Expr) -> sp.Expr:
    """Factor, but leave sums over a sample whole."""
    hidden = {total: sp.Dummy() for total in value.atoms(sp.Sum, sp.Product)}
    factors = sp.Mul.make_args(sp.factor(value.xreplace(hidden)))
    return _product(factors).xreplace({dummy: total for total, dummy in hidden.items()})


def _with_powers(value: sp.Expr) -> sp.Expr:
    def raised(argument: sp.Expr) -> sp.Expr:
        logs = [factor for factor in sp.Mul.make_args(argument) if isinstance(factor, sp.log)]
        return logs[0].args[0] ** (argument / logs[0]) if len(logs) == 1 else sp.exp(argument)

    joined = sp.powsimp(_factored(value).replace(sp.exp, raised), combine="exp")
    return joined.replace(sp.exp, lambda argument: sp.exp(_factored(argument)))


def _with_signs(algebra: Algebra, term: Term) -> Term:
    """Leave out each absolute value of a term whose sign is known."""

    def signed(part: Term) -> Term | None:
        if part.op != "abs":
            return None
        signs = algebra.facts.signs(algebra.value(part.args[0]))
        return part.args[0] if -1 not in signs else -part.args[0] if 1 not in signs else None

    return everywhere(term, signed) if "abs" in term.ops else term


def _is_factor(atom: Term, takes_roots: bool) -> bool:
    """Say whether an atom reads well as a factor: pi or Euler's constant, or perhaps a root."""
    if atom.op in ("const", "digamma", "polygamma"):
        return not atom.free
    return takes_roots and atom.op == "pow" and atom.args[1].op == "num" and atom.ops <= _OF_ROOTS


def in_factors(algebra: Algebra, ratio: Ratio) -> sp.Expr | None:
    """Factor a ratio of names, and of roots or exponentials of them, far faster than SymPy."""
    ring = algebra.ring
    terms = {atom: ring.terms[atom] for atom in ratio.atoms}
    rising = {a: t.args[0] for a, t in terms.items() if t.op == "exp" and not t.args[0].kernels}
    others = [term for atom, term in terms.items() if atom not in rising]
    if not all(term.op == "var" or _is_factor(term, not rising) for term in others):
        return None
    content, factors = ring.split(ratio)
    powers, exponents = [], []
    for factor, count in factors:
        if len(factor) == 1 and (atom := atoms_of(factor)[0]) in rising:
            exponents.append(rising[atom] * count)
        elif rising.keys().isdisjoint(atoms_of(factor)):
            base = expression(_with_signs(algebra, ring.term(factor)))
            powers.append(power(base, sp.Integer(count)))
        elif ratio.bottom.is_one() or len(ratio.bottom) > 1 or len(ratio.top) > _MOST_APART:
            return None
        else:  # 1 - exp(-a x), and not (exp(a x) - 1) exp(-a x)
            pieces = (
                Ratio(ring, ring.context.term(c, p), ratio.bottom) for p, c in ratio.top.terms()
            )
            found = [in_factors(algebra, piece) for piece in pieces]
            return None if None in found else sp.Add(*found)
    if exponents[1:] and any("inv" in exponent.ops for exponent in exponents):
        return None
    powers += [expression(call("exp", add(*exponents)))] if exponents else []
    return _product([from_fmpq(content), *powers])


def tidied(system: Unknowns, ratio: Ratio) -> sp.Expr:
    """Return a normal form as it would be written."""

    term = _with_signs(system.algebra, system.ring.term(ratio))
    with suppress(TooHard):
        if (
            term.size <= _LARGEST_TIDIED
            and (factored := in_factors(system.algebra, ratio)) is not None
        ):
            return factored
    value = expression(term)
    with LOCK:
        if not term.free or term.size > _LARGEST_TIDIED:
            return value
        return _with_powers(value) if "exp" in term.ops else _factored(value)


def _with_extremes(system: Unknowns) -> Iterator[sp.Expr]:
    """Yield a target that turns on which of two is larger, in the larger or the smaller."""
    ring = system.ring
    units = [atom for atom in system.target.atoms if ring.terms[atom].op == "unit"]
    gap = ring.terms[units[0]].args[0] if len(units) == 1 else ZERO
    for name in sorted(gap.free):
        if (line := _line(system, gap, name)) and (slope := line[1].rational):
            other = ring.term(-line[0] / slope)
            sides = (ring.put(system.target, units[0], ring.constant(s)) for s in (1, -1))
            above, below = list(sides)[:: 1 if slope > 0 else -1]
            for op, own, rest in (("max", above, below), ("min", below, above)):
                if name not in ring.term(rest).free:
                    form = from_sympy(tidied(system, own))
                    yield expression(substitute(form, {name: call(op, var(name), other)}))


def closed_forms(system: Unknowns, lowered: Term) -> Iterator[sp.Expr]:
    """Yield forms of a target that has no unknowns left, the shortest first."""
    found = [tidied(system, system.target)]
    atoms = (system.ring.terms[atom] for atom in system.target.atoms)
    is_rational = all(term.op in ("var", "sum") for term in atoms)
    is_same = lowered.free == system.ring.term(system.target).free
    if not is_rational and is_same and lowered.ops.isdisjoint(("P", "expect", "integral", "ite")):
        found.append(expression(lowered))
    with suppress(TooHard):
        yield from _with_extremes(system)
    yield from sorted(dict.fromkeys(found), key=sp.count_ops)


def _line(system: Unknowns, term: Term, name: str) -> tuple[Ratio, Ratio] | None:
    """Return the constant and the slope of a term, if it is linear in a variable."""
    ring, algebra = system.ring, system.algebra
    ratio = ring.reduce(algebra.value(term))
    own = algebra.value(var(name)).atoms
    if (
        any(name in ring.terms[atom].free for atom in ratio.atoms - own)
        or own & Ratio(ring, ratio.bottom).atoms
    ):
        return None
    found = [Ratio(ring, poly, ratio.bottom) for poly in ring.by_degree(ratio.top, min(own))]
    return (found[0], found[1]) if len(found) == 2 else None


def _neat(system: Unknowns, term: Term) -> Term:
    """Tidy a parameter. One that is a name plus a quotient, as an updated rate is, stays so."""
    ring, ratio = system.ring, system.ring.reduce(system.algebra.value(term))
    for atom in () if ratio.bottom.is_one() else sorted(ratio.atoms):
        if ring.terms[atom].op == "var" and atom not in (rest := ratio - ring.atom(atom)).atoms:
            return ring.terms[atom] + from_sympy(tidied(system, rest))
    return from_sympy(tidied(system, ratio))


def _of_slope(system: Unknowns, law: Law, slope: Term, name: str) -> tuple[Term, ...] | None:
    """Return the parameters with which a law's log density has some slope."""
    with suppress(TooHard):
        if law.slope and (line := _line(system, slope * law.slope[0](var(name)), name)):
            return tuple(_neat(system, p) for p in law.slope[1](*map(system.ring.term, line)))
    return None


def _normal_gamma(system: Unknowns, slopes: list[Term], names: list[str]) -> Iterator[Term]:
    """The first variable is normal given the second, and what is left is a gamma density."""
    x, precision = map(var, names)
    if normal := _of_slope(system, LAWS["N"], slopes[0], x.value):
        mean, weight = normal[0], _neat(system, inv(normal[1] * precision))
        rest = slopes[1] - inv(precision * 2) + weight * (x - mean) ** 2 / 2
        if gamma := _of_slope(system, LAWS["Gamma"], rest, precision.value):
            yield Term("law", (mean, weight, *gamma), "NormalGamma")


def _pareto(system: Unknowns, slope: Term, name: str) -> Iterator[Term]:
    """The scale is the greatest of the lower bounds that the premises set."""
    bounds = (p.args[0] for p in system.premises if p.op == "<" and p.args[1] == var(name))
    if ends := [end for end in bounds if end != ZERO]:
        shape = _neat(system, -slope * var(name) - 1)
        scale = reduce(lambda a, b: _greater(system, a, b), ends)
        yield Term("law", (scale, shape), "Pareto")


def _greater(system: Unknowns, a: Term, b: Term) -> Term:
    for first, second in ((a, b), (b, a)):
        if system.algebra.follows(relation(first, ">=", second)):
            return first
    return call("max", a, b)


def _laws(system: Unknowns, slopes: list[Term], names: list[str]) -> Iterator[Term]:
    if len(names) == 1:
        for law in LAWS.values():
            parameters = _of_slope(system, law, slopes[0], names[0])
            if parameters and not diverges(where(ZERO, *law.needs(*parameters))):
                yield Term("law", parameters, law.name)
        yield from _pareto(system, slopes[0], names[0])
        return
    if len(names) == 2:
        yield from _normal_gamma(system, slopes, names)
    powers = (_neat(system, s * var(name) + 1) for s, name in zip(slopes, names, strict=True))
    yield Term("law", (call("tuple", *powers),), "Dirichlet")


def laws_of(system: Unknowns, density: Term, names: list[str]) -> Iterator[Term]:
    """Yield the laws that a density in some variables may be, by the slope of its logarithm."""
    with suppress(TooHard):
        slopes = [derivative(density, name) / density for name in names]
        yield from (law for law in _laws(system, slopes, names) if law.free.isdisjoint(names))
