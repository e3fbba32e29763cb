"""The name of each model in the report, which options and messages call its label."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reportgen.data.limits import refuse_past_limit
from reportgen.errors import InputError
from reportgen.models.opening.addresses import default_label, is_address


def name_models(models: Any) -> dict[str, Any]:
    """The first argument of `reportgen.audit` by name."""
    if models is None:
        return {}
    if isinstance(models, list | tuple):
        raise InputError('Several models need labels. Give a mapping, such as {"forest": forest, "lasso": lasso}.')
    named = models.items() if isinstance(models, Mapping) else [(_default_name(models), models)]
    if named:
        refuse_bad_names([str(name) for name, _ in named])
    return {str(name): model for name, model in named}


def refuse_bad_names(names: Sequence[str]) -> None:
    if not names:
        raise InputError("There is nothing to audit. Give a model with --model, or its scores with --predictions.")
    refuse_past_limit(len(names), "models", "The audit", "Audit the leading ones.")
    for name in names:
        if not name.strip() or names.count(name) > 1:
            raise InputError(f"The label {name!r} is empty or taken twice. Give each model a label of its own.")


def name_sources(specs: Sequence[str]) -> dict[str, str]:
    """The command's "[LABEL=]SOURCE" texts by name."""
    sources: dict[str, str] = {}
    for spec in specs:
        name, _, source = spec.partition("=")
        # A path may hold "=", as in run=3/model.skops.
        if not source or is_address(spec) or Path(split_source(spec)[0]).exists():
            name, source = "", spec
        name = name.strip() or _default_name(source)
        if name in sources:
            raise InputError(f"Two models are labelled {name!r}. Give each a label of its own, as in -m LABEL={source}")
        sources[name] = source
    return sources


def _default_name(model: Any) -> str:
    if is_address(model):
        return default_label(os.fspath(model))
    if isinstance(model, str | os.PathLike):
        path, attribute = split_source(os.fspath(model))
        return attribute or (Path(path).resolve().name if Path(path).is_dir() else Path(path).stem)
    name = getattr(model, "__name__", "")
    return name if isinstance(name, str) and name.isidentifier() and not name.startswith("predict") else "model"


def split_source(source: str) -> tuple[str, str | None]:
    """The path and the name of "file.py:name"."""
    found = re.fullmatch(r"(.+\.py):([^/\\:]*)", source)
    return (found[1], found[2]) if found else (source, None)
