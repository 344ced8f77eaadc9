"""The surprise function s = posterior / reference, as the optimiser and truth functions read it.

A *level* is log s less a constant of the model's own. Where there is a transform, the constant is
the one that the transform takes out, so a bounded surprise peaks at level 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import sympy as sp

from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.linear import Scalar
from exact_bayes.exact.sums import plain_sum
from exact_bayes.models.boundary import value_at
from exact_bayes.models.space import Space, Values
from exact_bayes.models.straightening import conditional_normal, straightened
from exact_bayes.numerics.mellin.transform import Transform

if TYPE_CHECKING:
    from numpy import ndarray


@dataclass(frozen=True)
class Profile:
    """The highest kernel over a smaller `space`.

    `place` gives each coordinate from that space's, and `origin` each new one from the coordinates.
    """

    space: Space
    kernel: sp.Expr
    place: Values
    concave: bool
    unimodal: bool = False  # concave in some coordinates that keep linear constraints linear
    origin: Values = field(default_factory=dict)
    boundaries: tuple[sp.Expr, ...] = ()  # formulas that must be >= 0, besides the bounds


class Surprise(ABC):
    """What is known of a surprise function in closed form. See `Posterior.closed_surprise`.

    A subclass gives `space` and `kernel`. All else is optional, and has a general fallback. A
    *level* is log s less a constant. With a `transform` or a `mode`, the highest level must be 0.

    Examples
    --------
    >>> from exact_bayes import Beta
    >>> Beta(3, 2).surprise.kernel, Beta(3, 2).surprise.mode
    (2*log(p) + log(1 - p), {p: 2/3})
    """

    space: Space
    #: Is the level the kernel itself, with no constant added?
    kernel_is_level = False
    #: Is the black box a density estimate, and so too rough for a close search?
    is_estimated = False

    @property
    def slack(self) -> float:
        """How far a level may be off, where it is not exact. It limits the digits shown of s."""
        return 0.0

    @property
    @abstractmethod
    def kernel(self) -> sp.Expr:
        """The level, up to a constant, as a formula in the coordinates."""

    @property
    def transform(self) -> Transform | None:
        """The Mellin transform of exp(level) under the posterior, if it is closed."""
        return None

    @property
    def mode(self) -> Values | None:
        """A point at which the level is 0 and highest, if one is known.

        The level of such a surprise is continuous up to the edges, and falls to -oo at infinity.
        """
        return None

    @property
    def peak(self) -> tuple[sp.Expr, Values] | None:
        """The highest level and its point, if there is no `mode` and yet they need no search."""
        return None

    @property
    def atoms(self) -> list[tuple[Scalar, sp.Expr]]:
        """In a discrete model, s / max s and the posterior mass at each position."""
        return []

    @property
    def concave(self) -> bool:
        """Is a local maximum under linear constraints always a global one?"""
        return False

    @property
    def black_box(self) -> "Callable[[ndarray], ndarray] | None":
        """A further term of the level, known only as a function of rows of coordinates."""
        return None

    def level(self, point: Values) -> sp.Expr:
        """Return the level at a point of the space. It may be -oo or oo on the boundary.

        Parameters
        ----------
        point
            An exact value for each symbol of `space`.
        """
        return value_at(self.kernel, self.space, point)

    def profile(self, mentioned: Set[sp.Symbol]) -> Profile:
        """Maximise over coordinates outside `mentioned`, as far as that is closed.

        Parameters
        ----------
        mentioned
            The coordinates that the hypothesis names.
        """
        return Profile(self.space, self.kernel, {s: s for s in self.space.symbols}, self.concave)

    def without_poles(self) -> tuple["Surprise", list[sp.Expr]]:
        """Return this less its unbounded factors, and the formulas at whose zeros they are so."""
        return self, []

    def other_end(self, x: sp.Expr) -> sp.Expr | None:
        """In one dimension, return the other point that is as high as x, if it is closed."""
        return None

    def mass_no_higher(self, x: sp.Expr) -> sp.Expr | None:
        """In one dimension, return the posterior mass where s <= s(x), if it is closed."""
        return None


@dataclass(frozen=True, eq=False)
class ProductSurprise(Surprise):
    """The surprise of independent models, whose levels add."""

    factors: tuple[Surprise, ...]

    @cached_property
    def space(self) -> Space:  # type: ignore[override]
        return Space.product(part.space for part in self.factors)

    @cached_property
    def kernel(self) -> sp.Expr:
        return sp.Add(*(part.kernel for part in self.factors))

    @cached_property
    def transform(self) -> Transform | None:
        found = [part.transform for part in self.factors if part.transform is not None]
        return Transform.product(found) if len(found) == len(self.factors) else None

    @cached_property
    def mode(self) -> Values | None:
        modes = [part.mode for part in self.factors if part.mode is not None]
        if len(modes) < len(self.factors):
            return None
        return {symbol: value for mode in modes for symbol, value in mode.items()}

    def level(self, point: Values) -> sp.Expr:
        return plain_sum(part.level(point) for part in self.factors)


@dataclass(frozen=True, eq=False)
class FormulaSurprise(Surprise):
    """A surprise that is only a formula, with no known structure."""

    space: Space
    formula: sp.Expr
    known_peak: tuple[sp.Expr, Values] | None = None
    kernel_is_level = True

    @property
    def kernel(self) -> sp.Expr:
        return self.formula

    @property
    def peak(self) -> tuple[sp.Expr, Values] | None:
        return self.known_peak

    def profile(self, mentioned: Set[sp.Symbol]) -> Profile:
        """Straighten a formula's ridges, and put at its mean each normal variable not needed."""
        now = straightened(self.space, self.kernel)
        needed = {
            s for symbol in mentioned & now.place.keys() for s in now.place[symbol].free_symbols
        }
        needed |= {symbol for boundary in now.boundaries for symbol in boundary.free_symbols}
        box, place = dict(now.space.box), now.place
        for z in reversed(now.whole) if len(box) > 2 and not now.space.definite else ():
            normal = None if z in needed or len(box) == 1 else conditional_normal(now, z)
            if normal and (normal[0] == 0 or not normal[1].free_symbols):
                place = {s: formula.xreplace({z: normal[0]}) for s, formula in place.items()}
                now = replace(now, kernel=normal[2])
                del box[z]
        space = replace(now.space, symbols=tuple(box), bounds=tuple(box.values()))
        origin = {s: now.origin[s] for s in box if now.origin[s] != s}
        return Profile(
            space, now.kernel, place, concave=False, origin=origin, boundaries=now.boundaries
        )


@dataclass(frozen=True, eq=False)
class RenamedSurprise(Surprise):
    """Another surprise, with the same levels, on a space that has other names."""

    space: Space
    original: Surprise

    @cached_property
    def _names(self) -> Values:
        return dict(zip(self.original.space.symbols, self.space.symbols, strict=True))

    @property
    def kernel(self) -> sp.Expr:
        return self.original.kernel.xreplace(self._names)

    @property
    def transform(self) -> Transform | None:
        return self.original.transform

    @property
    def mode(self) -> Values | None:
        mode = self.original.mode
        return mode and {self._names[symbol]: value for symbol, value in mode.items()}

    def level(self, point: Values) -> sp.Expr:
        return self.original.level({old: point[new] for old, new in self._names.items()})
