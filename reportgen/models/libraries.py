"""Which library a model belongs to."""

from typing import Any

from reportgen.errors import InputError
from reportgen.models import boosters, scikit
from reportgen.models.fitted import Fitted
from reportgen.models.mlflow import describe_pyfunc
from reportgen.models.onnx import Graph, describe_onnx
from reportgen.models.other_jobs import refuse_other_jobs
from reportgen.models.statsmodels import describe_statsmodels


def describe_model(model: Any, model_name: str) -> Fitted:
    if getattr(model, "__name__", None) in ("predict", "predict_proba") and hasattr(model, "__self__"):
        model = model.__self__  # The model itself knows its columns and classes.
    try:
        return _described(model)
    except InputError as error:
        raise InputError(f"The model {model_name!r} {error}") from None


def _described(model: Any) -> Fitted:
    if isinstance(model, type):
        raise InputError(f"is the class {model.__name__}. Give a fitted instance of it.")
    refuse_other_jobs(model)
    library = type(model).__module__.partition(".")[0]
    if library == "onnxruntime" or isinstance(model, Graph):
        return describe_onnx(model)
    if library == "statsmodels":
        return describe_statsmodels(model)
    if library == "mlflow" and hasattr(model, "metadata"):
        return describe_pyfunc(model, _described)
    if booster := boosters.describe_booster(model):
        return booster
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return scikit.describe_estimator(model)
    if callable(model):
        return Fitted(model, model, "function")
    raise InputError(
        f"is a {type(model).__name__}, which cannot predict. "
        "Give a fitted model or a function, or name the model in a Python file as file.py:name."
    )
