"""Dempster's rule beside py_dempster_shafer, and the other belief calculi on their own."""

import random
from fractions import Fraction
from functools import cache, partial

from exact_bayes import belief
from tests.benchmarks.harness import Case


def distribution(keys, rng, top=1000):
    weights = {key: rng.randint(1, top) for key in keys}
    total = sum(weights.values())
    return {key: Fraction(weight, total) for key, weight in weights.items()}


def random_masses(worlds, sets, rng):
    chosen = {frozenset(range(worlds))}
    while len(chosen) < sets:
        chosen.add(frozenset(w for w in range(worlds) if rng.random() < 0.6) or frozenset([0]))
    return distribution(sorted(chosen, key=sorted), rng)


def dempster(worlds, sets, sources):
    rng = random.Random(sets)
    masses = [random_masses(worlds, sets, rng) for _ in range(sources)]
    first, *others = map(belief.MassFunction, masses)

    @cache
    def theirs():
        from pyds import MassFunction

        return [MassFunction({key: float(m) for key, m in each.items()}) for each in masses]

    return Case(
        f"Dempster's rule, {sources} sources of {sets} sets of {worlds} worlds",
        lambda: first.combine(*others),
        {"py_dempster_shafer": lambda: theirs()[0].combine_conjunctive(theirs()[1:])},
        target=2,
    )


def cases():
    for size in [(3, 3, 2), (6, 10, 2), (12, 100, 2), (40, 300, 2), (10, 1000, 2), (8, 10, 30)]:
        yield dempster(*size)
    for size in (10, 100, 1000):
        rng = random.Random(size)
        probabilities = distribution(range(size), rng, 10**6)
        possibility, even = belief.to_possibility(probabilities), range(0, size, 2)
        masses = random_masses(12, size, rng)
        mass = belief.MassFunction(masses)
        yield Case(f"to_possibility, {size} worlds", partial(belief.to_possibility, probabilities))
        yield Case(f"to_probability, {size} worlds", partial(belief.to_probability, possibility))
        yield Case(f"upper_cuts, {size} worlds", partial(belief.upper_cuts, probabilities))
        yield Case(f"conditioning, {size} worlds", partial(possibility.given, even))
        yield Case(f"reading masses, {size} sets", partial(belief.MassFunction, masses))
        yield Case(f"plausibility, {size} sets", partial(mass.plausibility, {0, 1}))
    for size in (3, 10, 30):
        values = [Fraction(n, size + 1) for n in range(1, size + 1)]
        yield Case(f"check_laws, {size} values", partial(belief.PROBABILITY.check_laws, values))
