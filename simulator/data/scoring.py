"""Scores made comparable between easy and hard questions."""

import numpy as np

from simulator._utils.arrays import Array, ratio


def standardised(scores: Array, question: Array) -> Array:
    """Each score's distance from its question's mean, in standard deviations; 0 where all agree.

    >>> standardised(np.array([0.1, 0.3, 0.9]), np.array([0, 0, 1])).round(6).tolist()
    [-1.0, 1.0, 0.0]
    """
    count = np.bincount(question)
    mean = ratio(np.bincount(question, scores), count, 0)
    gap = scores - mean[question]
    deviation = np.sqrt(ratio(np.bincount(question, gap**2), count, 0))
    beyond_rounding = np.where(deviation > 1e-9, deviation, 0)
    return ratio(gap, beyond_rounding[question], 0)
