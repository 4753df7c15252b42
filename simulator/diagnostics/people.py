"""Who took part, and who had influence."""

import numpy as np
import pandas as pd

from simulator.aggregators.gjp import weigh
from simulator.aggregators.panel import Panel
from simulator.diagnostics.crowds import calendar_of, gjp_values, sampled_panels
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.views import Unsupported, first_replicate, view
from simulator.evaluation.activity import actions
from simulator.evaluation.result import Result


@view
def activity(result: Result) -> pd.DataFrame:
    """The first replicate's activity, in the arms where several people took part."""
    table = first_replicate(result.activity)
    table = table[table["people"] > 1]
    if table.empty:
        raise Unsupported("This needs the forecasts or the orders of two people or more.")
    return table


@view
def _scored_actions(result: Result, arm: str) -> pd.DataFrame:
    is_scored = np.isin(calendar_of(result).ids, scored_days(result).questions)
    return actions(result.tournament, arm, is_scored)


def actions_by_person(result: Result, arm: str) -> pd.Series:
    """How many forecasts or orders each person made, most first."""
    counts = _scored_actions(result, arm)["forecaster"].value_counts()
    return counts[counts > 0]


def days_until_last_action(result: Result, arm: str) -> pd.Series:
    """From the arm's first action to each person's last, shortest first."""
    scored_days(result).require_daily()
    made = _scored_actions(result, arm)
    last_day = made.groupby("forecaster", observed=True)["day"].max()
    return last_day.sort_values() - made["day"].min()


def _gjp_weights(panel: Panel, values: dict[str, float]) -> pd.Series:
    kept, kept_weights = weigh(panel, values["decay"], values["gamma"], values["beta"], values.get("min_kept", 1))
    weights = np.bincount(kept, kept_weights, len(panel.entries))
    row_scale = panel.weights / panel.sum(weights)
    by_person = pd.Series(panel.by_forecaster(weights * row_scale[panel.entries.row]), panel.names)
    return by_person.iloc[np.unique(panel.entries.forecaster)]


def _money_staked(trades: pd.DataFrame) -> pd.Series:
    bought = (trades["price"] * trades["quantity"]).set_axis(trades["buyer"].astype(str))
    sold = ((1 - trades["price"]) * trades["quantity"]).set_axis(trades["seller"].astype(str))
    return pd.concat([bought, sold]).groupby(level=0).sum()


@view
def influence(result: Result, arm: str) -> pd.Series:
    """Each person's share of gjp's weight in a poll, or of the money put up in a market's trades, largest first."""
    if arm in result.tournament.polls and arm in sampled_panels(result):
        amounts = _gjp_weights(sampled_panels(result)[arm], gjp_values(result, arm))
    else:
        trades = result.tournament.trades
        is_scored = trades["question"].isin(scored_days(result).questions)
        amounts = _money_staked(trades[(trades["arm"] == arm) & is_scored])
    return (amounts / amounts.sum()).sort_values(ascending=False)
