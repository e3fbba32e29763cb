"""One self-contained HTML or PDF audit from fitted tabular models and held-out data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError, NotApplicable
from reportgen.version import VERSION

if TYPE_CHECKING:
    from reportgen.archive.changes import Diff, diff
    from reportgen.archive.history import History, history
    from reportgen.archive.reading import load
    from reportgen.archive.verification import verify
    from reportgen.pipeline import audit
    from reportgen.record.schema import Finding
    from reportgen.report import Report
    from reportgen.topics.analysis import Analysis
    from reportgen.topics.check import Check

__version__ = VERSION
__all__ = [
    "Analysis",
    "Check",
    "Diff",
    "Finding",
    "History",
    "InputError",
    "NotApplicable",
    "Report",
    "audit",
    "diff",
    "history",
    "load",
    "verify",
]

# These load on first use, so that `reportgen --help` imports no numeric library.
_HOMES = {
    "Analysis": "topics.analysis",
    "Check": "topics.check",
    "Diff": "archive.changes",
    "Finding": "record.schema",
    "History": "archive.history",
    "Report": "report",
    "audit": "pipeline",
    "diff": "archive.changes",
    "history": "archive.history",
    "load": "archive.reading",
    "verify": "archive.verification",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
