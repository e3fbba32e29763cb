"""Which features get the closest look, so that a wide table costs little more than a narrow one."""

from reportgen.arrays import Floats
from reportgen.record.schema import DETAILED, OTHERS
from reportgen.record.tables import Tables
from reportgen.subject.grids import MOST_LEVELS, grid
from reportgen.subject.subject import Subject
from reportgen.topics.importance.tables import LeadingFeature

SHOWN = 6
"""Features whose curves the body of the report draws."""
WIDE = 100
"""With more features than this, grids are thinned further so that the file stays about as large as any other."""


def leading(subject: Subject, earlier: Tables) -> list[int]:
    """The columns that some model reads, most important first."""
    return [subject.column(name) for name in earlier[LeadingFeature]["feature"]]


def varying(subject: Subject, earlier: Tables) -> list[int]:
    """The leading columns, without those that hold a single value."""
    return [column for column in leading(subject, earlier) if column in subject.grids or varies(subject, column)]


def varies(subject: Subject, column: int) -> bool:
    distribution = subject.distribution(column)
    return len(distribution.distinct) + (len(distribution) < len(subject.overview)) > 1


def most_points(subject: Subject, rank: int, full: int) -> int:
    """The most points on the curve of the feature at that rank of importance, from 0."""
    if len(subject.features) <= WIDE:
        return full if rank < DETAILED else min(full, 5)
    return full if rank < 2 * SHOWN else min(full, 12 if rank < DETAILED else 3)


def ranked_grids(subject: Subject, columns: list[int]) -> dict[int, Floats]:
    """The grid of each of `columns`, which come most important first."""
    numbers = subject.settings.sizes.grid_values
    sizes = (MOST_LEVELS if subject.features[column].is_categorical else numbers for column in columns)
    return {
        column: grid(subject, column, most_points(subject, rank, size))
        for rank, (column, size) in enumerate(zip(columns, sizes, strict=True))
    }


def players_of(subject: Subject, earlier: Tables) -> dict[str, tuple[int, ...]]:
    """Those among which a prediction is shared out: each leading feature, and all the others as one."""
    columns = leading(subject, earlier)
    named: dict[str, tuple[int, ...]] = {subject.features[column].name: (column,) for column in columns[:DETAILED]}
    return named | {OTHERS: tuple(columns[DETAILED:])} if columns[DETAILED:] else named
