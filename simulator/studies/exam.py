"""Simulated people's true and lasting skill, from an exam that leaves them no choice of questions or of days."""

import numpy as np
import pandas as pd

from simulator.evaluation.individuals import Individuals
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.settings import Settings
from simulator.model.tournament import simulate
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario

QUESTIONS = 400
_IN_A_SEASON = 100


def scenario_of(scenario: Scenario, arm: str, questions: int = QUESTIONS) -> Scenario:
    """The exam: everyone takes up every question as it opens, nobody quits, and nobody's skill drifts."""
    overrides = {
        "seasons": 1 + questions // _IN_A_SEASON,
        "questions.count": _IN_A_SEASON,
        "population.coverage": 1,
        "population.promptness": 1,
        "population.drift": 0,
        f"arms.{arm}.participation.coverage": 1,
        f"arms.{arm}.participation.attrition": 0,
    }
    overrides |= {f"population.types.{name}.traits.coverage": 1 for name in scenario.population.types}
    return load_scenario(scenario, overrides)


def true_skill(scenario: Scenario, arm: str, replicate: int, questions: int = QUESTIONS) -> pd.DataFrame:
    """How much better than the average member each of an arm's first members is, by the `brier` and `log` scores.

    The first season has the tournament's own questions, so the exam is the seasons after it. The log score
    leaves out numeric questions, and is absent if there are no others.
    """
    tournament, _ = simulate(scenario_of(scenario, arm, questions), replicate)
    members = Individuals.of(tournament, arm, Settings())
    timeline = members.timeline
    cases = members.cases
    is_fresh = cases.calendar.season[cases.question] > 1

    exams = {"brier": (is_fresh, members.scores["brier"])}
    has_options = is_fresh & ~cases.calendar.numeric[cases.question]
    if has_options.any():
        exams["log"] = has_options, -np.nan_to_num(members.scores["log"])

    skill = {}
    for rule, (counted, loss) in exams.items():
        totals = Answers(timeline, cases, counted, loss).table.groupby("person").sum()
        skill[rule] = (totals["lead"] / totals["contested"]).set_axis(timeline.names[totals.index])
    return pd.DataFrame(skill)
