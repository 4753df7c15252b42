"""Ranking a poll's members at the end of a season, as its organiser would."""

from simulator.data.tournament import Tournament
from simulator.evaluation.individuals import Individuals
from simulator.evaluation.settings import Settings
from simulator.model.questions import Question
from simulator.model.records import Records
from simulator.model.results import tournament_of


def ranking(records: Records, outcomes: dict[Question, int]) -> list[str]:
    """The names on the poll's leaderboard for these questions, best first."""
    forecasts = records.table("forecasts")
    forecasts = forecasts[forecasts["question"].isin([question.name for question in outcomes])]
    if forecasts.empty:
        return []
    # The records hold earlier seasons too, so the questions are taken from a tournament without them.
    questions = tournament_of([Records(records.arm)], outcomes, [], one_shot=False, origin="").questions
    members = Individuals.of(Tournament(questions, forecasts), records.arm, Settings())
    people, _ = members.leaderboards()
    return people["forecaster"].tolist()
