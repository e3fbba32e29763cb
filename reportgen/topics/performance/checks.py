"""Whether a model predicts at all, and whether it does so only on the rows that it has seen."""

from typing import NamedTuple

import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.formatting import number
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, gains, measured, training_rows
from reportgen.topics.wording import sentences, subject_verb, whose, with_interval

MEMORISING = (
    "forest",
    "extratrees",
    "bagging",
    "boost",
    "lgbm",
    "xgb",
    "neighbors",
    "gaussianprocess",
    "stacking",
    "voting",
)
"""Parts of the names of the families that fit their training rows closely by design."""
WORSE = "clearly less skill than a constant"
MISLEADING = "worse probabilities than a constant"
LEAST_GAP = 0.05
"""As a share of a constant's loss. Between two losses that are both near zero, a large ratio means little."""


class Fault(NamedTuple):
    verdict: str
    evidence: str


def _no_skill(record: Record) -> Result:
    metric, limit = _skill_limit(record)
    scores = _scores(record, "test", metric)["value"].dropna().sort_values(kind="stable")
    if scores.empty:
        raise NotApplicable(f"{record.task.title(metric)} is undefined, since the test rows hold a single outcome.")
    detail = "classes" if record.task.classes else "transform"
    by_verdict: dict[str, dict[str, str]] = {}
    for label in scores.index:
        if fault := _skill_fault(record, label):
            by_verdict.setdefault(fault.verdict, {})[label] = fault.evidence
    findings = [
        Finding(
            code=NO_SKILL.code,
            severity="critical" if verdict == WORSE else "warning",
            headline=f"{subject_verb(evidence, 'has', 'have')} {verdict}:{whose(evidence)} "
            f"{next(iter(evidence.values()))}",
            message=f"{sentences(f'For {label}, {fact}.' for label, fact in evidence.items())} A constant gives every "
            f"row the same prediction. {_meaning(verdict)}",
            advice="Recalibrate on held-out rows."
            if verdict == MISLEADING
            else f"Check that the target and its {detail} are those used in fitting.",
            models=tuple(evidence),
            value=scores[list(evidence)].min(),
            limit=limit,
            evidence="performance",
        )
        for verdict, evidence in by_verdict.items()
    ]
    return Result(findings, scores.min(), limit)


def _meaning(verdict: str) -> str:
    if verdict == MISLEADING:
        return "The rows are put in a useful order, but the probabilities themselves mislead."
    return "The explanations of a model that does not beat it say little about the outcome."


def _skill_limit(record: Record) -> tuple[str, float]:
    limits = record.settings.limits
    return ("auc", limits.min_auc) if record.task.classes else ("r2", limits.min_r2)


def _skill_fault(record: Record, label: str) -> Fault | None:
    metric, limit = _skill_limit(record)
    score, gain = _scores(record, "test", metric).loc[label], gains(record).loc[label]
    evidence = f"{record.task.title(metric)} is {with_interval(*score[['value', 'low', 'high']])}"
    evidence += f", where a constant scores {_beside(score['baseline'], 1)}"
    if score["value"] < limit:
        return Fault(WORSE if gain["high"] < 0 else "little or no more skill than a constant", evidence)
    if not (score["low"] > 0.5 if record.task.classes else gain["low"] > 0):
        return Fault("no clear gain over a constant", evidence)
    if record.task.classes and gains(record, "log_loss").loc[label, "high"] < 0:  # It ranks the rows well enough.
        loss = _scores(record, "test", "log_loss").loc[label]
        return Fault(
            MISLEADING,
            f"log loss is {number(loss['value'])} against {number(loss['baseline'])}",
        )
    return None


def _scores(record: Record, split: str, metric: str) -> pd.DataFrame:
    table = record.tables_of("performance")["metrics"]
    return table[(table["split"] == split) & (table["metric"] == metric)].set_index("model")


def _training_scores(record: Record) -> None:
    if "metrics" in record.tables and "train" not in set(record.tables["metrics"]["split"]):
        raise NotApplicable("The training rows have no scores.")


def _overfit(record: Record) -> Result:
    metric, limit = record.task.loss, record.settings.limits.overfit
    both = _scores(record, "test", metric).join(_scores(record, "train", metric).add_suffix("_train"), how="inner")
    both["ratio"] = (both["value"] / both["value_train"]).mask(both["value"] == both["value_train"], 1)
    is_large = (both["ratio"] >= limit) & (both["value"] - both["value_train"] >= LEAST_GAP * both["baseline"])
    # Test rows with more events, or a wider spread, cost a constant more too.
    is_large &= both["ratio"] * both["baseline_train"] >= limit * both["baseline"]
    overfit = both[is_large & (both["low"] > both["high_train"])].sort_values("ratio", ascending=False, kind="stable")
    is_natural = pd.Series([_is_natural(record, label) for label in overfit.index], overfit.index, bool)
    findings = [
        _overfit_finding(rows, record.task.title(metric), limit, bool(natural))
        for natural, rows in overfit.groupby(is_natural)
    ]
    return measured(findings, both["ratio"].max(), limit)


def _is_natural(record: Record, label: str) -> bool:
    family = next(model.family for model in record.models if model.label == label).lower()
    return any(part in family for part in MEMORISING) and _skill_fault(record, label) is None


def _beside(value: float, scale: float) -> str:
    """A value in which anything far below `scale` is rounding."""
    return number(value if abs(value) > 1e-9 * scale else 0)


def _overfit_finding(rows: pd.DataFrame, name: str, limit: float, is_natural: bool) -> Finding:
    gaps = {
        row.Index: f"{name} {_beside(row.value_train, row.value)} in training, {number(row.value)} in test"
        for row in rows.itertuples()
    }
    meaning = (
        "That is usual for this kind of model, which still clearly beats a constant on the test rows."
        if is_natural
        else "Much of what was learnt is peculiar to the training rows, and does not carry over to new ones."
    )
    return Finding(
        code=OVERFIT.code,
        severity="note" if is_natural else "warning",
        headline=f"{subject_verb(gaps, 'does', 'do')} far better on training rows: {next(iter(gaps.values()))}"
        + whose(gaps),
        message=f"{sentences(f'{label} has {gap}.' for label, gap in gaps.items())} {meaning}",
        advice="Quote only the test score." if is_natural else "Try a simpler or more regularised model, or more rows.",
        models=tuple(gaps),
        value=rows["ratio"].iloc[0],
        limit=limit,
        evidence="performance",
    )


NO_SKILL = Check(
    "no-skill",
    lambda limits: (
        f"No clear gain over a constant, a clearly worse log loss, R² under {number(limits.min_r2)} or AUC under "
        f"{number(limits.min_auc)}"
    ),
    _no_skill,
    rank=40,
)
OVERFIT = Check(
    "overfit",
    lambda limits: f"Test loss is {number(limits.overfit)} times training loss or more",
    _overfit,
    evidence_from=("data", "train"),
    worst="warning",
    needs=(training_rows, _training_scores),
    rank=120,
)
