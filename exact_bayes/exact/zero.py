"""Prove that a constant real expression is exactly zero.

Each step is an identity, so a proof is sound. Failing to find one says nothing.
"""

import math
from collections.abc import Callable, Iterable

import sympy as sp
from flint import arb, fmpq_poly

from exact_bayes.exact.balls import SelfEnclosing, ball
from exact_bayes.exact.precision import working
from exact_bayes.exact.ratios import as_ratio

_MOST_BITS = 1 << 18
_MOST_OPERATIONS = 2000
_HIGHEST_DEGREE_DIVIDED = 20_000
_LONGEST_SHIFT = 2000


def _is_algebraic(expr: sp.Expr) -> bool:
    if expr.is_Rational or isinstance(expr, sp.CRootOf):
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_Rational) and _is_algebraic(expr.base)
    return bool(expr.is_Add or expr.is_Mul) and all(map(_is_algebraic, expr.args))


def _heights(expr: sp.Expr, degrees: dict[sp.Expr, int]) -> tuple[float, float]:
    """Write `expr` as U / L in algebraic integers, and bound log2 of their conjugates.

    `degrees` collects a bound on the degree that each irrational adds.
    """
    if expr.is_Rational:
        return expr.p.bit_length(), expr.q.bit_length()
    if isinstance(expr, sp.CRootOf):
        sizes = [int(c).bit_length() for c in expr.poly.all_coeffs()]
        degrees[expr] = len(sizes) - 1
        return max(sizes) + 1, sizes[0]
    if expr.is_Pow:
        top, bottom = _heights(expr.base, degrees)
        power, root = expr.exp.p, expr.exp.q
        if root > 1:
            degrees[expr.base] = math.lcm(degrees.get(expr.base, 1), root)
            top = (top + (root - 1) * bottom) / root
        return (top * power, bottom * power) if power > 0 else (-bottom * power, -top * power)
    parts = [_heights(part, degrees) for part in expr.args]
    bottom = sum(below for _, below in parts)
    if expr.is_Mul:
        return sum(above for above, _ in parts), bottom
    return max(above - below for above, below in parts) + bottom + math.log2(len(parts)), bottom


def _algebraic_is_zero(expr: sp.Expr) -> bool:
    """Use a separation bound: U / L of degree D is 0, or at least 1 / (u^(D-1) l) in size.

    Burnikel, Funke, Mehlhorn, Schirra and Schmitt, "A separation bound for real algebraic
    expressions".
    """
    if expr.is_Rational:
        return bool(expr.p == 0)
    powers = [max(abs(power.exp.p), power.exp.q) for power in expr.atoms(sp.Pow)]
    if max(powers, default=0) > _MOST_BITS:
        return False
    if len(roots := expr.atoms(sp.CRootOf)) == 1 and sum(powers) <= _HIGHEST_DEGREE_DIVIDED:
        (root,) = roots
        if ratio := as_ratio(expr, root):  # it is 0 just if the minimal polynomial divides it
            minimal = fmpq_poly([int(c) for c in reversed(root.poly.all_coeffs())])
            return bool((ratio[0] % minimal).is_zero() and not (ratio[1] % minimal).is_zero())
    degrees: dict[sp.Expr, int] = {}
    top, bottom = _heights(expr, degrees)
    # A polynomial root that is also under a radical adds both degrees.
    degree = math.prod(degrees.values()) * math.prod(
        root.poly.degree() for root in {p.base for p in expr.atoms(sp.Pow) if p.exp.q > 1}
        if isinstance(root, sp.CRootOf)
    )  # fmt: skip
    if degree > _MOST_BITS:
        return False
    separation = math.ceil((degree - 1) * top + bottom) + 2
    if separation > _MOST_BITS:
        return False
    with working(2 * separation + math.ceil(top) + 64):
        return bool(ball(expr).abs_upper() < arb((1, -separation)))


