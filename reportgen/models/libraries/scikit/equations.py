"""A linear model with scikit-learn's methods, stated for the input of the steps before it."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from reportgen.models.libraries import describe_own
from reportgen.models.libraries.base import has_converged
from reportgen.models.libraries.scikit.pipelines import SCALERS, kind_of, steps_before, transformed, wrapped_estimators
from reportgen.models.libraries.scikit.structure import coefficients_of
from reportgen.subject.equation import Equation, Scorecard


def equation_of(layers: Sequence[Any], columns: Sequence[str] | None) -> Equation | Scorecard | None:
    final, steps = layers[-1], steps_before(layers)
    if own := describe_own(final):
        stated = own.equation()
        return stated and stated.after(partial(transformed, steps))
    if not hasattr(final, "coef_") or any(wrapped_estimators(layer)[1:] for layer in layers):
        return None
    names = _names_after(steps, columns)
    stated, unscaled = (
        Equation.with_intercept(partial(transformed, each), coefficients_of(final), getattr(final, "intercept_", 0))
        for each in (steps, list(map(_without_scaling, steps)))
    )
    return stated._replace(names=names and ["", *names], converged=has_converged(final), unscaled=unscaled.design)


def _without_scaling(step: Any) -> Any:
    """A copy in which each scaler, at any depth, leaves its input as it is."""
    own = getattr(step := copy(step), "__dict__", {})
    if kind_of(step) in SCALERS:
        zeros = np.zeros(step.n_features_in_)
        own |= {"mean_": zeros, "center_": zeros, "min_": zeros, "scale_": zeros + 1, "clip": False}
    for members in own.keys() & {"steps", "transformers_", "transformer_list"}:
        own[members] = [(name, _without_scaling(inner), *rest) for name, inner, *rest in own[members]]
    return step


def _names_after(steps: Sequence[Any], names: Any) -> list[str] | None:
    """Without the prefixes that a ColumnTransformer adds. A step of the user's need not name its outputs."""
    with suppress(Exception):
        for step in steps:
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        return [" ".join(word.rpartition("__")[2] for word in name.split(" ")) for name in names]
    return None
