"""What an audit hands back."""

from __future__ import annotations

import html
import os
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from reportgen.errors import AuditIncomplete, InputError, NotWritten, describe, suggest
from reportgen.formatting import listing
from reportgen.record.schema import CheckOutcome, Finding, GateOutcome, Record
from reportgen.runtime.isolation import isolated
from reportgen.runtime.outputs import check_outputs, write_outputs

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from reportgen.document.document import Document

Place = str | os.PathLike[str]


class Publishable(ABC):
    """Results that can be saved as a document, shown in a notebook, and asked for their figures."""

    def __init__(self, *, templates: Place | None = None, jobs: int | None = None) -> None:
        self._templates, self._jobs = None if templates is None else Path(templates), jobs

    @cached_property
    def document(self) -> Document:
        return self._compose()

    @abstractmethod
    def _compose(self) -> Document: ...

    def save(self, path: Place, *more: Place) -> None:
        """Write each file whole. The suffix picks the format: .html, .pdf, .md or .json.

        Raises:
            InputError: A path or a template cannot be used. Nothing is written.
            NotWritten: The document could not be made in one of the formats. The others are written.
        """
        paths = [Path(each) for each in (path, *more)]
        check_outputs(paths)
        contents, errors = {}, {}
        for each in paths:
            try:
                contents[each] = self.document.as_bytes(each.suffix.lower())
            except InputError:
                raise
            except Exception as error:
                errors[each] = error
        write_outputs(contents)
        self._warn_of_document_failures()
        if errors:
            lost = " ".join(f"{each} could not be made. {describe(error)}" for each, error in errors.items())
            kept = f"Wrote {listing(map(str, contents), len(contents))}." if contents else "Nothing was written."
            raise NotWritten(f"{lost} {kept}") from next(iter(errors.values()))

    @property
    def document_failures(self) -> list[str]:
        """The figures and sections that could not be made, in the pages made so far."""
        return list(map(str, self.document.failures)) if "document" in vars(self) else []

    def _warn_of_document_failures(self) -> None:
        for failure in self.document.failures:
            warnings.warn(f"{failure.what} {failure.detail}", AuditIncomplete, stacklevel=3)

    @property
    def verdict(self) -> str:
        """The sentences that open the document, as plain text."""
        return self.document.verdict()

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes."""
        with isolated():
            return list(self.document.figure_pool.drawings)

    def figure(self, name: str) -> Figure:
        """A fresh matplotlib Figure. Restyling it leaves the document as it is."""
        if name not in self.figures:
            raise InputError(f"There is no figure {name!r}. {suggest(name, self.figures)}")
        return self.document.figure(name)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        page = html.escape(self.document.as_bytes(".html").decode())
        self._warn_of_document_failures()
        return f'<iframe title="reportgen" sandbox srcdoc="{page}" style="width:100%;height:46rem;border:0"></iframe>'


class Report(Publishable):
    """An audit's results. Everything here is a view of `record`, so a reopened report equals a fresh one."""

    def __init__(self, record: Record, *, templates: Place | None = None, jobs: int | None = None) -> None:
        super().__init__(templates=templates, jobs=jobs)
        self.record = record

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tidy tables of the analyses that were asked for. They are copies, free to be changed."""
        tables = {}
        for outcome in self.record.analyses:
            for name, key in outcome.table_keys.items() if outcome.status == "shown" else ():
                tables[key if name in self.record.tables or name in tables else name] = self.record.tables[key].copy()
        return tables

    @property
    def findings(self) -> list[Finding]:
        """Worst first."""
        return list(self.record.findings)

    @property
    def checks(self) -> list[CheckOutcome]:
        return list(self.record.checks)

    @property
    def gates(self) -> list[GateOutcome]:
        return list(self.record.gates)

    @property
    def failures(self) -> list[str]:
        """What broke while the audit ran, or while a page of it was made."""
        return self.record.failures + self.document_failures

    @property
    def decision(self) -> Literal["pass", "blocked", "unjudged"] | None:
        """None where no gate or `fail_on` is set. Its reasons are in `record.decision`."""
        return self.record.decision.status if self.record.decision else None

    @property
    def exit_status(self) -> int:
        """0 for a pass, 1 if blocked, and 2 if unjudged or if a part of the audit broke."""
        return 2 if self.failures else self.record.decision.exit_status if self.record.decision else 0

    def _compose(self) -> Document:
        from reportgen.document.audit import compose

        return compose(self.record, self._templates, self._jobs)

    def __repr__(self) -> str:
        labels = ", ".join(model.label for model in self.record.models)
        return f"<Report on {labels} for {self.record.task.target}: {len(self.findings)} findings>"
