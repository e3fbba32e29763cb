"""What a model remembers of its training rows, held against the rows that it is given."""

from reportgen.models.evidence import Evidence
from reportgen.models.fitted import Fitted
from reportgen.models.later_rounds import with_right_rounds
from reportgen.models.missing_markers import refuse_lost_marker
from reportgen.models.probing.column_order import refuse_other_order

__all__ = ["Evidence", "reconciled"]


def reconciled(fitted: Fitted, evidence: Evidence) -> Fitted:
    """The model as it must be asked about such rows. Raises InputError where that cannot be told."""
    if not hasattr(evidence.inputs, "tocsr"):  # A sparse matrix is the user's own, and has lost nothing.
        refuse_other_order(fitted, evidence)
        refuse_lost_marker(fitted, evidence)
    return with_right_rounds(fitted, evidence)
