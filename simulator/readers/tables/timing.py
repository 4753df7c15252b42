"""What a table's times say about it: a survey, one source's series, or a slip of the year."""

from typing import NoReturn

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option, option
from simulator.data.columns import DATES
from simulator.data.tournament import closing
from simulator.readers.sheet import Hints, Sheet
from simulator.readers.tables.regulars import by_regulars

DAY = pd.Timedelta(days=1)
SITTING = pd.Timedelta(hours=6)
# With fewer people, or answers each, a tournament's first days look like a survey by chance.
SURVEY_PEOPLE = 10
SURVEY_ANSWERS = 3
# Someone who answers after such a pause, or so long after the first, may know more than the others did.
SURVEY_PAUSE = 14 * DAY
SURVEY_LENGTH = 60 * DAY
# A wrong year puts a time at least this far from the rest. On a question of its own, it must lie further out.
FAR = 300 * DAY
FAR_ALONE = 5 * 365 * DAY


def _ask_if_survey(sheet: Sheet, doubt: str, who: str = "each person") -> NoReturn:
    raise InputError(
        f"{sheet.name}: {who} answered in one sitting, as in a survey, but {doubt}, as in a tournament. "
        f"To score day by day, pass {column_option('time', sheet.roles['time'])}. To score each question once, remove "
        f"any answers sent late or sent again, and pass {column_option('time', 'none')}."
    )


def check_one_occasion(sheet: Sheet, rows: pd.DataFrame, questions: pd.DataFrame) -> None:
    """Stop unless a survey's answers came close together, or before a known close, and so can be scored as equals."""
    without_close = closing(questions).isna().to_numpy()[rows["q"]]
    by_question = rows[without_close].sort_values("time").groupby("q")["time"]
    length = (by_question.max() - by_question.min()).max()
    if by_question.diff().max() > SURVEY_PAUSE or length > SURVEY_LENGTH:
        _ask_if_survey(sheet, f"some answered {length.days:,} days after others")


def _most_come_back(rows: pd.DataFrame) -> bool:
    """A quick look that rules out a survey: most people's rows span longer than any survey does."""
    by_person = rows.groupby(["arm", "forecaster"], observed=True)["time"]
    return bool((by_person.max() - by_person.min() > SURVEY_LENGTH).mean() > 0.5)


def _is_one_sitting_each(rows: pd.DataFrame) -> bool:
    """Whether hardly anyone answers a question twice, and most answer several at once."""
    answers = rows.groupby(["arm", "forecaster", "q"], observed=True)["time"].agg(["nunique", "max"])
    people = answers.groupby(["arm", "forecaster"], observed=True)["max"].agg(["size", "min", "max"])
    several = people[people["size"] > 1]
    seldom_twice = (answers["nunique"] > 1).mean() <= 0.1
    in_one_sitting = (several["max"] - several["min"] <= SITTING).mean() >= 0.8
    return bool(seldom_twice and in_one_sitting and len(several) > max(1, len(people) / 2))


def is_survey(sheet: Sheet, rows: pd.DataFrame, questions: pd.DataFrame, hints: Hints) -> bool:
    """Whether a long table's times only say when each person filled in a form."""
    if "time" in hints.columns or "forecaster" not in sheet or sheet.is_published:
        return False
    if rows.empty or rows["time"].isna().any() or rows["withdrawn"].any():
        return False
    if _most_come_back(rows):
        return False
    seems_survey = _is_one_sitting_each(rows)
    if questions[list(DATES)].isna().all(axis=None):
        of_regulars = rows[by_regulars(rows["forecaster"], rows["q"])]
        has_both = len(of_regulars) < len(rows) and of_regulars["forecaster"].nunique() > 1
        if has_both and _is_one_sitting_each(of_regulars) != seems_survey:
            _ask_if_survey(sheet, "others did not", who="some people")
        return seems_survey
    if not seems_survey or rows["time"].dt.date.nunique() == 1:
        return False
    answers = rows.groupby(["arm", "forecaster"], observed=True)["q"].nunique()
    if len(answers) < SURVEY_PEOPLE or answers.median() < SURVEY_ANSWERS:
        return False
    _ask_if_survey(sheet, "the questions have dates")


def is_one_series(sheet: Sheet, rows: pd.DataFrame) -> bool:
    """Whether timed rows without names are one source an arm, such as a model, and not a crowd."""
    series = ["arm", "q", "o"]
    if rows.duplicated([*series, "time"]).any():
        return False
    if "arm" in sheet:
        return True
    # A model reports at a steady pace of whole days. People arrive when they like.
    steps = rows.sort_values("time").groupby(series, observed=True)["time"].diff().dropna() / DAY
    return steps.empty or ((steps % 1 == 0).all() and (steps == steps.min()).mean() >= 0.75)


def _main_period(time: pd.Series) -> pd.Series:
    """The longest run of times without a far gap in it."""
    ordered = time.sort_values()
    period = (ordered.diff() > FAR).cumsum()
    return ordered[period == period.mode()[0]]


def check_far_times(sheet: Sheet, rows: pd.DataFrame, questions: pd.DataFrame, hints: Hints) -> None:
    """Stop at a few times far from all the rest: one wrong year lets a forecast stand alone for all that while."""
    time = rows["time"]
    if hints.keep_far_dates or sheet.is_published or time.isna().all():
        return
    days = np.sort(pd.unique(time.dropna().to_numpy().astype("datetime64[D]")))
    if (np.diff(days) < FAR).all():
        return
    main = _main_period(time.dropna())
    start = main.min()
    end = main.max()
    outside = (time < start) | (time > end)
    strays = pd.DataFrame({"who": sheet["forecaster"].to_numpy(), "when": time})[outside].drop_duplicates()
    if len(main) < outside.sum() or len(strays) > max(2, 0.01 * len(main)):
        return

    distance = np.maximum(start - time, time - end)
    shares_question = rows["q"].isin(rows["q"][main.index])
    is_outnumbered = len(main) > outside.sum()
    least = np.where(shares_question & is_outnumbered, FAR, FAR_ALONE)
    far = (distance > 3 * (end - start)) & (distance > least)
    after_opening = time >= questions["opened"].to_numpy()[rows["q"]]
    before_close = time <= closing(questions).to_numpy()[rows["q"]]
    expected = np.where(time < start, after_opening, before_close)
    problem = (
        f"{{}} is far from the other times, which run from {start:%Y-%m-%d} to {end:%Y-%m-%d}. "
        f"Mend it or, if it is meant, pass {option('keep_far_dates', True)}."
    )
    sheet.check(far & ~expected, "time", problem)
