"""Questions as arrays, with the days on which each is open. Times are days since 1970."""

import re
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from simulator.aggregators.snapshot import OpenedQuestions
from simulator.arrays import Array, ratio
from simulator.data.closes import closing_days
from simulator.data.columns import ACTIVITY
from simulator.data.numeric import Limits
from simulator.data.numeric_questions import quantities, stated_limits
from simulator.data.ranges import types_with_ranges
from simulator.data.tournament import Tournament, closing
from simulator.errors import InputError
from simulator.spelling import option

# Days lie well within this of zero.
NEVER = 10**7
# The day of whatever has no time.
ALWAYS = -NEVER + 1
_BEFORE_THE_CLOSE = re.compile(r"(?P<count>\d+) ?(?P<unit>d|days?|w|weeks?)")


def item_and_day(item: Array, day: Array | int) -> Array:
    """One number that sorts by item, and then by day."""
    return item * 2 * NEVER + day


def in_days(times: pd.Series) -> Array:
    return (times.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def as_dates(days: Array) -> Array:
    return days.astype("datetime64[D]").astype("datetime64[us]")


def day_of(text: str) -> int | None:
    """The day of a date written as 2024-06-30; None for anything else."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return int(np.datetime64(text, "D").astype(int))
    return None


def parse_day(text: str) -> int:
    day = day_of(text)
    if day is None:
        raise InputError(
            f"{option('as_of', text)}: give a date as 2024-06-30 or, when scoring, days before the close (7d) or final."
        )
    return day


def days_back(as_of: str) -> int | None:
    """The days in `7d`, `2w` or `final`; None for anything else."""
    if as_of == "final":
        return 0
    match = _BEFORE_THE_CLOSE.fullmatch(as_of)
    if not match:
        return None
    days_in_unit = 7 if match["unit"].startswith("w") else 1
    return int(match["count"]) * days_in_unit


def _first_and_last_activity(tournament: Tournament) -> tuple[Array, Array]:
    earliest, latest = np.full((2, len(tournament.questions)), np.nan)
    for name in ACTIVITY:
        table = getattr(tournament, name)
        if len(table):
            question, _ = tournament.locate(table)
            time = in_days(table["time"])
            np.fmin.at(earliest, question, time)
            np.fmax.at(latest, question, time)
    return earliest, latest


def _closing_days(tournament: Tournament, undated: Array) -> Array:
    """The last day of each of the `undated` questions, going by its forecasts; NaN for the others."""
    ids = tournament.questions["question"]
    if not undated.any():
        return np.full(len(ids), np.nan)
    tables = {name: getattr(tournament, name) for name in ACTIVITY}
    events = {name: table[table["question"].isin(ids[undated])] for name, table in tables.items()}
    return in_days(closing_days(events).reindex(ids))


def _first_forecasts(tournament: Tournament) -> Array:
    """The mean chance of each question's first option on the first day with a forecast or a price."""
    parts = []
    for name, column in (("forecasts", "probability"), ("aggregates", "probability"), ("prices", "price")):
        table = getattr(tournament, name)
        question, option = tournament.locate(table)
        day, chance = np.floor(in_days(table["time"])), table[column].to_numpy()
        counts = (option == 0) & ~np.isnan(day + chance)
        parts.append((question[counts], day[counts], chance[counts]))
    question, day, chance = map(np.concatenate, zip(*parts, strict=True))

    first_day = np.full(len(tournament.questions), np.inf)
    np.minimum.at(first_day, question, day)
    on_first_day = day == first_day[question]
    totals = np.bincount(question, chance * on_first_day, len(first_day))
    return ratio(totals, np.bincount(question, on_first_day, len(first_day)))


def _last_day_before(moments: Array) -> Array:
    return np.ceil(moments) - 1


class Calendar:
    """Each question is open from day `first` to day `last`. Untimed data has the one day 0.

    `as_of` is that of the settings. Forecasts that come after it have no say in a numeric question's range.
    """

    def __init__(self, tournament: Tournament, as_of: str | None = None) -> None:
        questions = tournament.questions
        self._tournament = tournament
        self._as_of = (as_of or "").strip().lower()
        self.origin = tournament.origin
        self.ids = questions["question"].to_numpy(object)
        self.options = questions["options"].to_numpy(object)
        self.numeric = tournament.numeric
        self.stated_types = tournament.types
        self.widths = tournament.widths
        self.ordered = questions["ordered"].to_numpy()
        self.weight = questions["weight"].to_numpy()
        self.season = questions["season"].to_numpy()
        self.group_names = questions["group"].to_numpy(object)
        self.group, _ = pd.factorize(self.group_names, sort=True)

        self.outcome_names = questions["outcome"].to_numpy(object, na_value=None)
        self.is_resolved = pd.notna(self.outcome_names)
        # Which option came true. A numeric question has a `quantity` instead.
        triples = zip(self.options, self.outcome_names, self.is_resolved & ~self.numeric, strict=True)
        self.outcome = np.array([options.index(name) if has_one else -1 for options, name, has_one in triples])
        self.quantity = np.full(len(questions), np.nan)
        if self.numeric.any():
            self.quantity = tournament.on_scale(quantities(questions), np.arange(len(questions)))
        self.voided = questions["voided"].to_numpy()

        earliest, latest = _first_and_last_activity(tournament)
        was_active = np.isfinite(latest)
        self.timed = bool(was_active.any())
        self.end = int(np.nanmax(latest)) if self.timed else 0

        stated_opening = in_days(questions["opened"])
        self.opened = np.where(np.isnan(stated_opening), np.floor(earliest), stated_opening)
        self.deadline = in_days(questions["deadline"])
        self.closed = in_days(closing(questions))
        lacks_close = self.is_resolved & np.isnan(self.closed) & was_active
        # As of a date, only later rows could say whether such a question had closed. So it counts as still open.
        date = day_of(self._as_of)
        self.has_inferred_close = lacks_close & (date is None)
        self.undated = int(lacks_close.sum())

        first = np.floor(np.nan_to_num(self.opened, nan=self.end))
        inferred = _closing_days(tournament, lacks_close) if date is None else np.fmax(np.floor(latest), date)
        last_if_undated = np.where(lacks_close, inferred, self.end)
        last = np.where(np.isnan(self.closed), last_if_undated, _last_day_before(self.closed))
        untimed = np.zeros(len(questions), int)
        self.first = first.astype(int) if self.timed else untimed
        self.last = np.maximum(first, last).astype(int) if self.timed else untimed

        # A closing date that comes after the outcome was known can only be the scheduled one.
        stated_close, stated_resolution = in_days(questions["closed"]), in_days(questions["resolved"])
        cut_short = stated_close > self.closed
        schedule = np.where(np.isnan(self.deadline) & cut_short, stated_close, self.deadline)
        self.has_schedule = np.isfinite(schedule)
        self.days_open = self.last - self.first + 1
        self.days_scheduled = np.fmax(self.days_open, _last_day_before(schedule) - self.first + 1)

        # A date question that closes when its date comes is as long as its outcome says.
        self.closed_on_its_date = (questions["scale"] == "date").to_numpy() & (abs(self.quantity - self.last) <= 2)
        self.has_deadline_only = np.isnan(stated_close) & np.isnan(stated_resolution) & self.has_schedule
        self.quiet_days = self.last - np.floor(latest)

        # An outcome is known from the start of the day after it resolved.
        resolved = np.where(lacks_close, np.floor(latest) + 1, stated_resolution)
        self.known_from = np.where(self.is_resolved, np.fmax(self.last + 1, np.ceil(resolved)), np.inf)

        # The data was put together no earlier than this. A deadline beyond it has not passed.
        settled = np.fmax(self.closed, resolved)[self.is_resolved & ~lacks_close]
        moments = np.concatenate([latest, settled])
        self.horizon = np.nanmax(moments) + 1 if np.isfinite(moments).any() else np.inf

    def __len__(self) -> int:
        return len(self.ids)

    def outcomes(self, question: Array, option: Array) -> Array:
        """What someone who knew would have forecast on these rows: 1 or 0, or the quantity."""
        came_true = (option == self.outcome[question]).astype(float)
        return np.where(self.numeric[question], self.quantity[question], came_true) if self.numeric.any() else came_true

    @cached_property
    def types(self) -> Array:
        """The questions' types, for scoring. A range can rest on later days, so open questions show `stated_types`."""
        return types_with_ranges(self._tournament, self.first, self._last_scored())

    def _last_scored(self) -> Array:
        if not self._as_of:
            return self.last
        days_before = days_back(self._as_of)
        return np.minimum(self.last, parse_day(self._as_of)) if days_before is None else self.last - days_before

    @cached_property
    def first_forecast(self) -> Array:
        return _first_forecasts(self._tournament)

    @cached_property
    def has_even_odds(self) -> Array:
        """A number's are spread over its range. One that is not stated comes from forecasts, and so from later days."""
        stated = Limits(*stated_limits(self._tournament.questions).T)
        return ~self.numeric | np.isfinite(stated.low)

    def facts(self, shown: Array, known: Array) -> OpenedQuestions:
        """The `shown` questions, with the outcomes of the `known` ones."""
        return OpenedQuestions(
            question=self.ids[shown],
            options=self.options[shown],
            ordered=self.ordered[shown],
            season=self.season[shown],
            group=self.group_names[shown],
            opened=self.opened[shown],
            deadline=self.deadline[shown],
            outcome=np.where(known, self.outcome_names, None)[shown],
        )
