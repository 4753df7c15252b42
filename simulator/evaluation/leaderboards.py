"""Leaderboards of people, teams and traders."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, ratio
from simulator.data.tournament import Tournament
from simulator.evaluation.answers import Answers, groups_answered, qualified_answers, questions_needed
from simulator.evaluation.settings import Settings
from simulator.evaluation.skill import Luck, Skill, adjusted_leads

# MERGED A team's scores and skill, from its members'.

ABOUT_TEAMS = (
    "On each question, a team has its qualified members' mean skill, and its median member's Brier score. "
    "A small team has more luck, so its skill is shrunk further."
)
_QUESTION_OF_A_TEAM = ["team", "question", "group"]


def median_answers(answers: pd.DataFrame) -> pd.DataFrame:
    """Each team's answer to each question, with the median scores of its members who answered."""
    members = answers[answers["team"] >= 0]
    rates = {name: members[name] / members["weight"] for name in ("loss", "lead")}
    medians = members.assign(**rates).groupby(_QUESTION_OF_A_TEAM)[["weight", "coverage", "loss", "lead"]].median()
    return medians.assign(**{name: medians[name] * medians["weight"] for name in rates}).reset_index()


def _shared_luck(teams: pd.DataFrame) -> float:
    """The correlation of teammates' luck on one question, from 0 to 1."""
    products = (teams["luck"] ** 2 - teams["squared_luck"]).sum()
    if_all_were_shared = ((teams["members"] - 1) * teams["squared_luck"]).sum()
    return float(np.clip(ratio(products, if_all_were_shared, 0), 0, 1))


def team_skill(answers: pd.DataFrame, people: Skill, needed: int) -> Skill | None:
    """The skill of the teams that answered the `needed` groups of questions, if any did.

    A team's lead is its members' mean: scores are skewed, so their median would beat the crowd's mean without skill.
    Its prior weight goes with the deviation of its luck. The more alike people are, the more that weight decides, so
    that equal teams of any size win as often.
    """
    own_luck = answers["lead"] - answers["weight"] * people.luck.mean_lead[people.luck.position]
    members = answers.assign(luck=own_luck, squared_luck=own_luck**2, members=1)[answers["team"] >= 0]
    teams = members.drop(columns="person").groupby(_QUESTION_OF_A_TEAM).sum().reset_index()
    teams = teams[groups_answered(teams["team"].to_numpy(), teams["group"].to_numpy()) >= needed]
    if teams.empty:
        return None

    size = teams["members"]
    means = teams.assign(**{name: teams[name] / size for name in ("weight", "lead", "forfeit")})
    share_of_luck_left = (1 + (size - 1) * _shared_luck(teams)) / size
    deviation = np.sqrt(share_of_luck_left.groupby(teams["team"]).mean().to_numpy())
    prior_of_a_person = people.luck.pooled_variance / people.spread.expected_variance
    return Skill(Luck(teams["team"], means), prior_of_a_person * deviation)


# MERGED Leaderboards of people, teams and traders.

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


def _with_scores(answers: pd.DataFrame, entrant: str, names: Array, skills: pd.DataFrame, heading: str) -> pd.DataFrame:
    """A row for each entrant who answered, by their number. Their names are under `heading`."""
    numbers, owner = np.unique(answers[entrant].to_numpy(), return_inverse=True)
    weight, coverage, loss, lead = (
        np.bincount(owner, answers[name]) for name in ("weight", "coverage", "loss", "lead")
    )
    skills = skills.reindex(names[numbers])
    table = {
        heading: pd.array(names[numbers], "str"),
        **{name: skills[name].to_numpy() for name in skills},
        "qualified": skills["skill"].notna().to_numpy(),
        "questions": np.bincount(owner),
        "coverage": coverage,
        "brier": loss / weight,
        "versus_crowd": -lead / weight,
    }
    return pd.DataFrame(table, numbers)


def standings(
    everyone: Answers, tournament: Tournament, arm: str, settings: Settings, describe: Describe = Skill.table
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone who was scored, and every team, unranked. `describe` gives the columns about skill."""
    timeline = everyone.timeline
    of_people, of_teams = _skills(qualified_answers(everyone, tournament, arm, settings), describe)
    answers = everyone.table.assign(coverage=everyone.coverage())
    people = _with_scores(answers, "person", timeline.names, of_people, "forecaster")
    if not len(timeline.team_names):
        return people, people.head(0).rename(columns={"forecaster": "team"})
    return people, _with_scores(median_answers(answers), "team", np.asarray(timeline.team_names), of_teams, "team")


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
    accounts, trades = tournament.accounts, tournament.trades
    season = accounts["season"].to_numpy()
    listed = accounts["arm"].array == arm
    last_season = max(season[listed], default=0)
    listed &= season == last_season
    in_arm = trades["arm"].array == arm
    # Accounts that come with no record of the market cannot say who traded.
    if in_arm.any() or arm in tournament.orders["arm"].array:
        questions = tournament.questions["question"][tournament.questions["season"].to_numpy() == last_season]
        counts = in_arm & trades["question"].array.isin(questions.tolist())
        names = {name for side in ("buyer", "seller") for name in trades[side].array[counts].unique().tolist()}
        listed &= accounts["forecaster"].array.isin(names)
    table = {name: accounts[name].array[listed] for name in ("forecaster", "net_worth")}
    return ranked(pd.DataFrame(table | {"qualified": True}), "net_worth", ascending=False)
