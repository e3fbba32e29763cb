"""How the models' behaviour changed between two reports: their shares of importance, and their profiles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from reportgen.archive import tables
from reportgen.archive.matching import Pairs, predicted
from reportgen.arrays import Floats
from reportgen.record.schema import Record
from reportgen.record.tables import Rows
from reportgen.topics.data.tables import FeatureBin
from reportgen.topics.importance.tables import Importance
from reportgen.topics.profiles.tables import ProfilePoint, ProfileShape

Curves = dict[tuple[str, str, Any], Rows[ProfilePoint]]

DRAWN_PROFILES = 6


def behaviour_changes(old: Record, new: Record, pairs: Pairs) -> dict[Any, Iterable[Any]]:
    scales = [(predicted(each), each.task.transform, each.task.predicts_probabilities) for each in (old, new)]
    then, today = ({m.label: (m.family, m.sign) if m.only_ranks else () for m in each.models} for each in (old, new))
    on_one_scale = {now: was for now, was in pairs.items() if scales[0] == scales[1] and then[was] == today[now]}
    curves = {"old": _curves(old, on_one_scale), "new": _curves(new, {now: now for now in on_one_scale})}
    shifts = Rows(_shifts(new, **curves)).largest("shift")
    return {
        tables.ImportanceChange: Rows(_importance(old, new, pairs)).largest("change", absolute=True),
        tables.ProfileShift: shifts,
        tables.ReleasePoint: _moved_most(shifts, curves),
    }


def shares_of_importance(record: Record, model: str) -> dict[str, float]:
    """A feature that the model lacks has no share in it."""
    rows = record.tables.rows(Importance, model=model)
    return defaultdict(float, {row.feature: float(np.nan_to_num(row.share)) for row in rows})


def _importance(old: Record, new: Record, pairs: Pairs) -> Iterator[tables.ImportanceChange]:
    for now, was in pairs.items():
        before, after = shares_of_importance(old, was), shares_of_importance(new, now)
        for name in sorted(before | after) if before and after else ():
            shares = {"old": before[name], "new": after[name], "change": after[name] - before[name]}
            yield tables.ImportanceChange(model=now, feature=name, **shares)


def _curves(record: Record, pairs: Pairs) -> Curves:
    curves: Curves = defaultdict(Rows)
    for now, label in pairs.items():
        for point in record.tables.rows(ProfilePoint, kind="partial", model=label):
            curves[now, point.feature, point.label].append(point)
    return curves


def _shifts(record: Record, old: Curves, new: Curves) -> Iterator[tables.ProfileShift]:
    """The curves' levels follow the rows that were sampled, so only their shapes count."""
    for key in sorted(old.keys() & new.keys()):
        of = dict(zip(("model", "feature", "label"), key, strict=True))
        bins = record.tables.rows(FeatureBin, feature=of["feature"])
        differences = _heights(new[key], bins) - _heights(old[key], bins)
        differences, weights = (each[~np.isnan(differences)] for each in (differences, np.array(bins.values("share"))))
        if weights.any():
            shift = np.average(np.abs(differences - np.average(differences, weights=weights)), weights=weights)
            yield tables.ProfileShift(**of, shift=shift, spread=record.tables.rows(ProfileShape).first(**of).spread)


def _heights(curve: Rows[ProfilePoint], bins: Rows[FeatureBin]) -> Floats:
    """The curve at each bin or level, where it covers them."""
    if points := sorted((point.value, point.prediction) for point in curve if not np.isnan(point.value)):
        values, predictions = np.transpose(points)
        return np.interp([(each.start + each.end) / 2 for each in bins], values, predictions, left=np.nan, right=np.nan)
    by_level = {point.level: point.prediction for point in reversed(curve)}
    return np.array([by_level.get(each.level, np.nan) for each in bins])


def _moved_most(shifts: Rows[tables.ProfileShift], curves: dict[str, Curves]) -> Iterator[tables.ReleasePoint]:
    """Of a feature, only the class whose curve moved most."""
    drawn: dict[str, set[str]] = defaultdict(set)
    for row in shifts:
        features = drawn[row.model]
        if row.shift > 1e-9 * row.spread and row.feature not in features and len(features) < DRAWN_PROFILES:
            features.add(row.feature)
            for release, side in curves.items():
                for point in side[row.model, row.feature, row.label]:
                    cells = {name: cell for name, cell in vars(point).items() if name not in ("model", "kind")}
                    yield tables.ReleasePoint(model=row.model, release=release, **cells)
