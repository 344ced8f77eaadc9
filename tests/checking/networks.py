"""Random networks with numeric tables, for tests and benchmarks."""

import itertools
from fractions import Fraction


def random_network(rng, count, most_parents=3, complete=False):
    """Return each node's parents, and its chance in each case of them."""
    parents = {
        f"X{k}": tuple(
            f"X{j}"
            for j in sorted(rng.sample(range(k), rng.randint(min(k, 1), min(k, most_parents))))
        )
        for k in range(count)
    }
    if complete:
        parents = {node: tuple(parents)[:k] for k, node in enumerate(parents)}
    tables = {
        node: {
            case: Fraction(rng.randint(1, 99), 100)
            for case in itertools.product((True, False), repeat=len(above))
        }
        for node, above in parents.items()
    }
    return parents, tables


def spelt(names, case):
    return ", ".join("not " * (not occurs) + name for name, occurs in zip(names, case, strict=True))


def premises_of(parents, tables):
    arrows = [f"{parent} -> {node}" for node, above in parents.items() for parent in above]
    entries = [
        f"P({node}{' | ' * bool(case)}{spelt(parents[node], case)}) = {float(chance)}"
        for node, table in tables.items()
        for case, chance in table.items()
    ]
    return [f"network({', '.join(arrows)})", *entries]
