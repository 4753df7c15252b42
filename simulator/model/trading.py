"""How a trader gets from a belief and a price to an order."""

from math import asin, ceil, pi
from typing import NamedTuple

from simulator.markets.accounts import Account
from simulator.markets.book import NO_ASK, NO_BID
from simulator.markets.venue import Quotes, Venue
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
    if last < bid:
        return bid / 100
    if last > ask:
        return ask / 100
    return last / 100


def share_explained(known: float) -> float:
    """How much of an outcome's variance goes with this share of the evidence's: Sheppard's formula, for even odds."""
    return 2 / pi * asin(known)


def with_price(z: float, price: float, base_rate: float, explained: float, deference: float) -> float:
    """A belief in log-odds, once a price has been taken as evidence.

    If the price is right, one's own probability has on average come only the share `explained` of the way to it from
    the base rate. So a mild belief from little evidence is no reason to pull a confident price back.
    """
    market = logit(price)
    expected = logit(base_rate + explained * (price - base_rate))
    z += deference * (market - expected)
    return z + deference * (market - z)


def order_for(
    venue: Venue, option: int, value: float, account: Account, days_left: float, traits: Traits
) -> LimitOrder | None:
    """Back a value, in cents, with a share of the Kelly stake; or stay out."""
    quotes = venue.quotes[option]
    buy = value > (quotes.bid + quotes.ask) / 2
    if buy:
        offer = quotes.ask
    else:
        # A sale is a purchase of the opposite.
        value = 100 - value
        offer = 100 - quotes.bid

    profit_on_offer = value - offer if value > offer else 0
    if days_left > traits.horizon * (1 + profit_on_offer / BARGAIN):
        return None
    discount = 1 + traits.impatience * days_left / 365
    limit = min(int(value / discount - MARGIN * traits.trading_skill), 99)
    if limit < 1:
        return None
    cost = min(limit, offer)
    kelly = (value - cost) / (100 - cost)
    wanted = ceil(account.cash * kelly / (traits.risk_aversion * cost * len(venue.quotes)))
    held = venue.position(account, option).contracts
    quantity = wanted - held if buy else wanted + held
    if quantity < 1:
        return None
    return LimitOrder(option, buy, limit if buy else 100 - limit, quantity)
