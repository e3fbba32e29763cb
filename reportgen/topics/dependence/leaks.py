"""Whether a feature gives the target away, or merely names the row."""

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.identifiers import is_named_as_id, is_serial
from reportgen.record.tables import frame_of
from reportgen.stats.association import determination, fingerprints, ranks
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.subject.subject import Feature, Sample, Subject
from reportgen.topics.dependence.tables import Leak

KEPT = 10
FEWEST_DISTINCT_ROWS = 20


def leak_table(subject: Subject, sample: Sample, rng: np.random.Generator) -> pd.DataFrame:
    # Repeated rows, and rows of one id, agree with each other whatever the feature, so one of each is kept.
    kept = rng.permutation(len(sample))
    contents = fingerprints(sample.rows[:, : len(subject.features)], sample.target)
    for keys in (contents, subject.test.units[sample.indices]):
        kept = kept[~pd.Series(keys[kept]).duplicated().to_numpy()]
    target = sample.target[kept]
    if subject.task.info.has_classes:
        outcomes = (target[:, None] == np.unique(target)).astype(float)
        steps = 2 * (outcomes.shape[1] - 1)
    else:
        outcomes, steps = ranks(target, np.ones(len(kept)))[:, None], 0
    unusual = len(kept) - np.unique(target, return_counts=True)[1].max()
    is_enough = len(kept) >= FEWEST_DISTINCT_ROWS and unusual >= FEWEST_PEOPLE + steps

    rows = []
    for column, feature in enumerate(subject.features):
        values = sample.rows[kept, column]
        explained = round(determination(values, outcomes, steps), 4) if is_enough else np.nan
        is_identifier = feature.identifier or _is_identifier(feature, values)
        rows.append(Leak(feature=feature.name, determination=explained, identifier=is_identifier))
    table = frame_of(Leak, rows).sort_values("determination", ascending=False, kind="stable", ignore_index=True)
    is_suspect = table["identifier"] | (table["determination"] >= subject.settings.limits.target_leak)
    return table[is_suspect | (table.index < KEPT)]


def _is_identifier(feature: Feature, values: Floats) -> bool:
    if len(values) < FEWEST_DISTINCT_ROWS or np.isnan(values).any() or feature.kind == "date":
        return False
    if feature.is_categorical or (feature.whole and is_named_as_id(feature)):
        return len(np.unique(values)) >= 0.95 * len(values)
    return is_serial(feature, values)
