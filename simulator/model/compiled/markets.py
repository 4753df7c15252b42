"""A day of `Market`, with any of the three built-in venues, as one compiled loop."""

from typing import Any, NamedTuple

import numpy as np

from simulator._utils.arrays import Array, starts_of
from simulator._utils.compiling import Compiled, row_type, rule
from simulator.model import judgement
from simulator.model.compiled.minds import FORECASTER, MANIPULATOR, CompiledAgenda, Minds, believe, look
from simulator.model.forecaster import Forecaster, pushing_order, random_order
from simulator.model.institutions import Market, as_probability, moves_on
from simulator.model.markets.accounts import PAYOUT
from simulator.model.markets.auction import Auction, makers_cash, makers_rung, place_in_auction, withdraw_orders
from simulator.model.markets.exchange import (
    MAKERS_ACCOUNT,
    Exchange,
    Listing,
    holding_of,
    move_price,
    open_listing,
    pay_holder,
)
from simulator.model.markets.lmsr import Lmsr, lmsr_prices, place_with_lmsr
from simulator.model.markets.parimutuel import Parimutuel, pay_winnings, place_in_pool, start_pool
from simulator.model.markets.venue import CompiledClearingHouse
from simulator.model.posteriors import chances_given
from simulator.model.questions import Question, Season
from simulator.model.records import end_of
from simulator.model.scenario.schema import MAX_BINS
from simulator.model.trading import Quote, is_glance, looks_wrong, make_coherent, order_for, value_of

AUCTION, LMSR, PARIMUTUEL = range(3)
_KINDS = {Auction: AUCTION, Lmsr: LMSR, Parimutuel: PARIMUTUEL}
_ORDER = row_type(option=int, buy=bool, price=int, quantity=int)
# A venue's states. A changed one has its prices recorded tonight.
_SHUT, _OPEN, _CHANGED = range(3)


class _Market(NamedTuple):
    """What a market arm has besides its people's minds and its exchange. Person n has account n + 1."""

    kind: int
    # Each question has this many listings in a row, and each listing a state.
    parallel: int
    states: Array
    # By visitor, what they last thought each contract worth.
    values: Array
    # By question, its base rates today.
    base_rates: Array
    # By account, its number in the model's names.
    names: Array
    # Room for one visit's orders.
    orders: Array
    target: float
    first_question: int


class _Opening(NamedTuple):
    """The settings with which a venue opens. Each kind reads its own."""

    makers_contracts: int = 0
    makers_step: int = 0
    liquidity: float = 0.0
    house_stake: float = 0.0


@Compiled
def _open(exchange: Exchange, kind: int, numbers: Array, first_sides: Array, contracts: int, opening: _Opening) -> None:
    """The `__init__` of each kind of venue, for these listings."""
    for number in numbers:
        open_listing(exchange, number, first_sides[number], contracts, kind == AUCTION)
        listing = exchange.listings[number]
        listing.liquidity = opening.liquidity
        start_pool(exchange, listing, opening.house_stake)
        if not opening.makers_contracts:
            continue
        exchange.accounts[MAKERS_ACCOUNT].cash = makers_cash(listing, opening.makers_contracts)
        for price in range(1, 100):
            has_order, buy = makers_rung(listing, opening.makers_step, price)
            if has_order:
                for option in range(contracts):
                    place_in_auction(exchange, listing, MAKERS_ACCOUNT, option, buy, price, opening.makers_contracts)


@Compiled
def _settle(exchange: Exchange, kind: int, numbers: Array, outcome: int) -> None:
    """The `settle` of each kind of venue, for these listings."""
    for trader in range(len(exchange.accounts)):
        for number in numbers:
            if not exchange.first_holdings[trader, number]:
                continue
            listing = exchange.listings[number]
            if kind == PARIMUTUEL:
                pay_winnings(exchange, listing, trader, outcome)
            withdraw_orders(exchange, listing, trader)
            pay_holder(exchange, listing, trader, outcome)


@rule
def _quote(exchange: Exchange, kind: int, number: int) -> Quote:
    side = exchange.sides[number]
    if kind == AUCTION:
        book = exchange.books[number]
        return Quote(float(book.bid), float(book.ask), side.last, side.has_traded)
    return Quote(side.last, side.last, side.last, side.has_traded)


@rule
def _has_bargain(exchange: Exchange, kind: int, listing: Listing, values: Array) -> bool:
    for option, value in enumerate(values):
        quote = _quote(exchange, kind, listing.first_side + option)
        if looks_wrong(quote.bid, quote.ask, value):
            return True
    return False


@rule
def _keep(order: Any, row: Any) -> int:
    """Copy an order to a row, and return the number of orders that this makes: 0 or 1."""
    row.option = order.option
    row.buy = order.buy
    row.price = order.price
    row.quantity = order.quantity
    return int(order.quantity > 0)


