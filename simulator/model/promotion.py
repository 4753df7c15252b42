"""Ranking a poll's members at the end of a season, as its organiser would."""

import numpy as np
import pandas as pd

from simulator.data.layout import Layout
from simulator.data.question_types import question_type
from simulator.model.questions import Question
from simulator.model.records import Records, timestamps
from simulator.scoring.standardised import standardised

# Like the leaderboard, promotion asks for a quarter as many questions as the keenest member answered.
MIN_SHARE = 0.25


def ranking(records: Records, outcomes: dict[Question, int]) -> list[str]:
    """Names, best first, by mean daily Brier score standardised within question."""
    asked = {question.name: question for question in outcomes}
    rows = records.table("forecasts")
    rows = rows[rows["question"].isin(asked)]
    if rows.empty:
        return []
    truth = {question.name: question.options[outcome] for question, outcome in outcomes.items()}
    made = rows[rows["option"] == rows["question"].map({name: q.options[0] for name, q in asked.items()})]
    questions = [asked[name] for name in made["question"]]
    layout = Layout(np.array([question_type(len(q.options), q.ordered) for q in questions], object))
    hit = (rows["option"] == rows["question"].map(truth)).to_numpy(float)
    made = made.assign(day=(made["time"] - timestamps(0)).dt.days, end=[q.closed + 1 for q in questions])
    days = made.groupby(["question", "forecaster"])["day"].shift(-1).fillna(made["end"]) - made["day"]
    made = made.assign(days=days, loss=days * layout.brier(rows["probability"].to_numpy(), hit))
    totals = made.groupby(["question", "forecaster"])[["loss", "days"]].sum()
    brier = totals["loss"] / totals["days"]
    question = brier.groupby("question").ngroup().to_numpy()
    people = pd.Series(standardised(brier.to_numpy(), question), brier.index).groupby("forecaster")
    eligible = people.size() >= MIN_SHARE * people.size().max()
    return list(people.mean()[eligible].sort_values(kind="stable").index)
