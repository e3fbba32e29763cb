"""The gains table with its back-test, the scores by class, net benefit and cost."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from reportgen.arrays import Floats, Ints
from reportgen.errors import Irrelevant, NotApplicable
from reportgen.record.tables import Frames, Note, TableBuilder, Tables, frame_of
from reportgen.stats.disclosure import FEWEST_PEOPLE, is_publishable
from reportgen.stats.estimates import Estimate, proportion
from reportgen.stats.quantiles import Distribution
from reportgen.stats.ranking import Stretch, roundest
from reportgen.subject.grids import merged_edges
from reportgen.subject.subject import Model, Subject
from reportgen.topics.analysis import notes, rounded
from reportgen.topics.gains.tables import Band, Cost, NetBenefit, ScoreBin

DECILES = np.arange(1, 10) / 10
LEAST_ODDS_RATIO = 1.1
"""On enough rows every band fails the back-test. Odds that are closer than this to the predicted ones are no fault."""
MOST_BINS = 30


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    test = subject.test
    if subject.task.info.positive is None:
        raise Irrelevant("It is for two classes.")
    if test.target.min() == test.target.max():
        raise NotApplicable("The test rows hold one class.")
    if not is_publishable(np.arange(len(test)), test.ids, test.weights):
        raise NotApplicable("Its numbers would point to a single person.")
    bands, remarks = list[Band](), []
    for model in subject.models:
        scores, grades = test.predictions[model.label][:, 0], _grades(subject, model)
        edges = _publishable(grades if len(grades) else _deciles(subject, model), scores, test.ids, test.weights)
        bands += _bands(subject, model, edges)
        if len(edges) < len(grades):
            remarks = [f"A grade with under {FEWEST_PEOPLE} people, or one who outweighs the rest, joins a neighbour."]
    return {
        Band: frame_of(Band, bands),
        ScoreBin: _score_distribution(subject),
        NetBenefit: _net_benefit(subject),
        Cost: frame_of(Cost, _costs(subject)),
        Note: notes("gains", remarks),
    }


def _grades(subject: Subject, model: Model) -> Floats:
    """The user's edges, unless they are on the scale of other models."""
    grades = np.unique(subject.settings.grades)
    are_probabilities = bool(subject.valued) and ((grades >= 0) & (grades <= 1)).all()
    if model.info.only_ranks:
        return grades[:0] if are_probabilities else grades
    return grades[(grades > 0) & (grades < 1) & are_probabilities]


def _deciles(subject: Subject, model: Model) -> Floats:
    ranking = subject.test.scored(model).ranking
    neighbours = (ranking.scores[at : at + 2] * model.info.sign for at in np.unique(ranking.ranks_at(DECILES)))
    return np.sort([roundest(*sorted(pair)) for pair in neighbours])


def _publishable(edges: Floats, scores: Floats, ids: Ints | None, weights: Floats) -> Floats:
    """The edges, each the start of a bin, that are left once no bin points to a person."""
    ends = np.nextafter(edges, -np.inf)
    return edges[np.isin(ends, merged_edges(ends, scores, ids, weights))]


def _bands(subject: Subject, model: Model, edges: Floats) -> Iterator[Band]:
    test, scores = subject.test, subject.test.predictions[model.label][:, 0]
    index, bounds = np.searchsorted(edges, scores, side="right"), [math.nan, *edges, math.nan]
    total, positives, found = float(test.weights.sum()), float(test.weights @ test.target), 0.0
    # Each band of each model is tested on both sides (Bonferroni).
    level = subject.settings.limits.significance / (2 * (len(edges) + 1) * max(len(subject.valued), 1))
    members = [np.flatnonzero(index == at) for at in range(len(edges) + 1)]
    rates = [proportion(test.target[rows], test.weights[rows]) for rows in members]
    effects = [subject.resampler.design_effect(rate.influence, rows) for rate, rows in zip(rates, members, strict=True)]
    # A band that happens to lack a cluster of events looks steadier than it is. The others show how events cluster.
    typical = float(np.mean([factor for factor, _ in effects]))
    for band, at in enumerate(range(len(members))[:: -model.info.sign], 1):
        rows, observed = members[at], rates[at]
        target, weights = test.target[rows], test.weights[rows]
        found += float(weights @ target)
        predicted = math.nan if model.info.only_ranks else float(np.average(scores[rows], weights=weights))
        factor, dof = effects[at]
        p_value = _jeffreys(observed.value, predicted, _trials(subject, observed, rows, max(factor, typical)), dof)
        error = abs(np.subtract(*scipy.special.logit(np.clip([observed.value, predicted], 1e-12, 1 - 1e-12))))
        is_fault = min(p_value, 1 - p_value) < level and error >= math.log(LEAST_ODDS_RATIO)
        yield Band(
            model=model.label,
            band=band,
            rows=len(rows),
            events=int(target.sum()),
            predicted=predicted,
            observed=observed.value,
            lift=observed.value * total / positives,
            captured=round(found / positives, 12),
            start=bounds[at],
            end=bounds[at + 1],
            share=float(weights.sum()) / total,
            p_value=p_value,
            fault=("too low" if predicted < observed.value else "too high") if is_fault else None,
        )


