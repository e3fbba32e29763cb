"""Engines answer the analyses' questions about a model, each as fast as the model's structure allows."""

from reportgen.engines.choice import choose_engine
from reportgen.runtime.workers import Workers, open_workers

__all__ = ["Workers", "choose_engine", "open_workers"]
