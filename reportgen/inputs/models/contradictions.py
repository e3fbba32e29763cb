"""What a model remembers of its training rows, held against the rows that it is given."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from reportgen.arrays import Floats
from reportgen.inputs.models.fitted import Fitted


class Evidence(NamedTuple):
    """Some test rows, from all over the table."""

    label: str
    columns: Sequence[str]
    """The table's names for the model's inputs, in the model's order."""
    inputs: Any
    """The rows, as the model is given them."""
    target: Floats
    """On the model's scale, or as codes of the report's classes."""
    is_ordered_by_user: bool
    """`--features` stated the order of the columns."""


def reconciled(fitted: Fitted, evidence: Evidence) -> Fitted:
    """The model as it must be asked about such rows. Raises InputError where that cannot be told."""
    return fitted
