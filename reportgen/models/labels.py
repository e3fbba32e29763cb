"""The label under which each model appears in the report."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reportgen.data.limits import refuse_past_limit
from reportgen.errors import InputError


def label_models(models: Any) -> dict[str, Any]:
    """The first argument of `reportgen.audit` by label."""
    if models is None:
        return {}
    if isinstance(models, list | tuple):
        raise InputError('Several models need labels. Give a mapping, such as {"forest": forest, "lasso": lasso}.')
    labelled = models.items() if isinstance(models, Mapping) else [(_default_label(models), models)]
    if labelled:
        refuse_bad_labels([str(label) for label, _ in labelled])
    return {str(label): model for label, model in labelled}


def refuse_bad_labels(labels: Sequence[str]) -> None:
    if not labels:
        raise InputError("There is nothing to audit. Give a model with --model, or its scores with --predictions.")
    refuse_past_limit(len(labels), "models", "The audit", "Audit the leading ones.")
    for label in labels:
        if not label.strip() or labels.count(label) > 1:
            raise InputError(f"The label {label!r} is empty or taken twice. Give each model a label of its own.")


def label_sources(specs: Sequence[str]) -> dict[str, str]:
    """The command's "[LABEL=]SOURCE" texts by label."""
    sources: dict[str, str] = {}
    for spec in specs:
        label, _, source = spec.partition("=")
        if not source or Path(split_source(spec)[0]).exists():  # A path may hold "=", as in run=3/model.skops.
            label, source = "", spec
        label = label.strip() or _default_label(source)
        if label in sources:
            raise InputError(
                f"Two models are labelled {label!r}. Give each a label of its own, as in -m LABEL={source}"
            )
        sources[label] = source
    return sources


def _default_label(model: Any) -> str:
    if isinstance(model, str | os.PathLike):
        path, name = split_source(os.fspath(model))
        return name or (Path(path).resolve().name if Path(path).is_dir() else Path(path).stem)
    name = getattr(model, "__name__", "")
    return name if isinstance(name, str) and name.isidentifier() and not name.startswith("predict") else "model"


def split_source(source: str) -> tuple[str, str | None]:
    """The path and the name of "file.py:name"."""
    found = re.fullmatch(r"(.+\.py):([^/\\:]*)", source)
    return (found[1], found[2]) if found else (source, None)
