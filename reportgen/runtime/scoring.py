"""Getting a model's predictions for a list of batches.

Each batch is predicted by one thread with the same bytes in, so where that happens never shows in the results.
"""

import concurrent.futures
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Predictor
from reportgen.errors import arising_in
from reportgen.runtime.pickling import single_threaded
from reportgen.runtime.processes import falling_back

Batch = Callable[[], Floats]
"""Builds its rows when called, so that only the batches at work take memory."""
Scorer = Callable[[Sequence[Batch]], Floats]
Submit = Callable[[Callable[[], Any]], Future[Any]]
Send = Callable[[Floats], Future[Floats]]
"""Has rows predicted in another process."""

SLOW_SECONDS = 1.0
"""A model gets processes once it has taken about as long as starting them does."""
SLOW_SECONDS_PER_CELL = 2e-8
"""A model that is quicker than this is done before its rows could be sent to it."""
WAKING_SECONDS = 0.2


def run_here(task: Callable[[], Any]) -> Future[Any]:
    """Submit a task to the calling thread."""
    done: Future[Any] = Future()
    done.set_result(task())
    return done


def _result_of(future: Future[Any]) -> Any:
    """Python misses a signal that comes just as a wait begins, or that another thread gets, until the wait ends."""
    while not future.done():
        concurrent.futures.wait([future], WAKING_SECONDS)
    return future.result()


def results_of(futures: Iterable[Any], ahead: int, wait: Callable[[Any], Any] = _result_of) -> Iterator[Any]:
    """The results of futures that are made on demand, with at most `ahead` waiting behind the next one."""
    waiting: deque[Any] = deque()
    try:
        for future in futures:
            waiting.append(future)
            if len(waiting) > ahead:
                yield wait(waiting.popleft())
        while waiting:
            yield wait(waiting.popleft())
    finally:
        for future in waiting:
            future.cancel()
        future = None  # Else its error would hold this frame, and so all the callers' arrays, in a cycle.


def attributed(scorer: Scorer, predictor: Predictor) -> Scorer:
    """The scorer, with its errors put down to the model in the same words wherever the batch ran."""
    return arising_in(f"the model {predictor.name!r}")(scorer)


class SerialScorer:
    """Scores a model that may not be safe to call from two threads, such as a user's function.

    It is called from the caller's thread while other threads build its batches. If it proves slow, copies of it
    start in processes, and they take over once one has reproduced a batch. A model that cannot be pickled, or that
    rests on state which pickling leaves behind, stays here.
    """

    def __init__(self, predictor: Predictor, jobs: int, on_thread: Submit, pack: Callable[[], Send]) -> None:
        self._predictor, self._jobs, self._on_thread, self._pack = predictor, jobs, on_thread, pack
        self._seconds, self._cells = 0.0, 0
        self._may_try_processes, self._is_remote = jobs > 1, False
        self._trial: tuple[Floats, Future[Floats]] | None = None
        self._send: Send

    def __call__(self, batches: Sequence[Batch]) -> Floats:
        building = (self._on_thread(partial(self._build, batch)) for batch in batches)
        built = results_of(building, ahead=min(self._jobs, 4))
        return np.concatenate(list(results_of(starmap(self._start, built), ahead=2 * self._jobs)))

    def _build(self, batch: Batch) -> tuple[Floats, Any]:
        rows = batch()
        return rows, self._predictor.to_input(rows)

    def _start(self, rows: Floats, table: Any) -> Future[Floats]:
        if self._trial and self._trial[1].done():
            (expected, tried), self._trial = self._trial, None
            with falling_back(f"score {self._predictor.name}"):
                if not np.array_equal(expected, tried.result(), equal_nan=True):
                    raise ValueError("Its copy predicts differently.")
                self._is_remote = True
        if self._is_remote:
            return self._send(rows)
        began = time.perf_counter()
        with single_threaded():
            done = run_here(partial(self._predictor.call, table))
        self._seconds, self._cells = self._seconds + time.perf_counter() - began, self._cells + rows.size
        if self._may_try_processes and self._seconds >= max(SLOW_SECONDS, SLOW_SECONDS_PER_CELL * self._cells):
            self._may_try_processes = False
            # Pickling runs the model's own code, and not every process may start others.
            with falling_back(f"load {self._predictor.name}"):
                self._send = self._pack()
                self._trial = done.result(), self._send(rows)
        return done
