"""XGBoost that knew zeros as missing values, as it does in a sparse matrix, and is now given them as numbers.

The same goes for a marker such as `missing=-999`, which its file does not keep.
"""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats
from reportgen.errors import InputError
from reportgen.inputs.models.boosters import booster_library
from reportgen.inputs.models.evidence import CLEAR, Evidence, gain
from reportgen.inputs.models.fitted import Fitted
from reportgen.inputs.models.pipelines import is_pipeline, working_steps
from reportgen.inputs.models.scikit import layers_of
from reportgen.inputs.models.xgboost import as_dmatrix, booster_of, stored_trees

_MARKERS = (0, -1, -9, -99, -999, -9999, -99999, 999, 9999, 99999)
_ROUNDS_READ = 30


def refuse_lost_marker(fitted: Fitted, evidence: Evidence) -> None:
    *outer, final = layers_of(fitted.estimator)
    if booster_library(final) != "xgboost" or not pd.isna(getattr(final, "missing", np.nan)):
        return
    if outer and fitted.names is not None:  # It was fitted on a frame, and gets what its own steps make of one.
        return
    booster, rows = booster_of(final), evidence.inputs.copy()
    for step in (step for layer in outer if is_pipeline(layer) for step in working_steps(layer)[:-1]):
        rows = step.transform(rows)
    trees = [tree for each in stored_trees(booster, _ROUNDS_READ) for tree in each]
    if hasattr(rows, "tocsr") or not trees:
        return
    keys = "split_indices", "split_conditions", "default_left", "left_children"
    *splits, children = (np.concatenate([tree[key] for tree in trees]) for key in keys)
    places, thresholds, missing_go_left = (each[children >= 0] for each in splits)
    # Missing values go right in every split of a column that had none.
    had_missing = np.isin(np.arange(booster.num_features()), places[missing_go_left > 0])
    is_number = np.array(booster.feature_types or ["float"] * len(had_missing)) != "c"
    numbers = pd.DataFrame(rows).iloc[:, is_number]
    for marker in _MARKERS if had_missing.any() else ():
        marked = np.zeros(rows.shape, dtype=bool)
        marked[:, is_number] = numbers.to_numpy(float, na_value=np.nan) == marker
        # A threshold is one of the values that it saw, so it did not take that value as missing.
        if marked[:, had_missing].any() and not (thresholds[is_number[places]] == marker).any():
            blanked = rows.mask(marked) if hasattr(rows, "mask") else np.where(marked, np.nan, rows)
            unexplained = marked.any(axis=0) & ~had_missing & _would_show(places, thresholds, marker, len(had_missing))
            if not unexplained.any() and _fits_better(booster, trees[:3], rows, blanked, fitted, evidence):
                raise InputError(_message(evidence.label, marker))


def _would_show(places: Floats, thresholds: Floats, marker: float, width: int) -> Flags:
    """The columns with so many splits that, had there been missing values, some would send them left."""
    return np.bincount(places[thresholds > marker].astype(int), minlength=width) >= 30


def _fits_better(
    booster: Any, first_trees: list[dict[str, Any]], rows: Any, blanked: Any, fitted: Fitted, evidence: Evidence
) -> bool:
    """Whether the rows, with the marker blanked, are predicted better, or fill the leaves as the training rows did."""
    matrices = [as_dmatrix(booster, each) for each in (rows, blanked)]
    answers = [booster.predict(each, validate_features=False) for each in matrices]
    if np.array_equal(*answers):
        return False
    better = gain(answers[0], answers[1], evidence.target, classifies=fitted.task == "classification")
    leaves = [
        booster.predict(
            each, pred_leaf=True, validate_features=False, iteration_range=(0, min(3, booster.num_boosted_rounds()))
        )
        for each in matrices
    ]
    as_given, as_missing = (_divergence(first_trees, each.reshape(len(rows), -1).astype(int)) for each in leaves)
    fills_better = as_given - as_missing > max(CLEAR**2, as_missing / 10)
    return better.standard_errors > CLEAR or (fills_better and better.standard_errors > -1)


def _divergence(trees: list[dict[str, Any]], leaves: np.ndarray) -> float:
    """The G statistic of the rows in each leaf against its share of the training rows, averaged over the trees."""
    from scipy.special import rel_entr

    def of(tree: dict[str, Any], reached: np.ndarray) -> float:
        cover = np.where(np.array(tree["left_children"]) < 0, np.maximum(tree["sum_hessian"], 1e-9), 0)
        return 2 * rel_entr(np.bincount(reached, minlength=len(cover)), len(reached) * cover / cover.sum()).sum()

    return float(np.mean([of(tree, reached) for tree, reached in zip(trees, leaves.T, strict=False)]))


def _message(label: str, marker: int) -> str:
    cause = "on a sparse matrix, or with missing=0" if marker == 0 else f"with missing={marker}"
    way = "Give the data as a sparse matrix, or leave those cells empty." if marker == 0 else "Leave those cells empty."
    return (
        f"The model {label!r} seems to have been fitted {cause}: its trees know {marker} as a missing value, but the "
        f"table gives it as a number, which changes the predictions. {way} "
        "To audit it on the numbers all the same, give a function that calls it."
    )
