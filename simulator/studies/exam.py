"""Simulated people's true skill, from an exam that leaves them no choice of questions or of days."""

import numpy as np
import pandas as pd

from simulator.evaluation.calendar import Calendar
from simulator.evaluation.cases import scored_cases
from simulator.evaluation.individuals import Individuals
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline
from simulator.model.tournament import simulate
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario

QUESTIONS = 400
_IN_A_SEASON = 100


def _exam(scenario: Scenario, arm: str, questions: int) -> Scenario:
    """Everyone takes up every question at once, and nobody quits."""
    overrides = {
        "seasons": 1 + questions // _IN_A_SEASON,
        "questions.count": _IN_A_SEASON,
        "population.coverage": 1,
        "population.promptness": 1,
        f"arms.{arm}.participation.coverage": 1,
        f"arms.{arm}.participation.attrition": 0,
    }
    overrides |= {f"population.types.{name}.traits.coverage": 1 for name in scenario.population.types}
    return load_scenario(scenario, overrides)


def true_skill(scenario: Scenario, arm: str, replicate: int, questions: int = QUESTIONS) -> pd.DataFrame:
    """How much better than the average member each of an arm's first members is, by the `brier` and `log` scores.

    The first season has the tournament's own questions, so the exam is the seasons after it.
    """
    tournament, _ = simulate(_exam(scenario, arm, questions), replicate)
    settings = Settings()
    calendar = Calendar(tournament)
    cases, _ = scored_cases(calendar, settings)
    timeline = Timeline(tournament, tournament.forecasts[tournament.forecasts["arm"] == arm], calendar)
    scores = Individuals(timeline, cases, settings.log_floor).scores
    is_fresh = calendar.season[cases.question] > 1

    skill = {}
    for rule, loss in {"brier": scores["brier"], "log": np.negative(scores["log"])}.items():
        totals = Answers(timeline, cases, is_fresh, loss).table.groupby("person").sum()
        skill[rule] = (totals["lead"] / totals["contested"]).set_axis(timeline.names[totals.index])
    return pd.DataFrame(skill)
