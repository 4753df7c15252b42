"""Hanson's logarithmic market scoring rule: a market maker that always quotes a price."""

import math
from typing import Any

from simulator.errors import InputError
from simulator.markets.accounts import PAYOUT, Account, stake
from simulator.markets.venue import PostedPrice, Trade, Venue
from simulator.sections import Section, key

_NEARLY_ZERO = 1e-15
# Cash beyond this many times the liquidity would overflow an exponential, and buys nothing that a limit allows.
_AMPLE_CASH = 50
# The default liquidity is this share of a trader's money, times the root of their number.
_SHARE_OF_CASH = 0.004
# Below this, a single contract moves an even price by more than five cents.
_LEAST_LIQUIDITY = 5.0
_LIQUIDITY_ALONE = 100.0


class Lmsr(Venue):
    """A market run by the logarithmic market scoring rule: the kind `lmsr`.

    With q contracts sold and a `liquidity` of b, the maker has taken ``b ln sum exp(q / b)`` dollars, up to a constant.
    Costs round up to a whole cent, so its loss never exceeds ``b ln K`` dollars on K options.

    Parameters
    ----------
    contracts : int
        As for `Venue`.
    settings : Lmsr.Settings, optional
        Its `liquidity`. By default an arm suits that to its traders and their cash; outside an arm it is 100.

    Examples
    --------
    >>> from simulator import Account, Lmsr
    >>> market = Lmsr(1, Lmsr.Settings(liquidity=10))
    >>> market.place(Account("ann", cash=1000), 0, True, 60, 100)[0].quantity
    4
    """

    class Settings(Section):
        liquidity: float | None = key(
            None, "b, in dollars: the maker loses at most b ln K on K options. By default it suits the crowd.", ge=1
        )

    quotes: list[PostedPrice]

    def __init__(self, contracts: int, settings: Any = None) -> None:
        super().__init__(contracts, settings)
        self.liquidity: float = self.settings.liquidity or _LIQUIDITY_ALONE
        self.sold = [0] * max(2, contracts)
        self.takings = 0

    @classmethod
    def suited_to(cls, settings: Any, traders: float, dollars: float) -> Any:
        """A liquidity at which the crowd can afford to move the price, and one trader cannot throw it far."""
        if settings.liquidity is not None:
            return settings
        liquidity = _SHARE_OF_CASH * dollars * math.sqrt(traders)
        return settings.model_copy(update={"liquidity": max(liquidity, _LEAST_LIQUIDITY)})

    def prices(self) -> list[float]:
        """Every option's price, as a probability."""
        top = max(self.sold)
        weights = [math.exp((sold - top) / self.liquidity) for sold in self.sold]
        total = sum(weights)
        return [weight / total for weight in weights]

    def loss(self, outcome: int) -> int:
        """The maker's loss in cents if this option comes true."""
        return PAYOUT * self.sold[outcome] - self.takings

    def place(self, account: Account, option: int, buy: bool, price: int, quantity: int) -> list[Trade]:
        if not 0 < price < PAYOUT:
            raise InputError(f"An order needs a price of 1 to 99 cents, not {price}.")
        b = self.liquidity
        spendable = self.position(account, option).spendable(buy)
        # A sale is a purchase of the opposite, so both prices are for the side that is bought.
        limit = stake(buy, price) / PAYOUT
        quoted = self.quotes[option].last / PAYOUT
        now = quoted if buy else 1 - quoted
        now = min(max(now, _NEARLY_ZERO), 1 - _NEARLY_ZERO)

        to_limit = b * math.log(limit * (1 - now) / (now * (1 - limit)))
        budget = min(spendable / PAYOUT / b, _AMPLE_CASH)
        affordable = b * math.log1p(math.expm1(budget) / now)
        quantity = int(min(quantity, to_limit, affordable))
        if quantity < 1:
            return []
        exact_cost = PAYOUT * b * math.log1p(now * math.expm1(quantity / b))
        cost = min(math.ceil(exact_cost), spendable)

        self.sold[option] += quantity if buy else -quantity
        self.takings += cost if buy else cost - PAYOUT * quantity
        for quote, probability in zip(self.quotes, self.prices(), strict=False):
            quote.move_to(PAYOUT * probability)
        return [self._fill(account, option, buy, quantity, cost)]
