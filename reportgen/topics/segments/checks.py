"""Segments of the rows in which a model does badly."""

from collections.abc import Iterable, Iterator
from functools import partial

from reportgen.errors import NotApplicable
from reportgen.formatting import count, fixed, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record, Severity, TaskInfo
from reportgen.record.tables import Rows
from reportgen.stats.slices import FEWEST_IN_SLICE, LARGEST_SLICE
from reportgen.topics.check import Check, Result, audited_rows, valued_models
from reportgen.topics.level import Level
from reportgen.topics.segments.tables import Segment, SegmentSearch
from reportgen.topics.wording import likewise, names, sentences, with_interval
from reportgen.views.view import tabulated
from reportgen.views.vocabulary import Vocabulary

LARGE = {1.5: 0.1, 3: 0.005}
"""A bias so many times its limit, in such a share of the rows, matters to those rows whatever it adds to the loss."""


def is_costly(row: Segment, record: Record) -> bool:
    return not Level.of(record.task) and (row.reason != "bias" or row.ratio >= record.settings.limits.segment_loss)


def _is_biased(row: Segment, limits: Limits) -> bool:
    is_clear = row.bias_low > 0 or row.bias_high < 0
    return row.reason == "bias" or (is_clear and abs(row.bias_size) >= limits.segment_bias)


def _is_fault(row: Segment, task: TaskInfo, limits: Limits) -> bool:
    """Whether a better model would gain much there. One that is only noisier there may be the best there is."""
    is_biased, level = _is_biased(row, limits), Level.of(task)
    excess = (
        (row.bias_size - 1) / (level.limit(limits, of_part=True) - 1) if level else row.bias_size / limits.segment_bias
    )
    is_large = is_biased and any(abs(excess) >= times and row.share >= share for times, share in LARGE.items())
    return is_large or (row.cost >= limits.segment_cost and (is_biased or row.cost_low > 0))


def worst_first(rows: Iterable[Segment], task: TaskInfo, limits: Limits) -> Rows[Segment]:
    """Faults by what they cost, and then the others by how far they stand out."""

    def harm(row: Segment) -> tuple[bool, bool, float]:
        if _is_fault(row, task, limits):
            return True, True, row.cost
        return False, row.reason != "hard", abs(row.bias) if Level.of(task) else row.ratio

    return Rows(sorted(rows, key=harm, reverse=True))


def _features(record: Record) -> None:
    if not record.features:
        raise NotApplicable("Needs features by which to search for segments; name them in features.")


def _weak_segment(record: Record) -> Result:
    tables, limits = record.tables_of("segments"), record.settings.limits
    level = Level.of(record.task)
    if audited_rows(record) * LARGEST_SLICE < FEWEST_IN_SLICE:
        raise NotApplicable("There are too few rows to search for segments.")

    rows = worst_first(tables.rows(Segment), record.task, limits)
    weak = Rows(row for row in rows if _is_fault(row, record.task, limits))
    by_worst: dict[str, Rows[Segment]] = {}  # Models whose worst slice is the same share a finding.
    for row in weak:
        by_worst.setdefault(weak.first(model=row.model).segment, Rows()).append(row)
    findings = [_finding(record, each, "warning") for each in by_worst.values()]
    findings.sort(key=lambda finding: min(map(record.ranking.index, finding.models)))
    if others := Rows(row for row in rows if not weak.one(model=row.model)):
        findings.append(_finding(record, others, "note"))
    limit = level.limit(limits, of_part=True) if level else limits.segment_loss
    unjudged = "" if rows else _unsearched(tables.rows(SegmentSearch))
    condition = f"In a segment, {level.condition(limit)}" if level else ""
    return Result(findings, None, limit, unjudged=unjudged, condition=condition)


def _unsearched(search: Rows[SegmentSearch]) -> str:
    """Why finding no segment does not show that there is none."""
    if any(search.values("withheld")):
        return "The only segments that stand out could point to one person."
    if search.one(features=0):
        return f"No feature sets apart between {FEWEST_IN_SLICE} rows and {percent(LARGEST_SLICE)} of them."
    return ""


