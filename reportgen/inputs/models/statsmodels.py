"""The results of statsmodels, fitted with a formula or on a design matrix."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.inputs.levels import is_flag, is_number
from reportgen.inputs.models.fitted import NUMBER, Fitted, Need, main_parameters


def describe_statsmodels(results: Any) -> Fitted:
    if not hasattr(results, "params"):
        raise InputError("is not fitted. Give the results that its fit() returns.")
    model = results.model
    if any(np.any(getattr(model, term, None)) for term in ("offset", "exposure")):
        raise InputError(
            "was fitted with an offset or exposure, which its predictions would silently lack. "
            "Give a function that passes that column to its predict method."
        )
    formula, family = getattr(model, "formula", None), type(getattr(model, "family", None)).__name__
    needs: tuple[Need, ...] | None
    if formula is None:
        names, needs, predict = _of_matrix(results)
    else:
        (names, needs), predict = _of_formula(model, str(formula)), partial(_ask, results)
    kind = type(model).__name__
    classifies = kind in ("Logit", "Probit", "MNLogit", "OrderedModel")
    classes = _classes(model)
    if classes and family == "Binomial":
        predict = partial(_ask_for_second, predict)
    return Fitted(
        None,
        predict,
        kind,
        names=names,
        needs=needs,
        task="classification" if classifies or classes else None if family == "Binomial" else "regression",
        classes=classes,
        parameters=main_parameters({"family": family} if family != "NoneType" else {}),
        essence=(kind, family, formula, list(model.exog_names), np.asarray(results.params)),
    )


def _ask(results: Any, rows: Any) -> Floats:
    return np.asarray(results.predict(rows))


def _ask_for_second(predict: Any, rows: Any) -> Floats:
    """A formula turns a text outcome into two columns, and the model predicts the first of them."""
    return 1 - predict(rows)


def _classes(model: Any) -> tuple[Any, ...] | None:
    if hasattr(model, "labels") and type(model).__name__ == "OrderedModel":
        return tuple(np.asarray(model.labels).tolist())
    if type(model).__name__ == "MNLogit":
        return tuple(re.sub(r"^[^\[]+\[(.*)\]$", r"\1", name) for name in model._ynames_map.values())
    dummies = [re.fullmatch(r"[^\[]+\[(.*)\]", name) for name in np.atleast_1d(model.endog_names)]
    return tuple(each[1] for each in dummies if each) if len(dummies) == 2 and all(dummies) else None


def _of_matrix(results: Any) -> tuple[tuple[str, ...] | None, tuple[Need, ...], Any]:
    model = results.model
    labels = list(model.exog_names[: len(results.params) if model.exog is None else model.exog.shape[1]])
    constant = next((place for place, label in enumerate(labels) if label in ("const", "Intercept")), None)
    names = tuple(str(label) for place, label in enumerate(labels) if place != constant)
    is_named = isinstance(model.data.orig_exog, pd.DataFrame | pd.Series) or not all(
        re.fullmatch(r"x\d+", n) for n in names
    )
    return names if is_named else None, (NUMBER,) * len(names), partial(_ask_with_constant, results, constant)


def _ask_with_constant(results: Any, place: int | None, rows: Any) -> Floats:
    matrix = np.asarray(rows, dtype=float)
    return _ask(results, matrix if place is None else np.insert(matrix, place, 1, axis=1))


def _of_formula(model: Any, formula: str) -> tuple[tuple[str, ...] | None, tuple[Need, ...] | None]:
    """The training table tells which words of the formula are columns, and which levels they had."""
    frame = getattr(model.data, "frame", None)
    if not isinstance(frame, pd.DataFrame):
        return None, None
    terms = formula.partition("~")[2]
    word = r"""Q\(\s*["'](.+?)["']\s*\)|`(.+?)`|([^\W\d]\w*)\b(?!\s*[(.])"""
    used = {"".join(parts) for parts in re.findall(word, terms)}
    as_levels = {"".join(parts) for parts in re.findall(rf"\bC\(\s*(?:{word})\s*[,)]", terms)}

    def need(name: str) -> Need:
        levels = frame[name].dropna().unique().tolist() if name in as_levels or frame[name].dtype.kind in "OU" else []
        if not levels or all(map(is_flag, levels)):
            return Need()
        is_category = isinstance(frame[name].dtype, pd.CategoricalDtype)
        return (
            Need()
            if all(map(is_number, levels)) and not is_category and name not in as_levels
            else Need("levels", tuple(levels))
        )

    names = tuple(name for name in frame.columns if name in used)
    return names, tuple(map(need, names))
