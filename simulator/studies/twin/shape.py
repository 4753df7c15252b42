"""What a twin copies from the data as it is, and how it is scaled."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simulator.arrays import Array
from simulator.diagnostics.facts import Facts
from simulator.diagnostics.quotes import rows_while_open
from simulator.errors import InputError
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.timeline import Timeline
from simulator.studies.twin.statistics import EARLY_AND_TRUE, Statistics

FEWEST_QUESTIONS = 10
LONGEST_SEASON = 3650
# A timed twin is scaled down to these.
MOST_QUESTIONS = 300
MOST_QUESTION_DAYS = 30_000
# People in the model visit once a day at most, so a question needs some days for them to update.
SHORTEST_MEDIAN = 14
# Fewer people than this many times a question's forecasters would no longer be sparse.
SPARSE = 4

# The search explores a stand-in crowd that is no larger than this, for speed.
FIT_PEOPLE = 300
FIT_QUESTIONS = 150
FIT_ANSWERS = 24
FIT_TRADERS = 40
FIT_TIMED_QUESTIONS = 100
FIT_TIMED_ANSWERS = 12
FIT_QUESTION_DAYS = 6_000

# Prices do not say who traded. A market alone is taken to have this many traders, each behind a few of its prices.
UNKNOWN_TRADERS = 100
PRICES_A_TRADER = 3
# On average, a prompt first forecast comes after this share of a question's life, and any other after half.
PROMPT = 0.1


@dataclass(frozen=True)
class Schedule:
    """The days for which each question was scheduled, and those of the whole season."""

    days: Array
    season: float

    def within(self, mean_days: float) -> "Schedule":
        """Quickened until it is no longer than this, or slowed until it has room for updates."""
        needed = max(self.days.mean() / mean_days, 1)
        pace = min(needed, self.median / SHORTEST_MEDIAN)
        return Schedule(self.days / pace, self.season / pace)

    @property
    def median(self) -> float:
        return max(float(np.median(self.days)), 1)


@dataclass(frozen=True)
class Shape:
    """The counts and habits that can be read straight from the data.

    `answers` and `traders` are a question's, and `unevenness` is the coefficient of variation of people's coverage.
    """

    questions: int
    forms: dict[str, float]
    schedule: Schedule | None
    closes_early: bool
    people: int = UNKNOWN_TRADERS
    answers: float = 0
    unevenness: float = 0
    rounding: float = 0
    promptness: float | None = None
    shows_crowd: bool = False
    traders: float = 0
    timed_market: bool = False
    market_maker: bool = False

    @property
    def features(self) -> set[str]:
        """What the data has, in the words of the twin's `PARAMETERS`."""
        present = {
            "poll": self.answers,
            "shown crowd": self.answers and self.shows_crowd,
            "market": self.traders,
            "times": self.schedule,
            "timed poll": self.schedule and self.answers,
            "timed market": self.timed_market,
            "market maker": self.market_maker,
            "early closing": self.closes_early,
        }
        return {feature for feature, is_present in present.items() if is_present}

    def _within(self, question_days: int) -> Self:
        """A market keeps its pace, since its facts are about single days."""
        if self.schedule is None or self.timed_market:
            return self
        return replace(self, schedule=self.schedule.within(question_days / self.questions))

    def scaled(self) -> Self:
        """People and questions shrink together, which keeps each question's forecasters and each person's questions."""
        if self.schedule is None:
            return self
        questions = min(self.questions, MOST_QUESTIONS)
        people = max(self.people * questions / self.questions, SPARSE * max(self.answers, self.traders))
        smaller = replace(self, questions=questions, people=min(round(people), self.people))
        return smaller._within(MOST_QUESTION_DAYS)

    def stand_in(self) -> Self:
        stand_in = replace(
            self,
            questions=min(self.questions, FIT_TIMED_QUESTIONS if self.schedule else FIT_QUESTIONS),
            people=self.people if self.timed_market else min(self.people, FIT_PEOPLE),
            answers=min(self.answers, FIT_TIMED_ANSWERS if self.schedule else FIT_ANSWERS),
            traders=self.traders if self.timed_market else min(self.traders, FIT_TRADERS),
            unevenness=0,
        )
        return stand_in._within(FIT_QUESTION_DAYS)

    def describe(self) -> str:
        duration = f" of a median {self.schedule.median:,.0f} days" if self.schedule else ""
        return f"{self.people:,} people and {self.questions:,} questions{duration}"


def _share(marked: Array) -> float:
    """Rounded down, so that shares never add up to more than 1."""
    return float(np.floor(1000 * marked.mean()) / 1000)


