"""The names of functions, and the spellings that count as one name."""

from __future__ import annotations

import re
import unicodedata

GREEK = dict(
    zip(
        "αβγδεζηθικλμνξοπρστυφχψω",
        [
            "alpha",
            "beta",
            "gamma",
            "delta",
            "epsilon",
            "zeta",
            "eta",
            "theta",
            "iota",
            "kappa",
            "lambda",
            "mu",
            "nu",
            "xi",
            "omicron",
            "pi",
            "rho",
            "sigma",
            "tau",
            "upsilon",
            "phi",
            "chi",
            "psi",
            "omega",
        ],
        strict=True,
    )
)
GREEK |= {letter.upper(): name.capitalize() for letter, name in GREEK.items()}
GREEK_NAMES = frozenset(GREEK.values())

#: Each function, with the numbers of arguments that it takes; none listed means two or more.
ARITIES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(
        [
            "sqrt",
            "cbrt",
            "exp",
            "log2",
            "log10",
            "logit",
            "expit",
            "abs",
            "sign",
            "floor",
            "ceiling",
            "factorial",
            "gamma",
            "loggamma",
            "digamma",
            "erf",
            "erfc",
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
        ],
        (1,),
    ),
    "log": (1, 2),
    "root": (2,),
    "beta": (2,),
    "binomial": (2,),
    "min": (),
    "max": (),
    "sum": (4,),
    "product": (4,),
    "integral": (4,),
    "diff": (2, 3),
}
_ALIASES = {
    "ln": "log",
    "ceil": "ceiling",
    "sgn": "sign",
    "lgamma": "loggamma",
    "choose": "binomial",
    "binom": "binomial",
    "comb": "binomial",
    "prod": "product",
    "integrate": "integral",
    "derivative": "diff",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
}
#: Functions that may be written without brackets, as in `log x`.
PREFIX_FUNCTIONS = frozenset(
    ["sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
)
INFINITY = frozenset({"oo", "inf", "infinity", "Inf", "Infinity"})


def function_named(name: str) -> str | None:
    """Return the usual name of the function that `name` spells, in any letter case."""
    name = _ALIASES.get(name.lower(), name.lower())
    return name if name in ARITIES else None


def plain(name: str) -> str:
    """Spell a name without Greek letters or subscript characters: `θ₁` is `theta1`."""
    if name.isascii():
        return name
    name = unicodedata.normalize("NFKC", name)
    if len(re.sub(r"_.*|\d", "", name)) > 2:  # a word in Greek, not a letter used as a symbol
        return name
    return "".join(GREEK.get(letter, letter) for letter in name)


def name_key(name: str) -> str:
    """Return what the spellings of one name share: `p_1`, `p₁`, `p[1]` and `p1` give `p1`."""
    return re.sub(r"(?<=[^\W\d_])(?:_(\d+)|\[(\d+)\])$", r"\1\2", plain(name))


def is_letter(name: str) -> bool:
    """Say whether a name is one Latin or Greek letter, perhaps with a subscript."""
    stem = re.sub(r"_.*|\d+$", "", name)
    return len(stem) == 1 or stem in GREEK_NAMES
