"""Values and ranges of a feature, in words."""

from reportgen.formatting import number, unmarked
from reportgen.subject.grids import Bins
from reportgen.subject.subject import Feature


def value_name(feature: Feature, value: float, digits: int = 10) -> str:
    return feature.level(value) or unmarked(number(value, digits), value)


def bin_names(feature: Feature, bins: Bins) -> list[str]:
    """Each bin's level, or its range to as few digits as tell the bins apart."""
    ends = [
        (start, end)
        for level, start, end in zip(*map(bins.cells.get, ("level", "start", "end")), strict=True)
        if not level
    ]
    starts = {start for start, _ in ends}
    digits = next(
        (n for n in range(4, 17) if len({value_name(feature, start, n) for start in starts}) == len(ends)), 17
    )
    ranges = (" to ".join(dict.fromkeys(value_name(feature, each, digits) for each in pair)) for pair in ends)
    return [level or next(ranges) for level in bins.cells["level"]]
