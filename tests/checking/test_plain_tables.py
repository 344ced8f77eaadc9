"""Tables of numbers are read without the grammar. Both routes must give the same answers."""

import random
from fractions import Fraction
from importlib import import_module

import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from exact_bayes import ExactBayesError, check_derivation, derive
from exact_bayes.checking.deriving.tables import chance_from_tables
from exact_bayes.exact.formula.grammar import words
from exact_bayes.exact.formula.operator import spellings
from exact_bayes.exact.formula.spelling import GREEK_NAMES, INFINITY, MOMENT_NAMES
from tests.checking.networks import random_network

USUAL = [
    *"ABCEHPQTaev",
    "X1",
    "X2",
    "X_1",
    "X_3",
    "X_{12}",
    "x1",
    "Rain",
    "wet_grass",
    "AB",
    "notA",
]
# Every word to which the grammar gives a meaning, so that a new one is tried as a name too.
SPECIAL = sorted(
    {*words._INFIX, *words.TYPES, *words.PROSE, *words._FILLERS, *spellings(), *GREEK_NAMES}
    | {*INFINITY, *MOMENT_NAMES, "Pr", "network", "partition", "sum", "diff", "regression"}
    | {"X_i", "X_12", "X_ij", "theta1", "theta_a", "Omega1", "e1", "log2", "x1y", "A_bar"}
)
PLAIN = ["network(A -> B)", "P(A) = 1/4", "P(B|A) = 0.5", "P(B|not A) = 10%"]


def by_the_grammar(target, given):
    with pytest.MonkeyPatch.context() as patch:
        module = import_module("exact_bayes.checking.deriving.derive")
        patch.setattr(module, "chance_from_tables", lambda *_: None)
        return derive(target, given)


def question(rng, names, has_network):
    """Return a target and its premises, with each part in one of its spellings."""
    parents, tables = random_network(rng, len(names), complete=not has_network)
    name = dict(zip(parents, names, strict=True))

    is_latex = rng.random() < 0.3

    def latex(text):
        return [text] * 4 * is_latex

    def case(pairs):
        pairs = rng.sample(pairs, len(pairs))
        denials = ["not {}", "¬{}", "!{}", "{}'", "{}^c", "¬ {}", *(latex(r"\neg {}") or ["~{}"])]
        literals = [rng.choice(["{}"] if o else denials).format(name[n]) for n, o in pairs]
        return rng.choice([", ", ",", " and ", " & ", "∧", " ∩ ", *latex(r" \land ")]).join(
            literals
        )

    def chance(event, given):
        bar = rng.choice(["|", " | ", "∣", " given ", *latex(r" \mid ")]) * bool(given)
        head = rng.choice(["P(", "P( ", "Pr(", *latex(r"\Pr(")])
        return f"{head}{case(event)}{bar}{case(given)})"

    def number(value):
        value = rng.choices([value, Fraction(0), Fraction(1)], [20, 1, 1])[0]
        p, q = value.as_integer_ratio()
        texts = [f"{value * 100}%", f"{value * 100}e-2", f"{p} / {q}", f"1 - ({q - p}/{q})^1"]
        return rng.choice([value, float(value), *texts, *latex(rf"\frac{{{p}}}{{{q}}}")])

    given = [
        f"{chance([(node, rng.random() < 0.8)], list(zip(parents[node], row, strict=True)))} = "
        f"{number(value)}"
        for node, table in tables.items()
        for row, value in table.items()
    ]
    paths = [
        rng.choice(
            [
                f"({', '.join(map(name.get, above))}) -> {name[node]}",
                ", ".join(f"{name[parent]}→{name[node]}" for parent in above),
                *latex(", ".join(rf"{name[parent]} \to {name[node]}" for parent in above)),
            ]
        )
        for node, above in parents.items()
        if above
    ]
    given += [f"network({', '.join(paths)})"] * has_network
    seen = [
        (node, rng.random() < 0.5) for node in rng.sample(sorted(name), rng.randint(1, len(name)))
    ]
    cut = rng.randint(1, len(seen))
    target = chance(seen[:cut], seen[cut:])
    if rng.random() < 0.3:
        a, b, c = rng.choices(names, k=3)
        forms = [f"P({a} or not {b} | {c})", f"P({a}, {b}) - 2 P({c})", f"P({a} | ¬({b} & {c}))"]
        target = rng.choice(forms)
    return target, rng.sample(given, len(given))


def mistyped(rng, text):
    place = rng.randrange(len(text) + 1)
    extra = rng.choice(["", "", " and ", " or ", "not ", "->", *" ,|()~'_-.e%/0A\n!\\{"])
    return text[:place] + extra + text[place + rng.randint(0, 1) :]


