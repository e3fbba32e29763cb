"""The page under its print styles as PDF/A-3a, with the record attached."""

import contextlib
import io
import logging
import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from types import ModuleType

from reportgen.encoding import BLANK_SEAL
from reportgen.errors import InputError
from reportgen.formatting import listing

ATTACHMENT = "reportgen-record.json"


def load_weasyprint() -> ModuleType:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # Without Pango it prints a banner of its own.
            import weasyprint
    except (OSError, ImportError):
        raise InputError(
            "A PDF needs the Pango library, which is not installed. On Debian or Ubuntu run "
            "`apt-get install libpangoft2-1.0-0 libharfbuzz-subset0`; on macOS, `brew install pango`. "
            "HTML works without it."
        ) from None
    return weasyprint


def to_pdf(page: str, record: bytes, date: str) -> bytes:
    weasyprint = load_weasyprint()
    moment = datetime.fromisoformat(date)
    attachment = weasyprint.Attachment(
        string=record,
        name=ATTACHMENT,
        description="The data behind this document",
        relationship="Data",
        created=moment,
        modified=moment,
    )
    fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    try:
        with _warning_of_missing_glyphs():
            # The file identifier is written uncompressed and last, so it can carry the seal.
            options = {"pdf_variant": "pdf/a-3a", "attachments": [attachment], "pdf_identifier": BLANK_SEAL}
            return weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf(**options)
    except weasyprint.urls.FatalURLFetchingError as error:
        raise InputError(
            f"A template refers to something outside the document ({str(error)[:200]}). Embed it as a data: URL."
        ) from None


@contextlib.contextmanager
def _warning_of_missing_glyphs() -> Iterator[None]:
    missing: dict[str, None] = {}

    def note(entry: logging.LogRecord) -> bool:
        if ".notdef" in (message := entry.getMessage()):
            missing.update(dict.fromkeys(re.findall(r'"(.+?)"', message)))
        return entry.levelno >= logging.ERROR

    logger = logging.getLogger("weasyprint")
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)
    if missing:
        warnings.warn(
            f"No installed font has {listing(missing)}, so the PDF shows boxes in their place. Install a font that "
            "does, such as Noto Sans (`apt-get install fonts-noto-core fonts-noto-cjk`), and render it again.",
            stacklevel=2,
        )