def _forms(calendar: Calendar, used: Array) -> dict[str, float]:
    several_options = np.array([len(options) > 2 for options in calendar.options[used]])
    ordered = calendar.ordered[used]
    return {"multi_option": _share(several_options & ~ordered), "ordered": _share(several_options & ordered)}


def _schedule(calendar: Calendar, used: Array) -> Schedule:
    season = calendar.last[used].max() - calendar.first[used].min() + 1
    longest = min(season, LONGEST_SEASON)
    return Schedule(np.minimum(calendar.days_scheduled[used], longest), season)


def _rounding(probabilities: Array) -> float:
    """The coarsest step on which most forecasts lie, or 0."""
    for step in (0.1, 0.05, 0.01):
        in_steps = probabilities / step
        on_a_step = abs(in_steps - np.round(in_steps)) < 1e-6
        if on_a_step.mean() > 0.8:
            return step
    return 0.0


def _promptness(timeline: Timeline, first_forecasts: Array) -> float:
    """The share of first forecasts that must be prompt, to give their mean delay."""
    calendar = timeline.calendar
    question = timeline.question[first_forecasts]
    elapsed = (timeline.time[first_forecasts] - calendar.opened[question]) / calendar.days_open[question]
    mean_delay = np.clip(elapsed.clip(0).mean(), PROMPT, 0.5)
    return float((0.5 - mean_delay) / (0.5 - PROMPT))


def _poll(timeline: Timeline, used: Array) -> dict[str, Any]:
    first_forecasts = timeline.answer_start[used[timeline.question[timeline.answer_start]]]
    _, questions_answered = np.unique(timeline.person[first_forecasts], return_counts=True)
    coverages = questions_answered / used.sum()
    coverage = coverages.mean()
    variance_by_chance = coverage * (1 - coverage) / used.sum()
    return {
        "people": len(coverages),
        "answers": float(coverages.sum()),
        "unevenness": float(np.sqrt(max(coverages.var() - variance_by_chance, 0)) / coverage),
        "promptness": _promptness(timeline, first_forecasts) if timeline.timed else None,
    }


def _market(statistics: Statistics, used: Array) -> dict[str, Any]:
    tournament = statistics.tournament
    calendar = statistics.calendar
    arm = tournament.markets[0]
    prices = rows_while_open(tournament, "prices", arm, calendar, used)
    orders = rows_while_open(tournament, "orders", arm, calendar, used)
    prices_a_question = len(prices) / max(prices["question"].nunique(), 1)
    if not statistics.has_timed_market:
        return {"traders": prices_a_question}

    has_spread = (prices["ask"] > prices["bid"]).any()
    has_posted_price = (prices["ask"] == prices["bid"]).any()
    is_auction = has_spread or (len(orders) > 0 and not has_posted_price)
    market = {"timed_market": True, "market_maker": not is_auction, "traders": prices_a_question / PRICES_A_TRADER}
    if len(orders):
        market["people"] = orders["forecaster"].nunique()
        market["traders"] = orders.groupby("question")["forecaster"].nunique().mean()
    return market


def questions_used(statistics: Statistics) -> Array:
    """Those that the statistics cover. It refuses data that is too thin for a twin."""
    tournament = statistics.tournament
    crowd = statistics.crowd
    if crowd:
        if len(crowd.panel.questions) < FEWEST_QUESTIONS or crowd.panel.sizes.mean() < 2:
            raise InputError(
                f"A twin needs {FEWEST_QUESTIONS} resolved questions or more, with 2 forecasters each on average."
            )
        return np.isin(crowd.calendar.ids, crowd.panel.questions)
    if not statistics.has_timed_market:
        raise InputError("A twin needs a poll's forecasts, or a market's prices with their times.")
    traded = Facts(tournament).daily_prices(tournament.markets[0])["question"].unique()
    if len(traded) < FEWEST_QUESTIONS:
        raise InputError(f"A twin of a market needs prices on {FEWEST_QUESTIONS} resolved questions with two options.")
    return np.isin(np.arange(len(statistics.calendar)), traded)


def shape_of(statistics: Statistics, used: Array, measured: dict[str, float], shows_crowd: bool) -> Shape:
    calendar = statistics.calendar
    crowd = statistics.crowd
    shape = Shape(
        questions=int(used.sum()),
        forms=_forms(calendar, used),
        schedule=_schedule(calendar, used) if statistics.timed else None,
        closes_early=measured.get(EARLY_AND_TRUE, 0) > 0,
        shows_crowd=shows_crowd,
    )
    if statistics.has_market:
        shape = replace(shape, **_market(statistics, used))
    if crowd:
        shape = replace(shape, rounding=_rounding(crowd.panel.entries.probability), **_poll(crowd.timeline, used))
    return shape
