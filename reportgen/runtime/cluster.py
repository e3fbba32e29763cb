"""Predictions on a Dask cluster."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Predictor
from reportgen.errors import InputError
from reportgen.runtime.pickling import RemotePredictor, pickled, predict_single_threaded, scikit_settings
from reportgen.runtime.scoring import Batch, Scorer, attributed, results_of

CONNECT_SECONDS = 10
NO_WORKERS_SECONDS = 60
"""How long to wait for a cluster that has no workers to get some."""


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check the address, such as tcp://127.0.0.1:8786, "
            "or leave out --scheduler to compute on this machine."
        ) from error
    with closing(client):
        yield Cluster(client)


class Cluster:
    """The model and each batch are sent inside tasks, which the scheduler can run again if a worker is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def scorer_for(self, predictor: Predictor, sample: Floats) -> Scorer:
        expected = predict_single_threaded(predictor, sample)
        try:
            remote = self._submit(RemotePredictor, pickled(predictor), scikit_settings())
            # A trial on each worker also leaves the model there, and the scheduler favours workers that hold it.
            places = [{"workers": [each], "allow_other_workers": True} for each in self._client.nthreads()] or [{}]
            trials = [self._submit(RemotePredictor.predict, remote, sample, **place) for place in places]
            found = [self._wait(trial) for trial in trials]
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model {predictor.name!r} cannot run on the cluster ({type(error).__name__}: {error}). "
                "It must be picklable, and the workers need reportgen and the model's libraries. "
                "Leave out --scheduler to compute on this machine."
            ) from error
        if not all(_agree(expected, each) for each in found):
            raise InputError(
                f"The model {predictor.name!r} predicts differently on the cluster than here. "
                "Give the workers the same library versions and files, or leave out --scheduler."
            )

        def score(batches: Sequence[Batch]) -> Floats:
            futures = (self._submit(RemotePredictor.predict, remote, batch()) for batch in batches)
            return np.concatenate(list(results_of(futures, 2 * max(self._threads(), 1), self._wait)))

        return attributed(score, predictor)

    def _submit(self, *task: Any, **options: Any) -> Any:
        with warnings.catch_warnings():
            # Dask advises scattering large arguments, but scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*task, pure=False, **options)

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _wait(self, future: Any) -> Floats:
        last_seen = time.monotonic()
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if future.status == "error":
                    raise
            if self._threads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > NO_WORKERS_SECONDS:
                raise InputError(
                    f"The Dask cluster has had no workers for {NO_WORKERS_SECONDS} seconds. "
                    "Start some, or leave out --scheduler to compute on this machine."
                )


def _agree(here: Floats, there: Floats) -> bool:
    """Whether a model still predicts the same on the cluster, up to another processor's rounding in float32."""
    size = np.abs(here[np.isfinite(here)]).max(initial=0)
    return here.shape == there.shape and np.allclose(here, there, rtol=0, atol=1e-6 * size, equal_nan=True)
