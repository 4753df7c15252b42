"""Market arms: traders, their income, and one venue a question in each parallel market."""

from math import nan
from statistics import fmean
from typing import TYPE_CHECKING, Any

from simulator.arrays import Array
from simulator.compiling import rule
from simulator.errors import InputError
from simulator.markets.auction import Auction
from simulator.markets.clearing import check_option
from simulator.markets.venue import Quotes, Venue
from simulator.model.forecaster import Notes, Visit
from simulator.model.institution import Institution
from simulator.model.odds import normalise
from simulator.model.questions import Question
from simulator.model.records import end_of
from simulator.model.trading import is_glance, looks_wrong
from simulator.scenario.arms import MarketArm

if TYPE_CHECKING:
    from simulator.model.tournament import TournamentModel


@rule
def as_probability(cents: float) -> float:
    """A quote as a probability, or NaN where there is none."""
    return cents / 100 if 0 < cents < 100 else nan


def as_probabilities(quotes: Quotes) -> list[float]:
    """The last price, the bid and the ask, with NaN where there is none."""
    probabilities = []
    for cents in (quotes.last, quotes.bid, quotes.ask):
        if cents is not None and not 0 <= cents <= 100:
            raise InputError(f"A quote must lie between 0 and 100 cents, not {cents}.")
        probabilities.append(as_probability(cents or 0))
    return probabilities


@rule
def moves_on(seat: int, market: int, parallel: int, running: int) -> bool:
    """Whether a merger takes the trader in this seat away from this market."""
    return seat % parallel == market and seat % running != market


def _has_bargain(venue: Venue, notes: Notes) -> bool:
    for value, quotes in zip(notes.values, venue.quotes, strict=False):
        if looks_wrong(quotes.bid, quotes.ask, value):
            return True
    return False


class Market(Institution):
    """An arm of traders. Every kind that is a `Venue` runs in one; subclass it to change the rules around the venue.

    A subclass that overrides one of `Institution`'s methods calls ``super()`` in it.

    Attributes
    ----------
    venue : type
        The class of its venues, whose settings become keys of the arm.
    venues : dict
        For each open question, the venue in each parallel market.
    running : int
        How many of those have not been merged away.

    Examples
    --------
    >>> import simulator
    >>> class Stipends(simulator.Market):
    ...     venue = simulator.Lmsr
    ...     def start_day(self, day):
    ...         super().start_day(day)
    ...         for agent in self.agents:
    ...             agent.account.cash += 100
    >>> simulator.load_scenario({"arms": {"paid": {"kind": Stipends, "liquidity": 20}}}).markets
    ['paid']
    """

    Settings = MarketArm
    venue: type[Venue] = Auction

    def __init__(self, model: "TournamentModel", name: str, settings: Any) -> None:
        super().__init__(model, name, settings)
        self.encouragement = settings.attention
        self.venues: dict[Question, list[Venue]] = {}
        self.running: int = settings.parallel
        self._granted = 0
        # The markets whose prices are to be recorded tonight.
        self._changed: set[tuple[Question, int]] = set()

    def start_season(self, season: int) -> None:
        self.running = self.settings.parallel
        self._granted = 0
        for agent in self.agents:
            agent.account.cash = agent.income(round(100 * self.settings.cash), first=True)

    def open(self, question: Question) -> None:
        settings = self._venue_settings()
        self.venues[question] = [self.venue(question.width, settings) for _ in range(self.running)]
        self._changed.update((question, market) for market in range(self.running))

    def start_day(self, day: int) -> None:
        self._pay_grants(day)
        if self._merges_on(day):
            self._merge()

    def receive(self, visit: Visit, released: Array) -> None:
        time, agent, notes, _, _, prompted = visit
        question = notes.question
        market = agent.seat % self.running
        venue = self.venues[question][market]
        days_left = question.deadline + 1 - time
        if is_glance(agent.traits, days_left, prompted, bool(notes.values)) and not _has_bargain(venue, notes):
            return
        belief = self.consider(visit, released)
        if question.quantity:
            belief = question.quantity.bin_log_odds(belief)
        venue.withdraw(agent.account)
        orders = agent.trade(visit, belief, venue)
        if orders:
            notes.orders = orders
        events = self.crowd.records.events
        names = self.model.name_numbers
        for option, buy, price, quantity in orders:
            check_option(option, question.width)
            where = time, self.model.number_of(question), option, market
            events["orders"].pending.append((*where, names[agent.name], buy, price / 100, quantity))
            for buyer, seller, paid, filled in venue.place(agent.account, option, buy, price, quantity):
                events["trades"].pending.append((*where, names[buyer], names[seller], paid / 100, filled))
        self._changed.add((question, market))

    def end_day(self, day: int) -> None:
        rows = self.crowd.records.events["prices"].pending
        for question, market in sorted(self._changed, key=lambda changed: (changed[0].number, changed[1])):
            is_merged_away = market >= self.running
            for option, quotes in zip(range(question.width), self.venues[question][market].quotes, strict=False):
                where = end_of(day), self.model.number_of(question), option, market
                rows.append((*where, *as_probabilities(quotes), is_merged_away))
        self._changed.clear()

    def close(self, question: Question, outcome: int) -> None:
        for venue in self.venues.pop(question):
            venue.settle(outcome)

    def end_season(self, season: int) -> None:
        for agent in self.agents:
            self.crowd.records.accounts.append((agent.name, season, agent.account.cash / 100))

    def submit(self, visit: Visit, forecast: list[float] | None, *, team: str | None = None) -> None:
        raise InputError("A market records prices, not forecasts.")

    def consensus(self, question: Question) -> list[float] | None:
        """Last prices, averaged over the running markets and normalised; None until every option has one.

        On a numeric question they become quantiles, and a bin with no price has even odds, held within its quotes.
        """
        running = self.venues[question][: self.running]
        prices = []
        for option in range(question.width):
            contracts = [venue.quotes[option] for venue in running]
            known = [quotes.last / 100 for quotes in contracts if quotes.last is not None]
            if not known and question.quantity:
                known = [min(max(100 / question.width, quotes.bid), quotes.ask) / 100 for quotes in contracts]
            if not known:
                return None
            prices.append(fmean(known))
        normalise(prices)
        return question.as_forecast(prices)

    def _venue_settings(self) -> Any:
        traders = self.settings.size / self.running
        mean_dollars = self.settings.cash + self.settings.grants / 2
        return self.venue.suited_to(self.settings, traders, mean_dollars)

    def _merges_on(self, day: int) -> bool:
        return day % self.model.design.questions.days == self.settings.merge_day

    def _pay_grants(self, day: int) -> None:
        season_days = self.model.design.questions.days
        elapsed = (day % season_days + 1) / season_days
        total = round(100 * self.settings.grants)
        step = round(100 * self.settings.grant_step)
        due = total if elapsed == 1 else int(total * elapsed) // step * step
        if due > self._granted:
            for agent in self.agents:
                agent.account.cash += agent.income(due - self._granted, first=False)
            self._granted = due

    def _merge(self) -> None:
        """Close the higher-numbered markets. Their traders move on; what they hold is paid as usual."""
        self.running = self.settings.merge_into
        for question, venues in self.venues.items():
            for market, venue in enumerate(venues):
                for agent in self.agents:
                    if moves_on(agent.seat, market, self.settings.parallel, self.running):
                        venue.withdraw(agent.account)
                self._changed.add((question, market))
