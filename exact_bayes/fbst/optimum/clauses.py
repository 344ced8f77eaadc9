"""Rewrite a hypothesis as a union of clauses, each a list of sign conditions on smooth formulas."""

import math
from collections.abc import Iterable, Iterator
from itertools import product

import sympy as sp

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.statement import Relation, Statement
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.logic import AllOf
from exact_bayes.exact.sign import sign
from exact_bayes.fbst.optimum.constraints import (
    Clause,
    SignConstraint,
    as_constraint,
    constraint,
    degree_bound,
    domain,
    is_linear,
    merged,
    sign_at,
    with_real_roots,
)
from exact_bayes.models.signs import (
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    SIGN_PRESERVING,
    ZERO,
    Box,
    Signs,
    possible_signs,
)
from exact_bayes.models.space import Values

MAX_CLAUSES = 2000
_HIGHEST_DEGREE_FACTORED = 64
_KINKS = (sp.Abs, sp.Max, sp.Min)
_UNSUPPORTED = (
    sp.floor,
    sp.ceiling,
    sp.sign,
    sp.Mod,
    sp.Piecewise,
    sp.Sum,
    sp.Product,
    sp.Integral,
    sp.Derivative,
)


def _every(choices: Iterable[list[Clause]]) -> list[Clause]:
    """Distribute `and` over `or`, leaving out the cases that plainly contradict themselves."""
    found: list[Clause] = [[]]
    for options in choices:
        require_at_most(len(found) * len(options), MAX_CLAUSES, "cases in the hypothesis")
        clashing = len(found) > 1 and len(options) > 1
        found = [[*clause, *option] for clause in found for option in options]
        if clashing:
            cases = (tuple(case) for case in map(merged, found) if case is not None)
            found = list(map(list, dict.fromkeys(cases)))
    return found


def branches(formula: sp.Expr, roots: bool = False) -> list[tuple[sp.Expr, Clause]]:
    """Return the smooth forms of one innermost abs, max or min, each with where it applies.

    With `roots`, each sign is that of an odd root, which is 0 at the kink, and is split with it.
    """
    kinks = [k for k in formula.atoms(*_KINKS) if k.free_symbols]
    inner = [k for k in kinks if not any(k != other and k.has(other) for other in kinks)]
    if not inner:
        return []
    kink = min(inner, key=sp.default_sort_key)
    options = (kink.args[0], -kink.args[0]) if kink.func is sp.Abs else kink.args
    side = -1 if kink.func is sp.Min else 1
    step = sp.sign(kink.args[0], evaluate=False)
    steps = {options[0]: {step: sp.S.One}, options[1]: {step: -sp.S.One}}
    rooted = roots and kink.func is sp.Abs
    return [
        (
            formula.xreplace({kink: chosen} | (steps[chosen] if rooted else {})),
            [
                SignConstraint(side * (chosen - other), NONNEGATIVE)
                for other in options
                if other != chosen
            ],
        )
        for chosen in options
    ]


def _without_logs(value: sp.Expr, signs: Signs) -> Clause | None:
    """Undo a sum of logarithms, or a lone exponential, since both are monotone."""
    constant, rest = value.as_independent(*value.free_symbols, as_Add=True)
    terms = [
        term.as_independent(*value.free_symbols, as_Add=False) for term in sp.Add.make_args(rest)
    ]
    weight, (base, exponent) = terms[0][0], terms[0][1].as_base_exp()
    lone = len(terms) == 1 and exponent.free_symbols and sign(constant) == -sign(weight)
    if lone and (base.free_symbols or sign(base) > 0):
        logarithm = sign(weight) * (exponent * sp.log(base) - sp.log(-constant / weight))
        return [SignConstraint(base, POSITIVE), SignConstraint(logarithm, signs)]
    if not all(f.func is sp.log and len(f.args) == 1 for _, f in terms):
        return None
    unit = terms[0][0] * sign(terms[0][0])
    powers = [weight / unit for weight, _ in terms]
    if not all(power.is_Integer and abs(power) <= 8 for power in powers):
        return None
    whole = sp.Mul(*(f.args[0] ** power for power, (_, f) in zip(powers, terms, strict=True)))
    positive = [SignConstraint(f.args[0], POSITIVE) for _, f in terms]
    return [SignConstraint(whole - sp.exp(-constant / unit), signs), *positive]


