"""Putting related things together."""

from collections.abc import Iterable

import numpy as np

from reportgen.arrays import Floats


def components(links: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The sets of names that links join, directly or through others; largest first, names as first met."""
    home: dict[str, list[str]] = {}
    for first, second in links:
        ours, theirs = home.setdefault(first, [first]), home.setdefault(second, [second])
        if ours is not theirs:
            ours += theirs
            home.update(dict.fromkeys(theirs, ours))
    joined = [[name for name in home if home[name] is members] for head, members in home.items() if members[0] == head]
    return sorted(joined, key=len, reverse=True)


def chained_order(similarity: Floats) -> list[int]:
    """An order in which similar items stand side by side: the leaves of an average-linkage tree."""
    groups = [[item] for item in range(len(similarity))]
    while len(groups) > 1:
        members = np.array([np.bincount(group, minlength=len(similarity)) / len(group) for group in groups])
        between = np.triu(members @ similarity @ members.T + 1, 1)
        first, second = divmod(int(between.round(9).argmax()), len(groups))
        groups[first] += groups.pop(second)
    return groups[0] if groups else []
