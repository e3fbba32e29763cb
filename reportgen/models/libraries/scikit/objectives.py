"""What a regressor with scikit-learn's methods was fitted for, through its pipelines and wrappers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reportgen.models.fitted import Fitted, Offset
from reportgen.models.libraries import describe_own, xgboost
from reportgen.models.libraries.base import is_from, objective_of
from reportgen.models.libraries.scikit.pipelines import kind_of, layers_of, wrapped_estimators


def fitted_objective(model: Any) -> str | None:
    *wrappers, final = layers_of(model)
    objective = _own_objective(final)
    for wrapper in reversed(wrappers):
        if objective and kind_of(wrapper) == "TransformedTargetRegressor":
            objective = _transformed_back(objective, wrapper.transformer_)
    return objective


def fitted_offset(model: Any, describe: Callable[[Any], Fitted]) -> Offset | None:
    """scikit-learn has no offsets. Its way is to fit the rate with the exposure as weight, which comes to the same."""
    *wrappers, final = layers_of(model)
    if (own := describe_own(final)) is None:
        is_of_rates = str(fitted_objective(model)).startswith(("poisson", "gamma", "tweedie"))
        return Offset(was_used=False) if is_of_rates and kind_of(final) and not wrapped_estimators(final) else None
    if own.offset is None or any(kind_of(each) == "TransformedTargetRegressor" for each in wrappers):
        return None
    at_zero = own.offset.at_zero and partial(xgboost.described_at_zero_offset, model, describe, final)
    return own.offset._replace(at_zero=at_zero)


def _own_objective(model: Any) -> str | None:
    if own := describe_own(model):
        return own.objective
    kinds = {kind.__name__ for kind in type(model).__mro__ if is_from(kind, "sklearn")}
    if kinds & {"VotingRegressor", "BaggingRegressor"}:
        members = set(map(fitted_objective, model.estimators_)) - {None}
        return "squared" if len(members) > 1 else next(iter(members), None)
    if "StackingRegressor" in kinds:
        return fitted_objective(model.final_estimator_)
    if "DummyRegressor" in kinds:  # A constant is a yardstick for any model.
        return objective_of("quantile", levels=model.quantile) if model.strategy == "quantile" else None
    if not any(is_from(kind, "sklearn") and hasattr(kind, "predict") for kind in type(model).__mro__):
        return None
    named = (loss for loss in ("poisson", "gamma", "tweedie", "quantile") if f"{loss.title()}Regressor" in kinds)
    loss = next(named, None) or getattr(model, "loss", None) or getattr(model, "criterion", "")
    level = getattr(model, "quantile", getattr(model, "alpha", None))
    return objective_of(str(loss), power=getattr(model, "power", None), levels=level)


def _transformed_back(objective: str, transformer: Any) -> str:
    """A quantile outlasts any rising transform, and a deviance only a change of units."""
    points = np.array([0.25, 0.5, 0.75])
    values = np.ravel(transformer.inverse_transform(points[:, None]))
    if objective.startswith("quantile"):
        levels = np.array(objective.partition(":")[2].split(","), dtype=float)
        return objective_of("quantile", levels=1 - levels) if values[0] > values[-1] else objective
    return objective if values[0] > 0 and np.allclose(values / values[0], points / points[0]) else "squared"
