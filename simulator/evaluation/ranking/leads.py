"""How much of each answer's lead over the crowd is the person's own doing."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, starts_run
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.ranking.effects import fit_effects
from simulator.evaluation.ranking.luck import Luck
from simulator.evaluation.ranking.periods import in_periods
from simulator.evaluation.ranking.skill import Skill
from simulator.evaluation.ranking.spans import Crowd, Spans

# Before the data is seen, joining at a question's very end may be worth this many standard deviations of skill.
WORTH_OF_LATENESS = 5.0
# No rival gains from a loss beyond the question's median and this, which only a wild number can reach.
WORST_RIVAL = 2.0
TOLERANCE = 1e-6


def _excess_loss(answers: Answers) -> Array:
    """The part of each forecast's loss that counts against its author alone."""
    if answers.loss.max() <= WORST_RIVAL:
        return np.zeros(len(answers.loss))
    table = answers.table
    median = (table["loss"] / table["weight"]).groupby(table["question"]).quantile(0.5, interpolation="lower")
    question = answers.timeline.question[answers.timeline.forecasts]
    return np.fmax(answers.loss - median.reindex(question).to_numpy() - WORST_RIVAL, 0)


def adjusted_leads(answers: Answers) -> pd.DataFrame:
    """Return each answer's `lead`, its gain in Brier score over the average rival, with the `weight` that it rests on.

    Gains are adjusted for the rivals' skill, and for how late the forecaster joined the question. What a wild number
    loses beyond any rival's gain is kept apart, as a `forfeit`.
    """
    timeline = answers.timeline
    table = answers.table[["person", "team", "question", "group"]]
    spans, lateness = in_periods(timeline, answers.cases, answers.forecasts.spans.weights)
    row_in_table = np.full(len(timeline.answer_start), -1)
    row_in_table[timeline.answer[answers.rows]] = answers.answer
    answer = row_in_table[timeline.answer[timeline.forecasts]]
    counts = (answer >= 0) & (spans.integrals() > 0)
    answer = answer[counts]

    forecasts = Crowd(Spans(spans.begin[counts], spans.end[counts], spans.weights))
    excess = _excess_loss(answers)[counts]
    leads = forecasts.leads(excess - answers.loss[counts])
    contested = forecasts.contested_weight()
    sums = {"weight": contested, "lead": leads, "forfeit": contested * excess}
    table = table.assign(**{name: np.bincount(answer, values, len(table)) for name, values in sums.items()})

    runs, starts = _unbroken_runs(forecasts.spans, answer)
    leads_of_runs = np.bincount(np.cumsum(starts) - 1, leads)
    return table.assign(lead=_adjusted(table, runs, answer[starts], leads_of_runs, lateness[counts][starts]))


def _unbroken_runs(forecasts: Spans, answer: Array) -> tuple[Crowd, Array]:
    """Join each answer's forecasts wherever one follows another at once, and mark those that start a run."""
    starts = starts_run(answer) | (forecasts.begin != np.roll(forecasts.end, 1))
    ends = np.roll(starts, -1)
    return Crowd(Spans(forecasts.begin[starts], forecasts.end[ends], forecasts.weights)), starts


def _adjusted(table: pd.DataFrame, runs: Crowd, answer: Array, leads: Array, lateness: Array) -> Array:
    """Each answer's lead over rivals of average skill who joined with it. The arrays have an element for each run."""
    luck = Luck(table["person"], table)
    person = luck.position[answer]
    prior_weight = Skill(luck).prior_weight
    penalty = np.append(prior_weight, prior_weight.mean() / WORTH_OF_LATENESS**2)
    skill, slope = fit_effects(runs, person, leads, penalty, lateness, TOLERANCE)
    if slope < 0:
        # Joining late earns no credit, even where the late do worse.
        skill, slope = fit_effects(runs, person, leads, penalty, np.zeros(len(lateness)), TOLERANCE)

    unexplained = np.bincount(answer, leads - runs.leads(skill[person] + slope * lateness), len(table))
    return unexplained + table["weight"].to_numpy() * skill[luck.position]
