"""A question without dates takes them from its forecasts, even from those of people who are left out."""

import pandas as pd

from simulator._utils.errors import InputError, counted, option
from simulator.data.tournament import closing, closing_days, last_days
from simulator.readers.dates import times
from simulator.readers.sheet import Hints, Sheet, Sheets, is_blank
from simulator.readers.tables.filters import Condition
from simulator.readers.tables.numeric.forms import numeric_rows
from simulator.readers.tables.timing import DAY, FAR

_AUTHORS = {"forecasts": "forecaster", "aggregates": "arm", "prices": "arm"}
_COLUMNS = ["question", "forecaster", "time"]

Events = dict[str, pd.DataFrame]


def _rows_left_out(whole: Sheet, kept: Sheet | None, author: str, hints: Hints) -> pd.DataFrame:
    """The rows of the authors who have none left."""
    try:
        time = times(whole, "time", hints)
    except InputError:
        # Their dates may be the very reason that they were left out.
        time = pd.NaT
    rows = pd.DataFrame({"question": whole["question"], "forecaster": whole[author]}).astype(str).assign(time=time)
    is_left_out = ~whole[author].isin([] if kept is None else kept[author].unique())
    is_filled = ~is_blank(whole["probability"]) | ~is_blank(whole["price"]) | numeric_rows(whole)
    return rows[is_left_out & is_filled]


def _with_those_left_out(events: Events, whole: Sheets, kept: Sheets, hints: Hints) -> Events:
    kept_times = pd.concat([table["time"] for table in events.values()])
    joined = dict(events)
    for name in _AUTHORS.keys() & whole.keys():
        rows = _rows_left_out(whole[name], kept.get(name), _AUTHORS[name], hints)
        # A time far from all the rest is more likely a slip of the year.
        is_near = rows["time"].between(kept_times.min() - FAR, kept_times.max() + FAR, inclusive="neither")
        if is_near.any():
            joined[name] = pd.concat([events.get(name), rows[is_near]])
    return joined


def _dates(questions: pd.DataFrame, events: Events) -> pd.DataFrame:
    """The dates that these events imply, where the questions state none."""
    rows = pd.concat(events.values())
    first_days = rows["time"].groupby(rows["question"].astype(str)).min().dt.floor("D")
    implied = {"opened": first_days, "closed": closing_days(events) + DAY, "resolved": last_days(events) + DAY}
    dates = pd.DataFrame(implied).reindex(questions["question"]).set_axis(questions.index)
    dates.loc[questions["opened"].notna(), "opened"] = pd.NaT
    # Forecasts may all precede a stated opening, and then stand on its day.
    opening_day_ends = questions["opened"].dt.floor("D") + DAY
    for name in ("closed", "resolved"):
        dates[name] = dates[name].mask(dates[name] < opening_day_ends, opening_day_ends)
    dates.loc[closing(questions).notna() | questions["outcome"].isna(), ["closed", "resolved"]] = pd.NaT
    return dates


def with_dates_kept(
    questions: pd.DataFrame, events: Events, whole: Sheets, kept: Sheets, hints: Hints, notes: list[str]
) -> pd.DataFrame:
    """State the dates that would move because some of the authors in `whole` are not `kept`."""
    chooses_dates = any(Condition.parse(text).is_about_dates(sheet) for text in hints.where for sheet in whole.values())
    has_dates = questions["opened"].notna().all() and closing(questions).notna().all()
    if chooses_dates or has_dates or events["forecasts"]["time"].isna().all():
        return questions
    events = {name: table.filter(_COLUMNS) for name, table in events.items()}
    of_the_kept = _dates(questions, events)
    of_everyone = _dates(questions, _with_those_left_out(events, whole, kept, hints))

    moves = of_the_kept.notna() & (of_the_kept != of_everyone)
    # The two are stated together, since either alone would be taken for both.
    moves["closed"] = moves["resolved"] = moves["closed"] | moves["resolved"]
    if moves.any(axis=None):
        notes.append(
            f"Where a date is missing, the forecasts give it, even those that {option('where')} leaves out: "
            f"{counted(moves.any(axis=1).sum(), 'question')}."
        )
    return questions.assign(**{name: questions[name].mask(moves[name], of_everyone[name]) for name in moves})
