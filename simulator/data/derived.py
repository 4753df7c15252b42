"""A market's prices, its traders' orders and a platform's aggregates, each seen as a table of forecasts."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, carried_forward, ratio, sorted_by, starts_run
from simulator.data.columns import conform
from simulator.data.question_types import Layout
from simulator.data.tournament import Tournament, check_size


def _as_whole_forecasts(
    tournament: Tournament, table: pd.DataFrame, author: str, time: Array, value: Array, share_rest: bool
) -> pd.DataFrame:
    """Turn a `value` for each row's option into whole forecasts, carrying the other options forward.

    An option with no value yet gets even odds or, with `share_rest`, an equal part of what is left.
    """
    question, option = tournament.locate(table)
    person = table[author].array.codes
    order = sorted_by(question, person, time)
    starts_series = starts_run(question[order], person[order])
    starts_moment = starts_series | starts_run(time.view(int)[order])
    first_rows = order[starts_moment]
    check_size(int(tournament.widths[question[first_rows]].sum()))

    layout = Layout(tournament.types, question[first_rows])
    forecast = layout.case
    slot = layout.starts[np.cumsum(starts_moment) - 1] + option[order]
    is_latest = ~pd.Index(slot).duplicated(keep="last")
    values = np.full(len(forecast), np.nan)
    values[slot[is_latest]] = value[order[is_latest]]
    series = np.cumsum(starts_series)[starts_moment]
    values = carried_forward(values, series[forecast], layout.option)

    missing = np.isnan(values)
    left_over = np.maximum(1 - np.bincount(forecast, np.nan_to_num(values)), 0)
    equal_part = ratio(left_over, np.bincount(forecast, missing))[forecast]
    values = layout.normalise(np.where(missing, equal_part if share_rest else layout.even_odds(), values))

    source = first_rows[forecast]
    whole = {
        "forecaster": table[author].array[source],
        "team": pd.Categorical.from_codes(np.full(len(source), -1), []),
        "question": table["question"].array[source],
        "option": tournament.option_names(question[source], layout.option),
        "time": time[source],
        "probability": values,
        "withdrawn": table["withdrawn"].to_numpy()[source] if "withdrawn" in table else False,
    }
    return pd.DataFrame(whole, copy=False)


def _last_of_its_day(time: Array, *keys: Array) -> Array:
    """For each row, the last time on that day among the rows with the same keys. The rows are in order of time."""
    keys = (*keys, time.astype("datetime64[D]").view(int))
    order = sorted_by(*keys)
    starts = starts_run(*(key[order] for key in keys))
    last_rows = order[np.roll(starts, -1)]
    latest = np.empty_like(time)
    latest[order] = time[last_rows][np.cumsum(starts) - 1]
    return latest


def _bins_as_quantiles(tournament: Tournament, table: pd.DataFrame) -> pd.DataFrame:
    """Turn whole forecasts on numeric questions' bins into forecasts at those questions' levels."""
    if not tournament.numeric.any():
        return table
    question, option = tournament.traded.locate(table)
    first_rows = np.flatnonzero(option == 0)
    layout = Layout(tournament.types, question[first_rows])
    source = first_rows[layout.case]
    flat = table["probability"].to_numpy()[np.where(layout.numeric, source, source + layout.option)]
    for position, forecasts in pd.Series(first_rows).groupby(question[first_rows]):
        kind = tournament.types[position]
        if kind.numeric:
            edges = tournament.on_scale(np.array(tournament.questions["edges"].iat[position]), position)
            chances = table["probability"].to_numpy()[forecasts.to_numpy()[:, None] + np.arange(len(edges))]
            flat[layout.starts[forecasts.index, None] + np.arange(kind.width)] = kind.from_bins(edges, chances)
    names = tournament.option_names(question[source], layout.option)
    return table.take(source).assign(option=names, **tournament.unflattened(flat, question[source]))


def _whole_prices(tournament: Tournament, arm: str, is_binned: Array) -> pd.DataFrame:
    table = tournament.prices[tournament.prices["arm"] == arm].sort_values("time", kind="stable")
    question, option = tournament.locate(table)
    market = table["market"].array.codes
    last_price = carried_forward(table["price"].to_numpy(), question, market, option)
    midpoint = (table["bid"].to_numpy() + table["ask"].to_numpy()) / 2
    even_odds = np.array([1 / kind.options for kind in tournament.types])[question]
    # Far bins often find no buyer at a cent, and even odds there would give the distribution heavy tails.
    within_quotes = np.fmin(np.fmax(even_odds, table["bid"].to_numpy()), table["ask"].to_numpy())
    even_odds = np.where(is_binned[question], within_quotes, even_odds)
    value = np.select([np.isfinite(last_price), np.isfinite(midpoint)], [last_price, midpoint], even_odds)

    # Each new price would repeat all of a question's other options, so those of one day count as one moment.
    time = table["time"].to_numpy()
    end_of_day = _last_of_its_day(time, question, market, table["withdrawn"].to_numpy())
    time = np.where(tournament.binary[question], time, end_of_day)
    return _as_whole_forecasts(tournament, table, "market", time, value, share_rest=False)


def prices_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Return a market's prices as forecasts: the last price, else the bid-ask midpoint, else even odds.

    Each parallel market is one forecaster. On a numeric question's bin, even odds are held above a lone bid and below
    a lone ask.
    """
    return _bins_as_quantiles(tournament, _whole_prices(tournament.traded, arm, tournament.numeric))


def orders_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Return a market's orders as forecasts, in which each trader's latest limit price is their probability."""
    table = tournament.orders[tournament.orders["arm"] == arm]
    time, price = table["time"].to_numpy(), table["price"].to_numpy()
    whole = _as_whole_forecasts(tournament.traded, table, "forecaster", time, price, share_rest=True)
    return _bins_as_quantiles(tournament, whole)


def aggregate_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Return a platform's aggregate as the forecasts of an arm with one forecaster."""
    table = tournament.aggregates[tournament.aggregates["arm"] == arm]
    return conform("forecasts", table.assign(forecaster=arm), extra=())
