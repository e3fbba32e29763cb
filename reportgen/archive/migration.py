"""From the record of each released format to that of the next, as plain JSON values."""

from typing import Any

import msgspec

from reportgen.tasks import task_type

Stored = dict[str, Any]


def migrated(record: Stored, version: int) -> Stored:
    for step in MIGRATIONS[version - 1 :]:
        record = step(record)
    return record


def _from_format_1(record: Stored) -> Stored:
    """It named its task without describing it, and did not state the numbers of its method."""
    target, transform, classes = (record["task"][key] for key in ("target", "transform", "classes"))
    task = task_type("classification" if classes else "regression", len(classes))(target, tuple(classes), transform)
    method = {"resamples": 2000, "confidence": 0.95, "fewest_people": 5, "interaction_features": 5}
    return record | {"task": msgspec.to_builtins(task.info), "method": method}


MIGRATIONS = (_from_format_1,)
