"""The command: options become one call, and errors become exit statuses.

Each command imports the library only when it runs, so that `--help` is instant.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import reportgen
from reportgen.cli import terminal
from reportgen.errors import InputError
from reportgen.runtime.outputs import AUDIT_SUFFIXES

FILE = click.Path(path_type=Path)
AUDIT_FORMATS = ".html, .pdf, .md, .json or .xml (JUnit)"
QUIET = click.option("-q", "--quiet", is_flag=True, help="Print only errors, and why a release did not pass.")
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(names: str, value: str | list[str], text: str, **more: Any) -> Decorator:
    """`value` is the placeholder for what the option takes, or its choices."""
    takes: dict[str, Any] = {"metavar": value} if isinstance(value, str) else {"type": click.Choice(value)}
    takes |= {"type": FILE} if value in ("FILE", "FOLDER") else {}
    return click.option(*names.split(), help=text, **takes, **more)


def many(names: str, value: str, text: str) -> Decorator:
    return option(names, value, text, multiple=True)


def _refuse_no_cores(context: click.Context, option: click.Parameter, jobs: int | None) -> int | None:
    if jobs == 0:
        raise click.BadParameter("Give a number of cores, or -1 for all.")
    return jobs


def _point_to_data(context: click.Context, option: click.Parameter, path: str | None) -> None:
    if path is not None:
        raise click.UsageError(f"There is no option --test. Pass the held-out rows as --data {path}".strip())


def writes(default: str, suffixes: str = ".html, .pdf, .md or .json") -> Decorator:
    """The options of every command that writes a document."""
    formats = f"Repeatable. The suffix picks {suffixes}.  [default: {default}]"
    templates = option("--templates", "FOLDER", "Templates that override the built-in ones.")
    jobs = option(
        "--jobs", "N", "Cores to use; -2 is all but one.  [default: -1, all]", type=int, callback=_refuse_no_cores
    )
    return lambda command: many("-o --output", "FILE", formats)(templates(jobs(command)))


@click.group(cls=terminal.Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(reportgen.__version__, prog_name="reportgen")
def main() -> None:
    """Write one self-contained audit of fitted tabular models, as HTML or PDF.

    Exit status: 0 done; 1 a release is blocked, or a verification failed; 2 anything else.
    """


@main.command()
@click.argument("settings_file", required=False, type=FILE, metavar="[audit.toml]")
@many("-m --model models", "[LABEL=]SOURCE", "Repeatable. A model file, an MLflow folder or file.py:name.")
@many(
    "--predictions",
    "[LABEL=]COLUMN",
    "Repeatable. A model known only by its scores; with many classes, a comma-separated column for each.",
)
@many("--data", "FILE", "Repeatable. The held-out rows, or a part of them.")
@many("--train", "FILE", "Repeatable. The training rows, or a part of them.")
@option("--target", "COLUMN", "The outcome.")
@option("--target-transform", ["log10", "log", "log1p"], "The models predict this function of the target.")
@many("--features", "COLUMNS", "What a function takes, comma-separated.  [default: all with no other role]")
@many("--categorical", "COLUMNS", "Columns whose numbers are codes, comma-separated.")
@option("--weight", "COLUMN", "Each row's weight.")
@option("--exposure", "COLUMN", "The target is a total over this, and predictions are rates.")
@option("--id", "COLUMN", "Who or what a row is about.")
@option("--time", "COLUMN", "When a row was observed.")
@many("--group groups", "COLUMN", "Repeatable. Groups to compare.")
@option("--task", "KIND", "regression or classification, where neither model nor target settles it.")
@option("--objective", "NAME", "squared, poisson, gamma, tweedie:POWER or quantile:LEVEL.  [default: the models']")
@option("--positive", "LABEL", "The positive one of two classes.  [default: the model's second]")
@option("--favourable", "LABEL", "The class that people want to be given.")
@many("--cutoff", "[LABEL=]P", "Repeatable. A row is positive from here up.  [default: the model's, or 0.5]")
@many("--case cases", "ROW", "Repeatable. Explain a real row: a position from 0, id:VALUE or worst:N.")
@option("--loss", "METRIC", "What importance measures.  [default: rmse, 1-auc or log_loss]")
@option("--cv", "FOLDS", "Refit each model on folds of --data, and judge it on the held-out ones.", type=int)
@many("--only", "ANALYSES", "Run just these, comma-separated.")
@many("--skip", "ANALYSES", "Leave these out.")
@option("--effort", ["quick", "standard", "thorough"], "Sample sizes.  [default: standard]")
@option("--seed", "N", "For all sampling.  [default: 0]", type=int)
@option("--decimal", [".", ","], "The decimal mark, where a file leaves it open.")
@option("--date-order", ["day-first", "month-first"], "Where a file leaves it open.")
@option("--sheet", "NAME", "The sheet of a workbook.")
@option("--encoding", "NAME", "Of a text file, such as cp1250.  [default: UTF-8, UTF-16 or cp1252]")
@option("--percent", ["fraction", "points"], "Whether 12.5% is 0.125 or 12.5.")
@option("--scheduler", "ADDRESS", "A Dask scheduler over which slow models spread their batches.")
@click.option("--trust", is_flag=True, help="Allow sources that run code when opened: pickle, joblib and Python files.")
@option("--candidate", "LABEL", "The model to be released. The others are references.")
@many("--fail-on", "LEVEL|CODES", "Block on a finding this severe (warning or critical), or of these codes.")
@many("--set assignments", "KEY=VALUE", "Repeatable. Any key of audit.toml, such as about.model_version=1.4.")
@click.option("--test", hidden=True, is_flag=False, flag_value="", expose_value=False, callback=_point_to_data)
@QUIET
@writes("audit.html", AUDIT_FORMATS)
def audit(settings_file: Path | None, quiet: bool, **options: Any) -> None:
    """Audit models on held-out rows. Options override the settings file."""
    from reportgen.cli.request import gather

    keywords, plan = gather(settings_file, options)
    terminal.run_audit(lambda progress: reportgen.audit(**keywords, progress=progress), plan, quiet=quiet)


@main.command()
@QUIET
@writes("demo.html", AUDIT_FORMATS)
def demo(quiet: bool, output: tuple[Path, ...], templates: Path | None, jobs: int | None) -> None:
    """Audit two models on the diabetes data that ships with scikit-learn."""

    def run(progress: Any) -> "reportgen.Report":
        from reportgen.cli.demo import demo_keywords

        return reportgen.audit(**demo_keywords(), templates=templates, jobs=jobs, progress=progress)

    plan = terminal.Plan(output or (Path("demo.html"),), (), templates, jobs, AUDIT_SUFFIXES)
    terminal.run_audit(run, plan, quiet=quiet)


@main.command()
@click.argument("path", default="audit.toml", type=FILE, metavar="[FILE]")
def init(path: Path) -> None:
    """Write a commented audit.toml."""
    from reportgen.document import TEMPLATES
    from reportgen.runtime.outputs import write_outputs

    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or name another file.")
    write_outputs({path: (TEMPLATES / "audit.toml").read_bytes()})
    terminal.say(f"Wrote {path}. Fill it in, then run: reportgen audit {path}")


@main.command()
@click.argument("report", type=FILE)
@writes("audit.html", AUDIT_FORMATS)
def render(report: Path, output: tuple[Path, ...], templates: Path | None, jobs: int | None) -> None:
    """Write a report again, from the record inside its .html, .pdf or .json file."""
    plan = terminal.Plan(output or (Path("audit.html"),), (report,), templates, jobs, AUDIT_SUFFIXES)
    plan.prepare()
    reportgen.load(report, templates=templates, jobs=jobs).save(*plan.outputs)
    terminal.say_written(plan.outputs)


@main.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@many("--fail-on", "LEVEL|CODES", "Exit with 1 on such a finding that is new or worse, or a worse headline metric.")
@QUIET
@writes("diff.html")
def diff(old: Path, new: Path, fail_on: tuple[str, ...], quiet: bool, output: tuple[Path, ...], **looks: Any) -> None:
    """Show what changed between two reports, and first what got worse."""
    from reportgen.cli.request import fail_on_of

    plan = terminal.Plan(output or (Path("diff.html"),), (old, new), **looks)
    plan.prepare()
    changes = reportgen.diff(old, new, fail_on=fail_on_of(fail_on) if fail_on else None, **looks)
    changes.save(*plan.outputs)
    if not quiet or changes.exit_status:
        terminal.say(changes.verdict, to_errors=quiet)
    if not quiet:
        terminal.say_findings(changes.findings, changes.changes.new)
        terminal.say_written(plan.outputs)
    sys.exit(changes.exit_status)


@main.command()
@click.argument("reports", nargs=-1, required=True, type=FILE, metavar="REPORT...")
@QUIET
@writes("history.html")
def history(reports: tuple[Path, ...], quiet: bool, output: tuple[Path, ...], **looks: Any) -> None:
    """Show many releases in one document, in the order of their dates."""
    plan = terminal.Plan(output or (Path("history.html"),), reports, **looks)
    plan.prepare()
    releases = reportgen.history(reports, **looks)
    releases.save(*plan.outputs)
    if not quiet:
        terminal.say(releases.verdict)
        terminal.say_written(plan.outputs)


@main.command()
@click.argument("report", type=FILE)
@click.argument("files", nargs=-1, type=FILE, metavar="[FILE]...")
@click.option("--passed", is_flag=True, help="Also require that a FILE is the candidate, and the decision a pass.")
def verify(report: Path, files: tuple[Path, ...], passed: bool) -> None:
    """Say whether a report is unedited, and whether each FILE is one that it audited.

    This detects mix-ups and edits. It is not a signature.
    """
    results = reportgen.verify(report, *files, passed=passed)
    for result in results:
        terminal.say(f"{'ok' if result.passed else 'FAILED':<7}{result.statement}")
    sys.exit(int(not results))