def factors(value: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    """Factor a polynomial, if that is cheap."""
    degree, count = degree_bound(value), len(value.free_symbols)
    if 1 < degree <= _HIGHEST_DEGREE_FACTORED and math.comb(int(degree) + count, count) < 5000:
        unit, found = sp.factor_list(value, *sorted(value.free_symbols, key=str))
    else:
        unit, found = sp.S.One, [f.as_base_exp() for f in sp.Mul.make_args(value)]
    constants = sp.Mul(*(f**n for f, n in found if not f.free_symbols))
    return unit * constants, [(f, n) for f, n in found if f.free_symbols]


def _with_poles_apart(value: sp.Expr, box: Box) -> sp.Expr:
    """Write a lone gamma(u) as gamma(u + 3) / (u (u + 1) (u + 2)), if u can reach a pole."""
    arguments = {
        call: call.args[0] + int(call.func is sp.factorial)
        for call in value.atoms(sp.gamma, sp.factorial)
    }
    near = [(call, u) for call, u in arguments.items() if possible_signs(u, box) != POSITIVE]
    if len(near) != 1 or not near[0][1].free_symbols:
        return value
    ((call, u),) = near
    return value.xreplace({call: sp.gamma(u + 3) / (u * (u + 1) * (u + 2))})


def _as_rational(value: sp.Expr) -> tuple[sp.Expr, Values]:
    """Write a formula as a rational function of its symbols and of names for its other parts."""
    names: dict[sp.Expr, sp.Symbol] = {}

    def hide(node: sp.Expr) -> sp.Expr:
        if node.is_Symbol or not node.free_symbols:
            return node
        if node.func is sp.tan:
            return hide(sp.sin(*node.args)) / hide(sp.cos(*node.args))
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            return node.func(*map(hide, node.args))
        return names.setdefault(node, sp.Dummy(f"part{len(names)}", real=True))

    return hide(value), {name: part for part, name in names.items()}


def _by_factors(rational: sp.Expr, parts: Values, signs: Signs, box: Box) -> list[Clause]:
    """Split a rational function by the zeros, or the signs, of its factors."""

    def cases(factor: sp.Expr, wanted: Iterable[int]) -> list[Clause]:
        return _settled(constraint(factor.xreplace(parts), wanted), box)

    top, bottom = sp.fraction(sp.together(rational))
    (unit, above), (scale, below) = factors(top), factors(bottom)
    if not sign(unit):
        return _every(cases(f, NONZERO) for f, _ in below) if 0 in signs else []
    defined = _every(cases(f, NONZERO) for f, _ in below)
    if signs == NONZERO:
        return _every([*(cases(f, NONZERO) for f, _ in above), defined])
    if signs == ZERO:
        return _every([[case for f, _ in above for case in cases(f, ZERO)], defined])
    # A factor of one sign counts only where it is 0. One that is linear is kept, for the proofs.
    side, varying = sign(unit) * sign(scale), []
    steady: list[sp.Expr] = []
    for f, n in above:
        taken = possible_signs(f.xreplace(parts) ** n, box) - ZERO
        if len(taken) == 1 and (n % 2 == 0 or degree_bound(f.xreplace(parts)) > 1):
            side, steady = side * min(taken), [*steady, f]
        else:
            varying.append(f**n)
    rest = sp.Mul(*varying) if steady else top * sign(unit)
    found = []
    for chosen in product(*((1, -1) if n % 2 else (0,) for _, n in below)):
        where = (cases(f, {s} if s else NONZERO) for s, (f, _) in zip(chosen, below, strict=True))
        flipped = side * math.prod(s or 1 for s in chosen)
        found += _every([*where, cases(flipped * rest, signs)])
    if 0 not in signs:
        return _every([found, *(cases(f, NONZERO) for f in steady)])
    return found + _every([[case for f in steady for case in cases(f, ZERO)], defined])


def _settled(item: SignConstraint, box: Box) -> list[Clause]:
    """Return a constraint as it is, unless its shape shows that it holds always or never."""
    if not item.value.free_symbols:
        return [[]] if sign_at(item.value, {})[0] in item.signs else []
    taken = possible_signs(item.value, box)
    return [[]] if taken <= item.signs else [[item]] if taken & item.signs else []


def smooth(item: SignConstraint, box: Box) -> list[Clause]:
    """Return clauses, without kinks or fractions, whose union is where a constraint holds.

    They need not leave out the points outside the `domain` of its formula.
    """
    value, signs = item
    if value.has(sp.oo, -sp.oo) and value.is_Add:
        value = sp.oo if sp.oo in value.args else -sp.oo
    if not value.free_symbols:
        return _settled(SignConstraint(value, signs), box)
    if is_linear(value):
        return _settled(constraint(value.as_content_primitive()[1], signs), box)
    if options := branches(value, roots=True):
        cases = [[SignConstraint(form, signs), *where] for form, where in options]
        found = (_every(smooth(part, box) for part in case) for case in cases)
        return _limited(clause for clauses in found for clause in clauses)
    weight, bare = value.as_independent(*value.free_symbols, as_Add=False)
    if bare.func in SIGN_PRESERVING:
        return smooth(SignConstraint(weight * bare.args[0], signs), box)
    if (plain := _without_logs(value, signs)) is not None:
        cases = [plain]
        for power in value.atoms(sp.Pow):  # 0^v is 0, and has no logarithm
            if power.exp.free_symbols and plain[0].value == power.base and power.base.free_symbols:
                rest = SignConstraint(value.xreplace({power: sp.S.Zero}), signs)
                cases.append(
                    [SignConstraint(power.base, ZERO), SignConstraint(power.exp, POSITIVE), rest]
                )
        return [clause for case in cases for clause in _every(smooth(part, box) for part in case)]
    rational, parts = _as_rational(_with_poles_apart(value, box))
    poles = [p.base for p in rational.atoms(sp.Pow) if p.exp.is_negative and p.free_symbols]
    if max(degree_bound(rational), len(poles) ** 2) > _HIGHEST_DEGREE_FACTORED:
        holes = (_settled(SignConstraint(pole.xreplace(parts), NONZERO), box) for pole in poles)
        return _every([_settled(item, box), *holes])
    return _by_factors(rational, parts, signs, box)


def _limited(clauses: Iterator[Clause]) -> list[Clause]:
    kept = []
    for clause in clauses:
        kept.append(clause)
        require_at_most(len(kept), MAX_CLAUSES, "cases in the hypothesis")
    return kept


def clauses_of(statement: Statement, box: Box) -> list[Clause]:
    """Return clauses whose union is the hypothesis, within a box."""
    if isinstance(statement, AllOf):
        return _every(clauses_of(part, box) for part in dict.fromkeys(statement.parts))
    if not isinstance(statement, Relation):
        return _limited(clause for part in statement.parts for clause in clauses_of(part, box))
    item = as_constraint(statement)
    if rough := [f for f in item.value.atoms(*_UNSUPPORTED) if f.free_symbols]:
        raise InputError(
            f"A hypothesis cannot use {rough[0].func.__name__} of a parameter. Write "
            f"'{statement}' with equalities and inequalities, joined by 'and' and 'or'."
        )
    kinks = sum(bool(k.free_symbols) for k in item.value.atoms(*_KINKS))
    require_at_most(kinks, 8, "uses of abs, max and min in one relation")
    parts = (SignConstraint(with_real_roots(v), signs) for v, signs in [*domain(item.value), item])
    return _every(smooth(part, box) for part in parts)
