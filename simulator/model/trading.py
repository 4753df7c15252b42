"""How a trader gets from a belief and a price to an order."""

from math import asin, ceil, pi
from typing import NamedTuple

from simulator.markets.book import NO_ASK, NO_BID
from simulator.markets.venue import Quotes
from simulator.model.odds import logit
from simulator.model.traits import Traits

# A trader of no trading skill misprices by this standard deviation, in log-odds.
SLIP = 0.3
# A trader of full trading skill bids this many cents below their value.
MARGIN = 2.0
# A gap of this many cents between a price and one's own value is a mispricing that catches the eye.
BARGAIN = 10.0


class LimitOrder(NamedTuple):
    """An offer to buy or sell contracts, each of which pays 100 cents if its option comes true.

    Attributes
    ----------
    option : int
        The option's index; 0 on a yes/no question.
    buy : bool
    price : int
        The worst price to accept, from 1 to 99 cents.
    quantity : int

    Examples
    --------
    >>> from simulator import LimitOrder
    >>> LimitOrder(0, buy=True, price=60, quantity=5)
    LimitOrder(option=0, buy=True, price=60, quantity=5)
    """

    option: int
    buy: bool
    price: int
    quantity: int


def going_price(quotes: Quotes, base_rate: float) -> float | None:
    """The market's probability as a trader reads it, or None if nobody has yet made an offer.

    A bid above the last price, or an ask below it, is later news. Before any trade, the base rate stands in for it.
    """
    bid = quotes.bid
    ask = quotes.ask
    last = quotes.last
    if last is None:
        if bid == NO_BID and ask == NO_ASK:
            return None
        last = 100 * base_rate
    elif not quotes.history:
        # A maker's opening price knows nothing.
        return None
    return min(max(last, bid), ask) / 100


def unseen(price: float, base_rate: float, known: float) -> float:
    """The log-odds in a price that someone who has seen the share `known` of the variance would expect to lack.

    If the price is right, their own probability has on average come only a part of the way to it from the base rate.
    That part is the share of the outcome's variance that they can explain, by Sheppard's formula for even odds.
    """
    explained = 2 / pi * asin(known)
    expected = base_rate + explained * (price - base_rate)
    return logit(price) - logit(expected)


def with_price(z: float, quotes: Quotes, base_rate: float, known: float, deference: float) -> float:
    """A belief in log-odds, once the price has been taken as evidence."""
    price = going_price(quotes, base_rate)
    if price is None:
        return z
    # A mild belief from little evidence is no reason to pull a confident price back.
    z += deference * unseen(price, base_rate, known)
    return z + deference * (logit(price) - z)


def order_for(
    option: int, value: float, quotes: Quotes, held: int, cash: float, days_left: float, traits: Traits
) -> LimitOrder | None:
    """Back a value, in cents, with a share of the Kelly stake out of `cash`; or stay out."""
    buy = value > (quotes.bid + quotes.ask) / 2
    if buy:
        offer = quotes.ask
    else:
        # A sale is a purchase of the opposite.
        value = 100 - value
        offer = 100 - quotes.bid
        held = -held

    profit_on_offer = max(value - offer, 0)
    if days_left > traits.horizon * (1 + profit_on_offer / BARGAIN):
        return None
    discount = 1 + traits.impatience * days_left / 365
    limit = min(int(value / discount - MARGIN * traits.trading_skill), 99)
    if limit < 1:
        return None
    cost = min(limit, offer)
    kelly = (value - cost) / (100 - cost)
    quantity = ceil(cash * kelly / (traits.risk_aversion * cost)) - held
    if quantity < 1:
        return None
    return LimitOrder(option, buy, limit if buy else 100 - limit, quantity)
