"""A family is one class. It needs only public names, and nothing else asks which one it is."""

import ast
import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import exact_bayes as eb
from exact_bayes.numerics.mellin.transform import GammaTerm, Transform
from tests.structure import modules


class PlainT(eb.Posterior):
    """Student's t, with just the three required members."""

    def __init__(self, dof, mean=0):
        super().__init__(dof=sp.Integer(dof), mean=sp.Integer(mean))

    @property
    def space(self):
        return eb.Space.of({"t": ("-oo", "oo")})

    @property
    def log_density(self):
        (t,), half = self.symbols, self.dof / 2
        constant = sp.gamma(half + sp.S.Half) / sp.gamma(half) / sp.sqrt(sp.pi * self.dof)
        return sp.log(constant) - (half + sp.S.Half) * sp.log(1 + (t - self.mean) ** 2 / self.dof)

    def sample(self, rng, count):
        return float(self.mean) + rng.standard_t(float(self.dof), (count, 1))


class TWithCdf(PlainT):
    def cdf(self, x):
        share = self.dof / (self.dof + (x - self.mean) ** 2)
        tail = sp.betainc_regularized(self.dof / 2, sp.S.Half, 0, share) / 2
        return tail if x < self.mean else 1 - tail


class TSurprise(eb.Surprise):
    """U^power, where U = 1 / (1 + (t - mean)^2 / dof) follows Beta(dof / 2, 1 / 2)."""

    def __init__(self, model):
        self.model, self.space, self.power = model, model.space, (model.dof + 1) / 2

    @property
    def kernel(self):
        gap = self.space.symbols[0] - self.model.mean
        return -self.power * sp.log(1 + gap**2 / self.model.dof)

    @property
    def mode(self):
        return {self.space.symbols[0]: self.model.mean}

    @property
    def transform(self):
        half, power = self.model.dof / 2, self.power
        return Transform.of([GammaTerm(1, half, power), GammaTerm(-1, power, power)])


class TWithSurprise(PlainT):
    def closed_surprise(self, reference):
        return TSurprise(self) if reference == "flat" else None


@pytest.mark.parametrize("family", [TWithCdf, TWithSurprise])
def test_a_student_t_from_public_names_gets_a_closed_e_value(family):
    result = eb.evalue(family(5, mean=1), "t = 3")
    assert not result.exact.atoms(sp.Float)
    assert float(result.exact) == pytest.approx(2 * stats.t.sf(2, 5), rel=1e-13)
    assert float(result) == pytest.approx(2 * stats.t.sf(2, 5), rel=1e-13)


def test_a_closed_surprise_gives_an_elementary_form_where_there_is_one():
    # With two degrees of freedom, P(|T| > t) = 1 - t / sqrt(2 + t^2).
    assert sp.simplify(eb.evalue(TWithSurprise(2), "t = 4").exact - (1 - 4 / sp.sqrt(18))) == 0


def test_a_distribution_function_gives_closed_probabilities():
    found = eb.probability(TWithCdf(5), "-1 < t < 2").exact
    assert float(found) == pytest.approx(stats.t.cdf(2, 5) - stats.t.cdf(-1, 5), rel=1e-13)


def test_a_distribution_function_may_be_closed_only_in_places():
    class Partial(TWithCdf):
        def cdf(self, x):
            return sp.S.Half if x == 0 else None

    assert eb.probability(Partial(5), "t > 0").exact == sp.S.Half
    assert eb.probability(Partial(5), "t > 1").exact is None
    assert eb.evalue(Partial(5), "t = 1").exact is None


def test_a_monotone_surprise_is_closed_by_the_distribution_function():
    # s = exp(-2x) / (1 + x) only falls, so the e-value is P(X > 2) for Gamma(3, 2).
    result = eb.evalue(eb.Gamma(3, 2), "rate = 2", reference="rate^2 (1 + rate)")
    assert sp.simplify(result.exact - 13 * sp.exp(-4)) == 0


def test_a_new_family_in_two_dimensions():
    class Bell(eb.Posterior):
        space = eb.Space.of({"x": (None, None), "y": (None, None)})
        log_density = -sum(s**2 for s in space.symbols) / 2 - sp.log(2 * sp.pi)

        def sample(self, rng, count):
            return rng.standard_normal((count, 2))

    assert float(eb.evalue(Bell(), "x = 2")) == pytest.approx(np.exp(-2), rel=1e-8)
    marginal = eb.evalue(Bell().marginal("x"), "x = 2")
    assert abs(marginal.value - 2 * stats.norm.sf(2)) < marginal.error