@rule
def _trade(
    exchange: Exchange, minds: Minds, market: _Market, listing: Listing, visit: Any, belief: Array, known: float
) -> int:
    """`Forecaster.trade`. Fill in the market's `orders`, and return their number."""
    visitor = minds.visitors[visit.visitor]
    question = minds.questions[visitor.question]
    person = minds.people[visitor.person]
    trader = visitor.person + 1
    days_left = question.deadline + 1 - visit.time
    deference = judgement.deference(person.traits, known)
    cash = exchange.accounts[trader].cash / listing.contracts
    log_odds = minds.scratch.log_odds[: listing.contracts]
    judgement.log_odds_of_options(question, belief, log_odds)
    make_coherent(log_odds)
    base_rates = market.base_rates[visitor.question, : listing.contracts]
    if question.by_date:
        no_evidence = minds.scratch.sums[:1]
        no_evidence[0] = 0.0
        chances_given(question, no_evidence, 1.0, float(question.today), base_rates)
    orders = 0
    for option, z in enumerate(log_odds):
        quote = _quote(exchange, market.kind, listing.first_side + option)
        base_rate = judgement.felt_base_rate(person.traits, question, option, base_rates[option])
        value = value_of(person, z, quote, base_rate, known, deference, visit.slip)
        market.values[visit.visitor, option] = value
        held = holding_of(exchange, listing, trader, option).contracts
        orders += _keep(order_for(person.traits, option, quote, value, cash, held, days_left), market.orders[orders])
    minds.notes[visit.visitor].valued = listing.contracts
    return orders


@rule
def _reprice(exchange: Exchange, listing: Listing, prices: Array) -> None:
    """The end of `Lmsr.place`."""
    first = listing.first_side
    lmsr_prices(exchange.sold[first : first + listing.sides], listing.liquidity, prices)
    for option in range(listing.contracts):
        move_price(exchange, first + option, PAYOUT * prices[option])


@rule
def _locate(row: Any, market: _Market, listing: Listing, time: float, option: int) -> None:
    """Fill in the fields that all of a market's records have."""
    row.time = time
    row.question = market.first_question + listing.number // market.parallel
    row.option = option
    row.market = listing.number % market.parallel


@rule
def _merge(exchange: Exchange, people: Array, market: _Market, running: int) -> None:
    """`Market._merge`."""
    for number in range(len(market.states)):
        if market.states[number] == _SHUT:
            continue
        market.states[number] = _CHANGED
        for place, person in enumerate(people):
            if moves_on(person.seat, number % market.parallel, market.parallel, running):
                withdraw_orders(exchange, exchange.listings[number], place + 1)


@rule
def _record_prices(exchange: Exchange, market: _Market, day: int, running: int, rows: Array) -> int:
    """`Market.end_day`. Return the number of rows written."""
    written = 0
    for number in range(len(market.states)):
        if market.states[number] != _CHANGED:
            continue
        market.states[number] = _OPEN
        listing = exchange.listings[number]
        for option in range(listing.contracts):
            quote = _quote(exchange, market.kind, listing.first_side + option)
            row = rows[written]
            written += 1
            _locate(row, market, listing, end_of(day), option)
            row.price = as_probability(quote.last)
            row.bid = as_probability(quote.bid)
            row.ask = as_probability(quote.ask)
            row.withdrawn = row.market >= running
    return written


class _Day(NamedTuple):
    """One day's circumstances, and blank rows for its records."""

    number: int
    questions_left: int
    running: int
    merges: bool
    orders: Array
    trades: Array
    prices: Array


@Compiled
def _run_day(exchange: Exchange, minds: Minds, market: _Market, visits: Array, day: _Day) -> tuple[int, int, int]:
    """`Market.receive` for each visit, and the day's start and end. Return the numbers of orders, trades and prices."""
    if day.merges:
        _merge(exchange, minds.people, market, day.running)
    orders_made = 0
    trades_made = 0
    for visit in visits:
        visitor = minds.visitors[visit.visitor]
        question = minds.questions[visitor.question]
        if question.is_closed:
            continue
        person = minds.people[visitor.person]
        trader = visitor.person + 1
        listing = exchange.listings[visitor.question * market.parallel + person.seat % day.running]
        values = market.values[visit.visitor, : minds.notes[visit.visitor].valued]
        only_glances = is_glance(person.traits, question.deadline + 1 - visit.time, visit.prompted, len(values) > 0)
        if only_glances and not _has_bargain(exchange, market.kind, listing, values):
            continue
        look(minds, visit, day.number)
        belief = minds.scratch.belief[: question.belief_length]
        known = believe(minds, visit, belief)
        withdraw_orders(exchange, listing, trader)

        if person.kind == FORECASTER:
            orders = _trade(exchange, minds, market, listing, visit, belief, known)
        elif person.kind == MANIPULATOR:
            quote = _quote(exchange, market.kind, listing.first_side)
            orders = _keep(pushing_order(person, quote, market.target, day.questions_left), market.orders[0])
        else:
            orders = _keep(random_order(listing.contracts, visit.slip), market.orders[0])

        for order in market.orders[:orders]:
            row = day.orders[orders_made]
            orders_made += 1
            _locate(row, market, listing, visit.time, order.option)
            row.forecaster = person.name
            row.buy = order.buy
            row.price = order.price / 100
            row.quantity = order.quantity
            if market.kind == AUCTION:
                place_in_auction(exchange, listing, trader, order.option, order.buy, order.price, order.quantity)
            elif market.kind == LMSR:
                place_with_lmsr(exchange, listing, trader, order.option, order.buy, order.price, order.quantity)
                if exchange.counts.deals:
                    _reprice(exchange, listing, minds.scratch.posterior[: listing.sides])
            else:
                place_in_pool(exchange, listing, trader, order.option, order.buy, order.price, order.quantity)
            for deal in exchange.deals[: exchange.counts.deals]:
                trade = day.trades[trades_made]
                trades_made += 1
                _locate(trade, market, listing, visit.time, order.option)
                trade.buyer = market.names[deal.buyer]
                trade.seller = market.names[deal.seller]
                trade.price = deal.price / 100
                trade.quantity = deal.quantity
            exchange.counts.deals = 0
        market.states[listing.number] = _CHANGED
    return orders_made, trades_made, _record_prices(exchange, market, day.number, day.running, day.prices)


