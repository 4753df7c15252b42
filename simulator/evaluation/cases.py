"""The question-days on which forecasts are scored."""

from functools import cached_property

import numpy as np

from simulator.arrays import Array, ranges, ratio, starts_of
from simulator.data.layout import Layout
from simulator.errors import InputError
from simulator.evaluation.calendar import Calendar, days_back, parse_day
from simulator.evaluation.settings import Settings
from simulator.evaluation.weighting import check_closing_dates, days_for_full_weight
from simulator.spelling import option

MAX_OPTION_DAYS = 20_000_000


class Cases:
    """Question-days: question q on the `lengths[q]` days from `first[q]` to `last[q]`, which may be none.

    Forecasts lie flat along `layout`. `weighting` is the setting of that name or, where a question is scored once,
    how its day is chosen: `on-a-date` or `before-close`.
    """

    def __init__(self, calendar: Calendar, first: Array, last: Array, weighting: str) -> None:
        self.calendar = calendar
        self.first = first
        self.last = last
        self.weighting = weighting
        days = np.maximum(last - first + 1, 0)
        if days @ calendar.widths > MAX_OPTION_DAYS:
            raise InputError(
                f"The questions are open for {days @ calendar.widths:,} days in all, counting each of several options "
                f"apart. The limit is {MAX_OPTION_DAYS:,}. Check their dates, or score a subset."
            )
        self.lengths = days
        self.has_days = days > 0
        self.start = starts_of(days)
        self.question = np.repeat(np.arange(len(days)), days)
        self.day = ranges(first, days)
        self.layout = Layout(calendar.types, self.question)

    def __len__(self) -> int:
        return len(self.question)

    @cached_property
    def hit(self) -> Array:
        return self.calendar.outcomes(self.question[self.layout.case], self.layout.option)

    def rows(self, cases: Array) -> Array:
        return ranges(self.layout.starts[cases], self.layout.widths[cases])

    def span(self, question: Array, since: Array, until: Array) -> tuple[Array, Array]:
        """The cases that the days [since, until) cover, as [begin, end)."""
        first = self.first[question]
        stop = np.maximum(self.last + 1, self.first)[question]
        begin = self.start[question] + np.clip(since, first, stop) - first
        end = self.start[question] + np.clip(until, first, stop) - first
        return begin, np.maximum(begin, end)

    def days(self, chosen: Array) -> Array:
        """How many of each question's days are chosen."""
        return self._by_question(chosen, int)

    def question_weights(self, chosen: Array) -> Array:
        """Each question's weight, when it is scored on the chosen cases."""
        days = self.days(chosen)
        return self.calendar.weight * ratio(days, days_for_full_weight(self.calendar, days, self.weighting), 0)

    def weights(self, chosen: Array) -> Array:
        """Each case's part of its question's weight; 0 where it is not chosen."""
        one_day = ratio(self.question_weights(chosen), self.days(chosen), 0)
        return chosen * one_day[self.question]

    def hindsight(self, chosen: Array) -> Array:
        """The share of each case's weight that it owes to its question having closed early, from 0 to 1."""
        days_cut_off = np.where(self.has_days, self.calendar.days_scheduled - self.calendar.days_open, 0)
        if self.weighting == "before-close":
            # Had any question closed on another day, another day would be scored.
            return np.full(len(self), float(days_cut_off.any()))
        if self.weighting != "equal":
            return np.zeros(len(self))
        return ratio(days_cut_off, self.days(chosen) + days_cut_off, 0)[self.question]

    def question_sums(self, values: Array, chosen: Array) -> Array:
        return self._by_question(np.where(chosen, values, 0), float)

    def _by_question(self, values: Array, dtype: type) -> Array:
        sums: Array = np.zeros(len(self.calendar), dtype)
        sums[self.has_days] = np.add.reduceat(values, self.start[self.has_days], dtype=dtype)
        return sums


def scored_cases(calendar: Calendar, settings: Settings) -> tuple[Cases, Cases]:
    """The question-days to score, and those that fits may learn from."""
    as_of = (settings.as_of or "").strip().lower()
    if as_of and as_of != "final" and not calendar.timed:
        raise InputError(f"{option('as_of', settings.as_of)} needs times, and this data has none.")

    def cases(first: Array, last: Array, weighting: str) -> Cases:
        counts = calendar.is_resolved & (calendar.weight > 0) & (first >= calendar.first)
        return Cases(calendar, first, np.where(counts, last, first - 1), weighting)

    last = calendar.last if settings.end == "close" else np.minimum(calendar.last, calendar.end)
    # Where each question is scored once, there are no days to weigh.
    days_before = days_back(as_of)
    if days_before is not None:
        day = np.minimum(calendar.last - days_before, last)
        once = cases(day, day, "before-close")
        return once, once

    check_closing_dates(calendar)
    every_day = cases(calendar.first, last, settings.weighting if calendar.timed else "equal")
    if not as_of:
        return every_day, every_day
    day = np.full(len(calendar), parse_day(as_of))
    still_open = day <= calendar.last
    return cases(day, np.where(still_open, day, day - 1), "on-a-date"), every_day
