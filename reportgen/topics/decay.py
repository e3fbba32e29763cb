"""Whether a model does clearly worse late in the test period. Its finding stands with the figure of the periods."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.errors import NotApplicable
from reportgen.formatting import count, number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Frames, Row, Rows, Tables, frame_of
from reportgen.stats.association import fitted
from reportgen.stats.estimates import effective_rows, mean
from reportgen.stats.recalibration import linear
from reportgen.stats.significance import p_value, z_score
from reportgen.subject.grids import cut, value_name
from reportgen.subject.subject import OVERVIEW_ROWS, Model, Sample, Split, Subject
from reportgen.tasks.base import Scored, Task
from reportgen.topics.check import Check, Result, measured
from reportgen.topics.costs import loss_of, loss_title
from reportgen.topics.topic import Topic
from reportgen.topics.wording import likewise, sentences
from reportgen.views.view import tabulated

NO_TIME = "Needs the rows’ times; pass --time."
PARTS, LATE_SHARES = 8, (1 / 2, 1 / 4, 1 / 8)
FEWEST_ROWS = 25
LARGEST_SCORE = 4.0
"""So that no one row decides."""
YEAR, LONGEST_SEASON = 365.25, 275
SEASON_RISK = 0.05


class Decay(Row, table="decay"):
    """With `--time`: the last half, quarter and eighth of the test rows, each against those before it."""

    model: str
    since: str  # The first time of the late rows.
    rows: int
    early: float  # The loss, or 1 − AUC for scores that only rank.
    late: float
    ratio: float  # Late ÷ early, each relative to the loss of its own best constant, and ÷ `season`.
    season: float  # That ratio for the same days of earlier years, where it is clearly above 1; otherwise 1.
    p_value: float  # One-sided, allowing for the search and for autocorrelation.
    cost: float  # The share of the test loss that goes with the late rows.


class Contrast(NamedTuple):
    losses: tuple[float, float]
    ratio: float
    z: float
    """For independent rows."""
    z_of_logs: float
    """Smaller, for scores whose mean rests on a few swings and is skewed."""
    scores: Floats


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    if subject.time is None or subject.test.time is None:
        raise NotApplicable(NO_TIME)
    sample = subject.overview
    time = subject.test.time[sample.indices]
    bins = cut(subject.time, time, sample.weights, PARTS, sample.ids)
    starts = [start for start in bins.cells["start"] if min(np.sum(time >= start), np.sum(time < start)) >= FEWEST_ROWS]
    if not starts:
        raise NotApplicable(f"Needs {FEWEST_ROWS} test rows that come after {FEWEST_ROWS} others.")
    chosen = sorted({min(starts, key=lambda start: abs(np.mean(time >= start) - share)) for share in LATE_SHARES})
    return {Decay: frame_of(Decay, (row for model in subject.models for row in _decays(subject, model, chosen, rng)))}


def _decays(subject: Subject, model: Model, starts: list[float], rng: np.random.Generator) -> Iterator[Decay]:
    assert subject.time
    sample, task = subject.overview, subject.task
    rows, time = _rows_in_time(subject.test, model, sample)
    for start in starts:
        found = _contrast(task, rows, time < start, time >= start)
        effect, dof = _design_effect(subject, rows, found.scores, time)
        z = found.z if math.isinf(dof) else found.z_of_logs
        p = float(p_value(z / math.sqrt(effect), len(starts) / 2, dof)) if z > 0 else 1.0
        season = _season(subject, model, start, rng) if p < subject.settings.limits.significance else 1.0
        yield Decay(
            model=model.label,
            since=value_name(subject.time, start),
            rows=int(np.count_nonzero(np.asarray(subject.test.time) >= start)),
            early=found.losses[0],
            late=found.losses[1],
            ratio=found.ratio / season,
            season=season,
            p_value=p,
            cost=1 - found.losses[0] / (loss_of(task, rows).value or math.nan),
        )


def _rows_in_time(split: Split, model: Model, sample: Sample) -> tuple[Scored, Floats]:
    return replace(split.scored(model, sample.indices), weights=sample.weights), np.asarray(split.time)[sample.indices]


def _contrast(task: Task, rows: Scored, first: Flags, second: Flags) -> Contrast:
    """A row's score is the log likelihood ratio for its outcome being as likely drawn at random as by the model.

    That finds outcomes which no longer follow the features sooner than their mean loss does. Each side has its own
    scale, so that a season which is only more variable shows nothing.
    """
    sides, predictions = (first, second), rows.predictions
    if rows.only_ranks:
        predictions = np.clip(fitted(predictions[:, 0], False, rows.target), 1e-3, 1 - 1e-3)[:, None]
    own, flat, shares = task.row_losses(rows.target, predictions), *np.zeros((2, len(predictions)))
    for side in sides:
        flat[side] = task.row_losses(rows.target[side], task.constant(rows.target[side], rows.weights[side]))
        shares[side] = rows.weights[side] / rows.weights[side].sum()
    gains = task.row_losses(rows.target, task.constant(rows.target, rows.weights)) - own
    with np.errstate(divide="ignore", invalid="ignore"):
        # Twice the dispersion turns a squared error or a deviance into a log likelihood.
        spreads = np.where(second, *(shares[side] @ flat[side] for side in (second, first)))
        scale = 1 if task.info.has_classes else 2 * spreads * (rows.weights @ own) / (rows.weights @ flat)
        scores = np.clip(np.logaddexp(0, np.nan_to_num(-gains / scale)), 1e-12, LARGEST_SCORE)
        early, late = (float(shares[side] @ scores[side]) for side in sides)
        losses = [loss_of(task, rows.part(side)).value for side in sides]
        relative = [np.divide(shares[side] @ own[side], shares[side] @ flat[side]) for side in sides]
        before, after = np.array(losses) if rows.only_ranks else np.power(relative, 1 / task.loss_power)
        ratio = after / before
    variance = np.cov(scores, aweights=rows.weights * (first | second), bias=True)
    error = np.sqrt(variance * sum(1 / effective_rows(rows.weights[side]) for side in sides))
    z, z_of_logs = z_score([late - early, np.log(late / early) * early], error)
    return Contrast((losses[0], losses[1]), float(ratio), z, z_of_logs, scores)


def _design_effect(subject: Subject, rows: Scored, scores: Floats, time: Floats) -> tuple[float, float]:
    """Of the scores, with degrees of freedom. Their likeliest step and a steady trend are no chance, and are taken out.

    A few long swings hardly show in skewed scores. They do in the errors, whose squares are less correlated.
    """
    resampler, places, weights = subject.resampler, subject.overview.indices, rows.weights
    stretches = np.unique(resampler.partitions[1][places], return_inverse=True)[1]
    before = np.bincount(stretches, weights).cumsum()[:-1] / weights.sum()
    sums = np.bincount(stretches, mean(scores, weights).influence).cumsum()[:-1]
    side = (stretches > np.argmin(sums / np.sqrt(before * (1 - before))) if len(sums) else stretches).astype(int)

    def centred(values: Floats) -> Floats:
        return values - (np.bincount(side, weights * values) / np.bincount(side, weights))[side]

    def swings(values: Floats) -> Floats:
        clock = centred(stretches.astype(float))
        return centred(values) - np.nan_to_num(linear(centred(values), clock, weights)[0].value) * clock

    own = resampler.design_effect(weights * swings(scores), places)
    if rows.only_ranks:
        return own
    errors = swings(subject.task.residuals(rows.target, rows.predictions))
    (effect, dof), errors = resampler.design_effect(weights * errors, places), errors[np.argsort(time, kind="stable")]
    return max(own, (1 + (effect - 1) * float(errors[1:] @ errors[:-1] / (errors @ errors or 1)), dof))


def _season(subject: Subject, model: Model, start: float, rng: np.random.Generator) -> float:
    """How much worse it did on the same days of earlier years: in the test rows, or else in the training rows."""
    first, last = np.nanmin(time := np.asarray(subject.test.time)), np.nanmax(time)
    if not subject.time or subject.time.kind != "date" or last - start > LONGEST_SEASON:
        return 1.0
    for split in subject.test, subject.train:
        if split and split.time is not None and model.label in split.predictions:
            rows, time = _rows_in_time(split, model, subject.sample(OVERVIEW_ROWS, rng, split))
            within = (time < start) & ((time - start) % YEAR <= last - start)
            outside = (time < start) & ~within & ((time - first) % YEAR < start - first)
            if (
                min(within.sum(), outside.sum()) >= FEWEST_ROWS
                and np.ptp((time[within] - start) % YEAR) >= (last - start) / 2
            ):
                found = _contrast(subject.task, rows, outside, within)
                return found.ratio if found.z > 0 and p_value(found.z, 1 / 2) < SEASON_RISK and found.ratio > 1 else 1.0
    return 1.0


def _times(record: Record) -> None:
    if not record.settings.time:
        raise NotApplicable(NO_TIME)


def _decay(record: Record) -> Result:
    rows, limits = record.tables_of("decay").rows(Decay).largest("ratio"), record.settings.limits
    # A constant may do better late for its own reasons, so the loss itself must rise by at least half as much.
    large = (row for row in rows if row.ratio >= limits.decay and row.late >= row.early * (1 + limits.decay) / 2)
    clear = Rows(sorted((row for row in large if row.p_value < limits.significance), key=lambda row: row.p_value))
    told = Rows(clear.first(model=model) for model in clear.distinct("model")).largest("cost")
    if not told:
        return measured([], rows[0].ratio if rows else math.nan, limits.decay)
    first, models = told[0], told.values("model")
    finding = Finding(
        code=DECAY.code,
        severity="warning",
        headline=f"{first.model} does worse late in the test: {_fact(record, first)}{likewise(models, models[:1])}",
        message=sentences(
            f"For {row.model}, {_fact(record, row)}. Without those {count(row.rows, 'row')}, its test loss would be "
            f"{percent(row.cost)} lower."
            for row in told
        )
        + " A constant does not suffer as much, so the outcomes follow the model less than they did.",
        advice="Expect the late score, not the overall one. Find out what changed, and refit on recent rows.",
        models=tuple(models),
        value=first.ratio,
        limit=limits.decay,
        cost=first.cost,
        measures=tuple(Measure(quantity="late_ratio", value=row.ratio, model=row.model) for row in told),
        evidence="segments",
    )
    return Result([finding])


def _fact(record: Record, row: Decay) -> str:
    title, time = loss_title(record, row.model), record.settings.time
    early, late = (tabulated(record, record.task.loss, loss) for loss in (row.early, row.late))
    return f"{title} rises from {early} to {late} where {time} is {row.since} or later"


DECAY = Check(
    "decay",
    lambda limits: f"Late in the test, the loss is {number(limits.decay)} times that before, relative to a constant’s",
    _decay,
    evidence_from=("data", "events"),
    worst="warning",
    needs=(_times,),
    scope=lambda settings: [settings.time] if settings.time else [],
    ideals={"late_ratio": 1},
    explains=("miscalibrated", "weak-segment", "no-skill", "overfit"),
    rank=46,
)
TOPIC = Topic(name="decay", chapter=None, run=run, tables=(Decay,), checks=(DECAY,))
