"""The document that compares two reports."""

from pathlib import Path

from msgspec.structs import replace

from reportgen.encoding import encode
from reportgen.record import Changes
from reportgen.render.audit import context
from reportgen.render.document import Document
from reportgen.render.scene import Scene
from reportgen.render.studio import Drawing


def compose(changes: Changes, templates: Path | None, jobs: int | None) -> Document:
    """It takes its title, names, looks and date from the new report."""
    scene = Scene(replace(changes.new, tables=changes.tables))

    def drawings() -> dict[str, Drawing]:
        from reportgen.render.figures import diff

        return dict(diff.drawings(scene))

    own = {"old": context(Scene(changes.old)), "moved": changes.findings}
    own |= {name: getattr(changes, name) for name in ("pairs", "same_data", "same_task")}
    return Document(
        "diff", context(scene) | own, encode(changes, "diff"), changes.new.provenance.date, drawings, templates, jobs
    )
