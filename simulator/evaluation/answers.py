"""What each person scored on each question, and who answered enough to be ranked."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simulator._utils.arrays import Array, ratio, starts_run, totals_over_spans
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import Calendar, Cases, scored_cases
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline

# MERGED Sums over stretches of time, at a cost that does not grow with their length.


@dataclass(frozen=True)
class Spans:
    """Stretches [begin, end) of a row of periods, such as question-days, each of which has a weight."""

    begin: Array
    end: Array
    weights: Array

    def totals(self, values: Array | None = None) -> Array:
        """For each period, the sum of one value a span that covers it; by default their number."""
        return totals_over_spans(self.begin, self.end, len(self.weights), values)

    def integrals(self, values: Array | float = 1.0) -> Array:
        """For each span, the weighted sum of one value a period; by default its weight."""
        running = np.zeros(len(self.weights) + 1)
        np.cumsum(self.weights * values, out=running[1:])
        return running[self.end] - running[self.begin]


class Crowd:
    """Compares each span's value with the mean of all the spans that cover the same periods."""

    def __init__(self, spans: Spans) -> None:
        self.spans = spans
        self.size = spans.totals()
        self.weight = spans.integrals()
        self._one_in = ratio(np.ones(len(self.size)), self.size, 0)

    def leads(self, values: Array) -> Array:
        """For each span, the weighted sum of its value less the crowd's mean."""
        mean = self.spans.totals(values) * self._one_in
        return self.weight * values - self.spans.integrals(mean)

    def contested_weight(self) -> Array:
        """Each span's weight, less the part for which it is compared with itself: all of it, when alone."""
        return self.spans.integrals(1 - self._one_in)


# MERGED What each person scored on each question.


def poll_and_cases(tournament: Tournament, arm: str, settings: Settings) -> tuple[Timeline, Cases]:
    """A poll's forecasts, and all the question-days that these settings score."""
    forecasts = tournament.forecasts[tournament.forecasts["arm"] == arm]
    calendar = Calendar(tournament, settings.as_of)
    if forecasts["time"].isna().all() and not settings.as_of:
        # Another arm's times must not give this one days to weigh.
        settings = settings.model_copy(update={"as_of": "final"})
    cases, _ = scored_cases(calendar, settings)
    return Timeline(tournament, forecasts, calendar), cases


class Answers:
    """One crowd's forecasts on the chosen cases, with a `loss` for each of the timeline's forecasts.

    An answer is all of one person's forecasts on one question.
    """

    def __init__(self, timeline: Timeline, cases: Cases, chosen: Array, loss: Array) -> None:
        self.timeline = timeline
        self.cases = cases
        self.chosen = chosen
        self.loss = loss
        weights = cases.weights(chosen & (timeline.totals(cases) > 0))
        begin, end = timeline.spans(cases)
        self.counts = Spans(begin, end, weights).integrals() > 0
        self.forecasts = Crowd(Spans(begin[self.counts], end[self.counts], weights))
        self.rows = timeline.forecasts[self.counts]

        self._starts_answer = starts_run(timeline.answer[self.rows])
        self.answer = np.cumsum(self._starts_answer) - 1

    @classmethod
    def of(cls, tournament: Tournament, arm: str, settings: Settings, questions: Array | None = None) -> Self:
        """A poll's Brier scores, on the marked questions or on all."""
        timeline, cases = poll_and_cases(tournament, arm, settings)
        chosen = np.ones(len(cases), bool) if questions is None else questions[cases.question]
        return cls(timeline, cases, chosen, np.nan_to_num(timeline.briers))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row an answer, with sums over the days on which it stood, by the cases' weights.

        `lead` is the average individual's loss less its own. `contested` is the weight that this lead rests on.
        """
        first_rows = self.rows[self._starts_answer]
        question = self.timeline.question[first_rows]
        loss = self.loss[self.counts]
        table = {
            "person": self.timeline.person[first_rows],
            "team": self.timeline.team[first_rows],
            "question": question,
            "group": self.cases.calendar.group[question],
            "weight": np.bincount(self.answer, self.forecasts.weight),
            "contested": np.bincount(self.answer, self.forecasts.contested_weight()),
            "loss": np.bincount(self.answer, self.forecasts.weight * loss),
            "lead": np.bincount(self.answer, self.forecasts.leads(-loss)),
        }
        return pd.DataFrame(table, copy=False)

    @property
    def total_weight(self) -> float:
        """The weight of the chosen cases on which someone had a forecast."""
        return float(self.forecasts.spans.weights.sum())

    def coverage(self) -> Array:
        """Each answer's share of all the chosen cases by weight, with those on which nobody had a forecast."""
        weights = self.cases.weights(self.chosen)
        days = replace(self.forecasts.spans, weights=weights)
        return np.bincount(self.answer, days.integrals()) / weights.sum()

    def separate_crowds(self) -> int:
        """How many sets of people there are, such that no two sets have a question in common."""
        person = self.table["person"].to_numpy()
        question = self.table["question"].to_numpy() + len(self.timeline.names)
        nodes = question.max() + 1
        links = coo_array((np.ones(len(person)), (person, question)), shape=(nodes, nodes))
        _, crowd = connected_components(links, directed=False)
        return len(np.unique(crowd[person]))


