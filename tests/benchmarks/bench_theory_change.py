"""Splits, cross-entropy updating and Bayesian updating, beside SymPy, cvxpy and fractions."""

from fractions import Fraction

import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache

from exact_bayes.entropy import min_cross_entropy, solve_split
from exact_bayes.exact.sign import to_digits
from exact_bayes.partitions import Markov, Partition, select_places
from tests.benchmarks.harness import Case

COWS = {"careless": 0.9, "careful": 0.025}


def sympy_split():
    clear_cache()
    p = sp.Symbol("p")
    return sp.solve(sp.Rational(9, 10) * p + sp.Rational(1, 40) * (1 - p) - sp.Rational(1, 5), p)[0]


def our_split():
    clear_cache()
    return solve_split(0.2, COWS)["careless"]


def cvxpy_split(target, rows, least=None):
    import cvxpy as cp

    x = cp.Variable(len(rows), nonneg=True)
    distance = cp.sum(cp.rel_entr(np.array(rows).T @ x, np.array(target)))
    rules = [cp.sum(x) == 1, *([] if least is None else [x[0] >= least])]
    cp.Problem(cp.Minimize(distance), rules).solve()
    return x.value


def cvxpy_die(sides):
    import cvxpy as cp

    x = cp.Variable(sides)
    mean = np.arange(1, sides + 1) @ x == 0.75 * sides
    cp.Problem(cp.Maximize(cp.sum(cp.entr(x))), [cp.sum(x) == 1, mean]).solve()
    return x.value


def floats_of(result):
    return list(map(float, result.values()))


def digits_of(result):
    return [x if x.is_Rational else to_digits(x, 15) for x in result.values()]


def thousandths(rng, size):
    return 1 + rng.multinomial(1000 - size, rng.dirichlet(np.ones(size)))


def split_case(count, size, kind):
    """The target is a mixture, random, or beyond one component or one edge."""
    rng = np.random.default_rng([count, size, len(kind)])
    rows = np.array([thousandths(rng, size) for _ in range(count)])
    target = thousandths(rng, count) @ rows / 10**6
    if kind == "random":
        target = thousandths(rng, size) / 1000
    elif kind != "mixed":
        near = 1 if kind == "vertex" else 2
        # The near components give outcome 0 the most, and the target gives it still more.
        rows = np.array([[200, *thousandths(rng, size - 1) * 0.8] for _ in range(count)])
        rows[near:] = [[100, *thousandths(rng, size - 1) * 0.9] for _ in range(count - near)]
        target = np.array([0.6, *rows[:near, 1:].mean(axis=0) / 2000])
    problem = target.round(9).tolist(), (rows / 1000).round(9).tolist()
    rational = all(x.is_Rational for x in solve_split(*problem).values())
    return Case(
        f"split, {count} x {size}, {kind} target",
        lambda: floats_of(solve_split(*problem)),
        {"cvxpy": lambda: cvxpy_split(*problem)},
        2 if rational or count * size >= 50 else 1,
        note="rational" if rational else "irrational",
    )


def other_splits(count, size):
    """Floats with every digit in use, a constraint, and a mixture of just two components."""
    rng = np.random.default_rng([count, size])
    noise = rng.dirichlet(np.ones(size)), rng.dirichlet(np.ones(size), count)
    target, *rows = (thousandths(rng, size) / 1000 for _ in range(count + 1))
    pair = ((rows[0] + rows[1]) / 2).round(9)
    for name, problem, where in [
        ("full-precision floats", noise, None),
        ("a constraint", (target, rows), "p[0] >= 0.1"),
        ("a mixture of two", (pair, rows), None),
    ]:
        yield Case(
            f"split, {count} x {size}, {name}",
            lambda p=problem, w=where: floats_of(solve_split(*p, where=w)),
            {"cvxpy": lambda p=problem, w=where: cvxpy_split(*p, least=0.1 if w else None)},
        )


