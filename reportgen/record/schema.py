"""The record: everything that an audit found, as plain data. Every output is a function of it alone."""

from typing import Literal

import msgspec

from reportgen.errors import NeedFailed, NotApplicable
from reportgen.formatting import listing
from reportgen.record.settings import StoredSettings
from reportgen.record.tables import Tables

FORMAT = 2

Severity = Literal["note", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "critical")
FeatureKind = Literal["numeric", "date", "categorical", "text"]

# How the `level` column of a table shows a missing value, and the levels that are too rare, or too many, to be named.
MISSING = "(missing)"
POOLED = "(other levels)"
# This many features get curves and attributions of their own. In a wider table, one `feature` stands for the rest.
DETAILED = 40
OTHERS = "(other features)"


class Part(msgspec.Struct, frozen=True, kw_only=True):
    """A piece of the record."""


class Source(Part, frozen=True, kw_only=True):
    """One thing that the audit read."""

    role: Literal["model", "data", "train"]
    label: str | None = None
    """The model's label."""
    name: str | None = None
    """The file's name without its folder, as in "file.py:name", or an MLflow address; None for an object in memory."""
    sha256: str
    rows: int | None = None
    """Rows that were audited."""
    left_out: int = 0
    """Rows that were not, for want of a target or a weight above zero."""
    parts: tuple[tuple[str, str], ...] = ()
    """For a table in several files: the name and the SHA-256 of each."""
    people: int | None = None
    """The distinct ids among the audited rows, if the table has ids."""
    events: int | None = None
    """The ids, or rows, outside the commonest class; or, where the target is mostly 0, those with another value."""
    mlflow: dict[str, str] = {}
    """Of a model from MLflow: its `run_id`, its `model_id` and its `version` in the registry, as far as known."""

    @property
    def member(self) -> str:
        """Of "file.py:name", the name. Format 1 did not keep it."""
        return (self.name or "").partition(".py:")[2]

    def is_same_as(self, other: "Source") -> bool:
        """One Python file may hold many models."""
        return self.sha256 == other.sha256 and (self.member == other.member or not (self.member and other.member))


class Provenance(Part, frozen=True, kw_only=True):
    date: str
    """When the audit ran: ISO 8601, in UTC."""
    versions: dict[str, str]
    """Of reportgen, Python and the installed libraries that can have a part in the result."""
    sources: tuple[Source, ...]
    outcomes: str
    """The SHA-256 of the test rows' targets and weights, which need not come from the data file."""


class MetricInfo(Part, frozen=True, kw_only=True):
    title: str
    better: Literal["higher", "lower", "nearer"] | None
    ideal: float = 0.0
    """What it should be nearer to."""
    least: float | None = None
    most: float | None = None
    is_share: bool = False
    """It can be shown in per cent."""
    undefined_when: str = ""
    needs: Literal["probabilities", "decisions"] | None = None
    """What it takes beyond scores that rank the rows."""
    given: str = ""
    """For a metric of the user's own, what its function is given: predictions, probabilities or decisions."""

    def is_closed(self, only_ranks: bool, decides: bool) -> bool:
        """To a model that gives no more than that."""
        return not decides if self.needs == "decisions" else self.needs is not None and only_ranks


class TaskWords(Part, frozen=True, kw_only=True):
    """What the document says differently for each kind of task."""

    metrics: str
    """How to read the main metrics."""
    residual: str
    constant: str
    better: str = "better"
    best: str = "best"