@settings(max_examples=120, derandomize=True, deadline=None)
@for_all(
    st.lists(st.sampled_from(USUAL), min_size=2, max_size=4, unique=True),
    st.integers(0, 10**9),
    st.sampled_from(["as written", "mistyped", "no network"]),
)
def test_an_answer_is_that_of_the_grammar(names, seed, kind):
    rng = random.Random(seed)
    target, given = question(rng, names[: 2 if kind == "no network" else 4], kind != "no network")
    texts = [target, *given]
    for _ in range(50 if kind == "mistyped" else 0):  # until a slip gets through
        texts = [target, *given]
        place = rng.randrange(len(texts))
        texts[place] = mistyped(rng, texts[place])
        try:
            if texts != [target, *given] and chance_from_tables(texts[0], texts[1:]) is not None:
                break
        except ExactBayesError:
            break
    try:
        value = chance_from_tables(texts[0], texts[1:])
    except ExactBayesError as error:
        with pytest.raises(type(error)):
            by_the_grammar(texts[0], texts[1:])
    else:
        assert value is None or by_the_grammar(texts[0], texts[1:]).value == value


def test_a_word_of_the_grammar_is_an_event_for_both_routes_or_is_left_to_the_grammar():
    answered = 0
    for name in (*SPECIAL, *(word.capitalize() for word in SPECIAL[::4])):
        target = f"P(Z, {name})"
        given = [f"network({name} -> Z)", f"P({name}) = 1/4", f"P(Z|{name}) = 1/2"]
        given.append(f"P(Z|not {name}) = 1/3")
        if (value := chance_from_tables(target, given)) is not None:
            answered += 1
            assert value == by_the_grammar(target, given).value == Fraction(1, 8), name
    assert answered > 20


@pytest.mark.parametrize(
    ("target", "given"),
    [
        ("P(A|B)", PLAIN[:3]),
        ("P(A|B)", [*PLAIN, "P(A) = 1/3"]),
        ("P(A|B)", [*PLAIN, "P(B) = 1/3"]),
        ("P(A|B)", [*PLAIN, "P(not A) = 1/4"]),
        ("P(A|B)", [*PLAIN[:3], "P(B|not A) = 1.1"]),
        ("P(A|B)", [*PLAIN[:2], "P(B|A) = 0", "P(B|not A) = 0"]),
        ("P(A|B)", ["P(A) = 1", *PLAIN[2:]]),
        ("P(B, C)", [*PLAIN[1:], "P(C|A) = 0.5", "P(C|not A) = 0.5"]),
        ("P(A or B | A and not A)", PLAIN),
        ("P(A or B) + a", PLAIN),
        ("P(A|B)", [*PLAIN[:3], "P(B|not A) = 0.1 - 0.2"]),
        ("P(A|B)", [*PLAIN[:3], r"P(B \mid \neg A) = (1/2)^10"]),
        (r"P(A \mid ~B)", PLAIN),
        ("P(C)", PLAIN),
        ("P(X1)", ["network(X1, X_1)", "P(X1) = 0.1", "P(X_1) = 0.2"]),
    ],
)
def test_what_tables_do_not_settle_is_left_to_the_checker(target, given):
    assert chance_from_tables(target, given) is None


def test_the_result_is_the_same_and_has_its_derivation():
    assert chance_from_tables("P(A|B)", PLAIN) == Fraction(5, 8)  # 1/8 against 3/40
    found = derive("P(A|B)", PLAIN)
    assert found.to_dict() == by_the_grammar("P(A|B)", PLAIN).to_dict()
    assert check_derivation(found.derivation).status == "proved"


@pytest.mark.parametrize(
    "last",
    [
        ["Pr( B | !A ) == 1 / 10"],
        ["P(B given A') = 10 %"],
        [r"\Pr(B \mid \lnot A) = \frac{1}{10}"],
        ["P(B|A^c) = 0.1", "P(not B|not A) = 0.9"],
    ],
)
def test_other_spellings_take_the_short_route(last):
    assert chance_from_tables("P(A|B)", [*PLAIN[:3], *last]) == Fraction(5, 8)


def test_arithmetic_and_other_events_take_the_short_route():
    given = [*PLAIN[:3], "P(B|not A) = 1 - 0.9"]
    assert chance_from_tables("P(A or B)", given) == Fraction(1, 4) + Fraction(3, 40)
    assert chance_from_tables("P(B|A) / P(B|not A)", given) == 5
