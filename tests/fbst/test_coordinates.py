import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sympy import Rational as R

import exact_bayes as eb
from tests.fbst.helpers import agrees, beta_evalue

LOGIT = {"x": "log(p/(1 - p))"}


@given(st.integers(2, 30), st.integers(2, 30), st.integers(1, 9))
@pytest.mark.slow
def test_the_e_value_is_invariant_under_the_logit(a, b, odds):
    result = eb.evalue(eb.Beta(a, b).reparameterised(LOGIT), f"x = log({odds}/7)")
    assert result.exact == 1 or agrees(result.value, beta_evalue(a, b, R(odds, odds + 7)), 15)
    assert result.theta_star["x"] == sp.log(R(odds, 7))


def test_the_density_and_the_reference_both_take_the_jacobian():
    logged = eb.Gamma(12, 4).reparameterised({"u": "log(rate)"})
    (u,) = logged.symbols
    assert logged.reference == sp.exp(u)
    assert float(logged.log_density.subs(u, 1)) == pytest.approx(
        stats.gamma.logpdf(np.e, 12, scale=1 / 4) + 1
    )
    plain, result = eb.evalue(eb.Gamma(12, 4), "rate <= 2"), eb.evalue(logged, "u <= log(2)")
    assert result == plain == eb.evalue(logged, "rate <= 2")
    assert result.surprise(u=1) == plain.surprise(sp.E)
    (inner,), (outer,) = plain.tangent_set.intervals, result.tangent_set.intervals
    assert [float(end) for end in outer.args[:2]] == pytest.approx(
        [np.log(2), np.log(float(inner.end))]
    )


def test_a_reference_that_is_not_carried_changes_the_e_value():
    logit = eb.Beta(6, 3).reparameterised(LOGIT)
    result = eb.evalue(logit, "p = 0.4", reference="flat")
    assert agrees(result.value, beta_evalue(6, 3, "0.4", (6, 3)), 15)


def test_allele_frequency_and_inbreeding_as_coordinates():
    ev = eb.hardy_weinberg([5, 5, 10])
    new = ev.posterior.reparameterised(
        {"q": "p1 + p2/2", "f": "1 - p2/(2 (p1 + p2/2) (p3 + p2/2))"}
    )
    result = eb.evalue(new, "f = 0")
    assert result.value == ev.value and dict(result.theta_star) == {"q": R(3, 8), "f": 0}
    assert (result & ev).dim == 2
    both = eb.Beta(9, 3).reparameterised(LOGIT) * eb.Beta(2, 6, name="q")
    assert both.parameters == ("x", "q")
    assert agrees(eb.evalue(both, "x = log(q/(1 - q))").value, "0.0259098567105856")


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ({"x": "mu^2"}, "one-to-one"),
        ({"x": "log(mu)"}, "one-to-one"),
        ({"x": "mu", "y": "2 mu"}, "as many"),
        ({"mu": "2 mu"}, "taken"),
    ],
)
def test_a_change_must_be_one_to_one(new, cause):
    with pytest.raises(eb.ExactBayesError, match=cause):
        eb.Normal(1, 2).reparameterised(new)


SLEEP = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]


def test_the_marginal_e_value_of_a_mean_is_students_p_value():
    full = eb.normal_mean(SLEEP)
    marginal = eb.evalue(full.posterior.marginal("mu"), "mu = 0")
    assert float(marginal) == pytest.approx(stats.ttest_1samp(SLEEP, 0).pvalue, rel=1e-12)
    assert marginal < full
    slope = eb.regression(range(10), SLEEP).posterior.marginal("b1")
    expected = stats.linregress(range(10), SLEEP).pvalue
    assert float(eb.evalue(slope, "b1 = 0")) == pytest.approx(expected, rel=1e-12)


def density_at(model, *point):
    return float(sp.exp(model.log_density.subs(zip(model.symbols, point, strict=True))))


def test_closed_marginals_against_known_densities():
    assert (eb.Dirichlet([6, 6, 11]) * eb.Gamma(2, 3)).marginal("p3") == eb.Beta(11, 12, name="p3")
    assert eb.Dirichlet([1, 2, 3, 4]).marginal("p1", "p3").alphas == (1, 3, 6)
    assert eb.MultivariateNormal([0, 1], [[2, 1], [1, 9]]).marginal("mu2") == eb.Normal(
        1, 3, name="mu2"
    )
    sigma = eb.NormalGamma(0, 1, 2, 3).marginal("sigma")
    assert density_at(sigma, 2) == pytest.approx(4 * stats.invgamma.pdf(4, 2, scale=3))
    wishart = eb.NormalWishart([0, 2], 3, 5, [[3, 1], [1, 2]])
    assert density_at(wishart.marginal("cov[2, 2]"), 1) == pytest.approx(
        stats.invgamma.pdf(1, 2, scale=1)
    )
    assert density_at(wishart.marginal("mu2"), 1) == pytest.approx(
        stats.t.pdf(1, 4, 2, (2 / 12) ** 0.5)
    )
    linear = eb.LinearModel([1, 2], [[2, 1], [1, 1]], 3, 4).marginal("b2", "sigma")
    assert (linear.mean[0], linear.precision[0], linear.shape, linear.rate) == (2, R(1, 2), 3, 4)
    joint = eb.Density(
        "tau^1.5 * exp(-tau*mu^2 - 1.5*tau)", {"mu": ("-oo", "oo"), "tau": (0, "oo")}
    )
    assert density_at(joint.marginal("tau"), 1) == pytest.approx(stats.gamma.pdf(1, 2, scale=2 / 3))
    assert density_at(joint.marginal("mu"), 1) == pytest.approx(
        stats.t.pdf(1, 4, 0, (3 / 8) ** 0.5)
    )


def test_marginals_without_a_closed_form_are_estimated():
    two = eb.Normal(1, 3, name="a") * eb.Normal(0, 4, name="b")
    gap = eb.evalue(two.reparameterised({"d": "a - b", "s": "a + b"}).marginal("d"), "d = 6")
    assert abs(float(gap) - 2 * stats.norm.sf(1)) < gap.error < 0.05
    wedge = eb.Density("x + y", {"x": (0, 1), "y": (0, 1)}).marginal("x")  # x + 1/2
    result = eb.evalue(wedge, "x = 0.5")
    assert abs(float(result) - 0.375) < result.error


def test_a_constant_in_a_hypothesis_is_pointed_out():
    assert eb.evalue(eb.Normal(0, 1), "mu = 2e").notes == ("e was read as the constant.",)
    assert not eb.evalue(eb.Normal(0, 1, name="pi"), "pi = 1e-3 + exp(1e3 - 1000)").notes


def test_a_function_of_few_draws_keeps_their_error():
    a, b = np.random.default_rng(2).standard_normal((2, 1000))
    rotated = eb.Draws({"a": a, "b": b}).reparameterised({"d": "a - b", "s": "a + b"})
    result = eb.evalue(rotated.marginal("d"), "d = 1")
    assert result == eb.evalue(eb.Draws({"d": a - b}), "d = 1")
    assert len(str(result.s_star)) <= 4  # an estimated density has few digits
