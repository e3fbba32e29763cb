"""All that is known of each library, and which one a model belongs to."""

from typing import Any

from reportgen.errors import InputError
from reportgen.models.fitted import Fitted
from reportgen.models.libraries import catboost, glum, lightgbm, xgboost
from reportgen.models.libraries.base import NOT_FITTED, BoosterLibrary, is_from, other_job, refuse_other_jobs

BOOSTERS: dict[str, BoosterLibrary] = {"lightgbm": lightgbm, "xgboost": xgboost, "catboost": catboost}


def describe_model(model: Any, model_name: str) -> Fitted:
    method, owner = getattr(model, "__name__", None), getattr(model, "__self__", None)
    gives_scores = method in ("decision_function", "score") and hasattr(owner, "decision_function")
    if owner is not None and (gives_scores or method in ("predict", "predict_proba")):
        model = owner  # The model itself knows its columns and classes.
    try:
        return _described(model, method)
    except InputError as error:
        raise InputError(f"The model {model_name!r} {error}") from None


def describe_booster(model: Any) -> Fitted | None:
    """None unless the model's class descends from a booster's."""
    kinds = type(model).__mro__ if hasattr(model, "predict") else ()
    for name, library in BOOSTERS.items():
        if own := [kind.__name__ for kind in kinds if is_from(kind, name)]:
            refuse_other_jobs(model)
            if any(each.endswith("Ranker") for each in own):
                raise other_job("ranking", type(model).__name__)
            if hasattr(model, "__sklearn_is_fitted__") and not model.__sklearn_is_fitted__():
                raise InputError(NOT_FITTED)
            return library.describe(model)
    return None


def describe_own(model: Any) -> Fitted | None:
    """For a model with scikit-learn's methods whose own library knows more of it: a booster, a GLM or a GAM."""
    from reportgen.models.libraries import interpret, pygam  # The trial of a file does without these.

    if interpret.is_ebm(model):
        return interpret.describe(model)
    if pygam.is_gam(model):
        return pygam.describe(model)
    return glum.describe(model) if glum.is_glm(model) else describe_booster(model)


def _described(model: Any, method: str | None = None) -> Fitted:
    # The trial of a file does without these.
    from reportgen.models.libraries import mlflow, onnx, optbinning, scikit, statsmodels

    if isinstance(model, type):
        raise InputError(f"is the class {model.__name__}. Give a fitted instance of it.")
    refuse_other_jobs(model)
    library = type(model).__module__.partition(".")[0]
    if library == "onnxruntime" or isinstance(model, onnx.Graph):
        return onnx.describe_onnx(model)
    if optbinning.is_scorecard(model):
        return optbinning.describe_scorecard(model, method)
    if library == "statsmodels":
        return statsmodels.describe_statsmodels(model)
    if mlflow.is_loaded(model):
        return mlflow.describe_pyfunc(model, _described)
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return (method != "decision_function" and describe_own(model)) or scikit.describe_estimator(model, method)
    if callable(model):
        return Fitted(model, model, "function")
    raise InputError(
        f"is a {type(model).__name__}, which cannot predict. "
        "Give a fitted model or a function, or name the model in a Python file as file.py:name."
    )
