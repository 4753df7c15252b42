"""Columns of dates that would be ignored, though they may say when rows were made or when questions were open."""

from dataclasses import replace

import pandas as pd

from simulator.data.columns import DATES
from simulator.errors import InputError
from simulator.io.reading.dates import any_times, holds_dates
from simulator.io.reading.sheet import Hints, Sheet, Sheets, varies_within
from simulator.io.reading.tables.doubts import describes_people, is_settled, unclaimed
from simulator.spelling import column_option, column_options

_MEANINGS = {"opened": "it opened then", "closed": "forecasting ended then", "resolved": "its outcome was known then"}


def _days(sheet: Sheet, column: str, hints: Hints) -> pd.Series:
    """A column's days, indexed by question."""
    times = any_times(replace(sheet, roles=sheet.roles | {"date": column}), "date", hints)
    return pd.Series(times, sheet["question"].to_numpy(object)).dt.floor("D").dropna()


def _by_question(sheets: list[Sheet], roles: tuple[str, ...], hints: Hints) -> pd.api.typing.SeriesGroupBy:
    days = [_days(sheet, sheet.roles[role], hints) for sheet in sheets for role in roles if role in sheet]
    return pd.concat([pd.Series(dtype="datetime64[us]"), *days]).groupby(level=0)


def _possible_roles(sheets: Sheets, sheet: Sheet, column: str, hints: Hints) -> list[str]:
    """The roles that a date for each question could have, as they are vacant and it fits the forecasts' times."""
    has_end = any(map(hints.declines, ("closed", "deadline", "resolved")))
    ends = [] if has_end else [role for role in ("closed", "resolved") if not is_settled(sheets, hints, role)]
    lacks_opening = not is_settled(sheets, hints, "opened")
    if not (ends or lacks_opening):
        return []
    day = _days(sheet, column, hints).groupby(level=0).first()
    about_questions = [each for each in sheets.values() if "question" in each]
    made = _by_question(about_questions, ("time",), hints)
    stated_end = _by_question(about_questions, tuple(role for role in DATES if role != "opened"), hints).min()
    table = pd.concat({"day": day, "first": made.min(), "usual": made.median(), "end": stated_end}, axis=1)
    table = table.dropna(subset=["day", "first"])

    roles = []
    if lacks_opening and (table["day"] <= table["usual"]).mean() >= 0.5:
        roles.append("opened")
    ends_sooner = (table["end"].isna() | (table["day"] < table["end"])).any()
    if ends_sooner and (table["day"] >= table["first"]).mean() > 0.5:
        roles += ends[:1]
    return roles


def _lacks_time(sheet: Sheet, hints: Hints) -> bool:
    """A guessed time that is the same throughout each question may be that of its event."""
    if "time" in hints.columns or sheet.was_wide:
        return False
    return "time" not in sheet or not varies_within(sheet["time"], sheet["question"])


def check_dates(sheets: Sheets, table: str, hints: Hints) -> None:
    """Stop at a column of dates that may say when rows were made, or when questions opened or closed."""
    sheet = sheets[table]
    is_timed = any("time" in other and not other.survey and "question" in other for other in sheets.values())
    for column in unclaimed(sheet, hints):
        cells = sheet.cells[column]
        if not holds_dates(cells):
            continue
        if varies_within(cells, sheet["question"]):
            if table != "questions" and _lacks_time(sheet, hints) and not describes_people(sheet, cells):
                raise InputError(
                    f"{sheet.name}: '{column}' holds dates. If they say when each row was made, pass "
                    f"{column_option('time', column)}. To ignore them, pass "
                    f"{column_option('time', sheet.roles.get('time', 'none'))}."
                )
        elif is_timed and (roles := _possible_roles(sheets, sheet, column, hints)):
            readings = " ".join(f"If {_MEANINGS[role]}, pass {column_option(role, column)}." for role in roles)
            raise InputError(
                f"{sheet.name}: '{column}' holds a date for each question. {readings} "
                f"To ignore it, pass {column_options(dict.fromkeys(roles, 'none'))}."
            )
