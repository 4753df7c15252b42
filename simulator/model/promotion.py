"""Ranking a poll's members at the end of a season, as its organiser would."""

from simulator.data.tournament import Tournament
from simulator.evaluation.ranking.boards import best_first
from simulator.evaluation.settings import Settings
from simulator.model.questions import Question
from simulator.model.records import Records
from simulator.model.results import question_table


def ranking(records: Records, outcomes: dict[Question, int]) -> list[str]:
    """The names on the poll's leaderboard for these questions, best first."""
    forecasts = records.table("forecasts")
    forecasts = forecasts[forecasts["question"].isin([question.name for question in outcomes])]
    if forecasts.empty:
        return []
    season = Tournament(question_table(outcomes, still_open=[]), forecasts)
    return best_first(season, records.arm, Settings())
