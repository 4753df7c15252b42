"""How much each arm took part."""

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import in_days
from simulator.evaluation.cases import Cases


def actions(tournament: Tournament, arm: str, questions: Array) -> pd.DataFrame:
    """An arm's forecasts or orders on the marked questions, one a person a day."""
    table = tournament.forecasts if arm in tournament.polls else tournament.orders
    question, _ = tournament.locate(table)
    table = table[(table["arm"] == arm) & questions[question]]
    day = np.floor(in_days(table["time"]))
    return table[["forecaster", "question"]].assign(day=day).drop_duplicates()


def _days_without_trade(tournament: Tournament, arm: str, cases: Cases, scored: Array) -> float:
    trades = tournament.trades[tournament.trades["arm"] == arm]
    trades_are_recorded = len(trades) or (tournament.accounts["arm"] == arm).any()
    if not trades_are_recorded:
        return np.nan
    question, _ = tournament.locate(trades)
    day = np.nan_to_num(np.floor(in_days(trades["time"]))).astype(int)
    begin, end = cases.span(question, day, day + 1)
    traded = begin[end > begin]
    return float(1 - np.isin(np.flatnonzero(scored), traded).mean())


def _silent_in_last_third(made: pd.DataFrame) -> float:
    first, last = made["day"].min(), made["day"].max()
    if not last > first:
        return np.nan
    last_action = made.groupby("forecaster", observed=True)["day"].max()
    return float((last_action < last - (last - first) / 3).mean())


def activity(tournament: Tournament, arm: str, cases: Cases, scored: Array) -> dict[str, float]:
    questions = cases.days(scored) > 0
    made = actions(tournament, arm, questions)
    if made.empty:
        return {"people": 0}
    by_person = made.groupby("forecaster", observed=True).size()
    keenest = by_person.nlargest(max(1, round(len(by_person) / 20)))
    return {
        "people": len(by_person),
        "forecasters_per_question": len(made.drop_duplicates(["forecaster", "question"])) / questions.sum(),
        "actions_per_question": len(made) / questions.sum(),
        "top_5_percent_share": keenest.sum() / by_person.sum(),
        "silent_in_last_third": _silent_in_last_third(made),
        "days_without_trade": _days_without_trade(tournament, arm, cases, scored),
    }
