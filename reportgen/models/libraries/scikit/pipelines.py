"""Following each column through a scikit-learn pipeline, to the step that says what it must hold, and on to the end."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Ints
from reportgen.engines.base import library_of
from reportgen.models.fitted import NUMBER, InputSpec
from reportgen.models.libraries import describe_booster
from reportgen.runtime.pickling import single_threaded

TRANSPARENT = {
    **dict.fromkeys(("GridSearchCV", "RandomizedSearchCV"), "best_estimator_"),
    **dict.fromkeys(("HalvingGridSearchCV", "HalvingRandomSearchCV"), "best_estimator_"),
    **dict.fromkeys(("FixedThresholdClassifier", "TunedThresholdClassifierCV"), "estimator_"),
    "FrozenEstimator": "estimator",
}
"""Wrappers that pass their input and the predictions through, and where each keeps its model."""
_WRAPPERS = TRANSPARENT | {
    **dict.fromkeys(("VotingClassifier", "VotingRegressor", "OneVsRestClassifier"), "estimators_"),
    **dict.fromkeys(("StackingClassifier", "StackingRegressor"), "estimators_"),
    "TransformedTargetRegressor": "regressor_",
    "SelfTrainingClassifier": "estimator_",
}
"""Where each wrapper keeps the fitted estimators to which it hands its input unchanged, whatever it predicts."""
SCALERS = {"MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"}
_ONE_FOR_ONE = SCALERS | {"Binarizer", "OrdinalEncoder", "PowerTransformer", "QuantileTransformer"}
VECTORISERS = ("CountVectorizer", "TfidfVectorizer", "HashingVectorizer")


def kind_of(thing: Any) -> str | None:
    """The name of an object's class, if scikit-learn defines it. A user's subclass may do anything, and has none."""
    return type(thing).__name__ if library_of(thing) == "sklearn" else None


def is_pipeline(estimator: Any) -> bool:
    return any((kind.__module__, kind.__name__) == ("sklearn.pipeline", "Pipeline") for kind in type(estimator).__mro__)


def working_steps(pipeline: Any) -> list[Any]:
    """The steps that have a part in predicting, which a resampler has not."""
    steps = (step for _, step in pipeline.steps if step is not None and not isinstance(step, str))
    return [step for step in steps if not hasattr(step, "fit_resample")]


def wrapped_estimators(estimator: Any) -> list[Any]:
    kind = kind_of(estimator)
    if kind == "CalibratedClassifierCV":
        return [each.estimator for each in getattr(estimator, "calibrated_classifiers_", ())]
    if kind in _WRAPPERS and (found := getattr(estimator, _WRAPPERS[kind], None)) is not None:
        return list(found) if _WRAPPERS[kind] == "estimators_" else [found]
    if kind == "FixedThresholdClassifier" and hasattr(estimator.estimator, "classes_"):
        return [estimator.estimator]
    return []


def layers_of(model: Any) -> list[Any]:
    """The model and, from the outside in, what it wraps, down to the estimator that does the work."""
    if is_pipeline(model):
        return [model, *layers_of(model.steps[-1][1])]
    inner = wrapped_estimators(model)
    is_wrapper = len(inner) == 1 or (inner and kind_of(model) == "CalibratedClassifierCV")
    return [model, *layers_of(inner[0])] if is_wrapper else [model]


def steps_before(layers: Sequence[Any]) -> list[Any]:
    return [step for layer in layers if is_pipeline(layer) for step in working_steps(layer)[:-1]]


def transformed(steps: Sequence[Any], table: Any) -> Any:
    with single_threaded():
        for step in steps:
            table = step.transform(table)
    return table


class Slot(NamedTuple):
    """A column somewhere along the pipeline."""

    source: int
    """The model's input from which it was made, or -1 if from several."""
    raw: bool = True
    """It still holds the table's own values."""


Slots = list[Slot] | None


