"""How a partition prints."""

from collections.abc import Sequence
from operator import mul

from flint import arb

from exact_bayes.exact.display import Rounded, Table, show
from exact_bayes.exact.linear import has_symbols, is_rational, to_ball
from exact_bayes.exact.precision import working
from exact_bayes.models.continuum import Frequencies
from exact_bayes.models.likelihoods import Constant, ObservationModel
from exact_bayes.models.observations import Outcomes
from exact_bayes.partitions.changes import Change
from exact_bayes.partitions.state import State
from exact_bayes.partitions.weights import ROUGH_BITS, rough_shares

_MOST_BITS_SHOWN_EXACTLY = 50_000
_MOST_OUTCOMES_PREDICTED = 4
_MOST_ADDED_EXACTLY = 60


def tabulate(state: State, changes: Sequence[Change], *, exact: bool = False) -> Table:
    """Return the hypotheses. Unless `exact`, long probabilities are only worked out as decimals."""
    outcomes, hypotheses = state.outcomes, state.hypotheses
    long = state.bits > _MOST_BITS_SHOWN_EXACTLY
    products = state.products() if long and not exact else []
    shares: Sequence[object]
    if products and all(is_rational(base for base, _ in factors) for factors in products):
        shares = rough_shares(products)
    else:
        shares = list(map(state.probability, range(len(hypotheses))))
    notes = []
    symbolic = has_symbols(h.prior for h in hypotheses)
    if not long and not symbolic and len(outcomes) <= _MOST_OUTCOMES_PREDICTED:
        shown = [1] if outcomes == (0, 1) else range(len(outcomes))
        notes = [f"P(next is {outcomes[q]}): {_prediction(state, q)}" for q in shown]
    notes += [line for change in changes for line in change._lines()]
    distributions = [_short(model, outcomes) for model in state.models]
    title = f"Partition after {state.time:,} observation{'s' * (state.time != 1)}"
    rows = zip(state.places, distributions, shares, strict=True)
    return Table(["hypothesis", "likelihood", "probability"], rows, title, notes)


def _prediction(state: State, place: int) -> str:
    """Many irrational probabilities are added in balls. Seeing if they cancel takes seconds."""
    priors = [hypothesis.prior for hypothesis in state.hypotheses]
    chances = [model.probabilities()[place] for model in state.models]
    is_slow = len(priors) > _MOST_ADDED_EXACTLY and not (state.tally.length or is_rational(priors))
    if not (is_slow and is_rational(chances)):
        return show(state.prediction(place))
    with working(ROUGH_BITS):
        return Rounded.of(sum(map(mul, map(to_ball, priors), chances), arb(0)))


def _short(model: ObservationModel, outcomes: Outcomes) -> object:
    if isinstance(model, Frequencies):
        name, alphas = (
            ("Beta", model.alphas[::-1]) if outcomes == (0, 1) else ("Dirichlet", model.alphas)
        )
        return f"{name}({', '.join(map(str, alphas))})"
    distribution = model.public(outcomes)
    if isinstance(model, Constant) and outcomes == (0, 1):
        return distribution
    return text if len(text := str(distribution)) <= 60 else text[:57] + "..."
