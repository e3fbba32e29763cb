"""scikit-learn's estimators with their pipelines and wrappers, and any other object that has their methods."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import parameters_of
from reportgen.errors import InputError
from reportgen.models.evidence import Evidence
from reportgen.models.fitted import Fitted, InputSpec, NativeImportance, Threshold
from reportgen.models.libraries import describe_booster, describe_own
from reportgen.models.libraries.base import NOT_FITTED, is_from, main_parameters, refuse_other_jobs
from reportgen.models.libraries.scikit.equations import equation_of
from reportgen.models.libraries.scikit.memories import imprint_of, memories_of
from reportgen.models.libraries.scikit.objectives import fitted_objective, fitted_offset
from reportgen.models.libraries.scikit.pipelines import (
    VECTORISERS,
    Trace,
    is_pipeline,
    kind_of,
    layers_of,
    steps_before,
    transformed,
    working_steps,
    wrapped_estimators,
)
from reportgen.models.libraries.scikit.structure import coefficients_of


def describe_estimator(model: Any, method: str | None = None) -> Fitted:
    layers = layers_of(model)
    final = layers[-1]
    refuse_other_jobs(final)
    _refuse_unfitted(final)
    has_labels, has_probabilities = np.size(getattr(model, "classes_", ())) > 1, hasattr(model, "predict_proba")
    ranks = method == "decision_function" or (has_labels and not has_probabilities)
    if ranks and not hasattr(model, "decision_function"):
        raise InputError("gives labels but neither probabilities nor margins. Give a model or a function that does.")
    classifies = ranks or has_probabilities
    classes = getattr(model, "classes_", None) if classifies else None
    if isinstance(classes, list) and any(np.ndim(each) for each in classes):
        raise InputError("predicts several targets at once. Give a function that returns one target's probabilities.")
    booster = describe_booster(final)
    names, specs, trace = _inputs(model, layers)
    threshold, notes = _threshold(layers, ranks)
    is_regressor = any(kind.__name__ == "RegressorMixin" for kind in type(final).__mro__)
    return Fitted(
        model,
        model.decision_function if ranks else model.predict_proba if classifies else model.predict,
        type(final).__name__,
        names=names,
        specs=specs,
        task="classification" if classifies else "regression" if is_regressor else None,
        objective=None if classifies else fitted_objective(model),
        offset=None if classifies else fitted_offset(model, describe_estimator),
        classes=None if classes is None else tuple(np.asarray(classes).tolist()),
        sign=int(ranks),
        method="decision_function" if ranks else None,
        threshold=threshold or (booster.threshold if booster and not ranks else None),
        decide=getattr(model, "predict", None) if classifies else None,
        steps=tuple(name for layer in layers[:-1] for name in _step_names(layer)),
        parameters=booster.parameters if booster else main_parameters(_changed_parameters(final)),
        notes=notes + (booster.notes if booster else ()),
        importance=partial(_importance, layers, booster, trace) if trace else None,
        equation=partial(equation_of, layers, names),
        place_levels=trace.place_levels if trace and trace.unplaced and specs else None,
        memories=partial(memories_of, model, trace.read) if trace else tuple,
        imprint=partial(imprint_of, model),
        reconcile=partial(_reconcile, layers, booster) if booster else None,
    )


def _step_names(layer: Any) -> list[str]:
    return [type(step).__name__ for step in (working_steps(layer)[:-1] if is_pipeline(layer) else [layer])]


def _refuse_unfitted(final: Any) -> None:
    if kind_of(final):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(final)
        except NotFittedError:
            raise InputError(NOT_FITTED) from None


def _inputs(model: Any, layers: list[Any]) -> tuple[tuple[str, ...] | None, tuple[InputSpec, ...] | None, Trace | None]:
    """The columns that the model reads, which leaves out those that its first step drops."""
    first = next((working_steps(layer)[0] for layer in layers if is_pipeline(layer)), layers[-1])
    while is_pipeline(first):
        first = working_steps(first)[0]
    names: Any
    width: int | None
    if own := describe_own(first):
        names, width = own.names, len(own.specs or ())
    else:
        names = getattr(first if hasattr(first, "feature_names_in_") else model, "feature_names_in_", None)
        width = getattr(first, "n_features_in_", None) if names is None else len(names)
    width = 1 if kind_of(first) in VECTORISERS else width
    if width is None:
        return None, None, None
    if names is not None:
        names = _as_members_spell(model, names)
    trace = Trace([model], width, may_drop=names is not None and kind_of(first) == "ColumnTransformer")
    return None if names is None else tuple(str(names[place]) for place in trace.read), trace.specs(), trace


def _as_members_spell(model: Any, names: Sequence[str]) -> Sequence[str]:
    """An ensemble may report the names of a LightGBM in it, which has underscores where the others insist on spaces."""
    members = [working_steps(model)[0]] if is_pipeline(model) else wrapped_estimators(model)
    is_lightgbm = any(is_from(kind, "lightgbm") for kind in type(model).__mro__)
    own = () if is_lightgbm else getattr(model, "feature_names_in_", ())
    for spelling in own, *(_as_members_spell(member, names) for member in members):
        if list(spelling) != list(names) and [name.replace(" ", "_") for name in spelling] == list(names):
            return list(spelling)
    return names


def _changed_parameters(estimator: Any) -> dict[str, Any]:
    """Those that differ from the class's defaults."""
    if not hasattr(estimator, "get_params"):
        return {}
    defaults = {name: each.default for name, each in inspect.signature(type(estimator)).parameters.items()}
    given = parameters_of(estimator)
    return {name: value for name, value in given.items() if repr(value) != repr(defaults.get(name))}


