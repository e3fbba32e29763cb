"""Friedman's H for pairs of leading features, and the surfaces of the strongest pairs."""

from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.record.tables import Frames, Sampled, TableBuilder, Tables
from reportgen.stats.estimates import deviation
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import samples
from reportgen.topics.importance.leading import varying
from reportgen.topics.interactions.surfaces import has_axis, surfaces
from reportgen.topics.interactions.tables import Interaction, SurfaceCell

FEATURES = 5
SURFACES = 3
ROUNDING = 1e-12
"""An interaction below this share of the predictions' magnitude is an error of rounding."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    subject.require_engines()
    asked = [(subject.column(first), subject.column(second)) for first, second in dict.fromkeys(subject.settings.pairs)]
    found = combinations(varying(subject, earlier)[:FEATURES], 2)
    pairs = asked + [pair for pair in found if pair not in asked and pair[::-1] not in asked]
    if not pairs:
        raise NotApplicable("Needs two features that vary.")
    sample = subject.sample(subject.settings.sizes.interaction_rows, rng)
    strengths = _strengths(subject, sample, pairs).sort_values("size", ascending=False, kind="stable")

    strongest = strengths[["feature", "other"]].drop_duplicates().to_numpy()
    ranked = [(subject.column(first), subject.column(second)) for first, second in strongest]
    drawable = [pair for pair in asked or ranked if all(has_axis(subject, column) for column in pair)]
    return {
        Interaction: strengths,
        SurfaceCell: surfaces(subject, drawable[: len(asked) or SURFACES], sample.rows, sample.weights),
        Sampled: samples("interactions", ("H statistics and two-feature surfaces", len(sample))),
    }


def _strengths(subject: Subject, sample: Sample, pairs: list[tuple[int, int]]) -> pd.DataFrame:
    sets = [*((column,) for column in sorted({column for pair in pairs for column in pair})), *pairs]
    changes = [Change(columns, sample.rows[:, columns]) for columns in sets]
    weights = sample.weights / sample.weights.sum()
    table = TableBuilder(Interaction, subject.task.labels)
    for model, engine in subject.engines().items():
        answers = engine.average(sample.rows, sample.weights, changes)
        effects = {columns: each - weights @ each for columns, each in zip(sets, answers, strict=True)}
        predictions = subject.test.predictions[model][sample.indices]
        spread = deviation(predictions, weights)
        for first, second in pairs:
            joint = effects[first, second]
            size = np.sqrt(weights @ (joint - effects[first,] - effects[second,]) ** 2)
            size[size <= ROUNDING * np.abs(predictions).max()] = 0
            h = np.divide(size, np.sqrt(weights @ joint**2), out=np.zeros_like(size), where=size > 0)
            names = {"feature": subject.features[first].name, "other": subject.features[second].name}
            table.add_outputs({"h": h, "size": size, "spread": spread}, model=model, **names)
    return table.frame()
