"""A posterior given by a formula."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from exact_bayes.exact.errors import ImproperPosteriorError, InputError
from exact_bayes.exact.implicit import ImplicitNumber
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.numbers import read_count
from exact_bayes.exact.sign import as_float, proved_order
from exact_bayes.models.callables import read_function
from exact_bayes.models.posterior import Posterior, Reference, numbers_only
from exact_bayes.models.reference import known_name
from exact_bayes.models.space import POSITIVE, REAL, Formula, Ranges, Space, Values, box_text
from exact_bayes.models.surprise import FormulaSurprise, Surprise
from exact_bayes.models.vectorised import Vectorised

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.random import Generator

    from exact_bayes.models.numeric.functions import FunctionModes


MAX_DIMENSIONS = 20
_LONGEST_SHOWN = 120  # characters of a formula in a repr


def _prior_on(space: Space, prior: Posterior) -> sp.Expr:
    """The log density of a prior, in the coordinates of a box that lies within its own."""
    alone = len(space.symbols) == len(prior.symbols) == 1
    names = {s: space.symbols[0] if alone else space.find(s) for s in prior.symbols}
    for symbol, (low, high) in zip(prior.symbols, prior.space.bounds, strict=True):
        ends = space.bounds[space.symbols.index(names[symbol])]
        if proved_order(ends[0], low) < 0 or proved_order(ends[1], high) > 0:
            raise InputError(f"The range of {names[symbol].name!r} reaches outside the prior's.")
    if prior.space.simplices != space.simplices or prior.space.definite != space.definite:
        raise InputError(
            f"The prior {prior!r} is not on a box. Leave the box out to use its space."
        )
    return prior.log_density.xreplace(names)


def _integrated(kernel: sp.Expr, y: sp.Symbol, bounds: tuple[sp.Expr, sp.Expr]) -> sp.Expr | None:
    """Return the log of the integral of exp(kernel) over y, up to a constant, if it is closed."""
    rest, own = kernel.as_independent(y, as_Add=True)
    logged = sp.Dummy("log", real=True)
    own = own.xreplace({sp.log(y): logged})
    if not own.is_polynomial(y, logged):
        return None
    terms = sp.Poly(own, y, logged, domain="EX").as_dict(native=False)
    constant, linear, square, power = (
        terms.pop(key, sp.S.Zero) for key in ((0, 0), (1, 0), (2, 0), (0, 1))
    )
    if not terms and bounds == REAL and power == 0 and square != 0:
        return rest + constant + sp.factor(-(linear**2) / (4 * square)) - sp.log(-square) / 2
    if not terms and bounds == POSITIVE and square == 0 and linear != 0 and not power.free_symbols:
        return rest + constant - (power + 1) * sp.log(-linear)
    return None


class Density(Posterior):
    """A density proportional to `formula`, or to exp(`log_density`), on a box.

    The reference is flat unless you name another, such as "prior". The surprise keeps the scale of
    the formula: it is not normalised.

    E-values have all the digits asked for in one dimension, and about nine in two. In more, and
    for a `log_density`, they are sampled and have a stated error.

    Parameters
    ----------
    formula
        The density, up to a constant. With a `prior`, it is the likelihood.
    box
        Each parameter's range, by name.
    likelihood
        Another name for `formula`, for use with `prior`.
    log_density
        In place of a formula, a function that takes an array for each parameter, by name, and
        returns the logarithm at each of those points. With a `prior`, it is the log likelihood.
    prior
        A formula or a distribution. A distribution supplies the box if there is none.
    seed
        The seed of the sampling.

    Examples
    --------
    >>> from exact_bayes import Beta, evalue
    >>> evalue(Density("x^3 * exp(-x^2)", {"x": (0, "oo")}), "x = 2").value
    0.140563762368978
    >>> evalue(Density("p^5", prior=Beta(1, 1)), "p = 0.4").value
    0.00409600000000000
    >>> ev = evalue(Density(log_density=lambda x: -(x**2) / 2, box={"x": ("-oo", "oo")}), "x = 1")
    >>> f"{ev:.2f}"
    '0.32'
    """

    #: The formula as given: the whole density, or the likelihood if there is a prior.
    formula: sp.Expr
    is_normalised = samples_exactly = False
    _box: Space
    _kernel: sp.Expr
    _prior: Any

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Density":
        return (cls if keywords.get("log_density") is None else FunctionDensity)._of()

    def __init__(
        self,
        formula: Formula | None = None,
        box: Ranges | None = None,
        *,
        likelihood: Formula | None = None,
        log_density: Callable[..., Any] | None = None,
        prior: Formula | Posterior | None = None,
        seed: int = 0,
    ) -> None:
        from exact_bayes.models.numeric import formulas

        if sum(given is not None for given in (formula, likelihood, log_density)) != 1:
            raise InputError(
                "Give one formula: a density, or a likelihood with prior=. Or give log_density=."
            )
        source = next((given for given in (formula, likelihood) if given is not None), sp.S.One)
        if callable(source) and not isinstance(source, sp.Basic):
            raise InputError(
                "A Density needs a formula, as text or SymPy. For a Python function, pass its "
                "logarithm as log_density=."
            )
        space = prior.space if box is None and isinstance(prior, Posterior) else Space.of(box)
        require_at_most(space.dim, MAX_DIMENSIONS, "dimensions in a Density")
        parts = {"density" if prior is None else "likelihood": space.read_expression(source)}
        kernel = sp.S.Zero
        if isinstance(prior, Posterior):
            kernel = _prior_on(space, prior)
            if extra := kernel.free_symbols - set(space.symbols):
                numbers_only(extra, prior)
            if prior.symbols != space.symbols and len(prior.symbols) * len(space.symbols) > 1:
                prior = sp.exp(kernel, evaluate=False)
        elif known_name(prior) == "flat":
            prior = "flat"
        elif prior is not None:
            prior = parts["prior"] = space.read_expression(prior)
        points = formulas.probes(space)
        for what, part in parts.items():
            if part == 0:
                raise ImproperPosteriorError(f"The {what} is 0, so it cannot be normalised.")
            formulas.require_evaluable(part, what)
            formulas.require_nonnegative(part, space, points, what)
            formulas.require_finite(part, space, points, what)
            kernel += formulas.logarithm(part, space, points)
        first, *_ = parts.values()
        self._set(formula=first, seed=read_count(seed, "the seed"), _prior=prior)
        self._set(_box=space, _kernel=kernel)
        self._survey(parts, log_density)

    def _survey(self, parts: dict[str, sp.Expr], function: Any) -> None:
        """Look again for negative values where the mass is, and refuse an infinite integral."""
        import numpy as np

        from exact_bayes.models.numeric.formulas import require_nonnegative

        integrals = self.integrals
        if integrals.on_a_line:
            ends = np.sort(list(map(as_float, integrals.line.breaks)))
            near = integrals.modes.chart.points(integrals.line.grid[:, None])
            near = np.vstack([near, (ends[1:, None] + ends[:-1, None]) / 2])
        else:
            near = self.rough_sample(np.random.default_rng(0), 1024)
        for what, part in parts.items():
            require_nonnegative(part, self.space, near, what)
        integrals.modes.require_decay()
        if self.dim > 2:
            integrals.sampler  # noqa: B018
        else:
            integrals.total(16)

    @property
    def log_kernel(self) -> sp.Expr:
        return self._kernel

    def replaced(self, **fields: Any) -> "Density":
        same = {} if "_kernel" in fields else {"integrals": self.integrals}
        return super().replaced(**same, **fields)

    @property
    def _key(self) -> Hashable:
        return self._box.symbols, self._box.bounds, self.log_kernel, self.seed

    @property
    def space(self) -> Space:
        return self._box

    @cached_property
    def centre(self) -> Values:
        modes = self.integrals.modes
        peak = modes.peaks[0]
        rows = modes.chart.points(peak.centre[None] + 1e-3 * peak.widths.clip(max=1))
        return self.space.exact_point(self.integrals.placed(rows)[0])

    @cached_property
    def normaliser(self) -> sp.Expr:
        """The integral of the formula, times the prior if there is one.

        It is exact in one dimension, where it evaluates to any number of digits. In more it is a
        `Float` with the digits that the method gives.

        >>> Density("exp(-x^2)", {"x": ("-oo", "oo")}).normaliser
        Implicit(1.77245385090552)
        """
        if self.integrals.on_a_line:
            return ImplicitNumber(self.integrals, 0)
        from exact_bayes.models.numeric.integrals import sure_total

        return sure_total(self.integrals.total(53))

    @cached_property
    def log_density(self) -> sp.Expr:
        return self.log_kernel - sp.log(self.normaliser, evaluate=False)

    def log_normaliser(self) -> tuple[sp.Expr, float]:
        if self.integrals.on_a_line:
            return sp.log(self.normaliser, evaluate=False), 0.0
        from exact_bayes.models.numeric.integrals import log_of

        return log_of(self.integrals.total(53))

    def rough_sample(self, rng: "Generator", count: int) -> "ndarray":
        return self.integrals.placed(self.integrals.modes.rough_draws(rng, count))

    def sample(self, rng: "Generator", count: int) -> "ndarray":
        from exact_bayes.models.numeric.sampler import accepted

        sampler = self.integrals.sampler
        return self.integrals.placed(accepted(lambda n: sampler.weighted(rng, n), rng, count))

    @cached_property
    def surprise(self) -> Surprise:
        from exact_bayes.models.numeric.formulas import log_reference

        return FormulaSurprise(
            self.space, self.log_kernel - log_reference(self.log_reference, self.space)
        )

    def closed_marginal(self, kept: Sequence[sp.Symbol]) -> Posterior | None:
        """Integrate out coordinates that are independent of the rest, normal or gamma."""
        kernel, box = self.log_kernel, self.space.box
        if self.space.simplices or self.space.definite:
            return None
        others = [symbol for symbol in self.symbols if symbol not in kept]
        while others:
            rest, own = kernel.as_independent(*others, as_Add=True)
            if own.free_symbols.isdisjoint(kept):
                kernel = rest
                break
            found = ((y, _integrated(kernel, y, box[y])) for y in others)
            gone, kernel = next(((y, k) for y, k in found if k is not None), (None, None))
            if kernel is None:
                return None
            others.remove(gone)
        return Density(sp.exp(kernel), {symbol: box[symbol] for symbol in kept})

    def proper_prior(self, prior: Reference) -> Posterior:
        if isinstance(prior, Posterior) and prior.space == self.space:
            return prior
        try:
            return Density(sp.exp(self.with_reference(prior).log_reference), self.space.box)
        except ImproperPosteriorError:
            return super().proper_prior(str(prior))

    def _read_reference(self, given: object) -> Reference:
        return self._prior if given is self._prior else super()._read_reference(given)

    def _prefixed_fields(self, prefix: str) -> dict[str, Any]:
        space, names = self._box.prefixed(prefix)
        prior = self._prior.xreplace(names) if isinstance(self._prior, sp.Expr) else self._prior
        formula, kernel = self.formula.xreplace(names), self.log_kernel.xreplace(names)
        return {"_box": space, "formula": formula, "_kernel": kernel, "_prior": prior}

    def describe(self) -> str:
        def text(formula: object) -> str:
            whole = str(formula).replace("**", "^")
            return repr(whole if len(whole) <= _LONGEST_SHOWN else whole[:_LONGEST_SHOWN] + "...")

        parts = [text(self.formula)]
        if not (isinstance(self._prior, Posterior) and self._prior.space == self._box):
            parts.append(box_text(self._box))
        if self._prior is not None:
            shown = repr(self._prior) if isinstance(self._prior, Posterior) else text(self._prior)
            parts.append(f"prior={shown}")
        return f"Density({', '.join(parts + [f'seed={self.seed}'] * bool(self.seed))})"


class FunctionDensity(Vectorised, Density):
    """A `Density` that was given a `log_density`. Its `_kernel` is that of the prior."""

    _modes: "FunctionModes"
    _name: str
    _token: Hashable

    def _survey(self, parts: dict[str, sp.Expr], function: Any) -> None:
        from exact_bayes.models.numeric.functions import FunctionModes

        modes = FunctionModes(self._box, self._kernel, read_function(function, self.parameters))
        self._set(_modes=modes, _name=getattr(function, "__name__", "..."), _token=self.identity)
        modes.require_decay()
        modes.require_no_overflow()
        modes.require_resolved_edges()

    @property
    def modes(self) -> "FunctionModes":
        return self._modes

    @property
    def _key(self) -> Hashable:
        return self._box, self._token  # two functions cannot be compared

    @cached_property
    def surprise(self) -> Surprise:
        return self.closed_surprise(self.reference)

    @cached_property
    def normaliser(self) -> sp.Expr:
        from exact_bayes.models.numeric.integrals import sure_total

        return sure_total(self.total)

    def replaced(self, **fields: Any) -> "FunctionDensity":
        return Posterior.replaced(self, **fields)

    def closed_marginal(self, kept: Sequence[sp.Symbol]) -> None:
        return None

    def _prefixed_fields(self, prefix: str) -> dict[str, Any]:
        space, names = self._box.prefixed(prefix)
        prior = self._prior.xreplace(names) if isinstance(self._prior, sp.Expr) else self._prior
        return {"_box": space, "_prior": prior}

    def describe(self) -> str:
        return (
            super()
            .describe()
            .replace("Density('1'", f"Density(log_density={self._name}", 1)
            .replace(", {", ", box={", 1)
        )
