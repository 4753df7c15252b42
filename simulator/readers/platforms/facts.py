"""What a platform says about its questions, put on the rows of their forecasts or prices."""

from dataclasses import replace

import pandas as pd

from simulator._utils.errors import InputError, listing, option
from simulator.data.columns import DATES
from simulator.readers.platforms.download import Download
from simulator.readers.platforms.published import closing_times
from simulator.readers.roles import NUMERIC_QUESTION_ROLES, QUESTION_ROLES
from simulator.readers.sheet import Sheet, as_text, folded, per_value

VOIDED = "voided"


def one_row_each(facts: pd.DataFrame) -> pd.DataFrame:
    """A question that was downloaded twice counts as it was last, unless it had resolved before."""
    by_progress = facts.iloc[(facts["outcome"] != "").to_numpy().argsort(kind="stable")]
    return by_progress[~by_progress.index.duplicated(keep="last")]


def without_passed_deadlines(facts: pd.DataFrame, last_activity: pd.Series) -> pd.DataFrame:
    """Where forecasting goes on until a question resolves, a deadline that it has outlived ends nothing."""
    has_no_end = facts.reindex(columns=["closed", "resolved"]).isna().all(axis=1)
    outlived = last_activity.reindex(facts.index) > facts["deadline"]
    return facts.assign(deadline=facts["deadline"].mask(has_no_end & outlived))


def _with_exact_dates(facts: pd.DataFrame) -> pd.DataFrame:
    opened = facts.get("opened", pd.Series(pd.NaT, facts.index))
    ends = [role for role in DATES if role != "opened" and role in facts]
    return facts.assign(**{role: closing_times(facts[role], opened) for role in ends})


def with_facts(rows: Sheet, facts: pd.DataFrame, download: Download) -> Sheet:
    """`facts` is indexed by question. Its columns are roles, or columns that the user's options refer to."""
    rows.check(rows["question"] == "", "question", "the question is blank. Fill it in, or remove the row.")
    places = {folded(question): place for place, question in enumerate(facts.index)}
    place = per_value(rows["question"], lambda question: places.get(folded(question), -1), int)
    unlisted = listing(rows["question"][place < 0].unique(), 3)
    rows = download.leave_out(rows, place < 0, f"the download does not list their questions ({unlisted})")
    place = place[place >= 0]
    for name, values in _with_exact_dates(facts).items():
        column = as_text(values).array.take(place)
        if name in (*QUESTION_ROLES, *NUMERIC_QUESTION_ROLES):
            rows = rows.with_values(str(name), column)
        elif not rows.find(str(name)):
            rows = replace(rows, cells=rows.cells.assign(**{str(name): column}))
    return rows


def require_events(download: Download, kind: str, why: str = "") -> None:
    """Stop at a table of questions that came without its forecasts or prices."""
    if kind not in download:
        raise InputError(
            f"{download.name} lists questions, but has no {kind}. {why}Give the {kind} as the source and this as "
            f"{option('questions', 'FILE')}, or put both in one folder."
        )
