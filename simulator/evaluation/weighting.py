"""How much each day of a question counts.

A score is proper only if no day's weight depends on what happens later. Weighing questions equally breaks
that where a question closes as soon as its event happens: the days of a short yes then count for more.
"""

import numpy as np

from simulator.arrays import Array
from simulator.evaluation.calendar import Calendar

SIGNIFICANCE = 0.05


def length_goes_with_outcome(calendar: Calendar, questions: Array) -> bool:
    """Among the marked questions that have no schedule, whether those that came true clearly differ in length."""
    unscheduled = questions & ~calendar.has_schedule
    lengths = calendar.days_open[unscheduled]
    came_true = calendar.outcome[unscheduled] == 0
    if came_true.all() or not came_true.any() or np.ptp(lengths) == 0:
        return False

    from scipy.stats import mannwhitneyu  # slow to import, and seldom needed

    return bool(mannwhitneyu(lengths[came_true], lengths[~came_true]).pvalue < SIGNIFICANCE)


def days_for_full_weight(calendar: Calendar, days_scored: Array, weighting: str) -> Array:
    """For each question, how many scored days give it a weight of 1."""
    scored = days_scored > 0
    if weighting == "equal" or not scored.any():
        return days_scored
    if weighting == "days":
        return np.full(len(calendar), calendar.days_open[scored].mean())
    if length_goes_with_outcome(calendar, scored):
        usual_length = calendar.days_open[scored & ~calendar.has_schedule].mean()
        return np.where(calendar.has_schedule, calendar.days_scheduled, usual_length)
    return calendar.days_scheduled
