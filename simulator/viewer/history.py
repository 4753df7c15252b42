"""What the page shows of one question, copied out of the model. Nothing here changes the model, or draws a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from simulator.markets.book import NO_ASK, Levels
from simulator.model.institution import Institution
from simulator.model.markets import Market
from simulator.model.odds import chances
from simulator.model.questions import Question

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
    beliefs = {arm.name: _beliefs(question, arm) for arm in arms}
    books: dict[str, list[Book]] = {}
    for arm in arms:
        if isinstance(arm, Market):
            books |= _books(question, arm)
    return Positions(beliefs, books)
