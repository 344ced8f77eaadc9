"""What all tests on counts share: the prior, the Dirichlet posterior, and the closed optimum."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from exact_bayes.data.columns import by_label
from exact_bayes.data.inputs import read_flag
from exact_bayes.data.reading import has_labels, is_collection, keyed, labelled, listed, sequence
from exact_bayes.data.tables import table_entries
from exact_bayes.exact.errors import ImproperPosteriorError, InputError
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import read_count, read_digits, read_number
from exact_bayes.exact.sign import sign
from exact_bayes.exact.sums import log_sum
from exact_bayes.fbst.calibration.sampling import MultinomialSampling, counts_null
from exact_bayes.fbst.hypotheses import PosteriorClaim
from exact_bayes.fbst.named.factorisations import Factorisation
from exact_bayes.fbst.optimum.found import Optimum
from exact_bayes.fbst.result import EValue, answered
from exact_bayes.models.families.dirichlet import (
    MAX_CELLS,
    NAMED_ALPHAS,
    Beta,
    Dirichlet,
    alphas_of,
    gives_alphas,
)
from exact_bayes.models.families.dirichlet_surprise import SimplexSurprise, power_products
from exact_bayes.models.posterior import Posterior
from exact_bayes.models.product import product_of
from exact_bayes.models.reference import known_name

if TYPE_CHECKING:
    from exact_bayes.exact.formula.statement import Statement

MAX_COUNT = 10**18


def read_cell(value: object, what: str) -> int:
    """Read one count."""
    count = read_count(value, what)
    require_at_most(count, MAX_COUNT, "observations in one cell")
    return count


@dataclass(frozen=True)
class CountCell:
    """A cell of the model: its coordinate, its other names, and the input cells that it holds."""

    name: str
    labels: tuple[Hashable, ...]
    sources: tuple[int, ...]


def _by_cell(prior: Any, what: str) -> dict[Hashable, Any] | list[Any]:
    """Return alphas by their labels if they have any, and else row after row."""
    given = keyed(prior, what, (MAX_CELLS, "cells"))
    if not any(map(is_collection, given.entries(slice(1)))):
        return labelled(given, what) if given.is_labelled else listed(given, what)
    if given.is_labelled or any(map(has_labels, given)):
        entries, rows, columns = table_entries(prior, (MAX_CELLS, "cells"))
        return {
            (row, column): alpha
            for row, line in zip(rows, entries, strict=True)
            for column, alpha in zip(columns, line, strict=True)
        }
    return [alpha for row in sequence(prior, what) for alpha in listed(row, what)]


def read_alphas(
    prior: Any, size: int, locate: Callable[[Any], int] | None, what: str = "prior"
) -> "str | list[sp.Expr]":
    """Read an uninformative prior's name, or a Dirichlet alpha for each input cell.

    `locate` gives the cell of a label, if the cells have any.
    """
    if isinstance(prior, str) and (known_name(prior) or prior.strip().isalpha()):
        return find_name(known_name(prior) or prior, NAMED_ALPHAS, what)
    prior = alphas_of(prior, what)
    if not is_collection(prior):
        values = [prior] * size
    elif isinstance(given := _by_cell(prior, f"the {what}"), list):
        values = given
    elif locate is None:
        raise InputError(f"The {what} has labels, and the counts have none to match them to.")
    else:
        by_cell = by_label(list(map(locate, given)), given.values(), f"the {what}")
        values = [by_cell[i] for i in range(size) if i in by_cell]
    if len(values) != size:
        raise InputError(f"The {what} has {len(values)} alphas, and the data have {size} cells.")
    alphas = [read_number(value, f"an alpha of the {what}", symbolic=False) for value in values]
    if any(sign(alpha) < 0 for alpha in alphas):
        raise InputError(
            f"The {what} has a negative alpha. Give Dirichlet alphas, which are 1 more than the "
            "exponents of the density."
        )
    return alphas


def _best_fit(
    model: Factorisation, surprises: Sequence[SimplexSurprise]
) -> tuple[Optimum, list[sp.Expr]]:
    """Return the optimum, and each cell's probability there."""
    exponents = [a for surprise in surprises for a in surprise.exponents]
    tallies: list[list[sp.Expr]] = [[] for group in model.groups for _ in group]
    for exponent, factors in zip(exponents, model.factors, strict=True):
        for k in factors:
            tallies[k].append(exponent)
    margins = [sp.Add(*tally) for tally in tallies]
    shares = []
    for group in model.groups:
        weights = [margins[k] if sign(margins[k]) > 0 else sp.S.Zero for k in group]
        if not sign(sp.Add(*weights)):
            weights = [sp.Integer(int(sign(margins[k]) == 0)) for k in group]
        total = sp.Add(*weights)
        shares += [
            w / total if total != 0 else sp.Integer(int(k == group[0]))
            for k, w in zip(group, weights, strict=True)
        ]
    fitted = [
        sp.Mul(c, *(shares[k] for k in ks))
        for c, ks in zip(model.coefficients, model.factors, strict=True)
    ]
    if any(sign(margin) < 0 for margin in margins):
        level = sp.oo
    elif all(
        s.concave and all(s.exponents[i] == s.total * fitted[c] for i, c in enumerate(block))
        for s, block in zip(surprises, model.blocks, strict=True)
    ):
        level = sp.S.Zero
    else:
        origins = (pair for surprise in surprises for pair in surprise.origin)
        level = log_sum(
            [
                *zip(exponents, model.coefficients, strict=True),
                *zip(margins, shares, strict=True),
                *origins,
            ]
        )
    point = {
        symbol: fitted[cell]
        for surprise, block in zip(surprises, model.blocks, strict=True)
        for symbol, cell in zip(surprise.space.symbols, block, strict=False)
    }
    return Optimum(level, point, model.dim - model.dim_null), fitted


