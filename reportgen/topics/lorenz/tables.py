"""For counts, rates and amounts. Bins are of about equal weight; ties stay together, and thin bins are joined."""

from reportgen.record.tables import Row


class Total(Row, table="totals"):
    """Weighted sums over the test rows. With an exposure, `weight` is the total exposure."""

    model: str
    weight: float
    actual: float
    expected: float


class LorenzPoint(Row, table="lorenz"):
    """The rows with the lowest predictions hold these shares of the `weight` and of the observed total."""

    model: str
    weight: float
    outcome: float


class DoubleLiftBin(Row, table="double_lift"):
    """Means in bins of the ratio of two models' predictions, from the lowest. The interval is that of `observed`."""

    model: str  # The candidate, or else the best model.
    rival: str  # The best of the others.
    predicted: float
    rival_predicted: float
    observed: float
    low: float
    high: float
    rows: int
    share: float
