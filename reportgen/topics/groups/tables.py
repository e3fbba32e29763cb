"""Whether the models serve the groups of each `--group` column alike."""

from reportgen.record.tables import Row

PREDICTION = "prediction"


class InColumn(Row):
    model: str
    group: str  # The column, or two that are crossed, as `sex × age`.


class GroupScore(InColumn, table="groups"):
    """The task's metrics in each group. A classifier adds `selection_rate` for the favourable class, and the error
    rates and `bias` for the positive class; without such a class, for each."""

    level: str
    rows: int
    share: float
    metric: str
    label: str | None
    value: float
    low: float
    high: float


class GroupGap(InColumn, table="group_gaps"):
    """The lowest group (`level`) against the highest (`other`): the difference is at least 0, the ratio at most 1."""

    metric: str
    label: str | None
    level: str
    other: str
    value: float
    other_value: float
    difference: float
    difference_low: float
    difference_high: float
    ratio: float
    ratio_low: float
    ratio_high: float
    p_value: float


class GroupDisparity(GroupGap, table="group_disparities"):
    """The widest gap that chance does not explain, where there is one."""


class GroupOmission(InColumn, table="group_omissions"):
    """What was not compared: `small` or `surplus` groups, a `single` group, or rates from too few `decisions`."""

    cause: str
    share: float  # Of the test rows, or of their weight if that is more.
    reason: str


class GroupDecisions(Row, table="group_decisions"):
    """How many test rows a classifier gives each class."""

    model: str
    predicted: str
    rows: int


class Proxy(InColumn, table="proxies"):
    """The features that tell apart two groups with a clear gap: a disparity, or in a regression's mean `prediction`."""

    metric: str
    label: str | None
    level: str
    other: str
    feature: str
    association: float
    gap: float  # On up to 4,000 rows of the two groups.
    size: float  # The gap in standard deviations of the predictions.
    carried: float  # The share of it that goes once the feature is distributed alike in both.
