"""How much each day of a question counts.

A score is proper only if no day's weight depends on what happens later. Weighing questions equally breaks
that where a question closes as soon as its event happens: the days of a short yes then count for more.
"""

import numpy as np
import pandas as pd
from scipy.special import betainc

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.evaluation.calendar import Calendar

# Weighing all days alike is proper in any case, so modest evidence is enough to choose it. Stopping takes more.
ENOUGH_TO_REWEIGH = 0.02
ENOUGH_TO_STOP = 0.001
FAR_FROM_ENOUGH = 1.5


def _p_of_a_difference(values: Array, came_true: Array, alternative: str = "two-sided") -> float:
    if came_true.all() or not came_true.any() or np.ptp(values) == 0:
        return 1.0
    # This is the test's own statistic. Where it is small, the slow import can be spared.
    z = np.corrcoef(pd.Series(values).rank(), came_true)[0, 1] * np.sqrt(len(values) - 1)
    if abs(z) < FAR_FROM_ENOUGH:
        return 1.0
    from scipy.stats import mannwhitneyu

    return float(mannwhitneyu(values[came_true], values[~came_true], alternative=alternative).pvalue)


def _p_of_a_correlation(first: Array, second: Array) -> float:
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return 1.0
    # Pearson's test.
    unexplained = 1 - np.corrcoef(first, second)[0, 1] ** 2
    return float(betainc((len(first) - 2) / 2, 0.5, unexplained))


def length_goes_with_outcome(calendar: Calendar, questions: Array) -> bool:
    """Whether the marked questions that have no schedule clearly differ in length by how they came out."""
    unscheduled = questions & ~calendar.has_schedule
    if calendar.closed_on_its_date[unscheduled].any():
        return True
    unscheduled &= ~calendar.numeric
    if not unscheduled.any():
        return False
    lengths = calendar.days_open[unscheduled]
    came_true = calendar.outcome[unscheduled] == 0
    if _p_of_a_difference(lengths, came_true) < ENOUGH_TO_REWEIGH:
        return True
    # A longer life gives the event more chances, which can hide early closing. The first forecasts allow for that.
    surprise = came_true - calendar.first_forecast[unscheduled]
    known = np.isfinite(surprise)
    return _p_of_a_correlation(np.log(lengths[known]), surprise[known]) < ENOUGH_TO_REWEIGH


def check_closing_dates(calendar: Calendar) -> None:
    """Stop if questions seem to have closed early on dates that the data lacks: forecasts would stand too long."""
    undated = calendar.is_resolved & calendar.has_deadline_only & np.isfinite(calendar.quiet_days) & ~calendar.numeric
    quiet_share = (calendar.quiet_days / calendar.days_open)[undated]
    came_true = calendar.outcome[undated] == 0
    if _p_of_a_difference(quiet_share, came_true, "greater") < ENOUGH_TO_STOP:
        raise InputError(
            "Questions that came true fall silent well before their deadlines, as if they closed early, but the data "
            "has no closing dates. Add a 'closed' column. If they did stay open, copy the deadlines into it."
        )


def days_for_full_weight(calendar: Calendar, days_scored: Array, weighting: str) -> Array:
    """For each question, how many scored days give it a weight of 1."""
    scored = days_scored > 0
    if weighting in ("equal", "on-a-date", "before-close") or not scored.any():
        return days_scored
    if weighting == "days":
        return np.full(len(calendar), calendar.days_open[scored].mean())
    if length_goes_with_outcome(calendar, scored):
        usual_length = calendar.days_open[scored & ~calendar.has_schedule].mean()
        return np.where(calendar.has_schedule, calendar.days_scheduled, usual_length)
    return calendar.days_scheduled
