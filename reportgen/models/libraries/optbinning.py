"""optbinning's Scorecard. Its probabilities allow the fuller audit, so its points serve only when asked for."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Predictor
from reportgen.engines.structure import Chain, Linear
from reportgen.errors import InputError
from reportgen.formatting import number, unmarked
from reportgen.models.fitted import NUMBER, Fitted, InputSpec
from reportgen.models.libraries.base import NOT_FITTED, is_from, main_parameters
from reportgen.models.libraries.scikit.structure import linear_reader
from reportgen.record.schema import MISSING
from reportgen.subject.equation import Characteristic, Scorecard

_ENDING = {"Special": "(special codes)", "Missing": MISSING}


def is_scorecard(model: Any) -> bool:
    return is_from(type(model), "optbinning") and type(model).__name__ == "Scorecard"


def describe_scorecard(card: Any, method: str | None) -> Fitted:
    """`method` is the one that the user gave in place of the card."""
    if not card._is_fitted:
        raise InputError(NOT_FITTED)
    names = tuple(card.binning_process_.variable_names)
    scaling = {"scaling_method": card.scaling_method, "rounding": card.rounding} | (card.scaling_method_params or {})
    common = Fitted(
        card,
        card.predict,
        "Scorecard",
        names=tuple(map(str, names)),
        specs=tuple(_spec(card.binning_process_.get_binned_variable(name)) for name in names),
        task="regression",
        parameters=main_parameters(scaling),
        equation=partial(_stated, card),
    )
    if not hasattr(card.estimator_, "classes_"):
        return replace(common, predict=card.score) if method == "score" else common
    common = replace(
        common, task="classification", classes=tuple(card.estimator_.classes_.tolist()), decide=card.predict
    )
    falls = card.scaling_method is not None and not card.reverse_scorecard
    points = replace(common, predict=card.score, sign=-1 if falls else 1, method="score")
    if method == "decision_function":
        return replace(common, predict=card.decision_function, sign=1, method=method)
    if method == "score" or not hasattr(card.estimator_, "predict_proba"):
        return points
    return replace(common, predict=card.predict_proba, points=points)


def _stated(card: Any) -> Scorecard:
    """Each variable ends in bins for special codes and for missing values. The former go where it has no such codes."""
    characteristics, places = [], []
    for name, lines in card.table().groupby("Variable", sort=False):
        binning = card.binning_process_.get_binned_variable(name)
        texts = [_ENDING.get(each, f"({each})") if isinstance(each, str) else None for each in lines["Bin"]]
        if binning.dtype != "categorical":
            texts[: len(binning.splits) + 1] = _ranges(binning.splits)
        else:
            texts[-1] = "(missing or unseen)"
        kept = np.flatnonzero([binning.special_codes is not None or each != _ENDING["Special"] for each in texts])
        points = lines["Points"].to_numpy(float)[kept]
        characteristics.append(Characteristic(str(name), [texts[at] for at in kept], points))
        places.append(kept)

    def bins_of(table: Any) -> Ints:
        bins = card._transform(table, "indices", "empirical", "empirical")
        # A level that it has never seen has the index −1, by which its score takes the points of the last bin.
        own = (bins[each.name] % (kept[-1] + 1) for each, kept in zip(characteristics, places, strict=True))
        return np.column_stack(list(map(np.searchsorted, places, own)))

    return Scorecard(bins_of, characteristics, float(card.intercept_))


def _ranges(splits: Floats) -> list[str]:
    """Its own texts have two decimals, however small the numbers."""
    if not (ends := [unmarked(number(each, 6), np.abs(splits).max()) for each in splits]):
        return ["any number"]
    return [f"under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends)), f"{ends[-1]} or more"]


def _spec(binning: Any) -> InputSpec:
    if binning.dtype != "categorical":
        return NUMBER
    special = binning.special_codes.values() if isinstance(binning.special_codes, dict) else [binning.special_codes]
    groups = [*binning.splits, *(each for each in special if each is not None)]
    return InputSpec("levels", tuple(level for group in groups for level in np.ravel(group).tolist()), "object")


def take_apart(predictor: Predictor, rows: Floats) -> Chain:
    """Points are a sum over the variables, and so are the log-odds."""
    card = predictor.estimator
    width = len(card.binning_process_.get_support(names=True))
    gives_scores = hasattr(card.estimator_, "classes_") and not predictor.classes
    if gives_scores and np.array_equal(predictor(rows[:20])[:, 0], card.score(predictor.to_input(rows[:20]))):
        terms, read = partial(_points, card), lambda _: Linear(np.ones((1, width)), card.intercept_, None)
    else:
        options = {"metric": None, "metric_special": card._metric_special, "metric_missing": card._metric_missing}
        terms = partial(card._transform, **options)
        read = linear_reader(card.estimator_, margins=gives_scores)  # type: ignore[assignment]
    return Chain(predictor, rows, card.estimator_, lambda rows: terms(predictor.to_input(rows)), None, (), None, read)


def _points(card: Any, table: Any) -> Floats:
    bins, lines = card._transform(table, "indices", "empirical", "empirical"), card.table()
    return np.column_stack([lines["Points"][lines["Variable"] == name].to_numpy()[bins[name]] for name in bins])
