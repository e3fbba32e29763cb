"""Scores that only rank, such as margins and points: how they differ from faulty probabilities, and their way."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Floats
from reportgen.assembly.answers import CLEAR, Answer, OutputMap, order_by_labels, refuse_hard_labels
from reportgen.assembly.target import Target, second_class
from reportgen.data.values.levels import is_number
from reportgen.errors import InputError
from reportgen.models.fitted import Fitted
from reportgen.record.schema import ModelInfo
from reportgen.settings import Settings

SETTINGS = {1: "higher_is_positive", -1: "lower_is_positive"}
IF_RANKING = " If they only rank the rows, name the model under higher_is_positive or lower_is_positive."


def declared_sign(model_name: str, settings: Settings) -> int:
    """0 unless the user says that the model's scores only rank, and which way."""
    signs = [sign for sign, setting in SETTINGS.items() if model_name in getattr(settings, setting)]
    if signs[1:]:
        raise InputError(f"{model_name!r} stands under both lower_is_positive and higher_is_positive. Drop one.")
    return sum(signs)


def refuse_shared_cutoff(models: Sequence[ModelInfo], settings: Settings) -> None:
    by_scale = {model.only_ranks: model.label for model in models}
    if isinstance(settings.cutoff, float) and len(by_scale) > 1:
        raise InputError(
            f"One cut-off cannot serve both the scores of {by_scale[True]!r} and the probabilities of "
            f"{by_scale[False]!r}. Give cutoff as a table from label to cut-off."
        )


def as_ranking(
    model_name: str, answer: Answer, fitted: Fitted | None, target: Target, settings: Settings
) -> OutputMap | None:
    """None for an answer that is to be taken at face value."""
    own, declared = fitted.sign if fitted else 0, declared_sign(model_name, settings)
    is_possible = len(target.classes) == 2 and answer.values.shape[1] == 1 and bool(own or not answer.is_classifier)
    if not is_possible and (own or declared):
        raise InputError(
            f"{answer.who} gives margins but no probabilities, which can be audited for two classes only. Wrap it in "
            "CalibratedClassifierCV, or audit one class against the rest through a function."
            if own
            else f"{SETTINGS[declared]} is for one score that ranks two classes, which {model_name!r} does not give. "
            f"Drop it there{'' if target.classes else ', or pass --task classification'}."
        )
    is_regressor = fitted is not None and fitted.task == "regression"
    if not (own or declared) and (not is_possible or is_regressor or _may_be_a_slip(answer, target)):
        return None
    refuse_hard_labels(answer)
    if not np.ptp(answer.observed):
        raise InputError(f"{answer.who} only ranks, and the test rows hold one class. Give rows of both.")
    positive = target.task.info.class_name(target.task.classes[1])
    usual = target.classes.index(second_class(target.classes))
    places = order_by_labels(answer, target.classes) or [1 - usual, usual]
    sign = own * (1 if places[1] else -1) or declared or 1
    if declared == -sign or (not own and sign * answer.rise < -CLEAR):
        right = sign if own else -sign
        raise InputError(
            f"{answer.who} runs backwards: its scores {'rise' if right > 0 else 'fall'} as {positive} grows likelier. "
            + (f"Drop it from {SETTINGS[declared]}" if declared and (own or right > 0) else _advice(model_name, right))
            + f", or pass --positive {target.task.classes[0]} if that is the class to be found."
        )
    note = f"Its scores only rank the rows: the {'higher' if sign > 0 else 'lower'}, the likelier is "
    return OutputMap(1, tuple(places), f"{note}{positive}.", sign)


def _advice(model_name: str, sign: int) -> str:
    return f"If they are meant to, as a scorecard's points often are, set {SETTINGS[sign]} = [{model_name!r}]"


def _may_be_a_slip(answer: Answer, target: Target) -> bool:
    """Whether the numbers look like probabilities, per cents, labels or a regression on the two classes' values."""
    values = answer.values[:, 0]
    ends = sorted(map(float, target.classes)) if all(map(is_number, target.classes)) else [0, 1]
    low, high = (0, 1) if ends == [-1, 1] else ends  # Margins, too, lie around -1 and 1.
    if len(np.unique(values)) <= 2 or _near_unit_range(values) or _near_unit_range((values - low) / (high - low)):
        return True
    if np.mean((values >= 0) & (values <= 100)) < 0.98:
        return False
    # Whole numbers are points, unless as per cents they would come near the share of one of the classes.
    share = target.values[0].mean()
    mean = np.average(values, weights=np.where(answer.observed == 1, share, 1 - share) / _class_sizes(answer)) / 100
    return bool((values % 1).any() or any(0.5 < mean / each < 2 for each in (share, 1 - share) if each))


def _class_sizes(answer: Answer) -> Floats:
    codes = answer.observed.astype(int)
    return np.bincount(codes)[codes].astype(float)


def _near_unit_range(values: Floats) -> bool:
    """As a linear model's probabilities are, or true ones among which stands a code for "missing"."""
    distance = np.abs(values - 0.5)
    return bool(np.mean(distance <= 0.5) >= 0.5 and np.mean(distance <= 0.75) >= 0.9)