# MERGED Who answered enough to have a skill. Skill is then measured as if nobody else had taken part.

QUESTIONS_TO_QUALIFY = 5
ABOUT_QUALIFYING = (
    f"To qualify takes {QUESTIONS_TO_QUALIFY} independent questions with qualified rivals, or fewer in a very short "
    "tournament. The others are given no skill, and change nobody else's."
)


def groups_answered(entrant: Array, group: Array) -> Array:
    """For each answer, how many groups of questions its entrant answered."""
    groups = group.max(initial=0) + 1
    owners = pd.unique(entrant * groups + group) // groups
    return np.bincount(owners)[entrant]


def _core(answers: pd.DataFrame, needed: int) -> Array:
    """The most people who each answered this many groups of questions with another of them."""
    person, question, group = (answers[name].to_numpy() for name in ("person", "question", "group"))
    kept = np.arange(len(answers))
    while True:
        contested = kept[np.bincount(question[kept])[question[kept]] > 1]
        enough = contested[groups_answered(person[contested], group[contested]) >= needed]
        if len(enough) == len(kept):
            return pd.unique(person[kept])
        kept = enough


def questions_needed(answers: pd.DataFrame) -> int:
    """Half as many as the keenest rivals answered, up to the usual number. It is 0 if nobody had a rival."""
    for count in range(2 * QUESTIONS_TO_QUALIFY - 1, 0, -1):
        if len(_core(answers, count)):
            return ceil(count / 2)
    return 0


def _qualified(everyone: Answers, questions: Array) -> Array:
    """The names of those who qualify on the marked questions.

    A missing close depends on who took part, so forecasts after one count here, though they are not scored.
    """
    timeline = everyone.timeline
    calendar = timeline.calendar
    ever_stands = timeline.until > timeline.day
    counts = ever_stands & (questions & calendar.has_inferred_close)[timeline.question]
    counts[everyone.rows] = True
    first_rows = timeline.answer_start[np.bincount(timeline.answer, counts) > 0]
    question = timeline.question[first_rows]
    answers = pd.DataFrame(
        {"person": timeline.person[first_rows], "question": question, "group": calendar.group[question]}
    )
    needed = questions_needed(answers)
    return timeline.names[_core(answers, needed) if needed else answers["person"].unique()]


def qualified_answers(everyone: Answers, tournament: Tournament, arm: str, settings: Settings) -> Answers:
    """The same questions, scored again with only the arm's qualified people.

    The others then have no say in the average, in missing dates or in a number's range.
    """
    questions = everyone.cases.days(everyone.chosen) > 0
    names = _qualified(everyone, questions)
    is_everyone = len(names) == len(everyone.timeline.names) and tournament.polls == [arm] and not tournament.published
    if is_everyone or not len(names):
        return everyone
    if not everyone.timeline.timed:
        # The times that `as_of` went by were another arm's.
        settings = settings.model_copy(update={"as_of": None})
    forecasts = tournament.forecasts
    is_kept = (forecasts["arm"] == arm) & forecasts["forecaster"].isin(names)
    return Answers.of(tournament.with_only(is_kept), arm, settings, questions)
