import pytest
import sympy as sp

from exact_bayes import check
from exact_bayes.exact.sign import sign

R = sp.Rational
GAMMA_IDENTITIES = [
    (sp.gamma(R(7, 3)), 4 * sp.gamma(R(1, 3)) / 9),
    (sp.gamma(R(1, 3)) * sp.gamma(R(2, 3)), 2 * sp.pi / sp.sqrt(3)),
    (sp.beta(R(1, 4), R(7, 4)), 3 * sp.sqrt(2) * sp.pi / 4),
]


@pytest.mark.parametrize(("left", "right"), GAMMA_IDENTITIES)
def test_gamma_values_are_tied_by_recurrence_and_reflection(left, right):
    assert sign(left - right) == 0
    assert sign(left - right - R(1, 10**200)) == -1


def test_a_constant_claim_can_use_the_exact_zero_tests():
    assert check("gamma(1/3) gamma(2/3) = 2 pi/sqrt(3)", timeout=60)
