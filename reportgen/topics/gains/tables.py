"""What acting on the scores of two classes gains and costs."""

from reportgen.record.tables import Row


class Band(Row, table="gains"):
    """Bands of the scores, numbered from the likeliest to be positive. A band runs from `start` to just under `end`.
    `rows` and `events` are counts, and the other numbers are weighted."""

    model: str
    band: int
    rows: int
    events: int
    predicted: float
    observed: float
    lift: float  # `observed` over the same on all rows.
    captured: float  # The share of all events that is in this band or an earlier one.
    start: float
    end: float
    share: float
    p_value: float  # Jeffreys' one-sided test: near 0 where `predicted` is too low, and near 1 where it is too high.
    fault: str | None  # `too low` or `too high`, where that is clear among all bands and large enough to matter.


class ScoreBin(Row, table="score_distribution", rounded=True):
    """The share of each class by score. The first and the last bin also hold what lies beyond them."""

    model: str
    label: str
    start: float
    end: float
    share: float


class NetBenefit(Row, table="net_benefit"):
    """Of flagging the rows whose probability reaches the threshold."""

    model: str
    threshold: float
    net_benefit: float


class Cost(Row, table="costs"):
    """With `costs`: the cost per row under the `rule` that is `in use`, and at the `break-even` probability."""

    model: str
    rule: str
    cutoff: float
    selected: float
    cost: float
    low: float
    high: float
