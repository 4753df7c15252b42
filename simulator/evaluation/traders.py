"""How a market's score would move with other traders. It cannot be run again, so their price moves are taken out."""

import numpy as np

from simulator.aggregators.prices import LastPrice
from simulator.arrays import Array, ranges, sorted_by, starts_of, starts_run
from simulator.data.layout import Layout
from simulator.evaluation.calendar import item_and_day
from simulator.evaluation.cases import Cases
from simulator.evaluation.timeline import Timeline

# Each later trader makes good this share of a move that is taken out. It was set so that simulated markets' tests hold
# their level.
MADE_GOOD = 0.03


def end_of_day_prices(prices: Timeline, question: Array, day: Array) -> Array:
    """At the end of these question-days, option by option; even odds before there is any."""
    nothing_known = np.zeros(len(prices.calendar), bool)
    panel = prices.many_days(question, day, nothing_known, records=False).standing
    values = Layout(prices.calendar.types, question).even_odds()
    values[panel.sizes > 0] = LastPrice().pool(panel.where(panel.sizes > 0))
    return values


def _moves(prices: Timeline, question: Array, day: Array) -> Array:
    """How far the price moved on these question-days. Without times, that is all the way from even odds."""
    if prices.timed:
        return end_of_day_prices(prices, question, day) - end_of_day_prices(prices, question, day - 1)
    return end_of_day_prices(prices, question, day) - Layout(prices.calendar.types, question).even_odds()


def _shares(orders: Timeline, turns: Array, keys: Array, moves: Array) -> Array:
    """Each turn's share of its day's move: an equal one or, without times, all to the order that went furthest."""
    starts_day = starts_run(keys)
    day_number = np.cumsum(starts_day) - 1
    has_a_share = np.ones(len(turns), bool)
    if not orders.timed:
        widths = orders.width[turns]
        reach = np.add.reduceat(moves * orders.probability[ranges(turns, widths)], starts_of(widths))
        has_a_share = reach == np.maximum.reduceat(reach, np.flatnonzero(starts_day))[day_number]
    return has_a_share / np.bincount(day_number, has_a_share)[day_number]


def effects_on_price(prices: Timeline, orders: Timeline, cases: Cases, chosen: Array, part: Array) -> Array:
    """What each part of the traders added to the price on the chosen cases, as parts by rows.

    A day's move is shared among those who placed orders that day, and fades as others follow. `part` has a number
    for each trader.
    """
    # A turn is one trader on one question on one day.
    turns = orders.forecasts[orders.until[orders.forecasts] > orders.day[orders.forecasts]]
    keys = item_and_day(orders.question[turns], orders.day[turns])
    order = sorted_by(keys)
    turns, keys = turns[order], keys[order]
    question, day = orders.question[turns], orders.day[turns]
    end_of_day = np.searchsorted(keys, keys, "right")
    widths = orders.width[turns]
    starts_day = starts_run(keys)
    daily_moves = _moves(prices, question[starts_day], day[starts_day])
    moves = daily_moves[ranges(starts_of(widths[starts_day])[np.cumsum(starts_day) - 1], widths)]
    moves *= np.repeat(_shares(orders, turns, keys, moves), widths)

    # Each chosen case is paired with every turn on its question so far, option by option.
    asked = cases.question[chosen]
    first = np.searchsorted(question, asked)
    stop = np.searchsorted(keys, item_and_day(asked, cases.day[chosen]), "right")
    case = np.repeat(np.arange(len(asked)), stop - first)
    turn = ranges(first, stop - first)
    lasting = (1 - MADE_GOOD) ** (stop[case] - end_of_day[turn])
    options = widths[turn]
    row = ranges(starts_of(cases.calendar.widths[asked])[case], options)
    effect = moves[ranges(starts_of(widths)[turn], options)] * np.repeat(lasting, options)

    shape = part.max() + 1, cases.calendar.widths[asked].sum()
    cell = np.repeat(part[orders.person[turns[turn]]], options) * shape[1] + row
    return np.bincount(cell, effect, shape[0] * shape[1]).reshape(shape)
