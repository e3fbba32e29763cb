"""How the prediction moves with one feature.

profiles        model, feature, kind (`partial`, `accumulated`), value, level, prediction
profile_shapes  model, feature, size (the standard deviation of the mean curve), divergence (that of the centred
                individual curves around it), spread (that of the predictions), rising, falling (the shares of
                curves that end higher and lower than they start); grid values count by the rows nearest to them
curve_bands     model, feature, value, level, p10, p25, p75, p90; of the individual curves of the shown features,
                each shifted to the level of the mean curve
curves          model, feature, curve, value, level, prediction; a few of those curves, for the best model
observed        see observed.py
off_data        see off_data.py
"""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing
from reportgen.record.schema import DETAILED
from reportgen.record.tables import Tables
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.estimates import deviation
from reportgen.subject.grids import cut, nearest
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import notes, rounded, samples
from reportgen.topics.builders import OutputRows
from reportgen.topics.importance.leading import SHOWN, leading, most_points, ranked_grids, varies
from reportgen.topics.profiles import accumulated
from reportgen.topics.profiles.observed import observed_means
from reportgen.topics.profiles.off_data import off_data_tables

KEPT_CURVES, KEPT_POINTS = 24, 25
BANDS = {"p10": 0.1, "p25": 0.25, "p75": 0.75, "p90": 0.9}


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    sizes = subject.settings.sizes
    grids = ranked_grids(subject, _chosen(subject, earlier))
    flat = [column for column, points in grids.items() if len(points) < 2 and column not in subject.grids]
    grids = {column: points for column, points in grids.items() if column not in flat}
    if not grids:
        raise NotApplicable("No feature takes two values that can be shown.")
    tables = {"observed": observed_means(subject, list(grids)[:DETAILED]), "notes": _notes(subject, flat, len(grids))}
    used = [("the observed means", len(subject.overview))]
    if "leading" in earlier:
        sample, ale_sample = subject.sample(sizes.profile_rows, rng), subject.sample(sizes.ale_rows, rng)
        tables |= _partial(subject, sample, grids, _shown(subject, earlier, list(grids)), rng)
        tables["profiles"] = pd.concat(
            [tables["profiles"], _accumulated(subject, ale_sample, grids)], ignore_index=True
        )
        tables |= off_data_tables(subject, earlier, sample, grids)
        used += [("partial dependence", len(sample)), ("accumulated local effects", len(ale_sample))]
    return tables | {"samples": samples("profiles", *used)}


def _chosen(subject: Subject, earlier: Tables) -> list[int]:
    """The features to profile, in the order in which they are shown."""
    if subject.settings.profile_features:
        return list(dict.fromkeys(map(subject.column, subject.settings.profile_features)))
    if "leading" in earlier:
        return leading(subject, earlier)
    # With scores alone there is no importance, so the features that the scores follow most closely come first.
    overview = subject.overview
    scores = subject.test.predictions[subject.ranking[0]][overview.indices]
    centred = scores - np.average(scores, axis=0, weights=overview.weights)

    def explained(column: int) -> float:
        bins = cut(subject.features[column], overview.rows[:, column], overview.weights, 10, overview.ids)
        return float(bins.cells["share"] @ (bins.means(centred) ** 2).sum(axis=1))

    return sorted(range(len(subject.features)), key=explained, reverse=True)


def _shown(subject: Subject, earlier: Tables, columns: list[int]) -> list[int]:
    """The features that get a figure of their own: those asked for, or the leading ones that matter at all."""
    if subject.settings.profile_features:
        return columns[:DETAILED]
    shares = earlier["leading"].set_index("feature")["share"]
    return [column for column in columns[:SHOWN] if shares[subject.features[column].name] > 0] or columns[:1]


def _partial(
    subject: Subject, sample: Sample, grids: dict[int, Floats], shown: list[int], rng: np.random.Generator
) -> dict[Any, pd.DataFrame]:
    profiles = OutputRows(subject, "model", "feature", "kind", "value", "level", "prediction")
    shapes = OutputRows(subject, "model", "feature", "size", "divergence", "spread", "rising", "falling")
    bands = OutputRows(subject, "model", "feature", "value", "level", *BANDS)
    kept = OutputRows(subject, "model", "feature", "curve", "value", "level", "prediction")
    engines, shares = subject.engines(), sample.weights / sample.weights.sum()
    best = next(label for label in subject.ranking if label in engines)
    changes = [Change((column,), points[:, None]) for column, points in grids.items()]
    cells = {column: subject.features[column].cells(points) for column, points in grids.items()}
    masses = {column: _mass(subject, subject.overview, column, points) for column, points in grids.items()}
    # Drawn by weight, and afresh for each feature, so that no two stored curves are known to be one row's.
    picks = {column: _drawn_people(sample, rng) for column in shown}

    for label, engine in engines.items():
        spread = deviation(subject.test.predictions[label][sample.indices], shares)
        for (column, points), curves in zip(grids.items(), engine.vary(sample.rows, changes), strict=True):
            where = {"model": label, "feature": subject.features[column].name}
            mean = np.tensordot(shares, curves, 1)
            profiles.add_outputs({"prediction": mean}, kind="partial", **where, **cells[column])
            shapes.add_outputs(_shape(curves, shares, masses[column], points) | {"spread": spread}, **where)
            if column not in shown:
                continue
            # Shifted to one level, the curves show their shapes, and no longer any row's prediction.
            curves = curves - (masses[column] @ (curves - mean))[:, None]
            scale = float(spread.max())
            quantiles = rounded(_curve_quantiles(curves, shares), scale, 3)
            bands.add_outputs(dict(zip(BANDS, quantiles, strict=True)), **where, **cells[column])
            at = _thinned(subject, column, points)
            thinned = {name: values[at] for name, values in cells[column].items()}
            for number, curve in enumerate(rounded(curves[picks[column]], scale, 3) if label == best else ()):
                kept.add_outputs({"prediction": curve[at]}, curve=number, **where, **thinned)
    tables = {"profiles": profiles, "profile_shapes": shapes, "curve_bands": bands, "curves": kept}
    return {name: rows.table() for name, rows in tables.items()}


