"""Each forecaster's record on resolved questions, as it stood at any time."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, ratio
from simulator.evaluation.calendar import NEVER, Calendar, item_and_day
from simulator.scoring.standardised import standardised


class TrackRecords:
    """Arrays here have one element an answer: all that one person said on one question.

    `brier` is the answer's mean daily score, or NaN if it stood on no day. It counts from its question's day in
    `known_from`.
    """

    def __init__(self, calendar: Calendar, person: Array, question: Array, brier: Array, known_from: Array) -> None:
        self._person = person
        self._group = calendar.group[question]
        self._known_from = known_from[question]
        self._counts = np.isfinite(brier) & np.isfinite(self._known_from)
        self._scores = np.zeros(len(brier))
        self._scores[self._counts] = standardised(brier[self._counts], question[self._counts])

        counted = np.flatnonzero(self._counts)
        keys = item_and_day(person[counted], self._known_from[counted].astype(int))
        order = np.argsort(keys, kind="stable")
        counted = counted[order]
        self._keys = keys[order]
        self._first = np.searchsorted(self._keys, item_and_day(np.arange(person.max(initial=0) + 1), -NEVER))
        running_totals = pd.Series(self._scores[counted]).groupby(person[counted]).cumsum()
        self._totals = np.append(0, running_totals)

    def of_authors(self, answers: Array, day: Array) -> tuple[Array, Array]:
        """The mean standardised score of these answers' authors on these days, and how many questions it rests on."""
        person = self._person[answers]
        wanted = item_and_day(person, day)
        # A binary search is several times quicker in order.
        order = np.argsort(wanted)
        end = np.empty(len(wanted), int)
        end[order] = np.searchsorted(self._keys, wanted[order], "right")
        count = (end - self._first[person]).astype(float)
        total = np.where(count > 0, self._totals[end], 0)
        if (self._known_from[answers] <= day).any():
            # Untimed training questions are themselves known, so their own group comes off the record.
            person_in_group, _ = pd.factorize(self._group * len(self._first) + self._person)
            total -= np.bincount(person_in_group, self._scores)[person_in_group[answers]]
            count -= np.bincount(person_in_group, self._counts)[person_in_group[answers]]
        return ratio(total, count, 0), count
