"""What the models were fitted on, by what they remember."""

import math

from reportgen.record.tables import Row


class Trace(Row, table="training_traces"):
    """Each sign of the rows that a model, or one step of it, was fitted on."""

    model: str
    step: str | None = None  # None for the final estimator.
    sign: str  # leaves, leaf counts (without their outcomes), rows, statistics, residuals or count
    fitted_on: str  # train, test, both, more (the test rows among others), other (values), or unknown
    rows: float = math.nan  # About how many it was fitted on.
    feature: str | None = None  # For other values, the one that differs most.
    shift: float = math.nan  # What it remembers less the training rows, in their standard deviations.
    cost: float = math.nan  # The share of the test loss that goes once the test rows are moved by as much.


class Prior(Row, table="priors"):
    """Each class's share of the test rows, against its share of the training rows or that which a model assumes."""

    model: str
    source: str  # table, or model: the shares under which its probabilities would be right on average.
    label: str
    assumed: float
    share: float  # Of the test rows.
    odds_ratio: float  # The greater odds over the lesser.
    p_value: float
    cost: float  # The share of the log loss that goes once the probabilities are converted to the test's shares.
    means: str | None = None  # The parameter or step by which the model rebalances the classes, where it tells.
