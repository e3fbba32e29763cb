"""Which suspects are leaks: a quick refit shows whether the other features could do as well."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.stats.additive import MOST_LEVELS, Additive, basis, neighbour_means
from reportgen.stats.giveaways import TELLING
from reportgen.subject.subject import Subject
from reportgen.tasks.base import Scored
from reportgen.topics.costs import hidden_share
from reportgen.topics.dependence.suspects import FAR, MOST_SUSPECTS, Screen, Suspect
from reportgen.topics.dependence.tables import Giveaway, Refit

MOST_TERMS, FEWEST_TERMS, ROWS_PER_TERM = 300, 30, 3
FLAWLESS = 0.9995
"""An AUC that is printed as 1.000."""
CERTAIN = 0.99
HARD, VERY_HARD = 0.5, 0.75
"""What the other features must leave of a class and of the whole target, or else of the class alone."""
DOMINANT, LEAST_OWN, MOST_DOMINANT = 0.5, 0.15, 3
"""A dominant feature explains this much of what the others leave, and this much of the whole."""
FEWEST_OTHERS, RIVAL, MOST_RIVALS = 4, 0.4, 3
LEAST_GAIN = 0.05
"""Missing values or a step that explain less of what the others leave only repeat them."""


class Search:
    """The refit has a block of terms for each column, and one that follows each suspect in any shape."""

    def __init__(
        self,
        subject: Subject,
        shares: dict[int, float],
        associated: pd.DataFrame,
        is_echo: Callable[[int], bool],
        rng: np.random.Generator,
    ) -> None:
        self.subject, self.is_echo, self.has_classes = subject, is_echo, subject.task.info.has_classes
        scores = subject.estimates.items() if self.has_classes else ()
        self.flawless = [label for label, metrics in scores if metrics[subject.task.info.skill].value >= FLAWLESS]
        self.is_surely_flawless = bool(self.flawless) and len(subject.test) >= subject.settings.limits.min_rows
        self.screen = screen = Screen(subject, shares, rng)
        self.singles = [*islice((each for each in screen.singles() if not is_echo(*each.columns)), MOST_SUSPECTS)]
        taken = {each.columns[0] for each in self.singles if each.sign != "isolates"}
        self.pairs = [*screen.pairs(associated, taken, is_thorough=bool(self.flawless) and not taken)]
        telling = [Suspect((c,), "dominant", share) for c, share in screen.shares.items() if share >= RIVAL]
        are_few = len(telling) <= min(MOST_RIVALS, len(shares) - FEWEST_OTHERS)
        self.rivals = telling if self.has_classes and are_few else []
        """A few that each tell much of the classes, and would cover for each other."""
        weak = len(shares) - sum(share >= TELLING / 2 for share in screen.shares.values())
        self.is_told_apart = self.has_classes and weak < FEWEST_OTHERS and len(shares) - weak > MOST_RIVALS
        """Nearly all features tell of the classes, so the problem is no hard one, whichever are left out."""
        self.rests_on, self.blocks = zip(*self._blocks(), strict=True)
        self.fit = Additive(self.blocks, screen.outcomes, screen.weights)

    def _blocks(self) -> Iterator[tuple[set[int], Floats]]:
        screen, suspects = self.screen, self.singles + self.pairs
        named = dict.fromkeys(column for each in suspects for column in each.columns)
        room = np.clip(len(screen.rows) // ROWS_PER_TERM, FEWEST_TERMS, MOST_TERMS)
        for column in dict.fromkeys([*named, *screen.leading]):
            levels = MOST_LEVELS * (3 if column in named else 1)
            terms = basis(screen.rows[:, column], self.subject.features[column].is_categorical, levels)
            if column in named or screen.shares[column] >= TELLING:
                terms = np.column_stack([terms, neighbour_means(screen.rows[:, column], screen.outcomes)])
            yield {column}, terms
            if (room := room - terms.shape[1] * (column not in named)) <= 0:
                break
        for pair in self.pairs:
            values = screen.values(pair.columns, pair.operation)
            yield {*pair.columns}, np.column_stack([basis(values, False), neighbour_means(values, screen.outcomes)])

    def _without(self, suspects: list[Suspect]) -> list[int]:
        """The blocks of the other single columns."""
        gone = {column for each in suspects for column in each.columns}
        return [block for block, columns in enumerate(self.rests_on) if len(columns) == 1 and not columns & gone]

    def _own(self, suspect: Suspect) -> list[int]:
        return [block for block, columns in enumerate(self.rests_on) if columns <= {*suspect.columns}]

    def run(self) -> tuple[list[Giveaway], list[Refit]]:
        found = [each for each in self.singles if self._is_borne_out(each, self._without(self._accomplices(each)))]
        fitting, dominant = [each for each in self.pairs if each.sign == "fit"], self._dominant(found)
        rest = self._without(found + fitting + dominant + self.rivals)
        found += [each for each in fitting if self._is_borne_out(each, rest)]
        found += self._dominant(found) if any(each.operation for each in found) else dominant
        leaks = [each for each in found if each.sign != "dominant"]
        refits = [*self._refits("leaks", leaks)] if leaks else []
        refits += self._refits("dominant", found) if found != leaks else []
        if (
            self.is_surely_flawless
            and not leaks
            and self.fit.unexplained(self._without([])) @ self.screen.whole >= HARD / 2
        ):
            refits += (row for row in self._refits("none", []) if row.model in self.flawless)
        return [self._told(each) for each in found], refits

    def _accomplices(self, suspect: Suspect) -> list[Suspect]:
        """Suspects are left out together, so that two leaks cannot cover for each other.

        But where few other features remain, the classes may simply be far apart, and only the certain ones are.
        """
        others = self._without(self.singles)
        if not self.has_classes or len(others) >= FEWEST_OTHERS:
            return self.singles
        is_odd = self.is_surely_flawless and len(others) >= len(self.singles)
        if is_odd and self.fit.unexplained(others) @ self.screen.whole >= VERY_HARD:
            return self.singles
        certain = [each for each in self.singles if self.screen.shares[each.columns[0]] >= CERTAIN]
        return certain if suspect in certain else [suspect]

    def _is_borne_out(self, suspect: Suspect, rest: list[int]) -> bool:
        screen, whole = self.screen, self.screen.whole
        before, after = (self.fit.unexplained(blocks) for blocks in (rest, rest + self._own(suspect)))
        focus = whole if suspect.outcome is None else np.eye(len(whole))[suspect.outcome]
        gain = 1 - after @ focus / (before @ focus or 1)
        is_hard = before @ focus >= (HARD if before @ whole >= HARD else VERY_HARD) and gain >= TELLING
        if suspect.sign in ("missing", "step"):
            return bool(gain >= LEAST_GAIN)
        is_hard &= not self.is_told_apart or screen.shares[suspect.columns[0]] >= screen.limit
        if is_hard or (not self.has_classes and suspect.sign != "fit"):
            return bool(is_hard)
        if not self.has_classes:
            # In time, an earlier target may do nearly as well, and the suspect is already known to be no such echo.
            is_timed = self.subject.time is not None and not suspect.operation
            return bool(gain >= DOMINANT or suspect.share >= CERTAIN or is_timed)
        # In an easier problem it must be nearly perfect alone, and better than the others by more than a row.
        alone, one_row = self.fit.unexplained(self._own(suspect)) @ whole, 1 / screen.outcomes.var(axis=0).sum()
        return bool(alone <= 1 - screen.limit and before @ whole >= FAR * (alone + one_row / len(screen.rows)))

    def _dominant(self, found: list[Suspect]) -> list[Suspect]:
        """Among the other features, those without which the refit is far worse."""
        screen, rest, dominant = self.screen, self._without(found), list[Suspect]()
        hopes = sorted(zip(self.fit.own_shares(rest), rest, strict=True), reverse=True) if rest[1:] else []
        columns = [min(self.rests_on[block]) for share, block in hopes[:MOST_DOMINANT] if share >= LEAST_OWN / 2]
        for each in [*self.pairs, *self.rivals, *(Suspect((c,), "dominant", screen.shares[c]) for c in columns)]:
            is_told = any({*each.columns} & {*other.columns} for other in found + dominant)
            others = self._without([*found, *(self.rivals if each in self.rivals else [each])])
            if is_told or self.is_told_apart or not others or any(map(self.is_echo, each.columns)):
                continue
            before = self.fit.unexplained(others) @ screen.whole
            if before < HARD and (self.has_classes or each.share < HARD):
                continue
            after = self.fit.unexplained(others + self._own(each)) @ screen.whole
            if before - after >= max(DOMINANT * before, LEAST_OWN):
                is_perfect = self.has_classes and (self.flawless or after <= 1 - screen.limit)
                sign = "completes" if is_perfect else "dominant"
                dominant.append(each._replace(sign=sign, share=float(1 - after / before), outcome=None))
        return dominant

    def _refits(self, without: str, suspects: list[Suspect]) -> Iterator[Refit]:
        """Scored on the test rows among those searched."""
        subject, task, screen = self.subject, self.subject.task, self.screen
        is_test = screen.test_indices >= 0
        refit = Scored(screen.target, self._predictions(self._without(suspects)), screen.weights).part(is_test)
        score = task.measure(task.info.headline, refit).value
        for model in subject.models:
            predictions = subject.test.predictions[model.label][screen.test_indices[is_test]]
            own = model.scored(refit.target, predictions, refit.weights)
            cost = max(hidden_share(task, own, replace(refit, only_ranks=own.only_ranks)), 0)
            value = subject.estimates[model.label][task.info.headline].value
            yield Refit(model=model.label, without=without, value=value, refit=score, cost=cost)

    def _predictions(self, blocks: list[int]) -> Floats:
        """As the task's models give them."""
        task, target, weights = self.subject.task, self.screen.target, self.screen.weights
        observed = task.observed(target)
        predictions = Additive([self.blocks[each] for each in blocks], observed, weights).predictions()
        if not self.has_classes:
            predictions += task.constant(target - predictions[:, 0], weights)
        # A probability or a rate of 0 would have no finite loss.
        lowest, centre, highest = observed.min(axis=0), weights @ observed / weights.sum(), observed.max(axis=0)
        margin = np.minimum(centre - lowest, highest - centre) / 20
        predictions = np.clip(predictions, lowest + margin, highest - margin)
        return predictions / predictions.sum(axis=1, keepdims=True) if task.labels else predictions

    def _told(self, suspect: Suspect) -> Giveaway:
        feature, other, *_ = *(self.subject.features[column].name for column in suspect.columns), None
        level, classes = None, self.subject.task.classes if self.has_classes else ("0", "not 0")
        is_of_class = suspect.outcome is not None and suspect.outcome < len(self.screen.codes)
        if is_of_class and (suspect.sign == "isolates" or self.subject.task.labels or not self.has_classes):
            level = classes[self.screen.codes[suspect.outcome or 0]]
        sign, operation, share = suspect.sign, suspect.operation, float(suspect.share)
        return Giveaway(feature=str(feature), other=other, sign=sign, operation=operation, level=level, share=share)
