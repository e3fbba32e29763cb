"""The threads, processes and cluster that one audit may use."""

import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from reportgen.arrays import Floats
from reportgen.engines.base import Predictor
from reportgen.engines.batched import BATCH_CELLS, BATCH_ROWS
from reportgen.errors import InputError
from reportgen.runtime import pickling
from reportgen.runtime.cluster import Cluster, connect
from reportgen.runtime.processes import count_cores, start_processes
from reportgen.runtime.scoring import Batch, Scorer, Send, SerialScorer, attributed, results_of, run_here

T = TypeVar("T")

CELLS_AT_WORK = 2**24
MOST_PROCESSES = 8
"""These two keep memory from growing with the cores. Each process holds the model and its libraries."""


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator["Workers"]:
    """Inside the block BLAS and OpenMP run on one thread, since their sums round differently with more."""
    if jobs == 0:
        raise InputError("--jobs cannot be 0. Give a number of cores, or leave it out to use them all.")
    with ExitStack() as stack:
        yield Workers(count_cores(jobs), stack.enter_context(connect(scheduler)) if scheduler else None, stack)


class Workers:
    def __init__(self, jobs: int, cluster: Cluster | None, stack: ExitStack) -> None:
        self.jobs, self.cluster, self._stack = jobs, cluster, stack
        self._modules = 0
        self._limit_libraries()
        self._threads: ThreadPoolExecutor | None = None
        if jobs > 1:
            self._threads = ThreadPoolExecutor(jobs, thread_name_prefix="reportgen")
            stack.callback(self._stop_threads, self._threads)

    def map(self, function: Callable[[Any], T], items: Sequence[Any], most: int | None = None) -> list[T]:
        """Call a function that releases the GIL on each item, `most` at a time, and keep their order."""
        if len(items) == 1:
            return [function(items[0])]
        # scikit-learn saves and restores the warning filters in each call, and threads can undo each other's.
        with warnings.catch_warnings():
            ahead = most - 1 if most and most < self.jobs else 4 * self.jobs
            return list(results_of((self.on_thread(partial(function, item)) for item in items), ahead))

    def scorer_for(self, predictor: Predictor) -> Scorer:
        """The way to score a model's batches on this machine."""
        self._limit_libraries()
        shared = pickling.for_threads(predictor)

        def on_threads(batches: Sequence[Batch]) -> Floats:
            assert shared
            most = CELLS_AT_WORK // min(BATCH_CELLS, BATCH_ROWS * max(len(predictor.level_counts), 1))
            return np.concatenate(
                self.map(lambda each: pickling.predict_single_threaded(shared, each()), batches, most)
            )

        serial = SerialScorer(predictor, min(self.jobs, MOST_PROCESSES), self.on_thread, partial(self._pack, predictor))
        return attributed(on_threads if shared else serial, predictor)

    def can_work_ahead(self, predictor: Predictor, cells: int) -> bool:
        """Whether all the batches of so many cells may be handed to the threads at once."""
        return self.jobs > 1 and not self.cluster and cells <= BATCH_CELLS and pickling.is_thread_safe(predictor)

    def on_thread(self, task: Callable[[], T]) -> Future[T]:
        if self._threads is None:
            return run_here(task)
        settings = pickling.scikit_settings()

        def run() -> T:
            # OpenMP keeps its limit by thread.
            with self._openmp.limit(limits=1), pickling.under(settings):
                return task()

        return self._threads.submit(run)

    def _limit_libraries(self) -> None:
        """Opening a model may load another library with a pool of threads, so this is done again for each."""
        if self._modules != len(sys.modules):  # The search is slow, and only an import gives it more to find.
            self._pools, self._modules = ThreadpoolController(), len(sys.modules)
        self._stack.enter_context(self._pools.limit(limits=1))
        self._openmp = self._pools.select(user_api="openmp")

    def _stop_threads(self, threads: ThreadPoolExecutor) -> None:
        self._threads = None
        threads.shutdown(cancel_futures=True)

    def _pack(self, predictor: Predictor) -> Send:
        remote = pickling.RemotePredictor(pickling.pickled(predictor), pickling.scikit_settings())
        processes, waiters = self._processes
        predict = partial(pickling.predict_in_process, processes.submit, uuid.uuid4().hex, remote)
        return lambda rows: waiters.submit(predict, rows)

    @cached_property
    def _processes(self) -> tuple[ProcessPoolExecutor, ThreadPoolExecutor]:
        """With threads to wait on them: two for each, so that its next batch is ready when it finishes one."""
        count = min(self.jobs, MOST_PROCESSES)
        waiters = ThreadPoolExecutor(2 * count, thread_name_prefix="reportgen")
        self._stack.callback(waiters.shutdown, cancel_futures=True)
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
        processes = start_processes(count, env=one_thread)
        self._stack.callback(processes.shutdown, kill_workers=True)
        return processes, waiters
