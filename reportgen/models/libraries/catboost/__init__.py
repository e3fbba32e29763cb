"""CatBoost's classifiers and regressors, and the plain CatBoost that a file or a sum of models gives."""

import json
import re
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.data.limits import first_bytes
from reportgen.engines import links
from reportgen.engines.structure import Chain, Ensemble, evenly_spaced
from reportgen.errors import InputError
from reportgen.models.fitted import NUMBER, Fitted, InputSpec, Offset, Threshold
from reportgen.models.libraries.base import (
    NOT_FITTED,
    copied,
    exercise,
    main_parameters,
    objective_of,
    other_job,
    own_method,
    real_names,
)
from reportgen.subject.memory import Leaves, Memory

_OF_LOGGING = ("verbose", "verbose_eval", "silent", "metric_period")
_OF_ROUNDS = "n_estimators|num_boost_round|num_trees|eta$|early_stopping|od_|use_best_model"
FILE_START = rb'CBM1|\{\s*"(ctr_data|features_info)"'
BOOSTER_CLASS, OPTIONAL_IMPORTS = "CatBoost", ""
_LOG_LINKED = ("Poisson", "Tweedie")
_HASHED_ROWS = 8192


def load(path: Path) -> Any:
    from catboost import CatBoost

    return CatBoost().load_model(str(path), format="cbm" if first_bytes(path).startswith(b"CBM1") else "json")


def check(booster: Any) -> None:
    if booster.is_fitted():
        booster.get_leaf_values(), booster.get_borders()
        exercise(lambda rows: booster.predict(rows.astype(int)), len(booster.feature_names_))


def on_one_thread(model: Any) -> Any:
    model = copied(model)
    for name in filter(partial(hasattr, model), ("predict", "predict_proba")):
        method = getattr(model, name)  # scikit-learn's calibrators ask for its name.
        setattr(model, name, update_wrapper(partial(method, thread_count=1), method))
    return model


def unfitted(model: Any) -> Any:
    """scikit-learn can clone it only with tuples in place of lists."""
    parameters = {name: each for name, each in model.get_params().items() if name not in _OF_LOGGING}
    if model.is_fitted():
        parameters = {name: each for name, each in parameters.items() if not re.match(_OF_ROUNDS, name)}
        parameters |= {"iterations": model.tree_count_, "learning_rate": model.learning_rate_}
        kinds = {"cat_features": model.get_cat_feature_indices(), "text_features": model.get_text_feature_indices()}
        parameters = {name: places for name, places in kinds.items() if places} | parameters
    parameters = {name: tuple(each) if isinstance(each, list) else each for name, each in parameters.items()}
    return type(model)(**parameters | {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False})


def describe(model: Any) -> Fitted:
    from catboost import CatBoostRegressor, _catboost

    if not model.is_fitted():
        raise InputError(NOT_FITTED)
    metadata = model.get_metadata()
    settings, loss = json.loads(metadata.get("params") or "{}"), _loss(model)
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
        scale = "Probability" if classifies else "Exponent" if loss in _LOG_LINKED else "RawFormulaVal"
        predict = ask("predict", prediction_type=scale)
    decide = ask("predict", prediction_type="Class")
    leaves, borders = model.get_leaf_values(), model.get_borders()
    cutoff = float(metadata.get("binclass_probability_threshold", 0.5))
    rate = settings.get("boosting_options", {}).get("learning_rate", np.nan)
    return Fitted(
        model,
        predict,
        type(model).__name__,
        names=real_names(model.feature_names_, "{}"),
        specs=tuple(kinds.get(place, NUMBER) for place in range(len(model.feature_names_))),
        task="classification" if classifies else "regression" if regresses else None,
        objective=_objective(model) if regresses else None,
        offset=Offset() if loss in _LOG_LINKED else None,
        classes=labels or None,
        threshold=Threshold(1, cutoff) if classifies and len(labels) <= 2 else None,
        decide=(lambda rows: np.ravel(decide(rows))) if classifies else None,
        parameters=main_parameters(
            {"loss_function": settings.get("flat_params", {}).get("loss_function", loss), "rounds": model.tree_count_}
            | {"depth": settings.get("tree_learner_options", {}).get("depth"), "learning_rate": round(rate, 6)}
        ),
        hash_state=lambda: (leaves, borders, model.get_scale_and_bias(), model.feature_names_, labels),
        memories=lambda: [Memory(place, "thresholds", np.array(each)) for place, each in borders.items()],
        imprint=partial(_imprint, model),
    )


def _imprint(model: Any, inputs: Any, trees: int) -> list[Leaves]:
    """In training, a row's statistics of its levels came from earlier rows alone, so it reached other leaves.

    With several outputs, CatBoost fails to give its leaves' weights.
    """
    if model.get_cat_feature_indices() or model.get_text_feature_indices() or "Multi" in str(_loss(model)):
        return []
    reached = model.calc_leaf_indexes(inputs, ntree_end=min(trees, model.tree_count_), thread_count=1)
    sizes, weights, values = model.get_tree_leaf_counts(), model.get_leaf_weights(), model.get_leaf_values()
    parts = zip(reached.T.astype(np.intp), np.split(weights, np.cumsum(sizes)), strict=False)
    return [Leaves(leaves, counts, None if at else values[: sizes[0]]) for at, (leaves, counts) in enumerate(parts)]


def _loss_function(model: Any) -> dict[str, Any]:
    """A sum of models has no parameters, and keeps a loss only if its parts share one."""
    metadata = model.get_metadata()
    own = json.loads(metadata.get("params") or "{}").get("loss_function")
    return own or json.loads(metadata.get("loss_function", "{}"))


def _loss(model: Any) -> Any:
    return _loss_function(model).get("type")


def _objective(model: Any) -> str | None:
    loss, options = _loss(model), _loss_function(model).get("params", {})
    if loss is None or "UserDefined" in loss:
        return None
    levels = options.get("alpha", "0.5").split(",")
    return objective_of(loss.lower().removeprefix("multi"), power=options.get("variance_power"), levels=levels)


def read_trees(chain: Chain) -> Ensemble:
    from reportgen.models.libraries.catboost.trees import read_ensemble  # The trial of a file does without pandas.

    model = chain.model
    classifies = hasattr(model, "predict_proba") or len(model.classes_)
    link = links.logistic if classifies else np.exp if _loss(model) in _LOG_LINKED else None
    return read_ensemble(model, link, chain.table(evenly_spaced(chain.rows, _HASHED_ROWS)))
