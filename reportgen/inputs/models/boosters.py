"""LightGBM, XGBoost and CatBoost, as wrappers and as bare boosters."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.inputs.levels import LevelIndex
from reportgen.inputs.models.fitted import NUMBER, Fitted, Need, Threshold, gain_importance, main_parameters
from reportgen.inputs.numbers import is_gap

NOT_FITTED = "is not fitted. Fit it before the audit."


def describe_booster(model: Any) -> Fitted | None:
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    for library, describe in ("lightgbm", _lightgbm), ("xgboost", _xgboost), ("catboost", _catboost):
        if library in libraries and hasattr(model, "predict"):
            return describe(model)
    return None


def _real_names(names: Sequence[str] | None, made_up: str) -> tuple[str, ...] | None:
    """None for the names that a library invents for an array's columns."""
    if not names or list(names) == [made_up.format(place) for place in range(len(names))]:
        return None
    return tuple(names)


def _categories(levels: Sequence[Any]) -> Need:
    return Need("levels", tuple(levels), "category")


def _lightgbm(model: Any) -> Fitted:
    wrapped = hasattr(model, "get_params")
    if wrapped and not model.__sklearn_is_fitted__():
        raise InputError(NOT_FITTED)
    booster = model.booster_ if wrapped else model
    text = booster.model_to_string(num_iteration=1)
    stated = dict(
        re.findall(r"^\[?(objective|feature_infos|categorical_feature)(?:=|: )(.*?)\]?$", text, re.MULTILINE)[::-1]
    )
    objective = stated.get("objective", "custom").split()[0]
    classifies = hasattr(model, "predict_proba") if wrapped else objective.startswith(("binary", "multiclass"))
    declared = [int(place) for place in re.findall(r"\d+", stated.get("categorical_feature", ""))]
    ranges = stated["feature_infos"].split()
    needs = tuple(
        Need("levels") if place in declared or re.fullmatch(r"[-\d:]+", span) else NUMBER
        for place, span in enumerate(ranges)
    )
    best = booster.best_iteration
    return Fitted(
        model,
        partial(model.predict_proba if wrapped and classifies else model.predict, num_threads=1),
        type(model).__name__ if wrapped else "LightGBM Booster",
        names=_real_names(booster.feature_name(), "Column_{}"),
        needs=needs,
        task="classification" if classifies else None if objective.startswith(("cross_e", "custom")) else "regression",
        classes=tuple(model.classes_.tolist()) if wrapped and classifies else None,
        decide=partial(model.predict, num_threads=1) if wrapped and classifies else None,
        parameters=main_parameters(
            {"objective": objective, "rounds": best if best > 0 else booster.current_iteration()}
            | {name: booster.params.get(name) for name in ("boosting", "learning_rate", "num_leaves", "max_depth")}
        ),
        notes=(_stopped_early(best),) if best > 0 else (),
        importance=gain_importance(booster.feature_importance("gain")),
        place_levels=partial(_place_levels, needs, ranges, booster.pandas_categorical)
        if booster.pandas_categorical
        else None,
        essence=(booster.model_to_string().partition("\nparameters:")[0], booster.pandas_categorical),
    )


def _place_levels(
    needs: Sequence[Need], ranges: Sequence[str], lists: Sequence[list[Any]], values: Sequence[Sequence[Any]]
) -> tuple[Need, ...]:
    """LightGBM keeps the levels of its category columns in order, but an ordered one it marks as numeric."""
    declared = [place for place, need in enumerate(needs) if need.kind == "levels"]

    def fits(levels: list[Any], place: int) -> bool:
        codes = re.fullmatch(r"\[\d+:(\d+)\]?", ranges[place])
        if place not in declared and ranges[place] != "none" and not (codes and int(codes[1]) < len(levels)):
            return False
        known, filled = LevelIndex(levels), [value for value in values[place] if not is_gap(str(value))]
        return 2 * sum(known.find(value) is not None for value in filled) >= len(filled)

    choices = [[place for place in range(len(needs)) if fits(levels, place)] for levels in lists]
    if len(declared) == len(lists) and all(
        place in each or not each for place, each in zip(declared, choices, strict=True)
    ):
        places = declared
    else:
        rising = (
            each for each in itertools.islice(itertools.product(*choices), 10**6) if list(each) == sorted(set(each))
        )
        found = list(itertools.islice(rising, 2))
        if len(found) != 1:
            raise InputError(
                "was fitted on category columns, and the data do not show which columns those are. "
                "Check their levels, or wrap the model in a function that gives them their dtype."
            )
        places = list(found[0])
    placed = dict(zip(places, map(_categories, lists), strict=True))
    return tuple(placed.get(place, need) for place, need in enumerate(needs))


def _stopped_early(rounds: int) -> str:
    return f"It stopped early, and every number rests on its first {rounds:,} rounds."


