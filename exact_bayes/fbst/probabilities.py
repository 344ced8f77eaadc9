"""Posterior masses: the probability of a hypothesis, its evidence value, and the discrepancy."""

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.implicit import dependable
from exact_bayes.exact.lazy import cached_property
from exact_bayes.exact.limits import DEFAULT_DIGITS
from exact_bayes.exact.numbers import Number, read_digits, read_number
from exact_bayes.exact.precision import bits_for, working
from exact_bayes.exact.sign import enclose, sign
from exact_bayes.exact.sums import log_sum, plain_sum
from exact_bayes.fbst.digits import Float, described, sure_float
from exact_bayes.fbst.equations import conjuncts
from exact_bayes.fbst.evidence import HypothesisLike, ModelLike, claim_of
from exact_bayes.fbst.hypotheses import PosteriorClaim
from exact_bayes.fbst.numeric_result import NumericResult
from exact_bayes.fbst.truth import Tail
from exact_bayes.models.posterior import GivenReference, Posterior
from exact_bayes.models.product import product_of
from exact_bayes.models.space import read_range

if TYPE_CHECKING:
    pass


class Probability(NumericResult):
    """The posterior probability of a hypothesis. See `probability`.

    >>> from exact_bayes import Beta, probability
    >>> found = probability(Beta(6, 1), "p < 0.4")
    >>> found.exact, found.against
    (64/15625, 0.995904000000000)
    """

    _claim: PosteriorClaim
    _tails: dict[int, Tail]
    _is_a_mass = True
    _title = "posterior probability {} of"

    def __init__(self, claim: PosteriorClaim, digits: int, **fields: object) -> None:
        self._set(**fields, _claim=claim, digits=digits, _tails={})
        self._set(hypothesis=claim.text, posterior=claim.posterior)
        self._tail(digits)

    def _computed(self, bits: int) -> Tail:
        from exact_bayes.fbst.numeric.probability import probability_of

        return probability_of(self.posterior.components, self._claim.statement).tail(bits)

    def _tail(self, digits: int) -> Tail:
        if (
            self._tails
            and self._tails[self.digits].above.rel_accuracy_bits() < bits_for(self.digits) - 8
        ):
            digits = self.digits  # the method has no more
        if digits not in self._tails:
            self._tails[digits] = self._computed(bits_for(digits))
        return self._tails[digits]

    def _ball(self, digits: int) -> arb:
        return self._tail(digits).above

    @cached_property
    def exact(self) -> sp.Expr | None:
        """The value in closed form, or None if there is none that we know."""
        tail = self._tail(self.digits)
        if tail.below.is_zero() or tail.above.is_zero():
            return sp.Integer(tail.below.is_zero())
        return self._closed_form()

    def _closed_form(self) -> sp.Expr | None:
        from exact_bayes.fbst.numeric.probability import probability_of, tidied

        return tidied(probability_of(self.posterior.components, self._claim.statement).exact())

    @property
    def against(self) -> Float:
        """1 less the value, with digits of its own."""
        return sure_float(self._tail(self.digits).below, self.digits)

    @property
    def method(self) -> str:
        """How the value was worked out."""
        return self._tail(self.digits).method

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know before relying on this result."""
        return self._tail(self.digits).notes


def probability(
    posterior: ModelLike, hypothesis: HypothesisLike, *, digits: int = DEFAULT_DIGITS
) -> Probability:
    """Return the posterior probability of a hypothesis.

    It is 0 for a sharp hypothesis, and never above the e-value. `.exact` is a closed form where the
    hypothesis is about one statistic of conjugate models, or compares two proportions.

    Parameters
    ----------
    posterior, hypothesis
        As for `evalue`.
    digits
        The significant digits wanted.

    Examples
    --------
    >>> from exact_bayes import Beta, Gamma
    >>> probability(Beta(9, 3, name="p") * Beta(2, 6, name="q"), "p > q").exact
    219/221
    >>> probability(Gamma(2, 4), "rate > 1").exact
    5*exp(-4)
    """
    return Probability(claim_of(posterior, hypothesis), read_digits(digits))


class EvidenceValue(Probability):
    """The posterior mass inside H where the surprise is at least `nu`. See `fbet`.

    >>> from exact_bayes import Beta, fbet
    >>> fbet(Beta(2, 1), "p < 3/4", nu=1, digits=4).outside.value
    0.4375
    """

    nu: sp.Expr
    _title = "evidence value {} in favour of"

    def _computed(self, bits: int) -> Tail:
        from exact_bayes.fbst.numeric.integration import mass_of
        from exact_bayes.fbst.numeric.probability import marked

        if not sign(self.nu):
            return super()._computed(bits)
        model = product_of(self.posterior.components)
        constants = [factor.log_normaliser() for factor in self.posterior.components]
        offsets = (-factor.level_offset for factor in self.posterior.components)
        level = plain_sum([log_sum([(sp.S.One, self.nu)]), *offsets, *(c for c, _ in constants)])
        region = replace(marked(model, self._claim.statement), closed=True)
        slack = sum(slack for _, slack in constants)
        first, *others = (
            mass_of(model, replace(region, level=plain_sum([level, sp.Rational(shift)])), bits)
            for shift in ((-slack, slack) if slack > 1e-9 else (0,))
        )
        with working(bits):
            for other in others:
                first = replace(
                    first,
                    below=first.below.union(other.below),
                    above=first.above.union(other.above),
                )
        return first

    def _closed_form(self) -> sp.Expr | None:
        return None if sign(self.nu) else super()._closed_form()

    @cached_property
    def outside(self) -> "EvidenceValue":
        """The same mass outside H: the evidence value of the alternative."""
        return EvidenceValue(~self._claim, self.digits, nu=self.nu)

    def _rows(self) -> list[tuple[str, object]]:
        outside = described(self.outside._ball(self.digits), self.digits)
        return [
            ("outside H", outside),
            ("nu", str(self.nu)),
            ("reference", str(self.posterior.reference)),
        ]


def fbet(
    posterior: Posterior,
    hypothesis: HypothesisLike,
    nu: Number = 1,
    *,
    reference: GivenReference | None = None,
    digits: int = DEFAULT_DIGITS,
) -> EvidenceValue:
    """Return Kelter's evidence value of an interval: the posterior mass of {s >= nu} inside it.

    `.outside` is that mass outside it. Here s is the normalised posterior density over the
    reference, as given. With nu = 0 this is the posterior probability. With nu = 1 and the prior
    as the reference, it counts only the values that the data have made more probable.

    Parameters
    ----------
    posterior
        A continuous posterior.
    hypothesis
        As for `evalue`, or a pair (low, high).
    nu
        The least surprise that counts.
    reference
        As in `Posterior.with_reference`. It defaults to the posterior's own.
    digits
        The significant digits wanted.

    Examples
    --------
    >>> from exact_bayes import Beta
    >>> fbet(Beta(2, 1), (0, 0.75), nu=1, digits=4).value  # s = 2p, so 1/2 <= p <= 3/4
    0.3125
    """
    cut = read_number(nu, "nu", symbolic=False)
    if sign(cut) < 0:
        raise InputError(f"nu is {nu}, and a surprise cannot be negative.")
    pair = isinstance(hypothesis, tuple | list) and len(hypothesis) == 2
    if (
        pair
        and isinstance(posterior, Posterior)
        and len(posterior.symbols) == 1
        and not any(s in str(hypothesis) for s in "<>=")
    ):
        hypothesis = sp.Interval(*read_range(hypothesis, posterior.parameters[0]))
    claim = claim_of(posterior, hypothesis, reference)
    if claim.posterior.is_discrete:
        raise InputError("The evidence value of an interval needs a continuous posterior.")
    return EvidenceValue(claim, read_digits(digits), nu=cut)


class Discrepancy(NumericResult):
    """Twice the posterior mass between the median and the null value. See `discrepancy`.

    >>> from exact_bayes import Beta, discrepancy
    >>> discrepancy(Beta(6, 1), 0.4).below.exact
    64/15625
    """

    #: The posterior probability below the null value.
    below: Probability
    _title = "discrepancy {} against"

    def __init__(self, hypothesis: str, below: Probability) -> None:
        self._set(
            hypothesis=hypothesis, below=below, digits=below.digits, posterior=below.posterior
        )

    def _ball(self, digits: int) -> arb:
        if self.exact is not None and self.exact.is_Rational:
            return enclose(self.exact, bits_for(digits))
        for spare in (3, 30):  # near the median the two masses cancel
            tail = self.below._tail(digits + spare)
            with working(bits_for(digits + spare)):
                found = 1 - 2 * min(tail.below, tail.above, key=arb.mid)
            if found.rel_accuracy_bits() >= bits_for(digits):
                break
        return found

    @cached_property
    def exact(self) -> sp.Expr | None:
        """The value in closed form, or None if there is none that we know."""
        if (mass := self.below.exact) is None:
            return None
        tail = self.below._tail(self.digits)
        return dependable((2 * mass - 1) * (1 if tail.above.mid() > tail.below.mid() else -1))

    @property
    def method(self) -> str:
        """How the value was worked out."""
        return self.below.method

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know before relying on this result."""
        return self.below.notes


