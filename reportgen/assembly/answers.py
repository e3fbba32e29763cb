"""What the numbers that a model gives stand for: which class each belongs to, and on which scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.assembly.target import Target, are_codes, in_domain, second_class
from reportgen.data.names import fold, quoted
from reportgen.data.values.levels import LevelIndex, is_number, level_text, pair_levels, sorted_levels
from reportgen.engines.links import of_classes
from reportgen.errors import InputError
from reportgen.formatting import count, listing, number
from reportgen.settings import Settings
from reportgen.stats.ranking import Ranking
from reportgen.tasks import task_for_objective
from reportgen.tasks.transforms import TRANSFORMS

CLEAR = 3.0
"""Standard errors by which one reading must beat another."""


@dataclass(frozen=True)
class OutputMap:
    """From the columns that a model gives to those of the report."""

    width: int
    places: tuple[int | None, ...] = ()
    """For each class of the report, its place among the model's, if it has one. A lone column is the second's."""
    note: str | None = None
    sign: int = 0
    """For a score that only ranks, which stays as it is: 1 if it rises with the positive class, and -1 if it falls."""

    @property
    def classes(self) -> tuple[int, ...]:
        """The places of the outputs that the model has: of the positive class alone, where there are two."""
        places = () if self.sign else self.places[len(self.places) == 2 :]
        return tuple(place for place in places if place is not None)

    @property
    def known(self) -> Flags | None:
        """Which of the report's classes the model has, unless it has all."""
        return np.array([place is not None for place in self.places]) if None in self.places else None

    def __call__(self, answer: Floats) -> Floats:
        if answer.shape[1] != self.width:
            raise ValueError(f"it returned {count(answer.shape[1], 'column')} where it had returned {self.width}")
        return of_classes(answer, self.classes) if self.classes else answer


@dataclass(frozen=True, eq=False)
class Answer:
    """What a model or its scores give for some test rows."""

    who: str
    """Such as "The model 'forest'"."""
    values: Floats
    observed: Floats
    """The target in those rows."""
    classes: tuple[Any, ...] | None = None
    """The model's own labels."""
    names: tuple[Any, ...] | None = None
    """The names of the columns."""
    is_classifier: bool = False
    objective: str | None = None
    """That for which the model was fitted."""

    @property
    def rise(self) -> float:
        """How clearly the last column rises with the positive class, in standard errors of an AUC without skill."""
        positives, rows = self.observed.sum(), len(self.observed)
        auc = Ranking(self.observed, self.values[:, -1], np.ones(rows)).auc().value
        return float(np.nan_to_num((auc - 0.5) * np.sqrt(12 * positives * (rows - positives) / (rows + 1))))


def map_outputs(answer: Answer, target: Target, settings: Settings) -> OutputMap:
    width, classes = answer.values.shape[1], target.classes
    if not classes:
        if width > 1:
            raise InputError(
                f"{answer.who} gives {width} numbers for each row, where a regression needs one. "
                "Give a function that returns the one to audit, or pass --task classification."
            )
        # An exposure allows no transform.
        if not settings.exposure and not _suits_objective(answer, settings.objective or answer.objective):
            _refuse_other_scale(answer, target.task.transform, insisted=settings.task is not None)
        return OutputMap(1)
    if places := _among_more_classes(answer, classes):
        new = listing(text for text, place in zip(target.task.classes, places, strict=True) if place is None)
        unknown = f"It was not fitted on {new}, and gives that no probability, which counts against it."
        return OutputMap(width, places, unknown)
    if width != len(classes) and (width, len(classes)) != (1, 2):
        raise InputError(
            f"{answer.who} gives {count(width, 'number')} for each row, but the target has {len(classes)} classes: "
            f"{quoted(target.task.classes)}. It must give the probability of each. "
            "If the test rows lack a class, add --train."
        )
    refuse_hard_labels(answer)
    order, note = order_by_labels(answer, classes), None
    if order is None:
        order, note = _of_two(answer, target, settings) if len(classes) == 2 else _of_many(answer, target)
    return OutputMap(width, tuple(order), note)


