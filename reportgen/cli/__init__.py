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

FILE = click.Path(path_type=Path)
FAIL_ON = click.Choice(["warning", "critical"])


def writes(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The options of every command that writes a document."""
    formats = f"Repeatable. The suffix picks .html, .pdf, .md or .json.  [default: {default}]"
    output = click.option("-o", "--output", multiple=True, type=FILE, metavar="FILE", help=formats)
    templates = click.option(
        "--templates", type=FILE, metavar="FOLDER", help="Templates that override the built-in ones."
    )
    jobs = click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
    return lambda command: output(templates(jobs(command)))


@click.group(cls=terminal.Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(reportgen.__version__, prog_name="reportgen")
def main() -> None:
    """Write one self-contained audit of fitted tabular models, as HTML or PDF.

    Exit status: 0 done; 1 a gate or a verification failed; 2 anything else.
    """


@main.command()
@click.argument("settings_file", required=False, type=FILE, metavar="[audit.toml]")
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="[LABEL=]SOURCE",
    help="Repeatable. A model file, an MLflow folder or file.py:name.",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="[LABEL=]COLUMN",
    help="Repeatable. A model known only by its scores; with many classes, a comma-separated column for each.",
)
@click.option(
    "--data", multiple=True, type=FILE, metavar="FILE", help="Repeatable. The held-out rows, or a part of them."
)
@click.option(
    "--train", multiple=True, type=FILE, metavar="FILE", help="Repeatable. The training rows, or a part of them."
)
@click.option("--target", metavar="COLUMN", help="The outcome.")
@click.option(
    "--target-transform",
    type=click.Choice(["log10", "log", "log1p"]),
    help="The models predict this function of the target.",
)
@click.option(
    "--features",
    multiple=True,
    metavar="COLUMNS",
    help="What a function takes, comma-separated.  [default: all with no other role]",
)
@click.option("--weight", metavar="COLUMN", help="Each row's weight.")
@click.option("--id", metavar="COLUMN", help="Who or what a row is about.")
@click.option("--time", metavar="COLUMN", help="When a row was observed.")
@click.option("--group", "groups", multiple=True, metavar="COLUMN", help="Repeatable. Groups to compare.")
@click.option("--task", metavar="KIND", help="regression or classification, where neither model nor target settles it.")
@click.option("--positive", metavar="LABEL", help="The positive one of two classes.  [default: the model's second]")
@click.option("--favourable", metavar="LABEL", help="The class that people want to be given.")
@click.option(
    "--cutoff", type=float, metavar="P", help="A row is positive from here up.  [default: the model's, or 0.5]"
)
@click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="ROW",
    help="Repeatable. Explain a real row: a position from 0, id:VALUE or worst:N.",
)
@click.option("--loss", metavar="METRIC", help="What importance measures.  [default: rmse, 1-auc or log_loss]")
@click.option("--only", multiple=True, metavar="ANALYSES", help="Run just these, comma-separated.")
@click.option("--skip", multiple=True, metavar="ANALYSES", help="Leave these out.")
@click.option(
    "--effort", type=click.Choice(["quick", "standard", "thorough"]), help="Sample sizes.  [default: standard]"
)
@click.option("--seed", type=int, metavar="N", help="For all sampling.  [default: 0]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where a file leaves it open.")
@click.option("--date-order", type=click.Choice(["day-first", "month-first"]), help="Where a file leaves it open.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1250.  [default: UTF-8, UTF-16 or cp1252]")
@click.option("--percent", type=click.Choice(["fraction", "points"]), help="Whether 12.5% is 0.125 or 12.5.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler over which slow models spread their batches.")
@click.option("--trust", is_flag=True, help="Allow sources that run code when opened: pickle, joblib and Python files.")
@click.option("--fail-on", type=FAIL_ON, help="Exit with 1 on a finding this severe.")
@writes("audit.html")
def audit(settings_file: Path | None, **options: Any) -> None:
    """Audit models on held-out rows. Options override the settings file."""
    from reportgen.cli.request import gather

    request = gather(settings_file, options)
    terminal.run_audit(lambda progress: reportgen.audit(**request.keywords, progress=progress), request.plan)


@main.command()
@writes("demo.html")
def demo(output: tuple[Path, ...], templates: Path | None, jobs: int | None) -> None:
    """Audit two models on the diabetes data that ships with scikit-learn."""

    def run(progress: Any) -> "reportgen.Report":
        from reportgen.cli.demo import demo_keywords

        return reportgen.audit(**demo_keywords(), templates=templates, jobs=jobs, progress=progress)

    terminal.run_audit(run, terminal.Plan(output or (Path("demo.html"),), (), templates, jobs))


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
@writes("audit.html")
def render(report: Path, output: tuple[Path, ...], templates: Path | None, jobs: int | None) -> None:
    """Write a report again, from the record inside its .html, .pdf or .json file."""
    plan = terminal.Plan(output or (Path("audit.html"),), (report,), templates, jobs)
    plan.prepare()
    reportgen.load(report, templates=templates, jobs=jobs).save(*plan.outputs)
    terminal.say_written(plan.outputs)


@main.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--fail-on", type=FAIL_ON, help="Exit with 1 on a new or worsened finding this severe.")
@writes("diff.html")
def diff(
    old: Path, new: Path, fail_on: Any, output: tuple[Path, ...], templates: Path | None, jobs: int | None
) -> None:
    """Show what changed between two reports."""
    plan = terminal.Plan(output or (Path("diff.html"),), (old, new), templates, jobs)
    plan.prepare()
    changes = reportgen.diff(old, new, fail_on=fail_on, templates=templates, jobs=jobs)
    changes.save(*plan.outputs)
    terminal.say(changes.verdict)
    terminal.say_findings(changes.findings, changes.changes.new)
    terminal.say_written(plan.outputs)
    sys.exit(changes.exit_status)


@main.command()
@click.argument("report", type=FILE)
@click.argument("files", nargs=-1, type=FILE, metavar="[FILE]...")
def verify(report: Path, files: tuple[Path, ...]) -> None:
    """Say whether a report is unedited, and whether each FILE is one that it audited.

    This detects mix-ups and edits. It is not a signature.
    """
    results = reportgen.verify(report, *files)
    for result in results:
        terminal.say(f"{'ok' if result.passed else 'FAILED':<7}{result.statement}")
    sys.exit(int(not all(result.passed for result in results)))
