"""Densities and draws, beside nested SciPy quadrature, mpmath and R's fbst."""

import math
import subprocess
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import mpmath
import numpy as np
from scipy import integrate, optimize, stats

import exact_bayes as eb
from tests.benchmarks.harness import Case, best_time

REAL, POSITIVE = ("-oo", "oo"), (0, "oo")

R_SCRIPT = """
if (!requireNamespace("fbst", quietly = TRUE)) quit(status = 3)
given <- commandArgs(TRUE)
dim <- as.integer(given[3])
draws <- readBin(given[1], "double", file.size(given[1]) / 8)
if (dim == 2) draws <- matrix(draws, ncol = 2)
run <- function() fbst::fbst(draws, as.numeric(given[2]), dimensionTheta = 2, dimensionNullset = 1,
                             dim = dim, gridSize = 1600)  # R needs a grid point within 0.005 of H
times <- replicate(if (dim == 1) 5 else 1, system.time(result <<- run())[["elapsed"]])
cat(1 - result@data$eValue, min(times))
"""


def r_fbst(columns, null):
    """Return R's e-value in favour of H, and its seconds without start-up. None if it is absent."""
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "draws"), Path(folder, "run.R")
        np.array(columns).tofile(data)
        script.write_text(R_SCRIPT)
        try:
            run = subprocess.run(
                ["Rscript", script, data, str(null), str(len(columns))],
                capture_output=True,
                text=True,
            )
        except FileNotFoundError:
            return None
    if run.returncode == 3:
        return None
    run.check_returncode()
    return tuple(map(float, run.stdout.split()))


def beside_r(name, columns, null, expected, log_density=None):
    """R times itself, since starting it would swamp the call. So the ratio goes in the note."""

    def ours():
        return eb.evalue(
            eb.Draws(dict(zip("xy", columns, strict=False)), log_density), f"x = {null}"
        ).value

    note = "R fbst: not installed"
    if found := r_fbst(columns, null):
        ratio = found[1] / best_time(ours)[2]
        verdict = "met" if ratio >= 10 else "MISSED"
        note = f"R fbst: {found[0]:.3g} in {found[1] * 1e3:.0f} ms; "
        note += f"speed-up {ratio:.0f}, 10: {verdict}"
    return Case(name, ours, expected=expected, note=note)


def nested_quad(density, cut, outer, inner, peak_on_line=None):
    """1 less the mass above `cut`: by an indicator, or between roots if the inner peak is known."""
    quad = partial(integrate.quad, epsabs=1e-11, epsrel=1e-10, limit=200)

    def above(x):
        if peak_on_line is None:
            return quad(lambda y: value if (value := density(x, y)) > cut else 0.0, *inner)[0]
        if density(x, top := peak_on_line(x)) <= cut:
            return 0.0
        ends = (optimize.brentq(lambda y: density(x, y) - cut, end, top) for end in (-1e3, 1e3))
        return quad(lambda y: density(x, y), *ends)[0]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", integrate.IntegrationWarning)
        whole = quad(lambda x: quad(lambda y: density(x, y), *inner)[0], *outer)[0]
        return 1 - quad(above, *outer)[0] / whole


def normal_gamma(tau, mu):
    return tau**1.5 * math.exp(-tau * mu * mu - 1.5 * tau)


def by_mpmath(digits):
    context = mpmath.mp.clone()
    context.dps = digits + 3

    def density(x):
        return x**3 * context.exp(-x * x)

    other = context.findroot(lambda x: density(x) - density(2), 0.6)
    return 1 - context.quad(density, [other, 2]) / context.quad(density, [0, 1, context.inf])


@cache
def population(alleles, size):
    rng = np.random.default_rng(0)
    first, second = rng.choice(alleles, (2, size), p=rng.dirichlet(np.full(alleles, 3)))
    second = np.where(rng.random(size) < 0.03, first, second)
    return list(zip(first.tolist(), second.tolist(), strict=True))


def of_density(formula, box, hypothesis, digits=15):
    return lambda: eb.evalue(eb.Density(formula, box), hypothesis, digits=digits).value


def cases():
    for digits in (15, 50, 100):
        yield Case(
            f"Density, 1 dimension, {digits} digits",
            of_density("x^3 * exp(-x^2)", {"x": POSITIVE}, "x = 2", digits),
            {"mpmath, given the rim": partial(by_mpmath, digits)},
            expected=by_mpmath(110),
        )
    ours = of_density("tau^1.5 * exp(-tau*mu^2 - 1.5*tau)", {"mu": REAL, "tau": POSITIVE}, "mu = 1")
    peer = partial(
        nested_quad, normal_gamma, normal_gamma(0.6, 1), (0, math.inf), (-math.inf, math.inf)
    )
    yield Case("Density, 2 dimensions", ours, {"nested quad": peer}, 2, "0.455124654662")
    helped = partial(
        nested_quad,
        normal_gamma,
        normal_gamma(0.6, 1),
        (0, math.inf),
        (-math.inf, math.inf),
        lambda _: 0,
    )
    yield Case(
        "Density, 2 dimensions",
        ours,
        {"nested quad, given s* and each line's peak": helped},
        expected="0.455124654662",
    )
    for dim in (3, 6, 20):
        squares = " + ".join(f"x{i}^2" for i in range(dim))
        ours = of_density(f"exp(-({squares})/2)", {f"x{i}": REAL for i in range(dim)}, "x0 = 4")
        yield Case(f"Density, {dim} dimensions", ours, expected=stats.chi2.sf(16, dim))
    rng = np.random.default_rng(0)
    for count in (10_000, 100_000, 1_000_000):
        yield beside_r(f"Draws, {count:,} of Beta(6, 3)", [rng.beta(6, 3, count)], 0.4, 0.066579)
    edge = [rng.beta(6, 1, 100_000)]
    yield beside_r("Draws, 100,000 of Beta(6, 1)", edge, 0.4, 0.004096)
    yield beside_r("the same, with the log density", edge, 0.4, 0.004096, lambda x: 5 * np.log(x))
    yield beside_r("Draws, 4,000 of two normals", rng.standard_normal((2, 4000)), 2, math.exp(-2))
    bell, locus = eb.Density("exp(-x^2/2)", {"x": REAL}), eb.hardy_weinberg([5, 5, 10])
    yield Case("a Density and a locus", lambda: (eb.evalue(bell, "x = 2") & locus).value)
    for size in (10, 1000):
        pair = eb.Beta(size + 3, size) * eb.Beta(size, size, name="q")
        coin = eb.Beta(1, 1).update(successes=size + 3, failures=size)
        yield Case(f"probability, p > q, n = {2 * size}", partial(eb.probability, pair, "p > q"))
        yield Case(f"bayes_factor, n = {2 * size}", lambda c=coin: eb.bayes_factor(c, 0.5).exact)
        yield Case(f"fbet, n = {2 * size}", partial(eb.fbet, coin, (0.45, 0.55)))
        yield Case(f"discrepancy, n = {2 * size}", lambda c=coin: eb.discrepancy(c, 0.4).value)
    for alleles, size in ((2, 100), (4, 200), (39, 1000), (150, 5000)):
        sample = population(alleles, size)
        yield Case(
            f"zero_inbreeding, {alleles} alleles", lambda s=sample: eb.zero_inbreeding(s).value
        )
