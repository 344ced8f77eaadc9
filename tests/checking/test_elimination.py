"""Variable elimination, beside a sum over every case."""

import math
import random
from itertools import product

import pytest

from exact_bayes.checking.language.elimination import marginal


def _entry(factor, world):
    names, table = factor
    return table[sum((not world[name]) << k for k, name in enumerate(reversed(names)))]


@pytest.mark.parametrize("seed", range(12))
def test_a_marginal_is_the_sum_over_all_cases(seed):
    rng, names = random.Random(seed), list("ABCDEFGHIJ")
    groups = [rng.sample(names, rng.randint(1, 5)) for _ in range(9)] + [[n] for n in names]
    factors = [(group, [rng.randint(0, 9) for _ in range(2 ** len(group))]) for group in groups]
    rng.shuffle(names)
    fixed, kept = {n: rng.random() < 0.5 for n in names[: seed % 3]}, names[3 : 3 + seed % 4]
    sums = dict.fromkeys(product((True, False), repeat=len(kept)), 0)
    for case in product((True, False), repeat=len(names)):
        if fixed.items() <= (world := dict(zip(names, case, strict=True))).items():
            sums[tuple(world[n] for n in kept)] += math.prod(_entry(f, world) for f in factors)
    assert marginal(factors, fixed, kept) == list(sums.values())
