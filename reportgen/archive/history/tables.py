"""What a history of releases holds. Each table is in the order of the releases."""

from reportgen.record.schema import FORMAT, Part, Record
from reportgen.record.tables import Row, Tables


class Timeline(Part, frozen=True, kw_only=True, tag_field="format", tag=FORMAT):
    latest: Record
    """Without its tables."""
    repeats: int
    """The reports that were left out because another was the same audit."""
    tables: Tables


class Release(Row, table="releases"):
    """An audit, and the model that is followed in it: its candidate, or without one its best model."""

    release: str
    date: str
    model: str
    is_candidate: bool
    sha256: str | None  # None for a model that is known only by its scores.
    rows: int | None
    same_rows: bool  # As the release before.
    decision: str | None
    reason: str | None  # The first, unless it passed.
    more_reasons: int


class ReleaseScore(Row, table="metrics"):
    """Every model's metrics on the test rows. Those that are measured alike share a `series`."""

    release: str
    model: str
    is_followed: bool
    metric: str
    series: str
    is_main: bool
    value: float
    low: float
    high: float
    is_worse: bool  # Clearly, than the followed model's in the last release that measured it.


class FindingState(Row, table="findings"):
    """Each check and feature that had a finding about a followed model or the data, in every release."""

    release: str
    code: str
    feature: str | None
    state: str  # absent, first seen, stands, accepted, gone, back or not looked for
    severity: str | None = None
    headline: str | None = None


class Driver(Row, table="importance"):
    """The followed model's shares of importance. A release that did not measure them has no rows."""

    release: str
    feature: str
    share: float
