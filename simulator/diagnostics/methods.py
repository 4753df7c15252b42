"""Which arms and methods a result has, and which of them to show."""

import pandas as pd

from simulator.diagnostics.days import scored_days
from simulator.diagnostics.views import Unsupported, choose, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result


@view
def scored_keys(result: Result) -> list[Key]:
    """The aggregators that ran, without the individuals."""
    scores = result.aggregator_scores
    if scores.empty:
        raise Unsupported("No aggregator could be scored.")
    return list(map(Key, scores["arm"], scores["aggregator"]))


def scored_arms(result: Result) -> list[str]:
    return list(dict.fromkeys(key.arm for key in scored_keys(result)))


def scored_polls(result: Result) -> list[str]:
    return [arm for arm in scored_arms(result) if arm in result.tournament.polls]


def find(result: Result, arm: str, *names: str) -> Key | None:
    """The arm's first method that is one of these built-in aggregators, in order of preference."""
    for name in names:
        for key in scored_keys(result):
            if key.arm == arm and result.names[key.aggregator] == name:
                return key
    return None


def _usual_method(result: Result, arm: str) -> Key | None:
    if arm in result.tournament.markets:
        return find(result, arm, "last-price")
    return find(result, arm, "gjp") if scored_days(result).daily else None


@view
def featured(result: Result, aggregator: str | None = None) -> list[Key]:
    """One method an arm: this aggregator or, by default, a market's price, a timed poll's gjp, or else the best."""
    keys = scored_keys(result)
    if aggregator is not None:
        choose("aggregator", aggregator, dict.fromkeys(key.aggregator for key in keys))
        return [key for key in keys if key.aggregator == aggregator]
    ranking = result.aggregator_scores.sort_values("brier", kind="stable")
    best = ranking.groupby("arm")["aggregator"].first()
    return [_usual_method(result, arm) or Key(arm, best[arm]) for arm in scored_arms(result)]


def rows_of(table: pd.DataFrame, key: Key) -> pd.DataFrame:
    return table[(table["arm"] == key.arm) & (table["aggregator"] == key.aggregator)]
