"""The agent. Its steps are `look`, `believe`, and then `report` in a poll or `trade` in a market."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from operator import sub
from typing import Any, NamedTuple

import mesa
import numpy as np

from simulator.arrays import Array
from simulator.markets.accounts import Account
from simulator.markets.venue import Venue
from simulator.model.odds import chances, logit, normalised, sigmoid
from simulator.model.questions import Question
from simulator.model.streams import Streams

# A trader of no trading skill misprices by this standard deviation, in log-odds.
SLIP = 0.3
# A trader of full trading skill bids this many cents below their value.
MARGIN = 2.0


class Traits(NamedTuple):
    """One person's draws of the population's traits."""

    skill: float
    calibration: float
    bias: float
    noise: float
    susceptibility: float
    coverage: float
    activity: float
    anchoring: float
    threshold: float
    attrition: float
    rounding: float
    conformity: float
    risk_aversion: float
    trading_skill: float
    impatience: float
    time_sense: float = 1.0


class LimitOrder(NamedTuple):
    """An offer to buy or sell contracts, each of which pays 100 cents if its option comes true.

    Attributes
    ----------
    option : int
        The option's index; 0 on a yes/no question.
    buy : bool
    price : int
        The worst price to accept, from 1 to 99 cents.
    quantity : int

    Examples
    --------
    >>> from simulator import LimitOrder
    >>> LimitOrder(0, buy=True, price=60, quantity=5)
    LimitOrder(option=0, buy=True, price=60, quantity=5)
    """

    option: int
    buy: bool
    price: int
    quantity: int


@dataclass(slots=True, eq=False)
class Notes:
    """What one person has on one question. `seen`, `findable` and `tells` are masks over its pieces."""

    question: Question
    findable: Array
    tells: Array
    seen: Array
    belief: list[float] | None = None
    forecast: list[float] | None = None
    orders: Sequence[LimitOrder] = ()
    last_visit: float = -1.0


class Visit(NamedTuple):
    """One look at a question, with its luck drawn beforehand.

    Attributes
    ----------
    time : float
        Days since the first season began.
    agent : Forecaster
    notes
        What the agent has on the `question`: the pieces `seen`, and its last `belief`, `forecast` and `orders`.
    error : list of float
        The error in log-odds on each option, with bias and lure included.
    slip : float
        A standard normal draw.
    prompted : bool
        Whether it happens only if a teammate has news.

    Examples
    --------
    >>> from simulator import Forecaster, Visit
    >>> class LastMinute(Forecaster):
    ...     def report(self, visit: Visit, belief):
    ...         days_left = visit.notes.question.deadline + 1 - visit.time
    ...         return super().report(visit, belief) if days_left < 7 else None
    """

    time: float
    agent: "Forecaster"
    notes: Notes
    error: list[float]
    slip: float
    prompted: bool


class Resolution(NamedTuple):
    """How a question resolved, with what one agent had last said of it.

    Attributes
    ----------
    question : Question
    outcome : int
        The index, in ``question.options``, of what came true. Yes is 0.
    belief : list of float or None
        In log-odds. None if the agent never looked at the question.
    forecast : list of float or None
        Its standing forecast, in a poll.
    orders : sequence of LimitOrder
        The last that it placed, in a market.

    Examples
    --------
    >>> from simulator import Forecaster, Resolution
    >>> class KeepsScore(Forecaster):
    ...     loss = 0.0
    ...     def on_resolved(self, resolution: Resolution):
    ...         if resolution.forecast:
    ...             self.loss += resolution.question.brier(resolution.forecast, resolution.outcome)
    """

    question: Question
    outcome: int
    belief: list[float] | None = None
    forecast: list[float] | None = None
    orders: Sequence[LimitOrder] = ()


class Forecaster(mesa.Agent):
    """A person in a tournament. Subclass it, override any step, and give the class as `population.agent`.

    A visit runs `look` and `believe`; then `lean`, `report` and `report_extra` in a poll, or `trade` in a market.
    Beliefs are lists of log-odds: of yes, or of each of several options. A nested class `Settings` declares the keys
    that a scenario may give under `population.settings`.

    Attributes
    ----------
    name, arm : str
    traits
        This person's `skill`, `noise` and so on.
    settings
        The checked values of the keys in `Settings`.
    account : Account
    dice : numpy.random.Generator

    Examples
    --------
    >>> import simulator
    >>> class Timid(simulator.Forecaster):
    ...     class Settings:
    ...         shrink: float = 0.5
    ...     def believe(self, visit):
    ...         return [(1 - self.settings.shrink) * z for z in super().believe(visit)]
    >>> people = {"agent": Timid, "settings": {"shrink": 1}}
    >>> questions = {"count": 3, "one_shot": True, "ordered": 0, "multi_option": 0}
    >>> tournament, _ = simulator.simulate({"population": people, "questions": questions})
    >>> tournament.forecasts["probability"].unique()
    array([0.5])
    """

    arm: str
    settings: Any

    def __init__(self, model: mesa.Model, name: str, traits: Traits, streams: Streams) -> None:
        super().__init__(model)
        self.name = name
        self.traits = traits
        self.account = Account(name)
        self.seat = 0
        self._streams = streams

    @cached_property
    def dice(self) -> np.random.Generator:
        """This person's own random stream, for subclasses that need more luck than a visit holds."""
        return self._streams("dice", self.name)

    def start_season(self) -> None:
        """Called before each season's first day."""

    def on_resolved(self, resolution: Resolution) -> None:
        """Called after each question has closed and been paid out, whether or not this person took it up."""

    def income(self, cents: int, first: bool) -> int:
        """How much of a market's payment, the season's first or a later one, reaches the account."""
        return cents

    def look(self, visit: Visit, released: Array) -> None:
        """Find evidence among the pieces released so far."""
        visit.notes.seen |= visit.notes.findable & released

    def believe(self, visit: Visit) -> list[float]:
        """Weigh the evidence seen, imperfectly, and stay anchored to the last belief."""
        notes = visit.notes
        slope = self.traits.calibration
        anchor = self.traits.anchoring
        last = notes.belief
        question = notes.question
        # Some allow for only a part of the time that has run out.
        day = question.opened + self.traits.time_sense * (question.today - question.opened)
        posterior = question.posterior(notes.seen, day=day)
        belief = []
        for option, error in enumerate(visit.error):
            fresh = slope * logit(posterior[option]) + error
            belief.append(fresh if last is None else fresh + anchor * (last[option] - fresh))
        return belief

    def deference(self, visit: Visit) -> float:
        """The weight to give a price or others' forecasts. The less one has seen, the more one defers."""
        conformity = self.traits.conformity
        if not conformity:
            return 0.0
        notes = visit.notes
        known = notes.question.share_known(notes.seen)
        theirs = conformity * (1 - known)
        own = (1 - conformity) * known
        return theirs / (theirs + own)

    def lean(self, visit: Visit, belief: list[float], others: list[float], herding: float) -> list[float]:
        """Move toward the probabilities that others have reported, held between 1% and 99%."""
        weight = min(1.0, herding * self.deference(visit))
        leaning = []
        for option, p in enumerate(others):
            if p < 0.01:
                p = 0.01
            elif p > 0.99:
                p = 0.99
            own = belief[option]
            leaning.append(own + weight * (logit(p) - own))
        return leaning

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        """The probabilities to submit, or None to let the last forecast stand."""
        forecast = chances(belief)
        last = visit.notes.forecast
        if last:
            largest_change = max(map(abs, map(sub, forecast, last)))
            if largest_change < self.traits.threshold:
                return None
        rounding = self.traits.rounding
        if not rounding:
            return forecast
        steps = round(1 / rounding)
        for option, p in enumerate(forecast):
            forecast[option] = round(p * steps) / steps
        return normalised(forecast)

    def report_extra(self, visit: Visit, forecast: list[float]) -> Mapping[str, Any] | None:
        """Further fields to submit, by name: each a number, a text, or a list as long as the forecast."""
        return None

    def trade(self, visit: Visit, belief: list[float], venue: Venue) -> list[LimitOrder]:
        """Blend belief with price, and back the difference with a share of the Kelly stake."""
        traits = self.traits
        account = self.account
        question = visit.notes.question
        discount = 1 + traits.impatience * (question.deadline + 1 - visit.time) / 365
        slip = SLIP * (1 - traits.trading_skill) * visit.slip
        deference = self.deference(visit)
        if not question.binary:
            belief = [logit(p) for p in chances(belief)]
        orders = []
        for option, quotes in enumerate(venue.quotes):
            z = belief[option]
            price = quotes.last
            if price is not None:
                z += deference * (logit(price / 100) - z)
            value = 100 * sigmoid(z + slip)
            held = venue.position(account, option).contracts
            buy = value > (quotes.bid + quotes.ask) / 2
            if buy:
                offer = quotes.ask
            else:
                # A sale is a purchase of the opposite.
                value = 100 - value
                offer = 100 - quotes.bid
                held = -held
            limit = min(int(value / discount - MARGIN * traits.trading_skill), 99)
            if limit < 1:
                continue
            cost = min(limit, offer)
            kelly = (value - cost) / (100 - cost)
            quantity = ceil(account.cash * kelly / (traits.risk_aversion * cost * len(belief))) - held
            if quantity > 0:
                orders.append(LimitOrder(option, buy, limit if buy else 100 - limit, quantity))
        return orders
