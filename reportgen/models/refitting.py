"""Fitting a model again, as it was fitted, on other rows."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any

from reportgen.arrays import Floats
from reportgen.engines.base import library_of
from reportgen.errors import InputError
from reportgen.models.fitted import Fitted
from reportgen.models.libraries import BOOSTERS, describe_model, lightgbm
from reportgen.models.libraries.scikit.pipelines import TRANSPARENT, is_pipeline, kind_of, layers_of
from reportgen.models.libraries.statsmodels import refit_statsmodels
from reportgen.runtime.pickling import single_threaded

Refit = Callable[..., Fitted]
"""From a model's inputs, its own labels or values, any weights, and by keyword any offset."""

_OFFSET_ARGUMENTS = {"lightgbm": "init_score", "xgboost": "base_margin", "catboost": "baseline", "glum": "offset"}

_WAY_OUT = "Give an estimator with scikit-learn's interface or a statsmodels result, or audit it on held-out rows."


def cannot_refit(model_name: str, why: str) -> InputError:
    return InputError(f"--cv refits every model, and {model_name!r} cannot be refitted: {why}. {_WAY_OUT}")


def offset_argument(fitted: Fitted) -> str | None:
    """The keyword by which its fit may have been given an offset. statsmodels keeps that, and needs none."""
    may_have_one = fitted.offset is not None and fitted.offset.was_used is not False
    return _OFFSET_ARGUMENTS.get(library_of(layers_of(fitted.estimator)[-1])) if may_have_one else None


def refitter(fitted: Fitted, model_name: str, seed: int) -> Refit:
    if library_of(fitted.estimator) == "statsmodels":
        return partial(refit_statsmodels, fitted.estimator)
    if not all(hasattr(fitted.estimator, method) for method in ("fit", "get_params")):
        raise cannot_refit(model_name, f"it is a {fitted.family}, which does not tell how it was fitted")
    from sklearn.base import clone

    model = fitted.estimator
    if any(library_of(part) in BOOSTERS for part in _parts(model)):
        model = deepcopy(model)
        for part in _parts(model):
            if library := BOOSTERS.get(library_of(part)):
                part.__sklearn_clone__ = partial(library.unfitted, part)
    try:
        template = clone(model)
    except Exception as error:
        raise cannot_refit(model_name, f"scikit-learn cannot clone it ({type(error).__name__})") from error
    frozen = {id(part) for part in _parts(model)}  # Only a frozen estimator is its own clone.
    for part in _parts(template):
        if id(part) in frozen and hasattr(part, "predict"):
            raise cannot_refit(model_name, "it holds a frozen estimator, which has seen the held-out folds")
        if id(part) not in frozen and part.get_params(deep=False).get("random_state", 0) is None:
            part.set_params(random_state=seed % 2**32)
    final = layers_of(fitted.estimator)[-1]
    arguments = lightgbm.fit_arguments(final) if library_of(final) == "lightgbm" else {}

    def refit(inputs: Any, target: Any, weights: Floats | None, **offset: Floats) -> Fitted:
        unfitted, given = clone(template), arguments | offset | ({} if weights is None else {"sample_weight": weights})
        with single_threaded():
            unfitted.fit(inputs, target, **{_route(template) + name: each for name, each in given.items()})
        return describe_model(getattr(unfitted, fitted.method) if fitted.method else unfitted, model_name)

    return refit


def _parts(model: Any) -> Iterator[Any]:
    """The model and every estimator within it."""
    yield model
    inner = model.get_params(deep=True).values()
    yield from (each for each in inner if hasattr(each, "get_params") and not isinstance(each, type))


def _route(model: Any) -> str:
    """The prefix that takes an argument of fit to the final estimator."""
    if is_pipeline(model):
        name, last = model.steps[-1]
        return f"{name}__{_route(last)}"
    if kind_of(model) == "TransformedTargetRegressor":
        return _route(model.regressor)
    return _route(model.estimator) if kind_of(model) in TRANSPARENT else ""
