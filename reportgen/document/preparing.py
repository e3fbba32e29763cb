"""What can be done for a document before its results exist."""

from collections.abc import Iterable
from pathlib import Path

from reportgen.drawing.pool import start_workers


def prepare_for(outputs: Iterable[Path], jobs: int | None) -> None:
    """Start the processes that will draw, and fail now if a PDF cannot be typeset."""
    suffixes = {path.suffix.lower() for path in outputs}
    if suffixes & {".html", ".pdf"}:
        start_workers(jobs, "reportgen.document.audit")
    if ".pdf" in suffixes:
        from reportgen.document.pdf import load_weasyprint

        load_weasyprint()