def _threshold(layers: list[Any], ranks: bool) -> tuple[Threshold | None, tuple[str, ...]]:
    for layer in layers:
        if kind_of(layer) not in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
            continue
        if layer.response_method == "decision_function" and not ranks:
            return None, ("Its own threshold is not a probability, so the report cannot use it.",)
        if kind_of(layer) == "FixedThresholdClassifier":
            value, positive = layer.threshold, layer.pos_label
        else:
            value, positive = layer.best_threshold_, layer._curve_scorer._get_pos_label()
        place = 1 if positive is None else list(layer.classes_).index(positive)
        if ranks:  # For its first class, it holds the negated margin against the threshold.
            return Threshold(place, 0.0 if value == "auto" else float(value if place else -value)), ()
        return Threshold(place, 0.5 if value == "auto" else float(value)), ()
    return None, ()


def _importance(
    layers: list[Any], booster: Fitted | None, trace: Trace, rows: Any, weights: Floats
) -> NativeImportance | None:
    """What the final estimator says of its inputs, gathered by the column from which each was made."""
    final, sources = layers[-1], trace.sources(layers[-1])
    if sources is None or any(len(wrapped_estimators(layer)) > 1 for layer in layers):
        return None
    parts = {place: np.flatnonzero(sources == place) for place in range(len(trace.read))}
    if booster:
        own = booster.importance(rows, weights) if booster.importance else None
        scores = None if own is None else np.array(list(own.values.values()))
    else:
        is_of_trees = hasattr(final, "tree_") or hasattr(final, "estimators_")
        scores = getattr(final, "feature_importances_", None) if is_of_trees else None
    if scores is not None and len(scores) == len(sources):
        return NativeImportance(
            "gain" if booster else "impurity", {k: float(scores[each].sum()) for k, each in parts.items()}
        )
    if booster or not type(final).__module__.startswith("sklearn.linear_model") or not hasattr(final, "coef_"):
        return None
    rows = transformed(steps_before(layers), rows)
    rows = rows.tocsc() if hasattr(rows, "tocsc") else np.asarray(rows, dtype=float)
    slopes = coefficients_of(final)

    def coefficient(each: np.ndarray) -> float:
        terms = np.asarray(rows[:, each] @ slopes[:, each].T)
        size = np.sqrt(np.average((terms - np.average(terms, 0, weights)) ** 2, 0, weights).mean())
        return float(size * np.sign(slopes[0, each[0]]) if slopes[:, each].size == 1 else size)

    signed = frozenset(place for place, each in parts.items() if slopes[:, each].size == 1)
    return NativeImportance("coefficient", {place: coefficient(each) for place, each in parts.items()}, signed)


def _reconcile(layers: list[Any], booster: Fitted, fitted: Fitted, evidence: Evidence) -> Fitted:
    """With names it was fitted on a frame, and a sparse matrix is the user's own. Neither has lost anything."""
    if booster.reconcile and fitted.names is None and not hasattr(evidence.inputs, "tocsr"):
        inputs = transformed(steps_before(layers), deepcopy(evidence.inputs))
        booster.reconcile(booster, evidence._replace(inputs=inputs))
    return fitted