def _is_sparse(model: Factorisation, counts: list[int], fitted: list[sp.Expr]) -> bool:
    """Are there many cells in which H expects few observations?

    Cells that expect under one add dimensions but no evidence. Larger ones each shift the level by
    about 0.4 / expected, which matters once the sum reaches the level's spread, sqrt(dim).
    """
    sizes = [sum(counts[cell] for cell in block) for block in model.blocks]
    pairs = zip(model.blocks, sizes, strict=True)
    expected = [float(fitted[cell]) * size for block, size in pairs for cell in block]
    thin = sum(mean < 1 for mean in expected)
    shift = 0.4 * sum(1 / max(mean, 1) for mean in expected)
    return (3 * thin > len(counts) and thin >= 3) or shift**2 > model.dim


def with_default_reference(posterior: Posterior, prior: object, reference: object) -> Posterior:
    """The reference is the one named; or else the prior, if that is uninformative; or else flat."""
    if reference is None and not isinstance(prior, str):
        return posterior
    return posterior.with_reference(prior if reference is None else reference)


@dataclass(frozen=True)
class CountTest:
    """A test of a factorisation on counts. `counts` are the input's, in its own order."""

    name: str
    text: str
    model: Factorisation
    counts: Sequence[int]
    cells: Sequence[CountCell]
    write: Callable[[Sequence[sp.Expr]], "Statement"]  # the hypothesis, from the cells' symbols
    locate: Callable[[Any], int] | None = None
    dropped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def _posteriors(self, counts: Sequence[int], alphas: "str | list[sp.Expr]") -> list[Posterior]:
        """Return a Dirichlet for each block, of the counts plus the alphas."""
        models: list[Posterior] = []
        for block in self.model.blocks:
            cells, total = [self.cells[c] for c in block], []
            for c, cell in zip(block, cells, strict=True):
                own = (
                    NAMED_ALPHAS[alphas]
                    if isinstance(alphas, str)
                    else sp.Add(*(alphas[s] for s in cell.sources))
                )
                total.append(own + counts[c])
                if not sign(total[-1]):
                    kind = (
                        "the maximum-entropy prior" if isinstance(alphas, str) else "an alpha of 0"
                    )
                    raise ImproperPosteriorError(
                        f"{(cell.labels or [cell.name])[0]!r} has count 0, so {kind} gives an "
                        "improper posterior, which cannot be normalised. Use prior='flat' or "
                        "prior='jeffreys'."
                    )
            if cells[0].name == "p":
                models.append(Beta(*total))
            else:
                models.append(Dirichlet.of_cells(total, [(c.name, c.labels) for c in cells]))
        return models

    def _distributions(self, alphas: list[sp.Expr]) -> Sequence[Posterior | None]:
        """Return the distribution of each block with these alphas alone, if it is proper."""
        if all(map(sign, alphas)):
            return self._posteriors([0] * len(self.cells), alphas)
        return [None] * len(self.model.blocks)

    def run(self, prior: object, reference: object, digits: object) -> EValue:
        """Return the e-value."""
        wanted = read_digits(digits)
        counts = [sum(self.counts[s] for s in cell.sources) for cell in self.cells]
        alphas = read_alphas(prior, len(self.counts), self.locate)
        priors = (
            [alphas] * len(self.model.blocks)
            if isinstance(alphas, str)
            else self._distributions(alphas)
        )
        origin = tuple(self.counts), self.name
        samples = (MultinomialSampling(tuple(counts[c] for c in b)) for b in self.model.blocks)
        parts = zip(self._posteriors(counts, alphas), priors, samples, strict=True)
        posterior = product_of(
            [m.recorded(origin, own).replaced(sampling=s) for m, own, s in parts]
        )
        if gives_alphas(reference):
            below = read_alphas(reference, len(self.counts), self.locate, "reference")
            reference = product_of(self._posteriors([0] * len(counts), below))
        posterior = with_default_reference(posterior, alphas, reference)
        surprises = power_products(posterior)
        optimum, sparse = None, False
        if len(surprises) == len(self.model.blocks):
            optimum, fitted = _best_fit(self.model, surprises)
            sparse = _is_sparse(self.model, counts, fitted)
        notes = self.notes
        if self.dropped:
            notes += (f"Dropped as empty: {', '.join(self.dropped)}. keep_empty=True keeps them.",)
        source, null = (
            partial(self.write, posterior.symbols),
            partial(counts_null, self.model, counts),
        )
        claim = PosteriorClaim(
            posterior, self.text, source, optimum, None, notes, self.dropped, sparse, null
        )
        return answered(claim, wanted)


def equations(pairs: Any) -> "Statement":
    """Return the statement that the two sides of each pair are equal."""
    from exact_bayes.exact.formula.statement import Relation
    from exact_bayes.exact.logic import AllOf

    return AllOf(tuple(Relation(sp.S(left), "=", sp.S(right)) for left, right in pairs))


def vector_text(name: str, values: Sequence[sp.Expr]) -> str:
    """Return the hypothesis that a vector has these values, as short text."""
    return f"{name} = ({listing(values)})"


def kept(totals: Sequence[int], keep_empty: bool) -> list[int]:
    """Return the positions that stay once empty ones are dropped, down to two."""
    keep_empty = read_flag(keep_empty, "keep_empty")
    full = [i for i, total in enumerate(totals) if total or keep_empty]
    spare = [i for i, total in enumerate(totals) if not (total or keep_empty)]
    return sorted(full + spare[: max(0, 2 - len(full))])
