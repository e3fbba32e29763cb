"""Which engine serves a model."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import selfcheck
from reportgen.engines.additive import AdditiveEngine, is_linear
from reportgen.engines.base import Engine, Predictor, Unsuited
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.steps import Chain
from reportgen.engines.structural import StructuralEngine
from reportgen.engines.trees import Reader, reader_for
from reportgen.engines.trees.packing import PackedTrees
from reportgen.errors import InputError
from reportgen.runtime.workers import Workers

CHECKED_ROWS = 200


def choose_engine(predictor: Predictor, rows: Floats, workers: Workers) -> Engine:
    """The fastest engine that agrees with the model's own predictions on some of `rows`, and on perturbed ones."""
    sample = np.ascontiguousarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), CHECKED_ROWS), dtype=int)])
    plain = BatchedEngine(predictor, workers.scorer_for(predictor))
    chain = Chain.of(predictor, sample)
    note = ""
    build: Callable[[], StructuralEngine] | None = None
    if reader := reader_for(chain.model):
        name, build = "tree", partial(_tree_engine, chain, plain, reader, workers)
    elif is_linear(chain.model):
        name, build = "additive", partial(AdditiveEngine, chain, plain)
    if build:
        try:
            # Whatever the model says of the perturbed rows is not about the user's data.
            with warnings.catch_warnings(action="ignore"):
                engine = build()
                selfcheck.check(engine, plain, predictor, sample)
                return engine
        except InputError:
            raise
        except Unsuited as reason:
            note = f"The {name} engine gave way because {reason}."
        except Exception as error:  # Readers rest on the libraries' private attributes, which any release may move.
            note = f"The {name} engine gave way because it could not read the model ({type(error).__name__})."
    served = BatchedEngine(predictor, workers.cluster.scorer_for(predictor, sample)) if workers.cluster else plain
    served.note = note
    return served


def _tree_engine(chain: Chain, plain: Engine, read: Reader, workers: Workers) -> StructuralEngine:
    ensemble = read(chain)
    packed = PackedTrees(ensemble, len(chain.features))
    if not len(packed.splits):
        raise Unsuited("the trees have no splits")
    from reportgen.engines.trees.engine import TreeEngine  # numba is slow to import.

    return TreeEngine(chain, plain, ensemble, packed, workers)
