"""An engine's answers as the analyses may use them: with an output for every class, and finite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.engines.base import Change, Engine, Players, Shapley
from reportgen.errors import CannotCompute
from reportgen.formatting import count, listing


@dataclass(frozen=True, eq=False)
class ReportingEngine(Engine):
    """Stands before the engine that does the work. An answer that is not finite would vanish in the next mean."""

    engine: Engine
    model_name: str
    features: Sequence[str]
    known: Flags | None = None
    """For each output, whether the model knows that class, if there is one that it does not. That has probability 0."""
    is_strict: bool = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.engine.name

    @property
    def corrections(self) -> int:
        return self.engine.corrections

    @property
    def cells_per_row(self) -> int:
        return self.engine.cells_per_row

    @property
    def has_link(self) -> bool | None:
        return self.engine.has_link

    @property
    def is_additive(self) -> bool:
        return self.engine.is_additive

    def lenient(self) -> Engine:
        return replace(self, is_strict=False)

    def predict(self, rows: Floats) -> Floats:
        return self._reported(self.engine.predict(rows), "altered row")

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        for change, answers in zip(changes, self.engine.vary(rows, changes), strict=True):
            yield self._reported(answers, "altered row", change.columns)

    def average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        for change, answers in zip(changes, self.engine.average(rows, weights, changes), strict=True):
            yield self._reported(answers, "grid value", change.columns)

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        values, errors = self.engine.shapley(rows, background, weights, players, seed)
        self._require_finite(values.sum(axis=1), "explained row", ())
        return Shapley(widened(values, self.known), None if errors is None else widened(errors, self.known))

    def _reported(self, answers: Floats, noun: str, columns: Sequence[int] = ()) -> Floats:
        self._require_finite(answers, noun, columns)
        return widened(answers, self.known)

    def _require_finite(self, answers: Floats, noun: str, columns: Sequence[int]) -> None:
        if self.is_strict and not np.isfinite(answers.sum()):
            wrong = ~np.isfinite(answers).all(axis=-1)
            when = f" when {listing(self.features[column] for column in columns)} changes" if columns else ""
            raise CannotCompute(
                f"{self.model_name} gives no finite answer for {wrong.sum():,} of {count(wrong.size, noun)}{when}. "
                "Make it answer for such rows, or leave this analysis out with --skip."
            )


def widened(answers: Floats, known: Flags | None) -> Floats:
    if known is None:
        return answers
    every = np.zeros((*answers.shape[:-1], len(known)))
    every[..., known] = answers
    return every
