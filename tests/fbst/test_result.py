import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import Rational as R

import exact_bayes as eb
from tests.fbst.helpers import MP, agrees, beta_evalue


@pytest.mark.parametrize(
    ("posterior", "text", "kind"),
    [
        (eb.Beta(6, 1), "p = 0.4", sp.Rational),
        (eb.Beta(4, 4), "p = 0.3", sp.Rational),
        (eb.Beta(5, 3), "p = 0.4", sp.Pow),
        (eb.Beta(6, 3), "p = 0.4", sp.CRootOf),
        (eb.Beta(6.5, 3.5), "p = 0.9", sp.betainc_regularized),
        (eb.Beta(0.5, 3), "p = 0.4", sp.Pow),
        (eb.Gamma(12, 4), "rate <= 2", sp.LambertW),
        (eb.Gamma(12.5, 4), "rate = 5", sp.LambertW),
        (eb.Gamma(1, 4), "rate = 2", sp.exp),
        (eb.Normal(1, 2), "mu = 0", sp.erfc),
        (eb.MultivariateNormal([1, 2, 0], np.diag([1, 2, 3])), "mu1 = mu2", sp.erfc),
        (eb.Dirichlet([1, 4, 1]), "p2^2 = 4 p1 p3", sp.Rational),
    ],
)
def test_closed_forms_agree_with_the_contour(posterior, text, kind):
    result = eb.evalue(posterior, text, digits=30)
    assert result.exact.has(kind) and agrees(sp.N(result.exact, 40), result.value, 29)


def test_where_there_is_no_closed_form():
    assert eb.hardy_weinberg([5, 5, 10]).exact is None


def test_the_objects_of_the_theory_in_one_dimension():
    result = eb.evalue(eb.Beta(6, 3), "p = 0.4")
    assert float(result.s_star) == pytest.approx(stats.beta.pdf(0.4, 6, 3), rel=1e-14)
    assert float(result.surprise.maximum) == pytest.approx(stats.beta.pdf(5 / 7, 6, 3), rel=1e-14)
    (tangent,) = result.tangent_set.intervals
    assert tangent.start == R(2, 5) and tangent.left_open
    assert stats.beta.pdf(float(tangent.end), 6, 3) == pytest.approx(
        float(result.s_star), rel=1e-13
    )
    assert agrees(result.truth(result.s_star), beta_evalue(6, 3, "0.4"), 13)
    low, high = result.cut(1).intervals
    assert (low.start, high.end, low.right_open) == (0, 1, False)
    ends = [float(low.end), float(high.start)]
    assert stats.beta.pdf(ends, 6, 3) == pytest.approx([1, 1], rel=1e-13)
    assert float(result.cut(1).probability) == pytest.approx(
        1 - np.diff(stats.beta.cdf(ends, 6, 3))[0]
    )
    assert 0.1 in result.cut(1) and 0.7 not in result.cut(1) and 0.7 in ~result.cut(1)


def test_a_rim_far_into_a_tail():
    (tangent,) = eb.evalue(eb.Beta(2, 10**6 + 1), "p = 0.5").tangent_set.intervals
    assert agrees(sp.N(tangent.start, 20), MP.mpf(2) ** -(10**6 + 1), 18)


def test_the_truth_function_of_two_normals():
    """Here s = exp(-r^2 / 2) / (2 pi), which is uniform up to its maximum."""
    truth = eb.evalue(eb.MultivariateNormal([0, 0], np.eye(2)), "mu1 = 1").truth
    assert agrees(truth(0.1), MP.pi / 5, 15) and agrees(truth.complement(0.1), 1 - MP.pi / 5, 15)
    assert agrees(truth.density(0.1), 2 * MP.pi, 15) and agrees(
        truth.quantile("1e-30"), 1e-30 / (2 * MP.pi), 14
    )
    assert (float(truth(0)), float(truth(1))) == (0, 1)


def test_normalised_densities():
    point = {"mu1": 1, "mu2": 1, "cov[1,1]": 2, "cov[1,2]": 0.5, "cov[2,2]": 1}
    cov, scale = [[2, 0.5], [0.5, 1]], [[3, 1], [1, 2]]
    surprise = eb.evalue(eb.NormalWishart([0, 2], 3, 5, scale), "mu1 = 1").surprise
    expected = stats.invwishart.pdf(cov, 5, scale) * stats.multivariate_normal.pdf(
        [1, 1], [0, 2], np.divide(cov, 3)
    )
    assert float(surprise(point)) == pytest.approx(expected, rel=1e-12)
    surprise = eb.evalue(eb.NormalGamma(1, 2, 3, 4) * eb.Gamma(5, 2), "mu = 0").surprise
    expected = (
        stats.norm.pdf(0, 1, 2**0.5)
        * stats.gamma.pdf(1 / 4, 3, scale=1 / 4)
        / 4
        * stats.gamma.pdf(3, 5, scale=0.5)
    )
    assert float(surprise(mu=0, sigma=2, rate=3)) == pytest.approx(expected, rel=1e-12)


