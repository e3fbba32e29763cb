"""One set of results, with its templates and figures, in each of the four formats."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from reportgen.document.outline import Outline
from reportgen.document.templating import blaming, check_templates, environment, own_sections, plain_text
from reportgen.drawing.fonts import warn_of_missing
from reportgen.drawing.pool import FigurePool, Picture
from reportgen.errors import Failure, arising_in, describe_for_report
from reportgen.formatting import listing, printable
from reportgen.record.seal import BLANK_SEAL, Kind, seal
from reportgen.runtime.collector import seldom_collecting
from reportgen.runtime.isolation import isolated

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_COMMENT = 3900
LEGIBLE = 7.6
"""In pixels. A figure that cannot wrap scrolls sideways, before its text gets smaller than this."""
FONTS = "'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', sans-serif"


class Page(NamedTuple):
    text: str
    outline: Outline
    embed: Callable[[Picture, str], Markup]


@dataclass
class Document:
    kind: Kind
    """Names the templates: KIND.html.j2, KIND.md.j2 and KIND_verdict.html.j2."""
    context: Mapping[str, Any]
    payload: bytes
    date: str
    figure_pool: FigurePool
    templates: Path | None
    failures: list[Failure] = field(default_factory=list)
    """What any of the formats made so far lacks."""
    _pictures: dict[str, Picture | Exception] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.templates is not None:
            self.templates = self.templates.resolve()
            check_templates(self.templates)

    def figure(self, name: str) -> Figure:
        from reportgen.drawing.theme import themed

        with themed():
            return self.figure_pool.drawings[name]().finish()

    def verdict(self) -> str:
        return plain_text(self._verdict)

    @isolated()
    @seldom_collecting()
    def as_bytes(self, suffix: str) -> bytes:
        if suffix == ".json":
            return self.payload + b"\n"
        if suffix == ".md":
            return self._comment().encode()
        if suffix == ".pdf":
            return seal(self._pdf())
        # The record and the seal are added outside the templates, so that no override can lose them.
        page = self._completed(self._page(for_print=False), self._pictures).rsplit("</body>", 1)[0]
        block = b'<script type="application/json" id="reportgen-record">' + self.payload + b"</script>\n"
        return seal(page.encode() + block + b"<!-- " + BLANK_SEAL + b" -->\n</body>\n</html>\n")

    def _render(self, name: str, **more: Any) -> str:
        is_markdown = name.endswith(".md.j2")
        with blaming(self.templates):
            return environment(self.templates, markdown=is_markdown).get_template(name).render({**self.context, **more})

    @cached_property
    def _verdict(self) -> Markup:
        try:
            with arising_in("its template"):
                return Markup(_without_blank_lines(self._render(f"{self.kind}_verdict.html.j2")).strip())
        except Exception as error:
            self.failures.append(failure := Failure.of("The verdict could not be written.", error))
            return Markup.escape(str(failure))

    def _page(self, *, for_print: bool) -> Page:
        outline = Outline()
        given = {"outline": outline, "figures": list(self.figure_pool.drawings), "for_print": for_print}
        text = self._render(
            f"{self.kind}.html.j2", **given, own_sections=own_sections(self.templates), verdict=self._verdict
        )
        drawn = self.figure_pool.draw([name for name in outline.figures if name not in self._pictures])
        glyphs = {each for picture in drawn.values() if isinstance(picture, Picture) for each in picture.missing_glyphs}
        warn_of_missing(sorted(glyphs), "a figure")
        self._pictures |= drawn
        return Page(text, outline, _as_image if for_print else _as_inline_svg)

    def _completed(self, page: Page, pictures: Mapping[str, Picture | Exception]) -> str:
        """With its pictures, and whatever else had to wait for the end of the pass."""

        def embed(name: str, description: str) -> Markup | None:
            picture = pictures[name]
            return None if isinstance(picture, Exception) else page.embed(picture, plain_text(description))

        outline = page.outline
        outline.picture, outline.lacks = embed, [*self._undrawn(outline, pictures), *outline.failures]
        self.failures += [failure for failure in outline.lacks if failure not in self.failures]
        with blaming(self.templates):
            return _without_blank_lines(outline.completed(page.text))

    def _undrawn(self, outline: Outline, pictures: Mapping[str, Picture | Exception]) -> list[Failure]:
        """One failure for all the figures that fail for the same reason."""
        alike: dict[str, dict[str, Exception]] = {}
        for name, number in outline.figures.items():
            if isinstance(error := pictures[name], Exception):
                alike.setdefault(describe_for_report(error), {})[str(number)] = error
        return [
            Failure.of(f"Figure{'s' * (len(errors) > 1)} {listing(errors)} could not be drawn.", errors[min(errors)])
            for errors in alike.values()
        ]

    def _pdf(self) -> bytes:
        from reportgen.document.pdf import load_weasyprint, to_pdf

        load_weasyprint()
        page = self._page(for_print=True)
        pdf, blank = to_pdf(self._completed(page, self._pictures), self.payload, self.date)
        if not blank:
            return pdf
        pictures = {
            name: blank.pop(_address(each), each) if isinstance(each, Picture) else each
            for name, each in self._pictures.items()
        }
        for error in blank.values():
            self.failures.append(Failure.of("The PDF lacks the logo, or an image of your templates.", error))
        return to_pdf(self._completed(page, pictures), self.payload, self.date)[0]

    def _comment(self) -> str:
        """The Markdown summary, with as many rows of each list as a ticket comment has room for."""
        for room in (30, 20, 14, 10, 7, 5, 3, 1):
            text = self._render(f"{self.kind}.md.j2", verdict=self._verdict, room=room)
            if len(text) <= LONGEST_COMMENT:
                return text
        return text[:LONGEST_COMMENT].rpartition("\n")[0] + "\n\n(Cut short. See the full document.)\n"


def _without_blank_lines(markup: str) -> str:
    """Control tags leave them behind."""
    return re.sub(r"\n\s+", "\n", markup).lstrip()


def _svg(picture: Picture, attributes: str, overlay: str = "") -> str:
    style = f'font-family="{FONTS}" stroke-linejoin="round"'
    return f'<svg {attributes} viewBox="0 0 {picture.width} {picture.height}" {style}>{picture.body}{overlay}</svg>'


def _as_inline_svg(picture: Picture, alt: str) -> Markup:
    smallest = min(map(float, re.findall(r'<text style="[^"]*?font-size: ([\d.]+)px', picture.body)), default=6)
    attributes = Markup('role="img" aria-label="{}" style="--share:{:.2f};--shape:{};--least:{:.0f}px"').format(
        printable(alt), picture.share, picture.narrow_shape or "auto", picture.width * LEGIBLE / smallest
    )
    wraps = ' class="wraps" preserveAspectRatio="xMinYMin"' if picture.narrow_shape else ""
    return Markup(_svg(picture, f"{attributes}{wraps}", picture.overlay))


def _as_image(picture: Picture, alt: str) -> Markup:
    return Markup('<img alt="{}" style="width:{:.0%}" src="{}">').format(
        printable(alt), picture.share, _address(picture)
    )


def _address(picture: Picture) -> str:
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    svg = _svg(picture, f'{spaces} width="{picture.width}pt" height="{picture.height}pt"')
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
