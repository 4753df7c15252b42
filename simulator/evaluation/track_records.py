"""Each forecaster's record on resolved questions, as it stood at any time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator.arrays import Array, ratio, sorted_by
from simulator.evaluation.calendar import NEVER, Calendar, item_and_day
from simulator.scoring.standardised import standardised


class Records(NamedTuple):
    """Mean standardised scores, the number of questions behind each, and each answer's `position` among them."""

    mean: Array
    resolved: Array
    position: Array | slice


class TrackRecords:
    """Arrays here have one element an answer: all that one person said on one question.

    `brier` is the answer's mean daily score, or NaN if it stood on no day. It counts from its question's day in
    `known_from`.
    """

    def __init__(self, calendar: Calendar, person: Array, question: Array, brier: Array, known_from: Array) -> None:
        self._person = person
        self._group = calendar.group[question]
        self._known_from = known_from
        self._counts = np.isfinite(brier) & np.isfinite(known_from)[question]
        self._scores = np.zeros(len(brier))
        self._scores[self._counts] = standardised(brier[self._counts], question[self._counts])

        counted = np.flatnonzero(self._counts)
        keys = item_and_day(person[counted], known_from[question[counted]].astype(int))
        order = sorted_by(keys)
        counted = counted[order]
        self._keys = keys[order]
        self._first = np.searchsorted(self._keys, item_and_day(np.arange(person.max(initial=0) + 1), -NEVER))
        running_totals = pd.Series(self._scores[counted]).groupby(person[counted]).cumsum()
        self._totals = np.append(0, running_totals)

    def _so_far(self, person: Array, day: Array) -> tuple[Array, Array]:
        """The sum and the number of these people's scores that were known on these days."""
        wanted = item_and_day(person, day)
        # A binary search is several times quicker in order.
        order = np.argsort(wanted)
        end = np.empty(len(wanted), int)
        end[order] = np.searchsorted(self._keys, wanted[order], "right")
        count = (end - self._first[person]).astype(float)
        return np.where(count > 0, self._totals[end], 0), count

    def of_authors(self, answers: Array, row: Array, question: Array, day: Array) -> Records:
        """The records of these answers' authors. Each answer is on a `row`, which has a `question` and a `day`."""
        person = self._person[answers]
        people = len(self._first)
        days, which_day = np.unique(day, return_inverse=True)
        some_are_known = (self._known_from[question] <= day).any()
        if len(days) * people < len(answers) and not some_are_known:
            # People stand on many questions a day, so it is quicker to look everyone up once for each day.
            total, count = self._so_far(np.repeat(np.arange(people), len(days)), np.tile(days, people))
            return Records(ratio(total, count, 0), count, person * len(days) + which_day[row])

        total, count = self._so_far(person, day[row])
        if some_are_known:
            # Untimed training questions are themselves known, so their own group comes off the record.
            person_in_group, _ = pd.factorize(self._group * people + self._person)
            total -= np.bincount(person_in_group, self._scores)[person_in_group[answers]]
            count -= np.bincount(person_in_group, self._counts)[person_in_group[answers]]
        return Records(ratio(total, count, 0), count, slice(None))