def _finding(record: Record, rows: Rows[Segment], severity: Severity) -> Finding:
    """The words tell of the first segment, in each model that is weak there. The figure shows the others."""
    limits, first = record.settings.limits, rows[0]
    costs, where = is_costly(first, record), f"In the {count(first.rows, 'row')} with {first.segment}"
    fault = f"{first.model} has {fixed(first.ratio, 1)} times its overall error"
    limit = limits.segment_loss if costs else limits.segment_bias
    if level := Level.of(record.task):
        fault, limit = level.fact(level.metric.ideal + first.bias, first.model), level.limit(limits, of_part=True)
    elif _is_biased(first, limits):
        bias = _bias(first, record)
        fault = f"{fault}, and {bias} its prediction" if costs else f"{bias} what {first.model} predicts"
    alike = rows.where(segment=first.segment)
    facts = sentences((_evidence(alike.first(model=model), record) for model in alike.distinct("model")), 2)
    saved = f"Recalibrating {first.model} there would take {percent(max(first.cost, 0))} off its loss on all rows."
    meaning = f"The overall score hides this, and chance does not explain it. {saved}"
    advice = "Give the model a feature or an interaction that sets these rows apart, or correct its level there."
    if severity == "note" and not _is_biased(first, limits):
        meaning = "The errors lean to neither side, so these cases are hard rather than misjudged."
        advice = "Have such cases reviewed by a person, or give the model more rows or better features for them."
    return Finding(
        code=WEAK_SEGMENT.code,
        severity=severity,
        headline=f"{where}, {fault}{likewise(rows.values('model'), [first.model])}",
        message=f"{where}, {facts} {meaning}",
        advice=advice,
        models=names(rows.values("model")),
        features=names(name for row in rows for name in row.features),
        value=first.ratio if costs else abs(first.bias_size),
        limit=limit,
        cost=first.cost if severity == "warning" else None,
        measures=tuple(measure for row in rows for measure in _measures(row, level)),
        evidence="segments",
    )


def _measures(row: Segment, level: Level | None) -> Iterator[Measure]:
    measure = partial(Measure, model=row.model, features=row.features, level=row.segment)
    if not level:
        yield measure(quantity="loss_ratio", value=row.ratio)
        yield measure(quantity=row.metric, value=row.loss, low=row.low, high=row.high)
    yield measure(quantity="bias", value=row.bias, low=row.bias_low, high=row.bias_high)


def _evidence(row: Segment, record: Record) -> str:
    if level := Level.of(record.task):
        ends = (level.metric.ideal + each for each in (row.bias, row.bias_low, row.bias_high))
        return f"the {level.metric.title} of {row.model} is {level.stated(*ends)}."
    loss = f"{record.task.title(row.metric)} {with_interval(row.loss, row.low, row.high)}"
    bias = f", and on average {_bias(row, record)} its prediction" * _is_biased(row, record.settings.limits)
    return f"{row.model} has {loss} against {tabulated(record, row.metric, row.overall)} overall{bias}."


def _bias(row: Segment, record: Record) -> str:
    task, words, side = record.task, Vocabulary(record), "above" if row.bias > 0 else "below"
    if row.label is not None:
        return f"the share of {task.class_name(row.label)} is {number(100 * abs(row.bias), 2)} points {side}"
    changed = words.changed or task.target
    return f"{changed} is {(words.change.brief if words.changed else words.change).size(row.bias, digits=3)} {side}"


WEAK_SEGMENT = Check(
    "weak-segment",
    lambda limits: (
        f"A segment has {number(limits.segment_loss)} times the overall loss, or a bias of "
        f"{number(limits.segment_bias)} RMSEs; a note unless correcting it matters"
    ),
    _weak_segment,
    evidence_from=("data", "events"),
    worst="warning",
    needs=(valued_models, _features),
    ideals={"*": 0},
    is_search=True,
    rank=100,
)
