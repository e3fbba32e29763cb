"""One set of results, with its templates and figures, in each of the four formats."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from reportgen.encoding import BLANK_SEAL, Kind, seal
from reportgen.formatting import printable
from reportgen.render.studio import Picture, Studio
from reportgen.render.templating import blaming, check_templates, environment, plain_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_COMMENT = 3900
FONTS = "'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', sans-serif"


class Outline:
    """What a first pass through the templates meets: the headings, and the figures in order."""

    def __init__(self) -> None:
        self.headings: dict[str, tuple[int, str]] = {}
        self.figures: dict[str, int] = {}

    def heading(self, anchor: str, level: int, title: str) -> str:
        self.headings[anchor] = (level, title)
        return ""

    def figure(self, name: str) -> int:
        return self.figures.setdefault(name, len(self.figures) + 1)


@dataclass
class Document:
    kind: Kind
    """Names the templates: KIND.html.j2, KIND.md.j2 and KIND_verdict.html.j2."""
    context: Mapping[str, Any]
    payload: bytes
    date: str
    studio: Studio
    templates: Path | None
    _pictures: dict[str, Picture] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.templates is not None:
            self.templates = self.templates.resolve()
            check_templates(self.templates)

    def figure(self, name: str) -> Figure:
        from reportgen.render.figures.theme import themed

        with themed():
            return self.studio.drawings[name]().finish()

    def verdict(self) -> str:
        return plain_text(self._verdict)

    def as_bytes(self, suffix: str) -> bytes:
        if suffix == ".json":
            return self.payload + b"\n"
        if suffix == ".md":
            return self._comment().encode()
        if suffix == ".pdf":
            from reportgen.render.pdf import load_weasyprint, to_pdf

            load_weasyprint()
            return seal(to_pdf(self._page(for_print=True), self.payload, self.date))
        # The record and the seal are added outside the templates, so that no override can lose them.
        page, end, _ = self._page(for_print=False).rpartition("</body>")
        block = b'<script type="application/json" id="reportgen-record">' + self.payload + b"</script>\n"
        return seal((page if end else _).encode() + block + b"<!-- " + BLANK_SEAL + b" -->\n</body>\n</html>\n")

    def _render(self, name: str, **more: Any) -> str:
        is_markdown = name.endswith(".md.j2")
        with blaming(self.templates):
            text = environment(self.templates, markdown=is_markdown).get_template(name).render({**self.context, **more})
        # Control tags leave blank lines behind, which mean something only in Markdown.
        return text if is_markdown else re.sub(r"\n\s+", "\n", text).lstrip()

    @cached_property
    def _verdict(self) -> Markup:
        return Markup(self._render(f"{self.kind}_verdict.html.j2").strip())

    @cached_property
    def _outline(self) -> Outline:
        outline = Outline()
        self._fill(outline, Outline(), lambda name, alt: Markup(), for_print=False)
        return outline

    def _fill(self, outline: Outline, known: Outline, picture: Callable[[str, str], Markup], *, for_print: bool) -> str:
        parts = {"outline": outline, "contents": known, "picture": picture, "figures": self.studio.names}
        return self._render(f"{self.kind}.html.j2", verdict=self._verdict, for_print=for_print, **parts)

    def _page(self, *, for_print: bool) -> str:
        if not self._pictures:
            self._pictures = self.studio.draw(list(self._outline.figures))
        embed = _as_image if for_print else _as_inline_svg
        return self._fill(
            Outline(),
            self._outline,
            lambda name, alt: embed(self._pictures[name], plain_text(alt)),
            for_print=for_print,
        )

    def _comment(self) -> str:
        """The Markdown summary, with as many rows of each list as a ticket comment has room for."""
        for room in (30, 20, 14, 10, 7, 5, 3, 1):
            text = self._render(f"{self.kind}.md.j2", verdict=self._verdict, room=room)
            if len(text) <= LONGEST_COMMENT:
                return text
        return text[:LONGEST_COMMENT].rpartition("\n")[0] + "\n\n(Cut short. See the full document.)\n"


def _svg(picture: Picture, attributes: str, overlay: str = "") -> str:
    style = f'font-family="{FONTS}" stroke-linejoin="round"'
    return f'<svg {attributes} viewBox="0 0 {picture.width} {picture.height}" {style}>{picture.body}{overlay}</svg>'


def _as_inline_svg(picture: Picture, alt: str) -> Markup:
    attributes = Markup('role="img" aria-label="{}" style="--share:{:.2f};--shape:{}"').format(
        printable(alt), picture.share, picture.narrow_shape or "auto"
    )
    wraps = ' class="wraps" preserveAspectRatio="xMinYMin"' if picture.narrow_shape else ""
    return Markup(_svg(picture, f"{attributes}{wraps}", picture.overlay))


def _as_image(picture: Picture, alt: str) -> Markup:
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    svg = _svg(picture, f'{spaces} width="{picture.width}pt" height="{picture.height}pt"')
    return Markup('<img alt="{}" style="width:{:.0%}" src="data:image/svg+xml;base64,{}">').format(
        printable(alt), picture.share, base64.b64encode(svg.encode()).decode()
    )
