"""pygam's generalised additive models. They take their columns by position, and levels as numbers."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from reportgen.engines.links import link_named
from reportgen.engines.structure import Linear
from reportgen.errors import InputError
from reportgen.models.fitted import NUMBER, Fitted, Offset
from reportgen.models.libraries.base import NOT_FITTED, is_from, main_parameters, objective_of
from reportgen.models.libraries.formulas import Design

_POWERS = {"poisson": 1, "gamma": 2, "inv_gauss": 3}


def is_gam(model: Any) -> bool:
    return hasattr(model, "predict") and any(is_from(kind, "pygam") for kind in type(model).__mro__)


def describe(model: Any) -> Fitted:
    if not hasattr(model, "coef_"):
        raise InputError(NOT_FITTED)
    family, classifies = model.distribution._name, hasattr(model, "predict_proba")
    return Fitted(
        model,
        model.predict_proba if classifies else model.predict,
        type(model).__name__,
        specs=(NUMBER,) * model.statistics_["m_features"],
        task="classification" if classifies else None if family == "binomial" else "regression",
        objective=None if family == "binomial" else objective_of("tweedie", power=_POWERS.get(family, 0)),
        offset=Offset(was_used=False) if model.link._name == "log" else None,  # It fits rates, weighted by exposure.
        parameters=main_parameters({"distribution": family, "link": model.link._name, "terms": len(model.terms)}),
    )


def read_design(model: Any, _: bool) -> Design:
    """A column for each term."""
    by_term = [model.coef_[model.terms.get_coef_indices(term), None] for term in range(len(model.terms))]
    coefficients = sparse.block_diag(by_term, format="csc")
    # Its logistic function overflows to NaN, which the engine must not hide.
    link = link_named(model.link._name, False, partial(model.link.mu, dist=model.distribution))
    linear = Linear(np.ones((1, len(by_term))), np.zeros(1), link)
    return Design(lambda table: (model._modelmat(table) @ coefficients).toarray(), linear)
