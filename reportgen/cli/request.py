"""Joins audit.toml and the command's options into the keywords of one call."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from reportgen.cli.terminal import Plan
from reportgen.errors import InputError, suggest
from reportgen.models.opening.addresses import is_address
from reportgen.settings import Settings, parse_settings

DEFAULT_FILE = Path("audit.toml")
LARGEST_FILE = 1_000_000


class Files(msgspec.Struct):
    """The keys of audit.toml that name files and machines, and so stay out of the record."""

    models: dict[str, str] | list[str] | str = []
    predictions: dict[str, str | list[str]] | list[str] | str = []
    data: list[str] | str = []
    train: list[str] | str = []
    output: list[str] | str = []
    templates: str | None = None
    jobs: int | None = None
    scheduler: str | None = None


def gather(settings_file: Path | None, options: dict[str, Any]) -> tuple[dict[str, Any], Plan]:
    given = {name: value for name, value in options.items() if value not in (None, ())}
    for name in given.keys() & {"features", "categorical", "only", "skip"}:
        given[name] = [part.strip() for each in given[name] for part in each.split(",") if part.strip()]
    if "cases" in given:
        given["cases"] = [int(case) if case.isdecimal() else case for case in given["cases"]]
    for name in given.keys() & {"predictions", "data", "train"}:
        given[name] = list(given[name])
    if settings_file is None and "data" not in given and DEFAULT_FILE.exists():
        settings_file = DEFAULT_FILE

    stored = _read(settings_file) if settings_file else {}
    if stored.get("scheduler") and "scheduler" not in given and not given["trust"]:
        raise InputError(
            f"{settings_file} names a scheduler, which would receive the models and rows and can run code here. "
            "Pass --trust, or pass the address as --scheduler."
        )
    if "cutoff" in given:
        given["cutoff"] = _cutoff(given["cutoff"], stored.get("cutoff"))
    keywords = stored | given
    for name, option in {"data": "--data FILE", "target": "--target COLUMN"}.items():
        if not keywords.get(name):
            raise InputError(f"No {name} was given. Pass {option}, or a settings file (`reportgen init` writes one).")
    if not keywords.get("models") and not keywords.get("predictions"):
        raise InputError("No model was given. Pass --model FILE, or --predictions COLUMN for scores in the data.")

    if "models" in given:
        keywords["models"] = _labelled(list(given["models"]))
    keywords["models"] = keywords.get("models") or None
    outputs = keywords.pop("output", None) or [Path("audit.html")]
    sources = [settings_file, *keywords["data"], *(keywords.get("train") or ()), *(keywords["models"] or {}).values()]
    inputs = [Path(source) for source in sources if source]
    return keywords, Plan(outputs, inputs, keywords.get("templates"), keywords.get("jobs"))


def _cutoff(options: tuple[str, ...], stored: Any) -> float | dict[str, float]:
    """One for all models, or a table that adds to the settings file's."""
    try:
        by_label = {label: float(number) for label, _, number in (each.rpartition("=") for each in options)}
    except ValueError:
        by_label = {}
    if len(by_label) < len(options) or ("" in by_label and options[1:]):
        raise InputError(f"Cannot read --cutoff {' and '.join(options)}. Pass one number, or LABEL=P once a model.")
    return by_label[""] if "" in by_label else (stored if isinstance(stored, dict) else {}) | by_label


def _labelled(sources: list[str]) -> dict[str, str]:
    from reportgen.models.opening.names import name_sources

    return name_sources(sources)


def _read(path: Path) -> dict[str, Any]:
    """The file's keys, checked, with its paths taken from its own folder."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{path} is over {LARGEST_FILE // 10**6} MB, too large for a settings file. For data, pass --data."
            )
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. `reportgen init` writes a settings file.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}. `reportgen init` writes an example.") from None

    if "trust" in content:
        raise InputError(f"{path} sets trust, which a settings file cannot grant. Remove it, and pass --trust.")
    known = (*Files.__struct_fields__, *Settings.__struct_fields__)
    for key in content:
        if key not in known:
            raise InputError(f"{path} has no use for the key {key!r}. {suggest(key, known)}")
    settings = {key: value for key, value in content.items() if key in Settings.__struct_fields__}
    try:
        files, logo = msgspec.convert(content, Files), parse_settings(settings).about.logo
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path}: {error}") from None

    def located(name: str) -> Path:
        return path.parent / Path(name).expanduser()

    def as_list(value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    models = files.models if isinstance(files.models, dict) else _labelled(as_list(files.models))
    if logo:
        settings["about"] |= {"logo": str(located(logo))}
    return settings | {
        "models": {label: each if is_address(each) else str(located(each)) for label, each in models.items()},
        "predictions": files.predictions or None,
        "output": [located(name) for name in as_list(files.output)],
        "jobs": files.jobs,
        "scheduler": files.scheduler,
        "data": [located(name) for name in as_list(files.data or [])],
        "train": [located(name) for name in as_list(files.train or [])] or None,
        "templates": located(files.templates) if files.templates else None,
    }
