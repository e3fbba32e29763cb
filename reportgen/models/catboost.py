"""CatBoost's classifiers and regressors, and the plain CatBoost that a file or a sum of models gives."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.fitted import (
    NOT_FITTED,
    NUMBER,
    Fitted,
    InputSpec,
    Threshold,
    main_parameters,
    own_method,
    real_names,
)
from reportgen.models.other_jobs import other_job


def describe_catboost(model: Any) -> Fitted:
    from catboost import CatBoostRegressor, _catboost

    if not model.is_fitted():
        raise InputError(NOT_FITTED)
    metadata = model.get_metadata()
    settings = json.loads(metadata.get("params", "{}"))
    # A sum of models has no parameters, and keeps a loss only if its parts share one.
    loss = (settings.get("loss_function") or json.loads(metadata.get("loss_function", "{}"))).get("type")
    if loss in ("Cox", "SurvivalAft"):
        raise other_job("survival", loss)
    if loss and (_catboost.is_groupwise_metric(loss) or _catboost.is_pairwise_metric(loss)):
        raise other_job("ranking", loss)
    labels = tuple(np.asarray(model.classes_).tolist())
    classifies = hasattr(model, "predict_proba") or bool(labels)
    regresses = isinstance(model, CatBoostRegressor) or (loss and _catboost.is_regression_objective(loss))
    # CatBoost hashes the text of a level, and takes no missing value in its place.
    kinds = dict.fromkeys(model.get_text_feature_indices(), InputSpec("levels", holder="text", missing=""))
    kinds |= dict.fromkeys(model.get_cat_feature_indices(), InputSpec("levels", holder="text", missing="nan"))
    ask = partial(own_method, model, library="catboost", thread_count=1)
    if hasattr(model, "predict_proba"):
        predict = ask("predict_proba")
    elif isinstance(model, CatBoostRegressor):
        predict = ask("predict")
    else:  # A plain CatBoost gives raw scores unless it is told what the classifier or the regressor would give.
        scale = "Probability" if classifies else "Exponent" if loss in ("Poisson", "Tweedie") else "RawFormulaVal"
        predict = ask("predict", prediction_type=scale)
    cutoff = float(metadata.get("binclass_probability_threshold", 0.5))
    rate = settings.get("boosting_options", {}).get("learning_rate", np.nan)
    return Fitted(
        model,
        predict,
        type(model).__name__,
        names=real_names(model.feature_names_, "{}"),
        specs=tuple(kinds.get(place, NUMBER) for place in range(len(model.feature_names_))),
        task="classification" if classifies else "regression" if regresses else None,
        classes=labels or None,
        threshold=Threshold(1, cutoff) if classifies and len(labels) <= 2 else None,
        decide=partial(_flat, ask("predict", prediction_type="Class")) if classifies else None,
        parameters=main_parameters(
            {"loss_function": settings.get("flat_params", {}).get("loss_function", loss), "rounds": model.tree_count_}
            | {"depth": settings.get("tree_learner_options", {}).get("depth"), "learning_rate": round(rate, 6)}
        ),
        hash_state=(
            model.get_leaf_values(),
            model.get_borders(),
            model.get_scale_and_bias(),
            model.feature_names_,
            labels,
        ),
    )


def _flat(decide: Callable[[Any], Any], rows: Any) -> np.ndarray:
    """Of many classes, CatBoost gives the labels as a column."""
    return np.ravel(decide(rows))
