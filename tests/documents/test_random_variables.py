"""Steps about two whole random variables, judged against enumeration of their joint law."""

import itertools
import operator
import random
from collections import defaultdict
from fractions import Fraction

import pytest

from exact_bayes import proofread

VALUES = range(5)
SIGNS = {"=": operator.eq, "<": operator.lt, r"\le": operator.le, r"\ge": operator.ge}
SIGNS[">"] = operator.gt
SUBJECTS = {"X": lambda x, y: x, "Y": lambda x, y: y, "X + Y": operator.add}
SUBJECTS |= {"2X": lambda x, y: 2 * x, "X^2": lambda x, y: x * x, r"\max(X, Y)": max}
BODIES = {"X": lambda x, y: x, "Y": lambda x, y: y, "XY": operator.mul, "X^2": lambda x, y: x * x}


def joint_law(seed, values=VALUES):
    rng = random.Random(seed)
    weights = {pair: rng.randint(1, 97) for pair in itertools.product(values, values)}
    return {pair: Fraction(weight, sum(weights.values())) for pair, weight in weights.items()}


LAWS = [joint_law(seed) for seed in range(2)]
OF_HALVES = joint_law(2, [Fraction(k, 2) for k in range(8)])


def mean(law, body, event=lambda x, y: True):
    return sum(chance * body(*pair) for pair, chance in law.items() if event(*pair))


def given(law, body, event):
    total = mean(law, lambda x, y: 1, event)
    return mean(law, body, event) / total if total else 0


def event(rng):
    name, sign, bound = rng.choice([*"XXY", *SUBJECTS]), rng.choice(list(SIGNS)), rng.randint(1, 3)
    return f"{name} {sign} {bound}", lambda x, y: SIGNS[sign](SUBJECTS[name](x, y), bound)


def side(rng):
    """Return a side in LaTeX, and its value under a law."""
    (a, holds), (b, is_given), name = event(rng), event(rng), rng.choice(list(BODIES))
    body, low, high = BODIES[name], rng.choice([0, 0, 1, 2]), rng.choice([2, 3, None, None])
    total = rf"\sum_{{k={low}}}^{{{high or 'INFINITY'}}}".replace("INFINITY", r"\infty")

    def over(term):
        return lambda law: sum(term(law, k) for k in range(low, (high or 9) + 1))

    def at(k):
        return lambda x, y: y == k

    def both(first, second):
        return lambda x, y: first(x, y) and second(x, y)

    def one(x, y):
        return 1

    return rng.choice(
        [
            (f"P({a})", lambda law: mean(law, one, holds)),
            (f"1 - P({a})", lambda law: 1 - mean(law, one, holds)),
            (f"P({a}, {b})", lambda law: mean(law, one, both(holds, is_given))),
            (rf"P({a} \mid {b})", lambda law: given(law, holds, is_given)),
            (f"E({name})", lambda law: mean(law, body)),
            (rf"E({name} \mid {b})", lambda law: given(law, body, is_given)),
            (rf"{total} P({a}, Y = k)", over(lambda law, k: mean(law, holds, at(k)))),
            (rf"{total} P(Y = k)", over(lambda law, k: mean(law, one, at(k)))),
            (rf"{total} k P(Y = k)", over(lambda law, k: k * mean(law, one, at(k)))),
            (
                rf"{total} E({name} \mid Y = k) P(Y = k)",
                over(lambda law, k: mean(law, body, at(k))),
            ),
            (
                rf"{total} P(X = k, Y = 3 - k)",
                over(lambda law, k: mean(law, one, lambda x, y: (x, y) == (k, 3 - k))),
            ),
        ]
    )


def pairs(seed, count):
    """Yield two sides and the verdict that would be wrong. Unequal ones are close in value.

    With no sum, nothing says that the variables are whole, so halves may refute a step.
    """
    rng, groups, values = random.Random(seed), defaultdict(set), {}
    for text, value in (side(rng) for _ in range(10 * count)):
        groups[tuple(map(value, LAWS))].add(text)
        values[text] = value
    listed = [sorted(groups[key]) for key in sorted(groups) if key[0] not in (0, 1)]
    shared = [group for group in listed if group[1:]]
    for _ in range(count):
        left, right = rng.sample(rng.choice(shared), 2)
        is_general = "sum" in left + right or values[left](OF_HALVES) == values[right](OF_HALVES)
        yield left, right, "refuted" if is_general else "unread"
        place = rng.randrange(len(listed) - 1)
        yield rng.choice(listed[place]), rng.choice(listed[place + 1]), "proved"


def supposes_more(step):
    """The laws here give 0 and values above 1 a chance, so such conditions do not hold of them."""
    return any(c in (f"{name} > 0", f"{name} <= 1") for c in step.conditions for name in "XY")


@pytest.mark.parametrize(("seed", "count"), [(0, 12), pytest.param(1, 300, marks=pytest.mark.slow)])
def test_no_verdict_is_wrong(seed, count):
    proved = 0
    for left, right, wrong in pairs(seed, count):
        step = proofread(text=f"$$ q = {left} = {right} $$").steps[-1]
        proved += step.status == "proved"
        assert step.status != wrong or supposes_more(step), step
    assert proved > count / 5
