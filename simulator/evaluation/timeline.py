"""One crowd's forecasts, indexed so that any moment's snapshot is quick to cut."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from simulator.aggregators.panel import Entries, Panel, Rows
from simulator.aggregators.snapshot import Log, Snapshot
from simulator.arrays import (
    Array,
    fields_of,
    positions_within,
    ranges,
    ratio,
    read_only,
    record_array,
    starts_of,
    starts_run,
)
from simulator.data.layout import Layout
from simulator.data.tournament import Tournament
from simulator.evaluation.attributes import AttributeHistory, extra_of
from simulator.evaluation.calendar import NEVER, Calendar, in_days, item_and_day
from simulator.evaluation.cases import Cases
from simulator.evaluation.track_records import TrackRecords

# The day of whatever has no time.
ALWAYS = -NEVER + 1


def _count_by(keys: Array, item: Array, day: Array) -> Array:
    """How many of the sorted keys, from `item_and_day`, these items have up to these days."""
    first = np.searchsorted(keys, item_and_day(np.arange(item.max(initial=0) + 1), -NEVER))
    return np.searchsorted(keys, item_and_day(item, day), "right") - first[item]


class Timeline:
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
        self.probability = np.where(self.withdrawn, np.nan, table["probability"])
        self._extra = extra_of("forecasts", table)

        self._number_people(table)
        self._link_updates()
        self._index_by_option()
        self._attributes = AttributeHistory(tournament.forecasters, self.names)
        self._spans: dict[Cases, tuple[Array, Array]] = {}
        self._latest_records: dict[bytes, TrackRecords] = {}

    def _number_people(self, table: pd.DataFrame) -> None:
        """People and teams are numbered as they first appear, so that a snapshot shows no later arrivals."""
        ids = table["forecaster"].array
        codes = ids.codes
        self._by_time = np.lexsort([self.option, self.question, codes, self.time])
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

    def _index_by_option(self) -> None:
        """Sort the rows that ever stand by question, option and time, for binary search."""
        self._first_option = starts_of(self.calendar.widths)
        item = self._first_option[self.question] + self.option
        ever_stands = self.until > self.day
        rows = self._by_time[ever_stands[self._by_time]]
        self._by_option = rows[np.argsort(item[rows], kind="stable")]
        self._keys = item_and_day(item, self.day)[self._by_option]
        self._until_by_option = self.until[self._by_option]

    def _log(self, rows: Array) -> Log:
        position = np.full(len(self.time) + 1, -1)
        position[rows] = np.arange(len(rows))
        return Log(
            forecaster=self.person[rows],
            question=self.calendar.ids[self.question[rows]],
            option=self.option[rows],
            probability=self.probability[rows],
            time=self.time[rows],
            replaces=position[self._replaces[rows]],
            extra=self._extra[rows],
        )

    @cached_property
    def log(self) -> Log:
        return self._log(self._by_time)

    @cached_property
    def _empty_log(self) -> Log:
        return self._log(self._by_time[:0])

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
        return Layout(self.calendar.types[self.question[self.forecasts]])

    @cached_property
    def hit(self) -> Array:
        return (self.option == self.calendar.outcome[self.question]).astype(float)

    def spans(self, cases: Cases) -> tuple[Array, Array]:
        """The cases on which each forecast stands, as [begin, end)."""
        if cases not in self._spans:
            rows = self.forecasts
            self._spans[cases] = cases.span(self.question[rows], self.day[rows], self.until[rows])
        return self._spans[cases]

    def totals(self, cases: Cases, values: Array | None = None) -> Array:
        """For each case, the sum of one value a standing forecast; by default their number."""
        begin, end = self.spans(cases)
        arriving = np.bincount(begin, values, len(cases) + 1)
        leaving = np.bincount(end, values, len(cases) + 1)
        return np.cumsum(arriving - leaving)[:-1]

    @cached_property
    def _answer_briers(self) -> Array:
        since = np.maximum(self.day, self.calendar.first[self.question])
        until = np.minimum(self.until, self.calendar.last[self.question] + 1)
        days = (until - since).clip(0)[self.forecasts]
        loss = self.layout.brier(np.nan_to_num(self.probability), self.hit)
        answer = self.answer[self.forecasts]
        return ratio(np.bincount(answer, days * loss), np.bincount(answer, days))

    def _track_records(self, allowed: Array) -> TrackRecords:
        key = allowed.tobytes()
        if key not in self._latest_records:
            person, question = self.person[self.answer_start], self.question[self.answer_start]
            records = TrackRecords(self.calendar, person, question, self._answer_briers, self._known_from(allowed))
            self._latest_records = {key: records}
        return self._latest_records[key]

    def _known_from(self, allowed: Array) -> Array:
        """The day from which each question's outcome may be shown; infinite if never."""
        day = self.calendar.known_from if self.timed else ALWAYS
        return np.where(allowed & self.calendar.is_resolved, day, np.inf)

    def known(self, allowed: Array, day: float) -> Array:
        """The questions whose outcome may be shown on this day."""
        return self._known_from(allowed) <= max(day, ALWAYS)

    def _season_resolved(self, question: Array, day: Array, allowed: Array) -> Array:
        """How many of these questions' seasons had resolved by these days."""
        season = self.calendar.season
        known_from = self._known_from(allowed)
        ever = np.isfinite(known_from)
        keys = np.sort(item_and_day(season[ever], known_from[ever].astype(int)))
        return _count_by(keys, season[question], day)

    @cached_property
    def _days_by_question(self) -> Array:
        return np.sort(item_and_day(self.question, self.day))

    def rows_so_far(self, question: Array, day: Array) -> Array:
        """How many of the table's rows these questions had by the end of these days."""
        return _count_by(self._days_by_question, question, day)

    def news_so_far(self, day: Array, allowed: Array, records: bool) -> Array:
        """How often people's attributes, and if asked their track `records`, may have changed by these days."""
        news = self._attributes.days
        if records:
            news = np.append(news, self._known_from(allowed))
        return np.searchsorted(np.unique(news), day, "right")

    def _standing(self, question: Array, option: Array, day: Array) -> tuple[Array, Array]:
        """The table's rows that stood on these options at the end of these days, and which of those each is for."""
        item = self._first_option[question] + option
        begin = np.searchsorted(self._keys, item_and_day(item, -NEVER))
        end = np.searchsorted(self._keys, item_and_day(item, day), "right")
        made = ranges(begin, end - begin)
        row = np.repeat(np.arange(len(item)), end - begin)
        stands = self._until_by_option[made] > day[row]
        return self._by_option[made[stands]], row[stands]

    def panel(
        self,
        question: Array,
        day: Array,
        allowed: Array,
        learned_by: float | None = None,
        weights: Array | None = None,
        *,
        records: bool = True,
    ) -> Panel:
        """What stood on these question-days. Without `records`, people's track records are NaN.

        With `learned_by` it is a training panel, with outcomes and with maturity as of that moment.
        `weights` has one for each of the calendar's questions.
        """
        calendar = self.calendar
        widths = calendar.widths[question]
        question = np.repeat(question, widths)
        day = np.repeat(day, widths) if self.timed else np.zeros(len(question), int)
        option = positions_within(widths)
        source, row = self._standing(question, option, day)

        if records:
            record, resolved = self._track_records(allowed).of_authors(self.answer[source], day[row])
        else:
            record = resolved = np.broadcast_to(np.nan, len(source))

        if learned_by is None:
            outcome = np.full(len(question), np.nan)
            matured = np.zeros(len(question), bool)
        else:
            outcome = (option == calendar.outcome[question]).astype(float)
            matured = ~(calendar.deadline[question] > learned_by)
        rows = Rows(
            question=calendar.ids[question],
            option=option,
            type=calendar.types[question],
            width=calendar.widths[question],
            ordered=calendar.ordered[question],
            group=calendar.group[question],
            now=day + 1.0,
            deadline=calendar.deadline[question],
            season_resolved=self._season_resolved(question, day, allowed),
            outcome=outcome,
            matured=matured,
            weight=np.ones(len(question)) if weights is None else weights[question],
        )
        person = self.person[source]
        extra = fields_of(self._extra[source]) | self._attributes.of(person, day, row)
        entries = Entries(
            row=row,
            forecaster=person,
            team=self.team[source],
            probability=self.probability[source],
            time=self.time[source],
            count=self._count[source],
            record=record,
            resolved=resolved,
            source=self._place_in_log[source],
            extra=record_array(extra, len(source)),
        )
        return Panel(rows, entries, self._names_by(day.max(initial=-NEVER)))

    def _logged_by(self, day: float) -> int:
        return int(np.searchsorted(self._time_in_log, day + 1)) if self.timed else len(self.time)

    def _names_by(self, day: float) -> Array:
        return self.names[: self._people_so_far[self._logged_by(day)]]

    def snapshot(self, question: Array, day: Array, allowed: Array, training: Panel) -> Snapshot:
        """The view at the end of one day, for these open questions. Untimed data has one view for all days."""
        today = day.max(initial=-NEVER)
        return self.view(today, self.panel(question, day, allowed), training, self.known(allowed, today))

    def many_days(self, question: Array, day: Array, allowed: Array, records: bool) -> Snapshot:
        """These question-days in one view, which belongs to no moment and so shows nothing else."""
        standing = self.panel(question, day, allowed, records=records)
        nothing = np.zeros(len(self.calendar), bool)
        return Snapshot(
            now=np.nan,
            timed=True,
            standing=standing,
            _training=self.panel(question[:0], day[:0], allowed, records=False),
            log=self._empty_log,
            opened=self.calendar.facts(nothing, nothing),
            attributes=self._attributes.timeless(),
            origin=self.calendar.origin,
            _names=standing.names,
        )

    def view(self, today: float, standing: Panel, training: Panel, known: Array) -> Snapshot:
        shown = self.calendar.first <= today if self.timed else np.ones(len(known), bool)
        return Snapshot(
            now=today + 1.0,
            timed=self.timed,
            standing=standing,
            _training=training,
            log=self.log.take(slice(self._logged_by(today))),
            opened=self.calendar.facts(shown, known),
            attributes=self._attributes.until(today) if self.timed else self._attributes.timeless(),
            origin=self.calendar.origin,
            _names=self._names_by(today),
        )

    def hindsight(self, training: Panel, known: Array) -> Snapshot:
        """For fits that ignore time: the known questions whole, and nothing of the others.

        Late forecasts on a test question would give its outcome away, and so might late attributes.
        """
        kept = known[self.question[self._by_time]]
        place_among_kept = np.cumsum(kept) - 1
        entries = replace(training.entries, source=place_among_kept[training.entries.source])
        training = replace(training, entries=entries)
        return Snapshot(
            now=np.inf,
            timed=True,
            standing=training.where(np.zeros(len(training), bool)),
            _training=training,
            log=self._log(self._by_time[kept]),
            opened=self.calendar.facts(known, known),
            attributes=self._attributes.timeless(),
            origin=self.calendar.origin,
            _names=self.names,
        )
