"""What an audit hands back."""

from __future__ import annotations

import html
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from reportgen.errors import AuditIncomplete, Failure, InputError, NotWritten, describe, suggest
from reportgen.formatting import listing
from reportgen.record.decision import with_failures
from reportgen.record.schema import CheckOutcome, Finding, GateOutcome, Record
from reportgen.runtime.isolation import isolated
from reportgen.runtime.outputs import AUDIT_SUFFIXES, SUFFIXES, check_outputs, write_outputs

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from reportgen.document.document import Document

Place = str | os.PathLike[str]


class Publishable(ABC):
    """Results that can be saved as a document, shown in a notebook, and asked for their figures."""

    _suffixes: tuple[str, ...] = SUFFIXES

    def __init__(self, *, templates: Place | None = None, jobs: int | None = None) -> None:
        self._templates, self._jobs = None if templates is None else Path(templates), jobs

    @cached_property
    def document(self) -> Document:
        return self._compose()

    @abstractmethod
    def _compose(self) -> Document: ...

    def save(self, path: Place, *more: Place) -> None:
        """Write each file whole, making folders. The suffix picks the format: .html, .pdf, .md, .json or .xml (JUnit).

        Raises:
            InputError: A path or a template cannot be used. Nothing is written.
            NotWritten: The document could not be made in one of the formats. The others are written.
        """
        paths = [Path(each) for each in (path, *more)]
        check_outputs(paths, suffixes=self._suffixes)
        contents, errors = self._made(paths)
        unmade = [Failure.of(f"The {each.suffix} file could not be made.", error) for each, error in errors.items()]
        if self._reconsider(unmade):
            contents, later = self._made([each for each in paths if each in contents])
            errors |= later
        write_outputs(contents)
        self._warn_of_document_failures()
        if errors:
            lost = " ".join(f"{each} could not be made. {describe(error)}" for each, error in errors.items())
            kept = f"Wrote {listing(map(str, contents), len(contents))}." if contents else "Nothing was written."
            raise NotWritten(f"{lost} {kept}") from next(iter(errors.values()))

    def _made(self, paths: Sequence[Path]) -> tuple[dict[Path, bytes], dict[Path, Exception]]:
        contents, errors = {}, {}
        for each in sorted(paths, key=lambda path: path.suffix.lower() == ".xml"):  # It tells what the pages lack.
            try:
                contents[each] = self._as_bytes(each.suffix.lower())
            except InputError:
                raise
            except Exception as error:
                errors[each] = error
        return contents, errors

    def _as_bytes(self, suffix: str) -> bytes:
        return self.document.as_bytes(suffix)

    def _reconsider(self, unmade: Sequence[Failure] = ()) -> bool:
        """Whether what could not be made has changed the results, so that what was made is out of date."""
        return False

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
        content = self._as_bytes(".html")
        page = html.escape((self._as_bytes(".html") if self._reconsider() else content).decode())
        self._warn_of_document_failures()
        return f'<iframe title="reportgen" sandbox srcdoc="{page}" style="width:100%;height:46rem;border:0"></iframe>'


class Report(Publishable):
    """An audit's results. Everything here is a view of `record`, so a reopened report equals a fresh one."""

    _suffixes = AUDIT_SUFFIXES

    def __init__(
        self, record: Record, *, templates: Place | None = None, jobs: int | None = None, is_fresh: bool = False
    ) -> None:
        """The decision of a fresh audit still depends on its document being whole. An archived one is final."""
        super().__init__(templates=templates, jobs=jobs)
        self.record, self._is_fresh = record, is_fresh

    @property
    def verdict(self) -> str:
        self._reconsider()
        return super().verdict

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
        """Worst first, each cause followed by its symptoms, and last those about references alone."""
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
        return self.record.decision.exit_status if self.record.decision else 2 * bool(self.failures)

    def _reconsider(self, unmade: Sequence[Failure] = ()) -> bool:
        if not (self._is_fresh and (decision := self.record.decision)):
            return False
        self.document.verdict()  # The terminal prints it, whichever formats are written.
        if (revised := with_failures(decision, [*self.document_failures, *map(str, unmade)])) == decision:
            return False
        self.record = replace(self.record, decision=revised)
        del self.document
        self.document.verdict()
        return True

    def _as_bytes(self, suffix: str) -> bytes:
        from reportgen.document.junit import as_junit

        return as_junit(self.record, self.failures) if suffix == ".xml" else super()._as_bytes(suffix)

    def _compose(self) -> Document:
        from reportgen.document.audit import compose

        return compose(self.record, self._templates, self._jobs)

    def __repr__(self) -> str:
        labels = ", ".join(model.label for model in self.record.models)
        return f"<Report on {labels} for {self.record.task.target}: {len(self.findings)} findings>"
