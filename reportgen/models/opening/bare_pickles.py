"""Opening a pickle for the boosters in it, without the slow imports of the estimators around them."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joblib
from joblib.numpy_pickle import NumpyUnpickler

_SKIPPED = ("sklearn.", "imblearn.", "pandas.", "scipy.", "lightgbm.sklearn.", "xgboost.sklearn.")


class _Placeholder:
    """Keeps whatever the pickle gives it, since a booster may be among that."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def load_boosters(path: Path) -> Any:
    """For a process that does nothing else, as it changes how joblib loads for the while."""
    find_class = NumpyUnpickler.find_class

    def find_or_skip(unpickler: Any, module: str, name: str) -> Any:
        return _Placeholder if f"{module}.".startswith(_SKIPPED) else find_class(unpickler, module, name)

    # Some objects, the user's own among them, cannot be built from placeholders.
    with suppress(Exception), patch.object(NumpyUnpickler, "find_class", find_or_skip):
        return joblib.load(path)
    return joblib.load(path)
