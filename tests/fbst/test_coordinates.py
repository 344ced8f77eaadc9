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
