"""Ranking a poll's members at the end of a season, as its organiser would."""

from simulator.data.tournament import Tournament
from simulator.evaluation.ranking.boards import best_first
from simulator.evaluation.settings import Settings
from simulator.model.institution import Institution
from simulator.model.questions import Question
from simulator.model.results import Tables, question_table


def ranking(poll: Institution, outcomes: dict[Question, int]) -> list[str]:
    """The names on the poll's leaderboard for these questions, best first."""
    model = poll.model
    forecasts = Tables([poll.crowd.records], model._drawn_seasons, model.name_numbers).forecasts()
    forecasts = forecasts[forecasts["question"].isin([question.name for question in outcomes])]
    if forecasts.empty:
        return []
    season = Tournament(question_table(outcomes, still_open=[]), forecasts)
    return best_first(season, poll.name, Settings())
