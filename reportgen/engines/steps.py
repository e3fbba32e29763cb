"""The steps between the user's columns and the model at the end of a pipeline.

Where every step treats each column alone, each of the model's inputs depends on one feature. The steps are never
imitated: the pipeline's own objects transform the values, and only the origin of each column is worked out here.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Predictor, Unsuited, library_of
from reportgen.runtime.pickling import single_threaded

WRAPPED = {
    "GridSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "HalvingGridSearchCV": "best_estimator_",
    "HalvingRandomSearchCV": "best_estimator_",
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "FrozenEstimator": "estimator",
}
"""Wrappers that pass their input and the predictions through, and where each keeps its model."""

_ONE_FOR_ONE = {
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
}


def kind_of(thing: Any, library: str = "sklearn") -> str | None:
    """The name of an object's class, if the library defines it. A user's subclass may do anything, and has none."""
    return type(thing).__name__ if library_of(thing) == library else None


@dataclass(frozen=True, eq=False)
class Chain:
    """A predictor taken apart."""

    predictor: Predictor
    sample: Floats
    """Some real rows."""
    steps: tuple[Any, ...]
    model: Any
    inverses: tuple[Callable[[Floats], Floats], ...]
    """What undoes each transform of the target, innermost first."""

    @classmethod
    def of(cls, predictor: Predictor, sample: Floats) -> Chain:
        model, steps, inverses = predictor.estimator, [], []
        while True:
            kind = kind_of(model)
            if kind == "Pipeline":
                *before, model = (step for _, step in model.steps)
                steps += before
            elif kind == "TransformedTargetRegressor":
                inverses.append(model.transformer_.inverse_transform)
                model = model.regressor_
            elif kind in WRAPPED and hasattr(model, WRAPPED[kind]):
                model = getattr(model, WRAPPED[kind])
            else:
                return cls(predictor, sample, tuple(filter(_acts, steps)), model, tuple(reversed(inverses)))

    def table(self, rows: Floats) -> Any:
        """What the model at the end receives."""
        table = self.predictor.to_input(rows)
        with single_threaded():
            for step in self.steps:
                table = step.transform(table)
        return table

    @cached_property
    def features(self) -> Ints:
        """For each column of that table, the subject's feature that it comes from."""
        origins, given = np.array(self.predictor.columns), self.predictor.to_input(self.sample)
        fitted_on = getattr(self.steps[0], "feature_names_in_", None) if self.steps else None
        if fitted_on is not None and hasattr(given, "columns"):
            # A first step that picks its columns by name need not be given those that it drops.
            by_name = dict(zip(given.columns, origins, strict=True))
            origins = np.array([by_name.get(name, -1) for name in fitted_on])
        for step in self.steps:
            origins = origins_after(step, origins)
        return origins


def _acts(step: Any) -> bool:
    return step is not None and step != "passthrough"


def origins_after(step: Any, origins: Ints) -> Ints:
    """The origin of each column that a step puts out, given those of the columns that it takes."""
    kind = kind_of(step)
    if not _acts(step) or kind in _ONE_FOR_ONE or (kind == "FunctionTransformer" and _is_elementwise(step.func)):
        return origins
    match kind:
        case "Pipeline":
            for _, inner in step.steps:
                origins = origins_after(inner, origins)
            return origins
        case "FrozenEstimator":
            return origins_after(step.estimator, origins)
        case "FeatureUnion":
            return np.concatenate(
                [origins_after(inner, origins) for _, inner in step.transformer_list if inner != "drop"]
            )
        case "ColumnTransformer":
            parts = [(inner, step._transformer_to_input_indices.get(name)) for name, inner, _ in step.transformers_]
            return np.concatenate(
                [origins_after(inner, origins[cut]) for inner, cut in parts if inner != "drop" and cut]
            )
        case "SimpleImputer":
            never_seen = step.statistics_ != step.statistics_
            filled = origins if step.keep_empty_features else origins[~never_seen]
            return np.concatenate([filled, origins_after(step.indicator_, origins)]) if step.add_indicator else filled
        case "MissingIndicator":
            return origins[step.features_]
        case "OneHotEncoder":
            return origins.repeat(step._n_features_outs)
        case "KBinsDiscretizer":
            return origins if step.encode == "ordinal" else origins.repeat(step.n_bins_)
        case "SplineTransformer" | "TargetEncoder":
            return origins.repeat(len(step.get_feature_names_out()) // len(origins))
    if kind and hasattr(step, "get_support"):
        return origins[step.get_support()]
    raise Unsuited(f"the step {type(step).__name__} is not known to treat each column alone")


def _is_elementwise(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and function.signature is None)
