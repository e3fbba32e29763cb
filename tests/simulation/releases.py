"""Pairs of releases whose truth is known, and how often a diff calls the second worse."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from reportgen.archive.findings import movements
from reportgen.archive.worsening import Releases
from reportgen.record.decision import blocking
from tests.problems import audit


class Scenario(NamedTuple):
    name: str
    outcome: str
    rows: int = 1000
    same_rows: bool = False
    """Then each release is another model, as good as the others."""
    has_faults: bool = False
    """Every release is miscalibrated, and wrong about one group."""


SCENARIOS = (
    Scenario("Regression", "normal"),
    Scenario("Regression, 200 rows", "normal", 200),
    Scenario("Skewed errors", "skewed"),
    Scenario("Two classes", "common"),
    Scenario("A class of 3%", "rare"),
    Scenario("Regression, same rows", "normal", same_rows=True),
    Scenario("Skewed errors, same rows", "skewed", same_rows=True),
    Scenario("Two classes, same rows", "common", same_rows=True),
    Scenario("Regression with standing faults", "normal", has_faults=True),
    Scenario("Two classes with standing faults", "common", has_faults=True),
)


def release(scenario, seed, blur=0.5):
    """The model sees the signal through noise of that size."""
    rows, own = np.random.default_rng(0 if scenario.same_rows else [seed, 0]), np.random.default_rng([seed, 1])
    signal, group = 1.5 * rows.normal(size=scenario.rows), rows.choice(["f", "m"], scenario.rows)
    seen = (signal + blur * own.normal(size=scenario.rows)) * 2.25 / (2.25 + blur**2)
    seen = 1.6 * seen - 1.5 * (group == "f") if scenario.has_faults else seen
    if scenario.outcome in ("common", "rare"):
        shift = -4.4 * (scenario.outcome == "rare")
        outcome, seen = (rows.random(scenario.rows) < expit(signal + shift)) * 1, expit(seen + shift)
    else:
        noise = rows.normal(size=scenario.rows)
        outcome = signal + (np.exp(noise) - np.exp(0.5) if scenario.outcome == "skewed" else noise)
    data = pd.DataFrame({"y": outcome, "score": seen, "group": group})
    only = ["performance", "groups", "calibration"]
    return audit(
        None, data, "y", predictions="score", groups=["group"], only=only, seed=seed * (not scenario.same_rows)
    ).record


def alarms(pairs):
    """The shares of pairs with a headline fall, with any number listed as worse, and with a standing warning worse."""
    found = []
    for old, new in pairs:
        releases = Releases(old, new)
        kinds = {row.kind for row in releases.worsenings()}
        found.append(("headline" in kinds, bool(kinds), bool(blocking(movements(releases)[0]["worse"], "warning"))))
    return dict(zip(("headline", "any", "finding"), np.mean(found, axis=0), strict=True))


def false_alarms(scenario, releases):
    """Over every ordered pair of so many equally good releases."""
    return alarms(permutations([release(scenario, seed) for seed in range(releases)], 2))


def detections(scenario, releases, blur=1.0):
    """Over every pair of a release and one whose model sees less."""
    old, new = (
        [release(scenario, seed + start, each) for seed in range(releases)] for start, each in ((0, 0.5), (999, blur))
    )
    return alarms((before, after) for before in old for after in new)
