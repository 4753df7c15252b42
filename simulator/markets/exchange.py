"""The tables in which venues keep their prices, holdings and orders, and the rules that all venues share.

The rules are the same whether the tables hold Python objects, as a lone venue's do, or are a compiled arm's arrays.
"""

from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple

from simulator.compiling import rule
from simulator.markets.accounts import PAYOUT, Holding, fill, pay_out, risk
from simulator.markets.book import NO_ASK, NO_BID

MAKER = "market maker"
MAKERS_ACCOUNT = 0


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
    if not exchange.first_holdings[trader, listing.number]:
        exchange.first_holdings[trader, listing.number] = exchange.counts.holdings + 1
        exchange.counts.holdings += listing.sides
    return exchange.holdings[exchange.first_holdings[trader, listing.number] + option]


@rule
def move_price(exchange: Exchange, side: int, price: float) -> None:
    exchange.sides[side].last = price
    exchange.sides[side].has_traded = True
    tick = exchange.ticks[exchange.counts.ticks]
    exchange.counts.ticks += 1
    tick.side = side
    tick.price = price


@rule
def note_deal(exchange: Exchange, trader: int, other: int, buy: bool, price: float, quantity: int) -> None:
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
