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
    "tournament. The others are given no skill, and change nobody else's."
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
            return pd.unique(person[kept])
        kept = enough


def questions_needed(answers: pd.DataFrame) -> int:
    """Half as many as the keenest rivals answered, up to the usual number. It is 0 if nobody had a rival."""
    for count in range(2 * QUESTIONS_TO_QUALIFY - 1, 0, -1):
        if len(_core(answers, count)):
            return ceil(count / 2)
    return 0


def _qualified(everyone: Answers, questions: Array) -> Array:
    """The names of those who qualify on the marked questions.

    A missing close depends on who took part, so forecasts after one count here, though they are not scored.
    """
    timeline = everyone.timeline
    calendar = timeline.calendar
    ever_stands = timeline.until > timeline.day
    counts = ever_stands & (questions & calendar.has_inferred_close)[timeline.question]
    counts[everyone.rows] = True
    first_rows = timeline.answer_start[np.bincount(timeline.answer, counts) > 0]
    question = timeline.question[first_rows]
    answers = pd.DataFrame(
        {"person": timeline.person[first_rows], "question": question, "group": calendar.group[question]}
    )
    needed = questions_needed(answers)
    return timeline.names[_core(answers, needed) if needed else answers["person"].unique()]


def qualified_answers(everyone: Answers, tournament: Tournament, arm: str, settings: Settings) -> Answers:
    """The same questions, scored again with only the arm's qualified people.

    The others then have no say in the average, in missing dates or in a number's range.
    """
    questions = everyone.cases.days(everyone.chosen) > 0
    names = _qualified(everyone, questions)
    is_everyone = len(names) == len(everyone.timeline.names) and tournament.polls == [arm] and not tournament.published
    if is_everyone or not len(names):
        return everyone
    if not everyone.timeline.timed:
        # The times that `as_of` went by were another arm's.
        settings = settings.model_copy(update={"as_of": None})
    forecasts = tournament.forecasts
    is_kept = (forecasts["arm"] == arm) & forecasts["forecaster"].isin(names)
    return Answers.of(tournament.with_only(is_kept), arm, settings, questions)