class Trace:
    """What some steps expect of each of their inputs, and which columns they make of those."""

    def __init__(self, steps: Sequence[Any], width: int, *, may_drop: bool = False) -> None:
        self._asked: defaultdict[int, list[InputSpec]] = defaultdict(list)
        self._imputed: dict[int, Any] = {}
        self._reaching: dict[int, list[Slot]] = {}
        self.unplaced: list[tuple[list[Slot], Callable[[Sequence[Sequence[Any]]], tuple[InputSpec, ...]]]] = []
        self._follow_each(steps, [Slot(place) for place in range(width)])
        self.read = [place for place in range(width) if not may_drop or place in self._asked or place in self._imputed]
        """The places of the inputs that some step reads."""

    def specs(self) -> tuple[InputSpec, ...]:
        return tuple(map(self._spec, self.read))

    def place_levels(self, values: Sequence[Sequence[Any]]) -> tuple[InputSpec, ...]:
        specs, by_source = dict(zip(self.read, self.specs(), strict=True)), dict(zip(self.read, values, strict=True))
        for slots, place in self.unplaced:
            placed = place([by_source[slot.source] if slot.raw else () for slot in slots])
            specs |= {slot.source: spec for slot, spec in zip(slots, placed, strict=True) if slot.raw and spec.levels}
        return tuple(specs.values())

    def sources(self, estimator: Any) -> Ints | None:
        """For each column that reaches an estimator, its source's place among those read; None if any has several."""
        slots = self._reaching.get(id(estimator))
        if slots is None or any(slot.source < 0 for slot in slots):
            return None
        return np.searchsorted(self.read, [slot.source for slot in slots])

    def _spec(self, source: int) -> InputSpec:
        asked = self._asked.get(source, [])
        of_levels = [spec for spec in asked if spec.kind == "levels"]
        if not of_levels:
            is_number = asked and all(spec.kind == "number" for spec in asked)
            return NUMBER if is_number else InputSpec(is_text=any(spec.is_text for spec in asked))
        spec = next((spec for spec in of_levels if spec.holder in ("category", "text")), of_levels[0])
        if spec.holder in ("category", "text"):
            return spec
        spec = replace(spec, markers=max((each.markers for each in of_levels), key=len))
        levels = [level for each in of_levels for level in each.levels]
        marker = self._imputed.get(source, np.nan)
        if pd.isna(marker):
            # An imputer of NaN passes None on, and an encoder behind it then knows that as a level.
            missing = None if spec.missing is None else self._imputed.get(source, spec.missing)
            return replace(spec, levels=tuple(dict.fromkeys(levels)), missing=missing)
        return replace(spec, levels=tuple(dict.fromkeys([*levels, marker])), missing=marker)

    def _ask(self, slots: list[Slot], specs: Sequence[InputSpec]) -> list[Slot]:
        for slot, spec in zip(slots, specs, strict=True):
            if slot.raw:
                self._asked[slot.source].append(spec)
        return [Slot(slot.source, raw=False) for slot in slots]

    def _follow_each(self, steps: Sequence[Any], slots: Slots) -> Slots:
        for step in steps:
            slots = self._follow(step, slots)
        return slots

    def _follow(self, step: Any, slots: Slots) -> Slots:
        """The columns that come out of a step, or None where that is unknown."""
        if slots is None or step is None or isinstance(step, str):
            return [] if step == "drop" else slots
        self._reaching[id(step)], kind, inner = slots, kind_of(step), wrapped_estimators(step)
        if is_pipeline(step):
            return self._follow_each(working_steps(step), slots)
        if inner:
            outs = [self._follow(each, slots) for each in inner]
            return outs[0] if kind == "FrozenEstimator" else None
        if booster := describe_booster(step):
            if booster.place_levels:
                self.unplaced.append((slots, booster.place_levels))
            self._ask(slots, booster.specs or ())
            return None
        match kind:
            case "ColumnTransformer":
                return self._route(step, slots)
            case "FeatureUnion":
                outs = [self._follow(each, slots) for _, each in step.transformer_list]
                return None if None in outs else [slot for out in outs for slot in out or ()]
            case "SimpleImputer":
                return self._impute(step, slots)
            case "TfidfTransformer" if len({slot.source for slot in slots}) == 1:
                return slots
            case "FunctionTransformer" if step.func is None:
                return slots
        asked, origins = self._ask(slots, _expected_by(step, len(slots))), _origins(step, np.arange(len(slots)))
        return None if origins is None else [asked[place] for place in origins]

    def _route(self, step: Any, slots: list[Slot]) -> list[Slot]:
        routed: list[Slot] = []
        for name, transformer, _ in step.transformers_:
            places, width = step._transformer_to_input_indices[name], len(range(10**9)[step.output_indices_[name]])
            out = self._follow(transformer, [slots[place] for place in places]) if len(places) else []
            if out is None or len(out) != width:
                out = [Slot(slots[places[0]].source if len(places) == 1 else -1, raw=False)] * width
            routed += out
        return routed

    def _impute(self, step: Any, slots: list[Slot]) -> list[Slot]:
        for slot in filter(lambda slot: slot.raw, slots):
            self._imputed.setdefault(slot.source, step.missing_values)
        if step.strategy in ("mean", "median"):
            slots = self._ask(slots, [NUMBER] * len(slots))
        kept = step.keep_empty_features | (step.statistics_ == step.statistics_)
        indicated = step.indicator_.features_ if step.add_indicator else ()
        return [*compress(slots, kept), *(Slot(slots[place].source, raw=False) for place in indicated)]