def _coprime_basis(numbers: Iterable[int]) -> list[int]:
    """Return pairwise coprime integers of which each of `numbers` is a product of powers."""
    basis: list[int] = []
    waiting = [n for n in set(numbers) if n > 1]
    while waiting:
        n = waiting.pop()
        other = next((b for b in basis if math.gcd(b, n) > 1), None)
        if other is None:
            basis.append(n)
            continue
        basis.remove(other)
        common = math.gcd(other, n)
        rests = (k // common ** sp.multiplicity(common, k) for k in (other, n))
        waiting += [k for k in (common, *rests) if k > 1]
    return basis


def _is_positive(expr: sp.Expr) -> bool:
    with working(256):
        return bool(ball(expr) > 0)


def _split_log(argument: sp.Expr) -> sp.Expr:
    """Return log(argument) as a sum over its positive factors."""
    if argument is sp.E:
        return sp.S.One
    if argument.func is sp.exp:
        return argument.args[0]
    if argument.is_Pow and _is_positive(argument.base):
        return argument.exp * _split_log(argument.base)
    if argument.is_Mul and all(map(_is_positive, argument.args)):
        return sp.Add(*map(_split_log, argument.args))
    return sp.log(argument, evaluate=False)


def _with_independent_logs(expr: sp.Expr) -> sp.Expr:
    """Rewrite logarithms of rationals over a coprime basis, where they are independent."""
    expr = expr.replace(
        lambda e: e.func is sp.log and len(e.args) == 1, lambda e: _split_log(*e.args)
    )
    rational = {
        log: log.args[0]
        for log in expr.atoms(sp.log)
        if len(log.args) == 1 and log.args[0].is_Rational
    }
    basis = _coprime_basis(part for r in rational.values() for part in (r.p, r.q))
    return expr.xreplace(
        {
            log: sp.Add(
                *((sp.multiplicity(b, r.p) - sp.multiplicity(b, r.q)) * sp.log(b) for b in basis)
            )
            for log, r in rational.items()
        }
    )


def _lowest_gamma(x: sp.Expr) -> sp.Expr:
    """Write gamma at a rational by its value in (0, 1/2], where the reflection's sine is simple."""
    if not x.is_Rational or x.is_Integer or abs(x) > _LONGEST_SHIFT:
        return sp.gamma(x, evaluate=bool(x.is_Integer and 0 < x <= _LONGEST_SHIFT))
    base = x % 1
    reflects = 2 * base > 1 and base.q in (3, 4, 5, 6, 8, 10, 12)
    value = sp.pi / sp.sin(sp.pi * base) / sp.gamma(1 - base) if reflects else sp.gamma(base)
    return value * sp.rf(base, x - base)


_THROUGH_GAMMA: dict[type, Callable[..., sp.Expr]] = {
    sp.gamma: _lowest_gamma,
    sp.factorial: lambda x: _lowest_gamma(x + 1),
    sp.loggamma: lambda x: sp.log(_lowest_gamma(x), evaluate=False),
    sp.beta: lambda a, b: _lowest_gamma(a) * _lowest_gamma(b) / _lowest_gamma(a + b),
}


def _with_lowest_gammas(expr: sp.Expr) -> sp.Expr:
    """Bring gamma and its kin at positive rationals to a common form."""
    return expr.xreplace(
        {
            node: _THROUGH_GAMMA[node.func](*node.args)
            for node in expr.atoms(*_THROUGH_GAMMA)
            if all(argument.is_Rational and argument > 0 for argument in node.args)
        }
    )


def _logs_cancel(terms: dict[sp.Expr, sp.Expr]) -> bool:
    """Is sum c log(a) zero, for rational c and algebraic a? Compare the product of a^c with 1."""
    if not all(
        log.func is sp.log and len(log.args) == 1 and _is_algebraic(log.args[0]) and c.is_Rational
        for log, c in terms.items()
    ):
        return False
    scale = math.lcm(*(c.q for c in terms.values()))
    powers = [sp.Pow(log.args[0], c * scale, evaluate=False) for log, c in terms.items()]
    return _algebraic_is_zero(sp.Add(sp.Mul(*powers, evaluate=False), -1, evaluate=False))


def proves_zero(expr: sp.Expr) -> bool:
    """Return True if `expr`, a finite real constant, is provably 0. False means "not shown"."""
    expr = expr.replace(lambda e: isinstance(e, SelfEnclosing), lambda e: e._unfolded())
    if _is_algebraic(expr):
        return _algebraic_is_zero(expr)
    if expr.is_Mul:
        return any(map(proves_zero, expr.args))
    if expr.is_Pow or expr.func is sp.Abs:
        return (not expr.is_Pow or _is_positive(expr.exp)) and proves_zero(expr.args[0])
    if expr.func is sp.log:
        return proves_zero(expr.args[0] - 1)
    if sp.count_ops(expr) > _MOST_OPERATIONS:
        return False
    # A rational function of the other constants is 0 if each algebraic coefficient is.
    unknowns: dict[sp.Expr, sp.Dummy] = {}

    def hide(node: sp.Expr) -> sp.Expr:
        if node.is_Rational:
            return node
        if (
            node.is_Add
            or node.is_Mul
            or (node.is_Pow and node.exp.is_Integer and abs(node.exp) < 64)
        ):
            return node.func(*map(hide, node.args))
        return unknowns.setdefault(node, sp.Dummy())

    numerator = sp.expand(
        hide(_with_independent_logs(_with_lowest_gammas(expr))).as_numer_denom()[0]
    )
    constants = {unknown: node for node, unknown in unknowns.items()}
    transcendental = [u for u, node in constants.items() if not _is_algebraic(node)]
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(numerator):
        coefficient, monomial = term.as_independent(*transcendental, as_Add=False)
        monomial = monomial.xreplace(constants)
        groups[monomial] = groups.get(monomial, 0) + coefficient.xreplace(constants)
    left = {m: c for m, c in groups.items() if not (_is_algebraic(c) and _algebraic_is_zero(c))}
    return not left or _logs_cancel(left)
