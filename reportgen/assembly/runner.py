"""A model, or one of its refits, as the engines ask it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from reportgen.arrays import Floats
from reportgen.assembly.answers import OutputMap
from reportgen.engines.choice import choose_engine
from reportgen.engines.reporting import ReportingEngine
from reportgen.models.predictor import LibraryPredictor
from reportgen.models.probing.calling import Caller, as_matrix, call
from reportgen.runtime.workers import Workers
from reportgen.subject.subject import Feature


@dataclass(frozen=True, eq=False)
class Runner:
    caller: Caller
    outputs: OutputMap
    features: Sequence[Feature]
    workers: Workers

    @cached_property
    def predictor(self) -> LibraryPredictor:
        binding, encoder = self.caller.binding, self.caller.encoder
        levels = tuple(len(feature.levels) for feature in self.features)
        predict = partial(_on_report_scale, binding.fitted.predict, self.outputs)
        return LibraryPredictor(
            binding.name, binding.fitted.estimator, encoder.columns, levels, encoder, predict, self.outputs.classes
        )

    def engine(self, rows: Floats, awaited: Sequence[Floats] = ()) -> ReportingEngine:
        """`rows` are those on which a fast engine is held to the model. It will be asked to predict `awaited`."""
        chosen = choose_engine(self.predictor, rows, self.workers, awaited)
        return ReportingEngine(chosen, self.predictor.name, [each.name for each in self.features], self.outputs.known)


def _on_report_scale(predict: Callable[[Any], Any], outputs: OutputMap, inputs: Any) -> Floats:
    return outputs(as_matrix(call(predict, inputs), inputs.shape[0]))
