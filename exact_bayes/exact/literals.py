"""Turn a number of any type, or its literal text, into the exact number that was meant."""

import math
import numbers
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Protocol, TypeAlias, runtime_checkable

import sympy as sp
from mpmath import libmp

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.limits import MAX_NUMBER_DIGITS, require_at_most
from exact_bayes.exact.sign import enclose

FormulaReader: TypeAlias = Callable[[str], sp.Expr]

_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,15})?"
_LITERAL = re.compile(rf"({_DECIMAL})\s*(?:(%)|/\s*(\d+))?", re.ASCII)
_MISSING = {"", "nan", "na", "n/a", "none", "null", "<na>", "nat", "--"}

SHORT_DIGITS = 12  # a float64 with no more significant digits is its decimal
# By a float's size in bytes: the most digits that are taken literally, and its machine epsilon.
_FLOAT_KINDS = {2: (3, 2.0**-10), 4: (6, 2.0**-23), 8: (SHORT_DIGITS, sys.float_info.epsilon)}
_LARGEST_DENOMINATOR = 10**4
_SHORT_NUMERAL = 100  # characters, and orders of magnitude
_SHORT_FORMAT = f".{SHORT_DIGITS}g"


def _from_decimal(value: Decimal, what: str) -> sp.Expr:
    if value.is_nan():
        raise InputError(f"{capital(what)} is NaN, a missing value and not a number.")
    if value.is_infinite():
        return -sp.oo if value.is_signed() else sp.oo
    _, digits, exponent = value.as_tuple()
    written = max(len(digits), len(digits) + int(exponent), -int(exponent))  # without an exponent
    require_at_most(written, MAX_NUMBER_DIGITS, f"digits in {what}")
    return sp.Rational.from_coprime_ints(*value.as_integer_ratio())


def _float_kind(value: object) -> tuple[int, float]:
    return _FLOAT_KINDS[min(getattr(value, "itemsize", 8), 8)]


def last_convergent(top: int, bottom: int, largest: int) -> tuple[int, int]:
    """The last convergent of top / bottom whose denominator is at most `largest`.

    A fraction as near as the tolerance asks is always a convergent. `Fraction.limit_denominator`
    finds it too, but would take most of the time that reading a long sample does.
    """
    p, q, earlier_p, earlier_q = 1, 0, 0, 1
    while bottom:
        whole, rest = divmod(top, bottom)
        if (next_q := whole * q + earlier_q) > largest:
            break
        p, q, earlier_p, earlier_q, top, bottom = whole * p + earlier_p, next_q, p, q, bottom, rest
    return p, q


def _simple_fraction(value: float, epsilon: float) -> tuple[int, int] | None:
    """Return the simple fraction that a long float was rounded from, if there is one."""
    tolerance = 4 * epsilon * max(1.0, abs(value))
    largest = min(_LARGEST_DENOMINATOR, int(math.sqrt(0.001 / tolerance)))
    top, bottom = value.as_integer_ratio()
    p, q = last_convergent(top, bottom, largest)
    return (p, q) if p and q and abs(top * q - p * bottom) / (bottom * q) <= tolerance else None


def is_noise(value: float) -> bool:
    """Is a finite float neither a short decimal, nor rounded from a simple fraction?

    >>> [is_noise(x) for x in (0.25, 1 / 3, 0.1 + 0.2, 2**0.5)]
    [False, False, False, True]
    """
    if float(format(value, _SHORT_FORMAT)) == value:
        return False
    return value.is_integer() or _simple_fraction(value, sys.float_info.epsilon) is None


def float_ratio(value: Any) -> tuple[int, int]:
    """Return the number that a finite float means, in lowest terms."""
    literal_digits, epsilon = _float_kind(value)
    text = str(value) if getattr(value, "itemsize", 8) < 8 else repr(float(value))
    significant = len(text.partition("e")[0].replace(".", "").lstrip("-0").rstrip("0"))
    fraction = significant > literal_digits and _simple_fraction(float(value), epsilon)
    return fraction or Decimal(text).as_integer_ratio()


def _from_float(value: Any, what: str) -> sp.Expr:
    if not math.isfinite(value):
        return _from_decimal(Decimal(float(value)), what)
    return sp.Rational.from_coprime_ints(*float_ratio(value))


