"""XGBoost that knew zeros as missing values, as it does in a sparse matrix, and is now given them as numbers.

The same goes for a marker such as `missing=-999`, which its file does not keep.
"""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.models.boosters import booster_library
from reportgen.models.evidence import CLEAR, Evidence, gain
from reportgen.models.fitted import Fitted
from reportgen.models.pipelines import is_pipeline, working_steps
from reportgen.models.scikit import layers_of
from reportgen.models.xgboost import as_dmatrix, booster_of, stored_trees

_MARKERS = (0, -1, -9, -99, -999, -9999, -99999, 999, 9999, 99999)
_ROUNDS_READ = 50
_ROUNDS_COMPARED = 8
"""In later rounds a classifier's leaves weigh their rows too unevenly to count them."""
_CLEAR_DIVERGENCE = 8

Tree = dict[str, Any]


def refuse_lost_marker(fitted: Fitted, evidence: Evidence) -> None:
    *outer, final = layers_of(fitted.estimator)
    if booster_library(final) != "xgboost" or not pd.isna(getattr(final, "missing", np.nan)):
        return
    if outer and fitted.names is not None:  # It was fitted on a frame, and gets what its own steps make of one.
        return
    booster, rows = booster_of(final), deepcopy(evidence.inputs)
    for step in (step for layer in outer if is_pipeline(layer) for step in working_steps(layer)[:-1]):
        rows = step.transform(rows)
    rounds = stored_trees(booster, _ROUNDS_READ)
    trees = [tree for each in rounds for tree in each]
    if hasattr(rows, "tocsr") or not trees:
        return
    splits = _splits(trees)
    is_number = np.array(booster.feature_types or ["float"] * rows.shape[1]) != "c"
    numbers = np.full(rows.shape, np.nan)
    numbers[:, is_number] = pd.DataFrame(rows).iloc[:, is_number].to_numpy(float, na_value=np.nan)
    splits = splits[is_number[splits["place"]]]
    for marker in _MARKERS:
        marked = numbers == marker
        if marked.any() and _may_have_been_missing(marker, numbers, splits):
            blanked = rows.mask(marked) if hasattr(rows, "mask") else np.where(marked, np.nan, rows)
            if _fits_better(booster, rounds[:_ROUNDS_COMPARED], rows, blanked, fitted, evidence):
                raise InputError(_message(evidence.model_name, marker))


def _splits(trees: list[Tree]) -> pd.DataFrame:
    keys = {"place": "split_indices", "threshold": "split_conditions", "missing_left": "default_left"}
    nodes = pd.DataFrame({name: np.concatenate([tree[key] for tree in trees]) for name, key in keys.items()})
    return nodes[np.concatenate([tree["left_children"] for tree in trees]) >= 0]


def _may_have_been_missing(marker: int, numbers: Floats, splits: pd.DataFrame) -> bool:
    """Whether the trees met missing values where the marker now stands, and never met the marker as a number."""
    met_missing = False
    for place, own in splits.groupby("place"):
        values, thresholds = numbers[:, place][~np.isnan(numbers[:, place])], own["threshold"].to_numpy()
        if marker not in values:
            continue
        is_lowest, others = values.min() == marker, values[values != marker]
        # A threshold is a value that it saw, or halfway between two. Only "is it missing?" puts one outside them.
        at_marker = (thresholds == marker) & ((own["missing_left"] == 0) | (not is_lowest))
        just_above = (marker < thresholds) & (thresholds <= marker + 1) & (is_lowest and not (values % 1).any())
        if at_marker.any() or just_above.any():
            return False
        outside = len(others) > 0 and ((thresholds > others.max()) | (thresholds < others.min())).any()
        # Where no value was missing, every split sends missing values the same way.
        met_missing |= outside or splits["missing_left"].nunique() > 1
    return met_missing


def _fits_better(
    booster: Any, first_rounds: list[list[Tree]], rows: Any, blanked: Any, fitted: Fitted, evidence: Evidence
) -> bool:
    """Whether the rows, with the marker blanked, are predicted better, or fill the leaves as the training rows did."""
    predict = partial(booster.predict, validate_features=False)
    matrices = [as_dmatrix(booster, each) for each in (rows, blanked)]
    better = gain(
        predict(matrices[0]), predict(matrices[1]), evidence.target, classifies=fitted.task == "classification"
    )
    trees = [tree for each in first_rounds for tree in each]
    leaves = (predict(each, pred_leaf=True, iteration_range=(0, len(first_rounds))) for each in matrices)
    as_given, as_missing = (_divergence(trees, each.reshape(len(rows), -1).astype(int)) for each in leaves)
    fills_better = as_given - as_missing > max(_CLEAR_DIVERGENCE, as_missing / 10)
    # The splits already point this way, and blanking a real number makes predictions worse. So a modest gain will do.
    predicts_better = better.standard_errors > CLEAR or (better.fraction > 0.04 and better.standard_errors > 0.5)
    return (predicts_better and as_missing <= as_given) or (fills_better and better.standard_errors > -1)


def _divergence(trees: list[Tree], leaves: np.ndarray) -> float:
    """The G statistic of the rows in each leaf against its fraction of the training rows, averaged over the trees."""
    from scipy.special import rel_entr

    def of(tree: Tree, reached: np.ndarray) -> float:
        cover = np.where(np.array(tree["left_children"]) < 0, np.maximum(tree["sum_hessian"], 1e-9), 0)
        return 2 * rel_entr(np.bincount(reached, minlength=len(cover)), len(reached) * cover / cover.sum()).sum()

    return float(np.mean([of(tree, reached) for tree, reached in zip(trees, leaves.T, strict=False)]))


def _message(model_name: str, marker: int) -> str:
    cause = "on a sparse matrix, or with missing=0" if marker == 0 else f"with missing={marker}"
    way = "Give the data as a sparse matrix, or leave those cells empty." if marker == 0 else "Leave those cells empty."
    return (
        f"The model {model_name!r} seems to have been fitted {cause}: its trees know {marker} as a missing value, "
        f"but the table gives it as a number, which changes the predictions. {way} "
        "To audit it on the numbers all the same, give a function that calls it."
    )