class TaskInfo(Part, frozen=True, kw_only=True):
    """All that checks and documents may know of the task. They ask what it can do, and never which kind it is."""

    kind: str
    target: str
    transform: str | None = None
    objective: str | None = None
    """What a regression is judged for, as `--objective` spells it."""
    classes: tuple[str, ...] = ()
    positive: str | None = None
    """The class that a cut-off selects, if there is one. It is the last."""
    prevalence: float | None = None
    """Its share of the test rows, if it or the other class is rare."""
    outputs: tuple[str, ...] = ()
    """The class of each output, where there are several. Tables by output then have a `label` column."""
    metrics: dict[str, MetricInfo]
    headline: str
    """The metric by which the verdict ranks the models."""
    runner_up: str
    """The metric that may tell models apart where the headline one cannot."""
    loss: str
    """The metric by which segments, groups and overfitting are judged."""
    skill: str
    """The metric by which a model is held against a constant."""
    level: str | None = None
    """The metric that is at its ideal where predictions are neither too high nor too low."""
    main_metrics: tuple[str, ...]
    more_metrics: tuple[str, ...] = ()
    """Those that the first page adds where it has room."""
    predicts_mean: bool = False
    """A prediction is the expected outcome, so residuals should average 0 and squared error rewards the truth."""
    predicts_probabilities: bool = False
    has_classes: bool = False
    """The target holds classes, and each row is given one."""
    words: TaskWords

    @property
    def multiplies(self) -> bool:
        """Whether effects are read as factors, as those of a tariff are."""
        return "deviance" in self.metrics

    def title(self, metric: str) -> str:
        """Of a metric, of one less a metric, or of a loss of the user's."""
        if metric.startswith("1-"):
            return f"1 − {self.title(metric[2:])}"
        return self.metrics[metric].title if metric in self.metrics else metric.replace("_", " ")

    def is_higher_better(self, metric: str) -> bool:
        return metric in self.metrics and self.metrics[metric].better == "higher"

    def class_name(self, label: str) -> str:
        """A class such as 1 or True means nothing in a sentence without the target's name."""
        is_bare = label.lstrip("-").replace(".", "").isdigit() or label.lower() in ("true", "false", "yes", "no")
        return f"{self.target} = {label}" if is_bare else label


class FeatureInfo(Part, frozen=True, kw_only=True):
    name: str
    kind: FeatureKind


class ModelInfo(Part, frozen=True, kw_only=True):
    label: str
    family: str
    """The final estimator's class name, "function" or "scores"."""
    steps: tuple[str, ...] = ()
    """The wrappers and pipeline steps before it, from the outside in."""
    parameters: dict[str, str] = {}
    """The main parameters, as text."""
    features: tuple[str, ...] = ()
    only_ranks: bool = False
    """Its scores, such as margins or points, order the rows and are no probabilities. Tables keep their scale."""
    sign: int = 1
    """-1 for such scores that fall as the positive class grows likelier."""
    cutoff: float | None = None
    """With two classes, a row is positive from this prediction up, or under a `sign` of -1 down."""
    has_own_rule: bool = False
    """Its decisions do not follow from its probabilities, and `cutoff` is the one that comes closest."""
    engine: str | None = None
    """None for a model known only by its scores."""
    notes: tuple[str, ...] = ()
    """What a reader should know about how the model was read and run."""
    saved_under: dict[str, tuple[str, str]] = {}
    """For each library whose version differs: the version that saved the model, and the one that ran it."""
    instability: float = 0.0
    """The largest difference between two scorings of the same rows, in standard deviations of the predictions."""

    @property
    def decides(self) -> bool:
        """False for scores that only rank and have no cut-off."""
        return not self.only_ranks or self.cutoff is not None

    def lacks(self, metric: MetricInfo) -> bool:
        return metric.is_closed(self.only_ranks, self.decides)


class Measure(Part, frozen=True, kw_only=True, omit_defaults=True):
    """One number behind a finding, and what it is of. Two releases' measures match if all but the numbers do."""

    quantity: str
    value: float | None
    low: float | None = None
    high: float | None = None
    model: str | None = None
    features: tuple[str, ...] = ()
    level: str | None = None
    """The class, group or segment."""


class Finding(Part, frozen=True, kw_only=True):
    code: str
    severity: Severity
    headline: str
    """The fact in one line, for the first page."""
    message: str
    """The evidence, and what it means for the reader."""
    advice: str = ""
    models: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    value: float | None = None
    limit: float | None = None
    cost: float | None = None
    """The share of the test loss that goes once the fault is repaired or left out, where that can be measured. For a
    fault that flatters the test, the share of the honest loss that it hides."""
    cause: str | None = None
    """The code of the finding of which this one is a symptom."""
    measures: tuple[Measure, ...] = ()
    evidence: str | None = None
    """The analysis whose section shows the evidence."""
    weakens: tuple[str, ...] = ()
    """The analyses whose figures of these features and models need this finding as a caveat."""
    accepted: str | None = None
    """The owner's written reason for accepting it."""


class CheckOutcome(Part, frozen=True, kw_only=True):
    code: str
    condition: str
    """What makes the check fire, in words."""
    status: Literal["passed", "fired", "skipped", "failed"]
    value: float | None = None
    limit: float | None = None
    reason: str = ""
    """Why it was skipped, or how it failed."""
    relevant: bool = True
    """False for a check that was skipped because its fault cannot arise, such as imbalance in a regression."""


class GateOutcome(Part, frozen=True, kw_only=True):
    requirement: str
    status: Literal["passed", "failed", "unjudged", "skipped"]
    """A gate against a champion is skipped in a release that has none."""
    detail: str
    model: str | None = None
    value: float | None = None
    """The worst of those that were held against the bound."""
    evidence: str | None = None
    """The analysis whose section shows the evidence."""


