"""Which questions were hard."""

import pandas as pd

from simulator.diagnostics.days import scored_days
from simulator.diagnostics.methods import featured
from simulator.evaluation.result import Result


def hardest_questions(result: Result) -> pd.DataFrame:
    """Each featured method's mean Brier score on each question, with the questions that they found hardest first."""
    days = scored_days(result)
    tables = []
    for key in featured(result):
        by_question = days.cases.assign(brier=days.brier(key)).groupby("question")["brier"].mean()
        tables.append(by_question.reset_index().assign(**key._asdict()))
    scores = pd.concat(tables)[["question", "arm", "aggregator", "brier"]]

    difficulty = scores.groupby("question")["brier"].mean().sort_values(ascending=False)
    facts = result.tournament.questions.set_index("question")[["text", "outcome"]].dropna(axis=1, how="all")
    return facts.loc[difficulty.index].reset_index().merge(scores, on="question")
