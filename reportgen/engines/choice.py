"""Which engine serves a model. A fast one is held to the model's own predictions before anything is asked of it."""

import warnings
from collections.abc import Sequence
from functools import partial

from reportgen.arrays import Floats
from reportgen.engines.additive import AdditiveEngine
from reportgen.engines.base import Engine, Predictor, Unsuited
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.dense.engine import DenseEngine
from reportgen.engines.learning import inputs_of
from reportgen.engines.members import composite_engine
from reportgen.engines.self_check import self_check
from reportgen.engines.structure import SAMPLE_ROWS, Chain, evenly_spaced
from reportgen.engines.trees.packing import PackedTrees
from reportgen.errors import InputError
from reportgen.runtime.workers import Workers


def choose_engine(predictor: Predictor, rows: Floats, workers: Workers, awaited: Sequence[Floats] = ()) -> Engine:
    """The fastest engine that agrees with the model's own predictions on some of `rows`, and on perturbed ones.

    `awaited` are tables that it will be asked to predict. Reading a model keeps one core busy, so others start on them.
    """
    score, chain = workers.scorer_for(predictor), predictor.take_apart(rows)
    # Each call of an ensemble reads all its trees from memory, and the self-check has use for a core meanwhile.
    batched = partial(BatchedEngine, predictor, in_bulk=awaited if chain and chain.read_trees else ())
    plain = batched(score)
    ahead = awaited if chain and workers.can_work_ahead(predictor, sum(each.size for each in awaited)) else ()
    # Whatever the model says of the perturbed rows is not about the user's data. Threads can undo a filter alone.
    with warnings.catch_warnings(action="ignore", record=True), plain.predicting(ahead, workers.on_thread):
        engine = _chosen(workers, chain, plain)
    if engine is plain and workers.cluster:
        engine = batched(workers.cluster.scorer_for(predictor, evenly_spaced(rows, SAMPLE_ROWS)))
        engine.note = plain.note
    return engine


def _chosen(workers: Workers, chain: Chain | None, plain: Engine, checks: bool = True) -> Engine:
    """A fast engine; or else `plain`, with a note if one gave way."""
    if not chain:
        return plain
    readers = {"additive": chain.read_linear, "tree": chain.read_trees, "dense": chain.read_dense}
    if not (kind := next((kind for kind, read in (readers | {"composite": chain.read_members}).items() if read), "")):
        return plain
    try:
        if kind == "composite":
            return composite_engine(chain, plain, partial(_chosen, workers), workers)
        engine = _fast_engine(chain, plain, workers)
        if checks or engine.coarse:
            self_check(engine, plain, chain.predictor, chain.sample)
        return engine
    except InputError:
        raise
    except Unsuited as reason:
        plain.note = f"The {kind} engine gave way because {reason}."
    except Exception as error:  # Readers rest on the libraries' private attributes, which any release may move.
        plain.note = f"The {kind} engine gave way because it could not read the model ({type(error).__name__})."
    return plain


def _fast_engine(chain: Chain, plain: Engine, workers: Workers) -> Engine:
    if chain.read_linear:
        return AdditiveEngine(chain, plain, chain.read_linear(chain.model))
    if chain.read_dense:
        return DenseEngine(chain, plain, chain.read_dense(chain), workers)
    assert chain.read_trees
    ensemble = chain.read_trees(chain)
    if ensemble.symmetric:
        from reportgen.engines.trees.symmetric import SymmetricEngine, SymmetricTrees

        return SymmetricEngine(chain, plain, ensemble, SymmetricTrees(ensemble, ensemble.symmetric), workers)
    packed = PackedTrees(ensemble, len(inputs_of(chain, ensemble.levels, ensemble.absent).sources))
    if not len(packed.splits):
        raise Unsuited("the trees have no splits")
    from reportgen.engines.trees.engine import TreeEngine  # numba is slow to import.

    return TreeEngine(chain, plain, ensemble, packed, workers)
