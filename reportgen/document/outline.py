"""What a pass through the templates meets: the headings, the figures in order, and the sections that fail."""

from collections.abc import Callable

from reportgen.errors import Failure, arising_in


class Outline:
    def __init__(self) -> None:
        self.headings: dict[str, tuple[int, str]] = {}
        self.figures: dict[str, int] = {}
        self.failures: list[Failure] = []

    def heading(self, anchor: str, level: int, title: str) -> str:
        self.headings[anchor] = (level, title)
        return ""

    def figure(self, name: str) -> int:
        return self.figures.setdefault(name, len(self.figures) + 1)

    def attempt(self, section: str, render: Callable[[], str]) -> str | None:
        """The section's markup, or None if it fails. Then nothing links to a heading or a figure in it."""
        before = dict(self.headings), dict(self.figures)
        try:
            with arising_in("its template"):
                return render()
        except Exception as error:
            self.headings, self.figures = before
            self.failures.append(Failure.of(f"The {section} section could not be written.", error))
            return None
