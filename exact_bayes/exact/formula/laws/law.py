"""What a law of one variable is, and the small parts that several laws share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from exact_bayes.exact.formula.terms import INFINITY, ONE, ZERO, E, Term, call, relation

#: The keywords of one parameter, each with what turns its value into that parameter.
Keywords = Mapping[str, Callable[[Term], Term]]


@dataclass(frozen=True, kw_only=True)
class Law:
    """A law of one variable. Each function takes the parameters, after any point or order.

    A closed form is defined wherever `needs` hold, and says any more that it needs in a `where`.
    """

    name: str
    spellings: str
    keywords: tuple[Keywords, ...]
    needs: Callable[..., list[Term]]
    support: Callable[..., tuple[Term, Term]]
    density: Callable[..., Term]
    discrete: bool = False
    #: Whether authors agree on the order of its parameters. If not, each needs its keyword.
    is_ordered: bool = True
    #: Turns the parameters of the other convention in use into these.
    other: Callable[..., tuple[Term, ...]] | None = None
    #: The law that others mean by the same name, and what tells them apart.
    twin: tuple[str, str] | None = None
    #: Gives the mean of a term in a variable, where that has a form that is easier to integrate.
    mean: Callable[..., Term] | None = None
    #: Gives the mean of a whole power, or None for one that has no closed form.
    moment: Callable[..., Term | None] | None = None
    #: Gives the chance of no more than a point of the support.
    below: Callable[..., Term] | None = None
    #: The same before the last point, in special functions, where a sum is too long to write out.
    far_below: Callable[..., Term] | None = None
    #: Gives the parameters of the density that is in proportion to this one times x^order.
    weighted: Callable[..., tuple[Term, ...]] | None = None
    #: Where there are none: gives the mean of what is x up to a point, and 0 above it.
    mean_below: Callable[..., Term] | None = None
    #: Gives the mean of exp(t x), for a t that is not the number 0.
    generating: Callable[..., Term] | None = None
    entropy: Callable[..., Term] | None = None
    #: Gives the point with a chance below it, or None where that has no closed form.
    quantile: Callable[..., Term | None] | None = None
    #: For a law that may give negative numbers: the terms whose sizes add up to that of a draw.
    scales: Callable[..., tuple[Term, ...]] | None = None
    #: Whether some whole power of a draw may have no mean.
    is_heavy: bool = False
    #: What times the slope of the log density is c + d x, and the parameters from c and d.
    slope: tuple[Callable[[Term], Term], Callable[[Term, Term], tuple[Term, ...]]] | None = None

    @property
    def count(self) -> int:
        """How many parameters it has."""
        return len(self.keywords)

    def inside(self, point: Term, *parameters: Term) -> list[Term]:
        """Return the conditions that a point is in the support."""
        low, high = self.support(*parameters)
        pairs = (
            (a, b) for a, b in ((low, point), (point, high)) if "infinity" not in a.ops | b.ops
        )
        bounds = [relation(a, "<=" if self.discrete else "<", b) for a, b in pairs]
        return [call("integer", point), *bounds] if self.discrete else bounds


def powers_of(density: Term, times: Term = ONE) -> Iterator[tuple[Term, Term]]:
    """Yield the base and the exponent of each factor of a density, which are all positive."""
    if density.op == "mul":
        for factor in density.args:
            yield from powers_of(factor, times)
    elif density.op in ("inv", "pow"):
        yield from powers_of(density.args[0], times * (density.args[1:] or (-ONE,))[0])
    else:
        yield (E, density.args[0] * times) if density.op == "exp" else (density, times)


def called(words: str, **others: Callable[[Term], Term]) -> Keywords:
    """Return the keywords for a parameter itself, with `others` for a function of it."""
    return dict.fromkeys(words.split(), lambda value: value) | others


def positive(*terms: Term) -> list[Term]:
    """Return the conditions that some terms are positive, unless they are such numbers."""
    return [relation(term, ">", ZERO) for term in terms if term.op != "num" or term.value <= 0]


def themselves(*parameters: Term) -> tuple[Term, ...]:
    """Return the parameters as they are."""
    return parameters


def from_zero(*_: Term) -> tuple[Term, Term]:
    """Return the support of a law that gives no negative number."""
    return ZERO, INFINITY


def exp(u: Term) -> Term:
    """Return an exponential."""
    return call("exp", u)


def log(u: Term) -> Term:
    """Return a natural logarithm."""
    return call("log", u)