class Reason(Part, frozen=True, kw_only=True):
    kind: Literal["gate", "finding", "unjudged", "broken", "met", "remark"]
    """A failed gate or a finding blocks. What was not judged, or broke, allows no pass. A pass says what was met,
    and remarks on what was let through."""
    text: str
    evidence: str | None = None
    finding: int | None = None
    """Its place among the record's findings."""


class Decision(Part, frozen=True, kw_only=True):
    status: Literal["pass", "blocked", "unjudged"]
    reasons: tuple[Reason, ...]
    """Failed gates first."""

    @property
    def exit_status(self) -> int:
        is_broken = any(reason.kind == "broken" for reason in self.reasons)
        return {"pass": 0, "blocked": 2 if is_broken else 1, "unjudged": 2}[self.status]


class AnalysisOutcome(Part, frozen=True, kw_only=True):
    name: str
    status: Literal["shown", "hidden", "skipped", "failed"]
    """A hidden analysis was not asked for, and ran because another needed it."""
    reason: str = ""
    relevant: bool = True
    """False for one that was skipped because it has no bearing on the task."""
    tables: tuple[str, ...] = ()
    """Their keys in the record. A user's table whose name is taken has the key ANALYSIS.TABLE."""

    @property
    def table_keys(self) -> dict[str, str]:
        """The name that the analysis gave each table, and its key."""
        return {key.removeprefix(f"{self.name}."): key for key in self.tables}


class Record(Part, frozen=True, kw_only=True, tag_field="format", tag=FORMAT):
    provenance: Provenance
    settings: StoredSettings
    changed_settings: dict[str, str]
    """Those that were not at their defaults, as text under their dotted keys."""
    task: TaskInfo
    features: tuple[FeatureInfo, ...]
    models: tuple[ModelInfo, ...]
    ranking: tuple[str, ...]
    """The models' labels, from the best headline metric to the worst."""
    candidate: str | None = None
    """The model to be released. Where there is none, all are judged."""
    notes: tuple[str, ...] = ()
    """What reading the data changed or left out."""
    method: dict[str, float]
    """The numbers that the account of the method quotes, as they were when the audit ran."""
    analyses: tuple[AnalysisOutcome, ...]
    tables: Tables
    findings: tuple[Finding, ...] = ()
    """Worst first, each cause followed by its symptoms, and last those about references alone."""
    checks: tuple[CheckOutcome, ...] = ()
    gates: tuple[GateOutcome, ...] = ()
    decision: Decision | None = None
    """None where no gate or `fail_on` is set."""

    @property
    def references(self) -> list[str]:
        """The models that the candidate is held against, best first."""
        return [label for label in self.ranking if self.candidate not in (None, label)]

    def shows(self, analysis: str) -> bool:
        return any(outcome.name == analysis and outcome.status == "shown" for outcome in self.analyses)

    @property
    def explained(self) -> list[ModelInfo]:
        """The models that could be asked about new rows, as those known only by their scores cannot."""
        return [model for model in self.models if model.engine]

    @property
    def failures(self) -> list[str]:
        """A sentence for each analysis that failed, and one for all the checks that failed for the same reason."""
        sentences = [
            f"The {each.name} analysis failed. {each.reason}" for each in self.analyses if each.status == "failed"
        ]
        failed = [check for check in self.checks if check.status == "failed"]
        for reason in dict.fromkeys(check.reason for check in failed):
            codes = [check.code for check in failed if check.reason == reason]
            sentences.append(f"The {listing(codes, len(codes))} {'checks' if codes[1:] else 'check'} failed. {reason}")
        return sentences

    @property
    def model_sources(self) -> dict[str, Source]:
        """By label. A model that is known only by its scores has none."""
        return {each.label: each for each in self.provenance.sources if each.label is not None}

    def source(self, role: Literal["data", "train"]) -> Source | None:
        return next((source for source in self.provenance.sources if source.role == role), None)

    def tables_of(self, analysis: str) -> Tables:
        """The tables of an analysis that ran. For one that did not, NotApplicable gives the reason."""
        outcome = next(outcome for outcome in self.analyses if outcome.name == analysis)
        if outcome.status == "failed":
            raise NeedFailed(f"Needs the {analysis} analysis, which failed.")
        if outcome.status == "skipped":
            raise NotApplicable(outcome.reason)
        return Tables({name: self.tables[key] for name, key in outcome.table_keys.items()})
