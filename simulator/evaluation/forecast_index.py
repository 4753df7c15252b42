"""One crowd's forecasts, indexed by when each of them stood."""

from functools import cached_property

import numpy as np
import pandas as pd

from simulator.arrays import Array, ranges, read_only, sorted_by, starts_of, starts_run, totals_over_spans
from simulator.data.columns import BASELINE_SCORE, ON_OFFER, PEER_RIVAL
from simulator.data.layout import Layout
from simulator.data.tournament import Tournament
from simulator.evaluation.attributes import extra_of
from simulator.evaluation.calendar import ALWAYS, NEVER, Calendar, in_days, item_and_day
from simulator.evaluation.cases import Cases


def count_by(keys: Array, item: Array, day: Array) -> Array:
    """How many of the sorted keys, from `item_and_day`, these items have up to these days."""
    first = np.searchsorted(keys, item_and_day(np.arange(item.max(initial=0) + 1), -NEVER))
    return np.searchsorted(keys, item_and_day(item, day), "right") - first[item]


class ForecastIndex:
    """Arrays here have one element a row of the forecasts table, in its order.

    A row stands at the end of each day from `day` up to, but not including, `until`. All of one person's rows on
    one question are one `answer`.
    """

    def __init__(self, tournament: Tournament, table: pd.DataFrame, calendar: Calendar) -> None:
        question, option = tournament.locate(table)
        time = in_days(table["time"])
        in_time = ~(time > calendar.closed[question])
        table = table if in_time.all() else table[in_time]

        self.calendar = calendar
        self.timed = bool(np.isfinite(time).any())
        self.question = question[in_time]
        self.option = option[in_time]
        self.width = calendar.widths[self.question]
        self.time = np.nan_to_num(time[in_time])
        self.day = np.floor(self.time).astype(int) if self.timed else np.full(len(table), ALWAYS)
        self.withdrawn = table["withdrawn"].to_numpy()
        self.probability = np.where(self.withdrawn, np.nan, tournament.flat(table, self.question))
        self.baseline_score = table.get(BASELINE_SCORE)
        self.peer_rival = table.get(PEER_RIVAL)
        self.on_offer = table.get(ON_OFFER)
        self._extra = extra_of("forecasts", table)

        self._number_people(table)
        self._link_updates()
        self._first_option = starts_of(calendar.widths)
        self._sizes: dict[Cases, Array] = {}
        self._spans: dict[Cases, tuple[Array, Array]] = {}

    def _number_people(self, table: pd.DataFrame) -> None:
        """People and teams are numbered as they first appear, so that a snapshot shows no later arrivals."""
        ids = table["forecaster"].array
        codes = ids.codes
        self._by_time = sorted_by(self.time, codes)
        self._time_in_log = self.time[self._by_time]
        self._place_in_log = np.empty_like(self._by_time)
        self._place_in_log[self._by_time] = np.arange(len(codes))

        person, first_seen = pd.factorize(codes[self._by_time])
        self.person = person[self._place_in_log]
        self.names = read_only(ids.categories.to_numpy(object)[first_seen])
        self._people_so_far = np.append(0, np.maximum.accumulate(person) + 1)

        team, self.team_names = pd.factorize(table["team"].array[self._by_time])
        self.team = team[self._place_in_log]

    def _link_updates(self) -> None:
        """Find the row that each one replaces, and so how long each stands."""
        starts_answer = starts_run(self.question, self.person)
        self.answer = np.cumsum(starts_answer) - 1
        self.answer_start = np.flatnonzero(starts_answer)

        one_forecast_back = np.arange(len(self.time)) - self.width
        is_update = one_forecast_back >= self.answer_start[self.answer]
        self._replaces = np.where(is_update, one_forecast_back, -1)
        self.until = np.full(len(self.time), NEVER)
        self.until[self._replaces[is_update]] = self.day[is_update]
        self.until[self.withdrawn] = self.day[self.withdrawn]

        made = np.append(0, np.cumsum((self.option == 0) & ~self.withdrawn))
        self._count = made[1:] - made[self.answer_start][self.answer]

    @cached_property
    def _by_option(self) -> tuple[Array, Array, Array]:
        """The rows that ever stand, by question, option and time, with their keys for binary search and their ends."""
        item = self._first_option[self.question] + self.option
        ever_stands = self.until > self.day
        rows = self._by_time[ever_stands[self._by_time]]
        rows = rows[sorted_by(item[rows])]
        return rows, item_and_day(item, self.day)[rows], self.until[rows].astype(np.int32)

    @cached_property
    def forecasts(self) -> Array:
        """The first row of each forecast."""
        return np.flatnonzero(self.option == 0)

    @cached_property
    def units(self) -> Array:
        """A number for each person, which teammates share: what is resampled as one."""
        unit = np.arange(len(self.names)) + len(self.team_names)
        in_a_team = self.team >= 0
        unit[self.person[in_a_team]] = self.team[in_a_team]
        return unit

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.calendar.types, self.question[self.forecasts])

    @cached_property
    def hit(self) -> Array:
        return self.calendar.outcomes(self.question, self.option)

    def spans(self, cases: Cases) -> tuple[Array, Array]:
        """The cases on which each forecast stands, as [begin, end)."""
        if cases not in self._spans:
            rows = self.forecasts
            self._spans[cases] = cases.span(self.question[rows], self.day[rows], self.until[rows])
        return self._spans[cases]

    def ends(self, made: Array, closed: Array) -> Array:
        """When each forecast stopped standing, from when each was `made` and its question `closed`, in any unit."""
        rows = self.forecasts
        is_replaced = np.diff(self.answer[rows], append=-1) == 0
        replaced = np.where(is_replaced, np.roll(made, -1), closed)
        return np.where(self.withdrawn[rows], made, replaced)

    def totals(self, cases: Cases, values: Array | None = None) -> Array:
        """For each case, the sum of one value a standing forecast; by default their number."""
        if values is not None:
            return totals_over_spans(*self.spans(cases), len(cases), values)
        if cases not in self._sizes:
            self._sizes[cases] = read_only(totals_over_spans(*self.spans(cases), len(cases)))
        return self._sizes[cases]

    @cached_property
    def _days_by_question(self) -> Array:
        return np.sort(item_and_day(self.question, self.day))

    def rows_so_far(self, question: Array, day: Array) -> Array:
        """How many of the table's rows these questions had by the end of these days."""
        return count_by(self._days_by_question, question, day)

    def _standing(self, question: Array, option: Array, day: Array) -> tuple[Array, Array]:
        """The table's rows that stood on these options at the end of these days, and which of those each is for."""
        item = self._first_option[question] + option
        rows, keys, until = self._by_option
        begin = np.searchsorted(keys, item_and_day(item, -NEVER))
        end = np.searchsorted(keys, item_and_day(item, day), "right")
        made = ranges(begin, end - begin)
        stands = np.flatnonzero(until[made] > day.astype(until.dtype).repeat(end - begin))
        sizes = np.diff(np.searchsorted(stands, np.cumsum(end - begin)), prepend=0)
        return rows[made[stands]], np.repeat(np.arange(len(item)), sizes)
