"""A numeric result other than an e-value: a probability, a Bayes factor and the like."""

from typing import Any

import sympy as sp
from flint import arb

from exact_bayes.exact.display import Displayed, Table
from exact_bayes.exact.errors import InputError
from exact_bayes.fbst.digits import described, error_of
from exact_bayes.fbst.evidence import _read_names, read_hypothesis
from exact_bayes.fbst.hypotheses import Claim
from exact_bayes.fbst.number import ActsAsNumber
from exact_bayes.models.discrete import Discrete
from exact_bayes.models.posterior import Posterior


def claim_of(posterior: Any, hypothesis: object, reference: object = None) -> Claim:
    """Read a posterior and a hypothesis, in any of the forms that `evalue` takes."""
    if not isinstance(posterior, Posterior) and not hasattr(posterior, "items"):
        raise InputError(
            f"A posterior, such as Beta(6, 1), must come first, not {posterior!r:.60}."
        )
    model = posterior if isinstance(posterior, Posterior) else Discrete(posterior)
    model = model if reference is None else model.with_reference(reference)
    if isinstance(model, Discrete):
        return _read_names(model, hypothesis)
    return read_hypothesis(model, hypothesis)


class Measured(ActsAsNumber, Displayed):
    """It acts as a number, and has `value`, `error`, `exact` and `method` as an e-value does."""

    #: The significant digits asked for.
    digits: int
    hypothesis: str
    posterior: Posterior

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A result cannot be changed.")

    def __bool__(self) -> bool:
        raise InputError("This result is neither true nor false. Compare it with a number.")

    @property
    def error(self) -> sp.Float:
        """A cautious estimate of the absolute error. For sampling it is three standard errors."""
        return error_of(self._ball(self.digits), self.digits)

    @property
    def method(self) -> str:
        """How the value was worked out."""
        raise NotImplementedError

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know before relying on this result."""
        return ()

    def _heading(self, value: str) -> str:
        raise NotImplementedError

    def _rows(self) -> list[tuple[str, object]]:
        return []

    def _shown(self, value: arb) -> str:
        return described(value, self.digits)

    def _table(self) -> Table:
        exact = self.exact
        short = exact is not None and not exact.is_Integer and len(str(exact)) <= 80
        rows = [("exact", str(exact))] * short + self._rows()  # type: ignore[operator]
        rows += [("model", self.posterior._describe()), ("method", self.method)]
        return Table(
            ["", ""], rows, self._heading(self._shown(self._ball(self.digits))), self.notes
        )
