"""One crowd's forecasts over time, and the snapshots of them that aggregators are shown."""

from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import (
    Array,
    fields_of,
    positions_within,
    ranges,
    ratio,
    read_only,
    record_array,
    sorted_by,
    starts_of,
    starts_run,
    totals_over_spans,
)
from simulator.aggregators.panel import Attributes, LazyEntries, Log, Panel, Rows, Snapshot
from simulator.data.columns import BASELINE_SCORE, ON_OFFER, PEER_RIVAL, extra_columns
from simulator.data.question_types import Layout
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import ALWAYS, NEVER, Calendar, Cases, in_days, item_and_day
from simulator.evaluation.statistics import standardised


def extra_of(name: str, table: pd.DataFrame) -> Array:
    """Return the user's own columns in a tournament's table of this name, as a record array."""
    return record_array({column: table[column].to_numpy() for column in extra_columns(name, table)}, len(table))


class AttributeHistory:
    """What was known of one crowd's people at any time. A row without a time holds from the start."""

    def __init__(self, forecasters: pd.DataFrame, names: Array) -> None:
        listed = np.asarray(forecasters["forecaster"], object)
        person = pd.Index(names, dtype=object).get_indexer(listed) if len(listed) else np.zeros(0, int)
        time = np.nan_to_num(in_days(forecasters["time"]), nan=ALWAYS)
        extra = extra_of("forecasters", forecasters)
        in_crowd = np.flatnonzero(person >= 0)
        in_order = in_crowd[np.argsort(time[in_crowd], kind="stable")]
        self._rows = Attributes(person, time, extra).take(in_order)

        self.days = np.floor(self._rows.time)
        keys = item_and_day(self._rows.forecaster, self.days)
        self._by_person = np.argsort(keys, kind="stable")
        self._keys = keys[self._by_person]

    def until(self, day: float) -> Attributes:
        """Return the rows that were known by the end of this day."""
        return self._rows.take(slice(np.searchsorted(self._rows.time, day + 1)))

    def timeless(self) -> Attributes:
        return self.until(ALWAYS)

    def of(self, person: Array, day: Array) -> dict[str, Array]:
        """Return each attribute of these people at the end of these days; NaN where nothing is known."""
        columns = fields_of(self._rows.extra)
        if not columns:
            return {}
        # A last row of blanks, at position -1, stands for nothing known.
        position = np.searchsorted(self._keys, item_and_day(person, day), "right") - 1
        latest = np.append(self._by_person, -1)[position]
        latest[np.append(self._rows.forecaster, -1)[latest] != person] = -1
        return {name: np.append(values, np.nan)[latest] for name, values in columns.items()}


def count_by(keys: Array, item: Array, day: Array) -> Array:
    """Count the sorted keys, from `item_and_day`, that these items have up to these days."""
    first = np.searchsorted(keys, item_and_day(np.arange(item.max(initial=0) + 1), -NEVER))
    return np.searchsorted(keys, item_and_day(item, day), "right") - first[item]


class ForecastIndex:
    """One crowd's forecasts, indexed by when each stood. Arrays have an element for each row of the table.

    A row stands at the end of each day from `day` up to, but not including, `until`. All of one person's rows on one
    question are one `answer`.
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
        # Each row's probability or, on a numeric question, its quantile.
        self.value = np.where(self.withdrawn, np.nan, tournament.flat(table, self.question))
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
        """Return the cases on which each forecast stands, as [begin, end)."""
        if cases not in self._spans:
            rows = self.forecasts
            self._spans[cases] = cases.span(self.question[rows], self.day[rows], self.until[rows])
        return self._spans[cases]

    def ends(self, made: Array, closed: Array) -> Array:
        """Return when each forecast stopped standing, from when it was `made` and its question `closed`."""
        rows = self.forecasts
        is_replaced = np.diff(self.answer[rows], append=-1) == 0
        replaced = np.where(is_replaced, np.roll(made, -1), closed)
        return np.where(self.withdrawn[rows], made, replaced)

    def totals(self, cases: Cases, values: Array | None = None) -> Array:
        """Return, for each case, the sum of one value a standing forecast; by default their number."""
        if values is not None:
            return totals_over_spans(*self.spans(cases), len(cases), values)
        if cases not in self._sizes:
            self._sizes[cases] = read_only(totals_over_spans(*self.spans(cases), len(cases)))
        return self._sizes[cases]

    @cached_property
    def _days_by_question(self) -> Array:
        return np.sort(item_and_day(self.question, self.day))

    def rows_so_far(self, question: Array, day: Array) -> Array:
        """Count the rows that these questions had by the end of these days."""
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


class Records(NamedTuple):
    """Mean standardised scores, the number of questions behind each, and each answer's `position` among them."""

    mean: Array
    resolved: Array
    position: Array | slice


class TrackRecords:
    """Each forecaster's mean standardised score on resolved questions, as it stood on any day.

    The arrays have an element for each answer. `brier` is its mean daily score, or NaN if it stood on no day. It counts
    from its question's day in `known_from`.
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
        """Return the records of these answers' authors. Each answer is on a `row`, with a `question` and a `day`."""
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


class Timeline(ForecastIndex):
    """One crowd's forecasts over time, which it cuts into the panels and snapshots that aggregators are shown.

    `allowed` always marks the questions whose outcomes may be shown once they are known.
    """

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
            probability=self.value[rows],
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
        return self.layout.brier(np.nan_to_num(self.value), self.hit)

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
        """Mark the questions whose outcome may be shown on this day."""
        return self._known_from(allowed) <= max(day, ALWAYS)

    def _season_resolved(self, question: Array, day: Array, allowed: Array) -> Array:
        """How many of these questions' seasons had resolved by these days."""
        season = self.calendar.season
        known_from = self._known_from(allowed)
        ever = np.isfinite(known_from)
        keys = np.sort(item_and_day(season[ever], known_from[ever].astype(int)))
        return count_by(keys, season[question], day)

    def news_so_far(self, day: Array, allowed: Array, records: bool) -> Array:
        """Count how often people's attributes, and if asked their track `records`, may have changed by these days."""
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
                "probability": lambda: self.value[source],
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
        """Return the forecasts that stood on these question-days.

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
        """Return the snapshot at the end of one day, for these open questions. Untimed data has one for all days."""
        today = day.max(initial=-NEVER)
        return self.view(today, self.panel(question, day, allowed), training, self.known(allowed, today))

    def many_days(self, question: Array, day: Array, allowed: Array, records: bool) -> Snapshot:
        """Return these question-days in one snapshot, which belongs to no moment and so shows nothing else."""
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
        """Return a snapshot of these panels, with all else that was known at the end of `today`."""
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
        """Return the snapshot for fits that ignore time: the known questions whole, and nothing of the others.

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
