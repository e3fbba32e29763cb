"""Predictions as rates: models that were fitted with an offset, and slips that the level of the predictions reveals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.assembly.dataset import Dataset
from reportgen.assembly.target import read_weights
from reportgen.errors import InputError, suggest
from reportgen.formatting import number
from reportgen.models.evidence import CLEAR
from reportgen.models.fitted import Fitted
from reportgen.record.decision import absent_champions
from reportgen.settings import Settings
from reportgen.stats.estimates import mean

FAR_OFF, FAR_OFF_WITH_EXPOSURE = 1.5, 3.0
"""The factors by which the total must be missed before a lost offset is likelier than a poor model."""
_GROWTH_OF_TOTALS = 0.5
"""The slope of log predictions on log exposure is about 1 for totals, and about 0 for rates."""
_INSIST = "If it really is that far off, pass --task regression."


def refuse_unknown_offsets(dataset: Dataset) -> None:
    models, settings = dataset.models, dataset.settings
    if settings.offset and not settings.exposure:
        raise InputError("The setting offset needs --exposure, the column whose logarithm the offset was.")
    absent = absent_champions(settings, [*models, *dataset.scores])
    for name in settings.offset:
        if name in dataset.scores or (name in models and models[name].offset is None):
            raise InputError(
                f"The model {name!r} cannot be asked with an offset of 0, as it is not known to have a logarithmic "
                "link. Drop it from offset, and give its rates, as scores or through a function."
            )
        if name not in models and name not in absent:
            raise InputError(f"The setting offset names {name!r}, which is no model here. {suggest(name, models)}")


def at_zero_offset(name: str, fitted: Fitted, settings: Settings) -> Fitted:
    """The model as it must be asked to give rates."""
    offset, exposure = fitted.offset, settings.exposure
    if offset is None:
        return fitted
    if offset.was_used and not (exposure and offset.may_be_log_of(exposure)):
        problem = f"other than the logarithm of {exposure!r}" if exposure else "which its predictions would lack"
        raise InputError(
            f"The model {name!r} was fitted with an offset or exposure {problem}. Name the exposure's column with "
            "--exposure, or give a function that passes the offset to its predict method."
        )
    if offset.was_used or (exposure and name in settings.offset and offset.was_used is None):
        if offset.at_zero:
            asked = offset.at_zero()
            fitted = replace(fitted, estimator=asked.estimator, predict=asked.predict, reconcile=asked.reconcile)
        note = f"It was asked with an offset of 0, which gives its rate per unit of {exposure}."
    elif exposure and offset.at_zero:
        note = (
            "XGBoost does not record a base_margin, and it was taken to have had none. If it was fitted with the "
            f"logarithm of {exposure} there, name it in the setting offset."
        )
    else:
        return fitted
    return replace(fitted, notes=(*fitted.notes, note))


def refuse_other_level(
    dataset: Dataset, observed: Floats, weights: Floats, predictions: Mapping[str, Sequence[Floats | None]]
) -> None:
    """Asks about a model whose test predictions look like totals, or as if an offset were lost or added."""
    settings = dataset.settings
    if settings.task or settings.target_transform or observed.min() < 0 or not observed.any():
        return
    exposure = read_weights(dataset.test, settings.exposure)
    for name, (own, *_) in predictions.items():
        fitted = dataset.models.get(name)
        offset = fitted.offset if fitted and fitted.offset and fitted.offset.was_used is not False else None
        if own is None or not (settings.exposure or offset) or not weights @ (predicted := own[:, 0]) > 0:
            continue
        ratio = mean(observed, weights) / mean(predicted, weights)
        miss = abs(np.log(ratio.value))
        if miss <= CLEAR * np.linalg.norm(ratio.influence) / ratio.value:
            continue
        fact = f"The model {name!r} predicts {number(1 / ratio.value, 2)} times the observed total"

        def is_mended_by(factor: float, ratio: float = ratio.value, miss: float = miss) -> bool:
            return bool(abs(np.log(ratio / factor)) < miss / 2)

        as_totals = float(weights @ (predicted / exposure) / (weights @ predicted))
        if as_totals > 0 and is_mended_by(as_totals) and _grows_with(predicted, exposure):
            raise InputError(
                f"{fact}, and its predictions grow with {settings.exposure!r}, so they seem to be totals. With "
                f"--exposure they must be rates: divide them by that column, or drop --exposure. {_INSIST}"
            )
        if offset is None:
            continue
        is_named = name in settings.offset
        if settings.exposure and is_mended_by(offset.base_score ** (1 if is_named else -1)):
            raise InputError(
                f"{fact}, as if it had {'not ' * is_named}been fitted with a base_margin, which XGBoost does not "
                f"record. If so, {'drop it from' if is_named else 'name it in'} the setting offset. {_INSIST}"
            )
        if settings.exposure and miss > np.log(FAR_OFF_WITH_EXPOSURE):
            raise InputError(
                f"{fact}. Did its offset hold more than the logarithm of {settings.exposure!r}, such as a base rate "
                f"or another unit? Then give a function that returns its rate. {_INSIST}"
            )
        if not settings.exposure and miss > np.log(FAR_OFF):
            raise InputError(
                f"{fact}. Was it fitted with an offset, such as an init_score, a base_margin or a baseline? Then "
                f"name the exposure's column with --exposure, and the model in the setting offset. {_INSIST}"
            )


def _grows_with(predicted: Floats, exposure: Floats) -> bool:
    logs = np.log([exposure[predicted > 0], predicted[predicted > 0]])
    variance, covariance = np.cov(logs, bias=True)[0]
    return bool(covariance > _GROWTH_OF_TOTALS * variance > 0)
