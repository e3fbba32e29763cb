"""audit.toml, as keywords of `reportgen.audit`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from reportgen.errors import InputError, suggest
from reportgen.models.opening.addresses import is_address
from reportgen.settings import Settings, parse_settings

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


def with_config(path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The file's keys under the keywords that were given. Each of those that is not None replaces a key whole."""
    given = {name: value for name, value in given.items() if value is not None}
    content = _read(path)
    stored = located(content, path.parent, str(path))
    try:
        parse_settings({key: value for key, value in content.items() if key in Settings.__struct_fields__})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if stored.get("scheduler") and "scheduler" not in given and not given.get("trust"):
        raise InputError(
            f"{path} names a scheduler, which would receive the models and rows and can run code here. "
            "Pass --trust, or pass the address as --scheduler."
        )
    return stored | given


def located(content: dict[str, Any], folder: Path, origin: str) -> dict[str, Any]:
    """The keys with their paths taken from `folder`. `origin` names where they were written."""
    if "trust" in content:
        raise InputError(f"{origin} sets trust, which a setting cannot grant. Remove it, and pass --trust.")
    known = (*Files.__struct_fields__, *Settings.__struct_fields__)
    for key in content:
        if key not in known:
            raise InputError(f"{origin} has no use for the key {key!r}. {suggest(key, known)}")
    try:
        files = msgspec.convert(content, Files)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {error}") from None

    def place(name: str) -> Path:
        return folder / Path(name).expanduser()

    def as_list(value: Any) -> list[str]:
        return [value] if value and isinstance(value, str) else list(value)

    models = files.models if isinstance(files.models, dict) else labelled(as_list(files.models))
    found: dict[str, Any] = {key: list(map(place, as_list(getattr(files, key)))) for key in ("data", "train", "output")}
    found["models"] = {label: each if is_address(each) else str(place(each)) for label, each in models.items()}
    found |= {"predictions": files.predictions, "templates": files.templates and place(files.templates)}
    if isinstance(about := content.get("about"), dict) and about.get("logo") and isinstance(about["logo"], str):
        found["about"] = about | {"logo": str(place(about["logo"]))}
    return content | {key: value or None for key, value in found.items() if key in content}


def labelled(sources: list[str]) -> dict[str, str]:
    from reportgen.models.opening.names import name_sources

    return name_sources(sources)


def _read(path: Path) -> dict[str, Any]:
    way_out = "`reportgen init` writes a settings file."
    if path.suffix.lower() != ".toml":
        way_out = f"If it is a model, pass it as -m {path}. For rows, pass --data."
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE // 10**6} MB, too large for a settings file. {way_out}")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path} as a settings file: {error.strerror}. {way_out}") from None
    except (ValueError, RecursionError) as error:
        cause = "" if isinstance(error, UnicodeError) else f": {error}"
        raise InputError(f"{path} is not a TOML file in UTF-8{cause}. {way_out}") from None
