"""A sparse linear model fitted to a model's predictions around one case, after Ribeiro's LIME."""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.subject.subject import Sample, Subject

TERMS = 8


class Fit(NamedTuple):
    contributions: Floats
    """For each column and output: its slope times the case's distance from the mean row. 0 if left out."""
    r2: Floats


class Neighbourhood:
    """Copies of a case in which about half of the features take the values of other rows."""

    def __init__(
        self, subject: Subject, sample: Sample, case: Floats, columns: list[int], rng: np.random.Generator
    ) -> None:
        weights = sample.weights / sample.weights.sum()
        size = max(subject.settings.sizes.break_down_rows, 10 * len(columns))
        # Each cell draws its own donor row, so that the fit can tell associated features apart.
        donor_rows = rng.choice(len(sample), (size, len(columns)), p=weights)
        swapped = rng.random(donor_rows.shape) < 0.5
        self.values = np.where(swapped, sample.rows[donor_rows, columns], case[columns])

        offsets = np.stack([_offsets(subject, sample, case, column) for column in columns], axis=1)
        spread = np.sqrt(weights @ offsets**2)
        offsets /= np.where(spread > 0, spread, 1)
        self._mean_offset = weights @ offsets
        self._design = np.where(swapped, offsets[donor_rows, np.arange(len(columns))], 0)
        closeness = np.exp(-(self._design**2).mean(axis=1))
        self._weights = closeness / closeness.sum()

    def fit(self, predictions: Floats) -> Fit:
        root = np.sqrt(self._weights)[:, None]
        design = root * (self._design - self._weights @ self._design)
        moves = predictions - predictions[0]
        outcomes = root * (moves - self._weights @ moves)
        dense = np.linalg.lstsq(design, outcomes, rcond=None)[0] * np.linalg.norm(design, axis=0)[:, None]
        slopes, r2 = np.zeros_like(dense), np.full(predictions.shape[1], np.nan)
        for output, outcome in enumerate(outcomes.T):
            if total := outcome @ outcome:
                kept = np.argsort(-np.abs(dense[:, output]), kind="stable")[:TERMS]
                slopes[kept, output] = np.linalg.lstsq(design[:, kept], outcome, rcond=None)[0]
                r2[output] = 1 - ((outcome - design @ slopes[:, output]) ** 2).sum() / total
        return Fit(0.0 - slopes * self._mean_offset[:, None], r2)


def _offsets(subject: Subject, sample: Sample, case: Floats, column: int) -> Floats:
    """How far each row lies from the case in one feature: a difference of numbers, or 1 for another level."""
    values = sample.rows[:, column]
    missing = np.isnan(values)
    if np.isnan(case[column]):
        return (~missing).astype(float)
    if subject.features[column].is_categorical or missing.all():
        return (values != case[column]).astype(float)
    return np.where(missing, values[~missing].mean(), values) - case[column]
