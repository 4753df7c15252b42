"""Ranking a poll's members at the end of a season, as its organiser would."""

import numpy as np
import pandas as pd

from simulator.data.layout import Layout
from simulator.model.questions import Question
from simulator.model.records import Records, timestamps
from simulator.scoring.standardised import standardised

# Like the leaderboard, promotion asks for a quarter as many questions as the keenest member answered.
MIN_SHARE = 0.25


def _mean_daily_brier(rows: pd.DataFrame, outcomes: dict[Question, int]) -> pd.Series:
    """By question and forecaster, over the days from their first forecast."""
    asked = {question.name: question for question in outcomes}
    first_option = {question.name: question.options[0] for question in outcomes}
    came_true = {question.name: question.options[outcome] for question, outcome in outcomes.items()}
    happened = (rows["option"] == rows["question"].map(came_true)).to_numpy(float)

    forecasts = rows[rows["option"] == rows["question"].map(first_option)]
    questions = [asked[name] for name in forecasts["question"]]
    layout = Layout(np.array([question.type for question in questions], object))
    brier = layout.brier(rows["probability"].to_numpy(), happened)

    made = (forecasts["time"] - timestamps(0)).dt.days
    closes = pd.Series([question.closed + 1 for question in questions], forecasts.index)
    replaced = made.groupby([forecasts["question"], forecasts["forecaster"]]).shift(-1)
    days = replaced.fillna(closes) - made
    forecasts = forecasts[["question", "forecaster"]].assign(days=days, loss=days * brier)
    totals = forecasts.groupby(["question", "forecaster"]).sum()
    return totals["loss"] / totals["days"]


def ranking(records: Records, outcomes: dict[Question, int]) -> list[str]:
    """Names, best first, by mean daily Brier score standardised within question."""
    rows = records.table("forecasts")
    rows = rows[rows["question"].isin([question.name for question in outcomes])]
    if rows.empty:
        return []
    brier = _mean_daily_brier(rows, outcomes)
    question = brier.groupby("question").ngroup().to_numpy()
    scores = pd.Series(standardised(brier.to_numpy(), question), brier.index).groupby("forecaster")
    eligible = scores.size() >= MIN_SHARE * scores.size().max()
    return list(scores.mean()[eligible].sort_values(kind="stable").index)
