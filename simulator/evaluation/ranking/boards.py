"""Leaderboards of people, teams and traders."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from simulator.data.tournament import Tournament
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.ranking.leads import adjusted_leads
from simulator.evaluation.ranking.luck import Luck
from simulator.evaluation.ranking.qualifying import qualified_answers, questions_needed
from simulator.evaluation.ranking.skill import Skill
from simulator.evaluation.ranking.teams import median_answers, team_skill
from simulator.evaluation.settings import Settings

_SKILL = ["skill", "skill_low", "skill_high"]
STANDINGS = [*_SKILL, "qualified", "questions", "coverage", "brier", "versus_crowd"]
# Running sums leave errors far below this, which must not break a tie or win a prize.
DECIMALS = 9
_NOBODY = pd.DataFrame(columns=_SKILL, dtype=float)

Describe = Callable[[Skill], pd.DataFrame]


def _skills(answers: Answers, describe: Describe) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns about skill, for people and for teams, by name."""
    if answers.table.empty:
        return _NOBODY, _NOBODY
    table = adjusted_leads(answers)
    of_people = Skill(Luck(table["person"], table))
    people = describe(of_people).set_axis(answers.timeline.names[of_people.luck.entrants])
    has_teams = len(answers.timeline.team_names) > 0
    of_teams = team_skill(table, of_people, questions_needed(table)) if has_teams else None
    if of_teams is None:
        return people, _NOBODY
    return people, describe(of_teams).set_axis(np.asarray(answers.timeline.team_names)[of_teams.luck.entrants])


def _with_scores(answers: pd.DataFrame, entrant: str, names: pd.Index, skills: pd.DataFrame) -> pd.DataFrame:
    """A row for each entrant who answered, by their number."""
    by_entrant = answers.groupby(entrant)
    totals = by_entrant[["weight", "coverage", "loss", "lead"]].sum()
    table = skills.reindex(names[totals.index]).set_axis(totals.index)
    table.insert(0, "name", names[totals.index])
    return table.assign(
        qualified=table["skill"].notna(),
        questions=by_entrant.size(),
        coverage=totals["coverage"],
        brier=totals["loss"] / totals["weight"],
        versus_crowd=-totals["lead"] / totals["weight"],
    )


def standings(
    everyone: Answers, tournament: Tournament, arm: str, settings: Settings, describe: Describe = Skill.table
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone who was scored, and every team, unranked. `describe` gives the columns about skill."""
    timeline = everyone.timeline
    of_people, of_teams = _skills(qualified_answers(everyone, tournament, arm, settings), describe)
    answers = everyone.table.assign(coverage=everyone.coverage())
    people = _with_scores(answers, "person", pd.Index(timeline.names), of_people)
    teams = people.head(0)
    if len(timeline.team_names):
        teams = _with_scores(median_answers(answers), "team", pd.Index(np.asarray(timeline.team_names)), of_teams)
    return people.rename(columns={"name": "forecaster"}), teams.rename(columns={"name": "team"})


def ranked(table: pd.DataFrame, by: str, ascending: bool = True) -> pd.DataFrame:
    """The table in order, after a column `rank`. Ties share the better rank, and those without a value come last."""
    ranks = table[by].round(DECIMALS).rank(method="min", ascending=ascending, na_option="bottom")
    table = table.copy()
    table.insert(0, "rank", ranks.astype(int))
    return table.sort_values("rank", kind="stable", ignore_index=True)


def leaderboards(
    everyone: Answers, tournament: Tournament, arm: str, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A poll's people and its teams, by skill. Those who are not qualified come last."""
    people, teams = standings(everyone, tournament, arm, settings)
    return ranked(people, "skill", ascending=False), ranked(teams, "skill", ascending=False)


def best_first(tournament: Tournament, arm: str, settings: Settings) -> list[str]:
    """The names of a poll's qualified people, in the order of its leaderboard."""
    people, _ = leaderboards(Answers.of(tournament, arm, settings), tournament, arm, settings)
    return people["forecaster"][people["qualified"]].tolist()


def traders(tournament: Tournament, arm: str) -> pd.DataFrame:
    """Those who traded in a market's last season, by their net worth at its end."""
    accounts = tournament.accounts[tournament.accounts["arm"] == arm]
    season = accounts["season"].max()
    accounts = accounts[accounts["season"] == season]
    trades = tournament.trades[tournament.trades["arm"] == arm]
    # Accounts that come with no record of the market cannot say who traded.
    if len(trades) or (tournament.orders["arm"] == arm).any():
        questions = tournament.questions["question"][tournament.questions["season"] == season]
        trades = trades[trades["question"].isin(questions)]
        accounts = accounts[accounts["forecaster"].isin([*trades["buyer"].unique(), *trades["seller"].unique()])]
    return ranked(accounts[["forecaster", "net_worth"]].assign(qualified=True), "net_worth", ascending=False)
