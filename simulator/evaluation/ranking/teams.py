"""A team's scores and skill, from its members'."""

import numpy as np
import pandas as pd

from simulator.arrays import ratio
from simulator.evaluation.ranking.luck import Luck
from simulator.evaluation.ranking.qualifying import groups_answered
from simulator.evaluation.ranking.skill import Skill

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
