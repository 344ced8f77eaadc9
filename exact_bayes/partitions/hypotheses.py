"""One hypothesis of a partition, with its lineage, and the reading of likelihoods into models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from exact_bayes.data.atoms import atoms_of
from exact_bayes.data.columns import by_label
from exact_bayes.data.reading import has_labels, is_text, keyed, labelled
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.implicit import plain
from exact_bayes.exact.linear import ONE, Scalar, scalar, to_expr
from exact_bayes.exact.names import find_name, listing
from exact_bayes.exact.numbers import read_positive
from exact_bayes.models.continuum import Frequencies
from exact_bayes.models.families.dirichlet import alphas_by_outcome
from exact_bayes.models.likelihoods import (
    Constant,
    ObservationModel,
    in_order,
    read_likelihood,
    read_shares,
    refuse_results,
    shared_outcomes,
)
from exact_bayes.models.markov import Markov
from exact_bayes.models.observations import Outcomes
from exact_bayes.partitions.weights import wrap

MAX_HYPOTHESES = 100_000

#: A name that a hypothesis has had, ("key", name), or been split by, ("child", name).
Label = tuple[str, Hashable]
#: The shares of a hypothesis that fall under each set of labels. Only a merger has several.
Origins = tuple[tuple[Scalar, frozenset[Label]], ...]


@dataclass(frozen=True)
class WeightedHypothesis:
    """A law, and its probability when the partition last changed."""

    name: Hashable
    model: ObservationModel
    prior: Scalar
    origins: Origins

    @classmethod
    def new(cls, name: Hashable, model: ObservationModel, prior: Scalar) -> WeightedHypothesis:
        return cls(name, model, prior, ((ONE, frozenset([("key", name)])),))

    def child(self, name: Hashable, model: ObservationModel, prior: Scalar) -> WeightedHypothesis:
        key = (self.name, name)
        added = {("key", key), ("child", name)}
        return WeightedHypothesis(
            key, model, prior, tuple((s, old | added) for s, old in self.origins)
        )


def times(left: Scalar, right: Scalar) -> Scalar:
    """Multiply, without expanding what is irrational."""
    return wrap(plain(to_expr(left)) * plain(to_expr(right)))


def find_label(name: object, hypotheses: Sequence[WeightedHypothesis]) -> Label:
    """Return the label that `name` means. A key comes before the name of a child."""
    labels = [label for h in hypotheses for _, held in h.origins for label in held]
    known = {label[1]: label for label in sorted(labels, key=lambda x: (x[0], str(x[1])))}
    return known[find_name(name, known, "hypothesis")]


def read_prior(prior: object, names: Sequence[Hashable]) -> Sequence[Scalar]:
    """Read probabilities for `names`. None or "equal" makes them equal."""
    if prior is None or (isinstance(prior, str) and find_name(prior, ["equal"], "prior")):
        return [ONE / len(names)] * len(names)
    if has_labels(prior := atoms_of(prior), names):  # a child's name serves for its key
        pairs = [name for name in names if isinstance(name, tuple) and len(name) == 2]
        uses, known = Counter(child for _, child in pairs), set(names)
        short = {n[1]: n for n in pairs if n[1] not in known and uses[n[1]] == 1}
        given = labelled(prior, "the prior", (MAX_HYPOTHESES, "hypotheses"))
        prior = by_label([short.get(name, name) for name in given], given.values(), "the prior")
    return read_shares(prior, names, "the prior", "hypothesis")


def read_carnap(weight: object, outcomes: object, prior: object) -> tuple[Outcomes, Frequencies]:
    """Read Carnap's lambda and the outcomes' prior, as the continuum that they stand for."""
    given = keyed(outcomes, "the outcomes")
    if isinstance(outcomes, Mapping) or (given.is_labelled and not is_text(given)):
        raise InputError(
            "The outcomes are a sequence of labels, not a mapping. For their widths, use prior=."
        )
    names = tuple(given)
    if len(set(names)) < max(2, len(names)):
        raise InputError(f"Two or more different outcomes are needed, not {listing(names)}.")
    if prior is not None and names == (0, 1):
        prior = {q: to_expr(p) for q, p in read_likelihood(prior, "the prior").items()}
    size = scalar(read_positive(weight, "lambda", symbolic=True))
    alphas = tuple(size * share for share in read_prior(prior, names))
    if not all(alphas):
        raise InputError("Each outcome needs a positive prior, or the continuum is improper.")
    return names, Frequencies(alphas)


def read_named(likelihoods: object, what: str) -> dict[Hashable, object]:
    """Return likelihoods by name, unread."""
    refuse_results(likelihoods, what)
    given = labelled(likelihoods, what, (MAX_HYPOTHESES, "hypotheses"))
    if not given:
        raise InputError(f"There is nothing in {what}. At least one hypothesis is needed.")
    return given


def read_models(
    given: Mapping[Hashable, object], outcomes: Outcomes | None = None
) -> tuple[Outcomes, list[ObservationModel]]:
    """Read likelihoods, chains and continua over `outcomes`, or over those that they share."""
    read: list[tuple[str, object, dict[Hashable, Scalar]]] = []
    for name, value in given.items():
        what = f"the likelihood of {name!r}"
        if isinstance(value, Markov):
            read.append((what, value, dict.fromkeys(value.outcomes)))
        elif alphas := alphas_by_outcome(value):
            read.append((what, value, {q: scalar(alpha) for q, alpha in alphas.items()}))
        else:
            read.append((what, None, read_likelihood(value, what)))
    listed = {what: tuple(probabilities) for what, _, probabilities in read}
    if outcomes is None:
        outcomes = shared_outcomes(listed)
    elif len(shared_outcomes({"the partition": outcomes, **listed})) > len(outcomes):
        raise InputError(f"A change keeps the outcomes, which are {listing(outcomes)}.")
    models: list[ObservationModel] = []
    for what, source, probabilities in read:
        if isinstance(source, Markov):
            models.append(source.chain_over(outcomes, what))
        elif source is None:
            models.append(Constant(tuple(in_order(probabilities, outcomes, what))))
        elif len(probabilities) < len(outcomes):
            raise InputError(f"A continuum needs an alpha for each of {listing(outcomes)}: {what}.")
        else:
            models.append(Frequencies(tuple(in_order(probabilities, outcomes, what))))
    return outcomes, models