def _opening(kind: int, settings: Any) -> _Opening:
    if kind == AUCTION:
        return _Opening(settings.market_maker.contracts, settings.market_maker.step)
    if kind == LMSR:
        return _Opening(liquidity=float(settings.liquidity))
    return _Opening(house_stake=float(settings.house_stake))


class CompiledMarket(CompiledAgenda):
    """The agenda of a built-in market with built-in agents. The arm's `venues` read and write its arrays."""

    arm: Market

    def __init__(self, arm: Market, season: Season) -> None:
        super().__init__(arm, season)
        parallel = arm.settings.parallel
        widest = season.widest("width")
        sides = np.repeat(np.maximum(season.evidence.questions["width"], 2), parallel)
        self._first_sides = starts_of(sides)
        self.house = CompiledClearingHouse([agent.account for agent in self.agents], len(sides), sides.sum(), widest)
        self.market = _Market(
            kind=_KINDS[arm.venue],
            parallel=parallel,
            states=np.full(len(sides), _SHUT, np.int8),
            values=np.zeros((len(self.plan.visitors), widest)),
            base_rates=np.zeros((len(season.questions), widest)),
            names=np.zeros(0, int),
            orders=np.zeros(MAX_BINS, _ORDER),
            target=float(arm.model.design.manipulators.target),
            first_question=season.first,
        )
        self._open_contracts = 0

    def _listings(self, question: Question, count: int) -> Array:
        first = question.number * self.market.parallel
        return np.arange(first, first + count)

    def open(self, question: Question) -> None:
        arm = self.arm
        settings = arm._venue_settings()
        opening = _opening(self.market.kind, settings)
        numbers = self._listings(question, arm.running)
        contracts = len(numbers) * question.width
        rungs = 100 * contracts if opening.makers_contracts else 0
        self.house.run(_open, rungs, self.market.kind, numbers, self._first_sides, question.width, opening)
        self.market.states[numbers] = _CHANGED
        self.market.base_rates[question.number, : question.width] = question.base_rates
        self._open_contracts += contracts
        arm.venues[question] = []
        for number in numbers.tolist():
            first_side = self._first_sides.item(number)
            sides = range(first_side, first_side + question.width)
            arm.venues[question].append(arm.venue._kept_by(self.house, number, sides, settings))

    def run_day(self, day: int) -> None:
        arm = self.arm
        arm._pay_grants(day)
        merges = arm._merges_on(day)
        if merges:
            arm.running = arm.settings.merge_into
        accounts = self.house.exchange.accounts
        if len(accounts) > len(self.market.names):
            self.market = self.market._replace(names=np.array([arm.model.name_numbers[each.name] for each in accounts]))

        visits = self.visits_on(day)
        most_orders = len(visits) * self.house.widest
        # Each trade uses up an order, of today or of earlier.
        most_rows = most_orders, most_orders + self.house.orders_so_far(), self._open_contracts
        logs = [arm.crowd.records.events[name] for name in ("orders", "trades", "prices")]
        blank = [log.room_for(rows) for log, rows in zip(logs, most_rows, strict=True)]
        today = _Day(day, arm.model.questions_left(), arm.running, merges, *blank)
        written = self.house.run(_run_day, most_orders, self.minds, self.market, visits, today)
        for log, rows in zip(logs, written, strict=True):
            log.keep(rows)
        self.show_spending()

    def close(self, question: Question, outcome: int) -> None:
        numbers = self._listings(question, len(self.arm.venues.pop(question)))
        self.house.run(_settle, 0, self.market.kind, numbers, outcome)
        self.market.states[numbers] = _SHUT
        self._open_contracts -= len(numbers) * question.width

    def forecasts(self, question: Question) -> dict[Forecaster, list[float]]:
        return {}
