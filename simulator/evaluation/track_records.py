"""Each forecaster's record on resolved questions, as it stood at any time."""

import numpy as np
import pandas as pd
from scipy import sparse

from simulator.arrays import Array, ratio
from simulator.evaluation.calendar import Calendar
from simulator.scoring.standardised import standardised


class TrackRecords:
    """Arrays here have one element an answer: all that one person said on one question.

    `brier` is the answer's mean daily score, or NaN if it stood on no day.
    """

    def __init__(self, calendar: Calendar, person: Array, question: Array, brier: Array) -> None:
        self._person = person
        self._question = question
        counts = np.isfinite(brier) & calendar.is_resolved[question]
        scores = np.zeros(len(brier))
        scores[counts] = standardised(brier[counts], question[counts])
        self._terms = (scores, counts.astype(float))

        people = person.max(initial=0) + 1
        shape = (people, len(calendar))
        self._matrices = [sparse.csr_array((values, (person, question)), shape) for values in self._terms]
        self._person_in_group, _ = pd.factorize(calendar.group[question] * people + person)

    def of_authors(self, answers: Array, known: Array) -> tuple[Array, Array]:
        """The mean standardised score of these answers' authors on the known questions, and how many it rests on."""
        total, count = ((matrix @ known.astype(float))[self._person[answers]] for matrix in self._matrices)
        if known[self._question[answers]].any():
            # Untimed training questions are themselves known, so their own group comes off the record.
            own_total, own_count = (self._within_group(values * known[self._question]) for values in self._terms)
            total = total - own_total[answers]
            count = count - own_count[answers]
        return ratio(total, count, 0), count

    def _within_group(self, values: Array) -> Array:
        return np.bincount(self._person_in_group, values)[self._person_in_group]
