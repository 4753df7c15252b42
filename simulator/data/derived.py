"""A market's prices, its traders' orders and a platform's aggregates, each seen as a table of forecasts."""

import numpy as np
import pandas as pd

from simulator.arrays import ratio
from simulator.data.columns import conform
from simulator.data.layout import Layout
from simulator.data.question_types import Binary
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
    check_size(int(tournament.widths[moments["q"]].sum()))

    layout = Layout(tournament.types[moments["q"]])
    forecast, position = layout.case, layout.option
    slot = layout.starts[moment] + table["o"].to_numpy()
    is_latest = ~pd.Series(slot).duplicated(keep="last").to_numpy()
    values = np.full(len(forecast), np.nan)
    values[slot[is_latest]] = table["value"].to_numpy()[is_latest]
    series = moments.groupby(["q", "forecaster"], observed=True).ngroup().to_numpy()[forecast]
    values = pd.Series(values).groupby(series * layout.widths.max(initial=1) + position).ffill().to_numpy()

    missing = np.isnan(values)
    left_over = np.maximum(1 - np.bincount(forecast, np.nan_to_num(values)), 0)
    equal_part = ratio(left_over, np.bincount(forecast, missing))[forecast]
    values = layout.normalise(np.where(missing, equal_part if share_rest else layout.even_odds(), values))

    whole = moments.filter(["arm", "forecaster", "question", "time", "withdrawn"]).iloc[forecast]
    options = tournament.option_names(moments["q"].to_numpy()[forecast], position)
    return Tournament(tournament.questions, whole.assign(probability=values, option=options)).forecasts


def prices_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Each parallel market is one forecaster: its last price, else its bid-ask midpoint, else even odds."""
    table = tournament.prices[tournament.prices["arm"] == arm].sort_values("time", kind="stable")
    question, _ = tournament.locate(table)
    options = tournament.questions["options"].map(len).iloc[question].set_axis(table.index)
    last_price = table.groupby(["question", "market", "option"], observed=True)["price"].ffill()
    midpoint = (table["bid"] + table["ask"]) / 2
    value = last_price.fillna(midpoint).fillna(1 / options)

    # Each new price would repeat all of a question's other options, so those of one day count as one moment.
    day = table["time"].dt.floor("D")
    same_day = table.groupby(["question", "market", "withdrawn", day], observed=True, dropna=False)
    is_binary = np.array([isinstance(kind, Binary) for kind in tournament.types])[question]
    time = table["time"].where(is_binary, same_day["time"].transform("max"))
    table = table.assign(forecaster=table["market"], value=value, time=time)
    return _as_whole_forecasts(tournament, table, share_rest=False)


def orders_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Each trader's latest limit price is their forecast."""
    table = tournament.orders[tournament.orders["arm"] == arm]
    return _as_whole_forecasts(tournament, table.assign(value=table["price"]), share_rest=True)


def aggregate_as_forecasts(tournament: Tournament, arm: str) -> pd.DataFrame:
    """A platform's aggregate is the one forecaster of its own arm."""
    table = tournament.aggregates[tournament.aggregates["arm"] == arm]
    return conform("forecasts", table.assign(forecaster=arm), extra=())