def _among_more_classes(answer: Answer, classes: Sequence[Any]) -> tuple[int | None, ...] | None:
    """For a model that knows only some of many classes: the place of each among its own."""
    numbered = range(max(answer.values.shape[1], 2)) if answer.is_classifier else ()
    own = answer.classes or (answer.names if len(answer.names or ()) > 1 else None) or numbered
    places = tuple(map(LevelIndex(own).find, classes))
    found = [place for place in places if place is not None]
    return places if 1 < len(set(found)) == len(found) == len(own) < len(classes) else None


def refuse_hard_labels(answer: Answer) -> None:
    values = answer.values
    if values.shape[1] == 1 and not answer.is_classifier and len(values) >= 10 and set(values[:, 0]) == {0, 1}:
        raise InputError(
            f"{answer.who} gives only 0 and 1, which are labels. Give probabilities, as from predict_proba. "
            "If it really is that sure, give a column for each class."
        )


def order_by_labels(answer: Answer, classes: Sequence[Any]) -> list[int] | None:
    """For each class, its place among the model's, where the model's labels or its columns' names tell."""
    if answer.classes is not None:
        places = pair_levels(classes, answer.classes)
        if places is None and not are_codes(answer.classes):
            raise InputError(
                f"{answer.who} knows the classes {quoted(answer.classes)}, but the audit has {quoted(classes)}. "
                "Models in one audit must share their classes."
            )
        return places
    if answer.names is None or len(answer.names) < 2:
        return None
    names = [level_text(name) for name in answer.names]
    last_numbers = [(re.findall(r"(?:(?<!\w)-)?\d+(?:\.\d+)?", name) or [name])[-1] for name in names]
    if places := pair_levels(classes, answer.names) or pair_levels(classes, last_numbers):
        return places
    mentioned = [_mentioned(name, classes) for name in names]
    if all(each is None for each in mentioned):
        return None
    if None in mentioned or len(set(mentioned)) < len(classes):
        raise InputError(
            f"{answer.who} has the columns {quoted(names)}, which name some of the classes {quoted(classes)} and "
            "not others. End each column's name with its class."
        )
    return [mentioned.index(code) for code in range(len(classes))]


def _mentioned(name: str, classes: Sequence[Any]) -> int | None:
    """The class, of those named in words, with which a column's name ends or begins."""
    words = _words(name)
    texts = {code: _words(level_text(each)) for code, each in enumerate(classes) if not is_number(each)}
    pattern = r"(^|(?<!not)(?<!non)(?<!no)_){0}$|^{0}_(p|prob\w*|score)$"
    found = [code for code, text in texts.items() if text and re.search(pattern.format(text), words)]
    return max(found, key=lambda code: len(texts[code]), default=None)


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", "_", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))).strip("_")


def _of_two(answer: Answer, target: Target, settings: Settings) -> tuple[list[int], str | None]:
    """Two classes, and no label to say whose probability comes second or alone."""
    classes, texts, is_alone = target.classes, target.task.classes, answer.values.shape[1] == 1
    usual = classes.index(second_class(classes))
    named = _mentioned(level_text(answer.names[0]), classes) if answer.names and is_alone else None
    evidence, is_plain = answer.rise, pair_levels((0, 1), classes) is not None
    if named is not None:
        second = named
    elif settings.positive is None or usual == 1:
        second = usual
    elif answer.is_classifier or not is_alone:
        # It was fitted either on the classes in sorted order or on "is it the positive one", and only its scores tell.
        second = usual if is_plain or evidence < -CLEAR else 1
        if not is_plain and abs(evidence) <= CLEAR:
            raise InputError(
                f"{answer.who} does not name its classes, and its scores do not show whether it numbers {texts[0]!r} "
                f"or {texts[1]!r} as 1. Write the target as the 0 and 1 that it was fitted on."
            )
    else:
        second = 1
    is_stated = named is None and second == usual and (is_plain or settings.positive is not None)
    if not is_stated and (evidence if second else -evidence) < -CLEAR:
        raise InputError(
            f"{answer.who} was taken to give the probability of {texts[second]!r}, but its scores clearly rise with "
            f"{texts[1 - second]!r}. If that is the class it predicts, pass --positive {texts[1 - second]} "
            "or give 1 minus each score."
        )
    note = f"It does not name its classes, and was read as giving the probability of {texts[second]}."
    return [1 - second, second], None if is_plain and second == usual else note


