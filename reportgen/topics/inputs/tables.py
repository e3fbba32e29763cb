"""Features that reach the models in another form than in training, and what that costs."""

import math

from reportgen.record.tables import Row


class Fault(Row, table="input_faults"):
    """What looks wrong with a feature. A feature has at most one fault of a kind."""

    feature: str
    fault: str  # missing, spike, outside, rescaled, part rescaled, transformed, swapped, renamed, merged or exchanged
    share: float = math.nan  # Of the test rows that show it.
    usual: float = math.nan  # Of the training rows that look the same.
    factor: float = math.nan  # A test value is `factor` times the true one, plus `offset`.
    offset: float = math.nan
    is_exact: bool = False  # Undoing that gives the very values that training has.
    found: str | None = None  # The value or level in the test rows, if it may be shown.
    expected: str | None = None  # The level that it stands for, or the feature whose values these are.
    more_levels: int = 0  # Further levels that were renamed or merged.


class FaultCost(Row, table="input_costs"):
    """A model's loss with each fault and without it. For scores that only rank, the loss is 1 − AUC. Swapped
    features are priced together, under the first."""

    model: str
    feature: str
    fault: str
    basis: str | None  # repaired; left out; or test or train, the intact rows that were given the same damage.
    before: float
    after: float
    cost: float  # The share of the loss that goes.
    low: float  # Undefined on the basis of training rows.
    high: float
    foreseen: float  # That share as the change in the predictions implies it, which is less noisy.
