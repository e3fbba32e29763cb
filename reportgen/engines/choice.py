"""Which engine serves a model."""

from reportgen.arrays import Floats
from reportgen.engines.base import Engine, Predictor
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.workers import Workers


def choose_engine(predictor: Predictor, rows: Floats, workers: Workers) -> Engine:
    return BatchedEngine(predictor, workers)
