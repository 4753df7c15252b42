"""Accounts in whole cents that can never go below zero."""

from dataclasses import dataclass

PAYOUT = 100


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
class Position:
    """One account's stake in one contract: its profit if the option comes true, and if not.

    Both count resting orders at their worst. The account has always put up the worse of the two,
    so a buyer pays the price, a short seller a dollar minus the price, and closing costs nothing.
    """

    account: Account
    contracts: int = 0
    if_yes: int = 0
    if_no: int = 0

    def spendable(self, buy: bool) -> int:
        """The most that an order on this side may put at risk."""
        cushion = self.if_no - self.if_yes if buy else self.if_yes - self.if_no
        return self.account.cash + (cushion if cushion > 0 else 0)

    def risk(self, buy: bool, cents: int) -> None:
        """Put up `cents` for an order on this side. A negative amount frees them."""
        before = min(self.if_yes, self.if_no)
        if buy:
            self.if_no -= cents
        else:
            self.if_yes -= cents
        self.account.cash += min(self.if_yes, self.if_no) - before

    def fill(self, buy: bool, quantity: int, cost: int) -> None:
        """Receive contracts whose `cost` has been put up already."""
        self.contracts += quantity if buy else -quantity
        self.risk(not buy, cost - PAYOUT * quantity)

    def settle(self, happened: bool) -> None:
        profit = self.if_yes if happened else self.if_no
        self.account.cash += profit - min(self.if_yes, self.if_no)
        self.contracts = 0
        self.if_yes = 0
        self.if_no = 0


def stake(buy: bool, price: int) -> int:
    """What one contract costs its buyer, or its short seller."""
    return price if buy else PAYOUT - price
