"""The page under its print styles as PDF/A-3a, with the record attached."""

import contextlib
import io
import sys
from collections.abc import Iterator
from datetime import datetime
from types import ModuleType
from typing import Any

from reportgen.document.filling import filled
from reportgen.drawing.fonts import warn_of_missing
from reportgen.errors import CannotCompute, InputError
from reportgen.record.seal import BLANK_SEAL

ATTACHMENT = "reportgen-record.json"
LARGEST_ATTACHMENT = 2_000_000_000
"""A small PDF can unpack to any size, so there is one limit for writing and for reading."""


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


def to_pdf(page: str, record: bytes, date: str) -> tuple[bytes, dict[str, Exception]]:
    """The file, and by address the images that are blank in it because WeasyPrint failed to draw them."""
    if len(record) > LARGEST_ATTACHMENT:
        raise CannotCompute(f"A PDF holds a record of up to {LARGEST_ATTACHMENT // 10**9} GB. Save it as HTML or JSON.")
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
        with _overhearing(weasyprint.LOGGER) as blank:
            # The file identifier is written uncompressed and last, so it can carry the seal.
            options = {"pdf_variant": "pdf/a-3a", "attachments": [attachment], "pdf_identifier": BLANK_SEAL}
            html, images = weasyprint.HTML(string=page, url_fetcher=fetcher), dict[str, Any]()
            document = filled(
                lambda css: html.render(stylesheets=[weasyprint.CSS(string=css)], cache=images, **options)
            )
            return document.write_pdf(**options), blank
    except weasyprint.urls.FatalURLFetchingError as error:
        raise InputError(
            f"A template refers to something outside the document ({str(error)[:200]}). Embed it as a data: URL."
        ) from None


@contextlib.contextmanager
def _overhearing(logger: Any) -> Iterator[dict[str, Exception]]:
    """WeasyPrint only logs a missing glyph or a failed image, and takes even Ctrl-C for the latter.

    The logger's methods are replaced, since a filter or a handler hears nothing where the program has silenced it.
    """
    missing: dict[str, None] = {}
    blank: dict[str, Exception] = {}
    outer = sys.exception()

    def warning(message: str, *values: Any, **_: Any) -> None:
        if ".notdef" in message:
            missing[values[0]] = None

    def error(message: str, *values: Any, **_: Any) -> None:
        caught = sys.exception()
        if caught is None or caught is outer:
            return
        if not isinstance(caught, Exception):
            raise caught
        if "image" in message:
            blank[values[0]] = caught

    vars(logger).update(warning=warning, error=error)
    try:
        yield blank
    finally:
        del logger.warning, logger.error
    warn_of_missing(missing, "the PDF")
