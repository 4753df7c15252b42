"""The protocol of a market: one question's contracts, their prices, and who holds them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple, Protocol

from simulator.errors import InputError
from simulator.markets.accounts import PAYOUT, Account, Position
from simulator.sections import settings_of

MAKER = "market maker"

# Bids or asks, as (price, quantity), best first.
Levels = list[tuple[int, int]]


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


@dataclass
class PostedPrice:
    """The quotes of a maker who buys and sells at one price."""

    last: float
    history: list[float] = field(default_factory=list)

    @property
    def bid(self) -> float:
        return self.last

    ask = bid

    def move_to(self, price: float) -> None:
        self.last = price
        self.history.append(price)

    def depth(self, levels: int = 6) -> tuple[Levels, Levels]:
        return [], []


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

    def __init__(self, contracts: int, settings: Any = None) -> None:
        self.settings: Any = settings_of(type(self))() if settings is None else settings
        self.quotes = [PostedPrice(PAYOUT / max(2, contracts)) for _ in range(contracts)]
        self.positions: dict[tuple[Account, int], Position] = {}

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
        position = self.positions.get((account, option))
        if position is None:
            position = Position(account)
            self.positions[account, option] = position
        return position

    def trade_with_maker(self, account: Account, option: int, buy: bool, price: float, quantity: int) -> list[Trade]:
        """Fill as much at this price as the account can pay for, against a maker whose money never runs out."""
        if not 0 < price < PAYOUT:
            raise InputError(f"A trade needs a price strictly between 0 and 100 cents, not {price}.")
        each = price if buy else PAYOUT - price
        spendable = self.position(account, option).spendable(buy)
        quantity = int(min(quantity, spendable / each))
        if quantity < 1:
            return []
        cost = min(ceil(each * quantity), spendable)
        return [self._fill(account, option, buy, quantity, cost)]

    def _fill(self, account: Account, option: int, buy: bool, quantity: int, cost: int) -> Trade:
        """Take `cost` cents from the account for contracts from the maker."""
        position = self.position(account, option)
        position.risk(buy, cost)
        position.fill(buy, quantity, cost)
        if buy:
            return Trade(account.name, MAKER, cost / quantity, quantity)
        return Trade(MAKER, account.name, PAYOUT - cost / quantity, quantity)

    def settle(self, outcome: int) -> None:
        """Pay everyone, once the option with this index has come true."""
        for account, _ in self.positions:
            self.withdraw(account)
        for (_, option), position in self.positions.items():
            position.settle(option == outcome)
