"""The tournament's model, with a memory of every question, for a page that reads it as it runs.

Another thread steps the model. Copying a question's history out of it changes nothing, and draws no random number.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simulator._utils.errors import InputError
from simulator.model.institutions import Institution, Market
from simulator.model.markets.exchange import NO_ASK, Levels
from simulator.model.posteriors import chances
from simulator.model.questions import Question
from simulator.model.scenario.schema import Scenario
from simulator.model.tournament import TournamentModel
from simulator.viewer.sliders import sliders_for

# A probability an option (just one on a yes/no question), or a numeric question's quantiles.
Forecast = list[float]


class Day(NamedTuple):
    """The forecasts at the end of a day, which is numbered from 1. An arm that has none yet is left out."""

    number: int
    oracle: Forecast
    arms: dict[str, Forecast]


class Book(NamedTuple):
    """One contract's resting orders and last price, in cents."""

    bids: Levels
    asks: Levels
    last: float | None


class Positions(NamedTuple):
    """Each arm's members' latest beliefs, and each market's book for every contract."""

    beliefs: dict[str, list[Forecast]]
    books: dict[str, list[Book]]


@dataclass(frozen=True, eq=False)
class History:
    """A question's days so far, and where people stood on the last of them. `outcome` is None while it is open."""

    question: Question
    days: list[Day]
    positions: Positions
    outcome: int | None

    @property
    def today(self) -> Day:
        return self.days[-1]


def _beliefs(question: Question, arm: Institution) -> list[Forecast]:
    as_forecast = question.quantity.quantiles if question.quantity else chances
    return [as_forecast(belief) for belief in arm.crowd.agenda.beliefs(question).values()]


def _books(question: Question, arm: Market) -> dict[str, list[Book]]:
    books = {}
    for number, venue in enumerate(arm.venues[question][: arm.running], 1):
        name = f"{arm.name}, market {number}" if arm.settings.parallel > 1 else arm.name
        books[name] = [Book(*quotes.depth(levels=NO_ASK), quotes.last) for quotes in venue.quotes]
    return books


def positions_on(question: Question, arms: Sequence[Institution]) -> Positions:
    """Where people and books stand on one question now."""
    beliefs = {arm.name: _beliefs(question, arm) for arm in arms}
    books: dict[str, list[Book]] = {}
    for arm in arms:
        if isinstance(arm, Market):
            books |= _books(question, arm)
    return Positions(beliefs, books)


class WatchedModel(TournamentModel):
    """The tournament's model, which also keeps each question's history.

    Mesa's Reset makes one from `original` and every slider's value, by dotted key. It needs the name `kwargs`.

    Attributes
    ----------
    changes : dict
        The settings that differ from the original's.
    failure : str
        Why it cannot go on, if the settings contradict each other or a user's class has failed.
    lock
        Hold it to read the model between days.
    drawing
        The lock that the page holds while it is drawn.
    """

    def __init__(self, original: Scenario, **kwargs: Any) -> None:
        # Later releases of Mesa add keywords of their own, so only the sliders' are read.
        moved = [slider.key for slider in sliders_for(original) if kwargs.get(slider.key, slider.value) != slider.value]
        self.changes = {key: kwargs[key] for key in moved}
        self.failure = ""
        self.lock = threading.RLock()
        self.drawing = threading.Lock()
        self._days: dict[Question, list[Day]] = defaultdict(list)
        self._last_positions: dict[Question, Positions] = {}
        try:
            super().__init__(original, replicate=1, collect=False, **self.changes)
        except InputError as error:
            super().__init__(original, replicate=1, collect=False)
            self._fail(f"These settings cannot run. Change them, and press Reset. {error}")
        # Mesa wraps `step` in a clock that two threads must not turn at once, so the lock goes around that too.
        self._mesas_step = self.step
        self.step = self._step_in_turn  # type: ignore[method-assign]

    @property
    def last_day(self) -> int:
        return self.design.seasons * self.design.questions.days

    @property
    def is_finished(self) -> bool:
        return self.day == self.last_day and not self.failure

    def _step_in_turn(self) -> None:
        # The page starts its drawing again at each new day, and would never finish if the days did not wait.
        with self.drawing:
            pass
        with self.lock:
            if not self.running:
                return
            try:
                self._mesas_step()
                for question in self.open_questions:
                    self._note_day(question)
            except InputError as error:
                self._fail(f"The tournament has stopped. {error}")

    def before_close(self, question: Question) -> None:
        self._note_day(question)
        self._last_positions[question] = positions_on(question, self.started_arms())

    def asked(self) -> list[Question]:
        """The questions that have had a day, in the order in which they opened."""
        with self.lock:
            return sorted(self._days, key=lambda question: (question.opened, question.name))

    def history(self, question: Question) -> History:
        with self.lock:
            positions = self._last_positions.get(question) or positions_on(question, self.started_arms())
            return History(question, list(self._days[question]), positions, self.outcomes.get(question))

    def _note_day(self, question: Question) -> None:
        forecasts = {}
        for arm in self.started_arms():
            with self._within(arm.name):
                forecast = arm.consensus(question)
            if forecast:
                forecasts[arm.name] = list(forecast)
        released = question.release <= question.today
        self._days[question].append(Day(question.today + 1, question.exact_forecast(released), forecasts))

    def _fail(self, reason: str) -> None:
        self.failure = reason
        self.running = False