def _xgboost(model: Any) -> Fitted:
    wrapped = hasattr(model, "get_params")
    if wrapped and not model.__sklearn_is_fitted__():
        raise InputError(NOT_FITTED)
    booster = model.get_booster() if wrapped else model
    learner = json.loads(booster.save_config())["learner"]
    objective, is_linear = learner["objective"]["name"], learner["gradient_booster"]["name"] == "gblinear"
    best = None if is_linear else booster.attr("best_iteration")
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    # A bare booster would predict with the rounds after its best one too, which the wrapper leaves out.
    used = booster if rounds == booster.num_boosted_rounds() else booster[:rounds]
    classifies = hasattr(model, "predict_proba") if wrapped else objective.startswith(("binary:", "multi:"))
    if objective == "binary:hinge":
        raise InputError("gives no probabilities under the objective binary:hinge. Fit it with binary:logistic.")
    labels = booster.feature_names or [f"f{place}" for place in range(booster.num_features())]
    scores = {} if is_linear else used.get_score(importance_type="total_gain")
    own = model.get_params() if wrapped else {}
    return Fitted(
        model if wrapped else used,
        (model.predict_proba if classifies else model.predict) if wrapped else partial(_ask_xgboost, used, objective),
        type(model).__name__ if wrapped else "XGBoost Booster",
        names=_real_names(booster.feature_names, "{}"),
        needs=_xgboost_needs(booster),
        task="classification" if classifies else None if objective == "reg:logistic" else "regression",
        decide=model.predict if wrapped and classifies else None,
        parameters=main_parameters(
            {"objective": objective, "rounds": rounds}
            | {name: own.get(name) for name in ("booster", "learning_rate", "max_depth", "missing", "subsample")}
        ),
        notes=() if best is None else (_stopped_early(rounds),),
        importance=gain_importance([np.sum(scores.get(label, 0)) for label in labels]) if scores else None,
        essence=(bytes(booster.save_raw()), own.get("missing")),
    )


def _xgboost_needs(booster: Any) -> tuple[Need, ...]:
    kinds = booster.feature_types or ["float"] * booster.num_features()
    kept: list[Any] = []
    if "c" in kinds and hasattr(booster, "get_categories"):  # From XGBoost 3.1
        categories = booster.get_categories(export_to_arrow=True)
        kept = [] if categories.empty() else [levels for _, levels in categories.to_arrow()]

    def need(place: int) -> Need:
        if kept and kept[place] is not None:
            return _categories(kept[place].to_pylist())
        return NUMBER if kinds[place] != "c" else _categories(()) if booster.feature_names else Need("levels")

    return tuple(map(need, range(len(kinds))))


def _ask_xgboost(booster: Any, objective: str, rows: Any) -> Floats:
    import xgboost

    types = booster.feature_types if isinstance(rows, np.ndarray) else None
    matrix = xgboost.DMatrix(rows, nthread=1, enable_categorical=True, feature_types=types)
    if objective not in ("multi:softmax", "binary:logitraw"):
        return booster.predict(matrix, validate_features=False)
    from scipy.special import expit, softmax

    margins = booster.predict(matrix, output_margin=True, validate_features=False).astype(float)
    return expit(margins) if margins.ndim == 1 else softmax(margins, axis=1)


def _catboost(model: Any) -> Fitted:
    if not model.is_fitted():
        raise InputError(NOT_FITTED)
    settings = model.get_all_params()
    loss = settings.get("loss_function", "RMSE")
    classifies = loss.startswith(("Logloss", "CrossEntropy", "MultiClass")) or hasattr(model, "predict_proba")
    scale = "Probability" if classifies else "Exponent" if loss.startswith(("Poisson", "Tweedie")) else "RawFormulaVal"
    # CatBoost hashes the text of a level, and takes no gap in its place.
    kinds = dict.fromkeys(model.get_text_feature_indices(), Need("levels", holder="text", gap=""))
    kinds |= dict.fromkeys(model.get_cat_feature_indices(), Need("levels", holder="text", gap="nan"))
    labels = tuple(np.asarray(model.classes_).tolist()) if classifies else ()
    fitted = Fitted(
        model,
        partial(model.predict, prediction_type=scale, thread_count=1),
        type(model).__name__,
        names=_real_names(model.feature_names_, "{}"),
        needs=tuple(kinds.get(place, NUMBER) for place in range(len(model.feature_names_))),
        task="classification" if classifies else "regression",
        classes=labels or None,
        decide=partial(model.predict, prediction_type="Class", thread_count=1) if classifies else None,
        parameters=main_parameters(
            {"loss_function": loss, "rounds": model.tree_count_, "depth": settings.get("depth")}
            | {"learning_rate": round(settings.get("learning_rate", np.nan), 6)}
        ),
        essence=(
            model.get_leaf_values(),
            model.get_borders(),
            model.get_scale_and_bias(),
            model.feature_names_,
            labels,
        ),
    )
    if classifies and len(labels) <= 2:
        return replace(
            fitted, threshold=Threshold(1, float(model.get_metadata().get("binclass_probability_threshold", 0.5)))
        )
    return fitted
