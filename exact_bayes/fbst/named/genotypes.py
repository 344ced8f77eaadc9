"""Read genotype counts: three numbers, a triangle, labelled counts, or one genotype a row."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from exact_bayes.exact.errors import ExactBayesError, InputError
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.names import listing
from exact_bayes.exact.numbers import is_collection, labelled, listed, read_number
from exact_bayes.fbst.named.counts import read_cell
from exact_bayes.fbst.named.factorisations import genotypes

MAX_ALLELES = 400

Pair = tuple[Hashable, Hashable]

_WORDS = {
    **dict.fromkeys(["homref", "homrefct", "homa1ct", "hom1"], ("ref", "ref")),
    **dict.fromkeys(
        ["het", "heterozygote", "heterozygous", "hetrefaltcts", "heta1ct"], ("ref", "alt")
    ),
    **dict.fromkeys(["homalt", "homvar", "twoaltgenocts", "twoaxct", "hom2"], ("alt", "alt")),
}
_NO_CALL = {"", ".", "-", "?", "nan", "none", "<na>"}


@dataclass(frozen=True)
class Genotypes:
    """Counts in the order of a lower triangle, and the alleles' names if the input had any."""

    counts: list[int]
    size: int
    alleles: tuple[Hashable, ...] | None = None

    def allele(self, i: int) -> Hashable:
        return self.alleles[i] if self.alleles else i + 1

    def locate(self, label: object) -> int:
        """Return the cell of a labelled genotype."""
        names = self.alleles or (("A", "a") if self.size == 2 else ())
        pair = split_label(label)
        if not set(pair) <= set(names):
            raise InputError(f"The genotype {label!r} is not made of the alleles {listing(names)}.")
        j, i = sorted(map(names.index, pair))
        return i * (i + 1) // 2 + j

    @property
    def copies(self) -> list[int]:
        """The number of copies of each allele."""
        totals = [0] * self.size
        for pair, count in zip(genotypes(self.size), self.counts, strict=True):
            for allele in pair:
                totals[allele] += count
        return totals


def split_label(label: Any) -> Pair:
    """Return the two alleles of a genotype such as "MN", "A/B", "0|1", "A1A2" or ("A", "B")."""
    if is_collection(label):
        parts = [
            part.strip() if isinstance(part, str) else getattr(part, "item", lambda p=part: p)()
            for part in label
        ]
    elif (word := re.sub(r"[\W_]", "", text := str(label).strip()).casefold()) in _WORDS:
        return _WORDS[word]
    elif re.search(r"[/|:,;\s]", text):
        parts = re.split(r"\s*[/|:,;]\s*|\s+", text)
    elif found := re.fullmatch(
        r"([^\W\d_]\d+)([^\W\d_]\d+)|([^\W\d_])([^\W\d_])|(\d)(\d)|(\W)(\W)", text
    ):
        parts = [part for part in found.groups() if part]
    else:
        parts = [text]
    if any(str(part).casefold() in _NO_CALL for part in parts):
        raise InputError(f"The genotype {label!r} is a missing call. Leave missing calls out.")
    if len(parts) != 2:
        raise InputError(
            f"The label {label!r} does not name two alleles. Write genotypes as 'MN', 'A1/A2' or "
            "('A1', 'A2'), or pass the three counts in the order AA, Aa, aa, without labels."
        )
    return parts[0], parts[1]


def _from_labels(counted: Iterable[tuple[object, int]]) -> Genotypes:
    pairs = [(split_label(label), count) for label, count in counted]
    found = {allele for pair, _ in pairs for allele in pair}
    alleles = sorted(
        found, key=lambda a: (a != "ref", len(str(a)) if str(a).isdigit() else 99, str(a))
    )
    if not alleles:
        raise InputError("There are no genotypes.")
    if len({str(allele).casefold() for allele in alleles}) < len(alleles) > 2:
        raise InputError(
            f"Some of the alleles {listing(alleles)} differ only in letter case or in type. Spell "
            "each allele one way, and give different alleles different names."
        )
    require_at_most(len(alleles), MAX_ALLELES, "alleles")
    alleles += ["other"] * (2 - len(alleles))
    place = {allele: i for i, allele in enumerate(alleles)}
    tally: Counter[tuple[int, int]] = Counter()
    for (first, second), count in pairs:
        tally[max(place[first], place[second]), min(place[first], place[second])] += count
    return Genotypes(
        [tally[pair] for pair in genotypes(len(alleles))], len(alleles), tuple(alleles)
    )


