"""Whether a model predicts at all, only on the rows that it has seen, or nearly always the same class."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import count, number
from reportgen.record.schema import Finding, Measure, Record, Severity
from reportgen.record.tables import Rows
from reportgen.stats.metrics import FEWEST_DECISIONS, is_one_decision
from reportgen.stats.resampling import Interval
from reportgen.topics.check import Check, Result, measured, training_rows
from reportgen.topics.groups.tables import GroupDecisions
from reportgen.topics.performance.tables import ConfusionCell, Score, Skill
from reportgen.topics.wording import grouped, likewise, sentences, subject_verb, whose, with_interval
from reportgen.views.view import tabulated

MEMORISING = re.compile("forest|extratrees|bagging|boost|lgbm|xgb|neighbors|gaussianprocess|stacking|voting", re.I)
"""Parts of the names of the families that fit their training rows closely by design."""
WORSE = "clearly less skill than a constant"
UNPROVEN = "a gain over a constant that the test period is too short to prove"
MISLEADING = "worse probabilities than a constant"
LEAST_RISE = 0.05
"""As a share of a constant's loss. Between two losses that are both near zero, a large ratio means little."""
LEAST_FALL = 0.05
"""In AUC. So too between two AUCs that are both near guessing."""
LARGE_GAIN = 0.2
"""As a share of a constant's loss. In time, such a gain is unclear mostly where the size of the errors persists."""
HARMFUL = 1 / 3
"""The share of the training rows' gain over a constant that the test must lack for overfitting to be a fault."""


class Fault(NamedTuple):
    verdict: str
    score: Score
    evidence: str


class Losses(NamedTuple):
    """Or AUCs, which are compared by their Ginis."""

    train: Score
    test: Score

    @property
    def is_auc(self) -> bool:
        return self.test.metric == "auc"

    @property
    def ratio(self) -> float:
        train, test = self.train.value, self.test.value
        above, below = (max(train - 0.5, 0), max(test - 0.5, 0)) if self.is_auc else (test, train)
        return 1 if above == below else above / below if below else math.inf

    @property
    def is_harmful(self) -> bool:
        train, test = (abs(1 - row.value / row.baseline) if row.baseline else 0 for row in self)
        return test < (1 - HARMFUL) * train

    def is_overfit(self, limit: float) -> bool:
        train, test = self
        if self.is_auc:
            return self.ratio >= limit and train.value - test.value >= LEAST_FALL and test.high < train.low
        is_large = self.ratio >= limit and test.value - train.value >= LEAST_RISE * test.baseline
        # Test rows with more events, or a wider spread, cost a constant more too.
        return is_large and self.ratio * train.baseline >= limit * test.baseline and test.low > train.high


def gain(record: Record, model: str, metric: str) -> Interval:
    """How far the model beats a constant."""
    row = record.tables_of("performance").rows(Skill).first(model=model, metric=metric)
    if record.task.is_higher_better(metric):
        return Interval(row.difference, row.low, row.high)
    return Interval(-row.difference, -row.high, -row.low)


def _scores(record: Record, metric: str, split: str = "test") -> Rows[Score]:
    return record.tables_of("performance").rows(Score, metric=metric, split=split)


def _no_skill(record: Record) -> Result:
    task, title = record.task, record.task.title(record.task.skill)
    scores = [row for row in _scores(record, task.skill) if not math.isnan(row.value)]
    if not scores:
        raise NotApplicable(f"{title} is undefined, since the test rows hold a single outcome.")
    scores.sort(key=lambda row: row.value, reverse=not task.is_higher_better(task.skill))
    limit, faults = _skill_limit(record), filter(None, (_skill_fault(record, row.model) for row in scores))
    findings = [_no_skill_finding(record, alike) for alike in grouped((each.verdict, each) for each in faults).values()]
    condition = (
        "" if task.skill in ("r2", "auc") else f"No clear gain over a constant, or {title} worse than {number(limit)}"
    )
    return Result(findings, scores[0].value, limit, condition=condition)


def _skill_limit(record: Record) -> float:
    """A metric with no limit of its own is held, like R², to `min_r2` of the way from a constant to a perfect score."""
    limits, name = record.settings.limits, record.task.skill
    metric, constant = record.task.metrics[name], _scores(record, name)[0].baseline
    perfect = metric.most if metric.better == "higher" else metric.least
    return getattr(limits, f"min_{name}", constant + (0 if perfect is None else limits.min_r2 * (perfect - constant)))