def _drawn_people(sample: Sample, rng: np.random.Generator) -> Ints:
    """The rows whose curves are stored: at most one for a person, and none where the people are too few."""
    people = sample.indices if sample.ids is None else sample.ids
    order = rng.choice(len(sample), len(sample), False, sample.weights / sample.weights.sum())
    order = order[~pd.Series(people[order]).duplicated().to_numpy()]
    return order[: KEPT_CURVES if len(order) >= FEWEST_PEOPLE else 0]


def _mass(subject: Subject, sample: Sample, column: int, points: Floats) -> Floats:
    """The share of rows nearest to each grid value."""
    at = nearest(subject.features[column], sample.rows[:, column], points)
    totals = np.bincount(at + 1, sample.weights, len(points) + 1)[1:]
    return totals / totals.sum() if totals.any() else np.full(len(points), 1 / len(points))


def _shape(curves: Floats, shares: Floats, mass: Floats, points: Floats) -> dict[str, Floats]:
    moves = curves - curves[:, :1]  # Exactly zero where the feature is unused.
    centred = moves - (mass @ moves)[:, None]
    mean = np.tensordot(shares, centred, 1)
    ends = np.argsort(points)[[0, max(int(np.isfinite(points).sum()) - 1, 0)]]
    rise = curves[:, ends[1]] - curves[:, ends[0]]
    return {
        "size": np.sqrt(mass @ mean**2),
        "divergence": np.sqrt(mass @ np.tensordot(shares, (centred - mean) ** 2, 1)),
        "rising": shares @ (rise > 0),
        "falling": shares @ (rise < 0),
    }


def _curve_quantiles(curves: Floats, shares: Floats) -> Floats:
    order = np.argsort(curves, axis=0)
    running = shares[order].cumsum(axis=0)
    ranks = np.stack([(running < share - 1e-12).sum(axis=0) for share in BANDS.values()])
    return np.take_along_axis(np.take_along_axis(curves, order, axis=0), ranks, axis=0)


def _thinned(subject: Subject, column: int, points: Floats) -> np.ndarray:
    """The positions on a grid at which individual curves are stored."""
    if subject.features[column].is_categorical:
        return np.arange(len(points))
    spaced = np.linspace(0, len(points) - 2, KEPT_POINTS).round().clip(0).astype(int)
    return np.union1d(spaced, [len(points) - 1])


def _accumulated(subject: Subject, sample: Sample, grids: dict[int, Floats]) -> pd.DataFrame:
    plans = {}
    for rank, (column, points) in enumerate(grids.items()):
        intervals = most_points(subject, rank, subject.settings.ale_intervals + 1) - 1
        if plan := accumulated.plan(subject, sample, column, points, intervals):
            plans[subject.features[column]] = plan
    table = OutputRows(subject, "model", "feature", "kind", "value", "level", "prediction")
    for label, engine in subject.engines().items():
        mean = np.average(subject.test.predictions[label], axis=0, weights=subject.test.weights)
        answers = engine.vary(sample.rows, [plan.change for plan in plans.values()])
        for (feature, plan), predictions in zip(plans.items(), answers, strict=True):
            where = {"model": label, "feature": feature.name, **feature.cells(plan.points)}
            table.add_outputs({"prediction": mean + plan.curve(predictions)}, kind="accumulated", **where)
    return table.table()


def _notes(subject: Subject, flat: list[int], profiled: int) -> pd.DataFrame:
    reasons = {False: "the rows examined hold a single value", True: "too few levels are common enough to be named"}
    sentences = [
        f"There is no profile of {listing(names)}: {reason}."
        for does_vary, reason in reasons.items()
        if (names := [subject.features[column].name for column in flat if varies(subject, column) == does_vary])
    ]
    if profiled > DETAILED:
        minor = count(profiled - DETAILED, "least important feature")
        sentences.append(f"The {minor} have profiles on a few values, in the record only.")
    return notes("profiles", sentences)
