"""Following each column through a scikit-learn pipeline, to the step that says what it must hold."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Ints
from reportgen.engines.base import Unsuited
from reportgen.engines.steps import WRAPPED, kind_of, origins_after
from reportgen.models.boosters import describe_booster
from reportgen.models.fitted import NUMBER, InputSpec

_WRAPPERS = WRAPPED | {
    "TransformedTargetRegressor": "regressor_",
    "SelfTrainingClassifier": "estimator_",
    "VotingClassifier": "estimators_",
    "VotingRegressor": "estimators_",
    "StackingClassifier": "estimators_",
    "StackingRegressor": "estimators_",
    "OneVsRestClassifier": "estimators_",
}
"""Where each wrapper keeps the fitted estimators to which it hands its input unchanged, whatever it predicts."""


def is_pipeline(estimator: Any) -> bool:
    return any(
        kind.__module__ == "sklearn.pipeline" and kind.__name__ == "Pipeline" for kind in type(estimator).__mro__
    )


def working_steps(pipeline: Any) -> list[Any]:
    """The steps that have a part in predicting, which a resampler has not."""
    steps = (step for _, step in pipeline.steps)
    return [
        step for step in steps if step is not None and not isinstance(step, str) and not hasattr(step, "fit_resample")
    ]


def wrapped_estimators(estimator: Any) -> list[Any]:
    kind = kind_of(estimator)
    if kind == "CalibratedClassifierCV":
        return [each.estimator for each in getattr(estimator, "calibrated_classifiers_", ())]
    if kind in _WRAPPERS and (found := getattr(estimator, _WRAPPERS[kind], None)) is not None:
        return list(found) if _WRAPPERS[kind] == "estimators_" else [found]
    if kind == "FixedThresholdClassifier" and hasattr(estimator.estimator, "classes_"):
        return [estimator.estimator]
    return []


class Slot(NamedTuple):
    """A column somewhere along the pipeline."""

    source: int
    """The model's input from which it was made, or -1 if from several."""
    raw: bool = True
    """It still holds the table's own values."""


Slots = list[Slot] | None


class Trace:
    """What a model expects of each of its inputs."""

    def __init__(self, model: Any, width: int, *, may_drop: bool) -> None:
        self._asked: defaultdict[int, list[InputSpec]] = defaultdict(list)
        self._imputed: dict[int, Any] = {}
        self._reaching: dict[int, list[Slot]] = {}
        self.unplaced: list[tuple[list[Slot], Callable[[Sequence[Sequence[Any]]], tuple[InputSpec, ...]]]] = []
        self._follow(model, [Slot(place) for place in range(width)])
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
            return NUMBER if asked and all(spec.kind == "number" for spec in asked) else InputSpec()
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

    def _follow(self, step: Any, slots: Slots) -> Slots:
        """The columns that come out of a step, or None where that is unknown."""
        if slots is None or step is None or isinstance(step, str):
            return [] if step == "drop" else slots
        self._reaching[id(step)] = slots
        if is_pipeline(step):
            for each in working_steps(step):
                slots = self._follow(each, slots)
            return slots
        if inner := wrapped_estimators(step):
            outs = [self._follow(each, slots) for each in inner]
            return outs[0] if kind_of(step) == "FrozenEstimator" else None
        if booster := describe_booster(step):
            if booster.place_levels:
                self.unplaced.append((slots, booster.place_levels))
            self._ask(slots, booster.specs or ())
            return None
        match kind_of(step):
            case "ColumnTransformer":
                return self._route(step, slots)
            case "FeatureUnion":
                outs = [self._follow(each, slots) for _, each in step.transformer_list]
                return None if None in outs else [slot for out in outs for slot in out or ()]
            case "SimpleImputer":
                return self._impute(step, slots)
            case "OneHotEncoder" | "OrdinalEncoder" | "TargetEncoder":
                return _made_of(self._ask(slots, _encoded(step)), step)
            case "FunctionTransformer" if step.func is None:
                return slots
            case "FunctionTransformer" if isinstance(step.func, np.ufunc):
                return self._ask(slots, [NUMBER] * len(slots))
        if not _takes_numbers(step):
            self._ask(slots, [InputSpec()] * len(slots))
            return None
        return _made_of(self._ask(slots, _own_categories(step) or [NUMBER] * len(slots)), step)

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
        made = _made_of(slots, step) or []
        filled = len(made) - (len(step.indicator_.features_) if step.add_indicator else 0)
        return made[:filled] + [Slot(slot.source, raw=False) for slot in made[filled:]]


def _takes_numbers(step: Any) -> bool:
    kind = kind_of(step)
    if kind is None or kind.startswith(("Dummy", "FunctionTransformer", "MissingIndicator")):
        return False
    return "feature_extraction" not in type(step).__module__ and not is_pipeline(getattr(step, "estimator", None))


def _encoded(encoder: Any) -> list[InputSpec]:
    def spec(fitted: np.ndarray) -> InputSpec:
        levels = fitted.tolist()
        markers = tuple(filter(pd.isna, levels))
        missing = markers[-1] if markers else "" if "" in levels else np.nan
        known = tuple(level for level in levels if not pd.isna(level))
        return InputSpec("levels", known, "object" if fitted.dtype == object else "plain", missing, markers=markers)

    return list(map(spec, encoder.categories_))


def _own_categories(estimator: Any) -> list[InputSpec] | None:
    """For the trees that split on levels, and encode those columns themselves."""
    marked, preprocessor = getattr(estimator, "is_categorical_", None), getattr(estimator, "_preprocessor", None)
    if marked is None or preprocessor is None:
        return None
    encoder = next(each for each in preprocessor.named_transformers_.values() if hasattr(each, "categories_"))
    specs = iter(_encoded(encoder))
    return [next(specs) if is_marked else NUMBER for is_marked in marked]


def _made_of(slots: list[Slot], step: Any) -> Slots:
    """The columns that a step makes of these, where it treats each alone."""
    try:
        return [slots[place] for place in origins_after(step, np.arange(len(slots)))]
    except Unsuited:
        return None
