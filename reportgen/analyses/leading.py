"""Which features get the closest look, so that a wide table costs little more than a narrow one."""

from reportgen.record import OTHERS, Tables
from reportgen.subject import Subject

SHOWN = 6
"""Features whose curves the body of the report draws."""
DETAILED = 40
"""Features that get full grids and attributions of their own."""


def leading(subject: Subject, earlier: Tables) -> list[int]:
    """The columns that some model reads, most important first."""
    return [subject.column(name) for name in earlier["leading"]["feature"]]


def varying(subject: Subject, earlier: Tables) -> list[int]:
    """The leading columns, without those that hold a single value."""
    return [column for column in leading(subject, earlier) if column in subject.grids or varies(subject, column)]


def varies(subject: Subject, column: int) -> bool:
    distribution = subject.distribution(column)
    return len(distribution.distinct) + (len(distribution) < len(subject.overview)) > 1


def players(subject: Subject, earlier: Tables) -> dict[str, tuple[int, ...]]:
    """The parties among which a prediction is shared out: each leading feature, and all the others as one."""
    columns = leading(subject, earlier)
    named: dict[str, tuple[int, ...]] = {subject.features[column].name: (column,) for column in columns[:DETAILED]}
    return named | {OTHERS: tuple(columns[DETAILED:])} if columns[DETAILED:] else named