def _skill_fault(record: Record, model: str) -> Fault | None:
    task, limit = record.task, _skill_limit(record)
    score, loss = (_scores(record, metric).first(model=model) for metric in (task.skill, task.loss))
    evidence = f"{task.title(task.skill)} is {with_interval(score.value, score.low, score.high)}"
    evidence += f", where a constant scores {_beside(record, task.skill, score.baseline)}"
    overall, sign = gain(record, model, task.headline), 1 if task.is_higher_better(task.skill) else -1
    if sign * score.value < sign * limit:
        return Fault(WORSE if overall.high < 0 else "little or no more skill than a constant", score, evidence)
    # Probabilities can be in a useful order and still lose to a constant, so the two are judged apart.
    is_clear = all(sign * end > sign * score.baseline for end in (score.low, score.high))
    if not (is_clear or (not task.predicts_probabilities and overall.low > 0)):
        # A short stretch of errors that persist says little of any model, which is no fault in one that looks good.
        least = 0 if record.method.get("block_rows", 1) > 1 else LARGE_GAIN * loss.baseline
        is_short = "block_rows" in record.method and gain(record, model, task.loss).value > least
        return Fault(UNPROVEN if is_short else "no clear gain over a constant", score, evidence)
    if task.predicts_probabilities and gain(record, model, task.loss).high < 0:
        evidence = f"{task.title(task.loss)} is {number(loss.value)} against {number(loss.baseline)}"
        return Fault(MISLEADING, loss, evidence)
    return None


def _no_skill_finding(record: Record, faults: list[Fault]) -> Finding:
    verdict, scores = faults[0].verdict, [fault.score for fault in faults]
    models, detail = tuple(row.model for row in scores), "classes" if record.task.has_classes else "transform"
    meaning = "The explanations of a model that does not beat it say little about the outcome."
    advice = f"Check that the target and its {detail} are those used in fitting."
    if verdict == MISLEADING:
        meaning = "The rows are put in a useful order, but the probabilities themselves mislead."
        advice = "Recalibrate on held-out rows."
    elif verdict == UNPROVEN:
        meaning = "The errors persist in time, so these rows are worth far fewer independent ones."
        advice = "Test on a longer period."
    return Finding(
        code=NO_SKILL.code,
        severity="critical" if verdict == WORSE else "note" if verdict == UNPROVEN else "warning",
        headline=f"{subject_verb(models, 'has', 'have')} {verdict}:{whose(models)} {faults[0].evidence}",
        message=f"{sentences(f'For {each.score.model}, {each.evidence}.' for each in faults)} A constant gives every "
        f"row the same prediction. {meaning}",
        advice=advice,
        models=models,
        value=_scores(record, record.task.skill).first(model=models[0]).value,
        limit=_skill_limit(record),
        measures=tuple(
            Measure(quantity=row.metric, value=row.value, low=row.low, high=row.high, model=row.model) for row in scores
        ),
        evidence="performance",
    )


def _beside(record: Record, metric: str, value: float, scale: float = 1) -> str:
    """A value in which anything far below `scale` is rounding."""
    return tabulated(record, metric, value if abs(value) > 1e-9 * scale else 0)


def _training_scores(record: Record) -> None:
    if record.settings.cv is None:
        training_rows(record)
    if Score in record.tables and not _scores(record, record.task.loss, "train"):
        raise NotApplicable("The training rows have no scores.")


def _overfit(record: Record) -> Result:
    limit, task = record.settings.limits.overfit, record.task
    trained = (row for name in (task.loss, *["auc"] * task.has_classes) for row in _scores(record, name, "train"))
    pairs = (Losses(row, _scores(record, row.metric).first(model=row.model)) for row in trained)
    by_model = grouped((each.test.model, each) for each in pairs if not math.isnan(each.train.value + each.test.value))
    by_cause: dict[bool, list[Losses]] = {False: [], True: []}
    for model in record.models:
        if found := [each for each in by_model.get(model.label, ()) if each.is_overfit(limit)]:
            by_model[model.label] = found
            is_usual = bool(MEMORISING.search(model.family)) or not any(each.is_harmful for each in found)
            fault = _skill_fault(record, model.label)
            by_cause[is_usual and (not fault or fault.verdict == UNPROVEN)] += found
    findings = [_overfit_finding(record, each, is_natural) for is_natural, each in by_cause.items() if each]
    return measured(findings, max((each[0].ratio for each in by_model.values()), default=math.nan), limit)


