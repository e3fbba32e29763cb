"""Where predictions run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import joblib
from threadpoolctl import threadpool_limits

from reportgen.arrays import Floats
from reportgen.engines.base import Predictor


class Workers:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs

    def employ(self, predictor: Predictor) -> Callable[[Sequence[Callable[[], Floats]]], list[Floats]]:
        def score(batches: Sequence[Callable[[], Floats]]) -> list[Floats]:
            with joblib.parallel_config(backend="sequential"):
                return [predictor(batch()) for batch in batches]

        return score


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    with threadpool_limits(1):
        yield Workers(jobs or joblib.cpu_count())
