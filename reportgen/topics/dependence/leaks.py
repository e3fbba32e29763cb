"""What each feature tells of the target, and which features give it away."""

from functools import cache, partial

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.identifiers import is_named_as_id, is_serial
from reportgen.record.tables import Frames, frame_of
from reportgen.stats.association import determination, fitted, ranks
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.serial import beyond_past
from reportgen.subject.subject import OVERVIEW_ROWS, Feature, Sample, Subject
from reportgen.topics.dependence.search import Search
from reportgen.topics.dependence.suspects import distinct_rows
from reportgen.topics.dependence.tables import Giveaway, Leak, Refit

KEPT_LEAKS = 10
LEAST_NEWS = 0.25
"""A feature that explains less of what earlier targets leave only echoes them, as a lag does, and is no leak."""
FEWEST_DISTINCT_ROWS = 20


def leaks(subject: Subject, sample: Sample, pairs: pd.DataFrame, rng: np.random.Generator) -> Frames:
    """`pairs` has the columns of each `feature` and `other`, from the most closely associated down."""
    kept = distinct_rows(subject, sample.rows, sample.target, subject.test.units[sample.indices], rng)
    target, limit = sample.target[kept], subject.settings.limits.target_leak
    if subject.task.info.has_classes:
        outcomes = (target[:, None] == np.unique(target)).astype(float)
        steps = 2 * (outcomes.shape[1] - 1)
    else:
        outcomes, steps = ranks(target, np.ones(len(kept)))[:, None], 0
    unusual = len(kept) - np.unique(target, return_counts=True)[1].max()
    is_enough = len(kept) >= FEWEST_DISTINCT_ROWS and unusual >= FEWEST_PEOPLE + steps

    news = cache(partial(_beyond_past, subject))

    def is_echo(column: int) -> bool:
        return subject.time is not None and news(column) < LEAST_NEWS

    rows, shares = [], {}
    for column, feature in enumerate(subject.features):
        if feature.kind == "text":
            continue
        values = sample.rows[kept, column]
        explained = round(determination(values, outcomes, steps), 4) if is_enough else np.nan
        if not feature.identifier:
            shares[column] = explained
        explained = news(column) if explained >= limit and is_echo(column) else explained
        is_identifier = feature.identifier or _is_identifier(feature, values)
        rows.append(Leak(feature=feature.name, determination=explained, identifier=is_identifier))
    table = frame_of(Leak, rows).sort_values("determination", ascending=False, kind="stable", ignore_index=True)
    is_suspect = table["identifier"] | (table["determination"] >= limit)
    is_searched = is_enough and shares and any(model.engine for model in subject.models)
    giveaways, refits = Search(subject, shares, pairs, is_echo, rng).run() if is_searched else ([], [])
    return {
        Leak: table[is_suspect | (table.index < KEPT_LEAKS)],
        Giveaway: frame_of(Giveaway, giveaways),
        Refit: frame_of(Refit, refits),
    }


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
