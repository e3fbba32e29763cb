"""What the engines and the workers ask of a model's libraries."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from reportgen.arrays import Floats
from reportgen.engines.base import Predictor, library_of
from reportgen.engines.structure import Chain
from reportgen.models.libraries import BOOSTERS, glum, interpret, optbinning, pygam, statsmodels
from reportgen.models.libraries.base import as_known, predicts_by
from reportgen.models.libraries.formulas import Design
from reportgen.models.libraries.onnx import structure as onnx_structure
from reportgen.models.libraries.onnx.graphs import Graph
from reportgen.models.libraries.scikit.bagging import merged_linear_reader, merged_tree_reader
from reportgen.models.libraries.scikit.dense import dense_reader
from reportgen.models.libraries.scikit.members import class_count, members_reader
from reportgen.models.libraries.scikit.pipelines import (
    TRANSPARENT,
    is_pipeline,
    kind_of,
    layers_of,
    steps_before,
    transformed,
)
from reportgen.models.libraries.scikit.structure import linear_reader, tree_reader

_DESIGN_READERS = {"glum": glum.read_design, "pygam": pygam.read_design, "statsmodels": statsmodels.read_design}


class LibraryPredictor(Predictor):
    def thread_limiters(self) -> dict[str, Callable[[Any], Any]]:
        return {name: library.on_one_thread for name, library in BOOSTERS.items()}

    def take_apart(self, rows: Floats) -> Chain | None:
        if isinstance(self.estimator, Graph):
            return onnx_structure.take_apart(self, rows)
        if optbinning.is_scorecard(self.estimator):
            return optbinning.take_apart(self, rows)
        layers = layers_of(self.estimator)
        depth = next((depth for depth, layer in enumerate(layers) if not _passes_on(layer)), len(layers) - 1)
        model, steps = as_known(layers[depth]), steps_before(layers[:depth])
        rescaling = [layer for layer in layers[:depth] if kind_of(layer) == "TransformedTargetRegressor"]
        booster, margins = BOOSTERS.get(library_of(model)), not self.classes
        chain = Chain(
            self,
            rows,
            model,
            table=(lambda rows: transformed(steps, self.to_input(rows))) if steps else self.to_input,
            sources=None if steps else [(column,) for column in self.columns],
            inverses=[layer.transformer_.inverse_transform for layer in reversed(rescaling)],
            read_trees=booster.read_trees if booster else tree_reader(model) or merged_tree_reader(model),
            read_linear=linear_reader(model, margins=margins) or merged_linear_reader(model, margins=margins),
            read_members=members_reader(model),
            read_dense=dense_reader(model, margins=not self.classes),
        )
        if (read_trees := chain.read_trees) and class_count(model) and margins:
            chain = replace(chain, read_trees=lambda chain: replace(read_trees(chain), link=None))  # Its margins.
        if library_of(model) == "interpret" and interpret.is_ebm(model):
            return interpret.as_trees(chain)
        read = _DESIGN_READERS.get(library_of(model))
        return _through_design(chain, cache(partial(read, model, bool(self.classes)))) if read else chain


def _through_design(chain: Chain, design: Callable[[], Design]) -> Chain:
    """The chain with the making of the design matrix as its last step."""
    return replace(
        chain,
        table=lambda rows: design().matrix(chain.table(rows)),
        sources=None,
        read_linear=lambda _: design().linear,
    )


def _passes_on(layer: Any) -> bool:
    """Whether it gives its inner model's predictions, at most on another scale."""
    if (kind := kind_of(layer)) in TRANSPARENT:
        return hasattr(layer, TRANSPARENT[kind])
    if is_pipeline(layer):
        return predicts_by(layer, ("sklearn", "imblearn", "skrub"))
    return kind == "TransformedTargetRegressor"
