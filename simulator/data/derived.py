"""A market's prices and its traders' orders, each seen as a table of forecasts."""

import numpy as np
import pandas as pd

from simulator.arrays import positions_within, ratio, starts_of
from simulator.data.tournament import Tournament, check_size


def _as_whole_forecasts(tournament: Tournament, table: pd.DataFrame, share_rest: bool) -> pd.DataFrame:
    """Turn values on single options into whole forecasts, carrying the other options forward.

    An option with no value yet gets even odds or, with `share_rest`, an equal part of what is left.
    """
    question, option = tournament.locate(table)
    table = table.assign(q=question, o=option).sort_values(["q", "forecaster", "time"], kind="stable")
    by_moment = table.groupby(["q", "forecaster", "time"], dropna=False, observed=True, sort=False)
    moment = by_moment.ngroup().to_numpy()
    moments = table[np.diff(moment, prepend=-1) > 0]
    widths = tournament.widths[moments["q"]]
    check_size(int(widths.sum()))

    forecast = np.repeat(np.arange(len(moments)), widths)
    position = positions_within(widths)
    slot = starts_of(widths)[moment] + table["o"].to_numpy()
    is_latest = ~pd.Series(slot).duplicated(keep="last").to_numpy()
    values = np.full(len(forecast), np.nan)
    values[slot[is_latest]] = table["value"].to_numpy()[is_latest]
    series = moments.groupby(["q", "forecaster"], observed=True).ngroup().to_numpy()[forecast]
    values = pd.Series(values).groupby(series * widths.max(initial=1) + position).ffill().to_numpy()

    missing = np.isnan(values)
    even_odds = 1 / np.maximum(widths, 2)[forecast]
    left_over = np.maximum(1 - np.bincount(forecast, np.nan_to_num(values)), 0)
    equal_part = ratio(left_over, np.bincount(forecast, missing))[forecast]
    values = np.where(missing, equal_part if share_rest else even_odds, values)
    normalised = ratio(values, np.bincount(forecast, values)[forecast], even_odds)
    values = np.where(widths[forecast] > 1, normalised, values)

    whole = moments.filter(["arm", "forecaster", "question", "time", "withdrawn"]).iloc[forecast]
    options = tournament.option_names(moments["q"].to_numpy()[forecast], position)
    return Tournament(tournament.questions, whole.assign(probability=values, option=options)).forecasts


def prices_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Each parallel market is one forecaster: its last price, else its bid-ask midpoint, else even odds."""
    table = tournament.prices[tournament.prices["arm"] == arm].sort_values("time", kind="stable")
    question, _ = tournament.locate(table)
    widths = pd.Series(tournament.widths[question], table.index)
    last_price = table.groupby(["question", "market", "option"], observed=True)["price"].ffill()
    midpoint = (table["bid"] + table["ask"]) / 2
    value = last_price.fillna(midpoint).fillna(1 / widths.clip(lower=2))

    # Each new price would repeat all of a question's other options, so those of one day count as one moment.
    day = table["time"].dt.floor("D")
    same_day = table.groupby(["question", "market", "withdrawn", day], observed=True, dropna=False)
    time = table["time"].where(widths == 1, same_day["time"].transform("max"))
    table = table.assign(forecaster=table["market"], value=value, time=time)
    return _as_whole_forecasts(tournament, table, share_rest=False)


def orders_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Each trader's latest limit price is their forecast."""
    table = tournament.orders[tournament.orders["arm"] == arm]
    return _as_whole_forecasts(tournament, table.assign(value=table["price"]), share_rest=True)
