"""What the section on segments says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class SegmentsView(View):
    method = (
        "Segments on one or two features are searched for high loss or one-sided error, with allowance for the search."
    )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has("segments"):
            yield "segments", self.drawing("weak_segments")
        if self.tables.has("periods"):
            yield "periods", self.drawing("periods")
