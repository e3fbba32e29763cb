"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import contextlib
import functools
import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, ClassVar, TypeVar

from joblib import cpu_count

# loky, unlike multiprocessing, does not run the user's script again in the child.
from joblib.externals.loky import ProcessPoolExecutor

from reportgen.runtime.streams import tolerant_streams

T = TypeVar("T")
IDLE_SECONDS = 300
_FOR_LIFE = contextlib.ExitStack()
"""What a worker enters and never leaves."""


def count_cores(jobs: int | None) -> int:
    """All by default, and counting back from all if negative, as in joblib."""
    return jobs if jobs and jobs > 0 else max(cpu_count() + 1 + (jobs or -1), 1)


@contextlib.contextmanager
def falling_back(work: str) -> Iterator[None]:
    """If other processes fail at the work, this one does it, and meets any error of the work's own. The log says so."""
    try:
        yield
    except Exception:
        logging.getLogger("reportgen").info("Worker processes could not %s, so it is done here.", work, exc_info=True)


class WarmPool:
    """A worker for each core but this process's. They are kept between uses, since they are slow to load."""

    running: ClassVar[dict[int, "WarmPool"]] = {}
    """At most one, under the number of cores that it serves."""

    def __init__(self, size: int, warm_up: Callable[[], None]) -> None:
        self.executor = start_processes(size, timeout=IDLE_SECONDS)
        self.ready = [self.executor.submit(warm_up) for _ in range(size)]

    @classmethod
    def start(cls, cores: int, warm_up: Callable[[], None]) -> None:
        """Not every process may start others."""
        if cores > 1 and cores not in cls.running:
            cls.running.clear()  # An executor that nothing refers to ends its workers.
            with falling_back("start"):
                cls.running[cores] = cls(cores - 1, warm_up)

    def map(self, remote: Callable[[str], T], local: Callable[[str], T], items: Sequence[str]) -> dict[str, T]:
        """Workers that are ready take items from the front. This process takes from the back, and what they fail at."""
        left, results, turn = deque(items), {}, threading.RLock()
        sent: dict[str, Future[T]] = {}

        def send_next(_: Future[Any]) -> None:
            with turn, falling_back("take work"):
                if left:
                    item = left.popleft()
                    sent[item] = self.executor.submit(remote, item)
                    sent[item].add_done_callback(send_next)

        def take_last() -> str | None:
            with turn:
                return left.pop() if left else None

        try:
            for worker in 2 * self.ready:  # Two for each, so that its next is waiting when it finishes one.
                worker.add_done_callback(send_next)
            for item in iter(take_last, None):
                results[item] = local(item)
        finally:
            left.clear()
        for item, future in sent.items():
            with falling_back(f"deliver {item}"):
                results[item] = future.result()
        if len(results) < len(items):  # One dead worker breaks the executor, so the next use starts another.
            self.running.clear()
        return {item: results[item] if item in results else local(item) for item in items}


def start_processes(count: int, **options: Any) -> ProcessPoolExecutor:
    start = functools.partial(ProcessPoolExecutor, count, initializer=_settle_in, initargs=_lifeline()[:1], **options)
    if not hasattr(signal, "pthread_sigmask"):
        return start()
    # Ctrl-C and a closed terminal signal the whole group, and each child would print a traceback. A child runs its
    # initializer only after its imports, but it inherits a blocked signal from the start.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        pool = start()
        resource_tracker.ensure_running()  # Starting that would lift a block on SIGINT.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        pool.submit(int)  # The first task starts the processes.
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return pool


@functools.cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe that nobody writes to. The system closes its writing end when this process ends, even by SIGKILL."""
    return multiprocessing.Pipe(duplex=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lifeline.cache_clear)  # A forked child must not hold its parent's open.
    os.register_at_fork(after_in_child=WarmPool.running.clear)  # It would wait for its parent's workers forever.


def _settle_in(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _FOR_LIFE.enter_context(tolerant_streams())
