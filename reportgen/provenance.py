"""What a record takes from its surroundings: the date, the libraries' versions and the logo."""

import base64
import contextlib
import hashlib
import io
import os
import platform
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from reportgen.errors import InputError
from reportgen.record.schema import Provenance, Source
from reportgen.settings import Settings
from reportgen.stats.disclosure import count_people
from reportgen.subject.subject import Subject
from reportgen.version import VERSION

LIBRARIES = (
    *("numpy", "scipy", "pandas", "pyarrow", "numba", "scikit-learn", "skops", "statsmodels", "glum", "optbinning"),
    *("lightgbm", "xgboost", "xgboost-cpu", "catboost", "interpret-core", "pygam"),
    *("onnxruntime", "matplotlib", "weasyprint"),
)
LARGEST_LOGO = 500_000
RASTERS = ("PNG", "JPEG")


def audit_date() -> str:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH is {epoch!r}. Set it to whole seconds since 1970, or unset it.") from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def provenance_of(subject: Subject, date: str) -> Provenance:
    outcomes = hashlib.sha256(np.stack([subject.test.target, subject.test.weights], dtype="<f8")).hexdigest()
    sources = tuple(_with_people(source, subject) for source in subject.sources)
    return Provenance(date=date, versions=dict(_library_versions()), sources=sources, outcomes=outcomes)


def _with_people(source: Source, subject: Subject) -> Source:
    split = {"data": subject.test, "train": subject.train}.get(source.role)
    if split is None:
        return source
    if (strata := subject.task.strata(split.target)) is not None:
        is_event = strata != np.bincount(strata).argmax()
        source = replace(source, events=int(count_people(is_event.astype(np.int8), 2, split.ids)[1]))
    return source if split.ids is None else replace(source, people=len(np.unique(split.ids)))


@cache
def _library_versions() -> dict[str, str]:
    versions = {"reportgen": VERSION, "Python": platform.python_version()}
    for name in LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def with_embedded_logo(settings: Settings) -> Settings:
    """The settings with the logo's path replaced by the image, so that the record needs no other file."""
    if settings.about.logo is None or settings.about.logo.startswith("data:image/"):
        return settings
    from PIL import Image

    path = Path(settings.about.logo)
    try:
        if path.stat().st_size > LARGEST_LOGO:
            raise InputError(f"The logo {path.name} is over {LARGEST_LOGO // 1000} kB. Use a smaller image.")
        content = path.read_bytes()
        is_svg = path.suffix.lower() == ".svg" and b"<svg" in content
        kind = "image/svg+xml" if is_svg else Image.open(io.BytesIO(content), "r", RASTERS).get_format_mimetype()
    except (OSError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is not an image of a known kind"
        raise InputError(f"Cannot read the logo {path}: {cause}. Name a PNG, JPEG or SVG file.") from None
    logo = f"data:{kind};base64,{base64.b64encode(content).decode()}"
    return replace(settings, about=replace(settings.about, logo=logo))
