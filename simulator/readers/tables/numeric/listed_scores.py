"""Metaculus's baseline score of a list of chances. It needs the list's own bins, which percentiles cannot give back."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import starts_of
from simulator.data.distributions import baseline_score, bin_of
from simulator.readers.tables.numeric.points import Points
from simulator.readers.tables.numeric.questions import NumericQuestions, share_of_range


def listed_scores(points: Points, questions: NumericQuestions) -> pd.Series:
    """By the number of each forecast. Missing where its question is open."""
    table = questions.table.iloc[questions.position(points)]
    quantity, lower, upper, zero_point = table[["quantity", "lower", "upper", "zero_point"]].to_numpy().T
    bins = points.lengths - 1
    number = bin_of(share_of_range(quantity, lower, upper, zero_point), bins)

    first = starts_of(points.lengths)
    up_to = np.where(number > bins, 1, points.chance[first + np.minimum(number, bins)])
    below = np.where(number == 0, 0, points.chance[first + np.maximum(number - 1, 0)])
    open_ends = table[["open_lower", "open_upper"]].sum(axis=1).to_numpy()
    scores = baseline_score(up_to - below, number, bins, open_ends)
    return pd.Series(scores, points.forecast[first]).mask(np.isnan(quantity))
