"""The tables in which venues keep their prices, holdings and order books, and the rules that they share.

The rules are the same whether the tables hold Python objects, as a lone venue's do, or are a compiled arm's arrays.

An order book has price-time priority, for prices of 1 to 99 cents. Orders are rows of one table, and are known by their
numbers. Those at one price form a queue, in which each has the number of the one behind it. The book is never crossed,
so one queue a price serves both sides.
"""

from dataclasses import dataclass, field
from math import nan
from typing import Any, NamedTuple

from simulator._utils.compiling import rule
from simulator.model.markets.accounts import PAYOUT, Holding, fill, pay_out, risk

NO_BID = 0
NO_ASK = 100
# Orders are numbered from 1, so a table of zeros is an empty book.
NO_ORDER = 0

# `Order`s by number: a dict in Python, and an array in a compiled loop.
Orders = Any
# Bids or asks, as (price, quantity), best first.
Levels = list[tuple[int, int]]
MAKER = "market maker"
MAKERS_ACCOUNT = 0


@dataclass(slots=True)
class Order:
    """A limit order. `quantity` is what remains to be filled."""

    owner: int = 0
    buy: bool = False
    price: int = 0
    quantity: int = 0
    behind: int = NO_ORDER
    # The owner's order before this one on the same book.
    earlier: int = NO_ORDER


def _empty_queues() -> list[int]:
    return [NO_ORDER] * (NO_ASK + 1)


@dataclass(slots=True)
class Book:
    """The best prices, and the first and the last order at each price."""

    bid: int = NO_BID
    ask: int = NO_ASK
    front: list[int] = field(default_factory=_empty_queues)
    back: list[int] = field(default_factory=_empty_queues)


@rule
def meets_another(book: Book, order: Order) -> bool:
    """Whether an order has contracts left, and a resting order is within its limit."""
    is_in_reach = book.ask <= order.price if order.buy else book.bid >= order.price
    return order.quantity > 0 and is_in_reach


@rule
def best_match(book: Book, order: Order) -> int:
    """The number of the resting order that this one meets next: the oldest at the best price."""
    return book.front[book.ask if order.buy else book.bid]


@rule
def take(book: Book, orders: Orders, resting: Order, quantity: int) -> None:
    """Take contracts off a resting order, for a trade or a cancellation.

    An order with none left drops out of its queue once it is at the front.
    """
    resting.quantity -= quantity
    price = resting.price
    while book.front[price] != NO_ORDER and not orders[book.front[price]].quantity:
        book.front[price] = orders[book.front[price]].behind
    while book.bid > NO_BID and book.front[book.bid] == NO_ORDER:
        book.bid -= 1
    while book.ask < NO_ASK and book.front[book.ask] == NO_ORDER:
        book.ask += 1


@rule
def rest(book: Book, orders: Orders, number: int) -> None:
    """Put an order that meets no other at the back of its price's queue."""
    order = orders[number]
    if book.front[order.price] == NO_ORDER:
        book.front[order.price] = number
    else:
        orders[book.back[order.price]].behind = number
    book.back[order.price] = number
    if order.buy:
        book.bid = max(book.bid, order.price)
    else:
        book.ask = min(book.ask, order.price)


def _quantity_from(orders: Orders, number: int) -> int:
    quantity = 0
    while number != NO_ORDER:
        quantity += int(orders[number].quantity)
        number = orders[number].behind
    return quantity


def depth(book: Book, orders: Orders, levels: int) -> tuple[Levels, Levels]:
    """The best bids and the best asks, as (price, quantity), best first."""
    queues = [(price, first) for price, first in enumerate(book.front) if first != NO_ORDER]
    sizes = [(price, _quantity_from(orders, first)) for price, first in queues]
    bids = [level for level in reversed(sizes) if level[0] <= book.bid]
    asks = sizes[len(bids) :]
    return bids[:levels], asks[:levels]


