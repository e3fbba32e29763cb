"""What the command prints: progress, the closing summary and errors."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from reportgen.errors import AuditIncomplete, InputError, NotWritten, describe
from reportgen.formatting import count, listing, printable
from reportgen.runtime.interrupts import interruptible
from reportgen.runtime.outputs import SUFFIXES, check_outputs
from reportgen.runtime.streams import tolerant_streams

if TYPE_CHECKING:
    from reportgen.pipeline import Progress
    from reportgen.record.schema import Finding, Record
    from reportgen.report import Report

LISTED_FINDINGS = 10


class Commands(click.Group):
    """Ends every failure with one message and status 2, since 1 means that a gate said no."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        with tolerant_streams(), interruptible():
            return super().main(*arguments, **options)

    def invoke(self, context: click.Context) -> Any:
        if is_debugging := os.environ.get("REPORTGEN_DEBUG"):
            logging.basicConfig()
            logging.getLogger("reportgen").setLevel(logging.INFO)
        try:
            with _printing_warnings():
                return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit, SystemExit):
            raise
        except (InputError, NotWritten) as error:
            message = f"Error: {error}"
        except KeyboardInterrupt:
            message = "Interrupted. Nothing was written."
        except MemoryError:
            message = "Error: the machine ran out of memory. Try --effort quick, fewer --jobs or fewer rows."
        except BaseException as error:
            if is_debugging:
                traceback.print_exc()
            message = f"Error: reportgen met a fault of its own. {describe(error)} Set REPORTGEN_DEBUG=1 to see where."
        say(message, to_errors=True)
        sys.exit(2)


@contextlib.contextmanager
def _printing_warnings() -> Iterator[None]:
    """A part that failed is an error, and any command that lost one ends with status 2."""
    failures = []

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if category is AuditIncomplete:
            failures.append(message)
        say(f"{'Error' if category is AuditIncomplete else 'Warning'}: {message}", to_errors=True)

    with warnings.catch_warnings(action="always", category=AuditIncomplete):
        warnings.showwarning = show
        yield
    if failures:
        sys.exit(2)


class Plan(NamedTuple):
    """What a command will write, and the files that it must leave alone."""

    outputs: Sequence[Path]
    inputs: Sequence[Path]
    templates: Path | None
    jobs: int | None
    suffixes: Sequence[str] = SUFFIXES

    def prepare(self) -> None:
        """Fail now on whatever would stop the writing later, and start the processes that will draw."""
        check_outputs(self.outputs, self.inputs, self.suffixes)
        from reportgen.document.preparing import prepare_for

        prepare_for(self.outputs, self.jobs)
        if self.templates is not None:
            from reportgen.document.templating import check_templates

            check_templates(self.templates)


def run_audit(audit: Callable[[Progress], Report], plan: Plan, *, quiet: bool = False) -> None:
    plan.prepare()
    with _progress(quiet) as progress:
        report = audit(lambda step, share: progress(step, 0.7 * share))
        progress("writing", 0.7)
        try:
            report.save(*plan.outputs)
        except NotWritten:
            say_decision(report.record, to_errors=True)
            raise
    if not quiet:
        say(report.verdict)
        say_findings(report.findings, report.record)
        for gate in report.gates:
            if gate.status == "passed":  # The others are among the reasons.
                say(f"Gate passed: {gate.requirement}. {gate.detail}")
        say_written(plan.outputs)
    if not quiet or report.exit_status:
        say_decision(report.record, to_errors=quiet)
    sys.exit(report.exit_status)


def say_decision(record: Record, *, to_errors: bool = False) -> None:
    from reportgen.document.release import Release

    release = Release(record)
    for line in (release.headline, *(f"  {each.label.capitalize()}: {each.text}" for each in release.reasons)):
        say(line, to_errors=to_errors)


def say(text: str, *, to_errors: bool = False) -> None:
    if text:
        click.echo("\n".join(map(printable, text.splitlines())), file=sys.stderr if to_errors else sys.stdout)


def say_findings(findings: Sequence[Finding], record: Record) -> None:
    from reportgen.document.folding import fold
    from reportgen.record.decision import concerns
    from reportgen.views.vocabulary import Vocabulary

    words, listed = Vocabulary(record), fold(findings, record)
    serious = [entry for entry in listed.entries if entry.finding.severity != "note"]
    for finding, symptoms in serious[:LISTED_FINDINGS]:
        aside = "" if concerns(finding, record.candidate) else " (not about the candidate)"
        say(f"  {'accepted' if finding.accepted else finding.severity:<9}{words.headline(finding)}{aside}")
        for each in (each for each in symptoms if each.severity != "note"):
            say(f"{'':<11}symptom ({'accepted' if each.accepted else each.severity}): {words.headline(each)}")
    if serious[LISTED_FINDINGS:]:
        say(f"  and {count(len(serious) - LISTED_FINDINGS, 'more finding')}")
    if listed.caveat:
        say(f"  {'caveat':<9}{listed.caveat_text(words)}")


def say_written(paths: Sequence[Path]) -> None:
    say(f"Wrote {listing(map(str, paths), most=len(paths))}")


@contextlib.contextmanager
def _progress(quiet: bool) -> Iterator[Progress]:
    """A bar on a terminal, and in a log a line for each step."""
    if quiet or not sys.stderr.isatty():
        yield lambda step, share: None if quiet else say(f"[{share:4.0%}] {step}", to_errors=True)
        return
    from rich import progress
    from rich.console import Console

    step = progress.TextColumn("{task.description:<13}", markup=False)
    columns = step, progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda step, share: bar.update(task, description=step, completed=share)