def _from_mpf(value: Any, what: str) -> sp.Expr:
    """Read a SymPy or mpmath float: as a Python float if it is one, else by its own digits."""
    raw = value._mpf_
    bits = getattr(value, "_prec", max(raw[3], 53))
    nearest = libmp.to_float(raw)
    if bits >= 53 and libmp.from_float(nearest) == raw:
        return _from_float(nearest, what)
    require_at_most(abs(raw[2]) // 4, MAX_NUMBER_DIGITS, f"digits in {what}")
    return _from_decimal(Decimal(libmp.to_str(raw, libmp.prec_to_dps(bits))), what)


def short_ratio(text: str) -> tuple[int, int] | None:
    """Return a numeral as a quotient, if it is too short to meet any limit, and else None.

    >>> [short_ratio(text) for text in ("0.25", "2/6", "5%", "1e-999", "1/0")]
    [(1, 4), (2, 6), (5, 100), None, None]
    """
    if len(text) > _SHORT_NUMERAL or not (literal := _LITERAL.fullmatch(text)):
        return None
    top, percent, bottom = literal.groups()
    value, divisor = Decimal(top), 100 if percent else int(bottom or 1)
    if not divisor or abs(value.adjusted()) > _SHORT_NUMERAL:
        return None
    p, q = value.as_integer_ratio()
    return p, q * divisor


def _from_text(text: str, what: str, read_formula: FormulaReader | None) -> sp.Expr:
    if ratio := short_ratio(text):
        return sp.Rational(*ratio)
    text = text.replace("\N{MINUS SIGN}", "-").strip().lstrip("\ufeff")
    if text.casefold() in _MISSING:
        raise InputError(f"{capital(what)} is {text!r}, a missing value and not a number.")
    require_at_most(len(text), MAX_NUMBER_DIGITS, f"characters in {what}")
    literal = _LITERAL.fullmatch(text)
    if literal is None:
        if read_formula is None:
            raise InputError(f"{capital(what)} is {text!r:.60}, which is not a number.")
        return read_formula(text)
    top, percent, bottom = literal.groups()
    divisor = _from_decimal(Decimal(100 if percent else bottom or 1), what)
    if divisor == 0:
        raise InputError(f"{capital(what)} is {text!r}, which divides by zero.")
    return _from_decimal(Decimal(top), what) / divisor


def is_numeral(text: str) -> bool:
    """Is `text` a plain number, such as "0.2", "1/3" or "20%", or a mark for a missing one?"""
    text = text.replace("\N{MINUS SIGN}", "-").strip().lstrip("\ufeff")
    return text.casefold() in _MISSING or _LITERAL.fullmatch(text) is not None


def capital(what: str) -> str:
    """Return a noun phrase as the start of a sentence."""
    return what[:1].upper() + what[1:]


@runtime_checkable
class Abbreviation(Protocol):
    """A SymPy function that stands for a plain formula."""

    def as_formula(self) -> sp.Expr: ...


def exact_floats(expr: sp.Basic) -> sp.Basic:
    """Replace each `Float` inside `expr` with the number that was meant.

    An `Abbreviation` becomes its formula.
    """
    calls = {f: f.as_formula() for f in expr.atoms(sp.Function) if isinstance(f, Abbreviation)}
    expr = expr.xreplace(calls) if calls else expr
    floats = {f: _from_mpf(f, "a number") for f in expr.atoms(sp.Float)}
    return expr.xreplace(floats) if floats else expr


def _convert(value: Any, what: str, read_formula: FormulaReader | None) -> sp.Expr:
    if isinstance(value, sp.Expr):
        return value if value.is_Rational else exact_floats(value)
    if type(value).__name__ == "bool":  # NumPy's too
        raise InputError(f"{capital(what)} is {value}, a truth value and not a number.")
    if isinstance(value, float):
        return _from_float(value, what)
    if isinstance(value, str):
        return _from_text(value, what, read_formula)
    if type(value).__name__ == "timedelta64":  # NumPy counts it as an integer
        raise InputError(f"{capital(what)} is the duration {value}. Divide it by a unit of time.")
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal):
        return _from_decimal(value, what)
    if hasattr(value, "_mpf_"):
        return _from_mpf(value, what)
    if isinstance(value, numbers.Real):
        return _from_float(value, what)
    if type(value).__name__ in ("ndarray", "MaskedArray", "DataArray") and value.ndim == 0:
        return _convert(getattr(value, "values", value).flat[0], what, read_formula)
    if type(value).__module__.startswith("pyarrow") and type(value).__name__.endswith("Scalar"):
        return _convert(value.as_py(), what, read_formula)
    if value is None or str(value).casefold() in _MISSING:
        raise InputError(f"{capital(what)} is {value!r}, a missing value and not a number.")
    raise InputError(f"{capital(what)} must be a number, not {type(value).__name__} {value!r:.60}.")


def exact_number(
    value: object,
    what: str = "a value",
    read_formula: FormulaReader | None = None,
    infinite: bool = False,
) -> sp.Expr:
    """Return the real number that `value` means. Text that is no literal goes to `read_formula`."""
    number = _convert(value, what, read_formula)
    if number.is_Rational or (infinite and number in (sp.oo, -sp.oo)):
        return number
    if number.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
        raise InputError(f"{capital(what)} is {value!r}, which is not a finite real number.")
    if not number.free_symbols:
        enclose(number, 2)  # refuses what is not real
    return number


def rounding_of(value: object) -> float:
    """How far rounding may have moved `value`, on the scale of 1: 0 unless it is a float."""
    inexact = isinstance(value, numbers.Real | sp.Float) and not isinstance(value, numbers.Rational)
    return 4 * _float_kind(value)[1] if inexact else 0.0
