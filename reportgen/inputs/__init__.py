"""From files or objects to the Subject: every difference between libraries and formats is settled here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.inputs.assembly import read_subject
    from reportgen.inputs.models.opening import label_sources

__all__ = ["label_sources", "read_subject"]

_HOMES = {"label_sources": "models.opening", "read_subject": "assembly"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that hashing a file needs no numeric library."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
