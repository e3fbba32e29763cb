"""How the test rows differ from the training rows, and what the two have in common."""

from reportgen.record.tables import Row


class Shift(Row, table="drift"):
    """The features by falling `psi`, then the target and each model's predictions."""

    kind: str  # feature, target or prediction
    name: str
    psi: float  # The population stability index, beyond chance.
    chance: float  # The part of it that the samples' sizes alone would give.
    p_value: float
    outside: float  # The share of test rows beyond the training range.
    unseen: float  # The share with a level that no training row has.


class ShiftCost(Row, table="drift_costs"):
    """Each model's loss with and without each large shift. For scores that only rank, the loss is 1 − AUC."""

    model: str
    kind: str
    name: str
    basis: str  # mix, level, unseen or unseen level: see the methods.
    before: float
    after: float
    cost: float  # The share of the loss that goes.
    low: float
    high: float


class DriftBin(Row, table="drift_bins", rounded=True):
    """Shares of rows, for the target and the most shifted features."""

    kind: str
    name: str
    start: float
    end: float
    level: str | None
    train: float
    test: float


class Overlap(Row, table="overlap"):
    """One row. `shared_ids` and `later` are undefined unless both tables have ids, or dates."""

    rows: int
    shared_ids: float  # Test rows whose id is also in training.
    equal_rows: int  # Test rows that equal a training row in every feature and the target.
    expected: float  # How many would by chance, at the most.
    p_value: float
    later: float  # The share of dated training rows that come after the earliest test row.


class Twins(Row, table="twins", rounded=True):
    """One row if test rows have near twins in training that share their outcome; otherwise none."""

    searched: int
    rows: int  # Those of the searched test rows that have a twin.
    ratio: float  # How much twins differ in outcome, over how much other neighbours do.
    excess: float  # The share of rows with a twin, times 1 − ratio.


class OverlapWorth(Row, table="overlap_worth"):
    """Each model's headline metric with and without the test rows that have an id, a copy or a twin in training."""

    model: str
    rows: int  # Those that remain.
    value: float
    without: float
    cost: float  # The share of the remaining rows' loss that the overlap hides; negative if they do better.
