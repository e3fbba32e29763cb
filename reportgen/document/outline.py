"""What one pass through the templates meets: headings, figures, findings, failures, and pieces that must wait."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from reportgen.errors import Failure, arising_in

_WAITING = re.compile(r"<!--later:(\d+)-->")
"""No user's text can pass for this, since its "<" is escaped."""


class Outline:
    def __init__(self) -> None:
        self.headings: dict[str, tuple[int, str]] = {}
        self.figures: dict[str, int] = {}
        self.told: list[int] = []
        """The numbers of the findings that have been printed in full."""
        self.failures: list[Failure] = []
        self.continued: dict[str, tuple[str, list[str], tuple[Any, ...]]] = {}
        """For each sheet that continues a figure: that figure, the sheet's models, and what finds its caveats."""
        self._marks: list[tuple[int, int]] = []
        self._waiting: list[Callable[[], str]] = []
        # Only a piece that waits can use these two.
        self.lacks: Sequence[Failure] = ()
        self.picture: Callable[[str, str], Markup | None] = lambda name, description: None

    def heading(self, anchor: str, level: int, title: str) -> str:
        self.headings[anchor] = (level, title)
        return ""

    def entry(self, title: str) -> str:
        """Names a part of a section in the contents, and gives the id that it must bear."""
        self.heading(anchor := f"part-{len(self.headings)}", 3, title)
        return anchor

    @property
    def middle(self) -> str:
        """On paper the contents stand in two columns, parted at the chapter or section nearest to their middle."""
        starts = ((at, anchor, level) for at, (anchor, (level, _)) in enumerate(self.headings.items()) if level < 3)
        return min(starts, key=lambda each: abs(each[0] - len(self.headings) / 2) + 2 * each[2])[1]

    def tell(self, finding: int) -> int:
        self.told.append(finding)
        return finding

    def mark(self, finding: int) -> str:
        """Notes that the latest figure has this finding as a caveat."""
        self._marks.append((finding, len(self.figures)))
        return ""

    def marked_with(self, finding: int) -> list[int]:
        return [figure for each, figure in self._marks if each == finding]

    def figure(self, name: str) -> int:
        return self.figures.setdefault(name, len(self.figures) + 1)

    def continues(self, name: str, sheets: Mapping[str, list[str]], *caveats: Any) -> str:
        self.continued |= {sheet: (name, models, caveats) for sheet, models in sheets.items()}
        return ""

    def later(self, caller: Callable[[], str]) -> Markup:
        """Holds the place of a piece that needs the whole outline or a picture, such as the contents."""
        self._waiting.append(caller)
        return Markup("<!--later:{}-->").format(len(self._waiting) - 1)

    def completed(self, page: str) -> str:
        return _WAITING.sub(lambda found: self.completed(self._waiting[int(found[1])]()), page)

    def attempt(self, section: str, render: Callable[[], str]) -> str | None:
        """The section's markup, or None if it fails. Then nothing links to a heading or a figure in it."""
        before = dict(self.headings), dict(self.figures), list(self.told), list(self._marks)
        try:
            with arising_in("its template"):
                return render()
        except Exception as error:
            self.headings, self.figures, self.told, self._marks = before
            self.failures.append(Failure.of(f"The {section} section could not be written.", error))
            return None
