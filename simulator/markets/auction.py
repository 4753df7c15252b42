"""The continuous double auction: order books tied to accounts."""

from typing import Any

from simulator.markets.accounts import PAYOUT, Account, Position, stake
from simulator.markets.book import Book, Order
from simulator.markets.venue import MAKER, Trade, Venue
from simulator.sections import Section, key


class MarketMaker(Section):
    contracts: int = key(0, "Contracts it offers at each rung when a question opens; 0 for no maker.", ge=0)
    step: int = key(5, "Cents between the rungs of its ladder around even odds.", ge=1, le=49)


class Auction(Venue):
    """A continuous double auction, with an order book for each contract: the kind `cda`.

    Parameters
    ----------
    contracts : int
        As for `Venue`.
    settings : Auction.Settings, optional
        Its `market_maker`.

    Examples
    --------
    >>> from simulator import Account, Auction
    >>> auction = Auction(1)
    >>> auction.place(Account("ann", cash=1000), 0, True, 40, 10)
    []
    >>> auction.place(Account("bob", cash=1000), 0, False, 30, 4)
    [Trade(buyer='ann', seller='bob', price=40, quantity=4)]
    """

    class Settings(Section):
        market_maker: MarketMaker = key(MarketMaker(), "A maker that seeds each book and knows no evidence.")

    quotes: list[Book]

    def __init__(self, contracts: int, settings: Any = None) -> None:
        super().__init__(contracts, settings)
        self.quotes = [Book() for _ in range(contracts)]
        self._resting: dict[Account, list[tuple[int, Order]]] = {}
        maker = self.settings.market_maker
        if maker.contracts:
            # Enough for a rung at every cent.
            cash = 100 * PAYOUT * maker.contracts * contracts
            self.seed(Account(MAKER, cash), maker.contracts, maker.step)

    def place(self, account: Account, option: int, buy: bool, price: int, quantity: int) -> list[Trade]:
        mine = self.position(account, option)
        order = Order(mine, buy, price, quantity)
        each = stake(buy, order.price)
        order.quantity = min(order.quantity, mine.spendable(buy) // each)
        mine.risk(buy, each * order.quantity)
        trades = []
        for resting, filled in self.quotes[option].submit(order):
            theirs = resting.owner
            assert isinstance(theirs, Position)
            their_cost = stake(not buy, resting.price) * filled
            my_cost = stake(buy, resting.price) * filled
            if theirs is mine:
                mine.risk(not buy, -their_cost)
                continue
            theirs.fill(not buy, filled, their_cost)
            mine.risk(buy, my_cost - each * filled)
            mine.fill(buy, filled, my_cost)
            buyer, seller = (account, theirs.account) if buy else (theirs.account, account)
            trades.append(Trade(buyer.name, seller.name, resting.price, filled))
        if order.quantity:
            self._resting.setdefault(account, []).append((option, order))
        return trades

    def withdraw(self, account: Account) -> None:
        for option, order in self._resting.pop(account, ()):
            freed = self.quotes[option].cancel(order) * stake(order.buy, order.price)
            self.positions[account, option].risk(order.buy, -freed)

    def seed(self, maker: Account, contracts: int, step: int) -> None:
        """Post a ladder of bids and asks around even odds, `step` cents apart."""
        centre = round(100 / max(2, len(self.quotes)))
        for option in range(len(self.quotes)):
            for price in range(centre - step, 0, -step):
                self.place(maker, option, True, price, contracts)
            for price in range(centre + step, 100, step):
                self.place(maker, option, False, price, contracts)
