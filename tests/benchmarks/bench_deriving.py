"""Closed forms beside sympy.stats, and numeric networks beside pgmpy's variable elimination."""

import random
import re
from functools import partial

import sympy as sp
from sympy import stats
from sympy.core.cache import clear_cache

from exact_bayes import derive
from exact_bayes.exact.formula import domain, terms
from tests.benchmarks.harness import Case
from tests.checking.networks import premises_of, random_network

a, b, n, v = sp.symbols("a b n v", positive=True)
m, t = sp.symbols("m t", real=True)


def _after(variable, end):
    return stats.E(variable, variable > end)


def _disease():
    ill, sick, well = (
        stats.Bernoulli(name, sp.Rational(k, 100))
        for name, k in zip("HAB", (1, 90, 5), strict=True)
    )
    return stats.P(sp.Eq(ill, 1), sp.Eq(ill * sick + (1 - ill) * well, 1))


# Those that sympy.stats gets right.
_CLOSED = [
    ("E(X | X > 1/2)", ["X ~ Uniform(0, 1)"], lambda: _after(stats.Uniform("X", 0, 1), sp.S.Half)),
    ("Var(X)", ["X ~ Beta(a, b)"], lambda: stats.variance(stats.Beta("X", a, b))),
    ("E(X^2)", ["X ~ Gamma(a, b)"], lambda: stats.E(stats.Gamma("X", a, 1 / b) ** 2)),
    ("E(X^4)", ["X ~ N(m, v)"], lambda: stats.E(stats.Normal("X", m, sp.sqrt(v)) ** 4)),
    ("Var(X)", ["X ~ Poisson(a)"], lambda: stats.variance(stats.Poisson("X", a)).doit()),
    ("P(X > a)", ["X ~ Exponential(b)", "a > 0"], lambda: stats.P(stats.Exponential("X", b) > a)),
    (
        "P(X <= 2)",
        ["X ~ Binomial(10, 1/2)"],
        lambda: stats.P(stats.Binomial("X", 10, sp.S.Half) <= 2),
    ),
    # In these it looks the answer up, or adds two terms.
    ("E(X)", ["X ~ Bernoulli(a)"], lambda: stats.E(stats.Bernoulli("X", a))),
    ("E(X)", ["X ~ Poisson(a)"], lambda: stats.E(stats.Poisson("X", a))),
    ("p(x)", ["x ~ Gamma(a, b)"], lambda: stats.density(stats.Gamma("X", a, 1 / b))(t)),
    ("P(H|E)", ["P(H) = 0.01", "P(E|H) = 0.9", "P(E|not H) = 0.05"], _disease),
]


def _afresh(call):
    """Forget what earlier repeats left: SymPy's cache, and our tables of terms and domains."""
    clear_cache()
    terms._RECENT.clear()
    domain._conditions.cache_clear()
    return call()


def _pgmpy(parents, tables, target, seen):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork([(p, node) for node, above in parents.items() for p in above])
    for node, above in parents.items():
        row = tables[node]
        model.add_cpds(
            TabularCPD(
                node, 2, [row, [1 - p for p in row]], above or None, [2] * len(above) or None
            )
        )
    found = VariableElimination(model).query([target], dict.fromkeys(seen, 0), show_progress=False)
    return found.values[0]


def _in_latex(text):
    text = re.sub(r"X(\d+)", r"X_{\1}", text)
    return text.replace("|", r"\mid").replace("not ", r"\neg ").replace("->", r"\to")


def cases():
    for target, given, peer in _CLOSED:
        yield Case(
            f"{target}, given {'; '.join(given)}".replace("|", "\\|"),
            partial(_afresh, partial(derive, target, given)),
            {"sympy.stats": partial(_afresh, peer)},
            target=2,
        )
    for count, most_parents in ((5, 3), (12, 3), (30, 3), (30, 5)):
        parents, tables = random_network(random.Random(count), count, most_parents)
        seen = [f"X{count - 1}", f"X{count - 2}"]
        target, given = f"P(X0 | {', '.join(seen)})", premises_of(parents, tables)
        floats = {node: [float(p) for p in table.values()] for node, table in tables.items()}
        peers = {"pgmpy": partial(_pgmpy, parents, floats, "X0", seen)}
        name = f"a network of {count} nodes, up to {most_parents} parents"
        ours = partial(_afresh, partial(derive, target, given))
        yield Case(name, ours, peers, target=2, note=f"{len(given) - 1} entries")
        if (count, most_parents) == (30, 3):
            in_latex = [_in_latex(text) for text in (target, *given)]
            ours = partial(_afresh, partial(derive, in_latex[0], in_latex[1:]))
            yield Case(name, ours, peers, target=2, note="in LaTeX")
            ours = partial(_afresh, partial(derive, target, [*given[:-1], f"{given[-1]} + 0"]))
            yield Case(name, ours, peers, target=2, note="one entry is a formula")
            ours = partial(_afresh, partial(derive, target.replace("X0", "X0 or X1"), given))
            yield Case(name, ours, peers, target=2, note="the target has `or`; the peer's has not")
