"""The protocol of a market: one question's contracts, their prices, and who holds them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple, Protocol, Self

from simulator.errors import InputError
from simulator.markets.accounts import PAYOUT, Account, Position, spendable
from simulator.markets.book import Levels
from simulator.markets.clearing import ClearingHouse, plain
from simulator.markets.exchange import Listing, deal_with_maker, move_price, open_listing, pay_holder
from simulator.sections import settings_of


class Trade(NamedTuple):
    """Contracts that changed hands.

    Attributes
    ----------
    buyer, seller : str
        The accounts' names.
    price : float
        Cents a contract.
    quantity : int

    Examples
    --------
    >>> from simulator import Trade
    >>> Trade("ann", "bob", price=60, quantity=5).price
    60
    """

    buyer: str
    seller: str
    price: float
    quantity: int


class Quotes(Protocol):
    """What a trader sees of one contract, in cents. No bid shows as 0 and no ask as 100."""

    @property
    def bid(self) -> float: ...
    @property
    def ask(self) -> float: ...
    @property
    def last(self) -> float | None: ...
    @property
    def history(self) -> Sequence[float]: ...
    def depth(self, levels: int = 6) -> tuple[Levels, Levels]: ...


@dataclass(slots=True)
class PostedPrice:
    """The quotes of a maker who buys and sells at one price."""

    house: ClearingHouse
    side: int

    @property
    def last(self) -> float:
        return float(self.house.exchange.sides[self.side].last)

    @last.setter
    def last(self, price: float) -> None:
        self.house.exchange.sides[self.side].last = price

    @property
    def bid(self) -> float:
        return self.last

    ask = bid

    @property
    def history(self) -> list[float]:
        return self.house.history(self.side, as_price=float)

    def move_to(self, price: float) -> None:
        move_price(self.house.with_room_for(1), self.side, price)

    def depth(self, levels: int = 6) -> tuple[Levels, Levels]:
        return [], []


def check_price(price: float) -> None:
    if not 0 < price < PAYOUT:
        raise InputError(f"An order needs a price of 1 to 99 cents, not {price}.")


class Venue(ABC):
    """Where one question is traded. Subclass it, write `place`, and give the class as an arm's `kind`.

    A nested class `Settings` declares keys for that arm. A contract pays 100 cents if its option comes true.

    Parameters
    ----------
    contracts : int
        One for a yes/no question, and otherwise one an option.
    settings : optional
        The arm's checked keys; by default, the defaults of `Settings`.

    Attributes
    ----------
    quotes : list
        For each contract, its `bid`, `ask`, `last` price and `history` in cents, and `depth()`. Unless replaced, each
        is one posted price that starts at even odds and is changed by ``move_to(price)``.
    settings

    Examples
    --------
    >>> from simulator import Account, Venue
    >>> class EvenOdds(Venue):
    ...     def place(self, account, option, buy, price, quantity):
    ...         acceptable = price >= 50 if buy else price <= 50
    ...         return self.trade_with_maker(account, option, buy, 50, quantity) if acceptable else []
    >>> EvenOdds(1).place(Account("ann", cash=120), 0, True, 70, 10)
    [Trade(buyer='ann', seller='market maker', price=50.0, quantity=2)]
    """

    quotes: Sequence[Quotes]
    _quotes_kind: Callable[[ClearingHouse, int], Quotes] = PostedPrice

    def __init__(self, contracts: int, settings: Any = None) -> None:
        house = ClearingHouse(sides=max(2, contracts))
        open_listing(house.exchange, 0, 0, contracts, has_books=self._quotes_kind is not PostedPrice)
        self._attach_to(house, 0, range(contracts), settings_of(type(self))() if settings is None else settings)
        self.positions = house.positions

    @classmethod
    def _kept_by(cls, house: ClearingHouse, number: int, sides: range, settings: Any) -> Self:
        """The venue that a compiled arm has listed under this number."""
        venue = cls.__new__(cls)
        venue._attach_to(house, number, sides, settings)
        return venue

    def _attach_to(self, house: ClearingHouse, number: int, sides: range, settings: Any) -> None:
        self.settings: Any = settings
        self.quotes = [self._quotes_kind(house, side) for side in sides]
        self._clearing_house = house
        self._listing_number = number

    @property
    def _listing(self) -> Listing:
        return self._clearing_house.exchange.listings[self._listing_number]

    @classmethod
    def suited_to(cls, settings: Any, traders: float, dollars: float) -> Any:
        """An arm's keys, with any that depend on the number of traders, or on each one's money, filled in."""
        return settings

    @abstractmethod
    def place(self, account: Account, option: int, buy: bool, price: int, quantity: int) -> list[Trade]:
        """Carry out a limit order, cut down to what the account can pay for."""

    def withdraw(self, account: Account) -> None:  # noqa: B027 (only some venues keep orders)
        """Cancel the account's resting orders."""

    def position(self, account: Account, option: int) -> Position:
        """The account's stake in one contract; `contracts` is negative if it has sold short."""
        return self._clearing_house.position(self._listing_number, account, option)

    def trade_with_maker(self, account: Account, option: int, buy: bool, price: float, quantity: int) -> list[Trade]:
        """Fill as much at this price as the account can pay for, against a maker whose money never runs out."""
        if not 0 < price < PAYOUT:
            raise InputError(f"A trade needs a price strictly between 0 and 100 cents, not {price}.")
        each = price if buy else PAYOUT - price
        holding = self.position(account, option).holding
        at_most = spendable(account, holding, buy)
        quantity = int(min(quantity, at_most / each))
        if quantity < 1:
            return []
        cost = min(ceil(each * quantity), at_most)
        house = self._clearing_house
        deal_with_maker(house.exchange, house.number_of(account), holding, buy, quantity, cost)
        return self._new_trades()

    def settle(self, outcome: int) -> None:
        """Pay everyone, once the option with this index has come true."""
        house = self._clearing_house
        holders = house.holders(self._listing_number)
        for trader in holders:
            self.withdraw(house.exchange.accounts[trader])
        for trader in holders:
            pay_holder(house.exchange, self._listing, trader, outcome)

    def _place_by(
        self, rule: Callable[..., None], account: Account, option: int, buy: bool, price: int, quantity: int
    ) -> list[Trade]:
        """Carry out an order by a built-in venue's rule."""
        house = self._clearing_house
        # This checks the option, and opens the account's position.
        self.position(account, option)
        trader = house.number_of(account)
        rule(house.with_room_for(1), self._listing, trader, int(option), buy, plain(price), plain(quantity))
        return self._new_trades()

    def _new_trades(self) -> list[Trade]:
        accounts = self._clearing_house.exchange.accounts
        deals = self._clearing_house.new_deals()
        return [
            Trade(accounts[deal.buyer].name, accounts[deal.seller].name, deal.price, deal.quantity) for deal in deals
        ]
