"""How much each arm took part."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, sorted_by, starts_run
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import Cases, in_days


class _Actions(NamedTuple):
    """An arm's forecasts or orders, one a person a question a day. `row` is where each is in `table`."""

    table: pd.DataFrame
    row: Array
    person: Array
    question: Array
    day: Array


def _actions(tournament: Tournament, arm: str, questions: Array) -> _Actions:
    table = tournament.forecasts if arm in tournament.polls else tournament.orders
    question, _ = tournament.locate(table)
    person = table["forecaster"].array.codes
    day = np.floor(in_days(table["time"]))
    rows = np.flatnonzero((table["arm"].array == arm) & questions[question])
    keys = question[rows], person[rows], np.nan_to_num(day[rows]).astype(int)
    order = sorted_by(*keys)
    rows = rows[order[starts_run(*(key[order] for key in keys))]]
    return _Actions(table, rows, person[rows], question[rows], day[rows])


def actions(tournament: Tournament, arm: str, questions: Array) -> pd.DataFrame:
    """An arm's forecasts or orders on the marked questions, one a person a day."""
    made = _actions(tournament, arm, questions)
    return made.table[["forecaster", "question"]].iloc[made.row].assign(day=made.day)


def _days_without_trade(tournament: Tournament, arm: str, cases: Cases, scored: Array) -> float:
    trades_are_recorded = any(arm in table["arm"].cat.categories for table in (tournament.trades, tournament.accounts))
    if not trades_are_recorded:
        return np.nan
    trades = tournament.trades[tournament.trades["arm"] == arm]
    question, _ = tournament.locate(trades)
    day = np.nan_to_num(np.floor(in_days(trades["time"]))).astype(int)
    begin, end = cases.span(question, day, day + 1)
    traded = begin[end > begin]
    return float(1 - np.isin(np.flatnonzero(scored), traded).mean())


def _silent_in_last_third(made: _Actions) -> float:
    first, last = made.day.min(), made.day.max()
    if not last > first:
        return np.nan
    active_late = np.unique(made.person[made.day >= last - (last - first) / 3])
    return 1 - len(active_late) / len(np.unique(made.person))


def activity(tournament: Tournament, arm: str, cases: Cases, scored: Array) -> dict[str, float]:
    questions = cases.days(scored) > 0
    made = _actions(tournament, arm, questions)
    if not len(made.row):
        return {"people": 0, "days_without_trade": _days_without_trade(tournament, arm, cases, scored)}
    _, by_person = np.unique(made.person, return_counts=True)
    keenest = np.sort(by_person)[-max(1, round(len(by_person) / 20)) :]
    return {
        "people": len(by_person),
        "forecasters_per_question": starts_run(made.question, made.person).sum() / questions.sum(),
        "actions_per_question": len(made.row) / questions.sum(),
        "top_5_percent_share": keenest.sum() / by_person.sum(),
        "silent_in_last_third": _silent_in_last_third(made),
        "days_without_trade": _days_without_trade(tournament, arm, cases, scored),
    }
