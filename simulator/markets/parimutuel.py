"""A pari-mutuel pool, as at a racecourse: all that is staked is shared among those who backed the outcome."""

from typing import Any

from simulator.errors import InputError
from simulator.markets.accounts import PAYOUT, Account, stake
from simulator.markets.venue import MAKER, PostedPrice, Trade, Venue
from simulator.sections import Section, key


class Parimutuel(Venue):
    """A pool of bets, in which an option's price is its share of the money: the kind `parimutuel`.

    An order is a bet of what its contracts cost at the present price, cut down so that the price stays within its
    limit. A sale backs all the other options, in proportion to their pools. A bet cannot be taken back, and it is paid
    at the closing odds: a trade's price and quantity say what it would return if nobody bet after it.

    Parameters
    ----------
    contracts : int
        As for `Venue`.
    settings : Parimutuel.Settings, optional
        Its `house_stake`.

    Examples
    --------
    >>> from simulator import Account, Parimutuel
    >>> pool = Parimutuel(1, Parimutuel.Settings(house_stake=1))
    >>> ann = Account("ann", cash=200)
    >>> pool.place(ann, 0, True, 80, 4)[0].price
    75.0
    >>> pool.settle(0)
    >>> ann.cash
    266
    """

    class Settings(Section):
        house_stake: float = key(1.0, "Dollars that the house puts on each option, to start the pool.", ge=0.01)

    quotes: list[PostedPrice]

    def __init__(self, contracts: int, settings: Any = None) -> None:
        super().__init__(contracts, settings)
        # Cents on each option, in all and from each account.
        self.pools: list[float] = [PAYOUT * self.settings.house_stake] * max(2, contracts)
        self.bets: dict[Account, list[float]] = {}

    def place(self, account: Account, option: int, buy: bool, price: int, quantity: int) -> list[Trade]:
        if not 0 < price < PAYOUT:
            raise InputError(f"An order needs a price of 1 to 99 cents, not {price}.")
        total = sum(self.pools)
        backed = self.pools[option] if buy else total - self.pools[option]
        limit = stake(buy, int(price)) / PAYOUT
        wanted = int(quantity) * PAYOUT * backed / total
        to_limit = (limit * total - backed) / (1 - limit)
        cents = int(min(wanted, to_limit, account.cash))
        if cents < 1:
            return []
        each = PAYOUT * (backed + cents) / (total + cents)
        contracts = round(cents / each)
        if contracts < 1:
            return []

        self._bet(account, option, buy, cents, backed)
        self.position(account, option).contracts += contracts if buy else -contracts
        for quote, pool in zip(self.quotes, self.pools, strict=False):
            quote.move_to(PAYOUT * pool / (total + cents))
        if buy:
            return [Trade(account.name, MAKER, each, contracts)]
        return [Trade(MAKER, account.name, PAYOUT - each, contracts)]

    def _bet(self, account: Account, option: int, buy: bool, cents: int, backed: float) -> None:
        account.cash -= cents
        bets = self.bets.setdefault(account, [0.0] * len(self.pools))
        sides = [option] if buy else [other for other in range(len(self.pools)) if other != option]
        for side in sides:
            part = cents * (self.pools[side] / backed)
            bets[side] += part
            self.pools[side] += part

    def settle(self, outcome: int) -> None:
        """Share the pool among the bets on this option, rounding down to the cent."""
        total = sum(self.pools)
        for account, bets in self.bets.items():
            account.cash += int(bets[outcome] * total / self.pools[outcome])
        self.bets.clear()
        super().settle(outcome)
