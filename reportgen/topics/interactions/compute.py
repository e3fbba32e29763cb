"""Where the effect of one feature depends on another.

interactions  model, feature, other, h (Friedman's, not squared), size (the standard deviation of what the pair does
              beyond its two features alone, in units of prediction), spread (that of the predictions)
surfaces      model, feature, other, value, level, other_value, other_level, empty, prediction
"""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.record.tables import Tables
from reportgen.stats.estimates import deviation
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.builders import OutputRows
from reportgen.topics.importance.leading import varying
from reportgen.topics.interactions.surfaces import has_axis, surface, surface_rows

FEATURES = 5
SURFACES = 3
ROUNDING = 1e-12
"""An interaction below this share of the predictions' magnitude is an error of rounding."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    engines = subject.engines()
    asked = [(subject.column(first), subject.column(second)) for first, second in dict.fromkeys(subject.settings.pairs)]
    found = combinations(varying(subject, earlier)[:FEATURES], 2)
    pairs = asked + [pair for pair in found if pair not in asked and pair[::-1] not in asked]
    if not pairs:
        raise NotApplicable("Needs two features that vary.")
    sample = subject.sample(subject.settings.sizes.interaction_rows, rng)
    strengths = _strengths(subject, sample, pairs).sort_values(
        "size", ascending=False, kind="stable", ignore_index=True
    )

    strongest = strengths.drop_duplicates(["feature", "other"])
    ranked = [
        (subject.column(first), subject.column(second)) for first, second in strongest[["feature", "other"]].to_numpy()
    ]
    drawable = [pair for pair in asked or ranked if all(has_axis(subject, column) for column in pair)]
    surfaces = [surface(subject, pair) for pair in drawable[: len(asked) or SURFACES]]
    table = surface_rows(subject)
    for label, engine in engines.items():
        answers = engine.average(sample.rows, sample.weights, [each.change for each in surfaces])
        for each, predictions in zip(surfaces, answers, strict=True):
            table.add_outputs({"prediction": rounded(predictions, np.ptp(predictions))}, model=label, **each.cells)
    return {
        "interactions": strengths,
        "surfaces": table.table(),
        "samples": samples("interactions", ("H statistics and two-feature surfaces", len(sample))),
    }


def _strengths(subject: Subject, sample: Sample, pairs: list[tuple[int, int]]) -> pd.DataFrame:
    sets = [*((column,) for column in sorted({column for pair in pairs for column in pair})), *pairs]
    changes = [Change(columns, sample.rows[:, columns]) for columns in sets]
    shares = sample.weights / sample.weights.sum()
    table = OutputRows(subject, "model", "feature", "other", "h", "size", "spread")
    for label, engine in subject.engines().items():
        answers = engine.average(sample.rows, sample.weights, changes)
        effects = {columns: each - shares @ each for columns, each in zip(sets, answers, strict=True)}
        predictions = subject.test.predictions[label][sample.indices]
        spread = deviation(predictions, shares)
        for first, second in pairs:
            joint = effects[first, second]
            size = np.sqrt(shares @ (joint - effects[first,] - effects[second,]) ** 2)
            size[size <= ROUNDING * np.abs(predictions).max()] = 0
            h = np.divide(size, np.sqrt(shares @ joint**2), out=np.zeros_like(size), where=size > 0)
            names = {"feature": subject.features[first].name, "other": subject.features[second].name}
            table.add_outputs({"h": h, "size": size, "spread": spread}, model=label, **names)
    return table.table()
