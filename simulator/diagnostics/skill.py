"""Skill over the mean, which is 1 less a method's Brier score over the mean's, with its intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit

from simulator.arrays import ratio
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import Comparer, Estimate

BASELINE = "mean"
SKILL = ["skill", "skill_low", "skill_high"]


class Skill(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def _fieller(gain: Estimate, level: Estimate, covariance: float) -> tuple[float, float]:
    """The ratios s for which a t-test cannot tell `gain - s * level` from zero.

    So the interval leaves out zero just when the test of the gain itself rejects.
    """
    t_squared = stdtrit(gain.df, 0.975) ** 2
    square = level.value**2 - t_squared * level.variance
    cross = gain.value * level.value - t_squared * covariance
    constant = gain.value**2 - t_squared * gain.variance
    # If the level itself could be zero, no interval is finite.
    if not square > 0:
        return np.nan, np.nan
    reach = np.sqrt(max(cross**2 - square * constant, 0))
    return (cross - reach) / square, min((cross + reach) / square, 1)


def skill_of(comparer: Comparer, method: Key, baseline: Key) -> Skill:
    """With a 95% interval that rests on the same units as the method's difference: groups, or replicates."""
    gain = comparer.difference(baseline, method)
    level = comparer.difference(baseline, None)
    if not level.value > 0:
        return Skill(np.nan)
    own = comparer.difference(method, None)
    covariance = (gain.variance + level.variance - own.variance) / 2
    return Skill(gain.value / level.value, *_fieller(gain, level, covariance))


def average_skill(skills: pd.DataFrame) -> Skill:
    """The average over independent data sets. Each side of its interval adds up that side of theirs, in squares."""
    value, low, high = skills[SKILL].to_numpy(float).T
    below = np.linalg.norm(value - low) / len(value)
    above = np.linalg.norm(high - value) / len(value)
    return Skill(value.mean(), value.mean() - below, value.mean() + above)


def p_of_average_skill(scores: pd.DataFrame) -> float:
    """The p-value of one method's average skill, from its `skill` and `p` on each arm of each data set.

    Each skill gets the standard error that would give its p in a z-test. Arms share their questions, so their errors
    are averaged. Sets are independent.
    """
    z = -ndtri(scores["p"].to_numpy(float) / 2)
    errors = np.where(scores["p"] == 1, 0, ratio(scores["skill"].abs().to_numpy(float), z))
    by_set = (
        scores.assign(error=errors).groupby("dataset")[["skill", "error"]].agg(lambda values: values.mean(skipna=False))
    )
    total, error = by_set["skill"].sum(), np.linalg.norm(by_set["error"])
    return float(total == 0) if error == 0 else float(2 * ndtr(-abs(total) / error))
