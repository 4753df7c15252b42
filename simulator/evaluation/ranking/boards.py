"""Leaderboards of people, teams and traders."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from simulator.arrays import ratio
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.ranking.skill import Skill

STANDINGS = ["skill", "skill_low", "skill_high", "questions", "coverage", "brier", "versus_crowd"]
# Running sums leave errors far below this, which must not break a tie or win a prize.
DECIMALS = 9
# A short leaderboard asks for this share of what the keenest member answered, and for this many questions if there are.
SHORT_SHARE = 0.25
SHORT_QUESTIONS = 5


def _median_members(answers: pd.DataFrame) -> pd.DataFrame:
    """A team's answer to a question has the median weight, and the median rates, of its members who answered."""
    members = answers[answers["team"] >= 0]
    if members.empty:
        return members
    bases = {"loss": "weight", "lead": "weight", "adjusted_lead": "contested"}
    rates = {name: ratio(members[name].to_numpy(), members[base].to_numpy(), 0) for name, base in bases.items()}
    teams = members.assign(**rates).groupby(["team", "question", "group"], as_index=False).median()
    return teams.assign(**{name: teams[name] * teams[base] for name, base in bases.items()})


def _standings(
    answers: pd.DataFrame, entrant: str, total_weight: float, describe: Callable[[Skill], pd.DataFrame]
) -> pd.DataFrame:
    if answers.empty:
        return pd.DataFrame(columns=STANDINGS, index=pd.Index([], int), dtype=float)
    by_entrant = answers.groupby(entrant)
    totals = by_entrant[["weight", "loss", "lead"]].sum()
    return describe(Skill(answers, entrant, "adjusted_lead")).assign(
        questions=by_entrant.size(),
        coverage=totals["weight"] / total_weight,
        brier=totals["loss"] / totals["weight"],
        versus_crowd=-totals["lead"] / totals["weight"],
    )


def standings(
    answers: Answers, describe: Callable[[Skill], pd.DataFrame] = Skill.table
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone who was scored, and every team, by their numbers. `describe` gives the columns about skill."""
    table = answers.table.assign(adjusted_lead=answers.adjusted_leads())
    people = _standings(table, "person", answers.total_weight, describe)
    people.insert(0, "forecaster", answers.timeline.names[people.index])
    teams = _standings(_median_members(table), "team", answers.total_weight, describe)
    teams.insert(0, "team", np.asarray(answers.timeline.team_names)[teams.index])
    return people, teams


def ranked(table: pd.DataFrame, by: str, ascending: bool = True) -> pd.DataFrame:
    """The table in order, after a column `rank`. Ties share the better rank, and those without a value come last."""
    ranks = table[by].round(DECIMALS).rank(method="min", ascending=ascending, na_option="bottom")
    table = table.copy()
    table.insert(0, "rank", ranks.astype(int))
    return table.sort_values("rank", kind="stable", ignore_index=True)


def short_leaderboards(answers: Answers) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The people and the teams that answered enough questions, by skill."""
    people, teams = standings(answers)
    few = min(SHORT_QUESTIONS, answers.table["question"].nunique())
    needed = max(few, SHORT_SHARE * people["questions"].max())
    people = people[people["questions"] >= needed]
    teams = teams[teams["questions"] >= needed]
    return ranked(people, "skill", ascending=False), ranked(teams, "skill", ascending=False)


def traders(accounts: pd.DataFrame, arm: str) -> pd.DataFrame:
    """A market's traders, by their net worth at the end of its last season."""
    accounts = accounts[accounts["arm"] == arm]
    last_season = accounts[accounts["season"] == accounts["season"].max()]
    return ranked(last_season[["forecaster", "net_worth"]], "net_worth", ascending=False)