def _expected_by(step: Any, width: int) -> list[InputSpec]:
    kind = kind_of(step)
    if kind in ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"):
        return _encoded(step)
    if kind == "FunctionTransformer":
        return [NUMBER if isinstance(step.func, np.ufunc) else InputSpec()] * width
    if kind in VECTORISERS:
        return [InputSpec(is_text=True)] * width
    takes_any = "feature_extraction" in type(step).__module__ or is_pipeline(getattr(step, "estimator", None))
    if takes_any or kind is None or kind.startswith(("Dummy", "MissingIndicator")):
        return [InputSpec()] * width
    if getattr(step, "is_categorical_", None) is None or getattr(step, "_preprocessor", None) is None:
        return [NUMBER] * width
    # These trees split on levels, and encode those columns themselves.
    encoder = next(each for each in step._preprocessor.named_transformers_.values() if hasattr(each, "categories_"))
    specs = iter(_encoded(encoder))
    return [next(specs) if is_marked else NUMBER for is_marked in step.is_categorical_]


def _encoded(encoder: Any) -> list[InputSpec]:
    def spec(fitted: np.ndarray) -> InputSpec:
        levels = fitted.tolist()
        markers = tuple(filter(pd.isna, levels))
        missing = markers[-1] if markers else "" if "" in levels else np.nan
        known = tuple(level for level in levels if not pd.isna(level))
        return InputSpec("levels", known, "object" if fitted.dtype == object else "plain", missing, markers=markers)

    return list(map(spec, encoder.categories_))


def _origins(step: Any, places: Ints) -> Ints | None:
    """The place from which each of a step's outputs is made, if it is known to treat each column alone."""
    match kind := kind_of(step):
        case "FunctionTransformer":
            return places if isinstance(step.func, np.ufunc) and step.func.signature is None else None
        case "MissingIndicator":
            return places[step.features_]
        case "OneHotEncoder":
            return places.repeat(step._n_features_outs)
        case "KBinsDiscretizer":
            return places if step.encode == "ordinal" else places.repeat(step.n_bins_)
        case "CountVectorizer" | "TfidfVectorizer" if len(places) == 1:
            return places.repeat(len(step.vocabulary_))
        case "SplineTransformer" | "TargetEncoder":
            return places.repeat(len(step.get_feature_names_out()) // len(places))
    if kind and hasattr(step, "get_support"):
        return places[step.get_support()]
    return places if kind in _ONE_FOR_ONE else None
