"""H holds only where its terms are defined, and "not H" is everything else."""

import operator

import numpy as np
import pytest
from scipy import stats

import exact_bayes as eb

LINE, PLANE = eb.Normal(0, 1), eb.MultivariateNormal([0, 0], [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("model", "text", "squares"),
    [
        (PLANE, "asin(mu1 - 3) < mu2", 4),
        (LINE, "asin(mu - 3) < 5", 4),
        (LINE, "sqrt(mu - 2)^2 < 5", 4),
        (LINE, "exp(log(mu)) = -1 or mu = 4", 16),
        (LINE, "not sqrt(mu + 2) < 3", 4),
        (LINE, "cbrt(mu) < -1", 1),
        (LINE, "(mu^2 - 1)/(mu - 1) = 2 or mu = 3", 9),
        (PLANE, "mu1^2*exp(mu2) < 0 or mu1 = 3", 9),
        (PLANE, "mu1^2 - 2*mu1*mu2 + mu2^2 < 0 or mu1 = 3", 9),
        (PLANE, "0*log(mu1 - 1) + mu2 = 1", 2),
        pytest.param(PLANE, "exp(mu1 + mu2) < 1 + mu1 + mu2 or mu1 = 3", 9, marks=pytest.mark.slow),
    ],
)
def test_the_distance_to_where_a_hypothesis_is_defined_and_holds(model, text, squares):
    assert float(eb.evalue(model, text)) == pytest.approx(stats.chi2.sf(squares, model.dim), 1e-12)


def test_the_complement_holds_the_points_outside_the_domain():
    assert float(~eb.evalue(LINE, "sqrt(mu + 2) < 3")) == pytest.approx(stats.chi2.sf(4, 1))
    assert eb.evalue(LINE, "log(mu + 1) < 5").decide_three_way(0.05) == "undecided"
    shifted = eb.MultivariateNormal([1, 2], [[1, 0], [0, 1]])
    identity = eb.evalue(shifted, "log(mu1*mu2) = log(mu1) + log(mu2)")
    assert identity.exact == 1 and float(~identity) == pytest.approx(stats.chi2.sf(1, 2))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("asin(mu) < 5", stats.chi2.cdf(1, 1)),
        ("not log(mu) > 0", stats.norm.cdf(1)),
        ("sqrt(mu) != 1", 0.5),
        ("cbrt(mu) < -1", stats.norm.cdf(-1)),
        ("cosh(mu) > 1", 1),
    ],
)
def test_probabilities_follow_the_domain(text, expected):
    assert float(eb.probability(LINE, text)) == pytest.approx(expected, rel=1e-12)


def test_a_domain_costs_no_proof_and_no_closed_form():
    pair = eb.Beta(9, 3, name="p") * eb.Beta(2, 6, name="q")
    ratio = eb.evalue(pair, "p/q = 1")
    assert ratio == eb.evalue(pair, "p = q") and ratio.optimum == "proved"
    cells = eb.evalue(eb.Dirichlet([3, 8, 5, 9, 20, 14]), "log(p1/p2) >= log(2) and p3/p4 = 1")
    assert cells.optimum == "proved"
    assert eb.probability(eb.Beta(6, 1), "1/p > 5/2").exact == eb.evalue(eb.Beta(6, 1), 0.4).exact
    assert eb.discrepancy(eb.Beta(6, 1), "1/p = 5/2") == eb.discrepancy(eb.Beta(6, 1), 0.4)


def test_an_equation_that_holds_on_a_region_is_not_given_probability_zero():
    with pytest.raises(eb.ExactBayesError, match="whole region"):
        eb.probability(LINE, "asin(sin(mu)) = mu")


FUNCTIONS = {
    "sqrt({})": np.sqrt,
    "log({})": np.log,
    "asin({})": np.arcsin,
    "acos({})": np.arccos,
    "tan({})": np.tan,
    "exp({})": np.exp,
    "abs({})": abs,
    "1/({})": np.reciprocal,
    "({})^2": np.square,
    "sqrt({})^2": lambda u: np.sqrt(u) ** 2,
    "exp(log({}))": lambda u: np.exp(np.log(u)),
}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SIDE = (np.arange(700) + 0.5 + np.pi / 100) / 700.1
CUSPS = {33}  # seeds whose best point is the tip of a part too thin for either grid
GRID = np.meshgrid(SIDE, SIDE)


def term(rng, grid, depth):
    """Return a random formula as text, and its values on the grid, NaN where it has none."""
    if not depth:
        a, b = rng.choice([-3, -2, -1, 0, 0, 1, 2, 3], 2)
        a, c = a or (0 if b else 1), rng.integers(-12, 13)
        return f"({a})*p + ({b})*q + ({c})/11", a * grid[0] + b * grid[1] + c / 11
    text, values = term(rng, grid, depth - 1)
    if rng.random() < 0.35:
        sign, (other, more) = rng.choice(list(OPERATORS)), term(rng, grid, rng.integers(depth))
        return f"({text}) {sign} ({other})", OPERATORS[sign](values, more)
    name = rng.choice(list(FUNCTIONS))
    return name.format(text), FUNCTIONS[name](values)


def relation(rng, grid):
    (left, a), (right, b) = term(rng, grid, rng.integers(1, 3)), term(rng, grid, rng.integers(2))
    sign = rng.choice(list(RELATIONS))
    return f"{left} {sign} {right}", RELATIONS[sign](a, b)


@np.errstate(all="ignore")
def random_question(seed, grid=GRID):
    """Return two Betas, a hypothesis, where on the grid it holds, and the density there."""
    rng = np.random.default_rng(seed)
    a, b, c, d = map(int, rng.integers(2, 9, 4))
    text, holds = relation(rng, grid)
    if rng.random() < 0.3:
        (other, more), word = relation(rng, grid), rng.choice(["and", "or"])
        text, holds = f"({text}) {word} ({other})", holds & more if word == "and" else holds | more
    if rng.random() < 0.3:
        text, holds = f"not ({text})", ~holds
    density = stats.beta.pdf(grid[0][0], a, b) * stats.beta.pdf(grid[1][:, :1], c, d)
    return eb.Beta(a, b) * eb.Beta(c, d, name="q"), text, holds, density


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(12, 60))]
)
@pytest.mark.slow
def test_random_hypotheses_on_two_betas_agree_with_a_grid(seed):
    model, text, holds, density = random_question(seed)
    masses, top = density / density.sum(), density[holds].max(initial=0)
    try:
        ev = eb.evalue(model, text)
    except eb.ExactBayesError as error:
        assert "is empty" in str(error) and not holds.any(), text
        return
    if ev.theta_star:  # a finer grid around the best point enters a cusp that the first one misses
        sides = (np.clip(float(x) + (SIDE - 0.5) / 200, 0, 1) for x in ev.theta_star.values())
        _, _, inside, near = random_question(seed, np.meshgrid(*sides))
        top = max(top, near[inside].max(initial=0))
    excess = ev.interval.end - masses[density <= top].sum()
    assert excess > -0.002 and (excess < 0.02 or seed in CUSPS), text
    if seed % 5 == 0:
        found = eb.probability(model, text).interval
        assert found.start - 0.003 < masses[holds].sum() < found.end + 0.003, text
