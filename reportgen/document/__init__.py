"""Record → documents. Importing this package loads no drawing library."""

from collections.abc import Collection
from pathlib import Path

# A wheel holds the templates inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parents[1]
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


def prepare(suffixes: Collection[str], templates: Path | None, jobs: int | None) -> None:
    """Fail before any computing if these formats cannot be written, and start the processes that will draw."""
    from reportgen.drawing.pool import start_workers

    if {".html", ".pdf"}.intersection(suffixes):
        start_workers(jobs, "reportgen.document.audit")
    if ".pdf" in suffixes:
        from reportgen.document.pdf import load_weasyprint

        load_weasyprint()
    if templates is not None:
        from reportgen.document.templating import check_templates

        check_templates(templates)
