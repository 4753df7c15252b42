"""How a trader gets from a belief and a price to an order."""

from math import asin, ceil, isnan, nan, pi
from typing import TYPE_CHECKING, NamedTuple

from simulator._utils.compiling import Vector, rule
from simulator.model.markets.exchange import NO_ASK, NO_BID
from simulator.model.markets.venue import Quotes
from simulator.model.people import Traits
from simulator.model.posteriors import TINY, logit, sigmoid, to_chances

if TYPE_CHECKING:
    from simulator.model.forecaster import Forecaster

# A trader of no trading skill misprices by this standard deviation, in log-odds.
SLIP = 0.3
# A trader of full trading skill bids this many cents below their value.
MARGIN = 2.0
# A gap of this many cents between a price and one's own value is a mispricing that catches the eye.
BARGAIN = 10.0
# At a price of almost nothing, the Kelly stake buys more contracts than a 64-bit integer can count.
_MOST_CONTRACTS = 1e16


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


STAY_OUT = LimitOrder(option=0, buy=False, price=0, quantity=0)


class Quote(NamedTuple):
    """One contract's prices at one moment, in cents. `last` is NaN if there is none."""

    bid: float
    ask: float
    last: float
    has_traded: bool


def quote_from(quotes: Quotes) -> Quote:
    """A contract's prices as a `Quote`."""
    last = quotes.last
    return Quote(quotes.bid, quotes.ask, nan if last is None else last, bool(quotes.history))


@rule
def is_glance(traits: Traits, days_left: float, prompted: bool, has_valued: bool) -> bool:
    """Whether a visit is only a look at the prices. So is any return to a distant contract."""
    return prompted or (has_valued and days_left > traits.horizon)


@rule
def looks_wrong(bid: float, ask: float, value: float) -> bool:
    """Whether the bid or the ask is a bargain at what the trader last thought the contract worth."""
    return bid - value > BARGAIN or value - ask > BARGAIN


@rule
def going_price(quote: Quote, base_rate: float) -> float:
    """The market's probability as a trader reads it, or NaN if nobody has yet made an offer.

    A bid above the last price, or an ask below it, is later news. Before any trade, the base rate stands in for it.
    """
    last = quote.last
    if isnan(last):
        if quote.bid == NO_BID and quote.ask == NO_ASK:
            return nan
        last = 100 * base_rate
    elif not quote.has_traded:
        # A maker's opening price knows nothing.
        return nan
    if last < quote.bid:
        return quote.bid / 100
    if last > quote.ask:
        return quote.ask / 100
    return last / 100


@rule
def share_explained(known: float) -> float:
    """How much of an outcome's variance goes with this share of the evidence's: Sheppard's formula, for even odds."""
    return 2 / pi * asin(known)


@rule
def with_price(z: float, price: float, base_rate: float, explained: float, deference: float) -> float:
    """A belief in log-odds, once a price has been taken as evidence.

    If the price is right, one's own probability has on average come only the share `explained` of the way to it from
    the base rate. So a mild belief from little evidence is no reason to pull a confident price back.
    """
    market = logit(price)
    expected = logit(base_rate + explained * (price - base_rate))
    z += deference * (market - expected)
    return z + deference * (market - z)


@rule
def make_coherent(belief: Vector) -> None:
    """Make the log-odds of several options those of probabilities that sum to 1."""
    if len(belief) > 1:
        to_chances(belief)
        for option in range(len(belief)):
            belief[option] = logit(belief[option])


@rule
def value_of(
    trader: "Forecaster", z: float, quote: Quote, base_rate: float, known: float, deference: float, slip: float
) -> float:
    """What a trader thinks a contract worth, in cents, from their own log-odds and the price."""
    price = going_price(quote, base_rate)
    if not isnan(price):
        z = with_price(z, price, base_rate, share_explained(known), deference)
    mispricing = SLIP * (1 - trader.traits.trading_skill) * slip
    # Only a big win lifts one up the ranks, so those who play for rank overpay for long shots.
    return 100 * sigmoid((z + mispricing) / (1 + trader.rank_seeking))


@rule
def order_for(
    traits: Traits, option: int, quote: Quote, value: float, cash: float, held: int, days_left: float
) -> LimitOrder:
    """Back a value, in cents, with a share of the Kelly stake of the cash for this contract; or stay out."""
    buy = value > (quote.bid + quote.ask) / 2
    if buy:
        offer = quote.ask
    else:
        # A sale is a purchase of the opposite.
        value = 100 - value
        offer = 100 - quote.bid

    profit_on_offer = max(value - offer, 0.0)
    if days_left > traits.horizon * (1 + profit_on_offer / BARGAIN):
        return STAY_OUT
    discount = 1 + traits.impatience * days_left / 365
    limit = min(int(value / discount - MARGIN * traits.trading_skill), 99)
    if limit < 1:
        return STAY_OUT
    cost = max(min(limit, offer), TINY)
    kelly = (value - cost) / (100 - cost)
    wanted = ceil(min(cash * kelly / (traits.risk_aversion * cost), _MOST_CONTRACTS))
    quantity = wanted - held if buy else wanted + held
    if quantity < 1:
        return STAY_OUT
    return LimitOrder(option, buy, limit if buy else 100 - limit, quantity)
