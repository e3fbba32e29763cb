"""Taking a model apart down to members that have none of their own, and finding an engine for each."""

import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Composition, Engine, Predictor, Unsuited
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.composite import CompositeEngine
from reportgen.engines.self_check import check_ties, self_check
from reportgen.engines.structure import Chain
from reportgen.runtime.pickling import is_thread_safe, predict_single_threaded
from reportgen.runtime.scoring import Batch
from reportgen.runtime.workers import Workers

KEPT_CELLS = 2**22

Choose = Callable[[Chain | None, Engine, bool], Engine]
"""From a member's chain, its plain engine and whether to check it, to its engine: the plain one where none is fast."""


def composite_engine(chain: Chain, plain: Engine, choose: Choose, workers: Workers) -> Engine:
    """The whole is held to the model. Only if they disagree is each member held to its own, to find the culprit."""
    (members, widths, combine, is_linear, coarse), chains = _flattened(chain)
    spans, model = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1]), chain.predictor
    share = workers.map if is_thread_safe(model) else map

    def assembled(checks_members: bool) -> Engine:
        plains = [BatchedEngine(member, partial(_score_here, member)) for member in members]
        engines = [choose(*each, checks_members) for each in zip(chains, plains, strict=True)]
        slow = [place for place, engine in enumerate(engines) if engine is plains[place]]
        if not (fast := [place for place in range(len(members)) if place not in slow]):
            raise Unsuited("none of its members has a fast engine")
        # Under the whole model's estimator, the rest are called from threads only if all its parts allow that.
        rest = replace(model, to_input=np.asarray, call=partial(_side_by_side, [members[place] for place in slow]))
        batched = [BatchedEngine(rest, workers.scorer_for(rest))] if slow else []
        places = [spans[place] for place in fast] + [np.concatenate([spans[place] for place in slow]) for _ in batched]
        # A calibrator's steep steps magnify a member's rounding in float32, so such a member is checked alone.
        exact = [plains[place] if engines[place].coarse else engines[place] for place in fast]
        engine = CompositeEngine(plain, model.columns, exact + batched, places, share, combine, is_linear, coarse)
        self_check(engine, plain, model, chain.sample)
        if handed_over := next((engines[place].note for place in fast if engines[place].note), None):
            raise Unsuited(handed_over)
        if slow and workers.cluster:
            batched = [BatchedEngine(rest, workers.cluster.scorer_for(rest, chain.sample))]
        engine.members = [engines[place] for place in fast] + batched
        reasons = {members[place].name: plains[place].note for place in slow if plains[place].note}
        engine.note = " ".join(f"Its member {name} is predicted in batches. {why}" for name, why in reasons.items())
        return engine

    try:
        engine = assembled(False)
    except Unsuited:
        engine = assembled(True)
    if model.classes:
        check_ties(engine, chain.sample)
    return engine


def _flattened(chain: Chain) -> tuple[Composition, list[Chain | None]]:
    """The model as a function of its innermost members, and their chains."""
    assert chain.read_members
    read, parts, chains = chain.read_members, [], []
    if not chain.sources and not isinstance(chain.table, _SharedTable):
        chain = replace(chain, table=_SharedTable(chain.table))
    outer = read(chain)
    for member, width in zip(outer.members, outer.widths, strict=True):
        own = (alone := member.take_apart(chain.rows)) and alone.behind(chain)
        if own and own.read_members and not (own.read_trees or own.read_linear):
            inner, its_chains = _flattened(own)
        else:
            inner, its_chains = Composition([member], [width], np.asarray, is_linear=True), [own]
        parts.append(inner)
        chains += its_chains
    cuts = np.cumsum([sum(inner.widths) for inner in parts])[:-1]

    def combine(answers: Floats) -> Floats:
        if any(inner.combine is not np.asarray for inner in parts):
            each = zip(parts, np.hsplit(answers, cuts), strict=True)
            answers = np.hstack([inner.combine(its) for inner, its in each])
        return chain.on_target_scale(outer.combine(answers))

    members = [member for inner in parts for member in inner.members]
    widths = [width for inner in parts for width in inner.widths]
    is_linear = all(each.is_linear for each in (outer, *parts)) and not chain.inverses
    return Composition(members, widths, combine, is_linear, any(each.coarse for each in (outer, *parts))), chains


class _SharedTable:
    """The steps before the members. They send the same rows one after another, so the latest tables are kept."""

    def __init__(self, make: Callable[[Floats], Any]) -> None:
        self._make, self._lock = make, threading.Lock()
        self._kept: dict[bytes, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _SharedTable, (self._make,)

    def __call__(self, rows: Floats) -> Any:
        if (table := self._kept.get(key := rows.tobytes())) is None:
            table = self._make(rows)
            with self._lock:
                while sum(len(each) // 8 + np.size(kept) for each, kept in self._kept.items()) > KEPT_CELLS:
                    del self._kept[next(iter(self._kept))]
                self._kept[key] = table
        return deepcopy(table)  # A member's own steps may write into it.


def _side_by_side(members: Sequence[Predictor], rows: Floats) -> Floats:
    return np.hstack([member(rows) for member in members])


def _score_here(predictor: Predictor, batches: Sequence[Batch]) -> Floats:
    return np.concatenate([predict_single_threaded(predictor, batch()) for batch in batches])
