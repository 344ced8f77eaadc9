"""Changes of partition: what they do to the hypotheses, and the record that they leave."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from exact_bayes.entropy.mapping import Values
from exact_bayes.entropy.projection import Projection
from exact_bayes.entropy.split import Split, split_rows
from exact_bayes.exact.display import Displayed, Table
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.linear import ONE, Scalar, to_expr
from exact_bayes.exact.names import listing
from exact_bayes.models.likelihoods import Model
from exact_bayes.models.observations import Outcomes
from exact_bayes.partitions.hypotheses import Hypothesis, read_models, read_named, times
from exact_bayes.partitions.weights import wrap

_NO_SPLITS = Values((), "hypothesis")


@dataclass(frozen=True, repr=False)
class Change(Displayed):
    """A change of partition after `time` observations, with the `Split` of each old hypothesis.

    >>> from exact_bayes import Partition
    >>> refined = Partition({"coin": 0.5}).update("11").split("coin", {"a": 0.2, "b": 0.6})
    >>> refined.changes[0].time, refined.changes[0].splits["coin"]["a"]
    (2, 1/4)
    """

    time: int
    description: str
    splits: Values = _NO_SPLITS
    projection: Projection | None = None

    def _lines(self) -> list[str]:
        """The change, then whatever about it a reader might not expect."""
        lines = f"At t = {self.time}: {self.description}".splitlines()
        for name, split in self.splits.items():
            if split.unique is not True or split.conditions is not sp.true or split.distance != 0:
                lines.append(f"The split of {name} is {split._summary()}.")
        return lines

    def _table(self) -> Table:
        first, *rest = self._lines()
        rows = [(name, *item) for name, split in self.splits.items() for item in split.items()]
        return Table(["hypothesis", "component", "fraction"] * bool(rows), rows, first, rest)


def divide(
    parent: Hypothesis, components: object, outcomes: Outcomes, fractions: object, where: object
) -> tuple[Split, list[Hypothesis]]:
    """Split one hypothesis, comparing likelihoods for the next observation."""
    given = read_named(components, f"the components of {parent.name!r}")
    _, models = read_models(given, outcomes)
    rows = [model.chances() for model in (parent.model, *models)]
    split = split_rows(tuple(given), outcomes, rows, where, fractions)
    return split, [
        parent.child(name, model, times(parent.prior, wrap(share)))
        for (name, share), model in zip(split.items(), models, strict=True)
    ]


def unite(name: Hashable, members: Sequence[Hypothesis]) -> Hypothesis:
    """Merge hypotheses with one likelihood. No data can move their shares from here on."""
    prior = sp.Add(*(to_expr(member.prior) for member in members))
    origins = tuple(
        (
            times(share, wrap(to_expr(member.prior) / prior) if prior else ONE / len(members)),
            labels | {("key", name)},
        )
        for member in members
        for share, labels in member.origins
    )
    return Hypothesis(name, members[0].model, wrap(prior), origins)


def merge_equal(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Merge equal likelihoods, under their common parent's or child's name if they have one."""
    groups: dict[Model, list[Hypothesis]] = {}
    for hypothesis in hypotheses:
        groups.setdefault(hypothesis.model, []).append(hypothesis)
    merged, taken = [], {h.name for h in hypotheses}
    for members in groups.values():
        if len(members) == 1:
            merged += members
            continue
        names = [member.name for member in members]
        name: Hashable = " or ".join(map(str, names))
        for side in (1, 0):
            family = {h.name: h.name[side] for h in hypotheses if _is_pair(h.name)}  # type: ignore[index]
            common = family.get(names[0])
            if common not in taken and [k for k in family if family[k] == common] == names:
                name = common
        taken.add(name)
        merged.append(unite(name, members))
    return merged


def _is_pair(name: Hashable) -> bool:
    return isinstance(name, tuple) and len(name) == 2


def reweigh(hypotheses: Sequence[Hypothesis], priors: Sequence[Scalar]) -> list[Hypothesis]:
    """Give the hypotheses new probabilities."""
    return [replace(h, prior=prior) for h, prior in zip(hypotheses, priors, strict=True)]


def require_distinct(hypotheses: Sequence[Hypothesis]) -> None:
    """Refuse a change that would give two hypotheses one name."""
    seen: Mapping[Hashable, Hypothesis] = {h.name: h for h in hypotheses}
    if twice := [h.name for h in hypotheses if seen[h.name] is not h]:
        raise InputError(f"After this change, two hypotheses would be named {listing(twice)}.")