def discrepancy(
    posterior: Posterior, null: Number | sp.Rel, *, digits: int = DEFAULT_DIGITS
) -> Discrepancy:
    """Return twice the posterior mass between the median and the null value: |2 F(null) - 1|.

    This is the Bayesian discrepancy measure of Bertolino and others. Near 1 it speaks against the
    null.

    Parameters
    ----------
    posterior
        A continuous posterior.
    null
        A number, or one equation such as "mu = 0" or "p = q".
    digits
        The significant digits wanted.

    Examples
    --------
    >>> from exact_bayes import Beta
    >>> discrepancy(Beta(6, 1), 0.4).exact
    15497/15625
    """
    from exact_bayes.exact.formula.statement import Relation
    from exact_bayes.exact.logic import AllOf

    claim = claim_of(posterior, null)
    parts = list(conjuncts(claim.statement))
    equations = [part for part in parts if isinstance(part, Relation) and part.op == "="]
    if claim.posterior.is_discrete or len(equations) != 1:
        raise InputError(
            f"The discrepancy needs one equation about a continuous posterior, not '{claim.text}'."
        )
    (relation,) = equations
    rest = AllOf(tuple(part for part in parts if part is not relation))
    if rest.parts and Probability(PosteriorClaim(claim.posterior, str(rest), rest), 3).exact != 1:
        raise InputError(
            "The discrepancy needs one equation whose sides are defined all over the posterior, "
            f"and '{claim.text}' holds only where {rest}."
        )
    less = Relation(relation.left, "<", relation.right)
    below = Probability(PosteriorClaim(claim.posterior, str(less), less), read_digits(digits))
    return Discrepancy(claim.text, below)
