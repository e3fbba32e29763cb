"""Which engine serves a model. A fast one is held to the model's own predictions before anything is asked of it."""

import warnings

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.additive import AdditiveEngine
from reportgen.engines.base import Engine, Predictor, Unsuited
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.self_check import self_check
from reportgen.engines.structural import StructuralEngine
from reportgen.engines.structure import Chain
from reportgen.engines.trees.packing import PackedTrees
from reportgen.errors import InputError
from reportgen.runtime.workers import Workers

CHECKED_ROWS = 200


def choose_engine(predictor: Predictor, rows: Floats, workers: Workers) -> Engine:
    """The fastest engine that agrees with the model's own predictions on some of `rows`, and on perturbed ones."""
    sample = np.ascontiguousarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), CHECKED_ROWS), dtype=int)])
    plain = BatchedEngine(predictor, workers.scorer_for(predictor))
    chain, note = predictor.take_apart(sample), ""
    if chain and (chain.read_trees or chain.read_linear):
        gave_way = f"The {'tree' if chain.read_trees else 'additive'} engine gave way because"
        try:
            # Whatever the model says of the perturbed rows is not about the user's data.
            with warnings.catch_warnings(action="ignore"):
                engine = _fast_engine(chain, plain, workers)
                self_check(engine, plain, predictor, sample)
                return engine
        except InputError:
            raise
        except Unsuited as reason:
            note = f"{gave_way} {reason}."
        except Exception as error:  # Readers rest on the libraries' private attributes, which any release may move.
            note = f"{gave_way} it could not read the model ({type(error).__name__})."
    served = BatchedEngine(predictor, workers.cluster.scorer_for(predictor, sample)) if workers.cluster else plain
    served.note = note
    return served


def _fast_engine(chain: Chain, plain: Engine, workers: Workers) -> StructuralEngine:
    if chain.read_linear:
        return AdditiveEngine(chain, plain, chain.read_linear(chain.model))
    assert chain.read_trees
    ensemble = chain.read_trees(chain)
    packed = PackedTrees(ensemble, len(chain.features))
    if not len(packed.splits):
        raise Unsuited("the trees have no splits")
    from reportgen.engines.trees.engine import TreeEngine  # numba is slow to import.

    return TreeEngine(chain, plain, ensemble, packed, workers)
