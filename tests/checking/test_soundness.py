"""No false claim may be proved, even with the search for counterexamples switched off."""

import random
import re
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exact_bayes import check
from exact_bayes.checking.search.counterexamples import CounterexampleSearch
from exact_bayes.exact.errors import InputError
from tests.checking.claims import CORE, FURTHER, TEXTBOOK

EDITS = [
    (r"(?<![\w.])\d+(?![\w.])", lambda text: str(int(text) + 1)),
    (r" \+ ", lambda _: " - "),
    (r" - ", lambda _: " + "),
    (r" [<>]= ", lambda text: text.replace("=", "")),
    (r" >=? ", lambda _: " <= "),
    (r" = ", lambda _: " = 10^-30 + "),
    (r" [<>]?= ", lambda _: " != "),
    (r"not ", lambda _: ""),
    (r" and ", lambda _: " or "),
]


def mutant(rng, claim, premises):
    """Drop a premise, or make one small edit to the claim or to a premise."""
    parts = [claim, *premises]
    place = rng.choice([0, rng.randrange(len(parts))])
    if place and rng.random() < 0.6:
        del parts[place]
    else:
        spots = [(m, edit) for pattern, edit in EDITS for m in re.finditer(pattern, parts[place])]
        for match, edit in rng.sample(spots, min(1, len(spots))):
            text = parts[place]
            parts[place] = text[: match.start()] + edit(match[0]) + text[match.end() :]
    return parts[0], parts[1:]


def blindfold(patch):
    """Let every point pass, so that only the prover's own soundness stands in the way."""

    def look_away(hunt, *_):
        hunt.judge.witness = object()

    for method in ("test", "close_in", "offer"):
        patch.setattr(CounterexampleSearch, method, look_away)
    patch.setattr("exact_bayes.checking.worker.run", lambda *_: None)


def attack(monkeypatch, theorems, count, seconds, seed):
    rng, refuted = random.Random(seed), 0
    for _ in range(count):
        claim, premises = mutant(rng, *rng.choice(theorems))
        with suppress(InputError):
            if check(claim, premises, timeout=seconds).status == "refuted":
                refuted += 1
                with monkeypatch.context() as patch:
                    blindfold(patch)
                    assert check(claim, premises, timeout=seconds).status != "proved", (
                        claim,
                        premises,
                    )
    return refuted


def theorems(rows):
    return [(claim, premises) for verdict, claim, premises in rows if verdict == "proved"]


def test_no_false_mutant_is_proved(monkeypatch):
    assert attack(monkeypatch, theorems(CORE + FURTHER), 30, 0.15, seed=0) > 5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 11))
def test_no_false_mutant_is_proved_among_many(monkeypatch, seed):
    assert attack(monkeypatch, theorems(CORE + FURTHER), 25, 0.6, seed) > 5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_false_mutant_of_a_textbook_claim_is_proved(monkeypatch, seed):
    assert attack(monkeypatch, theorems(TEXTBOOK), 40, 0.3, seed) > 10


POLYNOMIALS = st.lists(st.integers(-5, 5), min_size=1, max_size=4)


def written(coefficients):
    return "(" + " + ".join(f"({c})*x^{j}" for j, c in enumerate(coefficients)) + ")"


@given(POLYNOMIALS, POLYNOMIALS, st.integers(0, 2), st.integers(-1, 1))
def test_a_product_of_polynomials_is_judged_by_its_coefficients(a, b, place, slip):
    product = [0] * 7
    for i, u in enumerate(a):
        for j, v in enumerate(b):
            product[i + j] += u * v
    product[place] += slip
    verdict = check(f"{written(a)} * {written(b)} = {written(product)}")
    assert verdict.status == ("refuted" if slip else "proved")


@given(POLYNOMIALS, st.integers(-3, 3), st.integers(-3, 3))
def test_integrals_and_sums_of_polynomials(coefficients, low, high):
    area = sum(
        Fraction(c * (high ** (j + 1) - low ** (j + 1)), j + 1) for j, c in enumerate(coefficients)
    )
    total = sum(c * k**j for j, c in enumerate(coefficients) for k in range(low, high + 1))
    assert check(f"integral({written(coefficients)}, x, {low}, {high}) = {area}")
    assert check(f"sum({written(coefficients)}, x, m, n) = {total}", [f"m = {low}", f"n = {high}"])
