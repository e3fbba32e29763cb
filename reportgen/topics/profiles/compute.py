"""Partial dependence and individual (ICE) curves, and the choice of the features to profile."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing
from reportgen.record.schema import DETAILED
from reportgen.record.tables import Frames, Note, Sampled, TableBuilder, Tables
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.estimates import deviation
from reportgen.subject.grids import cut, nearest
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import notes, rounded, samples
from reportgen.topics.importance.leading import SHOWN, leading, ranked_grids, varies
from reportgen.topics.importance.tables import LeadingFeature
from reportgen.topics.links import Link, link_of, mean_of_known
from reportgen.topics.profiles.accumulated import local_effects
from reportgen.topics.profiles.observed import observed_means
from reportgen.topics.profiles.off_data import off_data_tables
from reportgen.topics.profiles.parting import MATERIAL_DIVERGENCE, Parting, part, stray
from reportgen.topics.profiles.tables import (
    CurveBand,
    CurveSide,
    IcePoint,
    ObservedBin,
    ProfilePoint,
    ProfileShape,
    SidePoint,
)
from reportgen.topics.screening import is_screened, most_tried

MOST_PROFILED = 500
KEPT_CURVES, KEPT_POINTS = 24, 25
BANDS = {"p10": 0.1, "p25": 0.25, "p75": 0.75, "p90": 0.9}


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    sizes = subject.settings.sizes
    chosen = _chosen(subject, earlier)
    most = most_tried(subject) if any(is_screened(subject, model) for model in subject.models) else MOST_PROFILED
    grids = ranked_grids(subject, chosen if subject.settings.profile_features else chosen[:most])
    passed = len(chosen) - len(grids)
    flat = [column for column, points in grids.items() if len(points) < 2 and column not in subject.grids]
    grids = {column: points for column, points in grids.items() if column not in flat}
    if not grids:
        raise NotApplicable("No feature takes two values that can be shown.")
    tables = {
        ObservedBin: observed_means(subject, list(grids)[:DETAILED]),
        Note: _notes(subject, flat, len(grids), passed),
    }
    used = [("the observed means", len(subject.overview))]
    if LeadingFeature not in earlier:
        return {**tables, Sampled: samples("profiles", *used)}
    sample, ale_sample = subject.sample(sizes.profile_rows, rng), subject.sample(sizes.ale_rows, rng)
    used += [("partial dependence", len(sample)), ("accumulated local effects", len(ale_sample))]
    shown, others = _shown(subject, earlier, list(grids)), leading(subject, earlier)[:DETAILED]
    partial = _partial(subject, sample, grids, shown, others, rng)
    return {
        **tables,
        **partial,
        ProfilePoint: pd.concat([partial[ProfilePoint], local_effects(subject, ale_sample, grids)]),
        **off_data_tables(subject, earlier, sample, grids),
        Sampled: samples("profiles", *used),
    }


def _chosen(subject: Subject, earlier: Tables) -> list[int]:
    """The features to profile, in the order in which they are shown."""
    if subject.settings.profile_features:
        return list(dict.fromkeys(map(subject.column, subject.settings.profile_features)))
    if LeadingFeature in earlier:
        return leading(subject, earlier)
    # With scores alone there is no importance, so the features that the scores follow most closely come first.
    overview = subject.overview
    scores = subject.test.own_predictions[subject.leading[0]][overview.indices]
    centred = scores - np.average(scores, axis=0, weights=overview.weights)

    def explained(column: int) -> float:
        bins = cut(subject.features[column], overview.rows[:, column], overview.weights, 10, overview.ids)
        return float(bins.cells["share"] @ (bins.means(centred) ** 2).sum(axis=1))

    return sorted(range(len(subject.features)), key=explained, reverse=True)


def _shown(subject: Subject, earlier: Tables, columns: list[int]) -> list[int]:
    """The features that get a figure of their own: those asked for, or the leading ones that matter at all."""
    if subject.settings.profile_features:
        return columns[:DETAILED]
    mattering = {row.feature for row in earlier.rows(LeadingFeature) if row.share > 0}
    return [column for column in columns[:SHOWN] if subject.features[column].name in mattering] or columns[:1]


def _partial(
    subject: Subject,
    sample: Sample,
    grids: dict[int, Floats],
    shown: list[int],
    others: list[int],
    rng: np.random.Generator,
) -> Frames:
    """`others` are the features that may part individual curves."""
    kinds = ProfilePoint, ProfileShape, CurveBand, IcePoint, CurveSide, SidePoint
    tables = {row: TableBuilder(row, subject.task.labels) for row in kinds}
    engines, shares = subject.engines(), sample.weights / sample.weights.sum()
    best = next(model for model in subject.leading if model in engines)
    changes = [Change((column,), points[:, None]) for column, points in grids.items()]
    cells = {column: subject.features[column].cells(points) for column, points in grids.items()}
    masses = {column: _mass(subject, column, points) for column, points in grids.items()}
    # Drawn by weight, and afresh for each feature, so that no two stored curves are known to be one row's.
    picks = {column: _drawn_people(sample, rng) for column in shown}
    links = {model.label: link_of(subject, model) for model in subject.models if model.engine}

    for model, engine in engines.items():
        spread = deviation(subject.test.own_predictions[model][sample.indices], shares)
        for (column, points), curves in zip(grids.items(), engine.vary(sample.rows, changes), strict=True):
            where = {"model": model, "feature": subject.features[column].name}
            mean = np.tensordot(shares, curves, 1)
            tables[ProfilePoint].add_outputs({"prediction": mean}, kind="partial", **where, **cells[column])
            shape = _shape(curves, shares, masses[column], points)
            ratio = _link_ratio(curves, shares, masses[column], links[model])
            tables[ProfileShape].add_outputs({**shape, "spread": spread, "link_ratio": ratio}, **where)
            is_diverse = _is_diverse(shape, spread, ratio[0], subject.settings.limits.heterogeneity)
            if column not in shown and not is_diverse:
                continue
            # Brought to one level, the curves show their shapes, and no longer any row's prediction.
            levels, level = (masses[column] @ curves)[:, None], masses[column] @ mean
            shifted = curves - (levels - level)
            is_scaled = subject.task.info.multiplies and (curves > 0).all()
            curves, scale = curves * (level / levels) if is_scaled else shifted, float(spread.max())
            deviations = ((shifted - mean) * np.sqrt(masses[column])[:, None]).reshape(len(curves), -1)
            parting = part(subject, sample, deviations, [c for c in others if c != column]) if is_diverse else None
            for side, curve in _sides(parting, curves):
                tables[CurveSide].add_outputs(_course(curve, masses[column], cells[column]["value"]), **where, **side)
                if column in shown:
                    drawn = {"prediction": rounded(curve, scale, 3)}
                    tables[SidePoint].add_outputs(drawn, condition=side["condition"], **where, **cells[column])
            if column not in shown:
                continue
            quantiles = rounded(_curve_quantiles(curves, shares), scale, 3)
            tables[CurveBand].add_outputs(dict(zip(BANDS, quantiles, strict=True)), **where, **cells[column])
            at = _thinned(subject, column, points)
            thinned = {name: values[at] for name, values in cells[column].items()}
            for number, curve in enumerate(rounded(curves[picks[column]], scale, 3) if model == best else ()):
                tables[IcePoint].add_outputs({"prediction": curve[at]}, curve=number, **where, **thinned)
    return {row: table.frame() for row, table in tables.items()}


def _drawn_people(sample: Sample, rng: np.random.Generator) -> Ints:
    """The rows whose curves are stored: at most one for a person, and none where the people are too few."""
    people = sample.indices if sample.ids is None else sample.ids
    order = rng.choice(len(sample), len(sample), False, sample.weights / sample.weights.sum())
    order = order[~pd.Series(people[order]).duplicated().to_numpy()]
    return order[: KEPT_CURVES if len(order) >= FEWEST_PEOPLE else 0]


def _mass(subject: Subject, column: int, points: Floats) -> Floats:
    """The share of rows nearest to each grid value."""
    at = nearest(subject.features[column], subject.overview.rows[:, column], points)
    totals = np.bincount(at + 1, subject.overview.weights, len(points) + 1)[1:]
    return totals / totals.sum() if totals.any() else np.full(len(points), 1 / len(points))


def _shape(curves: Floats, shares: Floats, mass: Floats, points: Floats) -> dict[str, Floats]:
    moves = curves - curves[:, :1]  # Exactly zero where the feature is unused.
    centred = moves - (mass @ moves)[:, None]
    mean = np.tensordot(shares, centred, 1)
    ends = np.argsort(points)[[0, max(int(np.isfinite(points).sum()) - 1, 0)]]
    rise = curves[:, ends[1]] - curves[:, ends[0]]
    rise[np.abs(rise) <= 1e-12 * np.abs(curves[:, ends[0]])] = 0  # The same terms, summed in another order.
    return {
        "size": np.sqrt(mass @ mean**2),
        "divergence": np.sqrt(mass @ np.tensordot(shares, (centred - mean) ** 2, 1)),
        "rising": shares @ (rise > 0),
        "falling": shares @ (rise < 0),
    }


def _is_diverse(shape: dict[str, Floats], spread: Floats, link_ratio: float, limit: float) -> bool:
    size, divergence, whole = (np.linalg.norm(each) for each in (shape["size"], shape["divergence"], spread))
    return bool(divergence >= MATERIAL_DIVERGENCE * whole and stray(size, divergence, link_ratio) >= limit)


def _sides(parting: Parting | None, curves: Floats) -> Iterator[tuple[dict[str, Any], Floats]]:
    if parting:
        split = {"other": parting.other, "threshold": parting.threshold, "explained": parting.explained}
        for condition, share, within in zip(parting.conditions, parting.shares, parting.sides, strict=True):
            yield split | {"condition": condition, "share": share}, np.tensordot(within, curves, 1)


def _course(curve: Floats, mass: Floats, values: Floats) -> dict[str, Floats]:
    centred = curve - mass @ curve
    ranks = np.where(np.isnan(values), np.nan, values.argsort().argsort())
    ranks = np.nan_to_num(ranks - np.nansum(mass * ranks) / (mass @ ~np.isnan(values) or 1))
    size = np.sqrt(mass @ centred**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {"size": size, "trend": (mass * ranks) @ centred / (size * np.sqrt(mass @ ranks**2))}


def _link_ratio(curves: Floats, shares: Floats, mass: Floats, link: Link | None) -> Floats:
    """Classes count together. Without a link it is undefined."""
    if link is None or link.is_exact:
        return np.full(curves.shape[-1], 0 if link else np.nan)
    linked = link(curves)
    centred = linked - np.einsum("g,igo->io", mass, linked)[:, None]  # A curve that leaves the scale is left out.
    mean = mean_of_known(centred, shares)
    size, divergence = (
        np.sqrt((mass @ each).sum()) for each in (mean**2, mean_of_known((centred - mean) ** 2, shares))
    )
    return np.full(curves.shape[-1], divergence / max(size, link.precision) if divergence > 4 * link.precision else 0)


def _curve_quantiles(curves: Floats, shares: Floats) -> Floats:
    by_point = np.ascontiguousarray(np.moveaxis(curves, 0, -1))
    order = np.argsort(by_point)
    running = shares[order].cumsum(axis=-1)
    ranks = np.stack([(running < share - 1e-12).sum(axis=-1) for share in BANDS.values()], axis=-1)
    return np.moveaxis(np.take_along_axis(by_point, np.take_along_axis(order, ranks, -1), -1), -1, 0)


def _thinned(subject: Subject, column: int, points: Floats) -> np.ndarray:
    """The positions on a grid at which individual curves are stored."""
    if subject.features[column].is_categorical:
        return np.arange(len(points))
    spaced = np.linspace(0, len(points) - 2, KEPT_POINTS).round().clip(0).astype(int)
    return np.union1d(spaced, [len(points) - 1])


def _notes(subject: Subject, flat: list[int], profiled: int, passed: int) -> pd.DataFrame:
    reasons = {False: "the rows examined hold a single value", True: "too few levels are common enough to be named"}
    flat = [column for column in flat if subject.features[column].kind != "text"]
    sentences = [
        f"There is no profile of {listing(names)}: {reason}."
        for does_vary, reason in reasons.items()
        if (names := [subject.features[column].name for column in flat if varies(subject, column) == does_vary])
    ]
    if profiled > DETAILED:
        minor = count(profiled - DETAILED, "next feature" if passed else "least important feature")
        sentences.append(f"The {minor} have profiles on a few values, in the record only.")
    if passed:
        sentences.append(f"There is no profile of the {count(passed, 'least important feature')}.")
    return notes("profiles", sentences)
