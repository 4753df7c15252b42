"""A limit order book with price-time priority, for prices of 1 to 99 cents.

Orders are rows of one table, and are known by their numbers. Those at one price form a queue, in which each has the
number of the one behind it. The book is never crossed, so one queue a price serves both sides.
"""

from dataclasses import dataclass, field
from typing import Any

from simulator.compiling import rule

NO_BID = 0
NO_ASK = 100
# Orders are numbered from 1, so a table of zeros is an empty book.
NO_ORDER = 0

# `Order`s by number: a dict in Python, and an array in a compiled loop.
Orders = Any
# Bids or asks, as (price, quantity), best first.
Levels = list[tuple[int, int]]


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
