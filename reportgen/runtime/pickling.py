"""Copies of a model for other threads, processes and machines, each of which keeps to one core."""

import io
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

import cloudpickle
import joblib
from threadpoolctl import ThreadpoolController

from reportgen.arrays import Floats
from reportgen.engines.base import Predictor, library_of, parameters_of

Limiter = Callable[[Any], Any]
_THREAD_SAFE = {"numpy", "sklearn"}


def single_threaded() -> AbstractContextManager[Any]:
    """Inside it `n_jobs` has no effect. A forest would sum its trees in whatever order its threads finish."""
    return joblib.parallel_config(backend="sequential")


def predict_single_threaded(predictor: Predictor, rows: Floats) -> Floats:
    with single_threaded():
        return predictor(rows)


def is_thread_safe(predictor: Predictor) -> bool:
    return not set(_libraries(predictor.estimator)) - predictor.thread_limiters().keys() - _THREAD_SAFE


def for_threads(predictor: Predictor) -> Predictor | None:
    """A predictor that several threads may call at once, or None if the model may not be thread-safe."""
    if not is_thread_safe(predictor):
        return None
    limiters = predictor.thread_limiters()
    if limiters.keys().isdisjoint(_libraries(predictor.estimator)):
        return predictor
    copies: dict[int, tuple[Any, Any]] = {}  # Holding the original keeps its id from being reused.

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            if id(obj) not in copies and (limit := _limiter_of(obj, limiters)):
                copies[id(obj)] = obj, limit(obj)
            return id(obj) if id(obj) in copies else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return copies[key][1]

    Pickler(buffer := io.BytesIO()).dump(predictor)
    shared: Predictor = Unpickler(io.BytesIO(buffer.getvalue())).load()
    return shared


def pickled(predictor: Predictor) -> bytes:
    """The predictor, with every booster in it set to one thread, even one that only a function refers to."""
    limiters = predictor.thread_limiters()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if limit := _limiter_of(obj, limiters):
                return _with_one_thread, (cloudpickle.dumps(obj), limit)
            return super().reducer_override(obj)

    Pickler(buffer := io.BytesIO()).dump(predictor)
    return buffer.getvalue()


def _limiter_of(part: Any, limiters: Mapping[str, Limiter]) -> Limiter | None:
    limit = limiters.get(library_of(part))
    return limit if limit and hasattr(part, "predict") else None


def _with_one_thread(payload: bytes, limit: Limiter) -> Any:
    return limit(pickle.loads(payload))


def scikit_settings() -> dict[str, Any]:
    """scikit-learn keeps its settings by thread, and `transform_output` decides what a pipeline's steps receive."""
    return sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else {}


def under(settings: dict[str, Any]) -> AbstractContextManager[Any]:
    return import_module("sklearn").config_context(**settings) if settings else nullcontext()


class RemotePredictor:
    """A model in another process. Each thread that calls it unpickles a copy of its own."""

    def __init__(self, payload: bytes, settings: dict[str, Any]) -> None:
        self._payload, self._settings, self._local = payload, settings, threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return RemotePredictor, (self._payload, self._settings)

    def predict(self, rows: Floats) -> Floats:
        if not hasattr(self._local, "predictor"):
            self._local.predictor = pickle.loads(self._payload)
            self._local.pools = ThreadpoolController()
        with self._local.pools.limit(limits=1), under(self._settings):
            return predict_single_threaded(self._local.predictor, rows)


_LOADED: dict[str, RemotePredictor] = {}
"""In a worker process, the models that it has been sent."""


def predict_in_process(submit: Callable[..., Future[Any]], key: str, remote: RemotePredictor, rows: Floats) -> Floats:
    """The model crosses only to a process that lacks it. On disk, a killed audit would leave it behind."""
    found = submit(_predict_if_loaded, key, None, rows).result()
    return submit(_predict_if_loaded, key, remote, rows).result() if found is None else found


def _predict_if_loaded(key: str, remote: RemotePredictor | None, rows: Floats) -> Floats | None:
    loaded = _LOADED.setdefault(key, remote) if remote else _LOADED.get(key)
    return loaded.predict(rows) if loaded else None


def _libraries(part: Any) -> Iterator[str]:
    """The library behind a model, and behind each estimator and function among its parameters."""
    yield library_of(part)
    if library_of(part) == "sklearn" and hasattr(part, "get_params"):
        for inner in _parts(list(parameters_of(part).values())):
            yield from _libraries(inner)


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _parts(each)
    elif not isinstance(value, type) and (hasattr(value, "fit") or callable(value)):
        yield value
