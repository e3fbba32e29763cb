"""Tables → findings. A check reads only the record, so it never sees a row or a model."""

from reportgen.judging.running import judge
from reportgen.judging.validation import validate_policy

__all__ = ["judge", "validate_policy"]
