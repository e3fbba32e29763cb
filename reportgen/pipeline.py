"""One audit from end to end: inputs, then analyses, then checks."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import pandas as pd

from reportgen.analyses import ANALYSES
from reportgen.analyses.base import Analysis
from reportgen.analyses.losses import choose_loss
from reportgen.checks import judge, validate_policy
from reportgen.checks.base import Check
from reportgen.encoding import as_stored
from reportgen.engines import open_workers
from reportgen.errors import AuditIncomplete, InputError, NotApplicable, describe, suggest
from reportgen.inputs.assembly import read_subject
from reportgen.provenance import audit_date, provenance_of, with_embedded_logo
from reportgen.record import AnalysisOutcome, FeatureInfo, Record, Tables
from reportgen.report import Report
from reportgen.settings import Settings, parse_settings
from reportgen.subject import Subject, stream

Progress = Callable[[str, float], None]
"""Told what starts now, and which share of the audit is done."""


def audit(
    models: Any = None,
    data: Any = None,
    target: Any = None,
    *,
    train: Any = None,
    predictions: Any = None,
    loss: str | Callable[..., float] | None = None,
    analyses: Sequence[Analysis] = (),
    checks: Sequence[Check] = (),
    trust: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    templates: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Report:
    """Audit fitted models on held-out rows.

    Args:
        models: A fitted model, a function of a DataFrame or a model file's path, or a mapping from labels to these.
        data: The held-out rows: a pandas or polars DataFrame, an array or a path.
        target: The name of the outcome's column, or its values.
        train: The training rows, for the checks of overfitting, drift and overlap.
        predictions: Models known only by their scores: a column's name, or a mapping from labels to columns.
        loss: What importance measures: a metric's name, or a function `loss(observed, predicted)`.
        analyses: Analyses of your own, to run after the built-in ones.
        checks: Checks of your own.
        trust: Allow model files that run code when opened.
        jobs: How many cores to use; all by default. It changes no result.
        scheduler: The address of a Dask scheduler over which slow models spread their batches.
        templates: A folder of templates that override the built-in ones.
        progress: Called with the name of each step as it starts, and the share of the work that is done.
        **settings: Any field of `reportgen.settings.Settings`, such as `target_transform`, `groups` or `seed`.

    Raises:
        InputError: Something given cannot be used. An analysis that fails on good input raises nothing: it warns,
            the report says so on its first page, and `Report.exit_status` is 2.
    """
    if data is None or target is None:
        raise InputError(
            f"No {'data' if data is None else 'target'} was given. An audit needs held-out rows and their outcome."
        )
    loss_name = getattr(loss, "__name__", type(loss).__name__) if callable(loss) else loss
    named_target = target if isinstance(target, str) else None
    chosen = with_embedded_logo(parse_settings({**settings, "target": named_target, "loss": loss_name}))
    every = _registry(analyses)
    wanted, date = _wanted(every, chosen), audit_date()
    tell = progress or (lambda step, share: None)

    tell("reading", 0)
    with open_workers(jobs, scheduler) as workers:
        subject = read_subject(
            models, data, target, train=train, predictions=predictions, settings=chosen, trust=trust, workers=workers
        )
        subject = dataclasses.replace(subject, loss=loss) if callable(loss) else subject
        labels = [model.label for model in subject.models]
        validate_policy(
            chosen, models=labels, metrics=list(subject.task.metrics), columns=list(subject.roles), extra=checks
        )
        if loss is not None:
            choose_loss(subject)
        outcomes, tables = _analyse(subject, every, wanted, tell)
        ranking = tuple(subject.ranking)

    tell("checks", 1)
    record = Record(
        provenance=provenance_of(subject, date),
        settings=subject.settings,
        task=subject.task.info,
        features=tuple(FeatureInfo(name=feature.name, kind=feature.kind) for feature in subject.features),
        models=tuple(model.info for model in subject.models),
        ranking=ranking,
        notes=subject.notes,
        analyses=outcomes,
        tables=tables,
    )
    report = Report(as_stored(judge(record, checks)), templates=templates, jobs=jobs)
    for failure in report.failures:
        warnings.warn(failure, AuditIncomplete, stacklevel=2)
    return report


def _registry(own: Sequence[Analysis]) -> list[Analysis]:
    every = list(ANALYSES)
    for analysis in own:
        names = [each.name for each in every]
        if analysis.name in names:
            raise InputError(f"There is already an analysis named {analysis.name!r}. Give yours another name.")
        _refuse_unknown(analysis.needs, names)
        every.append(analysis)
    return every


def _wanted(every: list[Analysis], settings: Settings) -> set[str]:
    names = [analysis.name for analysis in every]
    _refuse_unknown(settings.only + settings.skip, names)
    wanted = set(settings.only or names) - set(settings.skip)
    if not wanted:
        raise InputError("--only and --skip leave no analysis to run. Drop one of them.")
    return wanted


def _refuse_unknown(given: Sequence[str], names: list[str]) -> None:
    for name in given:
        if name not in names:
            raise InputError(f"There is no analysis {name!r}. {suggest(name, names)}")


def _analyse(
    subject: Subject, every: list[Analysis], wanted: set[str], tell: Progress
) -> tuple[tuple[AnalysisOutcome, ...], Tables]:
    needed = set(wanted)
    for analysis in reversed(every):
        needed.update(analysis.needs if analysis.name in needed else ())

    outcomes: dict[str, AnalysisOutcome] = {}
    results: dict[str, Tables] = {}
    for done, analysis in enumerate(every, 1):
        name = analysis.name
        outcome = AnalysisOutcome(name=name, status="skipped", reason="Left out by --only or --skip.")
        if name in needed:
            tell(name, done / (len(every) + 1))
            earlier = {key: table for need in analysis.needs for key, table in results.get(need, {}).items()}
            try:
                results[name] = _as_tables(analysis.run(subject, stream(subject.settings.seed, name), earlier), results)
                outcome = AnalysisOutcome(
                    name=name, status="shown" if name in wanted else "hidden", tables=tuple(results[name])
                )
            except NotApplicable as reason:
                outcome = msgspec.structs.replace(outcome, reason=str(reason))
            except Exception as error:
                lacking = [need for need in analysis.needs if outcomes[need].status == "failed"]
                cause = f"It needs {lacking[-1]}, which failed." if lacking else describe(error)
                outcome = AnalysisOutcome(name=name, status="failed", reason=cause)
        outcomes[name] = outcome

    parts: dict[str, list[pd.DataFrame]] = {}
    for key, table in (item for tables in results.values() for item in tables.items()):
        parts.setdefault(key, []).append(table)
    joined = {key: pd.concat([t for t in each if len(t)] or each[:1], ignore_index=True) for key, each in parts.items()}
    return tuple(outcomes.values()), joined


def _as_tables(returned: Any, results: dict[str, Tables]) -> Tables:
    """Guards the record against a user's analysis, whose tables must be plain and have names of their own."""
    if not isinstance(returned, dict) or not all(isinstance(table, pd.DataFrame) for table in returned.values()):
        raise TypeError("An analysis must return a dict from names to pandas DataFrames")
    if taken := {key for tables in results.values() for key in tables} & returned.keys() - {"samples", "notes"}:
        raise ValueError(f"Another analysis already returns a table named {min(taken)!r}")
    tables = {key: table.reset_index(drop=not any(table.index.names)) for key, table in returned.items()}
    for key, table in tables.items():
        for column, cells in table.items():
            if cells.dtype == object and not all(map(pd.api.types.is_scalar, cells)):
                raise TypeError(f"The column {column!r} of {key!r} must hold only numbers and text")
    return tables
