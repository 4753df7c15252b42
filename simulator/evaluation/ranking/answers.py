"""What each person scored on each question."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simulator.arrays import Array, starts_run
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.cases import Cases, scored_cases
from simulator.evaluation.ranking.spans import Crowd, Spans
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline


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
