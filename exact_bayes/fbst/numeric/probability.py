"""Plan the probability of a statement: split it, and integrate out what it does not mention."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb

from exact_bayes.exact.balls import ball
from exact_bayes.exact.errors import ExactBayesError, UndecidedError
from exact_bayes.exact.formula.statement import Relation, Statement
from exact_bayes.exact.implicit import CertifiedConstant, ImplicitNumber, dependable
from exact_bayes.exact.logic import AllOf, AnyOf
from exact_bayes.exact.precision import working
from exact_bayes.exact.sign import as_float, enclose
from exact_bayes.fbst import distributions
from exact_bayes.fbst.groups import connected
from exact_bayes.fbst.hypotheses import optimum_of
from exact_bayes.fbst.numeric.integration import mass_of
from exact_bayes.fbst.numeric.regions import Region
from exact_bayes.fbst.optimum.constraints import (
    as_constraint,
    degree_bound,
    holds_at,
    is_linear,
    sign_at,
)
from exact_bayes.fbst.truth import Tail
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.product import product_of
from exact_bayes.models.signs import possible_signs
from exact_bayes.models.space import Space, last_cells

_TRUE, _FALSE = AllOf(()), AnyOf(())
_HIGHEST_DEGREE_CANCELLED = 8


class Mass(NamedTuple):
    """A probability: its `Tail` at a number of bits, and its closed form or None."""

    tail: Callable[[int], Tail]
    exact: Callable[[], sp.Expr | None] = lambda: None


def _known(mass: sp.Expr) -> Mass:
    return Mass(
        lambda bits: Tail(enclose(1 - mass, bits), enclose(mass, bits), "closed form"), lambda: mass
    )


def tidied(found: sp.Expr | None) -> sp.Expr | None:
    """Return a closed form as users get it."""
    if found is None or found.has(ImplicitNumber):
        return None
    if not found.atoms(sp.Function, sp.CRootOf) and sp.count_ops(found) < 2000:
        found = sp.expand(found)
    cancels = found.has(sp.Add) and found.atoms(sp.Function) and enclose(found, 8) < 1e-15
    delicate = cancels or found.has(sp.betainc_regularized, sp.lowergamma)
    return CertifiedConstant(found) if delicate else dependable(found)


def _vanishes_somewhere(value: sp.Expr, models: Sequence[Posterior]) -> bool:
    """Is a formula 0, to 300 bits, at one of some seeded points? Then it is 0 on an open set."""
    symbols, rng = [s for model in models for s in model.symbols], np.random.default_rng(0)
    rows = np.hstack([model.rough_sample(rng, 200) for model in models])
    rows[100:] += (rows[100:] - rows[:100]) * 3  # into the tails, and perhaps out of the space
    inside = (np.array([list(map(as_float, b)) for b in m.space.bounds]) for m in models)
    low, high = np.vstack(list(inside)).T
    for row in rows[np.all((low < rows) & (rows < high), axis=1)]:
        with working(512), suppress(ExactBayesError):
            point = dict(zip(symbols, map(arb, row.tolist()), strict=True))
            size = sum(abs(ball(term, point)) for term in sp.Add.make_args(value))
            if ball(value, point).abs_upper() < size * arb((1, -300)):
                return True
    return False


def _with_volume(statement: Statement, models: Sequence[Posterior]) -> Statement:
    """Flatten a statement, and settle each relation that holds, or fails, almost everywhere."""
    if not isinstance(statement, Relation):
        kind = type(statement)
        parts: list[Statement] = []
        for part in (_with_volume(part, models) for part in statement.parts):
            parts += part.parts if isinstance(part, kind) else [part]
        parts, absorbing = list(dict.fromkeys(parts)), _FALSE if kind is AllOf else _TRUE
        return (
            absorbing if absorbing in parts else parts[0] if len(parts) == 1 else kind(tuple(parts))
        )
    (own, signs), space = as_constraint(statement), Space.product(m.space for m in models)
    atoms = any(model.draws for model in models)
    value = own.xreplace({} if atoms else last_cells(space.simplices))
    if value.has(sp.oo, -sp.oo) and value.is_Add:
        value = sp.oo if sp.oo in value.args else -sp.oo
    elif (
        not is_linear(value)
        and value.free_symbols
        and degree_bound(value) <= _HIGHEST_DEGREE_CANCELLED
    ):
        value = sp.cancel(value)
    if not value.free_symbols:
        return _TRUE if sign_at(value, {})[0] in signs else _FALSE
    # Where a formula is not defined, the conditions that stand beside it decide.
    taken = possible_signs(own, space.box, closed=atoms)
    if not taken & signs or taken <= signs:
        return _TRUE if taken & signs else _FALSE
    if atoms or statement.op not in ("=", "!=") or value.has(sp.Abs, sp.Max, sp.Min):
        return statement
    if degree_bound(value) > _HIGHEST_DEGREE_CANCELLED and _vanishes_somewhere(value, models):
        raise UndecidedError(
            f"The two sides of '{statement}' seem to be equal over a whole region, whose edges "
            "cannot be found. Write that region with inequalities."
        )
    return _FALSE if statement.op == "=" else _TRUE


def marked(model: Posterior, statement: Statement) -> Region:
    """Return the region of a statement, with a point of it if a search needs one."""
    if model.dim == 1 or model.draws or model.dim > 8 or model.surprise.black_box:
        return Region(statement)
    try:
        return Region(statement, mark=optimum_of(model.components, statement).point)
    except ExactBayesError:  # the point only helps to find a small region
        return Region(statement)


def _all_of(parts: list[Mass]) -> Mass:
    def tail(bits: int) -> Tail:
        tails = [part.tail(bits + len(parts).bit_length()) for part in parts]
        with working(bits + 32):
            rest, inside = arb(0), arb(1)
            for one in tails:
                rest, inside = rest + inside * one.below, inside * one.above
        notes = tuple(dict.fromkeys(note for one in tails for note in one.notes))
        return Tail(
            rest, inside, min(tails, key=lambda t: t.above.rel_accuracy_bits()).method, notes
        )

    def exact() -> sp.Expr | None:
        found = [part.exact() for part in parts]
        return None if None in found else sp.Mul(*found)

    return Mass(tail, exact)


def _opposite(found: Mass) -> Mass:
    def tail(bits: int) -> Tail:
        own = found.tail(bits)
        return replace(own, below=own.above, above=own.below)

    return Mass(tail, lambda: None if (mass := found.exact()) is None else 1 - mass)


def _by_cdf(model: Posterior, statement: Statement) -> Mass:
    from exact_bayes.fbst.numeric.quadrature import intervals_of

    def exact() -> sp.Expr | None:
        _, inside, complete = intervals_of(model, Region(statement))
        return distributions.mass_between(model, inside) if complete else None

    return Mass(lambda bits: mass_of(model, Region(statement), bits), exact)


def probability_of(models: Sequence[Posterior], statement: Statement) -> Mass:
    """Return the probability of a statement about independent models."""
    if models[0].is_discrete:
        (x,), atoms = models[0].symbols, enumerate(models[0].surprise.atoms)
        return _known(
            sp.Add(*(p for i, (_, p) in atoms if holds_at(statement, {x: sp.Integer(i)})))
        )
    statement = _with_volume(statement, models)
    if statement in (_TRUE, _FALSE):
        return _known(sp.Integer(statement == _TRUE))
    owner = {symbol: i for i, model in enumerate(models) for symbol in model.symbols}
    if not isinstance(statement, Relation):
        groups = connected(
            [{owner[s] for s in distributions.symbols_in(p)} for p in statement.parts]
        )
        if len(groups) > 1 and isinstance(statement, AnyOf):
            return _opposite(probability_of(models, ~statement))
        if len(groups) > 1:
            joins = (AllOf(tuple(statement.parts[i] for i in group)) for group in groups)
            return _all_of([probability_of(models, join) for join in joins])
    mentioned = distributions.symbols_in(statement)
    used = [models[i] for i in sorted({owner[symbol] for symbol in mentioned})]
    if (mass := distributions.comparison(used, statement)) is not None:
        return _known(mass)
    if reduced := distributions.one_statistic(used, statement):
        return _by_cdf(*reduced)
    parts = [marginal_if_closed(model, mentioned) for model in used]
    joint = product_of(parts)
    return Mass(lambda bits: mass_of(joint, marked(joint, statement), bits))


def marginal_if_closed(model: Posterior, mentioned: set[sp.Symbol]) -> Posterior:
    """Return the marginal of the mentioned coordinates if it is closed, or else the model."""
    kept = [symbol for symbol in model.symbols if symbol in mentioned]
    if len(kept) >= model.dim:
        return model
    found = model.closed_marginal(kept)
    return model if found is None else found
