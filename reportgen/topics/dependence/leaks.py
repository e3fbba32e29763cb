"""What each feature tells of the target."""

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.identifiers import is_named_as_id, is_serial
from reportgen.record.tables import frame_of
from reportgen.stats.association import determination, fingerprints, fitted, ranks
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.serial import beyond_past
from reportgen.subject.subject import OVERVIEW_ROWS, Feature, Sample, Subject
from reportgen.topics.dependence.tables import Leak

KEPT_LEAKS = 10
LEAST_NEWS = 0.25
"""A feature that explains less of what earlier targets leave only echoes them, as a lag does, and is no leak."""
FEWEST_DISTINCT_ROWS = 20


def leaks(subject: Subject, sample: Sample, rng: np.random.Generator) -> pd.DataFrame:
    # Repeated rows, and rows of one id, agree with each other whatever the feature, so one of each is kept.
    kept = rng.permutation(len(sample))
    contents = fingerprints(sample.rows[:, : len(subject.features)], sample.target)
    for keys in (contents, subject.test.units[sample.indices]):
        kept = kept[~pd.Series(keys[kept]).duplicated().to_numpy()]
    target = sample.target[kept]
    if subject.task.info.has_classes:
        outcomes = (target[:, None] == np.unique(target)).astype(float)
        steps = 2 * (outcomes.shape[1] - 1)
    else:
        outcomes, steps = ranks(target, np.ones(len(kept)))[:, None], 0
    unusual = len(kept) - np.unique(target, return_counts=True)[1].max()
    is_enough = len(kept) >= FEWEST_DISTINCT_ROWS and unusual >= FEWEST_PEOPLE + steps

    rows = []
    for column, feature in enumerate(subject.features):
        if feature.kind == "text":
            continue
        values = sample.rows[kept, column]
        explained = round(determination(values, outcomes, steps), 4) if is_enough else np.nan
        if subject.time and explained >= subject.settings.limits.target_leak:
            explained = news if (news := _beyond_past(subject, column)) < LEAST_NEWS else explained
        is_identifier = feature.identifier or _is_identifier(feature, values)
        rows.append(Leak(feature=feature.name, determination=explained, identifier=is_identifier))
    table = frame_of(Leak, rows).sort_values("determination", ascending=False, kind="stable", ignore_index=True)
    is_suspect = table["identifier"] | (table["determination"] >= subject.settings.limits.target_leak)
    return table[is_suspect | (table.index < KEPT_LEAKS)]


def _beyond_past(subject: Subject, column: int) -> float:
    """What a feature tells of the target that earlier targets do not. Training rows fill the gaps between test rows."""
    splits = [each for each in (subject.train, subject.test) if each and each.time is not None]
    ids = [np.zeros(len(each), dtype=int) if each.ids is None else each.ids for each in splits]
    values, target, time, units = (
        np.concatenate(parts)
        for parts in (*zip(*((each.rows[:, column], each.target, each.time) for each in splits), strict=True), ids)
    )
    if not units.any() and (np.diff(time) > 0).mean() > 0.75 and len(np.unique(time)) <= len(time) / 2:
        units = np.r_[0, np.cumsum(np.diff(time) < 0)]  # Several series without ids stand one after the other.
    order = np.lexsort((time, units))
    order = order[~np.isnan(values + time)[order]][-OVERVIEW_ROWS:]
    if len(order) < FEWEST_DISTINCT_ROWS:
        return np.nan
    guesses = fitted(values[order], subject.features[column].is_categorical, target[order])
    return beyond_past(guesses, target[order], time[order], units[order])


def _is_identifier(feature: Feature, values: Floats) -> bool:
    if len(values) < FEWEST_DISTINCT_ROWS or np.isnan(values).any() or feature.kind == "date":
        return False
    if feature.is_categorical or (feature.whole and is_named_as_id(feature)):
        return len(np.unique(values)) >= 0.95 * len(values)
    return is_serial(feature, values)
