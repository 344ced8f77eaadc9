"""Tests of given probabilities."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import DEFAULT_DIGITS, require_at_most
from exact_bayes.exact.names import find_name
from exact_bayes.exact.numbers import (
    Number,
    is_collection,
    labelled,
    read_number,
    read_probabilities,
    read_probability,
)
from exact_bayes.fbst.named import factorisations
from exact_bayes.fbst.named.counts import Cell, CountTest, equations, read_cell, vector_text
from exact_bayes.fbst.result import EValue
from exact_bayes.models.dirichlet import MAX_CELLS, Beta

if TYPE_CHECKING:
    from exact_bayes.exact.formula import Statement


def _equal_to(values: Sequence[sp.Expr], cells: Sequence[sp.Expr]) -> "Statement":
    return equations(zip(cells, values, strict=False))


def _position(labels: list[Hashable], label: object) -> int:
    return labels.index(find_name(label, labels, "category"))


def proportion(
    successes: object,
    n: Number | None = None,
    p: Number = sp.S.Half,
    *,
    prior: object = "flat",
    reference: object = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that the chance of success is `p`, from `successes` in `n` trials or from 0s and 1s.

    `prior` is "flat", "jeffreys", "maxent" or a `Beta`.

    >>> proportion(0, 20, p=0.5).exact
    1/2097152
    >>> proportion([1, 1, 0, 1, 1, 1, 1, 0], p=0.4, digits=6).value
    0.0308705
    """
    if n is None and (is_collection(successes) or isinstance(successes, str)):
        counts = [int(alpha) - 1 for alpha in Beta(1, 1).update(successes).alphas]
    elif n is None or is_collection(successes):
        raise InputError("Give the successes and n, or give the 0s and 1s and name p, as in p=0.5.")
    else:
        won, trials = read_cell(successes, "successes"), read_cell(n, "n")
        if won > trials:
            raise InputError(f"There are {won} successes in only {trials} trials.")
        counts = [won, trials - won]
    chance = read_probability(read_number(p, "p", symbolic=False), "p")
    cells = [Cell("p", ("successes",), (0,)), Cell("1 - p", ("failures",), (1,))]
    model = factorisations.given([chance, 1 - chance])
    test = CountTest(
        "proportion", f"p = {chance}", model, counts, cells, partial(_equal_to, [chance])
    )
    return test.run(prior, reference, digits)


def _is_labelled(values: dict[Hashable, Any]) -> bool:
    return list(values) != list(range(len(values)))


def _matched(counts: Any, probabilities: object) -> tuple[dict[Hashable, Any], list[sp.Expr]]:
    """Return the counts by label, and the probabilities in the same order."""
    given = labelled(counts, "the counts")
    tallied = getattr(counts, "name", None) == "count" or isinstance(counts, Counter)
    if any(isinstance(e, str) and not e.strip()[:1].isdigit() for e in given.values()):
        given, tallied = dict(Counter(given.values())), True
    require_at_most(len(given), MAX_CELLS, "cells")
    if probabilities is None:
        chances = {label: sp.Rational(1, len(given)) for label in given}
    else:
        chances = read_probabilities(probabilities)
    if _is_labelled(chances) and _is_labelled(given):
        tally = dict.fromkeys(chances, 0)
        for label, count in given.items():
            tally[find_name(label, chances, "category")] += read_cell(
                count, f"the count of {label!r}"
            )
        given = tally
    elif set(given) == set(chances):
        given = {label: given[label] for label in chances}
    elif tallied:
        raise InputError("Tallied counts come in no set order, so label the probabilities too.")
    if len(given) != len(chances) or len(given) < 2:
        raise InputError(
            f"There are {len(given)} counts and {len(chances)} probabilities. Two or more of each "
            "are needed, and as many of one as of the other."
        )
    labels = chances if _is_labelled(chances) else given
    return dict(zip(labels, given.values(), strict=True)), list(chances.values())


def multinomial(
    counts: object,
    probabilities: object = None,
    *,
    prior: object = "flat",
    reference: object = None,
    digits: int = DEFAULT_DIGITS,
) -> EValue:
    """Test that categories have the given probabilities, which default to equal ones.

    `counts` is a sequence, or is labelled like `probabilities`, or lists one label for each
    observation. The coordinates are p1..pK. See `hardy_weinberg` for `prior` and `reference`.

    >>> multinomial([315, 108, 101, 32], ["9/16", "3/16", "3/16", "1/16"], digits=6).value
    0.923807
    """
    given, chances = _matched(counts, probabilities)
    labels, values = list(given), [read_number(p, "a probability", symbolic=False) for p in chances]
    return CountTest(
        "multinomial",
        vector_text("p", values),
        factorisations.given(values),
        [read_cell(count, f"the count of {label!r}") for label, count in given.items()],
        [Cell(f"p{i + 1}", (label,) * (label != i), (i,)) for i, label in enumerate(labels)],
        partial(_equal_to, values),
        partial(_position, labels),
    ).run(prior, reference, digits)
