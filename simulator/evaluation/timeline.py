"""Cutting one crowd's forecasts as of any moment, for aggregators."""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from simulator.aggregators.panel import LazyEntries, Panel, Rows
from simulator.aggregators.snapshot import Log, Snapshot
from simulator.arrays import Array, fields_of, positions_within, ratio, record_array
from simulator.data.tournament import Tournament
from simulator.evaluation.attributes import AttributeHistory
from simulator.evaluation.calendar import ALWAYS, NEVER, Calendar, item_and_day
from simulator.evaluation.forecast_index import ForecastIndex, count_by
from simulator.evaluation.track_records import Records, TrackRecords


class Timeline(ForecastIndex):
    def __init__(self, tournament: Tournament, table: pd.DataFrame, calendar: Calendar) -> None:
        super().__init__(tournament, table, calendar)
        self._attributes = AttributeHistory(tournament.forecasters, self.names)
        self._latest_records: dict[bytes, TrackRecords] = {}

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
    def briers(self) -> Array:
        """Each forecast's Brier score. A withdrawal stands on no day, so its value never counts."""
        return self.layout.brier(np.nan_to_num(self.probability), self.hit)

    @cached_property
    def _answer_briers(self) -> Array:
        since = np.maximum(self.day, self.calendar.first[self.question])
        until = np.minimum(self.until, self.calendar.last[self.question] + 1)
        days = (until - since).clip(0)[self.forecasts]
        answer = self.answer[self.forecasts]
        return ratio(np.bincount(answer, days * self.briers), np.bincount(answer, days))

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
        return count_by(keys, season[question], day)

    def news_so_far(self, day: Array, allowed: Array, records: bool) -> Array:
        """How often people's attributes, and if asked their track `records`, may have changed by these days."""
        news = self._attributes.days
        if records:
            news = np.append(news, self._known_from(allowed))
        return np.searchsorted(np.unique(news), day, "right")

    def _entries(self, question: Array, option: Array, day: Array, allowed: Array | None) -> LazyEntries:
        """What stood on these rows. Track records count the `allowed` questions, and are NaN without."""
        source, row = self._standing(question, option, day)

        @cache
        def records() -> Records:
            if allowed is None:
                unknown = np.full(len(source), np.nan)
                return Records(unknown, unknown, slice(None))
            return self._track_records(allowed).of_authors(self.answer[source], row, question, day)

        def extra() -> Array:
            columns = fields_of(self._extra[source]) | self._attributes.of(self.person[source], day[row])
            return record_array(columns, len(source))

        return LazyEntries(
            {
                "row": lambda: row,
                "forecaster": lambda: self.person[source],
                "team": lambda: self.team[source],
                "probability": lambda: self.probability[source],
                "time": lambda: self.time[source],
                "count": lambda: self._count[source],
                "record": lambda: records().mean[records().position],
                "resolved": lambda: records().resolved[records().position],
                "source": lambda: self._place_in_log[source],
                "extra": extra,
            }
        )

    def _rows(
        self,
        question: Array,
        option: Array,
        day: Array,
        allowed: Array,
        learned_by: float | None,
        weights: Array | None,
    ) -> Rows:
        calendar = self.calendar
        if learned_by is None:
            outcome = np.full(len(question), np.nan)
            matured = np.zeros(len(question), bool)
            types = calendar.stated_types
        else:
            outcome = calendar.outcomes(question, option)
            matured = ~(calendar.deadline[question] > learned_by)
            types = calendar.types
        return Rows(
            question=calendar.ids[question],
            option=option,
            type=types[question],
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

    def _by_row(self, question: Array, day: Array) -> tuple[Array, Array, Array]:
        """The question, option and day of each row of these question-days."""
        widths = self.calendar.widths[question]
        day = np.repeat(day, widths) if self.timed else np.zeros(widths.sum(), int)
        return np.repeat(question, widths), positions_within(widths), day

    def panel(
        self, question: Array, day: Array, allowed: Array, learned_by: float | None = None, weights: Array | None = None
    ) -> Panel:
        """What stood on these question-days.

        With `learned_by` it is a training panel, with outcomes and with maturity as of that moment.
        `weights` has one for each of the calendar's questions.
        """
        question, option, day = self._by_row(question, day)
        entries = self._entries(question, option, day, allowed)
        rows = self._rows(question, option, day, allowed, learned_by, weights)
        return Panel(rows, entries.fetched(), self._names_by(day.max(initial=-NEVER)))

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
        question, option, day = self._by_row(question, day)
        entries = self._entries(question, option, day, allowed if records else None)
        rows = self._rows(question, option, day, allowed, learned_by=None, weights=None)
        standing = Panel(rows, entries, self._names_by(day.max()))
        nothing = np.zeros(len(self.calendar), bool)
        return Snapshot(
            now=np.nan,
            timed=True,
            standing=standing,
            _training=Panel(rows.take(slice(0)), entries.take(slice(0)), standing.names),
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
