"""The public calls at three sizes, each with its result printed, to show what grows too fast.

The sizes are not those of the other benchmarks. There are no peers.
"""

from fractions import Fraction
from functools import partial

import numpy as np

import exact_bayes as eb
from exact_bayes import batch, belief
from tests.benchmarks.bench_documents import chain
from tests.benchmarks.harness import Case

ROWS, KINDS, FEW, MANY = (37, 2_300, 170_000), (3, 9, 27), (2, 4, 7), (7, 130, 2_300)


def shares(rng, count):
    weights = rng.integers(1, 1000, count).tolist()
    total = sum(weights)
    return [Fraction(weight, total) for weight in weights]


def of_samples(rng, n):
    x, y, z = rng.normal(5, 1, (3, n)).round(3)
    counts, design = rng.poisson(3, n), rng.normal(size=(n, 3)).round(2)
    return {
        "normal_mean": partial(eb.normal_mean, x, 5),
        "normal_mean, of a list": partial(eb.normal_mean, x.tolist(), 5),
        "paired_means": partial(eb.paired_means, x, y),
        "two_means": partial(eb.two_means, x, y),
        "anova": partial(eb.anova, x, y, z),
        "anova, unequal variances": partial(eb.anova, x, y, z, equal_variances=False),
        "multivariate_mean": partial(eb.multivariate_mean, design),
        "normal_variance": partial(eb.normal_variance, x, 1),
        "equal_variances": partial(eb.equal_variances, x, y, z),
        "coefficient_of_variation": partial(eb.coefficient_of_variation, x, 0.2),
        "zero_correlation": partial(eb.zero_correlation, x, y),
        "poisson_rate": partial(eb.poisson_rate, counts, 3),
        "poisson_rates, by a factor": partial(
            eb.poisson_rates, counts, by=rng.choice(list("abc"), n)
        ),
        "proportion, of outcomes": partial(eb.proportion, x > 5),
        "proportion": partial(eb.proportion, n // 2 + 3, n),
        "regression": partial(eb.regression, design, y),
        "regression, logistic": partial(eb.regression, design, y > 5, family="logistic"),
        "regression, Poisson": partial(eb.regression, design, counts, family="poisson"),
        "hardy_weinberg, of dosages": partial(
            eb.hardy_weinberg, rng.binomial(2, 0.4, n), dosages=True
        ),
        "hardy_weinberg_x": partial(eb.hardy_weinberg_x, [n // 4, n // 2, n // 5], [n, n + 9]),
        "sensitivity": partial(eb.sensitivity, eb.hardy_weinberg, [n // 4, n // 2, n // 4 + 3]),
        "batch.hardy_weinberg": partial(batch.hardy_weinberg, rng.poisson([30, 60, 30], (n, 3))),
        "batch.independence": partial(batch.independence, rng.poisson(30, (n, 2, 3))),
        "batch.homogeneity": partial(batch.homogeneity, rng.poisson(30, (n, 2, 2))),
        "batch.normal_mean": partial(batch.normal_mean, rng.normal(size=(n, 8))),
    }


def of_counts(rng, k):
    table, locus = rng.poisson(20, (k, k)), [rng.poisson(20, j + 1).tolist() for j in range(k)]
    return {
        "multinomial": partial(eb.multinomial, table[0]),
        "independence": partial(eb.independence, table),
        "homogeneity": partial(eb.homogeneity, table),
        "symmetry": partial(eb.symmetry, table),
        "conditional_independence": partial(eb.conditional_independence, rng.poisson(9, (k, 2, 3))),
        "poisson_rates": partial(eb.poisson_rates, table[0]),
        "hardy_weinberg": partial(eb.hardy_weinberg, locus),
        "zero_inbreeding": partial(eb.zero_inbreeding, locus),
    }


def of_posteriors(rng, k):
    alphas, other = (rng.poisson(20, k) + 1 for _ in range(2))
    cells, wide = eb.Dirichlet(alphas), eb.Dirichlet([1] * k).update(alphas)
    normal = eb.MultivariateNormal(rng.normal(size=k).round(2), np.eye(k) + 0.5)
    loci = [eb.hardy_weinberg(rng.poisson([30, 60, 30])) for _ in range(k)]
    model = [f"t^{j} (1 - t)" for j in range(k - 1)] + [f"t^{k - 1}"]
    return {
        "evalue, Dirichlet": partial(eb.evalue, cells, "p1 = p2"),
        "evalue, normal": partial(eb.evalue, normal, "mu1 = mu2"),
        "probability": partial(eb.probability, cells, "p1 > p2"),
        "bayes_factor": partial(eb.bayes_factor, wide, "p1 = 1/5"),
        "estimates": partial(eb.estimates, cells),
        "cross_entropy, Dirichlet": partial(eb.cross_entropy, cells, eb.Dirichlet(other)),
        "conjunction": partial(eb.conjunction, loci),
        "disjunction": partial(eb.disjunction, loci),
        "conjunction_bounds": partial(eb.conjunction_bounds, *loci),
        "fisher_information": partial(eb.fisher_information, model),
        "jeffreys": partial(eb.jeffreys, model),
    }


def of_one_parameter(rng, n):
    coin, draws = eb.Beta(n, n + 5), rng.gamma(9, size=40 * n)
    return {
        "evalue, Beta": partial(eb.evalue, coin, "p = 0.48"),
        "evalue, Density": lambda: eb.evalue(
            eb.Density(f"x^{n} exp(-x)", {"x": (0, "oo")}), f"x = {n + 2}"
        ),
        "evalue, Draws": lambda: eb.evalue(eb.Draws({"x": draws}), "x = 5"),
        "fbet": partial(eb.fbet, coin, "p > 0.48", nu=0.5),
        "discrepancy": partial(eb.discrepancy, coin, 0.48),
        "sev": partial(eb.sev, 0.28, n, n - 2),
    }


def of_theories(rng, n):
    prior, rates = shares(rng, n), [Fraction(j + 1, n + 2) for j in range(n)]
    herd, seen = eb.Partition(rates, prior), "".join(rng.choice(["0", "1"], 60))
    later, rows = herd.update(seen), [shares(rng, 5) for _ in range(min(n, 230))]
    known = rates[:230]
    halves = [Fraction(1, 2 * len(known))] * len(known)
    target, cows = shares(rng, 5), eb.solve_split(0.2, [0.9, 0.025])
    return {
        "cross_entropy": partial(eb.cross_entropy, shares(rng, n), prior),
        "min_cross_entropy, a mean": partial(eb.min_cross_entropy, prior, f"E(X) = {n // 3}"),
        "min_cross_entropy, Jeffrey": partial(eb.min_cross_entropy, prior, "P(X < 3) = 0.4"),
        "solve_split": partial(eb.solve_split, target, rows),
        "solve_split, where": partial(eb.solve_split, target, rows, where="p[0] >= 0.3"),
        "solve_component": partial(eb.solve_component, 0.5, [*known, None], [*halves, 0.5]),
        "Partition": partial(eb.Partition, rates, prior),
        "Partition.update": partial(herd.update, seen),
        "Partition.predict": lambda: herd.update(seen).predict("101"),
        "Partition.probability": lambda: herd.update(seen).probability("Q61 = 1 or Q62 = 1"),
        "Partition.trace": partial(herd.trace, seen),
        "Partition.split": partial(later.split, 1, {"low": 0, "high": 1}),
        "Partition.add": partial(later.add, "new", 0.5, probability=0.1),
        "Partition.revise": partial(later.revise, "P(Q61 = 1) = 0.6"),
        "select_places": partial(eb.select_places, "10000" * n, cows),
    }


def of_belief(rng, n):
    chances = dict(enumerate(shares(rng, n)))
    sets = list({frozenset([0, *np.flatnonzero(rng.random(14) < 0.5).tolist()]) for _ in range(n)})
    masses = dict(zip(sets, shares(rng, len(sets)), strict=True))
    mass, possible = belief.MassFunction(masses), belief.to_possibility(chances)
    witness = belief.MassFunction({(0, 1, 2, 3): 0.7, tuple(range(14)): 0.3})
    ranks = {world: world % 7 for world in range(n)}
    sky = belief.SupportFunction(belief.DISBELIEF, ranks)
    return {
        "to_possibility": partial(belief.to_possibility, chances),
        "to_probability": partial(belief.to_probability, possible),
        "upper_cuts": partial(belief.upper_cuts, chances),
        "MassFunction": partial(belief.MassFunction, masses),
        "MassFunction.combine": partial(mass.combine, witness),
        "MassFunction.conflict": partial(mass.conflict, mass),
        "MassFunction.given": partial(mass.given, range(9)),
        "MassFunction.belief": partial(mass.belief, range(9)),
        "SupportFunction": partial(belief.SupportFunction, belief.DISBELIEF, ranks),
        "SupportFunction.given": partial(sky.given, range(1, n, 2)),
        "SupportFunction.unscale": partial(sky.unscale, {w: {"dry": 0, "wet": 2} for w in ranks}),
    }


def of_claims(_, k):
    names = [f"A{j}" for j in range(k)]
    both, total = " and ".join(names), " + ".join(f"P({name})" for name in names)
    given = [f"P({name}) = 0.9" for name in names]
    steps = ["(x + 1)^2", *(f"= x^2 + 2x + {j} - {j - 1}" for j in range(9 * k))]
    return {
        "check": partial(eb.check, f"P({both}) >= {total} - {k - 1}"),
        "find_model": partial(eb.find_model, given),
        "derive, bounds": partial(eb.derive, f"P({both})", given),
        "check_derivation": partial(eb.check_derivation, steps),
        "check_table": partial(eb.check_table, [Fraction(1, 3)] * 90 * k, ["0.333"] * 90 * k),
        "proofread": partial(eb.proofread, text=chain(9 * k)),
    }


GROUPS = [
    (of_samples, ROWS, "rows"),
    (of_counts, KINDS, "categories"),
    (of_posteriors, KINDS, "parts"),
    (of_one_parameter, MANY, "as the size"),
    (of_theories, MANY, "cells"),
    (of_belief, MANY, "worlds or sets"),
    (of_claims, FEW, "events, or nines of steps"),
]


def cases():
    for group, sizes, unit in GROUPS:
        calls = [group(np.random.default_rng(size), size) for size in sizes]
        for name in calls[0]:
            for size, own in zip(sizes, calls, strict=True):
                yield Case(f"{name}, {size:,} {unit}", lambda call=own[name]: repr(call()))
