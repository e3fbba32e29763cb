"""Which marker a file's empty cells stand for. pandas writes NaN, None, NA and empty text alike."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from reportgen.data.columns import GAP_CODE
from reportgen.data.levels import is_missing, level_text
from reportgen.models.probing.spelling_trials import SpellingTrial

_MARKERS = (np.nan, None, pd.NA)


def learnt_markers(trial: SpellingTrial, *, may_be_empty_text: bool) -> list[Hashable]:
    """The markers that a model was fitted on as categories, one for each answer. Several leave a file ambiguous."""
    # A category dtype has room for missing values, and does not say whether it held any.
    listed: list[Hashable] = [np.nan] if trial.need.holder == "category" else list(trial.need.markers)
    listed += [""] * (may_be_empty_text and "" in trial.need.levels)
    if len(listed) > 1:  # The trial's few rows may not show a difference that others do.
        return listed
    if trial.need.holder == "category" or trial.reads_any_text:
        return []
    blanks = [] if trial.need.levels else filter(str.isspace, trial.column.spellings.get(GAP_CODE, ()))
    spelt = set(map(level_text, trial.column.originals))
    distinct: list[Hashable] = []
    for marker in [*_MARKERS, *[""] * may_be_empty_text, *blanks]:
        # A model that turns its cells into text would take None for a real category of that name.
        rivals = [*distinct, *([str(marker)] if is_missing(marker) and str(marker) in spelt else [])]
        if trial.knows(marker) and trial.tells_from(marker, rivals):
            distinct.append(marker)
    if len(distinct) < 2:
        return distinct
    # An imputer knows its marker whether or not it met any, and scores it as one of the categories.
    return [marker for marker in distinct if trial.tells_from(marker, trial.common_levels.values())]