def _trials(subject: Subject, observed: Estimate, rows: Ints, design_effect: float) -> float:
    """How many independent rows of equal weight a band is worth."""
    if 0 < observed.value < 1:
        variance = float(observed.influence @ observed.influence) + observed.unseen
        return observed.value * (1 - observed.value) / variance / design_effect
    return min(subject.resampler.pool(observed, rows).trials or 0, (observed.trials or 0) / design_effect)


def _jeffreys(rate: float, predicted: float, trials: float, dof: float) -> float:
    """The probability that the true rate is under the predicted one, on that many independent rows."""
    p_value = scipy.special.betainc(rate * trials + 0.5, (1 - rate) * trials + 0.5, predicted)
    # Few blocks of time leave that number itself unsure, which thickens the tails as it does Student's.
    return float(p_value if math.isinf(dof) else scipy.special.stdtr(dof, scipy.special.ndtri(p_value)))


def _score_distribution(subject: Subject) -> pd.DataFrame:
    overview, table = subject.overview, TableBuilder(ScoreBin)
    members = {label: np.flatnonzero(overview.target == code) for code, label in enumerate(subject.task.classes)}
    members = {label: rows for label, rows in members.items() if is_publishable(rows, overview.ids, overview.weights)}
    for model in subject.models if members else ():
        scores = subject.test.predictions[model.label][overview.indices, 0]
        stretch = Stretch(None if model.info.only_ranks else subject.task.info.prevalence)
        ends = [Distribution(scores[at], overview.weights[at]).quantiles([0.005, 0.995]) for at in members.values()]
        low, high = stretch.forward(np.array([np.min(ends), np.max(ends)]))
        for label, rows in members.items() if high > low else ():
            bins = int(np.clip(np.sqrt(len(rows)), 5, MOST_BINS))
            edges = stretch.inverse(np.linspace(low, high, bins + 1))
            edges = rounded(edges, np.diff(edges).min(), 2)
            ids, weights = None if overview.ids is None else overview.ids[rows], overview.weights[rows]
            inner = _publishable(edges[1:-1], scores[rows], ids, weights)
            totals = np.bincount(np.searchsorted(inner, scores[rows], side="right"), weights, len(inner) + 1)
            start, end, share = [edges[0], *inner], [*inner, edges[-1]], (totals / weights.sum()).round(5)
            table.add(model=model.label, label=label, start=start, end=end, share=share)
    return table.frame()


def _net_benefit(subject: Subject) -> pd.DataFrame:
    """At each per cent, and more finely towards the end at which a rare class makes people act."""
    table, prevalence = TableBuilder(NetBenefit), subject.task.info.prevalence or 0.5
    fine = [np.arange(100) / 10**digits for digits in range(3, 7) if min(prevalence, 1 - prevalence) < 20 / 10**digits]
    thresholds = np.unique(np.concatenate([np.arange(100) / 100, *(fine if prevalence < 0.5 else 1 - np.array(fine))]))
    thresholds = np.unique(thresholds[thresholds < 1].round(6))
    for model in subject.valued:
        hits, alarms = subject.test.scored(model).ranking.flagged(thresholds)
        benefit = (hits - alarms * thresholds / (1 - thresholds)) / subject.test.weights.sum()
        table.add(model=model.label, threshold=thresholds, net_benefit=benefit)
    return table.frame()


def _costs(subject: Subject) -> Iterator[Cost]:
    if (costs := subject.settings.costs) is None:
        return
    for model in subject.models:
        rows = subject.test.scored(model)
        rules = {"in use": rows} if model.info.decides else {}
        rules |= {} if model.info.only_ranks else {"break-even": replace(rows, cutoff=costs.break_even, decisions=None)}
        for rule, decided in rules.items():
            cost = subject.resampler.summarise(subject.task.metrics["cost"](decided)).named("cost")
            selected = float(np.average(subject.task.decided(decided), weights=rows.weights))
            cutoff = (decided.cutoff or 0) * model.info.sign
            yield Cost(model=model.label, rule=rule, cutoff=cutoff, selected=selected, **cost)
