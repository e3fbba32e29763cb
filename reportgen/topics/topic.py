"""All that belongs to one topic, declared once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from reportgen.record.tables import Frames, Row, Tables
from reportgen.subject.subject import Subject
from reportgen.topics.check import Check
from reportgen.views.view import View


@dataclass(frozen=True, kw_only=True, eq=False)
class Topic:
    name: str
    """As `--only` and `--skip` take it. Its section is sections/NAME.html.j2, or else plain tables and figures."""
    chapter: Literal["accuracy", "failures", "drivers", "responses", "predictions", "appendix"] | None = "appendix"
    """None for a topic without a section, whose findings stand in those of others."""
    run: Callable[[Subject, np.random.Generator, Tables], Frames] | None = None
    """As `Analysis.run`, but by row type. None for a topic that only checks what the record holds anyway."""
    needs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Those of `needs` that it can do without. If any other fails, so does this topic."""
    tables: tuple[type[Row], ...] = ()
    checks: tuple[Check, ...] = ()
    view: type[View] = View
    method: dict[str, float] = field(default_factory=dict)
    """The numbers that its view's account of the method quotes. The record keeps them."""
