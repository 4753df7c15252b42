"""Hanson's logarithmic market scoring rule: a market maker that always quotes a price."""

import math
from dataclasses import dataclass, field

from simulator.errors import InputError
from simulator.markets.accounts import PAYOUT, Account, stake
from simulator.markets.venue import Trade, Venue

MAKER = "market maker"


@dataclass
class Quote:
    last: float
    history: list[float] = field(default_factory=list)

    @property
    def bid(self) -> float:
        return self.last

    ask = bid

    def depth(self, levels: int = 6) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        return [], []


class Lmsr(Venue):
    """With q contracts sold, the maker has taken `b ln sum exp(q / b)` dollars, up to a constant.

    Costs round up to a whole cent, so its loss never exceeds `b ln K` dollars on K options.
    """

    quotes: list[Quote]

    def __init__(self, contracts: int, liquidity: float) -> None:
        super().__init__()
        self.liquidity = liquidity
        self.sold = [0] * max(2, contracts)
        self.takings = 0
        self.quotes = [Quote(PAYOUT / len(self.sold)) for _ in range(contracts)]

    def prices(self) -> list[float]:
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
        position = self.position(account, option)
        limit = stake(buy, price) / PAYOUT
        now = self.quotes[option].last / PAYOUT
        now = min(max(now if buy else 1 - now, 1e-15), 1 - 1e-15)
        to_limit = b * math.log(limit * (1 - now) / (now * (1 - limit)))
        affordable = b * math.log1p(math.expm1(min(position.spendable(buy) / PAYOUT / b, 50)) / now)
        quantity = int(min(quantity, to_limit, affordable))
        if quantity < 1:
            return []
        cost = min(math.ceil(PAYOUT * b * math.log1p(now * math.expm1(quantity / b))), position.spendable(buy))
        position.risk(buy, cost)
        position.fill(buy, quantity, cost)
        self.sold[option] += quantity if buy else -quantity
        self.takings += cost if buy else cost - PAYOUT * quantity
        for quote, probability in zip(self.quotes, self.prices(), strict=False):
            quote.last = PAYOUT * probability
            quote.history.append(quote.last)
        if buy:
            return [Trade(account.name, MAKER, cost / quantity, quantity)]
        return [Trade(MAKER, account.name, PAYOUT - cost / quantity, quantity)]
