"""What each person scored on each question, and how much of that is their own doing."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simulator.arrays import Array
from simulator.evaluation.cases import Cases
from simulator.evaluation.ranking.effects import fit_effects
from simulator.evaluation.ranking.skill import Skill
from simulator.evaluation.ranking.spans import Crowd, Spans
from simulator.evaluation.timeline import Timeline

# Before the data is seen, joining at a question's very end may be worth this many standard deviations of skill.
WORTH_OF_LATENESS = 5.0
TOLERANCE = 1e-6


class Answers:
    """One crowd's forecasts on the chosen cases, with a `loss` for each of the timeline's forecasts.

    A stint is an unbroken run of one person's forecasts on one question. An answer is all their stints on it.
    """

    def __init__(self, timeline: Timeline, cases: Cases, chosen: Array, loss: Array) -> None:
        self.timeline = timeline
        self.cases = cases
        weights = cases.weights(chosen & (timeline.totals(cases) > 0))
        begin, end = timeline.spans(cases)
        self.counts = Spans(begin, end, weights).integrals() > 0
        self.forecasts = Crowd(Spans(begin[self.counts], end[self.counts], weights))
        self.rows = timeline.forecasts[self.counts]
        self.loss = loss[self.counts]

        self._starts_answer = np.diff(timeline.answer[self.rows], prepend=-1) > 0
        self.answer = np.cumsum(self._starts_answer) - 1

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row an answer, with sums over the days on which it stood, by the cases' weights.

        `lead` is the average individual's loss less its own. `contested` is the weight that this lead rests on.
        """
        first_rows = self.rows[self._starts_answer]
        question = self.timeline.question[first_rows]
        table = {
            "person": self.timeline.person[first_rows],
            "team": self.timeline.team[first_rows],
            "question": question,
            "group": self.cases.calendar.group[question],
            "weight": np.bincount(self.answer, self.forecasts.weight),
            "contested": np.bincount(self.answer, self.forecasts.contested_weight()),
            "loss": np.bincount(self.answer, self.forecasts.weight * self.loss),
            "lead": np.bincount(self.answer, self._leads),
        }
        return pd.DataFrame(table)

    @property
    def total_weight(self) -> float:
        return float(self.forecasts.spans.weights.sum())

    def separate_crowds(self) -> int:
        """How many sets of people there are, such that no two sets have a question in common."""
        person = self.table["person"].to_numpy()
        question = self.table["question"].to_numpy() + len(self.timeline.names)
        nodes = question.max() + 1
        links = coo_array((np.ones(len(person)), (person, question)), shape=(nodes, nodes))
        _, crowd = connected_components(links, directed=False)
        return len(np.unique(crowd[person]))

    @cached_property
    def _leads(self) -> Array:
        return self.forecasts.leads(-self.loss)

    def _lateness(self, first_case: Array) -> Array:
        """The share of its question's days that had passed before each of these cases."""
        question = self.cases.question[first_case]
        days = self.cases.last - self.cases.first + 1
        return (first_case - self.cases.start[question]) / days[question]

    def adjusted_leads(self) -> Array:
        """Each answer's lead, as it would be over average rivals who joined the question on the same day."""
        if self.table.empty:
            return np.zeros(0)
        spans = self.forecasts.spans
        starts_stint = self._starts_answer | (spans.begin != np.roll(spans.end, 1))
        ends_stint = np.roll(starts_stint, -1)
        stints = Crowd(Spans(spans.begin[starts_stint], spans.end[ends_stint], spans.weights))
        leads = np.bincount(np.cumsum(starts_stint) - 1, self._leads)
        lateness = self._lateness(stints.spans.begin)
        answer = self.answer[starts_stint]

        unadjusted = Skill(self.table, "person", "lead")
        person = unadjusted.position[answer]
        penalty = np.append(unadjusted.prior_weight, unadjusted.prior_weight.mean() / WORTH_OF_LATENESS**2)
        skill, slope = fit_effects(stints, person, leads, penalty, lateness, TOLERANCE)
        if slope < 0:
            # Joining late earns no credit, even where the late do worse.
            skill, slope = fit_effects(stints, person, leads, penalty, np.zeros(len(lateness)), TOLERANCE)

        unexplained = np.bincount(answer, leads - stints.leads(skill[person] + slope * lateness))
        return unexplained + self.table["contested"].to_numpy() * skill[unadjusted.position]
