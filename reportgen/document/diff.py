"""The document that compares two reports."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from reportgen.document.audit import context
from reportgen.document.document import Document
from reportgen.drawing.pool import Drawing, Studio
from reportgen.record.codec import encode
from reportgen.record.schema import Changes
from reportgen.topics.view import Scene


def compose(changes: Changes, templates: Path | None, jobs: int | None) -> Document:
    """It takes its title, names, looks and date from the new report."""
    scene = Scene(replace(changes.new, tables=changes.tables))
    own = {"old": context(Scene(changes.old)), "moved": changes.findings}
    own |= {name: getattr(changes, name) for name in ("pairs", "same_data", "same_task")}
    studio, date = Studio(partial(_drawings, scene), jobs), changes.new.provenance.date
    return Document("diff", context(scene) | own, encode(changes, "diff"), date, studio, templates)


def _drawings(scene: Scene) -> dict[str, Drawing]:
    from reportgen.archive import figures as diff

    return dict(diff.drawings(scene))