def test_references_by_name_formula_distribution_and_fisher_information():
    expected = beta_evalue(6, 3, "0.4", (5.5, 2.5))
    for reference in (
        "Jeffreys",
        "1/sqrt(p - p^2)",
        eb.Beta(0.5, 0.5),
        [0.5, 0.5],
        eb.jeffreys("p"),
    ):
        assert agrees(eb.evalue(eb.Beta(6, 3), "p = 0.4", reference=reference).value, expected, 15)
    derived = eb.jeffreys(["p1", "p2", "1 - p1 - p2"])
    assert agrees(
        eb.hardy_weinberg([5, 5, 10], prior="jeffreys", reference=derived).value,
        "0.100099585005732",
    )
    normal = eb.jeffreys(
        natural=["mu/sigma^2", "-1/(2 sigma^2)"], log_partition="mu^2/(2 sigma^2) + log(sigma)"
    )
    assert eb.normal_mean([1, 2, 4], reference=normal) == eb.normal_mean(
        [1, 2, 4], reference="jeffreys"
    )
    poisson = eb.jeffreys(natural="log(rate)", log_partition="rate")
    assert eb.poisson_rate(5, 2, reference=poisson) == eb.poisson_rate(5, 2, reference="jeffreys")


@pytest.mark.parametrize(
    ("dim", "null", "ev"),
    [(3, 2, "0.28"), (99, 18, "1e-400"), (20000, 100, "0.5"), (779, 38, 1 - R(1, 10**40))],
)
def test_sev_against_the_chi_square_distribution(dim, null, ev):
    found, tail = eb.sev(ev, dim, null), R(ev)
    if tail < 1e-300:
        x = MP.findroot(
            lambda x: MP.log(MP.gammainc(dim / 2, x, regularized=True)) + 400 * MP.log(10), 1100
        )
        assert agrees(found, MP.gammainc((dim - null) / 2, x, regularized=True), 15)
    else:
        assert float(found) == pytest.approx(
            stats.chi2.sf(stats.chi2.ppf(float(1 - tail), dim), dim - null), rel=1e-9
        )


def test_a_result_acts_as_its_number():
    ev = eb.hardy_weinberg([5, 5, 10])
    assert (round(ev, 3), f"{ev:.1%}", f"{ev:8.2e}", f"{ev}") == (
        0.086,
        "8.6%",
        "8.63e-02",
        "0.0862692039788074",
    )
    assert f"{ev:.24f}" == "0.086269203978807355802864"
    assert f"{eb.hardy_weinberg([5000, 0, 5000]):.2e}" == "1.32e-3009"
    assert (
        0.08 < ev < "9%"
        and ev == ev.value == eb.hardy_weinberg([10, 5, 5]).value
        and ev == float(ev)
    )
    assert ev != "text" and ev != 0.0862692 and ev > R("0.08626920397880735580")
    assert eb.evalue(eb.Beta(6, 1), "p = 0.4") == R(64, 15625)
    assert eb.hardy_weinberg([5000, 0, 5000]) > 0.0
    with pytest.raises(AttributeError):
        ev.digits = 3
    with pytest.raises(eb.ExactBayesError, match="&"):
        bool(ev)


def test_names_are_escaped():
    result = eb.evalue(eb.Beta(6, 3, name="<b>$x$"), "`<b>$x$` = 0.4")
    for shown in (result, result.posterior, result.theta_star, result.tangent_set):
        assert "&lt;b&gt;" in shown._repr_html_() and "$x$" not in shown._repr_html_()


@pytest.mark.slow
def test_results_survive_pickling_to_another_process():
    ev = eb.hardy_weinberg([5, 5, 10])
    results = [
        ev,
        ev & eb.normal_mean([1, 2, 4]),
        eb.evalue(eb.Normal(0, 1) * eb.Gamma(3, 1), "mu = exp(rate)"),
        eb.two_means([1, 2, 4], [3, 7, 9]),
    ]
    texts = [repr(result) + repr(result.theta_star) for result in results]
    code = (
        "import pickle, sys; rs = pickle.load(sys.stdin.buffer); "
        "pickle.dump((rs, [repr(r) + repr(r.theta_star) for r in rs]), sys.stdout.buffer)"
    )
    back, printed = pickle.loads(
        subprocess.run(
            [sys.executable, "-c", code],
            input=pickle.dumps(results),
            capture_output=True,
            check=True,
        ).stdout
    )
    assert back == results and printed == texts and back[0].posterior == ev.posterior
    assert (back[0] & ev).value == ev.value  # it is still the same model


def test_threads_and_the_global_precision_change_nothing():
    def work(digits):
        ev, split = (
            eb.hardy_weinberg([5, 5, 10], digits=digits),
            eb.solve_split([0.3, 0.2, 0.5], [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3]]),
        )
        return (
            str(ev.value),
            str(ev.sev),
            str(eb.evalue(eb.Gamma(12, 4), "rate <= 2", digits=digits).value),
            repr(split),
        )

    precisions = [5, 40, 15, 25] * 3
    in_sequence = list(map(work, precisions))
    with mpmath.workdps(3), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, precisions)) == in_sequence
        assert mpmath.mp.dps == 3


def test_a_format_spec_never_pads_a_sampled_value():
    x = np.random.default_rng(0).normal(1, 1, 2000)
    ev = eb.evalue(eb.Draws({"x": x}, log_density=lambda x: -((x - 1) ** 2) / 2), "x = 0")
    assert f"{ev:.6f}" == f"{ev:g}" == str(ev.value) and len(str(ev.value)) == 4
    assert f"{ev:>6.1f}" == "   0.3" and f"{ev:.4%}" == f"{round(100 * float(ev))}%"
