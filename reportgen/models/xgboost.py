"""XGBoost's wrappers and boosters."""

import json
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.models.fitted import (
    NOT_FITTED,
    NUMBER,
    Fitted,
    InputSpec,
    gain_importance,
    main_parameters,
    real_names,
    stopped_early,
)
from reportgen.models.other_jobs import other_job


def describe_xgboost(model: Any) -> Fitted:
    wrapped = hasattr(model, "get_params")
    if wrapped and not model.__sklearn_is_fitted__():
        raise InputError(NOT_FITTED)
    booster = booster_of(model)
    learner = json.loads(booster.save_config())["learner"]
    objective, is_linear = learner["objective"]["name"], learner["gradient_booster"]["name"] == "gblinear"
    if job := {"rank": "ranking", "survival": "survival"}.get(objective.partition(":")[0]):
        raise other_job(job, objective)
    if objective == "binary:hinge":
        raise InputError("gives no probabilities under the objective binary:hinge. Fit it with binary:logistic.")
    best = None if is_linear else booster.attr("best_iteration")
    every = booster.num_boosted_rounds()
    rounds = every if best is None else min(int(best) + 1, every)
    fitted = _with_rounds(model, objective, rounds, is_linear)
    if best is None:
        return fitted
    # A wrapper stops at its best round whatever came after it, and so does the file that it saves, once loaded again.
    is_exception = rounds < every and not wrapped and booster.attr("scikit_learn") is None
    uncut = _with_rounds(booster[:every], objective, every, is_linear) if is_exception else None
    return replace(fitted, notes=(stopped_early(rounds),), with_all_rounds=uncut)


def booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def stored_trees(booster: Any, most_rounds: int | None = None) -> list[list[dict[str, Any]]]:
    """For each round, its trees as XGBoost's JSON has them."""
    if json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear":
        return []
    if most_rounds is not None and most_rounds < booster.num_boosted_rounds():
        booster = booster[:most_rounds]
    outer = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = outer.get("gbtree", outer)["model"]
    return [stored["trees"][start:end] for start, end in pairwise(stored["iteration_indptr"])]


def _with_rounds(model: Any, objective: str, rounds: int, is_linear: bool) -> Fitted:
    booster, wrapped, is_classifier = booster_of(model), hasattr(model, "get_params"), hasattr(model, "predict_proba")
    used = booster if rounds == booster.num_boosted_rounds() else booster[:rounds]
    labels = booster.feature_names or [f"f{place}" for place in range(booster.num_features())]
    scores = {} if is_linear else used.get_score(importance_type="total_gain")
    own = model.get_params() if wrapped else {}
    if wrapped:
        predict = model.predict_proba if is_classifier else model.predict
    else:
        predict = partial(_ask_xgboost, used, objective)
    return Fitted(
        model if wrapped else used,
        predict,
        type(model).__name__ if wrapped else "XGBoost Booster",
        names=real_names(booster.feature_names, "{}"),
        specs=_specs(booster),
        task="classification" if is_classifier else _task(objective, is_stated=isinstance(own.get("objective"), str)),
        decide=model.predict if is_classifier else None,
        parameters=main_parameters(
            {"objective": objective, "rounds": rounds}
            | {name: own.get(name) for name in ("booster", "learning_rate", "max_depth", "missing", "subsample")}
        ),
        importance=gain_importance([np.sum(scores.get(label, 0)) for label in labels]) if scores else None,
        hash_state=(bytes(booster.save_raw()), own.get("missing")),
    )


def _task(objective: str, *, is_stated: bool) -> Literal["regression", "classification"] | None:
    """XGBoost names each objective after its task. But it records a custom one as its default, reg:squarederror."""
    if objective.startswith(("binary:", "multi:")):
        return "classification"
    if objective == "reg:logistic" or (objective == "reg:squarederror" and not is_stated):
        return None
    return "regression" if objective.startswith(("reg:", "count:")) else None


def _specs(booster: Any) -> tuple[InputSpec, ...]:
    kinds = booster.feature_types or ["float"] * booster.num_features()
    kept: list[Any] = []
    if "c" in kinds and hasattr(booster, "get_categories"):  # From XGBoost 3.1
        categories = booster.get_categories(export_to_arrow=True)
        kept = [] if categories.empty() else [levels for _, levels in categories.to_arrow()]

    def spec(place: int) -> InputSpec:
        if kept and kept[place] is not None:
            dtype = kept[place].to_pandas().dtype  # XGBoost refuses the same numbers in another width.
            is_numeric = pd.api.types.is_numeric_dtype(dtype)
            return InputSpec("levels", tuple(kept[place].to_pylist()), "category", dtype=dtype if is_numeric else None)
        if kinds[place] != "c":
            return NUMBER
        return InputSpec("levels", holder="category") if booster.feature_names else InputSpec("levels")

    return tuple(map(spec, range(len(kinds))))


def as_dmatrix(booster: Any, rows: Any) -> Any:
    """From a frame, an array or a sparse matrix. Only a frame says by itself which columns are categories."""
    import xgboost

    types = None if hasattr(rows, "columns") else booster.feature_types
    rows = rows.tocsr() if hasattr(rows, "tocsr") else rows
    return xgboost.DMatrix(rows, nthread=1, enable_categorical=True, feature_types=types)


def _ask_xgboost(booster: Any, objective: str, rows: Any) -> Floats:
    matrix = as_dmatrix(booster, rows)
    if objective not in ("multi:softmax", "binary:logitraw"):
        return booster.predict(matrix, validate_features=False)
    from scipy.special import expit, softmax

    margins = booster.predict(matrix, output_margin=True, validate_features=False).astype(float)
    return expit(margins) if margins.ndim == 1 else softmax(margins, axis=1)
