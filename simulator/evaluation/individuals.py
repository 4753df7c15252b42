"""How single forecasters did, against the crowd on the same days."""

from typing import Self

import numpy as np

from simulator.arrays import Array, ranges, ratio
from simulator.data.tournament import Tournament
from simulator.evaluation.cases import Cases
from simulator.evaluation.ranking.answers import Answers, poll_and_cases
from simulator.evaluation.ranking.spans import Spans
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline


class Individuals:
    def __init__(self, timeline: Timeline, cases: Cases, log_floor: float) -> None:
        self.timeline = timeline
        self.cases = cases
        self.log_floor = log_floor
        # A withdrawal stands on no day, so the value that fills its place never counts.
        probability = np.where(timeline.withdrawn, timeline.layout.even_odds(), timeline.probability)
        self.scores = timeline.layout.scores(probability, timeline.hit, log_floor)
        # Nor do forecasts on an open numeric question, whose score is NaN.
        self.scores["brier"] = np.nan_to_num(self.scores["brier"])
        self.crowd_size = timeline.totals(cases)

    @classmethod
    def of(cls, tournament: Tournament, arm: str, settings: Settings) -> Self:
        """A poll's members, on all the question-days that these settings score."""
        return cls(*poll_and_cases(tournament, arm, settings), settings.log_floor)

    def _case_means(self, values: Array) -> Array:
        """A rule that does not apply to a question leaves NaN, which must not run on into the next one's sums."""
        applies = np.isfinite(values)
        if applies.all():
            return ratio(self.timeline.totals(self.cases, values), self.crowd_size)
        counts = self.timeline.totals(self.cases, applies.astype(float))
        return ratio(self.timeline.totals(self.cases, np.where(applies, values, 0)), counts)

    def average(self) -> dict[str, Array]:
        """Each rule's mean over the forecasts standing on each case."""
        return {rule: self._case_means(values) for rule, values in self.scores.items()}

    def mean_forecast(self) -> Array:
        timeline, cases = self.timeline, self.cases
        mean = np.empty(len(cases.hit))
        probability = np.append(np.nan_to_num(timeline.probability), 0)
        widths = timeline.width[timeline.forecasts]
        for option in range(cases.layout.widths.max()):
            rows = np.where(widths > option, timeline.forecasts + option, -1)
            has_option = cases.layout.widths > option
            mean[cases.layout.starts[has_option] + option] = self._case_means(probability[rows])[has_option]
        return mean

    def answers(self, chosen: Array | None = None) -> Answers:
        """Their Brier scores on the chosen cases, or on all."""
        if chosen is None:
            chosen = np.ones(len(self.cases), bool)
        return Answers(self.timeline, self.cases, chosen, self.scores["brier"])

    def best(self, chosen: Array, min_coverage: float) -> int | None:
        """Who gained most on the crowd, among those who covered enough of the chosen cases and did not lose to it."""
        # On a large platform nobody covers enough, and their scores need not be worked out.
        weights = self.cases.weights(chosen & (self.crowd_size > 0))
        covered = Spans(*self.timeline.spans(self.cases), weights).integrals()
        most_covered = np.bincount(self.timeline.person[self.timeline.forecasts], covered).max(initial=0)
        if most_covered <= (min_coverage - 1e-9) * weights.sum():
            return None
        answers = self.answers(chosen)
        person = answers.table["person"].to_numpy()
        weight, lead = (np.bincount(person, answers.table[name]) / answers.total_weight for name in ("weight", "lead"))
        is_eligible = (weight > 0) & (weight >= min_coverage - 1e-9) & (lead >= -1e-12)
        if not is_eligible.any() or np.count_nonzero(weight) < 2:
            return None
        return int(np.argmax(np.where(is_eligible, lead, -np.inf)))

    def path(self, person: int) -> Array:
        """One person's forecasts along the cases' layout, NaN where they had none."""
        timeline = self.timeline
        theirs = timeline.person[timeline.forecasts] == person
        begin, end = timeline.spans(self.cases)
        days = (end - begin)[theirs]
        first_rows = np.repeat(timeline.forecasts[theirs], days)
        standing = timeline.probability[ranges(first_rows, timeline.width[first_rows])]
        path = np.full(len(self.cases.hit), np.nan)
        path[self.cases.rows(ranges(begin[theirs], days))] = standing
        return path
