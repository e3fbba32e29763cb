"""LightGBM's wrappers and boosters."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.values.levels import LevelIndex
from reportgen.data.values.numbers import is_missing_text
from reportgen.errors import InputError
from reportgen.models.fitted import (
    NOT_FITTED,
    NUMBER,
    Fitted,
    InputSpec,
    gain_importance,
    is_from,
    main_parameters,
    own_method,
    real_names,
    stopped_early,
)
from reportgen.models.other_jobs import other_job

_OF_VALUES = ("regression", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie")


def describe_lightgbm(model: Any) -> Fitted:
    wrapped = hasattr(model, "get_params")
    if wrapped and not model.__sklearn_is_fitted__():
        raise InputError(NOT_FITTED)
    booster = model.booster_ if wrapped else model
    stated = stated_in(booster)
    objective = stated.get("objective", "custom").split()[0]
    if objective in ("lambdarank", "rank_xendcg"):
        raise other_job("ranking", objective)
    is_classifier = hasattr(model, "predict_proba")
    if is_classifier and objective == "custom" and is_from(model.predict_proba, "lightgbm"):
        raise InputError(
            "gives raw scores and no probabilities, since it has a custom objective. "
            "Give a function that turns them into probabilities."
        )
    declared = [int(place) for place in re.findall(r"\d+", stated.get("categorical_feature", ""))]
    ranges = stated["feature_infos"].split()
    specs = tuple(
        InputSpec("levels") if place in declared or re.fullmatch(r"[-\d:]+", span) else NUMBER
        for place, span in enumerate(ranges)
    )
    best = booster.best_iteration  # LightGBM's own predict stops there, and its files end there.
    return Fitted(
        model,
        own_method(model, "predict_proba" if is_classifier else "predict", "lightgbm", num_threads=1),
        type(model).__name__ if wrapped else "LightGBM Booster",
        names=real_names(booster.feature_name(), "Column_{}"),
        specs=specs,
        task="classification" if is_classifier else _task(objective),
        classes=tuple(model.classes_.tolist()) if is_classifier and hasattr(model, "classes_") else None,
        decide=own_method(model, "predict", "lightgbm", num_threads=1) if is_classifier else None,
        parameters=main_parameters(
            {"objective": objective, "rounds": best if best > 0 else booster.current_iteration()}
            | {name: booster.params.get(name) for name in ("boosting", "learning_rate", "num_leaves", "max_depth")}
        ),
        notes=(stopped_early(best),) if best > 0 else (),
        importance=gain_importance(booster.feature_importance("gain")),
        place_levels=partial(_place_levels, specs, ranges, booster.pandas_categorical)
        if booster.pandas_categorical
        else None,
        hash_state=(booster.model_to_string().partition("\nparameters:")[0], booster.pandas_categorical),
    )


def stated_in(booster: Any) -> dict[str, str]:
    """What the booster's text says of its objective and its columns."""
    pattern = r"^\[?(objective|feature_infos|categorical_feature)(?:=|: )(.*?)\]?$"
    return dict(re.findall(pattern, booster.model_to_string(num_iteration=1), re.MULTILINE)[::-1])


def _task(objective: str) -> Literal["regression", "classification"] | None:
    """Any other objective, such as a custom one, leaves the task to the target."""
    if objective.startswith(("binary", "multiclass")):
        return "classification"
    return "regression" if objective.startswith(_OF_VALUES) else None


def _place_levels(
    specs: Sequence[InputSpec], ranges: Sequence[str], lists: Sequence[list[Any]], values: Sequence[Sequence[Any]]
) -> tuple[InputSpec, ...]:
    """LightGBM keeps the levels of its category columns in their order, but not which columns those were.

    Its own mark does not tell: an ordered category lacks it, and whole numbers can have it. But it keeps the range of
    what it saw in each column, which for a category are the codes.
    """
    typed = [place for place, each in enumerate(values) if isinstance(each, pd.Categorical)]
    filled = [[value for value in each if not is_missing_text(str(value))] for each in values]
    numbers = [pd.to_numeric(pd.Series(each, dtype=object), errors="coerce").to_numpy(float) for each in filled]

    def codes(which: int, place: int) -> Floats:
        return np.array(list(map(LevelIndex(lists[which]).find, filled[place])), dtype=float)

    def cost(which: int, place: int) -> float:
        """How much worse the column fits what the booster saw as these levels than as plain numbers."""
        span, seen = ranges[place], _seen(ranges[place])
        if (seen % 1).any() or (seen < 0).any() or (seen >= len(lists[which])).any():
            return np.inf
        unused_levels = 1 - (seen.max(initial=0) + 1) / len(lists[which])
        # Where the values leave it open, the table's own dtype settles it, then the mark, then the number of levels.
        hints = 0.05 * (place in typed) + 0.02 * (specs[place].kind == "levels") - 0.01 * unused_levels
        return _misfit(codes(which, place), span) - _misfit(numbers[place], span) - float(hints)

    costs = np.array([[cost(which, place) for place in range(len(specs))] for which in range(len(lists))])
    if len(typed) == len(lists) and np.isfinite(costs[range(len(lists)), typed]).all():
        costs[range(len(lists)), typed] -= 2
    places, from_the_end = _cheapest_rising(costs), _cheapest_rising(costs[::-1, ::-1])
    rivals = [len(specs) - 1 - place for place in reversed(from_the_end)]

    def as_seen(chosen: list[int], place: int) -> Floats:
        return codes(chosen.index(place), place) if place in chosen else numbers[place]

    in_doubt = [place for place in {*places, *rivals} if ranges[place] != "none"]
    if not places or not all(np.array_equal(as_seen(places, at), as_seen(rivals, at), True) for at in in_doubt):
        raise InputError(
            "was fitted on category columns, and the data do not show which columns those are. "
            "Give a DataFrame or Parquet file in which just those columns have a category dtype."
        )
    placed = {
        place: InputSpec("levels", tuple(levels), "category") for place, levels in zip(places, lists, strict=True)
    }
    return tuple(placed.get(place, spec) for place, spec in enumerate(specs))


def _seen(span: str) -> Floats:
    """The ends of "[0:5]", or the codes of "-1:2:0:1" without that of a missing value."""
    if span == "none":
        return np.empty(0)
    seen = np.array(span.strip("[]").split(":"), dtype=float)
    return np.nan_to_num(seen) if span.startswith("[") else seen[seen >= 0]


def _misfit(values: Floats, span: str) -> float:
    """The fraction of distinct values that lie outside what the booster saw. NaN stands for one that it cannot take."""
    seen = _seen(span)
    inside = (seen.min() <= values) & (values <= seen.max()) if len(seen) else ~np.isnan(values)
    return 1 - float(inside.mean()) if len(values) else 0.0


def _cheapest_rising(costs: Floats) -> list[int]:
    """A column for each row, each to the right of the one before, at the least total cost; the first of equals."""
    totals = costs.copy()
    for row in range(1, len(costs)):
        totals[row] += np.concatenate([[np.inf], np.minimum.accumulate(totals[row - 1])[:-1]])
    if np.isinf(totals[-1]).all():
        return []
    places = [costs.shape[1]]
    for row in totals.round(9)[::-1]:
        places.insert(0, int(row[: places[0]].argmin()))
    return places[:-1]
