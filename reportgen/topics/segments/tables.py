"""Where each model does worse than elsewhere, or errs to one side."""

from reportgen.record.tables import Row


class Segment(Row, table="segments"):
    """Slices of the rows that chance does not explain, each model's worst first."""

    model: str
    segment: str  # Its exact definition.
    feature: str
    other: str | None
    reason: str  # loss, bias or hard: a classifier's loss is high there, but its probabilities say so.
    rows: int
    share: float
    metric: str
    loss: float
    low: float
    high: float
    overall: float  # The loss on all rows.
    ratio: float
    bias: float  # The mean of observed − predicted; or `actual_to_expected` or `tied_coverage`, less its ideal.
    bias_low: float
    bias_high: float
    bias_size: float  # In overall RMSEs; or the factor by which that metric, or a coverage's odds, is off.
    label: str | None  # The class that the bias is of.
    cost: float  # The share of the loss on all rows that goes if the model's level and slope are refitted in these.
    cost_low: float
    p_value: float  # Allowing for the search.

    @property
    def features(self) -> tuple[str, ...]:
        return (self.feature,) if self.other is None else (self.feature, self.other)


class SegmentSearch(Row, table="segment_search"):
    """One row, on why the search may have found nothing."""

    features: int  # How many set apart a segment of a size to judge.
    withheld: int  # How many models have a segment that stands out and may not be shown.


class Period(Row, table="periods"):
    """With `--time`, the loss and bias in successive periods."""

    model: str
    period: str
    start: float
    end: float
    rows: int
    metric: str
    loss: float
    low: float
    high: float
    bias: float  # As in `segments`.
    bias_low: float
    bias_high: float
