"""Random variables with a few values, and terms about them with their values by enumeration."""

import itertools
import operator
from fractions import Fraction

RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
BODIES = {
    "X": lambda x, y: x,
    "Y": lambda x, y: y,
    "2X - 3Y + 1": lambda x, y: 2 * x - 3 * y + 1,
    "X + Y": lambda x, y: x + y,
    "X^2": lambda x, y: x * x,
    "X Y": lambda x, y: x * y,
    "X^3": lambda x, y: x**3,
    "abs(X - Y)": lambda x, y: abs(x - y),
}


class FiniteModel:
    """Two variables X and Y. Each method returns text with its value, or None if it has none."""

    def __init__(self, rng):
        self.rng, self.is_independent = rng, rng.random() < 0.3
        self.values = [sorted(rng.sample(range(-2, 4), rng.randint(2, 3))) for _ in "XY"]
        margins = [{value: rng.randint(1, 9) for value in own} for own in self.values]
        weights = {
            (x, y): margins[0][x] * (margins[1][y] if self.is_independent else rng.randint(1, 9))
            for x, y in itertools.product(*self.values)
        }
        self.chances = {case: Fraction(w, sum(weights.values())) for case, w in weights.items()}

    def mean(self, body, given=lambda x, y: True):
        inside = {case: p for case, p in self.chances.items() if given(*case)}
        total = sum(p * body(*case) for case, p in inside.items())
        return total / sum(inside.values()) if inside else None

    def event(self, depth=0):
        rng = self.rng
        if depth < 1 and rng.random() < 0.25:
            (a, f), (b, g), word = self.event(1), self.event(1), rng.choice(["and", "or"])
            join = all if word == "and" else any
            return f"({a} {word} {b})", lambda x, y: join([f(x, y), g(x, y)])
        side = rng.choice(["X", "X", "X", "Y", "Y", "Y", "X + Y"])
        op, end = rng.choice(list(RELATIONS)), rng.randint(-2, 3)
        return f"{side} {op} {end}", lambda x, y: RELATIONS[op](BODIES[side](x, y), end)

    def chance(self):
        (a, f), (b, g) = self.event(), self.event()
        if self.rng.random() < 0.6:
            return f"P({a})", self.mean(f)
        return f"P({a} | {b})", self.mean(f, g)

    def moment(self, bodies):
        (a, f), (b, g) = ((text, BODIES[text]) for text in self.rng.choices(bodies, k=2))
        kind = self.rng.choice(["E", "E", "Var", "Cov"])
        if kind == "E":
            return f"E({a})", self.mean(f)
        g = f if kind == "Var" else g
        value = self.mean(lambda x, y: f(x, y) * g(x, y)) - self.mean(f) * self.mean(g)
        return f"Var({a})" if kind == "Var" else f"Cov({a}, {b})", value

    def tables(self):
        """Return the joint table, the margins, or one margin and the rows that are given it."""
        xs, ys = self.values
        cells = [(x, y, p) for (x, y), p in self.chances.items()]
        first = {v: sum(p for x, _, p in cells if x == v) for v in xs}
        second = {v: sum(p for _, y, p in cells if y == v) for v in ys}
        margin = [(f"P(X = {x})", p) for x, p in first.items()]
        return self.rng.choice(
            [
                [(f"P(X = {x}, Y = {y})", p) for x, y, p in cells],
                margin + [(f"P(Y = {y})", p) for y, p in second.items()],
                margin + [(f"P(Y = {y} | X = {x})", p / first[x]) for x, y, p in cells],
            ]
        )

    def question(self, kind):
        """Return a target, its value here, and premises that hold here."""
        rng, bodies = self.rng, list(BODIES)
        draw = {
            "tables": lambda: rng.choice([self.chance, lambda: self.moment(bodies)])(),
            "chances": self.chance,
            "moments": lambda: self.moment(bodies[:4] if rng.random() < 0.8 else bodies[:6]),
            "both": lambda: rng.choice([self.chance, lambda: self.moment(bodies)])(),
        }[kind]
        terms = (term for term in iter(draw, None) if term[1] is not None)
        stated = self.tables() if kind == "tables" else itertools.islice(terms, rng.randint(1, 4))
        premises = [f"{text} = {value}" for text, value in stated]
        return *next(terms), premises + ["X ⊥ Y"] * self.is_independent
