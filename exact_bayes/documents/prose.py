"""What the words around the mathematics say: of names, and of the display that follows them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

#: In a sentence, each formula in a line is its number between these.
FORMULA = r"⟦\d+⟧"
Stance = Literal["supposes", "solves", "claims", ""]

_SUPPOSES = re.compile(
    r"\b(?:suppos\w+|assum\w+|let|defin\w+|denot\w+|consider|if|when|where|put|choos\w+|tak(?:e|ing)"
    r"|with(?! re(?:spect|gard))"
    r"|set|model|given(?! by| as)|call\w*|write|introduc\w+|says?|specif\w+|substitut\w+|use)\b"
)
_CONCLUDES = re.compile(
    r"\b(?:then|we (?:\w+ )?(?:have|get|obtain|find|see|arrive)|gives?|yields?"
    r"|follows?|becomes?|so that"
    r"|implies|leads?|results?|hence|thus|therefore|holds|given by|equals?|simplif\w+|expand\w*)\b"
)
_SOLVES = re.compile(
    r"\b(?:solv\w+|solution|setting|equat(?:e|ing)|to zero|satisf\w+"
    r"|conditions?|constraints?|requir\w+|such that"
    r"|subject to|iff|only if|roots?|hypothes\w+|wrong|false|incorrect|mistake|fallacy"
    r"|not (?:true|hold)|must|need|want)\b"
)
_CLAIMS = re.compile(
    r"\b(?:(?:show|prove|verify|claim|check) that|to (?:show|prove)|will (?:show|prove|see))\b"
)
_DEFINES = re.compile(
    r"\b(?:defin\w+|denot\w+|let|now|instead|another|new|again|example|case|if|redefin\w+"
    r"|similarly|unbiased|alternativ\w+|suppos\w+|finally|scenarios?)\b"
)
#: Words which show that events or random variables are not just any.
_CONSTRAINS = re.compile(
    r"independen|i\.?i\.?d|uncorrelat|disjoint|exclusive|exhaustive|partition|subset|distribut|markov"
    r"|screen|entail|implies|zero|unbiased|standard|bernoulli|indicator|binary|normal|gaussian|sample|orthogonal|symmetr",
)
#: Reasons that a step may rest on, and that are not read.
_APPEALS = re.compile(
    r"idempoten|projection|orthogonal|orthonormal|eigenv"
    r"|(?:sums?|adds?|integrates?)(?: up)? to (?:one|1|⟦)"
    r"|(?:drop|ignor|omit|discard|absorb)\w* (?:\S+ ){0,3}(?:constants?|terms?|factors?)"
    r"|up to an? (?:\w+ )?constant|one.hot"
)
_ITEM = re.compile(
    r"(?:^ ?|[.:;] )(?:(?P<case>case \(?(?:\d|i+|[a-d])\b)|\(?(?:\d[a-d]?|i+|[a-d])\) "
    r"(?P<if>(?:if|when|suppose|assume)\b)?)"
)
_CITES = re.compile(r"\\(?:eq|c|C|auto|@)?ref[{(]([^})]+)[})]|@(eq-[\w-]+)|\{eq\}`([^`]+)`")
_NAMES = rf"{FORMULA}(?:(?:,| and|, and) {FORMULA})*"
_NOUN = r"(?:matri(?:x|ces)|vectors?|variables?|constants?|scalars?|integers?|numbers?|functions?)"
_LINKING = "of|and|or|the|an?|with|for|to|is|are|be|by|in|on|that|as"
_WORD = rf"(?:(?!(?:{_LINKING})\b)[\w-]+|{FORMULA}(?:-dimensional)?)"
_BEFORE = re.compile(rf"((?:{_WORD} ){{0,4}}{_NOUN}) ({_NAMES})")
_AFTER = re.compile(
    rf"({_NAMES}) (?:is|are|be|denotes?) (?:an? |the |two |also |both )?((?:{_WORD},? ?){{1,6}})"
)
_SAMPLE = re.compile(
    rf"(?P<first>{_NAMES})'?s? (?:is|are|be) (?P<after>(?:i\.i\.d\.?|[\w ,()-]){{1,80}})"
    rf"|(?P<before>(?:\w+ )?(?:i\.?i\.?d\.?|identically distributed|random sample))"
    rf"(?: random)?(?: \w+)? (?P<last>{_NAMES})"
)
_LAW = re.compile(
    r"(?<!given )⟦(\d+)⟧ (?:is|be|follows|has|have) (?:an? |the )?"
    r"((?:i\.?i\.?d\.?|independent) )?(?:([a-z]+) ?)?⟦(\d+)⟧(?!.{0,20}given)"
)
_MOMENTS = re.compile(
    rf"({_NAMES})(?:'?s)? (?:[\w.,()-]+ ){{0,9}}?(?:with|has|have|having) (?:an? |the )?"
    r"(?:(?:common|finite|same|known|unknown) )*(?:(?:mean|expectation|expected value) "
    r"(?:⟦(?P<mean>\d+)⟧|(?P<zero>zero|0\b))|(?P<centred>zero.mean))"
    r"(?:,? and (?:\w+ )?(?P<spread>variance|standard deviation) ⟦(?P<value>\d+)⟧)?"
)
_IN_WORDS = re.compile(
    rf"({_NAMES})(?:'?s)? (?:is|are|be|follows?|has|have) (?:an? |the )?"
    r"(?P<iid>(?:i\.?i\.?d\.?|independent),? )?(?:(?P<standard>standard (?:normal|gaussian))"
    r"|(?P<law>normal|gaussian|poisson|binomial|bernoulli|exponential|uniform|beta)"
    r"(?:ly)?(?: (?:distributed|distribution|random variables?|variables?))? "
    rf"(?:with (?P<kind>mean|rate|parameters?|(?:success )?probability)|on|over) "
    rf"(?P<first>{FORMULA})(?: and (?P<spread>variance |)(?P<second>{FORMULA}))?)"
    r"(?![^.]{0,30}\b(?:given|conditional))"
)
_PRIOR = re.compile(rf"({FORMULA}) prior(?: distribution)? (?:for|on) ({FORMULA})")
_APART = re.compile(
    rf"(?:(?P<a>{FORMULA}) (?:is|be) (?P<c>conditionally )?independent of (?P<b>{_NAMES})"
    rf"|(?<!conditional )independence of (?P<both>{_NAMES})"
    rf"|(?P<all>{_NAMES}) are (?P<d>conditionally )?independent(?=,? (?:given|conditional)))"
    rf"(?:,? (?:given|conditional(?:ly)? on) (?P<given>{_NAMES})"
    r"|(?![^.]{0,20}\b(?:given|conditional)))"
)
_SUBJECTS = dict.fromkeys(
    [
        "digamma",
        "variance",
        "multinomial",
        "likelihood",
        "standard normal",
        "increasing",
        "decreasing",
    ],
    "",
) | {
    "entropy": "entropy|information",
    "invertible": r"invertible function|one.to.one|bijecti",
    "partition": r"partition|total probability|exclusive and exhaustive",
    "sample": r"\bi\.?i\.?d\b|random sample|(?<!not )(?<!conditionally )(?<!linearly )independent",
    "continuous": "continuous (?:random|distribution|r\\.?v)",
    "energy": r"\benergy|error function|sum.of.squares error",
    "markov": "markov (?:chain|property|process)",
    "normal": "normal|gaussian|central limit",
    "sigmoid": "sigmoid|logistic function",
    "complex": r"haracteristic function|imaginary|complex (?:number|conjugate|root|valued)|Fourier",
    "sample variance": "sample (?:co)?variance",
    "generating function": r"generating function|m\.?g\.?f",
    "distribution function": r"distribution function|c\.?d\.?f",
    "mass function": r"mass function|discrete random|p\.?m\.?f",
    "density": r"densit|p\.?d\.?f|p\.?m\.?f|mass function",
}
_MEANINGS = {
    r"matri(?:x|ces)$": "matrix",
    r"vectors?$": "vector",
    r"(?<!non-)\brandom\b": "random",
    r"\b(?:constants?|fixed|non-?random|deterministic)\b": "constant",
    r"\b(?:scalars?|numbers?)$": "scalar",
    r"\bsymmetric\b": "symmetric",
    r"^orthogonal matri(?:x|ces)$": "orthogonal",
    r"\bidempotent\b": "idempotent",
    r"positive.definite|(?:covariance|precision|correlation) matri(?:x|ces)$": "definite",
    r"\bindependent(?: random \w+| events)?$": "independent",
    r"\buncorrelated(?: random \w+)?$": "uncorrelated",
    r"^(?:disjoint|mutually exclusive)(?: events)?$": "disjoint",
    r"\bpositive(?: (?:real|constants?|numbers?|integers?|scalars?))*$": "positive",
    r"(?<!non-)\bnegative(?: (?:real|constants?|numbers?|integers?|scalars?))*$": "negative",
    r"\bintegers?$": "integer",
}


class Description(NamedTuple):
    """What a phrase says of formulas, all by number. `shape` is as in "an n × p matrix"."""

    formulas: list[int]
    words: set[str]
    shape: int | None


class MomentsInWords(NamedTuple):
    """The numbers of some variables, of their mean if it is not 0, and of any spread."""

    formulas: list[int]
    mean: int | None
    spread: int | None
    is_variance: bool


def plain_words(text: str) -> str:
    """Return text without its markup, in small letters."""
    text = re.sub(r"\]\([^()\s]*\)|\\(?:label|index|cite\w*)\{[^{}]*\}|\\[A-Za-z]+", " ", text)
    return re.sub(r" (?=[,.;:])", "", re.sub(r"[\s~]+", " ", re.sub(r"[][*_{}]", "", text))).lower()


def last_sentence(words: str) -> str:
    """Return the sentence that a text ends with."""
    return re.split(r"(?<![ie]\.[eg])(?<!eq)[.?!] ", words.strip()[-400:])[-1]


def stance_of(sentence: str) -> Stance:
    """Say how a sentence puts forward the formula that follows it."""
    if _CLAIMS.search(sentence):
        return "claims"
    conclusions = [match.end() for match in _CONCLUDES.finditer(sentence)]
    if _SUPPOSES.search(sentence, max(conclusions, default=0)):
        return "supposes"
    return "solves" if _SOLVES.search(sentence) else ""


def cases_in(words: str) -> list[bool]:
    """Say of each item of a list that begins in a text whether it is a case, as "2) If ..." is."""
    return [bool(found["case"] or found["if"]) for found in _ITEM.finditer(words)]


def turns_to_case(words: str) -> bool:
    """Say whether a sentence of a text begins with a condition, and so leaves any earlier one."""
    return bool(re.search(r"(?:^|\. )\W*(?:(?:but|now|however),? )?(?:if|when|otherwise)\b", words))


def may_redefine(words: str) -> bool:
    """Say whether a text suggests that a name is about to get a new meaning."""
    return bool(_DEFINES.search(words))


def appeals(words: str) -> bool:
    """Say whether a text gives a reason in words, such as that a matrix is orthogonal."""
    return bool(_APPEALS.search(words[-300:]))


def appeals_to_independence(words: str) -> bool:
    """Say whether a remark beside a step gives independence as its reason."""
    return bool(re.search(r"(?i)(?<!conditional )(?<!conditionally )indep|\bi\.?i\.?d\b", words))


def cites_independence(sentence: str) -> bool:
    """Say whether a sentence gives independence as a reason, without saying whose."""
    reason = r"\b(?:by|using|from|use[ds]?|due to|because of) (?:the |their )?(?:assumed )?"
    said = (
        r"(?:independence(?! of ⟦)|i\.?i\.?d\.? assumption)|\b[a-z]+ are (?:independent|i\.?i\.?d)"
    )
    is_doubted = re.search(r"\b(?:not|no|without|conditional\w*|given)\b", sentence)
    return bool(re.search(reason + said, sentence)) and not is_doubted


def explains(words: str) -> bool:
    """Say whether a text that follows a display begins by explaining its names."""
    return bool(
        re.match(
            r"[\s,.;]*(?:where|with|here|in which|for|since|because|provided|using"
            r"|if(?![^.]*(?:then|[,:])))\b",
            words,
        )
    )


def introduces(words: str) -> bool:
    """Say whether the formula that follows some words names their subject, as in "the law of"."""
    return bool(re.search(r"\b(?:of|variable|vector|function|sum|transformation) $", words))


def restricts(words: str) -> bool:
    """Say whether the words after a formula say where it holds."""
    return bool(re.match(r"⟦\d+⟧,? (?:for(?! all| any| every)|if|when)\b", words))


def is_only_mentioned(before: str, after: str) -> bool:
    """Say whether the words around a formula stop short of stating that it holds."""
    leading = (
        r"\b(?:e\.g|for (?:example|instance)|not|unless|whether|versus|test\w*|at|only (?:if|when)"
        r"|iff)\b[^,;]*$"
    )
    trailing = r"otherwise|elsewhere|outside|everywhere else|if and only if|iff\b|only (?:if|when)"
    return bool(re.search(leading, before) or re.match(rf"⟦\d+⟧,? (?:{trailing})", after))


def is_about_likelihood(words: str) -> bool:
    """Say whether a text leads up to a likelihood, whose `∝` is about the parameters."""
    return "likelihood" in (sentence := last_sentence(words)) and "posterior" not in sentence


def constrains_chance(words: str) -> bool:
    """Say whether a text says more of its events or random variables than formulas show."""
    return bool(_CONSTRAINS.search(words))


def subjects(words: str) -> frozenset[str]:
    """Return those subjects of a text that fix what a standard notation means."""
    return frozenset(name for name, spelt in _SUBJECTS.items() if re.search(spelt or name, words))


def samples(words: str) -> Iterator[tuple[list[int], tuple[bool, bool]]]:
    """Yield the formulas that are called a sample, and whether they are independent, and alike."""
    for found in _SAMPLE.finditer(words):
        phrase = found["after"] or found["before"]
        is_iid = bool(re.search(r"i\.?i\.?d|random sample", phrase))
        kind = is_iid or "independent" in phrase, is_iid or bool(re.search("identic|same", phrase))
        if any(kind) and not re.search(r"\b(?:not|no|conditional\w*|pairwise|given)\b", phrase):
            yield _numbers(found["first"] or found["last"]), kind


def laws_named(words: str) -> Iterator[tuple[int, bool, str, int]]:
    """Yield the formulas of "X is Poisson (m)", with any "i.i.d." and any word for the law."""
    return ((int(of), bool(iid), name, int(law)) for of, iid, name, law in _LAW.findall(words))


class LawInWords(NamedTuple):
    """Some variables, their law, the word for its first parameter, and its parameters."""

    formulas: list[int]
    is_iid: bool
    name: str
    kind: str
    parameters: list[int]


def laws_in_words(words: str) -> Iterator[LawInWords]:
    """Yield what phrases such as "X is binomial with parameters n and p" say."""
    for found in _IN_WORDS.finditer(words):
        parameters = _numbers(f"{found['first']}{found['second']}")
        is_normal = found["law"] in ("normal", "gaussian")
        if (not is_normal or found["spread"]) and not _is_denied(words, found.start()):
            name = "N" if is_normal or found["standard"] else found["law"]
            yield LawInWords(
                _numbers(found[1]), bool(found["iid"]), name, found["kind"], parameters
            )


def _is_denied(words: str, start: int) -> bool:
    """Say whether the words that lead up to a statement doubt it, or make it conditional."""
    clause = re.split(r"[.;] ", words[max(0, start - 40) : start])[-1]
    return bool(re.search(r"\b(?:not|no|whether|test\w*|given|conditional\w*)\b", clause))


def priors_named(words: str) -> Iterator[tuple[int, bool, str, int]]:
    """Yield the formulas of "a Beta(a, b) prior for θ", as `laws_named` does."""
    return ((_numbers(of)[0], False, "", _numbers(law)[0]) for law, of in _PRIOR.findall(words))


def independences(words: str) -> Iterator[tuple[list[list[int]], list[int]]]:
    """Yield groups of formulas that are called independent, and those that they are given."""
    for found in _APART.finditer(words):
        listed = [[place] for place in _numbers(found["both"] or found["all"] or "")]
        groups = listed or [_numbers(found["a"] or ""), _numbers(found["b"] or "")]
        is_whole = found["given"] or not (found["c"] or found["d"])
        if groups[1:] and is_whole and not _is_denied(words, found.start()):
            yield groups, _numbers(found["given"] or "")


def moments_named(words: str) -> Iterator[MomentsInWords]:
    """Yield what phrases such as "X has mean m and variance v" say."""
    for found in _MOMENTS.finditer(words):
        if not re.search(
            r"\b(?:not|given|conditional\w*|approx\w*|asympt\w*|respectively)\b", found[0]
        ):
            mean, value = (int(found[n]) if found[n] else None for n in ("mean", "value"))
            yield MomentsInWords(_numbers(found[1]), mean, value, found["spread"] == "variance")


def citations(text: str) -> set[str]:
    """Return the labels of the equations that a text refers to."""
    return {name.strip() for found in _CITES.findall(text) for name in "".join(found).split(",")}


def _numbers(text: str) -> list[int]:
    return list(map(int, re.findall(r"⟦(\d+)⟧", text)))


def descriptions(words: str) -> Iterator[Description]:
    """Yield what phrases such as "the matrix X" and "X and Y are independent" say."""
    pairs = [(names, phrase) for phrase, names in _BEFORE.findall(words)] + _AFTER.findall(words)
    for names, phrase in pairs:
        phrase = phrase.strip(" ,")
        noun = re.match(rf".*?\b{_NOUN}(?! {_NOUN})", phrase)
        phrase = noun[0] if noun else phrase
        said = {word for pattern, word in _MEANINGS.items() if re.search(pattern, phrase)}
        if said and not re.search(
            r"\b(?:not|no|necessarily|conditionally|linearly|pairwise)\b", phrase
        ):
            yield Description(_numbers(names), said, next(iter(_numbers(phrase)), None))
