"""Without training rows: markers among the test values, and units that a model's own memory contradicts.

A model may have learnt from just such values, so these stand only where the repair clearly helps.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.formatting import decimals_for
from reportgen.subject.memory import Memory
from reportgen.subject.subject import Split, Subject
from reportgen.topics.inputs import overwritten, units
from reportgen.topics.inputs.suspects import Belief, Compared, Side, Suspect
from reportgen.topics.inputs.tables import Fault

FEWEST_THRESHOLDS = 5
LEAST_FACTOR = 1.5
AGREES = {"moments": 1.15, "thresholds": 1.5}
"""How far a remembered size may be off. Trees split where the outcome changes, which need not be where rows lie."""


def suspects_among(subject: Subject, test: Split) -> Iterator[Suspect]:
    kept = [each for model in subject.models for each in model.memory.statistics()]
    memories = {each.place: each for kind in ("thresholds", "moments") for each in kept if each.kind == kind}
    for column, feature in enumerate(subject.features):
        side = Side(test.rows[:, column], test.target, test.ids, 1)
        if feature.kind != "numeric" or feature.name == subject.settings.time or len(values := side.present) < 2:
            continue
        for end in {values[0], values[-1]} - {0}:
            others = replace(side, values=np.where(side.values == end, np.nan, side.values))
            pair = Compared(column, feature, others, side, 0, 0)
            is_few = len(values) / 2 < len(others.present) < len(values) - 1
            if is_few and overwritten.is_default(pair, end) and (found := overwritten.marker(pair)):
                yield replace(found, belief=Belief.POSSIBLE, fault=replace(found.fault, usual=np.nan))
        if column in memories and (factor := _factor(memories[column], values)):
            yield _rescaled(column, feature.name, factor, is_whole=feature.whole)


def _factor(memory: Memory, values: Floats) -> float | None:
    kept = memory.values[np.isfinite(memory.values)]
    if memory.kind == "moments" and len(kept) == 2:
        usual, found = kept, np.array([values.mean(), values.std()])
    elif len(kept) >= FEWEST_THRESHOLDS and not kept[len(kept) // 10] < np.median(values) < kept[-1 - len(kept) // 10]:
        usual, found = (np.array([np.median(each), np.ptp(np.quantile(each, [0.1, 0.9]))]) for each in (kept, values))
    else:
        return None
    if not (usual.all() and found.all()):
        return None
    # A change of unit moves the centre and the spread alike.
    (factor, spread), slack = found / usual, np.log(AGREES[memory.kind])
    if abs(np.log(abs(factor) / spread)) > 2 * slack or 1 / LEAST_FACTOR < factor < LEAST_FACTOR:
        return None
    alike = units.PLAIN[units.PLAIN[:, 0] * factor > 0, 0]
    nearest = alike[np.abs(np.log(alike / factor)).argmin()]
    return float(nearest if abs(np.log(nearest / factor)) < slack / 2 else round(factor, decimals_for(factor, 2)))


def _rescaled(column: int, name: str, factor: float, *, is_whole: bool) -> Suspect:
    def restore(cells: Floats) -> Floats:
        return (np.round(cells / factor) if is_whole else cells / factor)[:, None]

    fault = Fault(feature=name, fault="rescaled", share=1.0, factor=factor, offset=0.0)
    return Suspect(fault, (column,), Belief.DOUBTFUL, 1, np.isfinite, restore)
