"""Each suspect's trial: whether the outcomes bear the fault out, and what it costs each model."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.engines.base import Change
from reportgen.errors import Irrelevant, without_training_rows
from reportgen.formatting import count
from reportgen.record.tables import Frames, Note, Sampled, Tables, frame_of
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.resampling import Interval, Resampler
from reportgen.subject.subject import Model, Sample, Split, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.costs import FEWEST_LEFT, Saving, loss_of, reweighted, saving
from reportgen.topics.inputs.screen import MOST_CELLS, screen
from reportgen.topics.inputs.suspects import Belief, Suspect
from reportgen.topics.inputs.tables import Fault, FaultCost

MOST_TRIALS = 20
CLEAR = 2.6
"""In standard errors."""
LEEWAY = 3
"""A true repair gains what was foreseen, up to this factor."""
LARGE = 0.03
"""The share of the loss that a doubtful repair must take off."""


class Rows(NamedTuple):
    split: Split
    sample: Sample
    resampler: Resampler


class Trial(NamedTuple):
    """If the fault is real, the repair gains about `foreseen`. If the values were right, it loses as much."""

    predictions: Floats
    gain: float
    error: float
    foreseen: float
    share: float
    """`foreseen`, as a share of the loss."""

    @property
    def confirms(self) -> bool:
        is_clear = self.gain + self.foreseen > CLEAR * self.error
        return is_clear and self.gain > self.foreseen / LEEWAY and not self.is_luck

    @property
    def is_luck(self) -> bool:
        """It gains far more than it could by itself, as when it happens to offset a bias that has another cause."""
        return self.gain > self.foreseen * LEEWAY + CLEAR * self.error

    @property
    def refutes(self) -> bool:
        return self.gain < -self.foreseen / LEEWAY and self.foreseen - self.gain > CLEAR * self.error


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    if subject.train is None and (subject.apparent is not None or not any(model.engine for model in subject.models)):
        raise without_training_rows(subject.apparent is not None)
    if not subject.features:
        raise Irrelevant("There are no features.")
    suspects, screened = screen(subject, rng)
    size = min(5 * subject.settings.sizes.importance_rows, MOST_CELLS // len(subject.features))
    test = cache(lambda: Rows(subject.test, subject.sample(size, rng), subject.resampler))
    train = subject.train or subject.test  # Without training rows, no fault that needs them is looked for.
    training = cache(lambda: Rows(train, subject.sample(size, rng, train), train.resampler(rng)))

    faults, costs, settled = list[Fault](), list[FaultCost](), set[tuple[int, bool]]()
    for suspect in suspects[:MOST_TRIALS]:
        # Missing values may come on top of another fault, unless they came with another column.
        is_missing, is_swap = suspect.fault.fault == "missing", len(suspect.columns) > 1
        claims = {(column, each) for column in suspect.columns for each in (is_missing, is_swap or is_missing)}
        if claims & settled:
            continue
        readers = [model for model in subject.models if not model.engine or set(suspect.columns) & set(model.columns)]
        trials = {model: _try(subject, model, suspect, test()) for model in readers if model.engine}
        # One fault's errors can make the repair of a sound feature look good.
        belief = Belief.DOUBTFUL if faults and suspect.belief == Belief.POSSIBLE else suspect.belief
        if _stands(belief, list(trials.values()), subject.settings.limits.broken_input):
            settled |= claims
            faults += [suspect.fault, *suspect.others]
            costs += (_cost(subject, model, suspect, trials.get(model), test(), training) for model in readers)
    rest = {each.columns[0] for each in suspects[MOST_TRIALS:] if each.belief > Belief.POSSIBLE}
    rest -= {column for column, _ in settled}
    used = [("the screen", screened), *([("repairs", len(test().sample))] if faults else [])]
    untried = [f"{count(len(rest), 'further feature')} looked broken, and had no trial."] if rest else []
    return {
        Fault: frame_of(Fault, faults),
        FaultCost: frame_of(FaultCost, costs),
        Sampled: samples("inputs", *used),
        Note: notes("inputs", untried),
    }


def _stands(belief: Belief, trials: list[Trial], least: float) -> bool:
    is_refuted, confirming = any(each.refutes for each in trials), [each for each in trials if each.confirms]
    if belief >= Belief.LIKELY:
        return belief == Belief.CERTAIN or bool(confirming) or not is_refuted
    if belief == Belief.DOUBTFUL:
        least, is_refuted = max(least, LARGE), is_refuted or any(each.is_luck for each in trials)
    return not is_refuted and any(each.share >= least for each in confirming)


def _try(subject: Subject, model: Model, suspect: Suspect, rows: Rows) -> Trial:
    sample = rows.sample
    given, struck = subject.test.predictions[model.label][sample.indices], _struck(suspect, sample)
    change = Change(suspect.columns, suspect.restore(sample.rows[struck][:, suspect.columns]))
    repaired = given + suspect.purity * (_answers(model, sample, given, struck, change) - given)
    before, after = (_mean_loss(subject, model, sample, each) for each in (given, repaired))
    gain = rows.resampler.pool(before - after, sample.indices)
    error = np.sqrt(rows.resampler.spread(gain.influence).variance)
    return Trial(repaired, gain.value, error, *_foreseen(subject, model, sample, repaired, given))


def _cost(
    subject: Subject, model: Model, suspect: Suspect, trial: Trial | None, test: Rows, training: Callable[[], Rows]
) -> FaultCost:
    sample, struck = test.sample, _struck(suspect, test.sample)
    is_apart = suspect.fault.fault != "merged" and np.count_nonzero(~struck) >= max(FEWEST_LEFT, len(sample) / 10)
    given = replace(subject.test.scored(model, sample.indices), weights=sample.weights)
    basis, found, foreseen = None, Saving(), np.nan
    if trial and not suspect.damage:
        repaired = model.scored(sample.target, trial.predictions, sample.weights), sample.indices
        found = saving(subject.task, test.resampler, (given, sample.indices), repaired)
        basis, foreseen = "repaired", trial.share
    elif trial and is_apart:
        basis, (found, foreseen) = "test", _damaged(subject, model, suspect, test)
    elif trial:
        now = test.resampler.summarise(loss_of(subject.task, given), sample.indices)
        foreseen = _carried_over(*_damaged(subject, model, suspect, training()), now, _power(subject, model))
        basis, found = "train", Saving(now.value, now.value * (1 - foreseen), Interval(foreseen, np.nan, np.nan))
    if is_apart and basis != "repaired":
        # The rows that it struck may be harder ones anyway, so this counts only as far as the damage bears it out.
        without = reweighted(subject, model, sample.indices, sample.weights, ~struck)
        if not trial or 0 < without.cost.low <= found.cost.high:
            basis, found = "left out", without
    names: dict[str, Any] = {"model": model.label, "feature": suspect.fault.feature, "fault": suspect.fault.fault}
    return FaultCost(**names, basis=basis, **found.cells, foreseen=foreseen)


def _damaged(subject: Subject, model: Model, suspect: Suspect, rows: Rows) -> tuple[Saving, float]:
    """Each intact row counts twice, as it is and as the fault would leave it, weighted by how often that happens."""
    assert suspect.damage
    whole = rows.sample
    kept = np.flatnonzero(~_struck(suspect, whole) | (rows.split.name == "train"))
    sample = Sample(whole.indices[kept], whole.rows[kept], whole.target[kept], whole.weights[kept])
    intact = rows.split.predictions[model.label][sample.indices]
    change = Change(suspect.columns, suspect.damage(sample.rows[:, suspect.columns[0]])[:, None, None])
    damaged = _answers(model, sample, intact, np.ones(len(sample), dtype=bool), change)
    weights = np.outer([1 - suspect.rate, suspect.rate], sample.weights).ravel()
    mixed = model.scored(np.tile(sample.target, 2), np.vstack([intact, damaged]), weights)
    before = mixed.part(weights > 0), np.tile(sample.indices, 2)[weights > 0]
    after = model.scored(sample.target, intact, sample.weights), sample.indices
    found = saving(subject.task, rows.resampler, before, after)
    return found, _foreseen(subject, model, sample, intact, damaged, suspect.rate)[1]


def _carried_over(in_training: Saving, foreseen: float, in_test: Interval, power: int) -> float:
    """The share of the test loss that a fault makes up, from what it adds in training.

    The loss there is too low to compare with, so what the fault leaves of the test loss is taken. Damage also undoes
    what a model has learnt by heart, which `foreseen` counts less.
    """
    before, after = in_training.before**power, in_training.after**power
    added = max(min(before - after, after / (1 - foreseen) ** power - after if foreseen < 1 else np.inf), 0)
    # Where the fault is most of the loss, chance in either table's share of it would swamp the rest.
    chance = 2 * added * np.nan_to_num(1 - (in_test.low / (in_test.value or 1)) ** power)
    rest = after + max(in_test.value**power - before - chance, 0)
    return 1 - (rest / (rest + added)) ** (1 / power) if added else 0.0


def _power(subject: Subject, model: Model) -> int:
    return 1 if model.info.only_ranks else subject.task.loss_power


def _struck(suspect: Suspect, sample: Sample) -> Flags:
    return suspect.affects(sample.rows[:, suspect.columns[0]])


def _answers(model: Model, sample: Sample, given: Floats, struck: Flags, change: Change) -> Floats:
    """The mean prediction under a change to some rows. A row keeps its own where the model has no finite one."""
    assert model.engine
    changed = given.copy()
    if struck.any():
        changed[struck] = next(model.engine.lenient().vary(sample.rows[struck], [change])).mean(axis=1)
    return np.where(np.isfinite(changed).all(axis=1, keepdims=True), changed, given)


def _mean_loss(subject: Subject, model: Model, sample: Sample, predictions: Floats) -> Estimate:
    if model.info.only_ranks:
        return loss_of(subject.task, model.scored(sample.target, predictions, sample.weights))
    return mean(subject.task.row_losses(sample.target, predictions), sample.weights)


def _foreseen(
    subject: Subject, model: Model, sample: Sample, right: Floats, wrong: Floats, rate: float = 1
) -> tuple[float, float]:
    """What wrong predictions add to the mean loss if the others are right, and that as a share of the loss.

    It is the loss's curvature between the two, from which the outcomes' noise cancels: for squared error, their mean
    squared difference. Scores that only rank keep as much of their skill as the two are correlated.
    """
    least, middle, most = (
        _mean_loss(subject, model, sample, each).value for each in (right, (right + wrong) / 2, wrong)
    )
    added, power = 2 * (least + most - 2 * middle), _power(subject, model)
    if model.info.only_ranks:
        ranks = [each[:, 0].argsort(kind="stable").argsort() for each in (right, wrong)]
        added = abs(0.5 - least) * (1 - np.corrcoef(np.array(ranks, dtype=float))[0, 1])
    added = max(rate * added, 0)
    return added, 1 - (least / (least + added)) ** (1 / power) if added > 0 else 0.0
