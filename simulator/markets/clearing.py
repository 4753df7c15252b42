"""Who keeps an exchange: as Python objects for a lone venue, or as arrays for a compiled arm."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from simulator.compiling import Compiled, row_like, row_type, with_room
from simulator.errors import InputError
from simulator.markets.accounts import Account, Holding, Position
from simulator.markets.book import Book, Order
from simulator.markets.exchange import MAKER, Counts, Deal, Exchange, Listing, Side, Tick, holding_of

_CASH = row_type(cash=int)


def plain(number: Any) -> Any:
    """A number as Python's own, which unlike NumPy's cannot overflow in an account, and can be written as JSON."""
    return number.item() if isinstance(number, np.generic) else number


def check_option(option: int, contracts: int) -> None:
    if not 0 <= option < contracts:
        raise InputError(f"An order's option must be from 0 to {contracts - 1}, not {option}.")


class ClearingHouse:
    """The keeper of an exchange and its accounts. This one serves a lone venue, with tables that grow by themselves."""

    def __init__(self, sides: int) -> None:
        self.exchange = Exchange(
            accounts=[Account(MAKER)],
            listings=[Listing()],
            sides=[Side() for _ in range(sides)],
            books=defaultdict(Book),
            sold=[0] * sides,
            pools=[0.0] * sides,
            first_holdings=defaultdict(int),
            holdings=defaultdict(Holding),
            orders=defaultdict(Order),
            deals=defaultdict(Deal),
            ticks=defaultdict(Tick),
            counts=Counts(),
        )
        self.positions: dict[tuple[Account, int], Position] = {}
        self._start()

    def _start(self) -> None:
        self._numbers = {account: number for number, account in enumerate(self.exchange.accounts)}
        self._histories: dict[int, list[float]] = defaultdict(list)
        self._ticks_read = 0

    def number_of(self, account: Account) -> int:
        """The account's number. It gets one if it is new here."""
        if account not in self._numbers:
            self._numbers[account] = len(self.exchange.accounts)
            self.exchange.accounts.append(account)
        return self._numbers[account]

    def position(self, listing: int, account: Account, option: int) -> Position:
        """The account's stake in one contract of the venue that is listed under this number."""
        if (account, option) not in self.positions:
            self.positions[account, option] = self._find_position(listing, account, option)
        return self.positions[account, option]

    def _find_position(self, listing: int, account: Account, option: int) -> Position:
        trader = self.number_of(account)
        exchange = self.with_room_for(1)
        check_option(option, exchange.listings[listing].contracts)
        return Position(account, holding_of(exchange, exchange.listings[listing], trader, int(option)))

    def with_room_for(self, orders: int) -> Exchange:
        """The tables, ready for this many more orders."""
        return self.exchange

    def part_for(self, listing: Listing, by_side: Any) -> Any:
        """One venue's part of a table of numbers, in which a change counts."""
        return by_side

    def holders(self, listing: int) -> list[int]:
        """The numbers of the accounts that have had a position at this venue."""
        exchange = self.with_room_for(0)
        return [trader for trader in range(len(exchange.accounts)) if exchange.first_holdings[trader, listing]]

    def new_deals(self) -> list[Deal]:
        """Those since the last call. Later orders use the same rows again."""
        counts = self.exchange.counts
        deals = [self.exchange.deals[number] for number in range(counts.deals)]
        counts.deals = 0
        return deals

    def history(self, side: int, as_price: Callable[[Any], float]) -> list[float]:
        """Every price that a contract has moved to."""
        exchange = self.exchange
        while self._ticks_read < exchange.counts.ticks:
            tick = exchange.ticks[self._ticks_read]
            self._histories[tick.side].append(as_price(tick.price))
            self._ticks_read += 1
        return self._histories[side]


class CompiledClearingHouse(ClearingHouse):
    """One that keeps all of an arm's venues in arrays, which compiled loops and Python can both use."""

    def __init__(self, accounts: list[Account], listings: int, sides: int, widest: int) -> None:
        self.widest = max(2, widest)
        self._counts = np.zeros(1, row_like(Counts()))
        self.exchange = Exchange(
            accounts=[Account(MAKER), *accounts],
            listings=np.zeros(listings, row_like(Listing())),
            sides=np.zeros(sides, row_like(Side())),
            books=np.zeros(sides, row_like(Book())),
            sold=np.zeros(sides, int),
            pools=np.zeros(sides),
            first_holdings=np.zeros((1 + len(accounts), listings), np.int32),
            holdings=np.zeros(0, row_like(Holding())),
            orders=np.zeros(0, row_like(Order())),
            deals=np.zeros(0, row_like(Deal())),
            ticks=np.zeros(0, row_like(Tick())),
            counts=self._counts[0],
        )
        self._start()

    def with_room_for(self, orders: int) -> Exchange:
        exchange = self.exchange
        used = Counts(*self._counts.item())
        # Each deal uses up an order, and an order with a maker moves the price of every side.
        all_orders = 1 + used.orders + orders
        self.exchange = exchange._replace(
            first_holdings=with_room(exchange.first_holdings, len(exchange.accounts)),
            holdings=with_room(exchange.holdings, 1 + used.holdings + orders * self.widest),
            orders=with_room(exchange.orders, all_orders),
            deals=with_room(exchange.deals, all_orders),
            ticks=with_room(exchange.ticks, max(all_orders, used.ticks + orders * self.widest)),
            # A row that has been pickled is no longer part of its array.
            counts=self._counts[0],
        )
        return self.exchange

    def position(self, listing: int, account: Account, option: int) -> Position:
        # A row moves when its array grows, so none is kept.
        return self._find_position(listing, account, option)

    def part_for(self, listing: Listing, by_side: Any) -> Any:
        return by_side[listing.first_side : listing.first_side + listing.sides]

    def new_deals(self) -> list[Deal]:
        # Rules that Python has run on the arrays leave NumPy's numbers behind.
        for account in self.exchange.accounts:
            account.cash = plain(account.cash)
        return [Deal(*row.item()) for row in cast(list[np.record], super().new_deals())]

    def orders_so_far(self) -> int:
        return Counts(*self._counts.item()).orders

    def run(self, loop: Compiled, orders: int, *arguments: Any) -> Any:
        """Call a loop with the exchange and these arguments. It may place this many orders, and move anyone's cash."""
        accounts = self.exchange.accounts
        before = np.array([account.cash for account in accounts], np.int64)
        after = before.copy()
        result = loop(self.with_room_for(orders)._replace(accounts=after.view(_CASH)), *arguments)
        for number in (after != before).nonzero()[0].tolist():
            accounts[number].cash += after.item(number) - before.item(number)
        return result
