import pytest
import sympy as sp

import exact_bayes as eb
from tests.fbst.helpers import MP, agrees
from tests.fbst.reference_values import INTEGRATED, PUBLISHED

SLEEP = [-1.2, -2.4, -1.3, -1.3, 0.0, -1.0, -1.8, -0.8, -4.6, -1.4]


@pytest.mark.parametrize(("test", "args", "options", "value", "digits"), INTEGRATED)
def test_every_digit_asked_for(test, args, options, value, digits):
    assert agrees(getattr(eb, test)(*args, **options, digits=digits).value, value, digits)
    default = getattr(eb, test)(*args, **options)
    assert agrees(default.value, value, min(digits, 15))
    if digits > 15:
        assert str(default.value) == str(sp.Float(value, 15))
        assert (
            abs(MP.mpf(str(default.value)) - MP.mpf(value)) <= default.error < default.value * 1e-14
        )


@pytest.mark.parametrize(("test", "data", "value", "sev", "published", "tolerance"), PUBLISHED)
def test_published_data(test, data, value, sev, published, tolerance):
    result = getattr(eb, test)(data)
    assert agrees(result.value, value)
    assert sev is None or agrees(result.sev, sev)
    assert tolerance is None or abs(float(result) - float(published)) <= tolerance


def test_the_constrained_optimum_of_andrade_stern_and_pereira():
    point = eb.independence([[42, 41, 323], [39, 41, 341], [15, 21, 171]]).theta_star
    printed = ["0.036", "0.039", "0.317", "0.038", "0.041", "0.329", "0.019", "0.020", "0.162"]
    assert [f"{float(p):.3f}" for p in point.values()] == printed


def test_students_sleep_data_and_a_known_variance():
    assert agrees(eb.normal_mean(SLEEP, 0).value, "0.00894271141928")
    assert agrees(eb.normal_mean(SLEEP, 0, reference="flat").value, "0.00962464771928")
    assert agrees(
        eb.evalue(eb.Normal("0.969930629208", "sqrt(4/7)"), "mu = 0").value, "0.1994578786"
    )
    assert eb.proportion(0, 20, "1/2").exact == sp.Rational(1, 2**21)


@pytest.mark.parametrize(
    ("against", "sev"),
    [("0.8307837", "0.0594323446"), ("0.9215442", "0.0240580905"), ("0.682", "0.130091879")],
)
def test_the_standardised_e_values_of_kelter(against, sev):
    assert agrees(eb.sev(1 - sp.Rational(against), 2, 1), sev)
