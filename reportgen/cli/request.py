"""Joins audit.toml, the command's options and `--set` into the keywords of one call."""

import contextlib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import inspect

from reportgen.cli.terminal import Plan
from reportgen.config import Files, labelled, located, with_config
from reportgen.errors import InputError
from reportgen.runtime.outputs import AUDIT_SUFFIXES, paths_among
from reportgen.settings import Settings

DEFAULT_FILE = Path("audit.toml")


def gather(settings_file: Path | None, options: dict[str, Any]) -> tuple[dict[str, Any], Plan]:
    given = {name: value for name, value in options.items() if value not in (None, ())}
    assigned: dict[str, Any] = {"cutoff": _cutoff(given.pop("cutoff"))} if "cutoff" in given else {}
    for assignment in given.pop("assignments", ()):
        assigned = _merged(assigned, _assigned(assignment))
    assigned = located(assigned, Path(), "--set")
    for name in given.keys() & {"features", "only", "skip"}:
        given[name] = _parts(given[name])
    if "fail_on" in given:
        given["fail_on"] = fail_on_of(given["fail_on"])
    if "cases" in given:
        given["cases"] = [int(case) if case.isdecimal() else case for case in given["cases"]]
    for name in given.keys() & {"predictions", "data", "train"}:
        given[name] = list(given[name])
    if "models" in given:
        given["models"] = labelled(list(given["models"]))
    if settings_file is None and "data" not in given | assigned and DEFAULT_FILE.exists():
        settings_file = DEFAULT_FILE

    given["scheduler"] = assigned.get("scheduler", given.get("scheduler"))
    keywords = _merged(with_config(settings_file, given) if settings_file else given, assigned)
    for name, option in {"data": "--data FILE", "target": "--target COLUMN"}.items():
        if not keywords.get(name):
            raise InputError(f"No {name} was given. Pass {option}, or a settings file (`reportgen init` writes one).")
    if not keywords.get("models") and not keywords.get("predictions"):
        raise InputError("No model was given. Pass --model FILE, or --predictions COLUMN for scores in the data.")

    outputs = keywords.pop("output", None) or [Path("audit.html")]
    inputs = list(paths_among(settings_file, *map(keywords.get, ("data", "train", "models"))))
    return keywords, Plan(outputs, inputs, keywords.get("templates"), keywords.get("jobs"), AUDIT_SUFFIXES)


def fail_on_of(texts: Iterable[str]) -> str | list[str]:
    """An empty text is kept, to be refused: an unset variable must not lift the policy's `fail_on`."""
    parts = _parts(texts) or [""]
    return parts if parts[1:] else parts[0]


def _cutoff(options: tuple[str, ...]) -> float | dict[str, float]:
    """One for all models, or a table that adds to the settings file's."""
    try:
        by_label = {label: float(number) for label, _, number in (each.rpartition("=") for each in options)}
    except ValueError:
        by_label = {}
    if len(by_label) < len(options) or ("" in by_label and options[1:]):
        raise InputError(f"Cannot read --cutoff {' and '.join(options)}. Pass one number, or LABEL=P once a model.")
    return by_label.get("", by_label)


def _parts(texts: Iterable[str]) -> list[str]:
    return [part.strip() for each in texts for part in each.split(",") if part.strip()]


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _assigned(assignment: str) -> Any:
    """KEY=VALUE as the nested tables that audit.toml would hold."""
    key, is_assignment, text = assignment.partition("=")
    if not key.strip() or not is_assignment:
        raise InputError(f"--set needs KEY=VALUE, such as about.model_version=1.4, and was given {assignment!r}.")
    names = [part.strip() for part in key.split(".")]
    with contextlib.suppress(ValueError):  # A name that holds a dot is quoted, as in TOML.
        table, names = tomllib.loads(f"{key} = 0"), []
        while isinstance(table, dict) and table:
            name, table = table.popitem()
            names.append(name)
    kinds = [inspect.type_info(Files), inspect.type_info(Settings)]
    for name in names:
        kinds = [each for kind in kinds for each in _kinds_under(kind, name)]
    value = _value(text, [inspect.StrType()] if names[:2] == ["about", "extra"] and names[2:] else kinds)
    if value == [] and not text.replace(",", "").strip():  # An unset variable must not lift a gate.
        raise InputError(f"--set gives {key} no value. To empty the list, write --set '{key}=[]'.")
    value = fail_on_of([value]) if names == ["fail_on"] and isinstance(value, str) else value
    for name in reversed(names):
        value = {name: value}
    return value


def _kinds_under(kind: inspect.Type, name: str) -> list[inspect.Type]:
    if isinstance(kind, inspect.StructType):
        return [each for field in kind.fields if field.name == name for each in _choices(field.type)]
    return _choices(kind.value_type) if isinstance(kind, inspect.DictType) else []


def _choices(kind: inspect.Type) -> list[inspect.Type]:
    return [each for each in getattr(kind, "types", [kind]) if not isinstance(each, inspect.NoneType)]


def _value(text: str, kinds: list[inspect.Type]) -> Any:
    """As TOML reads it, unless the setting takes text and no such value: a version 1.10 is not the number 1.1."""
    try:
        (value,) = tomllib.loads(f"value = [{text}]")["value"]  # In brackets, so that no comment can cut it short.
    except (ValueError, RecursionError):
        value = text
    lists = [kind for kind in kinds if isinstance(kind, inspect.CollectionType)]
    if isinstance(value, str | dict | list) and value is not text:
        is_text_alone = all(isinstance(kind, inspect.StrType) for kind in kinds)
        return text if is_text_alone and not isinstance(value, str) else value
    if lists and len(lists) == len(kinds):
        return [_value(part, _choices(lists[0].item_type)) for part in _parts([text])]
    takes_text = any(isinstance(kind, inspect.StrType) for kind in kinds)
    takes_number = any(isinstance(kind, inspect.IntType | inspect.FloatType) for kind in kinds)
    if takes_text and not (takes_number and isinstance(value, int | float)):
        return text
    return _parts([text]) if lists and value is text and not takes_text else value