def _overfit_finding(record: Record, losses: list[Losses], is_natural: bool) -> Finding:
    losses, title = sorted(losses, key=lambda each: (each.is_auc, -each.ratio)), record.task.title
    facts = grouped(
        (
            test.model,
            f"{title(test.metric)} {_beside(record, test.metric, train.value, test.value)} in training, "
            f"{tabulated(record, test.metric, test.value)} in test",
        )
        for train, test in losses
    )
    meaning = (
        "That is usual for a flexible model, and no fault while it beats a constant on the test rows."
        if is_natural
        else "Much of what was learnt is peculiar to the training rows, and does not carry over to new ones."
    )
    return Finding(
        code=OVERFIT.code,
        severity="note" if is_natural else "warning",
        headline=f"{subject_verb(facts, 'does', 'do')} far better on training rows: {next(iter(facts.values()))[0]}"
        + whose(facts),
        message=sentences(f"{model} has {', and '.join(each)}." for model, each in facts.items()) + f" {meaning}",
        advice="Quote only the test score." if is_natural else "Try a simpler or more regularised model, or more rows.",
        models=tuple(facts),
        value=losses[0].ratio,
        limit=record.settings.limits.overfit,
        measures=tuple(
            Measure(quantity="gini_ratio" if each.is_auc else "loss_ratio", value=each.ratio, model=each.test.model)
            for each in losses
        ),
        evidence="performance",
    )


def single_decisions(record: Record) -> dict[str, Counter[str]]:
    """The models that give nearly every test row one class, with the rows that they give each."""
    return {model: rows for model, rows in _decisions(record).items() if is_one_decision(list(rows.values()))}


def _decisions(record: Record) -> dict[str, Counter[str]]:
    """An audit of the groups alone has them too."""
    cells: Sequence[GroupDecisions | ConfusionCell]
    if GroupDecisions in record.tables:
        cells = record.tables.rows(GroupDecisions)
    else:
        cells = record.tables_of("performance").rows(ConfusionCell)
    counts: dict[str, Counter[str]] = {}
    for cell in cells:
        counts.setdefault(cell.model, Counter())[cell.predicted] += cell.rows
    return counts


def _one_decision(record: Record) -> Result:
    if not record.task.has_classes:
        raise Irrelevant("The target has no classes.")
    if not any(model.decides for model in record.models):
        raise Irrelevant("The scores have no cut-off.")
    others = {model: rows.total() - max(rows.values()) for model, rows in _decisions(record).items()}
    facts = {
        model: f"{model} predicts {record.task.class_name(max(sorted(rows), key=rows.__getitem__))} for "
        f"{f'all but {others[model]} of' if others[model] else 'all'} {count(rows.total(), 'test row')}"
        for model, rows in single_decisions(record).items()
    }
    if not facts:
        return Result([], min(others.values()), FEWEST_DECISIONS)
    first = next(iter(facts))
    finding = Finding(
        code=ONE_DECISION.code,
        severity=_decision_severity(record),
        headline=facts[first] + likewise(facts, [first]),
        message=f"{sentences(f'{fact}.' for fact in facts.values())} Accuracy, precision and recall then describe "
        "that one decision, however well the predictions rank the rows."
        + (" Groups cannot differ in such rates, so those gaps are not judged." if record.settings.groups else ""),
        advice="Set --cutoff to the prediction from which you will act."
        if record.task.positive
        else "Judge the model by its probabilities, or refit it with class weights.",
        models=tuple(facts),
        value=min(others.values()),
        limit=FEWEST_DECISIONS,
        measures=tuple(Measure(quantity="other_decisions", value=others[model], model=model) for model in facts),
        evidence="performance",
    )
    return Result([finding])


def _decision_severity(record: Record) -> Severity:
    """A warning where the settings show that the decisions matter, and not only the probabilities."""
    settings, require = record.settings, record.settings.require
    gated = {*require.min, *require.max, *(rival.metric for rival in require.no_worse_than)}
    is_gated = any(metric.needs == "decisions" for name, metric in record.task.metrics.items() if name in gated)
    return "warning" if settings.cutoff is not None or settings.costs or settings.groups or is_gated else "note"


NO_SKILL = Check(
    "no-skill",
    lambda limits: (
        f"No clear gain over a constant, a clearly worse log loss, R² under {number(limits.min_r2)} or AUC under "
        f"{number(limits.min_auc)}"
    ),
    _no_skill,
    ideals={"auc": 1, "r2": 1, "d2": 1, "*": 0},
    rank=40,
)
OVERFIT = Check(
    "overfit",
    lambda limits: f"Test loss is {number(limits.overfit)} times training loss or more, or Gini falls by that factor",
    _overfit,
    evidence_from=("data", "train", "events"),
    worst="warning",
    needs=(_training_scores,),
    ideals={"*_ratio": 1},
    explains=("miscalibrated", "fragile"),
    rank=120,
)
ONE_DECISION = Check(
    "one-decision",
    f"Under {FEWEST_DECISIONS} test rows get any class but one",
    _one_decision,
    worst=_decision_severity,
    rank=80,
)