def margins_case(count, size):
    rng = np.random.default_rng([count, size])
    table = rng.integers(1, 50, (count, size))
    total = int(table.sum())
    down, across = thousandths(rng, count) / 1000, thousandths(rng, size) / 1000
    prior = {(f"r{i}", f"c{j}"): Fraction(int(n), total) for (i, j), n in np.ndenumerate(table)}
    margins = {f"r{i}": p for i, p in enumerate(down)} | {f"c{j}": p for j, p in enumerate(across)}

    def peer():
        import cvxpy as cp

        x = cp.Variable(table.shape)
        rules = [cp.sum(x, axis=1) == down, cp.sum(x, axis=0) == across]
        cp.Problem(cp.Minimize(cp.sum(cp.rel_entr(x, table / total))), rules).solve()
        return x.value

    return Case(
        f"min_cross_entropy, both margins of a table, {count} x {size}",
        lambda: floats_of(min_cross_entropy(prior, margins)),
        {"cvxpy": peer},
    )


def update_case(count, length):
    rates = [Fraction(k, count + 1) for k in range(1, count + 1)]
    data = "".join(np.random.default_rng(0).choice(["0", "1"], length, p=[0.7, 0.3]))
    ones = data.count("1")

    def plain():
        weights = [p**ones * (1 - p) ** (length - ones) / count for p in rates]
        total = sum(weights)
        return [weight / total for weight in weights]

    return Case(
        f"update, {count} hypotheses, {length:,} observations",
        lambda: list(Partition(rates).update(data).values()),
        {"Fraction on counts": plain},
        2 if count >= 100 else None,
    )


def die_case(sides, read=floats_of):
    prior = dict.fromkeys(range(1, sides + 1), Fraction(1, sides))
    return Case(
        f"min_cross_entropy, the mean of a die of {sides} sides",
        lambda: read(min_cross_entropy(prior, f"E(X) = {0.75 * sides}")),
        {"cvxpy": lambda: cvxpy_die(sides)},
        2 if read is floats_of and sides >= 60 else None,
        note="" if read is floats_of else "each cell as a SymPy Float",
    )


def cases():
    yield Case("the cows split", our_split, {"sympy.solve": sympy_split}, 10)
    for count, size in [
        (3, 3),
        (5, 5),
        (10, 10),
        (3, 10),
        (10, 3),
        (10, 7),
        (7, 10),
        (50, 20),
        (200, 40),
    ]:
        yield from (split_case(count, size, kind) for kind in ("mixed", "random"))
    for size in (3, 10):
        yield from (split_case(size, size, kind) for kind in ("vertex", "edge"))
    yield from (case for size in ((12, 9), (50, 20), (120, 30)) for case in other_splits(*size))
    yield from map(die_case, (6, 60, 600, 6000))
    yield die_case(600, digits_of)
    yield from (margins_case(size, size) for size in (3, 5, 10, 20))
    yield from (update_case(*size) for size in [(2, 5), (100, 1000), (100, 10_000), (1000, 1000)])
    herd, mixed = Partition([0.4, 0.2]), Partition([Markov({0: 0.1, 1: 0.9}), 0.5])
    many = {1: 600_000, 0: 1_445_650}
    yield Case("print a million-digit posterior", lambda: repr(herd.update(counts=many)))
    yield Case("read and print one value of it", lambda: str(herd.update(counts=many)[0]))
    yield Case("Markov update, 100,000 observations", lambda: mixed.update("01101" * 20_000)[0])
    chains = Partition.carnap(2).to_markov()
    yield Case("continuum of chains, 1,000", lambda: float(chains.update("01101" * 200).predict(1)))
    yield Case("trace, 1,000 observations", lambda: herd.trace("01" * 500).predictions)
    split = solve_split(0.2, COWS)
    yield Case("place selection, 10,000", lambda: select_places("10000" * 2000, split))