def _is_number(value: object) -> bool:
    try:
        return not read_number(value).free_symbols and "/" not in str(value)
    except ExactBayesError:
        return False


def _from_square(rows: list[list[Any]], alleles: tuple[Hashable, ...] | None) -> Genotypes:
    """One triangle holds the counts. The other is empty: zeros, or missing values."""
    pairs = genotypes(len(rows))

    def is_used(cells: Iterable[tuple[int, int]]) -> bool:
        return any(
            _is_number(rows[i][j]) and read_number(rows[i][j]) != 0 for i, j in cells if i != j
        )

    upper = [(j, i) for i, j in pairs]
    if is_used(pairs) and is_used(upper):
        raise InputError(
            "This square table has counts on both sides of its diagonal, so it is unclear whether "
            "they are to be added or are copies. Pass the lower triangle. For many loci, one a "
            "row, use exact_bayes.batch.hardy_weinberg."
        )
    cells = upper if is_used(upper) or not _is_number(rows[1][0]) else pairs
    counts = [read_cell(rows[i][j], f"the count in row {i + 1}, column {j + 1}") for i, j in cells]
    return Genotypes(counts, len(rows), alleles)


def _from_rows(rows: list[list[Any]]) -> Genotypes:
    lengths, size = list(map(len, rows)), len(rows)
    if set(lengths) == {2} and (size != 2 or not _is_number(rows[0][0])):
        return _from_labels(Counter(map(tuple, rows)).items())
    if size > 1 and lengths in ([size] * size, list(range(1, size + 1)), list(range(size, 0, -1))):
        require_at_most(size, MAX_ALLELES, "alleles")
        gaps = [[0] * (size - length) for length in lengths]
        pads = zip(rows, gaps, strict=True)
        return _from_square(
            [row + gap if lengths[0] == 1 else gap + row for row, gap in pads], None
        )
    raise InputError(
        f"The rows have lengths {listing(lengths)}. A triangle of genotype counts has lengths 1, "
        "2, 3 and so on. For many loci, one a row, use exact_bayes.batch.hardy_weinberg."
    )


def read_genotypes(data: Any) -> Genotypes:
    """Read genotype data in any of its forms."""
    if getattr(data, "shape", None) == (1, 3):  # one row of a table of loci
        data = getattr(data, "iloc", data)[0]
    if hasattr(data, "columns") and set(data.index) == set(data.columns) and len(data) > 1:
        alleles = tuple(data.index)
        return _from_square([list(row) for row in data[list(alleles)].to_numpy()], alleles)
    if hasattr(data, "items") and not hasattr(data, "columns"):
        values = listed(data, "the genotypes") if hasattr(data, "to_numpy") else list(data.values())
        if not hasattr(data, "to_numpy") or (len(values) and _is_number(values[0])):
            given = labelled(data, "the genotype counts")
            if not set(given) <= {0, 1, 2}:
                return _from_labels(
                    (k, read_cell(n, f"the count of {k!r}")) for k, n in given.items()
                )
            values = [given.get(copies, 0) for copies in range(3)]  # copies of one allele
        data = values
    entries = listed(data, "the genotype counts")
    if entries and all(map(is_collection, entries)):
        return _from_rows([listed(row, "a row") for row in entries])
    if any(
        isinstance(entry, str)
        and not _is_number(entry)
        and entry.strip().casefold() not in ("na", "nan", "")
        for entry in entries
    ):
        return _from_labels(Counter(entries).items())
    if len(entries) != 3:
        raise InputError(
            f"Expected the three counts AA, Aa and aa, and got {len(entries)} values. For more "
            "alleles, pass the rows of a lower triangle, or counts labelled by genotype."
        )
    labels = ("AA", "Aa", "aa")
    return Genotypes(
        [read_cell(n, f"the count of {k}") for k, n in zip(labels, entries, strict=True)], 2
    )