def _of_many(answer: Answer, target: Target) -> tuple[list[int], str | None]:
    """Many classes without labels: in sorted order, as label encoders number them, unless the scores deny it."""
    from scipy.optimize import linear_sum_assignment

    classes, codes = target.classes, answer.observed.astype(int)
    if are_codes(classes):
        return list(range(len(classes))), None
    centred = answer.values - answer.values.mean(axis=0)
    best = linear_sum_assignment(target.task.observed(answer.observed).T @ centred, maximize=True)[1]

    def is_denied(places: list[int]) -> bool:
        gain = centred[np.arange(len(codes)), best[codes]] - centred[np.arange(len(codes)), np.array(places)[codes]]
        return bool(gain.mean() > (CLEAR + np.log(len(classes))) * gain.std() / np.sqrt(len(gain)))

    for order in sorted_levels(classes), [classes[code] for code in target.own_order]:
        if not is_denied(places := [order.index(each) for each in classes]):
            taken = listing(map(level_text, order), 100)
            return places, f"It does not name its classes, which were taken in the order {taken}."
    raise InputError(
        f"{answer.who} does not name its classes, and its scores do not fit them in the order "
        f"{quoted(sorted_levels(classes))}. Name each column of probabilities after its class, in a function that "
        "returns a DataFrame if need be, or write the target as the numbers that the model was fitted on."
    )


def _suits_objective(answer: Answer, objective: str | None) -> bool:
    """A low quantile lies far under the target, where its logarithm may. Its own loss shows that it is no slip."""
    if objective is None or (task := task_for_objective(objective)("")).info.predicts_mean:
        return False
    constant = task.constant(answer.observed, np.ones(len(answer.observed)))
    own, constants = (task.row_losses(answer.observed, each).sum() for each in (answer.values, constant))
    return bool(own < 1.5 * constants)


def _refuse_other_scale(answer: Answer, stated: str | None, *, insisted: bool) -> None:
    """Predictions that miss the target altogether on the stated scale, and fit it on another, reveal a slip."""
    who, predicted, target = answer.who, answer.values[:, 0], answer.observed
    if not (better := _better_scale(predicted, target, stated)):
        return
    typical, observed = float(np.median(predicted)), float(np.median(target))
    may_be_bad = abs(observed) / 10 < abs(typical) < abs(observed) * 10
    if may_be_bad and insisted:
        return
    advice = {
        "none": "the target itself: drop --target-transform",
        "log10": "its logarithm: pass --target-transform log10",
    }.get(better, "its logarithm: pass --target-transform log or log1p, whichever it was fitted on")
    raise InputError(
        f"{who} predicts about {number(typical)} where the target{f' under {stated}' if stated else ''} is "
        f"about {number(observed)}. It fits {advice}. Where models differ in scale, give a function that converts "
        f"the predictions.{' If it really is that far off, pass --task regression.' if may_be_bad else ''}"
    )


def _better_scale(predicted: Floats, target: Floats, stated: str | None) -> str | None:
    """The transform, or "none", under which predictions that are worse than a constant would be plainly right."""

    def unexplained(values: Floats) -> float:
        return float(np.mean((values - predicted) ** 2) / values.var())

    if len(target) < 8 or not predicted.std() > 0 or not target.std() > 0 or unexplained(target) <= 1:
        return None
    own = TRANSFORMS[stated].inverse(target) if stated else target
    scales = {name: pair[0](own) for name, pair in TRANSFORMS.items() if in_domain(name, own).all()}
    apart = {name: each for name, each in (scales | {"none": own}).items() if not 0.5 < each.std() / target.std() < 2}
    varying = (name for name in apart if apart[name].std() > 0)
    best = min(varying, key=lambda name: unexplained(apart[name]), default=None)
    if best is None or np.corrcoef(apart[best], predicted)[0, 1] < 0.1:
        return None
    low, high = np.quantile(target, [0.05, 0.95])
    is_plausible = low == high or low <= np.median(predicted) <= high  # Rare events leave nearly every outcome at 0.
    return best if unexplained(apart[best]) < (0.5 if is_plausible else 1.25) else None
