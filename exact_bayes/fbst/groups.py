"""Group things that share a model."""

from collections.abc import Hashable, Iterable, Sequence


def connected(members: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """Return the positions of the sets, in groups that are linked by shared members.

    >>> connected([{"a"}, {"b"}, {"c", "a"}])
    [[0, 2], [1]]
    """
    parent = list(range(len(members)))

    def root(i: int) -> int:
        while parent[i] != i:
            parent[i] = i = parent[parent[i]]
        return i

    first: dict[Hashable, int] = {}
    for i, some in enumerate(members):
        for member in some:
            parent[root(i)] = root(first.setdefault(member, i))
    groups: dict[int, list[int]] = {}
    for i in range(len(members)):
        groups.setdefault(root(i), []).append(i)
    return list(groups.values())
