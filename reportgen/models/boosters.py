"""LightGBM, XGBoost and CatBoost, as wrappers and as bare boosters."""

from typing import Any

from reportgen.models.catboost import describe_catboost
from reportgen.models.fitted import Fitted, is_from
from reportgen.models.lightgbm import describe_lightgbm
from reportgen.models.other_jobs import refuse_other_jobs
from reportgen.models.xgboost import describe_xgboost

_DESCRIBERS = {"lightgbm": describe_lightgbm, "xgboost": describe_xgboost, "catboost": describe_catboost}


def booster_library(model: Any) -> str | None:
    """The library from whose boosters the model's class descends."""
    kinds = type(model).__mro__ if hasattr(model, "predict") else ()
    return next((library for library in _DESCRIBERS if any(is_from(kind, library) for kind in kinds)), None)


def describe_booster(model: Any) -> Fitted | None:
    if library := booster_library(model):
        refuse_other_jobs(model)
        return _DESCRIBERS[library](model)
    return None
