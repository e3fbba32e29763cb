"""How the models take inputs that are slightly off, missing or new, and whether they keep to declared directions."""

from reportgen.record.tables import Row


class NoiseEffect(Row, table="noise"):
    """What noise in all numeric features costs. Skill is the gain over a constant in squared error, deviance, pinball
    loss or Brier score."""

    model: str
    noise: float  # Its standard deviation, as a share of each feature's, or of the value of a skewed positive one.
    lost: float  # The share of the skill that goes; undefined without clear skill.
    low: float
    high: float
    moved: float  # The mean absolute change in prediction.
    flipped: float  # The share of rows that get another class.


class MissingEffect(Row, table="missing"):
    """As `noise`, for a feature that is missing from every row: the costliest of those in which a model allows that."""

    model: str
    feature: str
    lost: float
    low: float
    high: float
    moved: float
    flipped: float


class Monotonicity(Row, table="monotone"):
    """How far single rows' curves break each declared direction."""

    model: str
    feature: str
    direction: str
    share: float
    worst: float  # The largest move the wrong way.
    size: float  # That move in standard deviations of the predictions.


class UnseenLevels(Row, table="unseen_levels"):
    """Test rows with levels that the model was not fitted on."""

    model: str
    feature: str
    levels: int
    rows: int
    share: float
    examples: str
    cost: float  # The share of the loss that goes without those rows.
    low: float
    high: float
