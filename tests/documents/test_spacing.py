"""What prints nothing changes no verdict."""

import pytest

from exact_bayes import check, proofread

IDLE = [
    "{}",
    r"\\ &\qquad {}",
    r"{} \\ &",
    r"\\ &\mathrel{\phantom{=}}",
    r"\\ &{\quad}",
    r"\\ &\text{\quad}",
    r"\hskip 1cm",
    r"\smash{}",
    r"\null",
]
SIGNS = {"+": "b + a", "-": "-b + a", r"\times": "ba"}


def last_status(middle, value):
    rows = rf"Q &= a {middle} b \\ &= {value}"
    return proofread(text=rf"\begin{{align}} {rows} \end{{align}}").steps[-1].status


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("idle", IDLE)
def test_a_sign_after_empty_space_is_that_sign(idle, sign):
    assert last_status(f"{idle} {sign}", SIGNS[sign]) == "proved"


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("setting", ["{@}", r"{\color{red}@}", r"\mathbin{@}", r"@ \\ &\quad @"])
def test_a_sign_may_be_in_braces_or_repeated_on_a_new_row(setting, sign):
    assert last_status(setting.replace("@", sign), SIGNS[sign]) == "proved"


def test_in_a_claim_too():
    assert check(r"\alpha {}+ b = b + \alpha").status == "proved"
    assert check(r"\alpha {}+ b = b \alpha").status == "refuted"
