"""Who answered enough to have a skill. Skill is then measured as if nobody else had taken part."""

from math import ceil

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.settings import Settings

QUESTIONS_TO_QUALIFY = 5
ABOUT_QUALIFYING = (
    f"To qualify takes {QUESTIONS_TO_QUALIFY} independent questions with qualified rivals, or fewer in a very short "
    "tournament. Those who do not have no skill, and change nobody else's."
)


def groups_answered(entrant: Array, group: Array) -> Array:
    """For each answer, how many groups of questions its entrant answered."""
    groups = group.max(initial=0) + 1
    owners = pd.unique(entrant * groups + group) // groups
    return np.bincount(owners)[entrant]


def _core(answers: pd.DataFrame, needed: int) -> Array:
    """The most people who each answered this many groups of questions with another of them."""
    person, question, group = (answers[name].to_numpy() for name in ("person", "question", "group"))
    kept = np.arange(len(answers))
    while True:
        contested = kept[np.bincount(question[kept])[question[kept]] > 1]
        enough = contested[groups_answered(person[contested], group[contested]) >= needed]
        if len(enough) == len(kept):
            return np.unique(person[kept])
        kept = enough


def questions_needed(answers: Answers) -> int:
    """Half as many as the keenest rivals answered, up to the usual number. It is 0 if nobody had a rival."""
    for count in range(2 * QUESTIONS_TO_QUALIFY - 1, 0, -1):
        if len(_core(answers.table, count)):
            return ceil(count / 2)
    return 0


def _qualified(answers: Answers) -> Array:
    needed = questions_needed(answers)
    people = _core(answers.table, needed) if needed else answers.table["person"].unique()
    return answers.timeline.names[people]


def qualified_answers(everyone: Answers, tournament: Tournament, arm: str, settings: Settings) -> Answers:
    """The same questions, scored again with only the arm's qualified people.

    The others then have no say in the average, in missing dates or in a number's scale.
    """
    questions = everyone.cases.days(everyone.chosen) > 0
    forecasts = tournament.forecasts
    names = _qualified(everyone)
    if len(names) == len(everyone.timeline.names) and tournament.polls == [arm] and not tournament.published:
        return everyone
    while True:
        is_kept = (forecasts["arm"] == arm) & forecasts["forecaster"].isin(names)
        answers = Answers.of(tournament.with_only(is_kept), arm, settings, questions)
        # Without the others a question may close sooner, and cost someone an answer.
        still_qualified = _qualified(answers)
        if len(still_qualified) == len(names):
            return answers
        names = still_qualified
