"""Numeric networks beside pgmpy's variable elimination, and the smallest beside sympy.stats."""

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


def _disease():
    ill, sick, well = (
        stats.Bernoulli(name, sp.Rational(k, 100))
        for name, k in zip("HAB", (1, 90, 5), strict=True)
    )
    return stats.P(sp.Eq(ill, 1), sp.Eq(ill * sick + (1 - ill) * well, 1))


def forget():
    """Forget what earlier repeats left: SymPy's cache, and our tables of terms and domains."""
    clear_cache()
    terms._RECENT.clear()
    domain._conditions.cache_clear()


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
    case = partial(Case, target=2, before=forget)
    given = ["P(H) = 0.01", "P(E|H) = 0.9", "P(E|not H) = 0.05"]
    yield case("a diagnostic test", partial(derive, "P(H|E)", given), {"sympy.stats": _disease})
    for count, most_parents in ((5, 3), (12, 3), (30, 3), (30, 4), (30, 5), (30, 6)):
        parents, tables = random_network(random.Random(count), count, most_parents)
        seen = [f"X{count - 1}", f"X{count - 2}"]
        target, given = f"P(X0 | {', '.join(seen)})", premises_of(parents, tables)
        floats = {node: [float(p) for p in table.values()] for node, table in tables.items()}
        peers = {"pgmpy": partial(_pgmpy, parents, floats, "X0", seen)}
        name = f"a network of {count} nodes, up to {most_parents} parents"
        ours = partial(derive, target, given)
        yield case(name, ours, peers, note=f"{len(given) - 1} entries")
        if (count, most_parents) == (30, 3):
            in_latex = [_in_latex(text) for text in (target, *given)]
            ours = partial(derive, in_latex[0], in_latex[1:])
            yield case(name, ours, peers, note="in LaTeX")
            ours = partial(derive, target, [*given[:-1], f"{given[-1]} + 0"])
            yield case(name, ours, peers, note="one entry is a formula")
            ours = partial(derive, target.replace("X0", "X0 or X1"), given)
            yield case(name, ours, peers, note="the target has `or`; the peer's has not")
