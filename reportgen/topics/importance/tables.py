"""The rise in loss when a column is shuffled. Associated columns share the credit, so are also shuffled together."""

from reportgen.record.tables import Row


class Importance(Row, table="importance"):
    """Each model's loss with a feature shuffled, by `rank`. The interval and the spread are of the `difference`.
    They are all undefined for a feature that [screening](methods.md#samples) passes over."""

    model: str
    feature: str
    loss: float
    difference: float
    ratio: float
    low: float
    high: float
    sd: float  # Between rounds, as are the next two.
    least: float
    most: float
    share: float  # Of the model's summed rises.
    rank: int
    own: float  # The model's own importance.
    own_measure: str | None


class GroupImportance(Row, table="group_importance"):
    """The same with a group of features shuffled together."""

    model: str
    group: str
    loss: float
    difference: float
    ratio: float
    low: float
    high: float
    sd: float
    least: float
    most: float


class GroupMember(Row, table="group_members"):
    """The features of each group, whose `source` is the `user` or a `cluster`."""

    group: str
    source: str
    feature: str


class BaseLosses(Row, table="importance_losses"):
    """The loss with nothing shuffled (`intact`), and against a shuffled target (`chance`)."""

    model: str
    metric: str
    intact: float
    chance: float


class LeadingFeature(Row, table="leading"):
    """Each feature's share of importance, averaged over the models. Largest first."""

    feature: str
    share: float
