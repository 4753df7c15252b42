"""The people whose habits show how a table is meant. Guests with a few answers must not decide that for them."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array

QUESTIONS_OF_A_REGULAR = 5


def by_regulars(forecaster: pd.Series, question: pd.Series) -> Array:
    """Which rows are by people who answered enough questions."""
    answered = question.groupby(forecaster.array, observed=True).transform("nunique")
    return answered.to_numpy() >= QUESTIONS_OF_A_REGULAR


def with_a_say(question: Array, is_regular: Array) -> Array:
    """Which forecasts decide for their question: the regulars', or all where no regular answered."""
    return is_regular | ~np.isin(question, question[is_regular])