def test_the_three_required_members_are_enough():
    model = PlainT(5, mean=1)
    result = eb.evalue(model, "t = 3")
    assert result.exact is None and result.method.startswith("quadrature")
    assert float(result) == pytest.approx(2 * stats.t.sf(2, 5), rel=1e-13)
    assert float(eb.probability(model, "t > 0")) == pytest.approx(stats.t.cdf(1, 5), rel=1e-13)
    factor = eb.bayes_factor(model, "t = 0", prior=PlainT(1))
    assert float(factor) == pytest.approx(stats.t.pdf(1, 5) * np.pi, rel=1e-13)
    assert repr(model) == "PlainT(dof=5, mean=1)"
    assert pickle.loads(pickle.dumps(model)) == model == PlainT(5, mean=1) != PlainT(5)
    with pytest.raises(AttributeError, match="cannot be changed"):
        model.dof = 3


def test_a_family_without_a_required_member_cannot_be_built():
    class NoSampler(eb.Posterior):
        space, log_density = PlainT.space, PlainT.log_density

    with pytest.raises(TypeError, match="sample"):
        NoSampler()


def test_two_models_of_a_new_family_combine_though_their_names_clash():
    both = eb.evalue(TWithSurprise(4), "t = 1") & eb.evalue(TWithSurprise(4), "t = 2")
    x, y = np.random.default_rng(0).standard_t(4, (2, 400_000))
    expected = np.mean((4 + x**2) * (4 + y**2) >= 5 * 8)
    assert float(both) == pytest.approx(expected, abs=3e-3)
    assert dict(both.theta_star) == {"m1_t": 1, "m2_t": 2}
    density = stats.t.pdf([1, 2], 4).prod()
    assert float(both.s_star) == pytest.approx(density) == float(both.surprise(m1_t=1, m2_t=2))


def test_the_marginal_of_several_means_has_a_closed_f_tail():
    model = eb.LinearModel([1, 2, 0], [[2, 1, 0], [1, 1, 0], [0, 0, 5]], shape=3, rate=4)
    pair = model.marginal("b1", "b2")
    # The scale matrix is rate / shape times the inverse of the precision.
    statistic = np.array([1, 2]) @ [[2, 1], [1, 1]] @ [1, 2] * 3 / 4 / 2
    result = eb.evalue(pair, "b1 = 0 and b2 = 0")
    assert float(result.exact) == pytest.approx(stats.f.sf(statistic, 2, 6), rel=1e-13)
    assert float(eb.evalue(pair, "b1 = 0")) == pytest.approx(stats.f.sf(3 / 8, 2, 6), rel=1e-13)
    draws = pair.sample(np.random.default_rng(0), 20_000)
    assert stats.kstest(draws[:, 1], stats.t(6, 2, np.sqrt(8 / 3)).cdf).pvalue > 1e-3


def family_switches(tree, families):
    """Yield the families that a module tests a value against."""
    for node in ast.walk(tree):
        tested = []
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            tested = node.args[1:]
        elif isinstance(node, ast.Compare) and ast.unparse(node.left).startswith("type("):
            tested = node.comparators
        elif isinstance(node, ast.MatchClass):
            tested = [node.cls]
        elif isinstance(node, ast.FunctionDef):
            decorators = map(ast.unparse, node.decorator_list)
            tested = [node] if any(".register" in text for text in decorators) else []
        for part in (part for whole in tested for part in ast.walk(whole)):
            name = getattr(part, "id", None) or getattr(part, "attr", None)
            if name in families and not ast.unparse(part).startswith("sp."):
                yield name


@pytest.mark.slow
def test_nothing_outside_models_switches_on_a_family():
    classes = [eb.Posterior, eb.Surprise]
    for known in classes:
        classes += known.__subclasses__()
    families = {known.__name__ for known in classes[2:]}
    assert {"Beta", "Draws", "Product", "GammaSurprise"} <= families
    outside = {name: tree for name, tree in modules().items() if not name.startswith("models")}
    found = {
        name: switches
        for name, tree in outside.items()
        if (switches := set(family_switches(tree, families)))
    }
    assert not found


@pytest.mark.parametrize(
    "source",
    [
        "isinstance(m, Beta | int)",
        "type(m) is models.Beta",
        "match m:\n case Beta(): pass",
        "@f.register\ndef g(m: Beta): pass",
    ],
)
def test_each_way_to_switch_is_seen(source):
    assert list(family_switches(ast.parse(source), {"Beta"})) == ["Beta"]
