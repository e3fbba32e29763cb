"""Which engine serves a model. A fast one is held to the model's own predictions before anything is asked of it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.additive import AdditiveEngine
from reportgen.engines.base import Engine, Predictor, Unsuited
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.composite import CompositeEngine, flattened, side_by_side
from reportgen.engines.inputs import inputs_of
from reportgen.engines.self_check import self_check
from reportgen.engines.structure import SAMPLE_ROWS, Chain, thinned
from reportgen.engines.trees.packing import PackedTrees
from reportgen.errors import InputError
from reportgen.runtime.pickling import predict_single_threaded
from reportgen.runtime.scoring import Batch
from reportgen.runtime.workers import Workers


def choose_engine(predictor: Predictor, rows: Floats, workers: Workers) -> Engine:
    """The fastest engine that agrees with the model's own predictions on some of `rows`, and on perturbed ones."""
    sample = thinned(rows, SAMPLE_ROWS)
    plain = BatchedEngine(predictor, workers.scorer_for(predictor))
    engine = _checked(predictor.take_apart(rows), plain, workers)
    if engine is plain and workers.cluster:
        engine = _batched(predictor, sample, workers)
        engine.note = plain.note
    return engine


def _batched(predictor: Predictor, sample: Floats, workers: Workers) -> Engine:
    cluster = workers.cluster
    return BatchedEngine(predictor, cluster.scorer_for(predictor, sample) if cluster else workers.scorer_for(predictor))


def _checked(chain: Chain | None, plain: Engine, workers: Workers) -> Engine:
    """A fast engine; or else `plain`, with a note if one gave way."""
    kind = chain and ("tree" if chain.read_trees else "additive" if chain.read_linear else "")
    if not chain or not (kind := kind or (chain.read_members and "composite")):
        return plain
    try:
        # Whatever the model says of the perturbed rows is not about the user's data.
        with warnings.catch_warnings(action="ignore"):
            if kind == "composite":
                return _composite_engine(chain, plain, workers)
            engine = _fast_engine(chain, plain, workers)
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


def _composite_engine(chain: Chain, plain: Engine, workers: Workers) -> Engine:
    """Each member is held to its own predictions, and then the whole to the model's."""
    (members, combine, is_linear, coarse), chains, spans = flattened(chain)
    plains = [BatchedEngine(member, partial(_score_here, member)) for member in members]
    engines = [_checked(*each, workers) for each in zip(chains, plains, strict=True)]
    slow = [place for place, engine in enumerate(engines) if engine is plains[place]]
    fast = [place for place in range(len(members)) if place not in slow]
    if not fast:
        raise Unsuited("none of its members has a fast engine")
    places, rest = [spans[place] for place in fast], []
    if slow:
        # Under the whole model's name, they are known to the workers by its libraries.
        together = partial(side_by_side, [members[place] for place in slow])
        rest.append(_batched(replace(chain.predictor, to_input=np.asarray, call=together), chain.sample, workers))
        places.append([output for place in slow for output in spans[place]])
    served = [engines[place] for place in fast] + rest
    engine = CompositeEngine(plain, chain.predictor.columns, served, places, combine, is_linear, coarse)
    # A calibrator's steep steps magnify a member's rounding in float32, which is no fault of the engine's.
    exact = [plains[place] if getattr(engines[place], "coarse", False) else engines[place] for place in fast]
    self_check(replace(engine, members=exact + rest), plain, chain.predictor, chain.sample)
    reasons = {members[place].name: plains[place].note for place in slow if plains[place].note}
    engine.note = " ".join(f"Its member {name} is predicted in batches. {why}" for name, why in reasons.items())
    return engine


def _score_here(predictor: Predictor, batches: Sequence[Batch]) -> Floats:
    return np.concatenate([predict_single_threaded(predictor, batch()) for batch in batches])
