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
    table = table[(table["arm"] == arm) & questions[tournament.locate(table)[0]]]
    return table.assign(day=np.floor(in_days(table["time"])))[["forecaster", "question", "day"]].drop_duplicates()


def _quiet_share(tournament: Tournament, arm: str, cases: Cases, scored: Array) -> float:
    trades = tournament.trades[tournament.trades["arm"] == arm]
    if not (tournament.accounts["arm"] == arm).any() and trades.empty:
        return np.nan
    day = np.nan_to_num(np.floor(in_days(trades["time"]))).astype(int)
    begin, end = cases.span(tournament.locate(trades)[0], day, day + 1)
    return float(1 - np.isin(np.flatnonzero(scored), begin[end > begin]).mean())


def activity(tournament: Tournament, arm: str, cases: Cases, scored: Array) -> dict[str, float]:
    questions = np.isin(np.arange(len(cases.calendar)), cases.question[scored])
    made = actions(tournament, arm, questions)
    if made.empty:
        return {}
    people = made.groupby("forecaster", observed=True)
    counts, first, last = np.sort(people.size())[::-1], made["day"].min(), made["day"].max()
    return {
        "people": len(counts),
        "forecasters_per_question": len(made.drop_duplicates(["forecaster", "question"])) / questions.sum(),
        "actions_per_question": len(made) / questions.sum(),
        "top_5_percent_share": counts[: max(1, round(len(counts) / 20))].sum() / counts.sum(),
        "silent_in_last_third": (people["day"].max() < last - (last - first) / 3).mean() if last > first else np.nan,
        "days_without_trade": _quiet_share(tournament, arm, cases, scored) if arm in tournament.markets else np.nan,
    }
