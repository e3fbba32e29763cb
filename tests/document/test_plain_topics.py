"""A topic with no template of its own is printed all the same."""

import pytest

from reportgen import pipeline
from reportgen.document import audit as document
from reportgen.record.tables import Row, frame_of
from reportgen.topics import TOPICS
from reportgen.topics.comparison.view import ComparisonView
from reportgen.topics.topic import Topic
from tests.document.reading import words
from tests.problems import audit, problem


class Size(Row, table="sizes"):
    test_rows: int


class SizeView(ComparisonView):
    __module__ = ComparisonView.__module__

    def figures(self):
        yield "borrowed", self.drawing("residuals")


def count_rows(subject, rng, earlier):
    return {Size: frame_of(Size, [Size(test_rows=len(subject.test))])}


@pytest.mark.parametrize("chapter", ["accuracy", "appendix"])
def test_its_tables_and_figures_stand_in_its_chapter(chapter, monkeypatch):
    topic = Topic(name="size", chapter=chapter, run=count_rows, needs=("comparison",), tables=(Size,), view=SizeView)
    for module in pipeline, document:
        monkeypatch.setattr(module, "TOPICS", (*TOPICS, topic))
    report = audit(*problem("regression", 123), "y", only=["size"], effort="quick")
    page = report.document.as_bytes(".html").decode().partition(f'class="chapter" id="{chapter}"')[2]
    assert "sizes test_rows 123" in words(page) and "Figure 2. Borrowed." in words(page)
    assert '<svg role="img"' in page and not report.failures
