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
    from scipy.cluster import hierarchy  # Only an audit needs it, and it takes a while to import.

    leaves = [[item] for item in range(len(similarity))]
    if len(leaves) > 1:
        for children in hierarchy.average(1 - similarity[np.triu_indices(len(leaves), 1)])[:, :2]:
            first, second = sorted(leaves[int(child)] for child in children)  # The earlier item leads.
            leaves.append(first + second)
    return leaves[-1] if leaves else []
