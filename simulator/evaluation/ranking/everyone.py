"""A poll's whole leaderboard: everyone who took part, by every score."""

from functools import partial

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.evaluation.ranking import platforms
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.ranking.boards import standings
from simulator.evaluation.ranking.habits import habits
from simulator.evaluation.ranking.places import with_places
from simulator.evaluation.settings import Settings


def full_standings(
    answers: Answers,
    scores: dict[str, Array],
    tournament: Tournament,
    arm: str,
    settings: Settings,
    top: int,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People and teams, unranked. Unless scoring runs over time, each question has one case, which counts whole."""
    describe = partial(with_places, top=top, rng=np.random.default_rng(seed))
    people, teams = standings(answers, tournament, arm, settings, describe)
    if people.empty:
        return people, teams

    timeline = answers.timeline
    cases = answers.cases
    days = platforms.by_day(timeline, cases)
    over_time = timeline.timed and not settings.as_of
    moments = platforms.in_continuous_time(timeline, cases, tournament.questions) if over_time else days
    log_score, over_baseline = platforms.log_scores(timeline, scores)
    peer = platforms.peer(timeline, moments, log_score)
    everyone = habits(answers, scores).assign(
        forecaster=timeline.names,
        peer=peer,
        prize_share=platforms.prize_shares(timeline, peer),
        baseline=platforms.baseline(timeline, moments, over_baseline),
        relative_brier=platforms.relative_brier(timeline, days, scores["brier"]),
    )
    people["adjusted_brier"] = platforms.adjusted_brier(answers)[people.index]

    # A forecast that was withdrawn within the day, or came after a missing close, stood on no day that was scored.
    has_inferred_close = (cases.has_days & cases.calendar.has_inferred_close)[timeline.question[timeline.forecasts]]
    is_listed = (moments.integrals() > 0) | has_inferred_close
    took_part = np.union1d(people.index, timeline.person[timeline.forecasts][is_listed])
    table = everyone.iloc[took_part].join(people.drop(columns="forecaster"))
    table["qualified"] = table["qualified"].eq(True)
    return table.fillna({"questions": 0, "coverage": 0}), teams
