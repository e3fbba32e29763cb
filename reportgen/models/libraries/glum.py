"""glum's generalised linear models, fitted on an array, on a frame or with a formula."""

from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.links import link_named
from reportgen.engines.structure import Linear
from reportgen.errors import InputError
from reportgen.models.fitted import NUMBER, Fitted, InputSpec, Offset
from reportgen.models.libraries.base import (
    NOT_FITTED,
    VARIANCE_POWERS,
    has_converged,
    is_from,
    main_parameters,
    objective_of,
)
from reportgen.models.libraries.formulas import Design, words_of
from reportgen.subject.equation import Equation

_NORMAL_ENDS = -1.959963984540054, 1.959963984540054


def is_glm(model: Any) -> bool:
    return hasattr(model, "predict") and any(is_from(kind, "glum") for kind in type(model).__mro__)


def describe(model: Any) -> Fitted:
    if not hasattr(model, "coef_"):
        raise InputError(NOT_FITTED)
    family = type(model.family_instance).__name__.removesuffix("Distribution")
    power = VARIANCE_POWERS.get(family, getattr(model.family_instance, "power", 0))
    specs = _specs(model)
    return Fitted(
        model,
        model.predict,
        type(model).__name__,
        names=tuple(map(str, specs)) or None,
        specs=tuple(specs.values()) or (NUMBER,) * model.n_features_in_,
        task=None if family == "Binomial" else "regression",
        objective=None if family == "Binomial" else objective_of("tweedie", power=power),
        offset=Offset() if _link_name(model) == "Log" else None,
        equation=partial(_equation, model),
        parameters=main_parameters(
            {"family": family, "alpha": getattr(model, "alpha_", getattr(model, "alpha", None))}
        ),
    )


def _equation(model: Any) -> Equation:
    """It has standard errors only where it was fitted with `store_covariance_matrix`."""
    names = ["", *map(str, model.feature_names_)] if hasattr(model, "feature_names_") else None
    stated = Equation.with_intercept(
        partial(_design_matrix, model), np.atleast_2d(model.coef_), model.intercept_, names=names
    )
    if (covariance := getattr(model, "covariance_matrix_", None)) is not None:
        errors = np.sqrt(np.append([np.nan] * (not model.fit_intercept), np.diag(covariance)))[:, None]
        stated = stated._replace(errors=errors, bounds=stated.coefficients + np.multiply.outer(_NORMAL_ENDS, errors))
    return stated._replace(converged=has_converged(model))


def _specs(model: Any) -> dict[Any, InputSpec]:
    """By column. Empty for a model that was fitted on an array."""
    if formula := getattr(model, "X_model_spec_", None):
        # It keeps the levels by term, and as text whatever they were.
        levels = {term: state.get("categories") for term, (_, state) in formula.encoder_state.items()}
        names = (name for term in dict.fromkeys(model.term_names_) for name in sorted(words_of(term)[0] | {term}))
        coded = {name for term in levels for name in words_of(term)[1]}
        return {
            name: InputSpec("levels") if levels.get(name) or name in coded else InputSpec()
            for name in names
            if name in formula.required_variables
        }
    dtypes = getattr(model, "_feature_dtypes_", None) or getattr(model, "feature_dtypes_", {})
    levels = getattr(model, "categorical_levels_", {})
    return {name: InputSpec("levels", tuple(levels[name]), "category") if name in levels else NUMBER for name in dtypes}


def _link_name(model: Any) -> str:
    return type(model.link_instance).__name__.removesuffix("Link")


def _design_matrix(model: Any, rows: Any) -> Any:
    return model._convert_from_df(rows).toarray() if hasattr(rows, "columns") else rows


def read_design(model: Any, classifies: bool) -> Design:
    def inverse(raw: Floats) -> Floats:
        return model.link_instance.inverse(raw.ravel()).reshape(raw.shape)

    link = link_named(_link_name(model), classifies, inverse)
    return Design(
        partial(_design_matrix, model), Linear(np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_), link)
    )
