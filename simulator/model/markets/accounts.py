"""Accounts in whole cents that can never go below zero."""

from dataclasses import dataclass

from simulator._utils.compiling import rule

PAYOUT = 100
# Far beyond any tournament's money, and in cents well within a 64-bit integer.
MAX_DOLLARS = 10**13


@dataclass(slots=True, eq=False)
class Account:
    """A trader's money.

    Attributes
    ----------
    name : str
    cash : int
        Cents that no position or resting order has tied up.

    Examples
    --------
    >>> from simulator import Account
    >>> Account("ann", cash=500)
    Account(name='ann', cash=500)
    """

    name: str
    cash: int = 0


@dataclass(slots=True, eq=False)
class Holding:
    """One account's stake in one contract: its profit if the option comes true, and if not.

    Both count resting orders at their worst. The account has always put up the worse of the two,
    so a buyer pays the price, a short seller a dollar minus the price, and closing costs nothing.
    """

    contracts: int = 0
    if_yes: int = 0
    if_no: int = 0
    # In an auction, the number of the latest order that it has left on the book.
    latest_order: int = 0
    # In a pari-mutuel pool, the cents that it has on this option.
    bet: float = 0.0


@rule
def stake(buy: bool, price: int) -> int:
    """What one contract costs its buyer, or its short seller."""
    return price if buy else PAYOUT - price


@rule
def spendable(account: Account, holding: Holding, buy: bool) -> int:
    """The most that an order on this side may put at risk."""
    cushion = holding.if_no - holding.if_yes if buy else holding.if_yes - holding.if_no
    return account.cash + max(cushion, 0)


@rule
def risk(account: Account, holding: Holding, buy: bool, cents: int) -> None:
    """Put up `cents` for an order on this side. A negative amount frees them."""
    before = min(holding.if_yes, holding.if_no)
    if buy:
        holding.if_no -= cents
    else:
        holding.if_yes -= cents
    account.cash += min(holding.if_yes, holding.if_no) - before


@rule
def fill(account: Account, holding: Holding, buy: bool, quantity: int, cost: int) -> None:
    """Receive contracts whose `cost` has been put up already."""
    holding.contracts += quantity if buy else -quantity
    risk(account, holding, not buy, cost - PAYOUT * quantity)


@rule
def pay_out(account: Account, holding: Holding, happened: bool) -> None:
    """Settle a holding, now that its question has resolved."""
    profit = holding.if_yes if happened else holding.if_no
    account.cash += profit - min(holding.if_yes, holding.if_no)
    holding.contracts = 0
    holding.if_yes = 0
    holding.if_no = 0


@dataclass(slots=True)
class Position:
    """An account with its holding of one contract, as a user's venue or agent sees them."""

    account: Account
    holding: Holding

    @property
    def contracts(self) -> int:
        return int(self.holding.contracts)

    @contracts.setter
    def contracts(self, contracts: int) -> None:
        self.holding.contracts = contracts

    @property
    def if_yes(self) -> int:
        return int(self.holding.if_yes)

    @property
    def if_no(self) -> int:
        return int(self.holding.if_no)

    def spendable(self, buy: bool) -> int:
        """The most that an order on this side may put at risk."""
        return spendable(self.account, self.holding, buy)

    def risk(self, buy: bool, cents: int) -> None:
        """Put up `cents` for an order on this side. A negative amount frees them."""
        risk(self.account, self.holding, buy, cents)

    def fill(self, buy: bool, quantity: int, cost: int) -> None:
        """Receive contracts whose `cost` has been put up already."""
        fill(self.account, self.holding, buy, quantity, cost)