@dataclass(slots=True)
class Listing:
    """One venue's place in the tables. It has a side for each option, though of two only the first is a contract."""

    number: int = 0
    first_side: int = 0
    sides: int = 0
    contracts: int = 0
    # Those of an LMSR.
    liquidity: float = 0.0
    takings: int = 0


@dataclass(slots=True)
class Side:
    """One option at one venue, in cents. Only an auction has no `last` price at first, and then it is NaN."""

    last: float = nan
    has_traded: bool = False


@dataclass(slots=True)
class Deal:
    """A trade, between accounts that are given by number."""

    buyer: int = 0
    seller: int = 0
    price: float = 0.0
    quantity: int = 0


@dataclass(slots=True)
class Tick:
    """A new price."""

    side: int = 0
    price: float = 0.0


@dataclass(slots=True)
class Counts:
    """The rows in use of each table that grows. Holdings and orders are numbered from 1."""

    holdings: int = 0
    orders: int = 0
    deals: int = 0
    ticks: int = 0


class Exchange(NamedTuple):
    """The tables, each indexed by number. `deals` has only those of the latest order."""

    accounts: Any
    listings: Any
    sides: Any
    # By side: an auction's book, the contracts that an LMSR's maker has sold, and the cents in a pari-mutuel pool.
    books: Any
    sold: Any
    pools: Any
    # By account and listing, the first of its holdings there, or 0.
    first_holdings: Any
    holdings: Any
    orders: Any
    deals: Any
    ticks: Any
    counts: Any


@rule
def open_listing(exchange: Exchange, number: int, first_side: int, contracts: int, has_books: bool) -> None:
    """Give a venue empty books, or else a posted price at even odds."""
    listing = exchange.listings[number]
    listing.number = number
    listing.first_side = first_side
    listing.contracts = contracts
    listing.sides = max(2, contracts)
    for side in range(first_side, first_side + contracts):
        exchange.sides[side].last = nan if has_books else PAYOUT / listing.sides
        if has_books:
            exchange.books[side].bid = NO_BID
            exchange.books[side].ask = NO_ASK


@rule
def holding_of(exchange: Exchange, listing: Listing, trader: int, option: int) -> Holding:
    """The row of one trader's holding of one contract."""
    if not exchange.first_holdings[trader, listing.number]:
        exchange.first_holdings[trader, listing.number] = exchange.counts.holdings + 1
        exchange.counts.holdings += listing.sides
    return exchange.holdings[exchange.first_holdings[trader, listing.number] + option]


@rule
def move_price(exchange: Exchange, side: int, price: float) -> None:
    """Set an option's last price, and record the change."""
    exchange.sides[side].last = price
    exchange.sides[side].has_traded = True
    tick = exchange.ticks[exchange.counts.ticks]
    exchange.counts.ticks += 1
    tick.side = side
    tick.price = price


@rule
def note_deal(exchange: Exchange, trader: int, other: int, buy: bool, price: float, quantity: int) -> None:
    """Record a trade."""
    deal = exchange.deals[exchange.counts.deals]
    exchange.counts.deals += 1
    deal.buyer = trader if buy else other
    deal.seller = other if buy else trader
    deal.price = price
    deal.quantity = quantity


@rule
def deal_with_maker(exchange: Exchange, trader: int, holding: Holding, buy: bool, quantity: int, cost: int) -> None:
    """Take `cost` cents from the trader for contracts from a maker whose money never runs out."""
    risk(exchange.accounts[trader], holding, buy, cost)
    fill(exchange.accounts[trader], holding, buy, quantity, cost)
    each = cost / quantity
    note_deal(exchange, trader, MAKERS_ACCOUNT, buy, each if buy else PAYOUT - each, quantity)


@rule
def pay_holder(exchange: Exchange, listing: Listing, trader: int, outcome: int) -> None:
    """Pay for a trader's contracts, once their orders have been withdrawn."""
    for option in range(listing.contracts):
        pay_out(exchange.accounts[trader], holding_of(exchange, listing, trader, option), option == outcome)
