"""One audit from end to end: inputs, then analyses, then checks."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import replace

from reportgen.assembly import read_subject
from reportgen.assembly.folds import name_of
from reportgen.config import with_config
from reportgen.data.column_labels import with_column_names
from reportgen.document.preparing import prepare_for
from reportgen.errors import (
    AuditIncomplete,
    CannotCompute,
    InputError,
    Irrelevant,
    NotApplicable,
    describe,
    describe_for_report,
    suggest,
)
from reportgen.judging import judge, validate_policy
from reportgen.judging.coverage import LEFT_OUT
from reportgen.judging.validation import refuse_closed_metrics
from reportgen.provenance import audit_date, provenance_of, with_embedded_logo
from reportgen.record.codec import as_stored, check_storable
from reportgen.record.schema import AnalysisOutcome, FeatureInfo, Record
from reportgen.record.tables import SHARED_TABLES, Tables, columns_of, conformed
from reportgen.report import Place, Report
from reportgen.runtime.collector import release_memory, seldom_collecting
from reportgen.runtime.interrupts import interruptible
from reportgen.runtime.isolation import isolated
from reportgen.runtime.outputs import AUDIT_SUFFIXES, check_outputs, paths_among
from reportgen.runtime.workers import open_workers
from reportgen.settings import Settings, changed_settings, parse_settings
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.resampling import CONFIDENCE, RESAMPLES
from reportgen.subject.subject import Subject, stream
from reportgen.tasks.own import with_own_metrics
from reportgen.topics import TABLES, TOPICS
from reportgen.topics.analysis import Analysis
from reportgen.topics.check import Check
from reportgen.topics.classes import with_fewer_classes
from reportgen.topics.importance.losses import choose_loss
from reportgen.topics.topic import Topic

Progress = Callable[[str, float], None]
"""Told what starts now, and which share of the audit is done."""
Step = Topic | Analysis
Analysed = tuple[tuple[AnalysisOutcome, ...], Tables]

METHOD = {"resamples": RESAMPLES, "confidence": CONFIDENCE, "fewest_people": FEWEST_PEOPLE} | {
    name: number for topic in TOPICS for name, number in topic.method.items()
}


def audit(
    models: Any = None,
    data: Any = None,
    target: Any = None,
    *,
    train: Any = None,
    predictions: Any = None,
    loss: str | Callable[..., float] | None = None,
    metrics: Mapping[str, Callable[..., float]] | None = None,
    cv: Any = None,
    analyses: Sequence[Analysis] = (),
    checks: Sequence[Check] = (),
    trust: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    templates: Place | None = None,
    progress: Progress | None = None,
    config: Place | None = None,
    output: Place | Sequence[Place] | None = None,
    **settings: Any,
) -> Report:
    """Audit fitted models on held-out rows.

    Args:
        models: A fitted model, a function of a DataFrame or a model file's path, or a mapping from labels to these.
        data: The held-out rows: a pandas or polars DataFrame, an array, a path or a list of paths.
        target: The label of the outcome's column, or its values.
        train: The training rows, for the checks of overfitting, drift and overlap.
        predictions: Models known only by their scores: a column's name, or a mapping from labels to columns.
        loss: What importance measures: a metric's name, or a function `loss(observed, predicted)`.
        metrics: Metrics of your own, from names to functions `metric(observed, predicted)`.
        cv: A number of folds or a scikit-learn splitter, to cross-validate the models where no rows were held out.
        analyses: Analyses of your own, to run after the built-in ones.
        checks: Checks of your own.
        trust: Allow model files that run code when opened.
        jobs: How many cores to use; all by default. It changes no result.
        scheduler: The address of a Dask scheduler over which slow models spread their batches.
        templates: A folder of templates that override the built-in ones.
        progress: Called with the name of each step as it starts, and the share of the work that is done.
        config: The path of an audit.toml. A keyword that is given replaces its key, whole.
        output: The file or files to write, as `Report.save` does. They are checked before the work starts,
            and the processes that draw load meanwhile.
        **settings: Any field of `reportgen.settings.Settings`, such as `target_transform`, `groups` or `seed`.

    Raises:
        InputError: Something given cannot be used. An analysis that fails on good input raises nothing: it warns,
            the report says so on its first page, and `Report.exit_status` is 2.
    """
    if config is not None:
        keywords = {name: value for name, value in locals().items() if name not in ("config", "settings")}
        return audit(**with_config(Path(config), keywords | settings))
    outputs = [Path(each) for each in ([output] if isinstance(output, str | os.PathLike) else output or ())]
    check_outputs(outputs, paths_among(models, data, train), AUDIT_SUFFIXES)
    if data is None or target is None:
        raise InputError(
            f"No {'data' if data is None else 'target'} was given. An audit needs held-out rows and their outcome."
        )
    loss_name = getattr(loss, "__name__", type(loss).__name__) if callable(loss) else loss
    chosen = with_embedded_logo(
        parse_settings(with_column_names({**settings, "target": target, "loss": loss_name, "cv": name_of(cv)}, data))
    )
    every = _registry(analyses)
    wanted, date = _wanted(every, chosen), audit_date()
    prepare_for(outputs, jobs)
    tell = progress or (lambda step, share: None)
    # The text of each error, by analysis and by check. It may quote a row, so it stays out of the record.
    analysis_errors: dict[str, str] = {}
    check_errors: dict[str, str] = {}

    # A model may change the current folder, and the report would then be saved there.
    with isolated(), seldom_collecting(), contextlib.chdir(os.curdir), interruptible(), _refusing_to_exit():
        tell("reading", 0)
        with open_workers(jobs, scheduler) as workers:
            given = {"train": train, "predictions": predictions, "cv": cv}
            subject = read_subject(models, data, target, **given, settings=chosen, trust=trust, workers=workers)
            subject = dataclasses.replace(subject, loss=loss) if callable(loss) else subject
            subject = subject if metrics is None else _with_metrics(subject, metrics)
            _validate(subject, chosen, checks)
            analyse = partial(_analyse, subject, every, wanted, tell, analysis_errors)
            record = _record_of(subject, date, *_settled(subject, analyse))
        cells = subject.test.rows.size
        del subject, analyse
        release_memory(cells, oldest_too=True)
        tell("checks", 1)
        record = judge(record, checks, lambda code, error: check_errors.update({code: describe(error)}))
        record = as_stored(with_fewer_classes(record))

    with_texts = replace(
        record,
        analyses=tuple(replace(each, reason=analysis_errors.get(each.name, "")) for each in record.analyses),
        checks=tuple(replace(each, reason=check_errors.get(each.code, "")) for each in record.checks),
    )
    for failure in with_texts.failures:
        warnings.warn(failure, AuditIncomplete, stacklevel=2)
    report = Report(record, templates=templates, jobs=jobs, is_fresh=True)
    if outputs:
        report.save(*outputs)
    return report


def _with_metrics(subject: Subject, functions: Mapping[str, Callable[..., float]]) -> Subject:
    samples = {model.label: subject.test.scored(model, subject.overview.indices) for model in subject.models}
    return dataclasses.replace(subject, task=with_own_metrics(subject.task, functions, samples))


def _validate(subject: Subject, settings: Settings, checks: Sequence[Check]) -> None:
    """Refuse, before anything is computed, the settings that can be judged only against the subject."""
    validate_policy(
        settings,
        models=[model.label for model in subject.models],
        metrics=[*subject.task.metrics, *subject.task.own],
        task=subject.task.info,
        columns=list(subject.roles),
        extra=checks,
    )
    refuse_closed_metrics(settings, [model.info for model in subject.models], subject.task.info)
    if settings.loss is not None:
        choose_loss(subject)


def _record_of(subject: Subject, date: str, outcomes: tuple[AnalysisOutcome, ...], tables: Tables) -> Record:
    return Record(
        provenance=provenance_of(subject, date),
        settings=subject.settings,
        changed_settings=changed_settings(subject.settings),
        task=subject.task.info,
        features=tuple(FeatureInfo(name=feature.name, kind=feature.kind) for feature in subject.features),
        models=tuple(model.info for model in subject.models),
        ranking=tuple(subject.ranking),
        notes=subject.notes,
        method=METHOD | ({"block_rows": subject.resampler.block_rows} if subject.time else {}),
        analyses=outcomes,
        tables=tables,
    )


@contextlib.contextmanager
def _refusing_to_exit() -> Iterator[None]:
    """Code of the user's that called sys.exit would end the program with no report, and with a verdict's status."""
    try:
        yield
    except SystemExit as error:
        raise InputError(
            f"The audit was ended by a call of sys.exit({error.code!r}). {describe_for_report(error)} "
            "Have that code return, or raise an ordinary error."
        ) from error


def _registry(own: Sequence[Analysis]) -> list[Step]:
    """In an order in which each comes after those that it needs."""
    topics = {topic.name: topic for topic in TOPICS if topic.run}

    def with_needs(name: str) -> list[str]:
        return [*(each for need in topics[name].needs for each in with_needs(need)), name]

    every: list[Step] = [topics[name] for name in dict.fromkeys(each for name in topics for each in with_needs(name))]
    for analysis in own:
        names = [each.name for each in every]
        if analysis.name in names:
            raise InputError(f"There is already an analysis named {analysis.name!r}. Give yours another name.")
        _refuse_unknown(analysis.needs, names)
        every.append(analysis)
    return every


def _wanted(every: list[Step], settings: Settings) -> set[str]:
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


def _settled(subject: Subject, analyse: Callable[[], Analysed]) -> Analysed:
    """The analyses start again if an engine learns during them that an input depends on more than it knew."""

    def corrections() -> list[int]:
        return [model.engine.corrections for model in subject.models if model.engine]

    while True:
        before, analysed = corrections(), analyse()
        if corrections() == before:
            return analysed


def _analyse(
    subject: Subject, every: list[Step], wanted: set[str], tell: Progress, error_texts: dict[str, str]
) -> Analysed:
    needed = set(wanted)
    for analysis in reversed(every):
        needed.update(analysis.needs if analysis.name in needed else ())

    outcomes: dict[str, AnalysisOutcome] = {}
    results: dict[str, Tables] = {}
    for done, analysis in enumerate(every, 1):
        name = analysis.name
        outcome = AnalysisOutcome(name=name, status="skipped", reason=LEFT_OUT)
        if name in needed:
            release_memory(subject.test.rows.size)
            tell(name, done / (len(every) + 1))
            try:
                results[name] = _run(analysis, subject, outcomes, results)
                outcome = AnalysisOutcome(
                    name=name, status="shown" if name in wanted else "hidden", tables=tuple(results[name])
                )
            except NotApplicable as reason:
                outcome = replace(outcome, reason=str(reason), relevant=not isinstance(reason, Irrelevant))
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # Such as sys.exit, or a panic in a library written in Rust.
                outcome = AnalysisOutcome(name=name, status="failed", reason=describe_for_report(error))
                error_texts[name] = describe(error)
        outcomes[name] = outcome

    parts: dict[str, list[pd.DataFrame]] = {}
    for key, table in (item for tables in results.values() for item in tables.items()):
        parts.setdefault(key, []).append(table)
    joined = {key: pd.concat([t for t in each if len(t)] or each[:1], ignore_index=True) for key, each in parts.items()}
    return tuple(outcomes.values()), Tables(joined)


def _run(analysis: Step, subject: Subject, outcomes: dict[str, AnalysisOutcome], results: dict[str, Tables]) -> Tables:
    """Its tables, under their keys in the record."""
    for need in reversed(analysis.needs):
        if outcomes[need].status == "failed" and need not in analysis.optional:
            raise CannotCompute(f"It needs {need}, which failed.")
    # Copies, so that an analysis which changes what it is given changes nothing in the record.
    keys = [(name, need, key) for need in analysis.needs for name, key in outcomes[need].table_keys.items()]
    earlier = Tables({name: results[need][key].copy() for name, need, key in keys})
    rng = stream(subject.settings.seed, analysis.name)
    if isinstance(analysis, Analysis):
        return _own_tables(analysis.name, analysis.run(subject, rng, earlier), set(TABLES).union(*results.values()))
    assert analysis.run
    computed = analysis.run(subject, rng, earlier)
    if undeclared := set(computed) - {*analysis.tables, *SHARED_TABLES}:
        raise TypeError(f"The topic {analysis.name} does not declare {undeclared}")
    by_output = bool(subject.task.labels)
    return Tables({row.__table__: conformed(row, frame, by_output=by_output) for row, frame in computed.items()})


def _own_tables(analysis: str, returned: Any, taken: set[str]) -> Tables:
    """Guards the record against a user's analysis, whose tables must be plain and must displace no other."""
    if not isinstance(returned, dict) or not all(
        isinstance(name, str) and isinstance(table, pd.DataFrame) for name, table in returned.items()
    ):
        raise CannotCompute("An analysis must return a dict from names to pandas DataFrames.")
    tables = Tables()
    for name, given in returned.items():
        table = given.reset_index(drop=not any(given.index.names))
        check_storable(name, table)
        if TABLES.get(name) in SHARED_TABLES:
            is_free = list(table.columns) == list(columns_of(TABLES[name]))
        else:
            is_free = name not in taken and not name.startswith(f"{analysis}.")
        tables[name if is_free else f"{analysis}.{name}"] = table
    return tables
