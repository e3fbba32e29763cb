"""Explanations from the structure of tree ensembles. Only `engine` and its kernels import numba."""

from collections.abc import Callable
from typing import Any

from reportgen.engines.steps import Chain, kind_of
from reportgen.engines.trees import catboost, lightgbm, scikit, xgboost
from reportgen.engines.trees.ensemble import Ensemble

Reader = Callable[[Chain], Ensemble]

_SCIKIT: dict[str, Reader] = {
    "DecisionTree": scikit.read_forest,
    "ExtraTree": scikit.read_forest,
    "RandomForest": scikit.read_forest,
    "ExtraTrees": scikit.read_forest,
    "GradientBoosting": scikit.read_gradient_boosting,
    "HistGradientBoosting": scikit.read_histogram_boosting,
}
_BOOSTERS: dict[str, Reader] = {"lightgbm": lightgbm.read, "xgboost": xgboost.read, "catboost": catboost.read}


def reader_for(model: Any) -> Reader | None:
    if kind := kind_of(model):
        return _SCIKIT.get(kind.removesuffix("Regressor").removesuffix("Classifier"))
    return next((reader for library, reader in _BOOSTERS.items() if kind_of(model, library)), None)
