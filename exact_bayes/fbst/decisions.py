"""The loss under which the e-value is a Bayes decision (Madruga, Esteves and Wechsler, 2001)."""

import sympy as sp

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.numbers import Number, read_number, read_probability
from exact_bayes.exact.sign import sign
from exact_bayes.fbst.numeric_result import NumericResult


def read_losses(a: Number, b: Number, c: Number) -> list[sp.Expr]:
    """Read the three losses, which may be symbolic."""
    losses = [
        read_number(value, f"the loss {name}") for name, value in zip("abc", (a, b, c), strict=True)
    ]
    for name, loss in zip("abc", losses, strict=True):
        if not loss.free_symbols and sign(loss) < 0:
            raise InputError(f"The loss {name} is {loss}, and it cannot be negative.")
    if losses[0] + losses[2] == 0:
        raise InputError("The losses a and c are both 0, so the evidence would not matter.")
    return losses


def decision_threshold(a: Number = 1, b: Number = 0, c: Number = 1) -> sp.Expr:
    """Return (b + c) / (a + c). Accepting H has the lower expected loss if ev(H) is above it.

    Parameters
    ----------
    a, b, c
        The losses. Rejecting costs `a` if the parameter is outside the tangent set. Accepting costs
        `b`, and `c` more if the parameter is inside it.

    Examples
    --------
    >>> decision_threshold(a=19, b=0, c=1), decision_threshold("a", "b", "c")
    (1/20, (b + c)/(a + c))
    """
    reject, base, accept = read_losses(a, b, c)
    return (base + accept) / (reject + accept)


def conjunction_bounds(*values: Number | NumericResult) -> tuple[sp.Expr, sp.Expr]:
    """Return the range in which a conjunction over independent models lies, from its parts alone.

    It is from the product of the e-values, to 1 less the product of their complements.

    Parameters
    ----------
    *values
        The e-values of the parts, as numbers or as results.

    Examples
    --------
    >>> conjunction_bounds(0.1, 0.5)
    (1/20, 11/20)
    """
    numbers = (value.value if isinstance(value, NumericResult) else value for value in values)
    parts = [read_probability(number, "an e-value") for number in numbers]
    return sp.Mul(*parts), 1 - sp.Mul(*(1 - part for part in parts))
