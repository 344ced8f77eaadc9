"""The spellings that count as one name."""

from __future__ import annotations

import re
import unicodedata

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho
    sigma tau upsilon phi chi psi omega"""
GREEK = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _GREEK.split(), strict=True))
GREEK |= {letter.upper(): name.capitalize() for letter, name in GREEK.items()}
GREEK_NAMES = frozenset(GREEK.values())
#: Accents as Unicode's combining characters.
COMBINING = {"\u0304": "bar", "\u0305": "bar", "\u0302": "hat", "\u0303": "tilde", "\u0307": "dot"}
#: The names of expectations and their like. Square brackets after one hold no subscript.
MOMENT_NAMES = {
    **dict.fromkeys(["E", "Ex"], "expect"),
    **dict.fromkeys(["Var", "var", "V", "VAR"], "variance"),
    **dict.fromkeys(["Cov", "cov", "COV"], "covariance"),
    **dict.fromkeys(["Corr", "corr", "Cor", "cor"], "correlation"),
}
SUMMARY_NAMES = {
    **dict.fromkeys(["sd", "SD", "Sd", "std"], "sd"),
    **dict.fromkeys(["skewness", "Skewness", "skew", "Skew"], "skewness"),
    **dict.fromkeys(["kurtosis", "Kurtosis", "kurt", "Kurt"], "kurtosis"),
    **dict.fromkeys(["median", "Median"], "median"),
    **dict.fromkeys(["quantile", "Quantile"], "quantile"),
}
INFINITY = frozenset({"oo", "inf", "infinity", "Inf", "Infinity"})


def plain(name: str) -> str:
    """Spell a name without Greek letters or subscript characters: `θ₁` is `theta1`."""
    if name.isascii():
        return name
    name = re.sub("(?<![_₀-₉ₐ-ₜᵢ-ᵪⱼ])(?=[₀-₉]*[ₐ-ₜᵢ-ᵪⱼ])", "_", name)  # xᵢ is x_i, and not ξ
    name = unicodedata.normalize("NFKC", name)
    if len(re.sub(r"_.*|\d", "", name)) > 2:  # a word in Greek, not a letter used as a symbol
        return name
    return "".join(GREEK.get(letter, letter) for letter in name)


def name_key(name: str) -> str:
    """Return what the spellings of one name share: `p_1`, `p₁`, `p[1]` and `p1` give `p1`."""
    return re.sub(r"(?<=[^\W\d_])(?:_(\d+)|\[(\d+)\])$", r"\1\2", plain(name))


def factors_of(word: str) -> list[str]:
    """Return the letters of a word, each with the number that follows it.

    >>> factors_of("aX_1X2")
    ['a', 'X_1', 'X2']
    """
    return re.findall(r".(?:_?\d+)?", word)


def is_letter(name: str) -> bool:
    """Say whether a name is one Latin or Greek letter, perhaps with a subscript."""
    stem = re.sub(r"_.*|\d+$", "", name)
    return len(stem) == 1 or stem in GREEK_NAMES
